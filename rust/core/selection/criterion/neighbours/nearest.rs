//! The k nearest rows by a scan or, for many rows in few columns, by a tree. The votes are the same.

use fearless_simd::dispatch;

use super::screened::Screened;
use super::space::{Space, Step, steps_from_empty};
use super::tree::{MOST_COLUMNS, Search, Tree};
use super::{Neighbours, normalise};
use crate::selection::criterion::Score;
use crate::selection::criterion::lanes::{self, Doubles, LANES};
use crate::selection::criterion::layout::{Layout, Segment, Split};
use crate::selection::criterion::native::{Evaluator, Predictions};
use crate::selection::criterion::problem::Problem;
use crate::{Result, Runtime};

/// Lines of held-out rows that one thread looks up at a time.
const SHARE_LINES: usize = 64;

pub struct Nearest(Neighbours<Screened>);

impl Nearest {
    /// Roughly what one held-out row costs with a tree, in nanoseconds.
    fn tree_cost(&self, layout: &Layout, column_count: usize) -> f64 {
        let trained: usize = layout.splits.iter().map(|split| split.training.len()).sum();
        let growing = 50.0 * trained as f64 / layout.slots.len().max(1) as f64;
        let places = self.0.space.exact.neighbour_count as f64;
        growing + 200.0 + 35.0 * places + (11.0 + 3.0 * places) * (1 << column_count) as f64
    }

    /// Whether a tree beats a scan for a batch of subsets. Only their shape decides.
    fn prefers_tree(&self, layout: &Layout, column_count: usize, batch: usize) -> bool {
        let Some(split) = layout.splits.first() else { return false };
        let votes = if self.0.space.exact.neighbour_count == 1 { 1.0 } else { 4.0 };
        let passes = votes + 2.0 * (2 + column_count) as f64 / batch as f64;
        let scan_cost =
            (split.training.len() / Screened::WIDTH) as f64 * Screened::LINE_COST * passes;
        column_count <= MOST_COLUMNS && self.tree_cost(layout, column_count) < scan_cost
    }

    fn predict_by_tree(
        &self,
        problem: &Problem,
        steps: &[Step],
        runtime: &Runtime,
    ) -> Result<Predictions> {
        let layout = problem.layout();
        let columns: Vec<usize> =
            steps_from_empty(&self.0.members, steps).iter().map(|step| step.column).collect();
        let mut out = self.0.blank_predictions(layout)?;
        let cost = self.tree_cost(layout, columns.len()) * (SHARE_LINES * LANES) as f64;
        for split in &layout.splits {
            runtime.check()?;
            let tree = Tree::new(&self.0.space.exact.columns, &columns, split)?;
            let shares = shares(split);
            let tallies = runtime
                .map(&shares, cost, |share| self.tally(&tree, layout, (split, share), runtime))?;
            for (share, tally) in shares.iter().zip(tallies) {
                for (class, votes) in tally.chunks_exact(share.lines.len()).enumerate() {
                    let outputs = &mut out.outputs[class * layout.line_count()..];
                    outputs[share.lines.clone()].copy_from_slice(votes);
                }
            }
        }
        let balanced = problem.model().balanced;
        dispatch!(runtime.simd(), simd => normalise(simd, layout, balanced, &mut out.outputs));
        Ok(out)
    }

    /// The votes for a share of the held-out rows, one class after another.
    fn tally(
        &self,
        tree: &Tree,
        layout: &Layout,
        (split, share): (&Split, &Segment),
        runtime: &Runtime,
    ) -> Result<Vec<Doubles>> {
        let own = layout.leave_one_out.then_some(share.class);
        let wanted = self.0.space.exact.neighbour_count.saturating_add(usize::from(own.is_some()));
        let (wanted, height) = (wanted.min(split.training.len()), share.lines.len());
        let mut votes = lanes::zeros(layout.class_count * height, "the votes")?;
        let mut search = Search::default();
        let positions = layout.slots_of(&share.lines);
        dispatch!(runtime.simd(), simd => for (slot, &position) in positions.iter().enumerate() {
            tree.search(simd, position, wanted, &mut search);
            search.vote(own, |class, vote| {
                *lanes::cell_mut(&mut votes[class * height..], slot) += vote;
            });
        });
        Ok(votes)
    }
}

/// A fold's segments, cut to the size of one thread's work.
fn shares(split: &Split) -> Vec<Segment> {
    let cut = |segment: &Segment| {
        let (class, end) = (segment.class, segment.lines.end);
        segment.lines.clone().step_by(SHARE_LINES).map(move |first| {
            let lines = first..end.min(first + SHARE_LINES);
            Segment { class, row_count: lines.len() * LANES, lines }
        })
    };
    split.segments.iter().flat_map(cut).collect()
}

impl Evaluator for Nearest {
    fn new(problem: &Problem, runtime: &Runtime) -> Result<Self> {
        Neighbours::new(problem, runtime).map(Self)
    }

    fn candidate_cost(problem: &Problem) -> f64 {
        Neighbours::<Screened>::candidate_cost(problem)
    }

    fn score_flips(
        &mut self,
        problem: &Problem,
        features: &[usize],
        runtime: &Runtime,
    ) -> Result<Vec<Score>> {
        let (layout, size) = (problem.layout(), self.0.members.len());
        let size_after = |&feature: &usize| {
            self.0
                .steps(feature)
                .fold(size, |size, it| if it.is_removal { size - 1 } else { size + 1 })
        };
        let largest = features.iter().map(size_after).max().unwrap_or(usize::MAX);
        if largest > MOST_COLUMNS || !self.prefers_tree(layout, largest, features.len()) {
            return self.0.score_flips(problem, features, runtime);
        }
        let cost = self.tree_cost(layout, largest) * layout.slots.len() as f64;
        runtime.map(features, cost, |&feature| {
            let steps: Vec<Step> = self.0.steps(feature).collect();
            Ok(self.predict_by_tree(problem, &steps, runtime)?.score(problem, runtime))
        })
    }

    fn flip(&mut self, problem: &Problem, feature: usize, runtime: &Runtime) -> Result<()> {
        self.0.flip(problem, feature, runtime)
    }

    fn predict(problem: &Problem, runtime: &Runtime) -> Result<Predictions> {
        let mut whole = Self(Neighbours::whole(problem, runtime)?);
        if whole.prefers_tree(problem.layout(), whole.0.members.len(), 1) {
            whole.predict_by_tree(problem, &[], runtime)
        } else {
            whole.0.predict_current(problem, runtime)
        }
    }
}
