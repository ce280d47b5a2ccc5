//! Bagged forward selection: small subsets that change little with the sample.
//!
//! Forward selection runs on many subsamples ("bags") of the rows and features, and keeps on each
//! the size that minimises rows × loss + penalty × size. The features are ranked by how often they
//! were kept, and the answer is the head of that ranking that minimises the same on all rows.

mod rows;
mod votes;

use std::time::Instant;

use rand::seq::index;

pub use rows::Rows;

use super::budget::{Meter, Step, StopReason};
use super::checkpoint::Checkpoint;
use super::evaluator::Evaluator;
use super::explorer::Explorer;
use super::records::{Goal, ScoredSubset};
use super::subset::{Direction, Subset};
use super::{Outcome, Plan};
use crate::selection::criterion::Criterion;
use crate::{Error, Result, Runtime, ensure, random};
use rows::Quotas;
use votes::Bag;

/// The ranking is followed this many times further past its best head than a bag's search is.
const RANKING_PATIENCE: usize = 4;

/// The share of a budget that is held back from the bags, for scoring the ranking.
const RESERVE: f64 = 0.2;

/// A typical half Brier loss. It puts the logarithm of a loss on the scale of the penalties.
const TYPICAL_LOSS: f64 = 0.12;

/// The parameters of the bagged search.
#[derive(Clone, Debug)]
pub struct Bagged {
    pub bags: usize,
    pub row_fraction: f64,
    pub feature_fraction: f64,
    /// Sizes for which a bag's search goes on past its best.
    pub patience: usize,
    /// The price of a feature in a bag, in units of one row's loss.
    pub bag_penalty: f64,
    /// The price of a feature in the answer.
    pub penalty: f64,
    /// About the most rows in a bag.
    pub max_bag_rows: usize,
    /// About the most rows on which the ranking is scored.
    pub max_rows: usize,
    pub rows: Rows,
    pub loss: Loss,
}

/// How a score becomes a loss on the scale of half the Brier loss, up to a constant.
#[derive(Clone, Copy, Debug)]
pub enum Loss {
    /// The negated score times this.
    Scaled(f64),
    /// The logarithm of the distance from this perfect score: for errors in the target's units.
    Logarithmic { perfect: f64 },
    /// The logarithm of the score's magnitude: for a score of unknown scale.
    Relative,
}

impl Loss {
    fn of(self, score: f64) -> f64 {
        let log = |value: f64| TYPICAL_LOSS * libm::log(value.max(f64::MIN_POSITIVE));
        match self {
            Self::Scaled(scale) => -scale * score,
            // What is left of an exact fit is rounding, which no feature should be kept for.
            Self::Logarithmic { perfect } => log((perfect - score).max(1e-12 * perfect)),
            Self::Relative if score > 0.0 => -log(score),
            Self::Relative => log(-score),
        }
    }
}

/// Follows a growing subset, and remembers where evidence × loss + penalty × size was least.
struct Cut {
    loss: Loss,
    evidence: f64,
    penalty: f64,
    least: f64,
    best: ScoredSubset,
}

impl Cut {
    fn new(loss: Loss, quotas: &Quotas, penalty: f64) -> Self {
        let best = ScoredSubset { features: Vec::new(), score: f64::NAN };
        Self { loss, evidence: quotas.evidence(), penalty, least: f64::INFINITY, best }
    }

    /// Takes note of the current subset, and returns how many sizes it is past the best.
    fn consider(&mut self, explorer: &Explorer) -> usize {
        let (size, score) = (explorer.size(), explorer.score());
        let cost = self.evidence * self.loss.of(score) + self.penalty * size as f64;
        if !score.is_nan() && (cost < self.least || self.best.score.is_nan()) {
            self.least = cost;
            self.best = ScoredSubset { features: explorer.current().members().to_vec(), score };
        }
        size - self.best.features.len()
    }
}

/// What all the bags of one search share.
struct Bagging<'a> {
    search: &'a Bagged,
    criterion: &'a dyn Criterion,
    plan: &'a Plan,
    /// The fixed and initial features, which are in every bag.
    start: Subset,
    checkpoint: Option<&'a Checkpoint>,
    runtime: &'a Runtime,
}

