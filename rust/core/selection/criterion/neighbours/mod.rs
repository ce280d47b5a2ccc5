//! Nearest-neighbour classifiers, evaluated without refitting.
//!
//! Held-out rows are taken in blocks, one row to a SIMD lane, and each block has its distances to
//! the training rows under the current subset. A candidate adds or subtracts one column's terms on
//! the fly, in O(rows²). Blocks keep their distances up to a fixed amount of memory, and the rest
//! sum theirs once for a whole batch of candidates, with the same result.

mod blocks;
mod euclidean;
mod hamming;
mod nearest;
mod products;
mod screened;
mod search;
mod soft;
mod space;
mod sparse;
mod terms;
mod tree;
mod votes;

use fearless_simd::Level;

use self::blocks::{Block, blank_predictions, blocks, collect};
pub use self::hamming::Hamming;
pub use self::nearest::Nearest;
pub use self::soft::Soft;
use self::space::{Ballot, Pairs, Space, Step};
use super::Score;
use super::lanes::{self, Doubles, LANES};
use super::layout::Layout;
use super::native::{Evaluator, Predictions};
use super::problem::Problem;
use crate::{Result, Runtime, memory};

/// The most memory that kept distances take.
const MOST_KEPT_BYTES: usize = 128 << 20;

/// A batch's votes should stay in the cache, but it should have enough candidates to repay its
/// distances, as long as they fit the most memory.
const CACHED_VOTE_BYTES: usize = 1 << 20;
const LEAST_BATCH: usize = 32;
const MOST_VOTE_BYTES: usize = 96 << 20;

/// Fewer single steps than this are voted on one by one.
const LEAST_SHARING: usize = 3;

/// Steps between two chances to stop.
const STEPS_AT_ONCE: usize = 64;

pub struct Neighbours<P: Space> {
    space: P,
    blocks: Vec<Block>,
    /// Each block's distances, if it keeps them; empty until its first vote.
    kept: Vec<Option<Vec<P::Line>>>,
    /// Steps that the kept distances have yet to take.
    pending: Vec<Step>,
    /// The ascending columns of the current subset.
    members: Vec<usize>,
    /// The first column of each feature, then the column of zeros.
    starts: Vec<usize>,
}

/// Room for one thread's work on a block.
struct Scratch<P: Space> {
    summed: Vec<P::Line>,
    stepped: Vec<P::Line>,
    batch: P::Scratch,
}

impl<P: Space> Neighbours<P> {
    fn keeping(problem: &Problem, mut bytes: usize, runtime: &Runtime) -> Result<Self> {
        let layout = problem.layout();
        let blocks = blocks(layout, P::WIDTH);
        let mut kept = Vec::with_capacity(blocks.len());
        for block in &blocks {
            let count = layout.splits[block.split].training.len() * P::LINES_PER_REFERENCE;
            let left = bytes.checked_sub(count * size_of::<P::Line>());
            kept.push(left.map(|_| memory::reserved(count, "the distances")).transpose()?);
            bytes = left.unwrap_or(0);
        }
        let mut starts = vec![0];
        for feature in 0..problem.feature_count() {
            starts.push(starts[feature] + problem.columns_of(feature).len());
        }
        let space = P::new(problem, runtime)?;
        Ok(Self { space, blocks, kept, pending: Vec::new(), members: Vec::new(), starts })
    }

    /// The steps that flip a feature.
    fn steps(&self, feature: usize) -> impl Iterator<Item = Step> + use<P> {
        let columns = self.starts[feature]..self.starts[feature + 1];
        let is_removal = self.members.binary_search(&columns.start).is_ok();
        columns.map(move |column| Step { column, is_removal })
    }

    /// Lines of votes for one block and one candidate: a set for each class, and one of margins.
    fn tally_lines(&self, layout: &Layout) -> usize {
        (layout.class_count + 1) * P::WIDTH / LANES
    }

