//! The features of a problem as numeric columns: standardised numbers and indicators of categories.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};

use super::gram::{self, TILE_LINES};
use crate::selection::criterion::design::Column;
use crate::selection::criterion::lanes::{self, Doubles, LANES};
use crate::selection::criterion::problem::{Estimator, Problem};
use crate::{Result, Runtime, memory};

/// With a class smaller than this, QDA's ridge is not zero unless the user says so.
const SMALLEST_UNAIDED_CLASS: usize = 5;
const AIDING_RIDGE: f64 = 1.0;

/// Leaving out the only row that a column varies in leaves the column constant. This ridge,
/// relative to the column's scatter, then has the effect of dropping it, and next to none before.
const LONE_RIDGE: f64 = 1e-7;

/// A value for each position, one column after another.
pub struct Matrix {
    values: Vec<Doubles>,
    /// Lines in a column.
    pub height: usize,
    /// What is added to each column's scatter.
    pub ridges: Vec<f64>,
    /// The first column of each feature, then the number of columns.
    starts: Vec<usize>,
}

impl Matrix {
    pub fn new(problem: &Problem, runtime: &Runtime) -> Result<Self> {
        let mut starts = vec![0];
        for feature in 0..problem.feature_count() {
            starts.push(starts[feature] + width(problem, feature));
        }
        let row_count = problem.layout().rows.len();
        let (height, column_count) = (row_count.div_ceil(LANES), starts[starts.len() - 1]);
        let values = memory::reserved(height * column_count, "the standardised table")?;
        let mut matrix = Self { values, height, ridges: Vec::with_capacity(column_count), starts };
        let mut indicators = memory::zeroed(row_count, "a column")?;
        problem.read_columns(true, runtime, |column, cells| {
            let Some(levels) = column.levels() else {
                return matrix.push(cells, ridge(problem, column, cells));
            };
            for level in 1..=levels.indicator_count as u8 {
                for (indicator, &code) in indicators.iter_mut().zip(cells) {
                    *indicator = f64::from(levels.indicators[code as usize] == level);
                }
                matrix.push(&indicators, ridge(problem, column, &indicators));
            }
        })?;
        Ok(matrix)
    }

    fn push(&mut self, cells: &[f64], ridge: f64) {
        let (lines, rest) = cells.as_chunks();
        self.values.extend(lines.iter().map(|&line| lanes::Line(line)));
        if !rest.is_empty() {
            let mut last = Doubles::ZERO;
            last[..rest.len()].copy_from_slice(rest);
            self.values.push(last);
        }
        self.ridges.push(ridge);
    }

    pub fn column_count(&self) -> usize {
        self.ridges.len()
    }

    pub fn feature_count(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline(always)]
    pub fn column(&self, column: usize) -> &[Doubles] {
        &self.values[column * self.height..][..self.height]
    }

    #[inline(always)]
    pub fn columns_of(&self, feature: usize) -> Range<usize> {
        self.starts[feature]..self.starts[feature + 1]
    }

    /// One feature of `row_count` columns with a ridge of one, which the models cannot tell from
    /// all of these columns if each has a ridge.
    ///
    /// Scaled to equal ridges, the columns matter only through the products of the rows, `X X'`,
    /// and its Cholesky factor has the same products.
    pub fn compressed(&self, row_count: usize, runtime: &Runtime) -> Result<Self> {
        let height = self.height;
        let mut products = self.row_products(row_count, runtime)?;
        factorise(&mut products, height, runtime)?;
        let ridges = vec![1.0; row_count];
        Ok(Self { values: products, height, ridges, starts: vec![0, row_count] })
    }

