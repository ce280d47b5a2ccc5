//! For a large palette, the few colours that can be nearest in each small cell of the cube.
//!
//! Let p be the colour nearest to a cell's middle m, and h half the cell's side. The difference
//! |v − c|² − |v − p|² is linear in v, so over the cell it is at least its value at m less
//! 2h |c − p|₁. Where that is positive, c never wins, and leaving it out changes no result.

use fearless_simd::{i32x16, prelude::*, u64x4};
use fearless_simd_macros::simd;

use super::inks::MAX_INKS;
use super::lanes::{LANES, Lanes};

/// Bits of each channel that choose a cell.
const CELL_BITS: u32 = 4;
const SIDE: usize = 1 << CELL_BITS;
const CELLS: usize = SIDE * SIDE * SIDE;

/// One bit for each colour.
pub type Set = [u64; MAX_INKS / 64];

pub struct Shortlists {
    /// From a working value to its cell.
    shift: u32,
    sets: Vec<Set>,
}

impl Shortlists {
    /// Whether building the lists saves time over this many searches.
    pub fn repay(colours: usize, searches: usize) -> bool {
        colours > 24 && searches > 12 * CELLS
    }

    #[simd]
    pub fn new<S: Simd>(simd: S, channels: &[[i16; MAX_INKS]; 3], count: usize, bits: u32) -> Self {
        let (shift, groups) = (bits - CELL_BITS, count.div_ceil(LANES));
        // The last colour is repeated to fill the last vector.
        let channels = channels.map(|channel| -> [i32; MAX_INKS] {
            std::array::from_fn(|index| channel[index.min(count - 1)].into())
        });
        let mut sets = vec![Set::default(); CELLS];
        let mut squares = [i32x16::splat(simd, 0); MAX_INKS / LANES];
        for (cell, set) in sets.iter_mut().enumerate() {
            let places = [cell / SIDE / SIDE, cell / SIDE % SIDE, cell % SIDE];
            let middle = places.map(|place| (2 * place as i32 + 1) << (shift - 1));
            let mut least = i32x16::splat(simd, i32::MAX);
            for (group, square) in squares[..groups].iter_mut().enumerate() {
                let [red, green, blue] = offsets(simd, &channels, group, middle);
                *square = red * red + green * green + blue * blue;
                least = least.min(*square);
            }
            let (least, mut nearest) = (least.reduce_min(), 0);
            for (group, square) in squares[..groups].iter().enumerate() {
                let found = square.simd_eq(least).to_bitmask();
                nearest = if found == 0 { nearest } else { group * LANES + found.ilog2() as usize };
            }
            let nearest = [channels[0][nearest], channels[1][nearest], channels[2][nearest]];
            for (group, &square) in squares[..groups].iter().enumerate() {
                let [red, green, blue] = offsets(simd, &channels, group, nearest);
                let reach = (red.abs() + green.abs() + blue.abs()) << shift;
                let real = u64::MAX >> (64 - LANES.min(count - group * LANES));
                let members = (square - least).simd_le(reach).to_bitmask() & real;
                set[group * LANES / 64] |= members << (group * LANES % 64);
            }
        }
        Self { shift, sets }
    }

    /// The colours that any of these values may be nearest to.
    #[inline(always)]
    pub fn candidates<S: Simd>(&self, simd: S, values: [Lanes<S>; 3]) -> Set {
        let [red, green, blue] = values;
        let cells = ((red >> self.shift) << (2 * CELL_BITS))
            | ((green >> self.shift) << CELL_BITS)
            | (blue >> self.shift);
        let (sets, mut union) = (&self.sets[..CELLS], u64x4::splat(simd, 0));
        for cell in cells.to_array() {
            union |= u64x4::load_array_ref(simd, &sets[cell as usize % CELLS]);
        }
        union.to_array()
    }
}

/// A vector of colours, less a point.
#[inline(always)]
fn offsets<S: Simd>(
    simd: S,
    channels: &[[i32; MAX_INKS]; 3],
    group: usize,
    point: [i32; 3],
) -> [i32x16<S>; 3] {
    let mut offsets = [i32x16::splat(simd, 0); 3];
    for at in 0..3 {
        offsets[at] = i32x16::from_slice(simd, &channels[at][group * LANES..][..LANES]) - point[at];
    }
    offsets
}
