//! Running a search for Python.

mod callback;
mod plan;

use std::sync::OnceLock;

use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use spinsift::selection::search::{self, Outcome, ScoredSubset, StopReason, Visit};

use super::criteria::CriterionArgument;
use crate::running::Run;
use callback::Callback;
pub use plan::PyPlan;

/// Searches with one of the core's own criteria.
#[pyfunction]
fn search_natively<'py>(
    py: Python<'py>,
    criterion: CriterionArgument<'py>,
    plan: PyPlan<'py>,
    run: Run,
) -> PyResult<Bound<'py, PyDict>> {
    let (criterion, plan) = (criterion.view()?, plan.into_plan(run.seed)?);
    let (outcome, interruption) = run.call_keeping_partial(py, |runtime| {
        search::run(&mut *criterion.build(runtime)?, &plan, runtime)
    })?;
    pack(py, outcome, interruption)
}

/// Searches with the scores that `score(subsets, rows)` returns.
#[pyfunction]
fn search_with_callback<'py>(
    py: Python<'py>,
    score: Py<PyAny>,
    feature_count: usize,
    plan: PyPlan<'py>,
    run: Run,
) -> PyResult<Bound<'py, PyDict>> {
    let plan = plan.into_plan(run.seed)?;
    let in_callback = OnceLock::new();
    let (outcome, between_calls) = run.call_keeping_partial(py, |runtime| {
        search::run(&mut Callback::new(&score, feature_count, &in_callback), &plan, runtime)
    })?;
    pack(py, outcome, between_calls.or(in_callback.into_inner()))
}

/// The fields of a `spinsift.selection._plan.Outcome`, and the `interruption` for Python to raise.
fn pack(py: Python<'_>, outcome: Outcome, stopper: Option<PyErr>) -> PyResult<Bound<'_, PyDict>> {
    let scored = |subset: ScoredSubset| (PyArray1::from_vec(py, subset.features), subset.score);
    let stop = if stopper.is_some() { StopReason::Interrupted } else { outcome.stop };
    let fields = PyDict::new(py);
    fields.set_item("best", scored(outcome.best))?;
    fields.set_item("by_size", outcome.best_by_size.into_iter().map(scored).collect::<Vec<_>>())?;
    fields.set_item(
        "trace",
        crate::arrays::shaped(py, flatten(&outcome.trace), [outcome.trace.len(), 4])?,
    )?;
    fields.set_item("unscorable", outcome.unscorable)?;
    fields.set_item("evaluations", outcome.evaluations)?;
    fields.set_item("target", outcome.target)?;
    fields.set_item("stop_reason", stop_name(stop))?;
    fields.set_item("interruption", stopper.map(|exception| exception.into_value(py)))?;
    Ok(fields)
}

/// A row for each visit: evaluations so far, the feature moved or -1, the size and the score.
fn flatten(trace: &[Visit]) -> Vec<f64> {
    let row = |visit: &Visit| {
        let feature = visit.feature.map_or(-1.0, |feature| feature as f64);
        [visit.evaluations as f64, feature, visit.size as f64, visit.score]
    };
    trace.iter().flat_map(row).collect()
}

fn stop_name(reason: StopReason) -> &'static str {
    match reason {
        StopReason::Finished => "finished",
        StopReason::MaxEvaluations => "max_evaluations",
        StopReason::MaxTime => "max_time",
        StopReason::Interrupted => "interrupted",
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(search_natively, module)?)?;
    module.add_function(wrap_pyfunction!(search_with_callback, module)?)
}
