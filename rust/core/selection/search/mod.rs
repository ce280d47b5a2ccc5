//! Searches over subsets of features.
//!
//! [`run`] applies a [`Plan`] to any [`Criterion`]. Each search is one file that steers an
//! `Explorer`, which keeps what all of them share: the constraints, the budget, the memory of
//! scored subsets and the best subsets found. A search that is stopped early, by its budget or by
//! the caller, still has an [`Outcome`].

mod bagged;
mod best_first;
mod budget;
mod checkpoint;
mod evaluator;
mod explorer;
mod floating;
mod genetic;
mod pacing;
mod plus_minus;
mod records;
mod sequential;
mod subset;
mod swap;
mod tabu;
mod thermodynamic;

use std::path::PathBuf;

pub use bagged::{Bagged, Loss, Rows};
pub use best_first::BestFirst;
pub use budget::{Budget, StopReason};
pub use floating::{Floating, FloatingRule};
pub use genetic::Genetic;
pub use plus_minus::PlusMinus;
pub use records::{Goal, ScoredSubset, Visit};
pub use sequential::Sequential;
pub use subset::Direction;
pub use swap::Swap;
pub use tabu::Tabu;
pub use thermodynamic::Thermodynamic;

use super::criterion::Criterion;
use crate::{Result, Runtime, ensure, random};
use checkpoint::Checkpoint;
use evaluator::Evaluator;
use explorer::Explorer;

/// With steps of fewer nanoseconds than this, threads lose as often as they gain.
const SMALLEST_SHARED_STEP: f64 = 100_000.0;

/// A search and its parameters.
#[derive(Clone, Debug)]
pub enum Search {
    Sequential(Sequential),
    PlusMinus(PlusMinus),
    Floating(Floating),
    BestFirst(BestFirst),
    Genetic(Genetic),
    Swap(Swap),
    Tabu(Tabu),
    Thermodynamic(Thermodynamic),
    Bagged(Bagged),
}

/// What to look for, and within what limits.
#[derive(Clone, Debug)]
pub struct Plan {
    pub search: Search,
    pub goal: Goal,
    /// The most features that the answer may have.
    pub max_size: Option<usize>,
    /// Features that every subset has.
    pub fixed: Vec<usize>,
    /// Where to start, beside the fixed features. Otherwise from none, or backwards from all.
    pub initial: Option<Vec<usize>>,
    pub budget: Budget,
    /// A folder for the scores of this criterion and no other.
    pub checkpoint: Option<PathBuf>,
    pub seed: u64,
}

/// What a search found.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The answer. Its score is NaN if the search was stopped before it could be scored.
    pub best: ScoredSubset,
    /// The best subset of each size met, smallest first.
    pub best_by_size: Vec<ScoredSubset>,
    /// Every move, in order.
    pub trace: Vec<Visit>,
    /// Features outside the answer that left some subset without a score.
    pub unscorable: Vec<usize>,
    /// Subsets scored, not counting those met again.
    pub evaluations: u64,
    /// The score that the goal asked for, if it asked for one.
    pub target: Option<f64>,
    pub stop: StopReason,
}

impl Search {
    /// Roughly how many candidates' worth of work threads can share, among this many features.
    fn shared_work(&self, count: f64, candidate_cost: f64) -> f64 {
        match self {
            Self::Bagged(bagged) => bagged.bags as f64 * 5.0 * count,
            // Whole subsets cost more than neighbours do.
            Self::Genetic(genetic) => genetic.population as f64 * 100.0 * count,
            _ if count * candidate_cost < SMALLEST_SHARED_STEP => 0.0,
            Self::Tabu(_) | Self::Thermodynamic(_) => 500.0 * count,
            _ => count * count,
        }
    }
}

impl Plan {
    /// The best subset of any size, with no constraints and no budget.
    pub fn new(search: Search) -> Self {
        Self {
            search,
            goal: Goal::Best,
            max_size: None,
            fixed: Vec::new(),
            initial: None,
            budget: Budget::default(),
            checkpoint: None,
            seed: 0,
        }
    }

    /// The fixed and the initial features, in order and without repeats.
    fn start(&self) -> Vec<usize> {
        let mut start = [&self.fixed[..], self.initial.as_deref().unwrap_or_default()].concat();
        start.sort_unstable();
        start.dedup();
        start
    }
}

/// Searches for the subset that `plan` asks for. The criterion's current subset must be empty.
///
/// The search runs on the calling thread if the criterion's candidates cost nothing.
pub fn run(criterion: &mut dyn Criterion, plan: &Plan, runtime: &Runtime) -> Result<Outcome> {
    let count = criterion.feature_count();
    ensure!(count > 0, "there are no features to choose from");
    ensure!(plan.start().iter().all(|&feature| feature < count), "there are only {count} features");
    let checkpoint = plan.checkpoint.as_deref().map(Checkpoint::open).transpose()?;
    let checkpoint = checkpoint.as_ref();
    let candidate_cost = criterion.candidate_cost();
    let cost = candidate_cost * plan.search.shared_work(count as f64, candidate_cost);
    runtime.install_alert(cost, || {
        if let Search::Bagged(bagged) = &plan.search {
            return bagged.run(criterion, plan, checkpoint, runtime);
        }
        let evaluator = Evaluator::new(criterion, plan.budget.start(), checkpoint, runtime);
        let random = &mut random::stream(plan.seed, 0);
        Explorer::new(evaluator, plan).explore(|explorer| match &plan.search {
            Search::Sequential(search) => search.run(explorer),
            Search::PlusMinus(search) => search.run(explorer),
            Search::Floating(search) => search.run(explorer),
            Search::BestFirst(search) => search.run(explorer),
            Search::Genetic(search) => search.run(explorer, random),
            Search::Swap(search) => search.run(explorer),
            Search::Tabu(search) => search.run(explorer, random),
            Search::Thermodynamic(search) => search.run(explorer, random),
            Search::Bagged(_) => unreachable!("the bagged search makes its own explorers"),
        })
    })
}
