//! The update of one sequence's chaotic neurons: equations 1 and 4 of the paper.

use std::f64::consts::LOG2_E;

use fearless_simd::prelude::*;

use super::Dynamics;
use super::winner::Winner;
use crate::lanes::exp2;
use crate::motifs::matrix::{BLOCK, MAX_SCORE};

/// Beyond this exponent an output is 0 or 1 to nine places. Stopping there avoids subnormals.
const SATURATION: f32 = 30.0;

/// The gain effect of a window that holds an unknown letter, whose neuron never fires.
const SILENCED: f32 = -1e20;

/// The constants of the update.
#[derive(Clone, Copy)]
pub(super) struct Neurons {
    /// β / (N L) a bit, which turns a difference of window scores into the gain effect ξ.
    gain_per_unit: f32,
    refractory_strength: f32,
    decay: f32,
    /// θ (1 − k_r).
    recovery: f32,
    /// −log2(e) / ε.
    steepness: f32,
}

impl Neurons {
    pub(super) fn new(dynamics: &Dynamics, sites: usize, width: usize, units_per_bit: f64) -> Self {
        let beta = dynamics.beta.unwrap_or(sites as f64);
        Self {
            gain_per_unit: (beta / (sites as f64 * width as f64 * units_per_bit)) as f32,
            refractory_strength: dynamics.alpha as f32,
            decay: dynamics.decay as f32,
            recovery: (dynamics.theta * (1.0 - dynamics.decay)) as f32,
            steepness: (-LOG2_E / dynamics.epsilon) as f32,
        }
    }

    /// Updates each neuron's refractory effect ζ, and returns the winner if it fires.
    ///
    /// Only the first `windows` scores are real. `spikes` is empty, or receives a bit for each neuron that fires.
    #[inline(always)]
    pub(super) fn update<S: Simd>(
        self,
        simd: S,
        scores: &[i16],
        windows: usize,
        current_score: i16,
        refractory: &mut [f32],
        spikes: &mut [u64],
    ) -> Option<usize> {
        let lanes = S::f32s::LEN;
        let mut winner = Winner::new(simd);
        let blocks = scores.chunks_exact(BLOCK).zip(refractory.chunks_exact_mut(BLOCK));
        for (block, (scores, refractory)) in blocks.enumerate() {
            let mut fired = 0;
            for first in (0..BLOCK).step_by(2 * lanes) {
                if block * BLOCK + first >= windows {
                    break;
                }
                let (low, high) = S::i16s::from_slice(simd, &scores[first..][..2 * lanes]).widen();
                for (at, scores) in [(first, low), (first + lanes, high)] {
                    let gain = self.gain_effect(simd, scores.to_float(), current_score);
                    let state = self.advance(simd, gain, &mut refractory[at..][..lanes]);
                    winner.see(state);
                    fired |= state.simd_gt(0.0).to_bitmask() << at;
                }
            }
            if let Some(bits) = spikes.get_mut(block) {
                *bits = fired;
            }
        }
        let (neuron, state) = winner.finish(simd);
        (state > 0.0).then_some(neuron)
    }

    /// Equation 1: ξ = β (E − Ê).
    #[inline(always)]
    fn gain_effect<S: Simd>(self, simd: S, scores: S::f32s, current_score: i16) -> S::f32s {
        let gain = (scores - f32::from(current_score)) * self.gain_per_unit;
        scores.simd_lt(f32::from(-MAX_SCORE)).select(S::f32s::splat(simd, SILENCED), gain)
    }

    /// Returns the state y = ξ + ζ, and applies equation 4: ζ ← k_r ζ + θ (1 − k_r) − α x.
    #[inline(always)]
    fn advance<S: Simd>(self, simd: S, gain: S::f32s, refractory: &mut [f32]) -> S::f32s {
        let effect = S::f32s::from_slice(simd, refractory);
        let state = gain + effect;
        let fatigue = self.output(simd, state) * self.refractory_strength;
        (effect * self.decay + self.recovery - fatigue).store_slice(refractory);
        state
    }

    /// x = 1 / (1 + exp(−y / ε)).
    #[inline(always)]
    fn output<S: Simd>(self, simd: S, state: S::f32s) -> S::f32s {
        let exponent = (state * self.steepness).max(-SATURATION).min(SATURATION);
        S::f32s::splat(simd, 1.0) / (exp2(exponent) + 1.0)
    }
}