impl Bagged {
    pub(super) fn run(
        &self,
        criterion: &mut dyn Criterion,
        plan: &Plan,
        checkpoint: Option<&Checkpoint>,
        runtime: &Runtime,
    ) -> Result<Outcome> {
        ensure!(self.rows.len() > 0, "the bagged search needs the classes of the rows");
        let mut meter = plan.budget.start();
        let start = Subset::new(plan.start());
        let bagging = Bagging { search: self, criterion, plan, start, checkpoint, runtime };
        runtime.expect(self.bags as u64 + 1);
        let (bags, stop) = bagging.fill_bags(&mut meter)?;
        let ranking = votes::ranking(&bags, criterion.feature_count());
        let mut outcome =
            self.cut_ranking(&ranking, criterion, plan, meter, checkpoint, runtime)?;
        if outcome.stop == StopReason::Interrupted {
            let mut features = plan.start();
            let size = match plan.goal {
                Goal::Size(size) => size.saturating_sub(features.len()),
                _ => votes::typical_size(&bags),
            };
            features.extend(ranking.iter().take(size));
            features.sort_unstable();
            outcome.best = ScoredSubset { features, score: f64::NAN };
        } else if outcome.stop == StopReason::Finished {
            outcome.stop = stop;
        }
        Ok(outcome)
    }

    /// Scores the heads of the ranking and chooses one.
    fn cut_ranking(
        &self,
        ranking: &[usize],
        criterion: &mut dyn Criterion,
        plan: &Plan,
        meter: Meter,
        checkpoint: Option<&Checkpoint>,
        runtime: &Runtime,
    ) -> Result<Outcome> {
        let quotas = self.rows.quotas(1.0, self.max_rows);
        let mut sample;
        let evaluator = if quotas.total() < self.rows.len() {
            let rows = self.rows.draw(&quotas, &mut random::stream(plan.seed, 0));
            let features: Vec<usize> = (0..criterion.feature_count()).collect();
            sample = criterion.restrict(&rows, &features)?;
            Evaluator::new(&mut *sample, meter, checkpoint, runtime).for_sample(&rows, &features)
        } else {
            Evaluator::new(criterion, meter, checkpoint, runtime)
        };
        let mut cut = Cut::new(self.loss, &quotas, self.penalty);
        let mut outcome = Explorer::new(evaluator, plan).explore(|explorer| {
            self.follow_ranking(ranking, explorer, &mut cut)?;
            Ok(runtime.advance(1)?)
        })?;
        let is_allowed = cut.best.features.len() <= plan.max_size.unwrap_or(usize::MAX);
        if plan.goal == Goal::Best && !cut.best.score.is_nan() && is_allowed {
            outcome.best = cut.best;
        }
        Ok(outcome)
    }

    fn follow_ranking(&self, ranking: &[usize], explorer: &mut Explorer, cut: &mut Cut) -> Step {
        explorer.start(Direction::Forward)?;
        cut.consider(explorer);
        for &feature in ranking {
            if !explorer.has_room(Direction::Forward, 0) {
                break;
            }
            let Some(next) = explorer.best_of(Direction::Forward, &[feature])? else { continue };
            explorer.make(next);
            let is_far = cut.consider(explorer) >= self.patience.saturating_mul(RANKING_PATIENCE);
            if is_far && !explorer.records.falls_short() {
                break;
            }
        }
        explorer.meet_goal()
    }
}

impl Bagging<'_> {
    /// The bags that the budget allows, and why there are no more.
    fn fill_bags(&self, meter: &mut Meter) -> Result<(Vec<Bag>, StopReason)> {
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
        let forward = super::Sequential { direction: Direction::Forward, patience: None };
        Plan {
            goal: if let Goal::Size(size) = self.plan.goal { Goal::Size(size) } else { Goal::Best },
            max_size: self.plan.max_size,
            initial: Some((0..self.start.len()).collect()),
            ..Plan::new(super::Search::Sequential(forward))
        }
    }
}
