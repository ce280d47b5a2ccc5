//! A user's table, borrowed as it lies in memory.
//!
//! A [`Table`] is a run of [`Block`]s, each of one numeric type and layout. Nothing is copied or
//! widened until a column is read. NaN is a missing number. Categories are codes from zero, and
//! a missing category has a code like any other.

mod block;
mod survey;

use std::ops::Range;

pub use block::{Block, Cells, Layout, Tile};
pub use survey::Finding;

use crate::{Result, ensure, memory};

/// Cells of a row that are transposed together: a cache line.
const GROUP: usize = 8;

/// How many columns of this height to [read](Table::read_columns) at a time. They stay in the cache,
/// and memory delivers long pieces of rows faster than short ones.
pub fn strip_width(row_count: usize) -> usize {
    (4096 / row_count.max(1)).clamp(1, 16) * GROUP
}

/// What the features should predict.
#[derive(Clone, Copy, Debug)]
pub enum Target<'a> {
    /// A class for each row, from zero to `count`. Each class has at least one row.
    Classes { labels: &'a [u32], count: usize },
    /// A finite number for each row.
    Numbers(&'a [f64]),
}

/// Columns of numbers and of categories, numbered from zero across the blocks.
#[derive(Clone, Debug)]
pub struct Table<'a> {
    row_count: usize,
    blocks: Vec<Block<'a>>,
    /// The first column of each block, then the number of columns.
    starts: Vec<usize>,
}

impl<'a> Table<'a> {
    /// Sets blocks of `row_count` rows side by side.
    pub fn new(row_count: usize, blocks: Vec<Block<'a>>) -> Result<Self> {
        ensure!((1..=i32::MAX as usize).contains(&row_count), "X has {row_count} rows");
        let mut starts = vec![0];
        for block in &blocks {
            block.validate(row_count)?;
            starts.push(starts[starts.len() - 1] + block.width);
        }
        Ok(Self { row_count, blocks, starts })
    }

    /// A table of numbers that lie one column after another.
    pub fn from_columns(values: &'a [f64], row_count: usize) -> Result<Self> {
        let layout = Layout::Dense { row_stride: 1, column_stride: row_count };
        let width = values.len() / row_count.max(1);
        Self::new(row_count, vec![Block { cells: Cells::F64(values), layout, width, levels: None }])
    }

    pub fn row_count(&self) -> usize {
        self.row_count
    }

    pub fn column_count(&self) -> usize {
        self.starts[self.blocks.len()]
    }

    pub fn cell_count(&self) -> usize {
        self.row_count.saturating_mul(self.column_count())
    }

    /// Whether no column is sparse.
    pub fn is_dense(&self) -> bool {
        self.blocks.iter().all(|block| matches!(block.layout, Layout::Dense { .. }))
    }

    /// How many categories a column has, or `None` if it holds numbers.
    pub fn levels(&self, column: usize) -> Option<usize> {
        self.locate(column).0.levels
    }

    /// Writes a column to `out`, which has a place for each row. Categories give their codes.
    pub fn read(&self, column: usize, out: &mut [f64]) {
        let (block, column) = self.locate(column);
        block.read(column, &mut out[..self.row_count]);
    }

    /// Writes the cells of some columns at some rows, or at all, to `out`, one column after another.
    ///
    /// On a row-major table, [`strip_width`] at a time is several times faster than one by one.
    pub fn read_columns(
        &self,
        columns: &[usize],
        rows: Option<&[usize]>,
        out: &mut [f64],
    ) -> Result<()> {
        let (height, mut done) = (rows.map_or(self.row_count, <[_]>::len), 0);
        let mut dense = Vec::new();
        while let Some(&column) = columns.get(done) {
            let (block, place) = self.locate(column);
            let (first, out) = (column - place, &mut out[done * height..]);
            if let Some(row_stride) = block.row_major_stride() {
                let places = columns[done..].iter().map(|column| column.wrapping_sub(first));
                let places: Vec<usize> = places.take_while(|&place| place < block.width).collect();
                let groups = places.as_chunks().0;
                if !groups.is_empty() {
                    let row = |index: usize| rows.map_or(index, |rows| rows[index]);
                    block.read_groups(groups, |index| row(index) * row_stride, height, out);
                    done += groups.len() * GROUP;
                    continue;
                }
            }
            let is_sparse = matches!(block.layout, Layout::Sparse { .. });
            match rows {
                None => block.read(place, &mut out[..height]),
                // Searching a sparse column for each row pays only for a small share of the rows.
                Some(rows) if is_sparse && 32 * height > self.row_count => {
                    if dense.is_empty() {
                        dense = memory::zeroed(self.row_count, "a column")?;
                    }
                    block.read(place, &mut dense);
                    out.iter_mut().zip(rows).for_each(|(out, &row)| *out = dense[row]);
                }
                Some(rows) => block.read_rows(place, rows.iter().copied(), out),
            }
            done += 1;
        }
        Ok(())
    }

    /// Writes the cells of a column at `rows`, in any order, to `out`.
    pub fn read_rows(&self, column: usize, rows: &[usize], out: &mut [f64]) {
        let (block, column) = self.locate(column);
        block.read_rows(column, rows.iter().copied(), out);
    }

    /// How many cells a column stores, if it is sparse.
    pub fn stored_count(&self, column: usize) -> Option<usize> {
        let (block, column) = self.locate(column);
        let Layout::Sparse { starts, .. } = block.layout else { return None };
        Some((starts[column + 1] - starts[column]) as usize)
    }

    /// The rows and values that a column stores, if it is sparse and at least half of it is zero.
    pub fn mostly_zero(&self, column: usize) -> Option<(&[u32], Vec<f64>)> {
        self.stored_count(column).filter(|count| 2 * count <= self.row_count)?;
        let (block, column) = self.locate(column);
        block.stored(column)
    }

    /// The block that holds a column, and the column's place in it.
    pub fn locate(&self, column: usize) -> (&Block<'a>, usize) {
        let index = self.starts.partition_point(|&start| start <= column) - 1;
        (&self.blocks[index], column - self.starts[index])
    }

    /// All columns, in runs that stay inside one block and have at most `width(block)` columns.
    pub fn strips(&self, width: impl Fn(&Block) -> usize) -> Vec<Range<usize>> {
        let mut strips = Vec::new();
        for (block, ends) in self.blocks.iter().zip(self.starts.windows(2)) {
            let width = width(block).max(1);
            strips.extend((ends[0]..ends[1]).step_by(width).map(|at| at..ends[1].min(at + width)));
        }
        strips
    }
}
