//! A first pass that rules out most windows of DNA or RNA, several times faster than scoring them.
//!
//! Two bases make four bits, which index a table of 16 bytes in one shuffle. The table holds the
//! deficits of two columns, rounded down, and sums saturate, so no site is lost. An unknown letter
//! reads as A here; the matrix that scores what is left refuses it.

use fearless_simd::{prelude::*, u8x16};

use crate::motifs::matrix::{MAX_SCORE, ScoringMatrix};

/// Vectors of windows that share each load of a table.
pub(super) const VECTORS: usize = 4;

/// Past this width, rounding to bytes lets nearly every vector of windows through.
pub(super) const WIDEST: usize = 80;

/// Units of a [`ScoringMatrix`] in one unit here, such that a sum that saturates is no site.
const UNIT: i32 = 65;
const MAX_DEFICIT: u8 = (MAX_SCORE as i32 / UNIT) as u8;

/// For every two columns of a motif and each strand, the deficit of each pair of bases.
pub(super) struct Sieve {
    tables: Vec<[[u8; 16]; 2]>,
}

impl Sieve {
    /// From matrices of minus the deficits, in which a site sums to at least `-MAX_SCORE`.
    pub(super) fn new(forward: &ScoringMatrix, reverse: &ScoringMatrix) -> Self {
        let table = |matrix: &ScoringMatrix, first: usize| {
            let deficit = |position, base: usize| match position < matrix.width() {
                true => -i32::from(matrix.column(position)[base]),
                false => 0,
            };
            std::array::from_fn(|pair| {
                ((deficit(first, pair / 4) + deficit(first + 1, pair % 4)) / UNIT).min(255) as u8
            })
        };
        let firsts = (0..forward.width()).step_by(2);
        Self { tables: firsts.map(|at| [table(forward, at), table(reverse, at)]).collect() }
    }

    /// Whether each of the first [`VECTORS`] vectors of windows may hold a site.
    #[inline(always)]
    pub(super) fn passes<S: Simd>(&self, simd: S, pairs: &[u8]) -> [bool; VECTORS] {
        let lanes = S::u8s::LEN;
        let mut sums = [[S::u8s::splat(simd, 0); 2]; VECTORS];
        for (step, tables) in self.tables.iter().enumerate() {
            let pairs = &pairs[2 * step..][..VECTORS * lanes];
            for (vector, sums) in sums.iter_mut().enumerate() {
                let pairs = S::u8s::from_slice(simd, &pairs[vector * lanes..][..lanes]);
                for (sum, table) in sums.iter_mut().zip(tables) {
                    let table = S::u8s::block_splat(u8x16::from_slice(simd, table));
                    *sum = sum.saturating_add(table.swizzle_dyn_within_blocks(pairs));
                }
            }
        }
        let mut passes = [false; VECTORS];
        for (passes, [forward, reverse]) in passes.iter_mut().zip(sums) {
            *passes = forward.min(reverse).simd_le(MAX_DEFICIT).any_true();
        }
        passes
    }
}

/// Numbers the pair of bases that starts at each of `codes`, as far as there is room.
#[inline(always)]
pub(super) fn number_pairs(codes: &[u8], pairs: &mut [u8]) {
    for ((pair, first), second) in pairs.iter_mut().zip(codes).zip(&codes[1..]) {
        *pair = (first & 3) << 2 | second & 3;
    }
}
