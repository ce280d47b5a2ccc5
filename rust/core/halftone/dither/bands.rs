//! Raster error diffusion: bands of rows, each a [`Wavefront`], pipelined across threads.
//!
//! Threads take bands in order, and a band follows the one above at a short distance. The band
//! that is waited for has therefore always been started, however few threads really run.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Mutex, PoisonError};

use fearless_simd::{Simd, dispatch};

use super::Canvas;
use super::inks::Inks;
use super::lanes::BLOCK;
use super::quantiser::Quantiser;
use super::source::Source;
use super::wavefront::{Carry, ROWS, Run, STRIDE, STRIP, Schedule, Wavefront};
use super::weights::Weights;
use crate::{Result, Runtime, memory};

/// Steps between two reports to the band below.
const STAGE: usize = 256;

/// Looks at the band above before the processor is offered to another thread.
const SPINS: u32 = 200;

pub fn diffuse<const C: usize>(
    source: &impl Source<C>,
    quantiser: &impl Quantiser<C>,
    weights: &Weights,
    canvas: Canvas,
    runtime: &Runtime,
) -> Result<()> {
    let Canvas { width, height, inks, .. } = canvas;
    let schedule = Schedule::new(weights, width);
    let (steps, lag) = (schedule.steps(ROWS), schedule.lag());
    let mut carry = memory::reserved(steps + lag, "the errors between rows")?;
    carry.resize_with(steps + lag, || [(); C].map(|()| Default::default()));
    let band_count = height.div_ceil(ROWS);
    let taken = (0..band_count).map(|_| AtomicUsize::new(0)).collect();
    let pipeline = Pipeline { source, quantiser, inks, width, schedule, carry, taken, runtime };

    let cost = quantiser.cost() * (steps * height) as f64;
    let threads = runtime.threads_for(cost).min(band_count).min(steps / (lag + STAGE)).max(1);
    let band_bytes = ROWS * canvas.row_bytes();
    let bands = Mutex::new(canvas.output.chunks_mut(band_bytes).enumerate());
    let next = || bands.lock().unwrap_or_else(PoisonError::into_inner).next();
    runtime.map(0..threads, cost / threads as f64, |_| {
        let mut runs = memory::zeroed(C * ROWS * STRIDE, "a band of rows")?;
        while let Some((band, output)) = next() {
            dispatch!(runtime.simd(), simd => pipeline.band(simd, band, &mut runs, output))?;
        }
        Ok(())
    })?;
    Ok(())
}

struct Pipeline<'a, P, Q, const C: usize> {
    source: &'a P,
    quantiser: &'a Q,
    inks: &'a Inks,
    width: usize,
    schedule: Schedule,
    carry: Vec<Carry<C>>,
    /// The steps that each band has taken.
    taken: Vec<AtomicUsize>,
    runtime: &'a Runtime,
}

/// Lets the band below go on, however this one ends.
struct Finish<'a>(&'a AtomicUsize);

impl Drop for Finish<'_> {
    fn drop(&mut self) {
        self.0.store(usize::MAX, Release);
    }
}

impl<P: Source<C>, Q: Quantiser<C>, const C: usize> Pipeline<'_, P, Q, C> {
    #[inline(always)]
    fn band<S: Simd>(
        &self,
        simd: S,
        band: usize,
        runs: &mut [Run],
        output: &mut [u8],
    ) -> Result<()> {
        let finish = Finish(&self.taken[band]);
        let bytes_each = self.inks.bytes_each();
        let rows = output.len() / (self.width * bytes_each);
        let mut wavefront = Wavefront::new(simd, &self.schedule, self.quantiser, &self.carry);
        for strip in pieces(0..self.schedule.steps(rows), STRIP) {
            self.runtime.check()?;
            for (pixels, staged) in self.spans(rows, &strip) {
                let mut channels = runs.as_flattened_mut().chunks_mut(ROWS * STRIDE * BLOCK);
                let channels = [(); C].map(|()| &mut channels.next().unwrap_or_default()[staged..]);
                let above = band * ROWS * self.width;
                self.source.read(simd, above + pixels.start..above + pixels.end, channels);
            }
            for stage in pieces(strip.clone(), STAGE) {
                self.wait_for_above(band, stage.end + self.schedule.lag());
                let runs = &mut runs[(stage.start - strip.start) / BLOCK..];
                wavefront.advance(simd, stage.clone(), runs);
                finish.0.store(stage.end, Release);
            }
            for (pixels, staged) in self.spans(rows, &strip) {
                let output = &mut output[pixels.start * bytes_each..pixels.end * bytes_each];
                self.inks.write(simd, &runs.as_flattened()[staged..][..pixels.len()], output);
            }
        }
        self.runtime.advance(rows as u64)
    }

    /// The pixels of the band that each row covers in these steps, and where they are staged.
    #[inline(always)]
    fn spans(
        &self,
        rows: usize,
        strip: &Range<usize>,
    ) -> impl Iterator<Item = (Range<usize>, usize)> {
        (0..rows).filter_map(move |row| {
            let delay = self.schedule.delay(row);
            let (first, end) = (strip.start.max(delay), strip.end.min(delay + self.width));
            let pixel = |step: usize| row * self.width + step - delay;
            (first < end)
                .then(|| (pixel(first)..pixel(end), row * STRIDE * BLOCK + first - strip.start))
        })
    }

    fn wait_for_above(&self, band: usize, steps: usize) {
        let Some(above) = band.checked_sub(1) else { return };
        let mut spins = 0;
        while self.taken[above].load(Acquire) < steps {
            if spins < SPINS {
                spins += 1;
                std::hint::spin_loop();
            } else {
                std::thread::yield_now();
            }
        }
    }
}

fn pieces(range: Range<usize>, length: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(length).map(move |start| start..range.end.min(start + length))
}
