//! Solving with a symmetric positive definite matrix, in the same bits at every SIMD level.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use crate::lanes::dot;
use crate::selection::filter::vector::add_scaled_with;
use crate::{Result, Runtime, memory};

/// Rows that are factorised together, so that each earlier row is read once for all of them.
const BLOCK_ROWS: usize = 16;

/// A pivot below this share of its diagonal entry is rounding error, and is raised to it.
const SMALLEST_PIVOT: f64 = 1e-14;

/// The lower triangle of a matrix, row by row, and then of its factor with the diagonal inverted.
#[derive(Default)]
pub struct Cholesky {
    size: usize,
    entries: Vec<f64>,
}

/// Where a row lies in a packed lower triangle.
pub fn packed_row(row: usize) -> Range<usize> {
    row * (row + 1) / 2..(row + 1) * (row + 2) / 2
}

impl Cholesky {
    /// Factorises the matrix whose rows, up to the diagonal, `fill` writes.
    pub fn factorize(
        &mut self,
        size: usize,
        mut fill: impl FnMut(usize, &mut [f64]),
        runtime: &Runtime,
    ) -> Result<()> {
        self.size = size;
        if self.entries.len() < packed_row(size).start {
            self.entries = memory::zeroed(packed_row(size).start, "the SVM's equations")?;
        }
        for top in (0..size).step_by(BLOCK_ROWS) {
            if top > 100 {
                runtime.check()?;
            }
            let rows = top..size.min(top + BLOCK_ROWS);
            rows.clone().for_each(|row| fill(row, &mut self.entries[packed_row(row)]));
            dispatch!(runtime.simd(), simd => factorize_rows(simd, &mut self.entries, rows));
        }
        Ok(())
    }

    /// Replaces a right-hand side with the solution.
    pub fn solve(&self, level: Level, values: &mut [f64]) {
        dispatch!(level, simd => substitute(simd, &self.entries, &mut values[..self.size]));
    }
}

#[simd]
fn factorize_rows<S: Simd>(simd: S, entries: &mut [f64], rows: Range<usize>) {
    for column in 0..rows.end {
        let (above, below) = entries.split_at_mut(packed_row(column).end);
        let offset = above.len();
        let (diagonal, earlier) =
            above[packed_row(column)].split_last_mut().expect("a row has a diagonal");
        if column >= rows.start {
            let pivot = *diagonal - dot(simd, earlier, earlier);
            *diagonal = pivot.max(SMALLEST_PIVOT * *diagonal).sqrt().recip();
        }
        for row in rows.start.max(column + 1)..rows.end {
            let row = &mut below[packed_row(row).start - offset..];
            row[column] = (row[column] - dot(simd, earlier, row)) * *diagonal;
        }
    }
}

#[simd]
fn substitute<S: Simd>(simd: S, entries: &[f64], values: &mut [f64]) {
    for at in 0..values.len() {
        let row = &entries[packed_row(at)];
        values[at] = (values[at] - dot(simd, &row[..at], values)) * row[at];
    }
    for at in (0..values.len()).rev() {
        let row = &entries[packed_row(at)];
        values[at] *= row[at];
        let value = values[at];
        add_scaled_with(simd, values, -value, &row[..at]);
    }
}
