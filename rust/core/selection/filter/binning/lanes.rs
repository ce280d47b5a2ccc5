//! The vector kernels of binning, for bytes and for all other numbers.

use bytemuck::Zeroable;
use fearless_simd::{Level, Simd, dispatch, f64x8, prelude::*, u8x64};
use fearless_simd_macros::simd;

use crate::selection::table::{Cells, Tile};

/// A type in which cells are compared.
pub trait Lane: Copy + PartialOrd + Zeroable + Into<f64> {
    /// How many fill a vector.
    const COUNT: usize = 64 / size_of::<Self>();
    const LOWEST: Self;
    const HIGHEST: Self;
    type Vector<S: Simd>: SimdBase<S, Element = Self>;

    fn copy(cells: Cells, level: Level, tile: Tile, out: &mut [Self], pitch: usize);

    /// The lowest value that reaches a cut, if any does.
    fn reaching(cut: f64) -> Option<Self>;
}

impl Lane for f64 {
    const LOWEST: Self = f64::NEG_INFINITY;
    const HIGHEST: Self = f64::INFINITY;
    type Vector<S: Simd> = f64x8<S>;

    fn copy(cells: Cells, level: Level, tile: Tile, out: &mut [Self], pitch: usize) {
        cells.copy_numbers(level, tile, out, pitch);
    }

    fn reaching(cut: f64) -> Option<Self> {
        Some(cut)
    }
}

impl Lane for u8 {
    const LOWEST: Self = 0;
    const HIGHEST: Self = u8::MAX;
    type Vector<S: Simd> = u8x64<S>;

    fn copy(cells: Cells, level: Level, tile: Tile, out: &mut [Self], pitch: usize) {
        cells.copy_bytes(level, tile, out, pitch);
    }

    fn reaching(cut: f64) -> Option<Self> {
        (cut <= 255.0).then_some(cut as u8)
    }
}

/// Finds up to `most` of the lowest distinct values in each column of rows one vector wide.
///
/// Row `i` of `values` gets the `i`th of each column, and the result says how many each has.
pub fn lowest_values<T: Lane>(
    level: Level,
    rows: &[T],
    most: usize,
    values: &mut Vec<T>,
) -> [u8; 64] {
    #[simd]
    fn kernel<S: Simd, T: Lane>(simd: S, rows: &[T], most: usize, values: &mut Vec<T>) -> [u8; 64] {
        let highest = T::Vector::splat(simd, T::HIGHEST);
        let (mut last, mut counts) = (T::Vector::splat(simd, T::LOWEST), [0; 64]);
        for pass in 0..most {
            let (mut lowest, mut other, mut found) = (highest, highest, highest.simd_ne(highest));
            for row in rows.chunks_exact(T::COUNT) {
                let row = T::Vector::from_slice(simd, row);
                let is_new = if pass == 0 { row.simd_ge(last) } else { row.simd_gt(last) };
                (lowest, other) = (other, lowest.min(is_new.select(row, highest)));
                found |= is_new;
            }
            let found = found.to_bitmask();
            if found == 0 {
                break;
            }
            last = lowest.min(other);
            values.extend_from_slice(last.as_slice());
            for (lane, count) in counts[..T::COUNT].iter_mut().enumerate() {
                *count += (found >> lane & 1) as u8;
            }
        }
        counts
    }
    values.clear();
    dispatch!(level, simd => kernel(simd, rows, most, values))
}

/// Sorts each column of rows that are one vector wide and hold no NaN.
pub fn sort_columns<T: Lane>(level: Level, rows: &mut [T]) {
    dispatch!(level, simd => merge_exchange(simd, rows));
}

/// Batcher's sorting network (Knuth, The Art of Computer Programming, algorithm 5.2.2M).
#[simd]
fn merge_exchange<S: Simd, T: Lane>(simd: S, rows: &mut [T]) {
    let count = rows.len() / T::COUNT;
    let top = count.next_power_of_two() / 2;
    let mut bit = top;
    while bit > 0 {
        let (mut span, mut first, mut distance) = (top, 0, bit);
        loop {
            // Steps through the rows whose `bit` equals that of `first`.
            let mut row = first;
            while row + distance < count {
                let (low, high) = rows[row * T::COUNT..].split_at_mut(distance * T::COUNT);
                let (low, high) = (&mut low[..T::COUNT], &mut high[..T::COUNT]);
                let ours = T::Vector::from_slice(simd, low);
                let theirs = T::Vector::from_slice(simd, high);
                ours.min(theirs).store_slice(low);
                ours.max(theirs).store_slice(high);
                row = (((row | bit) + 1) & !bit) | first;
            }
            if span == bit {
                break;
            }
            (span, first, distance) = (span / 2, bit, span - bit);
        }
        bit /= 2;
    }
}

/// Sets bit `j` of `out[i]` where `values[i * pitch + j]` reaches `cuts[j]`.
#[inline(always)]
pub fn compare<S: Simd, T: Lane>(
    simd: S,
    values: &[T],
    pitch: usize,
    cuts: &[T; 64],
    out: &mut [u64],
) {
    for (line, out) in out.iter_mut().enumerate() {
        let values = &values[line * pitch..][..64];
        let mut bits = 0;
        for vector in 0..64 / T::COUNT {
            let at = vector * T::COUNT;
            let values = T::Vector::from_slice(simd, &values[at..at + T::COUNT]);
            let cuts = T::Vector::from_slice(simd, &cuts[at..at + T::COUNT]);
            bits |= values.simd_ge(cuts).to_bitmask() << at;
        }
        *out = bits;
    }
}

/// Moves bit `j` of word `i` to bit `i` of word `j`, by swapping ever smaller corners.
#[inline(always)]
pub fn transpose_bits(words: &mut [u64; 64]) {
    #[inline(always)]
    fn swap_corners<const SIZE: usize>(words: &mut [u64; 64]) {
        let low_halves = u64::MAX / ((1 << SIZE) + 1);
        for square in words.chunks_exact_mut(2 * SIZE) {
            let (upper, lower) = square.split_at_mut(SIZE);
            for (upper, lower) in upper.iter_mut().zip(lower) {
                let differing = ((*upper >> SIZE) ^ *lower) & low_halves;
                *upper ^= differing << SIZE;
                *lower ^= differing;
            }
        }
    }
    swap_corners::<32>(words);
    swap_corners::<16>(words);
    swap_corners::<8>(words);
    swap_corners::<4>(words);
    swap_corners::<2>(words);
    swap_corners::<1>(words);
}
