//! The nearest rows under a whole subset, by a matrix product in single precision.
//!
//! `|q - r|² = |q|² + |r|² - 2 q·r` takes one multiply-add for each column, but loses digits. So it
//! only draws up a shortlist that is sure to hold the nearest rows and all that tie with them. If
//! that has no row to spare it is the answer, and otherwise [`Euclidean`] votes on it. Either way
//! the rounding of the product, which differs between processors, decides nothing.

use std::hint::black_box;

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

use super::euclidean::Euclidean;
use super::space::{Columns, Pairs, Step};
use super::votes::RUNS_PER_PLACE;
use crate::selection::criterion::lanes::{self, Doubles, LANES, Line};
use crate::{Result, Runtime, memory};

/// Held-out rows in a block, and in one of its two vectors.
pub const WIDTH: usize = 2 * HALF;
const HALF: usize = 16;

/// References whose sums stay in registers.
const TILE: usize = 6;

/// The sums of this many references, and this many columns of a block, fit the first-level cache.
const REFERENCES_AT_ONCE: usize = 32 * TILE;
const COLUMNS_AT_ONCE: usize = 128;

/// Distances are scaled to about this power of two, far from overflow and from underflow.
const EXPONENT: i32 = 100;
const UNDERFLOW: f32 = 1e-30;

type Lanes = Line<f32, WIDTH>;

pub struct Products<'a> {
    exact: &'a Euclidean,
    columns: Columns<f32>,
    numbers: Vec<usize>,
    categories: Vec<usize>,
    /// A distance of one, as it is scaled.
    unit: f32,
    /// Each row's `|r|²`, less its part of the most that rounding can add to a distance.
    floors: Vec<f32>,
    /// Twice that part.
    doubts: Vec<f32>,
}

/// Room for one thread's work.
#[derive(Default)]
pub struct Scratch {
    /// The block's numbers times -2, and then its categories.
    panel: Vec<Lanes>,
    sums: Vec<Lanes>,
    /// The references that some lane may vote with, as indexes, and their least possible distances.
    near: Vec<u32>,
    distances: Vec<Lanes>,
}

impl<'a> Products<'a> {
    pub fn new(exact: &'a Euclidean, level: Level) -> Result<Self> {
        let scale = libm::ldexp(1.0, (EXPONENT - libm::ilogb(exact.bound())) / 2);
        let columns = exact.columns.converted(level, |cell| (cell * scale) as f32)?;
        let (categories, numbers): (Vec<_>, Vec<_>) =
            (0..columns.zero_column()).partition(|&column| columns.is_category(column));
        let unit = if categories.is_empty() { 0.0 } else { scale * scale };
        let mut norms = memory::zeroed::<f64>(columns.values(0).len(), "the distances")?;
        dispatch!(level, _ => for &column in &numbers {
            for (norm, &cell) in norms.iter_mut().zip(columns.values(column)) {
                *norm += f64::from(cell) * f64::from(cell);
            }
        });
        // A term passes through this many roundings at most, with some to spare for near ties.
        let count = columns.zero_column();
        let roundings = count.min(COLUMNS_AT_ONCE) + 2 * count.div_ceil(COLUMNS_AT_ONCE) + 24;
        let share = roundings as f64 * f64::from(f32::EPSILON) / 2.0;
        let error = |norm: f64| share * (norm + categories.len() as f64 * unit);
        let floors = norms.iter().map(|&norm| (norm - error(norm)) as f32).collect();
        let doubts = norms.iter().map(|&norm| (2.0 * error(norm)) as f32 + UNDERFLOW).collect();
        Ok(Self { exact, columns, numbers, categories, unit: unit as f32, floors, doubts })
    }

    /// Roughly what a block costs for each reference, in nanoseconds.
    pub fn line_cost(column_count: usize) -> f64 {
        2.0 + 0.4 * column_count as f64
    }

