//! Finding the smoothest image that gives a halftone.
//!
//! The solver minimises the [prior](super::prior)'s energy plus the barrier −2 Σ log(1 − 4e²) over
//! the errors e of the [likelihood](super::likelihood), by accelerated proximal gradient steps.
//! The barrier keeps e in its box and, by favouring the middle, brings the minimum near the
//! posterior mean. Between rounds of steps the prior's weights are renewed from the estimate.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

use super::likelihood::Likelihood;
use super::plane::{Blur, PAD, Plane, Size, Vector, vector};
use super::prior::{self, Prior, Weighting};
use crate::halftone::lanes::LANES;

/// The deviation of the blur that gives the first weights.
const FIRST_BLUR: f32 = 1.4;
const FIRST_WEIGHTING: Weighting = Weighting { strength: 1.0, floor: 0.032 };
const LATER_WEIGHTING: Weighting = Weighting { strength: 1.0, floor: 0.011 };
const FIRST_STEPS: usize = 20;
const LATER_STEPS: [usize; 2] = [12; 2];
const MAX_MOMENTUM: f32 = 0.92;

/// A step is the reciprocal of this times the local stiffness and the kernel's peak gain. The
/// worst case would need 4; the barrier and the local maximum leave room.
const CURVATURE: f32 = 2.9;

/// A rule that moves each error, given the gradient of the prior's energy.
pub trait Dynamics {
    /// The new error and the new value of `memory`, which is the rule's own.
    fn advance<S: Simd>(
        &mut self,
        error: f32x16<S>,
        memory: f32x16<S>,
        gradient: f32x16<S>,
        step: f32x16<S>,
    ) -> [f32x16<S>; 2];
}

/// A proximal step, then a leap beyond it. It remembers where the last step ended.
struct Descent {
    momentum: f32,
}

impl Dynamics for Descent {
    #[inline(always)]
    fn advance<S: Simd>(
        &mut self,
        error: f32x16<S>,
        last: f32x16<S>,
        gradient: f32x16<S>,
        step: f32x16<S>,
    ) -> [f32x16<S>; 2] {
        // The proximal map of the barrier is a cubic's root; this takes each wall by itself.
        let (moved, softness) = (error - step * gradient, step * 8.0);
        let (from_low, from_high) = (moved + 0.5, moved - 0.5);
        let low = (from_low * from_low + softness).sqrt();
        let next = (low - (from_high * from_high + softness).sqrt()) * 0.5;
        [next + (next - last) * self.momentum, next]
    }
}

/// One tile of a halftone, and the space to solve it in.
#[derive(Default)]
pub struct Solver {
    /// In steps from black, as is every image here.
    pub halftone: Plane,
    pub estimate: Plane,
    /// The value of white.
    pub top: f32,
    /// Errors in the border are unknown like the rest, so a tile or crop needs no special case.
    errors: Plane,
    memory: Plane,
    steps: Plane,
    prior: Prior,
    recent_image: Plane,
    recent_gradient: Plane,
    line: Vec<Vector>,
    blur: Blur,
    spare: Plane,
    steps_taken: usize,
}

impl Solver {
    /// A solver for halftones whose white is `top`.
    pub fn new(top: f32) -> Self {
        Self { top, ..Self::default() }
    }

    /// Sets the estimate to a blur of the halftone.
    pub fn blur(&mut self, level: Level, sigma: f32) {
        self.estimate.reset(self.halftone.size);
        dispatch!(level, simd => self.blur.apply(simd, sigma, &self.halftone, &mut self.estimate));
    }

    /// Sets the estimate to the solution.
    pub fn solve(&mut self, level: Level, likelihood: &Likelihood) {
        self.start(level, likelihood);
        self.descend(level, likelihood, FIRST_STEPS);
        for steps in LATER_STEPS {
            self.reweigh(level, likelihood, LATER_WEIGHTING);
            self.descend(level, likelihood, steps);
        }
        for row in 0..self.estimate.size.height {
            for value in self.estimate.row_mut(row) {
                *value = value.clamp(0.0, self.top);
            }
        }
    }

