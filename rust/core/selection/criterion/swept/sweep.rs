//! A scatter matrix `W` that is swept on the selected columns, and vectors carried along with it.
//!
//! Sweeping a column in or out (Goodnight 1979) changes every form `u' W⁻¹ v` over the selected
//! columns by `u_j v_j / p`. Here `p` is the column's pivot, which is negative on the way out, and
//! `u_j` and `v_j` are what the sweeps so far have made of the vectors' entries. So a candidate
//! costs one pass over its carried entries. Only the selected rows of `W` are held.

use fearless_simd::{dispatch, prelude::*};

use super::matrix::Matrix;
use crate::selection::criterion::lanes::{self, Doubles, LANES, splat};
use crate::{Result, Runtime, memory};

/// Rows of `W` are kept after their columns leave, if there are no more columns than this.
const MOST_REMEMBERED_COLUMNS: usize = 256;

/// Lines that one thread updates at a time.
const SHARE_LINES: usize = 8192;

/// Training rows that are centred on their own mean.
pub struct Group {
    /// How often each position occurs, from line `first` on.
    weights: Vec<Doubles>,
    first: usize,
    size: f64,
}

impl Group {
    /// `positions` are ascending.
    pub fn new(positions: &[u32]) -> Result<Self> {
        let first = positions.first().map_or(0, |&at| at as usize / LANES);
        let end = positions.last().map_or(0, |&at| at as usize / LANES + 1);
        let mut weights = lanes::zeros(end - first, "the folds")?;
        for &position in positions {
            *lanes::cell_mut(&mut weights, position as usize - first * LANES) += 1.0;
        }
        Ok(Self { weights, first, size: positions.len() as f64 })
    }

    #[inline(always)]
    fn mean<S: Simd>(&self, simd: S, column: &[Doubles]) -> f64 {
        lanes::dot(simd, &self.weights, &column[self.first..]) / self.size.max(1.0)
    }

    #[inline(always)]
    fn scatter<S: Simd>(&self, simd: S, column: &[Doubles], mean: f64) -> f64 {
        let mut sum = splat(simd, 0.0);
        for (weight, value) in self.weights.iter().zip(&column[self.first..]) {
            let centred = value.load(simd) - mean;
            sum += weight.load(simd) * centred * centred;
        }
        sum.reduce_sum()
    }
}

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
    groups: Vec<Group>,
    /// For each column, the held-out rows' entries and then the anchors'.
    carried: Vec<Doubles>,
    row_lines: usize,
    height: usize,
    /// The diagonal of the swept matrix: positive for a column that is out, negative if it is in.
    pivots: Vec<f64>,
    members: Vec<Member>,
    /// Rows of `W` itself, without the ridge; empty until needed.
    scatter_rows: Vec<Vec<Doubles>>,
}

