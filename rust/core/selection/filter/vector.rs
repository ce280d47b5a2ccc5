//! Dense and sparse columns of numbers. Sums use fixed lanes, so every SIMD level agrees.

use fearless_simd::{Level, Simd, dispatch, f32x16, f64x8, prelude::*};
use fearless_simd_macros::simd;

/// Single-precision products that are added up before the sum is widened.
const SINGLES_PER_SUM: usize = 2048;

#[derive(Clone, Debug)]
pub enum Vector {
    Dense(Vec<f64>),
    Sparse { rows: Vec<u32>, values: Vec<f64> },
}

impl Vector {
    /// The values that it stores.
    pub fn values(&self) -> &[f64] {
        let (Self::Dense(values) | Self::Sparse { values, .. }) = self;
        values
    }

    pub fn dot(&self, level: Level, other: &[f64]) -> f64 {
        match self {
            Self::Dense(values) => dot(level, values, other),
            Self::Sparse { rows, values } => {
                rows.iter().zip(values).map(|(&row, value)| value * other[row as usize]).sum()
            }
        }
    }

    /// Adds `factor` times this vector to `out`.
    pub fn add_to(&self, level: Level, out: &mut [f64], factor: f64) {
        match self {
            Self::Dense(values) => add_scaled(level, out, factor, values),
            Self::Sparse { rows, values } => {
                rows.iter()
                    .zip(values)
                    .for_each(|(&row, value)| out[row as usize] += factor * value);
            }
        }
    }
}

pub fn dot(level: Level, ours: &[f64], theirs: &[f64]) -> f64 {
    dispatch!(level, simd => dot_with(simd, ours, theirs))
}

/// [`dot`], for use inside another kernel.
#[inline(always)]
pub fn dot_with<S: Simd>(simd: S, ours: &[f64], theirs: &[f64]) -> f64 {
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

#[inline(always)]
pub fn sum_lanes(lanes: [f64; 8]) -> f64 {
    let [a, b, c, d, e, f, g, h] = lanes;
    ((a + e) + (c + g)) + ((b + f) + (d + h))
}

/// The dot product of single-precision vectors whose length is a multiple of 16.
pub fn dot_singles(level: Level, ours: &[f32], theirs: &[f32]) -> f64 {
    #[simd]
    fn kernel<S: Simd>(simd: S, ours: &[f32], theirs: &[f32]) -> f64 {
        let mut sums = f64x8::splat(simd, 0.0);
        for (ours, theirs) in ours.chunks(SINGLES_PER_SUM).zip(theirs.chunks(SINGLES_PER_SUM)) {
            let (mut even, mut odd) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 0.0));
            for (ours, theirs) in ours.as_chunks().0.iter().zip(theirs.as_chunks().0) {
                let product =
                    f32x16::load_array_ref(simd, ours) * f32x16::load_array_ref(simd, theirs);
                (even, odd) = (odd, even + product);
            }
            let (low, high) = simd.widen_f32x16(even + odd);
            sums += low + high;
        }
        sum_lanes(sums.to_array())
    }
    dispatch!(level, simd => kernel(simd, ours, theirs))
}

/// Adds `factor` times `values` to `out`.
pub fn add_scaled(level: Level, out: &mut [f64], factor: f64, values: &[f64]) {
    dispatch!(level, simd => add_scaled_with(simd, out, factor, values));
}

/// [`add_scaled`], for use inside another kernel.
#[inline(always)]
pub fn add_scaled_with<S: Simd>(simd: S, out: &mut [f64], factor: f64, values: &[f64]) {
    let (out_vectors, out_rest) = out[..values.len()].as_chunks_mut::<8>();
    let (vectors, rest) = values.as_chunks::<8>();
    for (out, values) in out_vectors.iter_mut().zip(vectors) {
        let sum = f64x8::load_array_ref(simd, out) + f64x8::load_array_ref(simd, values) * factor;
        sum.store_array(out);
    }
    for (out, value) in out_rest.iter_mut().zip(rest) {
        *out += value * factor;
    }
}
