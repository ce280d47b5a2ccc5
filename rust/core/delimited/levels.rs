//! A column of text as its distinct cells and each row's index into them.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::WHAT;
use super::cell::{MISSING, content};
use super::number::{Decimal, number};
use crate::{Result, Runtime, ensure, memory};

const ROWS_A_CHECK: usize = 1 << 16;

pub struct Levels<'a> {
    /// The distinct cells, in order of first appearance.
    pub levels: Vec<Cow<'a, str>>,
    pub spellings: Vec<Spelling>,
    /// Each row's level, or -1 for a missing cell.
    pub codes: Vec<i64>,
}

/// What a level looks like.
#[derive(Clone, Copy)]
pub enum Spelling {
    Word,
    Number,
    /// A number under the decimal mark that the table does not use.
    ForeignNumber,
}

/// A cell's position and length, in the space of a number.
pub struct Span(pub u64);

impl Span {
    const LEN_BITS: u32 = 26;

    #[inline]
    pub fn new(start: usize, len: usize) -> Result<Self> {
        ensure!(len < 1 << Self::LEN_BITS, "a cell holds {len} bytes; the limit is 64 MB");
        Ok(Self((start as u64) << Self::LEN_BITS | len as u64))
    }

    #[inline]
    fn of(self, text: &str) -> &str {
        let start = (self.0 >> Self::LEN_BITS) as usize;
        &text[start..start + (self.0 & ((1 << Self::LEN_BITS) - 1)) as usize]
    }
}

impl<'a> Levels<'a> {
    pub fn new(text: &'a str, spans: &[u64], decimal: Decimal, runtime: &Runtime) -> Result<Self> {
        let mut known: FxHashMap<_, _> = MISSING.iter().map(|&cell| (cell.into(), -1)).collect();
        let (mut levels, mut spellings) = (Vec::new(), Vec::new());
        let mut codes = memory::reserved(spans.len(), WHAT)?;
        for spans in spans.chunks(ROWS_A_CHECK) {
            runtime.check()?;
            codes.extend(spans.iter().map(|&span| {
                *known.entry(content(Span(span).of(text))).or_insert_with_key(|level| {
                    spellings.push(spelling(level, decimal));
                    levels.push(level.clone());
                    levels.len() as i64 - 1
                })
            }));
        }
        Ok(Self { levels, spellings, codes })
    }
}

fn spelling(level: &str, decimal: Decimal) -> Spelling {
    match number(level, decimal) {
        Some(_) => Spelling::Number,
        None if number(level, decimal.other()).is_some() => Spelling::ForeignNumber,
        None => Spelling::Word,
    }
}
