//! The exact nearest colour of a palette.
//!
//! The colour c nearest to a value v has the least |c|² − 2 v·c. That score, times 256 and plus the
//! colour's index, fits in 32 bits once it is centred, so two paired multiplications, two additions
//! and a minimum try one colour. A small palette is tried whole, on a vector of pixels; a large one
//! has [`Shortlists`].

use fearless_simd::{i16x8, prelude::*};

use super::inks::{Inks, MAX_INKS};
use super::quantiser::Quantiser;
use super::shortlist::Shortlists;
use super::tone::Tone;
use super::vectors::{BLOCK, LANES, Lanes, has_byte_shuffle};

/// The most bits a channel for which scores fit.
pub const MAX_BITS: u32 = 11;

/// Factors of the values and of the colours. Their product is −2 × 256.
const VALUE_FACTOR: i16 = 16;
const COLOUR_FACTOR: i16 = -32;

/// The most colours that are all tried for every pixel.
const FEW_COLOURS: usize = 32;

/// What gives a colour's score.
#[derive(Clone, Copy)]
struct Terms {
    /// The factors of red and green, in the low and the high 16 bits.
    red_green: i32,
    /// The factor of blue, in the low 16 bits.
    blue: i32,
    /// The part that does not depend on the pixel.
    constant: i32,
}

impl Terms {
    /// The colour is measured from the middle of the cube, so that its factors fit in 16 bits.
    fn new(colour: [i16; 3], index: usize, middle: i16) -> Self {
        let centred = colour.map(|value| value - middle);
        let [red, green, blue] = centred.map(|value| value * COLOUR_FACTOR);
        // |c|² − 2 v·c = |c|² − 2 v·middle − 2 v·centred, and the second is the same for every c.
        let square: i32 = colour.iter().map(|&value| i32::from(value).pow(2)).sum();
        let constant = (square - 6 * i32::from(middle).pow(2)) * 256 + index as i32;
        let [red_green, blue] = bytemuck::cast([red, green, blue, 0]);
        Self { red_green, blue, constant }
    }
}

#[derive(Clone)]
pub struct Nearest {
    top: i16,
    terms: Vec<Terms>,
    /// Red, green, blue and a spare for each index.
    colours: [[i16; 4]; MAX_INKS],
    /// The same for a small palette, a channel at a time.
    channels: [[i16; FEW_COLOURS]; 3],
    shortlists: Option<Shortlists>,
}

impl Nearest {
    /// For working values of 8 to [`MAX_BITS`] bits.
    pub fn new(inks: &Inks, tone: &Tone, bits: u32) -> Self {
        let top = 255 << (bits - 8);
        let value = |code| (tone.of_ink(code) * f64::from(top) + 0.5) as i16;
        let values: Vec<_> = inks.colours().iter().map(|colour| colour.map(value)).collect();
        let terms = values.iter().enumerate().map(|(at, &colour)| Terms::new(colour, at, top / 2));
        let terms: Vec<_> = terms.collect();
        let mut colours = [[0; 4]; MAX_INKS];
        for (colour, values) in colours.iter_mut().zip(&values) {
            colour[..3].copy_from_slice(values);
        }
        let channels = [0, 1, 2].map(|channel| std::array::from_fn(|at| colours[at][channel]));
        let shortlists = (inks.len() > FEW_COLOURS).then(|| Shortlists::new(&values, bits));
        Self { top, terms, colours, channels, shortlists }
    }

    /// The working value of a full channel.
    pub fn top(&self) -> i16 {
        self.top
    }

    /// Moves values into the cube.
    #[inline(always)]
    pub fn clip<S: Simd, V: SimdInt<S, Element = i16>, const N: usize>(
        &self,
        values: &mut [[V; N]; 3],
    ) {
        for value in values.as_flattened_mut() {
            *value = (*value).max(0).min(self.top);
        }
    }

    /// The index of the colour nearest to each value, which must lie inside the cube.
    #[inline(always)]
    pub fn search<S: Simd, V, const N: usize>(&mut self, simd: S, values: &[[V; N]; 3]) -> [V; N]
    where
        V: SimdIntWiden<S, Element = i16>,
        V::Widened: SimdInt<S, Element = i32, ByteVector = V::ByteVector>,
    {
        if let Some(shortlists) = &mut self.shortlists {
            return shortlists.search(simd, values);
        }
        let mut indexes = [V::splat(simd, 0); N];
        for (at, indexes) in indexes.iter_mut().enumerate() {
            *indexes = self.try_all(simd, [values[0][at], values[1][at], values[2][at]]);
        }
        indexes
    }