    /// The lower triangle of `X X'`, column by column, with `X` scaled to ridges of one.
    fn row_products(&self, row_count: usize, runtime: &Runtime) -> Result<Vec<Doubles>> {
        let height = self.height;
        let mut products = lanes::zeros(row_count * height, "the products of the rows")?;
        let mut squares = lanes::zeros(height, "the products of the rows")?;
        // One line more than is used, so that the rows do not all share a few places in the cache.
        let mut rows = memory::filled([Doubles::ZERO; TILE_LINES + 1], height * LANES, "the rows")?;
        for first in (0..self.column_count()).step_by(TILE_LINES * LANES) {
            let count = (self.column_count() - first).min(TILE_LINES * LANES);
            dispatch!(runtime.simd(), simd => for place in 0..count.next_multiple_of(LANES) {
                let column = first + place.min(count - 1);
                let scale = if place < count { self.ridges[column].sqrt().recip() } else { 0.0 };
                let lines = self.column(column).iter().zip(&mut squares);
                for ((line, square), rows) in lines.zip(rows.as_chunks_mut::<LANES>().0) {
                    let line = line.load(simd) * scale;
                    square.set(square.load(simd) + line * line);
                    for (row, cell) in rows.iter_mut().zip(line.to_array()) {
                        *lanes::cell_mut(row, place) = cell;
                    }
                }
            });
            let rows: Vec<&[Doubles]> = rows[..row_count].iter().map(|row| &row[..]).collect();
            let copy = |row: usize, lines: Range<usize>, out: &mut [Doubles]| {
                out[..lines.len()].copy_from_slice(&rows[row][lines]);
            };
            gram::add_triangle(&mut products, &copy, (&rows, 0..count.div_ceil(LANES)), runtime)?;
        }
        for row in 0..row_count {
            for earlier in 0..row {
                let product =
                    std::mem::take(lanes::cell_mut(&mut products[row * height..], earlier));
                *lanes::cell_mut(&mut products[earlier * height..], row) = product;
            }
            *lanes::cell_mut(&mut products[row * height..], row) = lanes::cell(&squares, row);
        }
        Ok(products)
    }
}

/// How many numeric columns a feature has.
pub fn width(problem: &Problem, feature: usize) -> usize {
    let width = |column: &Column| column.levels().map_or(1, |levels| levels.indicator_count);
    problem.columns_of(feature).iter().map(width).sum()
}

/// Replaces the lower triangle of a positive semidefinite matrix by its Cholesky factor.
fn factorise(matrix: &mut [Doubles], height: usize, runtime: &Runtime) -> Result<()> {
    for index in 0..matrix.len() / height {
        runtime.check()?;
        let (done, column) = matrix[..(index + 1) * height].split_at_mut(index * height);
        let (from, noise) = (index / LANES, lanes::cell(column, index) * 1e-11);
        dispatch!(runtime.simd(), simd => {
            for earlier in done.chunks_exact(height) {
                let factor = -lanes::cell(earlier, index);
                lanes::add_scaled(simd, &mut column[from..], factor, &earlier[from..]);
            }
            let pivot = lanes::cell(column, index);
            lanes::scale(simd, column, if pivot > noise { pivot.sqrt().recip() } else { 0.0 });
        });
        column[from][..index % LANES].fill(0.0);
    }
    Ok(())
}

/// The ridge of one numeric column that was made from a column of the table.
fn ridge(problem: &Problem, column: &Column, cells: &[f64]) -> f64 {
    let model = problem.model();
    let given = match model.estimator {
        Estimator::QuadraticDiscriminant { ridge: None } => {
            let is_category = column.levels().is_some();
            let needs_aid = is_category || problem.rarest_class() < SMALLEST_UNAIDED_CLASS;
            return if needs_aid { AIDING_RIDGE } else { 0.0 };
        }
        Estimator::QuadraticDiscriminant { ridge: Some(ridge) } => ridge,
        Estimator::LinearDiscriminant { ridge: Some(ridge) }
        | Estimator::LeastSquares { ridge: Some(ridge) }
            if ridge > 0.0 =>
        {
            ridge
        }
        _ if problem.layout().leave_one_out => return LONE_RIDGE * lone_scatter(cells),
        _ => 0.0,
    };
    match column.deviation() {
        deviation if !model.standardize && deviation > 0.0 => {
            (given / deviation / deviation).min(1e100)
        }
        _ => given,
    }
}

/// The squared distance of one cell from all the others, if they are equal; otherwise zero.
fn lone_scatter(cells: &[f64]) -> f64 {
    let [first, second, third, ..] = *cells else { return 0.0 };
    let usual = if first == second { first } else { third };
    let mut unusual = cells.iter().filter(|&&cell| cell != usual);
    match (unusual.next(), unusual.next()) {
        (Some(lone), None) => (lone - usual) * (lone - usual),
        _ => 0.0,
    }
}
