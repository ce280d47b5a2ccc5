//! Forward selection on each subsample, within the budget.

use std::time::Instant;

use rand::seq::index;

use super::contenders::Contenders;
use super::cut::Cut;
use super::votes::Bag;
use super::{Bagging, forward_from};
use crate::selection::search::budget::{Meter, StopReason};
use crate::selection::search::explorer::Explorer;
use crate::selection::search::subset::Direction;
use crate::selection::search::{Goal, Plan};
use crate::{Error, Result, random};

/// The share of a budget that is held back from the bags, for scoring the ranking.
const RESERVE: f64 = 0.2;

/// A bag, its evaluations and how it ended.
type Filled = (Bag, u64, StopReason);

impl Bagging<'_> {
    /// The bags that the budget allows, drawn from `free`, and why there are no more.
    pub(super) fn fill_bags(
        &self,
        free: &[usize],
        meter: &mut Meter,
    ) -> Result<(Vec<Bag>, StopReason)> {
        let reserve = ((meter.left() as f64 * RESERVE) as u64).max(1);
        let reserve = reserve.min(self.criterion.feature_count() as u64);
        let allowance = meter.part(meter.left().saturating_sub(reserve), 1.0 - RESERVE);
        let filled = if self.plan.budget.evaluations.is_some() {
            self.fill_in_turn(free, allowance)?
        } else {
            self.fill_together(free, allowance)?
        };
        // The bags' work is lost unless their ranking is scored, however late they end.
        let grace = self.plan.budget.time.map(|time| time.mul_f64(RESERVE));
        meter.deadline = meter.deadline.max(grace.and_then(|it| Instant::now().checked_add(it)));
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
        if whole.len() < self.search.bags {
            stop = stop.or(StopReason::MaxTime);
        }
        Ok((if whole.is_empty() { partial } else { whole }, stop))
    }

    /// One bag after another, so that the evaluations run out in the same bag on any machine.
    fn fill_in_turn(&self, free: &[usize], mut allowance: Meter) -> Result<Vec<Filled>> {
        let mut filled = Vec::new();
        for number in 0..self.search.bags {
            let (bag, evaluations, stop) = self.fill(number, free, allowance)?;
            allowance.limit -= evaluations;
            filled.push((bag, evaluations, stop));
            if stop != StopReason::Finished || allowance.is_late() {
                break;
            }
        }
        Ok(filled)
    }

    fn fill_together(&self, free: &[usize], allowance: Meter) -> Result<Vec<Filled>> {
        let cost = self.criterion.candidate_cost() * free.len() as f64;
        // Filled in place, so that the finished bags outlast an interruption.
        let mut slots: Vec<_> = (0..self.search.bags).map(|_| None).collect();
        let outcome = self.runtime.map(slots.iter_mut().enumerate(), cost, |(number, slot)| {
            if number == 0 || !allowance.is_late() {
                let (.., stop) = slot.insert(self.fill(number, free, allowance)?);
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

    /// Selects forwards on one subsample.
    fn fill(&self, number: usize, free: &[usize], allowance: Meter) -> Result<Filled> {
        let search = self.search;
        let random = &mut random::stream(self.plan.seed, number as u64 + 1);
        let quotas = search.rows.quotas(search.row_fraction, search.max_bag_rows);
        let rows = search.rows.draw(&quotas, random);
        let count = ((free.len() as f64 * search.feature_fraction).ceil() as usize).min(free.len());
        let drawn = index::sample(random, free.len(), count);
        let mut offered: Vec<usize> = drawn.into_iter().map(|at| free[at]).collect();
        offered.sort_unstable();

        let features = [self.start.members(), &offered].concat();
        let mut criterion = self.criterion.restrict(&rows, &features)?;
        let evaluator = self.evaluator(&mut *criterion, allowance).for_sample(&rows, &features);
        let plan = self.plan_in_bag();
        let mut cut = Cut::new(search.loss, &quotas, search.bag_penalty);
        let mut contenders = Contenders::default();
        let outcome = Explorer::new(evaluator, &plan).explore(|explorer| {
            explorer.start(Direction::Forward)?;
            while (cut.consider(explorer) < search.patience || explorer.records.falls_short())
                && contenders.step(explorer, &cut)?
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

    /// In a bag the starting features come first.
    fn plan_in_bag(&self) -> Plan {
        let with_start = |size: usize| size.max(self.start.len());
        Plan {
            goal: match self.plan.goal {
                Goal::Size(size) => Goal::Size(with_start(size)),
                _ => Goal::Best,
            },
            max_size: self.plan.max_size.map(with_start),
            ..forward_from((0..self.start.len()).collect())
        }
    }
}
