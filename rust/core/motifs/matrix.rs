//! Scoring every window of a sequence with a matrix: the kernel under sampling and scanning.
//!
//! Scores are 16-bit integers, so every SIMD level gives the same bits. A column of the matrix sits
//! in a register and letters index it by a permute. A plain load of byte codes, read as 16-bit
//! lanes, holds the letters of every second window in its low bytes. Two accumulators cover the
//! even and the odd windows, and each column needs one new load for both.

use fearless_simd::{prelude::*, u8x16};

use super::alphabet::Alphabet;

/// Buffers of scores are a multiple of this long. It is the largest [`group_len`].
pub const BLOCK: usize = 64;

/// The caller scales a matrix so that no run of its columns sums to more than this, or to less than
/// its negative. A window with an unknown letter then scores below `-MAX_SCORE`.
pub const MAX_SCORE: i16 = (1 << 14) - 1;

/// The score of an unknown letter. Sums saturate.
pub const IMPOSSIBLE: i16 = i16::MIN;

/// The scores of one position of a motif, by code.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
struct Column([i16; 32]);

/// A score for each letter at each position of a motif.
#[derive(Clone, Debug)]
pub struct ScoringMatrix {
    alphabet: Alphabet,
    columns: Vec<Column>,
}

/// The length of a buffer for the scores of this many windows.
pub const fn padded_len(windows: usize) -> usize {
    windows.next_multiple_of(BLOCK)
}

/// The number of windows that [`ScoringMatrix::score_group`] scores.
#[inline(always)]
pub const fn group_len<S: Simd>() -> usize {
    2 * S::i16s::LEN
}

impl ScoringMatrix {
    /// A matrix with `score(position, letter)` in each cell.
    pub fn from_fn(
        alphabet: Alphabet,
        width: usize,
        mut score: impl FnMut(usize, usize) -> i16,
    ) -> Self {
        let mut matrix = Self { alphabet, columns: vec![Column([IMPOSSIBLE; 32]); width] };
        for position in 0..width {
            for letter in 0..alphabet.size() {
                matrix.set(position, letter, score(position, letter));
            }
        }
        matrix
    }

    #[inline(always)]
    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// The letters' scores at one position.
    #[inline(always)]
    pub fn column(&self, position: usize) -> &[i16] {
        &self.columns[position].0[..self.alphabet.size()]
    }

    #[inline(always)]
    pub fn set(&mut self, position: usize, letter: usize, score: i16) {
        self.columns[position].0[letter % 32] = score;
    }

    /// The matrix that scores a window as this one scores its reverse complement.
    pub fn reverse_complement(&self) -> Self {
        let last = self.width().saturating_sub(1);
        Self::from_fn(self.alphabet, self.width(), |at, base| self.column(last - at)[3 - base])
    }

    /// Scores the first `windows` windows of `codes`.
    ///
    /// Returns the first [`padded_len`] of `scores`, where those past the last window are
    /// [`IMPOSSIBLE`]. The conditions of [`score_group`](Self::score_group) hold.
    #[inline(always)]
    pub fn score_windows<'a, S: Simd>(
        &self,
        simd: S,
        codes: &[u8],
        windows: usize,
        scores: &'a mut [i16],
    ) -> &'a mut [i16] {
        let scores = &mut scores[..padded_len(windows)];
        let lanes = S::i16s::LEN;
        let impossible = S::i16s::splat(simd, IMPOSSIBLE);
        let lane_numbers = S::i16s::from_fn(simd, |lane| lane as i16);
        for (group, scores) in scores.chunks_exact_mut(2 * lanes).enumerate() {
            let first = group * 2 * lanes;
            let left = windows.saturating_sub(first).min(2 * lanes);
            let sums =
                if left == 0 { [impossible; 2] } else { self.score_group(simd, &codes[first..]) };
            for (half, sums) in sums.into_iter().enumerate() {
                let real = S::i16s::splat(simd, left as i16 - (half * lanes) as i16);
                let sums = lane_numbers.simd_lt(real).select(sums, impossible);
                sums.store_slice(&mut scores[half * lanes..][..lanes]);
            }
        }
        scores
    }

    /// The scores of the first [`group_len`] windows of `codes`, in order.
    ///
    /// It reads past the last window, so `codes` is a tail of `Sequences::padded` or
    /// `Sequences::flat`. Call it inside `dispatch!` or a `#[simd]` function.
    #[inline(always)]
    pub fn score_group<S: Simd>(&self, simd: S, codes: &[u8]) -> [S::i16s; 2] {
        let [even, odd] = self.score_even_and_odd(simd, codes);
        even.interleave(odd).into()
    }

    /// Like [`score_group`](Self::score_group), but windows 0, 2, 4, ... then 1, 3, 5, ...
    #[inline(always)]
    pub fn score_even_and_odd<S: Simd>(&self, simd: S, codes: &[u8]) -> [S::i16s; 2] {
        if self.alphabet.is_nucleic() {
            self.sum_columns::<S, 1>(simd, codes)
        } else {
            self.sum_columns::<S, 3>(simd, codes)
        }
    }

    /// `PARTS` is how many parts of 16 bytes hold the used entries of a column.
    #[inline(always)]
    fn sum_columns<S: Simd, const PARTS: usize>(&self, simd: S, codes: &[u8]) -> [S::i16s; 2] {
        let bytes = S::u8s::LEN;
        let codes = &codes[..self.width() + bytes];
        let mut letters: S::u16s = S::u8s::from_slice(simd, &codes[..bytes]).bitcast();
        let (mut even, mut odd) = (S::i16s::splat(simd, 0), S::i16s::splat(simd, 0));
        for (column, ahead) in self.columns.iter().zip(codes[1..].windows(bytes)) {
            even = even.saturating_add(look_up::<S, PARTS>(simd, column, letters));
            letters = S::u8s::from_slice(simd, ahead).bitcast();
            odd = odd.saturating_add(look_up::<S, PARTS>(simd, column, letters));
        }
        [even, odd]
    }
}

