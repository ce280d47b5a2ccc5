//! Weights as a combination of the rows, w = Σ β x, for when columns outnumber rows.
//!
//! Removing a column takes one outer product off the Gram matrix K and barely moves the solution,
//! so the last set of free rows is nearly right. Solving on it and correcting it once or twice
//! (the primal-dual active set method) is then far cheaper than any general solver.

use fearless_simd::{Level, dispatch};

use super::cholesky::Cholesky;
use super::descent::{Coordinates, descend};
use super::dual::{Dual, Piece, TOLERANCE};
use super::newton::Space;
use super::rows::Rows;
use crate::selection::filter::vector::{add_outer_products, add_scaled, dot};
use crate::{Result, Runtime, memory};

const MOST_CORRECTIONS: usize = 10;

/// Coordinate descent needs about this many passes over the free rows of a wide table.
const LIKELY_PASSES: usize = 50;

/// Columns whose outer products are added in one pass over the matrix.
const BATCH_COLUMNS: usize = 32;

/// Relative to the mean diagonal: keeps repeated rows from making the equations singular.
const RIDGE: f64 = 1e-11;

/// Once the trace has shrunk to this share, subtraction has cost enough digits to start afresh.
const WORN: f64 = 1e-3;

pub struct Gram {
    size: usize,
    matrix: Vec<f64>,
    first_trace: f64,
    level: Level,
    /// β
    pub combination: Vec<f64>,
    /// Δβ of the last Newton direction.
    direction: Vec<f64>,
    cholesky: Cholesky,
}

impl Gram {
    pub fn new(rows: Rows, columns: &[usize], runtime: &Runtime) -> Result<Self> {
        let size = rows.count;
        let mut gram = Self {
            size,
            matrix: memory::zeroed(size * size, "the SVM's Gram matrix")?,
            first_trace: 0.0,
            level: rows.level,
            combination: vec![0.0; size],
            direction: vec![0.0; size],
            cholesky: Cholesky::default(),
        };
        gram.add_columns(rows, columns, 1.0, runtime)?;
        gram.first_trace = gram.trace();
        Ok(gram)
    }

    /// Adds (`sign` 1) or takes off (−1) the outer products of columns: of many, one triangle.
    pub fn add_columns(
        &mut self,
        rows: Rows,
        columns: &[usize],
        sign: f64,
        runtime: &Runtime,
    ) -> Result<()> {
        let (size, is_halved) = (self.size, columns.len() >= BATCH_COLUMNS);
        for columns in columns.chunks(BATCH_COLUMNS) {
            let mut batch = vec![0.0; columns.len() * size];
            for (&column, values) in columns.iter().zip(batch.chunks_exact_mut(size)) {
                rows.add_to(column, values, 1.0);
            }
            let bands = self.matrix.chunks_mut(64 * size).enumerate();
            runtime.map(bands, 8.0 * batch.len() as f64, |(band, matrix)| {
                let lines = (64 * band..).zip(matrix.chunks_exact_mut(size));
                let lines = lines
                    .map(|(at, line)| (at, &mut line[..if is_halved { at + 1 } else { size }]));
                dispatch!(rows.level, simd => add_outer_products(simd, lines, &batch, size, sign));
                Ok(())
            })?;
            if is_halved {
                runtime.check()?;
            }
        }
        if is_halved {
            self.mirror();
        }
        Ok(())
    }

    /// Copies the lower triangle to the upper, a cache line's width at a time.
    fn mirror(&mut self) {
        let size = self.size;
        for left in (0..size).step_by(8) {
            for row in left + 1..size {
                for column in left..row.min(left + 8) {
                    self.matrix[column * size + row] = self.matrix[row * size + column];
                }
            }
        }
    }

    fn trace(&self) -> f64 {
        self.matrix.iter().step_by(self.size + 1).sum()
    }

    pub fn is_worn(&self) -> bool {
        self.trace() < WORN * self.first_trace
    }

    fn line(&self, row: usize) -> &[f64] {
        &self.matrix[row * self.size..][..self.size]
    }

    /// Adds a multiple of one row of K to `out`.
    fn add_row(&self, out: &mut [f64], factor: f64, row: usize) {
        if factor != 0.0 {
            add_scaled(self.level, out, factor, self.line(row));
        }
    }

    /// Solves (K + `ridge` I) e + b = `values` on the free rows with Σ e = `sum`, for e and b.
    ///
    /// A constant added to all of K only shifts b, and makes K definite if the rows are centred.
    fn solve_free(
        &mut self,
        free: &[usize],
        ridge: f64,
        values: &mut [f64],
        sum: f64,
        runtime: &Runtime,
    ) -> Result<f64> {
        let (constant, size, matrix) = (self.trace() / self.size as f64, self.size, &self.matrix);
        let fill = |at: usize, out: &mut [f64]| {
            let row = &matrix[free[at] * size..][..size];
            out.iter_mut().zip(free).for_each(|(out, &other)| *out = row[other] + constant);
            out[at] += ridge;
        };
        self.cholesky.factorize(free.len(), fill, runtime)?;
        let mut ones = vec![1.0; free.len()];
        self.cholesky.solve(self.level, &mut ones);
        self.cholesky.solve(self.level, values);
        let shift = (values.iter().sum::<f64>() - sum) / ones.iter().sum::<f64>();
        add_scaled(self.level, values, -shift, &ones);
        Ok(shift + constant * sum)
    }

