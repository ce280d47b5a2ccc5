//! Columns that cannot serve as features.

use super::{Table, strip_width};
use crate::{Result, Runtime, memory};

/// In fewer rows than this, a real measurement can look like a counter.
const FEWEST_COUNTED_ROWS: usize = 10;

/// What a look at all of a column's cells found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Finding {
    Usable,
    /// Every cell is the same, or every cell is missing.
    Constant,
    Infinite,
}

impl Finding {
    fn of(values: &[f64]) -> Self {
        let first = values[0];
        if values.iter().fold(false, |found, value| found | value.is_infinite()) {
            Self::Infinite
        } else if values.iter().all(|&value| value == first || (value.is_nan() && first.is_nan())) {
            Self::Constant
        } else {
            Self::Usable
        }
    }
}

impl Table<'_> {
    /// Reads every column and says what it found.
    pub fn survey(&self, runtime: &Runtime) -> Result<Vec<Finding>> {
        let width = strip_width(self.row_count);
        let cost = (self.row_count * width.min(self.column_count())) as f64;
        let strips = runtime.map_with(self.strips(|_| width), cost, Vec::new, |cells, strip| {
            if let Some(stored) =
                strip.clone().map(|it| self.mostly_zero(it)).collect::<Option<Vec<_>>>()
            {
                let finding =
                    |(_, values): (_, Vec<f64>)| Finding::of(&[&values[..], &[0.0]].concat());
                return Ok(stored.into_iter().map(finding).collect::<Vec<_>>());
            }
            if cells.len() < strip.len() * self.row_count {
                *cells = memory::zeroed(strip.len() * self.row_count, "a few columns")?;
            }
            let columns: Vec<usize> = strip.collect();
            self.read_columns(&columns, None, cells)?;
            Ok(cells.chunks_exact(self.row_count).take(columns.len()).map(Finding::of).collect())
        })?;
        Ok(strips.concat())
    }

    /// Whether a column numbers the rows: whole numbers that only rise or only fall, often by one.
    ///
    /// Gaps are allowed, as a training fold leaves them. A measurement that the rows were sorted
    /// by repeats values or takes longer steps.
    pub fn is_row_counter(&self, column: usize) -> bool {
        let (block, column) = self.locate(column);
        if block.levels.is_some() || self.row_count < FEWEST_COUNTED_ROWS {
            return false;
        }
        let cell = |row| {
            let mut value = [0.0];
            block.read_rows(column, row..row + 1, &mut value);
            value[0]
        };
        let mut previous = cell(0);
        let direction = (cell(1) - previous).signum();
        let mut unit_steps = 0;
        for row in 1..self.row_count {
            let value = cell(row);
            let step = (value - previous) * direction;
            if !(step >= 1.0 && value == value as i64 as f64) {
                return false;
            }
            unit_steps += usize::from(step == 1.0);
            previous = value;
        }
        3 * unit_steps >= self.row_count
    }
}
