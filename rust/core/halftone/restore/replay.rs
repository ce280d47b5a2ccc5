//! Scoring every named kernel and scan by replaying it over the dots.
//!
//! A blur of the halftone stands in for the image. Diffusing it while keeping to the halftone's own
//! levels gives each pixel's error, which under the true kernel and scan stays within half a level.
//! A scan cannot be vectorised, so each lane takes a patch of its own.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

use super::model::{Diffusion, Orientation};
use super::plane::{Plane, Size, Vector, vector};
use super::view::{Area, View};
use crate::halftone::kernels::{Kernel, NAMED, Named};
use crate::halftone::lanes::LANES;

/// The side of a patch, and the deviation of the blur that stands in for the image.
pub const SIDE: usize = 28;
pub const BLUR: f32 = 2.1;

/// An error beyond the wall shows that the blur is off, here and at the pixels that follow. So it
/// is not only clamped but turned back by so many times its excess.
const WALL: f32 = 0.44;
const REBOUND: f32 = 1.3;

/// A pixel counts half where the square of the blur's slope is this.
const STEEP: f32 = 3e-4;

/// Added to the two mean squares before their logarithms are taken, so that a solid patch, which
/// any kernel fits, settles nothing.
const LEAST_EXCESS: f32 = 1e-3;
const LEAST_ERROR: f32 = 0.1;

/// The mean error in a shade, for each step by which it is darker than midway between two levels.
const MEAN_ERROR: f32 = 0.8;

/// `python -m benches.training.calibration` fits these two.
///
/// For each of [`NAMED`]: the factors of the two measures in its score and an offset, as kernels
/// differ in the errors that they leave, and the log-odds of error diffusion before any evidence.
const CALIBRATIONS: [[f32; 4]; NAMED.len()] = [
    [1.0, 1.5147, 0.0, -0.9283],
    [1.3693, 1.1566, 1.6978, -1.6449],
    [1.2004, 1.2852, 0.8513, -1.9073],
    [1.0813, 1.3452, 0.2147, 0.1703],
    [1.2613, 1.2534, 1.1771, -1.0458],
    [1.1126, 1.196, 0.1739, 1.8691],
    [0.9833, 1.5711, -0.0094, 1.372],
    [1.1983, 0.6854, -0.0342, -0.7221],
];

/// The factors in those log-odds of the logarithms of the best scan's leads over the second, third
/// and ninth, and of its two measures.
const EVIDENCE: [f32; 5] = [0.4654, 2.6389, 2.0735, -3.152, 3.4555];

/// The kernel and scan that fit best.
pub struct Fit {
    pub diffusion: Diffusion,
    /// That the halftone is error diffusion at all.
    pub log_odds: f32,
    /// The typical mean square of the errors' excess over the wall.
    pub excess: f32,
}

/// Patches of one size, one in each lane.
pub struct Patches {
    /// The image that they come from, and where the first lies in it. All start on even rows and
    /// columns, so they agree on which of their lines a serpentine scan takes backwards.
    image: Size,
    first: Area,
    /// For each pixel, the blur less the halftone, its weight in its patch, and its mean error.
    pixels: Vec<[Vector; 3]>,
    /// How much each patch counts: the earlier the more.
    shares: Vec<f32>,
}

impl Patches {
    pub fn new(image: Size, first: Area) -> Self {
        let pixels = vec![[[0.0; LANES]; 3]; first.size().area()];
        Self { image, first, pixels, shares: Vec::new() }
    }

    /// Puts a patch and its blur in the next lane.
    pub fn push(&mut self, halftone: &Plane, blurred: &Plane) {
        let (lane, Size { height, width }, mut total) = (self.shares.len(), halftone.size, 0.0);
        for (row, pixels) in self.pixels.chunks_mut(width).enumerate() {
            let (here, above) = (blurred.row(row), blurred.row(row.max(1) - 1));
            for (column, [residual, weight, mean_error]) in pixels.iter_mut().enumerate() {
                let across = here[column] - here[column.max(1) - 1];
                let down = here[column] - above[column];
                let is_inside = (2..height - 2).contains(&row) && (2..width - 2).contains(&column);
                residual[lane] = here[column] - halftone.row(row)[column];
                weight[lane] = f32::from(is_inside) / (STEEP + across * across + down * down);
                mean_error[lane] =
                    MEAN_ERROR * (0.5 - (here[column] - f32::from(here[column] as u8)));
                total += weight[lane];
            }
        }
        self.pixels.iter_mut().for_each(|[_, weight, _]| weight[lane] /= total);
        self.shares.push(1.0 / (4 + lane) as f32);
    }

