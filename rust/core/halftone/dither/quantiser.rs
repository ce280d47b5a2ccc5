//! Choosing an ink for a working value.

use fearless_simd::{prelude::*, u16x16};

use super::vectors::Lanes;

/// Picks the ink nearest to a value of `C` channels, and tells by how much it misses.
///
/// Each thread works with a copy, in which it may keep what it has found out.
pub trait Quantiser<const C: usize>: Clone + Sync {
    /// Rough nanoseconds of diffusion for one pixel.
    fn cost(&self) -> f64 {
        0.25
    }

    /// Gives the index of the ink for each lane of `N` vectors, and replaces the values with errors.
    fn quantise<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        values: &mut [[Lanes<S>; N]; C],
    ) -> [Lanes<S>; N];
}

/// Pillow's rule for black and white: clip to 0..=255, and white above 128.
#[derive(Clone)]
pub struct PillowThreshold;

impl PillowThreshold {
    pub const STEP: u16 = 255;
}

impl Quantiser<1> for PillowThreshold {
    #[inline(always)]
    fn quantise<S: Simd, const N: usize>(
        &mut self,
        _: S,
        [values]: &mut [[Lanes<S>; N]; 1],
    ) -> [Lanes<S>; N] {
        let mut indexes = *values;
        for (index, value) in indexes.iter_mut().zip(values) {
            let white = value.simd_gt(128).to_vector();
            (*index, *value) = (white & 1, (*value).max(0).min(255) - (white & 255));
        }
        indexes
    }
}

/// Greys one power of two apart, so that a value's high bits are a level and its low bits the error.
///
/// Errors stay within half a step, so a level is never out of range and nothing is clipped. Values
/// are unsigned, and use all 16 bits.
#[derive(Clone, Copy)]
pub struct Ladder {
    fraction_bits: u32,
}

impl Ladder {
    /// The finest ladder of this many levels whose errors fit in `error_bits`.
    pub fn new(levels: usize, error_bits: u32) -> Self {
        Self { fraction_bits: error_bits.min(u16::BITS - levels.next_power_of_two().ilog2()) }
    }

    /// The distance between two levels.
    pub fn step(self) -> u16 {
        1 << self.fraction_bits
    }

    /// The level at or below a value.
    #[inline(always)]
    pub fn floor(self, value: i16) -> i16 {
        (value.cast_unsigned() >> (self.fraction_bits & 15)).cast_signed()
    }
}

impl Quantiser<1> for Ladder {
    #[inline(always)]
    fn quantise<S: Simd, const N: usize>(
        &mut self,
        _: S,
        [values]: &mut [[Lanes<S>; N]; 1],
    ) -> [Lanes<S>; N] {
        let (step, mut indexes) = (self.step().cast_signed(), *values);
        for (index, value) in indexes.iter_mut().zip(values) {
            let raised = *value + step / 2;
            *index = (raised.bitcast::<u16x16<S>>() >> self.fraction_bits).bitcast();
            *value = (raised & (step - 1)) - step / 2;
        }
        indexes
    }
}
