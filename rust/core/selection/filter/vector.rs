//! Dense and sparse columns of numbers. Sums use fixed lanes, so every SIMD level agrees.

use fearless_simd::{Level, Simd, dispatch, f32x16, f64x8, prelude::*};
use fearless_simd_macros::simd;

use crate::lanes::{self, sum_lanes};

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

    #[inline(always)]
    pub fn get(&self, row: usize) -> f64 {
        match self {
            Self::Dense(values) => values[row],
            Self::Sparse { rows, values } => {
                rows.binary_search(&(row as u32)).map_or(0.0, |at| values[at])
            }
        }
    }

    /// Visits the rows and values that it stores.
    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(usize, f64)) {
        match self {
            Self::Dense(values) => values.iter().enumerate().for_each(|(row, &x)| visit(row, x)),
            Self::Sparse { rows, values } => {
                rows.iter().zip(values).for_each(|(&row, &x)| visit(row as usize, x));
            }
        }
    }

    pub fn dot(&self, level: Level, other: &[f64]) -> f64 {
        if let Self::Dense(values) = self {
            return dot(level, values, other);
        }
        let (mut even, mut odd) = (0.0, 0.0);
        self.for_each(|row, value| (even, odd) = (odd, even + value * other[row]));
        even + odd
    }

    /// Its dot product with itself.
    pub fn square(&self, level: Level) -> f64 {
        dot(level, self.values(), self.values())
    }

    /// Adds `factor` times this vector to `out`.
    pub fn add_to(&self, level: Level, out: &mut [f64], factor: f64) {
        match self {
            Self::Dense(values) => add_scaled(level, out, factor, values),
            Self::Sparse { .. } => self.for_each(|row, value| out[row] += factor * value),
        }
    }
}

pub fn dot(level: Level, ours: &[f64], theirs: &[f64]) -> f64 {
    dispatch!(level, simd => lanes::dot(simd, ours, theirs))
}

/// The sum of a function of the values, in eight lanes.
#[inline(always)]
pub fn sum_of(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let (vectors, rest) = values.as_chunks::<8>();
    let mut lanes = [0.0; 8];
    for values in vectors {
        lanes.iter_mut().zip(values).for_each(|(lane, &value)| *lane += term(value));
    }
    sum_lanes(lanes) + rest.iter().map(|&value| term(value)).sum::<f64>()
}

/// The positions below `count` that pass a test, found without a branch to mispredict.
#[inline(always)]
pub fn positions_where(count: usize, holds: impl Fn(usize) -> bool) -> Vec<usize> {
    let (mut positions, mut found) = (vec![0; count], 0);
    for position in 0..count {
        positions[found] = position;
        found += usize::from(holds(position));
    }
    positions.truncate(found);
    positions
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

/// Adds `sign` times Σ vvᵀ, over the vectors of `size` in `batch`, to numbered lines of a matrix.
///
/// A line may stop at the diagonal. Taking four vectors at a time saves most loads and stores.
#[simd]
pub fn add_outer_products<'a, S: Simd>(
    simd: S,
    lines: impl Iterator<Item = (usize, &'a mut [f64])>,
    batch: &[f64],
    size: usize,
    sign: f64,
) {
    for (line, out) in lines {
        let (mut four, mut count) = ([(0.0, batch); 4], 0);
        for values in batch.chunks_exact(size) {
            four[count] = (sign * values[line], &values[..out.len()]);
            count += usize::from(values[line] != 0.0);
            if count == 4 {
                let [(a, first), (b, second), (c, third), (d, fourth)] = four;
                let cells = first.iter().zip(second).zip(third.iter().zip(fourth));
                for (out, ((w, x), (y, z))) in out.iter_mut().zip(cells) {
                    *out += (a * w + b * x) + (c * y + d * z);
                }
                count = 0;
            }
        }
        for &(factor, values) in &four[..count] {
            add_scaled_with(simd, out, factor, values);
        }
    }
}
