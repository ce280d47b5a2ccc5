//! Minimum redundancy, maximum relevance, and its relatives.
//!
//! Peng, Long and Ding (2005) define MID, MIQ, FCD and FCQ; Yang and Moody (1999) JMI; and Fleuret
//! (2004) CMIM. Top-m redundancy, the normalised criterion and J = V − βW are the thesis's.

use super::binning::Binning;
use super::correlation::Correlation;
use super::greedy::Greedy;
pub use super::greedy::Step;
use super::information::{Information, TermKind};
use super::measure::{Guard, Measure, Standing, useless};
use super::scorer::{Rule, Scoring};
use super::set_criterion::SetCriterion;
use super::stopping::Informative;
use crate::selection::search::{self, Goal, Plan};
use crate::selection::table::{Table, Target};
use crate::{Result, Runtime};

/// Keeps MIQ finite, as in Peng's program. In bits.
const QUOTIENT_OFFSET: f64 = 1e-4;

/// About how many picks a lazy selection compares each feature with.
const LAZY_TERMS: usize = 8;

/// What a candidate's score is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Formula {
    Mid,
    Miq,
    Fcd,
    Fcq,
    Normalized,
    Jmi,
    Cmim,
}

/// How features are scored.
#[derive(Clone, Debug)]
pub struct Mrmr {
    pub formula: Formula,
    pub binning: Binning,
    pub guard: Option<Guard>,
    /// Redundancy is the mean of this many of the largest terms, or else of all.
    pub top: Option<usize>,
    /// The weight of redundancy in J. Greedy picks under a difference raise J most at v − 2βw.
    pub beta: f64,
    /// Whether to skip comparisons that cannot change a pick. The result is the same.
    pub lazy: bool,
}

/// What to select.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// How many features, or else as many as add significant information.
    pub size: Option<usize>,
    /// Distinct features that are picked first.
    pub fixed: Vec<usize>,
    /// A search for the subset of that size with the highest J, in place of greedy picks.
    pub plan: Option<Plan>,
}

#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub steps: Vec<Step>,
    /// J, if there was a search.
    pub subset_score: Option<f64>,
    /// Constants and identifiers, if there was a guard.
    pub useless: Vec<usize>,
}

impl Mrmr {
    /// A formula with the defaults that serve ordinary tables.
    pub fn new(formula: Formula) -> Self {
        let guard = Some(Guard::default());
        Self { formula, binning: Binning::Quantile, guard, top: None, beta: 0.5, lazy: true }
    }

    /// Fills `selection`, which holds the picks so far if the work is interrupted.
    pub fn select(
        &self,
        table: &Table,
        target: Target,
        request: &Request,
        selection: &mut Selection,
        runtime: &Runtime,
    ) -> Result<()> {
        if self.uses_correlation() {
            let mut correlation = Correlation::new(table, target, self.guard.as_ref(), runtime)?;
            return self.select_on_threads(&mut correlation, request, selection, runtime);
        }
        let mut information = self.information(table, target, runtime)?;
        let outcome = self.select_on_threads(&mut information, request, selection, runtime);
        if information.term_kind == TermKind::Redundancy {
            return outcome;
        }
        selection.steps.iter_mut().for_each(|step| step.redundancy = f64::NAN);
        outcome.and_then(|()| report_redundancy(&mut information, &mut selection.steps, runtime))
    }

    /// The relevance and redundancy of every other feature, once `picks` are made.
    pub fn candidates(
        &self,
        table: &Table,
        target: Target,
        picks: &[usize],
        runtime: &Runtime,
    ) -> Result<Vec<Step>> {
        fn survey<M: Measure>(
            mut measure: M,
            scoring: Scoring,
            picks: &[usize],
            runtime: &Runtime,
        ) -> Result<Vec<Step>> {
            let mut greedy = Greedy::new(&measure, scoring, 0..measure.relevances().len());
            for &pick in picks {
                greedy.force(pick, &mut measure, runtime)?;
            }
            greedy.survey(&mut measure, runtime)
        }
        let guard = self.guard.as_ref();
        let scoring = Scoring { rule: Rule::Difference { weight: 1.0 }, ..self.scoring() };
        if self.uses_correlation() {
            survey(Correlation::new(table, target, guard, runtime)?, scoring, picks, runtime)
        } else {
            let information = Information::new(table, target, self.binning, guard, runtime)?;
            survey(information, scoring, picks, runtime)
        }
    }

    fn uses_correlation(&self) -> bool {
        matches!(self.formula, Formula::Fcd | Formula::Fcq)
    }

    fn scoring(&self) -> Scoring {
        let rule = match self.formula {
            Formula::Mid | Formula::Fcd => Rule::Difference { weight: 2.0 * self.beta },
            Formula::Miq => Rule::Quotient { offset: QUOTIENT_OFFSET },
            Formula::Fcq => Rule::Quotient { offset: 0.0 },
            Formula::Normalized => Rule::Normalized,
            Formula::Jmi => Rule::Sum,
            Formula::Cmim => Rule::Minimum,
        };
        Scoring { rule, top: self.top, lazy: self.lazy }
    }

    fn information(&self, table: &Table, target: Target, runtime: &Runtime) -> Result<Information> {
        let mut information =
            Information::new(table, target, self.binning, self.guard.as_ref(), runtime)?;
        information.term_kind = match self.formula {
            Formula::Jmi => TermKind::Joint,
            Formula::Cmim => TermKind::Conditional,
            _ => TermKind::Redundancy,
        };
        Ok(information)
    }

