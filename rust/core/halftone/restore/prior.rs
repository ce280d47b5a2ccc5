//! The smoothness prior ½ Σ w (xᵢ − xⱼ)², over the bonds to a pixel's eight neighbours.
//!
//! A bond's weight is the reciprocal of the local mean square difference in its own direction, so
//! the prior smooths along an edge and not across it.

use std::ops::Range;

use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;

use super::plane::{Blur, PAD, Plane, Size, Vector, vector};

/// Rows down and columns right, and the share of the strength, for each kind of bond.
const BONDS: [(usize, isize, f32); 4] = [(0, 1, 1.0), (1, 0, 1.0), (1, 1, 0.25), (1, -1, 0.25)];

/// The deviation of the window in which differences are averaged.
const WINDOW: f32 = 1.3;

/// The weight that holds a pixel between black and white, as a bond to the nearer of them.
const BOUND: f32 = 40.0;

/// A bond has the weight `strength / (floor² + local mean square difference)`.
#[derive(Clone, Copy)]
pub struct Weighting {
    pub strength: f32,
    pub floor: f32,
}

#[derive(Default)]
pub struct Prior {
    /// At the upper or left pixel of each bond; 0 for a bond that leaves the image.
    weights: [Plane; 4],
    /// One row: [`BOUND`] within the image and 0 in the border.
    bound: Plane,
    /// The value of white.
    top: f32,
}

/// The columns whose neighbour `right` columns away is in the image, and those neighbours.
fn bonded(width: usize, right: isize) -> [Range<usize>; 2] {
    let (before, after) = (usize::from(right < 0), usize::from(right > 0));
    [before..width - after, after..width - before]
}

impl Prior {
    pub fn reset(&mut self, size: Size, top: f32) {
        self.weights.iter_mut().for_each(|weights| weights.reset(size));
        self.bound.reset(Size { height: 1, ..size });
        self.bound.row_mut(0).fill(BOUND);
        self.top = top;
    }

    /// The gradient of the energy in one padded row, from that row of `image` and those beside it.
    #[inline(always)]
    pub fn gradient<S: Simd>(&self, simd: S, image: &Plane, row: usize, out: &mut [Vector]) {
        let count = out.len();
        let (centres, bound) = (image.vectors(row, 0, count), self.bound.vectors(PAD, 0, count));
        let mut bonds = [(centres, centres); 8];
        for (kind, (down, right, _)) in BONDS.into_iter().enumerate() {
            let weights = &self.weights[kind];
            bonds[2 * kind] =
                (weights.vectors(row, 0, count), image.vectors(row + down, right, count));
            bonds[2 * kind + 1] = (
                weights.vectors(row - down, -right, count),
                image.vectors(row - down, -right, count),
            );
        }
        for at in 0..count {
            let centre = vector(simd, &centres[at]);
            let mut sum = (centre - centre.max(0.0).min(self.top)) * vector(simd, &bound[at]);
            for (weights, others) in bonds {
                sum += (centre - vector(simd, &others[at])) * vector(simd, &weights[at]);
            }
            out[at] = *sum;
        }
    }
}

/// Sets the weights from an estimate of the image. `spare` is overwritten.
#[simd]
pub fn reweigh<S: Simd>(
    simd: S,
    prior: &mut Prior,
    weighting: Weighting,
    image: &Plane,
    (blur, spare): (&mut Blur, &mut Plane),
) {
    let Size { height, width } = image.size;
    let floor = weighting.floor * weighting.floor;
    for ((down, right, share), weights) in BONDS.into_iter().zip(&mut prior.weights) {
        let [columns, others] = bonded(width, right);
        let unbonded = if right < 0 { 0..columns.start } else { columns.end..width };
        for row in 0..height - down {
            let pairs =
                image.row(row)[columns.clone()].iter().zip(&image.row(row + down)[others.clone()]);
            for (square, (a, b)) in spare.row_mut(row)[columns.clone()].iter_mut().zip(pairs) {
                *square = (a - b) * (a - b);
            }
            spare.row_mut(row)[unbonded.clone()].fill(0.0);
        }
        spare.row_mut(height - 1)[..width * down].fill(0.0);
        blur.apply(simd, WINDOW, spare, weights);
        for row in 0..height - down {
            for weight in &mut weights.row_mut(row)[columns.clone()] {
                *weight = share * weighting.strength / (floor + *weight);
            }
            weights.row_mut(row)[unbonded.clone()].fill(0.0);
        }
        weights.row_mut(height - 1)[..width * down].fill(0.0);
    }
}

/// Writes `scale` over the greatest stiffness in each pixel's 3 x 3 neighbourhood to `steps`.
///
/// The border gets the step of the stiffest pixel there could be. `spare` is overwritten.
#[simd]
pub fn safe_steps<S: Simd>(
    simd: S,
    prior: &Prior,
    (weighting, scale): (Weighting, f32),
    spare: &mut Plane,
    steps: &mut Plane,
) {
    const DIAGONAL: f32 = 0.6;
    let (height, count) = (steps.size.height, steps.size.stride() / f32x16::<S>::LEN);
    for row in PAD..PAD + height {
        let [a, b, c, d] = prior.weights.each_ref().map(|weights| weights.vectors(row, 0, count));
        for (at, out) in spare.vectors_mut(row, count).iter_mut().enumerate() {
            let diagonals = vector(simd, &c[at]) + vector(simd, &d[at]);
            *out = *(vector(simd, &a[at]) + vector(simd, &b[at]) + diagonals * DIAGONAL);
        }
    }
    let shares = 2.0 + 2.0 * DIAGONAL * BONDS[2].2;
    let stiffest =
        f32x16::splat(simd, shares * weighting.strength / (weighting.floor * weighting.floor));
    let (scale, inside) = (f32x16::splat(simd, scale), prior.bound.vectors(PAD, 0, count));
    for row in 0..PAD {
        steps.vectors_mut(row, count).fill(*(scale / (stiffest + BOUND / 2.0)));
    }
    for row in PAD..PAD + height {
        let around: [_; 9] =
            std::array::from_fn(|at| spare.vectors(row + at / 3 - 1, at as isize % 3 - 1, count));
        for (at, out) in steps.vectors_mut(row, count).iter_mut().enumerate() {
            let mut most = f32x16::splat(simd, 0.0);
            for stiffness in around {
                most = most.max(vector(simd, &stiffness[at]));
            }
            let stiffness = vector(simd, &inside[at]).simd_gt(0.0).select(most, stiffest);
            *out = *(scale / (stiffness + BOUND / 2.0));
        }
    }
}
