//! What is learned from each column without labels: its mean, its spread or its common levels.

use std::cmp::Reverse;

use crate::selection::table::Table;
use crate::{Result, Runtime, ensure, memory};

/// A linear model gives the commonest categories a level each and pools the rest.
const MOST_LEVELS: usize = 32;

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
}

/// The indicator column that each category sets, counted from one. The commonest sets none.
#[derive(Clone, Debug)]
pub struct Levels {
    pub indicators: Vec<u8>,
    pub indicator_count: usize,
}

impl Spread {
    fn of(values: &[f64]) -> Self {
        let known = || values.iter().copied().filter(|value| !value.is_nan());
        let (low, high) = known().fold((f64::MAX, f64::MIN), |(low, high), value| {
            (if value < low { value } else { low }, if value > high { value } else { high })
        });
        if low >= high {
            return Self { unit: 1.0, mean: 0.0, deviation: 0.0 };
        }
        let unit = libm::ldexp(1.0, libm::ilogb(high.max(-low)).clamp(-1000, 1000));
        let (count, inverse) = (known().count() as f64, unit.recip());
        let mean = known().map(|value| value * inverse).sum::<f64>() / count;
        let centred = known().map(|value| value * inverse - mean);
        let scatter: f64 = centred.map(|value| value * value).sum();
        Self { unit, mean, deviation: (scatter / count).sqrt() }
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
        let inverse = self.unit.recip();
        let factor = if standardize { self.deviation.recip() } else { self.unit };
        for value in values {
            let scaled = (*value * inverse - self.mean) * factor;
            // A row that the spread was not learned from may lie anywhere.
            *value = if scaled.is_nan() { 0.0 } else { scaled.clamp(-LARGEST, LARGEST) };
        }
    }
}

/// The largest magnitude of a centred cell: sums of their squares are finite.
pub const LARGEST: f64 = 1e120;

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
                !values.iter().any(|value| value.is_infinite()),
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
