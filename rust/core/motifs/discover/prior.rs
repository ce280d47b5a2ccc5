//! What a motif's columns are expected to look like, and so how much a column's counts say for one.
//!
//! A column comes from one of a few *components*, and a motif from one of a few *families*, each a
//! mixture of the components. The general family takes any column. In each of the others nearly
//! every column has one letter that is conserved to the same degree, a far simpler description that
//! makes such a motif detectable from fewer sites.
//!
//! Evidence is the natural logarithm of a marginal likelihood over that of the plain background.
//! Columns are weighed side by side, one in each lane of a vector.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use libm::{lgamma, log};

use super::logs::{exp_of_negative, ln};
use crate::motifs::alphabet::Alphabet;

/// The most letters in an alphabet, and the most lanes in a vector.
const LETTERS: usize = 20;
const LANES: usize = 16;

const COMPONENTS: usize = 8;

/// The family that takes any column.
pub const GENERAL: usize = 0;

/// The weight of each family, and its weights for the components in the order of [`Prior::new`].
const FAMILIES: [(f64, [f32; COMPONENTS]); 4] = [
    (0.55, [0.12, 0.10, 0.25, 0.25, 0.03, 0.04, 0.06, 0.15]),
    (0.15, [0.02, 0.00, 0.02, 0.00, 0.96, 0.00, 0.00, 0.00]),
    (0.15, [0.04, 0.00, 0.04, 0.00, 0.00, 0.92, 0.00, 0.00]),
    (0.15, [0.06, 0.00, 0.06, 0.00, 0.00, 0.00, 0.88, 0.00]),
];

/// BLOSUM62 (Henikoff and Henikoff 1992) in half bits, for the letters in alphabetical order.
#[rustfmt::skip]
const BLOSUM62: [[i8; 20]; 20] = [
    [ 4,  0, -2, -1, -2,  0, -2, -1, -1, -1, -1, -2, -1, -1, -1,  1,  0,  0, -3, -2],
    [ 0,  9, -3, -4, -2, -3, -3, -1, -3, -1, -1, -3, -3, -3, -3, -1, -1, -1, -2, -2],
    [-2, -3,  6,  2, -3, -1, -1, -3, -1, -4, -3,  1, -1,  0, -2,  0, -1, -3, -4, -3],
    [-1, -4,  2,  5, -3, -2,  0, -3,  1, -3, -2,  0, -1,  2,  0,  0, -1, -2, -3, -2],
    [-2, -2, -3, -3,  6, -3, -1,  0, -3,  0,  0, -3, -4, -3, -3, -2, -2, -1,  1,  3],
    [ 0, -3, -1, -2, -3,  6, -2, -4, -2, -4, -3,  0, -2, -2, -2,  0, -2, -3, -2, -3],
    [-2, -3, -1,  0, -1, -2,  8, -3, -1, -3, -2,  1, -2,  0,  0, -1, -2, -3, -2,  2],
    [-1, -1, -3, -3,  0, -4, -3,  4, -3,  2,  1, -3, -3, -3, -3, -2, -1,  3, -3, -1],
    [-1, -3, -1,  1, -3, -2, -1, -3,  5, -2, -1,  0, -1,  1,  2,  0, -1, -2, -3, -2],
    [-1, -1, -4, -3,  0, -4, -3,  2, -2,  4,  2, -3, -3, -2, -2, -2, -1,  1, -2, -1],
    [-1, -1, -3, -2,  0, -3, -2,  1, -1,  2,  5, -2, -2,  0, -1, -1, -1,  1, -1, -1],
    [-2, -3,  1,  0, -3,  0,  1, -3,  0, -3, -2,  6, -2,  0,  0,  1,  0, -3, -4, -2],
    [-1, -3, -1, -1, -4, -2, -2, -3, -1, -3, -2, -2,  7, -1, -2, -1, -1, -2, -4, -3],
    [-1, -3,  0,  2, -3, -2,  0, -3,  1, -2,  0,  0, -1,  5,  1,  0, -1, -2, -2, -1],
    [-1, -3, -2,  0, -3, -2,  0, -3,  2, -2, -1,  0, -2,  1,  5, -1, -1, -3, -3, -2],
    [ 1, -1,  0,  0, -2,  0, -1, -2,  0, -2, -1,  1, -1,  0, -1,  4,  1, -2, -3, -2],
    [ 0, -1, -1, -1, -2, -2, -2, -1, -1, -1, -1,  0, -1, -1, -1,  1,  5,  0, -2, -2],
    [ 0, -1, -3, -2, -1, -3, -3,  3, -2,  1,  1, -3, -2, -2, -3, -2,  0,  4, -3, -1],
    [-3, -2, -4, -3,  1, -2, -2, -3, -3, -2, -1, -4, -4, -2, -3, -3, -2, -3, 11,  2],
    [-2, -2, -3, -2,  3, -3,  2, -1, -2, -1, -1, -2, -3, -1, -2, -2, -2, -1,  2,  7],
];

