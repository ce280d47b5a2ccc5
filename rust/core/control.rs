//! Progress and cancellation.
//!
//! Python sees signals only on its main thread, so the watcher is polled by the thread that made
//! the call and by no other. Workers read the stop flag that it sets.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use crate::{Error, Result};

pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// How far a call has come, in units of its own choosing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    pub done: u64,
    /// Zero while the amount of work is unknown.
    pub total: u64,
}

/// Receives progress and answers whether the work should go on.
pub(crate) type Watcher = Box<dyn Fn(Progress) -> bool + Send + Sync>;

#[derive(Default)]
pub(crate) struct Control {
    stopped: AtomicBool,
    done: AtomicU64,
    total: AtomicU64,
    watch: Option<Watch>,
}

struct Watch {
    watcher: Watcher,
    caller: ThreadId,
    started: Instant,
    last_poll_micros: AtomicU64,
}

impl Watch {
    fn is_due(&self) -> bool {
        if thread::current().id() != self.caller {
            return false;
        }
        let now = self.started.elapsed().as_micros() as u64;
        let due = now - self.last_poll_micros.load(Relaxed) >= POLL_INTERVAL.as_micros() as u64;
        if due {
            self.last_poll_micros.store(now, Relaxed);
        }
        due
    }
}

impl Control {
    pub(crate) fn watch(&mut self, watcher: Watcher) {
        self.watch = Some(Watch {
            watcher,
            caller: thread::current().id(),
            started: Instant::now(),
            last_poll_micros: AtomicU64::new(0),
        });
    }

    pub(crate) fn expect(&self, units: u64) {
        self.total.fetch_add(units, Relaxed);
    }

    pub(crate) fn advance(&self, units: u64) {
        self.done.fetch_add(units, Relaxed);
    }

    pub(crate) fn progress(&self) -> Progress {
        Progress { done: self.done.load(Relaxed), total: self.total.load(Relaxed) }
    }

    pub(crate) fn check_flag(&self) -> Result<()> {
        if self.stopped.load(Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.check_flag()?;
        if let Some(watch) = &self.watch
            && watch.is_due()
            && !(watch.watcher)(self.progress())
        {
            self.stopped.store(true, Relaxed);
            return Err(Error::Interrupted);
        }
        Ok(())
    }
}
