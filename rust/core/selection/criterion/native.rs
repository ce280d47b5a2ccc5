//! The criterion that every native model is wrapped in.

use super::lanes::{self, Doubles};
use super::layout::Fold;
use super::metric::{self, Metric, Reading};
use super::neighbours::{Hamming, Nearest, Neighbours, Soft};
use super::pace::{Pace, Step};
use super::problem::{Estimator, Model, Problem};
use super::swept::Swept;
use super::{Criterion, Score};
use crate::selection::table::{Table, Target};
use crate::{Result, Runtime, ensure, memory};

/// Everything that defines a native criterion.
///
/// ```
/// use spinsift::selection::criterion::{Estimator, Metric, Model, Specification};
/// use spinsift::selection::table::{Table, Target};
///
/// let runtime = spinsift::Runtime::new(1);
/// let specification = Specification {
///     table: Table::from_columns(&[1.0, 2.0, 8.0, 9.0, 1.0, 8.0, 2.0, 9.0], 4)?,
///     target: Target::Classes { labels: &[0, 0, 1, 1], count: 2 },
///     features: vec![vec![0], vec![1]],
///     model: Model::plain(Estimator::Neighbours(1)),
///     folds: None,
///     metric: Metric::Accuracy,
/// };
/// let scores = specification.build(&runtime)?.score_additions(&[0, 1], &runtime)?;
/// assert_eq!([scores[0].value, scores[1].value], [1.0, 0.0]);
/// # Ok::<(), spinsift::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Specification<'a> {
    pub table: Table<'a>,
    pub target: Target<'a>,
    /// The columns of each feature.
    pub features: Vec<Vec<usize>>,
    pub model: Model,
    /// `None` holds out one row at a time and pools the predictions.
    pub folds: Option<Vec<Fold>>,
    pub metric: Metric,
}

/// A model's outputs for every slot, one class after another.
pub(super) struct Predictions {
    pub outputs: Vec<Doubles>,
    pub reading: Reading,
    /// A margin that the model measured itself.
    pub margin: Option<f64>,
    /// The features that were left out as constant or singular.
    pub skipped: Vec<usize>,
}

/// The state from which a model scores the neighbours of the current subset.
pub(super) trait Evaluator: Send + Sync + Sized {
    /// The state of the empty subset.
    fn new(problem: &Problem, runtime: &Runtime) -> Result<Self>;

    fn candidate_cost(problem: &Problem) -> f64;

    /// Scores the current subset with each of `features` added, or removed if it is a member.
    fn score_flips(
        &mut self,
        problem: &Problem,
        features: &[usize],
        runtime: &Runtime,
    ) -> Result<Vec<Score>>;

    /// Adds a feature, or removes it if it is a member.
    fn flip(&mut self, problem: &Problem, feature: usize, runtime: &Runtime) -> Result<()>;

    /// Predicts from all of a problem's features.
    fn predict(problem: &Problem, runtime: &Runtime) -> Result<Predictions>;
}

/// Evaluates `$body` with `$evaluator` as the type that serves a problem.
macro_rules! with_evaluator {
    ($problem:expr, $evaluator:ident => $body:expr) => {
        match $problem.model().estimator {
            Estimator::Neighbours(1) if Hamming::suits($problem) => {
                type $evaluator = Neighbours<Hamming>;
                $body
            }
            Estimator::Neighbours(_) => {
                type $evaluator = Nearest;
                $body
            }
            Estimator::SoftNeighbours => {
                type $evaluator = Neighbours<Soft>;
                $body
            }
            _ => {
                type $evaluator = Swept;
                $body
            }
        }
    };
}

impl Specification<'_> {
    /// The criterion, with an empty subset. Nothing is copied until it first scores a move.
    pub fn build(&self, runtime: &Runtime) -> Result<Box<dyn Criterion + '_>> {
        Ok(criterion(Problem::new(self, self.table.row_count(), runtime)?))
    }

    /// Scores all features together, leaving out and listing the constant and singular ones.
    pub fn score_all(&self, runtime: &Runtime) -> Result<(f64, Vec<usize>)> {
        let problem = Problem::new(self, self.table.row_count(), runtime)?;
        let mut predictions = with_evaluator!(&problem, E => E::predict(&problem, runtime))?;
        Ok((predictions.score(&problem, runtime).value, predictions.skipped))
    }

    pub(super) fn validate(&self) -> Result<()> {
        let row_count = self.table.row_count();
        self.metric.validate(self.target, row_count)?;
        let is_regression = matches!(self.model.estimator, Estimator::LeastSquares { .. });
        ensure!(
            is_regression == matches!(self.target, Target::Numbers(_)),
            "the estimator needs a y of {}",
            if is_regression { "numbers" } else { "classes" }
        );
        ensure!(self.model.estimator != Estimator::Neighbours(0), "n_neighbors must not be 0");
        let folds = self.folds.iter().flatten();
        let mut rows = folds.flat_map(|fold| fold.train.iter().chain(&fold.test));
        ensure!(rows.all(|&row| row < row_count), "cv gave a row that X does not have");
        Ok(())
    }
}

