//! Sampling the images that give a halftone.
//!
//! The posterior is the [prior](super::prior) restricted to the [likelihood](super::likelihood)'s
//! box. It is sampled by underdamped Langevin dynamics that bounce off the walls of the box, which
//! move all errors at once with the solver's own vector loops. For a Gaussian this splitting
//! (Leimkuhler and Matthews' BAOAB) has the exact distribution of positions at any stable step.

use fearless_simd::{f32x16, prelude::*};

use super::likelihood::Likelihood;
use super::plane::Plane;
use super::prior::Weighting;
use super::solver::{Dynamics, Solver};
use crate::halftone::ising::Schedule;
use crate::halftone::lanes::Uniforms;
use crate::{Result, Runtime};

/// Chosen so that the truth lies within two deviations of the mean 95% of the time, on the
/// photographs that come with scikit-image and scikit-learn.
const WEIGHTING: Weighting = Weighting { strength: 0.18, floor: 0.012 };

/// Moves between two samples.
pub const MOVES_A_SWEEP: usize = 4;

/// The share of its velocity that an error keeps in one move.
const PERSISTENCE: f32 = 0.9;

/// It remembers each error's velocity, as a distance per move.
struct Langevin {
    uniforms: Uniforms,
}

impl Dynamics for Langevin {
    #[inline(always)]
    fn advance<S: Simd>(
        &mut self,
        error: f32x16<S>,
        velocity: f32x16<S>,
        gradient: f32x16<S>,
        step: f32x16<S>,
    ) -> [f32x16<S>; 2] {
        let pushed = velocity - step * gradient;
        // Many kicks add up to each velocity, so a uniform kick of the right variance serves.
        let variance = step * (12.0 * (1.0 - PERSISTENCE * PERSISTENCE));
        let kicked =
            pushed * PERSISTENCE + (self.uniforms.draw(error.token()) - 0.5) * variance.sqrt();
        let moved = error + (pushed + kicked) * 0.5;
        let wall = moved.max(-0.5).min(0.5);
        let bounced = (wall + (wall - moved)).max(-0.5).min(0.5);
        [bounced, moved.simd_eq(wall).select(kicked, -kicked)]
    }
}

/// The running mean and deviation of a tile's samples.
#[derive(Default)]
pub struct Sampler {
    pub mean: Plane,
    pub std: Plane,
}

impl Sampler {
    /// Runs a chain from the solution that `solver` holds, on stream `stream` of the seed.
    pub fn run(
        &mut self,
        solver: &mut Solver,
        likelihood: &Likelihood,
        (schedule, stream): (Schedule, u64),
        runtime: &Runtime,
    ) -> Result<()> {
        let (level, size) = (runtime.simd(), solver.halftone.size);
        let mut dynamics = Langevin { uniforms: Uniforms::new(schedule.seed, stream) };
        solver.reweigh(level, likelihood, WEIGHTING);
        solver.forget();
        self.mean.reset(size);
        self.std.reset(size);
        for sweep in 0..schedule.sweeps {
            for _ in 0..MOVES_A_SWEEP {
                solver.sweep(level, likelihood, &mut dynamics);
            }
            if let Some(earlier) = sweep.checked_sub(schedule.burn_in) {
                solver.render(level, likelihood);
                self.add(solver, 1.0 / (earlier + 1) as f32);
            }
            runtime.advance(1)?;
        }
        for row in 0..size.height {
            self.std.row_mut(row).iter_mut().for_each(|variance| *variance = variance.sqrt());
        }
        Ok(())
    }

    /// Welford's update, for a sample that is `share` of all so far. `std` holds the variance.
    fn add(&mut self, solver: &Solver, share: f32) {
        for row in 0..self.mean.size.height {
            let moments = self.mean.row_mut(row).iter_mut().zip(self.std.row_mut(row));
            for ((mean, variance), sample) in moments.zip(solver.estimate.row(row)) {
                let surprise = sample.clamp(0.0, solver.top) - *mean;
                *mean += share * surprise;
                *variance = (1.0 - share) * (*variance + share * surprise * surprise);
            }
        }
    }
}
