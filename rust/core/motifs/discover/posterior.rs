//! The probability that each window is a site of a given motif: the E step of EM.
//!
//! The vector kernel scores every window, and only those with a chance above about 1 in 256 go on
//! to scalar work. Leaving the others out can only lower the evidence, so it stays a valid bound.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::SiteModel;
use super::dataset::{Chunk, NATS_PER_UNIT, UNITS_PER_BIT};
use super::logs::ln;
use super::model::Model;
use super::odds::{LogProduct, Overlaps, likelihood_ratio};
use super::problem::Problem;
use crate::lanes::set_bits;
use crate::motifs::alphabet::Strand;
use crate::motifs::matrix::{BLOCK, IMPOSSIBLE, MAX_SCORE, ScoringMatrix, group_len, padded_len};
use crate::{Result, Runtime, memory};

/// Windows that score this far below their best rival are left out.
const RANGE: i32 = 8 * UNITS_PER_BIT as i32;

/// Windows between two looks at the stop flag.
const PIECE: usize = 1 << 20;

/// A window that may be a site. `sequence` counts within the chunk.
#[derive(Clone, Copy, Debug)]
pub struct Hit {
    pub sequence: u32,
    pub start: u32,
    pub strand: Strand,
    /// Its log-likelihood ratio against the null model.
    pub score: i16,
    pub probability: f32,
}

/// How many of these hits are sites, on average.
pub fn expected_sites(hits: &[Hit]) -> f64 {
    hits.iter().map(|hit| f64::from(hit.probability)).sum()
}

/// Sums over the sequences that have a window.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub sequences: f64,
    pub windows: f64,
    /// The log of the sum of weights of all placements of sites.
    pub log_partition: f64,
}

impl std::ops::AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        self.sequences += other.sequences;
        self.windows += other.windows;
        self.log_partition += other.log_partition;
    }
}

/// Buffers that successive chunks share. `hits` holds the result, in the order of position.
#[derive(Default)]
pub struct Scratch {
    /// For each strand, the score of the window at each offset in the chunk.
    scores: [Vec<i16>; 2],
    overlaps: Overlaps,
    pub hits: Vec<Hit>,
}

/// A motif made ready to score windows.
pub struct Scorer {
    /// One matrix for each strand.
    pub matrices: Vec<ScoringMatrix>,
    site_model: SiteModel,
    /// The prior odds of a site: in a sequence or, for any number of sites, at a window.
    pub odds: f64,
}

impl Scorer {
    pub fn new(model: &Model, problem: &Problem, site_model: SiteModel) -> Self {
        let (size, width) = (problem.alphabet.size(), model.width());
        let mut ratios = vec![1.0; (size * width).next_multiple_of(BLOCK)];
        for (ratios, row) in ratios.chunks_exact_mut(size).zip(model.probabilities.chunks(size)) {
            for (ratio, (q, p)) in ratios.iter_mut().zip(row.iter().zip(&problem.frequencies)) {
                *ratio = *q as f32 / *p as f32;
            }
        }
        let limit = f32::from(MAX_SCORE / width as i16);
        let scores = dispatch!(problem.runtime.simd(), simd => in_units(simd, &ratios, limit));
        let score = |position, letter| scores[position * size + letter] as i16;
        let forward = ScoringMatrix::from_fn(problem.alphabet, width, score);
        let reverse = problem.both_strands.then(|| forward.reverse_complement());
        let odds = match site_model {
            SiteModel::One => 1.0,
            SiteModel::ZeroOrOne => model.share_of_sequences / (1.0 - model.share_of_sequences),
            SiteModel::AnyNumber => model.share_of_windows,
        };
        Self { matrices: [forward].into_iter().chain(reverse).collect(), site_model, odds }
    }

    pub fn width(&self) -> usize {
        self.matrices[0].width()
    }

    /// Finds the hits of a chunk.
    pub fn score(&self, chunk: &Chunk, scratch: &mut Scratch, runtime: &Runtime) -> Result<Totals> {
        let length = padded_len(chunk.sequences.span(chunk.sequences.len() - 1).end) + BLOCK;
        for scores in &mut scratch.scores[..self.matrices.len()] {
            if scores.len() < length {
                *scores = memory::zeroed(length + length / 64, "the scores of a sequence")?;
            }
        }
        scratch.hits.clear();
        dispatch!(runtime.simd(), simd => score_chunk(simd, self, chunk, scratch, runtime))
    }