    /// For each eight rows of a block, each class's votes and then a spare line.
    pub fn tally(
        &self,
        pairs: Pairs,
        scratch: &mut Scratch,
        runtime: &Runtime,
    ) -> Result<Vec<Doubles>> {
        let own = usize::from(pairs.leave_one_out);
        let wanted = self.exact.neighbour_count.saturating_add(own).min(pairs.references.len());
        let reach = self.shortlist(pairs, wanted, scratch, runtime)?;
        let lines_each = pairs.classes().len() + 1;
        let mut votes = lanes::zeros(WIDTH / LANES * lines_each, "the votes")?;
        for (part, votes) in votes.chunks_exact_mut(lines_each).enumerate() {
            let (pairs, lanes) = (pairs.part(part), part * LANES..(part + 1) * LANES);
            let is_near = |line: &Lanes| -> [bool; LANES] {
                let (line, reach) = (&line[lanes.clone()], &reach[lanes.clone()]);
                std::array::from_fn(|lane| line[lane] <= reach[lane])
            };
            let listed = scratch.near.iter().zip(&scratch.distances);
            let listed = listed.map(|(&index, line)| (index as usize, is_near(line)));
            let is_in_doubt =
                count_votes(pairs, listed.clone(), votes).map(|it| it > wanted as f64);
            votes[pairs.own_classes[0]].iter_mut().for_each(|vote| *vote -= own as f64);
            if is_in_doubt.contains(&true) {
                let matters =
                    |is_near: &[bool; LANES]| (0..LANES).any(|at| is_near[at] && is_in_doubt[at]);
                let indexes: Vec<usize> =
                    listed.filter(|it| matters(&it.1)).map(|it| it.0).collect();
                self.settle(pairs, (is_in_doubt, &indexes), (wanted - own, votes), runtime)?;
            }
        }
        Ok(votes)
    }

    /// Lists the references that may be among a lane's `wanted` nearest, and returns their reach.
    fn shortlist(
        &self,
        pairs: Pairs,
        wanted: usize,
        scratch: &mut Scratch,
        runtime: &Runtime,
    ) -> Result<Lanes> {
        self.prepare(pairs, scratch)?;
        let Scratch { panel, sums, near, distances } = scratch;
        let doubts = Line(std::array::from_fn(|lane| self.doubts[pairs.queries[lane] as usize]));
        let mut places = Places { lines: vec![Line([f32::MAX; WIDTH]); wanted], doubts };
        // The nearest rows of different runs are different rows, so they bound the last place.
        let run = (pairs.references.len() / (wanted * RUNS_PER_PLACE)).clamp(1, 48);
        for (turn, references) in pairs.references.chunks(REFERENCES_AT_ONCE).enumerate() {
            lanes::check_now_and_then(turn, 8 * panel.len(), runtime)?;
            self.sum(runtime.simd(), panel, references, sums);
            dispatch!(runtime.simd(), simd => {
                for (sums, references) in sums.chunks(run).zip(references.chunks(run)) {
                    let mut least = [f32x16::splat(simd, f32::MAX); 2];
                    for (sum, &at) in sums.iter().zip(references) {
                        let most = self.at_most(simd, sum, at);
                        least = [least[0].min(most[0]), least[1].min(most[1])];
                    }
                    places.offer(simd, least);
                }
                let reach = halves(simd, &places.reach());
                for (index, sum) in (turn * REFERENCES_AT_ONCE..).zip(&sums[..references.len()]) {
                    let [low, high] = halves(simd, sum);
                    if (low.simd_le(reach[0]) | high.simd_le(reach[1])).any_true() {
                        near.push(index as u32);
                        distances.push(*sum);
                    }
                }
            });
        }
        places.lines.fill(Line([f32::MAX; WIDTH]));
        dispatch!(runtime.simd(), simd => for (&index, line) in near.iter().zip(&*distances) {
            places.offer(simd, self.at_most(simd, line, pairs.references[index as usize]));
        });
        Ok(places.reach())
    }

