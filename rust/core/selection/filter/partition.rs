//! A discrete variable, as the groups into which it splits the rows.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use fearless_simd::{Level, Simd, dispatch, prelude::*, u8x64};
use fearless_simd_macros::simd;

use super::aligned::Aligned;
use crate::lanes::set_bits;
use crate::{Result, memory};

pub const WHAT: &str = "the binned table";

/// With more groups than this, walking the rows beats intersecting every pair of groups: for a
/// feature, and for the variable that features are compared with.
pub const MOST_FEATURE_PLANES: usize = 33;
const MOST_PLANES: usize = 128;

/// With this many levels, a variable also keeps its codes as bytes.
const BYTE_LEVELS: RangeInclusive<usize> = 17..=256;

/// 64-bit words in the widest vector.
pub const VECTOR_WORDS: usize = 8;

/// Groups of rows, none of them empty.
#[derive(Clone, Debug)]
pub struct Partition {
    /// Neighbouring columns share one: thousands of small buffers cost more than filling them.
    store: Arc<Store>,
    groups: Range<usize>,
}

#[derive(Debug)]
struct Store {
    sizes: Vec<u32>,
    members: Members,
    /// A code for each row, if there are many groups and a byte can tell them apart.
    bytes: Vec<u8>,
}

#[derive(Debug)]
enum Members {
    /// For each group, one bit a row in this many words.
    Planes(Aligned<u64>, usize),
    /// The rows of each group in turn. The last group, such as a sparse column's zeros, is left out.
    Lists(Vec<u32>),
}

/// The length of a bit plane. It is 1, 2 or 4 words, or else whole vectors.
pub fn plane_words(row_count: usize) -> usize {
    let words = row_count.div_ceil(64);
    if words <= VECTOR_WORDS / 2 {
        words.next_power_of_two()
    } else {
        words.next_multiple_of(VECTOR_WORDS)
    }
}

/// Makes a zeroed plane hold every row.
#[inline(always)]
pub fn fill_plane(plane: &mut [u64], row_count: usize) {
    plane[..row_count / 64].fill(u64::MAX);
    if !row_count.is_multiple_of(64) {
        plane[row_count / 64] = (1 << (row_count % 64)) - 1;
    }
}

/// Makes partitions from runs of planes, by dropping the planes that are empty.
pub struct Packer {
    pub planes: Aligned<u64>,
    words: usize,
    sizes: Vec<u32>,
}

impl Packer {
    pub fn new(plane_count: usize, words: usize) -> Result<Self> {
        let planes = Aligned::zeroed(plane_count * words, WHAT)?;
        Ok(Self { planes, words, sizes: Vec::with_capacity(plane_count) })
    }

    /// Packs the next run of planes, and returns its groups.
    #[inline(always)]
    pub fn pack(&mut self, run: Range<usize>) -> Range<usize> {
        let (first, words, planes) = (self.sizes.len(), self.words, &mut *self.planes);
        for plane in run {
            let mut size = 0;
            for word in &planes[plane * words..][..words] {
                size += word.count_ones();
            }
            if size > 0 && plane > self.sizes.len() {
                planes.copy_within(plane * words..(plane + 1) * words, self.sizes.len() * words);
            }
            self.sizes.extend((size > 0).then_some(size));
        }
        first..self.sizes.len()
    }

    /// What turns the groups of a run into its partition.
    pub fn finish(self) -> impl Fn(Range<usize>) -> Partition {
        let members = Members::Planes(self.planes, self.words);
        let store = Arc::new(Store { sizes: self.sizes, members, bytes: Vec::new() });
        move |groups| Partition { store: Arc::clone(&store), groups }
    }

    #[inline(always)]
    fn into_partition(mut self) -> Partition {
        let groups = self.pack(0..self.planes.len() / self.words);
        self.finish()(groups)
    }
}

