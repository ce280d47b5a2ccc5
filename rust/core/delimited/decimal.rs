//! Which decimal mark a table uses.

use super::number::{Decimal, number};
use super::records::Records;
use crate::{Result, Runtime, invalid};

/// Enough cells that can be read only one way to settle the matter.
const CONVINCING: usize = 200;

/// The mark that most cells require. `1,234` and `1.234` can be read both ways and decide nothing.
pub fn decimal_mark(mut records: Records, separator: u8, runtime: &Runtime) -> Result<Decimal> {
    let text = records.rest();
    if (separator == b',' && !text.contains('"')) || (separator != b';' && !text.contains(',')) {
        return Ok(Decimal::Point);
    }
    let (mut points, mut commas, mut doubtful) = (0, 0, None);
    let mut cells = Vec::new();
    while let Some(line) = records.read_row(&mut cells)?
        && points + commas < CONVINCING
    {
        runtime.check()?;
        for cell in cells.drain(..).filter(|cell| cell.contains(['.', ','])) {
            match (number(&cell, Decimal::Point), number(&cell, Decimal::Comma)) {
                (Some(_), None) => points += 1,
                (None, Some(_)) => commas += 1,
                // Semicolons are what a locale with decimal commas writes.
                (Some(_), Some(_)) if separator == b';' || cell.contains(',') => {
                    doubtful.get_or_insert((line, cell));
                }
                _ => {}
            }
        }
    }
    match doubtful {
        Some((line, cell)) if points == commas && separator != b',' => Err(invalid!(
            "line {line}: {cell:?} could be a fraction or a number in the thousands; \
             give the decimal mark with --decimal (decimal= in Python)"
        )),
        _ => Ok(if commas > points { Decimal::Comma } else { Decimal::Point }),
    }
}
