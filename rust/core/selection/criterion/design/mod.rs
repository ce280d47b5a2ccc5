//! What is learned from each column without labels: its mean, its spread or its common levels.

mod fences;
mod numbers;

use std::cmp::Reverse;
use std::ops::Range;

use fearless_simd::Level;

use self::fences::Fences;
pub use self::numbers::Spread;
use self::numbers::{Extent, Numbers};
use crate::selection::table::{Table, strip_width};
use crate::{Result, Runtime, ensure, memory};

/// A linear model gives the commonest categories a level each and pools the rest.
const MOST_LEVELS: usize = 32;

/// Fewer wild cells than this are too few to learn anything from.
const FEWEST_MARKED: usize = 3;

/// The columns that the models see, feature by feature.
pub struct Design {
    pub columns: Vec<Column>,
    /// The first column of each feature, then the number of columns.
    starts: Vec<usize>,
}

/// A column of the table, and how it is read.
#[derive(Clone, Debug)]
pub struct Column {
    pub source: usize,
    kind: Kind,
}

#[derive(Clone, Debug)]
enum Kind {
    /// Cells outside the fences are read as missing.
    Numbers(Spread, Fences),
    Categories(Levels),
    /// The side of the fences that each number lies on, as a category. With it, reading the wild
    /// cells as missing loses nothing that they say of the target.
    Sides(Levels, Fences),
}

/// The indicator column that each category sets, counted from one. The commonest sets none.
#[derive(Clone, Debug)]
pub struct Levels {
    pub indicators: Vec<u8>,
    pub indicator_count: usize,
}

impl Design {
    /// Describes the columns of `features` by the first `known_rows` rows of the table.
    pub fn new(
        table: &Table,
        features: &[Vec<usize>],
        (known_rows, robust): (usize, bool),
        runtime: &Runtime,
    ) -> Result<Self> {
        let sources = features.concat();
        ensure!(sources.iter().all(|&it| it < table.column_count()), "X has no such column");
        let describer = Describer { table, known_rows, robust, level: runtime.simd() };
        let width = strip_width(table.row_count());
        let cost = (2 * width * (table.row_count() + 50)) as f64;
        let strips = runtime.map_with(sources.chunks(width), cost, Vec::new, |cells, strip| {
            describer.strip(strip, cells)
        })?;
        let mut columns = memory::reserved(strips.iter().map(Vec::len).sum(), "the columns")?;
        columns.extend(strips.into_iter().flatten());
        let (mut starts, mut end) = (vec![0], 0);
        for feature in features {
            for _ in feature {
                let next = columns.get(end + 1);
                end +=
                    if matches!(next, Some(Column { kind: Kind::Sides(..), .. })) { 2 } else { 1 };
            }
            starts.push(end);
        }
        Ok(Self { columns, starts })
    }

    pub fn columns_of(&self, feature: usize) -> Range<usize> {
        self.starts[feature]..self.starts[feature + 1]
    }
}

/// Whether a robust model would read any cell of a table differently.
pub fn has_wild_cells(table: &Table, runtime: &Runtime) -> Result<bool> {
    let features = [(0..table.column_count()).collect()];
    let design = Design::new(table, &features, (table.row_count(), true), runtime)?;
    let has_some =
        |it: &Column| matches!(it.kind, Kind::Numbers(_, fences) if fences.cut_off_cells);
    Ok(design.columns.iter().any(has_some))
}

impl Column {
    /// Its categories, unless it holds numbers.
    pub fn levels(&self) -> Option<&Levels> {
        match &self.kind {
            Kind::Numbers(..) => None,
            Kind::Categories(levels) | Kind::Sides(levels, _) => Some(levels),
        }
    }

    /// The standard deviation in the column's own units; zero for categories.
    pub fn deviation(&self) -> f64 {
        if let Kind::Numbers(spread, _) = self.kind { spread.deviation() } else { 0.0 }
    }