    /// The lowest score of a hit in a sequence. Its rivals are no site at all, and the best window.
    #[inline(always)]
    fn cutoff(&self, best: i16, windows: u32) -> i32 {
        // The bits of a float are its logarithm, to within a tenth of a bit.
        let step = (1 << 23) / UNITS_PER_BIT as i32;
        let score_of = |ratio: f64| ((ratio as f32).to_bits() as i32 - (127 << 23)) / step;
        let rival = match self.site_model {
            SiteModel::One => i32::from(best),
            SiteModel::ZeroOrOne => score_of(f64::from(windows) / self.odds).max(best.into()),
            SiteModel::AnyNumber => score_of(1.0 / self.odds),
        };
        (rival - RANGE).max(i32::from(IMPOSSIBLE) + 1)
    }

    /// Sets the probabilities of the rival hits of one sequence, and takes in their total weight.
    #[inline(always)]
    fn weigh_rivals(&self, hits: &mut [Hit], best: i16, windows: u32, partition: &mut LogProduct) {
        let odds_a_window = self.odds / f64::from(windows);
        let mut total = match self.site_model {
            SiteModel::One => 0.0,
            _ => likelihood_ratio(-i32::from(best)) / odds_a_window,
        };
        for hit in hits.iter_mut() {
            let weight = likelihood_ratio(i32::from(hit.score) - i32::from(best));
            hit.probability = weight as f32;
            total += weight;
        }
        let scale = (1.0 / total) as f32;
        hits.iter_mut().for_each(|hit| hit.probability *= scale);
        partition.multiply(total * odds_a_window, f64::from(best) * NATS_PER_UNIT);
    }
}

/// The logarithms of likelihood ratios as whole scores, of at most `limit` either way.
#[simd]
fn in_units<S: Simd>(simd: S, ratios: &[f32], limit: f32) -> Vec<i32> {
    let (lanes, mut scores) = (S::f32s::LEN, vec![0; ratios.len()]);
    for (ratios, scores) in ratios.chunks_exact(lanes).zip(scores.chunks_exact_mut(lanes)) {
        let units = ln::<S>(S::f32s::from_slice(simd, ratios)) * (1.0 / NATS_PER_UNIT) as f32;
        units.max(-limit).min(limit).round_ties_even().to_int::<S::i32s>().store_slice(scores);
    }
    scores
}

#[simd]
fn score_chunk<S: Simd>(
    simd: S,
    scorer: &Scorer,
    chunk: &Chunk,
    scratch: &mut Scratch,
    runtime: &Runtime,
) -> Result<Totals> {
    let (sequences, strands, width) = (&chunk.sequences, scorer.matrices.len(), scorer.width());
    let end = sequences.span(sequences.len() - 1).end;
    for (matrix, scores) in scorer.matrices.iter().zip(&mut scratch.scores) {
        for (piece, scores) in scores[..padded_len(end)].chunks_mut(PIECE).enumerate() {
            if piece > 0 {
                runtime.check()?;
            }
            score_windows(simd, matrix, chunk, piece * PIECE, scores);
        }
    }
    let scores = [&scratch.scores[0][..], &scratch.scores[strands - 1][..]];
    let (mut totals, mut partition) = (Totals::default(), LogProduct::default());
    for sequence in 0..sequences.len() {
        let start = sequences.span(sequence).start;
        let offsets = start..start + sequences.window_count(sequence, width);
        let (best, places) = best_and_known(simd, scores, offsets.clone());
        if places == 0 {
            continue;
        }
        let windows = places * strands as u32;
        totals.sequences += 1.0;
        totals.windows += f64::from(windows);
        let (cutoff, first) = (scorer.cutoff(best, windows), scratch.hits.len());
        if i32::from(best) < cutoff {
            continue;
        }
        for block in offsets.clone().step_by(BLOCK) {
            if (block - start) % PIECE == PIECE - BLOCK {
                runtime.check()?;
            }
            for bit in set_bits(reaching(simd, scores, block..offsets.end, cutoff as i16)) {
                let (sequence, start) = (sequence as u32, (block + bit - start) as u32);
                let hit = |strand, score| Hit { sequence, start, strand, score, probability: 0.0 };
                let [forward, reverse] = scores.map(|scores| scores[block + bit]);
                let order = [Strand::Forward, Strand::Reverse, Strand::Forward];
                let [better, worse] = [0, 1].map(|at| order[at + usize::from(reverse > forward)]);
                memory::push(&mut scratch.hits, hit(better, forward.max(reverse)), "the sites")?;
                if strands == 2 && i32::from(forward.min(reverse)) >= cutoff {
                    memory::push(&mut scratch.hits, hit(worse, forward.min(reverse)), "the sites")?;
                }
            }
        }
        let hits = &mut scratch.hits[first..];
        match scorer.site_model {
            SiteModel::AnyNumber => {
                scratch.overlaps.weigh(hits, width, scorer.odds, &mut partition)
            }
            _ => scorer.weigh_rivals(hits, best, windows, &mut partition),
        }
    }
    Ok(Totals { log_partition: partition.log(), ..totals })
}

