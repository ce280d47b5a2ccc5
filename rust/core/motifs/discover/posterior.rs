//! The probability that each window is a site of a given motif: the E step of EM.
//!
//! The vector kernel scores every window, and only those with a chance above about 1 in 256 go on
//! to scalar work. Leaving the others out can only lower the evidence, so it stays a valid bound.

use std::ops::Range;
use std::sync::LazyLock;

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use libm::{exp, log, log1p};

use super::SiteModel;
use super::dataset::{Chunk, NATS_PER_UNIT, UNITS_PER_BIT};
use super::model::Model;
use super::problem::Problem;
use crate::motifs::alphabet::Strand;
use crate::motifs::background::PIECE;
use crate::motifs::matrix::{IMPOSSIBLE, MAX_SCORE, ScoringMatrix, padded_len};
use crate::motifs::sequences::push;
use crate::{Result, Runtime, memory};

/// Windows that score this far below their best rival are left out.
const RANGE: i32 = 8 * UNITS_PER_BIT as i32;

/// The likelihood of a window relative to its best rival, by the difference of their scores.
static FALLOFF: LazyLock<Vec<f64>> =
    LazyLock::new(|| (0..=RANGE).map(|units| exp(-f64::from(units) * NATS_PER_UNIT)).collect());

/// A window that may be a site. `sequence` counts within the chunk.
#[derive(Clone, Copy, Debug)]
pub struct Hit {
    pub sequence: u32,
    pub start: u32,
    pub strand: Strand,
    /// Its log-likelihood ratio against the null model.
    pub score: i16,
    pub probability: f64,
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
    scores: [Vec<i16>; 2],
    pub hits: Vec<Hit>,
}

/// A motif made ready to score windows.
pub struct Scorer {
    /// One matrix for each strand.
    pub matrices: Vec<ScoringMatrix>,
    site_model: SiteModel,
    /// The prior log odds of a site: in a sequence or, for any number of sites, at a window.
    pub log_odds: f64,
}

impl Scorer {
    pub fn new(model: &Model, problem: &Problem, site_model: SiteModel) -> Self {
        let (size, width) = (problem.alphabet.size(), model.width());
        let limit = f64::from(MAX_SCORE / width as i16);
        let forward = ScoringMatrix::from_fn(problem.alphabet, width, |position, letter| {
            let odds = model.probabilities[position * size + letter] / problem.frequencies[letter];
            (log(odds) / NATS_PER_UNIT).clamp(-limit, limit).round() as i16
        });
        let reverse = problem.both_strands.then(|| forward.reverse_complement());
        let log_odds = match site_model {
            SiteModel::One => 0.0,
            SiteModel::ZeroOrOne => {
                log(model.share_of_sequences / (1.0 - model.share_of_sequences))
            }
            SiteModel::AnyNumber => log(model.share_of_windows),
        };
        Self { matrices: [forward].into_iter().chain(reverse).collect(), site_model, log_odds }
    }

    pub fn width(&self) -> usize {
        self.matrices[0].width()
    }

    /// Finds the hits of a chunk.
    pub fn score(&self, chunk: &Chunk, scratch: &mut Scratch, runtime: &Runtime) -> Result<Totals> {
        let longest = padded_len(chunk.sequences.iter().map(<[u8]>::len).max().unwrap_or(0));
        for scores in &mut scratch.scores[..self.matrices.len()] {
            if scores.len() < longest {
                *scores = memory::zeroed(longest, "the scores of a sequence")?;
            }
        }
        scratch.hits.clear();
        dispatch!(runtime.simd(), simd => score_chunk(simd, self, chunk, scratch, runtime))
    }

    /// The score at which a window is as likely as there being no site there.
    fn even_odds(&self, windows: u32) -> f64 {
        match self.site_model {
            SiteModel::One => f64::from(i32::MIN),
            SiteModel::ZeroOrOne => (log(f64::from(windows)) - self.log_odds) / NATS_PER_UNIT,
            SiteModel::AnyNumber => -self.log_odds / NATS_PER_UNIT,
        }
    }

