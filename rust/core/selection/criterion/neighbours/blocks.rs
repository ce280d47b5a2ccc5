//! Held-out rows in blocks, and the way from the votes of blocks to probabilities.
//!
//! A block's tally has, for each eight of its rows, a line of votes for each class and one of margins.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*};

use super::space::Pairs;
use crate::Result;
use crate::selection::criterion::lanes::{self, Doubles, LANES, splat};
use crate::selection::criterion::layout::Layout;
use crate::selection::criterion::metric::Reading;
use crate::selection::criterion::native::Predictions;
use crate::selection::criterion::problem::Problem;

/// Held-out rows of one fold that are voted on together.
pub struct Block {
    pub split: usize,
    pub lines: Range<usize>,
    /// The position in each lane.
    pub queries: Vec<u32>,
    /// The true class of each eight lanes.
    pub classes: Vec<usize>,
}

impl Block {
    pub fn pairs<'a>(&'a self, layout: &'a Layout) -> Pairs<'a> {
        let split = &layout.splits[self.split];
        Pairs {
            queries: &self.queries,
            own_classes: &self.classes,
            references: &split.training,
            class_starts: &split.class_starts,
            leave_one_out: layout.leave_one_out,
        }
    }
}

/// Cuts each fold's slots into blocks of `width`. The last repeats a row to fill its lanes.
pub fn blocks(layout: &Layout, width: usize) -> Vec<Block> {
    let mut blocks = Vec::new();
    for (index, split) in layout.splits.iter().enumerate() {
        for first in split.lines.clone().step_by(width / LANES) {
            let lines = first..split.lines.end.min(first + width / LANES);
            let mut queries = layout.slots_of(&lines).to_vec();
            queries.resize(width, queries[queries.len() - 1]);
            let class = |line: usize| {
                let later = split.segments.partition_point(|segment| segment.lines.start <= line);
                split.segments[later - 1].class
            };
            let classes = (first..first + width / LANES).map(class).collect();
            blocks.push(Block { split: index, lines, queries, classes });
        }
    }
    blocks
}

pub fn blank_predictions(layout: &Layout, reading: Reading) -> Result<Predictions> {
    let outputs = lanes::zeros(layout.class_count * layout.line_count(), "the predictions")?;
    Ok(Predictions { outputs, reading, margin: None, skipped: vec![] })
}

/// Gathers the votes of all blocks, turns them into probabilities, and returns the mean margin.
pub fn collect<'a>(
    level: Level,
    problem: &Problem,
    tallies: impl Iterator<Item = (&'a Block, &'a [Doubles])>,
    outputs: &mut [Doubles],
) -> f64 {
    let layout = problem.layout();
    let height = layout.line_count();
    dispatch!(level, simd => {
        let mut margins = splat(simd, 0.0);
        for (block, tally) in tallies {
            for (line, tally) in block.lines.clone().zip(tally.chunks(layout.class_count + 1)) {
                for (class, &votes) in tally[..layout.class_count].iter().enumerate() {
                    outputs[class * height + line] = votes;
                }
                margins += tally[layout.class_count].load(simd) * layout.present[line].load(simd);
            }
        }
        normalise(simd, layout, problem.model().balanced, outputs);
        margins.reduce_sum() / (height * LANES) as f64
    })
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
