//! Finding how a halftone was made, from its pixels alone.
//!
//! Under the true kernel and scan a smooth image fits the halftone; under any other it does not.
//! Candidates are scored by the logarithm of that roughness on the smoothest patches, in races
//! that end as soon as the winner is clear: one for the scan, then one for the kernel.
//!
//! Error diffusion has a direction and other halftones have none. So the winner is believed only
//! if it fits clearly better than the same scan run backwards.

use super::likelihood::Likelihood;
use super::model::{Diffusion, Model, Orientation};
use super::network::AFTER_SOLVER;
use super::plane::Plane;
use super::survey::{Patch, Survey};
use super::tiles::{Workspace, Workspaces};
use crate::halftone::kernels::{Kernel, NAMED};
use crate::{Result, Runtime};

/// The side of a patch, which with its border is four vectors.
const SIDE: usize = 56;

/// How many patches are looked at to find the smoothest.
const PATCHES_TO_CHOOSE_FROM: usize = 128;

/// For each of [`NAMED`], the slope and offset that turn the logarithm of roughness into a score,
/// as kernels differ in how smooth an image they allow. Fitted by logistic regression, on
/// photographs that come with scikit-image and scikit-learn.
const CALIBRATIONS: [[f32; 2]; NAMED.len()] = [
    [0.772, -0.066],
    [1.548, 0.56],
    [1.336, 0.341],
    [1.046, 0.136],
    [1.418, 0.489],
    [1.079, 0.18],
    [0.75, -0.106],
    [1.27, 0.286],
];

/// A narrow and a wide kernel of [`NAMED`], which stand for the rest while the scan is sought.
const SCOUTS: [usize; 2] = [0, 2];

/// The rules of a race. Every runner is scored on one patch after another.
struct Race {
    /// Solver steps for each score.
    steps: usize,
    most_patches: usize,
    /// A runner drops out when the sum of its scores is this far behind the best.
    margin: f32,
    /// After n patches, at most this over n runners go on, or two.
    field: usize,
}

const SCANS: Race = Race { steps: 14, most_patches: 6, margin: 0.16, field: 14 };
const KERNELS: Race = Race { steps: 22, most_patches: 16, margin: 0.2, field: 20 };

/// Error diffusion is smoother than its reverse by about 0.15, whatever the picture. The lead asked
/// for has four terms: a constant, one that grows with the roughness where the shades are
/// gentle (a wrong model fits nothing smoothly), one over the square root of the number of pixels, and one for a repeating pattern.
const LEAST_LEAD: f32 = 0.02;
const MISFIT_LEAD: f32 = 0.1;
const GENTLE_SLOPE: f32 = 3e-4;
const CHANCE: f32 = 1.5;
const PATTERN_LEAD: f32 = 0.04;
const MOST_FROM_A_PATCH: f32 = 0.1;

/// Below this roughness a kernel explains a patch by a nearly flat image.
const FLAT: f32 = 0.15;

/// How many patches are searched for flipped pixels.
const FLIP_PATCHES: usize = 3;

/// The share of flipped pixels from which a blur is the better start.
const MOST_FLIPPED: f32 = 0.003;

#[derive(Clone, Copy, PartialEq)]
struct Scan {
    serpentine: bool,
    orientation: Orientation,
}

#[derive(Clone, Copy)]
struct Candidate {
    kernel: usize,
    scan: Scan,
    score: f32,
}

impl Candidate {
    fn new(kernel: usize, scan: Scan) -> Self {
        Self { kernel, scan, score: 0.0 }
    }

    fn reversed(self) -> Self {
        Self::new(self.kernel, Scan { orientation: self.scan.orientation.reversed(), ..self.scan })
    }
}

/// A patch, and the mean square slope of its shades.
struct Evidence {
    patch: Patch,
    slope: f32,
}

struct Contest<'a> {
    survey: &'a Survey<'a>,
    /// The smoothest first.
    patches: Vec<Evidence>,
    /// For each kernel, in raster and in serpentine order.
    likelihoods: [[Likelihood; 2]; NAMED.len()],
    workspaces: &'a Workspaces,
    runtime: &'a Runtime,
}

