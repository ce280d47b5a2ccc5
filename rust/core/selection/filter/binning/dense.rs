//! Binning neighbouring dense columns in one pass, in the order in which they lie in memory.
//!
//! Comparing cells with a cut gives a bit plane directly, and the difference of two such planes
//! is a level. A missing cell reaches no cut, not even one at minus infinity.

use std::ops::Range;

use fearless_simd::{Simd, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::cuts::{BINS, Sorted, cut_by_value};
use super::lanes::{Lane, compare, lowest_values, transpose_bits, transpose_words};
use super::sort::sort_columns;
use super::{Binner, Binning};
use crate::Result;
use crate::selection::filter::aligned::Aligned;
use crate::selection::filter::partition::{Packer, Partition, WHAT, fill_plane, plane_words};
use crate::selection::table::{Block, Tile};

/// A column with more distinct values than this is not cut, when each must be a level.
const MOST_VALUES_TO_CUT: usize = 16;

/// In a column of measurements, these first rows already show too many values to keep apart.
const GLANCED_ROWS: usize = 24;

/// Cells of one column that are compared at a time.
const RUN_LENGTH: usize = 2048;

/// Words of each plane that are gathered before they are stored: one cache line.
const STAGED_WORDS: usize = 8;

/// Columns of one dense block.
pub struct Strip<'a> {
    pub binner: &'a Binner<'a>,
    pub block: &'a Block<'a>,
    pub columns: Range<usize>,
    pub row_stride: usize,
    pub column_stride: usize,
}

/// The cuts of a strip's columns.
struct Drafts<T> {
    cuts: Vec<T>,
    columns: Vec<Draft>,
}

struct Draft {
    /// Its ascending cuts, among those of the strip.
    cuts: Range<usize>,
    /// Its place among the planes: one for its lowest level, then the rows that reach each cut.
    planes: Range<usize>,
    /// How many levels it has if the cuts part all of its values, where they must.
    values: Option<usize>,
}

