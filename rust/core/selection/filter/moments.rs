//! How much of each column's variance the target explains, in one pass over the table.
//!
//! Sums are taken about one of the column's own values, so a large offset costs no precision.

use std::ops::Range;

use fearless_simd::{Simd, dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;

use super::numeric::read_numbers;
use super::vector::sum_lanes;
use crate::selection::table::{Block, Table, Target, Tile};
use crate::{Result, Runtime, ensure, memory};

/// The piece of a row-major table that one thread sums at a time.
const STRIP_WIDTH: usize = 1024;
const BAND_ROWS: usize = 4096;

/// Rows of one class that are added up before their sums are stored.
const ROWS_AT_ONCE: usize = 4;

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
    let rows = Rows::new(target)?;
    let by_rows = |block: &Block| block.row_major_stride().is_some() && block.levels.is_none();
    let strips = table.strips(|block| if by_rows(block) { STRIP_WIDTH } else { 8 });
    let cost = 0.5 * table.cell_count() as f64 / strips.len() as f64;
    let spreads = runtime.map_with(strips, cost, Vec::new, |values, columns| {
        if by_rows(table.locate(columns.start).0) {
            return rows.sum_strip(table, columns, runtime);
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

/// Sums over the present cells of one group of rows, of one column or in lanes of eight.
#[derive(Clone, Copy, Default)]
struct Sums<T> {
    count: T,
    values: T,
    squares: T,
    /// With a numeric target.
    products: T,
    /// Of a numeric target, beside the missing cells.
    unmatched: T,
}

impl Sums<[f64; 8]> {
    /// Adds eight deviations, of which NaN ones are missing, and the target beside each.
    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, deviations: f64x8<S>, target: f64x8<S>) {
        let (zero, one) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 1.0));
        let is_missing = deviations.is_nan();
        let deviations = is_missing.select(zero, deviations);
        let load = f64x8::load_array;
        self.count = (load(simd, self.count) + is_missing.select(zero, one)).to_array();
        self.values = (load(simd, self.values) + deviations).to_array();
        self.squares = (load(simd, self.squares) + deviations * deviations).to_array();
        self.products = (load(simd, self.products) + deviations * target).to_array();
        self.unmatched = (load(simd, self.unmatched) + is_missing.select(target, zero)).to_array();
    }

    #[inline(always)]
    fn reduce(&self, to_one: impl Fn([f64; 8]) -> f64) -> Sums<f64> {
        Sums {
            count: to_one(self.count),
            values: to_one(self.values),
            squares: to_one(self.squares),
            products: to_one(self.products),
            unmatched: to_one(self.unmatched),
        }
    }
}

impl Sums<f64> {
    fn merge(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            values: self.values + other.values,
            squares: self.squares + other.squares,
            products: self.products + other.products,
            unmatched: self.unmatched + other.unmatched,
        }
    }

    fn squares_about_mean(&self) -> f64 {
        self.squares - self.values * self.values / self.count.max(1.0)
    }
}

/// The rows, grouped by class. A numeric target makes one group.
struct Rows<'a> {
    target: Target<'a>,
    /// The rows of each group in turn.
    order: Vec<u32>,
    sizes: Vec<usize>,
    /// A numeric target, centred and of unit length; otherwise zeros.
    numbers: Vec<f64>,
}

impl<'a> Rows<'a> {
    fn new(target: Target<'a>) -> Result<Self> {
        let (row_count, groups) = match target {
            Target::Classes { labels, count } => (labels.len(), count),
            Target::Numbers(values) => (values.len(), 1),
        };
        let mut rows = Self {
            target,
            order: memory::reserved(row_count, "the order of the rows")?,
            sizes: vec![0; groups],
            numbers: memory::zeroed(row_count + 8, "the target")?,
        };
        rows.order.extend(0..row_count as u32);
        match target {
            Target::Classes { labels, .. } => {
                rows.order.sort_by_key(|&row| labels[row as usize]);
                labels.iter().for_each(|&label| rows.sizes[label as usize] += 1);
            }
            Target::Numbers(values) => {
                let mean = values.iter().sum::<f64>() / row_count as f64;
                let length = values.iter().map(|y| (y - mean) * (y - mean)).sum::<f64>().sqrt();
                ensure!(length.is_normal(), "y holds numbers too large or too small to square");
                rows.numbers.iter_mut().zip(values).for_each(|(out, y)| *out = (y - mean) / length);
                rows.sizes[0] = row_count;
            }
        }
        Ok(rows)
    }

    fn group(&self, row: usize) -> usize {
        match self.target {
            Target::Classes { labels, .. } => labels[row] as usize,
            Target::Numbers(_) => 0,
        }
    }