    /// Renews the prior's weights, and the steps that suit them, from the estimate.
    pub fn reweigh(&mut self, level: Level, likelihood: &Likelihood, weighting: Weighting) {
        let Self { prior, estimate, blur, spare, steps, .. } = self;
        let scale = 1.0 / (CURVATURE * likelihood.peak_gain);
        dispatch!(level, simd => {
            prior::reweigh(simd, prior, weighting, estimate, (blur, spare));
            prior::safe_steps(simd, prior, (weighting, scale), spare, steps);
        });
    }

    /// Clears what the last [`Dynamics`] remembered.
    pub fn forget(&mut self) {
        self.memory.reset(self.halftone.size);
    }

    /// Moves every error once.
    pub fn sweep(&mut self, level: Level, likelihood: &Likelihood, dynamics: &mut impl Dynamics) {
        dispatch!(level, simd => sweep(simd, self, likelihood, dynamics));
    }

    /// Sets the estimate to the image that the errors imply.
    pub fn render(&mut self, level: Level, likelihood: &Likelihood) {
        dispatch!(level, simd => render(simd, self, likelihood));
    }

    fn start(&mut self, level: Level, likelihood: &Likelihood) {
        let size = self.halftone.size;
        for plane in [&mut self.errors, &mut self.memory, &mut self.steps, &mut self.spare] {
            plane.reset(size);
        }
        self.recent_image.reset_as_ring(size);
        self.recent_gradient.reset_as_ring(size);
        self.line.resize(size.stride() / LANES, [0.0; LANES]);
        self.prior.reset(size, self.top);
        self.steps_taken = 0;
        self.blur(level, FIRST_BLUR);
        self.reweigh(level, likelihood, FIRST_WEIGHTING);
    }

    fn descend(&mut self, level: Level, likelihood: &Likelihood, steps: usize) {
        for _ in 0..steps {
            let taken = self.steps_taken as f32;
            let momentum = (taken / (taken + 2.0)).min(MAX_MOMENTUM);
            self.sweep(level, likelihood, &mut Descent { momentum });
            self.steps_taken += 1;
        }
        // The estimate comes from where the last step ended, which is always inside the box.
        std::mem::swap(&mut self.errors, &mut self.memory);
        self.render(level, likelihood);
        std::mem::swap(&mut self.errors, &mut self.memory);
    }
}

#[simd]
fn render<S: Simd>(simd: S, solver: &mut Solver, likelihood: &Likelihood) {
    let Solver { halftone, errors, estimate, line, .. } = solver;
    for row in 0..halftone.size.height {
        likelihood.render(simd, halftone, errors, PAD + row, line);
        estimate.row_mut(row).copy_from_slice(&line.as_flattened()[PAD..][..halftone.size.width]);
    }
}

/// The image, its gradient and the new errors follow one another down the tile a few rows apart,
/// so each plane is read once, and every gradient is still that of the old errors.
#[simd]
fn sweep<S: Simd, D: Dynamics>(
    simd: S,
    solver: &mut Solver,
    likelihood: &Likelihood,
    dynamics: &mut D,
) {
    let Solver {
        halftone, errors, memory, steps, prior, recent_image, recent_gradient, line, ..
    } = solver;
    let (Size { height, .. }, depth, count) = (halftone.size, likelihood.depth, line.len());
    let rows = PAD..PAD + height;
    for row in PAD - depth..PAD {
        recent_gradient.vectors_mut(row, count).fill([0.0; LANES]);
    }
    likelihood.render(simd, halftone, errors, PAD, recent_image.vectors_mut(PAD, count));
    for row in PAD..rows.end + depth {
        if rows.contains(&(row + 1)) {
            likelihood.render(
                simd,
                halftone,
                errors,
                row + 1,
                recent_image.vectors_mut(row + 1, count),
            );
        }
        let gradient = recent_gradient.vectors_mut(row, count);
        if rows.contains(&row) {
            prior.gradient(simd, recent_image, row, gradient);
        } else {
            gradient.fill([0.0; LANES]);
        }
        let row = row - depth;
        likelihood.pull_back(simd, recent_gradient, row, line);
        let state = errors.vectors_mut(row, count).iter_mut().zip(memory.vectors_mut(row, count));
        for ((error, memory), (gradient, step)) in
            state.zip(line.iter().zip(steps.vectors(row, 0, count)))
        {
            let (gradient, step) = (vector(simd, gradient), vector(simd, step));
            let moved = dynamics.advance(vector(simd, error), vector(simd, memory), gradient, step);
            (*error, *memory) = (*moved[0], *moved[1]);
        }
    }
}
