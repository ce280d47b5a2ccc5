//! Entropies of partitions, in exact integer arithmetic.
//!
//! With n rows in groups of c rows each, n H = n log n − Σ c log c. The logarithm of c is the sum
//! of the rounded logarithms of its prime factors, so log(ab) = log a + log b holds exactly, and
//! entropies that are equal in mathematics are equal here, in any order of summation.

use fearless_simd::{Level, Simd, dispatch, prelude::*, u64x8};
use fearless_simd_macros::simd;

use super::partition::{Partition, VECTOR_WORDS, plane_words};
use crate::{Result, memory};

/// The most planes of a feature that are intersected with a pivot's.
pub const MOST_FEATURE_PLANES: usize = 33;

/// An entropy or an information, times the number of rows, in fixed point.
pub type Fixed = i64;

/// A partition that many features are about to be compared with.
pub struct Pivot {
    pub groups: Partition,
    pub entropy: Fixed,
    /// The group of each row. Empty if every comparison will use planes.
    codes: Vec<u32>,
}

/// Counters for comparing by rows. They are zero between comparisons.
#[derive(Default)]
pub struct Tallies {
    /// For each of the pivot's groups, its rows in the feature's current group.
    current: Vec<u32>,
    /// The same for all of the feature's earlier groups.
    earlier: Vec<u32>,
    in_current: Vec<u32>,
    in_earlier: Vec<u32>,
}

/// Computes entropies on a given number of rows.
pub struct Entropies {
    /// c log₂ c for each count c.
    weighted_logs: Vec<Fixed>,
    bits_per_unit: f64,
    words: usize,
    level: Level,
}

impl Entropies {
    pub fn new(row_count: usize, level: Level) -> Result<Self> {
        // As log₂ n < 2⁵, n log₂ n stays below 2⁶⁰.
        let scale = (1_u64 << (54 - row_count.ilog2())) as f64;
        let mut logs: Vec<Fixed> = memory::zeroed(row_count + 1, "a table of logarithms")?;
        let mut primes = Vec::new();
        for number in 2..=row_count {
            if logs[number] == 0 {
                logs[number] = (libm::log2(number as f64) * scale) as Fixed;
                primes.extend((number <= row_count / number).then_some(number));
            }
            for &prime in primes.iter().take_while(|&&prime| number * prime <= row_count) {
                logs[number * prime] = logs[number] + logs[prime];
            }
        }
        logs.iter_mut().zip(0..).for_each(|(log, count)| *log *= count);
        let bits_per_unit = 1.0 / (scale * row_count as f64);
        Ok(Self { weighted_logs: logs, bits_per_unit, words: plane_words(row_count), level })
    }

    pub fn row_count(&self) -> usize {
        self.weighted_logs.len() - 1
    }

    pub fn level(&self) -> Level {
        self.level
    }

    pub fn bits(&self, amount: Fixed) -> f64 {
        amount as f64 * self.bits_per_unit
    }

    /// H(X), equation 2.4.
    pub fn entropy(&self, variable: &Partition) -> Fixed {
        let groups = variable.sizes.iter().map(|&size| self.weighted_logs[size as usize]);
        self.weighted_logs[self.row_count()] - groups.sum::<Fixed>()
    }

    /// How many rows lie outside a feature's last group.
    pub fn listed_count(&self, feature: &Partition) -> usize {
        self.row_count() - feature.sizes[feature.len() - 1] as usize
    }

    /// Whether a feature is compared by planes, with any pivot that has them.
    pub fn uses_planes(feature: &Partition) -> bool {
        feature.planes().is_some() && feature.len() <= MOST_FEATURE_PLANES
    }

    /// Prepares a pivot for features of which all, or not all, [use planes](Self::uses_planes).
    pub fn pivot(&self, groups: Partition, all_use_planes: bool) -> Result<Pivot> {
        let groups = groups.with_planes()?;
        let by_planes = all_use_planes && groups.planes().is_some();
        let codes = if by_planes { Vec::new() } else { groups.codes()? };
        Ok(Pivot { entropy: self.entropy(&groups), groups, codes })
    }

    /// H(X, Z) of a feature and a pivot.
    #[inline]
    pub fn joint(&self, feature: &Partition, pivot: &Pivot, tallies: &mut Tallies) -> Fixed {
        match (feature.planes(), pivot.groups.planes()) {
            (Some(planes), Some(pivot_planes)) if feature.len() <= MOST_FEATURE_PLANES => {
                let feature = Planes { words: planes, sizes: &feature.sizes };
                let pivot = Planes { words: pivot_planes, sizes: &pivot.groups.sizes };
                let cells = dispatch!(self.level, simd => sum_cells(simd, self, &feature, &pivot));
                self.weighted_logs[self.row_count()] - cells
            }
            _ if feature.len() * pivot.groups.len() <= self.listed_count(feature) => {
                self.joint_by_table(feature, pivot, &mut tallies.current)
            }
            _ => self.joint_by_rows(feature, pivot, tallies),
        }
    }

