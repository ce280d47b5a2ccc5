//! The p-value of a motif: the chance of as much evidence from sequences that hold no motif.
//!
//! exp(−evidence) is always a valid p-value and costs nothing, and it settles every clear motif.
//! For a faint motif in a small set it is far too cautious. There the search is repeated on
//! shuffles, a few at a time until the answer is plain, and a Gumbel law is fitted to their best
//! evidence with the uncertainty of its location and scale averaged over.

use std::f64::consts::LN_10;

use libm::{exp, expm1, log, log1p};
use rand::RngExt;

use super::dataset::{Dataset, NullModel};
use super::problem::Problem;
use super::refine::Candidate;
use super::search::{Found, search};
use super::shuffle::shuffle;
use crate::{Result, random};

/// Evidence that bounds the p-value by 0.01, so that no shuffle is needed.
const DECISIVE: f64 = 2.0 * LN_10;

/// In larger sets shuffles cost more and gain less, since any motif of note is decisive.
const MOST_LETTERS_SHUFFLED: usize = 50_000;

/// After each batch of shuffles, a p-value outside its range is final.
const BATCH: usize = 2;
const UNDECIDED: [(f64, f64); 9] = [
    (0.0, 0.6),
    (0.015, 0.4),
    (0.02, 0.3),
    (0.02, 0.25),
    (0.02, 0.2),
    (0.025, 0.15),
    (0.025, 0.12),
    (0.03, 0.1),
    (0.03, 0.08),
];

/// A shuffle gets at most this many rounds of restarts.
const ROUNDS_A_SHUFFLE: usize = 3;

/// The share of the error rate that goes to what a longer search had found by then.
const EARLY_SHARE: f64 = 0.6;

/// Whether a motif is significant by its evidence alone.
pub fn is_decisive(candidate: &Candidate) -> bool {
    candidate.evidence >= DECISIVE
}

/// The log10 of the p-value of what a search of `data` found.
pub fn log10_pvalue(
    found: &Found,
    data: &Dataset,
    null: &NullModel,
    seed: u64,
    problem: &Problem,
) -> Result<f64> {
    let evidence = found.best.evidence;
    let bound = -evidence.max(0.0) / LN_10;
    if is_decisive(&found.best) || data.letters() > MOST_LETTERS_SHUFFLED {
        return Ok(bound);
    }
    let order = null.markov.order().max(usize::from(problem.alphabet.is_nucleic()));
    let rounds = found.history.len().min(ROUNDS_A_SHUFFLE);
    let mut nulls = Vec::new();
    loop {
        nulls.extend(problem.runtime.map(nulls.len()..nulls.len() + BATCH, 2e6, |index| {
            let mut rng = random::stream(!seed, index as u64);
            let mut shuffled = data.copy(problem.runtime)?;
            shuffle(&mut shuffled, order, &mut rng);
            shuffled.set_null(null, problem.runtime)?;
            Ok(search(&shuffled, rounds, rng.random(), problem)?.best.evidence)
        })?);
        let pvalue = pvalue_among(found, &nulls);
        let range = UNDECIDED.get(nulls.len() / BATCH - 1);
        if range.is_none_or(|(low, high)| !(*low..*high).contains(&pvalue)) {
            return Ok(bound.min(log(pvalue) / LN_10));
        }
    }
}

/// The p-value of a search, given the best evidence in each of some shuffles.
///
/// A search that was longer than theirs is tested twice. What it had found in as many rounds is
/// like one more shuffle. All that it found is like the best of several, which can only overstate
/// its luck.
fn pvalue_among(found: &Found, nulls: &[f64]) -> f64 {
    let (evidence, rounds) = (found.best.evidence, found.history.len());
    if rounds <= ROUNDS_A_SHUFFLE {
        return gumbel_tail(evidence, nulls, 1.0);
    }
    let early = gumbel_tail(found.history[ROUNDS_A_SHUFFLE - 1], nulls, 1.0 / EARLY_SHARE);
    let draws = rounds as f64 / ROUNDS_A_SHUFFLE as f64 / (1.0 - EARLY_SHARE);
    early.min(gumbel_tail(evidence, nulls, draws))
}

/// The chance that the best of `draws` more values from the Gumbel law of `sample` reaches `value`.
///
/// For a scale s, the values exp(−x / s) are exponential, so the unknown location drops out in
/// closed form. Averaging over a logarithmic grid of scales then gives an exact p-value. The grid
/// starts at 1 nat, as the tail of the logarithm of a Bayes factor falls about that fast.
fn gumbel_tail(value: f64, sample: &[f64], draws: f64) -> f64 {
    let count = sample.len() as f64;
    let lowest = sample.iter().copied().fold(f64::MAX, f64::min);
    let at_scale = |scale: f64| {
        let reduced = sample.iter().map(|x| (x - lowest) / scale);
        let total: f64 = reduced.clone().map(|x| exp(-x)).sum();
        let log_weight = -(count - 1.0) * log(scale) - reduced.sum::<f64>() - count * log(total);
        (log_weight, -expm1(-count * log1p(draws * exp((lowest - value) / scale) / total)))
    };
    let grid: Vec<_> = (0..60).map(|step| at_scale(exp(f64::from(step) / 10.0))).collect();
    let heaviest = grid.iter().map(|point| point.0).fold(f64::MIN, f64::max);
    let weights = grid.iter().map(|point| exp(point.0 - heaviest));
    let tail: f64 = weights.clone().zip(&grid).map(|(weight, point)| weight * point.1).sum();
    let pvalue = tail / weights.sum::<f64>();
    if pvalue.is_nan() { 1.0 } else { pvalue.clamp(f64::MIN_POSITIVE, 1.0) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gumbel_tails_are_uniform() {
        let mut rng = random::stream(0, 0);
        let mut draw = || -20.0 - 6.0 * log(-log(rng.random()));
        let pvalues: Vec<f64> = (0..4000)
            .map(|_| gumbel_tail(draw().max(draw()), &[(); 6].map(|()| draw()), 2.0))
            .collect();
        for level in [0.05, 0.25, 0.5] {
            let share = pvalues.iter().filter(|&&p| p <= level).count() as f64 / 4000.0;
            assert!((share / level - 1.0).abs() < 0.2, "{share} at {level}");
        }
    }
}
