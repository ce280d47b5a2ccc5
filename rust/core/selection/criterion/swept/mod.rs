//! LDA, QDA and least squares, evaluated without refitting.
//!
//! Each fold keeps its scatter matrices swept on the selected columns ([`sweep`]) and the forms
//! that its predictions are made from ([`forms`]). A candidate column adds one signed term to each
//! form, in O(rows x classes). A move costs O(rows x columns), and memory is of the same order.
//!
//! A column that the selected ones determine is left out of the folds where that is so. A feature
//! that can enter no fold has no score.

mod block;
mod fold;
mod forms;
mod gram;
mod matrix;
mod sweep;
mod training;

use std::sync::Mutex;

use self::fold::{FoldState, Trial, require_memory, sweep_count};
use self::forms::{Family, Outputs};
use self::matrix::Matrix;
use self::sweep::Term;
use super::Score;
use super::metric::{Metric, Reading};
use super::native::{Evaluator, Predictions};
use super::problem::Problem;
use crate::{Result, Runtime, memory};

/// The wear at which a fold is swept afresh, which keeps its error near 1e-10.
const MOST_WEAR: f64 = 1e6;

pub struct Swept {
    matrix: Matrix,
    folds: Vec<FoldState>,
    is_member: Vec<bool>,
    candidate_cost: f64,
}

fn reading(problem: &Problem) -> Reading {
    if Family::of(problem) == Family::Regression { Reading::Numbers } else { Reading::LogOdds }
}

/// Roughly what sweeping one column costs in one fold, in nanoseconds.
fn move_cost(problem: &Problem, matrix: &Matrix) -> f64 {
    let layout = problem.layout();
    let lines = sweep_count(problem) * layout.line_count() / layout.splits.len().max(1);
    ((lines + matrix.height / 2) * matrix.column_count()) as f64 / 2.0
}

impl Swept {
    fn members(&self) -> impl Iterator<Item = usize> {
        (0..self.is_member.len()).filter(|&feature| self.is_member[feature])
    }

    fn score_flip<'a>(
        &'a self,
        problem: &Problem,
        feature: usize,
        (terms, out): (&mut Vec<Term<'a>>, &mut Outputs),
        runtime: &Runtime,
    ) -> Result<Score> {
        let (layout, level) = (problem.layout(), runtime.simd());
        let columns = self.matrix.columns_of(feature);
        let trial = Trial { columns, is_removal: self.is_member[feature] };
        if trial.is_removal && self.folds.iter().any(|fold| fold.would_wake(&trial.columns)) {
            let rest: Vec<usize> = self.members().filter(|&member| member != feature).collect();
            let problem = problem.with_features(&rest);
            return Ok(Self::predict(&problem, runtime)?.score(&problem, runtime));
        }
        let mut is_defined = trial.is_removal;
        for fold in &self.folds {
            is_defined |= if trial.columns.len() == 1 {
                fold.try_column(layout, &trial, terms, out, level)
            } else {
                fold.try_columns((&self.matrix, layout), &trial, out, runtime)?
            };
        }
        if !is_defined {
            return Ok(Score::UNDEFINED);
        }
        Ok(problem.judge().score(level, layout, reading(problem), &mut out.values))
    }
}

impl Evaluator for Swept {
    fn new(problem: &Problem, runtime: &Runtime) -> Result<Self> {
        let matrix = Matrix::new(problem, runtime)?;
        require_memory(problem, matrix.column_count(), problem.layout().splits.len())?;
        let cost = 8.0 * move_cost(problem, &matrix);
        let folds = runtime.map(0..problem.layout().splits.len(), cost, |index| {
            FoldState::new(problem, &matrix, index, runtime)
        })?;
        let is_member = vec![false; matrix.feature_count()];
        Ok(Self { matrix, folds, is_member, candidate_cost: Self::candidate_cost(problem) })
    }

