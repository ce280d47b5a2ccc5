//! The votes of the nearest references, for a block of rows, with ties shared.

use std::ops::Range;

use fearless_simd::{f64x8, mask64x8, prelude::*};
use fearless_simd_macros::simd;

use super::space::Ballot;
use crate::lanes::set_bits;
use crate::selection::criterion::lanes::{Doubles, indicator, splat};

/// Distances that differ by less than this share are tied: 0.3 - 0.2 is not quite 0.2 - 0.1.
pub const TIED: f64 = 1e-9;

/// Further than any reference, and nearer than a row is from itself.
const FAR: f64 = f64::MAX / 4.0;

/// To bound the last neighbour's distance, references are cut into this many runs for each place.
pub const RUNS_PER_PLACE: usize = 4;

type Terms<'a, S> = super::terms::Terms<'a, S, f64x8<S>>;

/// The distances that tie with the last neighbour's, if each may be off by `error`.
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

/// Replaces each class's least distance by one if it is nearest, within a relative and an absolute
/// tolerance, and else by zero. The last line gets the margin of class `own` over the others.
///
/// Returns the nearest distance, and the lanes in which several classes are marked.
#[inline(always)]
pub fn mark_nearest<S: Simd>(
    simd: S,
    votes: &mut [Doubles],
    own: usize,
    (relative, absolute): (f64, f64),
) -> (f64x8<S>, mask64x8<S>) {
    let (margin, votes) = votes.split_last_mut().expect("room for a margin");
    let (friend, mut enemy) = (votes[own].load(simd).min(splat(simd, FAR)), splat(simd, FAR));
    for (_, least) in votes.iter().enumerate().filter(|&(class, _)| class != own) {
        enemy = enemy.min(least.load(simd));
    }
    margin.set((enemy - friend) / (enemy.abs() + friend.abs() + (absolute + f64::MIN_POSITIVE)));
    let radius = friend.min(enemy);
    let (reach, mut winners) = (radius + (radius.abs() * relative + absolute), splat(simd, 0.0));
    for vote in votes {
        vote.set(indicator(simd, vote.load(simd).simd_le(reach)));
        winners += vote.load(simd);
    }
    (radius, winners.simd_gt(splat(simd, 1.0)))
}

/// Gives the vote to the class of the nearest row, or a vote to each of the nearest.
///
/// Returns their distance, and the lanes in which classes tie.
#[inline(always)]
pub fn nearest_vote<S: Simd>(
    simd: S,
    ballot: &Ballot<Doubles>,
    terms: Terms<S>,
    error: f64,
    votes: &mut [Doubles],
) -> (f64x8<S>, mask64x8<S>) {
    for (range, vote) in ballot.pairs.classes().zip(&mut *votes) {
        vote.set(least(simd, ballot, terms, range));
    }
    let (radius, is_tied) = mark_nearest(simd, votes, ballot.pairs.own_classes[0], (TIED, error));
    if !is_tied.any_true() {
        return (radius, is_tied);
    }
    let band = Band::around(radius, error);
    for (range, vote) in ballot.pairs.classes().zip(votes) {
        if (is_tied & vote.load(simd).simd_gt(splat(simd, 0.0))).any_true() {
            let mut count = splat(simd, 0.0);
            let references = &ballot.pairs.references[range.clone()];
            for (distance, &at) in ballot.distances[range].iter().zip(references) {
                count +=
                    indicator(simd, terms.added_to(distance.load(simd), at).simd_le(band.high));
            }
            vote.set(count);
        }
    }
    (radius, is_tied)
}

/// The least distance to some references after the last step.
#[inline(always)]
fn least<S: Simd>(
    simd: S,
    ballot: &Ballot<Doubles>,
    terms: Terms<S>,
    range: Range<usize>,
) -> f64x8<S> {
    let references = &ballot.pairs.references[range.clone()];
    super::terms::least(simd, &ballot.distances[range], references, &terms)
}

/// A bit for each of up to 64 references that some lane has within `bound` after the last step.
#[simd]
#[inline(never)]
fn lines_within<S: Simd>(
    simd: S,
    distances: &[Doubles],
    references: &[u32],
    terms: &Terms<'_, S>,
    bound: f64x8<S>,
) -> u64 {
    let (terms, mut found) = (*terms, 0);
    for (distance, &at) in distances.iter().zip(references).rev() {
        let is_near = terms.added_to(distance.load(simd), at).simd_le(bound);
        found = 2 * found + u64::from(is_near.any_true());
    }
    found
}

/// Puts a distance into ascending places, and drops the largest.
#[inline(always)]
fn insert<S: Simd>(places: &mut [f64x8<S>], mut distance: f64x8<S>) {
    for place in places {
        (*place, distance) = (place.min(distance), place.max(distance));
    }
}

/// Gives a vote to each of the `count` nearest rows. Rows that tie for the last places share them.
///
/// Returns the distance of the last place, and the lanes in which it is shared.
#[inline(always)]
pub fn majority_vote<S: Simd>(
    simd: S,
    ballot: &Ballot<Doubles>,
    terms: Terms<S>,
    error: f64,
    count: usize,
    votes: &mut [Doubles],
) -> (f64x8<S>, mask64x8<S>) {
    let (pairs, zero) = (ballot.pairs, splat(simd, 0.0));
    let reference_count = pairs.references.len();
    let count = count.min(reference_count - usize::from(pairs.leave_one_out)).max(1);

    // The nearest rows of `count` different runs are that many rows, so they bound the last place.
    let mut places = vec![splat(simd, FAR); count];
    let run = (reference_count / (count * RUNS_PER_PLACE)).next_multiple_of(4).max(1);
    for first in (0..reference_count).step_by(run) {
        insert(&mut places, least(simd, ballot, terms, first..reference_count.min(first + run)));
    }
    let bound = Band::around(places[count - 1], error).high;

    // The lines with a lane inside the bound, by class.
    let mut near = Vec::with_capacity(reference_count.min(16 * count));
    let mut ends = Vec::with_capacity(pairs.classes().len());
    for class in pairs.classes() {
        let references = pairs.references[class.clone()].chunks(64);
        for (distances, references) in ballot.distances[class].chunks(64).zip(references) {
            for offset in set_bits(lines_within(simd, distances, references, &terms, bound)) {
                near.push(terms.added_to(distances[offset].load(simd), references[offset]));
            }
        }
        ends.push(near.len());
    }

    places.fill(splat(simd, FAR));
    for &distance in &near {
        insert(&mut places, distance);
    }
    let radius = places[count - 1];
    let band = Band::around(radius, error);
    let (mut open, mut claims) = (splat(simd, count as f64), zero);
    for &distance in &near {
        open -= indicator(simd, distance.simd_lt(band.low));
        claims += indicator(simd, distance.simd_ge(band.low) & distance.simd_le(band.high));
    }
    // Votes are counted in parts of one claim, so that they stay whole and tie exactly.
    let mut start = 0;
    for (vote, end) in votes.iter_mut().zip(ends) {
        let mut sum = zero;
        for &distance in &near[std::mem::replace(&mut start, end)..end] {
            let if_tied = distance.simd_le(band.high).select(open, zero);
            sum += distance.simd_lt(band.low).select(claims, if_tied);
        }
        vote.set(sum);
    }
    (radius, claims.simd_gt(open))
}