    /// The lowest score of a hit.
    fn cutoff(&self, best: i16, even_odds: f64) -> i32 {
        let rival = match self.site_model {
            SiteModel::AnyNumber => even_odds as i32,
            _ => i32::from(best).max(even_odds as i32),
        };
        (rival - RANGE).max(i32::from(IMPOSSIBLE) + 1)
    }

    /// Sets the probabilities of one sequence's hits, and returns its log partition function.
    #[inline(never)]
    fn weigh(&self, hits: &mut [Hit], best: i16, windows: u32, even_odds: f64) -> f64 {
        if self.site_model == SiteModel::AnyNumber {
            return weigh_without_overlaps(hits, self.width() as u32, even_odds);
        }
        let (falloff, mut total) = (&*FALLOFF, 0.0);
        for hit in hits.iter_mut() {
            hit.probability = falloff[(i32::from(best) - i32::from(hit.score)) as usize];
            total += hit.probability;
        }
        let (scale, log_partition) = if self.site_model == SiteModel::One {
            (total, log(total / f64::from(windows)) + f64::from(best) * NATS_PER_UNIT)
        } else {
            let lead = (f64::from(best) - even_odds) * NATS_PER_UNIT;
            let total = total + exp(-lead);
            (total, log(total) + lead)
        };
        hits.iter_mut().for_each(|hit| hit.probability /= scale);
        log_partition
    }
}

#[simd]
fn score_chunk<S: Simd>(
    simd: S,
    scorer: &Scorer,
    chunk: &Chunk,
    scratch: &mut Scratch,
    runtime: &Runtime,
) -> Result<Totals> {
    let mut totals = Totals::default();
    let (mut last_windows, mut even_odds) = (0, 0.0);
    for sequence in 0..chunk.sequences.len() {
        let (best, windows) = score_sequence(simd, scorer, chunk, sequence, &mut scratch.scores);
        if windows == 0 {
            continue;
        }
        if windows != last_windows {
            (last_windows, even_odds) = (windows, scorer.even_odds(windows));
        }
        totals.sequences += 1.0;
        totals.windows += f64::from(windows);
        let cutoff = scorer.cutoff(best, even_odds);
        if i32::from(best) >= cutoff {
            let first = scratch.hits.len();
            let scored = padded_len(chunk.sequences.window_count(sequence, scorer.width()));
            for start in (0..scored).step_by(PIECE) {
                if start > 0 {
                    runtime.check()?;
                }
                let windows = start..scored.min(start + PIECE);
                gather_hits(
                    simd,
                    scratch,
                    scorer.matrices.len(),
                    windows,
                    sequence,
                    cutoff as i16,
                )?;
            }
            let hits = &mut scratch.hits[first..];
            totals.log_partition += scorer.weigh(hits, best, windows, even_odds);
        }
    }
    Ok(totals)
}

/// Scores each strand against the null model. Returns the best score and the number of windows.
#[inline(always)]
fn score_sequence<S: Simd>(
    simd: S,
    scorer: &Scorer,
    chunk: &Chunk,
    sequence: usize,
    buffers: &mut [Vec<i16>; 2],
) -> (i16, u32) {
    let (lanes, width) = (S::i16s::LEN, scorer.width());
    let count = chunk.sequences.window_count(sequence, width);
    let codes = chunk.sequences.padded(sequence);
    let sums = &chunk.surplus[chunk.sequences.span(sequence).start..];
    let impossible = S::i16s::splat(simd, IMPOSSIBLE);
    let (mut best, mut windows) = (impossible, 0);
    for (matrix, buffer) in scorer.matrices.iter().zip(buffers) {
        let scores = matrix.score_windows(simd, codes, count, buffer).chunks_exact_mut(lanes);
        let bounds = sums.chunks_exact(lanes).zip(sums[width..].chunks_exact(lanes));
        for (scores, (before, after)) in scores.zip(bounds) {
            let surplus = S::i16s::from_slice(simd, after) - S::i16s::from_slice(simd, before);
            let plain = S::i16s::from_slice(simd, scores);
            let is_known = plain.simd_ge(-MAX_SCORE);
            let adjusted = is_known.select(plain.saturating_sub(surplus), impossible);
            adjusted.store_slice(scores);
            best = best.max(adjusted);
            windows += is_known.to_bitmask().count_ones();
        }
    }
    (best.reduce_max(), windows)
}

