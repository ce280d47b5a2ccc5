//! Neighbouring columns that share a numeric type and a layout.

use std::ops::Range;

use crate::{Result, ensure};

/// Rows that are transposed at a time, so that both sides stay in the first-level cache.
const TILE_ROWS: usize = 64;

/// A number as NumPy stores it.
pub trait Cell: Copy + PartialOrd + Send + Sync {
    fn widen(self) -> f64;
}

macro_rules! cell_types {
    ($($variant:ident $type:ty),*) => {
        /// The stored values of a block. Booleans are bytes.
        #[derive(Clone, Copy, Debug)]
        pub enum Cells<'a> {
            $($variant(&'a [$type])),*
        }

        $(impl Cell for $type {
            #[inline(always)]
            fn widen(self) -> f64 {
                self as f64
            }
        })*
    };
}

cell_types!(F64 f64, F32 f32, I64 i64, I32 i32, I16 i16, I8 i8, U64 u64, U32 u32, U16 u16, U8 u8);

/// Evaluates `$body` with `$values` bound to the typed slice inside some [`Cells`].
macro_rules! with_cells {
    ($cells:expr, $values:ident => $body:expr) => {
        match $cells {
            Cells::F64($values) => $body,
            Cells::F32($values) => $body,
            Cells::I64($values) => $body,
            Cells::I32($values) => $body,
            Cells::I16($values) => $body,
            Cells::I8($values) => $body,
            Cells::U64($values) => $body,
            Cells::U32($values) => $body,
            Cells::U16($values) => $body,
            Cells::U8($values) => $body,
        }
    };
}

/// Where the cell of a row and a column is stored.
#[derive(Clone, Copy, Debug)]
pub enum Layout<'a> {
    /// At `row * row_stride + column * column_stride`.
    Dense { row_stride: usize, column_stride: usize },
    /// Column `c` stores cells `starts[c]..starts[c + 1]`, at ascending `rows`. The rest are zero.
    Sparse { starts: &'a [i64], rows: &'a [i32] },
}

/// `width` columns of a table.
#[derive(Clone, Copy, Debug)]
pub struct Block<'a> {
    pub cells: Cells<'a>,
    pub layout: Layout<'a>,
    pub width: usize,
    /// How many categories the cells are codes of, or `None` if they are numbers.
    pub levels: Option<usize>,
}

impl Block<'_> {
    pub(super) fn validate(&self, row_count: usize) -> Result<()> {
        let stored = with_cells!(self.cells, values => values.len());
        let sound = match self.layout {
            Layout::Dense { row_stride, column_stride } => {
                self.width == 0
                    || (row_count - 1) * row_stride + (self.width - 1) * column_stride < stored
            }
            Layout::Sparse { starts, rows } => {
                starts.len() == self.width + 1
                    && starts.is_sorted()
                    && starts[0] == 0
                    && starts[self.width] as usize <= stored.min(rows.len())
                    && rows.iter().all(|&row| (row as usize) < row_count)
            }
        };
        ensure!(sound, "X is malformed: its indexes point outside its values");
        Ok(())
    }

    /// Fills `out` with whole columns, from column `first` on.
    pub(super) fn read(&self, first: usize, row_count: usize, out: &mut [f64]) {
        match self.layout {
            Layout::Dense { row_stride, .. } => {
                let tile_rows = if row_stride == 1 { row_count } else { TILE_ROWS };
                for top in (0..row_count).step_by(tile_rows) {
                    let rows = top..row_count.min(top + tile_rows);
                    for (column, out) in (first..).zip(out.chunks_exact_mut(row_count)) {
                        self.read_rows(column, rows.clone(), &mut out[rows.clone()]);
                    }
                }
            }
            Layout::Sparse { starts, rows } => {
                out.fill(0.0);
                for (column, out) in (first..).zip(out.chunks_exact_mut(row_count)) {
                    with_cells!(self.cells, values => for at in stored_range(starts, column) {
                        out[rows[at] as usize] = values[at].widen();
                    });
                }
            }
        }
    }

    pub(super) fn read_rows(
        &self,
        column: usize,
        wanted: impl Iterator<Item = usize>,
        out: &mut [f64],
    ) {
        let places = out.iter_mut().zip(wanted);
        with_cells!(self.cells, values => match self.layout {
            Layout::Dense { row_stride, column_stride } => {
                let values = &values[column * column_stride..];
                places.for_each(|(out, row)| *out = values[row * row_stride].widen());
            }
            Layout::Sparse { starts, rows } => {
                let stored = stored_range(starts, column);
                let (rows, values) = (&rows[stored.clone()], &values[stored]);
                places.for_each(|(out, row)| {
                    *out = rows.binary_search(&(row as i32)).map_or(0.0, |at| values[at].widen());
                });
            }
        });
    }
}

fn stored_range(starts: &[i64], column: usize) -> Range<usize> {
    starts[column] as usize..starts[column + 1] as usize
}
