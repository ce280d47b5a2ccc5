//! The weights themselves, for when a Gram matrix would not pay.
//!
//! In a tall table nearly every coefficient stays at its bound from one fit to the next. Newton's
//! method therefore works on a copy of the rows nearest the margin, while the others pull on the
//! weights as constants. One pass then shows whether those were right to stay.

use fearless_simd::Level;

use super::descent::{Coordinates, descend};
use super::dual::{Dual, TOLERANCE};
use super::equations::{Equations, MOST_FACTORIZED_COLUMNS};
use super::newton::{MOST_ROUNDS, Space, Spring};
use super::rows::Rows;
use crate::selection::filter::vector::{Vector, add_scaled, dot, positions_where};
use crate::{Result, Runtime, memory};

/// The rows that are copied for each unsettled one, at the first try; and the fewest in all.
const BREADTH: usize = 3;
const FEWEST_NEAR_ROWS: usize = 64;

/// A copy must be this many times shorter than its source.
const NARROWING: usize = 3;

/// Coordinate descent needs about the first number of passes, and is given up after the second.
const LIKELY_PASSES: f64 = 150.0;
const MOST_PASSES: f64 = 3000.0;

/// Products with the matrix are summed from at most this many pieces, whatever the threads.
const MOST_PIECES: usize = 4;
const CELLS_OF_A_PIECE: usize = 500_000;

/// Reading this many cells in order costs as much as finding one.
const CELLS_WORTH_A_LOOKUP: usize = 32;

/// One fit's weights. Each vector of them follows `columns`.
pub struct Primal<'a> {
    pub weights: Vec<f64>,
    rows: Rows<'a>,
    columns: &'a [usize],
    /// What a pass costs, in dense cells.
    cells: usize,
    /// The last Newton step, and then that of the bias.
    direction: Vec<f64>,
    equations: Equations,
    /// Σ a x at the coefficients in `pulling`, and the part of it from rows that are not here.
    pulls: Vec<f64>,
    pulling: Vec<f64>,
    outside_pulls: Vec<f64>,
}

impl<'a> Primal<'a> {
    pub fn new(rows: Rows<'a>, columns: &'a [usize], weights: Vec<f64>) -> Self {
        Self {
            weights,
            rows,
            columns,
            cells: rows.weight_of(columns),
            direction: Vec::new(),
            equations: Equations::default(),
            pulls: Vec::new(),
            pulling: Vec::new(),
            outside_pulls: vec![0.0; columns.len()],
        }
    }

    /// Tries coordinate descent for as long as Newton's factorisations would take, if that is long.
    pub fn descend(&mut self, dual: &mut Dual, runtime: &Runtime) -> Result<bool> {
        let passes = match self.columns.len() {
            count @ ..=MOST_FACTORIZED_COLUMNS => 4.0 * count.pow(3) as f64 / self.cells as f64,
            _ => MOST_PASSES,
        };
        if passes < LIKELY_PASSES {
            return Ok(false);
        }
        self.update_pulls(&dual.coefficients, runtime)?;
        let (rows, level) = (self.rows.transpose(self.columns, runtime)?, runtime.simd());
        let squares = rows.iter().map(|row| row.square(level)).collect();
        let mut by_rows = ByRows { rows, squares, weights: std::mem::take(&mut self.pulls), level };
        let budget = passes.min(MOST_PASSES) as usize * self.rows.count;
        let converged = descend(dual, &mut by_rows, budget, runtime)?;
        // Summed afresh, the weight of a column that no support vector has is exactly zero.
        self.update_pulls(&dual.coefficients, runtime)?;
        self.weights.copy_from_slice(&self.pulls);
        Ok(converged)
    }

