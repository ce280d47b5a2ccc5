//! The texture of a halftone's dots, from the autocovariance of patches of it.
//!
//! Dots repel each other, so a halftone's correlation with itself falls to a trough and rises
//! again, which that of a photograph or of white noise does not. The trough is at the dots' size.

use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;

use super::plane::Plane;
use crate::halftone::lanes::{LANES, load};

/// The greatest distance looked at.
const MAX_LAG: usize = 16;

/// Dots make the correlation fall by at least this, and then rise by at least this share of the fall.
const LEAST_FALL: f32 = 0.03;
const LEAST_RISE: f32 = 0.03;

/// Over the square root of the number of pixels, the further rise that noise can have.
const CHANCE: f32 = 4.0;

/// Dots show in this share of the patches, both across and down.
const MOST_PATCHES: f32 = 0.66;

const MOST_OF_THE_FALL: f32 = 0.75;

/// A further fall of less than this share counts as none.
const LEVEL: f32 = 0.02;

/// The share of the fall that comes back at the period of a mask.
const REPEAT: f32 = 0.6;

/// The share of the edges that come back at the period of a screen, and the least such period.
const EDGES_REPEAT: f32 = 0.13;
const FINEST_SCREEN: usize = 5;

/// The correlation of edges one pixel apart is above this in a screen, whose dots are wider.
const WIDE_DOTS: f32 = -0.3;

/// A screen is sought in the best of every so many patches, as the rest may be text or solid.
const PATCHES_TO_A_SCREEN: usize = 5;

/// Patches whose tone gives dots the first variance count only if there are few with the second.
const LEAST_VARIANCE: f32 = 0.027;
const AMPLE_VARIANCE: f32 = 0.08;
const FEW_PATCHES: usize = 5;

/// The side of a patch.
pub const PATCH: usize = 48;

/// The correlation of a patch with itself at each distance from 0, across and down, relative to
/// the variance that a two-level patch of its mean tone has.
pub type Correlations = [[f32; MAX_LAG + 1]; 2];

#[derive(Clone, Copy, Debug)]
pub struct Grain {
    /// The distance from a dot to the gap beside it, in pixels.
    pub size: usize,
    /// The variance of the dots, where that of black and white is 1; or 0 if there are no dots.
    pub contrast: f32,
    /// The distance at which they repeat both across and down, if they do.
    pub period: Option<usize>,
}

impl Grain {
    /// Dots of single pixels.
    pub const FINEST: Self = Self { size: 1, contrast: 0.0, period: None };

    /// The grain of the typical patch.
    pub fn of(mut measured: Vec<(f32, Correlations)>) -> Self {
        if measured.is_empty() {
            return Self::FINEST;
        }
        measured.sort_by(|a, b| b.0.total_cmp(&a.0));
        let ample = measured.partition_point(|patch| patch.0 >= AMPLE_VARIANCE).max(FEW_PATCHES);
        let patches: Vec<Correlations> = measured.into_iter().map(|patch| patch.1).collect();
        let grain = Self::from_trough(&patches[..ample.min(patches.len())]);
        let is_settled = grain.period.is_some() || (!grain.is_coarse() && grain.contrast > 1.0);
        match (!is_settled).then(|| screen_period(&patches)).flatten() {
            Some(period) => Self { size: period / 2, period: Some(period), ..grain },
            None => grain,
        }
    }

    fn from_trough(patches: &[Correlations]) -> Self {
        let at_lag = |lag| median(patches, |[across, down]| (across[lag] + down[lag]) / 2.0);
        let profile: [f32; MAX_LAG + 1] = std::array::from_fn(at_lag);
        let least_rise = LEAST_RISE + CHANCE / ((patches.len() * PATCH * PATCH) as f32).sqrt();
        let is_trough = |&lag: &usize| {
            let rise = later_peak(&profile, lag) - profile[lag];
            let fall = profile[0] - profile[lag];
            profile[lag] <= profile[lag + 1] + LEVEL * fall
                && fall > LEAST_FALL
                && rise > least_rise * fall
        };
        let Some(trough) = (1..MAX_LAG).find(is_trough) else { return Self::FINEST };
        // A late trough after an early fall is the picture's own.
        let mostly_down = profile[0] - MOST_OF_THE_FALL * (profile[0] - profile[trough]);
        let size = (1..trough)
            .find(|&lag| profile[lag] < mostly_down)
            .map_or(trough, |lag| trough.min(2 * lag));
        let returns: [f32; MAX_LAG + 1] =
            std::array::from_fn(|lag| median(patches, |[across, down]| across[lag].min(down[lag])));
        let best = returns[trough..].iter().copied().fold(0.0, f32::max);
        let contrast = profile[0] - profile[trough];
        let least = (0.9 * best).max(profile[trough] + REPEAT * contrast);
        let period = (trough..=MAX_LAG).find(|&lag| returns[lag] > least);
        // Stripes and tiles have a trough too, but further out, along one axis or in a few patches.
        let is_everywhere = trough == 1
            || (0..2).all(|axis| {
                let has_trough = |patch: &&Correlations| {
                    let line = &patch[axis];
                    line[trough] < later_peak(line, trough)
                        && line[0] - line[trough] > 0.4 * contrast
                };
                patches.iter().filter(has_trough).count() as f32
                    > MOST_PATCHES * patches.len() as f32
            });
        Self { size, contrast: if is_everywhere { contrast } else { 0.0 }, period }
    }