/// The column's entries for the codes in the low bytes of `letters`.
#[inline(always)]
fn look_up<S: Simd, const PARTS: usize>(simd: S, column: &Column, letters: S::u16s) -> S::i16s {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512() {
        let entries = permute_words(avx512, &column.0, letters.as_slice());
        return S::i16s::from_slice(simd, entries.as_slice());
    }
    // A byte shuffle reaches eight entries; code c needs its bytes 2c and 2c + 1.
    let bytes: S::u8s = ((letters & 7) * 0x0202 + 0x0100).bitcast();
    let mut entries = S::i16s::splat(simd, 0);
    for part in 0..PARTS {
        let table = u8x16::from_slice(simd, bytemuck::cast_slice(&column.0[8 * part..][..8]));
        let found = S::u8s::block_splat(table).swizzle_dyn_within_blocks(bytes).bitcast();
        let in_part = (letters & 24).simd_eq(8 * part as u16);
        entries = if part == 0 { found } else { in_part.select(found, entries) };
    }
    entries
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    /// The permute of 16-bit lanes, which `fearless_simd` lacks. It reads five bits of each index.
    #[inline(always)]
    fn permute_words(
        simd: Avx512,
        table: &[i16],
        indexes: &[u16],
    ) -> fearless_simd::i16x32<fearless_simd::Avx512> {
        let indexes = fearless_simd::u16x32::from_slice(simd, indexes).into();
        let table = fearless_simd::i16x32::from_slice(simd, table).into();
        std::arch::x86_64::_mm512_permutexvar_epi16(indexes, table).simd_into(simd)
    }
);

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::motifs::sequences::Sequences;
    use crate::{Result, random, simd};

    #[test]
    fn every_level_gives_the_scalar_scores() -> Result<()> {
        let mut rng = random::stream(0, 0);
        for alphabet in [Alphabet::Dna, Alphabet::Protein] {
            let matrix = ScoringMatrix::from_fn(alphabet, 5, |_, _| rng.random_range(-900..900));
            let score = |window: &[u8]| {
                let cells = matrix.columns.iter().zip(window);
                cells.fold(0_i16, |sum, (column, &code)| {
                    sum.saturating_add(column.0[usize::from(code)])
                })
            };
            for length in [5, 40, 68, 69, 201] {
                let codes: Vec<u8> =
                    (0..length).map(|_| rng.random_range(0..=alphabet.unknown())).collect();
                let mut expected: Vec<i16> = codes.windows(5).map(score).collect();
                expected.resize(padded_len(length - 4), IMPOSSIBLE);
                let sequences = Sequences::from_codes(alphabet, &[&codes, &codes])?;
                for cap in ["baseline", "avx2", "avx512"] {
                    let mut scores = vec![0; expected.len()];
                    fearless_simd::dispatch!(simd::capped_level(cap)?, simd => {
                        matrix.score_windows(simd, sequences.padded(0), length - 4, &mut scores);
                    });
                    assert_eq!(scores, expected, "{alphabet:?}, {length} letters, {cap}");
                }
            }
        }
        Ok(())
    }
}
