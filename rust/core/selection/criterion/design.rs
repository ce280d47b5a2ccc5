//! What is learned from each column without labels: its mean, its spread or its common levels.

use std::cmp::Reverse;

use super::lanes::LANES;
use crate::selection::table::{Finding, Table};
use crate::{Result, Runtime, ensure, memory};

/// A linear model gives the commonest categories a level each and pools the rest.
const MOST_LEVELS: usize = 32;

/// The largest magnitude of a centred cell: sums of their squares are finite.
const LARGEST: f64 = 1e120;

const STRIP_WIDTH: usize = 8;

/// How one column is read.
#[derive(Clone, Debug)]
pub enum Column {
    Unused,
    Numbers(Spread),
    Categories(Levels),
}

/// The mean and standard deviation of a column's known cells, in multiples of `unit`.
#[derive(Clone, Copy, Debug)]
pub struct Spread {
    /// A power of two near the largest cell, so that no square overflows.
    unit: f64,
    mean: f64,
    deviation: f64,
    /// One value and blanks, as a tick box is saved: read as 1 and 0, which a mean would merge.
    is_flag: bool,
}

/// The indicator column that each category sets, counted from one. The commonest sets none.
#[derive(Clone, Debug)]
pub struct Levels {
    pub indicators: Vec<u8>,
    pub indicator_count: usize,
}

/// Combines values in eight running results, which a compiler keeps in one vector.
#[inline(always)]
fn fold_in_lanes(values: &[f64], start: f64, step: impl Fn(f64, f64) -> f64) -> [f64; LANES] {
    let mut results = [start; LANES];
    let (lines, rest) = values.as_chunks::<LANES>();
    for line in lines {
        results = std::array::from_fn(|lane| step(results[lane], line[lane]));
    }
    for (result, &value) in results.iter_mut().zip(rest) {
        *result = step(*result, value);
    }
    results
}

/// The least and the greatest of the values that are not NaN.
pub fn extremes(values: &[f64]) -> (f64, f64) {
    let lows = fold_in_lanes(values, f64::INFINITY, |low, it| if it < low { it } else { low });
    let highs = fold_in_lanes(values, -f64::INFINITY, |high, it| if it > high { it } else { high });
    (
        lows.into_iter().fold(f64::INFINITY, f64::min),
        highs.into_iter().fold(-f64::INFINITY, f64::max),
    )
}

/// The sum of `term` over the values that are not NaN.
#[inline(always)]
fn sum_known(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let step = |sum, value: f64| sum + if value.is_nan() { 0.0 } else { term(value) };
    fold_in_lanes(values, 0.0, step).iter().sum()
}

impl Spread {
    fn of(values: &[f64]) -> Self {
        let (low, high) = extremes(values);
        if low >= high {
            let mean = sum_known(values, |_| 1.0) / values.len().max(1) as f64;
            let deviation = (mean * (1.0 - mean)).sqrt();
            return Self { unit: 1.0, mean, deviation, is_flag: true };
        }
        let unit = libm::ldexp(1.0, libm::ilogb(high.max(-low)).clamp(-1000, 1000));
        let (count, inverse) = (sum_known(values, |_| 1.0), unit.recip());
        let mean = sum_known(values, |value| value * inverse) / count;
        let scatter =
            sum_known(values, |value| (value * inverse - mean) * (value * inverse - mean));
        Self { unit, mean, deviation: (scatter / count).sqrt(), is_flag: false }
    }

    /// The standard deviation in the column's own units.
    pub fn deviation(self) -> f64 {
        self.deviation * self.unit
    }

    /// Centres cells, which makes the missing ones zero, and scales them to unit variance if asked.
    pub fn apply(self, values: &mut [f64], standardize: bool) {
        if self.deviation == 0.0 {
            return values.fill(0.0);
        }
        if self.is_flag {
            values.iter_mut().for_each(|value| *value = f64::from(!value.is_nan()));
        }
        let inverse = self.unit.recip();
        let factor = if standardize { self.deviation.recip() } else { self.unit };
        for value in values {
            let scaled = (*value * inverse - self.mean) * factor;
            // A row that the spread was not learned from may lie anywhere.
            *value = if scaled.is_nan() { 0.0 } else { scaled.clamp(-LARGEST, LARGEST) };
        }
    }
}

impl Levels {
    fn of(codes: &[f64], level_count: usize) -> Self {
        let mut counts = vec![0_usize; level_count];
        codes.iter().for_each(|&code| counts[code as usize] += 1);
        let mut seen: Vec<usize> = (0..level_count).filter(|&code| counts[code] > 0).collect();
        seen.sort_by_key(|&code| Reverse(counts[code]));
        let mut indicators = vec![0; level_count];
        for (rank, &code) in seen.iter().enumerate() {
            indicators[code] = rank.min(MOST_LEVELS) as u8;
        }
        Self { indicators, indicator_count: seen.len().saturating_sub(1).min(MOST_LEVELS) }
    }
}

/// Describes the columns of `features` by the first `row_count` rows of the table.
pub fn describe(
    table: &Table,
    features: &[Vec<usize>],
    row_count: usize,
    runtime: &Runtime,
) -> Result<Vec<Column>> {
    let mut used = memory::zeroed(table.column_count(), "the columns")?;
    for &column in features.iter().flatten() {
        ensure!(column < used.len(), "X has no column {column}");
        used[column] = true;
    }
    let cost = (table.row_count() * STRIP_WIDTH * 4) as f64;
    let strips = runtime.map(table.strips(|_| STRIP_WIDTH), cost, |strip| {
        if !used[strip.clone()].contains(&true) {
            return Ok(vec![Column::Unused; strip.len()]);
        }
        let mut values = memory::zeroed(strip.len() * table.row_count(), "a few columns")?;
        table.read_columns(strip.clone(), &mut values);
        let columns = strip.zip(values.chunks_exact(table.row_count()));
        let described = columns.map(|(column, values)| {
            if !used[column] {
                return Ok(Column::Unused);
            }
            ensure!(
                Finding::of(values) != Finding::Infinite,
                "column {column} of X holds infinity: replace it with a number, or with NaN to \
                 mean missing"
            );
            Ok(match table.levels(column) {
                Some(count) => Column::Categories(Levels::of(&values[..row_count], count)),
                None => Column::Numbers(Spread::of(&values[..row_count])),
            })
        });
        described.collect()
    })?;
    Ok(strips.into_iter().flatten().collect())
}