impl Partition {
    fn new(sizes: Vec<u32>, members: Members) -> Self {
        Self {
            groups: 0..sizes.len(),
            store: Arc::new(Store { sizes, members, bytes: Vec::new() }),
        }
    }

    /// Groups the rows by their codes, which are below `levels`.
    pub fn from_codes(codes: &[u32], levels: usize, level: Level) -> Result<Self> {
        let mut partition = if levels > MOST_FEATURE_PLANES {
            Self::from_entries(codes.len(), levels, 0, (0..).zip(codes.iter().copied()))?
        } else {
            let packer = Packer::new(levels, plane_words(codes.len()))?;
            dispatch!(level, simd => match_codes(simd, codes, packer))
        };
        if let (true, Some(store)) =
            (BYTE_LEVELS.contains(&levels), Arc::get_mut(&mut partition.store))
        {
            store.bytes = memory::reserved(codes.len(), WHAT)?;
            store.bytes.extend(codes.iter().map(|&code| code as u8));
        }
        Ok(partition)
    }

    /// Groups rows by `(row, code)` entries. Rows without an entry have the code `rest`.
    pub fn from_entries(
        row_count: usize,
        levels: usize,
        rest: u32,
        entries: impl Iterator<Item = (u32, u32)> + Clone,
    ) -> Result<Self> {
        let mut counts: Vec<u32> = memory::zeroed(levels, WHAT)?;
        let mut entry_count = 0;
        for (_, code) in entries.clone() {
            counts[code as usize] += 1;
            entry_count += 1;
        }
        counts[rest as usize] += (row_count - entry_count) as u32;
        let codes = (0..levels).filter(|&code| code != rest as usize).chain([rest as usize]);
        let order: Vec<usize> = codes.filter(|&code| counts[code] > 0).collect();
        let sizes: Vec<u32> = order.iter().map(|&code| counts[code]).collect();
        let last = order[order.len() - 1] as u32;

        let mut next = counts;
        let mut listed_count = 0;
        for (&code, &size) in order.iter().zip(&sizes) {
            next[code] = listed_count;
            listed_count += size;
        }
        let mut rows = memory::zeroed(row_count - sizes[sizes.len() - 1] as usize, WHAT)?;
        for (row, code) in entries.filter(|&(_, code)| code != last) {
            rows[next[code as usize] as usize] = row;
            next[code as usize] += 1;
        }
        let lists = Self::new(sizes, Members::Lists(rows));
        let planes_pay = lists.len() <= MOST_FEATURE_PLANES
            && lists.len() * plane_words(row_count) <= entry_count.max(16);
        if planes_pay { lists.with_planes() } else { Ok(lists) }
    }

    /// The same groups as bit planes, unless there are too many.
    pub fn with_planes(self) -> Result<Self> {
        if self.planes().is_some() || self.len() > MOST_PLANES {
            return Ok(self);
        }
        let words = plane_words(self.row_count());
        let mut planes = Aligned::zeroed(self.len() * words, WHAT)?;
        let (listed, last) = planes.split_at_mut((self.len() - 1) * words);
        fill_plane(last, self.row_count());
        self.for_each_listed(|group, row| {
            listed[group * words + row / 64] |= 1 << (row % 64);
            last[row / 64] ^= 1 << (row % 64);
        });
        Ok(Self::new(self.sizes().to_vec(), Members::Planes(planes, words)))
    }

