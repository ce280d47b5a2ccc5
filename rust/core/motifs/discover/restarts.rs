//! Starting points from the chaotic sampler, in the form that searches best.
//!
//! Unlike the paper's, only the winning neuron turns refractory, so the others need no output
//! function and the whole update stays in 16-bit lanes. The objective is the marginal likelihood
//! under pseudocounts, against the null model. Reverse-strand windows are extra neurons.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::SiteModel;
use super::dataset::{Chunk, Dataset, UNITS_PER_BIT};
use super::model::Model;
use super::problem::Problem;
use crate::motifs::alignment::{Alignment, Gains, count_letters, random_positions, smoothed};
use crate::motifs::alphabet::Strand;
use crate::motifs::matrix::{IMPOSSIBLE, ScoringMatrix, group_len, padded_len};
use crate::motifs::sequences::Sequences;
use crate::{Result, random};

/// The sampler sees about this many letters and pieces at most.
const SAMPLE_LETTERS: usize = 32_000;
const SAMPLE_PIECES: usize = 150;

/// Sequences are cut into pieces of at most this length, each of which gets one site.
const LONGEST_PIECE: usize = 2000;
const LONGEST_PIECE_OF_MANY_SITES: usize = 200;

/// The bits that a win takes from a neuron's state. A quarter of the loss is recovered each sweep.
const FATIGUE: f64 = 1.5;
const RECOVERY_SHIFT: u32 = 2;

/// Pieces of sequence for the sampler.
pub struct Arena<'a> {
    data: &'a Dataset,
    /// Each piece, then on both strands an unknown code and the piece's reverse complement.
    sequences: Sequences,
    /// The running surplus along each piece.
    surplus: Vec<Vec<i16>>,
    /// Whether the pieces are all of the data.
    pub is_whole: bool,
    /// The number of sites in the data if it is all like the pieces, each with one.
    sites: f64,
}

/// The sampler for one width.
pub struct Sampler<'a> {
    arena: &'a Arena<'a>,
    width: usize,
    gains: Gains,
    /// For each neuron, the negative of its window's surplus, or `IMPOSSIBLE`.
    biases: Vec<i16>,
    first_neurons: Vec<usize>,
}

impl<'a> Arena<'a> {
    pub fn new(data: &'a Dataset, problem: &Problem) -> Result<Self> {
        let longest = match problem.site_model {
            SiteModel::AnyNumber => LONGEST_PIECE_OF_MANY_SITES.max(4 * problem.widths.end()),
            _ => LONGEST_PIECE,
        };
        let stride = data.letters().div_ceil(SAMPLE_LETTERS).max(data.count / SAMPLE_PIECES);
        let chunk_stride = (stride / 16).clamp(1, data.chunks.len());
        let all = data.chunks.iter().step_by(chunk_stride).flat_map(|chunk| pieces(chunk, longest));
        let (mut texts, mut surplus) = (Vec::new(), Vec::new());
        for (chunk, piece) in all.step_by((stride / chunk_stride).max(1)).take(2 * SAMPLE_PIECES) {
            let codes = &chunk.sequences.flat()[piece.clone()];
            let mut text = codes.to_vec();
            if problem.both_strands {
                text.push(problem.alphabet.unknown());
                text.extend(Strand::Reverse.read(codes));
            }
            texts.push(text);
            surplus.push(chunk.surplus[piece.start..=piece.end].to_vec());
        }
        let sequences = Sequences::from_codes(problem.alphabet, &texts)?;
        let sites = (texts.len() * stride) as f64;
        Ok(Self { data, sequences, surplus, is_whole: stride <= 1, sites })
    }

    /// About how many neurons there are, in all and in one piece.
    pub fn neurons(&self) -> (usize, usize) {
        let neurons = self.sequences.total_length();
        (neurons, neurons / self.sequences.len().max(1))
    }

    /// Roughly the nanoseconds that a sweep takes.
    pub fn sweep_cost(&self, width: usize) -> f64 {
        width as f64 * (0.011 * self.neurons().0 as f64 + 3.0 * self.sequences.len() as f64)
    }
}

/// The offsets of a chunk's sequences, each cut into equal pieces of at most `longest` letters.
fn pieces(chunk: &Chunk, longest: usize) -> impl Iterator<Item = (&Chunk, Range<usize>)> {
    (0..chunk.sequences.len()).flat_map(move |index| {
        let span = chunk.sequences.span(index);
        let length = span.len().div_ceil(span.len().div_ceil(longest).max(1)).max(1);
        span.clone().step_by(length).map(move |start| (chunk, start..span.end.min(start + length)))
    })
}

