//! The exact nearest colour of a palette.
//!
//! With values v and colours c measured from the middle of the cube, the nearest colour has the
//! least |c|² − 2 v·c. That score, times 256 and plus the colour's index, fits in 32 bits, so two
//! paired multiplications, two additions and a minimum try one colour.

use fearless_simd::{dispatch, i16x32, i32x8, i32x16, prelude::*, u8x32};

use super::inks::{Inks, MAX_INKS};
use super::lanes::{BLOCK, LANES, Lanes};
use super::quantiser::{Quantiser, SerialQuantiser};
use super::shortlist::Shortlists;
use super::tone::Tone;
use crate::Runtime;

/// The most bits a channel for which scores fit.
pub const MAX_BITS: u32 = 11;

/// Factors of the values and of the colours. Their product is −2 × 256.
const VALUE_FACTOR: i16 = 32;
const COLOUR_FACTOR: i16 = -16;

/// Colours tried at once for a single pixel.
const GROUP: usize = 8;

pub struct Nearest {
    top: i16,
    count: usize,
    channels: [[i16; MAX_INKS]; 3],
    /// Each colour's factors, in the pairs (red, green) and (blue, 0).
    red_green: [i32; MAX_INKS],
    blue: [i32; MAX_INKS],
    /// The part of each score that does not depend on the pixel; past `count`, a losing score.
    constant: [i32; MAX_INKS],
    shortlists: Option<Shortlists>,
}

impl Nearest {
    /// For working values of 8 to [`MAX_BITS`] bits.
    pub fn new(inks: &Inks, tone: &Tone, bits: u32) -> Self {
        let top = 255 << (bits - 8);
        let mut nearest = Self {
            top,
            count: inks.len(),
            channels: [[0; MAX_INKS]; 3],
            red_green: [0; MAX_INKS],
            blue: [0; MAX_INKS],
            constant: [i32::MAX; MAX_INKS],
            shortlists: None,
        };
        let middle = top / 2;
        for (index, colour) in inks.colours().iter().enumerate() {
            let values = colour.map(|code| (tone.of_ink(code) * f64::from(top) + 0.5) as i16);
            for (channel, value) in nearest.channels.iter_mut().zip(values) {
                channel[index] = value;
            }
            let centred = values.map(|value| value - middle);
            let [red, green, blue] = centred.map(|value| value * COLOUR_FACTOR);
            nearest.red_green[index] = pair(red, green);
            nearest.blue[index] = pair(blue, 0);
            // Less the square of a corner, which centres the scores' range on zero.
            let square: i32 = centred.iter().map(|&value| i32::from(value).pow(2)).sum();
            nearest.constant[index] = (square - 3 * i32::from(middle).pow(2)) * 256 + index as i32;
        }
        nearest
    }

    /// Builds shortlists, if this many searches of whole vectors repay them.
    pub fn prepared_for(mut self, searches: usize, runtime: &Runtime) -> Self {
        let Self { channels, count, top, .. } = &self;
        self.shortlists = Shortlists::repay(*count, searches).then(|| {
            dispatch!(runtime.simd(), simd => Shortlists::new(simd, channels, *count, top.ilog2() + 1))
        });
        self
    }

    /// The working value of a full channel.
    pub fn top(&self) -> i16 {
        self.top
    }

    /// The index of the colour nearest to each value, which must lie inside the cube.
    #[inline(always)]
    pub fn search<S: Simd>(&self, simd: S, values: [Lanes<S>; 3]) -> Lanes<S> {
        let ([red, green, blue], middle) = (values, self.top / 2);
        let red_green = ((red - middle) * VALUE_FACTOR).interleave((green - middle) * VALUE_FACTOR);
        let blue = ((blue - middle) * VALUE_FACTOR).interleave(0);
        let pairs = [red_green.0.combine(red_green.1), blue.0.combine(blue.1)];
        let mut best = i32x16::splat(simd, i32::MAX);
        if let Some(shortlists) = &self.shortlists {
            for (word, mut members) in shortlists.candidates(simd, values).into_iter().enumerate() {
                while members != 0 {
                    let index = word * 64 + members.trailing_zeros() as usize;
                    best = best.min(self.score(simd, pairs, index));
                    members &= members - 1;
                }
            }
        } else {
            for index in 0..self.count.min(MAX_INKS) {
                best = best.min(self.score(simd, pairs, index));
            }
        }
        let (low, high) = (best & 255).split();
        low.saturating_narrow(high)
    }

