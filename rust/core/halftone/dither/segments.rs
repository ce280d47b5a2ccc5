//! Error diffusion one row at a time, for serpentine order and for images of few rows.
//!
//! Each pixel of a row waits for the one before, but the row forgets: only a part of an error goes
//! along it, so two scans that start from different errors soon agree in every bit. The row is
//! therefore cut into one segment for each lane, and all are scanned at once from a guess. Then
//! each is scanned again from where its neighbour ended, until it meets what it found before.
//! Every pass makes at least one more segment right, so the result is the serial scan's.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::Canvas;
use super::quantiser::Quantiser;
use super::source::{MAX_READ, Source};
use super::vectors::{BLOCK, LANES, Lanes, Run, load_runs, store_runs};
use super::weights::{Weights, receive};
use crate::halftone::kernels::MAX_REACH;
use crate::{Result, Runtime, memory};

const _: () = assert!(MAX_REACH <= BLOCK);

/// Steps between two looks at the stop flag.
const CHECK: usize = 1024;

pub fn diffuse<const C: usize>(
    source: &impl Source<C>,
    quantiser: &impl Quantiser<C>,
    weights: &Weights,
    serpentine: bool,
    mut canvas: Canvas,
    runtime: &Runtime,
) -> Result<()> {
    let inks = canvas.inks;
    let mut quantiser = quantiser.clone();
    dispatch!(runtime.simd(), simd => {
        let mut segments = Segments::new(simd, weights, serpentine, &canvas, runtime)?;
        canvas.each_row(runtime, #[inline(always)] |row, output| {
            segments.read(simd, source, row)?;
            segments.scan(simd, &mut quantiser, row)?;
            inks.write(simd, segments.chosen(simd), output);
            Ok(())
        })
    })
}

/// A row in which lane k of step j is column k × `length` + j.
struct Segments<'a, S: Simd, const C: usize> {
    weights: &'a Weights,
    runtime: &'a Runtime,
    serpentine: bool,
    width: usize,
    length: usize,
    /// Each channel of the row in the order of its columns.
    runs: Vec<Run>,
    values: Vec<[Lanes<S>; C]>,
    indexes: Vec<Lanes<S>>,
    /// The latest rows. Each has a margin at both ends, copied from the neighbouring lanes.
    errors: Vec<[Lanes<S>; C]>,
    /// One less than the number of those rows, which is a power of two.
    row_mask: usize,
    /// For each share but the next pixel's: its error at the row's step 0, and its numerator.
    taps: Vec<(usize, Lanes<S>)>,
}

impl<'a, S: Simd, const C: usize> Segments<'a, S, C> {
    #[inline(always)]
    fn new(
        simd: S,
        weights: &'a Weights,
        serpentine: bool,
        canvas: &Canvas,
        runtime: &'a Runtime,
    ) -> Result<Self> {
        let (zero, width) = (Lanes::splat(simd, 0), canvas.width);
        // An odd number of runs spreads long segments over the cache's sets.
        let length = (width.div_ceil(LANES * BLOCK) | usize::from(width > MAX_READ)) * BLOCK;
        let rows = canvas.height.min(weights.depth() + 1).next_power_of_two();
        Ok(Self {
            weights,
            runtime,
            serpentine,
            width,
            length,
            runs: memory::zeroed(C * LANES * length / BLOCK, "a row")?,
            values: filled([zero; C], length, runtime)?,
            indexes: filled(zero, length, runtime)?,
            errors: filled([zero; C], rows * (length + 2 * MAX_REACH), runtime)?,
            row_mask: rows - 1,
            taps: Vec::with_capacity(weights.shares.len()),
        })
    }

    #[inline(always)]
    fn read(&mut self, simd: S, source: &impl Source<C>, row: usize) -> Result<()> {
        let stride = self.length / BLOCK;
        for start in (0..self.width).step_by(MAX_READ) {
            let mut rest = self.runs.as_flattened_mut();
            let channels = [(); C].map(|()| {
                &mut rest.split_off_mut(..LANES * self.length).unwrap_or_default()[start..]
            });
            let first = row * self.width + start;
            source.read(simd, first..first + MAX_READ.min(self.width - start), channels);
            if start > 0 && start % (CHECK * LANES) == 0 {
                self.runtime.check()?;
            }
        }
        for (run, steps) in self.values.as_chunks_mut::<BLOCK>().0.iter_mut().enumerate() {
            for (channel, runs) in (0..C).map(|at| (at, &self.runs[at * LANES * stride..])) {
                for (step, values) in steps.iter_mut().zip(&load_runs(simd, &runs[run..], stride)) {
                    step[channel] = *values;
                }
            }
        }
        Ok(())
    }

