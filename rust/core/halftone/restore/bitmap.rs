//! Images of one bit a pixel, with the morphology that tells strokes from dots.

use super::plane::Size;
use crate::{Result, Runtime, memory};

/// The side of the squares in which pixels are counted: one byte of each of eight rows.
pub const CELL: usize = 8;

/// A move of so many rows down and columns right, the latter fewer than 64.
pub type Offset = (isize, isize);

impl Size {
    /// The grid of cells that covers an image of this size.
    pub fn in_cells(self) -> Self {
        Self { height: self.height.div_ceil(CELL), width: self.width.div_ceil(CELL) }
    }
}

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

    /// The pixels for which the first of their `channels` values is at least `least`.
    pub fn at_least(least: u8, values: &[u8], size: Size, channels: usize) -> Result<Self> {
        let mut bitmap = Self::clear(size)?;
        let rows = bitmap.words[1..].chunks_mut(Self::stride(size));
        for (words, values) in rows.zip(values.chunks(size.width * channels)) {
            for (word, values) in words.iter_mut().zip(values.chunks(64 * channels)) {
                let mut bits = [0; 64];
                let set = |(bit, &value): (&mut u8, &u8)| *bit = u8::from(value >= least);
                match channels {
                    1 => bits.iter_mut().zip(values).for_each(set),
                    _ => bits.iter_mut().zip(values.iter().step_by(channels)).for_each(set),
                }
                *word =
                    u64::from_le_bytes(std::array::from_fn(|at| packed(bits.as_chunks().0[at])));
            }
        }
        Ok(bitmap)
    }

    /// All the pixels of the cells, numbered row after row, for which `is_set` holds.
    pub fn of_cells(size: Size, is_set: impl Fn(usize) -> bool) -> Result<Self> {
        let (mut bitmap, stride) = (Self::clear(size)?, Self::stride(size));
        let columns = size.in_cells().width;
        for (row, words) in bitmap.words[1..].chunks_mut(CELL * stride).enumerate() {
            for column in (0..columns).filter(|column| is_set(row * columns + column)) {
                words[column / 8] |= 0xff << (column % 8 * CELL);
            }
            words[stride - 2] &= u64::MAX >> (size.width.wrapping_neg() % 64);
            (stride..words.len()).step_by(stride).for_each(|at| words.copy_within(..stride, at));
        }
        Ok(bitmap)
    }

    #[inline]
    pub fn get(&self, row: usize, column: usize) -> bool {
        self.words[1 + row * Self::stride(self.size) + column / 64] >> (column % 64) & 1 == 1
    }

    /// Combines each pixel with the pixel of `other` that is `offset` from it.
    fn with(
        &self,
        other: &Self,
        (down, right): Offset,
        combine: impl Fn(u64, u64) -> u64,
    ) -> Result<Self> {
        let (mut result, stride) = (Self::clear(self.size)?, Self::stride(self.size));
        // The clear words between rows let the whole page move as one line of bits.
        let (words, bit) = (down * stride as isize + right.div_euclid(64), right.rem_euclid(64));
        let len = self.words.len();
        let (skipped, first) = ((-words).max(0) as usize, words.max(0) as usize);
        let moved = other.words[first.min(len)..].windows(2);
        for (out, pair) in result.words[skipped.min(len)..].iter_mut().zip(moved) {
            *out = pair[0] >> bit | (pair[1] << 1) << (63 - bit);
        }
        result.words.iter_mut().zip(&self.words).for_each(|(out, &own)| *out = combine(own, *out));
        result.words[0] = 0;
        for row in result.words[1..].chunks_exact_mut(stride) {
            row[stride - 2] &= u64::MAX >> (self.size.width.wrapping_neg() % 64);
            row[stride - 1] = 0;
        }
        Ok(result)
    }

    pub fn and(&self, other: &Self, offset: Offset) -> Result<Self> {
        self.with(other, offset, |a, b| a & b)
    }

    pub fn or(&self, other: &Self, offset: Offset) -> Result<Self> {
        self.with(other, offset, |a, b| a | b)
    }

    pub fn without(&self, other: &Self) -> Result<Self> {
        self.with(other, (0, 0), |a, b| a & !b)
    }

    pub fn copy(&self) -> Result<Self> {
        self.and(self, (0, 0))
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
        let mut result = self.copy()?;
        for &offset in &offsets {
            result = result.and(&result, offset)?;
        }
        for (down, right) in offsets {
            result = result.or(&result, (-down, -right))?;
        }
        Ok(result)
    }

    /// These pixels, and those reached from them by up to 15 steps along a row of `passable`
    /// pixels and then as many along a column.
    pub fn spread(&self, passable: &Self, runtime: &Runtime) -> Result<Self> {
        let mut reached = self.copy()?;
        for (down, right) in [(0, 1), (0, -1), (1, 0), (-1, 0)] {
            runtime.check()?;
            let mut clear_run = passable.copy()?;
            for offset in [1, 2, 4, 8].map(|leap| (down * leap, right * leap)) {
                reached = reached.or(&clear_run.and(&reached, offset)?, (0, 0))?;
                clear_run = clear_run.and(&clear_run, offset)?;
            }
        }
        Ok(reached)
    }

    /// The number of set pixels.
    pub fn area(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// The number of set pixels in each cell.
    pub fn counts(&self) -> Result<Vec<u16>> {
        let mut counts = memory::zeroed(self.size.in_cells().area(), "the layout of the page")?;
        self.count_into(&mut counts);
        Ok(counts)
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

/// Eight bytes of 0 or 1 as the bits of one: the product has each in its place in the top byte.
fn packed(bits: [u8; 8]) -> u8 {
    (u64::from_le_bytes(bits).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
}

fn ones_by_byte(word: u64) -> u64 {
    let pairs = word - (word >> 1 & 0x5555_5555_5555_5555);
    let nibbles = (pairs & 0x3333_3333_3333_3333) + (pairs >> 2 & 0x3333_3333_3333_3333);
    (nibbles + (nibbles >> 4)) & 0x0f0f_0f0f_0f0f_0f0f
}