    /// Turns the table's cells into centred numbers, or into the codes of categories.
    pub fn convert(&self, level: Level, cells: &mut [f64], standardize: bool) {
        match self.kind {
            Kind::Numbers(spread, fences) => {
                fences.blank(cells);
                spread.apply(level, cells, standardize);
            }
            Kind::Categories(_) => {}
            Kind::Sides(_, fences) => cells.iter_mut().for_each(|it| *it = fences.side(*it) as f64),
        }
    }
}

impl Levels {
    fn of(counts: &[usize]) -> Self {
        let mut seen: Vec<usize> = (0..counts.len()).filter(|&code| counts[code] > 0).collect();
        seen.sort_by_key(|&code| Reverse(counts[code]));
        let mut indicators = vec![0; counts.len()];
        for (rank, &code) in seen.iter().enumerate() {
            indicators[code] = rank.min(MOST_LEVELS) as u8;
        }
        Self { indicators, indicator_count: seen.len().saturating_sub(1).min(MOST_LEVELS) }
    }
}

struct Describer<'a> {
    table: &'a Table<'a>,
    known_rows: usize,
    robust: bool,
    level: Level,
}

impl Describer<'_> {
    /// Describes a few columns. If all are mostly zero, only their stored cells are looked at.
    fn strip(&self, sources: &[usize], cells: &mut Vec<f64>) -> Result<Vec<Column>> {
        let (row_count, mut columns) = (self.table.row_count(), Vec::with_capacity(sources.len()));
        let stored = sources.iter().map(|&source| self.table.mostly_zero(source));
        if let Some(stored) = stored.collect::<Option<Vec<_>>>() {
            for (&source, (rows, mut values)) in sources.iter().zip(stored) {
                let known = rows.partition_point(|&row| (row as usize) < self.known_rows);
                self.column(source, values.split_at_mut(known), &mut columns)?;
            }
            return Ok(columns);
        }
        if cells.len() < sources.len() * row_count {
            *cells = memory::zeroed(sources.len() * row_count, "a few columns")?;
        }
        self.table.read_columns(sources, None, cells)?;
        for (&source, cells) in sources.iter().zip(cells.chunks_exact_mut(row_count)) {
            self.column(source, cells.split_at_mut(self.known_rows), &mut columns)?;
        }
        Ok(columns)
    }

    /// Describes a column by its known cells, less any number of zeros, and checks the new ones.
    fn column(
        &self,
        source: usize,
        (known, new): (&mut [f64], &mut [f64]),
        out: &mut Vec<Column>,
    ) -> Result<()> {
        if let Some(count) = self.table.levels(source) {
            let mut counts = vec![0; count];
            known.iter().for_each(|&code| counts[code as usize] += 1);
            out.push(Column { source, kind: Kind::Categories(Levels::of(&counts)) });
            return Ok(());
        }
        let mut numbers = Numbers { zeros: self.known_rows - known.len(), values: known };
        let mut extent = Extent::of(self.level, &numbers);
        ensure!(
            extent.is_finite() && !new.iter().fold(false, |found, cell| found | cell.is_infinite()),
            "column {source} of X holds infinity: replace it with a number, or with NaN to mean \
             missing"
        );
        let fences = if self.robust { Fences::of(&numbers, extent)? } else { Fences::OPEN };
        let mut sides = [0; 3];
        if fences.cut_off_cells {
            sides = fences.count_sides(&numbers);
            fences.blank(numbers.values);
            numbers.zeros *= usize::from(fences.side(0.0) == 0);
            extent = Extent::of(self.level, &numbers);
        }
        let spread = Spread::of(self.level, &numbers, extent);
        out.push(Column { source, kind: Kind::Numbers(spread, fences) });
        if sides[1] + sides[2] >= FEWEST_MARKED {
            out.push(Column { source, kind: Kind::Sides(Levels::of(&sides), fences) });
        }
        Ok(())
    }
}
