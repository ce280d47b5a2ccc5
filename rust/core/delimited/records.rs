//! Cutting text into rows and cells.
//!
//! Quoting is RFC 4180's. Beyond it, spaces round a cell or its quotes are dropped, and a quote
//! that never closes is an error instead of one cell that swallows the rest of the file.

use std::borrow::Cow;

use memchr::{memchr, memchr_iter};

use super::number::{Decimal, short_number};
use crate::{Result, invalid};

/// A cursor over whole rows of text whose lines end in `\n`.
#[derive(Clone, Copy)]
pub struct Records<'a> {
    rest: &'a str,
    separator: u8,
    /// The number, from 1, of the line on which the next row starts.
    line: usize,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str, separator: u8) -> Self {
        Self { rest: text, separator, line: 1 }
    }

    pub fn rest(&self) -> &'a str {
        self.rest
    }

    pub fn line(&self) -> usize {
        self.line
    }

    /// Moves to the start of the next line, whatever this one holds.
    pub fn skip_line(&mut self) {
        self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest);
        self.line += 1;
    }

    /// Appends the cells of the next row and returns its line, or `None` at the end.
    pub fn read_row(&mut self, cells: &mut Vec<Cow<'a, str>>) -> Result<Option<usize>> {
        if self.rest.is_empty() {
            return Ok(None);
        }
        let line = self.line;
        loop {
            cells.push(self.cell()?);
            if self.end_cell() {
                return Ok(Some(line));
            }
        }
    }

    /// Reads the next cell, up to the separator or line end after it.
    #[inline]
    pub fn cell(&mut self) -> Result<Cow<'a, str>> {
        self.skip_padding();
        if self.rest.starts_with('"') { self.quoted() } else { Ok(self.bare().into()) }
    }

    /// Reads the next cell only if it is a [`short_number`] and nothing else.
    #[inline]
    pub fn number(&mut self, decimal: Decimal) -> Option<f64> {
        let (value, len) = short_number(self.rest.as_bytes(), decimal)?;
        let ending = *self.rest.as_bytes().get(len)?;
        if (ending != self.separator && ending != b'\n') || self.separator == decimal.mark() as u8 {
            return None;
        }
        self.rest = &self.rest[len..];
        Some(value)
    }

    /// Moves past what ends a cell, and tells whether it ended the row too.
    #[inline]
    pub fn end_cell(&mut self) -> bool {
        if self.rest.as_bytes().first() == Some(&self.separator) {
            self.rest = &self.rest[1..];
            if self.separator != b' ' {
                return false;
            }
            self.skip_padding();
            if !(self.rest.is_empty() || self.rest.starts_with('\n')) {
                return false;
            }
        }
        self.rest = self.rest.get(1..).unwrap_or("");
        self.line += 1;
        true
    }

    /// Splits off the rows that start within the next `bytes` bytes.
    pub fn take_block(&mut self, bytes: usize) -> Result<Self> {
        let start = *self;
        let text = self.rest.as_bytes();
        let from = bytes.min(text.len());
        let end = memchr(b'\n', &text[from..]).map_or(text.len(), |at| from + at + 1);
        if memchr(b'"', &text[..end]).is_none() {
            self.line += memchr_iter(b'\n', &text[..end]).count();
            self.rest = &self.rest[end..];
        }
        let mut cells = Vec::new();
        while text.len() - self.rest.len() < end {
            cells.clear();
            self.read_row(&mut cells)?;
        }
        Ok(Self { rest: &start.rest[..text.len() - self.rest.len()], ..start })
    }

    #[inline]
    fn skip_padding(&mut self) {
        while let Some(&byte) = self.rest.as_bytes().first()
            && (byte == b' ' || (byte == b'\t' && self.separator != b'\t'))
        {
            self.rest = &self.rest[1..];
        }
    }

    /// The text up to the next separator or line end.
    #[inline]
    fn bare(&mut self) -> &'a str {
        let end = self.rest.bytes().position(|byte| byte == self.separator || byte == b'\n');
        let (cell, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        trimmed(cell)
    }

    fn quoted(&mut self) -> Result<Cow<'a, str>> {
        let (line, opened) = (self.line, self.rest);
        let mut end = 1;
        loop {
            end += memchr(b'"', &opened.as_bytes()[end..])
                .ok_or_else(|| invalid!("line {line}: a quotation mark opens and never closes"))?;
            if !opened[end + 1..].starts_with('"') {
                break;
            }
            end += 2;
        }
        let inside = &opened[1..end];
        self.line += memchr_iter(b'\n', inside.as_bytes()).count();
        self.rest = &opened[end + 1..];
        if self.bare().is_empty() {
            let cell = trimmed(inside);
            Ok(if cell.contains('"') { cell.replace("\"\"", "\"").into() } else { cell.into() })
        } else if self.line == line {
            Ok(trimmed(&opened[..opened.len() - self.rest.len()]).into())
        } else {
            Err(invalid!("line {line}: a quotation mark opens and does not close its cell"))
        }
    }
}

#[inline]
fn trimmed(cell: &str) -> &str {
    match cell.as_bytes() {
        [first, .., last] if first.is_ascii_graphic() && last.is_ascii_graphic() => cell,
        [only] if only.is_ascii_graphic() => cell,
        _ => cell.trim_matches(|letter: char| {
            letter.is_whitespace() || matches!(letter, '\u{200b}' | '\u{feff}')
        }),
    }
}