    pub fn best_fit(&self, level: Level) -> Fit {
        let kernels = NAMED.iter().zip(CALIBRATIONS).map(|(named, [by_excess, by_error, offset, prior])| {
            let mut scans = Vec::new();
            for (orientation, serpentine) in Orientation::all().flat_map(|way| [(way, false), (way, true)]) {
                let squares = dispatch!(level, simd => replay(simd, self, named, serpentine, orientation));
                let excess = self.mean_logarithm(squares[0], LEAST_EXCESS);
let error = self.mean_logarithm(squares[1], LEAST_ERROR);
                let score = by_excess * excess + by_error * error + offset;
                scans.push((score, excess, error, serpentine, orientation));
            }
            scans.sort_by(|a, b| a.0.total_cmp(&b.0));
            let (score, excess, error, serpentine, orientation) = scans[0];
            let lead = |place: usize| libm::logf(scans[place].0 - score + 0.003);
            let evidence = [lead(1), lead(2), lead(8), excess, error].into_iter().zip(EVIDENCE);
            let fit = Fit {
                diffusion: Diffusion { kernel: Kernel::from(named), serpentine, orientation },
                log_odds: prior + evidence.map(|(term, factor)| term * factor).sum::<f32>(),
                excess: libm::expf(excess) - LEAST_EXCESS,
            };
            (score, fit)
        });
        kernels.min_by(|a, b| a.0.total_cmp(&b.0)).expect("some kernels have names").1
    }

    fn mean_logarithm(&self, squares: Vector, least: f32) -> f32 {
        let terms = self
            .shares
            .iter()
            .zip(squares)
            .map(|(share, square)| share * libm::logf(square + least));
        terms.sum::<f32>() / self.shares.iter().sum::<f32>()
    }
}

/// Each patch's mean square of the excess of its errors over the wall, and of the errors.
#[simd]
fn replay<S: Simd>(
    simd: S,
    patches: &Patches,
    named: &Named,
    serpentine: bool,
    orientation: Orientation,
) -> [Vector; 2] {
    let view = View::new(patches.first.size(), orientation);
    let first_row = View::new(patches.image, orientation).locate(&patches.first).rows.start;
    let shares = named.numerators.map(|row| row.map(|n| f32::from(n) / f32::from(named.divisor)));
    // The error that a kernel drops, as Atkinson's does, is missing from the blur too.
    let loss = 1.0 - shares.as_flattened().iter().sum::<f32>();
    let (Size { height, width }, zero) = (view.size(), f32x16::splat(simd, 0.0));
    let (mut errors, mut sums) = ([[zero; SIDE + 4]; 3], [zero; 2]);
    for row in 0..height {
        let is_backwards = |up: usize| serpentine && (first_row + row + up) % 2 == 1;
        let [near, far] = [1, 2].map(|up| {
            std::array::from_fn::<_, 5, _>(|at| {
                shares[up][if is_backwards(up) { at } else { 4 - at }]
            })
        });
        let (mut last, mut before_last) = (zero, zero);
        for step in 0..width {
            let column = if is_backwards(0) { width - 1 - step } else { step };
            let [residual, weight, mean_error] = &patches.pixels[view.index(row, column)];
            let (mut from_near, mut from_far) = (
                vector(simd, residual) + vector(simd, mean_error) * loss,
                before_last * shares[0][4],
            );
            for at in 0..5 {
                from_near += errors[(row + 2) % 3][column + at] * near[at];
                from_far += errors[(row + 1) % 3][column + at] * far[at];
            }
            let error = from_near + from_far + last * shares[0][3];
            let excess = error - error.max(-WALL).min(WALL);
            (before_last, last) = (last, error - excess * (1.0 + REBOUND));
            errors[row % 3][column + 2] = last;
            sums[0] += excess * excess * vector(simd, weight);
            sums[1] += last * last * vector(simd, weight);
        }
    }
    [*sums[0], *sums[1]]
}
