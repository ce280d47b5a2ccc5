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
use super::vectors::{Wide, multiply_high_wide};

/// The inks in one mixture, and each one's part of the whole.
const ROUNDS: usize = 8;
const PARTS: [i16; ROUNDS] = [8, 6, 5, 4, 3, 3, 2, 1];
const WHOLE: f64 = 32.0;

/// Vectors mixed side by side, so that one works while another waits for its last result.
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

type Abreast<S> = [Wide<S>; ABREAST];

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

    /// The inks of each round.
    #[inline(always)]
    fn mixtures<S: Simd>(&mut self, simd: S, colours: &[Abreast<S>; 3]) -> [Abreast<S>; ROUNDS] {
        let (mut mixtures, mut wanted) = ([colours[0]; ROUNDS], *colours);
        let top = self.nearest.top();
        for (round, inks) in mixtures.iter_mut().enumerate() {
            let mut clipped = wanted;
            self.nearest.clip(&mut clipped);
            *inks = self.nearest.search(simd, &clipped);
            let Some(&gain) = self.gains.get(round) else { break };
            for (at, &inks) in inks.iter().enumerate() {
                let given = self.nearest.colours(simd, inks);
                for channel in 0..3 {
                    let error = (wanted[channel][at] - given[channel]) * HEADROOM;
                    let owed = multiply_high_wide(simd, error, Wide::splat(simd, gain));
                    wanted[channel][at] = colours[channel][at] + owed.max(-top).min(top);
                }
            }
        }
        mixtures
    }

    /// In each lane, the index that has this rank in the mixture, found bit by bit.
    #[inline(always)]
    fn ranked<S: Simd>(
        &self,
        simd: S,
        mixtures: &[Abreast<S>; ROUNDS],
        at: usize,
        rank: Wide<S>,
    ) -> Wide<S> {
        let mut found = Wide::splat(simd, 0);
        for bit in (0..self.index_bits).rev() {
            let (trial, mut below) = (found | (1 << bit), Wide::splat(simd, 0));
            for (inks, part) in mixtures.iter().zip(PARTS) {
                below += inks[at].simd_lt(trial).to_vector() & part;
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
        for (first, ranks) in (0..).step_by(ABREAST).zip(ranks.as_chunks().0.chunks(ABREAST)) {
            let mut colours = [[Wide::splat(simd, 0); ABREAST]; 3];
            for (colours, channel) in colours.iter_mut().zip(&*values) {
                for (colour, values) in colours.iter_mut().zip(&channel.as_chunks().0[first..]) {
                    *colour = Wide::load_array_ref(simd, values);
                }
            }
            let (mixtures, outputs) = (self.mixtures(simd, &colours), values[0].as_chunks_mut().0);
            for (at, ranks) in ranks.iter().enumerate() {
                let inks = self.ranked(simd, &mixtures, at, Wide::load_array_ref(simd, ranks));
                inks.store_array(&mut outputs[first + at]);
            }
        }
    }
}