    /// How many groups there are.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.groups.end - self.groups.start
    }

    #[inline(always)]
    pub fn sizes(&self) -> &[u32] {
        &self.store.sizes[self.groups.clone()]
    }

    pub fn row_count(&self) -> usize {
        self.sizes().iter().sum::<u32>() as usize
    }

    #[inline(always)]
    pub fn planes(&self) -> Option<&[u64]> {
        let Members::Planes(planes, words) = &self.store.members else { return None };
        Some(&planes[self.groups.start * words..self.groups.end * words])
    }

    /// A byte for each row that is the same just where the group is, if those were kept.
    #[inline(always)]
    pub fn bytes(&self) -> Option<&[u8]> {
        (!self.store.bytes.is_empty()).then_some(&self.store.bytes)
    }

    /// Visits `(group, row)`, group by group, for all groups but the last.
    #[inline(always)]
    pub fn for_each_listed(&self, mut visit: impl FnMut(usize, usize)) {
        let mut start = 0;
        for (group, &size) in self.sizes()[..self.len() - 1].iter().enumerate() {
            match &self.store.members {
                Members::Lists(rows) => {
                    rows[start..][..size as usize]
                        .iter()
                        .for_each(|&row| visit(group, row as usize));
                    start += size as usize;
                }
                Members::Planes(planes, words) => {
                    let plane = &planes[(self.groups.start + group) * words..][..*words];
                    for (at, &word) in plane.iter().enumerate() {
                        set_bits(word).for_each(|bit| visit(group, at * 64 + bit));
                    }
                }
            }
        }
    }

    /// The group of each row.
    pub fn codes(&self) -> Result<Vec<u32>> {
        let mut codes = memory::filled(self.len() as u32 - 1, self.row_count(), WHAT)?;
        self.for_each_listed(|group, row| codes[row] = group as u32);
        Ok(codes)
    }

    /// The groups of rows that agree in both variables.
    pub fn product(&self, other: &Self, level: Level) -> Result<Self> {
        let pair_count = self.len() * other.len();
        if let (Some(ours), Some(theirs), ..=MOST_PLANES) =
            (self.planes(), other.planes(), pair_count)
        {
            let packer = Packer::new(pair_count, ours.len() / self.len())?;
            return Ok(dispatch!(level, simd => intersect(simd, ours, theirs, packer)));
        }
        // Our last group keeps the other's codes. Each earlier one takes new codes as it meets them.
        let (mut codes, mut levels) = (other.codes()?, other.len() as u32);
        let mut latest = memory::filled((u32::MAX, 0), other.len(), WHAT)?;
        self.for_each_listed(|group, row| {
            let (met_by, code) = &mut latest[codes[row] as usize];
            if *met_by != group as u32 {
                (*met_by, *code, levels) = (group as u32, levels, levels + 1);
            }
            codes[row] = *code;
        });
        Self::from_codes(&codes, levels as usize, level)
    }

    /// The same variable on some of the rows.
    pub fn restrict(&self, rows: &[usize], level: Level) -> Result<Self> {
        let codes = self.codes()?;
        Self::from_codes(&Vec::from_iter(rows.iter().map(|&row| codes[row])), self.len(), level)
    }
}

/// Gives each code a plane of the rows that have it.
#[simd]
fn match_codes<S: Simd>(simd: S, codes: &[u32], mut packer: Packer) -> Partition {
    for (word, codes) in codes.chunks(64).enumerate() {
        let mut bytes = [u8::MAX; 64];
        bytes.iter_mut().zip(codes).for_each(|(byte, &code)| *byte = code as u8);
        let bytes = u8x64::load_array(simd, bytes);
        for (out, code) in packer.planes[word..].iter_mut().step_by(packer.words).zip(0..) {
            *out = bytes.simd_eq(u8x64::splat(simd, code)).to_bitmask();
        }
    }
    packer.into_partition()
}

/// Gives each pair of planes a plane of the rows that are in both.
#[simd]
fn intersect<S: Simd>(_: S, ours: &[u64], theirs: &[u64], mut packer: Packer) -> Partition {
    let words = packer.words;
    for (ours, out) in ours.chunks_exact(words).zip(packer.planes.chunks_exact_mut(theirs.len())) {
        for (theirs, out) in theirs.chunks_exact(words).zip(out.chunks_exact_mut(words)) {
            for ((out, ours), theirs) in out.iter_mut().zip(ours).zip(theirs) {
                *out = ours & theirs;
            }
        }
    }
    packer.into_partition()
}
