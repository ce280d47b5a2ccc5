//! The network of neurons, and its restarts.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::Options;
use super::neurons::Neurons;
use crate::motifs::alignment::{Alignment, Positions, count_letters, random_positions};
use crate::motifs::background::Background;
use crate::motifs::matrix::{BLOCK, MAX_SCORE, ScoringMatrix, padded_len};
use crate::motifs::sequences::Sequences;
use crate::{Result, Runtime, ensure, memory, random};

/// Letters scored between two looks at the stop flag.
const CHECK_INTERVAL: usize = 1 << 22;

/// The sweeps after a shift of phase, for the sites that had no room to lie in the old one.
const SETTLING_SWEEPS: usize = 3;

/// What the restarts share.
pub(super) struct Network<'a> {
    sequences: &'a Sequences,
    options: &'a Options,
    runtime: &'a Runtime,
    gains: Vec<i16>,
    neurons: Neurons,
    pub(super) background: Vec<f64>,
    /// The first neuron of each sequence, and the number of neurons.
    pub(super) first_neurons: Vec<usize>,
}

/// The best state that one restart visited.
pub(super) struct Restart {
    pub(super) number: usize,
    pub(super) positions: Positions,
    pub(super) score: f64,
    /// How far below its best state the restart was on average.
    unrest: f64,
}

/// What one run changes.
struct Chain<'a> {
    alignment: Alignment<'a, i16>,
    /// The gain of each letter at each position, with the lifted sequence left out.
    matrix: ScoringMatrix,
    refractory: Vec<f32>,
    scores: Vec<i16>,
    unchecked_work: usize,
    unreported_sweeps: u64,
}

impl<'a> Network<'a> {
    pub(super) fn new(
        sequences: &'a Sequences,
        options: &'a Options,
        runtime: &'a Runtime,
    ) -> Result<Self> {
        let width = options.width;
        let sites = (0..sequences.len()).filter(|&at| sequences.has_window(at, width)).count();
        ensure!(sites > 0, "sequences must include one with width={width} known letters in a row");

        let mut first_neurons = memory::zeroed(sequences.len() + 1, "the neurons")?;
        for index in 0..sequences.len() {
            let neurons = padded_len(sequences.window_count(index, width));
            first_neurons[index + 1] = first_neurons[index] + neurons;
        }
        let background = Background::fit(&[sequences], Some(0), runtime)?.frequencies(false);
        let (gains, units_per_bit) = tabulate_gains(sites, width, &background)?;
        let neurons = Neurons::new(&options.dynamics, sites, width, units_per_bit);
        Ok(Self { sequences, options, runtime, gains, neurons, background, first_neurons })
    }

    pub(super) fn neuron_count(&self) -> usize {
        self.first_neurons[self.sequences.len()]
    }

    /// The restart with the highest score and, among equals, the one that stayed nearest to it,
    /// whose spikes say the most. Batches keep few results in memory at once.
    pub(super) fn best_restart(&self) -> Result<Restart> {
        let Options { sweeps, restarts, .. } = *self.options;
        let cost = 0.5 * self.neuron_count() as f64 * sweeps as f64;
        let batch = 32 * self.runtime.threads_for(cost * restarts as f64);
        let mut best = None;
        for first in (0..restarts).step_by(batch) {
            let numbers = first..restarts.min(first + batch);
            let finished =
                self.runtime.map(numbers, cost, |number| self.restart(number, &mut []))?;
            best = best.into_iter().chain(finished).min_by(|a: &Restart, b| {
                b.score.total_cmp(&a.score).then(a.unrest.total_cmp(&b.unrest))
            });
        }
        Ok(best.expect("at least one restart"))
    }

    /// One restart. `trains` is empty, or receives a row of bits for each sweep.
    pub(super) fn restart(&self, number: usize, trains: &mut [u64]) -> Result<Restart> {
        let Options { width, sweeps, seed, shift_phase, .. } = *self.options;
        let start =
            random_positions(self.sequences, width, &mut random::stream(seed, number as u64))?;
        let (mut positions, unrest) = self.run(start, sweeps, 1, trains)?;
        if shift_phase && let Some(shifted) = self.best_shift(&positions)? {
            positions = self.run(shifted, SETTLING_SWEEPS, 0, &mut [])?.0;
        }
        Ok(Restart { number, score: self.relative_entropy(&positions), positions, unrest })
    }

