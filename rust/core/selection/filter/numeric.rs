//! Any column as numbers, for the statistics that need them.

use super::binning::pooled_codes;
use crate::selection::table::{Table, Target};
use crate::{Result, memory};

/// Rounds of reciprocal averaging. Two classes need only one.
const ROUNDS: usize = 50;

/// Writes a column to `out`, and returns how many free parameters went into its numbers.
///
/// Categories get the scores that best separate the target: for two classes or a numeric target,
/// the target's mean in each category. An F-test of those is the one-way analysis of variance.
pub fn read_numbers(
    table: &Table,
    target: Target,
    column: usize,
    out: &mut [f64],
) -> Result<usize> {
    table.read(column, out);
    let Some(levels) = table.levels(column) else { return Ok(1) };
    let (codes, levels) = pooled_codes(out, levels)?;
    let scores = match target {
        Target::Numbers(values) => means_by(&codes, levels, values.iter().copied()),
        Target::Classes { labels, count } => canonical_scores(&codes, levels, labels, count)?,
    };
    out.iter_mut().zip(codes).for_each(|(out, code)| *out = scores[code as usize]);
    Ok((levels - 1).max(1))
}

fn means_by(codes: &[u32], levels: usize, values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut sums = vec![(0.0, 0.0); levels];
    for (&code, value) in codes.iter().zip(values) {
        sums[code as usize].0 += value;
        sums[code as usize].1 += 1.0;
    }
    sums.into_iter().map(|(sum, count)| sum / count).collect()
}

/// The first axis of the correspondence analysis of categories against classes.
fn canonical_scores(
    codes: &[u32],
    levels: usize,
    labels: &[u32],
    classes: usize,
) -> Result<Vec<f64>> {
    let mut counts: Vec<f64> = memory::zeroed(levels * classes, "a contingency table")?;
    for (&code, &label) in codes.iter().zip(labels) {
        counts[code as usize * classes + label as usize] += 1.0;
    }
    let weighted_mean = |weights: &mut dyn Iterator<Item = &f64>, values: &[f64]| {
        let add = |(sum, total), (weight, value)| (sum + weight * value, total + weight);
        let (sum, total): (f64, f64) = weights.zip(values).fold((0.0, 0.0), add);
        sum / total
    };
    let of_class = |class: usize| counts[class..].iter().step_by(classes);
    let class_sizes: Vec<f64> = (0..classes).map(|class| of_class(class).sum()).collect();
    // Square roots, as no symmetry of the table is likely to make them cancel.
    let mut class_scores: Vec<f64> = (0..classes).map(|class| (class as f64).sqrt()).collect();
    let mut scores = vec![0.0; levels];
    for _ in 0..if classes == 2 { 1 } else { ROUNDS } {
        for (score, counts) in scores.iter_mut().zip(counts.chunks(classes)) {
            *score = weighted_mean(&mut counts.iter(), &class_scores);
        }
        for (class, score) in class_scores.iter_mut().enumerate() {
            *score = weighted_mean(&mut of_class(class), &scores);
        }
        let mean = weighted_mean(&mut class_sizes.iter(), &class_scores);
        let largest = class_scores.iter().map(|score| (score - mean).abs()).fold(0.0, f64::max);
        if largest == 0.0 {
            break;
        }
        class_scores.iter_mut().for_each(|score| *score = (*score - mean) / largest);
    }
    Ok(scores)
}
