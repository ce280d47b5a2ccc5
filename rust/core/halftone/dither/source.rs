//! Pixels, and their conversion to working values.

use std::ops::Range;

use fearless_simd::{prelude::*, u8x16};
use fearless_simd_macros::simd;

use super::inks::{Inks, luma};
use super::tone::Tone;
use super::vectors::{LANES, Lanes, each_window, has_byte_shuffle, multiply_high, rgb_channels};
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
    pixels: Pixels<'a>,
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

/// The most pixels that one [`Source::read`] takes.
pub const MAX_READ: usize = 1024;

/// Gives the working values of pixels, in `C` channels.
pub trait Source<const C: usize>: Sync {
    fn pixels(&self) -> Pixels<'_>;

    /// Fills the start of each channel from the pixels at these row-major positions.
    fn read<S: Simd>(&self, simd: S, pixels: Range<usize>, channels: [&mut [i16]; C]);
}

/// Gives each pixel's place among grey inks: a whole number of steps at each ink, and in between
/// the share of the lighter ink that gives its tone. Uneven greys thus become an even ladder.
pub struct GreySource<'a> {
    pixels: Pixels<'a>,
    curve: Curve,
}

enum Curve {
    /// A 16-bit value times this, over 2¹⁶.
    Proportional(u16),
    /// One entry for each value of the image's depth.
    Table(Vec<i16>),
}

impl<'a> GreySource<'a> {
    pub fn new(image: &Image<'a>, inks: &Inks, tone: &Tone, step: u16) -> Self {
        let (pixels, last) = (image.pixels, inks.len() - 1);
        if tone.is_proportional(inks) {
            return Self { pixels, curve: Curve::Proportional(last as u16 * step + 1) };
        }
        let greys: Vec<f64> = inks.colours().iter().map(|ink| tone.of_ink(ink[0])).collect();
        let (curve, [black, white]) =
            (tone.curve(), tone.ends(inks)[0].map(|end| tone.of_ink(end)));
        let place = |value: f64| {
            let wanted = black + (white - black) * curve(value);
            let place = match greys.partition_point(|&grey| grey <= wanted).checked_sub(1) {
                None => 0.0,
                Some(at) if at == last => last as f64,
                Some(at) => at as f64 + (wanted - greys[at]) / (greys[at + 1] - greys[at]),
            };
            ((place * f64::from(step) + 0.5) as u16).cast_signed()
        };
        let per_byte = if matches!(pixels, Pixels::Grey16(_)) { 257 } else { 1 };
        let values = (0..=255 * per_byte).map(|value| f64::from(value) / f64::from(per_byte));
        Self { pixels, curve: Curve::Table(values.map(place).collect()) }
    }
}

impl Source<1> for GreySource<'_> {
    fn pixels(&self) -> Pixels<'_> {
        self.pixels
    }

    #[inline(always)]
    fn read<S: Simd>(&self, simd: S, pixels: Range<usize>, channels: [&mut [i16]; 1]) {
        let values = &mut channels[0][..pixels.len()];
        let mut buffer;
        let greys = match (self.pixels, &self.curve) {
            (Pixels::Grey16(all), &Curve::Proportional(by)) => {
                let scale = |grey| ((u32::from(grey) * u32::from(by)) >> 16) as i16;
                return convert(&all[pixels], values, scale);
            }
            (Pixels::Grey16(all), Curve::Table(table)) => {
                let table = &table[..1 << 16];
                return convert(&all[pixels], values, |grey| table[usize::from(grey)]);
            }
            (Pixels::Grey(all), _) => &all[pixels],
            (colours, _) => {
                buffer = [0; MAX_READ];
                lumas(simd, colours, pixels, &mut buffer[..values.len()]);
                &buffer[..values.len()]
            }
        };
        match &self.curve {
            &Curve::Proportional(by) => scale_bytes(simd, greys, by, values),
            Curve::Table(table) => {
                let table = &table[..1 << 8];
                convert(greys, values, |grey| table[usize::from(grey)]);
            }
        }
    }
}

/// Gives red, green and blue from 0 to `top`, mapped onto the range of the inks.
pub struct ColourSource<'a> {
    pixels: Pixels<'a>,
    curves: Curves,
}

