//! Ordered dithering with a palette, after Knoll's pattern dithering.
//!
//! A pixel's error is fed back to the pixel itself to find a mixture of inks whose mean is its
//! colour, and the mask picks one of them by lightness. Knoll gives every ink an equal part. Here
//! the parts shrink, as in successive approximation, so that half as many searches come as close.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::lanes::{Lanes, multiply_high};
use super::nearest::Nearest;
use super::ordered::{PIECE, Screen};
use super::quantiser::Quantiser;

/// The inks in one mixture, and each one's part of the whole.
pub const ROUNDS: usize = 8;
const PARTS: [i16; ROUNDS] = [8, 6, 5, 4, 3, 3, 2, 1];
const WHOLE: f64 = 32.0;

/// Vectors mixed side by side, so that one works while another waits for its last result.
pub const ABREAST: usize = 4;

/// An error is at most twice a channel's range, so it can be multiplied by this.
const HEADROOM: i16 = 8;

pub struct Mixer {
    nearest: Nearest,
    index_bits: u32,
    /// From each round's error to what the next round's part must make up, in 2¹⁶ / [`HEADROOM`].
    gains: [i16; ROUNDS],
}

impl Mixer {
    pub fn new(nearest: Nearest, inks: usize, strength: f64) -> Self {
        let unit = strength * 65536.0 / f64::from(HEADROOM);
        let gains = std::array::from_fn(|round| match PARTS.get(round + 1) {
            Some(&next) => (unit * f64::from(PARTS[round]) / f64::from(next)) as i16,
            None => 0,
        });
        Self { nearest, index_bits: inks.next_power_of_two().ilog2(), gains }
    }

    /// The place in a mixture, from its darkest part, that a threshold picks.
    pub fn rank(threshold: f64) -> f64 {
        ((1.0 - threshold) * WHOLE).min(WHOLE - 1.0)
    }

    #[inline(always)]
    fn mixtures<S: Simd>(
        &self,
        simd: S,
        colours: &[[Lanes<S>; 3]; ABREAST],
    ) -> [[Lanes<S>; ROUNDS]; ABREAST] {
        let (mut mixtures, mut wanted) = ([[colours[0][0]; ROUNDS]; ABREAST], *colours);
        let top = self.nearest.top();
        for (round, &gain) in self.gains.iter().enumerate() {
            let gain = Lanes::splat(simd, gain);
            for ((mixture, wanted), colour) in mixtures.iter_mut().zip(&mut wanted).zip(colours) {
                mixture[round] = self.nearest.search(simd, self.nearest.clip(*wanted));
                let given = self.nearest.colours(simd, mixture[round]);
                for channel in 0..3 {
                    let error = (wanted[channel] - given[channel]) * HEADROOM;
                    let owed = multiply_high(simd, error, gain).max(-top).min(top);
                    wanted[channel] = colour[channel] + owed;
                }
            }
        }
        mixtures
    }

    /// In each lane, the index that has this rank in the mixture, found bit by bit.
    #[inline(always)]
    fn ranked<S: Simd>(&self, simd: S, mixture: &[Lanes<S>; ROUNDS], rank: Lanes<S>) -> Lanes<S> {
        let mut found = Lanes::splat(simd, 0);
        for bit in (0..self.index_bits).rev() {
            let (trial, mut below) = (found | (1 << bit), Lanes::splat(simd, 0));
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
    fn choose<S: Simd>(&self, simd: S, ranks: &[i16], values: &mut [[i16; PIECE]; 3]) {
        for (first, ranks) in (0..).step_by(ABREAST).zip(ranks.as_chunks().0.chunks(ABREAST)) {
            let mut colours = [[Lanes::splat(simd, 0); 3]; ABREAST];
            for (vector, colour) in (first..).zip(&mut colours) {
                for (lanes, channel) in colour.iter_mut().zip(&*values) {
                    *lanes = Lanes::load_array_ref(simd, &channel.as_chunks().0[vector]);
                }
            }
            let outputs = &mut values[0].as_chunks_mut().0[first..];
            for ((mixture, ranks), output) in
                self.mixtures(simd, &colours).iter().zip(ranks).zip(outputs)
            {
                self.ranked(simd, mixture, Lanes::load_array_ref(simd, ranks)).store_array(output);
            }
        }
    }
}
