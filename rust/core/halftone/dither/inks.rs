//! The greys or colours that a device can show, and the bytes written for each.

use fearless_simd::{prelude::*, u16x16};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::vectors::{LANES, each_window};
use crate::{Result, ensure};

pub const MAX_INKS: usize = 256;

/// ITU-R 601's weights of red, green and blue, in units of 2⁻¹⁶.
pub const LUMA: [u32; 3] = [19595, 38470, 7471];

/// Inks in order from dark to light.
pub struct Inks {
    colours: Vec<[u8; 3]>,
    bytes: Table,
}

enum Table {
    /// The index times this step.
    Multiples(u8),
    Single(Box<[u8; MAX_INKS]>),
    /// Three bytes and a spare, as four are quicker to copy.
    Triple(Box<[[u8; 4]; MAX_INKS]>),
}

impl Inks {
    /// `colours` are matched against the image. `bytes` holds one or three bytes to write for each.
    pub fn new(colours: &[[u8; 3]], bytes: &[u8]) -> Result<Self> {
        let count = colours.len();
        ensure!((2..=MAX_INKS).contains(&count), "palette must have 2 to 256 colours, not {count}");
        ensure!(
            colours.iter().any(|colour| *colour != colours[0]),
            "palette must have at least two different colours"
        );
        let mut order: Vec<usize> = (0..count).collect();
        order.sort_by_key(|&index| luma(colours[index]));
        if !are_grey(colours) {
            // Palettes are often padded with black. A repeat loses every tie, so it can go.
            let mut seen = FxHashSet::with_capacity_and_hasher(count, FxBuildHasher);
            order.retain(|&index| seen.insert(colours[index]));
        }
        let bytes = if bytes.len() == count {
            let table = table(order.iter().map(|&index| bytes[index]));
            let step = table[1];
            let is_ramp =
                (0..order.len()).all(|at| usize::from(table[at]) == at * usize::from(step));
            if is_ramp { Table::Multiples(step) } else { Table::Single(table) }
        } else {
            ensure!(bytes.len() == 3 * count, "each colour must have one or three bytes of output");
            let triples = order.iter().map(|&index| bytes.as_chunks().0[index]);
            Table::Triple(table(triples.map(|[red, green, blue]| [red, green, blue, 0])))
        };
        Ok(Self { colours: order.iter().map(|&index| colours[index]).collect(), bytes })
    }

    /// Bytes of output for one pixel.
    pub fn bytes_each(&self) -> usize {
        if matches!(self.bytes, Table::Triple(_)) { 3 } else { 1 }
    }

    pub(super) fn len(&self) -> usize {
        self.colours.len()
    }

    pub(super) fn colours(&self) -> &[[u8; 3]] {
        &self.colours
    }

    pub(super) fn are_grey(&self) -> bool {
        are_grey(&self.colours)
    }

    /// The colours that stand for black and for white.
    ///
    /// Each is a corner of the box round the inks or, if an ink lies near that corner, that ink:
    /// white paper then takes a panel's own white, with no dots of another colour.
    pub(super) fn range(&self) -> [[u8; 3]; 2] {
        let corner = |pick: fn(u8, u8) -> u8| {
            let merge = |a: [u8; 3], b: &[u8; 3]| [0, 1, 2].map(|at| pick(a[at], b[at]));
            self.colours.iter().fold(self.colours[0], merge)
        };
        let gap = |a: [u8; 3], b: [u8; 3]| (0..3).map(|at| a[at].abs_diff(b[at])).fold(0, u8::max);
        let corners = [corner(u8::min), corner(u8::max)];
        let near = gap(corners[0], corners[1]) / 3;
        corners.map(|corner| {
            let distance = |ink: &[u8; 3]| -> u32 {
                (0..3).map(|at| u32::from(ink[at].abs_diff(corner[at])).pow(2)).sum()
            };
            let closest = self.colours.iter().copied().min_by_key(distance);
            closest.filter(|&ink| gap(ink, corner) <= near).unwrap_or(corner)
        })
    }

    /// Writes the bytes of the inks with these indexes.
    #[inline(always)]
    pub(super) fn write<S: Simd>(&self, simd: S, indexes: &[i16], output: &mut [u8]) {
        match &self.bytes {
            &Table::Multiples(step) => each_window::<_, _, LANES>(
                indexes,
                output,
                #[inline(always)]
                |indexes| {
                    let bytes = u16x16::load_array_ref(simd, bytemuck::cast_ref(indexes));
                    let (low, high) = (bytes * u16::from(step)).split();
                    low.relaxed_narrow(high).to_array()
                },
            ),
            Table::Single(table) => {
                for (byte, &index) in output.iter_mut().zip(indexes) {
                    *byte = table[usize::from(index as u8)];
                }
            }
            Table::Triple(table) => {
                let (groups, rest) = indexes.as_chunks::<4>();
                let (body, tail) = output.split_at_mut(12 * groups.len());
                for (bytes, group) in body.as_chunks_mut::<12>().0.iter_mut().zip(groups) {
                    let entries = group.map(|index| &table[usize::from(index as u8)]);
                    for at in 0..3 {
                        bytes[3 * at..][..4].copy_from_slice(entries[at]);
                    }
                    bytes[9..].copy_from_slice(&entries[3][..3]);
                }
                for (bytes, &index) in tail.chunks_exact_mut(3).zip(rest) {
                    bytes.copy_from_slice(&table[usize::from(index as u8)][..3]);
                }
            }
        }
    }
}

/// The grey that Pillow's `convert("L")` gives.
#[inline(always)]
pub fn luma(colour: [u8; 3]) -> u8 {
    let [red, green, blue] = colour.map(u32::from);
    ((LUMA[0] * red + LUMA[1] * green + LUMA[2] * blue + 0x8000) >> 16) as u8
}

fn are_grey(colours: &[[u8; 3]]) -> bool {
    colours.iter().all(|&[red, green, blue]| red == green && green == blue)
}

/// A table that any byte can index without a bounds check.
fn table<T: Copy + Default>(entries: impl Iterator<Item = T>) -> Box<[T; MAX_INKS]> {
    let mut table = Box::new([T::default(); MAX_INKS]);
    for (slot, entry) in table.iter_mut().zip(entries) {
        *slot = entry;
    }
    table
}
