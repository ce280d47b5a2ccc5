//! The vote of the nearest rows when every column holds categories: a distance is one byte.
//!
//! A column changes a distance by at most one. So after a step the nearest rows are among those that
//! were within one of the nearest, and a whole batch of candidates needs only that shortlist.

use fearless_simd::{Level, dispatch, prelude::*, u8x64};

use super::space::{self, Ballot, Columns, Pairs, Space, Step};
use crate::selection::criterion::design::Column;
use crate::selection::criterion::lanes::{Doubles, LANES, Line};
use crate::selection::criterion::metric::Reading;
use crate::selection::criterion::problem::Problem;
use crate::{Result, Runtime};

const WIDTH: usize = 64;

/// A row starts this far from itself, and fewer columns than this are allowed.
const FAR: u8 = 128;

type Bytes = Line<u8, WIDTH>;

pub struct Hamming {
    columns: Columns<u8>,
}

/// One column's signed terms between a block's rows and any reference.
#[derive(Clone, Copy)]
struct Terms<'a, S: Simd> {
    queries: u8x64<S>,
    values: &'a [u8],
    /// One, or minus one as it wraps.
    change: u8,
}

impl<S: Simd> Terms<'_, S> {
    #[inline(always)]
    fn added_to(&self, simd: S, distance: &Bytes, reference: u32) -> u8x64<S> {
        let distance = u8x64::load_array_ref(simd, distance);
        let same = self.queries.simd_eq(u8x64::splat(simd, self.values[reference as usize]));
        same.select(distance, distance + self.change)
    }
}

/// The references that are within one of the nearest to some row of a block.
#[derive(Default)]
pub struct Shortlist {
    references: Vec<u32>,
    class_starts: Vec<usize>,
    distances: Vec<Bytes>,
}

impl Shortlist {
    fn fill(&mut self, level: Level, pairs: Pairs, distances: &[Bytes]) {
        let Self { references, class_starts, distances: kept } = self;
        references.resize(distances.len(), 0);
        class_starts.clear();
        class_starts.push(0);
        let mut count = 0;
        dispatch!(level, simd => {
            let mut nearest = u8x64::splat(simd, u8::MAX);
            for distance in distances {
                nearest = nearest.min(u8x64::load_array_ref(simd, distance));
            }
            let reach = nearest.saturating_add(u8x64::splat(simd, 1));
            for class in pairs.classes() {
                for (index, distance) in class.clone().zip(&distances[class]) {
                    references[count] = index as u32;
                    let is_near = u8x64::load_array_ref(simd, distance).simd_le(reach);
                    count += usize::from(is_near.any_true());
                }
                class_starts.push(count);
            }
        });
        references.truncate(count);
        kept.clear();
        kept.extend(references.iter().map(|&index| distances[index as usize]));
        references.iter_mut().for_each(|index| *index = pairs.references[*index as usize]);
    }
}

impl Hamming {
    pub fn suits(problem: &Problem) -> bool {
        let fits = |column: &Column| column.levels().is_some_and(|it| it.indicators.len() <= 256);
        problem.columns().nth(usize::from(FAR) - 1).is_none() && problem.columns().all(fits)
    }

    #[inline(always)]
    fn terms<S: Simd>(&self, simd: S, pairs: Pairs, step: Step) -> Terms<'_, S> {
        Terms {
            queries: u8x64::load_array(simd, self.columns.lanes(step.column, pairs)),
            values: self.columns.values(step.column),
            change: if step.is_removal { u8::MAX } else { 1 },
        }
    }
}

impl Space for Hamming {
    type Line = Bytes;
    type Scratch = Shortlist;

    const WIDTH: usize = WIDTH;
    const IS_EXACT: bool = true;
    const LINE_COST: f64 = 0.3;

    fn new(problem: &Problem, runtime: &Runtime) -> Result<Self> {
        Ok(Self { columns: Columns::new(problem, |code| code as u8, runtime)? })
    }

    fn reading(&self) -> Reading {
        Reading::Shares
    }

    fn start(&self, pairs: Pairs, distances: &mut Vec<Bytes>) {
        space::start(pairs, 0, FAR, distances);
    }

    fn apply(&self, level: Level, pairs: Pairs, steps: &[Step], distances: &mut [Bytes]) {
        dispatch!(level, simd => for &step in steps {
            let terms = self.terms(simd, pairs, step);
            for (distance, &reference) in distances.iter_mut().zip(pairs.references) {
                terms.added_to(simd, distance, reference).store_array(distance);
            }
        });
    }

    fn vote_on_each(
        &self,
        level: Level,
        (current, steps): (&Ballot<Bytes>, &[Step]),
        shortlist: &mut Shortlist,
        votes: &mut [Doubles],
    ) {
        shortlist.fill(level, current.pairs, current.distances);
        let Shortlist { references, class_starts, distances } = &*shortlist;
        let pairs = Pairs { references, class_starts, ..current.pairs };
        let votes = votes.chunks_exact_mut(votes.len() / steps.len());
        for (ballot, votes) in (Ballot { pairs, distances, ..*current }).each(steps).zip(votes) {
            self.vote(level, &ballot, votes);
        }
    }

    fn vote(&self, level: Level, ballot: &Ballot<Bytes>, votes: &mut [Doubles]) {
        let Ballot { pairs, distances, .. } = *ballot;
        dispatch!(level, simd => {
            let terms = self.terms(simd, pairs, ballot.last);
            let mut nearest = u8x64::splat(simd, u8::MAX);
            for (distance, &reference) in distances.iter().zip(pairs.references) {
                nearest = nearest.min(terms.added_to(simd, distance, reference));
            }
            for (index, class) in pairs.classes().enumerate() {
                let mut totals = [0_i32; WIDTH];
                let batch = usize::from(u8::MAX);
                let references = pairs.references[class.clone()].chunks(batch);
                for (distances, references) in distances[class].chunks(batch).zip(references) {
                    let mut counts = u8x64::splat(simd, 0);
                    for (distance, &reference) in distances.iter().zip(references) {
                        let is_nearest = terms.added_to(simd, distance, reference).simd_eq(nearest);
                        counts = is_nearest.select(counts + 1, counts);
                    }
                    for (total, count) in totals.iter_mut().zip(counts.to_array()) {
                        *total += i32::from(count);
                    }
                }
                let votes = votes[index..].iter_mut().step_by(pairs.classes().len() + 1);
                for (vote, totals) in votes.zip(totals.as_chunks::<LANES>().0) {
                    *vote = Line(totals.map(f64::from));
                }
            }
        });
    }
}
