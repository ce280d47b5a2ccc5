//! The vote of the k nearest rows, by squared distances that are summed exactly.
//!
//! A float sum drifts as columns come and go, and then breaks ties at random. So each kept term is
//! rounded to a grid, on which all sums are integers below 2^53. Where the grid is too coarse to
//! tell a near tie from a tie, the block's distances are computed again without it.

use std::sync::OnceLock;

use fearless_simd::{Level, dispatch, f64x8, mask64x8, prelude::*};

use super::space::{self, Ballot, Columns, Pairs, Space, Step};
use crate::selection::criterion::lanes::{Doubles, LANES, indicator, splat};
use crate::selection::criterion::metric::Reading;
use crate::selection::criterion::problem::{Estimator, Problem};
use crate::{Result, Runtime};

/// Distances that differ by less than this share are tied: 0.3 - 0.2 is not quite 0.2 - 0.1.
const TIED: f64 = 1e-9;

/// A tie is believed if the grid's error is under this share of the distance.
const FINE_ENOUGH: f64 = 1e-7;

pub struct Euclidean {
    columns: Columns<f64>,
    neighbour_count: usize,
    /// A power of two above every distance. Adding and subtracting it rounds to the grid.
    rounder: f64,
    /// Each column's least term above zero.
    least_terms: Vec<OnceLock<f64>>,
}

/// One column's signed terms between a block's rows and any reference.
#[derive(Clone, Copy)]
struct Terms<'a, S: Simd> {
    queries: f64x8<S>,
    values: &'a [f64],
    /// Different categories have codes that are at least one apart, and count as one.
    cap: f64x8<S>,
    sign: f64,
}

impl<S: Simd> Terms<'_, S> {
    #[inline(always)]
    fn square(&self, reference: u32) -> f64x8<S> {
        let difference = self.queries - self.values[reference as usize];
        difference * difference
    }

    #[inline(always)]
    fn magnitude(&self, reference: u32) -> f64x8<S> {
        self.square(reference).min(self.cap)
    }

    #[inline(always)]
    fn added_to(&self, distance: f64x8<S>, reference: u32) -> f64x8<S> {
        distance + self.magnitude(reference) * self.sign
    }
}

/// The distances that tie with the last neighbour's.
struct Band<S: Simd> {
    low: f64x8<S>,
    high: f64x8<S>,
}

impl<S: Simd> Band<S> {
    #[inline(always)]
    fn around(radius: f64x8<S>, error: f64) -> Self {
        let width = radius.abs() * TIED + error;
        Self { low: radius - width, high: radius + width }
    }
}

impl Space for Euclidean {
    type Line = Doubles;

    const WIDTH: usize = LANES;
    const IS_EXACT: bool = true;
    const LINE_COST: f64 = 0.4;

    fn new(problem: &Problem, runtime: &Runtime) -> Result<Self> {
        let columns = Columns::new(problem, |cell| cell, runtime)?;
        let largest_term = |column| {
            let reach = columns.values(column).iter().fold(0.0, |reach, it| it.abs().max(reach));
            if columns.is_category(column) { 1.0 } else { 4.0 * reach * reach }
        };
        let bound = (0..columns.count()).map(largest_term).sum::<f64>().max(f64::MIN_POSITIVE);
        let Estimator::Neighbours(neighbour_count) = problem.model().estimator else {
            unreachable!("only a count of neighbours chooses this space");
        };
        let least_terms = vec![OnceLock::new(); columns.count()];
        let rounder = libm::ldexp(2.0, libm::ilogb(bound));
        Ok(Self { columns, neighbour_count, rounder, least_terms })
    }

    fn reading(&self) -> Reading {
        if self.neighbour_count == 1 { Reading::Shares } else { Reading::Votes }
    }

    fn has_margins(&self) -> bool {
        self.neighbour_count == 1
    }

    fn reset(&self, pairs: Pairs, distances: &mut Vec<Doubles>) {
        space::reset(pairs, 0.0, f64::INFINITY, distances);
    }

    fn apply(&self, level: Level, pairs: Pairs, steps: &[Step], distances: &mut [Doubles]) {
        self.apply_rounded(level, pairs, steps, self.rounder, distances);
    }

