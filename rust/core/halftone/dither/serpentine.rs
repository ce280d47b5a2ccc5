//! Error diffusion that turns round at the end of each row.
//!
//! A row cannot start before the one above has ended, so there is no wavefront. The shares from
//! the rows above are summed for a whole row in vectors; only those along the row are serial.
//! Their sum is rounded to the nearest, which makes the chain from pixel to pixel shortest.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::Canvas;
use super::quantiser::SerialQuantiser;
use super::source::{MAX_READ, Source};
use super::weights::Weights;
use crate::halftone::kernels::MAX_REACH;
use crate::{Result, Runtime, memory};

/// Columns done at a time, which stay in the first-level cache.
const PIECE: usize = MAX_READ;

/// What every sum starts from, so that dropping its fraction rounds it.
const HALF: i32 = 1 << 15;

pub fn diffuse<const C: usize>(
    source: &impl Source<C>,
    quantiser: &impl SerialQuantiser<C>,
    weights: &Weights,
    canvas: Canvas,
    runtime: &Runtime,
) -> Result<()> {
    let Canvas { width, inks, .. } = canvas;
    let mut errors = Errors::<C>::new(width, weights.depth())?;
    let (mut values, mut sums) = ([[0; PIECE]; C], [[0; PIECE]; C]);
    let pieces = width.div_ceil(PIECE);
    for (row, output) in canvas.output.chunks_mut(width * inks.bytes_each()).enumerate() {
        let backward = row % 2 == 1;
        let mut walk = Walk::new(weights, backward);
        for count in 0..pieces {
            let start = PIECE * if backward { pieces - 1 - count } else { count };
            let (length, first) = (PIECE.min(width - start), row * width + start);
            dispatch!(runtime.simd(), simd => {
                source.read(simd, first..first + length, values.each_mut().map(|v| &mut v[..]));
                errors.sum_from_above(simd, weights, row, start, length, &mut sums);
                walk.along(simd, quantiser, length, &mut values, &mut sums);
                inks.write(simd, &values[0][..length], &mut output[start * inks.bytes_each()..]);
            });
            for (channel, found) in sums.iter().enumerate() {
                let at = errors.position(row, channel) + start;
                errors.rows[at..at + length].copy_from_slice(&found[..length]);
            }
            if count % 64 == 63 {
                runtime.check()?;
            }
        }
        if row % 16 == 15 || row + 1 == canvas.height {
            runtime.advance(row as u64 % 16 + 1)?;
        }
    }
    Ok(())
}

/// The errors of the latest rows, with a margin of zeros at each end.
struct Errors<const C: usize> {
    rows: Vec<i16>,
    stride: usize,
    count: usize,
}

impl<const C: usize> Errors<C> {
    fn new(width: usize, depth: usize) -> Result<Self> {
        let (stride, count) = (width + 2 * MAX_REACH, (depth + 1).next_power_of_two());
        Ok(Self { rows: memory::zeroed(stride * count * C, "rows of errors")?, stride, count })
    }

    fn position(&self, row: usize, channel: usize) -> usize {
        ((row & (self.count - 1)) * C + channel) * self.stride + MAX_REACH
    }

    #[simd]
    fn sum_from_above<S: Simd>(
        &self,
        simd: S,
        weights: &Weights,
        row: usize,
        start: usize,
        length: usize,
        sums: &mut [[i16; PIECE]; C],
    ) {
        for (channel, sums) in sums.iter_mut().enumerate() {
            let sums = &mut sums[..length];
            sums.fill(0);
            for share in weights.shares.iter().filter(|share| (1..=row).contains(&share.down)) {
                let origin = row - share.down;
                let offset = if origin % 2 == 1 { share.right } else { -share.right };
                let at = (self.position(origin, channel) + start).wrapping_add_signed(offset);
                for (sum, error) in sums.iter_mut().zip(&self.rows[at..]) {
                    *sum += error * share.numerator;
                }
            }
        }
    }
}

/// The serial part of one row.
struct Walk<const C: usize> {
    backward: bool,
    reciprocal: i32,
    /// The numerators along the row, times the reciprocal.
    factors: [i32; MAX_REACH],
    /// The previous pixel's error.
    latest: [i32; C],
    /// What the next pixels have received from those before it, in units of 2⁻¹⁶.
    ahead: [[i32; MAX_REACH - 1]; C],
}

impl<const C: usize> Walk<C> {
    fn new(weights: &Weights, backward: bool) -> Self {
        let reciprocal = i32::from(weights.reciprocal);
        let factor = |ahead: usize| i32::from(weights.at(0, ahead as isize + 1)) * reciprocal;
        let factors = std::array::from_fn(factor);
        Self { backward, reciprocal, factors, latest: [0; C], ahead: [[HALF; MAX_REACH - 1]; C] }
    }

    /// Replaces the first channel of `values` with the indexes of inks, and `sums` with errors.
    #[simd]
    fn along<S: Simd>(
        &mut self,
        simd: S,
        quantiser: &impl SerialQuantiser<C>,
        length: usize,
        values: &mut [[i16; PIECE]; C],
        sums: &mut [[i16; PIECE]; C],
    ) {
        let Self { backward, reciprocal, factors, mut latest, mut ahead } = *self;
        for count in 0..length {
            let column = if backward { length - 1 - count } else { count } % PIECE;
            let mut wanted = [0; C];
            for channel in 0..C {
                let (error, ahead) = (latest[channel], &mut ahead[channel]);
                let from_above = i32::from(sums[channel][column]) * reciprocal;
                let known = (i32::from(values[channel][column]) << 16).wrapping_add(from_above);
                wanted[channel] = known.wrapping_add(ahead[0]).wrapping_add(error * factors[0]);
                for at in 1..MAX_REACH {
                    ahead[at - 1] = ahead.get(at).unwrap_or(&HALF) + error * factors[at];
                }
            }
            (values[0][column], latest) = quantiser.quantise_one(simd, wanted);
            for channel in 0..C {
                sums[channel][column] = latest[channel] as i16;
            }
        }
        (self.latest, self.ahead) = (latest, ahead);
    }
}
