//! The p-value of a score: the chance that a word drawn from the background scores as much.
//!
//! A word's *deficit* is how far it falls short of the best score, a sum over independent columns.
//! The smallest deficits are listed with their exact probabilities, by merging sorted lists column
//! by column. Where a motif has too many to list, the rest come from the same sum on a fine grid
//! (Staden 1989). They are then so dense that rounding changes a p-value very little.

use fearless_simd::dispatch;

use crate::motifs::log_odds::LogOdds;
use crate::{Result, Runtime, memory};

/// Deficits this close are one score, summed in different orders.
const TIE: f64 = 1e-9;

/// A motif is listed down to the threshold if it has few words in all, or few above that.
const FEW_WORDS: usize = 1 << 20;
const FEW_SITES: f64 = 8192.0;
/// The length of the list for other motifs.
const SHORT_LIST: usize = 1024;

/// Bins of the grid that finds how deep to look.
const COARSE_BINS: usize = 512;
/// The grid that gives p-values has this many bins to a bit, within these limits.
const BINS_A_BIT: f64 = 256.0;
const FINE_BINS: (usize, usize) = (1 << 11, 1 << 16);

/// A deficit and the probability of it, or of it and all smaller ones.
#[derive(Clone, Copy, Debug)]
struct Outcome {
    deficit: f64,
    probability: f64,
}

/// The upper tail of a motif's scores.
pub(super) struct Tail {
    best_score: f64,
    /// The smallest deficits, with cumulative probabilities.
    listed: Vec<Outcome>,
    /// The deficits past the list, if it ends short of the threshold.
    grid: Option<Grid>,
    depth: f64,
}

impl Tail {
    /// The tail as far down as the p-value `max_pvalue`.
    pub(super) fn new(log_odds: &LogOdds, max_pvalue: f64, runtime: &Runtime) -> Result<Self> {
        let mut columns: Vec<_> =
            log_odds.columns().map(|c| outcomes(c, log_odds.background())).collect();
        // A list stays short for longest if the most decisive columns go first, a grid if last.
        columns.sort_by(|a, b| b[1].deficit.total_cmp(&a[1].deficit));
        let worst: f64 = columns.iter().map(|column| column[column.len() - 1].deficit).sum();
        let coarse = Grid::new(&columns, worst, COARSE_BINS, runtime)?;
        // Rounding moves a word by less than a bin a column.
        let margin = columns.len() as f64 * coarse.step;
        let bound = (coarse.depth(max_pvalue) + margin).min(worst) + TIE;

        let words = libm::pow(log_odds.alphabet().size() as f64, columns.len() as f64);
        let is_small = words <= FEW_WORDS as f64 || words * max_pvalue <= FEW_SITES;
        let capacity = if is_small { FEW_WORDS } else { SHORT_LIST };
        // Listing is far quicker to a bound that is only just deep enough, so one is tried first.
        let best_word: f64 = columns.iter().map(|column| column[0].probability).product();
        let list_pvalue = max_pvalue.min(2.0 * capacity as f64 * best_word);
        let guess = (coarse.depth(list_pvalue) + coarse.step).min(bound);
        let mut listed = smallest_deficits(&columns, guess, capacity, runtime)?;
        let is_complete =
            listed.len() == capacity || listed[listed.len() - 1].probability > max_pvalue;
        if !is_complete && guess < bound {
            listed = smallest_deficits(&columns, bound, capacity, runtime)?;
        }
        let too_likely = listed.iter().find(|outcome| outcome.probability > max_pvalue);
        let grid = match too_likely {
            None if listed.len() == capacity => {
                let bins = ((bound * BINS_A_BIT) as usize).clamp(FINE_BINS.0, FINE_BINS.1);
                Some(Grid::new(&columns, bound, bins, runtime)?)
            }
            _ => None,
        };
        let depth = match (&grid, too_likely) {
            (Some(grid), _) => grid.depth(max_pvalue).max(listed[capacity - 1].deficit + TIE),
            (None, Some(outcome)) => outcome.deficit - TIE,
            (None, None) => bound,
        };
        let best_score = log_odds.columns().map(highest).sum();
        Ok(Self { best_score, listed, grid, depth })
    }

    /// A deficit that no site within the threshold exceeds.
    pub(super) fn depth(&self) -> f64 {
        self.depth
    }

    /// The p-value of the best word.
    pub(super) fn smallest_pvalue(&self) -> f64 {
        self.listed[0].probability
    }

    /// The p-value of a score, unless it lies deeper than [`depth`](Self::depth).
    pub(super) fn pvalue(&self, score: f64) -> Option<f64> {
        let deficit = self.best_score - score;
        if deficit > self.depth {
            return None;
        }
        let last = self.listed[self.listed.len() - 1];
        Some(match &self.grid {
            Some(grid) if deficit > last.deficit + TIE => {
                grid.pvalue(deficit).max(last.probability)
            }
            _ => {
                let within = self.listed.partition_point(|next| next.deficit <= deficit + TIE);
                self.listed[within - 1].probability
            }
        })
    }
}

