//! Nearest-neighbour classifiers, evaluated without refitting.
//!
//! Held-out rows are taken in blocks, one row to a SIMD lane, and each block has its distances to
//! the training rows under the current subset. A candidate adds or subtracts one column's terms on
//! the fly, in O(rows²). Blocks keep their distances up to a fixed amount of memory, and the rest
//! sum theirs once for a whole batch of candidates, with the same result.

mod euclidean;
mod hamming;
mod nearest;
mod soft;
mod space;
mod terms;
mod tree;
mod votes;

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*};

pub use self::hamming::Hamming;
pub use self::nearest::Nearest;
pub use self::soft::Soft;
use self::space::{Ballot, Pairs, Shortlist, Space, Step};
use super::Score;
use super::lanes::{self, Doubles, LANES, splat};
use super::layout::Layout;
use super::native::{Evaluator, Predictions};
use super::problem::Problem;
use crate::{Result, Runtime, memory};

/// The most memory that kept distances take.
const MOST_KEPT_BYTES: usize = 128 << 20;

/// A batch has this many candidates, or more while its votes fit in this many lines.
const LEAST_BATCH: usize = 32;
const MOST_BATCH_LINES: usize = 1 << 14;

const STEPS_AT_ONCE: usize = 64;

/// Held-out rows of one fold that are voted on together.
struct Block {
    split: usize,
    lines: Range<usize>,
    /// The position in each lane.
    queries: Vec<u32>,
    /// The true class of the first lane.
    class: usize,
}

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
struct Scratch<L> {
    summed: Vec<L>,
    stepped: Vec<L>,
    shortlist: Shortlist<L>,
}

impl<L> Default for Scratch<L> {
    fn default() -> Self {
        let shortlist = Shortlist { references: vec![], class_starts: vec![], distances: vec![] };
        Self { summed: vec![], stepped: vec![], shortlist }
    }
}

