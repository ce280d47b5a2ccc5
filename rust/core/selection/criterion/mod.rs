//! What a search maximises.
//!
//! A search knows nothing of classifiers and a criterion nothing of searches: [`Criterion`] is all
//! that they share. A feature is a group of columns, and features are numbered from zero.
//!
//! The native criteria score a [`Model`] by a [`Metric`] on held-out rows, without refitting:
//! [`Specification::build`] makes one.

mod design;
mod lanes;
mod layout;
mod metric;
mod native;
mod neighbours;
mod pace;
mod problem;
mod swept;
#[cfg(test)]
mod tests;

pub use design::has_wild_cells;
pub use layout::Fold;
pub use metric::{Metric, score_predictions};
pub use native::{Forecast, Specification, predict_last_rows};
pub use problem::{Estimator, Model};

use crate::{Result, Runtime};

/// How good a subset is. Higher is better.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Score {
    /// NaN when the subset cannot be scored, as when a column is constant or singular.
    pub value: f64,
    /// A finer measure that may break ties in `value`; zero where there is none.
    pub margin: f64,
}

impl Score {
    /// The score of a subset that cannot be scored.
    pub const UNDEFINED: Self = Self { value: f64::NAN, margin: 0.0 };
}

/// A score for subsets of features, with a current subset whose neighbours are cheap to score.
///
/// The current subset starts empty.
pub trait Criterion: Send + Sync {
    /// How many features there are to choose from.
    fn feature_count(&self) -> usize;

    /// Roughly what scoring one candidate costs, in nanoseconds.
    fn candidate_cost(&self) -> f64;

    /// Scores the current subset with each candidate added in turn.
    fn score_additions(&mut self, candidates: &[usize], runtime: &Runtime) -> Result<Vec<Score>>;

    /// Scores the current subset with each member removed in turn.
    fn score_removals(&mut self, members: &[usize], runtime: &Runtime) -> Result<Vec<Score>>;

    /// Scores any subsets from scratch, leaving the current one as it is.
    fn score_subsets(&mut self, subsets: &[Vec<usize>], runtime: &Runtime) -> Result<Vec<Score>>;

    /// Adds a feature to the current subset.
    fn add(&mut self, feature: usize, runtime: &Runtime) -> Result<()>;

    /// Takes a feature out of the current subset.
    fn remove(&mut self, feature: usize, runtime: &Runtime) -> Result<()>;

    /// The same criterion on some distinct rows and features, with an empty current subset.
    ///
    /// Feature `i` of the result is `features[i]` of this one.
    fn restrict(&self, rows: &[usize], features: &[usize]) -> Result<Box<dyn Criterion + '_>>;
}
