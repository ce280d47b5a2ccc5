//! The metrics that need a whole fold at once: F1, AUC and those of regression.

use fearless_simd::{Level, prelude::*};

use super::{Metric, Reading, largest, settled, softmax};
use crate::selection::criterion::lanes::{self, Doubles, LANES, splat};
use crate::selection::criterion::layout::{Layout, Split};

/// A weighted mean of the values that are not NaN.
#[derive(Default)]
struct Mean {
    sum: f64,
    weight: f64,
}

impl Mean {
    fn add(&mut self, value: f64, weight: f64) {
        if !value.is_nan() {
            self.sum += value * weight;
            self.weight += weight;
        }
    }

    fn value(&self) -> f64 {
        self.sum / self.weight
    }
}

#[inline(always)]
pub fn f1<S: Simd>(
    simd: S,
    metric: Metric,
    layout: &Layout,
    reading: Reading,
    outputs: &mut [Doubles],
) -> f64 {
    if reading != Reading::Shares {
        decide(simd, outputs, layout.line_count());
    }
    let mut folds = Mean::default();
    for split in &layout.splits {
        let mut classes = Mean::default();
        let mut segments = split.segments.iter().peekable();
        for (class, shares) in outputs.chunks_exact(layout.line_count()).enumerate() {
            let own = segments.next_if(|segment| segment.class == class);
            let (lines, size) = own.map_or((0..0, 0), |own| (own.lines.clone(), own.row_count));
            let all = split.lines.clone();
            let hits = settled(lanes::dot(simd, &shares[lines.clone()], &layout.present[lines]));
            let predicted = settled(lanes::dot(simd, &shares[all.clone()], &layout.present[all]));
            let f1 = 2.0 * hits / (predicted + size as f64);
            match metric {
                // As in scikit-learn, a fold that neither has nor predicts the class scores zero.
                Metric::F1(positive) => classes.add(f1.max(0.0), f64::from(class == positive)),
                Metric::WeightedF1 => classes.add(f1, size as f64),
                _ => classes.add(f1, 1.0),
            }
        }
        folds.add(classes.value(), 1.0);
    }
    folds.value()
}

/// Replaces the first of each row's largest outputs by one, and the others by zero.
#[inline(always)]
fn decide<S: Simd>(simd: S, outputs: &mut [Doubles], line_count: usize) {
    for line in 0..line_count {
        let top = largest(simd, outputs, line, line_count);
        let mut credit = splat(simd, 1.0);
        for output in outputs[line..].iter_mut().step_by(line_count) {
            let share = output.load(simd).simd_eq(top).select(credit, splat(simd, 0.0));
            output.set(share);
            credit -= share;
        }
    }
}

pub fn auc(level: Level, layout: &Layout, reading: Reading, outputs: &mut [Doubles]) -> f64 {
    let is_binary = layout.class_count == 2;
    if reading == Reading::LogOdds && is_binary {
        // Probabilities would round the most confident rows into ties.
        let (first, second) = outputs.split_at_mut(layout.line_count());
        for (first, second) in first.iter().zip(second) {
            (0..LANES).for_each(|lane| second[lane] -= first[lane]);
        }
    } else if reading == Reading::LogOdds {
        softmax(level, outputs, layout.line_count());
    }
    let mut folds = Mean::default();
    for split in &layout.splits {
        let mut classes = Mean::default();
        for own in split.segments.iter().filter(|own| !is_binary || own.class == 1) {
            let ranks = &outputs[own.class * layout.line_count()..];
            classes.add(area_under_curve(split, own.class, ranks), 1.0);
        }
        folds.add(classes.value(), 1.0);
    }
    folds.value()
}

/// The chance that a row of `class` outranks another row, with half the credit for a tie.
fn area_under_curve(split: &Split, class: usize, ranks: &[Doubles]) -> f64 {
    let sorted = |inside: bool| {
        let mut keys = Vec::with_capacity(split.lines.len() * LANES);
        for segment in split.segments.iter().filter(|segment| (segment.class == class) == inside) {
            let values = ranks[segment.lines.clone()].iter().flat_map(|line| line.0);
            keys.extend(values.take(segment.row_count).map(ordered_bits));
        }
        keys.sort_unstable();
        keys
    };
    let (positives, negatives) = (sorted(true), sorted(false));
    let (mut below, mut not_above, mut half_wins) = (0, 0, 0);
    for positive in &positives {
        below += negatives[below..].iter().take_while(|&key| key < positive).count();
        not_above = not_above.max(below);
        not_above += negatives[not_above..].iter().take_while(|&key| key == positive).count();
        half_wins += below + not_above;
    }
    half_wins as f64 / (2 * positives.len() * negatives.len()) as f64
}

/// An integer that sorts as the number does, and faster.
fn ordered_bits(value: f64) -> i64 {
    let magnitude = value.abs().to_bits() as i64;
    if value < 0.0 { -magnitude } else { magnitude }
}

/// Each fold's sum of squared differences between its targets and their mean.
pub fn variations(layout: &Layout) -> Vec<f64> {
    let variation = |split: &Split| {
        let positions = &layout.slots_of(&split.lines)[..split.segments[0].row_count];
        let first = layout.targets[positions[0] as usize];
        let shifted = || positions.iter().map(|&at| layout.targets[at as usize] - first);
        let mean = shifted().sum::<f64>() / positions.len() as f64;
        shifted().map(|value| (value - mean) * (value - mean)).sum()
    };
    layout.splits.iter().map(variation).collect()
}

#[inline(always)]
pub fn regression<S: Simd>(
    simd: S,
    metric: Metric,
    layout: &Layout,
    variations: &[f64],
    outputs: &[Doubles],
) -> f64 {
    let mut folds = Mean::default();
    for (fold, split) in layout.splits.iter().enumerate() {
        let mut sum = splat(simd, 0.0);
        for line in split.lines.clone() {
            let error = outputs[line].load(simd) - layout.truths[line].load(simd);
            let loss = if metric == Metric::AbsoluteError { error.abs() } else { error * error };
            sum += loss * layout.present[line].load(simd);
        }
        let (sum, count) = (sum.reduce_sum(), split.segments[0].row_count);
        let value = match metric {
            Metric::R2 if count < 2 => continue,
            Metric::R2 if variations[fold] == 0.0 => f64::from(sum == 0.0),
            Metric::R2 => 1.0 - sum / variations[fold],
            Metric::RootSquaredError => -(sum / count as f64).sqrt(),
            _ => -sum / count as f64,
        };
        if value.is_nan() {
            return value;
        }
        folds.add(value, 1.0);
    }
    folds.value()
}