enum Curves {
    Lines([Line; 3]),
    Tables(Box<[[i16; 256]; 3]>),
}

/// A straight line, rounded, with a slope of `whole` + `rest` / 255.
#[derive(Clone, Copy)]
struct Line {
    start: i16,
    whole: i16,
    rest: u16,
}

impl Line {
    fn through([start, end]: [i16; 2]) -> Self {
        let rise = end - start;
        Self { start, whole: rise.div_euclid(255), rest: rise.rem_euclid(255) as u16 }
    }

    #[inline(always)]
    fn at(self, code: u8) -> i16 {
        self.start
            + self.whole * i16::from(code)
            + ((self.rest * u16::from(code) + 127) / 255) as i16
    }
}

impl<'a> ColourSource<'a> {
    pub fn new(image: &Image<'a>, inks: &Inks, tone: &Tone, top: i16) -> Self {
        let (pixels, ends) = (image.pixels, tone.ends(inks));
        if tone.is_straight() {
            let line = |ends: [u8; 2]| Line::through(ends.map(|end| i16::from(end) * (top / 255)));
            return Self { pixels, curves: Curves::Lines(ends.map(line)) };
        }
        let curve = tone.curve();
        let shares: [f64; 256] = std::array::from_fn(|value| curve(value as f64));
        let tables = ends.map(|ends| {
            let [black, white] = ends.map(|end| tone.of_ink(end));
            shares.map(|share| ((black + (white - black) * share) * f64::from(top) + 0.5) as i16)
        });
        Self { pixels, curves: Curves::Tables(Box::new(tables)) }
    }
}

impl Source<3> for ColourSource<'_> {
    fn pixels(&self) -> Pixels<'_> {
        self.pixels
    }

    #[inline(always)]
    fn read<S: Simd>(&self, simd: S, pixels: Range<usize>, channels: [&mut [i16]; 3]) {
        let [reds, greens, blues] = channels.map(|channel| &mut channel[..pixels.len()]);
        separate(simd, self.pixels, pixels, reds, greens, blues);
        for (channel, values) in [reds, greens, blues].into_iter().enumerate() {
            match &self.curves {
                Curves::Lines(lines) => {
                    let line = lines[channel];
                    values.iter_mut().for_each(|value| *value = line.at(*value as u8));
                }
                Curves::Tables(tables) => {
                    let table = &tables[channel];
                    values.iter_mut().for_each(|value| *value = table[usize::from(*value as u8)]);
                }
            }
        }
    }
}

/// The 8-bit channels of any pixels.
#[simd]
fn separate<S: Simd>(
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
            let pixels = &all[pixels];
            for first in (0..pixels.len()).step_by(LANES) {
                let first = first.min(pixels.len() - LANES);
                let values = rgb_channels(simd, pixels[first..][..LANES].as_flattened());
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
fn convert<A: Copy, B>(pixels: &[A], values: &mut [B], value_of: impl Fn(A) -> B) {
    for (value, &pixel) in values.iter_mut().zip(pixels) {
        *value = value_of(pixel);
    }
}

/// The greys of colour pixels.
#[simd]
fn lumas<S: Simd>(simd: S, image: Pixels, pixels: Range<usize>, greys: &mut [u8]) {
    match image {
        Pixels::Rgb(all) => convert(&all[pixels], greys, luma),
        Pixels::Rgba(all, under) => convert(&all[pixels], greys, |top| luma(over(top, under))),
        Pixels::Grey(_) | Pixels::Grey16(_) => unreachable!("these have no colour"),
    }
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

/// Multiplies each byte by 257 × `by` / 2¹⁶, as a whole factor plus a signed fraction.
#[inline(always)]
fn scale_bytes<S: Simd>(simd: S, greys: &[u8], by: u16, values: &mut [i16]) {
    let factor = 257 * i32::from(by);
    let (whole, fraction) = (((factor + 0x8000) >> 16) as i16, Lanes::splat(simd, factor as i16));
    each_window::<_, _, LANES>(
        greys,
        values,
        #[inline(always)]
        |greys| {
            let (low, high) = u8x16::load_array_ref(simd, greys).widen();
            let greys: Lanes<S> = low.combine(high).bitcast();
            (greys * whole + multiply_high(simd, greys, fraction)).to_array()
        },
    );
}
