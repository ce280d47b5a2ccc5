//! The scatter matrix `W` of some training rows, computed a part at a time.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};

use super::matrix::Matrix;
use crate::selection::criterion::lanes::{self, Doubles, LANES, splat};
use crate::{Result, Runtime};

/// This many lines of this many centred columns stay in the first-level cache.
const TILE_LINES: usize = 32;
const PANEL_COLUMNS: usize = 16;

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

    /// Each group's mean of a column.
    #[inline(always)]
    fn extend_means<S: Simd>(&self, simd: S, column: &[Doubles], means: &mut Vec<f64>) {
        for group in &self.groups {
            means.push(group.mean(simd, column));
        }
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
        out.fill(Doubles::ZERO);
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
        let mut means = Vec::new();
        dispatch!(runtime.simd(), simd => {
            self.extend_means(simd, values, &mut means);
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
        matrix: &Matrix,
        columns: &[usize],
        triangle: &mut [Doubles],
        runtime: &Runtime,
    ) -> Result<()> {
        let width = columns.len().div_ceil(LANES).max(1);
        let panels = triangle.chunks_mut(PANEL_COLUMNS * width).enumerate();
        let cost = (PANEL_COLUMNS * columns.len() * self.lines.len()) as f64 / 8.0;
        runtime.map(panels, cost, |(index, rows)| {
            let (first, count) = (index * PANEL_COLUMNS, rows.len() / width);
            let mut means = Vec::new();
            let mut tile = vec![[Doubles::ZERO; TILE_LINES]; count.next_multiple_of(4)];
            dispatch!(runtime.simd(), simd => for &column in &columns[first..first + count] {
                self.extend_means(simd, matrix.column(column), &mut means);
            });
            for start in self.lines.clone().step_by(TILE_LINES) {
                let lines = start..self.lines.end.min(start + TILE_LINES);
                dispatch!(runtime.simd(), simd => {
                    let panel = columns[first..].iter().zip(means.chunks(self.groups.len()));
                    for ((&column, means), out) in panel.zip(&mut tile) {
                        self.centre(simd, (matrix.column(column), means), &lines, out);
                    }
                    for (at, &other) in columns[..first + count - 1].iter().enumerate() {
                        let other = &matrix.column(other)[lines.clone()];
                        let rows = rows.chunks_mut(4 * width).zip(tile.as_chunks().0);
                        for (quarter, (rows, tile)) in rows.enumerate() {
                            let sums = four_dots(simd, tile, other);
                            for (row, (entries, sum)) in rows.chunks_mut(width).zip(sums).enumerate() {
                                if at < first + 4 * quarter + row {
                                    *lanes::cell_mut(entries, at) += sum;
                                }
                            }
                        }
                    }
                });
                if columns.len() > PANEL_COLUMNS {
                    runtime.check()?;
                }
            }
            Ok(())
        })?;
        Ok(())
    }
}

#[inline(always)]
fn four_dots<S: Simd>(simd: S, tile: &[[Doubles; TILE_LINES]; 4], other: &[Doubles]) -> [f64; 4] {
    let mut sums = [splat(simd, 0.0); 4];
    for (line, other) in other.iter().take(TILE_LINES).enumerate() {
        for (sum, column) in sums.iter_mut().zip(tile) {
            *sum += column[line].load(simd) * other.load(simd);
        }
    }
    [sums[0].reduce_sum(), sums[1].reduce_sum(), sums[2].reduce_sum(), sums[3].reduce_sum()]
}
