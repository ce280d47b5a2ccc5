//! One linear support vector machine, refitted as its columns are taken away.

use super::dual::{Demand, Dual};
use super::equations::MOST_FACTORIZED_COLUMNS;
use super::gram::Gram;
use super::newton::Spring;
use super::primal::Primal;
use super::rows::Rows;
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

/// Outputs that differ by less than this, in units of the margin, are rounding error.
const FLAT: f64 = 1e-7;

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
    pub rows: Rows<'a>,
    dual: Dual,
    weights: Weights,
    /// A guess at the size of a coefficient.
    scale: f64,
    /// Outputs that differ by less mean that all weights are zero.
    flatness: f64,
    is_uneven: bool,
    /// What a pass over the remaining columns costs, in dense cells.
    cells: usize,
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
        let count = rows.count;
        let mean = numbers.map_or(0.0, |numbers| numbers.iter().sum::<f64>() / count as f64);
        let demand = |row: usize| match numbers {
            Some(numbers) => Demand {
                target: numbers[row] - mean,
                lowest: -penalty,
                highest: penalty,
                insensitivity: INSENSITIVITY,
            },
            None if row < rows.split => {
                Demand { target: 1.0, lowest: 0.0, highest: penalty, insensitivity: 0.0 }
            }
            None => Demand { target: -1.0, lowest: -penalty, highest: 0.0, insensitivity: 0.0 },
        };
        let mut demands = memory::reserved(count, "the SVM's rows")?;
        demands.extend((0..count).map(demand));
        runtime.check()?;
        let zeros = || memory::zeroed(count, "the SVM's rows");
        let mut machine = Self {
            rows,
            dual: Dual { demands, coefficients: zeros()?, outputs: zeros()?, outside_sum: 0.0 },
            weights: Weights::Primal(Vec::new()),
            scale: penalty.min(10.0 / mean_square),
            flatness: FLAT * (penalty * mean_square).min(1.0),
            is_uneven,
            cells: rows.weight_of(columns),
        };
        machine.weights = if machine.suits_gram(columns.len(), TRIED_ASPECT) {
            Weights::Gram(Box::new(Gram::new(rows, columns, runtime)?))
        } else {
            Weights::Primal(zero_weights(columns)?)
        };
        Ok(machine)
    }

    fn suits_gram(&self, column_count: usize, aspect: usize) -> bool {
        // Sparse rows are quick to descend on, but descent fails on uneven columns.
        let width = match self.is_uneven {
            true if column_count <= MOST_FACTORIZED_COLUMNS => 0,
            true => column_count,
            false => column_count.min(self.cells / self.rows.count),
        };
        self.rows.count <= MOST_GRAM_ROWS.min(aspect * width)
    }

    /// Roughly what a warm fit costs, in nanoseconds.
    pub fn cost(&self) -> f64 {
        let rows = self.rows.count as f64;
        match self.weights {
            Weights::Gram(_) => rows * rows,
            Weights::Primal(_) => 100.0 * rows + 2.0 * self.cells as f64,
        }
    }

    /// β, if the weights are held as w = Σ β x.
    pub fn combination(&self) -> Option<&[f64]> {
        if let Weights::Gram(gram) = &self.weights { Some(&gram.combination) } else { None }
    }

    /// Whether the best machine ignores every column, as it may with a rare class or a faint signal.
    pub fn is_flat(&self) -> bool {
        let outputs = &self.dual.outputs;
        outputs.iter().all(|output| (output - outputs[0]).abs() < self.flatness)
    }

    /// The targets, less their mean.
    pub fn deviations(&self) -> Vec<f64> {
        let targets = self.dual.demands.iter().map(|demand| demand.target);
        let mean = targets.clone().sum::<f64>() / self.rows.count as f64;
        targets.map(|target| target - mean).collect()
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
        let dual = &mut self.dual;
        match &mut self.weights {
            Weights::Primal(weights) => {
                let start = columns.iter().map(|&column| weights[column]).collect();
                let mut primal = Primal::new(self.rows, columns, start);
                let converged = (!self.is_uneven && primal.descend(dual, runtime)?)
                    || primal.solve(dual, Spring::new(dual, self.scale), runtime)?;
                columns.iter().zip(primal.weights).for_each(|(&at, weight)| weights[at] = weight);
                Ok(Fit { converged, squared_move: f64::INFINITY })
            }
            Weights::Gram(gram) => {
                let mut moves = gram.combination.clone();
                let converged = gram.descend(dual, runtime)?
                    || gram.correct(dual, runtime)?
                    || Spring::new(dual, self.scale).solve(dual, &mut **gram, runtime)?;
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
        self.cells -= self.rows.weight_of(removed);
        let support = self.dual.coefficients.iter().filter(|&&a| a != 0.0).count();
        let aspect = if support <= columns.len() { KEPT_ASPECT } else { 1 };
        let keeps_gram = self.suits_gram(columns.len(), aspect);
        let Weights::Gram(gram) = &mut self.weights else { return Ok(()) };
        if keeps_gram {
            gram.add_columns(self.rows, removed, -1.0, runtime)?;
            if gram.is_worn() {
                // The outputs are as worn as the matrix, so they start again too.
                **gram = Gram::new(self.rows, columns, runtime)?;
                self.dual.outputs.fill(0.0);
            }
            return Ok(());
        }
        let mut weights = zero_weights(columns)?;
        self.dual.outputs.fill(0.0);
        for &column in columns {
            weights[column] = self.weight(column);
            self.rows.add_to(column, &mut self.dual.outputs, weights[column]);
        }
        self.weights = Weights::Primal(weights);
        Ok(())
    }
}

fn zero_weights(columns: &[usize]) -> Result<Vec<f64>> {
    memory::zeroed(columns.last().map_or(0, |last| last + 1), "the SVM's weights")
}