    /// Keeps threads at hand between the picks, if comparing features will take long enough.
    fn select_on_threads<M: Measure>(
        &self,
        measure: &mut M,
        request: &Request,
        selection: &mut Selection,
        runtime: &Runtime,
    ) -> Result<()> {
        let size = request.size.unwrap_or(LAZY_TERMS);
        let is_lazy = self.scoring().is_lazy() && request.plan.is_none();
        let terms = measure.relevances().len() * if is_lazy { size.min(LAZY_TERMS) } else { size };
        let cost = terms as f64 * measure.term_cost();
        runtime.install_alert(cost, || self.select_by(measure, request, selection, runtime))
    }

    fn select_by<M: Measure>(
        &self,
        measure: &mut M,
        request: &Request,
        selection: &mut Selection,
        runtime: &Runtime,
    ) -> Result<()> {
        let Request { size, fixed, plan } = request;
        selection.useless = useless(measure.relevances());
        let greedy = Greedy::new(measure, self.scoring(), 0..measure.relevances().len());
        let mut picker = Picker { greedy, measure, fixed, runtime };
        match size {
            Some(size) => picker.pick(*size, &mut selection.steps)?,
            None => picker.pick_informative(&mut selection.steps)?,
        }
        let Some(plan) = plan else { return Ok(()) };
        let (subset, score) = self.search(measure, &selection.steps, fixed, plan, runtime)?;
        let greedy = Greedy::new(measure, self.scoring(), subset.iter().copied());
        let mut ordered = Vec::new();
        Picker { greedy, measure, fixed, runtime }.pick(subset.len(), &mut ordered)?;
        (selection.steps, selection.subset_score) = (ordered, Some(score));
        Ok(())
    }

    /// Searches among the features that stand as well as the `greedy` picks do.
    fn search<M: Measure>(
        &self,
        measure: &mut M,
        greedy: &[Step],
        fixed: &[usize],
        plan: &Plan,
        runtime: &Runtime,
    ) -> Result<(Vec<usize>, f64)> {
        let relevances = measure.relevances();
        let free = greedy[fixed.len()..].iter().map(|step| relevances[step.feature].standing);
        let worst = free.max().unwrap_or(Standing::Significant);
        let is_allowed = |at: &usize| relevances[*at].standing <= worst || fixed.contains(at);
        let features: Vec<usize> = (0..relevances.len()).filter(is_allowed).collect();
        measure.prepare(&mut features.iter().copied(), runtime)?;

        let place = |feature| features.partition_point(|other| other < feature);
        let fixed = fixed.iter().map(place).collect();
        let plan = Plan { goal: Goal::Size(greedy.len()), fixed, ..plan.clone() };
        let criterion = || SetCriterion::new(&*measure, features.clone(), self.beta);
        let found = search::run(&mut criterion().shunning_copies(greedy.len()), &plan, runtime)?
            .best
            .features;
        runtime.check()?;
        let score = criterion().value(&found, runtime)?;
        Ok((found.into_iter().map(|at| features[at]).collect(), score))
    }
}

/// Makes the fixed picks, and then greedy ones.
struct Picker<'a, M: Measure> {
    greedy: Greedy<M>,
    measure: &'a mut M,
    fixed: &'a [usize],
    runtime: &'a Runtime,
}

impl<M: Measure> Picker<'_, M> {
    /// Appends a pick, unless no candidate is left, and returns its feature.
    fn pick_one(&mut self, steps: &mut Vec<Step>) -> Result<Option<usize>> {
        let step = match self.fixed.get(steps.len()) {
            Some(&feature) => Some(self.greedy.force(feature, self.measure, self.runtime)?),
            None => self.greedy.next(self.measure, self.runtime)?,
        };
        steps.extend(step);
        self.runtime.advance(1)?;
        Ok(step.map(|step| step.feature))
    }

    fn pick(&mut self, size: usize, steps: &mut Vec<Step>) -> Result<()> {
        self.runtime.expect(size as u64);
        (0..size).try_for_each(|_| self.pick_one(steps).map(drop))
    }

    /// Picks while a feature adds significant information, and at least once.
    fn pick_informative(&mut self, steps: &mut Vec<Step>) -> Result<()> {
        let runtime = self.runtime;
        let mut informative = Informative::new(self.measure.information(runtime)?);
        if informative.is_empty() {
            return self.pick(self.fixed.len().max(1), steps);
        }
        loop {
            if steps.len() >= self.fixed.len() {
                self.greedy.retain(|feature| informative.contains(feature));
            }
            let Some(pick) = self.pick_one(steps)? else { return Ok(()) };
            informative.condition_on(pick, self.measure.information(runtime)?, runtime)?;
        }
    }
}

/// Gives picks made by JMI or CMIM the redundancy that the other formulas report.
fn report_redundancy(
    information: &mut Information,
    steps: &mut [Step],
    runtime: &Runtime,
) -> Result<()> {
    information.term_kind = TermKind::Redundancy;
    let picks = steps.iter().map(|step| step.feature);
    let mut greedy = Greedy::new(information, Mrmr::new(Formula::Mid).scoring(), picks);
    for step in steps {
        step.redundancy = greedy.force(step.feature, information, runtime)?.redundancy;
        runtime.check()?;
    }
    Ok(())
}