/// What to make of a flat shade's regular pattern, which a mask and a kernel both give.
#[derive(Clone, Copy, PartialEq)]
pub enum Doubt {
    Mask,
    Kernel,
}

pub fn identify(
    survey: &Survey,
    doubt: Doubt,
    workspaces: &Workspaces,
    runtime: &Runtime,
) -> Result<Model> {
    if !survey.layout.has_picture() {
        return Ok(Model::LineArt);
    }
    let otherwise = if survey.grain.period.is_some() { Model::Ordered } else { Model::Other };
    if survey.grain.is_screen() || !survey.is_quantised {
        return Ok(otherwise);
    }
    let patches = smoothest_patches(survey, workspaces, runtime)?;
    if patches.is_empty() {
        return Ok(otherwise);
    }
    let likelihoods = NAMED.map(|named| {
        [false, true].map(|serpentine| Likelihood::new(&Kernel::from(&named), serpentine))
    });
    let contest = Contest { survey, patches, likelihoods, workspaces, runtime };
    let winner = contest.winner()?;
    if contest.beats_its_reverse(winner)? {
        if contest.is_noisy(winner)? {
            return Ok(Model::Noisy);
        }
    } else if doubt == Doubt::Mask || !contest.is_flat_under(winner)? {
        return Ok(otherwise);
    }
    let Scan { serpentine, orientation } = winner.scan;
    Ok(Model::ErrorDiffusion(Diffusion {
        kernel: Kernel::from(&NAMED[winner.kernel]),
        serpentine,
        orientation,
    }))
}

