//! The exact likelihood of error diffusion.
//!
//! In units of one step between output levels, an image x gives the halftone b exactly when
//! x = b + (I − H) e for some errors e with |e| ≤ ½, where H spreads each error over later pixels.
//! So the images that fit a halftone are a box in e, and that is where the solver and sampler move.

use std::f32::consts::TAU;

use fearless_simd::{f32x16, prelude::*};

use super::plane::{PAD, Plane, Vector, vector};
use crate::halftone::kernels::Kernel;

/// Shares applied in one pass over a row. Floyd-Steinberg has exactly so many.
const GROUP: usize = 4;

#[derive(Clone, Copy, Default)]
struct Share {
    down: usize,
    right: isize,
    weight: f32,
}

/// The operator I − H of a kernel and scan order.
#[derive(Clone, Default)]
pub struct Likelihood {
    groups: Vec<[Share; GROUP]>,
    serpentine: bool,
    /// The most rows that an error goes down.
    pub depth: usize,
    /// The most that I − H amplifies the power of any frequency.
    pub peak_gain: f32,
}

impl Likelihood {
    /// In serpentine order, the odd rows of a plane run from right to left.
    pub fn new(kernel: &Kernel, serpentine: bool) -> Self {
        let shares: Vec<_> = (kernel.taps().iter())
            .map(|tap| Share { down: tap.down, right: tap.right, weight: tap.weight as f32 })
            .collect();
        let padded =
            |group: &[Share]| std::array::from_fn(|at| *group.get(at).unwrap_or(&Share::default()));
        Self {
            groups: shares.chunks(GROUP).map(padded).collect(),
            serpentine,
            depth: shares.iter().map(|share| share.down).max().unwrap_or(0),
            peak_gain: peak_gain(&shares),
        }
    }

    #[inline(always)]
    fn direction(&self, padded_row: usize) -> isize {
        if self.serpentine && (padded_row + PAD) % 2 == 1 { -1 } else { 1 }
    }

    /// One padded row of b + (I − H) e.
    #[inline(always)]
    pub fn render<S: Simd>(
        &self,
        simd: S,
        halftone: &Plane,
        errors: &Plane,
        row: usize,
        out: &mut [Vector],
    ) {
        let count = out.len();
        let (levels, own) = (halftone.vectors(row, 0, count), errors.vectors(row, 0, count));
        self.subtract_shares(
            simd,
            out,
            #[inline(always)]
            |at| vector(simd, &levels[at]) + vector(simd, &own[at]),
            #[inline(always)]
            |share| {
                let source = row - share.down;
                errors.vectors(source, -share.right * self.direction(source), count)
            },
        );
    }

    /// One padded row of (I − H)ᵀ g, which turns a gradient g in x into the gradient in e.
    #[inline(always)]
    pub fn pull_back<S: Simd>(&self, simd: S, gradient: &Plane, row: usize, out: &mut [Vector]) {
        let count = out.len();
        let own = gradient.vectors(row, 0, count);
        self.subtract_shares(
            simd,
            out,
            #[inline(always)]
            |at| vector(simd, &own[at]),
            #[inline(always)]
            |share| gradient.vectors(row + share.down, share.right * self.direction(row), count),
        );
    }

    /// Writes `whole` less each share's weight times its `source`.
    #[inline(always)]
    fn subtract_shares<'a, S: Simd>(
        &self,
        simd: S,
        out: &mut [Vector],
        whole: impl Fn(usize) -> f32x16<S>,
        source: impl Fn(Share) -> &'a [Vector],
    ) {
        for (number, &[a, b, c, d]) in self.groups.iter().enumerate() {
            let [from_a, from_b, from_c, from_d] = [source(a), source(b), source(c), source(d)];
            for at in 0..out.len() {
                let first =
                    vector(simd, &from_a[at]) * a.weight + vector(simd, &from_b[at]) * b.weight;
                let second =
                    vector(simd, &from_c[at]) * c.weight + vector(simd, &from_d[at]) * d.weight;
                let so_far = if number == 0 { whole(at) } else { vector(simd, &out[at]) };
                out[at] = *(so_far - (first + second));
            }
        }
    }
}

/// The greatest |1 − H(ω)|² on a grid of frequencies.
fn peak_gain(shares: &[Share]) -> f32 {
    const GRID: isize = 16;
    let circle: [_; GRID as usize] =
        std::array::from_fn(|at| libm::sincosf(TAU * at as f32 / GRID as f32));
    let gain = |frequency: isize| {
        let (mut real, mut imaginary) = (1.0, 0.0);
        for share in shares {
            let turn = share.down as isize * (frequency / GRID) + share.right * frequency;
            let (sine, cosine) = circle[turn.rem_euclid(GRID) as usize];
            (real, imaginary) = (real - share.weight * cosine, imaginary + share.weight * sine);
        }
        real * real + imaginary * imaginary
    };
    (0..GRID * GRID).map(gain).fold(1.0, f32::max)
}
