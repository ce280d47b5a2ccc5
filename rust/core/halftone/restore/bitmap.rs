//! Images of one bit a pixel, with the morphology that tells strokes from dots.

use super::plane::Size;
use crate::{Result, memory};

/// The side of the squares in which pixels are counted: one byte of each of eight rows.
pub const CELL: usize = 8;

/// A move of so many rows down and columns right, the latter fewer than 64.
pub type Offset = (isize, isize);

/// Column c of a row is bit c % 64 of its word c / 64. Everything beyond the edge is clear.
pub struct Bitmap {
    size: Size,
    /// With a clear word before the first row and after every row.
    words: Vec<u64>,
}

impl Bitmap {
    pub fn clear(size: Size) -> Result<Self> {
        let words = memory::zeroed(size.height * Self::stride(size) + 1, "the layout of the page")?;
        Ok(Self { size, words })
    }

    fn stride(size: Size) -> usize {
        size.width.div_ceil(64) + 1
    }

    /// The pixels for which `is_set` holds of the first of their `channels` values.
    pub fn of(
        values: &[u8],
        size: Size,
        channels: usize,
        is_set: impl Fn(u8) -> bool,
    ) -> Result<Self> {
        let mut bitmap = Self::clear(size)?;
        let rows = bitmap.words[1..].chunks_mut(Self::stride(size));
        for (words, values) in rows.zip(values.chunks(size.width * channels)) {
            for (word, values) in words.iter_mut().zip(values.chunks(64 * channels)) {
                let bits = values.iter().step_by(channels).enumerate();
                *word = bits.fold(0, |word, (at, &value)| word | u64::from(is_set(value)) << at);
            }
        }
        Ok(bitmap)
    }

    #[inline]
    pub fn get(&self, row: usize, column: usize) -> bool {
        self.words[1 + row * Self::stride(self.size) + column / 64] >> (column % 64) & 1 == 1
    }

    /// Combines each pixel with the pixel of `other` that is `offset` from it.
    pub fn with(
        &self,
        other: &Self,
        (down, right): Offset,
        combine: impl Fn(u64, u64) -> u64,
    ) -> Result<Self> {
        let (mut result, stride) = (Self::clear(self.size)?, Self::stride(self.size));
        let (first_word, bit) = (right.div_euclid(64), right.rem_euclid(64));
        let rows = result.words[1..].chunks_mut(stride).zip(self.words[1..].chunks(stride));
        for (row, (out, own)) in rows.enumerate() {
            let pairs = out[..stride - 1].iter_mut().zip(own);
            match row.checked_add_signed(down).filter(|&row| row < self.size.height) {
                Some(row) => {
                    let words = other.words[(1 + row * stride).wrapping_add_signed(first_word)..]
                        .windows(2);
                    for ((out, &own), words) in pairs.zip(words) {
                        *out = combine(own, words[0] >> bit | (words[1] << 1) << (63 - bit));
                    }
                }
                None => pairs.for_each(|(out, &own)| *out = combine(own, 0)),
            }
            out[stride - 2] &= u64::MAX >> (self.size.width.wrapping_neg() % 64);
        }
        Ok(result)
    }

    pub fn and(&self, other: &Self, offset: Offset) -> Result<Self> {
        self.with(other, offset, |a, b| a & b)
    }

    pub fn or(&self, other: &Self, offset: Offset) -> Result<Self> {
        self.with(other, offset, |a, b| a | b)
    }

    pub fn inverted(&self) -> Result<Self> {
        self.with(self, (0, 0), |a, _| !a)
    }

    /// The pixels that lie in some solid rectangle of this size.
    pub fn opened(&self, Size { height, width }: Size) -> Result<Self> {
        let mut offsets = Vec::new();
        for (side, (down, right)) in [(height as isize, (1, 0)), (width as isize, (0, 1))] {
            let mut covered = 1;
            while covered < side {
                let leap = covered.min(side - covered);
                offsets.push((down * leap, right * leap));
                covered += leap;
            }
        }
        let mut result = self.and(self, (0, 0))?;
        for &offset in &offsets {
            result = result.and(&result, offset)?;
        }
        for (down, right) in offsets {
            result = result.or(&result, (-down, -right))?;
        }
        Ok(result)
    }

    /// Adds the number of set pixels in each cell to `counts`, which has a row for each row of cells.
    pub fn count_into(&self, counts: &mut [u16]) {
        let (stride, columns) = (Self::stride(self.size), self.size.width.div_ceil(CELL));
        for (rows, counts) in self.words[1..].chunks(CELL * stride).zip(counts.chunks_mut(columns))
        {
            for (word, counts) in counts.chunks_mut(64 / CELL).enumerate() {
                let sums: u64 =
                    rows[word..].iter().step_by(stride).map(|&word| ones_by_byte(word)).sum();
                for (count, sum) in counts.iter_mut().zip(sums.to_le_bytes()) {
                    *count += u16::from(sum);
                }
            }
        }
    }
}

fn ones_by_byte(word: u64) -> u64 {
    let pairs = word - (word >> 1 & 0x5555_5555_5555_5555);
    let nibbles = (pairs & 0x3333_3333_3333_3333) + (pairs >> 2 & 0x3333_3333_3333_3333);
    (nibbles + (nibbles >> 4)) & 0x0f0f_0f0f_0f0f_0f0f
}
