//! Flipping many columns at once, for a trial of a group or a fit from scratch.
//!
//! Flipping them in order is an `L D L'` factorisation of their block of the swept matrix. The
//! pivots are `D`, and the carried entries are found by substitution with `L`, a tile at a time.

use fearless_simd::{Level, dispatch, prelude::*};

use super::sweep::Term;
use crate::selection::criterion::lanes::{self, Doubles, LANES};
use crate::{Result, Runtime, memory};

/// Lines of each column that are substituted together, in registers.
const TILE_LINES: usize = 4;

/// Some columns of a sweep, cut loose from the rest.
#[derive(Default)]
pub struct Block {
    /// Part of each column's carried entries: `height` lines, of which `row_lines` are held-out rows'.
    carried: Vec<Doubles>,
    height: usize,
    row_lines: usize,
    /// Each column's entries against the earlier ones, `width` lines in all; later its row of `L`.
    triangle: Vec<Doubles>,
    width: usize,
    pivots: Vec<f64>,
    /// The reciprocal pivot of each column that has been decided on; zero if it was left out.
    weights: Vec<f64>,
}

impl Block {
    pub fn new(triangle: Vec<Doubles>, pivots: Vec<f64>) -> Self {
        Self { width: triangle.len() / pivots.len().max(1), triangle, pivots, ..Self::default() }
    }

    /// The pivot of the first undecided column, after the flips of those before it.
    pub fn next_pivot(&mut self, level: Level) -> f64 {
        let (index, width) = (self.weights.len(), self.width);
        let (done, row) = self.triangle[..(index + 1) * width].split_at_mut(index * width);
        dispatch!(level, simd => for (earlier, factors) in done.chunks_exact(width).enumerate() {
            let explained = lanes::dot(simd, &factors[..earlier.div_ceil(LANES)], row);
            *lanes::cell_mut(row, earlier) -= explained;
        });
        for (earlier, weight) in self.weights.iter().enumerate() {
            let entry = lanes::cell_mut(row, earlier);
            self.pivots[index] -= *entry * *entry * weight;
            *entry *= weight;
        }
        self.pivots[index]
    }

    /// Flips that column, or leaves it out.
    pub fn decide(&mut self, flips: bool) {
        let pivot = self.pivots[self.weights.len()];
        self.weights.push(if flips { pivot.recip() } else { 0.0 });
    }

    /// Takes each column's entries of some held-out rows and of the anchors from `carry`, and brings
    /// them up to date with the flips before its own.
    pub fn substitute(
        &mut self,
        (row_lines, anchor_lines): (usize, usize),
        carry: impl Fn(usize, &mut Vec<Doubles>),
        runtime: &Runtime,
    ) -> Result<()> {
        let count = self.pivots.len();
        (self.row_lines, self.height) = (row_lines, row_lines + anchor_lines);
        self.carried.clear();
        if self.carried.capacity() < count * self.height {
            self.carried = memory::reserved(count * self.height, "a group of columns")?;
        }
        (0..count).for_each(|index| carry(index, &mut self.carried));
        self.substitute_all(runtime)
    }

    fn substitute_all(&mut self, runtime: &Runtime) -> Result<()> {
        let count = self.pivots.len();
        let mut tile = memory::filled([Doubles::ZERO; TILE_LINES], count, "a group of columns")?;
        let lines_per_check = ((1 << 22) / (count * count + 1) + 1) * TILE_LINES;
        for start in (0..self.height).step_by(lines_per_check) {
            let end = self.height.min(start + lines_per_check);
            dispatch!(runtime.simd(), simd => for first in (start..end).step_by(TILE_LINES) {
                self.substitute_tile(simd, first, &mut tile);
            });
            if count >= 64 {
                runtime.check()?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn substitute_tile<S: Simd>(
        &mut self,
        simd: S,
        first: usize,
        tile: &mut [[Doubles; TILE_LINES]],
    ) {
        let columns = self.carried.chunks_exact_mut(self.height);
        for (index, (carried, factors)) in
            columns.zip(self.triangle.chunks(self.width.max(1))).enumerate()
        {
            // The last tile repeats its last line.
            let place = |line: usize| (first + line).min(self.height - 1);
            let mut sums = [lanes::splat(simd, 0.0); TILE_LINES];
            for (line, sum) in sums.iter_mut().enumerate() {
                *sum = carried[place(line)].load(simd);
            }
            for (earlier, lines) in tile[..index].iter().enumerate() {
                let factor = lanes::cell(factors, earlier);
                for (sum, line) in sums.iter_mut().zip(lines) {
                    *sum -= line.load(simd) * factor;
                }
            }
            for (line, &sum) in sums.iter().enumerate() {
                tile[index][line].set(sum);
                carried[place(line)].set(sum);
            }
        }
    }

    pub fn term(&self, index: usize) -> Term<'_> {
        let carried = &self.carried[index * self.height..][..self.height];
        Term::new(carried, self.row_lines, self.pivots[index])
    }
}