    #[inline(always)]
    fn try_all<S: Simd, V>(&self, simd: S, values: [V; 3]) -> V
    where
        V: SimdIntWiden<S, Element = i16>,
        V::Widened: SimdInt<S, Element = i32, ByteVector = V::ByteVector>,
    {
        // The even pixels and the odd ones are scored apart, which takes no shuffle.
        let red: V::Widened = (values[0] * VALUE_FACTOR).bitcast();
        let green: V::Widened = (values[1] * VALUE_FACTOR).bitcast();
        let blue: V::Widened = (values[2] * VALUE_FACTOR).bitcast();
        let even = [(red & 0xFFFF) | (green << 16), blue];
        let odd = [(red >> 16) | (green & !0xFFFF), blue >> 16];
        let mut best = [V::Widened::splat(simd, i32::MAX); 2];
        for terms in &self.terms {
            let first: V = V::Widened::splat(simd, terms.red_green).bitcast();
            let second: V = V::Widened::splat(simd, terms.blue).bitcast();
            for (best, [red_green, blue]) in best.iter_mut().zip([even, odd]) {
                let score = red_green.bitcast::<V>().pairwise_dot_product(first) + terms.constant;
                *best = best.min(score + blue.bitcast::<V>().pairwise_dot_product(second));
            }
        }
        ((best[0] & 255) | ((best[1] & 255) << 16)).bitcast()
    }

    /// The colours that have these indexes.
    #[inline(always)]
    pub fn colours<S: Simd, V>(&self, simd: S, indexes: V) -> [V; 3]
    where
        V: SimdInt<S, Element = i16, Block = i16x8<S>>,
    {
        if self.shortlists.is_some() || !has_byte_shuffle(simd) {
            return self.colours_one_by_one(simd, indexes);
        }
        let bytes = (((indexes & (BLOCK as i16 - 1)) * 0x0202) | 0x0100).to_bytes();
        let mut colours = [indexes; 3];
        for first in (0..FEW_COLOURS).step_by(BLOCK).take(self.terms.len().div_ceil(BLOCK)) {
            for (colour, channel) in colours.iter_mut().zip(&self.channels) {
                let table = V::block_splat(i16x8::from_slice(simd, &channel[first..][..BLOCK]));
                let found = table.swizzle_dyn_within_blocks(bytes);
                *colour = match first {
                    0 => found,
                    _ => indexes.simd_lt(first as i16).select(*colour, found),
                };
            }
        }
        colours
    }

    #[inline(always)]
    fn colours_one_by_one<S: Simd, V: SimdInt<S, Element = i16>>(
        &self,
        simd: S,
        indexes: V,
    ) -> [V; 3] {
        let mut channels = [[0; 2 * LANES]; 3];
        for first in (0..V::LEN).step_by(BLOCK) {
            let found: [_; BLOCK] =
                std::array::from_fn(|lane| self.colours[usize::from(indexes[first + lane] as u8)]);
            let parts = i16x8::load_four_interleaved(simd, found.as_flattened());
            for channel in 0..3 {
                parts[channel].store_slice(&mut channels[channel][first..][..BLOCK]);
            }
        }
        let mut colours = [indexes; 3];
        for channel in 0..3 {
            colours[channel] = V::from_slice(simd, &channels[channel][..V::LEN]);
        }
        colours
    }
}

impl Quantiser<3> for Nearest {
    fn cost(&self) -> f64 {
        1.0 + 0.05 * self.terms.len().min(FEW_COLOURS) as f64
    }

    /// Clipping bounds the error that a colour outside the palette's gamut can pile up.
    #[inline(always)]
    fn quantise<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        values: &mut [[Lanes<S>; N]; 3],
    ) -> [Lanes<S>; N] {
        self.clip(values);
        let indexes = self.search(simd, values);
        for (at, &indexes) in indexes.iter().enumerate() {
            for (values, given) in values.iter_mut().zip(&self.colours(simd, indexes)) {
                values[at] -= *given;
            }
        }
        indexes
    }
}
