//! A genetic algorithm.

use std::ops::RangeInclusive;

use rand::RngExt;
use rustc_hash::FxHashSet;

use super::budget::Step;
use super::explorer::Explorer;
use super::pacing::Patience;
use super::subset::{Direction, Subset};
use crate::ensure;
use crate::random::Stream;

/// The first generation has subsets of every size up to this, unless the goal names a size.
const LARGEST_FOUNDER: usize = 50;

/// Breeds a population of subsets. The best survives each generation.
///
/// Parents win a tournament of two: unlike selection in proportion to the score, that works for
/// scores of any sign and scale. A child takes each feature from either parent, then mutates.
#[derive(Clone, Copy, Debug)]
pub struct Genetic {
    pub population: usize,
    pub generations: usize,
    /// The mean number of features added to or removed from a child at random.
    pub mutations: f64,
    /// Stop after this many generations in a row that do not improve the answer.
    pub patience: Option<usize>,
}

struct Generation {
    subsets: Vec<Subset>,
    scores: Vec<f64>,
}

impl Genetic {
    pub(super) fn run(&self, explorer: &mut Explorer, random: &mut Stream) -> Step {
        ensure!(self.population >= 2, "population must be at least 2");
        explorer.start(Direction::Forward)?;
        explorer.runtime().expect(self.generations as u64);
        let mut patience = Patience::new(self.patience, explorer);
        let mut parents: Option<Generation> = None;
        for _ in 0..self.generations {
            let mut subsets = vec![explorer.current().clone()];
            subsets.extend((1..self.population).map(|_| match &parents {
                Some(parents) => self.child(parents, explorer, random),
                None => founder(explorer, random),
            }));
            let mut seen = FxHashSet::default();
            subsets.retain(|subset| subset.len() > 0 && seen.insert(subset.key()));
            parents = Some(Generation { scores: explorer.score_subsets(&subsets)?, subsets });
            explorer.jump_to_best();
            explorer.runtime().advance(1)?;
            if patience.runs_out(explorer) {
                break;
            }
        }
        explorer.meet_goal()
    }

    fn child(&self, parents: &Generation, explorer: &Explorer, random: &mut Stream) -> Subset {
        let mut child = parents.tournament(explorer, random).clone();
        let other = parents.tournament(explorer, random);
        for feature in [child.without(other), other.without(&child)].concat() {
            if random.random() {
                child.flip(feature);
            }
        }
        // Additions and removals are equally likely, so that subsets of a wide table do not swell.
        let mutations = (self.mutations + random.random::<f64>()) as usize;
        for _ in 0..mutations.min(explorer.feature_count()) {
            let direction = if random.random() { Direction::Forward } else { Direction::Backward };
            flip_any(&mut child, direction, explorer, random);
        }
        let sizes = allowed_sizes(explorer);
        let size = child.len().clamp(*sizes.start(), *sizes.end());
        resized(child, size, explorer, random)
    }
}

impl Generation {
    fn tournament(&self, explorer: &Explorer, random: &mut Stream) -> &Subset {
        let [one, other] = [(); 2].map(|()| random.random_range(0..self.subsets.len()));
        let standing = |at: usize| (self.subsets[at].len(), self.scores[at]);
        let prefers_other = explorer.records.prefers(standing(other), standing(one));
        &self.subsets[if prefers_other { other } else { one }]
    }
}

fn founder(explorer: &Explorer, random: &mut Stream) -> Subset {
    let (smallest, largest) = allowed_sizes(explorer).into_inner();
    let size = random.random_range(smallest..=largest.min(smallest + LARGEST_FOUNDER - 1));
    resized(explorer.fixed().clone(), size, explorer, random)
}

fn allowed_sizes(explorer: &Explorer) -> RangeInclusive<usize> {
    let least = explorer.fixed().len().max(1);
    let largest = explorer.records.ceiling(0).max(least);
    explorer.records.size.map_or(least, |size| size.clamp(least, largest))..=largest
}

fn resized(mut subset: Subset, size: usize, explorer: &Explorer, random: &mut Stream) -> Subset {
    let direction = if subset.len() < size { Direction::Forward } else { Direction::Backward };
    for _ in 0..subset.len().abs_diff(size) {
        flip_any(&mut subset, direction, explorer, random);
    }
    subset
}

/// Adds a random outsider or removes a random member that is not fixed, if there is one.
fn flip_any(subset: &mut Subset, direction: Direction, explorer: &Explorer, random: &mut Stream) {
    let (count, fixed) = (explorer.feature_count(), explorer.fixed());
    let feature = match direction {
        Direction::Forward if subset.len() < count => {
            std::iter::repeat_with(|| random.random_range(0..count))
                .find(|&feature| !subset.contains(feature))
        }
        Direction::Backward if subset.len() > fixed.len() => {
            std::iter::repeat_with(|| subset.members()[random.random_range(0..subset.len())])
                .find(|&feature| !fixed.contains(feature))
        }
        _ => None,
    };
    if let Some(feature) = feature {
        subset.flip(feature);
    }
}
