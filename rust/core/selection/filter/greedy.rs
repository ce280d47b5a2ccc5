//! Picking one feature at a time, lazily.
//!
//! Under most rules each further term can only lower a candidate's score, so the terms seen so far
//! bound it. A candidate is compared with more picks only while its bound could still win. Terms
//! are always added in the order of the picks, so the result is that of full evaluation.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::entropy::Tallies;
use super::measure::{Measure, Standing};
use super::scorer::{Candidate, Scorer, Scoring, tied_with};
use super::vector::positions_where;
use crate::{Result, Runtime};

/// Nanoseconds of terms that repay a look at a candidate's bound.
const BURST_COST: f64 = 60.0;

/// Nanoseconds of work that are worth handing to a thread as one item.
const BATCH_COST: f64 = 5_000.0;

/// Nanoseconds of a term beside which a look at the stop flag costs nothing.
const SLOW_TERM: f64 = 20_000.0;

/// A feature's numbers at some step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    pub feature: usize,
    pub relevance: f64,
    pub redundancy: f64,
    pub score: f64,
    pub standing: Standing,
}

/// The picks so far and the features that are left.
pub struct Greedy<M: Measure> {
    scorer: Scorer,
    picks: Vec<M::Pick>,
    /// The candidates of each [`Standing`], the most relevant first.
    queues: [VecDeque<Candidate>; 4],
    /// The runner-up of the last step: a good guess at the next pick.
    favourite: usize,
}

const STANDINGS: [Standing; 4] =
    [Standing::Significant, Standing::Insignificant, Standing::Copy, Standing::Useless];

impl<M: Measure> Greedy<M> {
    /// Starts with `features` as the candidates.
    pub fn new(measure: &M, scoring: Scoring, features: impl Iterator<Item = usize>) -> Self {
        let scorer = Scorer::new(scoring, 0, M::FLOOR);
        let relevances = measure.relevances();
        // Relevances are never negative, so their bits sort as they do.
        let mut order: Vec<_> = features.map(|at| (!relevances[at].value.to_bits(), at)).collect();
        order.sort_unstable_by_key(|&(key, _)| key);
        let queues = STANDINGS.map(|standing| {
            let members = order.iter().filter(|&&(_, at)| relevances[at].standing == standing);
            let mut queue = VecDeque::with_capacity(members.clone().count());
            queue.extend(members.map(|&(_, at)| scorer.candidate(at, relevances[at].value)));
            queue
        });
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
        let score = self.scorer.bound(&self.queues[standing as usize][place]);
        self.take(standing, place, score, measure, runtime)
    }

    /// Picks the best candidate of the earliest standing; of tied ones, the lowest feature.
    pub fn next(&mut self, measure: &mut M, runtime: &Runtime) -> Result<Option<Step>> {
        for standing in STANDINGS {
            let mut places = self.evaluate(standing, measure, runtime)?;
            let queue = &self.queues[standing as usize];
            let waits = |place: &mut usize| standing < Standing::Copy && queue[*place].is_copy;
            let copies: Vec<_> = places.extract_if(.., waits).collect();
            let scores = self.scorer.scores(places.iter().map(|&place| &queue[place]));
            let best = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            let tied = places.iter().zip(&scores).filter(|(_, score)| **score >= tied_with(best));
            let Some((&winner, &score)) = tied.min_by_key(|(place, _)| queue[**place].feature)
            else {
                self.demote(standing, &copies);
                continue;
            };
            let shift = |place: usize| place - copies.partition_point(|&copy| copy < place);
            let finished = places.iter().zip(&scores).filter(|(place, _)| **place != winner);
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
            let scored = queue.iter().zip(self.scorer.scores(queue.iter()));
            steps.extend(scored.map(|(candidate, score)| self.step(candidate, standing, score)));
        }
        steps.sort_unstable_by_key(|step| step.feature);
        Ok(steps)
    }

