//! Best-first search.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

use super::budget::Step;
use super::explorer::Explorer;
use super::pacing::Patience;
use super::subset::{Direction, Subset};
use crate::Error;

/// Keeps every subset scored in a list, and always expands the best one not yet expanded: its
/// children have one feature more or one fewer.
#[derive(Clone, Copy, Debug)]
pub struct BestFirst {
    /// Stop after this many expansions in a row that do not improve the answer.
    pub patience: usize,
}

/// A subset in the list: an expanded one with one feature flipped.
struct Child {
    /// Sizes between this subset and those whose children could be the answer.
    remoteness: usize,
    score: f64,
    size: usize,
    parent: usize,
    feature: usize,
}

impl BestFirst {
    pub(super) fn run(&self, explorer: &mut Explorer) -> Step {
        explorer.start(Direction::Forward)?;
        let mut patience = Patience::new(Some(self.patience), explorer);
        let mut expanded: Vec<Subset> = Vec::new();
        let mut closed = FxHashSet::default();
        let mut open = BinaryHeap::new();
        loop {
            list_children(explorer, expanded.len(), &mut open)?;
            closed.insert(explorer.current().key());
            expanded.push(explorer.current().clone());
            explorer.runtime().advance(1)?;
            if patience.runs_out(explorer) {
                break;
            }
            let next = std::iter::from_fn(|| open.pop())
                .map(|child: Child| (expanded[child.parent].flipped(child.feature), child.score))
                .find(|(subset, _)| !closed.contains(&subset.key()));
            let Some((subset, score)) = next else { break };
            explorer.jump(subset, score);
        }
        explorer.meet_goal()
    }
}

fn list_children(explorer: &mut Explorer, parent: usize, open: &mut BinaryHeap<Child>) -> Step {
    for direction in [Direction::Forward, Direction::Backward] {
        if direction == Direction::Forward && !explorer.has_room(direction, 1) {
            continue;
        }
        let features = explorer.candidates(direction);
        let (scores, _) = explorer.survey(direction, &features)?;
        let size = direction.size_after(explorer.size());
        let remoteness = explorer.records.size_error(size).saturating_sub(1);
        let bytes = 2 * open.len() * size_of::<Child>();
        open.try_reserve(features.len())
            .map_err(|_| Error::OutOfMemory { what: "the best-first list", bytes })?;
        for (feature, score) in features.into_iter().zip(scores) {
            if !score.value.is_nan() {
                open.push(Child { remoteness, score: score.value, size, parent, feature });
            }
        }
    }
    Ok(())
}

/// The greatest is expanded first: the highest score, then the smallest, then the first listed.
impl Ord for Child {
    fn cmp(&self, other: &Self) -> Ordering {
        let tie_break = |child: &Self| Reverse((child.size, child.parent, child.feature));
        (other.remoteness.cmp(&self.remoteness))
            .then(self.score.total_cmp(&other.score))
            .then(tie_break(self).cmp(&tie_break(other)))
    }
}

impl PartialOrd for Child {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Child {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Child {}
