//! Ordered dithering: each pixel is decided alone, by its threshold in a tiled mask.

use fearless_simd::{Simd, dispatch};

use super::mixture::Mixer;
use super::nearest::{MAX_BITS, Nearest};
use super::quantiser::Ladder;
use super::source::{ColourSource, GreySource, Source};
use super::vectors::WIDE;
use super::{Canvas, Image, Mask, Options};
use crate::{Result, Runtime, memory};

/// Columns done at a time.
pub const PIECE: usize = 512;

/// Pixels in one piece of work for a thread.
const SHARE: usize = 1 << 16;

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
        let nearest = Nearest::new(inks, tone, MAX_BITS);
        let source = ColourSource::new(image, inks, tone, nearest.top());
        let mixer = Mixer::new(nearest, inks.len(), *strength);
        apply(&source, &mixer, &Tiled::new(mask, image, Mixer::rank)?, canvas, runtime)
    }
}

/// Chooses inks, given one number from the mask for each pixel.
pub trait Screen<const C: usize>: Clone + Send + Sync {
    /// Rough nanoseconds for one pixel.
    fn cost(&self) -> f64;

    /// Replaces the first channel with the indexes of inks.
    fn choose<S: Simd>(&mut self, simd: S, mask: &[i16], values: &mut [[i16; PIECE]; C]);
}

impl Screen<1> for Ladder {
    fn cost(&self) -> f64 {
        0.1
    }

    #[inline(always)]
    fn choose<S: Simd>(&mut self, _: S, offsets: &[i16], [values]: &mut [[i16; PIECE]; 1]) {
        for (value, &offset) in values.iter_mut().zip(offsets) {
            *value = self.floor(value.wrapping_add(offset));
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
        let stride = period + PIECE.min(image.width()).next_multiple_of(WIDE);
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
        &self.numbers[start..start + length.next_multiple_of(WIDE)]
    }
}

fn apply<const C: usize>(
    source: &impl Source<C>,
    screen: &impl Screen<C>,
    mask: &Tiled,
    canvas: Canvas,
    runtime: &Runtime,
) -> Result<()> {
    let (width, inks, row_bytes) = (canvas.width, canvas.inks, canvas.row_bytes());
    let rows_each = SHARE.div_ceil(width).min(canvas.height);
    let shares = canvas.output.chunks_mut(rows_each * row_bytes).enumerate();
    let (cost, copy) = (screen.cost() * (rows_each * width) as f64, || screen.clone());
    runtime.map_with(shares, cost, copy, |screen, (share, output)| {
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
