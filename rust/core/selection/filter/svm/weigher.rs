//! The size of a column's weights in all the machines.
//!
//! When every weight is zero they would rank by rounding error, so correlations stand in for them.

use fearless_simd::{Simd, dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;

use super::design::Design;
use super::machine::Machine;
use crate::selection::filter::vector::Vector;

/// With classes no larger than this on average, a dot product for each machine is mostly overhead.
const MOST_ROWS_OF_A_SMALL_CLASS: usize = 48;

pub struct Weigher<'a> {
    design: &'a Design,
    machines: &'a [Machine<'a>],
    /// For each row of each class, its β against every class, in whole vectors.
    combinations: Option<Vec<Vec<f64>>>,
    width: usize,
    /// If all weights are zero, the centred targets of each machine.
    targets: Option<Vec<Vec<f64>>>,
}

impl<'a> Weigher<'a> {
    pub fn new(design: &'a Design, machines: &'a [Machine<'a>]) -> Self {
        let sizes = &design.class_sizes;
        let is_flat = machines.iter().all(Machine::is_flat);
        let targets = is_flat.then(|| machines.iter().map(Machine::deviations).collect());
        let width = sizes.len().next_multiple_of(8);
        let mut weigher = Self { design, machines, combinations: None, width, targets };
        if sizes.len() > 2 && design.row_count() <= MOST_ROWS_OF_A_SMALL_CLASS * sizes.len() {
            weigher.combinations = weigher.gather_combinations();
        }
        weigher
    }

    /// `None` unless every machine holds its weights as a combination of rows.
    fn gather_combinations(&self) -> Option<Vec<Vec<f64>>> {
        let sizes = &self.design.class_sizes;
        let mut by_class: Vec<_> = sizes.iter().map(|size| vec![0.0; size * self.width]).collect();
        for ((first, second), machine) in self.design.pairs().zip(self.machines) {
            let (ours, theirs) = machine.combination()?.split_at(sizes[first]);
            for (class, other, part) in [(first, second, ours), (second, first, theirs)] {
                let places = by_class[class][other..].iter_mut().step_by(self.width);
                places.zip(part).for_each(|(place, &value)| *place = value);
            }
        }
        Some(by_class)
    }

    pub fn is_flat(&self) -> bool {
        self.targets.is_some()
    }

    /// Roughly what one column costs, in nanoseconds.
    pub fn cost(&self) -> f64 {
        5.0 * self.machines.len() as f64 + 0.1 * (self.design.row_count() * self.width) as f64
    }

    /// The sum of a column's squared weights.
    pub fn squares(&self, column: usize, scratch: &mut Vec<f64>) -> f64 {
        if let Some(targets) = &self.targets {
            let parts = self.design.columns[column].iter();
            let size = parts.map(|part| part.square(self.design.level)).sum::<f64>();
            let products =
                self.machines.iter().zip(targets).map(|(one, y)| one.rows.dot(column, y));
            return products.map(square).sum::<f64>() / size.max(f64::MIN_POSITIVE);
        }
        let Some(combinations) = &self.combinations else {
            return self.machines.iter().map(|machine| square(machine.weight(column))).sum();
        };
        let (parts, width) = (&self.design.columns[column], self.width);
        scratch.resize(parts.len() * width, 0.0);
        dispatch!(self.design.level, simd => weigh_parts(simd, parts, combinations, width, scratch));
        let mut squares = 0.0;
        for first in 0..parts.len() {
            let weight = |second| scratch[first * width + second] + scratch[second * width + first];
            squares += (0..first).map(|second| square(weight(second))).sum::<f64>();
        }
        squares
    }
}

/// Writes what each class adds to the column's weight in its machine against every other class.
#[simd]
fn weigh_parts<S: Simd>(
    simd: S,
    parts: &[Vector],
    combinations: &[Vec<f64>],
    width: usize,
    out: &mut [f64],
) {
    for ((part, combinations), out) in
        parts.iter().zip(combinations).zip(out.chunks_exact_mut(width))
    {
        for (vector, out) in out.as_chunks_mut().0.iter_mut().enumerate() {
            let mut sum = f64x8::splat(simd, 0.0);
            for (at, &value) in part.values().iter().enumerate() {
                let row =
                    if let Vector::Sparse { rows, .. } = part { rows[at] as usize } else { at };
                sum +=
                    f64x8::from_slice(simd, &combinations[row * width + 8 * vector..][..8]) * value;
            }
            sum.store_array(out);
        }
    }
}

fn square(value: f64) -> f64 {
    value * value
}
