//! Bagged forward selection: small subsets that change little with the sample.
//!
//! Forward selection runs on many subsamples ("bags") of the rows and features, and keeps on each
//! the size that minimises rows × loss + penalty × size. The features are ranked by how often they
//! were kept, and the answer is the head of that ranking that minimises the same on all rows.
//! In a wide table the bags draw from a shortlist, and features that stand far out come first.

mod answer;
mod bags;
mod contenders;
mod cut;
mod piecewise;
mod rows;
mod shortlist;
mod standouts;
mod votes;

pub use cut::Loss;
pub use rows::Rows;

use super::budget::{Meter, StopReason};
use super::checkpoint::Checkpoint;
use super::evaluator::Evaluator;
use super::records::{Goal, ScoredSubset};
use super::subset::Subset;
use super::{Direction, Outcome, Plan, Search, Sequential};
use crate::selection::criterion::Criterion;
use crate::{Result, Runtime, ensure, random};
use rows::Quotas;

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
    /// The bags draw from this many features, if there are more than twice as many.
    pub shortlist: usize,
    pub rows: Rows,
    pub loss: Loss,
}

/// What the stages of one search share.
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
        criterion: &dyn Criterion,
        plan: &Plan,
        checkpoint: Option<&Checkpoint>,
        runtime: &Runtime,
    ) -> Result<Outcome> {
        ensure!(self.rows.len() > 0, "the bagged search needs the classes of the rows");
        let mut meter = plan.budget.start();
        let start = Subset::new(plan.start());
        let bagging = Bagging { search: self, criterion, plan, start, checkpoint, runtime };
        runtime.expect(self.bags as u64 + 1);
        let (shortlist, listing) = match bagging.shortlist(&mut meter)? {
            (_, Some(outcome)) if outcome.stop == StopReason::Interrupted => return Ok(outcome),
            (shortlist, outcome) => (shortlist, outcome.map_or(StopReason::Finished, |it| it.stop)),
        };
        let (bags, filling) = bagging.fill_bags(&shortlist, &mut meter)?;
        let ranking = votes::ranking(&bags, criterion.feature_count());
        // Out of time, the whole ranking on a bag's rows beats its first feature on all rows.
        let max_rows =
            if filling == StopReason::MaxTime { self.max_bag_rows } else { self.max_rows };
        let mut outcome = bagging.answer(&ranking, max_rows, meter)?;
        if outcome.stop == StopReason::Interrupted {
            let mut features = plan.start();
            let size = match plan.goal {
                Goal::Size(size) => size.saturating_sub(features.len()),
                _ => votes::typical_size(&bags),
            };
            features.extend(ranking.iter().take(size));
            features.sort_unstable();
            outcome.best = ScoredSubset { features, score: f64::NAN };
        }
        outcome.stop = outcome.stop.or(filling).or(listing);
        Ok(outcome)
    }
}

impl Bagging<'_> {
    fn evaluator<'b>(&'b self, criterion: &'b mut dyn Criterion, meter: Meter) -> Evaluator<'b> {
        Evaluator::new(criterion, meter, self.checkpoint, self.runtime)
    }

    /// The rows of a stage that is not a bag.
    fn draw_rows(&self, quotas: &Quotas) -> Vec<usize> {
        self.search.rows.draw(quotas, &mut random::stream(self.plan.seed, 0))
    }
}

/// The plan of a search on some rows. The starting features may be singular there, so none is fixed.
fn forward_from(start: Vec<usize>) -> Plan {
    let forward = Sequential { direction: Direction::Forward, patience: None };
    Plan { initial: Some(start), ..Plan::new(Search::Sequential(forward)) }
}
