//! The filters and SVM-RFE.

use numpy::PyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use spinsift::selection::filter::mrmr::{Formula, Mrmr, Request, Selection, Step};
use spinsift::selection::filter::{self, Binning, Elimination, Guard, MarkovBlanket, SvmRfe};
use spinsift::{Error, Runtime};

use super::searches::PyPlan;
use super::table::{TableArgument, TargetArgument};
use crate::running::Run;

type Numbers<'py> = Bound<'py, PyArray1<f64>>;

/// Features with their relevance, redundancy and score.
type Steps<'py> = (Bound<'py, PyArray1<isize>>, Numbers<'py>, Numbers<'py>, Numbers<'py>);

type Picked<'py> = (Steps<'py>, Option<f64>, Vec<usize>, Option<PyErr>);

/// Each round's features, the constants and identifiers, unconverged fits and any interruption.
type Eliminated = (Vec<Vec<usize>>, Vec<usize>, usize, Option<PyErr>);

/// A Python `Measuring`.
#[derive(FromPyObject)]
struct Measuring {
    by_quantile: bool,
    /// `None` without a guard.
    identifiers: Option<Vec<usize>>,
}

impl Measuring {
    fn into_parts(self) -> (Binning, Option<Guard>) {
        let binning = if self.by_quantile { Binning::Quantile } else { Binning::ByValue };
        (binning, self.identifiers.map(|identifiers| Guard { identifiers }))
    }
}

/// A Python `Scoring`.
#[derive(FromPyObject)]
struct Scoring {
    criterion: String,
    measuring: Measuring,
    top: Option<usize>,
    beta: f64,
    lazy: bool,
}

impl Scoring {
    fn into_mrmr(self) -> PyResult<Mrmr> {
        let formula = match self.criterion.as_str() {
            "mid" => Formula::Mid,
            "miq" => Formula::Miq,
            "fcd" => Formula::Fcd,
            "fcq" => Formula::Fcq,
            "normalized" => Formula::Normalized,
            "jmi" => Formula::Jmi,
            "cmim" => Formula::Cmim,
            other => return Err(PyValueError::new_err(format!("unknown criterion {other:?}"))),
        };
        let (binning, guard) = self.measuring.into_parts();
        Ok(Mrmr { formula, binning, guard, top: self.top, beta: self.beta, lazy: self.lazy })
    }
}

fn pack_steps<'py>(py: Python<'py>, steps: &[Step]) -> Steps<'py> {
    let numbers = |field: fn(&Step) -> f64| PyArray1::from_iter(py, steps.iter().map(field));
    (
        PyArray1::from_iter(py, steps.iter().map(|step| step.feature as isize)),
        numbers(|step| step.relevance),
        numbers(|step| step.redundancy),
        numbers(|step| step.score),
    )
}

/// Does `work` on a result, which an interruption leaves as far as it had come.
fn fill<T: Default + Send>(
    py: Python<'_>,
    run: Run,
    work: impl FnOnce(&mut T, &Runtime) -> spinsift::Result<()> + Send,
) -> PyResult<(T, Option<PyErr>)> {
    run.call_keeping_partial(py, |runtime| {
        let mut result = T::default();
        match work(&mut result, runtime) {
            Ok(()) | Err(Error::Interrupted) => Ok(result),
            Err(error) => Err(error),
        }
    })
}

/// The picks, their J if there was a search, the constants and identifiers, and any interruption.
#[pyfunction]
fn mrmr_select<'py>(
    py: Python<'py>,
    table: TableArgument<'py>,
    target: TargetArgument<'py>,
    scoring: Scoring,
    request: (Option<usize>, Vec<usize>, Option<PyPlan<'py>>),
    run: Run,
) -> PyResult<Picked<'py>> {
    let (table, target, mrmr) = (table.view()?, target.view()?, scoring.into_mrmr()?);
    let (size, fixed, plan) = request;
    let request =
        Request { size, fixed, plan: plan.map(|plan| plan.into_plan(run.seed)).transpose()? };
    let (selection, interruption) = fill(py, run, |selection: &mut Selection, runtime| {
        mrmr.select(&table, target, &request, selection, runtime)
    })?;
    Ok((pack_steps(py, &selection.steps), selection.subset_score, selection.useless, interruption))
}

