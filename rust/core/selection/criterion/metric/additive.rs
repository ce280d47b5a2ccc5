//! The metrics that are a weighted sum over rows: accuracy, the Brier score and log loss.

use std::collections::BTreeMap;

use fearless_simd::{f64x8, prelude::*};

use super::{Reading, largest, settled};
use crate::selection::criterion::Score;
use crate::selection::criterion::lanes::{self, Doubles, splat};
use crate::selection::criterion::layout::{Layout, Segment};

/// A row adds no more than this to the margin, and takes no more away.
const WIDEST_MARGIN: f64 = 2.0;

/// Segments whose rows weigh the same. Dividing their sum once keeps equal counts equal.
#[derive(Debug)]
pub struct Pool {
    divisor: f64,
    segments: Vec<Segment>,
}

/// Weighs the folds equally, and inside each either the rows or the classes.
pub fn pools(layout: &Layout, balanced: bool) -> Vec<Pool> {
    let mut pools = BTreeMap::<usize, Vec<Segment>>::new();
    for split in &layout.splits {
        let row_count = split.segments.iter().map(|segment| segment.row_count).sum();
        for segment in &split.segments {
            let size = if balanced { segment.row_count * split.segments.len() } else { row_count };
            pools.entry(size * layout.splits.len()).or_default().push(segment.clone());
        }
    }
    let pool = |(divisor, segments)| Pool { divisor: divisor as f64, segments };
    pools.into_iter().map(pool).collect()
}

/// The outputs of a segment's own class, and of a class that is not its own.
#[inline(always)]
fn own_and_rival<'a>(
    outputs: &'a [Doubles],
    layout: &Layout,
    segment: &Segment,
) -> (&'a [Doubles], &'a [Doubles]) {
    let of = |class: usize| &outputs[class * layout.line_count()..][segment.lines.clone()];
    (of(segment.class), of(usize::from(segment.class == 0)))
}

/// The share of rows predicted right. The margin is the mean lead of the true class.
#[inline(always)]
pub fn accuracy<S: Simd>(
    simd: S,
    pools: &[Pool],
    layout: &Layout,
    reading: Reading,
    outputs: &[Doubles],
) -> Score {
    let (zero, widest) = (splat(simd, 0.0), splat(simd, WIDEST_MARGIN));
    let (mut value, mut margin) = (0.0, zero);
    for pool in pools {
        let (mut hits, mut leads) = (zero, zero);
        for segment in &pool.segments {
            let (own, rival) = own_and_rival(outputs, layout, segment);
            let rows = own.iter().zip(rival).zip(&layout.present[segment.lines.clone()]);
            // A tie goes to the earlier class, so only the first class wins one against its rival.
            let needed = splat(simd, if segment.class == 0 { 0.0 } else { f64::MIN_POSITIVE });
            if layout.class_count == 2 && reading != Reading::Shares {
                for ((own, rival), present) in rows {
                    let (lead, present) = (own.load(simd) - rival.load(simd), present.load(simd));
                    hits += lead.simd_ge(needed).select(present, zero);
                    leads += lead.min(widest).max(-widest) * present;
                }
                continue;
            }
            for (line, ((own, _), present)) in segment.lines.clone().zip(rows) {
                let (own, present) = (own.load(simd), present.load(simd));
                let (earlier, later) = best_rivals(simd, outputs, layout, segment.class, line);
                hits += if reading == Reading::Shares {
                    own * present
                } else {
                    (own.simd_gt(earlier) & own.simd_ge(later)).select(present, zero)
                };
                leads += (own - earlier.max(later)).min(widest).max(-widest) * present;
            }
        }
        let hits = hits.reduce_sum();
        value += if reading == Reading::Shares { settled(hits) } else { hits } / pool.divisor;
        margin += leads * pool.divisor.recip();
    }
    Score { value, margin: margin.reduce_sum() }
}