    /// Tries coordinate descent for as long as two factorisations would take, if that is long.
    pub fn descend(&mut self, dual: &mut Dual, runtime: &Runtime) -> Result<bool> {
        let rows = dual.demands.iter().zip(&dual.coefficients);
        let free = match rows.filter(|&(demand, &a)| demand.is_free(a)).count() {
            0 => self.size,
            count => count,
        };
        let passes = free * free / (3 * self.size);
        if passes < LIKELY_PASSES {
            return Ok(false);
        }
        self.combination.copy_from_slice(&dual.coefficients);
        descend(dual, self, passes * free, runtime)
    }

    /// Tries to reach the solution by correcting which rows are free. On failure nothing changes.
    pub fn correct(&mut self, dual: &mut Dual, runtime: &Runtime) -> Result<bool> {
        let demands = &dual.demands;
        let mut pieces: Vec<Piece> =
            demands.iter().zip(&dual.coefficients).map(|(row, &a)| row.piece(a)).collect();
        let (mut coefficients, mut outputs) = (self.combination.clone(), dual.outputs.clone());
        let ridge = RIDGE * self.trace() / self.size as f64;
        let mut free = Vec::with_capacity(self.size);
        for _ in 0..MOST_CORRECTIONS {
            free.clear();
            for (row, coefficient) in coefficients.iter_mut().enumerate() {
                match demands[row].bound(pieces[row]) {
                    Some(bound) => {
                        let change = bound - std::mem::replace(coefficient, bound);
                        self.add_row(&mut outputs, change, row);
                    }
                    None => free.push(row),
                }
            }
            if free.is_empty() || ridge <= 0.0 {
                break;
            }
            let shortfall =
                |row: usize, outputs: &[f64]| demands[row].shortfall(pieces[row], outputs[row]);
            let mut changes: Vec<f64> = free.iter().map(|&row| shortfall(row, &outputs)).collect();
            let sum = -dual.sum(&coefficients);
            let bias = self.solve_free(&free, ridge, &mut changes, sum, runtime)?;
            outputs.iter_mut().for_each(|output| *output += bias);
            for (&row, change) in free.iter().zip(changes) {
                coefficients[row] += change;
                self.add_row(&mut outputs, change, row);
            }
            let mut is_solved = free.iter().all(|&row| shortfall(row, &outputs).abs() <= TOLERANCE);
            for (row, piece) in pieces.iter_mut().enumerate() {
                let corrected = demands[row].corrected(*piece, coefficients[row], outputs[row]);
                is_solved &= std::mem::replace(piece, corrected) == corrected;
            }
            if is_solved {
                self.combination.copy_from_slice(&coefficients);
                (dual.coefficients, dual.outputs) = (coefficients, outputs);
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Space for Gram {
    /// With e the change in the free coefficients, Δβ = a − β + e, and e = −σ Δ(outputs).
    fn direct(
        &mut self,
        free: &[usize],
        (coefficients, sum): (&[f64], f64),
        stiffness: f64,
        changes: &mut [f64],
        runtime: &Runtime,
    ) -> Result<f64> {
        changes.fill(0.0);
        for (row, coefficient) in coefficients.iter().enumerate() {
            self.direction[row] = coefficient - self.combination[row];
            self.add_row(changes, self.direction[row], row);
        }
        let mut bias = 0.0;
        if !free.is_empty() {
            let mut values: Vec<f64> = free.iter().map(|&row| -changes[row]).collect();
            bias = self.solve_free(free, stiffness.recip(), &mut values, -sum, runtime)?;
            for (&row, value) in free.iter().zip(values) {
                self.direction[row] += value;
                self.add_row(changes, value, row);
            }
        }
        let curvature = dot(self.level, &self.direction, changes).max(0.0);
        changes.iter_mut().for_each(|change| *change += bias);
        Ok(curvature)
    }

    fn advance(&mut self, length: f64) {
        add_scaled(self.level, &mut self.combination, length, &self.direction);
    }
}

impl Coordinates for Gram {
    fn square(&self, row: usize) -> f64 {
        self.line(row)[row]
    }

    fn product(&self, row: usize) -> f64 {
        dot(self.level, self.line(row), &self.combination)
    }

    fn add(&mut self, row: usize, factor: f64) {
        self.combination[row] += factor;
    }
}
