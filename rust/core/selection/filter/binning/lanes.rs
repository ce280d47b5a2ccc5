//! The vector kernels of binning, for bytes and for all other numbers.

use bytemuck::Pod;
use fearless_simd::{Level, Simd, dispatch, f64x8, prelude::*, u8x64, u64x8};
use fearless_simd_macros::simd;

use crate::selection::table::{Cells, Tile};

/// A type in which cells are compared.
pub trait Lane: Pod + PartialOrd + Into<f64> {
    /// How many fill a vector.
    const COUNT: usize = 64 / size_of::<Self>();
    const LOWEST: Self;
    const HIGHEST: Self;
    type Vector<S: Simd>: SimdBase<S, Element = Self>;
    /// As much of a vector as fills one of the processor's registers.
    type Register<S: Simd>: SimdBase<S, Element = Self>;

    fn copy(cells: Cells, level: Level, tile: Tile, out: &mut [Self], pitch: usize);

    /// The lowest value that reaches a cut, if any does.
    fn reaching(cut: f64) -> Option<Self>;
}

impl Lane for f64 {
    const LOWEST: Self = f64::NEG_INFINITY;
    const HIGHEST: Self = f64::INFINITY;
    type Vector<S: Simd> = f64x8<S>;
    type Register<S: Simd> = S::f64s;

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
    type Register<S: Simd> = S::u8s;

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
        // Storing each mask as it comes is cheaper than shifting them into one word.
        for (vector, bytes) in
            bytemuck::bytes_of_mut(out).chunks_exact_mut(T::COUNT / 8).enumerate()
        {
            let at = vector * T::COUNT;
            let values = T::Vector::from_slice(simd, &values[at..at + T::COUNT]);
            let cuts = T::Vector::from_slice(simd, &cuts[at..at + T::COUNT]);
            bytes.copy_from_slice(&values.simd_ge(cuts).to_bitmask().to_le_bytes()[..T::COUNT / 8]);
        }
        *out = u64::from_le(*out);
    }
}

/// Moves bit `j` of word `i` to bit `i` of word `j`.
///
/// A round swaps the top bit of the word's index with one bit of the position in the word, by
/// exchanging corners, and then rotates the index by interleaving. Six rounds swap them all.
#[inline(always)]
pub fn transpose_bits<S: Simd>(simd: S, words: &mut [u64; 64]) {
    #[inline(always)]
    fn round<S: Simd>(simd: S, vectors: [u64x8<S>; 8], size: u32) -> [u64x8<S>; 8] {
        let low_halves = u64x8::splat(simd, u64::MAX / ((1 << size) + 1));
        let mut next = vectors;
        for at in 0..4 {
            let (upper, lower) = (vectors[at], vectors[at + 4]);
            let differing = ((upper >> size) ^ lower) & low_halves;
            (next[2 * at], next[2 * at + 1]) =
                (upper ^ (differing << size)).interleave(lower ^ differing);
        }
        next
    }
    let words = words.as_chunks_mut().0;
    let mut vectors = [u64x8::splat(simd, 0); 8];
    for (vector, words) in vectors.iter_mut().zip(&*words) {
        *vector = u64x8::load_array_ref(simd, words);
    }
    for size in [32, 16, 8, 4, 2, 1] {
        vectors = round(simd, vectors, size);
    }
    for (vector, words) in vectors.into_iter().zip(words) {
        vector.store_array(words);
    }
}

/// Columns `first..first + 8` of eight rows of words, a vector each.
#[inline(always)]
pub fn transpose_words<S: Simd>(simd: S, rows: &[[u64; 64]; 8], first: usize) -> [u64x8<S>; 8] {
    let mut vectors = [u64x8::splat(simd, 0); 8];
    for (vector, row) in vectors.iter_mut().zip(rows) {
        *vector = u64x8::from_slice(simd, &row[first..first + 8]);
    }
    for _ in 0..3 {
        let before = vectors;
        for at in 0..4 {
            (vectors[2 * at], vectors[2 * at + 1]) = before[at].interleave(before[at + 4]);
        }
    }
    vectors
}
