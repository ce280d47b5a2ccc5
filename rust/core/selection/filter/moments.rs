//! How much of each column's variance the target explains, in one pass over the table.
//!
//! Sums are taken about one of the column's own values, so a large offset costs no precision.

use std::ops::Range;

use fearless_simd::dispatch;

use super::numeric::read_numbers;
use super::reading_cost;
use super::sums::{Band, Strip, Sums, WHAT, sum_columns, sum_rows};
use super::vector::sum_of;
use crate::selection::table::{Block, Cells, Layout, Table, Target};
use crate::{Result, Runtime, ensure, memory};

/// The piece of a dense block that one thread sums at a time.
const STRIP_WIDTH: usize = 1024;
const BAND_ROWS: usize = 4096;

/// A sum of squares below this share of the total is rounding error.
const ROUNDING: f64 = 1e-13;

/// The sums of squares of a column's present cells.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spread {
    pub count: f64,
    pub mean: f64,
    /// About the mean.
    pub total: f64,
    /// The part that the class means, or a line through a numeric target, explain.
    pub explained: f64,
    /// Equation 2.1; with more classes, its numerator and denominator summed over all pairs.
    pub fisher_score: f64,
    /// How many parameters were fitted to explain it.
    pub freedom: usize,
}

impl Spread {
    /// Explained over unexplained, equation 2.2.
    pub fn f_ratio(&self) -> f64 {
        ratio(self.explained, self.total - self.explained, self.total)
    }

    /// The F statistic of the analysis of variance.
    pub fn f_statistic(&self) -> f64 {
        let residual_freedom = self.count - 1.0 - self.freedom as f64;
        if residual_freedom <= 0.0 {
            return 0.0;
        }
        self.f_ratio() * residual_freedom / self.freedom as f64
    }

    /// Bartlett's form of the likelihood-ratio statistic, which is chi-squared under chance.
    pub fn likelihood_ratio(&self) -> f64 {
        (self.count - 2.0 - self.freedom as f64 / 2.0) * libm::log1p(self.f_ratio())
    }
}

/// A quotient that is zero without a numerator, and infinite when only the denominator vanishes.
fn ratio(numerator: f64, denominator: f64, scale: f64) -> f64 {
    if numerator <= 0.0 {
        0.0
    } else if denominator <= ROUNDING * scale {
        f64::INFINITY
    } else {
        numerator / denominator
    }
}

/// The [`Spread`] of every column.
pub fn spreads(table: &Table, target: Target, runtime: &Runtime) -> Result<Vec<Spread>> {
    let rows = Rows::new(target, runtime)?;
    let strips = table.strips(|block| match block.layout {
        Layout::Dense { row_stride: 1, .. } | Layout::Sparse { .. } => 16,
        Layout::Dense { .. } if rows.bands.len() == 1 => STRIP_WIDTH / 4,
        Layout::Dense { .. } => STRIP_WIDTH,
    });
    let cost = 0.5 * reading_cost(table) / strips.len() as f64;
    let spreads = runtime.map_with(strips, cost, Vec::new, |values, columns| {
        let (block, first) = table.locate(columns.start);
        if let (Layout::Dense { .. }, None) = (block.layout, block.levels) {
            return rows.sum_dense(block, first..first + columns.len(), 1, runtime);
        }
        columns.map(|column| rows.sum_column(table, column, values, runtime)).collect()
    })?;
    let spreads = spreads.concat();
    for (column, spread) in spreads.iter().enumerate() {
        ensure!(
            spread.total.is_finite(),
            "column {column} of X holds infinity or numbers over 1e150"
        );
    }
    Ok(spreads)
}

/// The rows in bands, and grouped by class within each. A numeric target makes one group.
struct Rows<'a> {
    target: Target<'a>,
    sizes: Vec<usize>,
    bands: Vec<Band>,
    /// A numeric target, centred and of unit length; otherwise zeros.
    numbers: Vec<f64>,
}

impl<'a> Rows<'a> {
    fn new(target: Target<'a>, runtime: &Runtime) -> Result<Self> {
        let (row_count, groups) = match target {
            Target::Classes { labels, count } => (labels.len(), count),
            Target::Numbers(values) => (values.len(), 1),
        };
        let numbers = memory::zeroed(row_count, "the target")?;
        let mut rows = Self { target, sizes: Vec::new(), bands: Vec::new(), numbers };
        if let Target::Numbers(values) = target {
            let mean = sum_of(values, |y| y) / row_count as f64;
            let length = sum_of(values, |y| (y - mean) * (y - mean)).sqrt();
            ensure!(length.is_normal(), "y holds numbers too large or too small to square");
            rows.numbers.iter_mut().zip(values).for_each(|(out, y)| *out = (y - mean) / length);
        }
        // With many classes, longer bands keep their sums smaller than their cells.
        let height = BAND_ROWS.max(64 * groups);
        let band =
            |top| Ok(Band::new(top..row_count.min(top + height), groups, |row| rows.group(row)));
        let cost = 2.0 * height.min(row_count) as f64;
        rows.bands = runtime.map((0..row_count).step_by(height), cost, band)?;
        let size = |at| rows.bands.iter().map(|band| band.starts[at + 1] - band.starts[at]).sum();
        rows.sizes = (0..groups).map(size).collect();
        Ok(rows)
    }

    fn group(&self, row: usize) -> usize {
        match self.target {
            Target::Classes { labels, .. } => labels[row] as usize,
            Target::Numbers(_) => 0,
        }
    }

