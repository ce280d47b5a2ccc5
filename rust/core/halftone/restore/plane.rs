//! Small images of floats, laid out for vector loops.

use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;

use crate::halftone::kernels::MAX_REACH;
use crate::halftone::lanes::LANES;

/// Rows and columns around the image, so that no loop needs a case for the edge.
pub const PAD: usize = MAX_REACH;

/// How many rows a [ring](Plane::reset_as_ring) remembers.
pub const RING: usize = 8;

/// Taps of a blur that are applied in one pass over a row.
const TAPS_A_PASS: usize = 4;

pub type Vector = [f32; LANES];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    pub height: usize,
    pub width: usize,
}

impl Size {
    pub fn area(self) -> usize {
        self.height * self.width
    }

    /// The length of a padded row: a whole number of vectors.
    pub fn stride(self) -> usize {
        (self.width + 2 * PAD).next_multiple_of(LANES)
    }
}

/// An image with a border of zeros. Its allocation is kept from one use to the next.
#[derive(Default)]
pub struct Plane {
    pub size: Size,
    values: Vec<f32>,
    /// Where the first padded row begins, at the start of a cache line.
    start: usize,
    row_mask: usize,
}

impl Plane {
    /// Makes this an image of zeros.
    pub fn reset(&mut self, size: Size) {
        self.allocate(size, size.height + 2 * PAD, usize::MAX);
    }

    /// Makes this hold only the last [`RING`] rows of an image, which then stay in cache.
    pub fn reset_as_ring(&mut self, size: Size) {
        self.allocate(size, RING, RING - 1);
    }

    fn allocate(&mut self, size: Size, rows: usize, row_mask: usize) {
        self.values.clear();
        self.values.resize(rows * size.stride() + 3 * LANES, 0.0);
        self.start = LANES + self.values.as_ptr().align_offset(size_of::<Vector>()) % LANES;
        (self.size, self.row_mask) = (size, row_mask);
    }

    #[inline(always)]
    fn offset(&self, padded_row: usize) -> usize {
        self.start + (padded_row & self.row_mask) * self.size.stride()
    }

    /// A row of the image, without its border.
    #[inline(always)]
    pub fn row(&self, row: usize) -> &[f32] {
        &self.values[self.offset(row + PAD) + PAD..][..self.size.width]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        let first = self.offset(row + PAD) + PAD;
        &mut self.values[first..][..self.size.width]
    }

    /// The first `count` vectors of a padded row, counted from the top of the border, with each
    /// lane holding the value `right` columns to its right.
    #[inline(always)]
    pub fn vectors(&self, padded_row: usize, right: isize, count: usize) -> &[Vector] {
        let first = self.offset(padded_row).wrapping_add_signed(right);
        &self.values[first..].as_chunks().0[..count]
    }

    #[inline(always)]
    pub fn vectors_mut(&mut self, padded_row: usize, count: usize) -> &mut [Vector] {
        let first = self.offset(padded_row);
        &mut self.values[first..].as_chunks_mut().0[..count]
    }
}

#[inline(always)]
pub fn vector<S: Simd>(simd: S, values: &Vector) -> f32x16<S> {
    f32x16::load_array_ref(simd, values)
}

/// A Gaussian blur. Near an edge it averages the pixels that there are.
#[derive(Default)]
pub struct Blur {
    /// From the centre outwards, filled up with zeros to a whole number of passes.
    taps: Vec<f32>,
    line: Vec<f32>,
    /// The reciprocal of the weight that lies within the image, for each column; 0 in the border.
    column_scales: Vec<f32>,
}

impl Blur {
    /// Writes `source`, blurred with deviation `sigma` and cut off at 2.5 `sigma`, to `target`.
    #[inline(always)]
    pub fn apply<S: Simd>(&mut self, simd: S, sigma: f32, source: &Plane, target: &mut Plane) {
        self.prepare(sigma, source.size);
        convolve(simd, self, source, target);
    }

    fn prepare(&mut self, sigma: f32, size: Size) {
        let radius = (2.5 * sigma).round() as usize;
        self.taps.clear();
        self.taps
            .extend((0..=radius).map(|at| libm::expf(-0.5 * (at * at) as f32 / (sigma * sigma))));
        let radius = radius.next_multiple_of(TAPS_A_PASS);
        self.taps.resize(1 + radius, 0.0);
        self.line.clear();
        self.line.resize(size.stride() + 2 * radius, 0.0);
        self.column_scales.clear();
        self.column_scales.resize(size.stride(), 0.0);
        for column in 0..size.width {
            let is_like_last = column > radius && column + radius < size.width;
            self.column_scales[PAD + column] = match is_like_last {
                true => self.column_scales[PAD + column - 1],
                false => self.scale(column, size.width),
            };
        }
    }

    fn scale(&self, at: usize, side: usize) -> f32 {
        let [before, after] = [at, side - 1 - at].map(|room| self.taps[1..].iter().take(room));
        1.0 / (1.0 + before.sum::<f32>() + after.sum::<f32>())
    }
}

#[simd]
fn convolve<S: Simd>(simd: S, blur: &mut Blur, source: &Plane, target: &mut Plane) {
    let (height, count) = (source.size.height, source.size.stride() / LANES);
    let radius = blur.taps.len() - 1;
    for row in 0..height {
        let row_scale = blur.scale(row, height);
        let line = &mut blur.line[radius..].as_chunks_mut::<LANES>().0[..count];
        // Rows beyond the edge are read from the border, which holds zeros.
        add_taps(
            simd,
            &blur.taps,
            line,
            #[inline(always)]
            |distance| {
                let rows =
                    [(PAD + row).saturating_sub(distance), PAD + (row + distance).min(height)];
                [source.vectors(rows[0], 0, count), source.vectors(rows[1], 0, count)]
            },
        );
        let (line, out) = (&blur.line, target.vectors_mut(PAD + row, count));
        add_taps(
            simd,
            &blur.taps,
            out,
            #[inline(always)]
            |distance| {
                let (left, right) = (&line[radius - distance..], &line[radius + distance..]);
                [&left.as_chunks().0[..count], &right.as_chunks().0[..count]]
            },
        );
        for (sum, scale) in out.iter_mut().zip(blur.column_scales.as_chunks().0) {
            *sum = *(vector(simd, sum) * vector(simd, scale) * row_scale);
        }
    }
}

/// Writes the sum of each tap times the values to either side at its distance.
#[inline(always)]
fn add_taps<'a, S: Simd>(
    simd: S,
    taps: &[f32],
    out: &mut [Vector],
    sides: impl Fn(usize) -> [&'a [Vector]; 2],
) {
    let centres = sides(0)[0];
    for (number, taps) in taps[1..].as_chunks::<TAPS_A_PASS>().0.iter().enumerate() {
        let first = 1 + number * TAPS_A_PASS;
        let sides = [sides(first), sides(first + 1), sides(first + 2), sides(first + 3)];
        for at in 0..out.len() {
            let mut sum = vector(simd, if number == 0 { &centres[at] } else { &out[at] });
            for ([before, after], &tap) in sides.into_iter().zip(taps) {
                sum += (vector(simd, &before[at]) + vector(simd, &after[at])) * tap;
            }
            out[at] = *sum;
        }
    }
}