pub(super) fn highest(column: &[f64]) -> f64 {
    column.iter().copied().fold(f64::NEG_INFINITY, f64::max)
}

/// The deficits of a column's letters, in order.
fn outcomes(column: &[f64], background: &[f64]) -> Vec<Outcome> {
    let best = highest(column);
    let letters = column.iter().zip(background);
    let mut outcomes: Vec<_> =
        letters.map(|(bits, &probability)| Outcome { deficit: best - bits, probability }).collect();
    outcomes.sort_by(|a, b| a.deficit.total_cmp(&b.deficit));
    outcomes
}

/// The first `capacity` distinct deficits up to `bound`, with cumulative probabilities.
///
/// Every column has a letter of no deficit, so a prefix that is not among the first cannot lead to
/// a word that is.
fn smallest_deficits(
    columns: &[Vec<Outcome>],
    bound: f64,
    capacity: usize,
    runtime: &Runtime,
) -> Result<Vec<Outcome>> {
    let mut words = vec![Outcome { deficit: 0.0, probability: 1.0 }];
    for column in columns {
        runtime.check()?;
        let mut longer = Vec::new();
        // The worst letters give the fewest words, and what is merged first is copied most often.
        for &letter in column.iter().rev().filter(|letter| letter.deficit <= bound) {
            longer = merged(&longer, &words, letter, bound, capacity)?;
        }
        words = longer;
    }
    let mut total = 0.0;
    for word in &mut words {
        total += word.probability;
        word.probability = total.min(1.0);
    }
    Ok(words)
}

/// Merges `known` with each of `prefixes` followed by `letter`.
fn merged(
    known: &[Outcome],
    prefixes: &[Outcome],
    letter: Outcome,
    bound: f64,
    capacity: usize,
) -> Result<Vec<Outcome>> {
    let mut result = memory::reserved(known.len() + prefixes.len(), "the p-values")?;
    let mut known = known.iter().copied().peekable();
    for prefix in prefixes {
        let deficit = prefix.deficit + letter.deficit;
        if deficit > bound || result.len() >= capacity {
            break;
        }
        while let Some(smaller) = known.next_if(|next| next.deficit < deficit - TIE) {
            result.push(smaller);
        }
        let mut word = known
            .next_if(|next| next.deficit <= deficit + TIE)
            .unwrap_or(Outcome { deficit, probability: 0.0 });
        word.probability += prefix.probability * letter.probability;
        result.push(word);
    }
    result.extend(known);
    result.truncate(capacity);
    Ok(result)
}

/// The distribution of deficits on multiples of `step`.
///
/// A letter's probability is shared between the bins on either side of its deficit, so that the
/// mean is kept and the errors of the columns do not add up.
struct Grid {
    step: f64,
    cumulative: Vec<f64>,
}

impl Grid {
    fn new(columns: &[Vec<Outcome>], depth: f64, bins: usize, runtime: &Runtime) -> Result<Self> {
        let step = depth.max(TIE) / (bins - 1) as f64;
        let mut words = memory::reserved(bins, "the p-values")?;
        let mut longer = memory::reserved(bins, "the p-values")?;
        words.extend([1.0, 0.0]);
        for column in columns.iter().rev() {
            runtime.check()?;
            // Only the bins that words can have reached are kept, and an empty one after them.
            let reach = (column[column.len() - 1].deficit / step) as usize;
            longer.clear();
            longer.resize(bins.min(reach.saturating_add(words.len() + 1)), 0.0);
            for letter in column {
                dispatch!(runtime.simd(), _ => add_shifted(&mut longer, &words, letter, step));
            }
            (words, longer) = (longer, words);
        }
        words.resize(bins, 0.0);
        let mut total = 0.0;
        for bin in &mut words {
            total += *bin;
            *bin = total.min(1.0);
        }
        Ok(Self { step, cumulative: words })
    }

    /// The deficit from which [`pvalue`](Self::pvalue) is past `max_pvalue` or the grid's end.
    fn depth(&self, max_pvalue: f64) -> f64 {
        (self.cumulative.partition_point(|&total| total <= max_pvalue) as f64 + 0.5) * self.step
    }

    /// A bin's total stands at its upper edge; between the edges the p-value is interpolated.
    fn pvalue(&self, deficit: f64) -> f64 {
        let place = (deficit / self.step - 0.5).max(0.0);
        let total = |bin: usize| self.cumulative[bin.min(self.cumulative.len() - 1)];
        let bin = place as usize;
        total(bin) + (total(bin + 1) - total(bin)) * (place - bin as f64)
    }
}

/// Adds to `sums` the distribution of each of `prefixes` followed by `letter`.
#[inline(always)]
fn add_shifted(sums: &mut [f64], prefixes: &[f64], letter: &Outcome, step: f64) {
    let place = letter.deficit / step;
    let Some([first, rest @ ..]) = sums.get_mut(place as usize..) else { return };
    let far = letter.probability * place.fract();
    let near = letter.probability - far;
    *first += near * prefixes[0];
    for ((sum, here), before) in rest.iter_mut().zip(&prefixes[1..]).zip(prefixes) {
        *sum += near * here + far * before;
    }
}