#[inline(always)]
fn gather_hits<S: Simd>(
    simd: S,
    scratch: &mut Scratch,
    strands: usize,
    windows: Range<usize>,
    sequence: usize,
    cutoff: i16,
) -> Result<()> {
    let lanes = S::i16s::LEN;
    for first in windows.step_by(32) {
        // Bit 2j is for window j on the forward strand, and bit 2j + 1 on the reverse one.
        let mut bits = 0;
        for (strand, scores) in scratch.scores[..strands].iter().enumerate() {
            for part in (0..32).step_by(lanes) {
                let scores = S::i16s::from_slice(simd, &scores[first + part..][..lanes]);
                bits |= spread(scores.simd_ge(cutoff).to_bitmask() << part) << strand;
            }
        }
        while bits != 0 {
            let bit = bits.trailing_zeros() as usize;
            let hit = Hit {
                sequence: sequence as u32,
                start: (first + bit / 2) as u32,
                strand: [Strand::Forward, Strand::Reverse][bit % 2],
                score: scratch.scores[bit % 2][first + bit / 2],
                probability: 0.0,
            };
            push(&mut scratch.hits, hit, "the candidate sites")?;
            bits &= bits - 1;
        }
    }
    Ok(())
}

/// Moves bit j of the low 32 to bit 2j.
#[inline(always)]
fn spread(mut bits: u64) -> u64 {
    for shift in [16, 8, 4, 2, 1] {
        bits = (bits | bits << shift) & (u64::MAX / ((1 << shift) + 1));
    }
    bits
}

/// The forward-backward sums over all sets of hits that do not overlap.
fn weigh_without_overlaps(hits: &mut [Hit], width: u32, even_odds: f64) -> f64 {
    let log_weight = |hit: &Hit| (f64::from(hit.score) - even_odds) * NATS_PER_UNIT;
    let log_add = |a: f64, b: f64| a.max(b) + log1p(exp(-(a - b).abs()));
    let mut log_partition = 0.0;
    let mut sums = Vec::new();
    for cluster in hits.chunk_by_mut(|left, right| right.start < left.start + width) {
        // sums[k] is over the first k hits, and then over those from hit k on.
        sums.clear();
        sums.push(0.0);
        let mut clear = 0;
        for at in 0..cluster.len() {
            while cluster[clear].start + width <= cluster[at].start {
                clear += 1;
            }
            cluster[at].probability = sums[clear] + log_weight(&cluster[at]);
            sums.push(log_add(sums[at], cluster[at].probability));
        }
        let total = std::mem::replace(&mut sums[cluster.len()], 0.0);
        clear = cluster.len();
        for at in (0..cluster.len()).rev() {
            while cluster[clear - 1].start >= cluster[at].start + width {
                clear -= 1;
            }
            sums[at] = log_add(sums[at + 1], sums[clear] + log_weight(&cluster[at]));
            cluster[at].probability = exp(cluster[at].probability + sums[clear] - total);
        }
        log_partition += total;
    }
    log_partition
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_without_overlaps_match_enumeration() {
        let mut hits =
            [(0, 40), (2, 90), (2, -10), (4, 55), (7, 20), (20, 5)].map(|(start, score)| Hit {
                sequence: 0,
                start,
                strand: Strand::Forward,
                score,
                probability: 0.0,
            });
        let (mut partition, mut marginals) = (0.0, [0.0; 6]);
        for subset in 0..64 {
            let chosen: Vec<usize> = (0..6).filter(|at| subset >> at & 1 == 1).collect();
            if chosen.windows(2).all(|pair| hits[pair[0]].start + 4 <= hits[pair[1]].start) {
                let units: f64 = chosen.iter().map(|&at| f64::from(hits[at].score) - 30.0).sum();
                partition += exp(units * NATS_PER_UNIT);
                chosen.iter().for_each(|&at| marginals[at] += exp(units * NATS_PER_UNIT));
            }
        }
        assert!((weigh_without_overlaps(&mut hits, 4, 30.0) - log(partition)).abs() < 1e-12);
        for (hit, marginal) in hits.iter().zip(marginals) {
            assert!((hit.probability - marginal / partition).abs() < 1e-12);
        }
    }
}
