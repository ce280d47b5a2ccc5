//! Binning neighbouring dense columns in one pass, in the order in which they lie in memory.
//!
//! Comparing cells with a cut gives a bit plane directly, and the difference of two such planes
//! is a level. A missing cell reaches no cut, not even one at minus infinity.

use std::ops::Range;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::cuts::Sorted;
use super::lanes::{Lane, compare, sort_columns, transpose_bits};
use super::{Binner, Binning};
use crate::selection::filter::partition::{Partition, fill_plane, plane_words};
use crate::selection::table::{Block, Tile};
use crate::{Result, memory};

/// A column with more distinct values than this is not cut, when each must be a level.
const MOST_VALUES_TO_CUT: usize = 16;

/// Cells of one column that are compared at a time.
const RUN_LENGTH: usize = 2048;

/// Tiles of 64 rows between two looks at the stop flag.
const TILES_PER_CHECK: usize = 64;

/// Columns of one dense block.
pub struct Strip<'a> {
    pub binner: &'a Binner<'a>,
    pub block: &'a Block<'a>,
    pub columns: Range<usize>,
    pub row_stride: usize,
    pub column_stride: usize,
}

/// A column on its way to a partition.
struct Draft {
    /// Its ascending cuts, among those of the strip.
    cuts: Range<usize>,
    /// All rows, then the rows that reach each cut.
    planes: Vec<u64>,
    /// How many levels it has if the cuts part all of its values, where they must.
    values: Option<usize>,
}

impl Strip<'_> {
    /// The partition of each column, or `None` where cuts cannot give each value its own level.
    pub fn bin<T: Lane>(&self) -> Result<Vec<Option<Partition>>> {
        let (cuts, mut drafts) = self.draft::<T>()?;
        let level = self.binner.runtime.simd();
        if self.block.row_major_stride().is_some() {
            dispatch!(level, simd => compare_rows(simd, self, &cuts, &mut drafts))?;
        } else {
            dispatch!(level, simd => compare_columns(simd, self, &cuts, &mut drafts))?;
        }
        Ok(dispatch!(level, simd => finish(simd, self, drafts)))
    }

    fn draft<T: Lane>(&self) -> Result<(Vec<T>, Vec<Draft>)> {
        let (rows, level) = (&self.binner.deciding_rows, self.binner.runtime.simd());
        let row_count = self.binner.row_count;
        let words = plane_words(row_count);
        let mut sample = vec![T::zeroed(); rows.len() * T::COUNT];
        let (mut cuts, mut column_cuts, mut lines) = (Vec::new(), Vec::new(), Vec::new());
        let mut drafts = Vec::with_capacity(self.columns.len());
        for first in self.columns.clone().step_by(T::COUNT) {
            let length = T::COUNT.min(self.columns.end - first);
            lines.clear();
            lines.extend(rows.iter().map(|row| row * self.row_stride + first * self.column_stride));
            let tile = Tile { lines: &lines, length, stride: self.column_stride };
            T::copy(self.block.cells, level, tile, &mut sample, T::COUNT);
            let missing = self.send_missing_last(&mut sample);
            sort_columns(level, &mut sample);
            for lane in 0..length {
                let sorted = Sorted {
                    at: |position| sample[position * T::COUNT + lane].into(),
                    len: rows.len() - missing[lane] as usize,
                    is_sample: rows.len() < row_count,
                };
                let values = self.cut(&sorted, &mut column_cuts);
                let start = cuts.len();
                cuts.extend(column_cuts.iter().filter_map(|&cut| T::reaching(cut)));
                let mut planes = memory::zeroed((1 + cuts.len() - start) * words, "bit planes")?;
                fill_plane(&mut planes, row_count);
                drafts.push(Draft { cuts: start..cuts.len(), planes, values });
            }
        }
        Ok((cuts, drafts))
    }

    /// Makes each NaN sort last, and counts them for each column.
    fn send_missing_last<T: Lane>(&self, sample: &mut [T]) -> [u32; 64] {
        let mut missing = [0; 64];
        let is_missing = |value: T| value.into().is_nan();
        if self.block.cells.are_floats() && sample.iter().fold(false, |any, &v| any | is_missing(v))
        {
            for (at, value) in
                sample.iter_mut().enumerate().filter(|(_, value)| is_missing(**value))
            {
                *value = T::HIGHEST;
                missing[at % T::COUNT] += 1;
            }
        }
        missing
    }

    /// Sets `cuts`, and returns the [`Draft::values`] to expect.
    fn cut(&self, sorted: &Sorted<impl Fn(usize) -> f64>, cuts: &mut Vec<f64>) -> Option<usize> {
        cuts.clear();
        let values = match self.binner.binning {
            Binning::Quantile => {
                sorted.cut_by_quantile(cuts);
                None
            }
            Binning::ByValue => Some(sorted.cut_by_value(MOST_VALUES_TO_CUT, cuts).unwrap_or(0)),
        };
        if self.block.cells.are_floats() {
            cuts.insert(0, f64::NEG_INFINITY);
        } else {
            cuts.iter_mut().for_each(|cut| *cut = cut.ceil());
        }
        cuts.sort_unstable_by(f64::total_cmp);
        cuts.dedup();
        values
    }
}

