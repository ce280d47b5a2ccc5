//! The Newton equations of the weights, (I + σ Σ xxᵀ) Δw = descent, summed over the free rows.
//!
//! The bias is a last, unpenalised weight whose column holds ones. With few columns the equations
//! are factorised. With many, conjugate gradients solve them, and sparse rows stay sparse.

use fearless_simd::dispatch;

use super::cholesky::{Cholesky, packed_row};
use super::rows::Rows;
use crate::selection::filter::vector::{Vector, add_outer_products, add_scaled, dot};
use crate::{Result, Runtime, memory};

pub const MOST_FACTORIZED_COLUMNS: usize = 1200;

/// Rows whose outer products are added in one pass over the matrix.
const BATCH_ROWS: usize = 32;

const MOST_GRADIENT_STEPS: usize = 1000;

/// Conjugate gradients stop when the preconditioned squared residual has shrunk by this.
const SHRINKAGE: f64 = 1e-8;

/// What one solution leaves for the next, whose free rows are mostly the same.
#[derive(Default)]
pub struct Equations {
    /// Σ xxᵀ over the rows in `scattered`, as a packed triangle.
    scatter: Vec<f64>,
    scattered: Vec<usize>,
    cholesky: Cholesky,
}

impl Equations {
    /// Replaces the right-hand side `values` with the solution.
    pub fn solve(
        &mut self,
        (rows, columns): (Rows, &[usize]),
        free: &[usize],
        stiffness: f64,
        values: &mut Vec<f64>,
        runtime: &Runtime,
    ) -> Result<()> {
        let bias = columns.len();
        if bias > MOST_FACTORIZED_COLUMNS {
            let mut columns = rows.select(columns, free, runtime)?;
            columns.push(Vector::Dense(vec![1.0; free.len()]));
            *values = conjugate_gradients(&columns, stiffness, std::mem::take(values), runtime)?;
            return Ok(());
        }
        self.update_scatter(rows, columns, free, runtime)?;
        let fill = |row: usize, out: &mut [f64]| {
            let scatter = &self.scatter[packed_row(row)];
            out.iter_mut().zip(scatter).for_each(|(out, x)| *out = stiffness * x);
            out[row] = out[row].max(0.0) + f64::from(u8::from(row < bias));
        };
        self.cholesky.factorize(bias + 1, fill, runtime)?;
        self.cholesky.solve(runtime.simd(), values);
        Ok(())
    }

    /// Brings the scatter up to date by the rows that came and went, unless they are the most.
    fn update_scatter(
        &mut self,
        rows: Rows,
        columns: &[usize],
        free: &[usize],
        runtime: &Runtime,
    ) -> Result<()> {
        let size = columns.len() + 1;
        let (mut came, mut went) = (absent(free, &self.scattered), absent(&self.scattered, free));
        if came.len() + went.len() >= free.len() {
            self.scatter = memory::zeroed(packed_row(size).start, "the SVM's equations")?;
            (came, went) = (free.to_vec(), Vec::new());
        }
        for (changed, sign) in [(came, 1.0), (went, -1.0)] {
            for changed in changed.chunks(BATCH_ROWS) {
                if changed.len() == BATCH_ROWS {
                    runtime.check()?;
                }
                let mut batch = vec![1.0; changed.len() * size];
                for (at, &column) in columns.iter().enumerate() {
                    rows.for_each_cell(column, changed, |place, x| batch[place * size + at] = x);
                }
                let mut rest = &mut self.scatter[..];
                let lines = (0..size).map(|line| {
                    (line, rest.split_off_mut(..=line).expect("the triangle has this line"))
                });
                dispatch!(runtime.simd(), simd => add_outer_products(simd, lines, &batch, size, sign));
            }
        }
        free.clone_into(&mut self.scattered);
        Ok(())
    }
}

/// Those of the ascending `rows` that are not among the ascending `others`.
fn absent(rows: &[usize], others: &[usize]) -> Vec<usize> {
    let mut others = others.iter().peekable();
    let is_absent = |row: &usize| {
        while others.next_if(|&other| other < row).is_some() {}
        others.peek() != Some(&row)
    };
    rows.iter().copied().filter(is_absent).collect()
}

/// Solves from the `columns` of the free rows, preconditioned by the diagonal.
fn conjugate_gradients(
    columns: &[Vector],
    stiffness: f64,
    mut residual: Vec<f64>,
    runtime: &Runtime,
) -> Result<Vec<f64>> {
    let (level, bias) = (runtime.simd(), columns.len() - 1);
    let times = |values: &[f64]| {
        let mut outputs = vec![0.0; columns[bias].values().len()];
        for (column, &value) in columns.iter().zip(values) {
            column.add_to(level, &mut outputs, stiffness * value);
        }
        let mut products = Vec::from_iter(columns.iter().map(|at| at.dot(level, &outputs)));
        add_scaled(level, &mut products, 1.0, &values[..bias]);
        products
    };
    let diagonal = Vec::from_iter(columns.iter().map(|at| 1.0 + stiffness * at.square(level)));
    let scaled =
        |values: &[f64]| Vec::from_iter(values.iter().zip(&diagonal).map(|(x, by)| x / by));

    let mut solution = vec![0.0; residual.len()];
    let mut direction = scaled(&residual);
    let mut size = dot(level, &residual, &direction);
    let small = SHRINKAGE * size;
    for _ in 0..MOST_GRADIENT_STEPS {
        if size <= small {
            break;
        }
        runtime.check()?;
        let product = times(&direction);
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
