//! The k nearest rows, found in whichever way suits the shape of the work. The votes are the same.
//!
//! A batch of candidates is a scan of kept distances, and a whole subset is a matrix product. Many
//! rows in few columns go into a tree, and a sparse table stays sparse.

use fearless_simd::dispatch;

use super::Neighbours;
use super::blocks::{Block, blank_predictions, blocks, collect};
use super::euclidean::{Euclidean, neighbour_count, reading};
use super::products::{self, Products};
use super::screened::Screened;
use super::search::Search;
use super::space::{Space, Step, steps_from_empty};
use super::sparse::Sparse;
use super::tree::{MOST_COLUMNS, Tree};
use crate::selection::criterion::Score;
use crate::selection::criterion::lanes::{self, Doubles, LANES};
use crate::selection::criterion::layout::Layout;
use crate::selection::criterion::native::{Evaluator, Predictions};
use crate::selection::criterion::problem::Problem;
use crate::{Result, Runtime};

/// Held-out rows that one thread looks up in a tree at a time.
const SHARE_ROWS: usize = 512;

pub struct Nearest(Neighbours<Screened>);

/// Roughly what one held-out row costs with a tree, in nanoseconds.
fn tree_cost(space: &Euclidean, layout: &Layout, column_count: usize) -> f64 {
    if column_count > MOST_COLUMNS {
        return f64::INFINITY;
    }
    let trained: usize = layout.splits.iter().map(|split| split.training.len()).sum();
    let growing = 50.0 * trained as f64 / layout.slots.len().max(1) as f64;
    let places = space.neighbour_count as f64;
    growing + 200.0 + 35.0 * places + (11.0 + 3.0 * places) * (1 << column_count) as f64
}

fn reference_count(layout: &Layout) -> f64 {
    layout.splits.first().map_or(0.0, |split| split.training.len() as f64)
}

fn predict_by_tree(
    space: &Euclidean,
    problem: &Problem,
    columns: &[usize],
    runtime: &Runtime,
) -> Result<Predictions> {
    let layout = problem.layout();
    let blocks = blocks(layout, SHARE_ROWS);
    let folds: Vec<&[Block]> = blocks.chunk_by(|one, other| one.split == other.split).collect();
    let cost = tree_cost(space, layout, columns.len()) * SHARE_ROWS as f64;
    let fold_cost = cost * blocks.len() as f64 / folds.len() as f64;
    let tallies = runtime.map(folds, fold_cost, |blocks| {
        let tree = Tree::new(&space.columns, columns, &layout.splits[blocks[0].split], runtime)?;
        runtime.map_with(blocks, cost, Vec::new, |waiting, block| {
            dispatch!(runtime.simd(), simd => tally_row_by_row(problem, block, #[inline(always)] |position, search| {
                tree.search(simd, position, waiting, search);
            }))
        })
    })?;
    predictions(problem, blocks.iter().zip(tallies.iter().flatten()), runtime)
}

fn predict_sparsely(sparse: &Sparse, problem: &Problem, runtime: &Runtime) -> Result<Predictions> {
    let (layout, blocks) = (problem.layout(), blocks(problem.layout(), LANES));
    let cost = sparse.row_cost() * LANES as f64;
    let tallies = runtime.map_with(&blocks, cost, Vec::new, |products, block| {
        tally_row_by_row(problem, block, |position, search| {
            sparse.search(&layout.splits[block.split], position, products, search);
        })
    })?;
    predictions(problem, blocks.iter().zip(&tallies), runtime)
}

/// A block's votes, where `look_up` offers a search the rows near a position.
#[inline(always)]
fn tally_row_by_row(
    problem: &Problem,
    block: &Block,
    mut look_up: impl FnMut(u32, &mut Search),
) -> Result<Vec<Doubles>> {
    let layout = problem.layout();
    let wanted = neighbour_count(problem).saturating_add(usize::from(layout.leave_one_out));
    let wanted = wanted.min(layout.splits[block.split].training.len());
    let mut votes = lanes::zeros(block.lines.len() * (layout.class_count + 1), "the votes")?;
    let lines = block.queries.chunks(LANES).zip(&block.classes);
    let mut search = Search::default();
    for (votes, (positions, &own)) in votes.chunks_mut(layout.class_count + 1).zip(lines) {
        for (lane, &position) in positions.iter().enumerate() {
            search.start(wanted);
            look_up(position, &mut search);
            let own = layout.leave_one_out.then_some(own);
            search.vote(own, |class, vote| votes[class][lane] += vote);
        }
    }
    Ok(votes)
}

fn predict_by_products(
    space: &Euclidean,
    problem: &Problem,
    runtime: &Runtime,
) -> Result<Predictions> {
    let (layout, products) = (problem.layout(), Products::new(space, runtime.simd())?);
    let blocks = blocks(layout, products::WIDTH);
    let cost = reference_count(layout) * Products::line_cost(space.columns.zero_column());
    let tallies = runtime.map_with(&blocks, cost, <_>::default, |scratch, block| {
        products.tally(block.pairs(layout), scratch, runtime)
    })?;
    predictions(problem, blocks.iter().zip(&tallies), runtime)
}

fn predictions<'a>(
    problem: &Problem,
    tallies: impl Iterator<Item = (&'a Block, &'a Vec<Doubles>)>,
    runtime: &Runtime,
) -> Result<Predictions> {
    let mut out = blank_predictions(problem.layout(), reading(neighbour_count(problem)))?;
    let tallies = tallies.map(|(block, tally)| (block, tally.as_slice()));
    collect(runtime.simd(), problem, tallies, &mut out.outputs);
    Ok(out)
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
        let (layout, Self(scan)) = (problem.layout(), self);
        let (space, size) = (&scan.space.exact, scan.members.len());
        let size_after = |&feature: &usize| {
            scan.steps(feature)
                .fold(size, |size, it| if it.is_removal { size - 1 } else { size + 1 })
        };
        let largest = features.iter().map(size_after).max().unwrap_or(0);
        let votes = if space.neighbour_count == 1 { 1.0 } else { 4.0 };
        let passes = votes + 2.0 * (2 + largest) as f64 / features.len().max(1) as f64;
        let scan_cost = reference_count(layout) / Screened::WIDTH as f64 * Screened::LINE_COST;
        let cost = tree_cost(space, layout, largest);
        if cost >= scan_cost * passes {
            return scan.score_flips(problem, features, runtime);
        }
        runtime.map(features, cost * layout.slots.len() as f64, |&feature| {
            let steps: Vec<Step> = scan.steps(feature).collect();
            let steps = steps_from_empty(&scan.members, &steps);
            let columns: Vec<usize> = steps.iter().map(|step| step.column).collect();
            Ok(predict_by_tree(space, problem, &columns, runtime)?.score(problem, runtime))
        })
    }

    fn flip(&mut self, problem: &Problem, feature: usize, runtime: &Runtime) -> Result<()> {
        self.0.flip(problem, feature, runtime)
    }

    fn predict(problem: &Problem, runtime: &Runtime) -> Result<Predictions> {
        if let Some(sparse) = Sparse::new(problem, runtime)? {
            return predict_sparsely(&sparse, problem, runtime);
        }
        let (layout, space) = (problem.layout(), Euclidean::new(problem, runtime)?);
        let count = space.columns.zero_column();
        let blocks = reference_count(layout) / products::WIDTH as f64;
        if tree_cost(&space, layout, count) < blocks * Products::line_cost(count) {
            predict_by_tree(&space, problem, &(0..count).collect::<Vec<_>>(), runtime)
        } else {
            predict_by_products(&space, problem, runtime)
        }
    }
}
