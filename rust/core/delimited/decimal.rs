//! Which decimal mark a table uses.

use memchr::memchr;

use super::block::Block;
use super::cutting::{Cuts, Piece};
use super::number::{Decimal, number};
use crate::{Result, Runtime, invalid};

/// Enough cells that can be read only one way to settle the matter.
const CONVINCING: usize = 200;

/// The mark that most cells require. `1,234` and `1.234` can be read both ways and decide nothing.
pub fn decimal_mark(pieces: &[Piece], separator: u8, runtime: &Runtime) -> Result<Decimal> {
    let holds = |piece: &Piece, mark| match mark == separator {
        true => piece.counts.has_quoted_separator,
        false => memchr(mark, piece.text).is_some(),
    };
    if separator != b';' && !pieces.iter().any(|piece| holds(piece, b',')) {
        return Ok(Decimal::Point);
    }
    let (mut points, mut commas, mut doubtful) = (0, 0, None);
    let mut cuts = Cuts::default();
    'pieces: for piece in pieces.iter().filter(|piece| holds(piece, b',') || holds(piece, b'.')) {
        runtime.check()?;
        let block = Block::new(piece, &mut cuts, runtime)?;
        for (line, cells) in block.all_rows()? {
            for cell in cells.map(|at| block.cell(at)).filter(|cell| cell.contains(['.', ','])) {
                match (number(&cell, Decimal::Point), number(&cell, Decimal::Comma)) {
                    (Some(_), None) => points += 1,
                    (None, Some(_)) => commas += 1,
                    // Semicolons are what a locale with decimal commas writes.
                    (Some(_), Some(_)) if separator == b';' || cell.contains(',') => {
                        doubtful.get_or_insert_with(|| (line, cell.into_owned()));
                    }
                    _ => {}
                }
            }
            if points + commas >= CONVINCING {
                break 'pieces;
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
