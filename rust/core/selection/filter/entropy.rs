//! Entropies of partitions, in exact integer arithmetic.
//!
//! With n rows in groups of c rows each, n H = n log n − Σ c log c. Up to 2¹⁶, the logarithm of c
//! is the sum of the rounded logarithms of its prime factors. So log(ab) = log a + log b holds
//! exactly, and entropies that are equal in mathematics are equal here, in any order of summation.

use fearless_simd::{Level, Simd, dispatch, prelude::*, u64x8};
use fearless_simd_macros::simd;

use super::partition::{MOST_FEATURE_PLANES, Partition, VECTOR_WORDS, plane_words};
use crate::Result;

/// Larger counts are rarely looked up twice, and their logarithms are worked out as they come.
const MOST_TABULATED: usize = 1 << 16;

/// A larger contingency table is filled sooner from bytes than from planes.
const MOST_INTERSECTED_CELLS: usize = 400;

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
    row_count: usize,
    /// c log₂ c for each small count c, and for all the rows.
    weighted_logs: Vec<Fixed>,
    whole: Fixed,
    /// One bit for one row.
    unit: f64,
    bits_per_unit: f64,
    words: usize,
    level: Level,
}

impl Entropies {
    pub fn new(row_count: usize, level: Level) -> Self {
        // As log₂ n < 2⁵, n log₂ n stays below 2⁶⁰.
        let unit = (1_u64 << (54 - row_count.ilog2())) as f64;
        let most = row_count.min(MOST_TABULATED);
        let (mut logs, mut primes) = (vec![0; most + 1], Vec::new());
        for number in 2..=most {
            if logs[number] == 0 {
                logs[number] = fixed_log(number, unit);
                primes.extend((number <= most / number).then_some(number));
            }
            for &prime in primes.iter().take_while(|&&prime| number * prime <= most) {
                logs[number * prime] = logs[number] + logs[prime];
            }
        }
        logs.iter_mut().zip(0..).for_each(|(log, count)| *log *= count);
        let whole = logs.get(row_count).copied();
        Self {
            row_count,
            whole: whole.unwrap_or_else(|| row_count as Fixed * fixed_log(row_count, unit)),
            weighted_logs: logs,
            unit,
            bits_per_unit: 1.0 / (unit * row_count as f64),
            words: plane_words(row_count),
            level,
        }
    }

    /// c log₂ c.
    #[inline(always)]
    fn weighted_log(&self, count: u32) -> Fixed {
        match self.weighted_logs.get(count as usize) {
            Some(&tabulated) => tabulated,
            None => Fixed::from(count) * fixed_log(count as usize, self.unit),
        }
    }

    pub fn row_count(&self) -> usize {
        self.row_count
    }

    pub fn level(&self) -> Level {
        self.level
    }

    pub fn bits(&self, amount: Fixed) -> f64 {
        amount as f64 * self.bits_per_unit
    }

    /// H(X), equation 2.4.
    pub fn entropy(&self, variable: &Partition) -> Fixed {
        let groups = variable.sizes().iter().map(|&size| self.weighted_log(size));
        self.whole - groups.sum::<Fixed>()
    }

    /// How many rows lie outside a feature's last group.
    pub fn listed_count(&self, feature: &Partition) -> usize {
        self.row_count() - feature.sizes()[feature.len() - 1] as usize
    }

    /// Prepares a pivot for features that have only planes, or not.
    pub fn pivot(&self, groups: Partition, only_planes: bool) -> Result<Pivot> {
        let groups = groups.with_planes()?;
        let by_planes = only_planes && groups.planes().is_some();
        let codes = if by_planes { Vec::new() } else { groups.codes()? };
        Ok(Pivot { entropy: self.entropy(&groups), groups, codes })
    }

    /// H(X, Z) of a feature and a pivot.
    #[inline]
    pub fn joint(&self, feature: &Partition, pivot: &Pivot, tallies: &mut Tallies) -> Fixed {
        if let Some(bytes) = feature.bytes()
            && (feature.planes().is_none()
                || feature.len() * pivot.groups.len() > MOST_INTERSECTED_CELLS)
            && 64 * pivot.groups.len() <= self.row_count
            && 2 * self.listed_count(feature) > self.row_count
        {
            return self.joint_by_bytes(bytes, pivot, &mut tallies.current);
        }
        match (feature.planes(), pivot.groups.planes()) {
            (Some(planes), Some(pivot_planes)) => {
                let feature = Planes { words: planes, sizes: feature.sizes() };
                let pivot = Planes { words: pivot_planes, sizes: pivot.groups.sizes() };
                let cells = dispatch!(self.level, simd => sum_cells(simd, self, &feature, &pivot));
                self.whole - cells
            }
            _ if feature.len() * pivot.groups.len() <= self.listed_count(feature) => {
                self.joint_by_table(feature, pivot, &mut tallies.current)
            }
            _ => self.joint_by_rows(feature, pivot, tallies),
        }
    }

    /// Fills a contingency table with a line for each of the pivot's groups, in the order of the rows.
    fn joint_by_bytes(&self, bytes: &[u8], pivot: &Pivot, counts: &mut Vec<u32>) -> Fixed {
        // An odd number of cache lines, so that the used part of each does not evict the others.
        const PITCH: usize = 256 + 16;
        counts.resize(counts.len().max(pivot.groups.len() * PITCH), 0);
        let lines = &mut counts.as_chunks_mut::<PITCH>().0[..pivot.groups.len()];
        for (&byte, &code) in bytes.iter().zip(&pivot.codes) {
            lines[code as usize][usize::from(byte)] += 1;
        }
        let used = usize::from(bytes.iter().fold(0, |most, &byte| byte.max(most))) + 1;
        let cells = lines.iter_mut().flat_map(|line| &mut line[..used]);
        self.whole - cells.map(|count| self.weighted_log(std::mem::take(count))).sum::<Fixed>()
    }

