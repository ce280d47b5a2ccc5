//! A kernel in whole numbers, so that a weighted sum of errors fits in 16 bits.

use fearless_simd::prelude::*;

use super::vectors::{Lanes, multiply_high};
use crate::halftone::kernels::Kernel;

const DIVISORS: std::ops::RangeInclusive<u16> = 16..=128;

/// The numerator of the share that goes `down` rows and `right` columns on.
#[derive(Clone, Copy)]
pub struct Share {
    pub down: usize,
    pub right: isize,
    pub numerator: i16,
}

pub struct Weights {
    pub shares: Vec<Share>,
    /// The numerator of the share that goes to the next pixel.
    pub next: i16,
    /// How many columns along its own row an error goes, and at least 1.
    pub reach: isize,
    divisor: u16,
    /// Just over `strength / divisor`, in units of 2⁻¹⁶.
    pub reciprocal: i16,
}

impl Weights {
    /// Takes the smallest divisor that makes every share whole, or else rounds to the largest.
    pub fn new(kernel: &Kernel, strength: f64) -> Self {
        let taps = kernel.taps();
        let is_whole = |value: f64| (value - f64::from((value + 0.5) as u16)).abs() < 1e-6;
        let divisor = DIVISORS
            .into_iter()
            .find(|&divisor| taps.iter().all(|tap| is_whole(tap.weight * f64::from(divisor))))
            .unwrap_or(*DIVISORS.end());
        // Rounding the running total keeps the sum of the shares, and with it the mean tone.
        let (mut total, mut given) = (0.0, 0);
        let shares = taps.iter().map(|tap| {
            total += tap.weight * f64::from(divisor);
            let numerator = (total + 0.5) as i16 - given;
            given += numerator;
            Share { down: tap.down, right: tap.right, numerator }
        });
        let reciprocal = (65536.0 * strength / f64::from(divisor)) as i16 + 1;
        let shares: Vec<Share> = shares.collect();
        let along = || shares.iter().filter(|share| share.down == 0);
        let next = along().find(|share| share.right == 1).map_or(0, |share| share.numerator);
        let reach = along().map(|share| share.right).fold(1, isize::max);
        Self { shares, next, reach, divisor, reciprocal }
    }

    /// The width of the signed errors whose weighted sum cannot overflow: 9 to 12 bits.
    pub fn error_bits(&self) -> u32 {
        i16::BITS - self.divisor.next_power_of_two().ilog2()
    }

    /// How many rows down the error goes.
    pub fn depth(&self) -> usize {
        self.shares.iter().map(|share| share.down).max().unwrap_or(0)
    }

    /// The numerator at this place, or 0.
    pub fn at(&self, down: usize, right: isize) -> i16 {
        let found = self.shares.iter().find(|share| (share.down, share.right) == (down, right));
        found.map_or(0, |share| share.numerator)
    }
}

/// Adds a weighted sum of errors to `value`, divided and rounded up where `up` is negative.
///
/// If `up` is the sum, the quotient is rounded toward zero: for a divisor of 16 and 8-bit errors it
/// is exactly C's `sum / 16`. If it is the low half of the product, it is rounded to the nearest.
#[inline(always)]
pub fn receive<S: Simd>(
    simd: S,
    value: Lanes<S>,
    sum: Lanes<S>,
    reciprocal: Lanes<S>,
    up: Lanes<S>,
) -> Lanes<S> {
    (value - (up >> 15)) + multiply_high(simd, sum, reciprocal)
}
