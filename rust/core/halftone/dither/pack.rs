//! Several pixels to a byte, as panels, printers and file formats take them.

use fearless_simd::{dispatch, prelude::*, u8x16, u8x64, u16x8, u16x16, u16x32};

use super::vectors::has_byte_shuffle;
use crate::{Result, Runtime, ensure, invalid};

/// Pixels packed at a time.
const GROUP: usize = 64;

/// The shuffle that reverses each eight bytes.
const REVERSAL: [u8; 16] = [7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8];

/// The layout of packed rows. Each row starts on a new byte.
#[derive(Clone, Copy, Debug)]
pub struct Packing {
    /// Bits a pixel: 1, 2, 4 or 8.
    pub bits: u32,
    /// Whether every bit is flipped, padding included.
    pub invert: bool,
    /// Whether a byte's first pixel is in its lowest bits.
    pub low_first: bool,
    /// Rows are padded to a multiple of this many bytes.
    pub align: usize,
    /// The code that padding holds.
    pub blank: u8,
}

impl Packing {
    /// The bytes of one packed row.
    pub fn row_bytes(&self, width: usize) -> Result<usize> {
        ensure!([1, 2, 4, 8].contains(&self.bits), "bits must be 1, 2, 4 or 8, not {}", self.bits);
        ensure!(self.align > 0, "align must be at least 1");
        Ok(width.div_ceil(self.per_byte()).next_multiple_of(self.align))
    }

    /// Packs rows of codes, or of evenly spaced greys from 0 to 255, into `output`.
    ///
    /// The low bits of such a grey are its level: 0x55, 0xAA and 0xFF end in 1, 2 and 3. So one
    /// mask serves both, and the only value that they share is 0.
    pub fn pack(
        &self,
        pixels: &[u8],
        width: usize,
        output: &mut [u8],
        runtime: &Runtime,
    ) -> Result<()> {
        let row_bytes = self.row_bytes(width)?;
        let height = pixels.len().checked_div(width).unwrap_or(0);
        ensure!(output.len() == height * row_bytes, "the output has the wrong size");
        ensure!(
            self.blank <= self.mask(),
            "blank is {}, too large for {} bits",
            self.blank,
            self.bits
        );
        if output.is_empty() {
            return Ok(());
        }
        let rows_each = (1_usize << 20).div_ceil(width).min(height);
        let shares = pixels.chunks(rows_each * width).zip(output.chunks_mut(rows_each * row_bytes));
        runtime.map(shares, 0.03 * (rows_each * width) as f64, |(pixels, output)| {
            // Rows without padding are packed as one.
            let is_tight = width == row_bytes * self.per_byte();
            let row = if is_tight { (pixels.len(), output.len()) } else { (width, row_bytes) };
            let fits = dispatch!(runtime.simd(), simd => match self.bits {
                1 => self.pack_rows::<_, 8>(simd, pixels, output, row),
                2 => self.pack_rows::<_, 16>(simd, pixels, output, row),
                4 => self.pack_rows::<_, 32>(simd, pixels, output, row),
                _ => self.pack_rows::<_, 64>(simd, pixels, output, row),
            });
            if fits { Ok(()) } else { Err(self.misfit(pixels)) }
        })?;
        Ok(())
    }

    fn per_byte(&self) -> usize {
        (u8::BITS / self.bits) as usize
    }

    fn mask(&self) -> u8 {
        u8::MAX >> (u8::BITS - self.bits)
    }

    /// The distance between greys, which also repeats a code across a byte.
    fn spacing(&self) -> u8 {
        u8::MAX / self.mask()
    }

    fn misfit(&self, pixels: &[u8]) -> crate::Error {
        let (mask, spacing) = (self.mask(), self.spacing());
        let value = pixels.iter().find(|&&value| value > mask && value % spacing != 0);
        invalid!(
            "halftone holds {}, but bits={} takes codes up to {mask} or greys in steps of {spacing}",
            value.unwrap_or(&0),
            self.bits
        )
    }

