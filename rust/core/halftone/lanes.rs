//! Random numbers and elementary functions on sixteen lanes.
//!
//! The lane count is fixed and only correctly rounded operations are used, so every SIMD level
//! gives the same bits.

use fearless_simd::{f32x16, i32x16, prelude::*, u32x16};
use rand::Rng;

use crate::random;

pub const LANES: usize = 16;

/// The sixteen values of `values` from `at` on.
#[inline(always)]
pub fn load<S: Simd>(simd: S, values: &[f32], at: usize) -> f32x16<S> {
    f32x16::from_slice(simd, &values[at..at + LANES])
}

/// Writes `vector` over the sixteen values of `values` from `at` on.
#[inline(always)]
pub fn store<S: Simd>(vector: f32x16<S>, values: &mut [f32], at: usize) {
    vector.store_slice(&mut values[at..at + LANES]);
}

/// Sixteen xoshiro128+ generators (Blackman and Vigna), one a lane.
#[derive(Clone)]
pub struct Uniforms([[u32; LANES]; 4]);

impl Uniforms {
    /// Generators started from stream number `index` of `seed`.
    pub fn new(seed: u64, index: u64) -> Self {
        let mut stream = random::bulk_stream(seed, index);
        Self(std::array::from_fn(|_| std::array::from_fn(|_| stream.next_u32())))
    }

    /// Sixteen numbers from [0, 1), multiples of 2⁻²⁴.
    #[inline(always)]
    pub fn draw<S: Simd>(&mut self, simd: S) -> f32x16<S> {
        let [a, b, c, d] = self.0;
        let (a, b) = (u32x16::load_array(simd, a), u32x16::load_array(simd, b));
        let (c, d) = (u32x16::load_array(simd, c), u32x16::load_array(simd, d));
        let bits: i32x16<S> = ((a + d) >> 8).bitcast();
        let (c, d) = (c ^ a, d ^ b);
        self.0 = [*(a ^ d), *(b ^ c), *(c ^ (b << 9)), *((d << 11) | (d >> 21))];
        bits.to_float::<f32x16<S>>() * (1.0 / (1 << 24) as f32)
    }
}

/// 2 to the power of `exponent`, within 3 parts in a million. Exponents below −40 count as −40,
/// which keeps short products clear of subnormal numbers.
#[inline(always)]
pub fn exp2<S: Simd>(exponent: f32x16<S>) -> f32x16<S> {
    let exponent = exponent.max(-40.0);
    let shifted = exponent + ROUNDER;
    let x = exponent - (shifted - ROUNDER);
    let power =
        (((x * 0.009_582_85 + 0.055_906_42) * x + 0.240_240_98) * x + 0.693_124_2) * x + 1.0;
    f32x16::from_bits(power.to_bits() + (shifted.to_bits() << 23))
}

/// Adding this rounds a small number to a whole one, and leaves that in the lowest bits.
pub const ROUNDER: f32 = 12_582_912.0;