    /// Sums neighbouring columns of a row-major block, each in its own lane.
    fn sum_strip(
        &self,
        table: &Table,
        columns: Range<usize>,
        runtime: &Runtime,
    ) -> Result<Vec<Spread>> {
        let (block, first) = table.locate(columns.start);
        let row_count = table.row_count();
        let vectors = columns.len().div_ceil(8);
        let mut origins: Vec<f64> = columns.clone().map(|column| origin(table, column)).collect();
        origins.resize(8 * vectors, 0.0);
        // With many classes, longer bands keep their sums smaller than their cells.
        let height = BAND_ROWS.max(64 * self.sizes.len());
        let cost = 0.3 * (height.min(row_count) * columns.len()) as f64;
        let bands = runtime.map((0..row_count).step_by(height), cost, |top| {
            let mut sums =
                memory::filled(Sums::default(), self.sizes.len() * vectors, "sums for each class")?;
            let band =
                Band { block, first, width: columns.len(), rows: top..row_count.min(top + height) };
            dispatch!(runtime.simd(), simd => sum_band(simd, self, &band, &origins, &mut sums));
            Ok(sums)
        })?;
        let mut groups = Vec::new();
        let spread = |column: usize| {
            groups.clear();
            groups.extend((0..self.sizes.len()).map(|group| {
                let lanes =
                    bands.iter().map(|band: &Vec<Sums<_>>| band[group * vectors + column / 8]);
                lanes
                    .map(|sums| sums.reduce(|lanes| lanes[column % 8]))
                    .fold(Sums::default(), Sums::merge)
            }));
            self.spread(&groups, origins[column], 1)
        };
        Ok((0..columns.len()).map(spread).collect())
    }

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
        let freedom = read_numbers(table, self.target, column, values)?;
        let origin = values.iter().copied().find(|value| value.is_finite()).unwrap_or(0.0);
        let groups = dispatch!(runtime.simd(), simd => sum_groups(simd, self, values, origin));
        Ok(self.spread(&groups, origin, freedom))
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
fn origin(table: &Table, column: usize) -> f64 {
    let cell = |row| {
        let mut value = [0.0];
        table.read_rows(column, &[row], &mut value);
        value[0]
    };
    (0..table.row_count()).map(cell).find(|value| value.is_finite()).unwrap_or(0.0)
}

struct Band<'a> {
    block: &'a Block<'a>,
    first: usize,
    width: usize,
    /// Places in the order by group.
    rows: Range<usize>,
}

#[simd]
fn sum_band<S: Simd>(
    simd: S,
    rows: &Rows,
    band: &Band,
    origins: &[f64],
    sums: &mut [Sums<[f64; 8]>],
) {
    let row_stride = band.block.row_major_stride().expect("a band is row-major");
    let (pitch, origins) = (origins.len(), origins.as_chunks::<8>().0);
    let mut values = vec![0.0; ROWS_AT_ONCE * pitch];
    let same_group =
        |&ours: &u32, &theirs: &u32| rows.group(ours as usize) == rows.group(theirs as usize);
    let groups = rows.order[band.rows.clone()].chunk_by(same_group);
    for members in groups.flat_map(|group| group.chunks(ROWS_AT_ONCE)) {
        let (mut lines, mut targets) = ([0; ROWS_AT_ONCE], [0.0; ROWS_AT_ONCE]);
        for (at, &row) in members.iter().enumerate() {
            lines[at] = row as usize * row_stride + band.first;
            targets[at] = rows.numbers[row as usize];
        }
        let tile = Tile { lines: &lines[..members.len()], length: band.width, stride: 1 };
        band.block.cells.copy_numbers(simd.level(), tile, &mut values, pitch);
        let sums = &mut sums[rows.group(members[0] as usize) * origins.len()..];
        for (vector, (origins, stored)) in origins.iter().zip(sums).enumerate() {
            let (origins, mut sums) = (f64x8::load_array_ref(simd, origins), *stored);
            for (at, &target) in targets[..members.len()].iter().enumerate() {
                let cells = f64x8::from_slice(simd, &values[at * pitch + 8 * vector..][..8]);
                sums.add(simd, cells - origins, f64x8::splat(simd, target));
            }
            *stored = sums;
        }
    }
}

#[simd]
fn sum_groups<S: Simd>(simd: S, rows: &Rows, values: &[f64], origin: f64) -> Vec<Sums<f64>> {
    let mut groups = Vec::with_capacity(rows.sizes.len());
    let mut start = 0;
    for &size in &rows.sizes {
        let mut sums = Sums::<[f64; 8]>::default();
        let (whole, rest) = rows.order[start..start + size].as_chunks::<8>();
        for (at, members) in whole.iter().enumerate() {
            let cells = f64x8::from_fn(simd, |lane| values[members[lane] as usize]);
            sums.add(simd, cells - origin, f64x8::from_slice(simd, &rows.numbers[8 * at..][..8]));
        }
        let cell = |lane| rest.get(lane).map_or(f64::NAN, |&row: &u32| values[row as usize]);
        let target = f64x8::from_slice(simd, &rows.numbers[8 * whole.len()..][..8]);
        sums.add(simd, f64x8::from_fn(simd, cell) - origin, target);
        groups.push(sums.reduce(sum_lanes));
        start += size;
    }
    groups
}