    /// Whether the dots are as large as the strokes of small print.
    pub fn is_coarse(self) -> bool {
        self.size > 2
    }

    /// Whether these are clustered dots on a grid.
    pub fn is_screen(self) -> bool {
        self.period.is_some() && self.is_coarse()
    }

    /// The deviation of the blur that just removes such dots.
    pub fn blur(self) -> f32 {
        (0.7 * self.size as f32).max(1.2)
    }
}

/// The period of a screen, from its edges, which the hard contrasts of a picture do not swamp.
fn screen_period(patches: &[Correlations]) -> Option<usize> {
    if patches.len() < FEW_PATCHES {
        return None;
    }
    (FINEST_SCREEN..MAX_LAG - 1).find(|&lag| {
        let mut found: Vec<[f32; 4]> = (patches.iter())
            .map(|patch| [1, lag - 1, lag, lag + 1].map(|lag| edges_repeating(patch, lag)))
            .collect();
        found.sort_by(|a, b| b[2].total_cmp(&a[2]));
        found.truncate((patches.len() / PATCHES_TO_A_SCREEN).max(3));
        let [next, before, peak, after] = std::array::from_fn(|at| {
            found.iter().map(|patch| patch[at]).sum::<f32>() / found.len() as f32
        });
        // Dots grow and shrink, so some edges come back a pixel off. Those of letters do not.
        next > WIDE_DOTS
            && peak > before.max(after)
            && peak.min(before + peak + after) > EDGES_REPEAT
    })
}

/// The correlation of a patch's edges with those `lag` further on, both across and down.
fn edges_repeating([across, down]: &Correlations, lag: usize) -> f32 {
    let along = |line: &[f32; MAX_LAG + 1]| {
        (line[lag] - (line[lag - 1] + line[lag + 1]) / 2.0) / (line[0] - line[1]).max(LEAST_FALL)
    };
    along(across).min(along(down))
}

fn median(patches: &[Correlations], measure: impl Fn(&Correlations) -> f32) -> f32 {
    let mut values: Vec<f32> = patches.iter().map(measure).collect();
    *values.select_nth_unstable_by(patches.len() / 2, f32::total_cmp).1
}

/// The highest correlation after `lag`, up to about twice as far.
fn later_peak(line: &[f32], lag: usize) -> f32 {
    line[lag + 1..].iter().take(lag + 1).copied().fold(f32::MIN, f32::max)
}

/// The variance that dots of a patch's tone have, and its correlations; unless it is nearly solid.
#[simd]
pub fn correlations<S: Simd>(simd: S, patch: &Plane, top: f32) -> Option<(f32, Correlations)> {
    let (size, height) = (patch.size, patch.size.height);
    let mean =
        (0..height).map(|row| patch.row(row).iter().sum::<f32>()).sum::<f32>() / size.area() as f32;
    let variance = mean.min(0.5) * (1.0 - mean.min(0.5));
    let variance = variance.min((top - mean).min(0.5) * (1.0 - (top - mean).min(0.5)));
    if variance < LEAST_VARIANCE {
        return None;
    }
    // Zeros follow each row, so that pairs that leave the patch add nothing.
    let mut rows = [[0.0; PATCH + MAX_LAG]; PATCH];
    for (row, centred) in rows.iter_mut().enumerate().take(height) {
        centred.iter_mut().zip(patch.row(row)).for_each(|(out, value)| *out = value - mean);
    }
    let mut result = [[0.0; MAX_LAG + 1]; 2];
    for (axis, result) in result.iter_mut().enumerate() {
        for (lag, correlation) in result.iter_mut().enumerate() {
            let (down, right) = (axis * lag, (1 - axis) * lag);
            let mut sums = f32x16::splat(simd, 0.0);
            for (own, other) in rows.iter().zip(&rows[down..]) {
                for at in (0..PATCH).step_by(LANES) {
                    sums += load(simd, own, at) * load(simd, other, at + right);
                }
            }
            let pairs = height.saturating_sub(down) * size.width.saturating_sub(right);
            *correlation =
                sums.iter().sum::<f32>() / (pairs.max(1) as f32 * variance.max(AMPLE_VARIANCE));
        }
    }
    Some((variance, result))
}
