//! For a large palette, the few colours that can be nearest in each small cell of the cube.
//!
//! Let p be the colour nearest to a cell's middle m, and h half the cell's side. The difference
//! |v − c|² − |v − p|² is linear in v, so over the cell it is at least its value at m less
//! 2h |c − p|₁. Where that is positive, c never wins, and leaving it out changes no result.
//!
//! An image visits only a part of the cube, so a cell's list is made when a pixel first falls in
//! it, from the list of a cell twice as wide.

use std::ops::Range;

use fearless_simd::{i32x16, prelude::*, u32x8, u32x16};
use fearless_simd_macros::simd;

use super::inks::MAX_INKS;
use super::vectors::{LANES, Lanes, Wide};
use crate::lanes::set_bits;

/// Bits of each channel that choose a cell.
const CELL_BITS: u32 = 5;
const CELLS: usize = 1 << (3 * CELL_BITS);

/// The most vectors of [`LANES`] pixels in one search.
const MAX_VECTORS: usize = 8;

/// Values are multiplied by this, so that a squared distance leaves its low 8 bits to an index.
const SCALE: i16 = 16;

/// A scaled value or colour, in the pairs (red, green) and (blue, minus the colour's index or 0).
type Point = [i32; 2];

fn point([red, green, blue]: [i16; 3], index: usize) -> Point {
    bytemuck::cast([red * SCALE, green * SCALE, blue * SCALE, -(index as i16)])
}

/// Colours that are tried at once for one pixel. Spare places repeat a colour.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Group([[i32; LANES]; 2]);

impl Group {
    /// Both pairs of a point, less those of each colour.
    #[inline(always)]
    fn offsets<S: Simd>(&self, simd: S, point: Point) -> [Wide<S>; 2] {
        let mut offsets = [Wide::splat(simd, 0); 2];
        for pair in 0..2 {
            offsets[pair] = i32x16::splat(simd, point[pair]).bitcast::<Wide<S>>()
                - i32x16::load_array_ref(simd, &self.0[pair]).bitcast::<Wide<S>>();
        }
        offsets
    }

    /// For each colour, 256 times its squared distance from a value, plus its index.
    #[inline(always)]
    fn scores<S: Simd>(&self, simd: S, value: Point) -> u32x16<S> {
        let [red_green, blue_index] = self.offsets(simd, value);
        let blue_one: Wide<S> = ((blue_index.bitcast::<i32x16<S>>() & 0xFFFF) | 0x1_0000).bitcast();
        (red_green.pairwise_dot_product(red_green) + blue_index.pairwise_dot_product(blue_one))
            .bitcast()
    }
}

/// Where a list's groups lie: 16 times the first, plus how many follow. 0 is a list not yet made.
#[derive(Clone, Copy, PartialEq)]
struct List(u32);

impl List {
    #[inline(always)]
    fn groups(self) -> Range<usize> {
        let (first, more) = (self.0 as usize / 16, self.0 as usize % 16);
        first..first + 1 + more
    }
}

/// The pixels of one search, and what its stages find for each.
#[derive(Clone, Default)]
#[repr(C, align(64))]
struct Batch {
    /// The indexes take the place of the first channel.
    values: [Vectors<i16>; 3],
    points: [Vectors<i32>; 2],
    cells: Vectors<i16>,
    lists: Vectors<u32>,
    scores: Vectors<[u32; LANES / 2]>,
}

type Vectors<T> = [[T; LANES]; MAX_VECTORS];

