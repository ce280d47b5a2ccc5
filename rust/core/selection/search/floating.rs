//! Sequential floating selection, forward (SFFS) and backward (SFBS), after Pudil, Novovičová and
//! Kittler (1994).

use super::budget::Step;
use super::explorer::Explorer;
use super::pacing::{Patience, SizeProgress};
use super::records::beats;
use super::subset::Direction;

/// Sizes to go on for after a target score is reached, in the hope of floating back below it.
const SLACK_PAST_TARGET: usize = 2;

/// When a step back is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatingRule {
    /// If it beats the best subset known at its size.
    Pudil,
    /// If it also beats the current subset, spares the feature that just moved, and the search is
    /// more than two features from its origin. Subsets that were not moved to set no records.
    Mlxtend,
}

/// After each step ahead, steps back for as long as that finds better subsets than before.
#[derive(Clone, Copy, Debug)]
pub struct Floating {
    pub direction: Direction,
    pub rule: FloatingRule,
    /// Stop after this many steps ahead in a row that do not improve the answer.
    pub patience: Option<usize>,
}

impl Floating {
    pub(super) fn run(&self, explorer: &mut Explorer) -> Step {
        explorer.visits_only = self.rule == FloatingRule::Mlxtend;
        explorer.start(self.direction)?;
        let slack = if explorer.records.target.is_some() { SLACK_PAST_TARGET } else { 0 };
        let mut patience = Patience::new(self.patience, explorer);
        let mut progress = SizeProgress::new(explorer, self.direction, self.patience);
        while let Some(moved) = explorer.step(self.direction, slack)? {
            progress.update(explorer)?;
            while self.step_back(explorer, moved)? {}
            if patience.runs_out_past_goal(explorer) {
                break;
            }
        }
        Ok(())
    }

    /// Takes the best step back if the rule allows it.
    fn step_back(&self, explorer: &mut Explorer, moved: usize) -> Step<bool> {
        let back = self.direction.reversed();
        let mut candidates = explorer.candidates(back);
        let mut to_beat = explorer.records.score_at(back.size_after(explorer.size()));
        if self.rule == FloatingRule::Mlxtend {
            if candidates.len() <= 2 {
                return Ok(false);
            }
            candidates.retain(|&feature| feature != moved);
        }
        // A size has no record yet if the search started from initial features.
        if self.rule == FloatingRule::Mlxtend || to_beat.is_nan() {
            to_beat = to_beat.max(explorer.score());
        }
        let best = explorer.best_of(back, &candidates)?.filter(|best| beats(best.score, to_beat));
        Ok(best.inspect(|&best| explorer.make(best)).is_some())
    }
}
