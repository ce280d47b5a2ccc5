//! Metrics, as scikit-learn defines them, of a model's outputs on held-out rows.
//!
//! Outputs hold a value for each slot of a [`Layout`], one class after another. A metric is the
//! mean over the folds on which it is defined. Leave-one-out is a single fold.

mod additive;
mod by_fold;

use fearless_simd::{Level, dispatch, prelude::*};

use self::additive::Pool;
use super::Score;
use super::lanes::{self, Doubles, splat};
use super::layout::Layout;
use crate::selection::table::Target;
use crate::{Result, ensure, invalid};

/// A measure of predictions. Losses are negated, so that higher is always better.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    Accuracy,
    BalancedAccuracy,
    /// The F1 of one class.
    F1(usize),
    MacroF1,
    WeightedF1,
    /// The area under the ROC curve; with more classes, its mean for each against the rest.
    Auc,
    /// Summed over the classes, and halved if there are two.
    Brier,
    BalancedBrier,
    LogLoss,
    BalancedLogLoss,
    R2,
    SquaredError,
    RootSquaredError,
    AbsoluteError,
}

/// What a model's outputs are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    /// Log probabilities, up to a constant for each row. The first of the largest is predicted.
    LogOdds,
    /// Probabilities. The first of the largest is predicted.
    Votes,
    /// Probabilities, and each class is predicted with its share of the credit.
    Shares,
    Numbers,
}

impl Metric {
    /// The metric with one of scikit-learn's names. `positive` is the class that `f1` is about.
    pub fn named(name: &str, positive: usize) -> Result<Self> {
        Ok(match name {
            "accuracy" => Self::Accuracy,
            "balanced_accuracy" => Self::BalancedAccuracy,
            "f1" => Self::F1(positive),
            "f1_macro" => Self::MacroF1,
            "f1_weighted" => Self::WeightedF1,
            "roc_auc" | "roc_auc_ovr" => Self::Auc,
            "neg_brier_score" => Self::Brier,
            "neg_balanced_brier_score" => Self::BalancedBrier,
            "neg_log_loss" => Self::LogLoss,
            "neg_balanced_log_loss" => Self::BalancedLogLoss,
            "r2" => Self::R2,
            "neg_mean_squared_error" => Self::SquaredError,
            "neg_root_mean_squared_error" => Self::RootSquaredError,
            "neg_mean_absolute_error" => Self::AbsoluteError,
            _ => return Err(invalid!("scoring={name:?} is not a built-in metric")),
        })
    }

    fn is_numeric(self) -> bool {
        matches!(self, Self::R2 | Self::SquaredError | Self::RootSquaredError | Self::AbsoluteError)
    }

    fn is_balanced(self) -> bool {
        matches!(self, Self::BalancedAccuracy | Self::BalancedBrier | Self::BalancedLogLoss)
    }

    /// Checks that a target has `row_count` rows and is of the kind that this metric reads.
    pub(super) fn validate(self, target: Target, row_count: usize) -> Result<()> {
        let fits = match target {
            Target::Numbers(values) => self.is_numeric() && values.len() == row_count,
            Target::Classes { labels, count } => {
                !self.is_numeric()
                    && count >= 2
                    && labels.len() == row_count
                    && labels.iter().all(|&label| (label as usize) < count)
            }
        };
        ensure!(fits, "y does not suit the metric {self:?} on {row_count} rows");
        Ok(())
    }
}

/// A metric, prepared for one layout.
#[derive(Debug)]
pub struct Judge {
    pub metric: Metric,
    pools: Vec<Pool>,
    /// Each fold's sum of squares about its mean target.
    variations: Vec<f64>,
}

impl Judge {
    pub fn new(metric: Metric, layout: &Layout) -> Self {
        let variations = if metric == Metric::R2 { by_fold::variations(layout) } else { vec![] };
        Self { metric, pools: additive::pools(layout, metric.is_balanced()), variations }
    }

