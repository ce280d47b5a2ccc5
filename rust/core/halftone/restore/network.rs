//! The learned prior: a small convolutional network that corrects an estimate.
//!
//! The solver's prior sees only neighbouring pairs. This one sees 19 x 19 pixels, and so lines,
//! curves and textures. It has 16 channels in five residual layers, and runs in 16-bit integers,
//! which makes it exact at every SIMD level. It reads differences in steps between output levels,
//! so one set of weights serves every kernel and any number of levels.
//!
//! `weights/README.md` gives the format of the weights and how they are trained.

use std::ops::Range;
use std::sync::LazyLock;

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::plane::{Plane, RING, Size};
use crate::halftone::lanes::LANES;
use crate::lanes::ROUNDER;

/// Corrects the solver's estimate, and says which pixels of the halftone look flipped.
pub static AFTER_SOLVER: LazyLock<Network> =
    LazyLock::new(|| Network::parse(include_bytes!("weights/after_solver.bin")));

/// Corrects a blur of any halftone.
pub static AFTER_BLUR: LazyLock<Network> =
    LazyLock::new(|| Network::parse(include_bytes!("weights/after_blur.bin")));

/// The spacing of each layer's 3 x 3 taps.
const DILATIONS: [usize; 7] = [1, 1, 2, 1, 2, 1, 1];
const INPUTS: usize = 4;
const CHANNELS: usize = 16;
const OUTPUTS: usize = 2;

/// Vectors of pixels computed together, which share each weight that is loaded.
const ABREAST: usize = 2;

/// The value that stands for 1 in an activation, and the bits after the point in a weight.
const ONE: f32 = 1024.0;
const WEIGHT_BITS: u32 = 12;

/// Differences are multiplied by this on the way in, and corrections divided by it on the way out.
const DIFFERENCE_GAIN: f32 = 8.0;

/// Two 16-bit channels, the first in the low half: what one multiply-add instruction takes.
type Pair = i32;

struct Layer {
    input_pairs: usize,
    dilation: usize,
    /// A residual layer rectifies its input and adds its result to it.
    residual: bool,
    biases: Vec<i32>,
    /// By tap, pair of inputs, and output.
    weights: Vec<Pair>,
}

pub struct Network {
    layers: Vec<Layer>,
}

/// The last rows that entered each layer, and that left the last.
#[derive(Default)]
pub struct Activations {
    rings: [Ring; DILATIONS.len() + 1],
    /// All ones in the columns of the image, and 0 in those computed beyond it.
    inside: Vec<i32>,
}

/// [`RING`] rows, then one of zeros. A row has a line for each pair of channels, and each line ends
/// in a vector of zeros.
#[derive(Default)]
struct Ring {
    values: Vec<Pair>,
    start: usize,
    stride: usize,
    row_len: usize,
}

impl Ring {
    fn reset(&mut self, size: Size, pairs: usize) {
        (self.stride, self.row_len) = (stride(size), pairs * stride(size));
        self.values.clear();
        self.values.resize((RING + 1) * self.row_len + 3 * LANES, 0);
        self.start = LANES + self.values.as_ptr().align_offset(LANES * size_of::<Pair>()) % LANES;
    }

    /// Where a row begins; `None` is beyond the edge.
    fn offset(&self, row: Option<usize>) -> usize {
        self.start + row.map_or(RING, |row| row % RING) * self.row_len
    }

    #[inline(always)]
    fn load<S: Simd>(&self, simd: S, at: usize) -> [S::i16s; ABREAST] {
        let (left, right) = self.values[at..at + ABREAST * S::i32s::LEN].split_at(S::i32s::LEN);
        [S::i32s::from_slice(simd, left).bitcast(), S::i32s::from_slice(simd, right).bitcast()]
    }

    fn row_mut(&mut self, row: usize) -> &mut [Pair] {
        let first = self.offset(Some(row));
        &mut self.values[first..][..self.row_len]
    }
}

