//! Ordered dithering: each pixel is decided alone, by its threshold in a tiled mask.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::lanes::{LANES, Lanes};
use super::nearest::{MAX_BITS, Nearest};
use super::quantiser::{Ladder, Quantiser};
use super::source::{ColourSource, GreySource, Source};
use super::{Canvas, Image, Mask, Options};
use crate::{Result, Runtime, memory};

/// Columns done at a time.
const PIECE: usize = 512;

/// Pixels in one piece of work for a thread.
const SHARE: usize = 1 << 16;

/// Vectors mixed side by side, so that one works while another waits for its last result.
const ABREAST: usize = 4;

/// The inks in the mixture for one colour.
const MIXTURE: usize = 16;

pub fn dither(
    image: &Image,
    mask: &Mask,
    options: &Options,
    canvas: Canvas,
    runtime: &Runtime,
) -> Result<()> {
    let (inks, Options { strength, tone, .. }) = (canvas.inks, options);
    if inks.are_grey() {
        let ladder = Ladder::new(inks.len(), 12);
        let source = GreySource::new(image, inks, tone, ladder.step());
        let step = f64::from(ladder.step());
        let offset = |threshold: f64| ((0.5 + strength * (0.5 - threshold)) * step).min(step - 1.0);
        apply(&source, &ladder, &Tiled::new(mask, image, offset)?, canvas, runtime)
    } else {
        let nearest = Nearest::new(inks, tone, MAX_BITS)
            .prepared_for(image.width() * image.height() * MIXTURE, runtime);
        let source = ColourSource::new(image, inks, tone, nearest.top());
        let rank = |threshold: f64| ((1.0 - threshold) * MIXTURE as f64).min(MIXTURE as f64 - 1.0);
        let mixer = Mixer {
            nearest,
            index_bits: inks.len().next_power_of_two().ilog2(),
            strength: (strength * f64::from(Mixer::FULL)) as i16,
        };
        apply(&source, &mixer, &Tiled::new(mask, image, rank)?, canvas, runtime)
    }
}

/// Chooses inks, given one number from the mask for each pixel.
trait Screen<const C: usize>: Sync {
    /// Rough nanoseconds for one pixel.
    fn cost(&self) -> f64;

    /// Replaces the first channel with the indexes of inks.
    fn choose<S: Simd>(&self, simd: S, mask: &[i16], values: &mut [[i16; PIECE]; C]);
}

impl Screen<1> for Ladder {
    fn cost(&self) -> f64 {
        0.1
    }

    #[inline(always)]
    fn choose<S: Simd>(&self, _: S, offsets: &[i16], [values]: &mut [[i16; PIECE]; 1]) {
        for (value, &offset) in values.iter_mut().zip(offsets) {
            *value = self.floor(value.wrapping_add(offset));
        }
    }
}

/// Knoll's pattern dithering. A pixel's error is fed back to the pixel itself to find a mixture of
/// inks whose mean is its colour, and the mask picks one of them by lightness.
struct Mixer {
    nearest: Nearest,
    index_bits: u32,
    strength: i16,
}

impl Mixer {
    /// The `strength` that feeds all of the error back. Its product with an error fits in 16 bits.
    const FULL: i16 = 16;

    #[inline(always)]
    fn mixtures<S: Simd>(
        &self,
        simd: S,
        colours: &[[Lanes<S>; 3]; ABREAST],
    ) -> [[Lanes<S>; MIXTURE]; ABREAST] {
        let (mut mixtures, mut wanted) = ([[colours[0][0]; MIXTURE]; ABREAST], *colours);
        let top = self.nearest.top();
        for round in 0..MIXTURE {
            for ((mixture, wanted), colour) in mixtures.iter_mut().zip(&mut wanted).zip(colours) {
                mixture[round] = self.nearest.search(simd, self.nearest.clip(*wanted));
                let given = self.nearest.colours(simd, mixture[round]);
                for channel in 0..3 {
                    let error = (wanted[channel] - given[channel]).max(-top).min(top);
                    let fed_back = (error * self.strength) >> Self::FULL.ilog2();
                    wanted[channel] = colour[channel] + fed_back;
                }
            }
        }
        mixtures
    }

