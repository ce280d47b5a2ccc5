//! Exponentials and logarithms of vectors, by operations that round alike on every processor.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use fearless_simd::prelude::*;

use crate::lanes::exp2;

/// eˣ for x up to 0. It stops at e⁻³⁰, so that no product of it is subnormal.
#[inline(always)]
pub fn exp_of_negative<S: Simd>(exponent: S::f32s) -> S::f32s {
    exp2(exponent.max(-30.0) * LOG2_E)
}

/// The natural logarithm of positive, normal numbers, to a relative error of 3e-7.
#[inline(always)]
pub fn ln<S: Simd>(value: S::f32s) -> S::f32s {
    let bits: S::i32s = value.bitcast();
    let exponent = (bits - FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let mantissa: S::f32s = (bits - (exponent << 23)).bitcast();
    // ln m = 2 artanh((m − 1) / (m + 1)).
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let square = ratio * ratio;
    let series = ((square * (2.0 / 7.0) + 2.0 / 5.0) * square + 2.0 / 3.0) * square + 2.0;
    exponent.to_float::<S::f32s>() * LN_2 + ratio * series
}