impl<'a> Sampler<'a> {
    pub fn new(arena: &'a Arena<'a>, width: usize, problem: &Problem) -> Result<Self> {
        let (sites, pseudocounts) = (arena.sequences.len(), pseudocounts(problem));
        let gains = Gains::new(problem.alphabet, sites, width, |count, letter| {
            libm::log2(
                (count / problem.frequencies[letter] + pseudocounts)
                    / (sites as f64 + pseudocounts),
            )
        })?;
        let scale = -gains.units_per_bit / UNITS_PER_BIT;
        let (mut biases, mut first_neurons) = (Vec::new(), vec![0]);
        for (codes, sums) in arena.sequences.iter().zip(&arena.surplus) {
            let first = biases.len();
            biases.resize(first + padded_len((codes.len() + 1).saturating_sub(width)), IMPOSSIBLE);
            let mut run = 0;
            for (last, &code) in codes.iter().enumerate() {
                run = if code == problem.alphabet.unknown() { 0 } else { run + 1 };
                if run >= width {
                    let start = last + 1 - width;
                    let forward = if last < sums.len() { start } else { codes.len() - 1 - last };
                    let surplus = sums[forward + width].wrapping_sub(sums[forward]);
                    biases[first + start] = (f64::from(surplus) * scale).clamp(-8e3, 8e3) as i16;
                }
            }
            first_neurons.push(biases.len());
        }
        Ok(Self { arena, width, gains, biases, first_neurons })
    }

    /// Runs from a random state, and returns the motif of the best state visited.
    pub fn run(&self, sweeps: usize, seed: u64, restart: u64, problem: &Problem) -> Result<Model> {
        let sequences = &self.arena.sequences;
        let mut rng = random::stream(seed, restart);
        let positions = random_positions(sequences, self.width, &mut rng)?;
        let mut alignment = Alignment::new(sequences, self.width, &self.gains, positions)?;
        let mut refractory = vec![0; self.biases.len()];
        let fatigue = (FATIGUE * self.gains.units_per_bit) as i16;
        dispatch!(problem.runtime.simd(), simd => {
            run_sweeps(simd, self, &mut alignment, &mut refractory, sweeps, fatigue)
        });
        problem.runtime.check()?;
        let counts = count_letters(sequences, &alignment.into_best_positions(), self.width);
        let probabilities = smoothed(&counts, &problem.frequencies, pseudocounts(problem) / 4.0);
        Ok(Model::start(probabilities, self.arena.sites, self.arena.data, problem))
    }
}

/// Many pseudocounts smooth the landscape, and a column's pseudocounts add up to this.
fn pseudocounts(problem: &Problem) -> f64 {
    if problem.alphabet.is_nucleic() { 12.0 } else { 30.0 }
}

#[simd]
fn run_sweeps<S: Simd>(
    simd: S,
    sampler: &Sampler,
    alignment: &mut Alignment,
    refractory: &mut [i16],
    sweeps: usize,
    fatigue: i16,
) {
    let mut scores = vec![0; sampler.biases.len()];
    for _ in 0..sweeps {
        for (index, neurons) in sampler.first_neurons.windows(2).enumerate() {
            let Some(current) = alignment.lift(index) else { continue };
            let codes = sampler.arena.sequences.padded(index);
            let biases = &sampler.biases[neurons[0]..neurons[1]];
            let refractory = &mut refractory[neurons[0]..neurons[1]];
            let winner =
                find_winner(simd, alignment.matrix(), codes, biases, refractory, &mut scores);
            let winner = if biases[winner] == IMPOSSIBLE { current } else { winner };
            refractory[winner] = refractory[winner].saturating_sub(fatigue);
            alignment.place(index, winner, i32::from(scores[winner]) - i32::from(scores[current]));
        }
    }
}

/// The neuron with the highest state. Every neuron's refractory effect, which is negative, decays.
///
/// `biased` receives each window's score against the null model.
#[inline(always)]
fn find_winner<S: Simd>(
    simd: S,
    matrix: &ScoringMatrix,
    codes: &[u8],
    biases: &[i16],
    refractory: &mut [i16],
    biased: &mut [i16],
) -> usize {
    let (lanes, group) = (S::i16s::LEN, group_len::<S>());
    let mut places = S::i16s::from_fn(simd, |lane| lane as i16);
    let (mut highest, mut best_places) = (S::i16s::splat(simd, IMPOSSIBLE), places);
    let groups = biases.chunks_exact(group).zip(refractory.chunks_exact_mut(group));
    for (index, ((biases, refractory), biased)) in
        groups.zip(biased.chunks_exact_mut(group)).enumerate()
    {
        let scores = matrix.score_group(simd, &codes[index * group..]);
        for (half, scores) in scores.into_iter().enumerate() {
            let bias = S::i16s::from_slice(simd, &biases[half * lanes..][..lanes]);
            let refractory = &mut refractory[half * lanes..][..lanes];
            let effect = S::i16s::from_slice(simd, refractory);
            (effect - (effect >> RECOVERY_SHIFT)).store_slice(refractory);
            let scores = scores.saturating_add(bias);
            scores.store_slice(&mut biased[half * lanes..][..lanes]);
            let state = scores.saturating_add(effect);
            best_places = state.simd_gt(highest).select(places, best_places);
            highest = highest.max(state);
            places += lanes as i16;
        }
    }
    let nowhere = S::i16s::splat(simd, i16::MAX);
    highest.simd_eq(highest.reduce_max()).select(best_places, nowhere).reduce_min() as usize
}