    /// In each lane, the index that has this rank in the mixture, found bit by bit.
    #[inline(always)]
    fn ranked<S: Simd>(&self, simd: S, mixture: &[Lanes<S>; MIXTURE], rank: Lanes<S>) -> Lanes<S> {
        let mut found = Lanes::splat(simd, 0);
        for bit in (0..self.index_bits).rev() {
            let (trial, mut below) = (found | (1 << bit), Lanes::splat(simd, 0));
            for ink in mixture {
                below -= ink.simd_lt(trial).to_vector();
            }
            found = below.simd_gt(rank).select(found, trial);
        }
        found
    }
}

impl Screen<3> for Mixer {
    fn cost(&self) -> f64 {
        self.nearest.cost() * MIXTURE as f64
    }

    #[simd]
    fn choose<S: Simd>(&self, simd: S, ranks: &[i16], values: &mut [[i16; PIECE]; 3]) {
        for (first, ranks) in (0..).step_by(ABREAST).zip(ranks.as_chunks().0.chunks(ABREAST)) {
            let mut colours = [[Lanes::splat(simd, 0); 3]; ABREAST];
            for (vector, colour) in (first..).zip(&mut colours) {
                for (lanes, channel) in colour.iter_mut().zip(&*values) {
                    *lanes = Lanes::load_array_ref(simd, &channel.as_chunks().0[vector]);
                }
            }
            let outputs = &mut values[0].as_chunks_mut().0[first..];
            for ((mixture, ranks), output) in
                self.mixtures(simd, &colours).iter().zip(ranks).zip(outputs)
            {
                self.ranked(simd, mixture, Lanes::load_array_ref(simd, ranks)).store_array(output);
            }
        }
    }
}

/// A mask in whole numbers, with rows repeated so that a piece can start at any column.
struct Tiled {
    numbers: Vec<i16>,
    period: usize,
    stride: usize,
}

impl Tiled {
    fn new(mask: &Mask, image: &Image, number: impl Fn(f64) -> f64) -> Result<Self> {
        let period = mask.width();
        let stride = period + PIECE.min(image.width()).next_multiple_of(ABREAST * LANES);
        let mut numbers = memory::reserved(stride * mask.rows().len(), "the thresholds")?;
        for row in mask.rows() {
            let start = numbers.len();
            numbers.extend(row.iter().map(|&threshold| number(threshold) as i16));
            while let length = numbers.len() - start
                && length < stride
            {
                numbers.extend_from_within(start..start + length.min(stride - length));
            }
        }
        Ok(Self { numbers, period, stride })
    }

    /// The numbers from a pixel on, in whole vectors.
    fn at(&self, row: usize, column: usize, length: usize) -> &[i16] {
        let start = row * self.stride % self.numbers.len() + column % self.period;
        &self.numbers[start..start + length.next_multiple_of(ABREAST * LANES)]
    }
}

fn apply<const C: usize>(
    source: &impl Source<C>,
    screen: &impl Screen<C>,
    mask: &Tiled,
    canvas: Canvas,
    runtime: &Runtime,
) -> Result<()> {
    let (Canvas { width, inks, .. }, row_bytes) = (&canvas, canvas.row_bytes());
    let (width, inks) = (*width, *inks);
    let rows_each = SHARE.div_ceil(width).min(canvas.height);
    let shares = canvas.output.chunks_mut(rows_each * row_bytes).enumerate();
    runtime.map(shares, screen.cost() * (rows_each * width) as f64, |(share, output)| {
        let mut values = [[0; PIECE]; C];
        for (row, output) in (share * rows_each..).zip(output.chunks_mut(row_bytes)) {
            let pieces = output.chunks_mut(PIECE * inks.bytes_each());
            for (column, output) in (0..).step_by(PIECE).zip(pieces) {
                let (length, first) = (PIECE.min(width - column), row * width + column);
                dispatch!(runtime.simd(), simd => {
                    source.read(simd, first..first + length, values.each_mut().map(|v| &mut v[..]));
                    screen.choose(simd, mask.at(row, column, length), &mut values);
                    inks.write(simd, &values[0][..length], output);
                });
                if column % SHARE == SHARE - PIECE {
                    runtime.check()?;
                }
            }
        }
        runtime.advance((output.len() / row_bytes) as u64)
    })?;
    Ok(())
}
