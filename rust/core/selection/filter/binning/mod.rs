//! Turning columns into discrete variables. A missing cell always has a level of its own.

mod cuts;
mod dense;
mod lanes;
mod sort;

use std::cmp::Reverse;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::partition::{Partition, WHAT};
use super::reading_cost;
use crate::selection::table::{Block, Layout, Table, Target};
use crate::{Result, Runtime, memory};
use cuts::{BINS, Sorted, cut_by_value};
use dense::Strip;

/// The most levels that pooling leaves a column of categories.
const MOST_CATEGORIES: usize = 32;
/// Among more than a few categories, those with fewer rows than this are pooled.
const FEWEST_ROWS_OF_A_CATEGORY: usize = 5;
const FEW_CATEGORIES: usize = 5;

const CELLS_PER_CHECK: usize = 1 << 16;

/// How a column's values become levels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binning {
    /// Five quantile bins for numbers, and rare categories pooled.
    Quantile,
    /// A level for each distinct value.
    ByValue,
}

/// Bins the columns of tables with one number of rows.
pub struct Binner<'a> {
    binning: Binning,
    row_count: usize,
    deciding_rows: Vec<usize>,
    runtime: &'a Runtime,
}

impl<'a> Binner<'a> {
    pub fn new(binning: Binning, row_count: usize, runtime: &'a Runtime) -> Self {
        Self { binning, row_count, deciding_rows: cuts::deciding_rows(row_count), runtime }
    }

    /// Bins every column.
    pub fn table(&self, table: &Table) -> Result<Vec<Partition>> {
        let cost = reading_cost(table);
        let threads = self.runtime.threads_for(cost);
        let width = |block: &Block| match block.row_major_stride() {
            Some(_) => {
                let widest = if block.cells.are_bytes() { 1024 } else { 256 };
                let count = block.width.div_ceil(widest).next_multiple_of(threads);
                block.width.div_ceil(count).next_multiple_of(64)
            }
            None if block.cells.are_bytes() || self.row_count < 1024 => 64,
            None => 8,
        };
        let strips = table.strips(width);
        let cost_each = cost / strips.len() as f64;
        let strips = self.runtime.map(strips, cost_each, |columns| self.strip(table, columns))?;
        let mut partitions = memory::reserved(table.column_count(), WHAT)?;
        partitions.extend(strips.into_iter().flatten());
        Ok(partitions)
    }

    /// The classes, or the quantile bins of a numeric target.
    pub fn target(&self, target: Target) -> Result<Partition> {
        match target {
            Target::Classes { labels, count } => {
                Partition::from_codes(labels, count, self.runtime.simd())
            }
            Target::Numbers(values) => self.by_quantile(None, values),
        }
    }

    fn strip(&self, table: &Table, columns: Range<usize>) -> Result<Vec<Partition>> {
        let (block, first) = table.locate(columns.start);
        let binned = match block.layout {
            Layout::Dense { row_stride, column_stride } if block.levels.is_none() => {
                let columns = first..first + columns.len();
                let strip = Strip { binner: self, block, columns, row_stride, column_stride };
                if block.cells.are_bytes() { strip.bin::<u8>()? } else { strip.bin::<f64>()? }
            }
            _ => vec![None; columns.len()],
        };
        let (mut partitions, mut cells) = (Vec::with_capacity(columns.len()), Vec::new());
        for (binned, column) in binned.into_iter().zip(columns) {
            partitions.push(match binned {
                Some(partition) => partition,
                None => self.column(table, column, &mut cells)?,
            });
        }
        Ok(partitions)
    }

    /// Bins a column of any kind, without the dense kernels. `cells` is scratch space.
    fn column(&self, table: &Table, column: usize, cells: &mut Vec<f64>) -> Result<Partition> {
        let (block, place) = table.locate(column);
        let stored = block.stored(place);
        let (rows, values) = if let Some((rows, values)) = &stored {
            (Some(*rows), values)
        } else {
            self.runtime.check()?;
            if cells.is_empty() {
                *cells = memory::zeroed(self.row_count, "a column")?;
            }
            table.read(column, cells);
            (None, &*cells)
        };
        match (block.levels, self.binning) {
            (Some(levels), Binning::Quantile) => {
                let (codes, levels) = pooled_codes(values, levels)?;
                Partition::from_codes(&codes, levels, self.runtime.simd())
            }
            (None, Binning::Quantile) => self.by_quantile(rows, values),
            (_, Binning::ByValue) => self.by_value(rows, values),
        }
    }

