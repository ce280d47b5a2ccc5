//! A discrete variable, as the groups into which it splits the rows.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::{Result, memory};

const WHAT: &str = "the binned table";

/// With more groups than this, walking the rows beats intersecting every pair of groups.
const MOST_PLANES: usize = 128;

/// 64-bit words in the widest vector.
pub const VECTOR_WORDS: usize = 8;

/// Groups of rows, none of them empty.
#[derive(Clone, Debug)]
pub struct Partition {
    pub sizes: Vec<u32>,
    pub members: Members,
}

#[derive(Clone, Debug)]
pub enum Members {
    /// For each group, one bit a row in [`plane_words`] words.
    ///
    /// Neighbouring columns share a buffer: thousands of small ones make threads wait for the heap.
    Planes(Arc<Vec<u64>>, Range<usize>),
    /// The rows of each group in turn. The last group, such as a sparse column's zeros, is left out.
    Lists(Vec<u32>),
}

/// The length of a bit plane. A long one is padded to whole vectors.
pub fn plane_words(row_count: usize) -> usize {
    let words = row_count.div_ceil(64);
    if words <= VECTOR_WORDS / 2 { words } else { words.next_multiple_of(VECTOR_WORDS) }
}

/// Makes a zeroed plane hold every row.
pub fn fill_plane(plane: &mut [u64], row_count: usize) {
    plane[..row_count / 64].fill(u64::MAX);
    if !row_count.is_multiple_of(64) {
        plane[row_count / 64] = (1 << (row_count % 64)) - 1;
    }
}

/// Moves the planes in `place` that are not empty down to `start`, and returns their sizes.
#[inline(always)]
pub fn pack_planes(
    planes: &mut [u64],
    place: Range<usize>,
    start: usize,
    words: usize,
) -> Vec<u32> {
    let mut sizes = Vec::new();
    for from in place.step_by(words) {
        let mut size = 0;
        for word in &planes[from..from + words] {
            size += word.count_ones();
        }
        if size > 0 {
            planes.copy_within(from..from + words, start + sizes.len() * words);
            sizes.push(size);
        }
    }
    sizes
}

impl Partition {
    fn from_planes(sizes: Vec<u32>, planes: Vec<u64>, words: usize) -> Self {
        Self { members: Members::Planes(Arc::new(planes), 0..sizes.len() * words), sizes }
    }

    /// Groups the rows by their codes, which are below `levels`.
    pub fn from_codes(codes: &[u32], levels: usize) -> Result<Self> {
        Self::from_entries(codes.len(), levels, 0, (0..).zip(codes.iter().copied()))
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
        let listed = entries.filter(|&(_, code)| code != last);

        let mut next = counts;
        let mut listed_count = 0;
        for (&code, &size) in order.iter().zip(&sizes) {
            next[code] = listed_count;
            listed_count += size;
        }
        let mut rows = memory::zeroed(row_count - sizes[sizes.len() - 1] as usize, WHAT)?;
        for (row, code) in listed {
            rows[next[code as usize] as usize] = row;
            next[code as usize] += 1;
        }
        let lists = Self { sizes, members: Members::Lists(rows) };
        let planes_are_small = lists.len() * plane_words(row_count) <= entry_count.max(16);
        if planes_are_small { lists.with_planes() } else { Ok(lists) }
    }

    /// The same groups as bit planes, unless there are too many.
    pub fn with_planes(self) -> Result<Self> {
        if self.planes().is_some() || self.len() > MOST_PLANES {
            return Ok(self);
        }
        let words = plane_words(self.row_count());
        let mut planes: Vec<u64> = memory::zeroed(self.len() * words, WHAT)?;
        let (listed, last) = planes.split_at_mut((self.len() - 1) * words);
        fill_plane(last, self.row_count());
        self.for_each_listed(|group, row| {
            listed[group * words + row / 64] |= 1 << (row % 64);
            last[row / 64] ^= 1 << (row % 64);
        });
        Ok(Self::from_planes(self.sizes, planes, words))
    }

    /// How many groups there are.
    pub fn len(&self) -> usize {
        self.sizes.len()
    }

    pub fn row_count(&self) -> usize {
        self.sizes.iter().sum::<u32>() as usize
    }

    pub fn planes(&self) -> Option<&[u64]> {
        match &self.members {
            Members::Planes(planes, place) => Some(&planes[place.clone()]),
            Members::Lists(_) => None,
        }
    }

    /// Visits `(group, row)`, group by group, for all groups but the last.
    #[inline(always)]
    pub fn for_each_listed(&self, mut visit: impl FnMut(usize, usize)) {
        match &self.members {
            Members::Lists(rows) => {
                let mut rows = rows.iter();
                for (group, &size) in self.sizes.iter().enumerate() {
                    rows.by_ref().take(size as usize).for_each(|&row| visit(group, row as usize));
                }
            }
            Members::Planes(planes, place) => {
                let planes = planes[place.clone()].chunks_exact(place.len() / self.len());
                for (group, plane) in planes.take(self.len() - 1).enumerate() {
                    for (at, mut word) in plane.iter().copied().enumerate() {
                        while word != 0 {
                            visit(group, at * 64 + word.trailing_zeros() as usize);
                            word &= word - 1;
                        }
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
    pub fn product(&self, other: &Self) -> Result<Self> {
        if let (Some(ours), Some(theirs)) = (self.planes(), other.planes())
            && self.len() * other.len() <= MOST_PLANES
        {
            let words = ours.len() / self.len();
            let mut planes = memory::reserved(ours.len() * other.len(), WHAT)?;
            for ours in ours.chunks_exact(words) {
                for theirs in theirs.chunks_exact(words) {
                    planes.extend(ours.iter().zip(theirs).map(|(ours, theirs)| ours & theirs));
                }
            }
            let sizes = pack_planes(&mut planes, 0..ours.len() * other.len(), 0, words);
            return Ok(Self::from_planes(sizes, planes, words));
        }
        let mut codes = self.codes()?;
        let mut pairs = FxHashMap::default();
        for (code, theirs) in codes.iter_mut().zip(other.codes()?) {
            let unused = pairs.len() as u32;
            *code = *pairs.entry((*code, theirs)).or_insert(unused);
        }
        Self::from_codes(&codes, pairs.len())
    }

    /// The same variable on some of the rows.
    pub fn restrict(&self, rows: &[usize]) -> Result<Self> {
        let codes = self.codes()?;
        Self::from_codes(&rows.iter().map(|&row| codes[row]).collect::<Vec<_>>(), self.len())
    }
}
