//! The vote of the k nearest rows, by squared distances that are summed exactly.
//!
//! A float sum drifts as columns come and go, and then breaks ties at random. So each kept term is
//! rounded to a grid, on which all sums are integers below 2^53. Where the grid is too coarse to
//! tell a near tie from a tie, the block's distances are computed again without it.

use std::sync::OnceLock;

use fearless_simd::{Level, dispatch, f64x8, prelude::*};

use super::space::{self, Ballot, Columns, Pairs, Space, Step};
use super::terms;
use super::votes::{majority_vote, nearest_vote};
use crate::selection::criterion::lanes::{Doubles, LANES, splat};
use crate::selection::criterion::metric::Reading;
use crate::selection::criterion::problem::{Estimator, Problem};
use crate::{Result, Runtime};

/// A tie is believed if the grid's error is under this share of the distance.
const FINE_ENOUGH: f64 = 1e-7;

pub struct Euclidean {
    pub(super) columns: Columns<f64>,
    pub(super) neighbour_count: usize,
    /// A power of two above every distance. Adding and subtracting it rounds to the grid.
    rounder: f64,
    /// Each column's least term above zero.
    least_terms: Vec<OnceLock<f64>>,
}

type Terms<'a, S> = super::terms::Terms<'a, S, f64x8<S>>;

pub fn neighbour_count(problem: &Problem) -> usize {
    let Estimator::Neighbours(count) = problem.model().estimator else {
        unreachable!("only a count of neighbours chooses these distances");
    };
    count
}

/// Tied nearest rows share the credit. Among more neighbours they only share the votes.
pub fn reading(neighbour_count: usize) -> Reading {
    if neighbour_count == 1 { Reading::Shares } else { Reading::Votes }
}

impl Space for Euclidean {
    type Line = Doubles;
    type Scratch = ();

    const WIDTH: usize = LANES;
    const IS_EXACT: bool = true;
    const LINE_COST: f64 = 0.4;

    fn new(problem: &Problem, runtime: &Runtime) -> Result<Self> {
        let columns = Columns::new(problem, |cell| cell, runtime)?;
        let terms = (0..columns.zero_column()).map(|column| 4.0 * columns.largest_square(column));
        let bound = terms.sum::<f64>().max(f64::MIN_POSITIVE);
        let least_terms = vec![OnceLock::new(); columns.zero_column()];
        let rounder = libm::ldexp(2.0, libm::ilogb(bound));
        Ok(Self { columns, neighbour_count: neighbour_count(problem), rounder, least_terms })
    }

    fn reading(&self) -> Reading {
        reading(self.neighbour_count)
    }

    fn has_margins(&self) -> bool {
        self.neighbour_count == 1
    }

    fn start(&self, pairs: Pairs, distances: &mut Vec<Doubles>) {
        space::start(pairs, 0.0, f64::INFINITY, distances);
    }

    fn apply(&self, level: Level, pairs: Pairs, steps: &[Step], distances: &mut [Doubles]) {
        dispatch!(level, simd => for &step in steps {
            let terms = self.terms(simd, pairs, step);
            for (distance, &reference) in distances.iter_mut().zip(pairs.references) {
                let rounded = terms.magnitude(reference) + self.rounder - self.rounder;
                distance.set(terms.signed_sum(distance.load(simd), rounded));
            }
        });
    }

    fn apply_once(&self, level: Level, pairs: Pairs, steps: &[Step], distances: &mut [Doubles]) {
        dispatch!(level, simd => {
            terms::apply(simd, pairs, steps, distances, #[inline(always)] |step| self.terms(simd, pairs, step));
        });
    }

    fn vote(&self, level: Level, ballot: &Ballot<Doubles>, votes: &mut [Doubles]) {
        if !self.vote_within(level, ballot, self.error(ballot), votes) {
            self.vote_afresh(level, ballot.pairs, &ballot.steps_from_empty(), votes);
        }
    }
}

impl Euclidean {
    /// Votes by the distances that some additions make, without the grid.
    pub fn vote_afresh(&self, level: Level, pairs: Pairs, steps: &[Step], votes: &mut [Doubles]) {
        let mut distances = Vec::new();
        self.start(pairs, &mut distances);
        self.apply_once(level, pairs, steps, &mut distances);
        let last = Step::adding(self.columns.zero_column());
        let ballot = Ballot { pairs, distances: &distances, last, members: &[], steps };
        self.vote_within(level, &ballot, 0.0, votes);
    }

    /// A number above every distance.
    pub fn bound(&self) -> f64 {
        self.rounder
    }

    /// How far the grid can move two of a ballot's distances apart.
    #[inline(always)]
    pub fn error(&self, ballot: &Ballot<Doubles>) -> f64 {
        (ballot.members.len() + ballot.steps.len() + 1) as f64 * self.rounder * f64::EPSILON
    }

    #[inline(always)]
    fn terms<S: Simd>(&self, simd: S, pairs: Pairs, step: Step) -> Terms<'_, S> {
        Terms::new::<LANES>(simd, &self.columns, pairs, step, 1.0)
    }

    /// Votes by distances that may be off by `error`, unless that leaves the result in doubt.
    fn vote_within(
        &self,
        level: Level,
        ballot: &Ballot<Doubles>,
        error: f64,
        votes: &mut [Doubles],
    ) -> bool {
        dispatch!(level, simd => {
            let terms = self.terms(simd, ballot.pairs, ballot.last);
            let (radius, is_tied) = if self.neighbour_count == 1 {
                nearest_vote(simd, ballot, terms, error, votes)
            } else {
                majority_vote(simd, ballot, terms, error, self.neighbour_count, votes)
            };
            let in_doubt = is_tied & (radius * FINE_ENOUGH).simd_lt(splat(simd, error));
            // Only zero lies below the least term, so a tie down there is between duplicates.
            error == 0.0 || !in_doubt.any_true() || {
                let duplicates = splat(simd, self.least_term(ballot) - 3.0 * error);
                !(in_doubt & radius.simd_ge(duplicates)).any_true()
            }
        })
    }

    fn least_term(&self, ballot: &Ballot<Doubles>) -> f64 {
        let stepped = ballot.steps.iter().map(|step| step.column);
        let least = |column: usize| {
            *self.least_terms[column].get_or_init(|| {
                let mut values = self.columns.values(column).to_vec();
                values.sort_unstable_by(f64::total_cmp);
                let gaps = values.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 0.0);
                gaps.fold(1.0, |least, gap| (gap * gap).min(least))
            })
        };
        ballot.members.iter().copied().chain(stepped).map(least).fold(1.0, f64::min)
    }
}
