//! The votes of the nearest references, for a block of rows, with ties shared.

use std::ops::Range;

use fearless_simd::{f64x8, mask64x8, prelude::*};

use super::space::Ballot;
use crate::selection::criterion::lanes::{Doubles, indicator, splat};

/// Distances that differ by less than this share are tied: 0.3 - 0.2 is not quite 0.2 - 0.1.
pub const TIED: f64 = 1e-9;

/// Further than any reference, and nearer than a row is from itself.
const FAR: f64 = f64::MAX / 4.0;

/// To bound the last neighbour's distance, references are cut into this many runs for each place.
const RUNS_PER_PLACE: usize = 4;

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

/// Gives the vote to the class of the nearest row, or a vote to each of the nearest.
///
/// The margin compares the nearest rows of the own class and of any other. Returns the nearest
/// distance, and the lanes in which classes tie.
#[inline(always)]
pub fn nearest_vote<S: Simd>(
    simd: S,
    ballot: &Ballot<Doubles>,
    terms: Terms<S>,
    error: f64,
    votes: &mut [Doubles],
) -> (f64x8<S>, mask64x8<S>) {
    let (mut friend, mut enemy) = (splat(simd, FAR), splat(simd, FAR));
    let (margin, votes) = votes.split_last_mut().expect("room for a margin");
    for (class, (range, vote)) in ballot.pairs.classes().zip(&mut *votes).enumerate() {
        let least = least(simd, ballot, terms, range);
        vote.set(least);
        if class == ballot.pairs.own_class {
            friend = friend.min(least)
        } else {
            enemy = enemy.min(least)
        }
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
    if !is_tied.any_true() {
        return (radius, is_tied);
    }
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
    let rows = (&ballot.distances[range.clone()], &ballot.pairs.references[range]);
    match (terms.is_category, terms.is_removal) {
        (false, false) => least_by(
            simd,
            rows,
            #[inline(always)]
            |sum, at| sum + terms.square(at),
        ),
        (false, true) => least_by(
            simd,
            rows,
            #[inline(always)]
            |sum, at| sum - terms.square(at),
        ),
        (true, _) => least_by(
            simd,
            rows,
            #[inline(always)]
            |sum, at| terms.added_to(sum, at),
        ),
    }
}

/// Four running minima hide the instruction's latency.
#[inline(always)]
fn least_by<S: Simd>(
    simd: S,
    (distances, references): (&[Doubles], &[u32]),
    stepped: impl Fn(f64x8<S>, u32) -> f64x8<S>,
) -> f64x8<S> {
    let mut minima = [splat(simd, f64::INFINITY); 4];
    let (distances, last_distances) = distances.as_chunks::<4>();
    let (references, last_references) = references.as_chunks::<4>();
    for (distances, references) in distances.iter().zip(references) {
        for (index, minimum) in minima.iter_mut().enumerate() {
            *minimum = minimum.min(stepped(distances[index].load(simd), references[index]));
        }
    }
    for (distance, &reference) in last_distances.iter().zip(last_references) {
        minima[0] = minima[0].min(stepped(distance.load(simd), reference));
    }
    minima[0].min(minima[1]).min(minima[2].min(minima[3]))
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

    // Lines with a lane inside the bound, by class. Not branching here is worth a factor of two.
    let mut near = Vec::with_capacity(reference_count.min(16 * count));
    let mut ends = Vec::with_capacity(pairs.classes().len());
    for class in pairs.classes() {
        let references = pairs.references[class.clone()].chunks(64);
        for (distances, references) in ballot.distances[class].chunks(64).zip(references) {
            let (mut offsets, mut found) = ([0_u8; 64], 0);
            for (offset, (distance, &at)) in distances.iter().zip(references).enumerate() {
                offsets[found % 64] = offset as u8;
                let is_near = terms.added_to(distance.load(simd), at).simd_le(bound);
                found += usize::from(is_near.any_true());
            }
            for offset in offsets[..found].iter().map(|&offset| usize::from(offset)) {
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
