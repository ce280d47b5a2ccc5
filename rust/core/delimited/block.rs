//! Reading one piece of the text into its share of each column.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memchr_iter;

use super::Layout;
use super::cell::{MISSING, content, is_runaway};
use super::cutting::{Cuts, Piece};
use super::digits::plain_decimal;
use super::levels::Span;
use super::number::{Decimal, cell_value, number};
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
    pub lines: Vec<usize>,
    pub unlabelled: usize,
}

impl<'a> Block<'a> {
    pub fn new(piece: &'a Piece, cuts: &'a mut Cuts, runtime: &Runtime) -> Result<Self> {
        cuts.find(piece, runtime.simd())?;
        Ok(Self { piece, text: text::utf8(piece.text)?, cuts })
    }

    #[inline]
    pub fn cell(&self, cell: usize) -> Cow<'a, str> {
        content(&self.text[self.cuts.span(cell)])
    }

    /// Each row's line and the numbers of its cells.
    pub fn all_rows(&self) -> impl Iterator<Item = Result<(usize, Range<usize>)>> {
        let mut next_line = self.piece.line;
        self.cuts.rows().map(move |cells| {
            let line = next_line;
            if self.piece.counts.lines > self.piece.counts.rows {
                for raw in cells.clone().map(|cell| &self.text[self.cuts.span(cell)]) {
                    ensure!(
                        !is_runaway(raw),
                        "line {next_line}: a quotation mark opens and does not close its cell"
                    );
                    next_line += memchr_iter(b'\n', raw.as_bytes()).count();
                }
            }
            next_line += 1;
            Ok((line, cells))
        })
    }

    /// The rows that are not empty, the header again, or without a label.
    pub fn rows(&self, layout: &Layout, decimal: Decimal) -> Result<Rows> {
        let width = layout.names.len();
        let is_word = |name: &String| !name.is_empty() && number(name, decimal).is_none();
        let can_recur = layout.names.iter().any(is_word);
        let mut rows = Rows::default();
        for row in self.all_rows() {
            let (line, row) = row?;
            let (len, cells) = (row.len(), || row.clone().map(|cell| self.cell(cell)));
            let first = self.cell(row.start);
            if (first.is_empty() && cells().all(|cell| cell.is_empty()))
                || (can_recur
                    && first == layout.names[0]
                    && cells().eq(layout.names.iter().map(String::as_str)))
            {
                continue;
            }
            ensure!(
                len >= width && (row.start + width..row.end).all(|cell| self.cell(cell).is_empty()),
                "line {line} has {len} cell{}, but the header has {width}",
                if len == 1 { "" } else { "s" }
            );
            if layout.label.is_some_and(|at| MISSING.contains(&&*self.cell(row.start + at))) {
                rows.unlabelled += 1;
            } else {
                rows.firsts.push(row.start);
                rows.lines.push(line);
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
        for (first, out) in rows.firsts.iter().zip(out) {
            let span = self.cuts.span(first + column);
            let window = self.piece.text[span.start..].first_chunk();
            let plain =
                window.and_then(|window| plain_decimal(window, span.len(), decimal.mark() as u8));
            let Some(value) = plain.or_else(|| cell_value(&self.cell(first + column), decimal))
            else {
                return false;
            };
            *out = value.to_bits();
        }
        true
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
