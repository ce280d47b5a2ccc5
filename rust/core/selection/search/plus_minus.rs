//! Plus-l-take-away-r selection.

use super::budget::Step;
use super::explorer::Explorer;
use super::pacing::{Patience, SizeProgress};
use super::subset::Direction;
use crate::ensure;

/// Rounds of l additions and r removals: up from no features if l > r, else down from all.
#[derive(Clone, Copy, Debug)]
pub struct PlusMinus {
    /// l
    pub additions: usize,
    /// r
    pub removals: usize,
    /// Stop after this many rounds in a row that do not improve the answer.
    pub patience: Option<usize>,
}

impl PlusMinus {
    pub(super) fn run(&self, explorer: &mut Explorer) -> Step {
        ensure!(self.additions != self.removals, "plus and minus must differ");
        let (direction, ahead, back) = if self.additions > self.removals {
            (Direction::Forward, self.additions, self.removals)
        } else {
            (Direction::Backward, self.removals, self.additions)
        };
        explorer.start(direction)?;
        let mut patience = Patience::new(self.patience, explorer);
        let mut progress = SizeProgress::new(explorer, direction, self.patience);
        loop {
            for _ in 0..ahead {
                if explorer.step(direction, 0)?.is_none() {
                    return Ok(());
                }
                progress.update(explorer)?;
            }
            for _ in 0..back {
                if let Some(best) = explorer.best_move(direction.reversed())? {
                    explorer.make(best);
                }
            }
            if patience.runs_out_past_goal(explorer) {
                return Ok(());
            }
        }
    }
}
