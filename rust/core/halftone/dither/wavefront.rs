//! Error diffusion over a band of rows at once: the one loop behind every kernel and set of inks.
//!
//! A pixel needs errors from its left and from a little to the right in the rows above. So if each
//! row runs `skew` columns behind the one above, one *step* can quantise a pixel in every row.
//!
//! The rows are dealt in turn to [`VECTORS`] vectors: row r is lane r / 4 of vector r % 4. The row
//! above a lane is then the same lane of the previous vector, and only the first vectors need a
//! copy moved along by one lane, into which the band above supplies the first.

use std::ops::Range;
use std::sync::atomic::{AtomicI16, Ordering::Relaxed};

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::quantiser::Quantiser;
use super::vectors::{BLOCK, LANES, Lanes, Run, load_runs, store_runs};
use super::weights::{Weights, receive};
use crate::halftone::kernels::MAX_REACH;

const VECTORS: usize = MAX_REACH;

/// Rows in a band.
pub const ROWS: usize = VECTORS * LANES;

/// Vectors remembered for each step: the moved copies, then the errors themselves.
const SLOT: usize = 2 * VECTORS;

/// Vectors remembered in all. A share is at most 24 steps old.
const RING: usize = 32 * SLOT;

/// The errors of a band's last rows at one step, for the band below.
pub type Carry<const C: usize> = [[AtomicI16; VECTORS]; C];

/// Steps that are staged at a time.
pub const STRIP: usize = 768;

/// Runs from one staged row to the next. The odd one spreads the rows over the cache's sets.
pub const STRIDE: usize = STRIP / BLOCK + 1;

/// A kernel, restated as how many steps ago each share's error arose.
pub struct Schedule {
    skew: usize,
    depth: usize,
    width: usize,
    /// The numerators of the two shares that are one step old: from the left, and from above.
    newest: [i16; 2],
    /// For each other share, how far back in the ring its vectors lie, and its numerator.
    older: Vec<(usize, [i16; LANES])>,
    reciprocal: i16,
}

impl Schedule {
    pub fn new(weights: &Weights, width: usize) -> Self {
        let leftmost = weights.shares.iter().map(|share| share.right).fold(0, isize::min);
        let skew = leftmost.unsigned_abs() + 1;
        let older = weights.shares.iter().rev().filter_map(|share| {
            let age = (share.down * skew).wrapping_add_signed(share.right);
            (age > 1).then_some((age * SLOT + share.down - VECTORS, [share.numerator; LANES]))
        });
        Self {
            skew,
            depth: weights.depth().max(1),
            width,
            newest: [weights.next, weights.at(1, leftmost)],
            older: older.collect(),
            reciprocal: weights.reciprocal,
        }
    }

    /// The step at which a row reaches its first column. The rows above the band start at 0.
    pub fn delay(&self, row: usize) -> usize {
        self.skew * (self.depth + row)
    }

    /// The steps that a band of this many rows takes.
    pub fn steps(&self, rows: usize) -> usize {
        (self.delay(rows - 1) + self.width).next_multiple_of(BLOCK)
    }

    /// By how many steps a band must stay behind the one above.
    pub fn lag(&self) -> usize {
        self.skew * ROWS
    }
}

/// The state of a band between steps.
pub struct Wavefront<'a, S: Simd, Q, const C: usize> {
    schedule: &'a Schedule,
    quantiser: &'a mut Q,
    /// Written at a band's step, and read [`Schedule::lag`] steps ahead of it.
    carry: &'a [Carry<C>],
    delays: [Lanes<S>; VECTORS],
    newest: [Lanes<S>; 2],
    /// The spare slot at the end spares the bounds checks.
    ring: [[Lanes<S>; RING + SLOT]; C],
}

/// The previous step's errors, after the moved copy of its last vector.
type Latest<S, const C: usize> = [[Lanes<S>; VECTORS + 1]; C];

impl<'a, S: Simd, Q: Quantiser<C>, const C: usize> Wavefront<'a, S, Q, C> {
    #[inline(always)]
    pub fn new(
        simd: S,
        schedule: &'a Schedule,
        quantiser: &'a mut Q,
        carry: &'a [Carry<C>],
    ) -> Self {
        let zero = Lanes::splat(simd, 0);
        let mut delays = [zero; VECTORS];
        for row in 0..ROWS {
            delays[row % VECTORS][row / VECTORS] = schedule.delay(row) as i16;
        }
        let newest = [zero + schedule.newest[0], zero + schedule.newest[1]];
        Self { schedule, quantiser, carry, delays, newest, ring: [[zero; RING + SLOT]; C] }
    }

    /// Takes these steps, replacing the values in the first channel with the indexes of inks.
    ///
    /// `runs` holds [`STRIDE`] runs for each row of each channel, and starts at the first step.
    #[simd]
    pub fn advance(&mut self, simd: S, steps: Range<usize>, runs: &mut [Run]) {
        let zero = Lanes::splat(simd, 0);
        let mut latest = [[zero; VECTORS + 1]; C];
        for (latest, ring) in latest.iter_mut().zip(&self.ring) {
            let slot = (steps.start * SLOT + RING - SLOT) % RING;
            latest.copy_from_slice(&ring[slot + VECTORS - 1..slot + SLOT]);
        }
        let inside = self.schedule.delay(ROWS - 1)..self.schedule.delay(0) + self.schedule.width;
        let mut tile = [[[zero; VECTORS]; C]; BLOCK];
        for (run, first) in steps.step_by(BLOCK).enumerate() {
            let runs = &mut runs[run..][..(C * ROWS - 1) * STRIDE + 1];
            load(simd, runs, &mut tile);
            let at_edge = first < inside.start || first + BLOCK > inside.end;
            let above = &self.carry[first + self.schedule.lag()..][..BLOCK];
            for (at, values) in tile.iter_mut().enumerate() {
                self.step(simd, first + at, values, &mut latest);
                if at_edge {
                    self.drop_outside(first + at, &mut latest);
                }
                self.remember(simd, first + at, &above[at], &mut latest);
            }
            self.hand_down(first);
            store(simd, &tile, runs);
        }
    }