    /// Returns the ascending places of candidates that have seen every pick. The best are there.
    fn evaluate(
        &mut self,
        standing: Standing,
        measure: &mut M,
        runtime: &Runtime,
    ) -> Result<Vec<usize>> {
        let (scorer, count) = (self.scorer, self.queues[standing as usize].len());
        if count == 0 || !scorer.is_lazy() {
            let places: Vec<usize> = (0..count).collect();
            self.compare(standing, &places, None, measure, runtime)?;
            return Ok(places);
        }
        let favourite = if self.favourite < count { self.favourite } else { 0 };
        self.compare(standing, &[favourite], None, measure, runtime)?;
        let queue = self.queues[standing as usize].make_contiguous();
        let waits = standing < Standing::Copy && queue[favourite].is_copy;
        let best = if waits { f64::NEG_INFINITY } else { scorer.bound(&queue[favourite]) };
        let needed = tied_with(best);
        let is_relevant_enough =
            |one: &Candidate| scorer.bound(&scorer.candidate(0, one.relevance)) >= needed;
        let reach = queue.partition_point(is_relevant_enough).max(favourite + 1);
        let mut places = positions_where(reach, |place| scorer.bound(&queue[place]) >= needed);
        self.compare(standing, &places, Some(best), measure, runtime)?;
        let queue = &self.queues[standing as usize];
        places.retain(|&place| queue[place].seen == self.picks.len());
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
        let queue = self.queues[standing as usize].make_contiguous();
        if picks.is_empty() {
            return Ok(());
        }
        measure.prepare(&mut places.iter().map(|&place| queue[place].feature), runtime)?;
        let (measure, mut rest, mut passed) = (&*measure, queue.iter_mut(), 0);
        let skip_to = |&place: &usize| rest.nth(place - std::mem::replace(&mut passed, place + 1));
        let mut candidates: Vec<&mut Candidate> = places.iter().filter_map(skip_to).collect();

        let burst = (BURST_COST / measure.term_cost()) as usize + 1;
        let cost = (1 + burst) as f64 * measure.term_cost();
        let batch = (BATCH_COST / cost) as usize + 1;
        let threshold = AtomicU64::new(best.map_or(f64::NEG_INFINITY, tied_with).to_bits());
        let work = |tallies: &mut Tallies, candidates: &mut [&mut Candidate]| {
            for candidate in candidates {
                let needed = f64::from_bits(threshold.load(Relaxed));
                for picks in picks[candidate.seen..].chunks(burst) {
                    if best.is_some() && scorer.bound(candidate) < needed {
                        break;
                    }
                    if cost > SLOW_TERM {
                        runtime.check()?;
                    }
                    for pick in picks {
                        let term = measure.term(candidate.feature, pick, tallies);
                        scorer.absorb(candidate, term.value);
                        candidate.is_copy |= term.is_copy;
                    }
                }
                // A race may keep a lower threshold than it could, which only costs some work.
                let tied = tied_with(scorer.bound(candidate));
                if best.is_some()
                    && candidate.seen == picks.len()
                    && !candidate.is_copy
                    && tied > needed
                {
                    threshold.store(tied.to_bits(), Relaxed);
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

    /// Sends the candidates at ascending `places` to wait with the other copies.
    fn demote(&mut self, standing: Standing, places: &[usize]) {
        if places.is_empty() {
            return;
        }
        let queue = &mut self.queues[standing as usize];
        let demoted: Vec<_> =
            places.iter().rev().filter_map(|&place| queue.remove(place)).collect();
        let copies = &mut self.queues[Standing::Copy as usize];
        copies.extend(demoted);
        copies
            .make_contiguous()
            .sort_by(|ours, theirs| theirs.relevance.total_cmp(&ours.relevance));
    }

    fn take(
        &mut self,
        standing: Standing,
        place: usize,
        score: f64,
        measure: &mut M,
        runtime: &Runtime,
    ) -> Result<Step> {
        let candidate = self.queues[standing as usize].remove(place).expect("it is a candidate");
        let step = self.step(&candidate, standing, score);
        measure.prepare(&mut [candidate.feature].into_iter(), runtime)?;
        self.picks.push(measure.pick(candidate.feature)?);
        self.scorer = self.scorer.after_a_pick();
        Ok(step)
    }

    fn step(&self, candidate: &Candidate, standing: Standing, score: f64) -> Step {
        let Candidate { feature, relevance, seen, .. } = *candidate;
        let redundancy = if seen == 0 { 0.0 } else { self.scorer.redundancy(candidate) };
        Step { feature, relevance, redundancy, score, standing }
    }
}
