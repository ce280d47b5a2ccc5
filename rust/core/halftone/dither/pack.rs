//! Several pixels to a byte, as panels, printers and file formats take them.

use fearless_simd::{dispatch, prelude::*, u8x32, u16x16};

use crate::{Result, Runtime, ensure, invalid};

/// Pixels packed at a time: those of one vector of output at one bit a pixel.
const GROUP: usize = 256;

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
            let fits = dispatch!(runtime.simd(), simd => match self.bits {
                1 => self.pack_rows::<_, 1>(simd, pixels, width, output, row_bytes),
                2 => self.pack_rows::<_, 2>(simd, pixels, width, output, row_bytes),
                4 => self.pack_rows::<_, 4>(simd, pixels, width, output, row_bytes),
                _ => self.pack_rows::<_, 8>(simd, pixels, width, output, row_bytes),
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

    /// Returns whether every pixel was a code or a grey.
    #[inline(always)]
    fn pack_rows<S: Simd, const BITS: u32>(
        &self,
        simd: S,
        pixels: &[u8],
        width: usize,
        output: &mut [u8],
        row_bytes: usize,
    ) -> bool {
        let group_bytes = GROUP * BITS as usize / 8;
        let padding = (self.blank * self.spacing()) ^ if self.invert { u8::MAX } else { 0 };
        let mut misfits = u8x32::splat(simd, 0);
        for (pixels, output) in pixels.chunks(width).zip(output.chunks_mut(row_bytes)) {
            let (groups, rest) = pixels.as_chunks::<GROUP>();
            let (whole, tail) = output.split_at_mut(groups.len() * group_bytes);
            for (group, output) in groups.iter().zip(whole.chunks_exact_mut(group_bytes)) {
                misfits |= self.pack_group::<S, BITS>(simd, group, output);
            }
            if !tail.is_empty() {
                let (mut group, mut packed) = ([self.blank; GROUP], [0; GROUP]);
                group[..rest.len()].copy_from_slice(rest);
                misfits |= self.pack_group::<S, BITS>(simd, &group, &mut packed);
                let (filled, beyond) = tail.split_at_mut(group_bytes.min(tail.len()));
                filled.copy_from_slice(&packed[..filled.len()]);
                beyond.fill(padding);
            }
        }
        misfits.reduce_max() == 0
    }

    /// Merges neighbouring pairs until the bytes are full. The result is not 0 if a pixel misfits.
    #[inline(always)]
    fn pack_group<S: Simd, const BITS: u32>(
        &self,
        simd: S,
        pixels: &[u8; GROUP],
        output: &mut [u8],
    ) -> u8x32<S> {
        let mask = u8::MAX >> (u8::BITS - BITS);
        let mut misfits = u8x32::splat(simd, 0);
        let mut vectors = [misfits; GROUP / 32];
        for (codes, pixels) in vectors.iter_mut().zip(pixels.as_chunks().0) {
            let pixels = u8x32::load_array_ref(simd, pixels);
            *codes = pixels & mask;
            let greys = codes.bitcast::<u16x16<S>>() * u16::from(u8::MAX / mask);
            misfits |= (pixels ^ *codes).min(pixels ^ greys.bitcast::<u8x32<S>>());
        }
        for round in 0..(u8::BITS / BITS).ilog2() {
            let width = BITS << round;
            // The product's high byte is a pair's two fields side by side, in the wanted order.
            let factor: u16 = if self.low_first { 256 + (1 << width) } else { (256 << width) + 1 };
            for at in 0..(GROUP / 64) >> round {
                let first = (vectors[2 * at].bitcast::<u16x16<S>>() * factor) >> 8;
                let second = (vectors[2 * at + 1].bitcast::<u16x16<S>>() * factor) >> 8;
                vectors[at] = first.relaxed_narrow(second);
            }
        }
        let flip = if self.invert { u8::MAX } else { 0 };
        for (bytes, output) in vectors[..BITS as usize].iter().zip(output.as_chunks_mut().0) {
            (*bytes ^ flip).store_array(output);
        }
        misfits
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