    /// Solves by Newton's method from the current answer, and says whether it converged.
    pub fn solve(
        &mut self,
        dual: &mut Dual,
        mut spring: Spring,
        runtime: &Runtime,
    ) -> Result<bool> {
        let mut breadth = BREADTH;
        for _ in 0..MOST_ROUNDS {
            let near = near_rows(dual, breadth);
            runtime.check()?;
            let converged = if let Some(near) = near {
                breadth *= 2;
                self.solve_among(&near, dual, spring, runtime)?
            } else {
                spring.round(dual, self, runtime)?
            };
            if converged {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Solves for the coefficients of the `near` rows alone, and says whether that solves it all.
    fn solve_among(
        &mut self,
        near: &[usize],
        dual: &mut Dual,
        spring: Spring,
        runtime: &Runtime,
    ) -> Result<bool> {
        let copy = self.rows.select(self.columns, near, runtime)?;
        let copy = Vec::from_iter(copy.into_iter().map(|column| vec![column]));
        let (rows, columns) =
            (Rows::whole(&copy, near.len(), runtime.simd()), Vec::from_iter(0..copy.len()));
        let (mut inner, mut part) =
            (Primal::new(rows, &columns, self.weights.clone()), dual.at(near));
        self.update_pulls(&dual.coefficients, runtime)?;
        for (column, outside) in inner.outside_pulls.iter_mut().enumerate() {
            *outside = self.pulls[column] - rows.dot(column, &part.coefficients);
        }
        let converged = inner.solve(&mut part, spring, runtime)?;

        let steps = inner.weights.iter().zip(&self.weights).map(|(new, old)| new - old);
        self.direction = steps.chain([0.0]).collect();
        self.weights = inner.weights;
        self.multiply_onto(&mut dual.outputs, runtime)?;
        let bias = part.outputs[0] - dual.outputs[near[0]];
        dual.outputs.iter_mut().for_each(|output| *output += bias);
        let mut slacks = dual.slacks();
        for (&row, &coefficient) in near.iter().zip(&part.coefficients) {
            (dual.coefficients[row], slacks[row]) = (coefficient, 0.0);
        }
        Ok(converged && slacks.iter().all(|&slack| slack >= -TOLERANCE))
    }

    /// Brings Σ a x up to date: by the rows whose coefficients changed, if they are few.
    fn update_pulls(&mut self, coefficients: &[f64], runtime: &Runtime) -> Result<()> {
        let length = self.cells / self.columns.len();
        let most = length / CELLS_WORTH_A_LOOKUP;
        let differs = |&row: &usize| coefficients[row] != self.pulling[row];
        let changed = Vec::from_iter((0..self.pulling.len()).filter(differs).take(most + 1));
        let afresh = self.pulls.is_empty() || changed.len() > most;
        let cost = if afresh { 0.15 * length as f64 } else { 3.0 * changed.len() as f64 };
        self.pulls = runtime.map(self.columns.iter().enumerate(), cost, |(at, &column)| {
            if afresh {
                return Ok(self.outside_pulls[at] + self.rows.dot(column, coefficients));
            }
            let mut change = 0.0;
            self.rows.for_each_cell(column, &changed, |place, cell| {
                change += (coefficients[changed[place]] - self.pulling[changed[place]]) * cell;
            });
            Ok(self.pulls[at] + change)
        })?;
        coefficients.clone_into(&mut self.pulling);
        Ok(())
    }

    /// Adds the direction's effect on each output, without that of the bias, to `outputs`.
    fn multiply_onto(&self, outputs: &mut [f64], runtime: &Runtime) -> Result<()> {
        let pieces = (self.cells / CELLS_OF_A_PIECE).clamp(1, MOST_PIECES);
        let width = self.columns.len().div_ceil(pieces).max(1);
        let work = self.columns.chunks(width).zip(self.direction.chunks(width));
        let sums =
            runtime.map(work, 0.15 * (self.cells / pieces) as f64, |(columns, factors)| {
                let mut sum = memory::zeroed(self.rows.count, "the SVM's outputs")?;
                for (&column, &factor) in columns.iter().zip(factors) {
                    if pieces > 1 {
                        runtime.check()?;
                    }
                    self.rows.add_to(column, &mut sum, factor);
                }
                Ok(sum)
            })?;
        sums.iter().for_each(|sum| add_scaled(runtime.simd(), outputs, 1.0, sum));
        Ok(())
    }
}

/// The ascending rows with the least slack, `breadth` for each that has none, if those are few.
fn near_rows(dual: &Dual, breadth: usize) -> Option<Vec<usize>> {
    let most = dual.demands.len() / NARROWING;
    if most < FEWEST_NEAR_ROWS || !dual.is_balanced() {
        return None;
    }
    let slacks = dual.slacks();
    let unsettled = slacks.iter().filter(|&&slack| slack <= TOLERANCE).count();
    let count = breadth.saturating_mul(unsettled + FEWEST_NEAR_ROWS / BREADTH);
    if count > most {
        return None;
    }
    let reach = *slacks.clone().select_nth_unstable_by(count, f64::total_cmp).1;
    let near = positions_where(slacks.len(), |row| slacks[row] <= reach);
    (1..=most).contains(&near.len()).then_some(near)
}

impl Space for Primal<'_> {
    fn direct(
        &mut self,
        free: &[usize],
        (coefficients, sum): (&[f64], f64),
        stiffness: f64,
        changes: &mut [f64],
        runtime: &Runtime,
    ) -> Result<f64> {
        self.update_pulls(coefficients, runtime)?;
        let descent = self.pulls.iter().zip(&self.weights).map(|(pull, weight)| pull - weight);
        self.direction = descent.chain([if free.is_empty() { 0.0 } else { sum }]).collect();
        if !free.is_empty() {
            let matrix = (self.rows, self.columns);
            self.equations.solve(matrix, free, stiffness, &mut self.direction, runtime)?;
        }
        let (steps, bias) = self.direction.split_at(self.columns.len());
        changes.fill(bias[0]);
        self.multiply_onto(changes, runtime)?;
        Ok(dot(runtime.simd(), steps, steps))
    }

    fn advance(&mut self, length: f64) {
        self.weights.iter_mut().zip(&self.direction).for_each(|(w, step)| *w += length * step);
    }
}

/// The weights beside a copy of the table in which each row is a vector.
struct ByRows {
    rows: Vec<Vector>,
    squares: Vec<f64>,
    weights: Vec<f64>,
    level: Level,
}

impl Coordinates for ByRows {
    fn square(&self, row: usize) -> f64 {
        self.squares[row]
    }

    fn product(&self, row: usize) -> f64 {
        self.rows[row].dot(self.level, &self.weights)
    }

    fn add(&mut self, row: usize, factor: f64) {
        self.rows[row].add_to(self.level, &mut self.weights, factor);
    }
}
