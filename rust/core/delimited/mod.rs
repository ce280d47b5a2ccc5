//! Delimited tables to and from typed columns, with the line of every row for messages.
//!
//! One pass splits the text into pieces and counts their rows. The pieces are then read in
//! parallel, straight into the table's buffer. A column holds numbers if every cell is a number or
//! missing; otherwise it holds text.

mod block;
mod cell;
mod cutting;
mod decimal;
mod digits;
mod grid;
mod levels;
mod number;
mod write;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use block::Block;
use cutting::{Cuts, Piece};
use fearless_simd::dispatch;
use grid::Grid;
pub use levels::{Levels, Spelling};
pub use number::Decimal;
pub use write::{Cells, write};

use crate::{Result, Runtime, ensure};

/// A piece's text and cuts stay in the cache, and hold enough rows to fill lines of each column.
const PIECE_BYTES: usize = 64 << 10;
const PIECE_BYTES_A_COLUMN: usize = 128;

const NANOS_A_BYTE: f64 = 0.8;
const NANOS_A_CELL: f64 = 4.0;
const WHAT: &str = "the table";

/// Where a table's rows are and what they should hold.
pub struct Layout<'a> {
    pub separator: u8,
    /// `None` takes the mark from the cells.
    pub decimal: Option<Decimal>,
    /// Lines before the first row, the header among them.
    pub skipped_lines: usize,
    pub names: &'a [String],
    /// Rows in which this column is missing are left out.
    pub label: Option<usize>,
    /// Columns to read as text whatever they hold.
    pub text: &'a [usize],
}

/// The columns by kind, each with its position in the file.
pub struct Table<'a> {
    /// The bits of the columns of floats and then of integers. NaN is a missing cell.
    pub numbers: Vec<u64>,
    pub floats: Vec<usize>,
    pub integers: Vec<usize>,
    pub texts: Vec<(usize, Levels<'a>)>,
    /// The line, from 1, on which each row starts.
    pub lines: Vec<usize>,
    pub unlabelled_rows: usize,
}

enum Column<'a> {
    Floats,
    Integers,
    Text(Levels<'a>),
}

/// What reading a piece found.
struct Reading {
    lines: Vec<usize>,
    unlabelled_rows: usize,
    /// The columns that it read as numbers.
    is_numeric: Vec<bool>,
}

/// The rows of the first `bytes` bytes, each with the line after it.
///
/// A line that cannot be cut into cells is passed over, as a title may be.
pub fn first_rows(
    text: &[u8],
    separator: u8,
    bytes: usize,
    runtime: &Runtime,
) -> Vec<(usize, Vec<String>)> {
    let (mut rest, mut cuts, mut rows) = (Piece::new(text, separator), Cuts::default(), Vec::new());
    // However long the first line is, a row must follow it.
    let bytes = bytes + memchr::memchr(b'\n', text).unwrap_or(0);
    while !rest.text.is_empty() && text.len() - rest.text.len() < bytes {
        let mut after = rest;
        let cells = after.take(0, runtime.simd()).and_then(|piece| {
            let block = Block::new(&piece, &mut cuts, runtime)?;
            let (_, cells) = block.all_rows().next().expect("a piece has a row")?;
            Ok(cells.map(|cell| block.cell(cell).into_owned()).collect())
        });
        if let Ok(cells) = cells {
            rest = after;
            rows.push((rest.line, cells));
        } else {
            rest.skip_line();
        }
    }
    rows
}

/// Reads the rows of `text`, whose lines end in `\n`.
pub fn read<'a>(text: &'a str, layout: &Layout, runtime: &Runtime) -> Result<Table<'a>> {
    let width = layout.names.len();
    let pieces = pieces(text, layout, runtime)?;
    let decimal = match layout.decimal {
        Some(decimal) => decimal,
        None => decimal::decimal_mark(&pieces, layout.separator, runtime)?,
    };
    let is_text = (0..width).map(|column| layout.text.contains(&column).into()).collect();
    let reader = Reader { text, layout, decimal, is_text, runtime };
    // Blank lines take no room: a row of the table has at least a byte a cell.
    let shares = pieces.iter().map(|piece| piece.counts.rows.min(piece.text.len() / width + 1));
    let mut grid = Grid::new(width, shares.collect())?;
    runtime.install(text.len() as f64 * NANOS_A_BYTE, || {
        let readings = reader.fill(&pieces, &mut grid)?;
        let used: Vec<_> = readings.iter().map(|reading| reading.lines.len()).collect();
        let lines: Vec<_> = readings.iter().flat_map(|reading| &reading.lines).copied().collect();
        let unlabelled_rows = readings.iter().map(|reading| reading.unlabelled_rows).sum();
        ensure!(!lines.is_empty() || unlabelled_rows == 0, "no row has a label");
        ensure!(!lines.is_empty(), "there is a header but no rows");
        reader.table(grid.close_gaps(&used), lines, unlabelled_rows)
    })
}

