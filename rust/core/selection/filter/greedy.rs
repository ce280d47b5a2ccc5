//! Picking one feature at a time, lazily.
//!
//! Under most rules each further term can only lower a candidate's score, so the terms seen so far
//! bound it. A candidate is compared with more picks only while its bound could still win. Terms
//! are always added in the order of the picks, so the result is that of full evaluation.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::entropy::Tallies;
use super::measure::{Measure, Standing};
use crate::{Result, Runtime};

/// Scores this close, relative to the larger of one and their size, are tied.
const TIE: f64 = 1e-12;

/// Nanoseconds of work that are worth handing to a thread as one item.
const BATCH_COST: f64 = 5_000.0;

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

/// A feature's numbers at some step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    pub feature: usize,
    pub relevance: f64,
    pub redundancy: f64,
    pub score: f64,
    pub standing: Standing,
}

#[derive(Clone)]
struct Candidate {
    feature: usize,
    relevance: f64,
    /// How many picks it has been compared with.
    seen: usize,
    /// The sum of its terms, or under [`Rule::Minimum`] the least.
    total: f64,
    /// Under `top`, its largest terms in descending order.
    largest: Vec<f64>,
    is_copy: bool,
}

/// A [`Scoring`] at one step.
#[derive(Clone, Copy)]
struct Scorer {
    scoring: Scoring,
    picks: usize,
    floor: f64,
}

impl Scorer {
    #[inline]
    fn absorb(&self, candidate: &mut Candidate, term: f64) {
        candidate.seen += 1;
        if self.scoring.rule == Rule::Minimum {
            candidate.total = candidate.total.min(term);
        } else if let Some(top) = self.scoring.top {
            let place = candidate.largest.partition_point(|&larger| larger >= term);
            if place < top {
                candidate.largest.truncate(top - 1);
                candidate.largest.insert(place, term);
                candidate.total = candidate.largest.iter().sum();
            }
        } else {
            candidate.total += term;
        }
    }

    /// w, with the terms not yet seen at their lowest.
    #[inline]
    fn redundancy(&self, total: f64, seen: usize) -> f64 {
        let count = self.picks.min(self.scoring.top.unwrap_or(usize::MAX));
        (total + self.floor * count.saturating_sub(seen) as f64) / count.max(1) as f64
    }

    /// The highest score that `seen` terms leave possible: after all of them, the score.
    #[inline]
    fn bound(&self, relevance: f64, total: f64, seen: usize) -> f64 {
        match self.scoring.rule {
            _ if self.picks == 0 => relevance,
            Rule::Difference { weight } => relevance - weight * self.redundancy(total, seen),
            Rule::Quotient { offset } => relevance / (self.redundancy(total, seen) + offset),
            Rule::Minimum => relevance.min(total),
            Rule::Sum | Rule::Normalized if seen < self.picks => f64::INFINITY,
            Rule::Sum => total,
            Rule::Normalized => relevance - self.redundancy(total, seen),
        }
    }

    #[inline]
    fn score(&self, candidate: &Candidate) -> f64 {
        self.bound(candidate.relevance, candidate.total, candidate.seen)
    }

    fn empty_total(&self) -> f64 {
        if self.scoring.rule == Rule::Minimum { f64::INFINITY } else { 0.0 }
    }

    fn is_lazy(&self) -> bool {
        self.scoring.lazy && !matches!(self.scoring.rule, Rule::Sum | Rule::Normalized)
    }
}

/// The picks so far and the features that are left.
pub struct Greedy<M: Measure> {
    scorer: Scorer,
    picks: Vec<M::Pick>,
    /// The candidates of each [`Standing`], the most relevant first.
    queues: [Vec<Candidate>; 4],
    /// The runner-up of the last step: a good guess at the next pick.
    favourite: usize,
}

const STANDINGS: [Standing; 4] =
    [Standing::Significant, Standing::Insignificant, Standing::Copy, Standing::Useless];

impl<M: Measure> Greedy<M> {
    /// Starts with `features` as the candidates.
    pub fn new(measure: &M, scoring: Scoring, features: impl Iterator<Item = usize>) -> Self {
        let scorer = Scorer { scoring, picks: 0, floor: M::FLOOR };
        let relevances = measure.relevances();
        // Relevances are never negative, so their bits sort as they do.
        let mut order: Vec<_> = features.map(|at| (!relevances[at].value.to_bits(), at)).collect();
        order.sort_unstable_by_key(|&(key, _)| key);
        let mut queues = [const { Vec::new() }; 4];
        for (_, feature) in order {
            queues[relevances[feature].standing as usize].push(Candidate {
                feature,
                relevance: relevances[feature].value,
                seen: 0,
                total: scorer.empty_total(),
                largest: Vec::new(),
                is_copy: false,
            });
        }
        Self { scorer, picks: Vec::new(), queues, favourite: 0 }
    }

