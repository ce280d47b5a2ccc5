//! The rows of one machine, read from columns that keep each class apart.

use fearless_simd::Level;

use super::design::Design;
use crate::selection::filter::vector::Vector;
use crate::{Result, Runtime, memory};

const WHAT: &str = "the SVM's rows";

/// A stored cell of a sparse vector costs about as much as this many of a dense one.
const DENSE_CELLS_OF_A_SPARSE: usize = 4;

/// The rows of one class, and then those of another if there are classes.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    columns: &'a [Vec<Vector>],
    first: usize,
    second: Option<usize>,
    /// How many rows are of the first class.
    pub split: usize,
    pub count: usize,
    pub level: Level,
}

impl<'a> Rows<'a> {
    pub fn new(design: &'a Design, first: usize, second: Option<usize>) -> Self {
        let split = design.class_sizes[first];
        let count = split + second.map_or(0, |class| design.class_sizes[class]);
        Self { columns: &design.columns, first, second, split, count, level: design.level }
    }

    /// The `count` rows of columns that have one part each.
    pub fn whole(columns: &'a [Vec<Vector>], count: usize, level: Level) -> Self {
        Self { columns, first: 0, second: None, split: count, count, level }
    }

    /// A column's parts, each with the row at which it starts.
    fn parts(self, column: usize) -> impl Iterator<Item = (usize, &'a Vector)> {
        let parts = &self.columns[column];
        let second = self.second.map(|class| (self.split, &parts[class]));
        [(0, &parts[self.first])].into_iter().chain(second)
    }

    /// What a pass over some columns costs, in dense cells.
    pub fn weight_of(self, columns: &[usize]) -> usize {
        let weight = |(_, part): (_, &Vector)| match part {
            Vector::Dense(values) => values.len(),
            Vector::Sparse { values, .. } => DENSE_CELLS_OF_A_SPARSE * values.len(),
        };
        columns.iter().flat_map(|&column| self.parts(column)).map(weight).sum()
    }

    pub fn dot(self, column: usize, other: &[f64]) -> f64 {
        self.parts(column).map(|(start, part)| part.dot(self.level, &other[start..])).sum()
    }

    pub fn add_to(self, column: usize, out: &mut [f64], factor: f64) {
        for (start, part) in self.parts(column) {
            part.add_to(self.level, &mut out[start..], factor);
        }
    }

    /// Visits a column's cell in each of the ascending `chosen` rows, with its place among them.
    #[inline(always)]
    pub fn for_each_cell(self, column: usize, chosen: &[usize], mut visit: impl FnMut(usize, f64)) {
        let split = chosen.partition_point(|&row| row < self.split);
        for ((start, part), places) in self.parts(column).zip([0..split, split..chosen.len()]) {
            places.for_each(|place| visit(place, part.get(chosen[place] - start)));
        }
    }

    /// Some columns at the ascending `chosen` rows.
    pub fn select(
        self,
        columns: &[usize],
        chosen: &[usize],
        runtime: &Runtime,
    ) -> Result<Vec<Vector>> {
        let mut places = memory::filled(None, self.count, WHAT)?;
        chosen.iter().zip(0..).for_each(|(&row, place)| places[row] = Some(place));
        runtime.map(columns, chosen.len() as f64, |&column| {
            if let Vector::Dense(_) = self.columns[column][self.first] {
                let mut values = memory::zeroed(chosen.len(), WHAT)?;
                self.for_each_cell(column, chosen, |place, value| values[place] = value);
                return Ok(Vector::Dense(values));
            }
            let (mut rows, mut values) = (Vec::new(), Vec::new());
            for (start, part) in self.parts(column) {
                part.for_each(|row, value| {
                    rows.extend(places[start + row]);
                    values.extend(places[start + row].map(|_: u32| value));
                });
            }
            Ok(Vector::Sparse { rows, values })
        })
    }

    /// Each row as a vector over `columns`: sparse if that makes a pass cheaper.
    pub fn transpose(self, columns: &[usize], runtime: &Runtime) -> Result<Vec<Vector>> {
        let (weight, cells) = (self.weight_of(columns), self.count * columns.len());
        memory::require(weight.min(cells) * size_of::<f64>(), WHAT)?;
        if 2 * weight > cells {
            let all = Vec::from_iter(0..self.count);
            let bands = runtime.map(all.chunks(32), 32.0 * columns.len() as f64, |chosen| {
                let mut band = vec![vec![0.0; columns.len()]; chosen.len()];
                for (at, &column) in columns.iter().enumerate() {
                    self.for_each_cell(column, chosen, |place, value| band[place][at] = value);
                }
                Ok(band)
            })?;
            return Ok(bands.into_iter().flatten().map(Vector::Dense).collect());
        }
        let mut lines = memory::filled((Vec::new(), Vec::new()), self.count, WHAT)?;
        for (at, &column) in (0..).zip(columns) {
            runtime.check()?;
            for (start, part) in self.parts(column) {
                part.for_each(|row, value| {
                    lines[start + row].0.push(at);
                    lines[start + row].1.push(value);
                });
            }
        }
        Ok(lines.into_iter().map(|(rows, values)| Vector::Sparse { rows, values }).collect())
    }
}
