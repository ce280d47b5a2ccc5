//! A motif while it is being fitted, and what can be told from its matrix alone.

use super::dataset::Dataset;
use super::problem::Problem;
use crate::motifs::alphabet::Alphabet;

/// The longest period of a low-complexity repeat, and how alike its shifted columns are.
pub const LONGEST_PERIOD: usize = 4;
const REPETITIVE: f64 = 0.8;

/// In a patch, the best letters of the columns average less than this, and the mean column
/// explains at least this share of the matrix.
const VAGUE: f64 = 0.65;
const OF_COMPOSITION: f64 = 0.3;

/// A column with less relative entropy than this, in bits, says nothing.
const BLANK: f64 = 0.12;

/// A matrix and how often it occurs.
#[derive(Clone, Debug)]
pub struct Model {
    pub alphabet: Alphabet,
    /// A row of letter probabilities for each position. A row of few sites sums to less than 1.
    pub probabilities: Vec<f64>,
    pub share_of_sequences: f64,
    pub share_of_windows: f64,
}

impl Model {
    /// A motif with this many sites among this many sequences and windows.
    ///
    /// It is held to two sites at least, since one site is no motif.
    pub fn new(
        alphabet: Alphabet,
        probabilities: Vec<f64>,
        sites: f64,
        sequences: f64,
        windows: f64,
    ) -> Self {
        let sites = sites.max(2.0);
        let share_of_sequences = sites.min(sequences + 0.5) / (sequences + 1.0);
        let share_of_windows = sites / windows.max(2.0 * sites);
        Self { alphabet, probabilities, share_of_sequences, share_of_windows }
    }

    /// A starting point that is thought to have this many sites in `data`.
    pub fn start(probabilities: Vec<f64>, sites: f64, data: &Dataset, problem: &Problem) -> Self {
        let windows = (data.letters() << usize::from(problem.both_strands)) as f64;
        let mut model =
            Self::new(problem.alphabet, probabilities, sites, data.count as f64, windows);
        model.share_of_sequences = model.share_of_sequences.min(0.8);
        model
    }

    pub fn width(&self) -> usize {
        self.probabilities.len() / self.alphabet.size()
    }

    /// The model `stretch` times as far from this one as `next` is, in logarithms.
    pub fn extrapolated(&self, next: &Self, stretch: f64) -> Self {
        let beyond = |from: f64, to: f64| to * libm::pow(to / from, stretch - 1.0).clamp(0.25, 4.0);
        let cells = self.probabilities.iter().zip(&next.probabilities);
        let mut probabilities: Vec<f64> = cells.map(|(&from, &to)| beyond(from, to)).collect();
        let size = self.alphabet.size();
        for (row, next) in probabilities.chunks_mut(size).zip(next.probabilities.chunks(size)) {
            let total = row.iter().sum::<f64>() / next.iter().sum::<f64>();
            row.iter_mut().for_each(|p| *p /= total);
        }
        let share = |from: f64, to: f64| {
            let odds = beyond(from / (1.0 - from), to / (1.0 - to));
            odds / (1.0 + odds)
        };
        Self {
            alphabet: self.alphabet,
            probabilities,
            share_of_sequences: share(self.share_of_sequences, next.share_of_sequences),
            share_of_windows: share(self.share_of_windows, next.share_of_windows),
        }
    }

    /// How much of `other` this motif holds, at their best offset: 1 if all of it, 0 if none.
    ///
    /// It is the cosine between the columns of `other` and those that face them, as departures
    /// from even probabilities.
    pub fn holds(&self, other: &Self, both_strands: bool) -> f64 {
        let size = self.alphabet.size();
        let (own, forward) = (self.departures(), other.departures());
        let reverse = both_strands.then(|| forward.iter().rev().copied().collect());
        let mut best = 0.0;
        for other in [forward].into_iter().chain(reverse) {
            let length = dot(&other, &other).sqrt();
            let offsets = (0..own.len()).step_by(size).map(|skip| (&own[skip..], &other[..]));
            let overhangs =
                (size..other.len()).step_by(size).map(|skip| (&own[..], &other[skip..]));
            for (own, other) in offsets.chain(overhangs) {
                let facing = &own[..own.len().min(other.len())];
                best = f64::max(best, dot(facing, other) / (dot(facing, facing).sqrt() * length));
            }
        }
        best
    }

    /// Whether the motif is much like itself shifted by a few positions, as a run or repeat is.
    pub fn is_repetitive(&self) -> bool {
        let departures = self.departures();
        (1..=LONGEST_PERIOD).filter(|period| 3 * period <= self.width()).any(|period| {
            let shifted = &departures[period * self.alphabet.size()..];
            let unshifted = &departures[..shifted.len()];
            let energy = (dot(shifted, shifted) + dot(unshifted, unshifted)) / 2.0;
            dot(shifted, unshifted) > REPETITIVE * energy
        })
    }

    /// Whether the motif is a patch of biased composition, such as an AT-rich one, with no pattern.
    pub fn is_a_patch(&self) -> bool {
        let (size, width) = (self.alphabet.size(), self.width() as f64);
        let best = |row: &[f64]| row.iter().copied().fold(0.0, f64::max);
        let conservation = self.probabilities.chunks(size).map(best).sum::<f64>() / width;
        let departures = self.departures();
        let sum_of = |letter: usize| departures[letter..].iter().step_by(size).sum();
        let sums: Vec<f64> = (0..size).map(sum_of).collect();
        conservation < VAGUE
            && dot(&sums, &sums) / width > OF_COMPOSITION * dot(&departures, &departures)
    }

    /// The motif without the blank columns at its edges, if it has any that it may lose.
    pub fn trimmed(&self, problem: &Problem) -> Option<Self> {
        let size = self.alphabet.size();
        let is_blank = |column: usize| {
            let row = &self.probabilities[column * size..][..size];
            let total: f64 = row.iter().sum();
            let cells = row.iter().map(|p| p / total).zip(&problem.frequencies);
            cells.map(|(p, q)| p * libm::log2(p / q)).sum::<f64>() < BLANK
        };
        let (mut kept, narrowest) = (0..self.width(), *problem.widths.start());
        while kept.len() > narrowest && is_blank(kept.start) {
            kept.start += 1;
        }
        while kept.len() > narrowest && is_blank(kept.end - 1) {
            kept.end -= 1;
        }
        let probabilities = self.probabilities[kept.start * size..kept.end * size].to_vec();
        (kept.len() < self.width()).then_some(Self { probabilities, ..*self })
    }

    fn departures(&self) -> Vec<f64> {
        self.probabilities.iter().map(|p| p - 1.0 / self.alphabet.size() as f64).collect()
    }
}

pub fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}