    /// Drops the candidates that fail `keep`.
    pub fn retain(&mut self, keep: impl Fn(usize) -> bool) {
        self.queues.iter_mut().for_each(|queue| queue.retain(|candidate| keep(candidate.feature)));
    }

    /// Picks a given candidate, whatever its score.
    pub fn force(&mut self, feature: usize, measure: &mut M, runtime: &Runtime) -> Result<Step> {
        let place = |standing: Standing| {
            let queue = &self.queues[standing as usize];
            queue.iter().position(|one| one.feature == feature).map(|place| (standing, place))
        };
        let (standing, place) = STANDINGS.into_iter().find_map(place).expect("it is a candidate");
        self.compare(standing, &[place], None, measure, runtime)?;
        let score = self.scorer.score(&self.queues[standing as usize][place]);
        self.take(standing, place, score, measure, runtime)
    }

    /// Picks the best candidate of the earliest standing; of tied ones, the lowest feature.
    pub fn next(&mut self, measure: &mut M, runtime: &Runtime) -> Result<Option<Step>> {
        for standing in STANDINGS {
            let places = self.evaluate(standing, measure, runtime)?;
            let queue = &self.queues[standing as usize];
            let waits = |place: &usize| standing < Standing::Copy && queue[*place].is_copy;
            let (copies, places): (Vec<_>, Vec<_>) = places.into_iter().partition(waits);
            let scores = self.scores(queue, &places);
            let best = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            let tied = places.iter().zip(&scores).filter(|(_, score)| **score >= tied_with(best));
            let Some((&winner, &score)) = tied.min_by_key(|(place, _)| queue[**place].feature)
            else {
                self.demote(standing, &copies);
                continue;
            };
            let shift = |place: usize| place - copies.partition_point(|&copy| copy < place);
            let finished = places
                .iter()
                .zip(&scores)
                .filter(|(place, _)| **place != winner && queue[**place].seen == self.picks.len());
            let runner_up = finished.max_by(|ours, theirs| ours.1.total_cmp(theirs.1));
            self.favourite = runner_up.map_or(0, |(&at, _)| shift(at) - usize::from(at > winner));
            self.demote(standing, &copies);
            return self.take(standing, shift(winner), score, measure, runtime).map(Some);
        }
        Ok(None)
    }

