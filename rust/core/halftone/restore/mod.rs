//! From a halftone back to a grey or colour image.
//!
//! A survey finds the halftone's levels and separates pictures from text. Identification finds
//! the kernel and scan. Then each tile is solved under the exact likelihood of error diffusion, or
//! blurred if it was made another way, and a small network corrects the result. Time and memory are
//! in proportion to the number of pixels.
//!
//! ```
//! use spinsift::halftone::restore::{Halftone, Options, restore};
//! let pixels: Vec<u8> = (0..64 * 64).map(|at| if (at + at / 64) % 2 == 0 { 255 } else { 0 }).collect();
//! let checkerboard = Halftone::new(&pixels, 64, 64, 1)?;
//! let (grey, _) = restore(checkerboard, Options::default(), &spinsift::Runtime::new(1))?;
//! assert!(grey[32 * 64 + 32].abs_diff(128) < 8);
//! # Ok::<(), spinsift::Error>(())
//! ```

mod bitmap;
mod cells;
mod color;
mod grain;
mod identify;
mod impostors;
mod layout;
mod likelihood;
mod model;
mod network;
mod page;
mod plane;
mod prior;
mod replay;
mod restraint;
mod sampler;
mod solver;
mod survey;
mod tiles;
mod tones;
mod view;

use std::sync::{Mutex, PoisonError};

use identify::Doubt;
use layout::Layout;
use likelihood::Likelihood;
pub use model::{Diffusion, Model, Orientation};
use network::{AFTER_BLUR, AFTER_SOLVER, Activations};
use plane::{Blur, Plane};
use sampler::Sampler;
use solver::Solver;
use survey::Survey;
use tiles::Tile;
use view::View;
pub use view::{Halftone, MAX_PIXELS};

use super::ising::Schedule;
use crate::lanes::ROUNDER;
use crate::{Result, Runtime, ensure, invalid, memory};

/// Nanoseconds to restore one channel of a pixel.
const VALUE_COST: f64 = 100.0;

/// The network was trained on dots up to this size. Coarser ones get only the blur.
const COARSEST_LEARNED: usize = 5;

#[derive(Clone, Debug)]
pub struct Options {
    /// `None` identifies it.
    pub model: Option<Model>,
    /// Whether the learned prior corrects the solver's result.
    pub refine: bool,
    /// Whether text and line art are left as they are.
    pub keep_line_art: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { model: None, refine: true, keep_line_art: true }
    }
}

/// The mean and deviation of each value of the image, from 0 to 255.
pub struct Posterior {
    pub mean: Vec<f32>,
    pub std: Vec<f32>,
}

/// How a halftone was made. Fails if the image is not one.
pub fn identify(halftone: Halftone, runtime: &Runtime) -> Result<Model> {
    Ok(Job::new(halftone, &Options::default(), Doubt::Mask, runtime)?.model)
}

/// The best estimate of the image, laid out as the halftone is, and the model that it rests on.
pub fn restore(
    halftone: Halftone,
    options: Options,
    runtime: &Runtime,
) -> Result<(Vec<u8>, Model)> {
    let job = Job::new(halftone, &options, Doubt::Mask, runtime)?;
    let tones = &job.survey.tones;
    let rounded = |steps| (tones.value_of(steps) + ROUNDER).to_bits() as u8;
    let image = Mutex::new(job.unchanged(rounded)?);
    job.for_each_tile(1, |_, tile, space| {
        for (channel, estimate) in job.estimate(tile, space, options.refine).iter().enumerate() {
            tile.scatter((&job.survey, job.view), (estimate, channel), &image, rounded);
        }
        runtime.advance(1)
    })?;
    Ok((finished(image), job.model))
}

/// The posterior of the image, laid out as the halftone is, and the model that it rests on.
///
/// Fails unless the halftone was made by error diffusion, or is line art. `refine` is not used.
pub fn posterior(
    halftone: Halftone,
    options: Options,
    schedule: Schedule,
    runtime: &Runtime,
) -> Result<(Posterior, Model)> {
    let Schedule { sweeps, burn_in, .. } = schedule;
    ensure!(burn_in < sweeps, "burn_in must be below sweeps ({sweeps}), not {burn_in}");
    memory::require(halftone.values.len() * 2 * size_of::<f32>(), "the posterior")?;
    let job = Job::new(halftone, &options, Doubt::Kernel, runtime)?;
    let (tones, channels) = (&job.survey.tones, halftone.channels);
    let mean = Mutex::new(job.unchanged(|steps| tones.value_of(steps))?);
    let std = Mutex::new(memory::zeroed(halftone.values.len(), "the posterior")?);
    job.for_each_tile(sweeps * channels as u64, |number, tile, space| {
        let likelihood = job.likelihood.as_ref().ok_or_else(|| {
            invalid!(
                "the posterior needs error diffusion, and none was found in this halftone; \
                 give the model if you know it, or use restore"
            )
        })?;
        let (Workspace { solver, sampler, .. }, page) = (space, (&job.survey, job.view));
        for channel in 0..channels {
            halftone.gather(job.view, &tile.area, channel, tones, &mut solver.halftone);
            solver.solve(runtime.simd(), likelihood);
            sampler.run(
                solver,
                likelihood,
                (schedule, (number * channels + channel) as u64),
                runtime,
            )?;
            tile.scatter(page, (&sampler.mean, channel), &mean, |steps| tones.value_of(steps));
            tile.scatter(page, (&sampler.std, channel), &std, |steps| tones.span_of(steps));
        }
        Ok(())
    })?;
    Ok((Posterior { mean: finished(mean), std: finished(std) }, job.model))
}

