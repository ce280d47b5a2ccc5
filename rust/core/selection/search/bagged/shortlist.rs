//! The features of a wide table that are worth offering to the bags.
//!
//! Each bag would score every feature at every step, and nearly all of them are never near the top.
//! So the first steps of one forward selection rank them all, and a feature's standing is its best
//! rank in any step: it may count on its own, or only beside the strongest (Fan and Lv's iterated
//! screening, 2008).

use super::piecewise::Piecewise;
use super::{Bagging, forward_from};
use crate::Result;
use crate::selection::search::budget::Meter;
use crate::selection::search::explorer::Explorer;
use crate::selection::search::subset::Direction;
use crate::selection::search::{Goal, Outcome};

const STEPS: usize = 3;

/// The ranks come from this many times the rows of a bag.
const BAGS_OF_ROWS: usize = 3;

/// The list has at least this many features for each one that the goal demands.
const CHOICE: usize = 4;

/// The largest share of a budget that the list may take.
const SHARE: f64 = 0.4;

impl Bagging<'_> {
    /// The features to offer, in increasing order, and the search that ranked them, if any.
    pub(super) fn shortlist(&self, meter: &mut Meter) -> Result<(Vec<usize>, Option<Outcome>)> {
        let (search, count) = (self.search, self.criterion.feature_count());
        let mut free = self.start.complement(count);
        let demanded = if let Goal::Size(size) = self.plan.goal { size } else { 0 };
        let length = search.shortlist.max(CHOICE.saturating_mul(demanded));
        if free.len() / 2 <= length || (STEPS * count) as f64 > SHARE * meter.left() as f64 {
            return Ok((free, None));
        }
        self.runtime.expect(STEPS as u64);
        let most_rows = search.max_bag_rows.saturating_mul(BAGS_OF_ROWS).min(search.max_rows);
        let rows = self.draw_rows(&search.rows.quotas(1.0, most_rows));
        let mut criterion = Piecewise::new(self.criterion, &rows, self.plan.start())?;
        let all: Vec<usize> = (0..count).collect();
        let allowance = meter.part(meter.left(), SHARE);
        let evaluator = self.evaluator(&mut criterion, allowance).for_sample(&rows, &all);
        let plan = forward_from(self.plan.start());
        let mut ranks = vec![usize::MAX; count];
        let outcome = Explorer::new(evaluator, &plan).explore(|explorer| {
            explorer.start(Direction::Forward)?;
            for _ in 0..STEPS {
                let candidates = explorer.candidates(Direction::Forward);
                let (mut ranked, finished) = explorer.rank_additions(&candidates);
                ranked.retain(|addition| !addition.score.is_nan());
                for (rank, addition) in ranked.iter().enumerate() {
                    ranks[addition.feature] = rank.min(ranks[addition.feature]);
                }
                finished?;
                self.runtime.advance(1)?;
                let Some(&best) = ranked.first() else { break };
                explorer.make(best);
            }
            Ok(())
        })?;
        meter.spent += outcome.evaluations;
        free.sort_by_key(|&feature| ranks[feature]);
        free.truncate(length);
        free.sort_unstable();
        Ok((free, Some(outcome)))
    }
}
