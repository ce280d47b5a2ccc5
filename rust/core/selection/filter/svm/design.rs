//! The table as the matrix that the machines are fitted to.
//!
//! A missing number stands at its column's mean, and a category has a column for each level. Dense
//! columns are centred, which the unpenalised bias absorbs. The rows of each class are kept apart,
//! so that every pair of classes reads the same copy.

use std::ops::Range;

use fearless_simd::Level;

use crate::selection::filter::binning::pooled_codes;
use crate::selection::filter::vector::{Vector, sum_of};
use crate::selection::table::{Layout, Table, Target, strip_width};
use crate::{Result, Runtime, ensure, memory};

const WHAT: &str = "the copy of X that the SVM is fitted to";

/// Neighbouring columns share cache lines, so a few are read together, within this limit.
const CELLS_OF_A_STRIP: usize = 1 << 21;

/// A column's part in each class.
type Column = Vec<Vector>;

pub struct Design {
    pub columns: Vec<Column>,
    /// The columns of each feature.
    pub features: Vec<Range<usize>>,
    /// A numeric target makes one class.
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
        let row_count = table.row_count();
        let strips = table.strips(|block| match block.layout {
            Layout::Dense { .. } => (CELLS_OF_A_STRIP / row_count).clamp(1, strip_width(row_count)),
            Layout::Sparse { .. } => 1,
        });
        let cost = 3.0 * table.cell_count() as f64 / strips.len() as f64;
        let encoded =
            runtime.map(strips, cost, |strip| places.encode(table, strip, standardize))?;
        let (mut columns, mut features) = (Vec::new(), Vec::new());
        for encoded in encoded.into_iter().flatten() {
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
        parts.map(|part| part.square(self.level)).sum::<f64>().sqrt()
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

    /// The columns of each feature in a strip.
    fn encode(
        &self,
        table: &Table,
        strip: Range<usize>,
        standardize: bool,
    ) -> Result<Vec<Vec<Column>>> {
        if let Some((rows, mut values)) = table.mostly_zero(strip.start) {
            self.scale(&mut values, strip.start, standardize)?;
            return Ok(vec![vec![self.sparse(rows.iter().copied().zip(values))]]);
        }
        let mut cells = memory::zeroed(strip.len() * table.row_count(), WHAT)?;
        table.read_columns(&Vec::from_iter(strip.clone()), None, &mut cells)?;
        let encode = |(values, column): (&mut [f64], usize)| {
            if let Some(levels) = table.levels(column) {
                return self.indicators(values, levels);
            }
            self.scale(values, column, standardize)?;
            Ok(vec![self.dense(values)?])
        };
        cells.chunks_exact_mut(table.row_count()).zip(strip).map(encode).collect()
    }

    fn indicators(&self, codes: &[f64], levels: usize) -> Result<Vec<Column>> {
        let (codes, levels) = pooled_codes(codes, levels)?;
        let mut members = vec![Vec::new(); levels];
        (0..).zip(codes).for_each(|(row, code)| members[code as usize].push(row));
        Ok(members.iter().map(|rows| self.sparse(rows.iter().map(|&row| (row, 1.0)))).collect())
    }

    /// Fills the gaps in the stored values of a column, and centres them if they are all of it.
    fn scale(&self, values: &mut [f64], column: usize, standardize: bool) -> Result<()> {
        let (mean, deviation) = mean_and_deviation(values, self.of_rows.len());
        ensure!(deviation < 1e100, "column {column} of X holds infinity or numbers over 1e100");
        let scale = if standardize && deviation > 0.0 { deviation.recip() } else { 1.0 };
        let centre = if values.len() < self.of_rows.len() { 0.0 } else { mean };
        values.iter_mut().for_each(|x| *x = (if x.is_nan() { mean } else { *x } - centre) * scale);
        Ok(())
    }

    fn dense(&self, values: &[f64]) -> Result<Column> {
        let parts = self.class_sizes.iter().map(|&size| memory::reserved(size, WHAT));
        let mut parts = parts.collect::<Result<Vec<_>>>()?;
        self.of_rows.iter().zip(values).for_each(|(&(class, _), &x)| parts[class as usize].push(x));
        Ok(parts.into_iter().map(Vector::Dense).collect())
    }

    fn sparse(&self, entries: impl Iterator<Item = (u32, f64)>) -> Column {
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
    let sum =
        |term: &dyn Fn(f64) -> f64| sum_of(values, |x| if x.is_nan() { 0.0 } else { term(x) });
    let zeros = (row_count - values.len()) as f64;
    // Summing about one of the values makes the mean of a constant column exact.
    let origin = values.iter().copied().find(|x| zeros == 0.0 && !x.is_nan()).unwrap_or(0.0);
    let mean = origin + sum(&|x| x - origin) / (zeros + sum(&|_| 1.0)).max(1.0);
    let squares = sum(&|x| (x - mean) * (x - mean)) + zeros * mean * mean;
    (mean, (squares / row_count as f64).sqrt())
}