/// Scores the windows from offset `first` on against the null model.
#[inline(always)]
fn score_windows<S: Simd>(
    simd: S,
    matrix: &ScoringMatrix,
    chunk: &Chunk,
    first: usize,
    scores: &mut [i16],
) {
    let (lanes, group) = (S::i16s::LEN, group_len::<S>());
    let impossible = S::i16s::splat(simd, IMPOSSIBLE);
    for (offset, scores) in (first..).step_by(group).zip(scores.chunks_exact_mut(group)) {
        let plain = matrix.score_group(simd, &chunk.sequences.flat()[offset..]);
        let sums = &chunk.surplus[offset..][..matrix.width() + group];
        for (half, plain) in plain.into_iter().enumerate() {
            let before = S::i16s::from_slice(simd, &sums[half * lanes..][..lanes]);
            let after = S::i16s::from_slice(simd, &sums[half * lanes + matrix.width()..][..lanes]);
            let adjusted = plain.saturating_sub(after - before);
            let scored = plain.simd_ge(-MAX_SCORE).select(adjusted, impossible);
            scored.store_slice(&mut scores[half * lanes..][..lanes]);
        }
    }
}

/// The better strand's score at each offset from `first`.
#[inline(always)]
fn better_strand<S: Simd>(simd: S, scores: [&[i16]; 2], first: usize) -> S::i16s {
    let offsets = first..first + S::i16s::LEN;
    let forward = S::i16s::from_slice(simd, &scores[0][offsets.clone()]);
    forward.max(S::i16s::from_slice(simd, &scores[1][offsets]))
}

/// The best score at these offsets, and how many of them start a window of known letters.
#[inline(always)]
fn best_and_known<S: Simd>(simd: S, scores: [&[i16]; 2], offsets: Range<usize>) -> (i16, u32) {
    let (lanes, impossible) = (S::i16s::LEN, S::i16s::splat(simd, IMPOSSIBLE));
    let lane_numbers = S::i16s::from_fn(simd, |lane| lane as i16);
    let (mut best, mut known) = (impossible, 0);
    for first in offsets.clone().step_by(lanes) {
        let is_inside = lane_numbers.simd_lt((offsets.end - first).min(lanes) as i16);
        let scores = is_inside.select(better_strand(simd, scores, first), impossible);
        best = best.max(scores);
        known += scores.simd_gt(impossible).to_bitmask().count_ones();
    }
    (best.reduce_max(), known)
}

/// A bit for each of the first [`BLOCK`] offsets at which a strand reaches the cutoff.
#[inline(always)]
fn reaching<S: Simd>(simd: S, scores: [&[i16]; 2], offsets: Range<usize>, cutoff: i16) -> u64 {
    let mut bits = 0;
    for part in (0..BLOCK).step_by(S::i16s::LEN) {
        let scores = better_strand(simd, scores, offsets.start + part);
        bits |= scores.simd_ge(cutoff).to_bitmask() << part;
    }
    bits & (u64::MAX >> BLOCK.saturating_sub(offsets.len()))
}
