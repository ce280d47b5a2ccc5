//! Reading one piece of the text into its share of each column.

use std::borrow::Cow;
use std::ops::Range;

use super::Layout;
use super::cell::{content, is_missing, is_runaway};
use super::cutting::{Cuts, Piece};
use super::digits::{BATCH, plain_decimals};
use super::levels::Span;
use super::number::{Decimal, cell_value, number};
use crate::lanes::set_bits;
use crate::{Result, Runtime, ensure, text};

/// A piece with its cells found.
pub struct Block<'a> {
    piece: &'a Piece<'a>,
    text: &'a str,
    cuts: &'a Cuts,
}

/// The rows of a block that belong to the table.
#[derive(Default)]
pub struct Rows {
    /// The number of each one's first cell.
    pub firsts: Vec<usize>,
    /// Each row that does not start on the line after the last one's start, and its line.
    pub jumps: Vec<(usize, usize)>,
    pub unlabelled: usize,
}

impl<'a> Block<'a> {
    pub fn new(piece: &'a Piece, cuts: &'a mut Cuts, runtime: &Runtime) -> Result<Self> {
        cuts.find(piece, runtime.simd())?;
        Ok(Self { piece, text: text::utf8(piece.text)?, cuts })
    }

    #[inline(always)]
    pub fn cell(&self, cell: usize) -> Cow<'a, str> {
        content(&self.text[self.cuts.span(cell)])
    }

    /// Each row's line and the numbers of its cells.
    pub fn all_rows(&self) -> Result<impl Iterator<Item = (usize, Range<usize>)>> {
        let mut inner_lines = Vec::new();
        if self.piece.counts.lines > self.piece.counts.rows {
            inner_lines =
                self.cuts.rows().map(|row| self.inner_lines(row)).collect::<Result<_>>()?;
        }
        let mut next_line = self.piece.line;
        Ok(self.cuts.rows().enumerate().map(move |(at, cells)| {
            let line = next_line;
            next_line += 1 + inner_lines.get(at).unwrap_or(&0);
            (line, cells)
        }))
    }

    /// How many line ends these cells hold.
    fn inner_lines(&self, cells: Range<usize>) -> Result<usize> {
        cells.map(|cell| self.cuts.span(cell)).try_fold(0, |count, span| {
            let raw = &self.text[span.clone()];
            ensure!(
                !is_runaway(raw),
                "line {}: a quotation mark opens and does not close its cell",
                self.piece.line_at(span.start)
            );
            Ok(count + raw.matches('\n').count())
        })
    }

    /// The rows that are not empty, the header again, or without a label.
    pub fn rows(&self, layout: &Layout, decimal: Decimal) -> Result<Rows> {
        let width = layout.names.len();
        let is_word = |name: &String| !name.is_empty() && number(name, decimal).is_none();
        let can_recur = layout.names.iter().any(is_word);
        let header_opening = layout.names[0].bytes().next();
        let mut rows =
            Rows { firsts: Vec::with_capacity(self.piece.counts.rows), ..Rows::default() };
        let mut expected_line = 0;
        for (line, row) in self.all_rows()? {
            let (len, cells) = (row.len(), || row.clone().map(|cell| self.cell(cell)));
            let opening = match self.piece.text[self.cuts.span(row.start).start] {
                byte if byte.is_ascii_alphanumeric() => Some(byte),
                _ => self.cell(row.start).bytes().next(),
            };
            let is_header = || can_recur && cells().eq(layout.names.iter().map(String::as_str));
            if (opening.is_none() && cells().all(|cell| cell.is_empty()))
                || (opening == header_opening && is_header())
            {
                continue;
            }
            ensure!(
                len >= width && (row.start + width..row.end).all(|cell| self.cell(cell).is_empty()),
                "line {line} has {len} cell{}, but the header has {width}",
                if len == 1 { "" } else { "s" }
            );
            if layout.label.is_some_and(|at| is_missing(&self.cell(row.start + at))) {
                rows.unlabelled += 1;
            } else {
                if line != expected_line {
                    rows.jumps.push((rows.firsts.len(), line));
                }
                expected_line = line + 1;
                rows.firsts.push(row.start);
            }
        }
        Ok(rows)
    }

    /// Writes the bits of a column's numbers, or stops at a word and returns `false`.
    #[inline(always)]
    pub fn read_numbers(
        &self,
        rows: &Rows,
        column: usize,
        decimal: Decimal,
        out: &mut [u64],
    ) -> bool {
        let (mut values, mark) = ([0; BATCH], decimal.mark() as u8);
        for (firsts, out) in rows.firsts.chunks(BATCH).zip(out.chunks_mut(BATCH)) {
            let spans = firsts.iter().map(|first| self.cuts.span(first + column));
            let unread = plain_decimals(self.piece.text, spans, mark, &mut values);
            for at in set_bits(u64::from(unread) & !(!0 << firsts.len())) {
                let Some(value) = self.value(firsts[at] + column, decimal) else { return false };
                values[at] = value.to_bits();
            }
            out[..firsts.len()].copy_from_slice(&values[..firsts.len()]);
        }
        true
    }

    #[inline(never)]
    fn value(&self, cell: usize, decimal: Decimal) -> Option<f64> {
        cell_value(&self.cell(cell), decimal)
    }

    /// Writes where a column's cells lie in `whole`, the text that this block is part of.
    pub fn read_spans(
        &self,
        rows: &Rows,
        column: usize,
        whole: &[u8],
        out: &mut [u64],
    ) -> Result<()> {
        let offset = self.piece.text.as_ptr().addr() - whole.as_ptr().addr();
        for (first, out) in rows.firsts.iter().zip(out) {
            let span = self.cuts.span(first + column);
            *out = Span::new(offset + span.start, span.len())?.0;
        }
        Ok(())
    }
}