impl Strip<'_> {
    /// The partition of each column, or `None` where cuts cannot give each value its own level.
    pub fn bin<T: Lane>(&self) -> Result<Vec<Option<Partition>>> {
        let mut drafts =
            Drafts { cuts: Vec::new(), columns: Vec::with_capacity(self.columns.len()) };
        let mut sample =
            Aligned::<T>::zeroed((self.binner.deciding_rows.len() + 1) * T::COUNT, WHAT)?;
        for first in self.columns.clone().step_by(T::COUNT) {
            self.cut(first..self.columns.end.min(first + T::COUNT), &mut sample, &mut drafts);
        }
        let plane_count = drafts.cuts.len() + drafts.columns.len();
        let mut packer = Packer::new(plane_count, plane_words(self.binner.row_count))?;
        let (level, planes) = (self.binner.runtime.simd(), &mut *packer.planes);
        if self.block.row_major_stride().is_some() {
            dispatch!(level, simd => compare_rows(simd, self, &drafts, planes))?;
        } else {
            dispatch!(level, simd => compare_columns(simd, self, &drafts, planes))?;
        }
        Ok(dispatch!(level, simd => finish(simd, self, &drafts.columns, packer)))
    }

    /// Finds the cuts of as many columns as fill a vector. It sorts only if one has many values.
    ///
    /// `sample` has room for the deciding rows and one more.
    fn cut<T: Lane>(&self, columns: Range<usize>, sample: &mut [T], drafts: &mut Drafts<T>) {
        let Binner { binning, row_count, deciding_rows: rows, runtime } = self.binner;
        let start = columns.start * self.column_stride;
        let lines: Vec<usize> = rows.iter().map(|row| start + row * self.row_stride).collect();
        let tile = Tile { lines: &lines, length: columns.len(), stride: self.column_stride };
        T::copy(self.block.cells, runtime.simd(), tile, sample, T::COUNT);

        let by_value = *binning == Binning::ByValue;
        let most = if by_value { MOST_VALUES_TO_CUT } else { BINS };
        let (mut values, mut cuts) =
            (Vec::with_capacity((most + 1) * T::COUNT), Vec::with_capacity(4 * most));
        let mut count_in = |height: usize| {
            lowest_values(runtime.simd(), &sample[..height * T::COUNT], most + 1, &mut values)
        };
        let all_vary =
            |counts: &[u8; 64]| counts[..columns.len()].iter().all(|&count| count as usize > most);
        let glance = (rows.len() > 4 * GLANCED_ROWS).then(|| count_in(GLANCED_ROWS));
        let counts = glance.filter(all_vary).unwrap_or_else(|| count_in(rows.len()));
        let mut missing = None;
        for (lane, count) in counts[..columns.len()].iter().map(|&count| count as usize).enumerate()
        {
            cuts.clear();
            if count <= most {
                let values = (0..count).map(|rank| values[rank * T::COUNT + lane].into());
                cut_by_value(values, rows.len() < *row_count, &mut cuts);
            } else if !by_value {
                let len =
                    rows.len() - missing.get_or_insert_with(|| self.sort(sample))[lane] as usize;
                let at = |position: usize| sample[position * T::COUNT + lane].into();
                Sorted { at, len }.cut_by_quantile(&mut cuts);
                cuts.sort_unstable_by(f64::total_cmp);
            }
            self.add_draft(&cuts, by_value.then_some(count), drafts);
        }
    }

    fn add_draft<T: Lane>(&self, cuts: &[f64], values: Option<usize>, drafts: &mut Drafts<T>) {
        let (start, are_floats) = (drafts.cuts.len(), self.block.cells.are_floats());
        drafts.cuts.extend(are_floats.then_some(T::LOWEST));
        for &cut in cuts {
            let is_whole = cut == cut as i64 as f64;
            let cut = T::reaching(if are_floats || is_whole { cut } else { cut.ceil() });
            if cut != drafts.cuts[start..].last().copied() {
                drafts.cuts.extend(cut);
            }
        }
        let cuts = start..drafts.cuts.len();
        let first = start + drafts.columns.len();
        drafts.columns.push(Draft { planes: first..first + cuts.len() + 1, cuts, values });
    }

    /// Sorts each column with its NaNs last, and counts those.
    fn sort<T: Lane>(&self, sample: &mut [T]) -> [u32; 64] {
        let mut missing = [0; 64];
        sample[self.binner.deciding_rows.len() * T::COUNT..].fill(T::HIGHEST);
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
        sort_columns(self.binner.runtime.simd(), sample);
        missing
    }
}

/// Compares 64 rows at a time, with each column in its own lane.
#[simd]
fn compare_rows<S: Simd, T: Lane>(
    simd: S,
    strip: &Strip,
    drafts: &Drafts<T>,
    planes: &mut [u64],
) -> Result<()> {
    let Drafts { cuts, columns: drafts } = drafts;
    let (row_count, runtime) = (strip.binner.row_count, strip.binner.runtime);
    let words = plane_words(row_count);
    // An odd number of cache lines, so that the rows of a tile do not evict each other.
    let pitch = ((drafts.len().next_multiple_of(64) / T::COUNT) | 1) * T::COUNT;
    let squares: Vec<_> = drafts.chunks(64).map(|drafts| cuts_by_lane(cuts, drafts)).collect();
    let mut values = Aligned::zeroed(64 * pitch, WHAT)?;
    let mut staged = vec![[[0; 64]; STAGED_WORDS]; squares.iter().map(Vec::len).sum()];
    let filled_words = row_count.div_ceil(64);
    for first_word in (0..filled_words).step_by(STAGED_WORDS) {
        runtime.check()?;
        let count = STAGED_WORDS.min(filled_words - first_word);
        for word in 0..count {
            let top = 64 * (first_word + word);
            let height = 64.min(row_count - top);
            let lines: [usize; 64] =
                std::array::from_fn(|row| (top + row) * strip.row_stride + strip.columns.start);
            let tile = Tile { lines: &lines[..height], length: drafts.len(), stride: 1 };
            T::copy(strip.block.cells, runtime.simd(), tile, &mut values, pitch);
            let mut staged = staged.iter_mut();
            for (square, cuts) in squares.iter().enumerate() {
                for (lanes, bits) in cuts.iter().zip(&mut staged) {
                    compare(simd, &values[64 * square..], pitch, lanes, &mut bits[word][..height]);
                    transpose_bits(simd, &mut bits[word]);
                }
            }
        }
        let mut staged = staged.iter();
        for (cuts, drafts) in squares.iter().zip(drafts.chunks(64)) {
            for (cut, bits) in (0..cuts.len()).zip(&mut staged) {
                store_staged(simd, bits, drafts, cut, &mut planes[first_word..], words);
            }
        }
    }
    Ok(())
}