    /// Numbers the distinct `values` as they come, with zero first.
    fn by_value(&self, rows: Option<&[u32]>, values: &[f64]) -> Result<Partition> {
        let mut levels = FxHashMap::from_iter([(0, 0)]);
        let codes = self.encode(values, |value| {
            // Adding zero takes the sign off a zero.
            let key = if value.is_nan() { u64::MAX } else { (value + 0.0).to_bits() };
            let unused = levels.len() as u32;
            // Whole numbers differ only in their high bits, which the hash would not spread.
            *levels.entry(key.swap_bytes()).or_insert(unused)
        })?;
        self.group(rows, &codes, levels.len(), 0)
    }

    /// Bins `values`, which lie at `rows` among zeros or else fill the column.
    fn by_quantile(&self, rows: Option<&[u32]>, values: &[f64]) -> Result<Partition> {
        let deciding = &self.deciding_rows;
        let mut sample: Vec<f64> = match rows {
            None => deciding.iter().map(|&row| values[row]).collect(),
            Some(rows) => {
                let decides = |row: u32| cuts::decides(deciding, self.row_count, row as usize);
                rows.iter().zip(values).filter(|(row, _)| decides(**row)).map(|(_, v)| *v).collect()
            }
        };
        let zeros = deciding.len() - sample.len();
        sample.retain(|value| !value.is_nan());
        sample.sort_unstable_by(f64::total_cmp);
        let negatives = sample.partition_point(|&value| value < 0.0);
        let at = |position: usize| match position.checked_sub(negatives) {
            None => sample[position],
            Some(beyond) if beyond < zeros => 0.0,
            Some(_) => sample[position - zeros],
        };
        let is_sample = deciding.len() < self.row_count;
        let mut cuts = vec![f64::NEG_INFINITY];
        let sorted = Sorted { at, len: sample.len() + zeros };
        if sorted.values().nth(BINS).is_some() {
            sorted.cut_by_quantile(&mut cuts);
        } else {
            cut_by_value(sorted.values(), is_sample, &mut cuts);
        }
        // NaN reaches no cut.
        let level = |value: f64| cuts.iter().map(|&cut| u32::from(cut <= value)).sum();
        self.group(rows, &self.encode(values, level)?, cuts.len() + 1, level(0.0))
    }

    fn encode(&self, values: &[f64], mut level: impl FnMut(f64) -> u32) -> Result<Vec<u32>> {
        let mut codes = memory::reserved(values.len(), "a column's levels")?;
        for values in values.chunks(CELLS_PER_CHECK) {
            if values.len() >= 1024 {
                self.runtime.check()?;
            }
            codes.extend(values.iter().map(|&value| level(value)));
        }
        Ok(codes)
    }

    /// Groups the rows by `codes`, which lie at `rows` among cells of `zero` or else fill them all.
    fn group(
        &self,
        rows: Option<&[u32]>,
        codes: &[u32],
        levels: usize,
        zero: u32,
    ) -> Result<Partition> {
        let Some(rows) = rows else {
            return Partition::from_codes(codes, levels, self.runtime.simd());
        };
        let entries = rows.iter().copied().zip(codes.iter().copied());
        Partition::from_entries(self.row_count, levels, zero, entries)
    }
}

/// Renumbers category codes, commonest first, with the rare ones pooled last; and counts them.
pub fn pooled_codes(cells: &[f64], levels: usize) -> Result<(Vec<u32>, usize)> {
    const WHAT: &str = "a column's categories";
    let mut codes: Vec<u32> = memory::reserved(cells.len(), WHAT)?;
    codes.extend(cells.iter().map(|&code| code as u32));
    let mut counts: Vec<usize> = memory::zeroed(levels, WHAT)?;
    codes.iter().for_each(|&code| counts[code as usize] += 1);
    let fewest = if levels > FEW_CATEGORIES { FEWEST_ROWS_OF_A_CATEGORY } else { 1 };
    let mut kept: Vec<usize> = (0..levels).filter(|&code| counts[code] >= fewest).collect();
    kept.sort_by_key(|&code| Reverse(counts[code]));
    if levels > MOST_CATEGORIES {
        kept.truncate(MOST_CATEGORIES - 1);
    }
    let mut renumbered = memory::filled(kept.len() as u32, levels, WHAT)?;
    kept.iter().zip(0..).for_each(|(&code, rank)| renumbered[code] = rank);
    codes.iter_mut().for_each(|code| *code = renumbered[*code as usize]);
    let has_pool = kept.iter().map(|&code| counts[code]).sum::<usize>() < codes.len();
    Ok((codes, kept.len() + usize::from(has_pool)))
}
