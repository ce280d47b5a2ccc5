//! A scatter matrix `W` that is swept on the selected columns, and vectors carried along with it.
//!
//! Sweeping a column in or out (Goodnight 1979) changes every form `u' W⁻¹ v` over the selected
//! columns by `u_j v_j / p`. Here `p` is the column's pivot, which is negative on the way out, and
//! `u_j` and `v_j` are what the sweeps so far have made of the vectors' entries. So a candidate
//! costs one pass over its carried entries. Only the selected rows of `W` are held.

use std::ops::Range;

use fearless_simd::dispatch;

use super::block::Block;
use super::matrix::Matrix;
use super::training::Training;
use crate::selection::criterion::lanes::{self, Doubles, LANES};
use crate::{Result, Runtime, memory};

/// Rows of `W` are kept after their columns leave, if there are no more columns than this.
const MOST_REMEMBERED_COLUMNS: usize = 256;

/// Lines that one thread updates at a time.
const SHARE_LINES: usize = 8192;

/// What a column adds to every form when it enters or leaves.
#[derive(Clone, Copy)]
pub struct Term<'a> {
    /// The column's entry of each held-out row.
    pub rows: &'a [Doubles],
    /// Its entry of each group's mean, and then of the products with a numeric target.
    pub anchors: &'a [Doubles],
    pub pivot: f64,
    /// The reciprocal of the pivot; zero for a term that changes nothing.
    pub weight: f64,
}

impl<'a> Term<'a> {
    #[inline(always)]
    pub fn new(carried: &'a [Doubles], row_lines: usize, pivot: f64) -> Self {
        let (rows, anchors) = carried.split_at(row_lines);
        Self { rows, anchors, pivot, weight: pivot.recip() }
    }

    #[inline(always)]
    pub fn anchor(&self, index: usize) -> f64 {
        lanes::cell(self.anchors, index)
    }
}

/// A selected column and its row of the swept matrix.
struct Member {
    column: usize,
    swept: Vec<Doubles>,
}

pub struct Sweep {
    training: Training,
    /// For each column, the held-out rows' entries and then the anchors'.
    carried: Vec<Doubles>,
    row_lines: usize,
    height: usize,
    /// The diagonal of the swept matrix: positive for a column that is out, negative if it is in.
    pivots: Vec<f64>,
    members: Vec<Member>,
    /// For each column, each group's mean.
    means: Vec<f64>,
    /// Rows of `W` itself, without the ridge; empty until needed.
    scatter_rows: Vec<Vec<Doubles>>,
}

impl Sweep {
    /// Carries the rows at `slots`, the groups' means and the products with `target`, if any.
    ///
    /// Each column's scatter, without its ridge, is added to `scatters`.
    pub fn new(
        matrix: &Matrix,
        training: Training,
        slots: &[u32],
        target: Option<&[Doubles]>,
        scatters: &mut [f64],
        runtime: &Runtime,
    ) -> Result<Self> {
        let row_lines = slots.len() / LANES;
        let mut anchors = vec![Doubles::ZERO; (training.group_count() + 1).div_ceil(LANES)];
        let height = row_lines + anchors.len();
        let mut carried = memory::reserved(height * matrix.column_count(), "the residuals")?;
        let mut pivots = matrix.ridges.clone();
        let mut means = memory::reserved(pivots.len() * training.group_count(), "the means")?;
        let products =
            target.map(|target| training.products(target, matrix, runtime)).transpose()?;
        for (column, (pivot, total)) in pivots.iter_mut().zip(scatters).enumerate() {
            lanes::check_now_and_then(column, matrix.height, runtime)?;
            let values = matrix.column(column);
            let scatter =
                dispatch!(runtime.simd(), simd => training.summarise(simd, values, &mut anchors));
            means.extend((0..training.group_count()).map(|group| lanes::cell(&anchors, group)));
            if let Some(products) = &products {
                *lanes::cell_mut(&mut anchors, 1) = lanes::cell(products, column);
            }
            carried.extend(slots.as_chunks().0.iter().map(|slots| lanes::gather(values, slots)));
            carried.extend_from_slice(&anchors);
            // A class without training rows is never predicted, and must not veto a column.
            *pivot += if training.is_empty() { 1e100 } else { scatter };
            *total += scatter;
        }
        let scatter_rows = vec![Vec::new(); matrix.column_count()];
        Ok(Self {
            training,
            carried,
            row_lines,
            height,
            pivots,
            members: Vec::new(),
            means,
            scatter_rows,
        })
    }

    #[inline(always)]
    pub fn pivot(&self, column: usize) -> f64 {
        self.pivots[column]
    }

    #[inline(always)]
    fn carried(&self, column: usize) -> &[Doubles] {
        &self.carried[column * self.height..][..self.height]
    }

