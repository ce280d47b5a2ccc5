//! Small kernels that several jobs use. Each gives the same bits at every SIMD level.

use fearless_simd::{f64x8, prelude::*};

/// Adding this rounds a small number to a whole one, and leaves that in the lowest bits.
pub const ROUNDER: f32 = 1.5 * (1 << 23) as f32;

/// 2 to the power of `exponent`, from −126 to 127, within 3 parts in a million.
#[inline(always)]
pub fn exp2<S: Simd, V: SimdFloat<S, Element = f32>>(exponent: V) -> V {
    let shifted = exponent + ROUNDER;
    let x = exponent - (shifted - ROUNDER);
    let power =
        (((x * 0.009_582_85 + 0.055_906_42) * x + 0.240_240_98) * x + 0.693_124_2) * x + 1.0;
    V::from_bits(power.to_bits() + (shifted.to_bits() << 23))
}

/// The dot product over the length of `ours`, for use inside a dispatched kernel.
#[inline(always)]
pub fn dot<S: Simd>(simd: S, ours: &[f64], theirs: &[f64]) -> f64 {
    let (our_vectors, our_rest) = ours.as_chunks::<8>();
    let (their_vectors, their_rest) = theirs[..ours.len()].as_chunks::<8>();
    let mut sum = 0.0;
    for (ours, theirs) in our_rest.iter().zip(their_rest) {
        sum += ours * theirs;
    }
    if our_vectors.is_empty() {
        return sum;
    }
    let (mut even, mut odd) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0));
    for (ours, theirs) in our_vectors.iter().zip(their_vectors) {
        let product = f64x8::load_array_ref(simd, ours) * f64x8::load_array_ref(simd, theirs);
        (even, odd) = (odd, even + product);
    }
    sum + sum_lanes((even + odd).to_array())
}

/// The sum of eight lanes in a fixed order.
#[inline(always)]
pub fn sum_lanes(lanes: [f64; 8]) -> f64 {
    let [a, b, c, d, e, f, g, h] = lanes;
    ((a + e) + (c + g)) + ((b + f) + (d + h))
}

/// The positions of the set bits, lowest first.
#[inline(always)]
pub fn set_bits(mut word: u64) -> impl Iterator<Item = usize> {
    (0..word.count_ones()).map(move |_| {
        let bit = word.trailing_zeros() as usize;
        word &= word - 1;
        bit
    })
}