impl Contest<'_> {
    fn winner(&self) -> Result<Candidate> {
        let scans = [false, true].into_iter().flat_map(|serpentine| {
            Orientation::all().map(move |orientation| Scan { serpentine, orientation })
        });
        let scouts = scans.flat_map(|scan| SCOUTS.map(|kernel| Candidate::new(kernel, scan)));
        let mut runners: Vec<Candidate> = Vec::new();
        for scout in self.race(scouts.collect(), &SCANS, |a, b| a.scan == b.scan)? {
            if runners.iter().all(|runner| runner.scan != scout.scan) {
                runners.extend((0..NAMED.len()).map(|kernel| Candidate::new(kernel, scout.scan)));
            }
        }
        Ok(self.race(runners, &KERNELS, |a, b| a.kernel == b.kernel && a.scan == b.scan)?[0])
    }

    fn is_flat_under(&self, candidate: Candidate) -> Result<bool> {
        for Evidence { patch, .. } in &self.patches {
            if self.roughness(&[candidate], patch, KERNELS.steps)?[0] > FLAT {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The runners left, the best first, when the patches are used up or all of them `agree`.
    fn race(
        &self,
        mut runners: Vec<Candidate>,
        race: &Race,
        agree: impl Fn(&Candidate, &Candidate) -> bool,
    ) -> Result<Vec<Candidate>> {
        for (earlier, Evidence { patch, .. }) in
            self.patches.iter().take(race.most_patches).enumerate()
        {
            let mut scores = self.roughness(&runners, patch, race.steps)?;
            for (score, runner) in scores.iter_mut().zip(&runners) {
                let [slope, offset] = CALIBRATIONS[runner.kernel];
                *score = slope * libm::logf(*score + 1e-3) + offset;
            }
            let least = scores.iter().copied().fold(f32::INFINITY, f32::min);
            for (runner, score) in runners.iter_mut().zip(scores) {
                // A flat patch can fit a wrong kernel perfectly, so no patch settles a race alone.
                let behind = score - least;
                runner.score += behind / (1.0 + behind / race.margin);
            }
            runners.sort_by(|a, b| a.score.total_cmp(&b.score));
            let best = runners[0];
            runners.retain(|runner| runner.score <= best.score + race.margin);
            runners.truncate((race.field / (earlier + 1)).max(2));
            if runners.iter().all(|runner| agree(runner, &best)) {
                break;
            }
        }
        Ok(runners)
    }

    fn beats_its_reverse(&self, candidate: Candidate) -> Result<bool> {
        let pixels: usize = self.patches.iter().map(|seen| seen.patch.area.size().area()).sum();
        let by_chance = CHANCE / (pixels.min(self.survey.halftone.size.area()) as f32).sqrt();
        let by_pattern = if self.survey.grain.period.is_some() { PATTERN_LEAD } else { 0.0 };
        let (pair, mut surplus) = ([candidate, candidate.reversed()], 0.0);
        for Evidence { patch, slope } in &self.patches {
            let roughness = self.roughness(&pair, patch, KERNELS.steps)?;
            let by_misfit =
                MISFIT_LEAD * roughness[0] * roughness[0].min(1.0) / (1.0 + slope / GENTLE_SLOPE);
            let needed = LEAST_LEAD + by_misfit + by_chance + by_pattern;
            surplus +=
                (roughness[1] - roughness[0] - needed).clamp(-MOST_FROM_A_PATCH, MOST_FROM_A_PATCH);
            if surplus.abs() > 1.5 * MOST_FROM_A_PATCH {
                break;
            }
        }
        Ok(surplus > 0.0)
    }

    fn roughness(&self, candidates: &[Candidate], patch: &Patch, steps: usize) -> Result<Vec<f32>> {
        self.runtime.map(candidates, (SIDE * SIDE * (steps + 8)) as f64, |&candidate| {
            self.workspaces.with(|Workspace { solver, .. }| {
                self.survey.gather(patch, candidate.scan.orientation, &mut solver.halftone);
                Ok(solver.roughness(self.runtime.simd(), self.likelihood(candidate), steps))
            })
        })
    }

    /// Flips make a narrow kernel look like a wide one, under which fewer of them show.
    fn is_noisy(&self, winner: Candidate) -> Result<bool> {
        let (share, narrow) = (self.flipped_share(winner)?, Candidate::new(SCOUTS[0], winner.scan));
        let is_doubtful = winner.kernel != narrow.kernel && share > MOST_FLIPPED / 3.0;
        Ok(share > MOST_FLIPPED || (is_doubtful && self.flipped_share(narrow)? > MOST_FLIPPED))
    }

    /// The share of pixels that the network takes to be flipped, in the median of the best patches.
    fn flipped_share(&self, winner: Candidate) -> Result<f32> {
        let patches = self.patches.iter().take(FLIP_PATCHES);
        let mut shares = self.runtime.map(
            patches,
            (SIDE * SIDE * 150) as f64,
            |Evidence { patch, .. }| {
                self.workspaces.with(|space| {
                    let (level, solver) = (self.runtime.simd(), &mut space.solver);
                    self.survey.gather(patch, winner.scan.orientation, &mut solver.halftone);
                    solver.solve(level, self.likelihood(winner));
                    let (size, mut flipped) = (solver.halftone.size, 0.0);
                    let images = (&solver.halftone, &mut solver.estimate, solver.top);
                    AFTER_SOLVER.refine(
                        level,
                        images,
                        0..size.height,
                        &mut space.activations,
                        |log_odds| {
                            flipped += 1.0 / (1.0 + libm::expf(-log_odds));
                        },
                    );
                    Ok(flipped / size.area() as f32)
                })
            },
        )?;
        shares.sort_by(f32::total_cmp);

        Ok(shares[shares.len() / 2])
    }

    fn likelihood(&self, candidate: Candidate) -> &Likelihood {
        &self.likelihoods[candidate.kernel][usize::from(candidate.scan.serpentine)]
    }
}

/// The patches that say most about the kernel: smooth, and far from any level.
fn smoothest_patches(
    survey: &Survey,
    workspaces: &Workspaces,
    runtime: &Runtime,
) -> Result<Vec<Evidence>> {
    let patches = survey.patches(SIDE, PATCHES_TO_CHOOSE_FROM, 0.75);
    let mut rated = runtime.map(patches, (SIDE * SIDE * 4) as f64, |patch| {
        workspaces.with(|space| {
            survey.gather(&patch, Orientation::default(), &mut space.solver.halftone);
            space.solver.blur(runtime.simd(), 2.4);
            let (slope, variance) = slope_and_variance(&space.solver.estimate);
            Ok(((slope + 1e-4) / (variance * variance + 1e-9), Evidence { patch, slope }))
        })
    })?;
    rated.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(rated.into_iter().take(KERNELS.most_patches).map(|(_, evidence)| evidence).collect())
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
