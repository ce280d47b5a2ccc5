//! A column of text as its distinct cells and each row's index into them.

use std::borrow::Cow;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::WHAT;
use super::cell::{content, is_missing};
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
    fn range(self) -> Range<usize> {
        let start = (self.0 >> Self::LEN_BITS) as usize;
        start..start + (self.0 & ((1 << Self::LEN_BITS) - 1)) as usize
    }
}

impl<'a> Levels<'a> {
    pub fn new(text: &'a str, spans: &[u64], decimal: Decimal, runtime: &Runtime) -> Result<Self> {
        let (mut known, mut levels) = (FxHashMap::default(), Vec::new());
        let mut look_up = |raw| match content(raw) {
            cell if is_missing(&cell) => -1,
            cell => *known.entry(cell).or_insert_with_key(|level| {
                levels.push(level.clone());
                levels.len() as i64 - 1
            }),
        };
        let mut recent = Recent([(0, -1); 256]);
        let mut codes = memory::reserved(spans.len(), WHAT)?;
        for spans in spans.chunks(ROWS_A_CHECK) {
            runtime.check()?;
            codes.extend(spans.iter().map(|&span| {
                let range = Span(span).range();
                recent.code(text.as_bytes(), range.clone(), || look_up(&text[range]))
            }));
        }
        let spellings = levels.iter().map(|level| spelling(level, decimal)).collect();
        Ok(Self { levels, spellings, codes })
    }
}

/// The codes of short cells seen lately. Text holds no NUL, so a cell's bytes are a key.
struct Recent([(u128, i64); 256]);

impl Recent {
    #[inline(always)]
    fn code(&mut self, text: &[u8], cell: Range<usize>, look_up: impl FnOnce() -> i64) -> i64 {
        let Some(bytes) = text[cell.start..].first_chunk().filter(|_| cell.len() < 16) else {
            return look_up();
        };
        let key = u128::from_le_bytes(*bytes) & !(!0 << (8 * cell.len()));
        let mixed = (key as u64 ^ (key >> 61) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let slot = &mut self.0[(mixed >> 56) as usize];
        if slot.0 != key {
            *slot = (key, look_up());
        }
        slot.1
    }
}

fn spelling(level: &str, decimal: Decimal) -> Spelling {
    match number(level, decimal) {
        Some(_) => Spelling::Number,
        None if number(level, decimal.other()).is_some() => Spelling::ForeignNumber,
        None => Spelling::Word,
    }
}