/// Compares 64 rows at a time, with each column in its own lane.
#[simd]
fn compare_rows<S: Simd, T: Lane>(
    simd: S,
    strip: &Strip,
    cuts: &[T],
    drafts: &mut [Draft],
) -> Result<()> {
    let (row_count, runtime) = (strip.binner.row_count, strip.binner.runtime);
    let words = plane_words(row_count);
    let pitch = drafts.len().next_multiple_of(64);
    let squares: Vec<_> = drafts.chunks(64).map(|drafts| cuts_by_lane(cuts, drafts)).collect();
    let mut values = vec![T::zeroed(); 64 * pitch];
    for word in 0..row_count.div_ceil(64) {
        if word % TILES_PER_CHECK == TILES_PER_CHECK - 1 {
            runtime.check()?;
        }
        let height = 64.min(row_count - 64 * word);
        let lines: [usize; 64] =
            std::array::from_fn(|row| (64 * word + row) * strip.row_stride + strip.columns.start);
        let tile = Tile { lines: &lines[..height], length: drafts.len(), stride: 1 };
        T::copy(strip.block.cells, runtime.simd(), tile, &mut values, pitch);
        for (square, drafts) in drafts.chunks_mut(64).enumerate() {
            for (cut, lanes) in squares[square].iter().enumerate() {
                let mut bits = [0; 64];
                compare(simd, &values[64 * square..], pitch, lanes, &mut bits[..height]);
                transpose_bits(&mut bits);
                for (draft, bits) in drafts.iter_mut().zip(bits) {
                    if let Some(word) = draft.planes.get_mut((cut + 1) * words + word) {
                        *word = bits;
                    }
                }
            }
        }
    }
    Ok(())
}

/// The first cut of each of up to 64 columns, then the second of each, and so on.
fn cuts_by_lane<T: Lane>(cuts: &[T], drafts: &[Draft]) -> Vec<[T; 64]> {
    let most = drafts.iter().map(|draft| draft.cuts.len()).max().unwrap_or(0);
    let mut lanes = vec![[T::HIGHEST; 64]; most];
    for (lane, draft) in drafts.iter().enumerate() {
        for (lanes, &cut) in lanes.iter_mut().zip(&cuts[draft.cuts.clone()]) {
            lanes[lane] = cut;
        }
    }
    lanes
}

/// Compares a run of one column at a time, with each row in its own lane.
#[simd]
fn compare_columns<S: Simd, T: Lane>(
    simd: S,
    strip: &Strip,
    cuts: &[T],
    drafts: &mut [Draft],
) -> Result<()> {
    let (row_count, runtime) = (strip.binner.row_count, strip.binner.runtime);
    let words = plane_words(row_count);
    let mut values = vec![T::zeroed(); RUN_LENGTH.min(row_count.next_multiple_of(64))];
    for top in (0..row_count).step_by(RUN_LENGTH) {
        runtime.check()?;
        let length = RUN_LENGTH.min(row_count - top);
        for (column, draft) in strip.columns.clone().zip(&mut *drafts) {
            let lines = [top * strip.row_stride + column * strip.column_stride];
            let tile = Tile { lines: &lines, length, stride: strip.row_stride };
            T::copy(strip.block.cells, runtime.simd(), tile, &mut values, length);
            for (at, &cut) in cuts[draft.cuts.clone()].iter().enumerate() {
                let out = &mut draft.planes[(at + 1) * words + top / 64..][..length.div_ceil(64)];
                compare(simd, &values, 64, &[cut; 64], out);
            }
        }
    }
    Ok(())
}

/// Turns the planes of rows that reach each cut into the planes of the levels.
#[simd]
fn finish<S: Simd>(_: S, strip: &Strip, drafts: Vec<Draft>) -> Vec<Option<Partition>> {
    let row_count = strip.binner.row_count;
    let words = plane_words(row_count);
    let mut partitions = Vec::with_capacity(drafts.len());
    for Draft { mut planes, values, .. } in drafts {
        for start in (words..planes.len()).step_by(words) {
            let (lower, higher) = planes[start - words..start + words].split_at_mut(words);
            for (lower, higher) in lower.iter_mut().zip(higher) {
                *higher &= *lower;
                *lower ^= *higher;
            }
        }
        let has_missing = strip.block.cells.are_floats() && planes[..words].iter().any(|&w| w != 0);
        let partition = Partition::from_planes(planes, words);
        let levels = values.map(|values| values + usize::from(has_missing));
        partitions.push(levels.is_none_or(|levels| levels == partition.len()).then_some(partition));
    }
    partitions
}