impl Predictions {
    pub fn score(&mut self, problem: &Problem, runtime: &Runtime) -> Score {
        let (layout, level) = (problem.layout(), runtime.simd());
        let score = problem.judge().score(level, layout, self.reading, &mut self.outputs);
        Score { margin: self.margin.unwrap_or(score.margin), ..score }
    }
}

/// Predictions for some rows, with a value for each class, one row after another.
pub struct Forecast {
    /// Probabilities, or the predicted numbers.
    pub values: Vec<f64>,
    /// What the probabilities were made from. It ranks the classes without their rounding.
    pub evidence: Vec<f64>,
}

/// Predicts the last `count` rows of a table from the others, which alone set the scaling.
pub fn predict_last_rows(
    table: Table,
    target: Target,
    model: Model,
    count: usize,
    runtime: &Runtime,
) -> Result<Forecast> {
    let row_count = table.row_count();
    ensure!((1..row_count).contains(&count), "cannot predict {count} of {row_count} rows");
    let known = row_count - count;
    let fold = Fold { train: (0..known).collect(), test: (known..row_count).collect() };
    let features = (0..table.column_count()).map(|column| vec![column]).collect();
    let metric = if let Target::Numbers(_) = target { Metric::R2 } else { Metric::Accuracy };
    let specification =
        Specification { table, target, features, model, folds: Some(vec![fold]), metric };
    let problem = Problem::new(&specification, known, runtime)?;
    let mut predictions = with_evaluator!(&problem, E => E::predict(&problem, runtime))?;

    let layout = problem.layout();
    let by_row = |outputs: &[Doubles]| -> Result<Vec<f64>> {
        let mut values = memory::zeroed(count * layout.class_count, "the predictions")?;
        for (class, outputs) in outputs.chunks_exact(layout.line_count()).enumerate() {
            for (slot, row) in layout.held_out() {
                values[(row - known) * layout.class_count + class] = lanes::cell(outputs, slot);
            }
        }
        Ok(values)
    };
    let evidence = by_row(&predictions.outputs)?;
    if predictions.reading == Reading::LogOdds {
        metric::softmax(runtime.simd(), &mut predictions.outputs, layout.line_count());
    }
    Ok(Forecast { values: by_row(&predictions.outputs)?, evidence })
}

fn criterion(problem: Problem<'_>) -> Box<dyn Criterion + '_> {
    with_evaluator!(&problem, E => {
        Box::new(Native::<E> { candidate_cost: E::candidate_cost(&problem), problem, state: None })
    })
}

struct Native<'a, E> {
    problem: Problem<'a>,
    candidate_cost: f64,
    /// Made on first use: a criterion that is only restricted never copies its table.
    state: Option<(E, Option<Pace>)>,
}

impl<E: Evaluator> Native<'_, E> {
    fn take<T>(
        &mut self,
        step: Step,
        runtime: &Runtime,
        work: impl FnOnce(&mut E, &Problem, &Runtime) -> Result<T>,
    ) -> Result<T> {
        let Self { problem, candidate_cost, state } = self;
        let (evaluator, pace) = match state {
            Some(state) => state,
            unmade => {
                let cost = *candidate_cost * problem.feature_count() as f64;
                unmade.insert((E::new(problem, runtime)?, Pace::new(cost, runtime)))
            }
        };
        match pace {
            Some(pace) => pace.take(step, runtime, |runtime| work(evaluator, problem, runtime)),
            None => work(evaluator, problem, runtime),
        }
    }
}

impl<E: Evaluator> Criterion for Native<'_, E> {
    fn feature_count(&self) -> usize {
        self.problem.feature_count()
    }

    fn candidate_cost(&self) -> f64 {
        self.candidate_cost
    }

    fn score_additions(&mut self, candidates: &[usize], runtime: &Runtime) -> Result<Vec<Score>> {
        self.take(Step::Batch(candidates.len()), runtime, |evaluator, problem, runtime| {
            evaluator.score_flips(problem, candidates, runtime)
        })
    }

    fn score_removals(&mut self, members: &[usize], runtime: &Runtime) -> Result<Vec<Score>> {
        self.score_additions(members, runtime)
    }

    fn score_subsets(&mut self, subsets: &[Vec<usize>], runtime: &Runtime) -> Result<Vec<Score>> {
        let largest = subsets.iter().map(Vec::len).max().unwrap_or(0);
        runtime.map(subsets, self.candidate_cost() * (largest + 1) as f64, |subset| {
            let mut subset = subset.clone();
            subset.sort_unstable();
            let problem = self.problem.with_features(&subset);
            let mut predictions = E::predict(&problem, runtime)?;
            let is_whole = predictions.skipped.is_empty();
            Ok(if is_whole { predictions.score(&problem, runtime) } else { Score::UNDEFINED })
        })
    }

    fn add(&mut self, feature: usize, runtime: &Runtime) -> Result<()> {
        self.take(Step::Move, runtime, |evaluator, problem, runtime| {
            evaluator.flip(problem, feature, runtime)
        })
    }

    fn remove(&mut self, feature: usize, runtime: &Runtime) -> Result<()> {
        self.add(feature, runtime)
    }

    fn restrict(&self, rows: &[usize], features: &[usize]) -> Result<Box<dyn Criterion + '_>> {
        Ok(criterion(self.problem.restrict(rows, features)?))
    }
}