    /// The size of one candidate's votes in all blocks.
    fn vote_bytes(&self, layout: &Layout) -> usize {
        self.blocks.len().max(1) * self.tally_lines(layout) * size_of::<Doubles>()
    }

    /// The tallies of each block, for each list of steps from the current subset.
    fn tally(
        &mut self,
        layout: &Layout,
        trials: &[&[Step]],
        runtime: &Runtime,
    ) -> Result<Vec<Vec<Doubles>>> {
        memory::require((trials.len() + 1) * self.vote_bytes(layout), "the votes")?;
        let (mut kept, pending) =
            (std::mem::take(&mut self.kept), std::mem::take(&mut self.pending));
        let whole: Vec<Step> = self.members.iter().copied().map(Step::adding).collect();
        if !P::IS_EXACT && pending.iter().any(|step| step.is_removal) {
            kept.iter_mut().flatten().for_each(Vec::clear);
        }
        let is_summed = kept.last().is_some_and(Option::is_none);
        let passes = trials.len() + if is_summed { whole.len() } else { pending.len() };
        let cost = (passes * layout.rows.len()) as f64 * P::LINE_COST;
        let new_scratch =
            || Scratch::<P> { summed: vec![], stepped: vec![], batch: <_>::default() };
        let blocks = self.blocks.iter().zip(&mut kept);
        let tallies = runtime.map_with(blocks, cost, new_scratch, |scratch, (block, kept)| {
            let (pairs, Scratch { summed, stepped, batch }) = (block.pairs(layout), scratch);
            if summed.capacity() == 0 && kept.is_none() {
                let lines = pairs.references.len() * P::LINES_PER_REFERENCE;
                *summed = memory::reserved(lines, "the distances")?;
                *stepped = memory::reserved(lines, "the distances")?;
            }
            summed.clear();
            let apply = if kept.is_some() { P::apply } else { P::apply_once };
            let distances = kept.as_mut().unwrap_or(summed);
            let steps = if distances.is_empty() {
                self.space.start(pairs, distances);
                &whole
            } else {
                &pending
            };
            self.take_steps(apply, (pairs, steps), distances, runtime)?;
            let last = Step::adding(self.starts[self.starts.len() - 1]);
            let current = Ballot { pairs, distances, last, members: &self.members, steps: &[] };
            self.tally_block(layout, &current, trials, (stepped, batch), runtime)
        });
        if tallies.is_err() {
            kept.iter_mut().flatten().for_each(Vec::clear);
        }
        self.kept = kept;
        tallies
    }

    fn take_steps(
        &self,
        apply: impl Fn(&P, Level, Pairs, &[Step], &mut [P::Line]),
        (pairs, steps): (Pairs, &[Step]),
        distances: &mut [P::Line],
        runtime: &Runtime,
    ) -> Result<()> {
        for (turn, steps) in steps.chunks(STEPS_AT_ONCE).enumerate() {
            lanes::check_now_and_then(turn, distances.len(), runtime)?;
            apply(&self.space, runtime.simd(), pairs, steps, distances);
        }
        Ok(())
    }

    fn tally_block(
        &self,
        layout: &Layout,
        current: &Ballot<P::Line>,
        trials: &[&[Step]],
        (stepped, batch): (&mut Vec<P::Line>, &mut P::Scratch),
        runtime: &Runtime,
    ) -> Result<Vec<Doubles>> {
        let (level, lines_each) = (runtime.simd(), self.tally_lines(layout));
        let mut tallies = lanes::zeros(trials.len() * lines_each, "the votes")?;
        let mut unused = tallies.as_mut_slice();
        for run in trials.chunk_by(|one, other| one.len() == 1 && other.len() == 1) {
            let votes = unused.split_off_mut(..run.len() * lines_each).expect("room for all");
            if run.len() >= LEAST_SHARING {
                self.space.vote_on_each(level, (current, &run.concat()), batch, votes);
                continue;
            }
            for (&steps, votes) in run.iter().zip(votes.chunks_exact_mut(lines_each)) {
                let (&last, earlier) = steps.split_last().unwrap_or((&current.last, &[]));
                let mut ballot = Ballot { last, steps, ..*current };
                if !earlier.is_empty() {
                    current.distances.clone_into(stepped);
                    self.take_steps(P::apply_once, (current.pairs, earlier), stepped, runtime)?;
                    ballot.distances = stepped;
                }
                self.space.vote(level, &ballot, votes);
            }
        }
        Ok(tallies)
    }

