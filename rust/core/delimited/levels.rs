//! A column of text as its distinct cells and each row's index into them.

use std::collections::hash_map::Entry;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::WHAT;
use super::cell::{content, is_missing};
use super::number::{Decimal, number};
use crate::packed::Packed;
use crate::{Result, Runtime, ensure, memory};

const ROWS_A_CHECK: usize = 1 << 10;
const BYTES_A_LEVEL: usize = 80;

/// The distinct cells, in order of first appearance.
pub struct Levels {
    pub cells: Packed,
    pub spellings: Vec<Spelling>,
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

impl Levels {
    /// Replaces each [`Span`] of `text` with the bits of its level's index, or of -1 if missing.
    pub fn new(text: &str, cells: &mut [u64], decimal: Decimal, runtime: &Runtime) -> Result<Self> {
        let mut known = FxHashMap::default();
        let mut levels = Self { cells: Packed::with_room(0, 0)?, spellings: Vec::new() };
        let mut recent = Recent([(0, -1); 256]);
        let len = cells.len();
        for (chunk, cells) in cells.chunks_mut(ROWS_A_CHECK).enumerate() {
            runtime.check()?;
            // A column of names would otherwise be hashed again each time the map grows.
            if chunk == 1 && known.len() == ROWS_A_CHECK {
                memory::require(len * BYTES_A_LEVEL, WHAT)?;
                known.reserve(len - ROWS_A_CHECK);
            }
            for cell in cells {
                let range = Span(*cell).range();
                let look_up = || match content(&text[range.clone()]) {
                    cell if is_missing(&cell) => Ok(-1),
                    cell => match known.entry(cell) {
                        Entry::Occupied(entry) => Ok(*entry.get()),
                        Entry::Vacant(entry) => {
                            let code = levels.push(entry.key(), decimal)?;
                            // Reading the code back from the map would wait for a cache miss.
                            entry.insert(code);
                            Ok(code)
                        }
                    },
                };
                *cell = recent.code(text.as_bytes(), range.clone(), look_up)? as u64;
            }
        }
        Ok(levels)
    }

    fn push(&mut self, level: &str, decimal: Decimal) -> Result<i64> {
        self.cells.push(level.as_bytes())?;
        self.spellings.push(spelling(level, decimal));
        Ok(self.spellings.len() as i64 - 1)
    }
}

/// The codes of short cells seen lately. Text holds no NUL, so a cell's bytes are a key.
struct Recent([(u128, i64); 256]);

impl Recent {
    #[inline(always)]
    fn code(
        &mut self,
        text: &[u8],
        cell: Range<usize>,
        look_up: impl FnOnce() -> Result<i64>,
    ) -> Result<i64> {
        let Some(bytes) = text[cell.start..].first_chunk().filter(|_| cell.len() < 16) else {
            return look_up();
        };
        let key = u128::from_le_bytes(*bytes) & !(!0 << (8 * cell.len()));
        let mixed = (key as u64 ^ (key >> 61) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let slot = &mut self.0[(mixed >> 56) as usize];
        if slot.0 != key {
            *slot = (key, look_up()?);
        }
        Ok(slot.1)
    }
}

fn spelling(level: &str, decimal: Decimal) -> Spelling {
    // Only "inf" and "nan" are numbers that start with a letter.
    if level.starts_with(|letter: char| letter.is_ascii_alphabetic() && !"iInN".contains(letter)) {
        return Spelling::Word;
    }
    match number(level, decimal) {
        Some(_) => Spelling::Number,
        None if number(level, decimal.other()).is_some() => Spelling::ForeignNumber,
        None => Spelling::Word,
    }
}
