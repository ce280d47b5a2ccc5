//! What every job runs on: threads, a SIMD level, progress and cancellation.
//!
//! A runtime serves one call and owns its thread pool, which it starts only when the work repays
//! that. No thread outlives the call, so `fork` is safe, and rayon's global pool is never used.

use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, mpsc};
use std::time::{Duration, Instant};

use fearless_simd::Level;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder, Yield};

use crate::control::{Control, POLL_INTERVAL};
use crate::{Progress, Result, memory};

/// Work, in nanoseconds, that repays starting a pool, each thread of it, and sharing within it.
const WORTH_A_POOL: f64 = 1_200_000.0;
const WORTH_A_THREAD: f64 = 100_000.0;
const WORTH_SHARING: f64 = 8_000.0;

/// Work, in nanoseconds, between two looks at the stop flag on the calling thread.
const CHECK_INTERVAL: f64 = 100_000.0;

/// How long an idle thread of [`Runtime::install_alert`] goes on looking for work.
const ALERTNESS: Duration = Duration::from_millis(10);

/// Address space for a thread's stack and its glibc arena, and as much again for its work. Without
/// an arena each small allocation takes a whole page, and one that fails aborts the process.
const BYTES_A_THREAD: usize = 264 << 20;

/// More threads than this only cost memory.
const MAX_THREADS: usize = 512;

/// How many threads a call may use.
#[derive(Clone, Copy, Debug)]
pub enum Threads {
    Exactly(usize),
    /// The cores this process may run on, less `spare`, and at most `limit`.
    Available {
        spare: usize,
        limit: usize,
    },
}

impl Threads {
    fn count(self) -> usize {
        let count = match self {
            Self::Exactly(count) => count,
            Self::Available { spare, limit } => {
                let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
                cores.saturating_sub(spare).min(limit)
            }
        };
        count.clamp(1, MAX_THREADS)
    }
}

/// The threads, SIMD level and control of one call.
///
/// Costs are rough single-thread estimates in nanoseconds. They decide only where work runs, never
/// its result.
///
/// ```
/// let runtime = spinsift::Runtime::new(2);
/// let squares = runtime.map(0..4_u32, 1e6, |number| Ok(number * number))?;
/// assert_eq!(squares, [0, 1, 4, 9]);
/// # Ok::<(), spinsift::Error>(())
/// ```
pub struct Runtime {
    simd: Level,
    wanted: Threads,
    threads: OnceLock<usize>,
    pool: OnceLock<Option<ThreadPool>>,
    control: Control,
}

impl Runtime {
    /// A runtime with this many threads at the processor's best SIMD level.
    pub fn new(threads: usize) -> Self {
        Self::with(Threads::Exactly(threads), Level::new())
    }

    /// A runtime at a chosen SIMD level.
    pub fn with(threads: Threads, simd: Level) -> Self {
        Self {
            simd,
            wanted: threads,
            threads: OnceLock::new(),
            pool: OnceLock::new(),
            control: Control::default(),
        }
    }

    /// Has the current thread call `watcher` about 20 times a second. `false` stops the work.
    pub fn watched(mut self, watcher: impl Fn(Progress) -> bool + Send + Sync + 'static) -> Self {
        self.control.watch(Box::new(watcher));
        self
    }

    /// The level to hand to `fearless_simd::dispatch!`.
    pub fn simd(&self) -> Level {
        self.simd
    }

    /// How many threads work of this cost would get. Small work never asks the system.
    pub fn threads_for(&self, cost: f64) -> usize {
        let threads = || *self.threads.get_or_init(|| self.wanted.count());
        let pays = if self.is_inside() {
            cost >= WORTH_SHARING
        } else {
            cost >= WORTH_A_POOL && cost >= WORTH_A_THREAD * threads() as f64
        };
        if pays { threads() } else { 1 }
    }

    /// Fails once the caller has asked to stop. Long loops call this at least every 50 ms.
    pub fn check(&self) -> Result<()> {
        self.control.check()
    }

    /// Adds to the amount of work that the progress bar expects.
    pub fn expect(&self, units: u64) {
        self.control.expect(units);
    }

    /// Records finished work, then [checks](Self::check).
    pub fn advance(&self, units: u64) -> Result<()> {
        self.control.advance(units);
        self.check()
    }

    /// The work recorded so far.
    pub fn progress(&self) -> Progress {
        self.control.progress()
    }