impl Network {
    fn parse(bytes: &[u8]) -> Self {
        let mut numbers = bytes.as_chunks().0.iter().map(|&two| i32::from(i16::from_le_bytes(two)));
        let mut layers = Vec::new();
        for (index, dilation) in DILATIONS.into_iter().enumerate() {
            let inputs = if index == 0 { INPUTS } else { CHANNELS };
            let outputs = if index + 1 == DILATIONS.len() { OUTPUTS } else { CHANNELS };
            let stored: Vec<i32> = numbers.by_ref().take(outputs * 9 * inputs).collect();
            let rounded = |bias| (bias << WEIGHT_BITS) + (1 << (WEIGHT_BITS - 1));
            let biases = numbers.by_ref().take(outputs).map(rounded).collect();
            let mut weights = Vec::new();
            for at in (0..9 * inputs).step_by(2) {
                weights.extend(stored.chunks(9 * inputs).map(|own| pair(own[at], own[at + 1])));
            }
            let residual = inputs == outputs;
            layers.push(Layer { input_pairs: inputs / 2, dilation, residual, biases, weights });
        }
        Self { layers }
    }

    /// Adds the correction to these `rows` of `estimate`, and hands `observe` the log-odds that
    /// each of their pixels was flipped. White is `top`.
    pub fn refine(
        &self,
        level: Level,
        (halftone, estimate, top): (&Plane, &mut Plane, f32),
        rows: Range<usize>,
        activations: &mut Activations,
        mut observe: impl FnMut(f32),
    ) {
        let size = halftone.size;
        activations.reset(size);
        let Activations { rings, inside } = activations;
        let reach: usize = DILATIONS.iter().sum();
        // Each layer runs as many rows behind the input as it and the layers before it reach.
        for front in rows.start.saturating_sub(reach)..rows.end + reach {
            if front < size.height {
                dispatch!(level, simd => encode(simd, halftone, estimate, top, front, rings[0].row_mut(front)));
            }
            let mut lag = 0;
            for (index, layer) in self.layers.iter().enumerate() {
                lag += layer.dilation;
                let needed = rows.start.saturating_sub(reach - lag)..size.height;
                let Some(row) = front.checked_sub(lag).filter(|row| needed.contains(row)) else {
                    continue;
                };
                let (before, after) = rings.split_at_mut(index + 1);
                let (input, out) = (&before[index], after[0].row_mut(row));
                let at = (row, size.height);
                dispatch!(level, simd => apply(simd, layer, input, at, inside, out));
            }
            if let Some(row) = front.checked_sub(reach).filter(|row| rows.contains(row)) {
                let results = &*rings[DILATIONS.len()].row_mut(row);
                for (value, &result) in estimate.row_mut(row).iter_mut().zip(results) {
                    *value += f32::from(result as i16) / (ONE * DIFFERENCE_GAIN);
                    observe((result >> 16) as f32 / ONE);
                }
            }
        }
    }
}

impl Activations {
    fn reset(&mut self, size: Size) {
        for (index, ring) in self.rings.iter_mut().enumerate() {
            let channels = if index == 0 {
                INPUTS
            } else if index == DILATIONS.len() {
                OUTPUTS
            } else {
                CHANNELS
            };
            ring.reset(size, channels / 2);
        }
        self.inside.clear();
        self.inside.resize(size.width, -1);
        self.inside.resize(size.width.next_multiple_of(ABREAST * LANES), 0);
    }
}

fn stride(size: Size) -> usize {
    size.width.next_multiple_of(ABREAST * LANES) + LANES
}

#[inline(always)]
fn pair(low: i32, high: i32) -> Pair {
    (low & 0xffff) | (high << 16)
}

