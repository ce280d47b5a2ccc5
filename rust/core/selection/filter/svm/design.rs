//! The table as the matrix that the machines are fitted to.
//!
//! A missing number stands at its column's mean, and a category has a column for each level. Dense
//! columns are centred, which the unpenalised bias absorbs. The rows of each class are kept apart,
//! so that every pair of classes reads the same copy.

use std::ops::Range;

use fearless_simd::Level;

use crate::selection::filter::binning::pooled_codes;
use crate::selection::filter::vector::Vector;
use crate::selection::table::{Table, Target};
use crate::{Result, Runtime, ensure, memory};

const WHAT: &str = "the copy of X that the SVM is fitted to";

pub struct Design {
    /// For each column, its part in each class. A numeric target makes one class.
    pub columns: Vec<Vec<Vector>>,
    /// The columns of each feature.
    pub features: Vec<Range<usize>>,
    pub class_sizes: Vec<usize>,
    pub level: Level,
}

/// Where each row of the table goes: its class, and its place there.
struct Places {
    of_rows: Vec<(u32, u32)>,
    class_sizes: Vec<usize>,
}

impl Design {
    pub fn new(
        table: &Table,
        target: Target,
        standardize: bool,
        runtime: &Runtime,
    ) -> Result<Self> {
        if table.is_dense() {
            memory::require(table.cell_count().saturating_mul(size_of::<f64>()), WHAT)?;
        }
        let places = Places::new(target)?;
        let (all, cost) = (0..table.column_count(), 4.0 * table.row_count() as f64);
        let encoded = runtime.map(all, cost, |column| places.encode(table, column, standardize))?;
        let (mut columns, mut features) = (Vec::new(), Vec::new());
        for encoded in encoded {
            features.push(columns.len()..columns.len() + encoded.len());
            columns.extend(encoded);
        }
        Ok(Self { columns, features, class_sizes: places.class_sizes, level: runtime.simd() })
    }

    pub fn row_count(&self) -> usize {
        self.class_sizes.iter().sum()
    }

    /// The two classes of each machine.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        let count = self.class_sizes.len();
        (0..count).flat_map(move |first| (first + 1..count).map(move |second| (first, second)))
    }

    /// The Euclidean length of a feature's cells.
    pub fn length(&self, feature: usize) -> f64 {
        let parts = self.columns[self.features[feature].clone()].iter().flatten();
        parts.flat_map(Vector::values).map(|value| value * value).sum::<f64>().sqrt()
    }
}

impl Places {
    fn new(target: Target) -> Result<Self> {
        let (row_count, labels, count) = match target {
            Target::Classes { labels, count } => (labels.len(), labels, count),
            Target::Numbers(values) => (values.len(), &[][..], 1),
        };
        let mut class_sizes = vec![0; count];
        let mut of_rows = memory::reserved(row_count, WHAT)?;
        for row in 0..row_count {
            let class = labels.get(row).copied().unwrap_or(0);
            of_rows.push((class, class_sizes[class as usize] as u32));
            class_sizes[class as usize] += 1;
        }
        Ok(Self { of_rows, class_sizes })
    }

    fn encode(&self, table: &Table, column: usize, standardize: bool) -> Result<Vec<Vec<Vector>>> {
        let row_count = table.row_count();
        let (rows, mut values) = match table.mostly_zero(column) {
            Some((rows, values)) => (Some(rows), values),
            None => {
                let mut values = memory::zeroed(row_count, WHAT)?;
                table.read(column, &mut values);
                (None, values)
            }
        };
        if let Some(levels) = table.levels(column) {
            let (codes, levels) = pooled_codes(&values, levels)?;
            let indicator = |level| {
                self.sparse(
                    (0..)
                        .zip(&codes)
                        .filter(|&(_, &code)| code == level)
                        .map(|(row, _)| (row, 1.0)),
                )
            };
            return Ok((0..levels as u32).map(indicator).collect());
        }
        let (mean, deviation) = mean_and_deviation(&values, row_count);
        ensure!(deviation < 1e100, "column {column} of X holds infinity or numbers over 1e100");
        let scale = if standardize && deviation > 0.0 { deviation.recip() } else { 1.0 };
        let centre = if rows.is_some() { 0.0 } else { mean };
        values.iter_mut().for_each(|x| *x = (if x.is_nan() { mean } else { *x } - centre) * scale);
        Ok(vec![match rows {
            Some(rows) => self.sparse(rows.iter().copied().zip(values)),
            None => self.dense(&values)?,
        }])
    }

