//! Delimited tables to and from typed columns, with the line of every row for messages.
//!
//! Blocks of rows are parsed in parallel. A column holds numbers if every cell is a number or
//! missing; otherwise it holds text, as levels and codes.

mod block;
mod decimal;
mod number;
mod records;
mod write;

use std::borrow::Cow;

use block::{Block, number_column, text_column};
pub use number::Decimal;
use records::Records;
pub use write::{Cells, write};

use crate::{Result, Runtime};

const BLOCK_BYTES: usize = 128 << 10;
const NANOS_A_BYTE: f64 = 3.0;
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

pub struct Table {
    pub columns: Vec<Column>,
    /// The line, from 1, on which each row starts.
    pub lines: Vec<usize>,
    pub unlabelled_rows: usize,
}

pub enum Column {
    Integers(Vec<i64>),
    /// NaN is a missing cell.
    Floats(Vec<f64>),
    Text {
        /// The distinct cells, in order of first appearance.
        levels: Vec<String>,
        spellings: Vec<Spelling>,
        /// Each row's level, or -1 for a missing cell.
        codes: Vec<i64>,
    },
}

/// What a level of a text column looks like.
#[derive(Clone, Copy)]
pub enum Spelling {
    Word,
    Number,
    /// A number under the decimal mark that the table does not use.
    ForeignNumber,
}

/// The rows of the first `bytes` bytes, each with the line it starts on and the line after it.
///
/// A line that cannot be cut into cells is passed over, as a title may be.
pub fn first_rows(text: &str, separator: u8, bytes: usize) -> Vec<(usize, usize, Vec<String>)> {
    let mut records = Records::new(text, separator);
    let mut rows = Vec::new();
    while !records.rest().is_empty() && text.len() - records.rest().len() < bytes {
        let (start, mut cells) = (records, Vec::new());
        if let Ok(Some(line)) = records.read_row(&mut cells) {
            rows.push((line, records.line(), cells.into_iter().map(Cow::into_owned).collect()));
        } else {
            records = start;
            records.skip_line();
        }
    }
    rows
}

/// Reads the rows of `text`, whose lines end in `\n`.
pub fn read(text: &str, layout: &Layout, runtime: &Runtime) -> Result<Table> {
    let mut records = Records::new(text, layout.separator);
    (0..layout.skipped_lines).for_each(|_| records.skip_line());
    let decimal = match layout.decimal {
        Some(decimal) => decimal,
        None => decimal::decimal_mark(records, layout.separator, runtime)?,
    };
    let mut pieces = Vec::new();
    while !records.rest().is_empty() {
        runtime.check()?;
        pieces.push(records.take_block(BLOCK_BYTES.max(layout.names.len() * 64))?);
    }
    runtime.expect(pieces.len() as u64);
    let width = layout.names.len();
    let cost = text.len() as f64 * NANOS_A_BYTE;
    let block_cost = cost / pieces.len() as f64;
    runtime.install(cost, || {
        let parse = |piece, is_text: &[bool]| Block::parse(piece, layout, decimal, is_text);
        let mut is_text = vec![false; width];
        layout.text.iter().for_each(|&column| is_text[column] = true);
        if let Some(mut first) = pieces.first().copied() {
            parse(first.take_block(0)?, &is_text)?.mark_text(&mut is_text);
        }
        let parsed = runtime.map(&pieces, block_cost, |&piece| {
            runtime.advance(1)?;
            Ok(parse(piece, &is_text))
        })?;
        // Collected in order, so that the fault reported is the first in the file.
        let mut blocks: Vec<_> = parsed.into_iter().collect::<Result<_>>()?;
        if blocks.iter().filter(|block| block.mark_text(&mut is_text)).count() > 0 {
            blocks.clear();
            blocks = runtime.map(pieces, block_cost, |piece| parse(piece, &is_text))?;
        }
        let lines: Vec<_> = blocks.iter().flat_map(|block| &block.lines).copied().collect();
        let columns = runtime.map(0..width, lines.len() as f64 * 3.0, |column| {
            if is_text[column] {
                text_column(&blocks, column, lines.len(), decimal)
            } else {
                number_column(&blocks, column, lines.len())
            }
        })?;
        let unlabelled_rows = blocks.iter().map(|block| block.unlabelled_rows).sum();
        Ok(Table { columns, lines, unlabelled_rows })
    })
}