    /// Sums neighbouring columns of a dense block, whose numbers took `parameters` to make.
    fn sum_dense(
        &self,
        block: &Block,
        columns: Range<usize>,
        parameters: usize,
        runtime: &Runtime,
    ) -> Result<Vec<Spread>> {
        let Layout::Dense { row_stride, column_stride } = block.layout else {
            unreachable!("the block is dense");
        };
        let (width, vectors) = (columns.len(), columns.len().div_ceil(8));
        let row_count = self.sizes.iter().sum();
        let mut origins = Vec::from_iter(columns.clone().map(|at| origin(block, at, row_count)));
        origins.resize(8 * vectors, 0.0);
        let strip = Strip { cells: block.cells, row_stride, column_stride, columns, origins };
        let cost = 0.4 * (self.bands[0].order.len() * width) as f64;
        let bands = runtime.map(&self.bands, cost, |band| {
            let mut sums = memory::filled(Sums::default(), self.sizes.len() * vectors, WHAT)?;
            let numbers = &self.numbers[band.top..];
            if block.row_major_stride().is_some() {
                dispatch!(runtime.simd(), simd => sum_rows(simd, &strip, band, numbers, &mut sums))?;
            } else {
                dispatch!(runtime.simd(), simd => sum_columns(simd, &strip, band, numbers, &mut sums))?;
            }
            Ok(sums)
        })?;
        let mut groups = Vec::new();
        let spread = |column: usize| {
            let total = |group: usize| {
                let lanes = bands.iter().map(|sums| &sums[group * vectors + column / 8]);
                let sums = lanes.map(|sums| sums.reduce(|lanes| lanes[column % 8]));
                sums.fold(Sums::default(), Sums::merge)
            };
            groups.clear();
            groups.extend((0..self.sizes.len()).map(total));
            self.spread(&groups, strip.origins[column], parameters)
        };
        Ok((0..width).map(spread).collect())
    }

    /// Sums a sparse column or one of categories. `values` is scratch space.
    fn sum_column(
        &self,
        table: &Table,
        column: usize,
        values: &mut Vec<f64>,
        runtime: &Runtime,
    ) -> Result<Spread> {
        if let Some((rows, values)) = table.mostly_zero(column) {
            return Ok(self.sum_sparse(rows, &values));
        }
        if values.is_empty() {
            *values = memory::zeroed(table.row_count(), "a column")?;
        }
        let parameters = read_numbers(table, self.target, column, values)?;
        let layout = Layout::Dense { row_stride: 1, column_stride: 0 };
        let block = Block { cells: Cells::F64(values), layout, width: 1, levels: None };
        Ok(self.sum_dense(&block, 0..1, parameters, runtime)?[0])
    }

    fn sum_sparse(&self, rows: &[u32], values: &[f64]) -> Spread {
        let zeros = |&size: &usize| Sums { count: size as f64, ..Sums::default() };
        let mut groups: Vec<Sums<f64>> = self.sizes.iter().map(zeros).collect();
        for (&row, &value) in rows.iter().zip(values) {
            let sums = &mut groups[self.group(row as usize)];
            if value.is_nan() {
                sums.count -= 1.0;
                sums.unmatched += self.numbers[row as usize];
            } else {
                sums.values += value;
                sums.squares += value * value;
                sums.products += value * self.numbers[row as usize];
            }
        }
        self.spread(&groups, 0.0, 1)
    }

    /// Finishes a column whose numbers took `parameters` to make.
    fn spread(&self, groups: &[Sums<f64>], origin: f64, parameters: usize) -> Spread {
        let all = groups.iter().copied().fold(Sums::default(), Sums::merge);
        let mean = all.values / all.count.max(1.0);
        let total =
            if all.squares.is_finite() { all.squares_about_mean().max(0.0) } else { f64::INFINITY };
        let spread = Spread { count: all.count, mean: origin + mean, total, ..Spread::default() };
        if let Target::Numbers(_) = self.target {
            let product = all.products + mean * all.unmatched;
            return Spread { explained: product * product, freedom: parameters, ..spread };
        }
        let classes = groups.iter().filter(|class| class.count > 0.0);
        let count = classes.clone().count();
        let class_mean = |class: &Sums<f64>| class.values / class.count;
        let centre = classes.clone().map(class_mean).sum::<f64>() / count as f64;
        let (mut explained, mut gaps, mut variances) = (0.0, 0.0, 0.0);
        for class in classes {
            explained += class.count * (class_mean(class) - mean) * (class_mean(class) - mean);
            gaps += (class_mean(class) - centre) * (class_mean(class) - centre);
            variances += class.squares_about_mean() / class.count;
        }
        // Over all pairs of classes, squared gaps sum to `count` times those from the centre.
        let pairs_of_each = count.max(2) - 1;
        let fisher_score = ratio(count as f64 * gaps, pairs_of_each as f64 * variances, gaps);
        Spread { explained, fisher_score, freedom: parameters + pairs_of_each - 1, ..spread }
    }
}

/// The first finite value of a column.
fn origin(block: &Block, column: usize, row_count: usize) -> f64 {
    let cell = |row| {
        let mut value = [0.0];
        block.read_rows(column, row..row + 1, &mut value);
        value[0]
    };
    (0..row_count).map(cell).find(|value| value.is_finite()).unwrap_or(0.0)
}
