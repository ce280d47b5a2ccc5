//! Stands between a search and its criterion, so that no subset is scored twice or over budget.

use rustc_hash::FxHashMap;

use super::budget::{Meter, Step};
use super::checkpoint::Checkpoint;
use super::subset::{Direction, Key, Subset, feature_key, key_of, scramble};
use crate::selection::criterion::{Criterion, Score};
use crate::{Result, Runtime};

/// The memo starts afresh at this size, about 60 MB. Searches return to recent subsets.
const MEMO_CAPACITY: usize = 900_000;
const FIRST_ROOM: usize = 28_000;

/// Subsets to score together.
#[derive(Clone, Copy)]
pub(super) enum Batch<'a> {
    /// A subset with each of the features added, or removed, in turn.
    Neighbours(&'a Subset, Direction, &'a [usize]),
    Subsets(&'a [Subset]),
}

impl Batch<'_> {
    fn len(self) -> usize {
        match self {
            Self::Neighbours(_, _, features) => features.len(),
            Self::Subsets(subsets) => subsets.len(),
        }
    }

    fn key(self, position: usize) -> Key {
        match self {
            Self::Neighbours(centre, _, features) => centre.key() ^ feature_key(features[position]),
            Self::Subsets(subsets) => subsets[position].key(),
        }
    }
}

pub(super) struct Evaluator<'a> {
    criterion: &'a mut dyn Criterion,
    /// The criterion's current subset. It follows the search only when there is something to score.
    committed: Subset,
    memo: Option<FxHashMap<Key, Score>>,
    checkpoint: Option<&'a Checkpoint>,
    /// Tells apart, in the checkpoint, criteria on different parts of one table.
    scope: Key,
    pub meter: Meter,
    pub runtime: &'a Runtime,
}

impl<'a> Evaluator<'a> {
    pub fn new(
        criterion: &'a mut dyn Criterion,
        meter: Meter,
        checkpoint: Option<&'a Checkpoint>,
        runtime: &'a Runtime,
    ) -> Self {
        let memo = Some(FxHashMap::default());
        Self { criterion, committed: Subset::default(), memo, checkpoint, scope: 0, meter, runtime }
    }

    /// For a criterion that was restricted to these rows and features, and a search that never
    /// returns to a subset.
    pub fn for_sample(mut self, rows: &[usize], features: &[usize]) -> Self {
        if self.checkpoint.is_some() {
            let (rows, features) = (key_of(rows), key_of(features));
            let half = |shift: u32| {
                scramble(scramble((rows >> shift) as u64) ^ (features >> shift) as u64)
            };
            self.scope = Key::from(half(64)) << 64 | Key::from(half(0));
        }
        self.memo = None;
        self
    }

    pub fn feature_count(&self) -> usize {
        self.criterion.feature_count()
    }

    /// The scores of a batch, and whether it was finished. What was not reached is NaN.
    pub fn score(&mut self, batch: Batch) -> (Vec<Score>, Step) {
        let mut scores = vec![Score::UNDEFINED; batch.len()];
        let finished = self.fill(batch, &mut scores);
        (scores, finished)
    }

    fn fill(&mut self, batch: Batch, scores: &mut [Score]) -> Step {
        self.runtime.check()?;
        let mut unknown: Vec<usize> = (0..batch.len()).collect();
        if let Some(memo) = &self.memo {
            unknown
                .retain(|&at| memo.get(&batch.key(at)).map(|&score| scores[at] = score).is_none());
        }
        let mut waiting = &unknown[..];
        while !waiting.is_empty() {
            let cost = self.criterion.candidate_cost();
            let granted = self.meter.grant(cost, self.checkpoint.is_some())?;
            let (now, later) = waiting.split_at(granted.min(waiting.len()));
            // Recalled scores count too: a resumed search spends its budget like an unbroken one.
            self.recall_or_compute(batch, now, scores)?;
            self.meter.spent += now.len() as u64;
            self.remember(now.iter().map(|&at| (batch.key(at), scores[at])));
            waiting = later;
        }
        Ok(())
    }

    fn recall_or_compute(
        &mut self,
        batch: Batch,
        positions: &[usize],
        scores: &mut [Score],
    ) -> Result<()> {
        // Even when all is recalled: the criterion then rounds as it did in the earlier run.
        if let Batch::Neighbours(centre, ..) = batch {
            self.commit(centre)?;
        }
        let Some(checkpoint) = self.checkpoint else {
            return self.compute(batch, positions, scores);
        };
        let scope = self.scope;
        let key = |at| batch.key(at) ^ scope;
        let mut new = positions.to_vec();
        new.retain(|&at| checkpoint.recall(key(at)).map(|score| scores[at] = score).is_none());
        if new.is_empty() {
            return Ok(());
        }
        self.compute(batch, &new, scores)?;
        checkpoint.keep(new.iter().map(|&at| (key(at), scores[at])))
    }

    fn compute(&mut self, batch: Batch, positions: &[usize], scores: &mut [Score]) -> Result<()> {
        let computed = match batch {
            Batch::Neighbours(_, direction, features) => {
                let features: Vec<_> = positions.iter().map(|&at| features[at]).collect();
                match direction {
                    Direction::Forward => self.criterion.score_additions(&features, self.runtime),
                    Direction::Backward => self.criterion.score_removals(&features, self.runtime),
                }
            }
            Batch::Subsets(subsets) => {
                let lists = positions.iter().map(|&at| subsets[at].members().to_vec());
                self.criterion.score_subsets(&lists.collect::<Vec<_>>(), self.runtime)
            }
        }?;
        for (&at, score) in positions.iter().zip(computed) {
            scores[at] = score;
        }
        Ok(())
    }

    /// Removals come first, so that the criterion only holds parts of subsets that have a score.
    fn commit(&mut self, subset: &Subset) -> Result<()> {
        if subset.key() == self.committed.key() {
            return Ok(());
        }
        for feature in self.committed.without(subset) {
            self.runtime.check()?;
            self.criterion.remove(feature, self.runtime)?;
        }
        for feature in subset.without(&self.committed) {
            self.runtime.check()?;
            self.criterion.add(feature, self.runtime)?;
        }
        self.committed.clone_from(subset);
        Ok(())
    }

    fn remember(&mut self, scores: impl ExactSizeIterator<Item = (Key, Score)>) {
        let Some(memo) = &mut self.memo else { return };
        // Growing costs as much as filling, so begin with room for a hundred such batches.
        let room = if memo.capacity() == 0 { (100 * scores.len()).min(FIRST_ROOM) } else { 0 };
        let wanted = scores.len().max(room);
        if memo.len() + scores.len() > MEMO_CAPACITY || memo.try_reserve(wanted).is_err() {
            memo.clear();
        } else {
            memo.extend(scores);
        }
    }
}