    /// The indexes of the row's inks, in the order of its columns.
    #[inline(always)]
    fn chosen(&mut self, simd: S) -> &[i16] {
        for (run, steps) in self.indexes.as_chunks().0.iter().enumerate() {
            store_runs(simd, *steps, &mut self.runs[run..], self.length / BLOCK);
        }
        &self.runs.as_flattened()[..self.width]
    }

    /// Where a row's errors begin.
    #[inline(always)]
    fn start_of(&self, row: usize) -> usize {
        (row & self.row_mask) * (self.length + 2 * MAX_REACH) + MAX_REACH
    }

    #[inline(always)]
    fn direction_of(&self, row: usize) -> isize {
        if self.serpentine && row % 2 == 1 { -1 } else { 1 }
    }

    #[simd]
    fn scan(&mut self, simd: S, quantiser: &mut impl Quantiser<C>, row: usize) -> Result<()> {
        self.taps.clear();
        for share in self.weights.shares.iter().rev() {
            if share.down <= row && (share.down, share.right) != (0, 1) {
                let origin = row - share.down;
                let back = share.right * self.direction_of(origin);
                let first = self.start_of(origin).wrapping_add_signed(-back);
                self.taps.push((first, Lanes::splat(simd, share.numerator)));
            }
        }
        for pass in 0..self.width.div_ceil(self.length) {
            let has_met = self.pass(simd, quantiser, row, pass > 0)?;
            self.fill_margins(row);
            if has_met {
                break;
            }
        }
        Ok(())
    }

    /// Scans every segment. Returns whether a repeat could stop, as nothing further would change.
    #[inline(always)]
    fn pass(
        &mut self,
        simd: S,
        quantiser: &mut impl Quantiser<C>,
        row: usize,
        is_repeat: bool,
    ) -> Result<bool> {
        let zero = Lanes::splat(simd, 0);
        let (next, reciprocal) = (zero + self.weights.next, zero + self.weights.reciprocal);
        // Serpentine order rounds to the nearest, and raster order toward zero.
        let rounding = if self.serpentine { reciprocal } else { zero + 1 };
        let lanes = Lanes::from_fn(simd, |lane| lane as i16);
        let (whole_lanes, remainder) = (self.width / self.length, self.width % self.length);

        let (start, direction) = (self.start_of(row), self.direction_of(row));
        let (steps, errors) = (self.length.min(self.width), &mut self.errors[..]);
        let mut step = if direction < 0 { steps - 1 } else { 0 };
        let mut latest = errors[(start + step).wrapping_add_signed(-direction)];
        let mut unchanged = 0;
        for count in 1..=steps {
            let mut sums = [zero; C];
            for &(first, numerator) in &self.taps {
                for (sum, error) in sums.iter_mut().zip(errors[first + step]) {
                    *sum += error * numerator;
                }
            }
            let (values, mut wanted) = (self.values[step], [[zero]; C]);
            for channel in 0..C {
                let sum = sums[channel] + latest[channel] * next;
                wanted[channel] = [receive(simd, values[channel], sum, reciprocal, sum * rounding)];
            }
            [self.indexes[step]] = quantiser.quantise(simd, &mut wanted);
            let lanes_inside = whole_lanes as i16 + i16::from(step < remainder);
            let (inside, mut change) = (lanes.simd_lt(lanes_inside).to_vector(), zero);
            for (channel, before) in errors[start + step].iter_mut().enumerate() {
                latest[channel] = wanted[channel][0] & inside;
                change |= latest[channel] ^ std::mem::replace(before, latest[channel]);
            }
            unchanged = if is_repeat && change.simd_eq(0).all_true() { unchanged + 1 } else { 0 };
            if unchanged == self.weights.reach {
                return Ok(true);
            }
            if count % CHECK == 0 {
                self.runtime.check()?;
            }
            step = step.wrapping_add_signed(direction);
        }
        Ok(false)
    }

    #[inline(always)]
    fn fill_margins(&mut self, row: usize) {
        let (start, length) = (self.start_of(row), self.length);
        let errors = &mut self.errors[start - MAX_REACH..start + length + MAX_REACH];
        let (errors, margin) = (errors.as_flattened_mut(), MAX_REACH * C);
        for at in 0..margin {
            errors[at] = errors[length * C + at].shift_elements_right::<1>(0);
            errors[length * C + margin + at] = errors[margin + at].shift_elements_left::<1>(0);
        }
    }
}

/// `memory::filled` that can be stopped, as the longest rows take a second to touch.
fn filled<T: Copy>(value: T, length: usize, runtime: &Runtime) -> Result<Vec<T>> {
    let mut values = memory::reserved(length, "rows of errors")?;
    while values.len() + CHECK < length {
        values.resize(values.len() + CHECK, value);
        runtime.check()?;
    }
    values.resize(length, value);
    Ok(values)
}
