//! Reading a delimited table into typed columns, with the line of every row for messages.
//!
//! Blocks of rows are parsed in parallel. A column holds numbers if every cell is a number or
//! missing; otherwise it holds text, as levels and codes.

mod decimal;
mod number;
mod records;

use std::borrow::Cow;

use rustc_hash::FxHashMap;

pub use number::Decimal;
use number::{cell_value, is_code, is_missing};
use records::Records;

use crate::{Result, Runtime, ensure, memory};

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
        let mut is_text = vec![false; width];
        layout.text.iter().for_each(|&column| is_text[column] = true);
        let parsed = runtime.map(&pieces, block_cost, |&piece| {
            runtime.advance(1)?;
            Ok(Block::parse(piece, layout, decimal, &is_text))
        })?;
        // Collected in order, so that the fault reported is the first in the file.
        let blocks: Vec<_> = parsed.into_iter().collect::<Result<_>>()?;
        blocks.iter().flat_map(|block| block.text.keys()).for_each(|&at| is_text[at] = true);
        let text_count = is_text.iter().filter(|&&text| text).count();
        let blocks =
            runtime.map(blocks.into_iter().zip(pieces), block_cost, |(block, piece)| {
                let agrees = block.text.len() == text_count;
                if agrees { Ok(block) } else { Block::parse(piece, layout, decimal, &is_text) }
            })?;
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

/// Some consecutive rows.
struct Block<'a> {
    lines: Vec<usize>,
    /// Column after column; meaningless for those in `text`.
    numbers: Vec<f64>,
    text: FxHashMap<usize, Vec<Cow<'a, str>>>,
    unlabelled_rows: usize,
}

impl<'a> Block<'a> {
    fn parse(
        mut records: Records<'a>,
        layout: &Layout,
        decimal: Decimal,
        is_text: &[bool],
    ) -> Result<Self> {
        let width = layout.names.len();
        let mut cells = memory::reserved(records.rest().len() / 2 + 1, WHAT)?;
        let (mut lines, mut unlabelled_rows) = (Vec::new(), 0);
        while let Some(line) = records.read_row(&mut cells)? {
            let row = &cells[lines.len() * width..];
            let filled = row.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
            if filled > 0 && row != layout.names {
                ensure!(
                    row.len() >= width && filled <= width,
                    "line {line} has {} cells, but the header has {width}",
                    if filled > width { filled } else { row.len() }
                );
                if layout.label.is_some_and(|label| is_missing(&row[label])) {
                    unlabelled_rows += 1;
                } else {
                    lines.push(line);
                }
            }
            cells.truncate(lines.len() * width);
        }
        let mut numbers = memory::zeroed(cells.len(), WHAT)?;
        let mut text = FxHashMap::default();
        for (column, &known_as_text) in is_text.iter().enumerate() {
            let column_cells = || cells.chunks_exact(width).map(|row| &row[column]);
            let values = &mut numbers[column * lines.len()..][..lines.len()];
            let numeric = !known_as_text
                && values.iter_mut().zip(column_cells()).all(|(value, cell)| {
                    !is_code(cell) && cell_value(cell, decimal).map(|read| *value = read).is_some()
                });
            if !numeric {
                text.insert(column, column_cells().cloned().collect());
            }
        }
        Ok(Self { lines, numbers, text, unlabelled_rows })
    }
}

fn number_column(blocks: &[Block], column: usize, rows: usize) -> Result<Column> {
    let mut values = memory::reserved(rows, WHAT)?;
    for Block { lines, numbers, .. } in blocks {
        values.extend_from_slice(&numbers[column * lines.len()..][..lines.len()]);
    }
    if values.iter().all(|&value| value.abs() < 1e15 && value == value as i64 as f64) {
        return Ok(Column::Integers(values.into_iter().map(|value| value as i64).collect()));
    }
    Ok(Column::Floats(values))
}

fn text_column(blocks: &[Block], column: usize, rows: usize, decimal: Decimal) -> Result<Column> {
    let mut codes = memory::reserved(rows, WHAT)?;
    let mut known = FxHashMap::default();
    let mut levels = Vec::new();
    for cell in blocks.iter().flat_map(|block| &block.text[&column]) {
        codes.push(*known.entry(cell).or_insert_with(|| {
            if is_missing(cell) {
                return -1;
            }
            levels.push(cell.to_string());
            levels.len() as i64 - 1
        }));
    }
    let spelling = |level: &String| match number::number(level, decimal) {
        Some(_) => Spelling::Number,
        None if number::number(level, decimal.other()).is_some() => Spelling::ForeignNumber,
        None => Spelling::Word,
    };
    Ok(Column::Text { spellings: levels.iter().map(spelling).collect(), levels, codes })
}
