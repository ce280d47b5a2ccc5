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
use super::quantiser::Quantiser;
use super::source::{MAX_READ, Source};
use super::vectors::{BLOCK, Run, prefetch};
use super::wavefront::{Carry, ROWS, STRIDE, STRIP, Schedule, Wavefront};
use super::weights::Weights;
use crate::{Result, Runtime, memory};

/// Steps between two rounds of prefetching.
const STAGE: usize = 64;

/// An image up to this size is likely to be in the cache already.
const CACHED_PIXELS: usize = 1 << 19;

/// Rows up to this long lie close enough together for the processor to foresee them.
const SHORT_ROW: usize = 128;

const _: () = assert!(STRIP <= MAX_READ);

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
    let mut taken = memory::reserved(band_count, "the progress of bands")?;
    taken.resize_with(band_count, Taken::default);
    let cost = quantiser.cost() * (steps * height) as f64;
    // A report moves a cache line between processors, which cheap steps feel.
    let report = if quantiser.cost() < 1.0 { 4 * STAGE } else { STAGE };
    let threads = runtime.threads_for(cost).min(band_count).min(steps / (lag + 2 * report)).max(1);
    let pipeline =
        Pipeline { source, report, inks, width, height, threads, schedule, carry, taken, runtime };

    let band_bytes = ROWS * canvas.row_bytes();
    let bands = Mutex::new(canvas.output.chunks_mut(band_bytes).enumerate());
    let next = || bands.lock().unwrap_or_else(PoisonError::into_inner).next();
    runtime.map(0..threads, cost / threads as f64, |_| {
        let mut runs = memory::zeroed(C * ROWS * STRIDE, "a band of rows")?;
        let mut quantiser = quantiser.clone();
        while let Some((band, output)) = next() {
            dispatch!(runtime.simd(), simd => {
                pipeline.band(simd, band, &mut quantiser, &mut runs, output)
            })?;
        }
        Ok(())
    })?;
    Ok(())
}

struct Pipeline<'a, P, const C: usize> {
    source: &'a P,
    /// Steps between two reports to the band below.
    report: usize,
    inks: &'a Inks,
    width: usize,
    height: usize,
    threads: usize,
    schedule: Schedule,
    carry: Vec<Carry<C>>,
    taken: Vec<Taken>,
    runtime: &'a Runtime,
}

/// The steps that a band has taken, alone in its cache lines.
#[derive(Default)]
#[repr(align(128))]
struct Taken(AtomicUsize);

/// Part of a row: its first pixel in the band, and its first value in the staged runs.
struct Span {
    pixel: usize,
    staged: usize,
    length: usize,
}

impl Span {
    #[inline(always)]
    fn in_image(&self, pixels_above: usize) -> Range<usize> {
        pixels_above + self.pixel..pixels_above + self.pixel + self.length
    }

    #[inline(always)]
    fn in_output(&self, inks: &Inks) -> Range<usize> {
        self.pixel * inks.bytes_each()..(self.pixel + self.length) * inks.bytes_each()
    }
}

/// Lets the band below go on, however this one ends.
struct Finish<'a>(&'a AtomicUsize);

impl Drop for Finish<'_> {
    fn drop(&mut self) {
        self.0.store(usize::MAX, Release);
    }
}

impl<P: Source<C>, const C: usize> Pipeline<'_, P, C> {
    /// Dithers a band, one strip of steps at a time: stage the rows, take the steps, write the inks.
    #[inline(always)]
    fn band<S: Simd>(
        &self,
        simd: S,
        band: usize,
        quantiser: &mut impl Quantiser<C>,
        runs: &mut [Run],
        output: &mut [u8],
    ) -> Result<()> {
        let finish = Finish(&self.taken[band].0);
        let mut cleared = if band == 0 { usize::MAX } else { 0 };
        let rows = ROWS.min(self.height - band * ROWS);
        let mut wavefront = Wavefront::new(simd, &self.schedule, quantiser, &self.carry);
        for strip in pieces(0..self.schedule.steps(rows), STRIP) {
            self.runtime.check()?;
            for span in self.spans(0..rows, strip.start) {
                let mut channels = runs.as_flattened_mut().chunks_mut(ROWS * STRIDE * BLOCK);
                let channels =
                    [(); C].map(|()| &mut channels.next().unwrap_or_default()[span.staged..]);
                self.source.read(simd, span.in_image(band * ROWS * self.width), channels);
            }
            for stage in pieces(strip.clone(), STAGE) {
                if self.width > SHORT_ROW && self.width * self.height > CACHED_PIXELS {
                    let share = |step: usize| (step - strip.start) * ROWS / strip.len();
                    self.fetch(simd, band, &strip, share(stage.start)..share(stage.end), output);
                }
                if cleared < stage.end {
                    cleared = self.wait_for_above(band, stage.end);
                }
                let runs = &mut runs[(stage.start - strip.start) / BLOCK..];
                wavefront.advance(simd, stage.clone(), runs);
                if stage.end % self.report == 0 {
                    finish.0.store(stage.end, Release);
                }
            }
            for span in self.spans(0..rows, strip.start) {
                let indexes = &runs.as_flattened()[span.staged..][..span.length];
                self.inks.write(simd, indexes, &mut output[span.in_output(self.inks)]);
            }
        }
        self.runtime.advance(rows as u64)
    }

    /// Prefetches what these rows will write after this strip, and read for this thread's next.
    ///
    /// The processor does not foresee 64 short streams, and would otherwise wait for each.
    #[inline(always)]
    fn fetch<S: Simd>(
        &self,
        simd: S,
        band: usize,
        strip: &Range<usize>,
        rows: Range<usize>,
        output: &[u8],
    ) {
        let within =
            |band: usize| rows.start..rows.end.min(self.height.saturating_sub(band * ROWS));
        for span in self.spans(within(band), strip.start) {
            prefetch(simd, &output[span.in_output(self.inks)]);
        }
        let is_last = strip.end >= self.schedule.steps(ROWS);
        let (band, step) = if is_last { (band + self.threads, 0) } else { (band, strip.end) };
        for span in self.spans(within(band), step) {
            prefetch(simd, self.source.pixels().bytes(span.in_image(band * ROWS * self.width)));
        }
    }

    /// What each of these rows covers in the strip that starts at this step.
    #[inline(always)]
    fn spans(&self, rows: Range<usize>, strip: usize) -> impl Iterator<Item = Span> {
        rows.filter_map(move |row| {
            let delay = self.schedule.delay(row);
            let (first, end) = (strip.max(delay), (strip + STRIP).min(delay + self.width));
            (first < end).then(|| Span {
                pixel: row * self.width + first - delay,
                staged: row * STRIDE * BLOCK + first - strip,
                length: end - first,
            })
        })
    }

    /// Waits until a band may take these steps, and returns how many it may take in all.
    ///
    /// Once it has to wait, it lets the band above gain its share of the width. Close behind, it
    /// would stall at every pause, and pull away the cache lines that are still being written.
    fn wait_for_above(&self, band: usize, steps: usize) -> usize {
        let cleared = || self.taken[band - 1].0.load(Acquire).saturating_sub(self.schedule.lag());
        if cleared() < steps {
            let (lead, mut spins) = (self.width / self.threads / 2, 0);
            while cleared() < steps + lead {
                if spins < SPINS {
                    spins += 1;
                    std::hint::spin_loop();
                } else {
                    std::thread::yield_now();
                }
            }
        }
        cleared()
    }
}

fn pieces(range: Range<usize>, length: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(length).map(move |start| start..range.end.min(start + length))
}
