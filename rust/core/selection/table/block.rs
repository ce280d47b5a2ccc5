//! Neighbouring columns that share a numeric type and a layout.

use std::hint::black_box;
use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use super::GROUP;
use crate::{Result, ensure};

/// Rows whose cells are fetched from memory together.
const ROWS_IN_FLIGHT: usize = 64;

/// A number as NumPy stores it.
trait Cell: Copy {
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

/// Part of a dense block, as `lines` runs of `length` cells: pieces of rows, or of a column.
#[derive(Clone, Copy, Debug)]
pub struct Tile<'a> {
    /// Where each run starts among the block's cells.
    pub lines: &'a [usize],
    pub length: usize,
    /// The distance between the cells of a run.
    pub stride: usize,
}

impl Tile<'_> {
    /// Converts run `i` into the start of `out[i * pitch..]`.
    #[inline(always)]
    fn copy<C: Copy, T, const LANES: usize>(
        self,
        cells: &[C],
        out: &mut [T],
        pitch: usize,
        convert: impl Fn(C) -> T,
    ) {
        for (&start, out) in self.lines.iter().zip(out.chunks_mut(pitch)) {
            let (cells, out) = (&cells[start..], &mut out[..self.length]);
            if self.stride != 1 {
                for (at, out) in out.iter_mut().enumerate() {
                    *out = convert(cells[at * self.stride]);
                }
            } else if self.length == LANES {
                // A loop of unknown length would not be vectorised for so few cells.
                out[..LANES]
                    .iter_mut()
                    .zip(&cells[..LANES])
                    .for_each(|(out, &x)| *out = convert(x));
            } else {
                out.iter_mut().zip(cells).for_each(|(out, &cell)| *out = convert(cell));
            }
        }
    }
}

impl Cells<'_> {
    pub fn are_floats(self) -> bool {
        matches!(self, Self::F64(_) | Self::F32(_))
    }

    pub fn are_bytes(self) -> bool {
        matches!(self, Self::I8(_) | Self::U8(_))
    }

    /// Copies the runs of a tile to `out`, `pitch` apart.
    pub fn copy_numbers(self, level: Level, tile: Tile, out: &mut [f64], pitch: usize) {
        #[simd]
        fn copy<S: Simd>(_: S, cells: Cells, tile: Tile, out: &mut [f64], pitch: usize) {
            with_cells!(cells, values => tile.copy::<_, _, 8>(values, out, pitch, Cell::widen));
        }
        dispatch!(level, simd => copy(simd, self, tile, out, pitch));
    }

    /// Like [`copy_numbers`](Self::copy_numbers), for bytes. Signed ones are raised by 128.
    pub fn copy_bytes(self, level: Level, tile: Tile, out: &mut [u8], pitch: usize) {
        #[simd]
        fn copy<S: Simd>(_: S, bytes: &[u8], flip: u8, tile: Tile, out: &mut [u8], pitch: usize) {
            tile.copy::<_, _, 64>(bytes, out, pitch, |byte| byte ^ flip);
        }
        let (bytes, flip) = match self {
            Self::I8(values) => (bytemuck::cast_slice(values), 0x80),
            Self::U8(values) => (values, 0),
            _ => unreachable!("the cells are not bytes"),
        };
        dispatch!(level, simd => copy(simd, bytes, flip, tile, out, pitch));
    }
}

impl Block<'_> {
    /// The distance between rows, if a row's cells are neighbours and are enough to fill vectors.
    pub fn row_major_stride(&self) -> Option<usize> {
        match self.layout {
            Layout::Dense { row_stride, column_stride: 1 } if self.width >= 16 => Some(row_stride),
            _ => None,
        }
    }

    /// The rows and values that a sparse column stores, or `None` if the block is dense.
    pub fn stored(&self, column: usize) -> Option<(&[u32], Vec<f64>)> {
        let Layout::Sparse { starts, rows } = self.layout else { return None };
        let stored = stored_range(starts, column);
        let values = with_cells!(self.cells, values => {
            values[stored.clone()].iter().map(|value| value.widen()).collect()
        });
        Some((bytemuck::cast_slice(&rows[stored]), values))
    }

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

    /// Fills `out` with a whole column.
    pub(super) fn read(&self, column: usize, out: &mut [f64]) {
        with_cells!(self.cells, values => match self.layout {
            Layout::Dense { row_stride: 1, column_stride } => {
                let cells = &values[column * column_stride..];
                out.iter_mut().zip(cells).for_each(|(out, cell)| *out = cell.widen());
            }
            Layout::Dense { .. } => self.read_rows(column, 0..out.len(), out),
            Layout::Sparse { starts, rows } => {
                out.fill(0.0);
                stored_range(starts, column).for_each(|at| out[rows[at] as usize] = values[at].widen());
            }
        });
    }

    /// Writes some columns of a row-major block to `out`, one after another, visiting each row once.
    pub(super) fn read_groups(
        &self,
        groups: &[[usize; GROUP]],
        row_start: impl Fn(usize) -> usize,
        height: usize,
        out: &mut [f64],
    ) {
        with_cells!(self.cells, values => for top in (0..height).step_by(ROWS_IN_FLIGHT) {
            let rows = top..height.min(top + ROWS_IN_FLIGHT);
            // A loop that does nothing but load waits for many cache lines at once.
            for start in rows.clone().map(&row_start) {
                for group in groups {
                    black_box([values[start + group[0]], values[start + group[GROUP - 1]]]);
                }
            }
            for (&group, out) in groups.iter().zip(out.chunks_exact_mut(GROUP * height)) {
                for index in rows.clone() {
                    let cells = &values[row_start(index)..][..self.width];
                    for (place, column) in group.into_iter().enumerate() {
                        out[place * height + index] = cells[column].widen();
                    }
                }
            }
        });
    }

    /// Writes the cells of a column at the `wanted` rows to `out`.
    pub fn read_rows(&self, column: usize, wanted: impl Iterator<Item = usize>, out: &mut [f64]) {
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
