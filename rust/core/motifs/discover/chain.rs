//! The chaotic sampler in the form that searches best, in 8-bit lanes.
//!
//! Unlike the paper's, only the winning neuron turns refractory, so the others need no output
//! function. Scores are coarse and saturate, which is enough for a start that EM will refine. One
//! byte shuffle looks up an amino acid, or a pair of bases, for each of 64 windows.
//!
//! A turn is one long chain of dependent steps, so several chains take their turns in step.

use fearless_simd::{i8x16, i8x32, i8x64, prelude::*, u8x64};
use fearless_simd_macros::simd;

use crate::Result;
use crate::motifs::alignment::{Alignment, MAX_WIDTH, Positions, count_letters};
use crate::motifs::sequences::Sequences;

/// The neurons in a vector. Each sequence has a multiple of this many.
pub const GROUP: usize = 64;

/// The bias of a neuron whose window is not all known letters.
pub const SILENT: i8 = i8::MIN;

/// A quarter of a refractory effect wears off in each sweep.
const RECOVERY_SHIFT: u32 = 2;

/// The bytes that a column of the matrix takes.
const BASE_COLUMN: usize = 8;
const RESIDUE_COLUMN: usize = 32;

/// The words that a group of windows covers, at any width.
type Words = [u8; MAX_WIDTH + GROUP];

/// What the chains of one width share.
pub struct Landscape<'a> {
    pub sequences: &'a Sequences,
    /// For each offset in the sequences, the amino acid there or 4 × the base + the next base.
    pub words: &'a [u8],
    pub width: usize,
    /// What a win takes from a neuron's state.
    pub fatigue: i8,
    /// As `Alignment` takes them, and small enough that two add up without overflow.
    pub gains: Vec<i8>,
    /// For each neuron, the negative of its window's surplus, or [`SILENT`].
    pub biases: Vec<i8>,
    /// The first neuron of each sequence, and the number of neurons.
    pub first_neurons: Vec<usize>,
}

/// The state of one restart.
pub struct Chain<'a> {
    landscape: &'a Landscape<'a>,
    alignment: Alignment<'a, i8>,
    matrix: Box<Matrix>,
    refractory: Vec<i8>,
    /// The site of the sequence whose turn it is, and the neuron that has won the turn.
    lifted: Option<usize>,
    winner: usize,
}

/// The gain of each letter in each column and, for bases, of each pair in each two columns.
#[repr(C, align(64))]
struct Matrix {
    letters: [i8; MAX_WIDTH * RESIDUE_COLUMN],
    pairs: [i8; MAX_WIDTH * BASE_COLUMN],
}

impl<'a> Chain<'a> {
    pub fn new(landscape: &'a Landscape<'a>, positions: Positions) -> Result<Self> {
        let Landscape { sequences, width, ref gains, .. } = *landscape;
        let mut matrix = Box::new(Matrix { letters: [0; _], pairs: [0; _] });
        let stride = if sequences.alphabet().is_nucleic() { BASE_COLUMN } else { RESIDUE_COLUMN };
        let set = |column, letter, gain| matrix.letters[column * stride + letter] = gain;
        let alignment = Alignment::new(sequences, width, gains, positions, set)?;
        let refractory = vec![0; landscape.biases.len()];
        Ok(Self { landscape, alignment, matrix, refractory, lifted: None, winner: 0 })
    }

    /// The letter counts of the sites in the best state, a row a position.
    pub fn into_best_counts(self) -> Vec<f64> {
        let Landscape { sequences, width, .. } = *self.landscape;
        count_letters(sequences, &self.alignment.into_best_positions(), width)
    }

    /// Finds a neuron with the highest state. Every refractory effect, which is negative, decays.
    #[inline(always)]
    fn compete<S: Simd, const COLUMN: usize>(&mut self, simd: S, index: usize) {
        let Landscape { sequences, words, width, ref biases, ref first_neurons, .. } =
            *self.landscape;
        let words = &words[sequences.span(index).start..];
        let neurons = first_neurons[index]..first_neurons[index + 1];
        let biases = biases[neurons.clone()].chunks_exact(GROUP);
        let effects = self.refractory[neurons].chunks_exact_mut(GROUP);
        let silent = i8x64::splat(simd, SILENT);
        let (mut highest, mut groups) = (silent, u8x64::splat(simd, 0));
        for (group, (bias, refractory)) in biases.zip(effects).enumerate() {
            let words = words[group * GROUP..].first_chunk().expect("sequences are padded");
            let score = match COLUMN {
                BASE_COLUMN => self.matrix.score_bases(simd, words, width),
                _ => self.matrix.score_residues(simd, words, width),
            };
            let (bias, effect) =
                (i8x64::from_slice(simd, bias), i8x64::from_slice(simd, refractory));
            (effect - (effect >> RECOVERY_SHIFT)).store_slice(refractory);
            let state = score.saturating_add(bias).saturating_add(effect);
            let state = bias.simd_eq(silent).select(silent, state);
            groups = state.simd_gt(highest).select(u8x64::splat(simd, group as u8), groups);
            highest = highest.max(state);
        }
        let lane = highest.simd_eq(highest.reduce_max()).to_bitmask().trailing_zeros() as usize;
        self.winner = usize::from(groups[lane % GROUP]) * GROUP + lane;
    }

