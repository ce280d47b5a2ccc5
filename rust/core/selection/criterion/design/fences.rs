//! Wild cells: slips of the keyboard, and codes such as -9999 that stand for a missing number.
//!
//! One of them can hold nearly all of a column's variance, and so hide the rest of the column from
//! a model. They are told from a long tail by a gap: a few distinct values lie much further from
//! all the others than those lie from each other.

use super::numbers::{Extent, Numbers};
use crate::{Result, memory};

/// The gap, in ranges of the other values. A few values show their range less well, so the second
/// number over their count is added.
const LEAST_GAP: f64 = 2.0;
const CAUTION: f64 = 20.0;

/// This many distinct values may be wild, or one in so many if that is more.
const FEW_VALUES: usize = 3;
const VALUES_FOR_A_WILD_ONE: usize = 10;

/// The other values must fill this many rows, and one row in this many.
const FEWEST_ROWS: usize = 10;

/// A column has no gap if it has a cell in each of this many equal parts of its range.
const PARTS: u32 = 8;

/// The bounds of a column's credible cells.
#[derive(Clone, Copy, Debug)]
pub struct Fences {
    low: f64,
    high: f64,
    /// Whether any of the cells that they were learned from lie outside.
    pub cut_off_cells: bool,
}

impl Fences {
    pub const OPEN: Self =
        Self { low: f64::NEG_INFINITY, high: f64::INFINITY, cut_off_cells: false };

    /// A column without wild cells gets the widest fences, for the sake of new rows.
    pub fn of(numbers: &Numbers, extent: Extent) -> Result<Self> {
        if extent.low >= extent.high || extent.count < FEWEST_ROWS {
            return Ok(Self::OPEN);
        }
        if has_empty_part(numbers, extent)
            && let Some(fences) = Self::around_bulk(&distinct(numbers)?)
        {
            let [_, below, above] = fences.count_sides(numbers);
            if extent.count - below - above >= FEWEST_ROWS.max(extent.count / FEWEST_ROWS) {
                return Ok(fences);
            }
        }
        Ok(Self::around(&[extent.low, extent.high]))
    }

    fn around(sorted: &[f64]) -> Self {
        let (low, high) = (sorted[0], sorted[sorted.len() - 1]);
        let gap = (high - low) * (LEAST_GAP + CAUTION / sorted.len() as f64);
        Self { low: low - gap, high: high + gap, cut_off_cells: false }
    }

    /// Grows the shortest run of all but a few values until a gap stops it, if one does.
    fn around_bulk(sorted: &[f64]) -> Option<Self> {
        let few = (sorted.len() / VALUES_FOR_A_WILD_ONE).max(FEW_VALUES).min(sorted.len() / 2);
        let range = |run: &[f64]| run[run.len() - 1] - run[0];
        let runs = sorted.windows((sorted.len() - few).max(2));
        let mut bulk = runs.min_by(|one, other| range(one).total_cmp(&range(other)))?;
        while bulk.len() < sorted.len() {
            let fences = Self::around(bulk);
            let start = sorted.partition_point(|&value| value < fences.low);
            let inside = &sorted[start..sorted.partition_point(|&value| value <= fences.high)];
            if inside.len() == bulk.len() {
                return Some(Self { cut_off_cells: true, ..fences });
            }
            bulk = inside;
        }
        None
    }

    /// One below the fences, two above them, and otherwise zero.
    #[inline(always)]
    pub fn side(self, value: f64) -> usize {
        usize::from(value < self.low) + 2 * usize::from(value > self.high)
    }

    pub fn count_sides(self, numbers: &Numbers) -> [usize; 3] {
        let mut counts = [0; 3];
        numbers.values.iter().for_each(|&value| counts[self.side(value)] += 1);
        counts[self.side(0.0)] += numbers.zeros;
        counts
    }

    /// Makes the wild cells missing.
    pub fn blank(self, values: &mut [f64]) {
        if self.low.is_finite() || self.high.is_finite() {
            for value in values {
                *value = if (*value < self.low) | (*value > self.high) { f64::NAN } else { *value };
            }
        }
    }
}

/// The cells that are not missing, with one zero for all that are not stored.
fn known<'a>(numbers: &'a Numbers) -> impl Iterator<Item = f64> + 'a {
    let stored = numbers.values.iter().copied().filter(|value| !value.is_nan());
    (numbers.zeros > 0).then_some(0.0).into_iter().chain(stored)
}

/// Spares most columns the sorting.
fn has_empty_part(numbers: &Numbers, Extent { low, high, .. }: Extent) -> bool {
    let (scale, mut filled) = (f64::from(PARTS) / (high - low), 0_u32);
    known(numbers).all(|value| {
        filled |= 1 << (((value - low) * scale) as u32).min(PARTS - 1);
        filled != (1 << PARTS) - 1
    })
}

fn distinct(numbers: &Numbers) -> Result<Vec<f64>> {
    let mut values = memory::reserved(numbers.values.len() + 1, "a column")?;
    values.extend(known(numbers));
    values.sort_unstable_by(f64::total_cmp);
    values.dedup();
    Ok(values)
}