    /// The numbers of every candidate, given the picks so far.
    pub fn survey(&mut self, measure: &mut M, runtime: &Runtime) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        for standing in STANDINGS {
            let places: Vec<usize> = (0..self.queues[standing as usize].len()).collect();
            self.compare(standing, &places, None, measure, runtime)?;
            let queue = &self.queues[standing as usize];
            let scored = queue.iter().zip(self.scores(queue, &places));
            steps.extend(scored.map(|(candidate, score)| self.step(candidate, standing, score)));
        }
        steps.sort_unstable_by_key(|step| step.feature);
        Ok(steps)
    }

    /// Returns ascending places in a queue. Among them are the best, with all their terms seen.
    fn evaluate(
        &mut self,
        standing: Standing,
        measure: &mut M,
        runtime: &Runtime,
    ) -> Result<Vec<usize>> {
        let (scorer, count) = (self.scorer, self.queues[standing as usize].len());
        if count == 0 || !(scorer.is_lazy() || scorer.picks == 0) {
            let places: Vec<usize> = (0..count).collect();
            self.compare(standing, &places, None, measure, runtime)?;
            return Ok(places);
        }
        let favourite = if self.favourite < count { self.favourite } else { 0 };
        self.compare(standing, &[favourite], None, measure, runtime)?;
        let queue = &self.queues[standing as usize];
        let waits = standing < Standing::Copy && queue[favourite].is_copy;
        let best = if waits { f64::NEG_INFINITY } else { scorer.score(&queue[favourite]) };
        let could_win = |bound: f64| bound >= tied_with(best);
        let hopeful =
            |one: &Candidate| could_win(scorer.bound(one.relevance, scorer.empty_total(), 0));
        let places = (0..queue.partition_point(hopeful).max(favourite + 1))
            .filter(|&place| could_win(scorer.score(&queue[place])))
            .collect::<Vec<_>>();
        self.compare(standing, &places, Some(best), measure, runtime)?;
        Ok(places)
    }

    /// Compares the candidates at ascending `places` with the picks that they have not seen.
    ///
    /// Given the `best` score so far, it leaves off where a candidate can no longer reach it.
    fn compare(
        &mut self,
        standing: Standing,
        places: &[usize],
        best: Option<f64>,
        measure: &mut M,
        runtime: &Runtime,
    ) -> Result<()> {
        let (scorer, picks) = (self.scorer, &self.picks);
        let queue = &mut self.queues[standing as usize];
        if picks.is_empty() {
            return Ok(());
        }
        measure.prepare(&mut places.iter().map(|&place| queue[place].feature), runtime)?;
        let (measure, mut rest, mut passed) = (&*measure, queue.iter_mut(), 0);
        let skip_to = |&place: &usize| rest.nth(place - std::mem::replace(&mut passed, place + 1));
        let mut candidates: Vec<&mut Candidate> = places.iter().filter_map(skip_to).collect();

        let cost = 2.0 * measure.term_cost();
        let batch = (BATCH_COST / cost) as usize + 1;
        let threshold = AtomicU64::new(best.map_or(f64::NEG_INFINITY, tied_with).to_bits());
        let work = |tallies: &mut Tallies, candidates: &mut [&mut Candidate]| {
            for candidate in candidates {
                let needed = f64::from_bits(threshold.load(Relaxed));
                let could_win = |one: &Candidate| best.is_none() || scorer.score(one) >= needed;
                while candidate.seen < picks.len() && could_win(candidate) {
                    let term = measure.term(candidate.feature, &picks[candidate.seen], tallies);
                    scorer.absorb(candidate, term.value);
                    candidate.is_copy |= term.is_copy;
                }
                // A race may keep a lower threshold than it could, which only costs some work.
                if best.is_some() && candidate.seen == picks.len() && !candidate.is_copy {
                    threshold
                        .store(needed.max(tied_with(scorer.score(candidate))).to_bits(), Relaxed);
                }
            }
            Ok(())
        };
        runtime.map_with(
            candidates.chunks_mut(batch),
            cost * batch as f64,
            Tallies::default,
            work,
        )?;
        Ok(())
    }

    fn scores(&self, queue: &[Candidate], places: &[usize]) -> Vec<f64> {
        let candidates = places.iter().map(|&place| &queue[place]);
        if self.scorer.scoring.rule != Rule::Normalized || self.picks.is_empty() {
            return candidates.map(|candidate| self.scorer.score(candidate)).collect();
        }
        let relevances = z_scores(candidates.clone().map(|one| one.relevance).collect());
        let totals = z_scores(candidates.map(|one| one.total).collect());
        relevances.iter().zip(totals).map(|(relevance, total)| relevance - total).collect()
    }

    /// Sends the candidates at ascending `places` to wait with the other copies.
    fn demote(&mut self, standing: Standing, places: &[usize]) {
        if places.is_empty() {
            return;
        }
        let queue = &mut self.queues[standing as usize];
        let mut all = 0..;
        let is_listed = |_: &mut _| all.next().is_some_and(|at| places.binary_search(&at).is_ok());
        let demoted: Vec<_> = queue.extract_if(.., is_listed).collect();
        let copies = &mut self.queues[Standing::Copy as usize];
        copies.extend(demoted);
        copies.sort_by(|ours, theirs| theirs.relevance.total_cmp(&ours.relevance));
    }

    fn take(
        &mut self,
        standing: Standing,
        place: usize,
        score: f64,
        measure: &mut M,
        runtime: &Runtime,
    ) -> Result<Step> {
        let candidate = self.queues[standing as usize].remove(place);
        let step = self.step(&candidate, standing, score);
        measure.prepare(&mut [candidate.feature].into_iter(), runtime)?;
        self.picks.push(measure.pick(candidate.feature)?);
        self.scorer.picks += 1;
        Ok(step)
    }

    fn step(&self, candidate: &Candidate, standing: Standing, score: f64) -> Step {
        let Candidate { feature, relevance, total, seen, .. } = *candidate;
        let redundancy = if seen == 0 { 0.0 } else { self.scorer.redundancy(total, seen) };
        Step { feature, relevance, redundancy, score, standing }
    }
}

/// The lowest score that ties with `best`.
#[inline]
fn tied_with(best: f64) -> f64 {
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
