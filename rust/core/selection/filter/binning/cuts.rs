//! Where to cut a column of numbers into levels.
//!
//! A level starts at a cut: a number's level is the count of cuts that it reaches. The cuts follow
//! from ranks alone and favour neither direction, so a column, any increasing function of it and
//! its negation all split the rows in the same way.

use rand::RngExt;

use crate::random;

/// The number of quantile bins. It is odd, so that ties can lean towards a middle bin.
pub const BINS: usize = 5;

/// Up to this many rows, the cuts are taken from all of them. Beyond it, from a sample.
const MOST_SORTED_ROWS: usize = 4096;
const SAMPLED_ROWS: usize = 2048;

/// The ascending rows that decide the cuts: all, or one from each of many equal stretches.
pub fn deciding_rows(row_count: usize) -> Vec<usize> {
    if row_count <= MOST_SORTED_ROWS {
        return (0..row_count).collect();
    }
    let mut random = random::bulk_stream(0, 0);
    let start = |stretch| (stretch as u64 * row_count as u64 / SAMPLED_ROWS as u64) as usize;
    (0..SAMPLED_ROWS).map(|at| random.random_range(start(at)..start(at + 1))).collect()
}

/// Whether a row is one of the `deciding` rows of a table of `row_count`.
pub fn decides(deciding: &[usize], row_count: usize, row: usize) -> bool {
    let stretch = ((row as u64 + 1) * deciding.len() as u64 - 1) / row_count as u64;
    deciding[stretch as usize] == row
}

/// Appends cuts that give each of the ascending distinct `values` a level.
///
/// If they come from a sample, the numbers between them get levels too.
pub fn cut_by_value(values: impl Iterator<Item = f64>, is_sample: bool, cuts: &mut Vec<f64>) {
    if is_sample {
        cuts.extend(values.flat_map(|value| [value, value.next_up()]));
    } else {
        cuts.extend(values.skip(1));
    }
}

/// The ascending numbers of a column at its [`deciding_rows`], without the missing ones.
pub struct Sorted<F: Fn(usize) -> f64> {
    pub at: F,
    pub len: usize,
}

impl<F: Fn(usize) -> f64> Sorted<F> {
    /// The distinct numbers.
    pub fn values(&self) -> impl Iterator<Item = f64> {
        let next = |&start: &usize| {
            let value = (self.at)(start);
            Some(self.count_while(start, |other| other <= value)).filter(|&end| end < self.len)
        };
        std::iter::successors((self.len > 0).then_some(0), next).map(&self.at)
    }

    /// Appends cuts for quantile bins, in any order. A value that overfills a bin stands alone.
    ///
    /// There must be more distinct numbers than bins.
    pub fn cut_by_quantile(&self, cuts: &mut Vec<f64>) {
        for bin in 1..BINS {
            let value = (self.at)(bin * self.len / BINS);
            let start = self.count_while(0, |other| other < value);
            let end = self.count_while(start, |other| other <= value);
            if (end - start) * BINS > self.len {
                cuts.extend([value, value.next_up()]);
                continue;
            }
            // The tied rows go where their middle rank falls.
            let is_lower_half = 2 * bin < BINS;
            let goes_up = (start + end) * BINS + usize::from(is_lower_half) > 2 * bin * self.len;
            let first_above = if goes_up { start } else { end };
            // Unsampled numbers between two sampled ones go towards the middle too.
            cuts.push(if is_lower_half {
                (self.at)(first_above - 1).next_up()
            } else {
                (self.at)(first_above)
            });
        }
    }

    /// The first position from `start` on whose value fails `holds`.
    fn count_while(&self, mut start: usize, holds: impl Fn(f64) -> bool) -> usize {
        let mut span = self.len - start;
        while span > 1 {
            let half = span / 2;
            start += half * usize::from(holds((self.at)(start + half - 1)));
            span -= half;
        }
        start + usize::from(holds((self.at)(start)))
    }
}
