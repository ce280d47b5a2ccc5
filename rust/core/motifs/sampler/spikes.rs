//! Spike trains and the statistics of their intervals: equations 5 and 6 of the paper.

use fearless_simd::{Level, dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;

use crate::lanes::set_bits;
use crate::motifs::matrix::BLOCK;
use crate::{Result, Runtime, ensure, memory};

/// Running sums over the intervals between one neuron's spikes.
///
/// ```
/// use spinsift::motifs::sampler::Intervals;
/// let regular = Intervals::of(&[3.0, 3.0, 3.0], spinsift::simd::Level::new())?;
/// assert_eq!((regular.cv(), regular.lv()), (0.0, 0.0));
/// # Ok::<(), spinsift::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Intervals {
    count: f64,
    first: f64,
    last: f64,
    /// Sums of differences from the first interval, which do not cancel as plain squares would.
    deviations: f64,
    squared_deviations: f64,
    squared_contrasts: f64,
}

impl Intervals {
    /// The sums of these intervals, which must be finite and positive.
    pub fn of(intervals: &[f64], level: Level) -> Result<Self> {
        if intervals.is_empty() {
            return Ok(Self::default());
        }
        let (least, greatest) = dispatch!(level, simd => bit_range(simd, intervals));
        let [least, greatest] = [least, greatest].map(f64::from_bits);
        for extreme in [least, greatest] {
            ensure!(
                extreme > 0.0 && extreme.is_finite(),
                "intervals must be finite and above 0, not {extreme}"
            );
        }
        // Both measures are free of scale. A power of two changes no digit and keeps squares finite.
        let scale = libm::scalbn(1.0, -libm::ilogb(greatest).max(-1000));
        let ([deviations, squared_deviations, squared_contrasts], rest) =
            dispatch!(level, simd => sum_in_lanes(simd, intervals, scale));
        let summed = intervals.len() - rest.len();
        let (count, first, last) =
            (summed as f64, intervals[0] * scale, intervals[summed - 1] * scale);
        let mut sums =
            Self { count, first, last, deviations, squared_deviations, squared_contrasts };
        rest.iter().for_each(|interval| sums.push(interval * scale));
        Ok(sums)
    }

    #[inline]
    fn push(&mut self, interval: f64) {
        if self.count == 0.0 {
            (self.first, self.last) = (interval, interval);
        }
        let deviation = interval - self.first;
        let contrast = (self.last - interval) / (self.last + interval);
        self.count += 1.0;
        self.last = interval;
        self.deviations += deviation;
        self.squared_deviations += deviation * deviation;
        self.squared_contrasts += contrast * contrast;
    }

    /// The coefficient of variation: standard deviation over mean. NaN below two intervals.
    pub fn cv(&self) -> f64 {
        let shift = self.deviations / self.count;
        let squares = (self.squared_deviations - shift * self.deviations).max(0.0);
        self.per_pair(squares).sqrt() / (self.first + shift)
    }

    /// The local variation: the mean of 3 (Tᵢ − Tᵢ₊₁)² / (Tᵢ + Tᵢ₊₁)². NaN below two intervals.
    pub fn lv(&self) -> f64 {
        self.per_pair(3.0 * self.squared_contrasts)
    }

    fn per_pair(&self, sum: f64) -> f64 {
        if self.count < 2.0 { f64::NAN } else { sum / (self.count - 1.0) }
    }
}

/// The sums of all but the first of `intervals`, eight at a time, and those left over.
#[simd]
fn sum_in_lanes<S: Simd>(simd: S, intervals: &[f64], scale: f64) -> ([f64; 3], &[f64]) {
    let first = intervals[0] * scale;
    let mut sums = [f64x8::splat(simd, 0.0); 3];
    let later = intervals[1..].chunks_exact(8);
    for (lasts, intervals) in intervals.chunks_exact(8).zip(later.clone()) {
        let last = f64x8::from_slice(simd, lasts) * scale;
        let interval = f64x8::from_slice(simd, intervals) * scale;
        let (deviation, contrast) = (interval - first, (last - interval) / (last + interval));
        sums =
            [sums[0] + deviation, sums[1] + deviation * deviation, sums[2] + contrast * contrast];
    }
    (sums.map(|lanes| lanes.as_slice().iter().sum()), later.remainder())
}

/// The least and greatest bit patterns, which order positive numbers and put all others above them.
#[simd]
fn bit_range<S: Simd>(_: S, values: &[f64]) -> (u64, u64) {
    let bits = values.iter().map(|value| value.to_bits());
    bits.fold((u64::MAX, 0), |(least, greatest), bits| (least.min(bits), greatest.max(bits)))
}

/// Every neuron's spikes in one run. Each sequence's neurons start at a multiple of [`BLOCK`].
#[derive(Clone, Debug)]
pub struct Spikes {
    /// The first neuron of each sequence, and the number of neurons.
    pub first_neurons: Vec<usize>,
    pub sweeps: usize,
    /// A row for each sweep, with a bit for each neuron.
    pub trains: Vec<u64>,
    /// Spikes per sweep.
    pub firing_rate: Vec<f64>,
    pub cv: Vec<f64>,
    pub lv: Vec<f64>,
}

impl Spikes {
    pub(super) fn summarize(
        first_neurons: Vec<usize>,
        trains: Vec<u64>,
        sweeps: usize,
        runtime: &Runtime,
    ) -> Result<Self> {
        let blocks = trains.len() / sweeps;
        let column = || memory::zeroed::<f64>(blocks * BLOCK, "the spike statistics");
        let (mut firing_rate, mut cv, mut lv) = (column()?, column()?, column()?);
        let outputs = firing_rate.chunks_mut(BLOCK).zip(cv.chunks_mut(BLOCK));
        let outputs = outputs.zip(lv.chunks_mut(BLOCK)).enumerate();
        runtime.map(outputs, 40.0 * sweeps as f64, |(block, ((firing_rate, cv), lv))| {
            let block = block_intervals(trains[block..].iter().step_by(blocks));
            for (neuron, (spikes, intervals)) in block.iter().enumerate() {
                firing_rate[neuron] = spikes / sweeps as f64;
                (cv[neuron], lv[neuron]) = (intervals.cv(), intervals.lv());
            }
            Ok(())
        })?;
        Ok(Self { first_neurons, sweeps, trains, firing_rate, cv, lv })
    }
}

/// The number of spikes and the intervals of a block of neurons, from its bits in each sweep.
fn block_intervals<'a>(sweeps: impl Iterator<Item = &'a u64>) -> [(f64, Intervals); BLOCK] {
    let mut neurons = [(0.0, Intervals::default()); BLOCK];
    let mut last_spikes = [0; BLOCK];
    for (sweep, &bits) in sweeps.enumerate() {
        for neuron in set_bits(bits) {
            let (spikes, intervals) = &mut neurons[neuron];
            if *spikes > 0.0 {
                intervals.push((sweep - last_spikes[neuron]) as f64);
            }
            *spikes += 1.0;
            last_spikes[neuron] = sweep;
        }
    }
    neurons
}
