//! Vectors of a fixed logical width, so that sums round alike at every SIMD level.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2};
use std::ops::{Deref, DerefMut};

use fearless_simd::{f64x8, prelude::*};

use crate::{Result, Runtime, memory};

/// One cache line of values.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(64))]
pub struct Line<T, const N: usize>(pub [T; N]);

/// How many values a [`Doubles`] holds.
pub const LANES: usize = 8;

pub type Doubles = Line<f64, LANES>;
pub type Singles = Line<f32, { 2 * LANES }>;

impl<T, const N: usize> Deref for Line<T, N> {
    type Target = [T; N];

    #[inline(always)]
    fn deref(&self) -> &[T; N] {
        &self.0
    }
}

impl<T, const N: usize> DerefMut for Line<T, N> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T; N] {
        &mut self.0
    }
}

impl Singles {
    pub const ZERO: Self = Self([0.0; 2 * LANES]);
}

impl Doubles {
    pub const ZERO: Self = Self([0.0; LANES]);

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f64x8<S> {
        f64x8::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn set<S: Simd>(&mut self, values: f64x8<S>) {
        values.store_array(&mut self.0);
    }
}

pub fn zeros(count: usize, what: &'static str) -> Result<Vec<Doubles>> {
    memory::filled(Doubles::ZERO, count, what)
}

/// Looks at the stop flag on some turns of a loop whose turns each pass over `lines`.
pub fn check_now_and_then(turn: usize, lines: usize, runtime: &Runtime) -> Result<()> {
    let period = (1 << 16) / lines.max(1) + 1;
    if (turn + 1).is_multiple_of(period) { runtime.check() } else { Ok(()) }
}

/// Value number `index` of some lines.
#[inline(always)]
pub fn cell(lines: &[Doubles], index: usize) -> f64 {
    lines[index / LANES][index % LANES]
}

#[inline(always)]
pub fn cell_mut(lines: &mut [Doubles], index: usize) -> &mut f64 {
    &mut lines[index / LANES][index % LANES]
}

/// The values of some lines at eight indexes.
#[inline(always)]
pub fn gather(lines: &[Doubles], indexes: &[u32; LANES]) -> Doubles {
    let mut line = Doubles::ZERO;
    for (value, &index) in line.iter_mut().zip(indexes) {
        *value = cell(lines, index as usize);
    }
    line
}

/// Fills `lines` from the start with `values`.
pub fn pack(values: impl IntoIterator<Item = f64>, lines: &mut [Doubles]) {
    for (index, value) in values.into_iter().enumerate() {
        *cell_mut(lines, index) = value;
    }
}

#[inline(always)]
pub fn splat<S: Simd>(simd: S, value: f64) -> f64x8<S> {
    f64x8::splat(simd, value)
}

/// One where `mask` holds and zero elsewhere.
#[inline(always)]
pub fn indicator<S: Simd>(simd: S, mask: fearless_simd::mask64x8<S>) -> f64x8<S> {
    mask.select(splat(simd, 1.0), splat(simd, 0.0))
}

#[inline(always)]
pub fn dot<S: Simd>(simd: S, left: &[Doubles], right: &[Doubles]) -> f64 {
    let mut sum = splat(simd, 0.0);
    for (left, right) in left.iter().zip(right) {
        sum += left.load(simd) * right.load(simd);
    }
    sum.reduce_sum()
}

/// `target += factor * source`.
#[inline(always)]
pub fn add_scaled<S: Simd>(simd: S, target: &mut [Doubles], factor: f64, source: &[Doubles]) {
    for (target, source) in target.iter_mut().zip(source) {
        target.set(target.load(simd) + source.load(simd) * factor);
    }
}

#[inline(always)]
pub fn scale<S: Simd>(simd: S, target: &mut [Doubles], factor: f64) {
    for target in target {
        target.set(target.load(simd) * factor);
    }
}

/// Adding this rounds a small number to a whole one, which then lies in the lowest bits.
const ROUNDER: f64 = (3_u64 << 51) as f64;
const FRACTION_BITS: u32 = 52;
const EXPONENT_BIAS: u64 = 1023;

/// `e^x` with a relative error under 1e-13, for `x` clamped to ±300 so that squares stay finite.
#[inline(always)]
pub fn exp<S: Simd>(simd: S, x: f64x8<S>) -> f64x8<S> {
    let x = x.max(splat(simd, -300.0)).min(splat(simd, 300.0));
    let rounded = x * LOG2_E + ROUNDER;
    let rest = x - (rounded - ROUNDER) * LN_2;
    // The (5, 5) Padé approximant, on |rest| <= ln(2) / 2.
    let square = rest * rest;
    let even = (square * 30.0 + 3360.0) * square + 30240.0;
    let odd = ((square + 420.0) * square + 15120.0) * rest;
    let power = f64x8::from_bits((rounded.to_bits() + EXPONENT_BIAS) << FRACTION_BITS);
    power * (even + odd) / (even - odd)
}

/// The natural logarithm of positive, normal numbers, with an absolute error under 1e-13.
#[inline(always)]
pub fn ln<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    // x = 2^exponent * fraction, with the fraction within a factor of the root of 2 from one.
    let biased = (x * SQRT_2).to_bits() >> FRACTION_BITS;
    let fraction = f64x8::from_bits(x.to_bits() - ((biased - EXPONENT_BIAS) << FRACTION_BITS));
    let exponent = f64x8::from_bits(biased | ROUNDER.to_bits()) - (ROUNDER + EXPONENT_BIAS as f64);
    // ln(fraction) = 2 atanh(ratio).
    let ratio = (fraction - 1.0) / (fraction + 1.0);
    let square = ratio * ratio;
    let fourth = square * square;
    let even = ((fourth * (2.0 / 13.0) + 2.0 / 9.0) * fourth + 2.0 / 5.0) * fourth + 2.0;
    let odd = ((fourth * (2.0 / 15.0) + 2.0 / 11.0) * fourth + 2.0 / 7.0) * fourth + 2.0 / 3.0;
    exponent * LN_2 + ratio * (even + odd * square)
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    #[test]
    fn exp_and_ln_match_the_library() {
        for x in (-2900..2900).map(|step| f64::from(step) * 0.1013) {
            let (power, logarithm) = dispatch!(Level::new(), simd => {
                (exp(simd, splat(simd, x))[0], ln(splat(simd, x.exp()))[0])
            });
            assert!((power / x.exp() - 1.0).abs() < 1e-13, "exp({x})");
            assert!((logarithm - x).abs() < 1e-13, "ln(exp({x}))");
        }
    }
}