    /// Returns whether every pixel was a code or a grey. A group takes `BYTES` bytes.
    ///
    /// A row's last group runs on into the next row where it can, and is mended afterwards.
    #[inline(always)]
    fn pack_rows<S: Simd, const BYTES: usize>(
        self,
        simd: S,
        mut pixels: &[u8],
        mut output: &mut [u8],
        (width, row_bytes): (usize, usize),
    ) -> bool {
        let padding = (self.blank * self.spacing()) ^ if self.invert { u8::MAX } else { 0 };
        let (full_bytes, odd_bits) = (width * BYTES / GROUP, width * BYTES / 8 % 8);
        let padded = if self.low_first { u8::MAX << odd_bits } else { u8::MAX >> odd_bits };
        let mut misfits = u8x64::splat(simd, 0);
        while !pixels.is_empty() {
            let (groups, packed) = (pixels.as_chunks().0, output.as_chunks_mut::<BYTES>().0);
            let direct = width.div_ceil(GROUP).min(groups.len()).min(packed.len());
            for (group, packed) in groups[..direct].iter().zip(packed) {
                *packed = self.pack_group(simd, group, &mut misfits);
            }
            if direct * GROUP < width {
                let (mut group, rest) = ([0; GROUP], &pixels[direct * GROUP..width]);
                group[..rest.len()].copy_from_slice(rest);
                let packed: [u8; BYTES] = self.pack_group(simd, &group, &mut misfits);
                let used = (rest.len() * BYTES).div_ceil(GROUP);
                output[direct * BYTES..][..used].copy_from_slice(&packed[..used]);
            }
            if let [last, beyond @ ..] = &mut output[full_bytes..row_bytes] {
                *last = (*last & !padded) | (padding & padded);
                if !beyond.is_empty() {
                    beyond.fill(padding);
                }
            }
            (pixels, output) = (&pixels[width..], &mut output[row_bytes..]);
        }
        misfits.reduce_max() == 0
    }

    /// Packs a group, and leaves a byte other than 0 in `misfits` if a pixel does not fit.
    #[inline(always)]
    fn pack_group<S: Simd, const BYTES: usize>(
        self,
        simd: S,
        pixels: &[u8; GROUP],
        misfits: &mut u8x64<S>,
    ) -> [u8; BYTES] {
        let (bits, pixels) = (BYTES as u32 / 8, u8x64::load_array_ref(simd, pixels));
        let (mut packed, flip) = ([0; BYTES], if self.invert { u8::MAX } else { 0 });
        if bits == 1 {
            *misfits |= (pixels + 1).saturating_sub(2);
            let order = u8x64::block_splat(u8x16::load_array(simd, REVERSAL));
            let black = if self.low_first {
                pixels.simd_eq(0).to_bitmask()
            } else if has_byte_shuffle(simd) {
                pixels.swizzle_dyn_within_blocks(order).simd_eq(0).to_bitmask()
            } else {
                pixels.simd_eq(0).to_bitmask().reverse_bits().swap_bytes()
            };
            packed.copy_from_slice(&(black ^ u64::from_le_bytes([!flip; 8])).to_le_bytes());
            return packed;
        }
        let mask = u8::MAX >> (u8::BITS - bits);
        let codes = pixels & mask;
        let greys = codes.bitcast::<u16x32<S>>() * u16::from(u8::MAX / mask);
        *misfits |= (pixels ^ codes).min(pixels ^ greys.bitcast::<u8x64<S>>());
        // A product's high byte is two neighbouring fields side by side, in the wanted order.
        let factor =
            |bits: u32| if self.low_first { 256 + (1_u16 << bits) } else { (256_u16 << bits) + 1 };
        if bits == 8 {
            (codes ^ flip).store_slice(&mut packed);
            return packed;
        }
        let (low, high) = ((codes.bitcast::<u16x32<S>>() * factor(bits)) >> 8).split();
        let pairs = low.relaxed_narrow(high);
        if bits == 4 {
            (pairs ^ flip).store_slice(&mut packed);
        } else {
            let (low, high): (u16x8<S>, _) =
                ((pairs.bitcast::<u16x16<S>>() * factor(4)) >> 8).split();
            (low.relaxed_narrow(high) ^ flip).store_slice(&mut packed);
        }
        packed
    }
}

/// The fewest bits, of 1, 2, 4 and 8, whose evenly spaced greys include all of these.
///
/// Such a grey repeats one pattern of that many bits, so turning it that far leaves it as it is.
pub fn grey_depth(greys: &[u8]) -> u32 {
    let mut bits = 1;
    for block in greys.chunks(4096) {
        while bits < 8
            && block.iter().fold(0, |odd, grey| odd | (grey ^ grey.rotate_left(bits))) != 0
        {
            bits *= 2;
        }
    }
    bits
}
