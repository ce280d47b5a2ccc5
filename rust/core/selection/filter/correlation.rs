//! F statistics for relevance, and Pearson's correlation for redundancy.
//!
//! A column is standardised only once it could be picked. A missing cell stands at the mean.

use fearless_simd::Level;

use super::binning::Binning;
use super::entropy::Tallies;
use super::information::Information;
use super::measure::{Guard, Measure, Relevance, Standing, Term};
use super::moments::{Spread, spreads};
use super::numeric::read_numbers;
use super::significance::{LEVEL, is_significant};
use super::vector::{Vector, dot_singles};
use crate::selection::table::{Layout, Table, Target};
use crate::{Result, Runtime, invalid, memory};

const WHAT: &str = "the standardised columns";

/// Dense tables with more cells than this are standardised to single precision.
const MOST_DOUBLE_CELLS: usize = 1 << 23;

/// Columns and rows that are standardised together.
const BATCH_COLUMNS: usize = 64;
const TILE_ROWS: usize = 256;

/// Correlations this close to one are those of a copy, at either precision.
const COPY: f64 = 1.0 - 1e-6;

/// A column scaled to unit length about its mean.
enum Standardized {
    NotYet,
    /// A sparse one is not centred, which changes no product with a centred column.
    Double(Vector),
    /// Its batch and its place there.
    Single(usize, usize),
}

pub enum Pick {
    Double(Vec<f64>),
    Single(usize),
}

pub struct Correlation<'a> {
    table: &'a Table<'a>,
    target: Target<'a>,
    level: Level,
    guard: Option<&'a Guard>,
    is_single: bool,
    spreads: Vec<Spread>,
    relevances: Vec<Relevance>,
    columns: Vec<Standardized>,
    batches: Vec<Vec<f32>>,
    information: Option<Information>,
}

impl<'a> Correlation<'a> {
    pub fn new(
        table: &'a Table<'a>,
        target: Target<'a>,
        guard: Option<&'a Guard>,
        runtime: &Runtime,
    ) -> Result<Self> {
        let spreads = spreads(table, target, runtime)?;
        let relevance = |spread: &Spread| {
            let passes = || is_significant(spread.likelihood_ratio(), spread.freedom, LEVEL);
            let standing = guard.map(|_| Standing::of(spread.total == 0.0, passes()));
            Relevance {
                value: spread.f_statistic(),
                standing: standing.unwrap_or(Standing::Significant),
            }
        };
        let mut relevances: Vec<_> = spreads.iter().map(relevance).collect();
        if let Some(guard) = guard {
            guard.demote_identifiers(&mut relevances);
        }
        Ok(Self {
            table,
            target,
            level: runtime.simd(),
            guard,
            information: None,
            is_single: table.cell_count() > MOST_DOUBLE_CELLS && table.is_dense(),
            columns: spreads.iter().map(|_| Standardized::NotYet).collect(),
            batches: Vec::new(),
            spreads,
            relevances,
        })
    }

    /// The mean of a column, and what scales its deviations to unit length.
    fn scaling(&self, column: usize) -> (f64, f64) {
        let Spread { mean, total, .. } = self.spreads[column];
        (mean, if total > 0.0 { total.sqrt().recip() } else { 0.0 })
    }

    fn double(&self, column: usize) -> Result<Vector> {
        let (mean, scale) = self.scaling(column);
        if let Some((rows, mut values)) = self.table.mostly_zero(column) {
            values.iter_mut().for_each(|x| *x = scale * if x.is_nan() { mean } else { *x });
            return Ok(Vector::Sparse { rows: rows.to_vec(), values });
        }
        let mut values = memory::zeroed(self.table.row_count(), WHAT)?;
        read_numbers(self.table, self.target, column, &mut values)?;
        values.iter_mut().for_each(|value| *value = standardize(*value, mean, scale));
        Ok(Vector::Dense(values))
    }

    /// Whether reading one column brings in most of the others, which lie beside it in each row.
    fn is_narrow(&self) -> bool {
        let block = self.table.locate(0).0;
        block.width == self.columns.len()
            && matches!(block.layout, Layout::Dense { row_stride: 2..=24, .. })
    }

    fn single_length(&self) -> usize {
        self.table.row_count().next_multiple_of(16)
    }

