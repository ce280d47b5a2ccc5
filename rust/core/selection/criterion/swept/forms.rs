//! The quadratic forms that a fold's predictions are made from, and the predictions.
//!
//! Covariances are scatter over the number of rows, as in scikit-learn. Leaving a row out takes
//! `a u u'` from the scatter, where `u` is the row less its class's mean and `a = n / (n - 1)` for
//! a class of `n` rows. It also moves the mean, so that the row lies `a u` from it. With the
//! leverage `h = u' W⁻¹ u`, the Sherman-Morrison formula gives each form without the row.

use fearless_simd::{f64x8, prelude::*};

use super::sweep::Term;
use crate::selection::criterion::lanes::{self, Doubles, splat};
use crate::selection::criterion::layout::{Layout, Split};
use crate::selection::criterion::metric::Metric;
use crate::selection::criterion::problem::{Estimator, Problem};
use crate::{Result, memory};

/// The log odds of a class that cannot be predicted. It is finite, so that differences are.
const NEVER: f64 = -1e300;

/// With less than this left of `1 - a h`, the scatter without the row is singular.
const LEAST_SLACK: f64 = 1e-9;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// One sweep, with a mean for each class.
    Linear,
    /// A sweep for each class.
    Quadratic,
    /// One sweep, with the mean and the products with the target.
    Regression,
}

impl Family {
    pub fn of(problem: &Problem) -> Self {
        match problem.model().estimator {
            Estimator::QuadraticDiscriminant { .. } => Self::Quadratic,
            Estimator::LeastSquares { .. } => Self::Regression,
            _ => Self::Linear,
        }
    }
}

/// A class's training rows, with or without the row that is held out.
#[derive(Clone, Copy)]
struct ClassSize {
    rows: f64,
    log_rows: f64,
    log_prior: f64,
}

/// What a fold's predictions need that does not depend on the subset.
pub struct Constants {
    family: Family,
    /// For each class: as other rows see it, and as one of its own does under leave-one-out.
    classes: Vec<[ClassSize; 2]>,
    training_rows: f64,
    target_mean: f64,
}

impl Constants {
    pub fn new(problem: &Problem, split: &Split) -> Self {
        let layout = problem.layout();
        // A prior that falls when a row is left out betrays its label to a pooled ranking.
        let holds_priors = problem.judge().metric == Metric::Auc;
        let class = |class| {
            let all = split.class_rows(class).len() as f64;
            [all, (all - 1.0).max(0.0)].map(|rows| {
                let log_rows = libm::log(rows.max(1.0));
                let log_prior = match () {
                    () if rows == 0.0 => NEVER,
                    () if problem.model().balanced => 0.0,
                    () if holds_priors => libm::log(all),
                    () => log_rows,
                };
                ClassSize { rows, log_rows, log_prior }
            })
        };
        let training_rows = split.training.len() as f64;
        let targets = split.training.iter().filter_map(|&at| layout.targets.get(at as usize));
        Self {
            family: Family::of(problem),
            classes: (0..layout.class_count).map(class).collect(),
            training_rows,
            target_mean: targets.sum::<f64>() / training_rows,
        }
    }

    /// The factor `a` for a row of this class; zero if it is the only one, and so equals its mean.
    fn inflation(&self, class: usize) -> f64 {
        let [with, without] = self.classes[class];
        if without.rows > 0.0 { with.rows / without.rows } else { 0.0 }
    }
}

/// The forms of the current subset in one fold.
#[derive(Clone, Default)]
pub struct Forms {
    /// For each class, each held-out row's `v' W⁻¹ v`, where `v` is the row less the class's mean.
    /// Regression has that for its one mean, and then the centred predictions.
    rows: Vec<Doubles>,
    /// The lines of each class.
    pub height: usize,
    /// The same between each pair of class means, for leave-one-out LDA. Each class's
    /// log determinant, for QDA.
    classes: Vec<f64>,
    /// How many columns are in.
    pub dimensions: f64,
}

/// A form with a term added.
#[inline(always)]
fn grown<S: Simd>(simd: S, form: &Doubles, row: &Doubles, centre: f64, weight: f64) -> f64x8<S> {
    let offset = row.load(simd) - centre;
    form.load(simd) + offset * offset * weight
}

/// A centred prediction with a term added.
#[inline(always)]
fn fitted<S: Simd>(simd: S, fit: &Doubles, row: &Doubles, term: &Term) -> f64x8<S> {
    fit.load(simd) + (row.load(simd) - term.anchor(0)) * (term.anchor(1) * term.weight)
}

/// One more column, one fewer or none.
#[inline(always)]
fn dimension_change(term: &Term) -> f64 {
    f64::from(term.weight > 0.0) - f64::from(term.weight < 0.0)
}

