//! The scatter matrix `W` of some training rows, computed a part at a time.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};

use super::gram;
use super::matrix::Matrix;
use crate::selection::criterion::lanes::{self, Doubles, LANES, splat};
use crate::{Result, Runtime};

/// Training rows that are centred on their own mean.
struct Group {
    /// How often each position of `lines` occurs.
    weights: Vec<Doubles>,
    lines: Range<usize>,
    size: f64,
}

/// Groups of training rows, whose scatters are pooled.
pub struct Training {
    groups: Vec<Group>,
    /// The lines of a column that hold all of their rows.
    lines: Range<usize>,
}

impl Group {
    fn new(positions: &[u32]) -> Result<Self> {
        let first = positions.first().map_or(0, |&at| at as usize / LANES);
        let end = positions.last().map_or(0, |&at| at as usize / LANES + 1);
        let mut weights = lanes::zeros(end - first, "the folds")?;
        for &position in positions {
            *lanes::cell_mut(&mut weights, position as usize - first * LANES) += 1.0;
        }
        Ok(Self { weights, lines: first..end, size: positions.len() as f64 })
    }

    #[inline(always)]
    fn mean<S: Simd>(&self, simd: S, column: &[Doubles]) -> f64 {
        lanes::dot(simd, &self.weights, &column[self.lines.start..]) / self.size.max(1.0)
    }
}

impl Training {
    /// Each group is a list of ascending positions.
    pub fn new<'a>(groups: impl IntoIterator<Item = &'a [u32]>) -> Result<Self> {
        let groups: Vec<Group> = groups.into_iter().map(Group::new).collect::<Result<_>>()?;
        let spans = || groups.iter().map(|group| &group.lines).filter(|lines| !lines.is_empty());
        let first = spans().map(|lines| lines.start).min().unwrap_or(0);
        let end = spans().map(|lines| lines.end).max().unwrap_or(0);
        Ok(Self { groups, lines: first..end })
    }

    pub fn group_count(&self) -> usize {
        self.groups.len()
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// Unbounded if there are no rows, as such a class vetoes no column.
    pub fn degrees_of_freedom(&self) -> usize {
        let free = self.groups.iter().map(|group| (group.size as usize).saturating_sub(1));
        if self.is_empty() { usize::MAX } else { free.sum() }
    }

    /// Writes each group's mean of a column, and returns the column's scatter about them.
    #[inline(always)]
    pub fn summarise<S: Simd>(&self, simd: S, column: &[Doubles], means: &mut [Doubles]) -> f64 {
        let mut scatter = splat(simd, 0.0);
        for (index, group) in self.groups.iter().enumerate() {
            let mean = group.mean(simd, column);
            *lanes::cell_mut(means, index) = mean;
            for (weight, value) in group.weights.iter().zip(&column[group.lines.start..]) {
                let centred = value.load(simd) - mean;
                scatter += weight.load(simd) * centred * centred;
            }
        }
        scatter.reduce_sum()
    }

    /// Writes `lines` of a column less its groups' means, times how often each position trains.
    #[inline(always)]
    fn centre<S: Simd>(
        &self,
        simd: S,
        (column, means): (&[Doubles], &[f64]),
        lines: &Range<usize>,
        out: &mut [Doubles],
    ) {
        out[..lines.len()].fill(Doubles::ZERO);
        for (group, &mean) in self.groups.iter().zip(means) {
            for line in group.lines.start.max(lines.start)..group.lines.end.min(lines.end) {
                let weight = group.weights[line - group.lines.start].load(simd);
                let out = &mut out[line - lines.start];
                out.set(out.load(simd) + weight * (column[line].load(simd) - mean));
            }
        }
    }

    /// The pooled products of some values with each column. Centring one side is enough.
    pub fn products(
        &self,
        values: &[Doubles],
        matrix: &Matrix,
        runtime: &Runtime,
    ) -> Result<Vec<Doubles>> {
        let mut centred = lanes::zeros(self.lines.len(), "a column")?;
        let mut products = lanes::zeros(matrix.column_count().div_ceil(LANES), "the scatter")?;
        dispatch!(runtime.simd(), simd => {
            let mut means = Vec::with_capacity(self.groups.len());
            for group in &self.groups {
                means.push(group.mean(simd, values));
            }
            self.centre(simd, (values, &means), &self.lines, &mut centred);
            for column in 0..matrix.column_count() {
                let other = &matrix.column(column)[self.lines.start..];
                *lanes::cell_mut(&mut products, column) = lanes::dot(simd, &centred, other);
                lanes::check_now_and_then(column, centred.len(), runtime)?;
            }
            Ok(products)
        })
    }

    /// Adds to each row of `triangle` the entries of `W` between that column and the earlier ones.
    pub fn add_triangle(
        &self,
        (matrix, means): (&Matrix, &[f64]),
        columns: &[usize],
        triangle: &mut [Doubles],
        runtime: &Runtime,
    ) -> Result<()> {
        let values: Vec<&[Doubles]> = columns.iter().map(|&it| matrix.column(it)).collect();
        let centred = |index: usize, lines: Range<usize>, out: &mut [Doubles]| {
            let means = &means[columns[index] * self.groups.len()..];
            dispatch!(runtime.simd(), simd => self.centre(simd, (values[index], means), &lines, out));
        };
        gram::add_triangle(triangle, &centred, (&values, self.lines.clone()), runtime)
    }
}