    fn dense(&self, values: &[f64]) -> Result<Vec<Vector>> {
        let parts = self.class_sizes.iter().map(|&size| memory::reserved(size, WHAT));
        let mut parts = parts.collect::<Result<Vec<_>>>()?;
        self.of_rows.iter().zip(values).for_each(|(&(class, _), &x)| parts[class as usize].push(x));
        Ok(parts.into_iter().map(Vector::Dense).collect())
    }

    fn sparse(&self, entries: impl Iterator<Item = (u32, f64)>) -> Vec<Vector> {
        let mut parts = vec![(Vec::new(), Vec::new()); self.class_sizes.len()];
        for (row, value) in entries {
            let (class, place) = self.of_rows[row as usize];
            parts[class as usize].0.push(place);
            parts[class as usize].1.push(value);
        }
        parts.into_iter().map(|(rows, values)| Vector::Sparse { rows, values }).collect()
    }
}

/// Of a column that holds `values` and otherwise zeros, with missing cells at the mean.
fn mean_and_deviation(values: &[f64], row_count: usize) -> (f64, f64) {
    let present = || values.iter().copied().filter(|value| !value.is_nan());
    let zeros = (row_count - values.len()) as f64;
    // Summing about one of the values makes the mean of a constant column exact.
    let origin = if zeros > 0.0 { 0.0 } else { present().next().unwrap_or(0.0) };
    let count = (zeros + present().count() as f64).max(1.0);
    let mean = origin + present().map(|value| value - origin).sum::<f64>() / count;
    let squares = present().map(|value| (value - mean) * (value - mean)).sum::<f64>();
    (mean, ((squares + zeros * mean * mean) / row_count as f64).sqrt())
}

/// The rows of one machine: those of one class, and then those of another if there are classes.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    design: &'a Design,
    first: usize,
    second: Option<usize>,
}

impl<'a> Rows<'a> {
    pub fn new(design: &'a Design, first: usize, second: Option<usize>) -> Self {
        Self { design, first, second }
    }

    pub fn level(self) -> Level {
        self.design.level
    }

    /// How many rows are of the first class.
    pub fn split(self) -> usize {
        self.design.class_sizes[self.first]
    }

    pub fn count(self) -> usize {
        self.split() + self.second.map_or(0, |class| self.design.class_sizes[class])
    }

    /// A column's parts, each with the row at which it starts.
    fn parts(self, column: usize) -> impl Iterator<Item = (usize, &'a Vector)> {
        let parts = &self.design.columns[column];
        [(0, &parts[self.first])]
            .into_iter()
            .chain(self.second.map(|at| (self.split(), &parts[at])))
    }

    /// How many cells of a column are stored.
    pub fn stored(self, column: usize) -> usize {
        self.parts(column).map(|(_, part)| part.values().len()).sum()
    }

    pub fn dot(self, column: usize, other: &[f64]) -> f64 {
        self.parts(column).map(|(start, part)| part.dot(self.level(), &other[start..])).sum()
    }

    pub fn add_to(self, column: usize, out: &mut [f64], factor: f64) {
        for (start, part) in self.parts(column) {
            part.add_to(self.level(), &mut out[start..], factor);
        }
    }

    pub fn cell(self, column: usize, row: usize) -> f64 {
        let (class, start) = match self.second {
            Some(second) if row >= self.split() => (second, self.split()),
            _ => (self.first, 0),
        };
        let part = &self.design.columns[column][class];
        match part {
            Vector::Dense(values) => values[row - start],
            Vector::Sparse { rows, values } => {
                rows.binary_search(&((row - start) as u32)).map_or(0.0, |at| values[at])
            }
        }
    }

    /// A column at some ascending rows. `places` has the place of each among them, or `u32::MAX`.
    pub fn select(self, column: usize, chosen: &[usize], places: &[u32]) -> Vector {
        let (mut kept_rows, mut kept_values) = (Vec::new(), Vec::new());
        for (start, part) in self.parts(column) {
            let Vector::Sparse { rows, values } = part else {
                return Vector::Dense(chosen.iter().map(|&row| self.cell(column, row)).collect());
            };
            for (&row, &value) in rows.iter().zip(values) {
                if places[start + row as usize] != u32::MAX {
                    kept_rows.push(places[start + row as usize]);
                    kept_values.push(value);
                }
            }
        }
        Vector::Sparse { rows: kept_rows, values: kept_values }
    }
}