impl Forms {
    pub fn new(family: Family, layout: &Layout, split: &Split) -> Result<Self> {
        let count = layout.class_count;
        let (row_forms, class_forms) = match family {
            Family::Linear if layout.leave_one_out => (count, count * count),
            Family::Linear => (count, 0),
            Family::Quadratic => (count, count),
            Family::Regression => (2, 0),
        };
        let rows = lanes::zeros(row_forms * split.lines.len(), "the distances to each class")?;
        let classes = memory::zeroed(class_forms, "the distances between classes")?;
        Ok(Self { rows, height: split.lines.len(), classes, dimensions: 0.0 })
    }

    /// Adds one column's terms, of which there is one for each sweep.
    ///
    /// They may come in parts, which hold the rows from line `start` on. The first counts the column.
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, simd: S, constants: &Constants, terms: &[Term], start: usize) {
        let (first, count) = (&terms[0], constants.classes.len());
        for (class, forms) in self.rows.chunks_exact_mut(self.height).enumerate() {
            let (term, centre) = constants.centre(terms, class);
            let is_fit = class == count;
            for (form, row) in forms[start..].iter_mut().zip(term.rows) {
                form.set(if is_fit {
                    fitted(simd, form, row, term)
                } else {
                    grown(simd, form, row, centre, term.weight)
                });
            }
        }
        if start > 0 {
            return;
        }
        self.dimensions += dimension_change(first);
        if constants.family == Family::Quadratic {
            for (class, term) in terms.iter().enumerate() {
                self.classes[class] = self.log_determinant(class, term);
            }
        } else {
            for pair in 0..self.classes.len() {
                self.classes[pair] = self.between(pair / count, pair % count, count, first);
            }
        }
    }

    #[inline(always)]
    fn log_determinant(&self, class: usize, term: &Term) -> f64 {
        self.classes[class] + libm::log(term.pivot.abs())
    }

    #[inline(always)]
    fn between(&self, one: usize, other: usize, count: usize, term: &Term) -> f64 {
        let offset = term.anchor(one) - term.anchor(other);
        self.classes[one * count + other] + offset * offset * term.weight
    }

    /// Writes the fold's outputs as they would be with one more column's terms.
    #[inline(always)]
    pub fn predict<S: Simd>(&self, simd: S, fold: Context, terms: &[Term], out: &mut Outputs) {
        let Outputs { values: outputs, spare } = out;
        match (fold.constants.family, fold.layout.leave_one_out) {
            (Family::Regression, _) => self.regress(simd, fold, &terms[0], outputs),
            (Family::Linear, true) => self.linear_left_out(simd, fold, &terms[0], outputs, spare),
            _ => self.discriminate(simd, fold, terms, outputs),
        }
    }

    /// Gaussian log densities plus log priors, for all but leave-one-out LDA.
    #[inline(always)]
    fn discriminate<S: Simd>(&self, simd: S, fold: Context, terms: &[Term], out: &mut [Doubles]) {
        let Context { constants, layout, split } = fold;
        let (dimensions, height) =
            (self.dimensions + dimension_change(&terms[0]), split.lines.len());
        let mut segments = split.segments.iter().peekable();
        for (class, [with, without]) in constants.classes.iter().enumerate() {
            let (term, centre) = constants.centre(terms, class);
            let out = &mut out[class * layout.line_count()..][split.lines.clone()];
            let forms = &self.rows[class * height..][..height];
            let is_quadratic = constants.family == Family::Quadratic;
            let log_determinant =
                if is_quadratic { self.log_determinant(class, term) } else { 0.0 };
            let level = |size: &ClassSize| {
                size.log_prior - 0.5 * (log_determinant - dimensions * size.log_rows)
            };
            let (offset, slope) = if is_quadratic {
                (level(with), -0.5 * with.rows)
            } else {
                (with.log_prior, -0.5 * constants.training_rows)
            };
            let own = segments.next_if(|segment| layout.leave_one_out && segment.class == class);
            let own = own.map_or(0..0, |segment| segment.lines.clone());
            for lines in [0..own.start, own.end..height] {
                let rows = forms[lines.clone()].iter().zip(&term.rows[lines.clone()]);
                for (out, (form, row)) in out[lines].iter_mut().zip(rows) {
                    out.set(grown(simd, form, row, centre, term.weight) * slope + offset);
                }
            }
            if own.is_empty() {
                continue;
            }
            let inflation = constants.inflation(class);
            let (offset, slope) = (level(without), -0.5 * without.rows * inflation * inflation);
            let rows = forms[own.clone()].iter().zip(&term.rows[own.clone()]);
            for (out, (form, row)) in out[own].iter_mut().zip(rows) {
                let leverage = grown(simd, form, row, centre, term.weight);
                let slack = (splat(simd, 1.0) - leverage * inflation).max(splat(simd, LEAST_SLACK));
                out.set(leverage * slope / slack - lanes::ln(slack) * 0.5 + offset);
            }
        }
    }

    /// Leave-one-out LDA, where a row's absence changes its distance to every class.
    #[inline(always)]
    fn linear_left_out<S: Simd>(
        &self,
        simd: S,
        Context { constants, layout, split }: Context,
        term: &Term,
        out: &mut [Doubles],
        spare: &mut [[Doubles; 2]],
    ) {
        let (count, height) = (layout.class_count, layout.line_count());
        let slope = -0.5 * (constants.training_rows - 1.0);
        for segment in &split.segments {
            let (own, lines) = (segment.class, segment.lines.clone());
            let (rows, inflation) = (&term.rows[lines.clone()], constants.inflation(own));
            let forms = |class: usize| self.rows[class * height..][lines.clone()].iter().zip(rows);

            let (centre, prior) = (term.anchor(own), constants.classes[own][1].log_prior);
            let outs = out[own * height..][lines.clone()].iter_mut().zip(&mut *spare);
            for ((form, row), (out, [kept_leverage, kept_gain])) in forms(own).zip(outs) {
                let leverage = grown(simd, form, row, centre, term.weight);
                let slack = splat(simd, 1.0) - leverage * inflation;
                let least = splat(simd, LEAST_SLACK);
                let gain = splat(simd, 0.25 * slope * inflation) / slack.max(least);
                let odds = leverage * gain * (4.0 * inflation) + prior;
                out.set(slack.simd_gt(least).select(odds, splat(simd, NEVER)));
                kept_leverage.set(leverage);
                kept_gain.set(gain);
            }

            for class in (0..count).filter(|&class| class != own) {
                let (centre, prior) = (term.anchor(class), constants.classes[class][0].log_prior);
                let between = self.between(own, class, count, term);
                let outs = out[class * height..][lines.clone()].iter_mut().zip(&*spare);
                for ((form, row), (out, [leverage, gain])) in forms(class).zip(outs) {
                    let distance = grown(simd, form, row, centre, term.weight);
                    // Twice u' W⁻¹ v, by the law of cosines.
                    let product = distance + leverage.load(simd) - between;
                    out.set(distance * slope + prior + product * product * gain.load(simd));
                }
            }
        }
    }

    /// Least squares. A row's residual without it is its residual with it, over `1 - h`.
    #[inline(always)]
    fn regress<S: Simd>(&self, simd: S, fold: Context, term: &Term, out: &mut [Doubles]) {
        let Context { constants, layout, split } = fold;
        let (forms, fits) = self.rows.split_at(split.lines.len());
        let mean = splat(simd, constants.target_mean);
        let slack_at_mean = splat(simd, 1.0 - constants.training_rows.recip());
        let inputs = forms.iter().zip(fits).zip(term.rows);
        let outs = out[split.lines.clone()].iter_mut().zip(&layout.truths[split.lines.clone()]);
        for (((form, fit), row), (out, truth)) in inputs.zip(outs) {
            let prediction = fitted(simd, fit, row, term) + mean;
            out.set(if layout.leave_one_out {
                let slack = slack_at_mean - grown(simd, form, row, term.anchor(0), term.weight);
                let left_out = truth.load(simd) - (truth.load(simd) - prediction) / slack;
                slack.simd_gt(splat(simd, LEAST_SLACK)).select(left_out, mean)
            } else {
                prediction
            });
        }
    }
}

impl Constants {
    /// The term that concerns a class, and its entry of the class's mean.
    #[inline(always)]
    fn centre<'a>(&self, terms: &'a [Term<'a>], class: usize) -> (&'a Term<'a>, f64) {
        match self.family {
            Family::Quadratic => (&terms[class], terms[class].anchor(0)),
            _ => (&terms[0], terms[0].anchor(class)),
        }
    }
}

/// The fold that predictions are for.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub constants: &'a Constants,
    pub layout: &'a Layout,
    pub split: &'a Split,
}

/// Room for the outputs of all folds.
pub struct Outputs {
    pub values: Vec<Doubles>,
    /// Two values for each slot of a segment, handed from its own class to the others.
    spare: Vec<[Doubles; 2]>,
}

impl Outputs {
    pub fn new(layout: &Layout) -> Result<Self> {
        let lines = layout.line_count();
        let values = lanes::zeros(layout.class_count * lines, "the predictions")?;
        let spare_lines = if layout.leave_one_out { lines } else { 0 };
        let spare = memory::filled([Doubles::ZERO; 2], spare_lines, "the predictions")?;
        Ok(Self { values, spare })
    }
}
