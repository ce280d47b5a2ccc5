//! Parsing a block of rows, and joining the blocks' parts into columns.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::number::{Decimal, cell_value, is_code, is_missing, number};
use super::records::Records;
use super::{Column, Layout, Spelling, WHAT};
use crate::{Result, ensure, memory};

/// Some consecutive rows.
#[derive(Default)]
pub struct Block<'a> {
    pub lines: Vec<usize>,
    pub unlabelled_rows: usize,
    /// Column after column: numbers or, in a column of text, indexes into `words`.
    values: Vec<f64>,
    words: Vec<Cow<'a, str>>,
    /// Columns that were taken for numbers but hold a word.
    mistaken: Vec<bool>,
}

/// The cells of a row that are not plain numbers, each with its column.
type Others<'a> = Vec<(usize, Cow<'a, str>)>;

impl<'a> Block<'a> {
    pub fn parse(
        mut records: Records<'a>,
        layout: &Layout,
        decimal: Decimal,
        is_text: &[bool],
    ) -> Result<Self> {
        let width = is_text.len();
        let mut block = Self { mistaken: vec![false; width], ..Self::default() };
        let mut rows = memory::reserved(records.rest().len() / 2 + 1, WHAT)?;
        let (mut others, mut known) = (Others::new(), FxHashMap::default());
        while !records.rest().is_empty() {
            let (line, start) = (records.line(), rows.len());
            others.clear();
            for column in 0.. {
                let numeric = is_text.get(column) == Some(&false);
                let value = if numeric { records.number(decimal) } else { None };
                if value.is_none() {
                    others.push((column, records.cell()?));
                }
                rows.push(value.unwrap_or(0.0));
                if records.end_cell() {
                    break;
                }
            }
            if !block.admits(line, rows.len() - start, &others, layout)? {
                rows.truncate(start);
                continue;
            }
            rows.truncate(start + width);
            for (column, cell) in others.iter().take_while(|(column, _)| *column < width) {
                rows[start + column] = if is_text[*column] {
                    *known.entry(cell.clone()).or_insert_with(|| {
                        block.words.push(cell.clone());
                        (block.words.len() - 1) as f64
                    })
                } else {
                    let value = cell_value(cell, decimal).filter(|_| !is_code(cell));
                    block.mistaken[*column] |= value.is_none();
                    value.unwrap_or(f64::NAN)
                };
            }
        }
        block.values = memory::reserved(rows.len(), WHAT)?;
        for column in 0..width {
            block.values.extend(rows.chunks_exact(width).map(|row| row[column]));
        }
        Ok(block)
    }

    /// Marks the columns that turned out to hold text, and tells whether there were any.
    pub fn mark_text(&self, is_text: &mut [bool]) -> bool {
        is_text.iter_mut().zip(&self.mistaken).for_each(|(text, mistaken)| *text |= mistaken);
        self.mistaken.contains(&true)
    }

    /// Records a row of `len` cells, unless it is empty, the header again, or has no label.
    fn admits(&mut self, line: usize, len: usize, row: &Others, layout: &Layout) -> Result<bool> {
        let width = layout.names.len();
        let cells = || row.iter().map(|(_, cell)| &**cell);
        if row.len() == len && (cells().all(str::is_empty) || cells().eq(layout.names)) {
            return Ok(false);
        }
        let mut surplus = row.iter().rev().take_while(|(column, _)| *column >= width);
        ensure!(
            len >= width && surplus.all(|(_, cell)| cell.is_empty()),
            "line {line} has {len} cell{}, but the header has {width}",
            if len == 1 { "" } else { "s" }
        );
        if row.iter().any(|(column, cell)| Some(*column) == layout.label && is_missing(cell)) {
            self.unlabelled_rows += 1;
            return Ok(false);
        }
        self.lines.push(line);
        Ok(true)
    }

    fn column(&self, column: usize) -> &[f64] {
        &self.values[column * self.lines.len()..][..self.lines.len()]
    }
}

pub fn number_column(blocks: &[Block], column: usize, rows: usize) -> Result<Column> {
    let mut values = memory::reserved(rows, WHAT)?;
    blocks.iter().for_each(|block| values.extend_from_slice(block.column(column)));
    if values.iter().all(|&value| value.abs() < 1e15 && value == value as i64 as f64) {
        return Ok(Column::Integers(values.into_iter().map(|value| value as i64).collect()));
    }
    Ok(Column::Floats(values))
}

pub fn text_column(
    blocks: &[Block],
    column: usize,
    rows: usize,
    decimal: Decimal,
) -> Result<Column> {
    let mut codes = memory::reserved(rows, WHAT)?;
    let (mut levels, mut known) = (Vec::new(), FxHashMap::default());
    for block in blocks {
        let mut code_of_word = FxHashMap::default();
        codes.extend(block.column(column).iter().map(|&word| {
            *code_of_word.entry(word as u32).or_insert_with(|| {
                let word = &block.words[word as usize];
                if is_missing(word) {
                    return -1;
                }
                *known.entry(word).or_insert_with(|| {
                    levels.push(word.to_string());
                    levels.len() as i64 - 1
                })
            })
        }));
    }
    let spelling = |level: &String| match number(level, decimal) {
        Some(_) => Spelling::Number,
        None if number(level, decimal.other()).is_some() => Spelling::ForeignNumber,
        None => Spelling::Word,
    };
    Ok(Column::Text { spellings: levels.iter().map(spelling).collect(), levels, codes })
}
