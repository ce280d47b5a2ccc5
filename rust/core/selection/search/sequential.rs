//! Forward selection and backward elimination.

use super::budget::Step;
use super::explorer::Explorer;
use super::pacing::{Patience, SizeProgress};
use super::subset::Direction;

/// Always makes the best move in one direction.
#[derive(Clone, Copy, Debug)]
pub struct Sequential {
    pub direction: Direction,
    /// Stop after this many moves in a row that do not improve the answer.
    pub patience: Option<usize>,
}

impl Sequential {
    pub(super) fn run(&self, explorer: &mut Explorer) -> Step {
        explorer.start(self.direction)?;
        let mut patience = Patience::new(self.patience, explorer);
        let mut progress = SizeProgress::new(explorer, self.direction, self.patience);
        while explorer.step(self.direction, 0)?.is_some() {
            progress.update(explorer)?;
            if patience.runs_out_past_goal(explorer) {
                break;
            }
        }
        Ok(())
    }
}
