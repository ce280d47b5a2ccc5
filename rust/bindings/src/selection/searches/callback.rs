//! The criterion that asks a Python function for its scores.

use std::sync::OnceLock;

use numpy::PyArray1;
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use spinsift::selection::criterion::{Criterion, Score};
use spinsift::{Error, Result, Runtime, ensure};

/// Calls `score(subsets, rows)`, where `rows` is None for all of them, once for each batch.
pub struct Callback<'a> {
    score: &'a Py<PyAny>,
    /// A Ctrl-C that arrived while Python was scoring.
    interruption: &'a OnceLock<PyErr>,
    rows: Option<Vec<usize>>,
    /// Python's number for each feature.
    features: Vec<usize>,
    current: Vec<usize>,
}

impl<'a> Callback<'a> {
    pub fn new(score: &'a Py<PyAny>, count: usize, interruption: &'a OnceLock<PyErr>) -> Self {
        Self { score, interruption, rows: None, features: (0..count).collect(), current: vec![] }
    }

    fn call(&self, py: Python<'_>, subsets: &[Vec<usize>]) -> PyResult<Vec<f64>> {
        let subsets: Vec<_> = subsets.iter().map(|subset| pick(&self.features, subset)).collect();
        let rows = self.rows.as_ref().map(|rows| PyArray1::from_slice(py, rows));
        self.score.bind(py).call1((subsets, rows))?.extract()
    }

    fn as_core_error(&self, py: Python<'_>, exception: PyErr) -> Error {
        if !exception.is_instance_of::<PyKeyboardInterrupt>(py) {
            return Error::Callback(Box::new(exception));
        }
        self.interruption.get_or_init(|| exception);
        Error::Interrupted
    }
}

impl Criterion for Callback<'_> {
    fn feature_count(&self) -> usize {
        self.features.len()
    }

    /// The work is Python's to share out. No cost keeps the search on the calling thread, where
    /// joblib's configuration and Ctrl-C are seen.
    fn candidate_cost(&self) -> f64 {
        0.0
    }

    fn score_additions(&mut self, candidates: &[usize], runtime: &Runtime) -> Result<Vec<Score>> {
        let with = |&feature| [&self.current[..], &[feature]].concat();
        let subsets: Vec<_> = candidates.iter().map(with).collect();
        self.score_subsets(&subsets, runtime)
    }

    fn score_removals(&mut self, members: &[usize], runtime: &Runtime) -> Result<Vec<Score>> {
        let without =
            |member| self.current.iter().filter(|&kept| kept != member).copied().collect();
        let subsets: Vec<_> = members.iter().map(without).collect();
        self.score_subsets(&subsets, runtime)
    }

    fn score_subsets(&mut self, subsets: &[Vec<usize>], runtime: &Runtime) -> Result<Vec<Score>> {
        runtime.check()?;
        if self.interruption.get().is_some() {
            return Err(Error::Interrupted);
        }
        let values =
            Python::attach(|py| self.call(py, subsets).map_err(|why| self.as_core_error(py, why)))?;
        ensure!(
            values.len() == subsets.len(),
            "{} scores for {} subsets",
            values.len(),
            subsets.len()
        );
        Ok(values.into_iter().map(|value| Score { value, margin: 0.0 }).collect())
    }

    fn add(&mut self, feature: usize, _: &Runtime) -> Result<()> {
        self.current.push(feature);
        Ok(())
    }

    fn remove(&mut self, feature: usize, _: &Runtime) -> Result<()> {
        self.current.retain(|&member| member != feature);
        Ok(())
    }

    fn restrict(&self, rows: &[usize], features: &[usize]) -> Result<Box<dyn Criterion + '_>> {
        Ok(Box::new(Callback {
            rows: Some(self.rows.as_ref().map_or_else(|| rows.to_vec(), |own| pick(own, rows))),
            features: pick(&self.features, features),
            current: Vec::new(),
            ..*self
        }))
    }
}

fn pick(values: &[usize], positions: &[usize]) -> Vec<usize> {
    positions.iter().map(|&at| values[at]).collect()
}