impl<P: Space> Neighbours<P> {
    fn keeping(problem: &Problem, mut bytes: usize, runtime: &Runtime) -> Result<Self> {
        let layout = problem.layout();
        let blocks = blocks(layout, P::WIDTH);
        let mut kept = Vec::with_capacity(blocks.len());
        for block in &blocks {
            let count = layout.splits[block.split].training.len();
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

    /// With all features selected and no distances kept.
    fn whole(problem: &Problem, runtime: &Runtime) -> Result<Self> {
        let empty = Self::keeping(problem, 0, runtime)?;
        Ok(Self { members: (0..empty.starts[problem.feature_count()]).collect(), ..empty })
    }

    fn predict_current(&mut self, problem: &Problem, runtime: &Runtime) -> Result<Predictions> {
        let tallies = self.tally(problem.layout(), &[&[]], runtime)?;
        let mut predictions = self.blank_predictions(problem.layout())?;
        self.collect(problem, &tallies, 0, &mut predictions, runtime.simd());
        Ok(predictions)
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

    /// The tallies of each block, for each list of steps from the current subset.
    fn tally(
        &mut self,
        layout: &Layout,
        trials: &[&[Step]],
        runtime: &Runtime,
    ) -> Result<Vec<Vec<Doubles>>> {
        let (mut kept, pending) =
            (std::mem::take(&mut self.kept), std::mem::take(&mut self.pending));
        let whole: Vec<Step> = self.members.iter().copied().map(Step::adding).collect();
        if !P::IS_EXACT && pending.iter().any(|step| step.is_removal) {
            kept.iter_mut().flatten().for_each(Vec::clear);
        }
        let is_summed = kept.last().is_some_and(Option::is_none);
        let passes = trials.len() + if is_summed { whole.len() } else { pending.len() };
        let cost = (passes * layout.rows.len()) as f64 * P::LINE_COST;
        let blocks = self.blocks.iter().zip(&mut kept);
        let tallies = runtime.map_with(blocks, cost, Scratch::default, |scratch, (block, kept)| {
            let pairs = block.pairs(layout);
            let mut summed = std::mem::take(&mut scratch.summed);
            let is_current = kept.as_ref().is_some_and(|kept| !kept.is_empty());
            let apply = if kept.is_some() { P::apply } else { P::apply_once };
            let distances = kept.as_mut().unwrap_or(&mut summed);
            if !is_current {
                self.space.reset(pairs, distances);
            }
            let steps = if is_current { &pending } else { &whole };
            for (turn, steps) in steps.chunks(STEPS_AT_ONCE).enumerate() {
                lanes::check_now_and_then(turn, distances.len(), runtime)?;
                apply(&self.space, runtime.simd(), pairs, steps, distances);
            }
            let tallies = self.tally_block(layout, block, distances, trials, scratch, runtime);
            scratch.summed = summed;
            tallies
        });
        if tallies.is_err() {
            kept.iter_mut().flatten().for_each(Vec::clear);
        }
        self.kept = kept;
        tallies
    }

    fn tally_block(
        &self,
        layout: &Layout,
        block: &Block,
        distances: &[P::Line],
        trials: &[&[Step]],
        Scratch { stepped, shortlist, .. }: &mut Scratch<P::Line>,
        runtime: &Runtime,
    ) -> Result<Vec<Doubles>> {
        let (level, mut pairs, mut distances) = (runtime.simd(), block.pairs(layout), distances);
        let most_steps = trials.iter().map(|steps| steps.len()).max().unwrap_or(0);
        if trials.len() > 1 && self.space.shortlist(level, pairs, distances, most_steps, shortlist)
        {
            let Shortlist { references, class_starts, .. } = &*shortlist;
            (pairs, distances) =
                (Pairs { references, class_starts, ..pairs }, &shortlist.distances);
        }
        let nothing = Step::adding(self.starts[self.starts.len() - 1]);
        let mut tallies = lanes::zeros(trials.len() * self.tally_lines(layout), "the votes")?;
        for (&steps, votes) in trials.iter().zip(tallies.chunks_exact_mut(self.tally_lines(layout)))
        {
            let (&last, earlier) = steps.split_last().unwrap_or((&nothing, &[]));
            let mut ballot = Ballot { pairs, distances, last, members: &self.members, steps };
            if !earlier.is_empty() {
                distances.clone_into(stepped);
                for (turn, steps) in earlier.chunks(STEPS_AT_ONCE).enumerate() {
                    lanes::check_now_and_then(turn, distances.len(), runtime)?;
                    self.space.apply_once(level, pairs, steps, stepped);
                }
                ballot.distances = stepped;
            }
            self.space.vote(level, &ballot, votes);
        }
        Ok(tallies)
    }

    /// Gathers one trial's votes from all blocks and turns them into probabilities.
    fn collect(
        &self,
        problem: &Problem,
        tallies: &[Vec<Doubles>],
        trial: usize,
        out: &mut Predictions,
        level: Level,
    ) {
        let layout = problem.layout();
        let (height, width) = (layout.line_count(), P::WIDTH / LANES);
        let mut margins = 0.0;
        dispatch!(level, simd => {
            let mut sum = splat(simd, 0.0);
            for (block, tallies) in self.blocks.iter().zip(tallies) {
                let tally = &tallies[trial * self.tally_lines(layout)..];
                for (offset, line) in block.lines.clone().enumerate() {
                    for class in 0..layout.class_count {
                        out.outputs[class * height + line] = tally[class * width + offset];
                    }
                    let margin = tally[layout.class_count * width + offset].load(simd);
                    sum += margin * layout.present[line].load(simd);
                }
            }
            margins = sum.reduce_sum();
            normalise(simd, layout, problem.model().balanced, &mut out.outputs);
        });
        out.margin = self.space.has_margins().then(|| margins / (height * LANES) as f64);
    }

    fn blank_predictions(&self, layout: &Layout) -> Result<Predictions> {
        let outputs = lanes::zeros(layout.class_count * layout.line_count(), "the predictions")?;
        Ok(Predictions { outputs, reading: self.space.reading(), margin: None, skipped: vec![] })
    }
}

impl<P: Space> Evaluator for Neighbours<P> {
    fn new(problem: &Problem, runtime: &Runtime) -> Result<Self> {
        Self::keeping(problem, MOST_KEPT_BYTES, runtime)
    }

    fn candidate_cost(problem: &Problem) -> f64 {
        let layout = problem.layout();
        let blocks = (layout.line_count() * LANES).div_ceil(P::WIDTH);
        blocks as f64 * (layout.rows.len() as f64 * P::LINE_COST + 30.0)
    }

    fn score_flips(
        &mut self,
        problem: &Problem,
        features: &[usize],
        runtime: &Runtime,
    ) -> Result<Vec<Score>> {
        let layout = problem.layout();
        let lines_each = self.blocks.len() * self.tally_lines(layout);
        let mut scores = Vec::with_capacity(features.len());
        for features in features.chunks((MOST_BATCH_LINES / lines_each.max(1)).max(LEAST_BATCH)) {
            let steps: Vec<Step> = features.iter().flat_map(|&it| self.steps(it)).collect();
            let mut rest = steps.as_slice();
            let mut take = |&it: &usize| rest.split_off(..self.starts[it + 1] - self.starts[it]);
            let trials: Vec<&[Step]> = features.iter().filter_map(&mut take).collect();
            let tallies = self.tally(layout, &trials, runtime)?;
            let cost = 2.0 * lines_each as f64;
            scores.extend(runtime.map_with(
                0..trials.len(),
                cost,
                || None,
                |out, trial| {
                    let out = match out {
                        Some(out) => out,
                        unmade => unmade.insert(self.blank_predictions(layout)?),
                    };
                    self.collect(problem, &tallies, trial, out, runtime.simd());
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
        Self::whole(problem, runtime)?.predict_current(problem, runtime)
    }
}

impl Block {
    fn pairs<'a>(&'a self, layout: &'a Layout) -> Pairs<'a> {
        let split = &layout.splits[self.split];
        Pairs {
            queries: &self.queries,
            own_class: self.class,
            references: &split.training,
            class_starts: &split.class_starts,
            leave_one_out: layout.leave_one_out,
        }
    }
}

/// Cuts each fold's slots into blocks of `width`. The last repeats a row to fill its lanes.
fn blocks(layout: &Layout, width: usize) -> Vec<Block> {
    let mut blocks = Vec::new();
    for (index, split) in layout.splits.iter().enumerate() {
        for first in split.lines.clone().step_by(width / LANES) {
            let lines = first..split.lines.end.min(first + width / LANES);
            let mut queries = layout.slots_of(&lines).to_vec();
            queries.resize(width, queries[queries.len() - 1]);
            let segment = split.segments.partition_point(|segment| segment.lines.end <= first);
            blocks.push(Block {
                split: index,
                lines,
                queries,
                class: split.segments[segment].class,
            });
        }
    }
    blocks
}

/// Scales each row's votes to a sum of one. A row with no usable vote gets the priors.
#[inline(always)]
fn normalise<S: Simd>(simd: S, layout: &Layout, balanced: bool, votes: &mut [Doubles]) {
    let height = layout.line_count();
    for split in &layout.splits {
        for segment in &split.segments {
            let size = |class: usize| {
                let is_left_out = layout.leave_one_out && class == segment.class;
                (split.class_rows(class).len() - usize::from(is_left_out)) as f64
            };
            for line in segment.lines.clone() {
                let mut total = splat(simd, 0.0);
                for class in 0..layout.class_count {
                    let vote = &mut votes[class * height + line];
                    if balanced {
                        vote.set(vote.load(simd) / size(class).max(1.0));
                    }
                    total += vote.load(simd);
                }
                let is_usable = total.simd_gt(splat(simd, 0.0)) & total.is_finite();
                for class in 0..layout.class_count {
                    let vote = &mut votes[class * height + line];
                    vote.set(vote.load(simd) / total);
                    if is_usable.any_false() {
                        let all = split.training.len() - usize::from(layout.leave_one_out);
                        let prior = splat(simd, size(class) / all.max(1) as f64);
                        vote.set(is_usable.select(vote.load(simd), prior));
                    }
                }
            }
        }
    }
}
