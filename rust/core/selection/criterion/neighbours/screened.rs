//! The vote of the nearest row, tried first in single precision, which has twice the lanes.
//!
//! A block is two of [`Euclidean`]'s. Its exact distances are rounded once for a whole batch. Where
//! one class is nearest by more than the rounding can explain, that settles the vote. The other
//! halves of blocks are voted on exactly.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};

use super::euclidean::Euclidean;
use super::space::{Ballot, Columns, Pairs, Space, Step};
use super::terms::{self, Terms};
use super::votes::{self, TIED};
use crate::selection::criterion::lanes::{Doubles, LANES, Singles};
use crate::selection::criterion::metric::Reading;
use crate::selection::criterion::problem::Problem;
use crate::{Result, Runtime};

const WIDTH: usize = 2 * LANES;

/// Rounding moves two distances apart by less than this share of the nearer one, plus this share of
/// the largest square of a cell in the stepped column.
const ROUNDING: f64 = 3e-6;

/// Squares between these are safe in single precision.
const SAFE_SQUARES: [f64; 2] = [1e-30, 1e30];

pub struct Screened {
    pub(super) exact: Euclidean,
    columns: Columns<f32>,
}

impl Screened {
    fn vote_on_half(
        &self,
        level: Level,
        ballot: &Ballot<Doubles>,
        index: usize,
        votes: &mut [Doubles],
    ) {
        let count = ballot.pairs.references.len();
        let distances = &ballot.distances[index * count..][..count];
        let pairs = ballot.pairs.part(index);
        self.exact.vote(level, &Ballot { pairs, distances, ..*ballot }, votes);
    }

    /// Writes the votes of the rounded distances, and says which halves are in doubt.
    #[inline(always)]
    fn screen<S: Simd>(
        &self,
        simd: S,
        ballot: &Ballot<Doubles>,
        rounded: &[Singles],
        votes: &mut [Doubles],
    ) -> [bool; 2] {
        let Ballot { pairs, last, .. } = *ballot;
        let terms = Terms::<S, f32x16<S>>::new::<WIDTH>(simd, &self.columns, pairs, last, 1.0);
        let (first, second) = votes.split_at_mut(votes.len() / 2);
        for (class, range) in pairs.classes().enumerate() {
            let references = &pairs.references[range.clone()];
            let (low, high) = terms::least(simd, &rounded[range], references, &terms).widen();
            first[class].set(low);
            second[class].set(high);
        }
        let error = 4.0 * self.exact.error(ballot)
            + ROUNDING * self.columns.largest_square(last.column)
            + SAFE_SQUARES[0];
        let tolerance = (ROUNDING + TIED, error);
        let first = votes::mark_nearest(simd, first, pairs.own_classes[0], tolerance).1;
        let second = votes::mark_nearest(simd, second, pairs.own_classes[1], tolerance).1;
        [first.any_true(), second.any_true()]
    }
}

impl Space for Screened {
    type Line = Doubles;
    type Scratch = Vec<Singles>;

    const WIDTH: usize = WIDTH;
    const LINES_PER_REFERENCE: usize = 2;
    const IS_EXACT: bool = true;
    const LINE_COST: f64 = 0.5;

    fn new(problem: &Problem, runtime: &Runtime) -> Result<Self> {
        let exact = Euclidean::new(problem, runtime)?;
        Ok(Self { columns: exact.columns.converted(runtime.simd(), |cell| cell as f32)?, exact })
    }

    fn reading(&self) -> Reading {
        self.exact.reading()
    }

    fn has_margins(&self) -> bool {
        self.exact.has_margins()
    }

    fn start(&self, pairs: Pairs, distances: &mut Vec<Doubles>) {
        (0..2).for_each(|index| self.exact.start(pairs.part(index), distances));
    }

    fn apply(&self, level: Level, pairs: Pairs, steps: &[Step], distances: &mut [Doubles]) {
        for (index, distances) in distances.chunks_mut(pairs.references.len()).enumerate() {
            self.exact.apply(level, pairs.part(index), steps, distances);
        }
    }

    fn apply_once(&self, level: Level, pairs: Pairs, steps: &[Step], distances: &mut [Doubles]) {
        for (index, distances) in distances.chunks_mut(pairs.references.len()).enumerate() {
            self.exact.apply_once(level, pairs.part(index), steps, distances);
        }
    }

    fn vote(&self, level: Level, ballot: &Ballot<Doubles>, votes: &mut [Doubles]) {
        for (index, votes) in votes.chunks_mut(votes.len() / 2).enumerate() {
            self.vote_on_half(level, ballot, index, votes);
        }
    }

    fn vote_on_each(
        &self,
        level: Level,
        (current, steps): (&Ballot<Doubles>, &[Step]),
        rounded: &mut Vec<Singles>,
        votes: &mut [Doubles],
    ) {
        let votes = votes.chunks_exact_mut(votes.len() / steps.len());
        if self.exact.neighbour_count > 1 || self.exact.bound() > SAFE_SQUARES[1] {
            return current
                .each(steps)
                .zip(votes)
                .for_each(|(it, votes)| self.vote(level, &it, votes));
        }
        let (first, second) = current.distances.split_at(current.pairs.references.len());
        rounded.resize(first.len(), Singles::ZERO);
        dispatch!(level, simd => {
            for (rounded, (first, second)) in rounded.iter_mut().zip(first.iter().zip(second)) {
                first.load(simd).narrow(second.load(simd)).store_array(rounded);
            }
            for (ballot, votes) in current.each(steps).zip(votes) {
                let doubts = self.screen(simd, &ballot, rounded, votes);
                for (index, votes) in votes.chunks_mut(votes.len() / 2).enumerate() {
                    if doubts[index] {
                        self.vote_on_half(level, &ballot, index, votes);
                    }
                }
            }
        });
    }
}