#[derive(Clone)]
enum Component {
    /// Letter probabilities from a Dirichlet distribution around the background.
    Dirichlet { pseudocounts: f32, constant: f32 },
    /// One letter with probability `strength`, and otherwise the background.
    Conserved { strength: f32, log_rest: f32, log_odds: Vec<f32> },
    /// One of these rows of letter probabilities, each as likely as the others.
    Profiles { probabilities: Vec<f32>, log_odds: Vec<f32> },
}

/// The prior for one background.
#[derive(Clone)]
pub struct Prior {
    frequencies: Vec<f32>,
    components: [Component; COMPONENTS],
}

/// What each family makes of some columns.
pub struct Columns {
    size: usize,
    /// The number of columns, rounded up to whole vectors.
    stride: usize,
    /// For each family, a row of the columns' evidence and then a row for each letter, of the
    /// posterior means of its probability.
    rows: Vec<f32>,
}

impl Prior {
    pub fn new(alphabet: Alphabet, frequencies: &[f64]) -> Self {
        let dirichlet = |pseudocounts| Component::dirichlet(pseudocounts, frequencies);
        let conserved = |strength| Component::conserved(strength, frequencies);
        let profiles = |probabilities| Component::profiles(probabilities, frequencies);
        let ([loose, sharp, sharpest], strengths) = if alphabet.is_nucleic() {
            ([5.0, 1.5, 0.5].map(dirichlet), [0.65, 0.83, 0.96])
        } else {
            let related = Component::profiles(&substitutions(frequencies), frequencies);
            ([dirichlet(10.0), related, dirichlet(2.5)], [0.35, 0.65, 0.92])
        };
        let (plain, [weak, firm, strict]) = (profiles(frequencies), strengths.map(conserved));
        let components = [plain, dirichlet(40.0), loose, sharp, weak, firm, strict, sharpest];
        Self { frequencies: frequencies.iter().map(|&p| p as f32).collect(), components }
    }

    /// Weighs each column's counts, which need not be whole numbers.
    ///
    /// The means leave out `own_count` of each count, as `Strictness::of_others` does.
    pub fn weigh<'c>(
        &self,
        columns: impl ExactSizeIterator<Item = &'c [f64]>,
        own_count: f64,
        level: Level,
    ) -> Columns {
        let (size, stride) = (self.frequencies.len(), columns.len().next_multiple_of(LANES));
        let mut by_letter = vec![0.0; size * stride];
        for (column, counts) in columns.enumerate() {
            for (letter, &count) in counts.iter().enumerate() {
                by_letter[letter * stride + column] = count as f32;
            }
        }
        let rows = vec![0.0; FAMILIES.len() * (size + 1) * stride];
        let mut columns = Columns { size, stride, rows };
        dispatch!(level, simd => fill(simd, &mut columns, self, &by_letter, own_count as f32));
        columns
    }
}

impl Columns {
    pub fn evidence(&self, family: usize, column: usize) -> f64 {
        f64::from(self.rows[self.start_of(family, 0) + column])
    }

    /// The posterior means of a column's letter probabilities, in a motif of this family.
    pub fn probabilities(&self, family: usize, column: usize) -> impl Iterator<Item = f64> {
        (0..self.size).map(move |at| f64::from(self.rows[self.start_of(family, at + 1) + column]))
    }

    /// The family that best explains a run of columns, and its evidence with its own weight.
    pub fn best_family(&self, run: Range<usize>) -> (usize, f64) {
        let evidence = |family: usize| {
            log(FAMILIES[family].0) + run.clone().map(|at| self.evidence(family, at)).sum::<f64>()
        };
        let families = (0..FAMILIES.len()).map(|family| (family, evidence(family)));
        families.max_by(|a, b| a.1.total_cmp(&b.1)).expect("there are families")
    }

    #[inline(always)]
    fn start_of(&self, family: usize, row: usize) -> usize {
        (family * (self.size + 1) + row) * self.stride
    }
}