    /// Fills the whole contingency table, which has no more cells than there are rows to count.
    fn joint_by_table(&self, feature: &Partition, pivot: &Pivot, counts: &mut Vec<u32>) -> Fixed {
        let width = pivot.groups.len();
        let cells = (feature.len() - 1) * width;
        counts.resize(counts.len().max(cells), 0);
        let (counts, codes) = (&mut counts[..cells], &pivot.codes[..]);
        feature.for_each_listed(|group, row| counts[group * width + codes[row] as usize] += 1);
        let mut joint = self.weighted_logs[self.row_count()];
        for (code, &size) in pivot.groups.sizes.iter().enumerate() {
            let mut left = size;
            for count in counts[code..].iter_mut().step_by(width) {
                left -= *count;
                joint -= self.weighted_logs[std::mem::take(count) as usize];
            }
            joint -= self.weighted_logs[left as usize];
        }
        joint
    }

    /// Starts from H(Z), and splits the feature's listed rows off the pivot's groups.
    fn joint_by_rows(&self, feature: &Partition, pivot: &Pivot, tallies: &mut Tallies) -> Fixed {
        for counts in [&mut tallies.current, &mut tallies.earlier] {
            counts.resize(counts.len().max(pivot.groups.len()), 0);
        }
        let logs = &self.weighted_logs;
        let mut joint = pivot.entropy;
        let mut open_group = 0;
        feature.for_each_listed(|group, row| {
            if group != open_group {
                joint -= tallies.close_group(logs);
                open_group = group;
            }
            let code = pivot.codes[row];
            if tallies.current[code as usize] == 0 {
                tallies.in_current.push(code);
            }
            tallies.current[code as usize] += 1;
        });
        joint -= tallies.close_group(logs);
        for code in tallies.in_earlier.drain(..) {
            let size = pivot.groups.sizes[code as usize];
            let left = size - std::mem::take(&mut tallies.earlier[code as usize]);
            joint += logs[size as usize] - logs[left as usize];
        }
        joint
    }
}

impl Tallies {
    /// Σ c log c over the cells of the feature's current group.
    fn close_group(&mut self, logs: &[Fixed]) -> Fixed {
        let mut sum = 0;
        for code in self.in_current.drain(..) {
            let count = std::mem::take(&mut self.current[code as usize]);
            sum += logs[count as usize];
            if self.earlier[code as usize] == 0 {
                self.in_earlier.push(code);
            }
            self.earlier[code as usize] += count;
        }
        sum
    }
}

struct Planes<'a> {
    words: &'a [u64],
    sizes: &'a [u32],
}

/// Σ c log c over the contingency table. The commonest shapes get loops of constant length.
#[simd]
fn sum_cells<S: Simd>(simd: S, table: &Entropies, feature: &Planes, pivot: &Planes) -> Fixed {
    let logs = &table.weighted_logs[..];
    match (feature.sizes.len() - 1, table.words) {
        (2, 1) => sum_cells_of::<S, 2>(simd, logs, feature, pivot, 2, 1),
        (2, 2) => sum_cells_of::<S, 2>(simd, logs, feature, pivot, 2, 2),
        (4, 1) => sum_cells_of::<S, 4>(simd, logs, feature, pivot, 4, 1),
        (4, 2) => sum_cells_of::<S, 4>(simd, logs, feature, pivot, 4, 2),
        (counted @ 0..=4, words) => {
            sum_cells_of::<S, 4>(simd, logs, feature, pivot, counted, words)
        }
        (counted, words) => {
            sum_cells_of::<S, MOST_FEATURE_PLANES>(simd, logs, feature, pivot, counted, words)
        }
    }
}

/// Counts all but the last row and column of the table, and finds those from the margins.
#[inline(always)]
fn sum_cells_of<S: Simd, const ROOM: usize>(
    simd: S,
    logs: &[Fixed],
    feature: &Planes,
    pivot: &Planes,
    counted: usize,
    words: usize,
) -> Fixed {
    let planes = &feature.words[..counted * words];
    let mut left = [0; ROOM];
    left[..counted].copy_from_slice(&feature.sizes[..counted]);
    let (&last_size, sizes) = pivot.sizes.split_last().expect("a partition has a group");
    let mut sum = 0;
    for (at, &size) in sizes.iter().enumerate() {
        let group = &pivot.words[at * words..][..words];
        let mut rest = size;
        for (plane, left) in left[..counted].iter_mut().enumerate() {
            let count = overlap(simd, &planes[plane * words..][..words], group);
            sum += logs[count as usize];
            *left -= count;
            rest -= count;
        }
        sum += logs[rest as usize];
    }
    let mut rest = last_size;
    for &count in &left[..counted] {
        sum += logs[count as usize];
        rest -= count;
    }
    sum + logs[rest as usize]
}

/// How many rows two planes share.
#[inline(always)]
fn overlap<S: Simd>(simd: S, ours: &[u64], theirs: &[u64]) -> u32 {
    if ours.len() < VECTOR_WORDS {
        return ours.iter().zip(theirs).map(|(ours, theirs)| (ours & theirs).count_ones()).sum();
    }
    let mut counts = u64x8::splat(simd, 0);
    for (ours, theirs) in ours.as_chunks().0.iter().zip(theirs.as_chunks().0) {
        let both = u64x8::load_array_ref(simd, ours) & u64x8::load_array_ref(simd, theirs);
        counts += both.count_ones();
    }
    counts.reduce_sum() as u32
}
