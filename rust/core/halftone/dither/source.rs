//! The working values of pixels, with the tone curve applied.

use std::ops::Range;

use fearless_simd::{prelude::*, u8x16};

use super::inks::Inks;
use super::pixels::{Image, Pixels, convert, lumas, separate};
use super::tone::Tone;
use super::vectors::{LANES, Lanes, each_window, multiply_high};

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