    /// Standardises ascending columns, a few rows at a time so that they share cache lines.
    fn singles(&self, columns: &[usize], runtime: &Runtime) -> Result<Vec<f32>> {
        let (row_count, length) = (self.table.row_count(), self.single_length());
        let mut batch: Vec<f32> = memory::zeroed(columns.len() * length, WHAT)?;
        let mut tiled = Vec::new();
        for (&column, out) in columns.iter().zip(batch.chunks_exact_mut(length)) {
            let (block, place) = self.table.locate(column);
            if block.levels.is_none() {
                tiled.push((block, place, self.scaling(column), out));
            } else {
                runtime.check()?;
                let values = self.double(column)?;
                out.iter_mut().zip(values.values()).for_each(|(out, &value)| *out = value as f32);
            }
        }
        let mut tile = [0.0; TILE_ROWS];
        for top in (0..row_count).step_by(TILE_ROWS) {
            runtime.check()?;
            let rows = top..row_count.min(top + TILE_ROWS);
            for (block, place, (mean, scale), out) in &mut tiled {
                block.read_rows(*place, rows.clone(), &mut tile);
                for (out, &value) in out[rows.clone()].iter_mut().zip(&tile) {
                    *out = standardize(value, *mean, *scale) as f32;
                }
            }
        }
        Ok(batch)
    }

    fn single(&self, feature: usize) -> &[f32] {
        let Standardized::Single(batch, place) = self.columns[feature] else {
            unreachable!("feature {feature} was not prepared");
        };
        &self.batches[batch][place * self.single_length()..][..self.single_length()]
    }
}

#[inline(always)]
fn standardize(value: f64, mean: f64, scale: f64) -> f64 {
    if value.is_nan() { 0.0 } else { (value - mean) * scale }
}

impl Measure for Correlation<'_> {
    type Pick = Pick;

    /// As in mrmr-selection, so that a quotient stays finite.
    const FLOOR: f64 = 0.001;

    fn relevances(&self) -> &[Relevance] {
        &self.relevances
    }

    fn term_cost(&self) -> f64 {
        8.0 + 0.1 * self.table.row_count() as f64
    }

    fn prepare(
        &mut self,
        features: &mut dyn Iterator<Item = usize>,
        runtime: &Runtime,
    ) -> Result<()> {
        let is_new = |&feature: &usize| matches!(self.columns[feature], Standardized::NotYet);
        let mut new: Vec<usize> = features.filter(is_new).collect();
        if self.is_single && self.is_narrow() && !new.is_empty() {
            new = (0..self.columns.len()).collect();
        }
        new.sort_unstable();
        let cost = 2.0 * self.table.row_count() as f64;
        if !self.is_single {
            let vectors = runtime.map(&new, cost, |&column| self.double(column))?;
            for (column, vector) in new.into_iter().zip(vectors) {
                self.columns[column] = Standardized::Double(vector);
            }
            return Ok(());
        }
        memory::require(new.len() * self.single_length() * size_of::<f32>(), WHAT)?;
        let threads = runtime.threads_for(cost * new.len() as f64);
        let batch_count = new.len().div_ceil(BATCH_COLUMNS).next_multiple_of(threads);
        let width = new.len().div_ceil(batch_count.max(1)).max(1);
        let batches = runtime.map(new.chunks(width), cost * width as f64, |columns| {
            self.singles(columns, runtime)
        })?;
        for (columns, batch) in new.chunks(width).zip(batches) {
            for (place, &column) in columns.iter().enumerate() {
                self.columns[column] = Standardized::Single(self.batches.len(), place);
            }
            self.batches.push(batch);
        }
        Ok(())
    }

    fn pick(&self, feature: usize) -> Result<Pick> {
        let Standardized::Double(vector) = &self.columns[feature] else {
            return Ok(Pick::Single(feature));
        };
        let (mean, scale) = self.scaling(feature);
        let background = if let Vector::Sparse { .. } = vector { -mean * scale } else { 0.0 };
        let mut values = memory::filled(background, self.table.row_count(), WHAT)?;
        vector.add_to(self.level, &mut values, 1.0);
        Ok(Pick::Double(values))
    }

    fn term(&self, feature: usize, pick: &Pick, _: &mut Tallies) -> Term {
        let correlation = match (pick, &self.columns[feature]) {
            (Pick::Double(pick), Standardized::Double(vector)) => vector.dot(self.level, pick),
            (Pick::Single(pick), _) => {
                dot_singles(self.level, self.single(feature), self.single(*pick))
            }
            _ => unreachable!("feature {feature} was not prepared"),
        };
        let value = correlation.abs().clamp(Self::FLOOR, 1.0);
        Term { value, is_copy: self.guard.is_some() && value >= COPY }
    }

    fn information(&mut self, runtime: &Runtime) -> Result<&Information> {
        let information = match self.information.take() {
            Some(information) => information,
            None => {
                Information::new(self.table, self.target, Binning::Quantile, self.guard, runtime)?
            }
        };
        Ok(self.information.insert(information))
    }

    fn restrict(&self, _: &[usize], _: &[usize]) -> Result<Self> {
        Err(invalid!("the bagged search needs criterion=\"mid\""))
    }
}
