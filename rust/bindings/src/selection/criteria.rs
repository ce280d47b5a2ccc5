//! Native criteria as `spinsift.selection._evaluation` hands them over.

use numpy::{PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use spinsift::selection::criterion::{self, Estimator, Fold, Metric, Model, Specification};

use super::table::{TableArgument, TargetArgument};
use crate::arrays::{row_major, shaped};
use crate::running::{Run, to_python};

type Rows<'py> = PyReadonlyArray1<'py, i64>;
type Matrix<'py> = Bound<'py, PyArray2<f64>>;

/// A Python `NativeCriterion`. Take its [`view`](Self::view) before releasing the GIL.
#[derive(FromPyObject)]
pub struct CriterionArgument<'py> {
    table: TableArgument<'py>,
    target: TargetArgument<'py>,
    features: FeaturesArgument<'py>,
    model: ModelArgument,
    folds: Option<Vec<(Rows<'py>, Rows<'py>)>>,
    metric: String,
    positive: usize,
}

/// The columns of each feature. An array, of one column each, is much faster to take over.
#[derive(FromPyObject)]
enum FeaturesArgument<'py> {
    Array(PyReadonlyArray2<'py, usize>),
    Lists(Vec<Vec<usize>>),
}

/// A Python `Model`.
#[derive(FromPyObject)]
struct ModelArgument {
    kind: String,
    standardize: bool,
    balanced: bool,
    robust: bool,
    n_neighbors: usize,
    ridge: Option<f64>,
}

impl CriterionArgument<'_> {
    pub fn view(&self) -> PyResult<Specification<'_>> {
        let rows = |rows: &Rows| rows.as_array().iter().map(|&row| row as usize).collect();
        let fold = |(train, test): &(Rows, Rows)| Fold { train: rows(train), test: rows(test) };
        Ok(Specification {
            table: self.table.view()?,
            target: self.target.view()?,
            features: match &self.features {
                FeaturesArgument::Array(array) => {
                    array.as_array().outer_iter().map(|columns| columns.to_vec()).collect()
                }
                FeaturesArgument::Lists(lists) => lists.clone(),
            },
            model: self.model.view()?,
            folds: self.folds.as_ref().map(|folds| folds.iter().map(fold).collect()),
            metric: Metric::named(&self.metric, self.positive).map_err(to_python)?,
        })
    }
}

impl ModelArgument {
    fn view(&self) -> PyResult<Model> {
        let Self { standardize, balanced, robust, ridge, .. } = *self;
        let estimator = match self.kind.as_str() {
            "knn" => Estimator::Neighbours(self.n_neighbors),
            "soft" => Estimator::SoftNeighbours,
            "lda" => Estimator::LinearDiscriminant { ridge },
            "qda" => Estimator::QuadraticDiscriminant { ridge },
            "linear" => Estimator::LeastSquares { ridge },
            kind => return Err(PyValueError::new_err(format!("no estimator is called {kind:?}"))),
        };
        Ok(Model { estimator, standardize, balanced, robust })
    }
}

/// The score of all of a criterion's features, and those that were constant or singular.
#[pyfunction]
fn score_all_features(
    py: Python<'_>,
    criterion: CriterionArgument<'_>,
    run: Run,
) -> PyResult<(f64, Vec<usize>)> {
    let specification = criterion.view()?;
    run.call(py, |runtime| specification.score_all(runtime))
}

/// The probabilities or numbers predicted for a table's last rows, and the evidence for them.
#[pyfunction]
fn predict_last_rows<'py>(
    py: Python<'py>,
    table: TableArgument<'py>,
    target: TargetArgument<'py>,
    model: ModelArgument,
    count: usize,
    run: Run,
) -> PyResult<(Matrix<'py>, Matrix<'py>)> {
    let (table, target, model) = (table.view()?, target.view()?, model.view()?);
    let forecast =
        run.call(py, |runtime| criterion::predict_last_rows(table, target, model, count, runtime))?;
    let shape = [count, forecast.values.len() / count];
    Ok((shaped(py, forecast.values, shape)?, shaped(py, forecast.evidence, shape)?))
}

/// Whether a robust model would read any cell of a table differently.
#[pyfunction]
fn has_wild_cells(py: Python<'_>, table: TableArgument<'_>, run: Run) -> PyResult<bool> {
    let table = table.view()?;
    run.call(py, |runtime| criterion::has_wild_cells(&table, runtime))
}

/// A built-in metric of predictions that have a column for each class, or one of numbers.
#[pyfunction]
fn score_predictions(
    metric: &str,
    positive: usize,
    truth: TargetArgument<'_>,
    predictions: PyReadonlyArray2<'_, f64>,
) -> PyResult<f64> {
    let metric = Metric::named(metric, positive).map_err(to_python)?;
    criterion::score_predictions(metric, truth.view()?, row_major(&predictions)?).map_err(to_python)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(score_all_features, module)?)?;
    module.add_function(wrap_pyfunction!(predict_last_rows, module)?)?;
    module.add_function(wrap_pyfunction!(has_wild_cells, module)?)?;
    module.add_function(wrap_pyfunction!(score_predictions, module)?)
}
