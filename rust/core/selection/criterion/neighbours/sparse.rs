//! The nearest rows in a sparse table, in time that follows its stored cells.
//!
//! A held-out row meets the others only in the columns that it stores, which gives its products
//! with them and so its distances. Where that would cancel many digits, two rows are subtracted.

use std::cmp::Ordering;

use super::search::{Found, Search};
use crate::selection::criterion::layout::Split;
use crate::selection::criterion::problem::Problem;
use crate::{Result, Runtime, memory};

/// A dense product is faster unless under one cell in this many is stored.
const CELLS_FOR_A_STORED_ONE: usize = 16;

/// A distance under this share of the rows' squared lengths is computed again.
const CANCELLED: f64 = 1e-3;

/// The stored cells of each row or of each column, with their places in it. A row's ascend.
struct Lists {
    cells: Vec<(u32, f64)>,
    starts: Vec<usize>,
}

impl Lists {
    fn of(&self, index: usize) -> &[(u32, f64)] {
        &self.cells[self.starts[index]..self.starts[index + 1]]
    }

    fn transposed(&self, count: usize) -> Result<Self> {
        let mut starts = memory::zeroed(count + 1, "the stored cells")?;
        self.cells.iter().for_each(|&(place, _)| starts[place as usize + 1] += 1);
        (0..count).for_each(|index| starts[index + 1] += starts[index]);
        let mut cells = memory::filled((0, 0.0), self.cells.len(), "the stored cells")?;
        let mut next = starts.clone();
        for index in 0..self.starts.len() - 1 {
            for &(place, value) in self.of(index) {
                cells[next[place as usize]] = (index as u32, value);
                next[place as usize] += 1;
            }
        }
        Ok(Self { cells, starts })
    }
}

/// Scaled columns that are not centred, which changes no distance and keeps the zeros.
pub struct Sparse {
    columns: Lists,
    rows: Lists,
    squared_lengths: Vec<f64>,
}

impl Sparse {
    /// `None` unless all columns are sparse numbers and few of their cells are stored.
    pub fn new(problem: &Problem, runtime: &Runtime) -> Result<Option<Self>> {
        let (table, rows) = (problem.table(), &problem.layout().rows);
        let counts = problem
            .columns()
            .map(|it| table.stored_count(it.source).filter(|_| it.levels().is_none()));
        let cell_count = problem.columns().count().saturating_mul(table.row_count());
        let Some(stored) =
            counts.sum::<Option<usize>>().filter(|it| it * CELLS_FOR_A_STORED_ONE < cell_count)
        else {
            return Ok(None);
        };
        let mut positions = memory::filled(None, table.row_count(), "the rows")?;
        (0..).zip(rows).for_each(|(position, &row)| positions[row] = Some(position));
        let mut columns =
            Lists { cells: memory::reserved(stored, "the stored cells")?, starts: vec![0] };
        for column in problem.columns() {
            runtime.check()?;
            let (block, place) = table.locate(column.source);
            let (rows, mut values) = block.stored(place).expect("a sparse column");
            values.push(0.0);
            column.convert(runtime.simd(), &mut values, problem.model().standardize);
            let cell = |(&row, value): (&u32, &f64)| {
                Some((positions[row as usize]?, value - values[rows.len()]))
            };
            columns.cells.extend(rows.iter().zip(&values).filter_map(cell));
            columns.starts.push(columns.cells.len());
        }
        let rows = columns.transposed(rows.len())?;
        let squared_lengths =
            (0..rows.starts.len() - 1).map(|row| distance(rows.of(row), &[])).collect();
        Ok(Some(Self { columns, rows, squared_lengths }))
    }

    /// Roughly what one held-out row costs, in nanoseconds.
    pub fn row_cost(&self) -> f64 {
        let (stored, row_count) = (self.rows.cells.len() as f64, self.squared_lengths.len() as f64);
        row_count + stored / row_count * stored / self.columns.starts.len() as f64
    }

    /// Offers a fold's training rows to a search. `products` is room for a number for each row.
    pub fn search(
        &self,
        split: &Split,
        position: u32,
        products: &mut Vec<f64>,
        search: &mut Search,
    ) {
        products.clear();
        products.resize(self.squared_lengths.len(), 0.0);
        let query = self.rows.of(position as usize);
        for &(column, value) in query {
            for &(other, cell) in self.columns.of(column as usize) {
                products[other as usize] += value * cell;
            }
        }
        let own_length = self.squared_lengths[position as usize];
        for class in 0..split.class_starts.len() - 1 {
            for other in split.class_rows(class).iter().map(|&other| other as usize) {
                let lengths = own_length + self.squared_lengths[other];
                let mut apart = lengths - 2.0 * products[other];
                if apart < CANCELLED * lengths {
                    apart = distance(query, self.rows.of(other));
                }
                if apart <= search.reach() {
                    search.offer(Found { distance: apart, class: class as u32, count: 1.0 });
                }
            }
        }
    }
}

fn distance(mut one: &[(u32, f64)], mut other: &[(u32, f64)]) -> f64 {
    let mut sum = 0.0;
    while let ([(column, value), rest @ ..], [(theirs, cell), their_rest @ ..]) = (one, other) {
        let difference;
        (difference, one, other) = match column.cmp(theirs) {
            Ordering::Less => (*value, rest, other),
            Ordering::Equal => (value - cell, rest, their_rest),
            Ordering::Greater => (*cell, one, their_rest),
        };
        sum += difference * difference;
    }
    one.iter().chain(other).fold(sum, |sum, (_, value)| sum + value * value)
}