    #[inline(always)]
    fn step(
        &mut self,
        simd: S,
        step: usize,
        values: &mut [[Lanes<S>; VECTORS]; C],
        latest: &mut Latest<S, C>,
    ) {
        let slot = step * SLOT % RING;
        let mut wanted = *values;
        for channel in 0..C {
            self.gather(simd, slot, &self.ring[channel], &latest[channel], &mut wanted[channel]);
        }
        values[0] = self.quantiser.quantise(simd, &mut wanted);
        for (latest, errors) in latest.iter_mut().zip(&wanted) {
            latest[1..].copy_from_slice(errors);
        }
    }

    /// Adds to each value the errors that come to it.
    #[inline(always)]
    fn gather(
        &self,
        simd: S,
        slot: usize,
        ring: &[Lanes<S>; RING + SLOT],
        latest: &[Lanes<S>; VECTORS + 1],
        values: &mut [Lanes<S>; VECTORS],
    ) {
        let [left, above] = self.newest;
        // Seen to be constant, it is widened ahead of the loop, and so is each multiplication by it.
        let reciprocal = Lanes::splat(simd, std::hint::black_box(self.schedule.reciprocal));
        let mut sums = [Lanes::splat(simd, 0); VECTORS];
        for (back, numerator) in &self.schedule.older {
            let errors = &ring[slot.wrapping_sub(*back) % RING..];
            for vector in 0..VECTORS {
                sums[vector] += errors[vector] * Lanes::load_array_ref(simd, numerator);
            }
        }
        for vector in 0..VECTORS {
            let sum = sums[vector] + latest[vector + 1] * left + latest[vector] * above;
            values[vector] = receive(simd, values[vector], sum, reciprocal, sum);
        }
    }

    /// Clears the errors of rows that have not reached the image yet, or have left it.
    #[inline(always)]
    fn drop_outside(&self, step: usize, latest: &mut Latest<S, C>) {
        let begun = step.min(i16::MAX as usize) as i16;
        let ended = (step as isize - self.schedule.width as isize).max(-1) as i16;
        for (vector, delays) in self.delays.iter().enumerate() {
            let inside = (delays.simd_le(begun) & delays.simd_gt(ended)).to_vector();
            for errors in latest.iter_mut() {
                errors[vector + 1] &= inside;
            }
        }
    }

    /// Stores a step's errors, and the moved copies that begin with those of the band above.
    #[inline(always)]
    fn remember(&mut self, simd: S, step: usize, above: &Carry<C>, latest: &mut Latest<S, C>) {
        let slot = step * SLOT % RING;
        for channel in 0..C {
            let ring = &mut self.ring[channel][slot..slot + SLOT];
            for vector in 0..VECTORS {
                let errors = latest[channel][vector + 1];
                ring[VECTORS + vector] = errors;
                if vector == VECTORS - 1 || vector + self.schedule.depth >= VECTORS {
                    let first = Lanes::splat(simd, above[channel][vector].load(Relaxed));
                    latest[channel][0] = first.slide::<{ LANES - 1 }>(errors);
                    ring[vector] = latest[channel][0];
                }
            }
        }
    }

    /// Passes the errors of the last rows, over [`BLOCK`] steps, to the band below.
    #[inline(always)]
    fn hand_down(&self, first: usize) {
        let below = &self.carry[first..][..BLOCK];
        for (channel, ring) in self.ring.iter().enumerate() {
            let slots = &ring[first / BLOCK * BLOCK * SLOT % RING..][..BLOCK * SLOT];
            for vector in (0..VECTORS).rev().take(self.schedule.depth) {
                for (carry, slot) in below.iter().zip(slots.chunks_exact(SLOT)) {
                    carry[channel][vector].store(slot[VECTORS + vector][LANES - 1], Relaxed);
                }
            }
        }
    }
}

/// The vectors of [`BLOCK`] steps.
type Tile<S, const C: usize> = [[[Lanes<S>; VECTORS]; C]; BLOCK];

/// Turns the first run of each row into the vectors of its steps.
#[inline(always)]
fn load<S: Simd, const C: usize>(simd: S, runs: &[Run], tile: &mut Tile<S, C>) {
    for channel in 0..C {
        for vector in 0..VECTORS {
            let runs = &runs[(channel * ROWS + vector) * STRIDE..];
            for (step, values) in tile.iter_mut().zip(load_runs(simd, runs, VECTORS * STRIDE)) {
                step[channel][vector] = values;
            }
        }
    }
}

/// The reverse of [`load`], for the first channel.
#[inline(always)]
fn store<S: Simd, const C: usize>(simd: S, tile: &Tile<S, C>, runs: &mut [Run]) {
    for vector in 0..VECTORS {
        let mut steps = [Lanes::splat(simd, 0); BLOCK];
        for (values, step) in steps.iter_mut().zip(tile) {
            *values = step[0][vector];
        }
        store_runs(simd, steps, &mut runs[vector * STRIDE..], VECTORS * STRIDE);
    }
}
