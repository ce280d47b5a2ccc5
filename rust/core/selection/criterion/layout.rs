//! Where each row sits while it trains a model and while it is predicted.
//!
//! Rows are sorted by class, and a row's place in that order is its *position*. Each time that a
//! row is held out it takes a *slot*. Slots go by fold, then by class, and each such segment is
//! padded to whole lines, so that a kernel sees one fold and one true class at a time. A numeric
//! target counts as one class.

use std::ops::Range;

use super::lanes::{self, Doubles, LANES};
use crate::selection::table::Target;
use crate::{Result, memory};

const NOWHERE: u32 = u32::MAX;

/// The rows of the table that train a model, and those that it then predicts.
#[derive(Clone, Debug)]
pub struct Fold {
    pub train: Vec<usize>,
    pub test: Vec<usize>,
}

/// The held-out rows of one class in one fold.
#[derive(Clone, Debug)]
pub struct Segment {
    pub class: usize,
    pub lines: Range<usize>,
    pub row_count: usize,
}

/// A fold, in positions and slots.
#[derive(Debug)]
pub struct Split {
    /// Ascending positions. Under leave-one-out these are all rows, the held-out one too.
    pub training: Vec<u32>,
    /// Where each class starts in `training`, then its length.
    pub class_starts: Vec<usize>,
    pub segments: Vec<Segment>,
    pub lines: Range<usize>,
}

impl Split {
    pub fn class_rows(&self, class: usize) -> &[u32] {
        &self.training[self.class_starts[class]..self.class_starts[class + 1]]
    }
}

#[derive(Debug)]
pub struct Layout {
    /// The table's row at each position.
    pub rows: Vec<usize>,
    pub class_count: usize,
    pub leave_one_out: bool,
    pub splits: Vec<Split>,
    /// The position in each slot. Padding repeats the segment's last row.
    pub slots: Vec<u32>,
    /// One for each slot that is not padding.
    pub present: Vec<Doubles>,
    /// A numeric target at each position; empty for classes.
    pub targets: Vec<f64>,
    /// The same in each slot.
    pub truths: Vec<Doubles>,
}

impl Layout {
    /// Lays out `rows`, which are held out one at a time unless there are `folds`.
    ///
    /// A fold keeps those of its rows that are among `rows`, and goes if a side is left empty.
    pub fn new(target: Target, rows: &[usize], folds: Option<&[Fold]>) -> Result<Self> {
        let (labels, class_count, table_rows) = match target {
            Target::Classes { labels, count } => (labels, count, labels.len()),
            Target::Numbers(values) => (&[][..], 1, values.len()),
        };
        let class_of = |row: usize| labels.get(row).map_or(0, |&label| label as usize);
        let mut bounds = vec![0; class_count + 1];
        rows.iter().for_each(|&row| bounds[class_of(row) + 1] += 1);
        (0..class_count).for_each(|class| bounds[class + 1] += bounds[class]);
        let (mut sorted, mut next) = (memory::zeroed(rows.len(), "the rows")?, bounds.clone());
        for &row in rows {
            sorted[next[class_of(row)]] = row;
            next[class_of(row)] += 1;
        }
        let mut layout = Self {
            rows: sorted,
            class_count,
            leave_one_out: folds.is_none(),
            splits: Vec::new(),
            slots: Vec::new(),
            present: Vec::new(),
            targets: Vec::new(),
            truths: Vec::new(),
        };
        match folds {
            Some(folds) => layout.add_folds(folds, table_rows, &bounds)?,
            None if rows.is_empty() => {}
            None => {
                let all: Vec<u32> = (0..rows.len() as u32).collect();
                layout.add_split(all.clone(), &all, &bounds);
            }
        }
        if let Target::Numbers(values) = target {
            layout.targets = layout.rows.iter().map(|&row| values[row]).collect();
            layout.truths = lanes::zeros(layout.line_count(), "the held-out rows")?;
            let truths = layout.slots.iter().map(|&position| layout.targets[position as usize]);
            lanes::pack(truths, &mut layout.truths);
        }
        Ok(layout)
    }

    pub fn line_count(&self) -> usize {
        self.present.len()
    }

    /// The positions in the slots of some lines.
    pub fn slots_of(&self, lines: &Range<usize>) -> &[u32] {
        &self.slots[lines.start * LANES..lines.end * LANES]
    }

    /// Each slot that is not padding, with the table's row in it.
    pub fn held_out(&self) -> impl Iterator<Item = (usize, usize)> {
        let filled = (0..self.slots.len()).filter(|&slot| lanes::cell(&self.present, slot) > 0.0);
        filled.map(|slot| (slot, self.rows[self.slots[slot] as usize]))
    }

    fn add_folds(&mut self, folds: &[Fold], table_rows: usize, bounds: &[usize]) -> Result<()> {
        let mut positions = memory::filled(NOWHERE, table_rows, "the rows")?;
        for (position, &row) in self.rows.iter().enumerate() {
            positions[row] = position as u32;
        }
        let mut counts = memory::zeroed::<u32>(self.rows.len(), "the rows")?;
        let mut place = |rows: &[usize]| -> Result<Vec<u32>> {
            let among = rows.iter().map(|&row| positions[row]).filter(|&at| at != NOWHERE);
            let total = among.map(|at| counts[at as usize] += 1).count();
            // A counting sort. Each position is written at least once, which spares a branch.
            let (mut placed, mut end) = (memory::zeroed(total + 1, "the folds")?, 0);
            for (position, count) in (0..).zip(&mut counts) {
                let count = std::mem::take(count) as usize;
                placed[end] = position;
                if count > 1 {
                    placed[end..end + count].fill(position);
                }
                end += count;
            }
            placed.truncate(total);
            Ok(placed)
        };
        for fold in folds {
            let (training, test) = (place(&fold.train)?, place(&fold.test)?);
            if !training.is_empty() && !test.is_empty() {
                self.add_split(training, &test, bounds);
            }
        }
        Ok(())
    }

    fn add_split(&mut self, training: Vec<u32>, test: &[u32], bounds: &[usize]) {
        let starts = |positions: &[u32]| -> Vec<usize> {
            let start = |&bound| positions.partition_point(|&at| (at as usize) < bound);
            bounds.iter().map(start).collect()
        };
        let first = self.line_count();
        let mut segments = Vec::new();
        for (class, ends) in starts(test).windows(2).enumerate() {
            let (rows, start) = (&test[ends[0]..ends[1]], self.line_count());
            let Some(&last) = rows.last() else { continue };
            let end = start + rows.len().div_ceil(LANES);
            self.slots.extend_from_slice(rows);
            self.slots.resize(end * LANES, last);
            self.present.resize(end, Doubles::ZERO);
            lanes::pack(rows.iter().map(|_| 1.0), &mut self.present[start..]);
            segments.push(Segment { class, lines: start..end, row_count: rows.len() });
        }
        let (class_starts, lines) = (starts(&training), first..self.line_count());
        self.splits.push(Split { training, class_starts, segments, lines });
    }
}
