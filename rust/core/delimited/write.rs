//! Writing typed columns as delimited rows.

use crate::{Result, Runtime};

const CELLS_A_BLOCK: usize = 1 << 14;
const NANOS_A_CELL: f64 = 20.0;

/// A column to write. NaN and a negative code are written as empty cells.
pub enum Cells<'a> {
    Integers(&'a [i64]),
    Floats(&'a [f64]),
    Singles(&'a [f32]),
    /// Levels, already quoted, and each row's index into them.
    Text(Vec<&'a str>, &'a [i64]),
}

/// The first `rows` rows of the columns, in pieces. Floats read back exactly.
pub fn write(
    columns: &[Cells],
    rows: usize,
    separator: char,
    runtime: &Runtime,
) -> Result<Vec<String>> {
    let block_rows = CELLS_A_BLOCK / columns.len().max(1) + 1;
    runtime.map((0..rows).step_by(block_rows), CELLS_A_BLOCK as f64 * NANOS_A_CELL, |first| {
        let (mut integer, mut float) = (itoa::Buffer::new(), zmij::Buffer::new());
        let mut text = String::with_capacity(block_rows.min(rows) * columns.len() * 10);
        for row in first..rows.min(first + block_rows) {
            for column in columns {
                text.push_str(match *column {
                    Cells::Integers(values) => integer.format(values[row]),
                    Cells::Floats(values) if values[row].is_nan() => "",
                    Cells::Floats(values) => float.format(values[row]),
                    Cells::Singles(values) if values[row].is_nan() => "",
                    Cells::Singles(values) => float.format(values[row]),
                    Cells::Text(_, codes) if codes[row] < 0 => "",
                    Cells::Text(ref levels, codes) => levels[codes[row] as usize],
                });
                text.push(separator);
            }
            text.pop();
            text.push('\n');
        }
        Ok(text)
    })
}