    /// Scores outputs, which it may overwrite.
    pub fn score(
        &self,
        level: Level,
        layout: &Layout,
        reading: Reading,
        outputs: &mut [Doubles],
    ) -> Score {
        if layout.splits.is_empty() {
            return Score::UNDEFINED;
        }
        let value = match self.metric {
            Metric::Accuracy | Metric::BalancedAccuracy => {
                let pools = &self.pools;
                return dispatch!(level, simd => {
                    additive::accuracy(simd, pools, layout, reading, outputs)
                });
            }
            Metric::Brier | Metric::BalancedBrier => dispatch!(level, simd => {
                -additive::brier(simd, &self.pools, layout, reading, outputs)
            }),
            Metric::LogLoss | Metric::BalancedLogLoss => dispatch!(level, simd => {
                -additive::log_loss(simd, &self.pools, layout, reading, outputs)
            }),
            Metric::F1(_) | Metric::MacroF1 | Metric::WeightedF1 => {
                dispatch!(level, simd => by_fold::f1(simd, self.metric, layout, reading, outputs))
            }
            Metric::Auc => by_fold::auc(level, layout, reading, outputs),
            metric => dispatch!(level, simd => {
                by_fold::regression(simd, metric, layout, &self.variations, outputs)
            }),
        };
        Score { value, margin: 0.0 }
    }
}

/// Scores one set of predictions: for each row, a number or a probability for each class.
pub fn score_predictions(metric: Metric, truth: Target, predictions: &[f64]) -> Result<f64> {
    let (row_count, width, reading) = match truth {
        Target::Classes { labels, count } => (labels.len(), count, Reading::Votes),
        Target::Numbers(values) => (values.len(), 1, Reading::Numbers),
    };
    metric.validate(truth, row_count)?;
    ensure!(predictions.len() == row_count * width, "expected {width} predictions for each row");
    if row_count == 0 || predictions.iter().any(|value| value.is_nan()) {
        return Ok(f64::NAN);
    }
    let layout = Layout::new(truth, &(0..row_count).collect::<Vec<_>>(), None)?;
    let mut outputs = lanes::zeros(width * layout.line_count(), "the predictions")?;
    for (class, outputs) in outputs.chunks_exact_mut(layout.line_count()).enumerate() {
        let rows = layout.slots.iter().map(|&position| layout.rows[position as usize]);
        lanes::pack(rows.map(|row| predictions[row * width + class]), outputs);
    }
    Ok(Judge::new(metric, &layout).score(Level::new(), &layout, reading, &mut outputs).value)
}

/// Turns log odds into probabilities.
pub fn softmax(level: Level, outputs: &mut [Doubles], line_count: usize) {
    dispatch!(level, simd => for line in 0..line_count {
        let top = largest(simd, outputs, line, line_count);
        let mut total = splat(simd, 0.0);
        for output in outputs[line..].iter_mut().step_by(line_count) {
            output.set(lanes::exp(simd, output.load(simd) - top));
            total += output.load(simd);
        }
        for output in outputs[line..].iter_mut().step_by(line_count) {
            output.set(output.load(simd) / total);
        }
    });
}

/// The largest output of any class on one line.
#[inline(always)]
fn largest<S: Simd>(
    simd: S,
    outputs: &[Doubles],
    line: usize,
    line_count: usize,
) -> fearless_simd::f64x8<S> {
    let mut top = splat(simd, f64::MIN);
    for output in outputs[line..].iter().step_by(line_count) {
        top = top.max(output.load(simd));
    }
    top
}

/// Rounds a sum of split credits, so that equal sums are equal whatever their order was.
///
/// Whole numbers, and fractions with a denominator up to 16, keep their value.
#[inline(always)]
fn settled(credit: f64) -> f64 {
    const STEPS: f64 = (720_720_u64 << 14) as f64;
    let whole = credit as u64 as f64;
    whole + ((credit - whole) * STEPS + 0.5) as u64 as f64 / STEPS
}
