//! Finding where cells and rows end, 64 bytes at a time.
//!
//! Quoting is RFC 4180's, followed by the parity of the quotation marks as in Langdale and Lemire's
//! simdjson. Beyond it, spaces may come before an opening mark, a mark in the middle of a cell is
//! text, and one that never closes is an error instead of a cell that swallows the rest.

use std::ops::{ControlFlow, Range};

use fearless_simd::{Level, dispatch, prelude::*, u8x64};
use fearless_simd_macros::simd;
use memchr::memchr_iter;

use crate::lanes::set_bits;
use crate::{Result, invalid};

const CHUNK: usize = 64;

/// Whole rows of text whose lines end in `\n`.
#[derive(Clone, Copy)]
pub struct Piece<'a> {
    pub text: &'a [u8],
    pub separator: u8,
    /// The number, from 1, of the first line.
    pub line: usize,
    pub counts: Counts,
}

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub rows: usize,
    /// More than the rows if a quoted cell holds a line end.
    pub lines: usize,
    pub has_quoted_separator: bool,
}

/// Where the cells of a piece lie.
#[derive(Default)]
pub struct Cuts {
    /// The position of each cell's first byte, and of the byte after the last cell's line end.
    starts: Vec<usize>,
    /// The number of each row's first cell, and the number of cells.
    firsts: Vec<usize>,
}

/// A bit a byte of one chunk.
#[derive(Clone, Copy)]
struct Marks {
    separators: u64,
    line_ends: u64,
    quoted: u64,
}

impl<'a> Piece<'a> {
    /// A file's text. Only the pieces taken from it have counts.
    pub fn new(text: &'a [u8], separator: u8) -> Self {
        Self { text, separator, line: 1, counts: Counts::default() }
    }

    /// Moves to the start of the next line, whatever this one holds.
    pub fn skip_line(&mut self) {
        let end = memchr::memchr(b'\n', self.text).map_or(self.text.len(), |at| at + 1);
        (self.text, self.line) = (&self.text[end..], self.line + 1);
    }

    /// Splits off the rows that start within the next `bytes` bytes, and at least one.
    pub fn take(&mut self, bytes: usize, level: Level) -> Result<Self> {
        let (len, counts) = dispatch!(level, simd => count(simd, self, bytes))?;
        let (text, rest) = self.text.split_at(len.min(self.text.len()));
        let taken = Self { text, counts, ..*self };
        (self.text, self.line) = (rest, self.line + counts.lines);
        Ok(taken)
    }

    /// The line that holds this position.
    pub fn line_at(&self, position: usize) -> usize {
        self.line + memchr_iter(b'\n', &self.text[..position]).count()
    }

    fn is_padding(&self, byte: u8) -> bool {
        byte == b' ' || (byte == b'\t' && self.separator != b'\t')
    }

    /// Whether only padding lies between the start of a cell and this position.
    fn starts_cell(&self, position: usize) -> bool {
        let mut before = self.text[..position].iter().rev();
        let found = before.find(|&&byte| byte == self.separator || !self.is_padding(byte));
        found.is_none_or(|&byte| byte == self.separator || byte == b'\n')
    }

    /// In columns aligned with spaces, the first space between two cells is the one that parts them.
    fn without_alignment(&self, base: usize, spaces: u64) -> u64 {
        let is_blank = |byte: Option<&u8>| byte.is_none_or(|byte| b" \t\n".contains(byte));
        let parts = |&bit: &usize| {
            let (before, after) = self.text.split_at(base + bit);
            !is_blank(before.last()) && !is_blank(after.iter().find(|&&b| !self.is_padding(b)))
        };
        set_bits(spaces).filter(parts).fold(0, |kept, bit| kept | 1 << bit)
    }
}

impl Cuts {
    /// Replaces these cuts with those of a piece that was [taken](Piece::take).
    pub fn find(&mut self, piece: &Piece, level: Level) -> Result<()> {
        dispatch!(level, simd => cut(simd, piece, self))
    }

    /// The numbers of each row's cells.
    pub fn rows(&self) -> impl Iterator<Item = Range<usize>> {
        self.firsts.windows(2).map(|pair| pair[0]..pair[1])
    }

    /// Where a cell lies, with its padding and quotation marks.
    #[inline]
    pub fn span(&self, cell: usize) -> Range<usize> {
        let bounds = &self.starts[cell..cell + 2];
        bounds[0]..bounds[1] - 1
    }
}

