//! mRMR as a score of whole subsets, J(S) = V(S) − β W(S), for any search to maximise.
//!
//! V is the mean relevance of the members and W the mean redundancy of their distinct pairs. Sums
//! are kept in fixed point, so a subset has one score however a search arrives at it.

use super::entropy::Tallies;
use super::measure::Measure;
use crate::selection::criterion::{Criterion, Score};
use crate::{Result, Runtime};

const UNIT: f64 = (1_u64 << 60) as f64;

/// Features that are compared with a new member as one piece of work.
const BATCH: usize = 8;

/// Infinite relevances count as this, which leaves room to add them up.
const HIGHEST_RELEVANCE: f64 = 1e12;

pub struct SetCriterion<'a, M> {
    measure: Held<'a, M>,
    /// The measure's feature for each feature here.
    features: Vec<usize>,
    beta: f64,
    /// What a pair of copies counts as: enough to outweigh any relevance.
    copy_term: f64,
    current: Totals,
    /// For each feature, the sum of its terms with the other members of the current subset.
    terms: Vec<i128>,
}

enum Held<'a, M> {
    Borrowed(&'a M),
    Owned(M),
}

#[derive(Clone, Copy, Default)]
struct Totals {
    size: isize,
    relevance: i128,
    redundancy: i128,
}

/// Converts by halves, as the processor does; converting an `i128` is a slow library call.
fn fixed(value: f64) -> i128 {
    let whole = value as i64;
    (i128::from(whole) << 60) + i128::from(((value - whole as f64) * UNIT) as i64)
}

/// The inverse of [`fixed`], for sums that are not negative.
fn unfixed(sum: i128) -> f64 {
    (sum >> 64) as i64 as f64 * 16.0 + sum as u64 as f64 / UNIT
}

impl<'a, M: Measure> SetCriterion<'a, M> {
    /// A criterion over `features`, which the measure has [prepared](Measure::prepare).
    pub fn new(measure: &'a M, features: Vec<usize>, beta: f64) -> Self {
        Self::holding(Held::Borrowed(measure), features, beta)
    }

    fn holding(measure: Held<'a, M>, features: Vec<usize>, beta: f64) -> Self {
        let terms = vec![0; features.len()];
        Self { measure, features, beta, copy_term: 0.0, current: Totals::default(), terms }
    }

    /// Makes a subset of `size` with two copies score below any without.
    pub fn shunning_copies(mut self, size: usize) -> Self {
        let most = (0..self.features.len()).map(|at| self.relevance(at)).max().unwrap_or(0);
        let needed = (size * size) as f64 * (32.0 + unfixed(most) / self.beta);
        self.copy_term = needed.min(HIGHEST_RELEVANCE);
        self
    }

    fn measure(&self) -> &M {
        match &self.measure {
            Held::Borrowed(measure) => measure,
            Held::Owned(measure) => measure,
        }
    }

    fn relevance(&self, feature: usize) -> i128 {
        fixed(self.measure().relevances()[self.features[feature]].value.min(HIGHEST_RELEVANCE))
    }

    fn term(&self, feature: usize, pick: &M::Pick, tallies: &mut Tallies) -> i128 {
        let term = self.measure().term(self.features[feature], pick, tallies);
        fixed(if term.is_copy { term.value.max(self.copy_term) } else { term.value })
    }

    /// The current totals with a feature added (`sign` 1) or removed (−1).
    fn moved(&self, feature: usize, sign: i8) -> Totals {
        Totals {
            size: self.current.size + isize::from(sign),
            relevance: self.current.relevance + i128::from(sign) * self.relevance(feature),
            redundancy: self.current.redundancy + i128::from(sign) * self.terms[feature],
        }
    }

    fn score(&self, Totals { size, relevance, redundancy }: Totals) -> Score {
        let pairs = (size * (size - 1) / 2).max(1) as f64;
        let value = unfixed(relevance) / size as f64 - self.beta * unfixed(redundancy) / pairs;
        Score { value, margin: 0.0 }
    }

    fn commit(&mut self, moved: usize, sign: i8, runtime: &Runtime) -> Result<()> {
        let pick = self.measure().pick(self.features[moved])?;
        self.current = self.moved(moved, sign);
        let mut sums = std::mem::take(&mut self.terms);
        let batches = sums.chunks_mut(BATCH).enumerate();
        let cost = BATCH as f64 * self.measure().term_cost();
        let outcome = runtime.map_with(batches, cost, Tallies::default, |tallies, (at, sums)| {
            for (sum, feature) in sums.iter_mut().zip(at * BATCH..).filter(|(_, at)| *at != moved) {
                *sum += i128::from(sign) * self.term(feature, &pick, tallies);
            }
            Ok(())
        });
        self.terms = sums;
        outcome.map(drop)
    }

    fn totals(&self, subset: &[usize], tallies: &mut Tallies, runtime: &Runtime) -> Result<Totals> {
        let mut totals = Totals { size: subset.len() as isize, ..Totals::default() };
        for (at, &member) in subset.iter().enumerate() {
            if at % 16 == 15 {
                runtime.check()?;
            }
            let pick = self.measure().pick(self.features[member])?;
            totals.relevance += self.relevance(member);
            let terms = subset[..at].iter().map(|&other| self.term(other, &pick, tallies));
            totals.redundancy += terms.sum::<i128>();
        }
        Ok(totals)
    }

    /// J of a subset.
    pub fn value(&self, subset: &[usize], runtime: &Runtime) -> Result<f64> {
        Ok(self.score(self.totals(subset, &mut Tallies::default(), runtime)?).value)
    }
}

impl<M: Measure> Criterion for SetCriterion<'_, M> {
    fn feature_count(&self) -> usize {
        self.features.len()
    }

    fn candidate_cost(&self) -> f64 {
        self.measure().term_cost()
    }

    fn score_additions(&mut self, candidates: &[usize], _: &Runtime) -> Result<Vec<Score>> {
        Ok(candidates.iter().map(|&feature| self.score(self.moved(feature, 1))).collect())
    }

    fn score_removals(&mut self, members: &[usize], _: &Runtime) -> Result<Vec<Score>> {
        Ok(members.iter().map(|&feature| self.score(self.moved(feature, -1))).collect())
    }

    fn score_subsets(&mut self, subsets: &[Vec<usize>], runtime: &Runtime) -> Result<Vec<Score>> {
        let size = subsets.first().map_or(0, Vec::len) as f64;
        let cost = self.measure().term_cost() * size * size / 2.0;
        runtime.map_with(subsets, cost, Tallies::default, |tallies, subset| {
            Ok(self.score(self.totals(subset, tallies, runtime)?))
        })
    }

    fn add(&mut self, feature: usize, runtime: &Runtime) -> Result<()> {
        self.commit(feature, 1, runtime)
    }

    fn remove(&mut self, feature: usize, runtime: &Runtime) -> Result<()> {
        self.commit(feature, -1, runtime)
    }

    fn restrict(&self, rows: &[usize], features: &[usize]) -> Result<Box<dyn Criterion + '_>> {
        let columns: Vec<usize> = features.iter().map(|&feature| self.features[feature]).collect();
        let measure = Held::Owned(self.measure().restrict(rows, &columns)?);
        let restricted = SetCriterion::holding(measure, (0..features.len()).collect(), self.beta);
        Ok(Box::new(SetCriterion { copy_term: self.copy_term, ..restricted }))
    }
}
