//! Images as they come, and their 8-bit greys and channels.

use std::ops::Range;

use fearless_simd::{i32x8, prelude::*, u8x16, u16x16};
use fearless_simd_macros::simd;

use super::inks::{LUMA, luma};
use super::vectors::{LANES, Lanes, each_window, has_byte_shuffle, rgb_channels};
use crate::{Result, ensure};

/// The longest side, and the most pixels, of an image to dither.
pub const MAX_SIDE: usize = 1 << 24;
pub const MAX_PIXELS: u64 = 1 << 32;

/// Pixels in row-major order, from black at 0 to white at the type's largest value.
#[derive(Clone, Copy)]
pub enum Pixels<'a> {
    Grey(&'a [u8]),
    Grey16(&'a [u16]),
    Rgb(&'a [[u8; 3]]),
    /// With the colour that shows through.
    Rgba(&'a [[u8; 4]], [u8; 3]),
}

impl<'a> Pixels<'a> {
    /// The memory that these pixels occupy.
    pub(super) fn bytes(self, pixels: Range<usize>) -> &'a [u8] {
        match self {
            Self::Grey(all) => &all[pixels],
            Self::Grey16(all) => bytemuck::cast_slice(&all[pixels]),
            Self::Rgb(all) => all[pixels].as_flattened(),
            Self::Rgba(all, _) => all[pixels].as_flattened(),
        }
    }
}

/// An image to dither.
#[derive(Clone, Copy)]
pub struct Image<'a> {
    pub(super) pixels: Pixels<'a>,
    width: usize,
    height: usize,
}

impl<'a> Image<'a> {
    pub fn new(pixels: Pixels<'a>, width: usize, height: usize) -> Result<Self> {
        Self::check_size(width, height)?;
        let count = match pixels {
            Pixels::Grey(pixels) => pixels.len(),
            Pixels::Grey16(pixels) => pixels.len(),
            Pixels::Rgb(pixels) => pixels.len(),
            Pixels::Rgba(pixels, _) => pixels.len(),
        };
        ensure!(count == width * height, "image has {count} pixels, not {width} x {height}");
        Ok(Self { pixels, width, height })
    }

    /// Refuses a size beyond the limits.
    pub fn check_size(width: usize, height: usize) -> Result<()> {
        ensure!(
            width.max(height) <= MAX_SIDE && width as u64 * height as u64 <= MAX_PIXELS,
            "image is too large: {width} x {height}, where the limits are {MAX_SIDE} pixels a \
             side and {MAX_PIXELS} in all"
        );
        Ok(())
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn height(&self) -> usize {
        self.height
    }
}

/// The 8-bit channels of any pixels.
#[simd]
pub(super) fn separate<S: Simd>(
    simd: S,
    image: Pixels,
    pixels: Range<usize>,
    reds: &mut [i16],
    greens: &mut [i16],
    blues: &mut [i16],
) {
    #[inline(always)]
    fn deal<T: Copy>(pixels: &[T], into: [&mut [i16]; 3], rgb: impl Fn(T) -> [u8; 3]) {
        let [reds, greens, blues] = into;
        for (((&pixel, red), green), blue) in pixels.iter().zip(reds).zip(greens).zip(blues) {
            let codes = rgb(pixel);
            (*red, *green, *blue) = (codes[0].into(), codes[1].into(), codes[2].into());
        }
    }
    let channels = [reds, greens, blues];
    match image {
        Pixels::Grey(all) => deal(&all[pixels], channels, |grey| [grey; 3]),
        Pixels::Grey16(all) => deal(&all[pixels], channels, |grey| [(grey >> 8) as u8; 3]),
        Pixels::Rgb(all) if has_byte_shuffle(simd) && pixels.len() >= LANES => {
            for first in (0..pixels.len()).step_by(LANES) {
                let first = first.min(pixels.len() - LANES);
                let values = rgb_channels(simd, &all[pixels.start + first..]);
                for channel in 0..3 {
                    values[channel].store_slice(&mut channels[channel][first..][..LANES]);
                }
            }
        }
        Pixels::Rgb(all) => deal(&all[pixels], channels, |rgb| rgb),
        Pixels::Rgba(all, under) => deal(&all[pixels], channels, |top| over(top, under)),
    }
}

#[inline(always)]
pub(super) fn convert<A: Copy, B>(pixels: &[A], values: &mut [B], value_of: impl Fn(A) -> B) {
    for (value, &pixel) in values.iter_mut().zip(pixels) {
        *value = value_of(pixel);
    }
}

/// The greys of colour pixels.
#[simd]
pub(super) fn lumas<S: Simd>(simd: S, image: Pixels, pixels: Range<usize>, greys: &mut [u8]) {
    match image {
        Pixels::Rgb(all) if has_byte_shuffle(simd) => each_window::<_, _, LANES>(
            &all[pixels],
            greys,
            #[inline(always)]
            |pixels| luma_of_lanes(simd, rgb_channels(simd, pixels)).to_array(),
        ),
        Pixels::Rgb(all) => convert(&all[pixels], greys, luma),
        Pixels::Rgba(all, under) => convert(&all[pixels], greys, |top| luma(over(top, under))),
        Pixels::Grey(_) | Pixels::Grey16(_) => unreachable!("these have no colour"),
    }
}

/// [`luma`] for a vector. Green's weight needs 16 bits, so it is halved and used twice.
#[inline(always)]
fn luma_of_lanes<S: Simd>(simd: S, [red, green, blue]: [Lanes<S>; 3]) -> u8x16<S> {
    let [for_red, _, for_blue] = LUMA.map(|weight| (weight + ((LUMA[1] / 2) << 16)) as i32);
    let for_red: Lanes<S> = i32x8::splat(simd, for_red).bitcast();
    let for_blue: Lanes<S> = i32x8::splat(simd, for_blue).bitcast();
    let (reds, blues) = (red.interleave(green), blue.interleave(green));
    let low = reds.0.pairwise_dot_product(for_red) + blues.0.pairwise_dot_product(for_blue);
    let high = reds.1.pairwise_dot_product(for_red) + blues.1.pairwise_dot_product(for_blue);
    let greys = ((low + 0x8000) >> 16).saturating_narrow((high + 0x8000) >> 16);
    let (low, high) = greys.bitcast::<u16x16<S>>().split();
    low.relaxed_narrow(high)
}

/// A translucent colour laid over another, rounded as Pillow's `paste` rounds it.
#[inline(always)]
fn over(top: [u8; 4], under: [u8; 3]) -> [u8; 3] {
    let alpha = u16::from(top[3]);
    let mix = |at: usize| {
        let sum = u16::from(top[at]) * alpha + u16::from(under[at]) * (255 - alpha) + 128;
        ((sum + (sum >> 8)) >> 8) as u8
    };
    [mix(0), mix(1), mix(2)]
}