/// Writes the words that up to 64 columns have gathered for one cut to their planes.
#[inline(always)]
fn store_staged<S: Simd>(
    simd: S,
    staged: &[[u64; 64]; STAGED_WORDS],
    drafts: &[Draft],
    cut: usize,
    planes: &mut [u64],
    words: usize,
) {
    for (eighth, drafts) in drafts.chunks(8).enumerate() {
        for (draft, line) in drafts.iter().zip(transpose_words(simd, staged, 8 * eighth)) {
            if cut >= draft.cuts.len() {
                continue;
            }
            let out = &mut planes[(draft.planes.start + cut + 1) * words..];
            // A plane is shorter than a line, or else padded to whole lines.
            if words >= STAGED_WORDS {
                line.store_slice(&mut out[..STAGED_WORDS]);
            } else {
                out.iter_mut().zip(line.to_array()).take(words).for_each(|(out, word)| *out = word);
            }
        }
    }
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
    drafts: &Drafts<T>,
    planes: &mut [u64],
) -> Result<()> {
    let Drafts { cuts, columns: drafts } = drafts;
    let (row_count, runtime) = (strip.binner.row_count, strip.binner.runtime);
    let words = plane_words(row_count);
    let mut values = Aligned::zeroed(RUN_LENGTH.min(row_count.next_multiple_of(64)), WHAT)?;
    for top in (0..row_count).step_by(RUN_LENGTH) {
        runtime.check()?;
        let length = RUN_LENGTH.min(row_count - top);
        for (column, draft) in strip.columns.clone().zip(drafts) {
            let lines = [top * strip.row_stride + column * strip.column_stride];
            let tile = Tile { lines: &lines, length, stride: strip.row_stride };
            T::copy(strip.block.cells, runtime.simd(), tile, &mut values, length);
            for (at, &cut) in cuts[draft.cuts.clone()].iter().enumerate() {
                let out = &mut planes[(draft.planes.start + at + 1) * words + top / 64..];
                compare(simd, &values, 64, &[cut; 64], &mut out[..length.div_ceil(64)]);
            }
        }
    }
    Ok(())
}

/// Turns the planes of rows that reach each cut into the planes of the levels.
#[simd]
fn finish<S: Simd>(
    _: S,
    strip: &Strip,
    drafts: &[Draft],
    mut packer: Packer,
) -> Vec<Option<Partition>> {
    let row_count = strip.binner.row_count;
    let words = plane_words(row_count);
    let mut packed = Vec::with_capacity(drafts.len());
    for Draft { planes: run, values, .. } in drafts {
        let planes = &mut packer.planes[run.start * words..run.end * words];
        fill_plane(planes, row_count);
        for lower in 0..run.len() - 1 {
            let (lower, higher) = planes[lower * words..][..2 * words].split_at_mut(words);
            for (lower, higher) in lower.iter_mut().zip(higher) {
                *higher &= *lower;
                *lower ^= *higher;
            }
        }
        let has_missing = strip.block.cells.are_floats() && planes[..words].iter().any(|&w| w != 0);
        let groups = packer.pack(run.clone());
        let is_sound =
            values.is_none_or(|values| values + usize::from(has_missing) == groups.len());
        packed.push(is_sound.then_some(groups));
    }
    let partition = packer.finish();
    packed.into_iter().map(|groups| groups.map(&partition)).collect()
}
