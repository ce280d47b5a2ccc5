//! Finding how a halftone was made, from its pixels alone.
//!
//! A [replay](super::replay) of the smoothest patches names the kernel and scan that fit best.
//! Error diffusion has one scan and other halftones have none, so that fit is believed only if it
//! stands out from the other scans. The network then looks for flipped pixels.

use super::likelihood::Likelihood;
use super::model::{Diffusion, Model, Orientation};
use super::network::{AFTER_SOLVER, Activations};
use super::plane::{Plane, Size};
use super::replay::{self, Fit, Patches};
use super::solver::Solver;
use super::survey::{Patch, Survey};
use crate::halftone::kernels::{Kernel, NAMED};
use crate::halftone::lanes::LANES;
use crate::{Result, Runtime};

/// A strip narrower than this shows no kernel.
const NARROWEST: usize = 8;

/// How many patches are looked at to find the smoothest, for the replay and for flipped pixels.
const REPLAY_CHOICES: usize = 512;
const FLIP_CHOICES: usize = 40;

/// The log-odds of error diffusion must exceed this over the square root of the number of pixels.
const CHANCE: f32 = 60.0;

/// Between close levels the picture's texture hides the scan, and a wrong one costs little. So the
/// log-odds gain this times the logarithm of the number of steps.
const BY_LEVELS: f32 = 2.5;

/// With less excess than this, a kernel explains the dots by a flat shade.
const FLAT: f32 = 3e-4;

/// So many patches of this side are searched for flipped pixels.
const FLIP_PATCHES: usize = 3;
const FLIP_SIDE: usize = 56;

/// The share of flipped pixels from which a blur is the better start.
const MOST_FLIPPED: f32 = 0.003;

/// What to make of a flat shade's regular pattern, which a mask and a kernel both give.
#[derive(Clone, Copy, PartialEq)]
pub enum Doubt {
    Mask,
    Kernel,
}

pub fn identify(survey: &Survey, doubt: Doubt, runtime: &Runtime) -> Result<Model> {
    if !survey.layout.has_picture() {
        return Ok(Model::LineArt);
    }
    let otherwise = if survey.grain.period.is_some() { Model::Ordered } else { Model::Other };
    let size @ Size { height, width } = survey.halftone.size;
    if survey.grain.is_screen() || !survey.is_quantised || height.min(width) < NARROWEST {
        return Ok(otherwise);
    }
    let patches = smoothest_patches(survey, replay::SIDE, REPLAY_CHOICES, runtime)?;
    let Some(Fit { diffusion, log_odds, excess }) = best_fit(survey, &patches, runtime) else {
        return Ok(otherwise);
    };
    let pixels = size.area().min(patches.len() * patches[0].area.size().area());
    let benefit = if otherwise == Model::Other {
        BY_LEVELS * libm::logf(survey.tones.top.max(1.0))
    } else {
        0.0
    };
    Ok(if log_odds + benefit > CHANCE / (pixels as f32).sqrt() {
        if is_noisy(survey, &diffusion, runtime)? {
            Model::Noisy
        } else {
            Model::ErrorDiffusion(diffusion)
        }
    } else if doubt == Doubt::Kernel && excess < FLAT {
        Model::ErrorDiffusion(diffusion)
    } else {
        otherwise
    })
}

fn best_fit(survey: &Survey, patches: &[Patch], runtime: &Runtime) -> Option<Fit> {
    let mut lanes = Patches::new(survey.halftone.size, patches.first()?.area.clone());
    let mut solver = Solver::default();
    for patch in patches {
        survey.gather(patch, Orientation::default(), &mut solver.halftone);
        solver.blur(runtime.simd(), replay::BLUR);
        lanes.push(&solver.halftone, &solver.estimate);
    }
    Some(lanes.best_fit(runtime.simd()))
}

/// Flips make a narrow kernel look like a wide one, under which fewer of them show.
fn is_noisy(survey: &Survey, fit: &Diffusion, runtime: &Runtime) -> Result<bool> {
    let patches = smoothest_patches(survey, FLIP_SIDE, FLIP_CHOICES, runtime)?;
    let share_under = |diffusion| flipped_share(survey, diffusion, &patches, runtime);
    let (share, narrow) = (share_under(fit), Diffusion { kernel: Kernel::from(&NAMED[0]), ..*fit });
    let is_doubtful = narrow != *fit && share > MOST_FLIPPED / 3.0;
    Ok(share > MOST_FLIPPED || (is_doubtful && share_under(&narrow) > MOST_FLIPPED))
}

/// The share of pixels that the network takes to be flipped, in the median of the first patches or
/// in one that is plainly clean.
fn flipped_share(survey: &Survey, fit: &Diffusion, patches: &[Patch], runtime: &Runtime) -> f32 {
    let (level, likelihood) = (runtime.simd(), Likelihood::new(&fit.kernel, fit.serpentine));
    let (mut solver, mut activations) = (Solver::new(survey.tones.top), Activations::default());
    let mut shares = Vec::new();
    for patch in patches.iter().take(FLIP_PATCHES) {
        survey.gather(patch, fit.orientation, &mut solver.halftone);
        solver.solve(level, &likelihood);
        let (size, mut flipped) = (solver.halftone.size, 0.0);
        let images = (&solver.halftone, &mut solver.estimate, solver.top);
        let count = |log_odds: f32| flipped += 1.0 / (1.0 + libm::expf(-log_odds));
        AFTER_SOLVER.refine(level, images, 0..size.height, &mut activations, count);
        let share = flipped / size.area() as f32;
        if share < MOST_FLIPPED / 6.0 {
            return share;
        }
        shares.push(share);
    }
    shares.sort_by(f32::total_cmp);
    shares.get(shares.len() / 2).copied().unwrap_or(0.0)
}

/// The patches that say most about the kernel, the best first: smooth, and far from any level.
fn smoothest_patches(
    survey: &Survey,
    side: usize,
    choices: usize,
    runtime: &Runtime,
) -> Result<Vec<Patch>> {
    let (patches, cost) = (survey.patches(side, choices, 0.75), (2 * side * side) as f64);
    let mut rated = runtime.map_with(patches, cost, Solver::default, |solver, patch| {
        survey.gather(&patch, Orientation::default(), &mut solver.halftone);
        solver.blur(runtime.simd(), 2.4);
        let (slope, variance) = slope_and_variance(&solver.estimate);
        Ok(((slope + 1e-4) / (variance * variance + 1e-9), patch))
    })?;
    rated.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(rated.into_iter().take(LANES).map(|(_, patch)| patch).collect())
}

/// The mean square slope of a blurred patch, and the mean variance of dots of its shades.
fn slope_and_variance(blurred: &Plane) -> (f32, f32) {
    let (mut slopes, mut variance, mut count) = (0.0, 0.0, 1e-6);
    for row in (1..blurred.size.height).step_by(2) {
        let (above, here) = (blurred.row(row - 1), blurred.row(row));
        for column in (1..here.len()).step_by(2) {
            let (across, down) = (here[column] - here[column - 1], here[column] - above[column]);
            let fraction = here[column] - (here[column] as u8) as f32;
            slopes += across * across + down * down;
            variance += (fraction * (1.0 - fraction)).min(0.21);
            count += 1.0;
        }
    }
    (slopes / count, variance / count)
}
