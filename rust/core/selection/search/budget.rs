//! Limits on a search's work, and the ways it can end.

use std::num::NonZero;
use std::time::{Duration, Instant};

use crate::Error;

/// Work, in nanoseconds, between two looks at the clock or two writes to a checkpoint.
const SLICE: f64 = 1e8;

/// Limits on the work of a search.
#[derive(Clone, Copy, Debug, Default)]
pub struct Budget {
    pub evaluations: Option<u64>,
    pub time: Option<Duration>,
    /// The most subsets to score at once, for a criterion that cannot tell its own cost.
    ///
    /// The clock is read, and scores are kept, between batches.
    pub batch: Option<NonZero<usize>>,
}

/// Why a search ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopReason {
    /// By its own rule.
    Finished,
    MaxEvaluations,
    MaxTime,
    Interrupted,
}

impl StopReason {
    /// This reason, or the other if this part of a search was finished.
    pub(super) fn or(self, other: Self) -> Self {
        if self == Self::Finished { other } else { self }
    }
}

/// Unwinds a search. Only a failure loses what was found.
#[derive(Debug)]
pub(super) enum Halt {
    Stopped(StopReason),
    Failed(Error),
}

/// The result of any part of a search.
pub(super) type Step<T = ()> = Result<T, Halt>;

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        match error {
            Error::Interrupted => Self::Stopped(StopReason::Interrupted),
            error => Self::Failed(error),
        }
    }
}

impl Budget {
    /// Starts the clock.
    pub(super) fn start(&self) -> Meter {
        Meter {
            spent: 0,
            has_begun: false,
            limit: self.evaluations.unwrap_or(u64::MAX),
            deadline: self.time.and_then(|time| Instant::now().checked_add(time)),
            batch: self.batch,
        }
    }
}

/// A budget that is being spent.
#[derive(Clone, Copy, Debug)]
pub(super) struct Meter {
    pub spent: u64,
    has_begun: bool,
    pub limit: u64,
    pub deadline: Option<Instant>,
    batch: Option<NonZero<usize>>,
}

impl Meter {
    /// How many more subsets may be scored in one batch.
    ///
    /// The first batch is granted whatever the time, so that there is an answer.
    pub fn grant(&mut self, candidate_cost: f64, checkpointed: bool) -> Step<usize> {
        if self.spent >= self.limit {
            return Err(Halt::Stopped(StopReason::MaxEvaluations));
        }
        if std::mem::replace(&mut self.has_begun, true) && self.is_late() {
            return Err(Halt::Stopped(StopReason::MaxTime));
        }
        let batch = match self.batch {
            Some(batch) => batch.get(),
            None if checkpointed || self.deadline.is_some() => {
                ((SLICE / candidate_cost) as usize).max(2)
            }
            None => usize::MAX,
        };
        Ok(usize::try_from(self.left()).map_or(batch, |left| left.min(batch)))
    }

    /// The evaluations that may still be made.
    pub fn left(&self) -> u64 {
        self.limit - self.spent
    }

    /// An unspent meter for some evaluations and a share of the time that is left.
    pub fn part(&self, evaluations: u64, share: f64) -> Self {
        let now = Instant::now();
        let sooner = |end: Instant| now + end.saturating_duration_since(now).mul_f64(share);
        Self { spent: 0, limit: evaluations, deadline: self.deadline.map(sooner), ..*self }
    }

    pub fn is_late(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }
}