/// Weighs the columns, given a row of counts for each letter.
#[simd]
fn fill<S: Simd>(simd: S, columns: &mut Columns, prior: &Prior, by_letter: &[f32], own_count: f32) {
    let (lanes, size, zero) = (S::f32s::LEN, columns.size, S::f32s::splat(simd, 0.0));
    let (mut counts, mut logs) = ([zero; LETTERS], [zero; COMPONENTS]);
    let mut means = [[zero; LETTERS]; COMPONENTS];
    for first in (0..columns.stride).step_by(lanes) {
        for (count, row) in counts.iter_mut().zip(by_letter.chunks_exact(columns.stride)) {
            *count = S::f32s::from_slice(simd, &row[first..][..lanes]);
        }
        for ((component, mean), log) in prior.components.iter().zip(&mut means).zip(&mut logs) {
            *log = component.weigh(simd, &counts[..size], &prior.frequencies, own_count, mean);
        }
        for (family, (_, weights)) in FAMILIES.iter().enumerate() {
            let mixture = mix(simd, weights, &logs, &means, size);
            for (row, values) in mixture[..=size].iter().enumerate() {
                let start = columns.start_of(family, row) + first;
                values.store_slice(&mut columns.rows[start..][..lanes]);
            }
        }
    }
}

/// A family's evidence and then its mean for each letter, from those of the components.
#[inline(always)]
fn mix<S: Simd>(
    simd: S,
    weights: &[f32; COMPONENTS],
    logs: &[S::f32s; COMPONENTS],
    means: &[[S::f32s; LETTERS]; COMPONENTS],
    size: usize,
) -> [S::f32s; LETTERS + 1] {
    let members = (0..COMPONENTS).filter(|&component| weights[component] > 0.0);
    let mut best = S::f32s::splat(simd, f32::MIN);
    for component in members.clone() {
        best = best.max(logs[component]);
    }
    let mut sums = [S::f32s::splat(simd, 0.0); LETTERS + 1];
    for component in members {
        let share = exp_of_negative::<S>(logs[component] - best) * weights[component];
        sums[0] += share;
        for (sum, &mean) in sums[1..].iter_mut().zip(&means[component][..size]) {
            *sum += share * mean;
        }
    }
    let scale = S::f32s::splat(simd, 1.0) / sums[0];
    for sum in &mut sums[1..=size] {
        *sum *= scale;
    }
    sums[0] = best + ln::<S>(sums[0]);
    sums
}

impl Component {
    fn dirichlet(pseudocounts: f64, frequencies: &[f64]) -> Self {
        let stirling = log(std::f64::consts::TAU) / 2.0 - 2.0;
        let term =
            |&p: &f64| (pseudocounts * p + 1.5) * log(p) + stirling - lgamma(pseudocounts * p);
        let constant = frequencies.iter().map(term).sum::<f64>() - stirling + lgamma(pseudocounts);
        Self::Dirichlet { pseudocounts: pseudocounts as f32, constant: constant as f32 }
    }

    fn conserved(strength: f64, frequencies: &[f64]) -> Self {
        let log_odds = |p: &f64| log(1.0 + strength / (1.0 - strength) / p) as f32;
        Self::Conserved {
            strength: strength as f32,
            log_rest: log(1.0 - strength) as f32,
            log_odds: frequencies.iter().map(log_odds).collect(),
        }
    }

    fn profiles(probabilities: &[f64], frequencies: &[f64]) -> Self {
        let cells = probabilities.iter().zip(frequencies.iter().cycle());
        let (probabilities, log_odds) = cells.map(|(&q, p)| (q as f32, log(q / p) as f32)).unzip();
        Self::Profiles { probabilities, log_odds }
    }

