//! The paper's measures of a restoration, equations (10) and (12) to (15), for one image.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*, u8x64, u16x32};
use fearless_simd_macros::simd;

use super::Lattice;
use crate::{Result, Runtime, ensure};

/// So many pairs of steps of 255 fit in 16 bits.
const VECTORS_A_TALLY: usize = 128;

/// Pixels that are widened at a time, and the running sums of their squared differences.
const BLOCK: usize = 512;
const SUMS: usize = 32;

/// The levels of an image, in the type that they came in.
#[derive(Clone, Copy)]
pub enum Levels<'a> {
    U8(&'a [u8]),
    I64(&'a [i64]),
    F32(&'a [f32]),
    F64(&'a [f64]),
}

impl Levels<'_> {
    /// Combines each of `out` with the level that lies as far from `start`, if there is one.
    #[inline(always)]
    fn combine(self, start: usize, out: &mut [f64], with: impl Fn(f64, f64) -> f64) {
        let out = out.iter_mut();
        match self {
            Self::U8(all) => out.zip(&all[start..]).for_each(|(a, &b)| *a = with(*a, b.into())),
            Self::I64(all) => out.zip(&all[start..]).for_each(|(a, &b)| *a = with(*a, b as f64)),
            Self::F32(all) => out.zip(&all[start..]).for_each(|(a, &b)| *a = with(*a, b.into())),
            Self::F64(all) => out.zip(&all[start..]).for_each(|(a, &b)| *a = with(*a, b)),
        }
    }
}

/// The sum in equation (10): Σ (ẑ − ξ)² over two images of so many `pixels`.
pub fn square_error(images: [Levels; 2], pixels: usize, runtime: &Runtime) -> Result<f64> {
    const PART: usize = 128 * BLOCK;
    let parts = runtime.map((0..pixels).step_by(PART), 0.2 * PART as f64, |start| {
        Ok(dispatch!(runtime.simd(), simd => add_squares(simd, images, start..pixels.min(start + PART))))
    })?;
    Ok(parts.iter().sum())
}

#[simd]
fn add_squares<S: Simd>(_: S, [original, estimate]: [Levels; 2], pixels: Range<usize>) -> f64 {
    let (mut sums, mut differences) = ([0.0; SUMS], [0.0; BLOCK]);
    for start in pixels.clone().step_by(BLOCK) {
        original.combine(start, &mut differences, |_, level| level);
        estimate.combine(start, &mut differences, |truth, level| level - truth);
        differences[BLOCK.min(pixels.end - start)..].fill(0.0);
        for some in differences.as_chunks::<SUMS>().0 {
            sums.iter_mut().zip(some).for_each(|(sum, difference)| *sum += difference * difference);
        }
    }
    sums.iter().sum()
}

/// Counts of edges, which are bonds whose two sites differ, and sums of the estimate's steps.
///
/// As in the paper, G is the grey estimate, H the halftone and O the original.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct EdgeStatistics {
    pub length_o: u64,
    pub length_h: u64,
    pub length_g: u64,
    /// Equation (12): edges of both the estimate and the halftone.
    pub length_gh: u64,
    /// Equation (13): Σ |Δẑ| over the edges of the halftone.
    pub gradient_gh: u64,
    /// Equation (14): edges of all three.
    pub length_gho: u64,
    /// Equation (15): Σ |Δẑ| over the edges of both the halftone and the original.
    pub gradient_gho: u64,
}

/// The statistics of `images`, which are the original, the halftone and the estimate.
pub fn edge_statistics(
    lattice: Lattice,
    images: [&[u8]; 3],
    runtime: &Runtime,
) -> Result<EdgeStatistics> {
    lattice.check()?;
    ensure!(images.iter().all(|image| image.len() == lattice.sites()), "the images differ in size");
    let Lattice { height, width, .. } = lattice;
    let run = |start: usize, len: usize| images.map(|image| &image[start..start + len]);
    let rows = runtime.map(0..height, 100.0 + 0.2 * width as f64, |row| {
        let (first, mut totals) = (row * width, [0; 7]);
        let mut add =
            |from, to| dispatch!(runtime.simd(), simd => add_bonds(simd, &mut totals, from, to));
        add(run(first, width - 1), run(first + 1, width - 1));
        if lattice.wraps(width) {
            add(run(first, 1), run(first + width - 1, 1));
        }
        if let [_, Some(below)] = lattice.neighbours(row, height) {
            add(run(first, width), run(below * width, width));
        }
        Ok(totals)
    })?;
    let [length_o, length_h, length_g, length_gh, gradient_gh, length_gho, gradient_gho] =
        std::array::from_fn(|measure| rows.iter().map(|totals| totals[measure]).sum());
    Ok(EdgeStatistics {
        length_o,
        length_h,
        length_g,
        length_gh,
        gradient_gh,
        length_gho,
        gradient_gho,
    })
}

/// Adds the bonds that join `from[i]` to `to[i]`, in the order of [`EdgeStatistics`].
#[simd]
fn add_bonds<S: Simd>(simd: S, totals: &mut [u64; 7], from: [&[u8]; 3], to: [&[u8]; 3]) {
    for start in (0..from[0].len()).step_by(u8x64::<S>::LEN * VECTORS_A_TALLY) {
        let end = from[0].len().min(start + u8x64::<S>::LEN * VECTORS_A_TALLY);
        let mut sums = [u16x32::splat(simd, 0); 7];
        for at in (start..end).step_by(u8x64::<S>::LEN) {
            let mut steps = [u8x64::splat(simd, 0); 3];
            for (image, step) in steps.iter_mut().enumerate() {
                let (a, b) = (padded(simd, &from[image][at..]), padded(simd, &to[image][at..]));
                *step = a.max(b) - a.min(b);
            }
            let [o, h, g] = [steps[0].min(1), steps[1].min(1), steps[2].min(1)];
            let (none, step) = (u8x64::splat(simd, 0), steps[2]);
            let gradient = h.simd_eq(0).select(none, step);
            let terms = [o, h, g, g & h, gradient, g & h & o, o.simd_eq(0).select(none, gradient)];
            for (sum, term) in sums.iter_mut().zip(terms) {
                *sum += term.pairwise_widening_add();
            }
        }
        for (total, sum) in totals.iter_mut().zip(sums) {
            *total += u64::from(sum.pairwise_widening_add().reduce_sum());
        }
    }
}

/// The first values, and zeros if they are too few.
#[inline(always)]
fn padded<S: Simd>(simd: S, values: &[u8]) -> u8x64<S> {
    if let Some(whole) = values.first_chunk() {
        return u8x64::load_array_ref(simd, whole);
    }
    let mut part = [0; 64];
    part[..values.len()].copy_from_slice(values);
    u8x64::load_array(simd, part)
}