    #[inline(always)]
    fn place<const COLUMN: usize>(&mut self, index: usize) {
        let Some(current) = self.lifted else { return };
        let first = self.landscape.first_neurons[index];
        let biases = &self.landscape.biases[first..];
        let winner = if biases[self.winner] == SILENT { current } else { self.winner };
        let effect = &mut self.refractory[first + winner];
        *effect = effect.saturating_sub(self.landscape.fatigue);
        let gain_in_bias = i32::from(biases[winner]) - i32::from(biases[current]);
        self.alignment.place(index, winner, gain_in_bias, self.matrix.setter::<COLUMN>());
    }
}

/// Gives every sequence this many turns in each of the chains, which share their sequences.
#[simd]
pub fn run_sweeps<S: Simd>(simd: S, chains: &mut [Chain], sweeps: usize) {
    let sequences = chains[0].landscape.sequences;
    for index in (0..sweeps).flat_map(|_| 0..sequences.len()) {
        match sequences.alphabet().is_nucleic() {
            true => take_turn::<S, BASE_COLUMN>(simd, chains, index),
            false => take_turn::<S, RESIDUE_COLUMN>(simd, chains, index),
        }
    }
}

#[inline(always)]
fn take_turn<S: Simd, const COLUMN: usize>(simd: S, chains: &mut [Chain], index: usize) {
    for chain in &mut *chains {
        chain.lifted = chain.alignment.lift(index, chain.matrix.setter::<COLUMN>());
    }
    for chain in chains.iter_mut().filter(|chain| chain.lifted.is_some()) {
        if COLUMN == BASE_COLUMN {
            chain.matrix.add_pairs(simd, chain.landscape.width);
        }
        chain.compete::<S, COLUMN>(simd, index);
    }
    for chain in chains {
        chain.place::<COLUMN>(index);
    }
}

impl Matrix {
    #[inline(always)]
    fn setter<const COLUMN: usize>(&mut self) -> impl FnMut(usize, usize, i8) {
        let cells = self.letters.len();
        move |column, letter, gain| self.letters[(column * COLUMN + letter) % cells] = gain
    }

    #[inline(always)]
    fn add_pairs<S: Simd>(&mut self, simd: S, width: usize) {
        let firsts = u8x64::from_fn(simd, |lane| (lane % 16 / 4) as u8);
        let seconds = u8x64::from_fn(simd, |lane| (BASE_COLUMN + lane % 4) as u8);
        let vectors = self.letters.chunks_exact(64).zip(self.pairs.chunks_exact_mut(64));
        for (letters, pairs) in vectors.take((width * BASE_COLUMN).div_ceil(64)) {
            let letters = i8x64::from_slice(simd, letters);
            (letters.swizzle_dyn_within_blocks(firsts)
                + letters.swizzle_dyn_within_blocks(seconds))
            .store_slice(pairs);
        }
    }

    #[inline(always)]
    fn score_bases<S: Simd>(&self, simd: S, words: &Words, width: usize) -> i8x64<S> {
        let mut score = i8x64::splat(simd, 0);
        for pair in 0..width.div_ceil(2).min(MAX_WIDTH / 2) {
            let words = u8x64::from_slice(simd, &words[2 * pair..][..GROUP]);
            score = score.saturating_add(look_up(simd, &self.pairs[16 * pair..][..16], words));
        }
        score
    }

    #[inline(always)]
    fn score_residues<S: Simd>(&self, simd: S, words: &Words, width: usize) -> i8x64<S> {
        let mut score = i8x64::splat(simd, 0);
        for column in 0..width.min(MAX_WIDTH) {
            let gains = &self.letters[column * RESIDUE_COLUMN..][..RESIDUE_COLUMN];
            let words = u8x64::from_slice(simd, &words[column..][..GROUP]);
            score = score.saturating_add(if S::u8s::LEN == GROUP {
                let gains = i8x32::from_slice(simd, gains);
                gains.combine(gains).swizzle_dyn(words)
            } else {
                let low = look_up(simd, &gains[..16], words & 15);
                words.simd_eq(words & 15).select(low, look_up(simd, &gains[16..], words & 15))
            });
        }
        score
    }
}

/// The entry of a table of 16 for each index.
#[inline(always)]
fn look_up<S: Simd>(simd: S, table: &[i8], indexes: u8x64<S>) -> i8x64<S> {
    i8x64::block_splat(i8x16::from_slice(simd, table)).swizzle_dyn_within_blocks(indexes)
}
