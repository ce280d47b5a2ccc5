//! One linear support vector machine, refitted as its columns are taken away.

use super::design::Rows;
use super::dual::{Demand, Dual};
use super::gram::Gram;
use super::newton;
use super::primal::{MOST_FACTORIZED_COLUMNS, Primal};
use crate::selection::filter::vector::add_scaled;
use crate::{Result, Runtime, memory};

/// Beyond this many rows, factorising part of a Gram matrix costs more than iterating.
const MOST_GRAM_ROWS: usize = 3000;

/// With more rows than columns, a Gram matrix pays only while few rows are support vectors. These
/// are the most rows for each column at which one is tried, and at which one is kept.
const TRIED_ASPECT: usize = 4;
const KEPT_ASPECT: usize = 16;

/// ε of support vector regression, as in scikit-learn's `SVR`.
const INSENSITIVITY: f64 = 0.1;

enum Weights {
    Gram(Box<Gram>),
    /// One for each column of the design.
    Primal(Vec<f64>),
}

/// What all the machines share.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    /// The target of a regression.
    pub numbers: Option<&'a [f64]>,
    /// C
    pub penalty: f64,
    /// The mean squared length of a row.
    pub mean_square: f64,
    /// Whether some columns are so much longer than the rest that a Gram matrix would lose those.
    pub is_uneven: bool,
}

pub struct Machine<'a> {
    rows: Rows<'a>,
    dual: Dual,
    weights: Weights,
    /// A guess at the size of a coefficient.
    scale: f64,
    is_uneven: bool,
}

/// What a fit did.
pub struct Fit {
    pub converged: bool,
    /// |Δβ|² where w = Σ β x; infinite if the weights are not held in that form.
    pub squared_move: f64,
}

impl<'a> Machine<'a> {
    /// A classifier of the two classes in `rows`, or a regression.
    pub fn new(
        rows: Rows<'a>,
        setting: Setting,
        columns: &[usize],
        runtime: &Runtime,
    ) -> Result<Self> {
        let Setting { numbers, penalty, mean_square, is_uneven } = setting;
        let count = rows.count();
        let mean = numbers.map_or(0.0, |numbers| numbers.iter().sum::<f64>() / count as f64);
        let demand = |row: usize| match numbers {
            Some(numbers) => Demand {
                target: numbers[row] - mean,
                lowest: -penalty,
                highest: penalty,
                insensitivity: INSENSITIVITY,
            },
            None if row < rows.split() => {
                Demand { target: 1.0, lowest: 0.0, highest: penalty, insensitivity: 0.0 }
            }
            None => Demand { target: -1.0, lowest: -penalty, highest: 0.0, insensitivity: 0.0 },
        };
        let mut demands = memory::reserved(count, "the SVM's rows")?;
        demands.extend((0..count).map(demand));
        let zeros = || memory::zeroed(count, "the SVM's rows");
        let weights = if suits_gram(count, columns.len(), TRIED_ASPECT, is_uneven) {
            Weights::Gram(Box::new(Gram::new(rows, columns, zeros()?, runtime)?))
        } else {
            Weights::Primal(memory::zeroed(
                columns.last().map_or(0, |last| last + 1),
                "the SVM's weights",
            )?)
        };
        let dual = Dual { demands, coefficients: zeros()?, outputs: zeros()? };
        Ok(Self { rows, dual, weights, scale: penalty.min(10.0 / mean_square), is_uneven })
    }

    /// Roughly what a warm fit costs, in nanoseconds.
    pub fn cost(&self, column_count: usize) -> f64 {
        let rows = self.rows.count() as f64;
        match self.weights {
            Weights::Gram(_) => rows * rows,
            Weights::Primal(_) => 20.0 * rows * column_count as f64,
        }
    }

    /// β, if the weights are held as w = Σ β x.
    pub fn combination(&self) -> Option<&[f64]> {
        if let Weights::Gram(gram) = &self.weights { Some(&gram.combination) } else { None }
    }

    pub fn weight(&self, column: usize) -> f64 {
        match &self.weights {
            Weights::Gram(gram) => self.rows.dot(column, &gram.combination),
            Weights::Primal(weights) => weights[column],
        }
    }

    /// Fits to the ascending `columns`, which are the last ones less those `removed`.
    pub fn fit(&mut self, columns: &[usize], removed: &[usize], runtime: &Runtime) -> Result<Fit> {
        self.remove(columns, removed, runtime)?;
        match &mut self.weights {
            Weights::Primal(weights) => {
                let space = &mut Primal::new(self.rows, columns, weights);
                let converged = newton::solve(&mut self.dual, space, self.scale, runtime)?;
                Ok(Fit { converged, squared_move: f64::INFINITY })
            }
            Weights::Gram(gram) => {
                let mut moves = gram.combination.clone();
                let converged = gram.correct(&mut self.dual, runtime)?
                    || newton::solve(&mut self.dual, &mut **gram, self.scale, runtime)?;
                add_scaled(runtime.simd(), &mut moves, -1.0, &gram.combination);
                Ok(Fit { converged, squared_move: moves.iter().map(|by| by * by).sum() })
            }
        }
    }

    fn remove(&mut self, columns: &[usize], removed: &[usize], runtime: &Runtime) -> Result<()> {
        for &column in removed {
            let weight = self.weight(column);
            self.rows.add_to(column, &mut self.dual.outputs, -weight);
        }
        let Weights::Gram(gram) = &mut self.weights else { return Ok(()) };
        let support = self.dual.coefficients.iter().filter(|&&a| a != 0.0).count();
        let aspect = if support <= columns.len() { KEPT_ASPECT } else { 1 };
        if suits_gram(self.rows.count(), columns.len(), aspect, self.is_uneven) {
            gram.add_columns(self.rows, removed, -1.0, runtime)?;
            if gram.is_worn() {
                // The outputs are as worn as the matrix, so they start again too.
                **gram = Gram::new(self.rows, columns, vec![0.0; self.rows.count()], runtime)?;
                self.dual.outputs.fill(0.0);
            }
            return Ok(());
        }
        let mut weights =
            memory::zeroed(columns.last().map_or(0, |last| last + 1), "the SVM's weights")?;
        self.dual.outputs.fill(0.0);
        for &column in columns {
            weights[column] = self.weight(column);
            self.rows.add_to(column, &mut self.dual.outputs, weights[column]);
        }
        self.weights = Weights::Primal(weights);
        Ok(())
    }
}

fn suits_gram(rows: usize, columns: usize, aspect: usize, is_uneven: bool) -> bool {
    rows <= MOST_GRAM_ROWS.min(aspect * columns)
        && !(is_uneven && columns <= MOST_FACTORIZED_COLUMNS)
}
