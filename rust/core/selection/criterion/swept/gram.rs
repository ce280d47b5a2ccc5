//! The products of each of some vectors with the earlier ones, in tiles that stay in the cache.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};

use crate::selection::criterion::lanes::{self, Doubles, LANES};
use crate::{Result, Runtime};

/// Lines that are multiplied at a time.
pub const TILE_LINES: usize = 64;

/// Lines of all vectors that are finished before the next are fetched from memory.
const SPAN_LINES: usize = 8 * TILE_LINES;

/// Rows of the triangle that one thread works on.
const PANEL_ROWS: usize = 16;

/// Writes some lines of the vector with some number.
type Writer<'a> = dyn Fn(usize, Range<usize>, &mut [Doubles]) + Sync + 'a;

/// Adds `left(i) · right[j]`, over `lines`, to entry `j` of row `i` of `triangle`, for all `j < i`.
pub fn add_triangle(
    triangle: &mut [Doubles],
    left: &Writer,
    (right, lines): (&[&[Doubles]], Range<usize>),
    runtime: &Runtime,
) -> Result<()> {
    let (count, width) = (right.len(), right.len().div_ceil(LANES));
    if count < 2 {
        return Ok(());
    }
    let new_tile = || vec![[Doubles::ZERO; TILE_LINES]; PANEL_ROWS.min(count / 2 * 2)];
    let cost = |lines: usize, rows: usize| (lines * rows * (count + 8)) as f64 / 10.0;
    runtime.install(cost(lines.len(), count), || {
        for start in lines.clone().step_by(SPAN_LINES) {
            let end = lines.end.min(start + SPAN_LINES);
            // The longest panels go first, so that the threads finish together.
            let panels = triangle[width..].chunks_mut(PANEL_ROWS * width).enumerate().rev();
            runtime.map_with(panels, cost(end - start, PANEL_ROWS), new_tile, |tile, (index, rows)| {
                let first = 1 + index * PANEL_ROWS;
                for part in (start..end).step_by(TILE_LINES) {
                    let part = part..end.min(part + TILE_LINES);
                    for (row, out) in (first..count).zip(&mut *tile) {
                        left(row, part.clone(), out);
                    }
                    dispatch!(runtime.simd(), simd => add_panel(simd, (first, rows), tile, (right, part)));
                }
                Ok(())
            })?;
            if count > PANEL_ROWS {
                runtime.check()?;
            }
        }
        Ok(())
    })
}

/// Adds the products of a tile to the rows from `first` on.
#[inline(always)]
fn add_panel<S: Simd>(
    simd: S,
    (first, rows): (usize, &mut [Doubles]),
    tile: &[[Doubles; TILE_LINES]],
    (right, lines): (&[&[Doubles]], Range<usize>),
) {
    let width = right.len().div_ceil(LANES);
    let last = first + rows.len() / width - 1;
    for start in (0..last).step_by(4) {
        let four = std::array::from_fn(|at| &right[last.min(start + at)][lines.clone()]);
        let pairs = rows.chunks_mut(2 * width).zip(tile.as_chunks().0);
        for (pair, (rows, two)) in pairs.enumerate().skip(start.saturating_sub(first) / 2) {
            let rows = rows.chunks_mut(width).zip(dots(simd, two, four));
            for (row, (entries, sums)) in (first + 2 * pair..).zip(rows) {
                for (other, sum) in (start..row).zip(&sums) {
                    *lanes::cell_mut(entries, other) += sum.load(simd).reduce_sum();
                }
            }
        }
    }
}

/// The products of two vectors with four, lane by lane. A line goes in as many parts as it has
/// registers, so that the eight sums stay in them.
#[inline(always)]
fn dots<S: Simd>(
    simd: S,
    two: &[[Doubles; TILE_LINES]; 2],
    four: [&[Doubles]; 4],
) -> [[Doubles; 4]; 2] {
    let (mut out, height) = ([[Doubles::ZERO; 4]; 2], four[0].len().min(TILE_LINES));
    let four = [&four[0][..height], &four[1][..height], &four[2][..height], &four[3][..height]];
    for part in 0..LANES / S::f64s::LEN {
        let lanes = part * S::f64s::LEN..(part + 1) * S::f64s::LEN;
        let mut sums = [[S::f64s::splat(simd, 0.0); 4]; 2];
        for line in 0..height {
            for (sums, left) in sums.iter_mut().zip(two) {
                let left = S::f64s::from_slice(simd, &left[line][lanes.clone()]);
                for (sum, right) in sums.iter_mut().zip(four) {
                    *sum += left * S::f64s::from_slice(simd, &right[line][lanes.clone()]);
                }
            }
        }
        for (out, sum) in out.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
            sum.store_slice(&mut out[lanes.clone()]);
        }
    }
    out
}