    /// Runs `work` inside the pool if its cost repays that, while this thread keeps watch.
    ///
    /// Entering the pool takes tens of microseconds, so wrap a loop of many small
    /// [`map`](Self::map) calls in one `install`. `work` must not call into Python.
    pub fn install<T: Send>(&self, cost: f64, work: impl FnOnce() -> T + Send) -> T {
        if self.is_inside() {
            return work();
        }
        let Some(pool) = self.pool_for(cost) else { return work() };
        let (sender, receiver) = mpsc::sync_channel(1);
        let outcome = pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(catch_unwind(AssertUnwindSafe(work)))));
            loop {
                match receiver.recv_timeout(POLL_INTERVAL) {
                    Ok(outcome) => break outcome,
                    // The workers see the stop flag themselves; they must still be waited for.
                    Err(_) => drop(self.check()),
                }
            }
        });
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }

    /// Like [`install`](Self::install), for work that shares out small pieces in quick succession.
    ///
    /// rayon's idle threads fall asleep within microseconds, and waking one takes as long as such a
    /// piece. Here they look for work until none has come for [`ALERTNESS`].
    pub fn install_alert<T: Send>(&self, cost: f64, work: impl FnOnce() -> T + Send) -> T {
        self.install(cost, || {
            if !self.is_inside() {
                return work();
            }
            let (leader, is_over) = (rayon::current_thread_index(), AtomicBool::new(false));
            rayon::in_place_scope(|scope| {
                scope.spawn_broadcast(|_, thread| {
                    let mut last_work = Instant::now();
                    while Some(thread.index()) != leader
                        && !is_over.load(Relaxed)
                        && last_work.elapsed() < ALERTNESS
                    {
                        match rayon::yield_now() {
                            Some(Yield::Executed) => last_work = Instant::now(),
                            _ => std::thread::yield_now(),
                        }
                    }
                });
                let result = work();
                is_over.store(true, Relaxed);
                result
            })
        })
    }

    /// Applies `work` to every item, in parallel if that pays, and returns the results in order.
    pub fn map<I: Send, T: Send>(
        &self,
        items: impl IntoIterator<Item = I, IntoIter: ExactSizeIterator>,
        cost_each: f64,
        work: impl Fn(I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        self.map_with(items, cost_each, || (), |(), item| work(item))
    }

    /// Like [`map`](Self::map), with scratch space that successive items share.
    pub fn map_with<I: Send, S: Send, T: Send>(
        &self,
        items: impl IntoIterator<Item = I, IntoIter: ExactSizeIterator>,
        cost_each: f64,
        new_scratch: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let items = items.into_iter();
        let cost_each = cost_each.max(1.0);
        let cost = cost_each * items.len() as f64;
        if items.len() < 2 || self.pool_for(cost).is_none() {
            let items_per_check = (CHECK_INTERVAL / cost_each) as usize + 1;
            let mut scratch = new_scratch();
            let mut results = Vec::with_capacity(items.len());
            for (index, item) in items.enumerate() {
                if (index + 1) % items_per_check == 0 {
                    self.check()?;
                }
                results.push(work(&mut scratch, item)?);
            }
            return Ok(results);
        }
        let items: Vec<I> = items.collect();
        let smallest_share = (WORTH_SHARING / 2.0 / cost_each) as usize + 1;
        let largest_share = (CHECK_INTERVAL * 10.0 / cost_each) as usize + 1;
        let shelf = Mutex::new(Vec::new());
        self.install(cost, || {
            items
                .into_par_iter()
                .with_min_len(smallest_share)
                .with_max_len(largest_share)
                .map_init(
                    || Loan::from(&shelf),
                    |loan, item| {
                        self.control.check_flag()?;
                        work(loan.scratch.get_or_insert_with(&new_scratch), item)
                    },
                )
                .collect()
        })
    }

    fn is_inside(&self) -> bool {
        matches!(self.pool.get(), Some(Some(pool)) if pool.current_thread_index().is_some())
    }

    /// The pool, unless the work is small or the system refuses more threads.
    fn pool_for(&self, cost: f64) -> Option<&ThreadPool> {
        let threads = self.threads_for(cost);
        if threads == 1 {
            return None;
        }
        let start = || ThreadPoolBuilder::new().num_threads(threads).build().ok();
        self.pool
            .get_or_init(|| {
                memory::limit_allows(threads.saturating_mul(BYTES_A_THREAD)).then(start).flatten()
            })
            .as_ref()
    }
}

/// Scratch space that goes back on the shelf for the next share of the items.
///
/// rayon would make it afresh for every share, and large buffers freed between small results that
/// stay fragment the heap without bound.
struct Loan<'a, S> {
    scratch: Option<S>,
    shelf: &'a Mutex<Vec<S>>,
}

impl<'a, S> From<&'a Mutex<Vec<S>>> for Loan<'a, S> {
    fn from(shelf: &'a Mutex<Vec<S>>) -> Self {
        Self { scratch: shelf.lock().ok().and_then(|mut shelf| shelf.pop()), shelf }
    }
}

impl<S> Drop for Loan<'_, S> {
    fn drop(&mut self) {
        if let Ok(mut shelf) = self.shelf.lock() {
            shelf.extend(self.scratch.take());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    #[test]
    fn small_work_stays_on_the_calling_thread() {
        let caller = std::thread::current().id();
        let threads = Runtime::new(4).map(0..8, 10.0, |_| Ok(std::thread::current().id()));
        assert_eq!(threads.unwrap(), [caller; 8]);
    }

    #[test]
    fn nested_maps_keep_their_order() {
        let runtime = Runtime::new(3);
        let rows = runtime.map(0..20, 1e6, |row| runtime.map(0..20, 1e6, |at| Ok(row * 20 + at)));
        assert_eq!(rows.unwrap().concat(), (0..400).collect::<Vec<_>>());
    }

    #[test]
    fn scratch_space_is_made_once_a_thread() {
        let made = std::sync::atomic::AtomicUsize::new(0);
        let new_scratch = || made.fetch_add(1, Relaxed);
        Runtime::new(2).map_with(0..500, 1e9, new_scratch, |_, _| Ok(())).unwrap();
        assert!(made.into_inner() <= 2);
    }

    #[test]
    fn a_watcher_stops_endless_work() {
        for threads in [1, 2] {
            let runtime = Runtime::new(threads).watched(|progress| progress.done == 0);
            let outcome = runtime.map(0..2, 1e9, |_| -> Result<()> {
                loop {
                    runtime.advance(1)?;
                }
            });
            assert!(matches!(outcome, Err(Error::Interrupted)));
        }
    }

    #[test]
    #[should_panic(expected = "in a worker")]
    fn a_panic_reaches_the_caller() {
        Runtime::new(2).install(1e9, || panic!("in a worker"));
    }
}