fn pieces<'a>(text: &'a str, layout: &Layout, runtime: &Runtime) -> Result<Vec<Piece<'a>>> {
    let mut rest = Piece::new(text.as_bytes(), layout.separator);
    (0..layout.skipped_lines).for_each(|_| rest.skip_line());
    let bytes = PIECE_BYTES.max(layout.names.len() * PIECE_BYTES_A_COLUMN);
    let mut pieces = Vec::new();
    while !rest.text.is_empty() {
        runtime.check()?;
        pieces.push(rest.take(bytes, runtime.simd())?);
    }
    Ok(pieces)
}

struct Reader<'a, 'b> {
    text: &'a str,
    layout: &'b Layout<'b>,
    decimal: Decimal,
    /// Set for a column as soon as any piece finds a word in it.
    is_text: Vec<AtomicBool>,
    runtime: &'b Runtime,
}

impl<'a> Reader<'a, '_> {
    /// Reads every piece, and then again those that took a column of text for numbers.
    fn fill(&self, pieces: &[Piece], grid: &mut Grid) -> Result<Vec<Reading>> {
        let cost = self.text.len() as f64 * NANOS_A_BYTE / pieces.len() as f64;
        let read = |work: Vec<(&Piece, Vec<&mut [u64]>)>| -> Result<Vec<_>> {
            self.runtime.expect(work.len() as u64);
            let readings =
                self.runtime.map_with(work, cost, Cuts::default, |cuts, (piece, parts)| {
                    self.runtime.advance(1)?;
                    Ok(self.read_piece(piece, cuts, parts))
                })?;
            // Collected in order, so that the fault reported is the first in the file.
            readings.into_iter().collect()
        };
        let readings = read(pieces.iter().zip(grid.parts()).collect())?;
        let is_stale = |reading: &Reading| {
            let mut columns = reading.is_numeric.iter().zip(&self.is_text);
            columns.any(|(&is_numeric, is_text)| is_numeric && is_text.load(Relaxed))
        };
        let work = pieces.iter().zip(grid.parts()).zip(&readings);
        read(work.filter(|(_, reading)| is_stale(reading)).map(|(work, _)| work).collect())?;
        Ok(readings)
    }

    fn read_piece(
        &self,
        piece: &Piece,
        cuts: &mut Cuts,
        parts: Vec<&mut [u64]>,
    ) -> Result<Reading> {
        let block = Block::new(piece, cuts, self.runtime)?;
        let rows = block.rows(self.layout, self.decimal)?;
        let mut is_numeric = Vec::with_capacity(parts.len());
        for (column, (out, is_text)) in parts.into_iter().zip(&self.is_text).enumerate() {
            is_numeric.push(
                !is_text.load(Relaxed)
                    && dispatch!(self.runtime.simd(), _ => block.read_numbers(&rows, column, self.decimal, out)),
            );
            if !is_numeric[column] {
                is_text.store(true, Relaxed);
                block.read_spans(&rows, column, self.text.as_bytes(), out)?;
            }
        }
        Ok(Reading { lines: rows.lines, unlabelled_rows: rows.unlabelled, is_numeric })
    }

    fn table(
        &self,
        mut cells: Vec<u64>,
        lines: Vec<usize>,
        unlabelled_rows: usize,
    ) -> Result<Table<'a>> {
        let height = lines.len();
        let columns = cells.chunks_exact_mut(height).zip(&self.is_text);
        let columns =
            self.runtime.map(columns, height as f64 * NANOS_A_CELL, |(cells, is_text)| {
                Ok(match is_text.load(Relaxed) {
                    true => {
                        Column::Text(Levels::new(self.text, cells, self.decimal, self.runtime)?)
                    }
                    false if dispatch!(self.runtime.simd(), _ => make_integers(cells)) => {
                        Column::Integers
                    }
                    false => Column::Floats,
                })
            })?;
        let (mut floats, mut integers, mut texts) = (Vec::new(), Vec::new(), Vec::new());
        for (at, column) in columns.into_iter().enumerate() {
            match column {
                Column::Floats => floats.push(at),
                Column::Integers => integers.push(at),
                Column::Text(levels) => texts.push((at, levels)),
            }
        }
        let order = floats.iter().chain(&integers).chain(texts.iter().map(|(at, _)| at));
        grid::reorder(&mut cells, height, &order.copied().collect::<Vec<_>>());
        cells.truncate((floats.len() + integers.len()) * height);
        cells.shrink_to_fit();
        Ok(Table { numbers: cells, floats, integers, texts, lines, unlabelled_rows })
    }
}

/// Turns the bits of floats into those of integers, if all are whole and small enough to be exact.
#[inline(always)]
fn make_integers(cells: &mut [u64]) -> bool {
    // Adding 1.5 * 2^52 rounds such a number and leaves it in the low bits.
    const SHIFT: f64 = (3_u64 << 51) as f64;
    let is_whole = |value: f64| (value.abs() < 1e15) & (value + SHIFT - SHIFT == value);
    let all_whole =
        |cells: &[u64]| cells.iter().fold(true, |all, &bits| all & is_whole(f64::from_bits(bits)));
    let are_whole = cells.chunks(256).all(all_whole);
    if are_whole {
        for bits in cells {
            *bits = (f64::from_bits(*bits) + SHIFT).to_bits().wrapping_sub(SHIFT.to_bits());
        }
    }
    are_whole
}
