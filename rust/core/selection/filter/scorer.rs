//! Scores of candidates, and bounds on them while some of their terms are unknown.

/// Scores this close, relative to the larger of one and their size, are tied.
const TIE: f64 = 1e-12;

/// How relevance v and the mean term w make a score.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    /// v − `weight` w
    Difference { weight: f64 },
    /// v / (w + `offset`)
    Quotient { offset: f64 },
    /// The difference of the z-scores of v and w among the candidates.
    Normalized,
    /// The sum of the terms.
    Sum,
    /// The least of v and the terms.
    Minimum,
}

/// A rule and what it is applied to.
#[derive(Clone, Copy, Debug)]
pub struct Scoring {
    pub rule: Rule,
    /// If given, w is the mean of only this many of the largest terms.
    pub top: Option<usize>,
    /// Whether to skip the terms that cannot change the pick.
    pub lazy: bool,
}

impl Scoring {
    /// Whether terms are skipped: only some rules give bounds.
    pub fn is_lazy(&self) -> bool {
        self.lazy && !matches!(self.rule, Rule::Sum | Rule::Normalized)
    }
}

/// A feature that has not been picked.
#[derive(Clone)]
pub struct Candidate {
    pub feature: usize,
    pub relevance: f64,
    /// How many picks it has been compared with.
    pub seen: usize,
    /// The sum of its terms, or under [`Rule::Minimum`] the least.
    pub total: f64,
    /// Under `top`, its largest terms in descending order.
    largest: Vec<f64>,
    pub is_copy: bool,
}

/// A [`Scoring`] at one step.
#[derive(Clone, Copy)]
pub struct Scorer {
    scoring: Scoring,
    picks: usize,
    /// No term is lower than this.
    floor: f64,
    /// How many terms w is the mean of, and the inverse of that.
    counted: usize,
    share: f64,
}

impl Scorer {
    pub fn new(scoring: Scoring, picks: usize, floor: f64) -> Self {
        let counted = picks.min(scoring.top.unwrap_or(usize::MAX));
        Self { scoring, picks, floor, counted, share: (counted.max(1) as f64).recip() }
    }

    pub fn after_a_pick(self) -> Self {
        Self::new(self.scoring, self.picks + 1, self.floor)
    }

    pub fn is_lazy(&self) -> bool {
        self.picks == 0 || self.scoring.is_lazy()
    }

    /// A candidate that has seen no pick.
    pub fn candidate(&self, feature: usize, relevance: f64) -> Candidate {
        let total = if self.scoring.rule == Rule::Minimum { f64::INFINITY } else { 0.0 };
        Candidate { feature, relevance, seen: 0, total, largest: Vec::new(), is_copy: false }
    }

    /// Gives a candidate its term with the next pick that it has not seen.
    #[inline(always)]
    pub fn absorb(&self, candidate: &mut Candidate, term: f64) {
        candidate.seen += 1;
        match (self.scoring.rule, self.scoring.top) {
            (Rule::Minimum, _) => candidate.total = candidate.total.min(term),
            (_, None) => candidate.total += term,
            (_, Some(top)) => candidate.keep_if_among(top, term),
        }
    }

    /// w, with the terms not yet seen at their lowest.
    #[inline(always)]
    pub fn redundancy(&self, candidate: &Candidate) -> f64 {
        let unseen = self.counted.saturating_sub(candidate.seen) as u32;
        (candidate.total + self.floor * f64::from(unseen)) * self.share
    }

    /// The highest score that the terms seen leave possible: after all of them, the score.
    #[inline(always)]
    pub fn bound(&self, candidate: &Candidate) -> f64 {
        let relevance = candidate.relevance;
        match self.scoring.rule {
            _ if self.picks == 0 => relevance,
            Rule::Difference { weight } => relevance - weight * self.redundancy(candidate),
            Rule::Quotient { offset } => relevance / (self.redundancy(candidate) + offset),
            Rule::Minimum => relevance.min(candidate.total),
            Rule::Sum => candidate.total,
            Rule::Normalized => relevance - self.redundancy(candidate),
        }
    }

    /// The scores of candidates that compete with each other, and have seen every pick.
    pub fn scores<'a>(&self, candidates: impl Iterator<Item = &'a Candidate> + Clone) -> Vec<f64> {
        if self.scoring.rule != Rule::Normalized || self.picks == 0 {
            return candidates.map(|candidate| self.bound(candidate)).collect();
        }
        let relevances = z_scores(candidates.clone().map(|one| one.relevance).collect());
        let totals = z_scores(candidates.map(|one| one.total).collect());
        relevances.iter().zip(totals).map(|(relevance, total)| relevance - total).collect()
    }
}

impl Candidate {
    fn keep_if_among(&mut self, top: usize, term: f64) {
        let place = self.largest.partition_point(|&larger| larger >= term);
        if place < top {
            self.largest.truncate(top - 1);
            self.largest.insert(place, term);
            self.total = self.largest.iter().sum();
        }
    }
}

/// The lowest score that ties with `best`.
#[inline]
pub fn tied_with(best: f64) -> f64 {
    if best.is_finite() { best - TIE * best.abs().max(1.0) } else { best }
}

/// Values less their mean, over their standard deviation; all zero if they do not vary.
fn z_scores(mut values: Vec<f64>) -> Vec<f64> {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let variance = values.iter().map(|value| (value - mean) * (value - mean)).sum::<f64>() / count;
    let scale = if variance.sqrt() > TIE { variance.sqrt().recip() } else { 0.0 };
    values.iter_mut().for_each(|value| *value = (*value - mean) * scale);
    values
}