#[simd]
fn count<S: Simd>(simd: S, piece: &Piece, bytes: usize) -> Result<(usize, Counts)> {
    let (mut len, mut counts) = (piece.text.len(), Counts::default());
    scan(
        simd,
        piece,
        #[inline(always)]
        |base, marks| {
            let row_ends = marks.line_ends & !marks.quoted;
            let late =
                if base + CHUNK > bytes { row_ends & !0 << bytes.saturating_sub(base) } else { 0 };
            let taken = late ^ late.wrapping_sub(1);
            counts.rows += (row_ends & taken).count_ones() as usize;
            counts.lines += (marks.line_ends & taken).count_ones() as usize;
            counts.has_quoted_separator |= marks.separators & marks.quoted != 0;
            if late == 0 {
                return ControlFlow::Continue(());
            }
            len = base + taken.count_ones() as usize;
            ControlFlow::Break(())
        },
    )?;
    Ok((len, counts))
}

#[simd]
fn cut<S: Simd>(simd: S, piece: &Piece, cuts: &mut Cuts) -> Result<()> {
    let Cuts { starts, firsts } = cuts;
    for list in [&mut *starts, &mut *firsts] {
        list.clear();
        list.push(0);
    }
    scan(
        simd,
        piece,
        #[inline(always)]
        |base, marks| {
            let (row_ends, mut ends) =
                (marks.line_ends & !marks.quoted, marks.separators & !marks.quoted);
            if piece.separator == b' ' {
                ends = piece.without_alignment(base, ends);
            }
            ends |= row_ends;
            let len = starts.len();
            firsts.extend(
                set_bits(row_ends).map(|bit| len + (ends & !(!0 << bit)).count_ones() as usize),
            );
            // Writing a fixed number and keeping those that exist spares a branch that is hard to predict.
            let count = ends.count_ones() as usize;
            while ends != 0 {
                starts.extend_from_slice(&std::array::from_fn::<_, 12, _>(|_| {
                    let start = base + 1 + ends.trailing_zeros() as usize;
                    ends &= ends.wrapping_sub(1);
                    start
                }));
            }
            starts.truncate(len + count);
            ControlFlow::Continue(())
        },
    )
}

/// Hands `visit` each chunk's position and marks. A missing last line end is supplied.
#[inline(always)]
fn scan<S: Simd>(
    simd: S,
    piece: &Piece,
    mut visit: impl FnMut(usize, Marks) -> ControlFlow<()>,
) -> Result<()> {
    let (chunks, rest) = piece.text.as_chunks::<CHUNK>();
    let mut last = [0; CHUNK];
    last[..rest.len()].copy_from_slice(rest);
    last[rest.len()] = if piece.text.ends_with(b"\n") { 0 } else { b'\n' };
    // All ones within quotation marks; whether a mark may open at the chunk's first byte.
    let (mut is_quoted, mut may_open, mut opened_at) = (0, 1, 0);
    for index in 0..=chunks.len() {
        let (base, bytes) =
            (index * CHUNK, u8x64::from_slice(simd, chunks.get(index).unwrap_or(&last)));
        let separators = bytes.simd_eq(piece.separator).to_bitmask();
        let line_ends = bytes.simd_eq(b'\n').to_bitmask();
        let (mut quotes, mut quoted) = (bytes.simd_eq(b'"').to_bitmask(), is_quoted);
        while quotes != 0 {
            quoted = parity(quotes) ^ is_quoted;
            // A mark right after a closing one is the second of a doubled pair.
            let doubtful = quotes & quoted & !((separators | line_ends | quotes) << 1 | may_open);
            let Some(stray) = set_bits(doubtful).find(|bit| !piece.starts_cell(base + bit)) else {
                opened_at =
                    (quotes & quoted).checked_ilog2().map_or(opened_at, |bit| base + bit as usize);
                break;
            };
            (quotes, quoted) = (quotes ^ 1 << stray, is_quoted);
        }
        (is_quoted, may_open) =
            ((quoted as i64 >> 63) as u64, (separators | line_ends | quotes) >> 63);
        if visit(base, Marks { separators, line_ends, quoted }).is_break() {
            return Ok(());
        }
    }
    if is_quoted != 0 {
        let line = piece.line_at(opened_at);
        return Err(invalid!("line {line}: a quotation mark opens and never closes"));
    }
    Ok(())
}

/// Each bit tells whether an odd number are set up to and including it.
#[inline(always)]
fn parity(bits: u64) -> u64 {
    [1, 2, 4, 8, 16, 32].iter().fold(bits, |bits, step| bits ^ bits << step)
}
