//! The vector kernels that sum a band of a dense block, class by class.

use std::ops::Range;

use fearless_simd::{Simd, f64x8, prelude::*};
use fearless_simd_macros::simd;

use super::aligned::Aligned;
use crate::lanes::sum_lanes;
use crate::selection::table::{Cells, Tile};
use crate::{Result, memory};

pub const WHAT: &str = "sums for each class";

/// Rows of one class that are added up before their sums are stored.
const ROWS_AT_ONCE: usize = 4;

/// Sums over the present cells of one group of rows, of one column or in lanes of eight.
#[derive(Clone, Copy, Default)]
pub struct Sums<T> {
    pub count: T,
    pub values: T,
    pub squares: T,
    /// With a numeric target.
    pub products: T,
    /// Of a numeric target, beside the missing cells.
    pub unmatched: T,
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
    pub fn reduce(&self, to_one: impl Fn([f64; 8]) -> f64) -> Sums<f64> {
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
    #[inline(always)]
    fn store(self, out: &mut Sums<[f64; 8]>, lane: usize) {
        (out.count[lane], out.values[lane]) = (self.count, self.values);
        (out.squares[lane], out.products[lane]) = (self.squares, self.products);
        out.unmatched[lane] = self.unmatched;
    }

    pub fn merge(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            values: self.values + other.values,
            squares: self.squares + other.squares,
            products: self.products + other.products,
            unmatched: self.unmatched + other.unmatched,
        }
    }

    pub fn squares_about_mean(&self) -> f64 {
        self.squares - self.values * self.values / self.count.max(1.0)
    }
}

/// Consecutive rows, grouped by class.
pub struct Band {
    pub top: usize,
    /// The rows of each group in turn, counted from the top, and where each group starts.
    pub order: Vec<u32>,
    pub starts: Vec<usize>,
}

impl Band {
    pub fn new(rows: Range<usize>, group_count: usize, group: impl Fn(usize) -> usize) -> Self {
        let mut starts = vec![0; group_count + 1];
        rows.clone().for_each(|row| starts[group(row)] += 1);
        (0..group_count).for_each(|group| starts[group + 1] += starts[group]);
        let mut order = vec![0; rows.len()];
        for row in rows.clone().rev() {
            starts[group(row)] -= 1;
            order[starts[group(row)]] = (row - rows.start) as u32;
        }
        Self { top: rows.start, order, starts }
    }

    fn groups(&self) -> impl Iterator<Item = &[u32]> {
        self.starts.windows(2).map(|ends| &self.order[ends[0]..ends[1]])
    }
}

/// Columns of one dense block, with the values that their sums are taken about.
pub struct Strip<'a> {
    pub cells: Cells<'a>,
    pub row_stride: usize,
    pub column_stride: usize,
    pub columns: Range<usize>,
    /// Padded to whole vectors.
    pub origins: Vec<f64>,
}

/// Fills the sums of each group for each eight columns, with each column in its own lane.
#[simd]
pub fn sum_rows<S: Simd>(
    simd: S,
    strip: &Strip,
    band: &Band,
    numbers: &[f64],
    sums: &mut [Sums<[f64; 8]>],
) -> Result<()> {
    let (pitch, origins) = (strip.origins.len(), strip.origins.as_chunks::<8>().0);
    let mut values = Aligned::zeroed(ROWS_AT_ONCE * pitch, WHAT)?;
    for (group, sums) in band.groups().zip(sums.chunks_exact_mut(origins.len())) {
        for members in group.chunks(ROWS_AT_ONCE) {
            let (mut lines, mut targets) = ([0; ROWS_AT_ONCE], [0.0; ROWS_AT_ONCE]);
            for (at, &row) in members.iter().enumerate() {
                lines[at] = (band.top + row as usize) * strip.row_stride + strip.columns.start;
                targets[at] = numbers[row as usize];
            }
            let tile =
                Tile { lines: &lines[..members.len()], length: strip.columns.len(), stride: 1 };
            strip.cells.copy_numbers(simd.level(), tile, &mut values, pitch);
            let values = &*values;
            for (vector, (origins, stored)) in origins.iter().zip(&mut *sums).enumerate() {
                let (origins, mut sums) = (f64x8::load_array_ref(simd, origins), *stored);
                for (at, &target) in targets[..members.len()].iter().enumerate() {
                    let cells = f64x8::from_slice(simd, &values[at * pitch + 8 * vector..][..8]);
                    sums.add(simd, cells - origins, f64x8::splat(simd, target));
                }
                *stored = sums;
            }
        }
    }
    Ok(())
}

/// The same, a column at a time, with each row in its own lane.
#[simd]
pub fn sum_columns<S: Simd>(
    simd: S,
    strip: &Strip,
    band: &Band,
    numbers: &[f64],
    sums: &mut [Sums<[f64; 8]>],
) -> Result<()> {
    let height = band.order.len();
    let mut values = memory::zeroed(height, WHAT)?;
    for (at, (column, &origin)) in strip.columns.clone().zip(&strip.origins).enumerate() {
        let lines = [band.top * strip.row_stride + column * strip.column_stride];
        let tile = Tile { lines: &lines, length: height, stride: strip.row_stride };
        strip.cells.copy_numbers(simd.level(), tile, &mut values, height);
        for (group, sums) in band.groups().zip(sums.chunks_exact_mut(strip.origins.len() / 8)) {
            let mut lanes = Sums::<[f64; 8]>::default();
            let (whole, rest) = group.as_chunks::<8>();
            // The numbers are zeros, or else there is one group, whose rows are in order.
            for (members, targets) in whole.iter().zip(numbers.as_chunks().0) {
                let cells = f64x8::from_fn(simd, |lane| values[members[lane] as usize]);
                lanes.add(simd, cells - origin, f64x8::load_array_ref(simd, targets));
            }
            let cell = |lane| rest.get(lane).map_or(f64::NAN, |&row: &u32| values[row as usize]);
            let target = |lane| rest.get(lane).map_or(0.0, |&row: &u32| numbers[row as usize]);
            lanes.add(simd, f64x8::from_fn(simd, cell) - origin, f64x8::from_fn(simd, target));
            lanes.reduce(sum_lanes).store(&mut sums[at / 8], at % 8);
        }
    }
    Ok(())
}