    #[inline(always)]
    pub fn term(&self, column: usize) -> Term<'_> {
        Term::new(self.carried(column), self.row_lines, self.pivots[column])
    }

    /// How much the pivot of a column that is out would grow if a member left.
    pub fn released(&self, member: usize, column: usize) -> f64 {
        let entry = lanes::cell(&self.member(member).swept, column);
        entry * entry / -self.pivots[member]
    }

    fn member(&self, column: usize) -> &Member {
        self.members.iter().find(|member| member.column == column).expect("a selected column")
    }

    /// The row of the swept matrix for a column that is about to enter.
    fn entering_row(
        &mut self,
        matrix: &Matrix,
        column: usize,
        runtime: &Runtime,
    ) -> Result<Vec<Doubles>> {
        let count = matrix.column_count();
        if self.scatter_rows[column].is_empty() {
            self.scatter_rows[column] =
                self.training.products(matrix.column(column), matrix, runtime)?;
        }
        let mut row = memory::reserved(count.div_ceil(LANES), "the scatter matrix")?;
        row.extend_from_slice(&self.scatter_rows[column]);
        dispatch!(runtime.simd(), simd => for member in &self.members {
            let coefficient = lanes::cell(&member.swept, column);
            lanes::add_scaled(simd, &mut row, -coefficient, &self.scatter_rows[member.column]);
        });
        for member in &self.members {
            *lanes::cell_mut(&mut row, member.column) = lanes::cell(&member.swept, column);
        }
        Ok(row)
    }

    /// Sweeps a column in, or out if it is in.
    pub fn flip(&mut self, matrix: &Matrix, column: usize, runtime: &Runtime) -> Result<()> {
        let place = self.members.iter().position(|member| member.column == column);
        let mut row = match place {
            Some(place) => self.members.swap_remove(place).swept,
            None => self.entering_row(matrix, column, runtime)?,
        };
        let weight = self.pivots[column].recip();
        *lanes::cell_mut(&mut row, column) = 0.0;
        self.eliminate(column, &row, weight, runtime)?;
        dispatch!(runtime.simd(), simd => {
            for member in &mut self.members {
                let entry = lanes::cell(&member.swept, column);
                lanes::add_scaled(simd, &mut member.swept, -entry * weight, &row);
                *lanes::cell_mut(&mut member.swept, column) = entry * weight.abs();
            }
            for (pivots, entries) in self.pivots.chunks_mut(LANES).zip(&row) {
                for (pivot, entry) in pivots.iter_mut().zip(entries.0) {
                    *pivot -= entry * entry * weight;
                }
            }
            lanes::scale(simd, &mut row, weight.abs());
            let own = &mut self.carried[column * self.height..][..self.height];
            lanes::scale(simd, own, weight.abs());
        });
        self.pivots[column] = -weight;
        if place.is_none() {
            self.members.push(Member { column, swept: row });
        } else if matrix.column_count() > MOST_REMEMBERED_COLUMNS {
            self.scatter_rows[column] = Vec::new();
        }
        Ok(())
    }

    /// Takes from the carried entries of every column what `column` explains of them.
    fn eliminate(
        &mut self,
        column: usize,
        row: &[Doubles],
        weight: f64,
        runtime: &Runtime,
    ) -> Result<()> {
        let (height, source) = (self.height, self.carried(column).to_vec());
        let share = (SHARE_LINES / height + 1).min(self.pivots.len());
        let shares = self.carried.chunks_mut(share * height).enumerate();
        runtime.map(shares, (share * height) as f64, |(index, carried)| {
            dispatch!(runtime.simd(), simd => {
                for (other, carried) in (index * share..).zip(carried.chunks_exact_mut(height)) {
                    lanes::add_scaled(simd, carried, -lanes::cell(row, other) * weight, &source);
                }
            });
            Ok(())
        })?;
        Ok(())
    }

    /// Appends a column's entries of some lines of held-out rows, if it carries any, and the anchors'.
    pub fn carry(&self, column: usize, lines: Range<usize>, out: &mut Vec<Doubles>) {
        let Term { rows, anchors, .. } = self.term(column);
        out.extend_from_slice(rows.get(lines).unwrap_or_default());
        out.extend_from_slice(anchors);
    }

    pub fn anchor_lines(&self) -> usize {
        self.height - self.row_lines
    }

    /// How many columns without a ridge can be in together, at most.
    pub fn rank(&self) -> usize {
        self.training.degrees_of_freedom()
    }

    /// A copy of the part that concerns `columns`, which are all out, or all in.
    pub fn block(
        &self,
        matrix: &Matrix,
        (columns, are_in): (&[usize], bool),
        runtime: &Runtime,
    ) -> Result<Block> {
        let width = columns.len().div_ceil(LANES).max(1);
        let mut triangle = lanes::zeros(columns.len() * width, "the scatter matrix")?;
        for (index, row) in triangle.chunks_exact_mut(width).enumerate() {
            let (column, earlier) = (columns[index], &columns[..index]);
            if are_in {
                let swept = &self.member(column).swept;
                lanes::pack(earlier.iter().map(|&other| lanes::cell(swept, other)), row);
                continue;
            }
            for member in &self.members {
                let coefficient = lanes::cell(&member.swept, column);
                let scatter = &self.scatter_rows[member.column];
                for (at, &other) in earlier.iter().enumerate() {
                    *lanes::cell_mut(row, at) -= coefficient * lanes::cell(scatter, other);
                }
            }
        }
        if !are_in {
            self.training.add_triangle((matrix, &self.means), columns, &mut triangle, runtime)?;
        }
        Ok(Block::new(triangle, columns.iter().map(|&column| self.pivots[column]).collect()))
    }
}