    /// Fills the whole contingency table, which has no more cells than there are rows to count.
    fn joint_by_table(&self, feature: &Partition, pivot: &Pivot, counts: &mut Vec<u32>) -> Fixed {
        let width = pivot.groups.len();
        let cells = (feature.len() - 1) * width;
        counts.resize(counts.len().max(cells), 0);
        let (counts, codes) = (&mut counts[..cells], &pivot.codes[..]);
        feature.for_each_listed(|group, row| counts[group * width + codes[row] as usize] += 1);
        let mut joint = self.whole;
        for (code, &size) in pivot.groups.sizes().iter().enumerate() {
            let mut left = size;
            for count in counts[code..].iter_mut().step_by(width) {
                left -= *count;
                joint -= self.weighted_log(std::mem::take(count));
            }
            joint -= self.weighted_log(left);
        }
        joint
    }

    /// Starts from H(Z), and splits the feature's listed rows off the pivot's groups.
    fn joint_by_rows(&self, feature: &Partition, pivot: &Pivot, tallies: &mut Tallies) -> Fixed {
        for counts in [&mut tallies.current, &mut tallies.earlier] {
            counts.resize(counts.len().max(pivot.groups.len()), 0);
        }
        let mut joint = pivot.entropy;
        let mut open_group = 0;
        feature.for_each_listed(|group, row| {
            if group != open_group {
                joint -= tallies.close_group(self);
                open_group = group;
            }
            let code = pivot.codes[row];
            if tallies.current[code as usize] == 0 {
                tallies.in_current.push(code);
            }
            tallies.current[code as usize] += 1;
        });
        joint -= tallies.close_group(self);
        for code in tallies.in_earlier.drain(..) {
            let size = pivot.groups.sizes()[code as usize];
            let left = size - std::mem::take(&mut tallies.earlier[code as usize]);
            joint += self.weighted_log(size) - self.weighted_log(left);
        }
        joint
    }
}

#[cold]
fn fixed_log(number: usize, unit: f64) -> Fixed {
    (libm::log2(number as f64) * unit) as Fixed
}

impl Tallies {
    /// Σ c log c over the cells of the feature's current group.
    fn close_group(&mut self, table: &Entropies) -> Fixed {
        let mut sum = 0;
        for code in self.in_current.drain(..) {
            let count = std::mem::take(&mut self.current[code as usize]);
            sum += table.weighted_log(count);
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
    match table.words {
        1 => sum_cells_in(simd, table, feature, pivot, 1),
        2 => sum_cells_in(simd, table, feature, pivot, 2),
        4 => sum_cells_in(simd, table, feature, pivot, 4),
        words => sum_cells_in(simd, table, feature, pivot, words.max(VECTOR_WORDS)),
    }
}

#[inline(always)]
fn sum_cells_in<S: Simd>(
    simd: S,
    table: &Entropies,
    feature: &Planes,
    pivot: &Planes,
    words: usize,
) -> Fixed {
    match feature.sizes.len() - 1 {
        1 => sum_cells_of::<S, 1>(simd, table, feature, pivot, 1, words),
        2 => sum_cells_of::<S, 2>(simd, table, feature, pivot, 2, words),
        4 => sum_cells_of::<S, 4>(simd, table, feature, pivot, 4, words),
        counted => {
            sum_cells_of::<S, MOST_FEATURE_PLANES>(simd, table, feature, pivot, counted, words)
        }
    }
}

/// Counts all but the last row and column of the table, and finds those from the margins.
#[inline(always)]
fn sum_cells_of<S: Simd, const ROOM: usize>(
    simd: S,
    table: &Entropies,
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
        for pair in 0..counted.div_ceil(2) {
            let (first, second) = (2 * pair, (2 * pair + 1).min(counted - 1));
            let both = [&planes[first * words..][..words], &planes[second * words..][..words]];
            let mut counts = overlaps(simd, both, group);
            counts[1] *= u32::from(second > first);
            sum += table.weighted_log(counts[0]) + table.weighted_log(counts[1]);
            left[first] -= counts[0];
            left[second] -= counts[1];
            rest -= counts[0] + counts[1];
        }
        sum += table.weighted_log(rest);
    }
    let mut rest = last_size;
    for &count in &left[..counted] {
        sum += table.weighted_log(count);
        rest -= count;
    }
    sum + table.weighted_log(rest)
}

/// How many rows each of two planes shares with a group. One sum across the lanes serves both.
#[inline(always)]
fn overlaps<S: Simd>(simd: S, planes: [&[u64]; 2], group: &[u64]) -> [u32; 2] {
    if group.len() < VECTOR_WORDS {
        let mut counts = [0; 2];
        for ((first, second), group) in planes[0].iter().zip(planes[1]).zip(group) {
            counts[0] += (first & group).count_ones();
            counts[1] += (second & group).count_ones();
        }
        return counts;
    }
    let mut counts = [u64x8::splat(simd, 0); 2];
    let pairs = planes[0].as_chunks().0.iter().zip(planes[1].as_chunks().0);
    for ((first, second), group) in pairs.zip(group.as_chunks().0) {
        let group = u64x8::load_array_ref(simd, group);
        counts[0] += (u64x8::load_array_ref(simd, first) & group).count_ones();
        counts[1] += (u64x8::load_array_ref(simd, second) & group).count_ones();
    }
    let both = (counts[0] | (counts[1] << 32)).reduce_sum();
    [both as u32, (both >> 32) as u32]
}
