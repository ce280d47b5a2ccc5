//! Ordered dithering with a palette, after Knoll's pattern dithering.
//!
//! A pixel's error is fed back to the pixel itself to find a mixture of inks whose mean is its
//! colour, and the mask picks one of them by lightness. Knoll gives every ink an equal part. Here
//! the parts shrink, as in successive approximation, so that half as many searches come as close.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::nearest::Nearest;
use super::ordered::{PIECE, Screen};
use super::quantiser::Quantiser;
use super::vectors::{LANES, Wide, multiply_high_wide};

/// The inks in one mixture, and each one's part of the whole.
const ROUNDS: usize = 8;
const PARTS: [i16; ROUNDS] = [8, 6, 5, 4, 3, 3, 2, 1];
const WHOLE: f64 = 32.0;

/// Pixels in a vector.
pub const BATCH: usize = 2 * LANES;

/// Vectors mixed side by side.
const ABREAST: usize = 4;

/// An error is at most twice a channel's range, so it can be multiplied by this.
const HEADROOM: i16 = 8;

#[derive(Clone)]
pub struct Mixer {
    nearest: Nearest,
    index_bits: u32,
    /// From each round's error to what the next round's part must make up, in 2¹⁶ / [`HEADROOM`].
    gains: [i16; ROUNDS - 1],
}

/// A vector of pixels, what their next inks should make up, and their inks so far.
#[derive(Clone, Copy)]
struct Mixture<S: Simd> {
    colour: [Wide<S>; 3],
    wanted: [Wide<S>; 3],
    inks: [Wide<S>; ROUNDS],
}

impl Mixer {
    pub fn new(nearest: Nearest, inks: usize, strength: f64) -> Self {
        let unit = strength * 65536.0 / f64::from(HEADROOM);
        let gain = |round: usize| unit * f64::from(PARTS[round]) / f64::from(PARTS[round + 1]);
        let gains = std::array::from_fn(|round| gain(round) as i16);
        Self { nearest, index_bits: inks.next_power_of_two().ilog2(), gains }
    }

    /// The place in a mixture, from its darkest part, that a threshold picks.
    pub fn rank(threshold: f64) -> f64 {
        ((1.0 - threshold) * WHOLE).min(WHOLE - 1.0)
    }

    /// Adds an ink to the mixture of each vector. All are searched before any error is taken, so
    /// that the processor has other work while a search's last result is on its way.
    #[inline(always)]
    fn mix<S: Simd>(&mut self, simd: S, round: usize, mixtures: &mut [Mixture<S>]) {
        for Mixture { wanted, inks, .. } in mixtures.iter_mut() {
            inks[round] = self.nearest.search(simd, self.nearest.clip(*wanted));
        }
        let Some(&gain) = self.gains.get(round) else { return };
        let (gain, top) = (Wide::splat(simd, gain), self.nearest.top());
        for Mixture { colour, wanted, inks } in mixtures {
            let given = self.nearest.colours(simd, inks[round]);
            for channel in 0..3 {
                let error = (wanted[channel] - given[channel]) * HEADROOM;
                let owed = multiply_high_wide(simd, error, gain).max(-top).min(top);
                wanted[channel] = colour[channel] + owed;
            }
        }
    }

    /// In each lane, the index that has this rank in the mixture, found bit by bit.
    #[inline(always)]
    fn ranked<S: Simd>(&self, simd: S, mixture: &[Wide<S>; ROUNDS], rank: Wide<S>) -> Wide<S> {
        let mut found = Wide::splat(simd, 0);
        for bit in (0..self.index_bits).rev() {
            let (trial, mut below) = (found | (1 << bit), Wide::splat(simd, 0));
            for (ink, part) in mixture.iter().zip(PARTS) {
                below += ink.simd_lt(trial).to_vector() & part;
            }
            found = below.simd_gt(rank).select(found, trial);
        }
        found
    }
}

impl Screen<3> for Mixer {
    fn cost(&self) -> f64 {
        self.nearest.cost() * ROUNDS as f64
    }

    #[simd]
    fn choose<S: Simd>(&mut self, simd: S, ranks: &[i16], values: &mut [[i16; PIECE]; 3]) {
        let zero = Wide::splat(simd, 0);
        let mut mixtures =
            [Mixture { colour: [zero; 3], wanted: [zero; 3], inks: [zero; _] }; ABREAST];
        for (first, ranks) in (0..).step_by(ABREAST).zip(ranks.as_chunks().0.chunks(ABREAST)) {
            let mixtures = &mut mixtures[..ranks.len()];
            for (vector, mixture) in (first..).zip(mixtures.iter_mut()) {
                for (colour, channel) in mixture.colour.iter_mut().zip(&*values) {
                    *colour = Wide::load_array_ref(simd, &channel.as_chunks().0[vector]);
                }
                mixture.wanted = mixture.colour;
            }
            for round in 0..ROUNDS {
                self.mix(simd, round, mixtures);
            }
            let outputs = &mut values[0].as_chunks_mut().0[first..];
            for ((mixture, ranks), output) in mixtures.iter().zip(ranks).zip(outputs) {
                self.ranked(simd, &mixture.inks, Wide::load_array_ref(simd, ranks))
                    .store_array(output);
            }
        }
    }
}
