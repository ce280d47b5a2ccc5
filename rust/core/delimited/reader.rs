//! Reading the pieces in parallel, and sorting the columns by what they turn out to hold.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fearless_simd::dispatch;

use super::block::Block;
use super::cutting::{Cuts, Piece};
use super::grid::{Grid, reorder};
use super::{Decimal, Layout, Levels, Table};
use crate::{Result, Runtime, ensure};

const NANOS_A_BYTE: f64 = 0.6;
const NANOS_A_CELL: f64 = 1.0;

enum Column {
    Floats,
    Integers,
    Text(Levels),
}

/// What reading a piece found.
struct Reading {
    rows: usize,
    jumps: Vec<(usize, usize)>,
    unlabelled_rows: usize,
    /// The columns that it read as numbers.
    is_numeric: Vec<bool>,
}

pub struct Reader<'a> {
    text: &'a str,
    layout: &'a Layout<'a>,
    decimal: Decimal,
    /// Set for a column as soon as any piece finds a word in it.
    is_text: Vec<AtomicBool>,
    runtime: &'a Runtime,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str, layout: &'a Layout, decimal: Decimal, runtime: &'a Runtime) -> Self {
        let is_text = (0..layout.names.len()).map(|at| layout.text.contains(&at).into()).collect();
        Self { text, layout, decimal, is_text, runtime }
    }

    pub fn read(&self, pieces: &[Piece]) -> Result<Table> {
        let width = self.is_text.len();
        // Blank lines take no room: a row of the table has at least a byte a cell.
        let shares = pieces.iter().map(|piece| piece.counts.rows.min(piece.text.len() / width + 1));
        let mut grid = Grid::new(width, shares.collect())?;
        self.runtime.install(self.text.len() as f64 * NANOS_A_BYTE, || {
            let readings = self.fill(pieces, &mut grid)?;
            let mut table = Table::default();
            for reading in &readings {
                table
                    .lines
                    .extend(reading.jumps.iter().map(|(row, line)| (table.rows + row, *line)));
                table.rows += reading.rows;
                table.unlabelled_rows += reading.unlabelled_rows;
            }
            ensure!(table.rows > 0 || table.unlabelled_rows == 0, "no row has a label");
            ensure!(table.rows > 0, "there is a header but no rows");
            let used: Vec<_> = readings.iter().map(|reading| reading.rows).collect();
            table.cells = grid.close_gaps(&used);
            self.sort_columns(&mut table)?;
            Ok(table)
        })
    }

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
        Ok(Reading {
            rows: rows.firsts.len(),
            jumps: rows.jumps,
            unlabelled_rows: rows.unlabelled,
            is_numeric,
        })
    }

    /// Settles each column's kind, and puts those of a kind together.
    fn sort_columns(&self, table: &mut Table) -> Result<()> {
        let columns = table.cells.chunks_exact_mut(table.rows).zip(&self.is_text);
        let cost = table.rows as f64 * NANOS_A_CELL;
        let columns = self.runtime.map(columns, cost, |(cells, is_text)| {
            if is_text.load(Relaxed) {
                return Levels::new(self.text, cells, self.decimal, self.runtime).map(Column::Text);
            }
            let are_whole = dispatch!(self.runtime.simd(), _ => make_integers(cells));
            Ok(if are_whole { Column::Integers } else { Column::Floats })
        })?;
        for (at, column) in columns.into_iter().enumerate() {
            match column {
                Column::Floats => table.floats.push(at),
                Column::Integers => table.integers.push(at),
                Column::Text(levels) => table.texts.push((at, levels)),
            }
        }
        let mut order = [&table.floats[..], &table.integers].concat();
        order.extend(table.texts.iter().map(|(at, _)| at));
        reorder(&mut table.cells, table.rows, &order);
        Ok(())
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
