//! Running core work for Python: threads, the GIL, Ctrl-C, progress, errors and panics.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use spinsift::{Error, Progress, Runtime, Threads, memory, simd};

/// The options that every call shares, read from a `spinsift._runtime.Run`.
#[derive(FromPyObject)]
pub struct Run {
    pub seed: u64,
    n_jobs: Option<isize>,
    report: Option<Py<PyAny>>,
}

impl Run {
    /// Does `work` without the GIL, reporting its progress and stopping it on Ctrl-C.
    pub fn call<T: Send>(
        self,
        py: Python<'_>,
        work: impl FnOnce(&Runtime) -> spinsift::Result<T> + Send,
    ) -> PyResult<T> {
        match self.call_keeping_partial(py, work)? {
            (value, None) => Ok(value),
            (_, Some(interruption)) => Err(interruption),
        }
    }

    /// Like [`call`](Self::call), for work that answers an interruption with its best so far.
    ///
    /// The exception that interrupted it comes back beside the value, for the caller to raise.
    pub fn call_keeping_partial<T: Send>(
        self,
        py: Python<'_>,
        work: impl FnOnce(&Runtime) -> spinsift::Result<T> + Send,
    ) -> PyResult<(T, Option<PyErr>)> {
        memory::require_headroom().map_err(to_python)?;
        let interruption = Arc::new(OnceLock::new());
        let report = self.report.map(Arc::new);
        let runtime = Runtime::with(threads(self.n_jobs), level()?).watched({
            let (interruption, report) = (Arc::clone(&interruption), report.clone());
            move |progress| {
                // There is nothing to attach to once the interpreter is shutting down.
                let polled = Python::try_attach(|py| {
                    memory::require_headroom().map_err(to_python)?;
                    poll(py, report.as_deref(), progress)
                });
                polled.is_some_and(|polled| polled.map_err(|why| interruption.set(why)).is_ok())
            }
        });
        let outcome = py.detach(|| catch_unwind(AssertUnwindSafe(|| work(&runtime))));
        let mut interruption = interruption.get().map(|why: &PyErr| why.clone_ref(py));
        match outcome.map_err(from_panic)? {
            Ok(value) => {
                if interruption.is_none() && report.is_some() {
                    interruption = poll(py, report.as_deref(), runtime.progress()).err();
                }
                Ok((value, interruption))
            }
            Err(error) => Err(interruption.unwrap_or_else(|| to_python(error))),
        }
    }
}

fn poll(py: Python<'_>, report: Option<&Py<PyAny>>, progress: Progress) -> PyResult<()> {
    py.check_signals()?;
    if let Some(report) = report {
        report.call1(py, (progress.done, progress.total))?;
    }
    Ok(())
}

/// `n_jobs` as joblib counts it, except that `None` means the cores this process may use.
fn threads(n_jobs: Option<isize>) -> Threads {
    match n_jobs {
        Some(count) if count >= 0 => Threads::Exactly(count as usize),
        Some(count) => Threads::Available { spare: count.unsigned_abs() - 1, limit: worker_cap() },
        None => Threads::Available { spare: 0, limit: worker_cap() },
    }
}

/// The share of the machine that joblib gave this process, if it is one of joblib's workers.
fn worker_cap() -> usize {
    let cap = std::env::var("OMP_NUM_THREADS").unwrap_or_default();
    cap.split(',').next().and_then(|first| first.trim().parse().ok()).unwrap_or(usize::MAX)
}

fn level() -> PyResult<simd::Level> {
    simd::capped_level(&std::env::var("SPINSIFT_SIMD").unwrap_or_default()).map_err(to_python)
}

/// The instruction set that calls use: the processor's best, capped by `SPINSIFT_SIMD`.
#[pyfunction]
pub fn simd_level() -> PyResult<&'static str> {
    level().map(simd::level_name)
}

/// The Python exception for an error of the core.
pub fn to_python(error: Error) -> PyErr {
    match error {
        Error::InvalidInput(message) => PyValueError::new_err(message),
        Error::OutOfMemory { .. } => PyMemoryError::new_err(error.to_string()),
        Error::Io(error) => error.into(),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        Error::Callback(error) => match error.downcast::<PyErr>() {
            Ok(exception) => *exception,
            Err(other) => PyRuntimeError::new_err(other.to_string()),
        },
    }
}

/// PyO3 would raise a panic as `PanicException`, which `except Exception` does not catch.
fn from_panic(panic: Box<dyn std::any::Any + Send>) -> PyErr {
    let message = panic.downcast_ref::<String>().map(String::as_str);
    let message = message.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
    PyRuntimeError::new_err(format!("internal error in spinsift, please report it: {message}"))
}