    fn candidate_cost(problem: &Problem) -> f64 {
        let layout = problem.layout();
        let per_line = match problem.judge().metric {
            Metric::Accuracy | Metric::BalancedAccuracy => 2.0,
            Metric::Auc => 40.0,
            _ => 4.0,
        };
        let widths = (0..problem.feature_count()).map(|it| matrix::width(problem, it) as f64);
        let groups: f64 = widths.map(|width| (width - 1.0).max(0.0) * (4.0 + width / 4.0)).sum();
        let per_line = per_line + groups / problem.feature_count().max(1) as f64;
        (layout.line_count() * layout.class_count) as f64 * per_line
            + layout.splits.len() as f64 * 30.0
    }

    fn score_flips(
        &mut self,
        problem: &Problem,
        features: &[usize],
        runtime: &Runtime,
    ) -> Result<Vec<Score>> {
        let this = &*self;
        runtime.map_with(
            features,
            this.candidate_cost,
            || (Vec::new(), None),
            |(terms, out), &feature| {
                let out = match out {
                    Some(out) => out,
                    unmade => unmade.insert(Outputs::new(problem.layout())?),
                };
                this.score_flip(problem, feature, (terms, out), runtime)
            },
        )
    }

    fn flip(&mut self, problem: &Problem, feature: usize, runtime: &Runtime) -> Result<()> {
        self.is_member[feature] ^= true;
        let Self { matrix, folds, is_member, .. } = self;
        let columns = matrix.columns_of(feature);
        let cost = move_cost(problem, matrix) * columns.len() as f64;
        runtime.map(folds.iter_mut().enumerate(), cost, |(index, fold)| {
            if is_member[feature] {
                return fold.add(matrix, columns.clone(), runtime);
            }
            fold.remove(matrix, columns.clone(), runtime)?;
            if fold.wear > MOST_WEAR {
                *fold = FoldState::new(problem, matrix, index, runtime)?;
                for member in (0..is_member.len()).filter(|&member| is_member[member]) {
                    fold.add(matrix, matrix.columns_of(member), runtime)?;
                }
            }
            Ok(())
        })?;
        Ok(())
    }

    fn predict(problem: &Problem, runtime: &Runtime) -> Result<Predictions> {
        // A town determines its region. Both add something only if the region comes first.
        let mut order: Vec<usize> = (0..problem.feature_count()).collect();
        order.sort_by_key(|&feature| matrix::width(problem, feature));
        let (problem, layout) = (&problem.with_features(&order), problem.layout());
        let mut matrix = Matrix::new(problem, runtime)?;
        let mut spare_columns = 0;
        if matrix.column_count() > layout.rows.len() && matrix.ridges.iter().all(|&it| it > 0.0) {
            spare_columns = matrix.column_count() - layout.rows.len();
            matrix = matrix.compressed(layout.rows.len(), runtime)?;
        }
        let block_bytes = matrix.column_count().min(layout.rows.len()).pow(2) * size_of::<f64>();
        memory::require(block_bytes.saturating_mul(sweep_count(problem)), "each class's scatter")?;
        let out = Mutex::new(Outputs::new(layout)?);
        let cost = move_cost(problem, &matrix) * (8.0 + matrix.column_count() as f64 / 4.0);
        let entered = runtime.map(0..layout.splits.len(), cost, |index| {
            let (mut fold, entered) = FoldState::whole(problem, &matrix, index, runtime)?;
            fold.add_blank_columns(spare_columns);
            fold.predict(layout, &mut out.lock().expect("no panic"), runtime.simd());
            Ok(entered)
        })?;
        let has_entered =
            |feature| entered.iter().any(|fold| fold[matrix.columns_of(feature)].contains(&true));
        let skipped = (0..matrix.feature_count()).filter(|&feature| !has_entered(feature));
        Ok(Predictions {
            outputs: out.into_inner().expect("no panic").values,
            reading: reading(problem),
            margin: None,
            skipped: skipped.map(|feature| order[feature]).collect(),
        })
    }
}
