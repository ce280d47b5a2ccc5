//! The weights themselves, for when there are too many rows for a Gram matrix to pay.
//!
//! With few columns the Newton equations are factorised. With many, conjugate gradients solve
//! them from the free rows alone, which stay sparse if they are.

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use super::cholesky::{Cholesky, packed_row};
use super::design::Rows;
use super::newton::Space;
use crate::selection::filter::vector::{Vector, add_scaled, add_scaled_with, dot};
use crate::{Result, Runtime, memory};

pub const MOST_FACTORIZED_COLUMNS: usize = 1200;
const MOST_GRADIENT_STEPS: usize = 1000;

/// Conjugate gradients stop when the preconditioned squared residual has shrunk by this.
const SHRINKAGE: f64 = 1e-8;

/// Products with the matrix are summed from at most this many pieces, whatever the threads.
const MOST_PIECES: usize = 4;
const CELLS_OF_A_PIECE: usize = 200_000;

/// Reading this many cells in order costs as much as finding one.
const CELLS_WORTH_A_LOOKUP: usize = 32;

/// One solve's view of the weights.
pub struct Primal<'a> {
    rows: Rows<'a>,
    columns: &'a [usize],
    /// Of all of the design's columns.
    weights: &'a mut [f64],
    /// For each of `columns`, and then the bias.
    direction: Vec<f64>,
    /// Σ xxᵀ over the rows in `scattered`, with a one after each x, as a packed triangle.
    scatter: Vec<f64>,
    scattered: Vec<usize>,
    cholesky: Cholesky,
    stored: usize,
    /// The last coefficients, and their Σ a x for each of `columns`.
    coefficients: Vec<f64>,
    pulls: Vec<f64>,
}

impl<'a> Primal<'a> {
    pub fn new(rows: Rows<'a>, columns: &'a [usize], weights: &'a mut [f64]) -> Self {
        Self {
            rows,
            columns,
            weights,
            direction: Vec::new(),
            scatter: Vec::new(),
            scattered: Vec::new(),
            cholesky: Cholesky::default(),
            coefficients: Vec::new(),
            pulls: Vec::new(),
            stored: columns.iter().map(|&column| rows.stored(column)).sum(),
        }
    }

    /// Brings Σ a x up to date: by the rows whose coefficients changed, if they are few.
    fn update_pulls(&mut self, coefficients: &[f64], runtime: &Runtime) -> Result<()> {
        let changes = coefficients.iter().zip(&self.coefficients).map(|(new, old)| new - old);
        let changes: Vec<_> = changes.enumerate().filter(|&(_, change)| change != 0.0).collect();
        let length = self.stored / self.columns.len();
        let afresh = self.pulls.is_empty() || changes.len() * CELLS_WORTH_A_LOOKUP > length;
        self.pulls = runtime.map(
            self.columns.iter().enumerate(),
            0.3 * length as f64,
            |(at, &column)| {
                let change = |&(row, change): &(usize, f64)| change * self.rows.cell(column, row);
                Ok(if afresh {
                    self.rows.dot(column, coefficients)
                } else {
                    self.pulls[at] + changes.iter().map(change).sum::<f64>()
                })
            },
        )?;
        self.coefficients.clear();
        self.coefficients.extend_from_slice(coefficients);
        Ok(())
    }

    /// Brings the scatter up to date by the rows that came and went, unless they are the most.
    fn update_scatter(&mut self, free: &[usize], runtime: &Runtime) -> Result<()> {
        let absent = |rows: &[usize], from: &[usize], sign: f64| {
            let absent = rows.iter().filter(|row| from.binary_search(row).is_err());
            absent.map(|&row| (row, sign)).collect::<Vec<_>>()
        };
        let mut updates =
            [absent(free, &self.scattered, 1.0), absent(&self.scattered, free, -1.0)].concat();
        if updates.len() >= free.len() {
            self.scatter =
                memory::zeroed(packed_row(self.columns.len()).end, "the SVM's equations")?;
            updates = absent(free, &[], 1.0);
        }
        let mut cells = vec![1.0; self.columns.len() + 1];
        for updates in updates.chunks(64) {
            runtime.check()?;
            for &(row, sign) in updates {
                cells
                    .iter_mut()
                    .zip(self.columns)
                    .for_each(|(cell, &at)| *cell = self.rows.cell(at, row));
                dispatch!(runtime.simd(), simd => add_outer_product(simd, &mut self.scatter, &cells, sign));
            }
        }
        self.scattered = free.to_vec();
        Ok(())
    }

    fn solve_by_factorizing(
        &mut self,
        free: &[usize],
        stiffness: f64,
        runtime: &Runtime,
    ) -> Result<()> {
        self.update_scatter(free, runtime)?;
        let (scatter, bias) = (&self.scatter, self.columns.len());
        let fill = |row: usize, out: &mut [f64]| {
            out.iter_mut().zip(&scatter[packed_row(row)]).for_each(|(out, x)| *out = stiffness * x);
            out[row] = out[row].max(0.0) + f64::from(u8::from(row < bias));
        };
        self.cholesky.factorize(bias + 1, fill, runtime)?;
        self.cholesky.solve(runtime.simd(), &mut self.direction);
        Ok(())
    }

