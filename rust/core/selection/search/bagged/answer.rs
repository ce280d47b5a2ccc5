//! The answer: the head of the bags' ranking at which loss and price balance.

use super::cut::Cut;
use super::piecewise::Piecewise;
use super::{Bagging, standouts};
use crate::Result;
use crate::selection::search::budget::{Meter, Step};
use crate::selection::search::explorer::Explorer;
use crate::selection::search::subset::Direction;
use crate::selection::search::{Goal, Outcome};

/// The ranking is followed this many times further past its best head than a bag's search is.
const RANKING_PATIENCE: usize = 4;

/// Past this many rows the price of a feature in the answer grows with their square root. What
/// noise gains by chance does not shrink as rows are added, so a fixed price would go on buying it.
const PRICED_ROWS: f64 = 500.0;

/// Past this many features it also grows with their logarithm, as the gain of the luckiest does.
const PRICED_FEATURES: f64 = 500.0;

/// That growth is whole from this many rows. Fewer are soon fitted, and leave luck little to gain.
const LUCKY_ROWS: f64 = 300.0;

/// What multiplies the price of a feature in a large table.
fn markup(rows: f64, features: usize) -> f64 {
    let luck = 2.0 * libm::log(features as f64 / PRICED_FEATURES).max(0.0);
    (rows / PRICED_ROWS).sqrt().max(1.0) * (1.0 + luck * (rows / LUCKY_ROWS).min(1.0))
}

impl Bagging<'_> {
    /// Scores the heads of the ranking on about `max_rows` rows, and chooses one.
    pub(super) fn answer(
        &self,
        ranking: &[usize],
        max_rows: usize,
        meter: Meter,
    ) -> Result<Outcome> {
        let (search, plan) = (self.search, self.plan);
        let quotas = search.rows.quotas(1.0, max_rows);
        let rows = self.draw_rows(&quotas);
        let all: Vec<usize> = (0..self.criterion.feature_count()).collect();
        // The pursuit of a score may go on far past the end of the ranking.
        let held = match plan.goal {
            Goal::Best | Goal::Size(_) => [self.start.members(), ranking].concat(),
            Goal::MinScore(_) | Goal::Tolerance(_) => all.clone(),
        };
        let mut criterion = Piecewise::new(self.criterion, &rows, held)?;
        let mut evaluator = self.evaluator(&mut criterion, meter);
        if rows.len() < search.rows.len() {
            evaluator = evaluator.for_sample(&rows, &all);
        }
        let penalty = search.penalty * markup(quotas.evidence(), all.len());
        let mut cut = Cut::new(search.loss, &quotas, penalty);
        let mut outcome = Explorer::new(evaluator, plan).explore(|explorer| {
            explorer.start(Direction::Forward)?;
            let seeks = standouts::are_worth_seeking(all.len(), rows.len(), meter.left())
                && explorer.has_room(Direction::Forward, 0);
            let standouts = if seeks { standouts::find(explorer, &cut)? } else { Vec::new() };
            self.follow_ranking(&standouts, ranking, explorer, &mut cut)?;
            Ok(self.runtime.advance(1)?)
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
        let patience = self.search.patience.saturating_mul(RANKING_PATIENCE);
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
            let is_far = cut.consider(explorer) >= patience;
            if is_far && !explorer.records.falls_short() {
                break;
            }
        }
        explorer.meet_goal()
    }
}