    /// The best state visited, and the mean distance below it. A sweep is `progress` units of work.
    fn run(
        &self,
        start: Positions,
        sweeps: usize,
        progress: u64,
        trains: &mut [u64],
    ) -> Result<(Positions, f64)> {
        let longest = self.first_neurons.windows(2).map(|pair| pair[1] - pair[0]).max();
        let at_rest = self.options.dynamics.theta as f32;
        let (sequences, width) = (self.sequences, self.options.width);
        let mut matrix = ScoringMatrix::from_fn(sequences.alphabet(), width, |_, _| 0);
        let set = |column, letter, gain| matrix.set(column, letter, gain);
        let mut chain = Chain {
            alignment: Alignment::new(sequences, width, &self.gains, start, set)?,
            matrix,
            refractory: memory::filled(at_rest, self.neuron_count(), "the neurons")?,
            scores: memory::zeroed(longest.unwrap_or(0), "the neurons")?,
            unchecked_work: 0,
            unreported_sweeps: 0,
        };
        let (row_length, mut total_height) = (trains.len() / sweeps, 0.0);
        for sweep in 0..sweeps {
            let spikes = &mut trains[sweep * row_length..][..row_length];
            dispatch!(self.runtime.simd(), simd => take_turns(simd, self, &mut chain, spikes))?;
            chain.unreported_sweeps += progress;
            total_height += chain.alignment.height_and_peak().0 as f64;
        }
        self.runtime.advance(chain.unreported_sweeps)?;
        let unrest = chain.alignment.height_and_peak().1 as f64 - total_height / sweeps as f64;
        Ok((chain.alignment.into_best_positions(), unrest))
    }

    /// The sites moved together by up to half their width, if any such move raises the score.
    /// A site with no room to move stays.
    fn best_shift(&self, positions: &Positions) -> Result<Option<Positions>> {
        let (width, unknown) = (self.options.width, self.sequences.alphabet().unknown());
        let (mut best, mut best_score) = (None, self.relative_entropy(positions));
        for shift in (1..=width as isize / 2).flat_map(|distance| [-distance, distance]) {
            self.runtime.check()?;
            let mut shifted = memory::reserved(positions.len(), "the alignment")?;
            shifted.extend(self.sequences.iter().zip(positions).map(|(codes, &position)| {
                let fits =
                    |&at: &usize| codes.get(at..at + width).is_some_and(|w| !w.contains(&unknown));
                position?.checked_add_signed(shift).filter(fits).or(position)
            }));
            let score = self.relative_entropy(&shifted);
            if score > best_score {
                (best, best_score) = (Some(shifted), score);
            }
        }
        Ok(best)
    }

    /// Equation 2: the mean over columns of Σ f log2(f / p).
    fn relative_entropy(&self, positions: &Positions) -> f64 {
        let counts = count_letters(self.sequences, positions, self.options.width);
        let sites = positions.iter().flatten().count() as f64;
        let cells = counts.iter().zip(self.background.iter().cycle()).filter(|cell| *cell.0 > 0.0);
        let bits: f64 = cells.map(|(count, p)| count * libm::log2(count / sites / p)).sum();
        bits / sites / self.options.width as f64
    }
}

/// The gains for up to this many sites, as `Alignment` takes them, and their units in a bit.
///
/// The unit is the finest that keeps the sum over `width` columns in the kernel's range.
fn tabulate_gains(sites: usize, width: usize, background: &[f64]) -> Result<(Vec<i16>, f64)> {
    let h = |count: usize| count as f64 * libm::log2(count.max(1) as f64);
    // Dividing by the number of sites changes every window alike, and centres the scores on 0.
    let costs: Vec<f64> = background.iter().map(|p| libm::log2(sites as f64 * p)).collect();
    let row = |count: usize| {
        let rise = h(count + 1) - h(count);
        costs.iter().map(move |cost| rise - cost)
    };
    let extreme = row(0).chain(row(sites)).map(f64::abs).fold(1.0, f64::max);
    let units_per_bit = (MAX_SCORE as usize / width) as f64 / extreme;
    let mut gains = memory::reserved((sites + 1) * background.len(), "the table of gains")?;
    gains.extend((0..=sites).flat_map(row).map(|bits| (bits * units_per_bit).round() as i16));
    Ok((gains, units_per_bit))
}

/// One sweep: steps 2 and 3 of the paper for each sequence.
#[simd]
fn take_turns<S: Simd>(
    simd: S,
    network: &Network,
    chain: &mut Chain,
    spikes: &mut [u64],
) -> Result<()> {
    let (sequences, width) = (network.sequences, network.options.width);
    for (index, neurons) in network.first_neurons.windows(2).enumerate() {
        let set = |column, letter, gain| chain.matrix.set(column, letter, gain);
        let Some(current) = chain.alignment.lift(index, set) else { continue };
        let (codes, windows) = (sequences.padded(index), sequences.window_count(index, width));
        let scores = chain.matrix.score_windows(simd, codes, windows, &mut chain.scores);
        let refractory = &mut chain.refractory[neurons[0]..neurons[1]];
        let spikes = spikes.get_mut(neurons[0] / BLOCK..neurons[1] / BLOCK).unwrap_or_default();
        let winner =
            network.neurons.update(simd, scores, windows, scores[current], refractory, spikes);
        let set = |column, letter, gain| chain.matrix.set(column, letter, gain);
        chain.alignment.place(index, winner.unwrap_or(current), 0, set);

        chain.unchecked_work += scores.len() * width;
        if chain.unchecked_work > CHECK_INTERVAL {
            chain.unchecked_work = 0;
            network.runtime.advance(std::mem::take(&mut chain.unreported_sweeps))?;
        }
    }
    Ok(())
}
