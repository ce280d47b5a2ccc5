//! A smooth stand-in for the nearest row's vote: every row votes with weight `(d² + 0.01)⁻⁴`.
//!
//! No tie hangs on the last bits here, so single precision serves. Such sums cannot have a column
//! taken out without drift, so the kept ones are made afresh after a removal.

use std::ops::Range;

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

use super::space::{self, Ballot, Columns, Pairs, Space, Step};
use super::terms::{self, ADD, ANY};
use crate::selection::criterion::lanes::{Doubles, LANES, Singles};
use crate::selection::criterion::metric::Reading;
use crate::selection::criterion::problem::Problem;
use crate::{Result, Runtime};

const WIDTH: usize = 2 * LANES;

/// Added to every squared distance, so that a duplicate's weight is finite.
const SOFTENING: f32 = 0.01;

/// A term up to this size can be subtracted with an error under a hundredth of the softening.
const LARGEST_REMOVED: f64 = 1000.0;

pub struct Soft {
    columns: Columns<f32>,
    /// What a squared distance of one is stored as. It centres the weights in the range of `f32`.
    unit: f32,
    /// Whether distances are so tame that a product of two fourth powers is in that range.
    is_tame: bool,
}

type Terms<'a, S> = super::terms::Terms<'a, S, f32x16<S>>;

impl Soft {
    #[inline(always)]
    fn terms<S: Simd>(&self, simd: S, pairs: Pairs, step: Step) -> Terms<'_, S> {
        Terms::new::<WIDTH>(simd, &self.columns, pairs, step, self.unit)
    }

    /// Whether the terms of these steps can be so large that the softening is lost beside them.
    fn is_swamped(&self, steps: &[Step]) -> bool {
        let largest: f64 =
            steps.iter().map(|step| 4.0 * self.columns.largest_square(step.column)).sum();
        largest > LARGEST_REMOVED
    }

    /// The sum of the weights of some references, none of which is a row of the block.
    #[inline(always)]
    fn weigh_others<S: Simd>(
        &self,
        simd: S,
        ballot: &Ballot<Singles>,
        terms: Terms<S>,
        range: Range<usize>,
    ) -> f32x16<S> {
        if !self.is_tame {
            return weigh(simd, ballot, terms, range);
        }
        let (distances, odd) = ballot.distances[range.clone()].as_chunks();
        let references = ballot.pairs.references[range.clone()].as_chunks().0;
        let sum = if terms.is_plain_addition() {
            weigh_in_twos::<S, ADD>(simd, distances, references, &terms)
        } else {
            weigh_in_twos::<S, ANY>(simd, distances, references, &terms)
        };
        sum + weigh(simd, ballot, terms, range.end - odd.len()..range.end)
    }
}

#[inline(always)]
fn fourth_power<S: Simd>(value: f32x16<S>) -> f32x16<S> {
    let square = value * value;
    square * square
}

#[inline(always)]
fn weigh<S: Simd>(
    simd: S,
    ballot: &Ballot<Singles>,
    terms: Terms<S>,
    range: Range<usize>,
) -> f32x16<S> {
    let mut sum = f32x16::splat(simd, 0.0);
    let references = &ballot.pairs.references[range.clone()];
    for (distance, &reference) in ballot.distances[range].iter().zip(references) {
        let distance = terms.added_to(f32x16::load_array_ref(simd, distance), reference);
        sum += f32x16::splat(simd, 1.0) / fourth_power(distance);
    }
    sum
}

/// Division is the slow part, and `1 / a + 1 / b = (a + b) / (a b)` halves it.
#[simd]
#[inline(never)]
fn weigh_in_twos<S: Simd, const FORM: u8>(
    simd: S,
    distances: &[[Singles; 2]],
    references: &[[u32; 2]],
    terms: &Terms<'_, S>,
) -> f32x16<S> {
    let (terms, mut sum) = (*terms, f32x16::splat(simd, 0.0));
    for ([one, other], &[first, second]) in distances.iter().zip(references) {
        let one = fourth_power(terms.stepped::<FORM>(f32x16::load_array_ref(simd, one), first));
        let other =
            fourth_power(terms.stepped::<FORM>(f32x16::load_array_ref(simd, other), second));
        sum += (one + other) / (one * other);
    }
    sum
}

impl Space for Soft {
    type Line = Singles;
    type Scratch = ();

    const WIDTH: usize = WIDTH;
    const IS_EXACT: bool = false;
    const LINE_COST: f64 = 0.6;

    fn new(problem: &Problem, runtime: &Runtime) -> Result<Self> {
        let is_tame = problem.model().standardize;
        let scale = if is_tame { 1.0 / 16.0 } else { 1.0 / 1024.0 };
        let convert = |cell: f64| (cell * scale).clamp(-1e15, 1e15) as f32;
        let columns = Columns::new(problem, convert, runtime)?;
        Ok(Self { columns, unit: (scale * scale) as f32, is_tame })
    }

    fn reading(&self) -> Reading {
        Reading::Votes
    }

    fn start(&self, pairs: Pairs, distances: &mut Vec<Singles>) {
        space::start(pairs, SOFTENING * self.unit, f32::INFINITY, distances);
    }

    fn apply(&self, level: Level, pairs: Pairs, steps: &[Step], distances: &mut [Singles]) {
        dispatch!(level, simd => {
            terms::apply(simd, pairs, steps, distances, #[inline(always)] |step| self.terms(simd, pairs, step));
        });
    }

    fn vote(&self, level: Level, ballot: &Ballot<Singles>, votes: &mut [Doubles]) {
        let pairs = ballot.pairs;
        if ballot.last.is_removal && self.is_swamped(ballot.steps) {
            let mut distances = Vec::new();
            self.start(pairs, &mut distances);
            self.apply(level, pairs, &ballot.steps_from_empty(), &mut distances);
            let last = Step::adding(self.columns.zero_column());
            return self.vote(level, &Ballot { distances: &distances, last, ..*ballot }, votes);
        }
        // The block's own rows are infinitely far in one lane each, which only `weigh` can take.
        let block = match pairs.leave_one_out {
            true => pairs.queries[0] as usize..pairs.queries[WIDTH - 1] as usize + 1,
            false => 0..0,
        };
        dispatch!(level, simd => {
            let terms = self.terms(simd, pairs, ballot.last);
            let (first, second) = votes.split_at_mut(votes.len() / 2);
            for (class, (first, second)) in pairs.classes().zip(first.iter_mut().zip(second)) {
                let [from, to] = [block.start, block.end].map(|at| at.clamp(class.start, class.end));
                let mut sum = weigh(simd, ballot, terms, from..to);
                for others in [class.start..from, to..class.end] {
                    sum += self.weigh_others(simd, ballot, terms, others);
                }
                let (low, high) = sum.widen();
                first.set(low);
                second.set(high);
            }
        });
    }
}