    #[inline(always)]
    fn score<S: Simd>(
        &self,
        simd: S,
        [red_green, blue]: [i16x32<S>; 2],
        index: usize,
    ) -> i32x16<S> {
        let first: i16x32<S> = i32x16::splat(simd, self.red_green[index]).bitcast();
        let second: i16x32<S> = i32x16::splat(simd, self.blue[index]).bitcast();
        red_green.pairwise_dot_product(first)
            + blue.pairwise_dot_product(second)
            + self.constant[index]
    }

    /// The least score for one pixel, trying several colours at once.
    #[inline(always)]
    fn least<S: Simd>(&self, simd: S, [red, green, blue]: [i16; 3]) -> i32 {
        let red_green: Lanes<S> = i32x8::splat(simd, pair(red, green)).bitcast();
        let blue: Lanes<S> = i32x8::splat(simd, pair(blue, 0)).bitcast();
        let mut best = i32x8::splat(simd, i32::MAX);
        for start in (0..self.count.min(MAX_INKS)).step_by(GROUP) {
            let first: Lanes<S> =
                i32x8::from_slice(simd, &self.red_green[start..][..GROUP]).bitcast();
            let second: Lanes<S> = i32x8::from_slice(simd, &self.blue[start..][..GROUP]).bitcast();
            let product = red_green.pairwise_dot_product(first) + blue.pairwise_dot_product(second);
            best = best.min(product + i32x8::from_slice(simd, &self.constant[start..][..GROUP]));
        }
        best.reduce_min()
    }

    /// The colours that have these indexes.
    #[inline(always)]
    pub fn colours<S: Simd>(&self, simd: S, indexes: Lanes<S>) -> [Lanes<S>; 3] {
        let mut colours = [indexes; 3];
        if self.count <= BLOCK && has_byte_shuffle(simd) {
            let bytes: u8x32<S> = (indexes * 0x0202 + 0x0100).bitcast();
            for (colour, channel) in colours.iter_mut().zip(&self.channels) {
                let table = Lanes::block_splat(SimdBase::from_slice(simd, &channel[..BLOCK]));
                *colour = table.swizzle_dyn_within_blocks(bytes);
            }
        } else {
            for (colour, channel) in colours.iter_mut().zip(&self.channels) {
                for lane in 0..LANES {
                    colour[lane] = channel[usize::from(indexes[lane] as u8)];
                }
            }
        }
        colours
    }

    /// Moves values into the cube.
    #[inline(always)]
    pub fn clip<S: Simd>(&self, mut values: [Lanes<S>; 3]) -> [Lanes<S>; 3] {
        for value in &mut values {
            *value = value.max(0).min(self.top);
        }
        values
    }
}

impl Quantiser<3> for Nearest {
    fn cost(&self) -> f64 {
        1.0 + 0.05 * self.count.min(40) as f64
    }

    /// Clipping bounds the error that a colour outside the palette's gamut can pile up.
    #[inline(always)]
    fn quantise<S: Simd>(&self, simd: S, wanted: [Lanes<S>; 3]) -> (Lanes<S>, [Lanes<S>; 3]) {
        let [red, green, blue] = self.clip(wanted);
        let indexes = self.search(simd, [red, green, blue]);
        let given = self.colours(simd, indexes);
        (indexes, [red - given[0], green - given[1], blue - given[2]])
    }
}

impl SerialQuantiser<3> for Nearest {
    #[inline(always)]
    fn quantise_one<S: Simd>(&self, simd: S, wanted: [i32; 3]) -> (i16, [i32; 3]) {
        let clipped = wanted.map(|value| (value >> 16).max(0).min(self.top.into()));
        let values = clipped.map(|value| (value as i16 - self.top / 2) * VALUE_FACTOR);
        let index = usize::from(self.least(simd, values) as u8);
        let error = [0, 1, 2].map(|at| clipped[at] - i32::from(self.channels[at][index]));
        (index as i16, error)
    }
}

/// Two neighbouring 16-bit lanes.
#[inline(always)]
fn pair(first: i16, second: i16) -> i32 {
    bytemuck::cast([first, second])
}

#[inline(always)]
fn has_byte_shuffle<S: Simd>(simd: S) -> bool {
    #[cfg(target_arch = "x86_64")]
    return simd.level().as_sse4_2().is_some();
    #[cfg(not(target_arch = "x86_64"))]
    return !simd.level().is_fallback();
}
