//! Sharing small steps between threads only while that is faster.
//!
//! A step of tens of microseconds hands data from core to core. That pays if they share a cache,
//! and can cost more than the step if they do not, or if another program takes one of them. Both
//! change from moment to moment, so steps are timed. This decides where work runs, never its result.

use std::time::Instant;

use crate::{Runtime, Threads};

/// Longer steps, in nanoseconds, always repay sharing, and need to see the stop flag.
const LONGEST_STEP: f64 = 1e6;

/// Seconds for which steps run alone to be timed, and are then shared.
const TIMING: f64 = 0.001;
const SHARING: f64 = 0.05;

/// Sharing ends early once it has lost this many seconds, less those that it has lately gained.
const MOST_LOSS: f64 = 0.0003;
const MOST_CREDIT: f64 = 0.001;

/// The seconds alone after that. Idle threads stay alert for a little longer.
const RESTING: f64 = 0.008;

/// The kinds of step, which are timed apart.
#[derive(Clone, Copy)]
pub enum Step {
    /// Scoring this many candidates.
    Batch(usize),
    Move,
}

pub struct Pace {
    alone: Runtime,
    /// The seconds and the units of work of recent steps that ran alone, for each kind.
    timed: [(f64, f64); 2],
    is_sharing: bool,
    seconds_left: f64,
    balance: f64,
}

impl Pace {
    /// `None` if steps of this cost are always shared, or never.
    pub fn new(cost: f64, runtime: &Runtime) -> Option<Self> {
        (cost < LONGEST_STEP && runtime.threads_for(cost) > 1).then(|| Self {
            alone: Runtime::with(Threads::Exactly(1), runtime.simd()),
            timed: [(0.0, 0.0); 2],
            is_sharing: false,
            seconds_left: TIMING,
            balance: 0.0,
        })
    }

    /// Does `work` on `runtime`, or on this thread alone.
    pub fn take<T>(
        &mut self,
        step: Step,
        runtime: &Runtime,
        work: impl FnOnce(&Runtime) -> T,
    ) -> T {
        let started = Instant::now();
        let result = work(if self.is_sharing { runtime } else { &self.alone });
        self.record(step, started.elapsed().as_secs_f64());
        result
    }

    fn record(&mut self, step: Step, seconds: f64) {
        // Starting a batch costs about as much as a few candidates.
        let ((timed_seconds, timed_units), units) = match step {
            Step::Batch(count) => (&mut self.timed[0], count as f64 + 3.0),
            Step::Move => (&mut self.timed[1], 1.0),
        };
        if !self.is_sharing {
            *timed_seconds += seconds;
            *timed_units += units;
        } else if *timed_units > 0.0 {
            let gain = units * *timed_seconds / *timed_units - seconds;
            self.balance = (self.balance + gain).min(MOST_CREDIT);
        }
        self.seconds_left -= seconds;
        let is_losing = self.balance < -MOST_LOSS;
        if self.seconds_left > 0.0 && !is_losing {
            return;
        }
        self.is_sharing ^= true;
        self.seconds_left = match (self.is_sharing, is_losing) {
            (true, _) => SHARING,
            (false, true) => RESTING,
            (false, false) => TIMING,
        };
        self.balance = 0.0;
        self.timed = self.timed.map(|(seconds, units)| (seconds / 2.0, units / 2.0));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The speed of a search, relative to one thread's, if sharing has this gain.
    fn gain_with(gain: f64) -> f64 {
        let runtime = Runtime::new(2);
        let mut pace = runtime.install(1e9, || Pace::new(1e5, &runtime)).unwrap();
        let (mut alone, mut spent) = (0.0, 0.0);
        for turn in 0..10_000 {
            let (step, seconds) = if turn % 2 == 0 {
                (Step::Move, 2e-5)
            } else {
                (Step::Batch(turn % 50), 2e-6 * (turn % 50) as f64)
            };
            let taken = if pace.is_sharing { seconds / gain } else { seconds };
            pace.record(step, taken);
            (alone, spent) = (alone + seconds, spent + taken);
        }
        alone / spent
    }

    #[test]
    fn most_of_a_gain_is_kept_and_most_of_a_loss_is_avoided() {
        assert!(gain_with(1.6) > 1.55);
        assert!(gain_with(0.6) > 0.95);
    }
}
