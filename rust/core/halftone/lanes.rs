//! Sixteen lanes of floats and of random numbers, which give the same bits at every SIMD level.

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
