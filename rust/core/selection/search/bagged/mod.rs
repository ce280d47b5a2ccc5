//! Bagged forward selection: small subsets that change little with the sample.
//!
//! Forward selection runs on many subsamples ("bags") of the rows and features, and keeps on each
//! the size that minimises rows × loss + penalty × size. The features are ranked by how often they
//! were kept, and the answer is the head of that ranking that minimises the same on all rows.
//! In a wide table, features that stand far out on their own are put first.

mod bags;
mod cut;
mod rows;
mod standouts;
mod votes;

pub use cut::Loss;
pub use rows::Rows;

use super::budget::{Meter, Step, StopReason};
use super::checkpoint::Checkpoint;
use super::evaluator::Evaluator;
use super::explorer::Explorer;
use super::records::{Goal, ScoredSubset};
use super::subset::{Direction, Subset};
use super::{Outcome, Plan};
use crate::selection::criterion::Criterion;
use crate::{Result, Runtime, ensure, random};
use bags::Bagging;
use cut::Cut;

/// The ranking is followed this many times further past its best head than a bag's search is.
const RANKING_PATIENCE: usize = 4;

/// Past this many rows the price of a feature in the answer grows with their square root. What
/// noise gains by chance does not shrink as rows are added, so a fixed price would go on buying it.
const PRICED_ROWS: f64 = 500.0;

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
        // Out of time, the whole ranking on a bag's rows beats its first feature on all rows.
        let hurried = Self { max_rows: self.max_bag_rows, ..self.clone() };
        let search = if stop == StopReason::MaxTime { &hurried } else { self };
        let mut outcome =
            search.cut_ranking(&ranking, criterion, plan, meter, checkpoint, runtime)?;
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
        let (count, left) = (criterion.feature_count(), meter.limit - meter.spent);
        let seeks_standouts = standouts::are_worth_seeking(count, quotas.total(), left);
        let mut sample;
        let evaluator = if quotas.total() < self.rows.len() {
            let rows = self.rows.draw(&quotas, &mut random::stream(plan.seed, 0));
            let features: Vec<usize> = (0..count).collect();
            sample = criterion.restrict(&rows, &features)?;
            Evaluator::new(&mut *sample, meter, checkpoint, runtime).for_sample(&rows, &features)
        } else {
            Evaluator::new(criterion, meter, checkpoint, runtime)
        };
        let penalty = self.penalty * (quotas.evidence() / PRICED_ROWS).sqrt().max(1.0);
        let mut cut = Cut::new(self.loss, &quotas, penalty);
        let mut outcome = Explorer::new(evaluator, plan).explore(|explorer| {
            explorer.start(Direction::Forward)?;
            let seeks = seeks_standouts && explorer.has_room(Direction::Forward, 0);
            let standouts = if seeks { standouts::find(explorer, &cut)? } else { Vec::new() };
            self.follow_ranking(&standouts, ranking, explorer, &mut cut)?;
            Ok(runtime.advance(1)?)
        })?;
        let is_allowed = cut.best.features.len() <= plan.max_size.unwrap_or(usize::MAX);
        if plan.goal == Goal::Best && !cut.best.score.is_nan() && is_allowed {
            outcome.best = cut.best;
        }
        Ok(outcome)
    }

    /// The standouts come first, and are kept whatever their price.
    fn follow_ranking(
        &self,
        standouts: &[usize],
        ranking: &[usize],
        explorer: &mut Explorer,
        cut: &mut Cut,
    ) -> Step {
        cut.consider(explorer);
        let others = ranking.iter().filter(|feature| !standouts.contains(feature));
        for (rank, &feature) in standouts.iter().chain(others).enumerate() {
            if !explorer.has_room(Direction::Forward, 0) {
                break;
            }
            let Some(next) = explorer.best_of(Direction::Forward, &[feature])? else { continue };
            explorer.make(next);
            if rank < standouts.len() {
                cut.forget();
            }
            let is_far = cut.consider(explorer) >= self.patience.saturating_mul(RANKING_PATIENCE);
            if is_far && !explorer.records.falls_short() {
                break;
            }
        }
        explorer.meet_goal()
    }
}