fn finished<T>(page: Mutex<T>) -> T {
    page.into_inner().unwrap_or_else(PoisonError::into_inner)
}

/// Everything that working on a tile needs. Fresh memory would cost as much as the work.
#[derive(Default)]
struct Workspace {
    solver: Solver,
    activations: Activations,
    sampler: Sampler,
    channels: [Plane; 3],
    blur: Blur,
    spares: [Plane; 2],
}

/// A halftone whose model is settled.
struct Job<'a> {
    survey: Survey<'a>,
    model: Model,
    /// Only error diffusion has one.
    likelihood: Option<Likelihood>,
    view: View,
    runtime: &'a Runtime,
}

impl<'a> Job<'a> {
    fn new(
        halftone: Halftone<'a>,
        options: &Options,
        doubt: Doubt,
        runtime: &'a Runtime,
    ) -> Result<Self> {
        let mut survey = Survey::of(halftone, options.model.is_some(), runtime)?;
        if !options.keep_line_art {
            survey.layout = Layout::Whole;
        }
        let model = match &options.model {
            Some(model) => model.clone(),
            None => identify::identify(&survey, doubt, runtime)?,
        };
        let (likelihood, orientation) = match &model {
            Model::ErrorDiffusion(Diffusion { kernel, serpentine, orientation }) => {
                (Some(Likelihood::new(kernel, *serpentine)), *orientation)
            }
            _ => (None, Orientation::default()),
        };
        let view = View::new(halftone.size, orientation);
        Ok(Self { survey, model, likelihood, view, runtime })
    }

    /// The halftone's own values, which stand wherever there is no picture.
    fn unchanged<T: Copy>(&self, convert: impl Fn(f32) -> T) -> Result<Vec<T>> {
        let Survey { halftone, tones, .. } = &self.survey;
        let table: [T; 256] = std::array::from_fn(|value| convert(tones.steps_of(value as u8)));
        let mut page = memory::reserved(halftone.values.len(), "the restored image")?;
        for block in halftone.values.chunks(1 << 20) {
            self.runtime.check()?;
            page.extend(block.iter().map(|&value| table[usize::from(value)]));
        }
        Ok(page)
    }

    /// Calls `work` with each tile and its number. Each call reports `units` of progress.
    fn for_each_tile(
        &self,
        units: u64,
        work: impl Fn(usize, &Tile, &mut Workspace) -> Result<()> + Sync,
    ) -> Result<()> {
        if self.model == Model::LineArt {
            return Ok(());
        }
        let sigma = if self.likelihood.is_some() { 0.0 } else { self.survey.grain.blur() };
        let tiles = tiles::cut(&self.survey, self.view, sigma);
        let values =
            tiles.first().map_or(0, |tile| tile.area.size().area()) * self.survey.halftone.channels;
        let cost = VALUE_COST * values as f64;
        self.runtime.expect(units * tiles.len() as u64);
        let new_space =
            || Workspace { solver: Solver::new(self.survey.tones.top), ..Workspace::default() };
        self.runtime.map_with(
            tiles.iter().enumerate(),
            cost,
            new_space,
            |space, (number, tile)| work(number, tile, space),
        )?;
        Ok(())
    }

    /// The estimate of each channel of a tile.
    fn estimate<'w>(&self, tile: &Tile, space: &'w mut Workspace, refine: bool) -> &'w [Plane] {
        let Workspace { solver, activations, channels, blur, spares, .. } = space;
        let (Survey { halftone, tones, grain, .. }, level) = (&self.survey, self.runtime.simd());
        let is_color = halftone.channels == channels.len();
        for (channel, result) in channels.iter_mut().enumerate().take(halftone.channels) {
            halftone.gather(self.view, &tile.area, channel, tones, &mut solver.halftone);
            let (network, trust) = if let Some(likelihood) = &self.likelihood {
                solver.solve(level, likelihood);
                (Some(&AFTER_SOLVER), restraint::SOLVER_TRUST)
            } else {
                solver.blur(level, grain.blur());
                ((grain.size <= COARSEST_LEARNED).then_some(&AFTER_BLUR), restraint::BLUR_TRUST)
            };
            if let Some(network) = network.filter(|_| refine) {
                let rows = if is_color { 0..tile.area.rows.len() } else { tile.core_rows() };
                let images = (&solver.halftone, &mut solver.estimate, solver.top);
                network.refine(level, images, rows, activations, |_| ());
            }
            if refine && tones.top > 1.0 {
                restraint::restrain(
                    level,
                    (&solver.halftone, &mut solver.estimate),
                    trust,
                    blur,
                    spares,
                );
            }
            std::mem::swap(result, &mut solver.estimate);
        }
        if is_color && refine {
            color::share_detail(level, channels, blur, spares);
        }
        &channels[..halftone.channels]
    }
}
