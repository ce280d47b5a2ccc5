//! Exponentials and logarithms of vectors, by operations that round alike on every processor.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use fearless_simd::prelude::*;

/// 2^x to a relative error of 4e-6, for x between −126 and 127.
#[inline(always)]
pub(super) fn exp2<S: Simd>(simd: S, exponent: S::f32s) -> S::f32s {
    /// Adding this rounds to an integer and leaves that integer in the low bits.
    const ROUNDER: f32 = 1.5 * (1 << 23) as f32;
    const TAYLOR: [f32; 5] = [0.009_618_129, 0.055_504_11, 0.240_226_5, LN_2, 1.0];
    let rounded = exponent + ROUNDER;
    let fraction = exponent - (rounded - ROUNDER);
    let mut power = S::f32s::splat(simd, 0.001_333_355_8);
    for coefficient in TAYLOR {
        power = power * fraction + coefficient;
    }
    S::f32s::from_bits(power.to_bits() + (rounded.to_bits() << 23))
}

/// eˣ for x up to 0. It stops at e⁻³⁰, so that no product of it is subnormal.
#[inline(always)]
pub(super) fn exp_of_negative<S: Simd>(simd: S, exponent: S::f32s) -> S::f32s {
    exp2(simd, exponent.max(-30.0) * LOG2_E)
}

/// The natural logarithm of positive, normal numbers, to a relative error of 3e-7.
#[inline(always)]
pub(super) fn ln<S: Simd>(value: S::f32s) -> S::f32s {
    let bits: S::i32s = value.bitcast();
    let exponent = (bits - FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let mantissa: S::f32s = (bits - (exponent << 23)).bitcast();
    // ln m = 2 artanh((m − 1) / (m + 1)).
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let square = ratio * ratio;
    let series = ((square * (2.0 / 7.0) + 2.0 / 5.0) * square + 2.0 / 3.0) * square + 2.0;
    exponent.to_float::<S::f32s>() * LN_2 + ratio * series
}