    /// The most that a reference's distances can be, but for the lanes' own doubts.
    #[inline(always)]
    fn at_most<S: Simd>(&self, simd: S, least: &Lanes, reference: u32) -> [f32x16<S>; 2] {
        let ([low, high], doubt) = (halves(simd, least), self.doubts[reference as usize]);
        [low + doubt, high + doubt]
    }

    fn prepare(&self, pairs: Pairs, scratch: &mut Scratch) -> Result<()> {
        if scratch.near.capacity() < pairs.references.len() {
            *scratch = Scratch {
                panel: memory::reserved(self.columns.zero_column(), "the held-out rows")?,
                sums: vec![Line([0.0; WIDTH]); REFERENCES_AT_ONCE],
                near: memory::reserved(self.floors.len(), "the distances")?,
                distances: memory::reserved(self.floors.len(), "the distances")?,
            };
        }
        let Scratch { panel, near, distances, .. } = scratch;
        panel.clear();
        near.clear();
        distances.clear();
        for (columns, factor) in [(&self.numbers, -2.0), (&self.categories, 1.0)] {
            for &column in columns {
                let mut line = Line(self.columns.lanes(column, pairs));
                line.iter_mut().for_each(|cell| *cell *= factor);
                panel.push(line);
            }
        }
        Ok(())
    }

    /// Writes the least that each reference's distances can be, less a constant for each lane.
    fn sum(&self, level: Level, panel: &[Lanes], references: &[u32], sums: &mut [Lanes]) {
        let (numbers, categories) = panel.split_at(self.numbers.len());
        dispatch!(level, simd => {
            for (sum, &at) in sums.iter_mut().zip(references) {
                *sum = Line([self.floors[at as usize]; WIDTH]);
            }
            for part in self.numbers.chunks(COLUMNS_AT_ONCE).zip(numbers.chunks(COLUMNS_AT_ONCE)) {
                add_terms::<_, false>(simd, self, part, references, sums);
            }
            for part in self.categories.chunks(COLUMNS_AT_ONCE).zip(categories.chunks(COLUMNS_AT_ONCE)) {
                add_terms::<_, true>(simd, self, part, references, sums);
            }
        });
    }

    /// Has those of eight rows that are in doubt vote on some references, by exact distances.
    fn settle(
        &self,
        pairs: Pairs,
        (is_in_doubt, indexes): ([bool; LANES], &[usize]),
        (vote_count, votes): (usize, &mut [Doubles]),
        runtime: &Runtime,
    ) -> Result<()> {
        runtime.check()?;
        let references: Vec<u32> = indexes.iter().map(|&index| pairs.references[index]).collect();
        let start = |&start: &usize| indexes.partition_point(|&index| index < start);
        let class_starts: Vec<usize> = pairs.class_starts.iter().map(start).collect();
        let doubtful = (0..LANES).filter(|&lane| is_in_doubt[lane]);
        let queries: Vec<u32> =
            doubtful.clone().cycle().take(LANES).map(|it| pairs.queries[it]).collect();
        let pairs = Pairs {
            queries: &queries,
            references: &references,
            class_starts: &class_starts,
            ..pairs
        };
        let steps: Vec<Step> = (0..self.columns.zero_column()).map(Step::adding).collect();
        let mut exact = votes.to_vec();
        self.exact.vote_afresh(runtime.simd(), pairs, &steps, &mut exact);
        exact.truncate(pairs.classes().len());
        // In whole votes, so that a lane's bits are the same whether or not it was in doubt.
        for (place, lane) in doubtful.enumerate() {
            let unit = exact.iter().map(|vote| vote[place]).sum::<f64>() / vote_count as f64;
            votes.iter_mut().zip(&exact).for_each(|(vote, exact)| vote[lane] = exact[place] / unit);
        }
        Ok(())
    }
}

