//! Drawing sites from their exact conditional distributions.
//!
//! Given its n neighbours, a site's level has weight exp[−a (z − m)²], with stiffness
//! a = (J n + h) / T and centre m = (J Σ zⱼ + h τ) / (J n + h). Going outwards from the level nearest
//! to m, each weight is the last times a ratio, and each ratio the last times exp(−2a), so two
//! exponentials give all the weights.

use fearless_simd::{f32x16, prelude::*};

use super::{Lattice, QIsing};
use crate::lanes::{ROUNDER, exp2};

/// A level with less than 2⁻²⁴ of the heaviest weight is below the resolution of a draw.
const RESOLUTION_BITS: f64 = 24.0;

/// The model, scaled so that `coupling + field` is 1 and any parameters fit in `f32`.
#[derive(Clone, Copy)]
pub struct HeatBath {
    coupling: f32,
    field: f32,
    /// The inverse temperature, in bits.
    coldness: f32,
    top_level: f32,
    /// How many levels to either side of the nearest can be drawn.
    pub reach: usize,
}

impl HeatBath {
    pub fn new(model: QIsing, lattice: Lattice) -> Self {
        let strength = (model.coupling + model.field).max(f64::MIN_POSITIVE);
        let (coupling, field) = (model.coupling / strength, model.field / strength);
        let coldness = (strength / model.temperature * std::f64::consts::LOG2_E).min(1e30);
        let corner = [lattice.height, lattice.width].map(|side| lattice.neighbours(0, side));
        let fewest_neighbours = corner.iter().flatten().flatten().count() as f64;
        let softest = coldness * (coupling * fewest_neighbours + field);
        // The first level out of reach r has at most 2^(−a r (r + 1)) of the nearest's weight.
        let suffices = |reach: &usize| softest * (reach * (reach + 1)) as f64 >= RESOLUTION_BITS;
        Self {
            coupling: coupling as f32,
            field: field as f32,
            coldness: coldness as f32,
            top_level: (model.levels - 1) as f32,
            reach: (1..model.levels).find(suffices).unwrap_or(model.levels - 1),
        }
    }

    /// The distributions of sites with `neighbours` neighbours whose levels sum to `sum`: the level
    /// nearest the centre, and the weights of the next above and below relative to its own.
    #[inline(always)]
    pub fn conditional<S: Simd>(
        &self,
        [neighbours, sum, target]: [f32x16<S>; 3],
    ) -> [f32x16<S>; 3] {
        let pull = (neighbours * self.coupling + self.field).max(f32::MIN_POSITIVE);
        let centre = (sum * self.coupling + target * self.field) / pull;
        let nearest = (centre + ROUNDER) - ROUNDER;
        let (stiffness, tilt) = (pull * self.coldness, (centre - nearest) * 2.0);
        // The floor keeps short products clear of subnormal numbers.
        let (above, below) = (stiffness * (tilt - 1.0), stiffness * (-tilt - 1.0));
        [nearest, exp2(above.max(-40.0)), exp2(below.max(-40.0))]
    }

    /// A level from each [`conditional`](Self::conditional) distribution.
    #[inline(always)]
    pub fn draw<S: Simd>(
        &self,
        [nearest, first_ratios @ ..]: [f32x16<S>; 3],
        uniform: f32x16<S>,
    ) -> f32x16<S> {
        let start = Walk::new(first_ratios, [-nearest + self.top_level, nearest]);

        let [zero, one] =
            [f32x16::splat(uniform.token(), 0.0), f32x16::splat(uniform.token(), 1.0)];
        let (mut walk, mut above, mut below) = (start, zero, zero);
        for _ in 0..self.reach {
            let [up, down] = walk.step();
            (above, below) = (above + up, below + down);
        }

        // The line holds the nearest level, then those above going up, then those below going down.
        let point = uniform * (above + below + 1.0) - 1.0;
        let goes_down = point.simd_ge(above) & below.simd_gt(0.0);
        let direction = goes_down.select(-one, one);
        let mut left = goes_down.select(point - above, point);
        let mut ratio = goes_down.select(first_ratios[1], first_ratios[0]);
        let (mut level, mut weight) = (nearest, one);
        for _ in 0..self.reach {
            level = left.simd_ge(0.0).select(level + direction, level);
            weight *= ratio;
            ratio *= start.decay;
            left -= weight;
        }
        level.max(0.0).min(self.top_level)
    }
}

/// The weights of the levels above and below the nearest, going outwards.
#[derive(Clone, Copy)]
struct Walk<S: Simd> {
    weights: [f32x16<S>; 2],
    ratios: [f32x16<S>; 2],
    /// How many levels are left in each direction.
    room: [f32x16<S>; 2],
    decay: f32x16<S>,
}

impl<S: Simd> Walk<S> {
    #[inline(always)]
    fn new(ratios: [f32x16<S>; 2], room: [f32x16<S>; 2]) -> Self {
        let one = f32x16::splat(ratios[0].token(), 1.0);
        // The floor matters only where the reach is 1, and keeps the unused ratio normal.
        Self { weights: [one; 2], ratios, room, decay: (ratios[0] * ratios[1]).max(1e-15) }
    }

    #[inline(always)]
    fn step(&mut self) -> [f32x16<S>; 2] {
        let zero = f32x16::splat(self.decay.token(), 0.0);
        for side in 0..2 {
            let weight = self.weights[side] * self.ratios[side];
            self.weights[side] = self.room[side].simd_gt(0.0).select(weight, zero);
            self.ratios[side] *= self.decay;
            self.room[side] -= 1.0;
        }
        self.weights
    }
}