/// The largest outputs of the classes before and after `own`.
#[inline(always)]
fn best_rivals<S: Simd>(
    simd: S,
    outputs: &[Doubles],
    layout: &Layout,
    own: usize,
    line: usize,
) -> (f64x8<S>, f64x8<S>) {
    let (mut earlier, mut later) = (splat(simd, f64::MIN), splat(simd, f64::MIN));
    for class in 0..own {
        earlier = earlier.max(outputs[class * layout.line_count() + line].load(simd));
    }
    for class in own + 1..layout.class_count {
        later = later.max(outputs[class * layout.line_count() + line].load(simd));
    }
    (earlier, later)
}

/// Numbers in proportion to the probabilities of a line's rows.
struct Odds<S: Simd> {
    own: f64x8<S>,
    /// The sum over the other classes, and the sum of their squares.
    rest: f64x8<S>,
    rest_squares: f64x8<S>,
}

#[inline(always)]
pub fn brier<S: Simd>(
    simd: S,
    pools: &[Pool],
    layout: &Layout,
    reading: Reading,
    outputs: &[Doubles],
) -> f64 {
    let loss = mean_loss(
        simd,
        pools,
        layout,
        reading,
        outputs,
        #[inline(always)]
        |Odds { own, rest, rest_squares }| {
            let total = own + rest;
            (rest * rest + rest_squares) / (total * total)
        },
    );
    if layout.class_count == 2 { loss / 2.0 } else { loss }
}

#[inline(always)]
pub fn log_loss<S: Simd>(
    simd: S,
    pools: &[Pool],
    layout: &Layout,
    reading: Reading,
    outputs: &[Doubles],
) -> f64 {
    mean_loss(
        simd,
        pools,
        layout,
        reading,
        outputs,
        #[inline(always)]
        |Odds { own, rest, .. }| {
            let probability = (own / (own + rest)).max(splat(simd, f64::EPSILON));
            -lanes::ln(probability.min(splat(simd, 1.0 - f64::EPSILON)))
        },
    )
}

#[inline(always)]
fn mean_loss<S: Simd>(
    simd: S,
    pools: &[Pool],
    layout: &Layout,
    reading: Reading,
    outputs: &[Doubles],
    loss: impl Fn(Odds<S>) -> f64x8<S>,
) -> f64 {
    let mut mean = 0.0;
    for pool in pools {
        let mut sum = splat(simd, 0.0);
        for segment in &pool.segments {
            let (own, rival) = own_and_rival(outputs, layout, segment);
            let present = &layout.present[segment.lines.clone()];
            if layout.class_count == 2 && reading == Reading::LogOdds {
                for ((own, rival), present) in own.iter().zip(rival).zip(present) {
                    let rest = lanes::exp(simd, rival.load(simd) - own.load(simd));
                    let odds = Odds { own: splat(simd, 1.0), rest, rest_squares: rest * rest };
                    sum += loss(odds) * present.load(simd);
                }
                continue;
            }
            for (line, present) in segment.lines.clone().zip(present) {
                let odds = odds(simd, outputs, layout, reading, segment.class, line);
                sum += loss(odds) * present.load(simd);
            }
        }
        mean += sum.reduce_sum() / pool.divisor;
    }
    mean
}

#[inline(always)]
fn odds<S: Simd>(
    simd: S,
    outputs: &[Doubles],
    layout: &Layout,
    reading: Reading,
    own: usize,
    line: usize,
) -> Odds<S> {
    let zero = splat(simd, 0.0);
    let is_logarithmic = reading == Reading::LogOdds;
    let top = if is_logarithmic { largest(simd, outputs, line, layout.line_count()) } else { zero };
    let mut odds = Odds { own: zero, rest: zero, rest_squares: zero };
    for class in 0..layout.class_count {
        let output = outputs[class * layout.line_count() + line].load(simd);
        let weight = if is_logarithmic { lanes::exp(simd, output - top) } else { output };
        if class == own {
            odds.own = weight;
        } else {
            odds.rest += weight;
            odds.rest_squares += weight * weight;
        }
    }
    odds
}