    fn vote(&self, level: Level, ballot: &Ballot<Doubles>, own: usize, votes: &mut [Doubles]) {
        let term_count = ballot.members.len() + ballot.steps.len() + 1;
        if self.vote_within(level, ballot, term_count as f64 * self.grid(), own, votes) {
            return;
        }
        let stays = |&column: &usize| !ballot.steps.contains(&Step { column, is_removal: true });
        let kept = ballot.members.iter().copied().filter(stays).map(Step::adding);
        let added = ballot.steps.iter().copied().filter(|step| !step.is_removal);
        let (steps, mut distances) = (kept.chain(added).collect::<Vec<_>>(), Vec::new());
        self.reset(ballot.pairs, &mut distances);
        self.apply_rounded(level, ballot.pairs, &steps, 0.0, &mut distances);
        let last = Step::adding(self.columns.count() - 1);
        self.vote_within(
            level,
            &Ballot { distances: &distances, last, ..*ballot },
            0.0,
            own,
            votes,
        );
    }
}

impl Euclidean {
    fn grid(&self) -> f64 {
        self.rounder * f64::EPSILON
    }

    #[inline(always)]
    fn terms<S: Simd>(&self, simd: S, pairs: Pairs, step: Step) -> Terms<'_, S> {
        let is_category = self.columns.is_category(step.column);
        Terms {
            queries: f64x8::load_array(simd, self.columns.lanes(step.column, pairs)),
            values: self.columns.values(step.column),
            cap: splat(simd, if is_category { 1.0 } else { f64::INFINITY }),
            sign: if step.is_removal { -1.0 } else { 1.0 },
        }
    }

    fn apply_rounded(
        &self,
        level: Level,
        pairs: Pairs,
        steps: &[Step],
        rounder: f64,
        distances: &mut [Doubles],
    ) {
        dispatch!(level, simd => for &step in steps {
            let terms = self.terms(simd, pairs, step);
            for (distance, &reference) in distances.iter_mut().zip(pairs.references) {
                let rounded = terms.magnitude(reference) + rounder - rounder;
                distance.set(distance.load(simd) + rounded * terms.sign);
            }
        });
    }

    /// Votes by distances that may be off by `error`, unless that leaves the result in doubt.
    fn vote_within(
        &self,
        level: Level,
        ballot: &Ballot<Doubles>,
        error: f64,
        own: usize,
        votes: &mut [Doubles],
    ) -> bool {
        dispatch!(level, simd => {
            let terms = self.terms(simd, ballot.pairs, ballot.last);
            let (radius, is_tied) = if self.neighbour_count == 1 {
                let is_category = self.columns.is_category(ballot.last.column);
                nearest_vote(simd, ballot, (terms, is_category), error, own, votes)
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

/// Gives the vote to the class of the nearest row, or a vote to each of the nearest.
///
/// Returns their distance, and the lanes in which classes tie.
#[inline(always)]
fn nearest_vote<S: Simd>(
    simd: S,
    ballot: &Ballot<Doubles>,
    (terms, is_category): (Terms<S>, bool),
    error: f64,
    own: usize,
    votes: &mut [Doubles],
) -> (f64x8<S>, mask64x8<S>) {
    let far = splat(simd, f64::MAX / 4.0);
    let (mut friend, mut enemy) = (far, far);
    let (margin, votes) = votes.split_last_mut().expect("room for a margin");
    for (class, (range, vote)) in ballot.pairs.classes().zip(&mut *votes).enumerate() {
        let rows = (&ballot.distances[range.clone()], &ballot.pairs.references[range]);
        let least = match (is_category, ballot.last.is_removal) {
            (false, false) => least(
                simd,
                rows,
                #[inline(always)]
                |sum, at| sum + terms.square(at),
            ),
            (false, true) => least(
                simd,
                rows,
                #[inline(always)]
                |sum, at| sum - terms.square(at),
            ),
            (true, _) => least(
                simd,
                rows,
                #[inline(always)]
                |sum, at| terms.added_to(sum, at),
            ),
        };
        vote.set(least);
        if class == own { friend = friend.min(least) } else { enemy = enemy.min(least) }
    }
    margin.set((enemy - friend) / (enemy + friend + (1e3 * error + f64::MIN_POSITIVE)));
    let radius = friend.min(enemy);
    let band = Band::around(radius, error);
    let mut winners = splat(simd, 0.0);
    for vote in &mut *votes {
        vote.set(indicator(simd, vote.load(simd).simd_le(band.high)));
        winners += vote.load(simd);
    }
    let is_tied = winners.simd_gt(splat(simd, 1.0));
    if is_tied.any_true() {
        for (range, vote) in ballot.pairs.classes().zip(votes) {
            if (is_tied & vote.load(simd).simd_gt(splat(simd, 0.0))).any_true() {
                vote.set(count_within(simd, ballot, terms, range, &band).1);
            }
        }
    }
    (radius, is_tied)
}

/// The least of the distances after a step. Four running minima hide the instruction's latency.
#[inline(always)]
fn least<S: Simd>(
    simd: S,
    (distances, references): (&[Doubles], &[u32]),
    stepped: impl Fn(f64x8<S>, u32) -> f64x8<S>,
) -> f64x8<S> {
    let mut least = [splat(simd, f64::INFINITY); 4];
    let (distances, last_distances) = distances.as_chunks::<4>();
    let (references, last_references) = references.as_chunks::<4>();
    for (distances, references) in distances.iter().zip(references) {
        for index in 0..4 {
            least[index] =
                least[index].min(stepped(distances[index].load(simd), references[index]));
        }
    }
    for (distance, &reference) in last_distances.iter().zip(last_references) {
        least[0] = least[0].min(stepped(distance.load(simd), reference));
    }
    least[0].min(least[1]).min(least[2].min(least[3]))
}

/// How many of some references lie below a band, and how many below or in it.
#[inline(always)]
fn count_within<S: Simd>(
    simd: S,
    ballot: &Ballot<Doubles>,
    terms: Terms<S>,
    range: std::ops::Range<usize>,
    band: &Band<S>,
) -> (f64x8<S>, f64x8<S>) {
    let (mut below, mut within) = (splat(simd, 0.0), splat(simd, 0.0));
    let references = &ballot.pairs.references[range.clone()];
    for (distance, &reference) in ballot.distances[range].iter().zip(references) {
        let distance = terms.added_to(distance.load(simd), reference);
        below += indicator(simd, distance.simd_lt(band.low));
        within += indicator(simd, distance.simd_le(band.high));
    }
    (below, within)
}

/// Gives a vote to each of the `count` nearest rows. Rows that tie for the last places share them.
///
/// Returns the distance of the last place, and the lanes in which it is shared.
#[inline(always)]
fn majority_vote<S: Simd>(
    simd: S,
    ballot: &Ballot<Doubles>,
    terms: Terms<S>,
    error: f64,
    count: usize,
    votes: &mut [Doubles],
) -> (f64x8<S>, mask64x8<S>) {
    let pairs = ballot.pairs;
    let count = count.min(pairs.references.len() - usize::from(pairs.leave_one_out)).max(1);
    let mut radius = splat(simd, f64::MAX / 4.0);
    let mut nearest = vec![radius; count.max(pairs.classes().len())];
    for (distance, &reference) in ballot.distances.iter().zip(pairs.references) {
        let mut distance = terms.added_to(distance.load(simd), reference);
        if distance.simd_lt(radius).any_true() {
            for place in &mut nearest[..count] {
                (*place, distance) = (place.min(distance), place.max(distance));
            }
            radius = nearest[count - 1];
        }
    }
    let band = Band::around(radius, error);
    let (mut places, mut claims) = (splat(simd, count as f64), splat(simd, 0.0));
    for ((range, vote), tied) in pairs.classes().zip(&mut *votes).zip(&mut nearest) {
        let (below, within) = count_within(simd, ballot, terms, range, &band);
        vote.set(below);
        *tied = within - below;
        places -= below;
        claims += *tied;
    }
    // Votes are counted in parts of one claim, so that they stay whole and tie exactly.
    for (vote, &tied) in votes.iter_mut().zip(&nearest[..pairs.classes().len()]) {
        vote.set(vote.load(simd) * claims + tied * places);
    }
    (radius, claims.simd_gt(places))
}
