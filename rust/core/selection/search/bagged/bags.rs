//! Forward selection on each subsample, within the budget.

use std::time::Instant;

use rand::seq::index;

use super::Bagged;
use super::cut::Cut;
use super::votes::Bag;
use crate::selection::criterion::Criterion;
use crate::selection::search::budget::{Meter, StopReason};
use crate::selection::search::checkpoint::Checkpoint;
use crate::selection::search::evaluator::Evaluator;
use crate::selection::search::explorer::Explorer;
use crate::selection::search::subset::{Direction, Subset};
use crate::selection::search::{Goal, Plan, Search, Sequential};
use crate::{Error, Result, Runtime, random};

/// The share of a budget that is held back from the bags, for scoring the ranking.
const RESERVE: f64 = 0.2;

/// What all the bags of one search share.
pub(super) struct Bagging<'a> {
    pub search: &'a Bagged,
    pub criterion: &'a dyn Criterion,
    pub plan: &'a Plan,
    /// The fixed and initial features, which are in every bag.
    pub start: Subset,
    pub checkpoint: Option<&'a Checkpoint>,
    pub runtime: &'a Runtime,
}

impl Bagging<'_> {
    /// The bags that the budget allows, and why there are no more.
    pub fn fill_bags(&self, meter: &mut Meter) -> Result<(Vec<Bag>, StopReason)> {
        let mut allowance = *meter;
        let reserve = ((meter.limit as f64 * RESERVE) as u64).max(1);
        allowance.limit -= reserve.min(self.criterion.feature_count() as u64).min(meter.limit);
        allowance.deadline = meter.deadline.map(|deadline| {
            deadline - deadline.saturating_duration_since(Instant::now()).mul_f64(RESERVE)
        });
        let filled = if self.plan.budget.evaluations.is_some() {
            self.fill_in_turn(allowance)?
        } else {
            self.fill_together(allowance)?
        };
        // The bags' work is lost unless their ranking is scored, however late they end.
        let grace = self
            .plan
            .budget
            .time
            .and_then(|time| Instant::now().checked_add(time.mul_f64(RESERVE)));
        meter.deadline = meter.deadline.max(grace);
        let mut stop = StopReason::Finished;
        let (mut whole, mut partial) = (Vec::new(), Vec::new());
        for (bag, evaluations, reason) in filled {
            meter.spent += evaluations;
            if reason == StopReason::Finished {
                whole.push(bag);
            } else {
                stop = reason;
                partial.push(bag);
            }
        }
        if whole.len() < self.search.bags && stop == StopReason::Finished {
            stop = StopReason::MaxTime;
        }
        Ok((if whole.is_empty() { partial } else { whole }, stop))
    }

    /// One bag after another, so that the evaluations run out in the same bag on any machine.
    fn fill_in_turn(&self, mut allowance: Meter) -> Result<Vec<(Bag, u64, StopReason)>> {
        let mut filled = Vec::new();
        for number in 0..self.search.bags {
            let (bag, evaluations, stop) = self.fill(number, allowance)?;
            allowance.limit -= evaluations;
            filled.push((bag, evaluations, stop));
            if stop != StopReason::Finished || allowance.is_late() {
                break;
            }
        }
        Ok(filled)
    }

    fn fill_together(&self, allowance: Meter) -> Result<Vec<(Bag, u64, StopReason)>> {
        let cost = self.criterion.candidate_cost() * self.criterion.feature_count() as f64;
        // Filled in place, so that the finished bags outlast an interruption.
        let mut slots: Vec<_> = (0..self.search.bags).map(|_| None).collect();
        let outcome = self.runtime.map(slots.iter_mut().enumerate(), cost, |(number, slot)| {
            if number == 0 || !allowance.is_late() {
                let (.., stop) = slot.insert(self.fill(number, allowance)?);
                if *stop == StopReason::Interrupted {
                    return Err(Error::Interrupted);
                }
            }
            Ok(())
        });
        match outcome {
            Ok(_) | Err(Error::Interrupted) => Ok(slots.into_iter().flatten().collect()),
            Err(error) => Err(error),
        }
    }

    /// Selects forwards on one subsample. Returns the bag, its evaluations and how it ended.
    fn fill(&self, number: usize, allowance: Meter) -> Result<(Bag, u64, StopReason)> {
        let search = self.search;
        let random = &mut random::stream(self.plan.seed, number as u64 + 1);
        let quotas = search.rows.quotas(search.row_fraction, search.max_bag_rows);
        let rows = search.rows.draw(&quotas, random);
        let free = self.start.complement(self.criterion.feature_count());
        let count = ((free.len() as f64 * search.feature_fraction).ceil() as usize).min(free.len());
        let drawn = index::sample(random, free.len(), count);
        let mut offered: Vec<usize> = drawn.into_iter().map(|at| free[at]).collect();
        offered.sort_unstable();

        let features = [self.start.members(), &offered].concat();
        let mut criterion = self.criterion.restrict(&rows, &features)?;
        let evaluator = Evaluator::new(&mut *criterion, allowance, self.checkpoint, self.runtime);
        let plan = self.plan_in_bag();
        let mut cut = Cut::new(search.loss, &quotas, search.bag_penalty);
        let explorer = Explorer::new(evaluator.for_sample(&rows, &features), &plan);
        let outcome = explorer.explore(|explorer| {
            explorer.start(Direction::Forward)?;
            while (cut.consider(explorer) < search.patience || explorer.records.falls_short())
                && explorer.step(Direction::Forward, 0)?.is_some()
            {}
            Ok(self.runtime.advance(1)?)
        })?;
        let keeps_all = plan.goal != Goal::Best || cut.best.score.is_nan();
        let mut kept = if keeps_all { outcome.best.features } else { cut.best.features };
        kept.retain(|&feature| feature >= self.start.len());
        let entry = |feature| outcome.trace.iter().position(|visit| visit.feature == Some(feature));
        kept.sort_by_key(|&feature| entry(feature).unwrap_or(usize::MAX));
        let kept = kept.into_iter().map(|feature| features[feature]).collect();
        Ok((Bag { offered, kept }, outcome.evaluations, outcome.stop))
    }

    /// In a bag the starting features come first. They may be singular there, so none is fixed.
    fn plan_in_bag(&self) -> Plan {
        let forward = Sequential { direction: Direction::Forward, patience: None };
        let with_start = |size: usize| size.max(self.start.len());
        Plan {
            goal: if let Goal::Size(size) = self.plan.goal {
                Goal::Size(with_start(size))
            } else {
                Goal::Best
            },
            max_size: self.plan.max_size.map(with_start),
            initial: Some((0..self.start.len()).collect()),
            ..Plan::new(Search::Sequential(forward))
        }
    }
}