    /// Returns the evidence of `counts`, and writes the posterior mean of the letter probabilities.
    #[inline(always)]
    fn weigh<S: Simd>(
        &self,
        simd: S,
        counts: &[S::f32s],
        frequencies: &[f32],
        own_count: f32,
        means: &mut [S::f32s; LETTERS],
    ) -> S::f32s {
        let (size, zero) = (counts.len(), S::f32s::splat(simd, 0.0));
        let (means, mut sites) = (&mut means[..size], zero);
        for &count in counts {
            sites += count;
        }
        match *self {
            Self::Dirichlet { pseudocounts, constant } => {
                let total = sites + pseudocounts;
                let others = sites * sites / (sites + own_count) + pseudocounts;
                let mut evidence = ln::<S>(total) * (1.5 * (size - 1) as f32) + constant
                    - reduced_log_gamma(simd, total, total);
                for ((mean, &count), &p) in means.iter_mut().zip(counts).zip(frequencies) {
                    *mean = (count * count / (count + own_count) + pseudocounts * p) / others;
                    evidence += reduced_log_gamma(simd, count + pseudocounts * p, total * p);
                }
                evidence
            }
            Self::Conserved { strength, log_rest, ref log_odds } => {
                for ((mean, &count), &log_odds) in means.iter_mut().zip(counts).zip(log_odds) {
                    *mean = count * log_odds;
                }
                let evidence = softmax(simd, means) + sites * log_rest;
                for (mean, p) in means.iter_mut().zip(frequencies) {
                    *mean = *mean * strength + (1.0 - strength) * p;
                }
                evidence
            }
            Self::Profiles { ref probabilities, ref log_odds } => {
                let shares = &mut [zero; LETTERS][..log_odds.len() / size];
                for (letter, &count) in counts.iter().enumerate() {
                    for (share, row) in shares.iter_mut().zip(log_odds.chunks_exact(size)) {
                        *share += count * row[letter];
                    }
                }
                let evidence = softmax(simd, shares);
                means.fill(zero);
                for (&share, profile) in shares.iter().zip(probabilities.chunks_exact(size)) {
                    for (mean, &probability) in means.iter_mut().zip(profile) {
                        *mean += share * probability;
                    }
                }
                evidence
            }
        }
    }
}

/// ln Γ(x) less (x + 1.5) ln `scale` − x + ½ ln 2π − 2, by Stirling's series for Γ(x + 2).
///
/// What is left out cancels in a Dirichlet-multinomial. With `scale` near x the rest is small, so
/// single precision serves for any count.
#[inline(always)]
fn reduced_log_gamma<S: Simd>(simd: S, x: S::f32s, scale: S::f32s) -> S::f32s {
    let inverse = S::f32s::splat(simd, 1.0) / (x + 2.0);
    let series = inverse * (inverse * inverse * (-1.0 / 360.0) + 1.0 / 12.0);
    (x + 1.5) * ln::<S>((x + 2.0) / scale) + series - ln::<S>(x * (x + 1.0))
}

/// Turns log-likelihoods into shares that sum to 1, and returns the logarithm of their mean.
#[inline(always)]
fn softmax<S: Simd>(simd: S, logs: &mut [S::f32s]) -> S::f32s {
    let (mut best, mut total) = (logs[0], S::f32s::splat(simd, 0.0));
    for &log in &*logs {
        best = best.max(log);
    }
    for log in &mut *logs {
        *log = exp_of_negative::<S>(*log - best);
        total += *log;
    }
    let scale = S::f32s::splat(simd, 1.0) / total;
    for share in &mut *logs {
        *share *= scale;
    }
    best + ln::<S>(total / logs.len() as f32)
}

/// For each amino acid, the probabilities of those that stand in its place in related proteins.
fn substitutions(frequencies: &[f64]) -> Vec<f64> {
    let row = |scores: &[i8; 20]| {
        let odds = scores.iter().map(|&half_bits| libm::exp2(f64::from(half_bits) / 2.0));
        let weights: Vec<f64> = odds.zip(frequencies).map(|(odds, p)| odds * p).collect();
        let total: f64 = weights.iter().sum();
        weights.into_iter().map(move |weight| weight / total)
    };
    BLOSUM62.iter().flat_map(row).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// This is what makes evidence a valid bound on the p-value.
    #[test]
    fn the_likelihood_ratio_averages_one_under_the_background() {
        for alphabet in [Alphabet::Dna, Alphabet::Protein] {
            let size = alphabet.size();
            let total = (size * (size + 1) / 2) as f64;
            let frequencies: Vec<f64> = (1..=size).map(|rank| rank as f64 / total).collect();
            let prior = Prior::new(alphabet, &frequencies);
            let mut means = [0.0; FAMILIES.len()];
            for word in 0..size.pow(3) {
                let letters = [word % size, word / size % size, word / size / size];
                let mut counts = vec![0.0; size];
                letters.iter().for_each(|&letter| counts[letter] += 1.0);
                let chance: f64 = letters.iter().map(|&letter| frequencies[letter]).product();
                let column = prior.weigh([&counts[..]].into_iter(), 0.5, Level::new());
                for (family, mean) in means.iter_mut().enumerate() {
                    *mean += chance * libm::exp(column.evidence(family, 0));
                }
            }
            assert!(means.iter().all(|mean| (mean - 1.0).abs() < 2e-4), "{means:?}");
        }
    }
}
