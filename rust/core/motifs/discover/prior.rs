//! What a motif's columns are expected to look like, and so how much a column's counts say for one.
//!
//! A column comes from one of a few *components*, and a motif from one of a few *families*, each a
//! mixture of the components. The general family takes any column. In each of the others nearly
//! every column has one letter that is conserved to the same degree, a far simpler description that
//! makes such a motif detectable from fewer sites.
//!
//! Evidence is the natural logarithm of a marginal likelihood over that of the plain background.

use libm::{exp, lgamma, log};

use super::model::dot;
use super::problem::Strictness;
use crate::motifs::alphabet::Alphabet;

const COMPONENTS: usize = 8;

/// The family that takes any column.
pub const GENERAL: usize = 0;

/// The weight of each family, and its weights for the components in the order of [`Prior::new`].
const FAMILIES: [(f64, [f64; COMPONENTS]); 4] = [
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

enum Component {
    /// Letter probabilities from a Dirichlet distribution around the background.
    Dirichlet { pseudocounts: Vec<f64>, log_gammas: Vec<f64>, total: f64 },
    /// One letter with probability `strength`, and otherwise the background.
    Conserved { strength: f64, log_odds: Vec<f64> },
    /// One of these rows of letter probabilities, each as likely as the others.
    Profiles { probabilities: Vec<f64>, log_odds: Vec<f64> },
}

/// The prior for one background.
pub struct Prior {
    frequencies: Vec<f64>,
    log_frequencies: Vec<f64>,
    components: [Component; COMPONENTS],
}

/// What each component makes of one column.
pub struct Column {
    /// The evidence under each family.
    pub evidence: [f64; FAMILIES.len()],
    /// Each component's likelihood, relative to the best.
    likelihoods: [f64; COMPONENTS],
    /// Each component's posterior mean of the letter probabilities.
    means: [[f64; 20]; COMPONENTS],
}

impl Prior {
    pub fn new(alphabet: Alphabet, frequencies: &[f64]) -> Self {
        let dirichlet = |total| Component::dirichlet(total, frequencies);
        let conserved = |strength| Component::conserved(strength, frequencies);
        let plain = Component::profiles(frequencies.to_vec(), frequencies);
        let components = if alphabet.is_nucleic() {
            let [weak, firm, strict] = [0.65, 0.83, 0.96].map(conserved);
            [
                plain,
                dirichlet(40.0),
                dirichlet(5.0),
                dirichlet(1.5),
                weak,
                firm,
                strict,
                dirichlet(0.5),
            ]
        } else {
            let [weak, firm, strict] = [0.35, 0.65, 0.92].map(conserved);
            let related = Component::profiles(substitutions(frequencies), frequencies);
            [plain, dirichlet(40.0), dirichlet(10.0), related, weak, firm, strict, dirichlet(2.5)]
        };
        let log_frequencies = frequencies.iter().map(|&p| log(p)).collect();
        Self { frequencies: frequencies.to_vec(), log_frequencies, components }
    }

    /// Weighs one column's counts, which need not be whole numbers.
    pub fn weigh(&self, counts: &[f64], strictness: Strictness) -> Column {
        let mut means = [[0.0; 20]; COMPONENTS];
        let mut logs = [0.0; COMPONENTS];
        for ((component, mean), log) in self.components.iter().zip(&mut means).zip(&mut logs) {
            *log = component.weigh(counts, self, strictness, &mut mean[..counts.len()]);
        }
        let best = logs.into_iter().fold(f64::MIN, f64::max);
        // The floor keeps a family that lacks the best component from a logarithm of zero.
        let likelihoods = logs.map(|log| exp((log - best).max(-700.0)));
        let evidence = FAMILIES.map(|(_, weights)| best + log(dot(&weights, &likelihoods)));
        Column { evidence, likelihoods, means }
    }
}

impl Column {
    /// The posterior mean of a letter's probability, for a motif of this family.
    pub fn probability(&self, family: usize, letter: usize) -> f64 {
        let shares = FAMILIES[family].1.iter().zip(self.likelihoods).map(|(w, l)| w * l);
        let total: f64 = shares.clone().sum();
        shares.zip(&self.means).map(|(share, mean)| share / total * mean[letter]).sum()
    }
}

/// The family that best explains these columns, and its evidence with its own weight counted in.
pub fn best_family(columns: &[Column]) -> (usize, f64) {
    let evidence = |family: usize| {
        log(FAMILIES[family].0) + columns.iter().map(|column| column.evidence[family]).sum::<f64>()
    };
    let families = (0..FAMILIES.len()).map(|family| (family, evidence(family)));
    families.max_by(|a, b| a.1.total_cmp(&b.1)).expect("there are families")
}

impl Component {
    fn dirichlet(total: f64, frequencies: &[f64]) -> Self {
        let pseudocounts: Vec<f64> = frequencies.iter().map(|p| total * p).collect();
        let log_gammas = pseudocounts.iter().chain([&total]).map(|&a| lgamma(a)).collect();
        Self::Dirichlet { pseudocounts, log_gammas, total }
    }

    fn conserved(strength: f64, frequencies: &[f64]) -> Self {
        let log_odds = frequencies.iter().map(|p| log(1.0 + strength / (1.0 - strength) / p));
        Self::Conserved { strength, log_odds: log_odds.collect() }
    }

    fn profiles(probabilities: Vec<f64>, frequencies: &[f64]) -> Self {
        let cells = probabilities.iter().zip(frequencies.iter().cycle());
        Self::Profiles { log_odds: cells.map(|(q, p)| log(q / p)).collect(), probabilities }
    }

    /// Returns the evidence of `counts`, and writes the posterior mean of the letter probabilities.
    fn weigh(
        &self,
        counts: &[f64],
        prior: &Prior,
        strictness: Strictness,
        mean: &mut [f64],
    ) -> f64 {
        let (size, sites) = (counts.len(), counts.iter().sum::<f64>());
        match self {
            Self::Dirichlet { pseudocounts, log_gammas, total } => {
                let mut evidence = log_gammas[size] - lgamma(sites + total);
                for (letter, &count) in counts.iter().enumerate() {
                    mean[letter] = (strictness.of_others(count) + pseudocounts[letter])
                        / (strictness.of_others(sites) + total);
                    if count > 0.0 {
                        evidence += lgamma(count + pseudocounts[letter]) - log_gammas[letter];
                    }
                }
                evidence - dot(counts, &prior.log_frequencies)
            }
            Self::Conserved { strength, log_odds } => {
                mean.iter_mut().zip(counts.iter().zip(log_odds)).for_each(|(m, (c, l))| *m = c * l);
                let evidence = softmax(mean) + sites * log(1.0 - strength);
                for (mean, p) in mean.iter_mut().zip(&prior.frequencies) {
                    *mean = strength * *mean + (1.0 - strength) * p;
                }
                evidence
            }
            Self::Profiles { probabilities, log_odds } => {
                let shares = &mut [0.0; 20][..log_odds.len() / size];
                shares.iter_mut().zip(log_odds.chunks(size)).for_each(|(s, l)| *s = dot(counts, l));
                let evidence = softmax(shares);
                for (share, profile) in shares.iter().zip(probabilities.chunks(size)) {
                    mean.iter_mut().zip(profile).for_each(|(mean, q)| *mean += share * q);
                }
                evidence
            }
        }
    }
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

/// Turns log-likelihoods into shares that sum to 1, and returns the logarithm of their mean.
fn softmax(logs: &mut [f64]) -> f64 {
    const NEGLIGIBLE: f64 = -8.0;
    let best = logs.iter().copied().fold(f64::MIN, f64::max);
    logs.iter_mut().for_each(|l| *l = if *l - best < NEGLIGIBLE { 0.0 } else { exp(*l - best) });
    let total: f64 = logs.iter().sum();
    logs.iter_mut().for_each(|share| *share /= total);
    best + log(total / logs.len() as f64)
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
            let strictness =
                Strictness { toll: 0.0, toll_a_site: 0.0, width_power: 0.0, own_count: 0.5 };
            let mut means = [0.0; FAMILIES.len()];
            for word in 0..size.pow(3) {
                let letters = [word % size, word / size % size, word / size / size];
                let mut counts = vec![0.0; size];
                letters.iter().for_each(|&letter| counts[letter] += 1.0);
                let chance: f64 = letters.iter().map(|&letter| frequencies[letter]).product();
                let ratios = prior.weigh(&counts, strictness).evidence.map(exp);
                means.iter_mut().zip(ratios).for_each(|(mean, ratio)| *mean += chance * ratio);
            }
            assert!(means.iter().all(|mean| (0.99..1.000_001).contains(mean)), "{means:?}");
        }
    }
}