impl Sweep {
    /// Carries the rows at `slots`, the groups' means and the products with `target`, if any.
    ///
    /// Each column's scatter, without its ridge, is added to `scatters`.
    pub fn new(
        matrix: &Matrix,
        groups: Vec<Group>,
        slots: &[u32],
        target: Option<&[Doubles]>,
        scatters: &mut [f64],
        runtime: &Runtime,
    ) -> Result<Self> {
        let row_lines = slots.len() / LANES;
        let height = row_lines + (groups.len() + 1).div_ceil(LANES);
        let mut sweep = Self {
            carried: memory::reserved(height * matrix.column_count(), "the residuals")?,
            groups,
            row_lines,
            height,
            pivots: matrix.ridges.clone(),
            members: Vec::new(),
            scatter_rows: vec![Vec::new(); matrix.column_count()],
        };
        let is_untrained = sweep.groups.iter().all(|group| group.size == 0.0);
        let mut anchors = vec![Doubles::ZERO; height - row_lines];
        let mut centred = lanes::zeros(matrix.height, "a column")?;
        if let Some(target) = target {
            dispatch!(runtime.simd(), simd => sweep.centre(simd, target, &mut centred));
        }
        for (column, total) in scatters.iter_mut().enumerate() {
            if column % (SHARE_LINES / matrix.height + 1) == 0 {
                runtime.check()?;
            }
            let (values, mut scatter) = (matrix.column(column), 0.0);
            dispatch!(runtime.simd(), simd => {
                for (index, group) in sweep.groups.iter().enumerate() {
                    let mean = group.mean(simd, values);
                    *lanes::cell_mut(&mut anchors, index) = mean;
                    scatter += group.scatter(simd, values, mean);
                }
                if target.is_some() {
                    *lanes::cell_mut(&mut anchors, 1) = lanes::dot(simd, &centred, values);
                }
            });
            let gather = |line: &[u32; LANES]| line.map(|at| lanes::cell(values, at as usize));
            sweep.carried.extend(slots.as_chunks().0.iter().map(|line| lanes::Line(gather(line))));
            sweep.carried.extend_from_slice(&anchors);
            // A class without training rows is never predicted, and must not veto a column.
            sweep.pivots[column] += if is_untrained { 1e100 } else { scatter };
            *total += scatter;
        }
        Ok(sweep)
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

    /// Writes a column less its groups' means, times how often each position trains.
    #[inline(always)]
    fn centre<S: Simd>(&self, simd: S, column: &[Doubles], out: &mut [Doubles]) {
        out.fill(Doubles::ZERO);
        for group in &self.groups {
            let mean = group.mean(simd, column);
            let values = group.weights.iter().zip(&column[group.first..]);
            for (out, (weight, value)) in out[group.first..].iter_mut().zip(values) {
                out.set(out.load(simd) + weight.load(simd) * (value.load(simd) - mean));
            }
        }
    }

    /// Writes the entries of `W` between a column and `others`. Centring one side is enough.
    fn scatter_entries(
        &self,
        matrix: &Matrix,
        column: usize,
        others: impl Iterator<Item = usize>,
        out: &mut [Doubles],
        runtime: &Runtime,
    ) -> Result<()> {
        let mut centred = lanes::zeros(matrix.height, "a column")?;
        let trained = || self.groups.iter().filter(|group| group.size > 0.0);
        let first = trained().map(|group| group.first).min().unwrap_or(0);
        let end = trained().map(|group| group.first + group.weights.len()).max().unwrap_or(0);
        dispatch!(runtime.simd(), simd => {
            self.centre(simd, matrix.column(column), &mut centred);
            for (index, other) in others.enumerate() {
                let entry = lanes::dot(simd, &centred[first..end], &matrix.column(other)[first..]);
                *lanes::cell_mut(out, index) = entry;
            }
        });
        Ok(())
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
            let mut row = lanes::zeros(count.div_ceil(LANES), "the scatter matrix")?;
            self.scatter_entries(matrix, column, 0..count, &mut row, runtime)?;
            self.scatter_rows[column] = row;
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

    /// A copy of the part that concerns `columns`, which are all in or all out.
    pub fn excerpt(
        &self,
        matrix: &Matrix,
        columns: &[usize],
        runtime: &Runtime,
    ) -> Result<Excerpt> {
        let row_lines = columns.len().div_ceil(LANES);
        let height = self.height + row_lines;
        let mut lines = lanes::zeros(columns.len() * height, "a group of columns")?;
        for (index, lines) in lines.chunks_exact_mut(height).enumerate() {
            let (column, earlier) = (columns[index], &columns[..index]);
            let (carried, row) = lines.split_at_mut(self.height);
            carried.copy_from_slice(self.carried(column));
            if self.pivots[column] < 0.0 && self.members.iter().any(|it| it.column == column) {
                let swept = &self.member(column).swept;
                lanes::pack(earlier.iter().map(|&other| lanes::cell(swept, other)), row);
            } else if index > 0 {
                self.scatter_entries(matrix, column, earlier.iter().copied(), row, runtime)?;
                for member in &self.members {
                    let coefficient = lanes::cell(&member.swept, column);
                    let scatter = &self.scatter_rows[member.column];
                    for (at, &other) in earlier.iter().enumerate() {
                        *lanes::cell_mut(row, at) -= coefficient * lanes::cell(scatter, other);
                    }
                }
            }
            *lanes::cell_mut(row, index) = self.pivots[column];
            if index % 64 == 63 {
                runtime.check()?;
            }
        }
        Ok(Excerpt { lines, height, carried_lines: self.height, row_lines: self.row_lines })
    }
}

/// A few columns of a [`Sweep`], to be flipped in order without touching the rest.
pub struct Excerpt {
    /// For each column, its carried entries and then its row of the lower triangle.
    lines: Vec<Doubles>,
    height: usize,
    carried_lines: usize,
    row_lines: usize,
}

impl Excerpt {
    pub fn term(&self, index: usize) -> Term<'_> {
        let lines = &self.lines[index * self.height..][..self.height];
        let (carried, row) = lines.split_at(self.carried_lines);
        Term::new(carried, self.row_lines, lanes::cell(row, index))
    }

    /// Brings the later columns up to date with the flip of column number `index`.
    #[inline(always)]
    pub fn eliminate<S: Simd>(&mut self, simd: S, index: usize) {
        let weight = self.term(index).weight;
        let (source, later) = self.lines[index * self.height..].split_at_mut(self.height);
        let mut entries = vec![Doubles::ZERO; self.height - self.carried_lines];
        for (other, lines) in (index + 1..).zip(later.chunks_exact_mut(self.height)) {
            let (carried, row) = lines.split_at_mut(self.carried_lines);
            let entry = lanes::cell(row, index);
            *lanes::cell_mut(&mut entries, other) = entry;
            lanes::add_scaled(simd, carried, -entry * weight, source);
            lanes::add_scaled(simd, row, -entry * weight, &entries);
        }
    }
}