/// Bounds on the distances of each lane's nearest references, in ascending order.
struct Places {
    lines: Vec<Lanes>,
    doubts: Lanes,
}

impl Places {
    #[inline(always)]
    fn offer<S: Simd>(&mut self, simd: S, distances: [f32x16<S>; 2]) {
        let [mut low, mut high] = distances;
        for line in &mut self.lines {
            let [first, second] = halves(simd, line);
            first.min(low).store_slice(&mut line[..HALF]);
            second.min(high).store_slice(&mut line[HALF..]);
            (low, high) = (first.max(low), second.max(high));
        }
    }

    /// No reference whose least possible distance is above this gets a vote.
    #[inline(always)]
    fn reach(&self) -> Lanes {
        let last = &self.lines[self.lines.len() - 1];
        Line(std::array::from_fn(|lane| last[lane] + self.doubts[lane]))
    }
}

#[inline(always)]
fn halves<S: Simd>(simd: S, line: &Lanes) -> [f32x16<S>; 2] {
    [f32x16::from_slice(simd, &line[..HALF]), f32x16::from_slice(simd, &line[HALF..])]
}

/// Gives each lane a vote from each reference that is near it, and returns their number.
fn count_votes(
    pairs: Pairs,
    listed: impl Iterator<Item = (usize, [bool; LANES])>,
    votes: &mut [Doubles],
) -> [f64; LANES] {
    let (mut class, mut totals) = (0, [0.0; LANES]);
    for (index, is_near) in listed {
        while index >= pairs.class_starts[class + 1] {
            class += 1;
        }
        for ((vote, total), is_near) in votes[class].iter_mut().zip(&mut totals).zip(is_near) {
            *vote += f64::from(is_near);
            *total += f64::from(is_near);
        }
    }
    totals
}

/// Adds some columns' terms to the sums of some references, two vectors by a tile at a time.
#[simd]
#[inline(never)]
fn add_terms<S: Simd, const ARE_CATEGORIES: bool>(
    simd: S,
    products: &Products<'_>,
    (columns, panel): (&[usize], &[Lanes]),
    references: &[u32],
    sums: &mut [Lanes],
) {
    // A loop that does nothing but load waits for many cache lines at once.
    for &column in columns {
        let values = products.columns.values(column);
        for &at in references.iter().step_by(2 * TILE) {
            black_box(values[at as usize]);
        }
    }
    let (unit, len) = (S::f32s::splat(simd, products.unit), S::f32s::LEN);
    for (references, sums) in references.chunks(TILE).zip(sums.as_chunks_mut::<TILE>().0) {
        // The last tile repeats its last reference.
        let references: [usize; TILE] =
            std::array::from_fn(|at| references[at.min(references.len() - 1)] as usize);
        for pair in 0..WIDTH / len / 2 {
            let lanes = |half: usize| (2 * pair + half) * len..(2 * pair + half + 1) * len;
            let mut tile = [[S::f32s::splat(simd, 0.0); 2]; TILE];
            for (&column, line) in columns.iter().zip(panel) {
                let values = products.columns.values(column);
                let queries = [
                    S::f32s::from_slice(simd, &line[lanes(0)]),
                    S::f32s::from_slice(simd, &line[lanes(1)]),
                ];
                for (sums, &at) in tile.iter_mut().zip(&references) {
                    let cell = S::f32s::splat(simd, values[at]);
                    for (sum, query) in sums.iter_mut().zip(queries) {
                        *sum = if ARE_CATEGORIES {
                            *sum + query.simd_eq(cell).select(S::f32s::splat(simd, 0.0), unit)
                        } else {
                            query.mul_add(cell, *sum)
                        };
                    }
                }
            }
            for (line, sums) in sums.iter_mut().zip(tile) {
                for (half, sum) in sums.into_iter().enumerate() {
                    let line = &mut line[lanes(half)];
                    (S::f32s::from_slice(simd, line) + sum).store_slice(line);
                }
            }
        }
    }
}
