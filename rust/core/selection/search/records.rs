//! What a search is after, and the best that it has found.

use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Scores closer than this, relatively, are tied: they differ only by the order of their sums.
const ROUNDING: f64 = 1e-12;

/// The forms of the problem (González and Belanche, section 2).
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Goal {
    /// The highest score, and of equal scores the smallest subset.
    Best,
    /// The highest score at this size.
    Size(usize),
    /// The smallest subset with at least this score.
    MinScore(f64),
    /// The smallest subset that loses at most this fraction of the score of all features.
    Tolerance(f64),
}

/// Features, in increasing order, and their score.
#[derive(Clone, Debug, PartialEq)]
pub struct ScoredSubset {
    pub features: Vec<usize>,
    pub score: f64,
}

/// Where a search stood after a move.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Visit {
    /// Subsets scored so far.
    pub evaluations: u64,
    /// The feature added or removed; none after a jump.
    pub feature: Option<usize>,
    pub size: usize,
    pub score: f64,
}

/// Whether `score` is higher than `other` by more than rounding. Any number beats NaN.
pub(super) fn beats(score: f64, other: f64) -> bool {
    if other.is_nan() {
        return !score.is_nan();
    }
    score > other && score - other >= ROUNDING * score.abs().min(other.abs())
}

/// The best subset of each size, and which of them answers the goal.
pub(super) struct Records {
    by_size: BTreeMap<usize, ScoredSubset>,
    best: Option<(usize, f64)>,
    /// The size that the answer must have.
    pub size: Option<usize>,
    pub max_size: usize,
    /// The score that the answer must reach.
    pub target: Option<f64>,
    /// How often the answer has changed.
    pub improvements: u64,
}

impl Records {
    /// The target of [`Goal::Tolerance`] is for the caller to set.
    pub fn new(goal: Goal, max_size: usize) -> Self {
        Self {
            by_size: BTreeMap::new(),
            best: None,
            size: if let Goal::Size(size) = goal { Some(size) } else { None },
            max_size,
            target: if let Goal::MinScore(score) = goal { Some(score) } else { None },
            improvements: 0,
        }
    }

    /// Takes note of a subset, whose features are listed only if it sets a record.
    pub fn offer(&mut self, size: usize, score: f64, features: impl FnOnce() -> Vec<usize>) {
        if !beats(score, self.score_at(size)) {
            return;
        }
        self.by_size.insert(size, ScoredSubset { features: features(), score });
        if self.best.is_none_or(|best| self.prefers((size, score), best)) {
            self.best = Some((size, score));
            self.improvements += 1;
        }
    }

    /// The best score at a size, or NaN.
    pub fn score_at(&self, size: usize) -> f64 {
        self.by_size.get(&size).map_or(f64::NAN, |subset| subset.score)
    }

    pub fn best(&self) -> Option<&ScoredSubset> {
        self.by_size.get(&self.best?.0)
    }

    /// Whether one (size, score) answers the goal better than another.
    pub fn prefers(&self, one: (usize, f64), other: (usize, f64)) -> bool {
        let standing = |(size, score): (usize, f64)| {
            let reached = self.reaches_target(score).then_some(Reverse(size));
            (!score.is_nan(), Reverse(self.size_error(size)), reached)
        };
        match standing(one).cmp(&standing(other)) {
            std::cmp::Ordering::Equal if beats(other.1, one.1) => false,
            std::cmp::Ordering::Equal => beats(one.1, other.1) || one.0 < other.0,
            order => order.is_gt(),
        }
    }

    /// Whether nothing found so far has the size or the score that the goal demands.
    pub fn falls_short(&self) -> bool {
        self.best.is_none_or(|(size, score)| {
            self.size_error(size) > 0 || (self.target.is_some() && !self.reaches_target(score))
        })
    }

    /// The largest size worth visiting, for a search that may pass the answer's size by `slack`.
    pub fn ceiling(&self, slack: usize) -> usize {
        let reached = self.best.filter(|&(_, score)| self.reaches_target(score));
        let wanted = self.size.or(reached.map(|(size, _)| size));
        wanted.map_or(self.max_size, |size| size.saturating_add(slack).min(self.max_size))
    }

    /// The largest size that the answer may have.
    pub fn size_limit(&self) -> usize {
        self.size.unwrap_or(self.max_size)
    }

    /// How far a size is from those that the answer may have.
    pub fn size_error(&self, size: usize) -> usize {
        self.size.map_or(size.saturating_sub(self.max_size), |wanted| wanted.abs_diff(size))
    }

    pub fn into_sizes(self) -> Vec<ScoredSubset> {
        self.by_size.into_values().collect()
    }

    fn reaches_target(&self, score: f64) -> bool {
        self.target.is_some_and(|target| !beats(target, score))
    }
}