/// One row of the inputs: the estimate's differences to the right and downwards, the halftone less
/// the estimate, and how far the estimate is into the step next to black or to white.
#[simd]
fn encode<S: Simd>(
    _: S,
    halftone: &Plane,
    estimate: &Plane,
    top: f32,
    row: usize,
    out: &mut [Pair],
) {
    let fixed = |value: f32| ((value * ONE).clamp(-32767.0, 32767.0) + ROUNDER).to_bits() as i32;
    let Size { height, width } = estimate.size;
    let (here, below) = (estimate.row(row), estimate.row((row + 1).min(height - 1)));
    let (slopes, tones) = out.split_at_mut(stride(estimate.size));
    let slope = |from: f32, to: f32| fixed((to - from) * DIFFERENCE_GAIN);
    let neighbours = here[1..].iter().zip(below);
    for ((out, &value), (&right, &below)) in slopes.iter_mut().zip(here).zip(neighbours) {
        *out = pair(slope(value, right), slope(value, below));
    }
    slopes[width - 1] = pair(0, slope(here[width - 1], below[width - 1]));
    for ((out, &value), &level) in tones.iter_mut().zip(here).zip(halftone.row(row)) {
        *out = pair(fixed(level - value), fixed((top - value).min(1.0) - value.min(1.0)));
    }
}

/// One row of a layer's output, with as many channels at a time as there are registers for.
#[simd]
fn apply<S: Simd>(
    simd: S,
    layer: &Layer,
    input: &Ring,
    at: (usize, usize),
    inside: &[i32],
    out: &mut [Pair],
) {
    if layer.biases.len() == OUTPUTS {
        convolve::<S, OUTPUTS, OUTPUTS>(simd, layer, input, at, inside, out);
    } else if S::i32s::LEN == LANES {
        convolve::<S, 8, CHANNELS>(simd, layer, input, at, inside, out);
    } else {
        convolve::<S, 4, CHANNELS>(simd, layer, input, at, inside, out);
    }
}

/// One row of the `ALL` channels of a layer's output, `N` at a time.
#[inline(always)]
fn convolve<S: Simd, const N: usize, const ALL: usize>(
    simd: S,
    layer: &Layer,
    input: &Ring,
    (row, height): (usize, usize),
    inside: &[i32],
    out: &mut [Pair],
) {
    let (stride, lanes, dilation) = (input.stride, S::i32s::LEN, layer.dilation);
    let rows =
        [row.checked_sub(dilation), Some(row), Some(row + dilation).filter(|&row| row < height)];
    let mut sources = [0; 9 * CHANNELS / 2];
    for (tap, sources) in sources.chunks_mut(layer.input_pairs).take(9).enumerate() {
        for (pair, source) in sources.iter_mut().enumerate() {
            *source = input.offset(rows[tap / 3]) + pair * stride + tap % 3 * dilation - dilation;
        }
    }
    let floor = S::i16s::splat(simd, if layer.residual { 0 } else { i16::MIN });
    let zero = S::i32s::splat(simd, 0);
    for column in (0..inside.len()).step_by(ABREAST * lanes).take_while(|&at| inside[at] != 0) {
        for first in (0..ALL / N).map(|group| group * N) {
            let mut sums = [[zero; ABREAST]; N];
            for (sums, &bias) in sums.iter_mut().zip(&layer.biases[first..first + N]) {
                *sums = [S::i32s::splat(simd, bias); ABREAST];
            }
            for (weights, source) in layer.weights.as_chunks::<ALL>().0.iter().zip(&sources) {
                let [left, right] = input.load(simd, source + column);
                let (left, right) = (left.max(floor), right.max(floor));
                for output in 0..N {
                    let weight: S::i16s = S::i32s::splat(simd, weights[first + output]).bitcast();
                    sums[output][0] += left.pairwise_dot_product(weight);
                    sums[output][1] += right.pairwise_dot_product(weight);
                }
            }
            for pair in 0..N / 2 {
                let line = (first / 2 + pair) * stride;
                for side in 0..ABREAST {
                    let low = (sums[2 * pair][side] >> WEIGHT_BITS).max(-32767).min(32767);
                    let high = (sums[2 * pair + 1][side] >> WEIGHT_BITS).max(-32767).min(32767);
                    let mut both: S::i16s = ((low & 0xffff) | (high << 16)).bitcast();
                    if layer.residual {
                        let own = input.load(simd, input.offset(Some(row)) + line + column);
                        both = both.saturating_add(own[side]);
                    }
                    let at = column + side * lanes;
                    let kept = both.bitcast::<S::i32s>()
                        & S::i32s::from_slice(simd, &inside[at..at + lanes]);
                    kept.store_slice(&mut out[line + at..][..lanes]);
                }
            }
        }
    }
}