    fn solve_by_gradients(
        &mut self,
        free: &[usize],
        stiffness: f64,
        runtime: &Runtime,
    ) -> Result<()> {
        let mut places = memory::filled(u32::MAX, self.rows.count(), "the SVM's free rows")?;
        free.iter().zip(0..).for_each(|(&row, place)| places[row] = place);
        let cost = 2.0 * self.stored as f64 / self.columns.len() as f64;
        let mut columns =
            runtime.map(self.columns, cost, |&at| Ok(self.rows.select(at, free, &places)))?;
        columns.push(Vector::Dense(vec![1.0; free.len()]));
        let equations =
            Equations { columns, row_count: free.len(), stiffness, level: runtime.simd() };
        self.direction = equations.solve(std::mem::take(&mut self.direction), runtime)?;
        Ok(())
    }

    /// Writes the direction's effect on each output.
    fn multiply(&self, changes: &mut [f64], runtime: &Runtime) -> Result<()> {
        let pieces = (self.stored / CELLS_OF_A_PIECE).clamp(1, MOST_PIECES);
        let width = self.columns.len().div_ceil(pieces).max(1);
        let work = self.columns.chunks(width).zip(self.direction.chunks(width));
        let sums =
            runtime.map(work, 0.3 * (self.stored / pieces) as f64, |(columns, factors)| {
                let mut sum = memory::zeroed(self.rows.count(), "the SVM's outputs")?;
                columns
                    .iter()
                    .zip(factors)
                    .for_each(|(&at, &by)| self.rows.add_to(at, &mut sum, by));
                Ok(sum)
            })?;
        changes.fill(self.direction[self.columns.len()]);
        sums.iter().for_each(|sum| add_scaled(runtime.simd(), changes, 1.0, sum));
        Ok(())
    }
}

impl Space for Primal<'_> {
    fn direct(
        &mut self,
        free: &[usize],
        coefficients: &[f64],
        stiffness: f64,
        changes: &mut [f64],
        runtime: &Runtime,
    ) -> Result<f64> {
        let count = self.columns.len();
        self.update_pulls(coefficients, runtime)?;
        let descent = |(pull, &column): (&f64, &usize)| pull - self.weights[column];
        self.direction = self.pulls.iter().zip(self.columns).map(descent).collect();
        self.direction.push(if free.is_empty() { 0.0 } else { coefficients.iter().sum() });
        match count {
            _ if free.is_empty() => {}
            ..=MOST_FACTORIZED_COLUMNS => self.solve_by_factorizing(free, stiffness, runtime)?,
            _ => self.solve_by_gradients(free, stiffness, runtime)?,
        }
        self.multiply(changes, runtime)?;
        Ok(dot(runtime.simd(), &self.direction[..count], &self.direction))
    }

    fn advance(&mut self, length: f64) {
        let steps = self.columns.iter().zip(&self.direction);
        steps.for_each(|(&column, change)| self.weights[column] += length * change);
    }
}

#[simd]
fn add_outer_product<S: Simd>(simd: S, triangle: &mut [f64], values: &[f64], sign: f64) {
    for (row, &value) in values.iter().enumerate() {
        if value != 0.0 {
            add_scaled_with(simd, &mut triangle[packed_row(row)], sign * value, &values[..=row]);
        }
    }
}

/// The Newton equations, as the columns of the free rows. The last column is the bias's.
struct Equations {
    columns: Vec<Vector>,
    row_count: usize,
    stiffness: f64,
    level: Level,
}

impl Equations {
    fn times(&self, values: &[f64]) -> Vec<f64> {
        let mut outputs = vec![0.0; self.row_count];
        for (column, &value) in self.columns.iter().zip(values) {
            column.add_to(self.level, &mut outputs, self.stiffness * value);
        }
        let mut products: Vec<f64> =
            self.columns.iter().map(|at| at.dot(self.level, &outputs)).collect();
        add_scaled(self.level, &mut products, 1.0, &values[..values.len() - 1]);
        products
    }

    /// Conjugate gradients, preconditioned by the diagonal.
    fn solve(&self, mut residual: Vec<f64>, runtime: &Runtime) -> Result<Vec<f64>> {
        let level = self.level;
        let inverse =
            |at: &Vector| (1.0 + self.stiffness * dot(level, at.values(), at.values())).recip();
        let inverses: Vec<f64> = self.columns.iter().map(inverse).collect();
        let scaled = |residual: &[f64]| {
            residual.iter().zip(&inverses).map(|(r, by)| r * by).collect::<Vec<_>>()
        };
        let mut solution = vec![0.0; residual.len()];
        let mut direction = scaled(&residual);
        let mut size = dot(level, &residual, &direction);
        let small = SHRINKAGE * size;
        for _ in 0..MOST_GRADIENT_STEPS {
            if size <= small {
                break;
            }
            runtime.check()?;
            let product = self.times(&direction);
            let length = size / dot(level, &direction, &product);
            add_scaled(level, &mut solution, length, &direction);
            add_scaled(level, &mut residual, -length, &product);
            let mut next = scaled(&residual);
            let next_size = dot(level, &residual, &next);
            add_scaled(level, &mut next, next_size / size, &direction);
            (direction, size) = (next, next_size);
        }
        Ok(solution)
    }
}
