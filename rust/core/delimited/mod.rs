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
mod reader;
mod write;

use block::Block;
use cutting::{Cuts, Piece};
pub use levels::{Levels, Spelling};
pub use number::Decimal;
use reader::Reader;
pub use write::{Cells, write};

use crate::{Result, Runtime};

/// A piece's text and cuts stay in the cache, and hold enough rows to fill lines of each column.
const PIECE_BYTES: usize = 64 << 10;
const PIECE_BYTES_A_COLUMN: usize = 256;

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
#[derive(Default)]
pub struct Table {
    /// The bits of the columns of floats, of integers, and of indexes into levels, in that order.
    /// NaN and the index -1 are missing cells.
    pub cells: Vec<u64>,
    pub floats: Vec<usize>,
    pub integers: Vec<usize>,
    pub texts: Vec<(usize, Levels)>,
    pub rows: usize,
    /// Some rows and the line, from 1, on which each starts. Those between take a line each.
    pub lines: Vec<(usize, usize)>,
    pub unlabelled_rows: usize,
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
            let (_, cells) = block.all_rows()?.next().expect("a piece has a row");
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
pub fn read(text: &str, layout: &Layout, runtime: &Runtime) -> Result<Table> {
    let pieces = pieces(text, layout, runtime)?;
    let decimal = match layout.decimal {
        Some(decimal) => decimal,
        None => decimal::decimal_mark(&pieces, layout.separator, runtime)?,
    };
    Reader::new(text, layout, decimal, runtime).read(&pieces)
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