    /// Turns one trial's votes in all blocks into predictions.
    fn collect(
        &self,
        problem: &Problem,
        (tallies, trial): (&[Vec<Doubles>], usize),
        out: &mut Predictions,
        level: Level,
    ) {
        let first = trial * self.tally_lines(problem.layout());
        let tallies = self.blocks.iter().zip(tallies.iter().map(|tallies| &tallies[first..]));
        let margin = collect(level, problem, tallies, &mut out.outputs);
        out.margin = self.space.has_margins().then_some(margin);
    }
}

impl<P: Space> Evaluator for Neighbours<P> {
    fn new(problem: &Problem, runtime: &Runtime) -> Result<Self> {
        Self::keeping(problem, MOST_KEPT_BYTES, runtime)
    }

    fn candidate_cost(problem: &Problem) -> f64 {
        let layout = problem.layout();
        let blocks = (layout.line_count() * LANES).div_ceil(P::WIDTH);
        let steps = problem.columns().count() as f64 / problem.feature_count().max(1) as f64;
        blocks as f64 * steps * (layout.rows.len() as f64 * P::LINE_COST + 30.0)
    }

    fn score_flips(
        &mut self,
        problem: &Problem,
        features: &[usize],
        runtime: &Runtime,
    ) -> Result<Vec<Score>> {
        let layout = problem.layout();
        let mut scores = Vec::with_capacity(features.len());
        let fitting = |bytes: usize| bytes / self.vote_bytes(layout) + 1;
        let batch = fitting(CACHED_VOTE_BYTES).max(LEAST_BATCH).min(fitting(MOST_VOTE_BYTES));
        for features in features.chunks(batch) {
            let steps: Vec<Step> = features.iter().flat_map(|&it| self.steps(it)).collect();
            let mut rest = steps.as_slice();
            let mut take = |&it: &usize| rest.split_off(..self.starts[it + 1] - self.starts[it]);
            let trials: Vec<&[Step]> = features.iter().filter_map(&mut take).collect();
            let tallies = self.tally(layout, &trials, runtime)?;
            let cost = self.vote_bytes(layout) as f64 / 24.0;
            scores.extend(runtime.map_with(
                0..trials.len(),
                cost,
                || None,
                |out, trial| {
                    let out = match out {
                        Some(out) => out,
                        unmade => unmade.insert(blank_predictions(layout, self.space.reading())?),
                    };
                    self.collect(problem, (&tallies, trial), out, runtime.simd());
                    Ok(out.score(problem, runtime))
                },
            )?);
        }
        Ok(scores)
    }

    fn flip(&mut self, _problem: &Problem, feature: usize, _runtime: &Runtime) -> Result<()> {
        for step in self.steps(feature) {
            match self.members.binary_search(&step.column) {
                Ok(place) => drop(self.members.remove(place)),
                Err(place) => self.members.insert(place, step.column),
            }
            match self.pending.iter().position(|earlier| earlier.column == step.column) {
                Some(place) => drop(self.pending.swap_remove(place)),
                None => self.pending.push(step),
            }
        }
        Ok(())
    }

    fn predict(problem: &Problem, runtime: &Runtime) -> Result<Predictions> {
        let (layout, mut whole) = (problem.layout(), Self::keeping(problem, 0, runtime)?);
        whole.members = (0..whole.starts[problem.feature_count()]).collect();
        let tallies = whole.tally(layout, &[&[]], runtime)?;
        let mut predictions = blank_predictions(layout, whole.space.reading())?;
        whole.collect(problem, (&tallies, 0), &mut predictions, runtime.simd());
        Ok(predictions)
    }
}
