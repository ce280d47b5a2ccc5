//! When a search gives up, and how far it has come.

use super::budget::Step;
use super::explorer::Explorer;
use super::subset::Direction;

/// Counts the rounds of a search since its answer last changed.
pub(super) struct Patience {
    limit: Option<usize>,
    idle: usize,
    improvements: u64,
}

impl Patience {
    /// Without a limit it never runs out.
    pub fn new(limit: Option<usize>, explorer: &Explorer) -> Self {
        Self { limit, idle: 0, improvements: explorer.records.improvements }
    }

    /// Counts a round, and tells whether that makes too many without an improvement.
    pub fn runs_out(&mut self, explorer: &Explorer) -> bool {
        let improvements = explorer.records.improvements;
        self.idle = if improvements == self.improvements { self.idle + 1 } else { 0 };
        self.improvements = improvements;
        self.limit.is_some_and(|limit| self.idle >= limit)
    }

    /// Like [`runs_out`](Self::runs_out), but holds while the goal is unmet: for a search that
    /// ends by itself when it runs out of features.
    pub fn runs_out_past_goal(&mut self, explorer: &Explorer) -> bool {
        self.runs_out(explorer) && !explorer.records.falls_short()
    }
}

/// Reports, as progress, the sizes that a search in one direction has passed.
pub(super) struct SizeProgress {
    direction: Direction,
    furthest: usize,
}

impl SizeProgress {
    /// The total is unknown if patience may end the search.
    pub fn new(explorer: &Explorer, direction: Direction, patience: Option<usize>) -> Self {
        let records = &explorer.records;
        if records.target.is_none() && (patience.is_none() || records.size.is_some()) {
            let end = match direction {
                Direction::Forward => records.ceiling(0),
                Direction::Backward => records.size.unwrap_or(explorer.fixed().len().max(1)),
            };
            explorer.runtime().expect(end.abs_diff(explorer.size()) as u64);
        }
        Self { direction, furthest: explorer.size() }
    }

    pub fn update(&mut self, explorer: &Explorer) -> Step {
        let furthest = match self.direction {
            Direction::Forward => self.furthest.max(explorer.size()),
            Direction::Backward => self.furthest.min(explorer.size()),
        };
        let passed = furthest.abs_diff(std::mem::replace(&mut self.furthest, furthest));
        Ok(explorer.runtime().advance(passed as u64)?)
    }
}