/// All other features, once `picks` are made.
#[pyfunction]
fn mrmr_candidates<'py>(
    py: Python<'py>,
    table: TableArgument<'py>,
    target: TargetArgument<'py>,
    scoring: Scoring,
    picks: Vec<usize>,
    run: Run,
) -> PyResult<Steps<'py>> {
    let (table, target, mrmr) = (table.view()?, target.view()?, scoring.into_mrmr()?);
    let steps = run.call(py, |runtime| mrmr.candidates(&table, target, &picks, runtime))?;
    Ok(pack_steps(py, &steps))
}

/// Each column's mutual information with the target.
#[pyfunction]
fn column_information<'py>(
    py: Python<'py>,
    table: TableArgument<'py>,
    target: TargetArgument<'py>,
    measuring: Measuring,
    run: Run,
) -> PyResult<Numbers<'py>> {
    let (table, target, (binning, guard)) = (table.view()?, target.view()?, measuring.into_parts());
    let bits = run.call(py, |runtime| {
        filter::mutual_information(&table, target, binning, guard.as_ref(), runtime)
    })?;
    Ok(PyArray1::from_vec(py, bits))
}

/// Each column's Fisher score and F ratio.
#[pyfunction]
fn column_separation<'py>(
    py: Python<'py>,
    table: TableArgument<'py>,
    target: TargetArgument<'py>,
    run: Run,
) -> PyResult<(Numbers<'py>, Numbers<'py>)> {
    let (table, target) = (table.view()?, target.view()?);
    let spreads = run.call(py, |runtime| filter::spreads(&table, target, runtime))?;
    Ok((
        PyArray1::from_iter(py, spreads.iter().map(|spread| spread.fisher_score)),
        PyArray1::from_iter(py, spreads.iter().map(|spread| spread.f_ratio())),
    ))
}

fn unpack((elimination, interruption): (Elimination, Option<PyErr>)) -> Eliminated {
    (elimination.rounds, elimination.useless, elimination.unconverged, interruption)
}

/// Backward elimination by Markov blankets.
#[pyfunction]
fn blanket_eliminate<'py>(
    py: Python<'py>,
    table: TableArgument<'py>,
    target: TargetArgument<'py>,
    measuring: Measuring,
    request: (usize, Vec<usize>, usize),
    run: Run,
) -> PyResult<Eliminated> {
    let (table, target, (binning, guard)) = (table.view()?, target.view()?, measuring.into_parts());
    let (size, fixed, blanket_size) = request;
    let blanket = MarkovBlanket { size, blanket_size, binning, guard, fixed };
    fill(py, run, |done, runtime| blanket.eliminate(&table, target, done, runtime)).map(unpack)
}

/// A Python `SVMRequest`.
#[derive(FromPyObject)]
struct SvmRequest {
    size: usize,
    penalty: f64,
    step: usize,
    standardize: bool,
    fixed: Vec<usize>,
    excluded: Vec<usize>,
}

/// Backward elimination by the weights of linear support vector machines.
#[pyfunction]
fn svm_eliminate<'py>(
    py: Python<'py>,
    table: TableArgument<'py>,
    target: TargetArgument<'py>,
    request: SvmRequest,
    run: Run,
) -> PyResult<Eliminated> {
    let (table, target) = (table.view()?, target.view()?);
    let SvmRequest { size, penalty, step, standardize, fixed, excluded } = request;
    let rfe = SvmRfe { size, penalty, step, standardize, fixed, excluded };
    fill(py, run, |done, runtime| rfe.eliminate(&table, target, done, runtime)).map(unpack)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(mrmr_select, module)?)?;
    module.add_function(wrap_pyfunction!(mrmr_candidates, module)?)?;
    module.add_function(wrap_pyfunction!(column_information, module)?)?;
    module.add_function(wrap_pyfunction!(column_separation, module)?)?;
    module.add_function(wrap_pyfunction!(blanket_eliminate, module)?)?;
    module.add_function(wrap_pyfunction!(svm_eliminate, module)?)
}