impl Batch {
    #[inline(always)]
    fn look_up<S: Simd>(&mut self, simd: S, vector: usize, lists: &[List], shift: u32) {
        let red = Lanes::load_array_ref(simd, &self.values[0][vector]);
        let green = Lanes::load_array_ref(simd, &self.values[1][vector]);
        let blue = Lanes::load_array_ref(simd, &self.values[2][vector]);
        let (low, high) = (red * SCALE).interleave(green * SCALE);
        low.combine(high).bitcast::<i32x16<S>>().store_array(&mut self.points[0][vector]);
        let (low, high) = (blue * SCALE).widen();
        low.combine(high).store_array(&mut self.points[1][vector]);
        let cells =
            (red >> shift << (2 * CELL_BITS)) | (green >> shift << CELL_BITS) | (blue >> shift);
        cells.store_array(&mut self.cells[vector]);
        let lists = &lists[..CELLS];
        for (list, &cell) in self.lists[vector].iter_mut().zip(&self.cells[vector]) {
            *list = lists[cell as usize % CELLS].0;
        }
    }
}

#[derive(Clone)]
pub struct Shortlists {
    /// From a working value to its cell.
    shift: u32,
    colours: Vec<Point>,
    groups: Vec<Group>,
    whole: List,
    parents: Vec<List>,
    cells: Vec<List>,
    batch: Box<Batch>,
}

impl Shortlists {
    pub fn new(colours: &[[i16; 3]], bits: u32) -> Self {
        let mut lists = Self {
            shift: bits - CELL_BITS,
            colours: colours.iter().enumerate().map(|(at, &colour)| point(colour, at)).collect(),
            groups: Vec::new(),
            whole: List(0),
            parents: vec![List(0); CELLS / 8],
            cells: vec![List(0); CELLS],
            batch: Box::default(),
        };
        lists.whole = lists.add(&(0..=u8::MAX).take(colours.len()).collect::<Vec<_>>());
        lists
    }

    /// The index of the colour nearest to each value.
    #[inline(always)]
    pub fn search<S: Simd, V, const N: usize>(&mut self, simd: S, values: &[[V; N]; 3]) -> [V; N]
    where
        V: SimdBase<S, Element = i16>,
    {
        for (channel, values) in self.batch.values.iter_mut().zip(values) {
            for (at, values) in values.iter().enumerate() {
                values.store_slice(&mut channel.as_flattened_mut()[at * V::LEN..][..V::LEN]);
            }
        }
        self.search_batch(simd, N * V::LEN / LANES);
        let mut indexes = [V::splat(simd, 0); N];
        for (at, indexes) in indexes.iter_mut().enumerate() {
            *indexes =
                V::from_slice(simd, &self.batch.values[0].as_flattened()[at * V::LEN..][..V::LEN]);
        }
        indexes
    }

    /// Each stage is done for all the vectors before the next, so that their waits for memory
    /// overlap. Lists of more than one group are few, and have a stage of their own.
    #[simd]
    fn search_batch<S: Simd>(&mut self, simd: S, vectors: usize) {
        let vectors = vectors.min(MAX_VECTORS);
        for vector in 0..vectors {
            self.batch.look_up(simd, vector, &self.cells, self.shift);
        }
        for vector in 0..vectors {
            let lists = u32x16::load_array_ref(simd, &self.batch.lists[vector]);
            for lane in set_bits(lists.simd_eq(0).to_bitmask()) {
                let cell = self.batch.cells[vector][lane] as usize;
                self.batch.lists[vector][lane] = self.make(simd, cell).0;
            }
        }
        let Batch { values, points, lists, scores, .. } = &mut *self.batch;
        let groups = &self.groups[..];
        for vector in 0..vectors {
            for lane in 0..LANES {
                let first = &groups[List(lists[vector][lane]).groups().start];
                let point = [points[0][vector][lane], points[1][vector][lane]];
                let (low, high) = first.scores(simd, point).split();
                low.min(high).store_array(&mut scores[vector][lane]);
            }
        }
        for vector in 0..vectors {
            let more = u32x16::load_array_ref(simd, &lists[vector]) & 15;
            for lane in set_bits(more.simd_gt(0).to_bitmask()) {
                let point = [points[0][vector][lane], points[1][vector][lane]];
                let mut best = u32x8::load_array_ref(simd, &scores[vector][lane]);
                for group in &groups[List(lists[vector][lane]).groups()][1..] {
                    let (low, high) = group.scores(simd, point).split();
                    best = best.min(low.min(high));
                }
                best.store_array(&mut scores[vector][lane]);
            }
        }
        for (indexes, scores) in values[0].iter_mut().zip(&scores[..vectors]) {
            least_of_each(simd, scores).store_array(indexes);
        }
    }

