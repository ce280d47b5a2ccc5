//! Serpentine diffusion to greys, a pixel at a time, for rows too short to cut into segments.
//!
//! Only the errors are found one by one, in a chain of one multiplication, one addition and one
//! shift. The shares from above are summed before that, and the levels chosen after it, in vectors.

use fearless_simd::{dispatch, prelude::*};

use super::Canvas;
use super::quantiser::{Ladder, Quantiser};
use super::source::{GreySource, Source};
use super::vectors::{LANES, Lanes};
use super::weights::{Share, Weights, receive};
use crate::halftone::kernels::MAX_REACH;
use crate::{Result, Runtime};

/// The widest image for which this is the faster way.
pub const MAX_WIDTH: usize = 192;

/// Rows of errors that are kept: a power of two above [`MAX_REACH`].
const KEPT: usize = 8;

/// The latest rows' errors, with a margin of zeros at each end.
type Errors = [[i16; MAX_WIDTH + 2 * MAX_REACH]; KEPT];

type Row = [[i16; LANES]; MAX_WIDTH / LANES];

pub fn diffuse(
    source: &GreySource,
    mut ladder: Ladder,
    weights: &Weights,
    mut canvas: Canvas,
    runtime: &Runtime,
) -> Result<()> {
    let Canvas { width, inks, .. } = canvas;
    let (along, above) = weights.shares.split_at(weights.shares.partition_point(|s| s.down == 0));
    let (chain, vectors) = (Chain::new(weights, ladder), width.div_ceil(LANES));
    let (mut errors, mut values, mut sums): (Errors, Row, Row) =
        ([[0; _]; _], [[0; _]; _], [[0; _]; _]);
    dispatch!(runtime.simd(), simd => canvas.each_row(runtime, #[inline(always)] |row, output| {
        let (values, sums) = (&mut values[..vectors], &mut sums[..vectors]);
        source.read(simd, row * width..(row + 1) * width, [values.as_flattened_mut()]);
        sums.fill([0; LANES]);
        add_shares(simd, above, &errors, row, sums);
        let found = &mut errors[row % KEPT][MAX_REACH..][..width];
        chain.find_errors(values.as_flattened(), sums.as_flattened(), row % 2 == 1, found);
        add_shares(simd, along, &errors, row, sums);
        let reciprocal = Lanes::splat(simd, weights.reciprocal);
        for (values, sum) in values.iter_mut().zip(sums) {
            let (value, sum) = (Lanes::load_array_ref(simd, values), Lanes::load_array_ref(simd, sum));
            let wanted = receive(simd, value, sum, reciprocal, sum * reciprocal);
            ladder.quantise(simd, &mut [[wanted]])[0].store_array(values);
        }
        inks.write(simd, &values.as_flattened()[..width], output);
        Ok(())
    }))
}

#[inline(always)]
fn add_shares<S: Simd>(
    simd: S,
    shares: &[Share],
    errors: &Errors,
    row: usize,
    sums: &mut [[i16; LANES]],
) {
    for share in shares {
        let origin = row.wrapping_sub(share.down);
        let offset = if origin % 2 == 1 { share.right } else { -share.right };
        let errors = &errors[origin % KEPT][MAX_REACH.wrapping_add_signed(offset)..];
        for (sum, errors) in sums.iter_mut().zip(errors.as_chunks().0) {
            let product = Lanes::load_array_ref(simd, errors) * share.numerator;
            (Lanes::load_array_ref(simd, sum) + product).store_array(sum);
        }
    }
}

/// The serial part of a row. Its sums have 16 bits of fraction, and are shifted up until their level
/// falls off: what is left, read as signed, is the error.
struct Chain {
    shift: u32,
    reciprocal: i32,
    /// The numerators along the row, times the reciprocal and shifted.
    factors: [i32; MAX_REACH],
    reach: isize,
}

impl Chain {
    fn new(weights: &Weights, ladder: Ladder) -> Self {
        let (reciprocal, shift) = (i32::from(weights.reciprocal), 16 - ladder.step().ilog2());
        let factor = |ahead| (i32::from(weights.at(0, ahead as isize + 1)) * reciprocal) << shift;
        Self { shift, reciprocal, factors: std::array::from_fn(factor), reach: weights.reach }
    }

    #[inline(always)]
    fn find_errors(&self, values: &[i16], sums: &[i16], backward: bool, errors: &mut [i16]) {
        let mut known = [0; MAX_WIDTH];
        for ((known, &value), &sum) in known.iter_mut().zip(values).zip(sums) {
            let shares = i32::from(sum) * self.reciprocal + (1 << 15);
            *known = (i32::from(value) << 16).wrapping_add(shares) << self.shift;
        }
        match self.reach {
            1 => self.walk::<1>(&known, backward, errors),
            2 => self.walk::<2>(&known, backward, errors),
            _ => self.walk::<MAX_REACH>(&known, backward, errors),
        }
    }

    #[inline(never)]
    fn walk<const REACH: usize>(&self, known: &[i32], backward: bool, errors: &mut [i16]) {
        let mut latest = [0_i32; REACH];
        let step = |(&known, error): (&i32, &mut i16)| {
            let shares = (0..REACH).rev().map(|age| latest[age].wrapping_mul(self.factors[age]));
            let found = shares.fold(known, i32::wrapping_add) >> (16 + self.shift);
            latest = std::array::from_fn(|age| if age == 0 { found } else { latest[age - 1] });
            *error = found as i16;
        };
        let pixels = known.iter().zip(errors);
        if backward { pixels.rev().for_each(step) } else { pixels.for_each(step) }
    }
}
