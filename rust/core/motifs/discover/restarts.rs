//! Starting points from restarts of the chaotic sampler, on pieces of the data.
//!
//! The objective is the marginal likelihood under pseudocounts, against the null model.
//! Reverse-strand windows are extra neurons.

use std::ops::Range;

use fearless_simd::dispatch;

use super::SiteModel;
use super::chain::{Chain, GROUP, Landscape, SILENT, run_sweeps};
use super::dataset::{Chunk, Dataset, UNITS_PER_BIT};
use super::model::Model;
use super::problem::Problem;
use crate::motifs::alignment::{random_positions, smoothed};
use crate::motifs::alphabet::Strand;
use crate::motifs::sequences::Sequences;
use crate::{Result, random};

/// The sampler sees about this many letters and pieces at most.
const SAMPLE_LETTERS: usize = 32_000;
const SAMPLE_PIECES: usize = 150;

/// Sequences are cut into pieces of at most this length, each of which gets one site.
const LONGEST_PIECE: usize = 2000;
const LONGEST_PIECE_OF_MANY_SITES: usize = 200;

/// The bits that a win takes from a neuron's state.
const FATIGUE: f64 = 1.5;

/// Scores saturate at this many bits times the root of the width, which chance does not reach.
const SCORE_RANGE: f64 = 4.2;

/// The finest unit, which leaves room for a gain of five bits in one column.
const MOST_UNITS_A_BIT: f64 = 12.0;

/// Pieces of sequence for the sampler.
pub struct Arena<'a> {
    data: &'a Dataset,
    /// Each piece, then on both strands an unknown code and the piece's reverse complement.
    sequences: Sequences,
    /// The same, as a `Landscape` reads them.
    words: Vec<u8>,
    /// The running surplus along each piece.
    surplus: Vec<Vec<i16>>,
    /// The gain in bits of each letter, for each count of it in a column.
    gains: Vec<f64>,
    /// Whether the pieces are all of the data.
    pub is_whole: bool,
    /// The number of sites in the data if it is all like the pieces, each with one.
    sites: f64,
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
        let words = match (sequences.flat(), problem.alphabet.is_nucleic()) {
            (codes, true) => codes.windows(2).map(|pair| pair[0] % 4 * 4 + pair[1] % 4).collect(),
            (codes, false) => codes.to_vec(),
        };
        let (gains, sites) = (gains(texts.len(), problem), (texts.len() * stride) as f64);
        Ok(Self { data, sequences, words, surplus, gains, is_whole: stride <= 1, sites })
    }

    pub fn letters_a_piece(&self) -> usize {
        self.surplus.iter().map(|sums| sums.len() - 1).sum::<usize>() / self.surplus.len().max(1)
    }

    /// Roughly the nanoseconds that a sweep takes.
    pub fn sweep_cost(&self, width: usize) -> f64 {
        let (neurons, pieces) = (self.sequences.total_length(), self.sequences.len());
        width as f64 * (0.005 * neurons as f64 + 2.3 * pieces as f64)
    }

    pub fn landscape(&self, width: usize) -> Landscape<'_> {
        let (sequences, words) = (&self.sequences, &self.words[..]);
        let units_per_bit = (127.0 / SCORE_RANGE / (width as f64).sqrt()).min(MOST_UNITS_A_BIT);
        // Adding 64.5 before the cast, which truncates, rounds to the nearest.
        let in_units = |bits: f64| ((bits * units_per_bit).clamp(-63.0, 63.0) + 64.5) as i8 - 64;
        let (mut biases, mut first_neurons) = (Vec::new(), vec![0]);
        for (index, (codes, sums)) in sequences.iter().zip(&self.surplus).enumerate() {
            let first = biases.len();
            biases.resize(
                first + sequences.window_count(index, width).next_multiple_of(GROUP),
                SILENT,
            );
            let mut run = 0;
            for (last, &code) in codes.iter().enumerate() {
                run = if code == sequences.alphabet().unknown() { 0 } else { run + 1 };
                if run >= width {
                    let start = last + 1 - width;
                    let forward = if last < sums.len() { start } else { codes.len() - 1 - last };
                    let surplus = sums[forward + width].wrapping_sub(sums[forward]);
                    biases[first + start] = in_units(-f64::from(surplus) / UNITS_PER_BIT);
                }
            }
            first_neurons.push(biases.len());
        }
        let gains = self.gains.iter().map(|&bits| in_units(bits)).collect();
        Landscape {
            sequences,
            words,
            width,
            fatigue: in_units(FATIGUE),
            gains,
            biases,
            first_neurons,
        }
    }

    /// Runs these restarts from random states, and returns the motif of each one's best state.
    ///
    /// Restarts take the landscapes in turn.
    pub fn run(
        &self,
        restarts: Range<usize>,
        landscapes: &[Landscape],
        sweeps: usize,
        seed: u64,
        problem: &Problem,
    ) -> Result<Vec<Model>> {
        let start = |restart: usize| {
            let landscape = &landscapes[restart % landscapes.len()];
            let mut rng = random::stream(seed, restart as u64);
            Chain::new(landscape, random_positions(&self.sequences, landscape.width, &mut rng)?)
        };
        let mut chains = restarts.map(start).collect::<Result<Vec<_>>>()?;
        dispatch!(problem.runtime.simd(), simd => run_sweeps(simd, &mut chains, sweeps));
        problem.runtime.check()?;
        let as_model = |chain: Chain| {
            let pseudocounts = pseudocounts(problem) / 6.0;
            let probabilities =
                smoothed(&chain.into_best_counts(), &problem.frequencies, pseudocounts);
            Model::start(probabilities, self.sites, self.data, problem)
        };
        Ok(chains.into_iter().map(as_model).collect())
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

/// The log odds of each letter in a column of this many sites, for each count of it there.
fn gains(sites: usize, problem: &Problem) -> Vec<f64> {
    let pseudocounts = pseudocounts(problem);
    let row = |count: usize| {
        let odds = move |p: &f64| (count as f64 / p + pseudocounts) / (sites as f64 + pseudocounts);
        problem.frequencies.iter().map(odds).map(libm::log2)
    };
    (0..=sites).flat_map(row).collect()
}

/// Many pseudocounts smooth the landscape, and a column's pseudocounts add up to this.
fn pseudocounts(problem: &Problem) -> f64 {
    if problem.alphabet.is_nucleic() { 18.0 } else { 45.0 }
}