    #[cold]
    #[inline(never)]
    fn make<S: Simd>(&mut self, simd: S, cell: usize) -> List {
        if self.cells[cell] != List(0) {
            return self.cells[cell];
        }
        let places = [2, 1, 0].map(|channel| (cell >> (channel * CELL_BITS)) % (1 << CELL_BITS));
        let halved = places.map(|place| place / 2);
        let parent = halved.iter().fold(0, |parent, place| parent << (CELL_BITS - 1) | place);
        if self.parents[parent] == List(0) {
            self.parents[parent] = self.pruned(simd, self.whole, halved, self.shift + 1);
        }
        let wider = self.parents[parent];
        let is_short = wider.groups().len() == 1;
        let list = if is_short { wider } else { self.pruned(simd, wider, places, self.shift) };
        self.cells[cell] = list;
        list
    }

    /// Those of a list that can be nearest in the cell at these places, whose side is 2^`shift`.
    #[simd]
    fn pruned<S: Simd>(&mut self, simd: S, list: List, places: [usize; 3], shift: u32) -> List {
        let middle = point(places.map(|place| (2 * place as i16 + 1) << (shift - 1)), 0);
        let (groups, mut least) = (&self.groups[list.groups()], u32x16::splat(simd, u32::MAX));
        for group in groups {
            least = least.min(group.scores(simd, middle));
        }
        let least = least.reduce_min();
        let nearest = self.colours[usize::from(least as u8)];
        let (mut members, mut count) = ([0; MAX_INKS], 0);
        for group in groups {
            let [red_green, blue] = group.offsets(simd, nearest);
            let distance = red_green.abs().pairwise_widening_add()
                + (blue.abs().bitcast::<i32x16<S>>() & 0xFFFF);
            let reach = (distance.bitcast::<u32x16<S>>() >> SCALE.ilog2()) << shift;
            let scores = group.scores(simd, middle);
            let is_spare = scores.simd_eq(scores[0]).to_bitmask() & !1;
            let is_near = ((scores >> 8) - (least >> 8)).simd_le(reach).to_bitmask();
            for lane in set_bits(is_near & !is_spare) {
                (members[count], count) = (scores[lane] as u8, count + 1);
            }
        }
        self.add(&members[..count])
    }

    #[inline(always)]
    fn add(&mut self, members: &[u8]) -> List {
        let first = self.groups.len();
        for members in members.chunks(LANES) {
            let [red_green, blue] = self.colours[usize::from(members[0])];
            self.groups.push(Group([[red_green; LANES], [blue; LANES]]));
            let Some(Group([red_green, blue])) = self.groups.last_mut() else { continue };
            for (at, &member) in (0..LANES).zip(members) {
                [red_green[at], blue[at]] = self.colours[usize::from(member)];
            }
        }
        List((16 * first + self.groups.len() - first - 1) as u32)
    }
}

/// The index in the least score of each pixel.
#[inline(always)]
fn least_of_each<S: Simd>(simd: S, pixels: &[[u32; LANES / 2]; LANES]) -> Lanes<S> {
    let mut scores = [u32x8::splat(simd, 0); LANES];
    for (scores, pixel) in scores.iter_mut().zip(pixels) {
        *scores = u32x8::load_array_ref(simd, pixel);
    }
    // Each round halves the scores of a pixel, and puts twice the pixels in a vector.
    for vectors in [8, 4, 2] {
        for at in 0..vectors {
            let (even, odd) = scores[2 * at].deinterleave(scores[2 * at + 1]);
            scores[at] = even.min(odd);
        }
    }
    (scores[0] & 255).relaxed_narrow(scores[1] & 255).bitcast()
}
