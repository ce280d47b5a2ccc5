//! Forward steps that pass over the features that have just done badly.

use super::cut::Cut;
use crate::selection::search::budget::Step;
use crate::selection::search::explorer::{Explorer, Move};
use crate::selection::search::records::beats;
use crate::selection::search::subset::Direction;

/// After a step that tried all features, this many try only the best of them.
const SHORT_STEPS: usize = 3;

/// Those are one in this many, and never so few that a narrow table has any passed over.
const ONE_IN: usize = 8;
const FEWEST: usize = 32;

/// The features that came nearest to being added when all were last tried.
#[derive(Default)]
pub(super) struct Contenders {
    features: Vec<usize>,
    steps_left: usize,
}

impl Contenders {
    /// Adds a feature, and says whether there was one to add.
    ///
    /// A run of gains ends only when no feature at all continues it.
    pub fn step(&mut self, explorer: &mut Explorer, cut: &Cut) -> Step<bool> {
        if !explorer.has_room(Direction::Forward, 0) {
            return Ok(false);
        }
        let is_gaining = cut.best.features.len() == explorer.size();
        let will_do = |next: &Move, size| !is_gaining || cut.is_bettered(size + 1, next.score);
        let next = match self.best_contender(explorer)? {
            Some(next) if will_do(&next, explorer.size()) => Some(next),
            _ => self.best_of_all(explorer)?,
        };
        let Some(next) = next else { return Ok(false) };
        self.features.retain(|&feature| feature != next.feature);
        explorer.make(next);
        Ok(true)
    }

    fn best_contender(&mut self, explorer: &mut Explorer) -> Step<Option<Move>> {
        let Some(left) = self.steps_left.checked_sub(1) else { return Ok(None) };
        self.steps_left = left;
        explorer.best_of(Direction::Forward, &self.features)
    }

    fn best_of_all(&mut self, explorer: &mut Explorer) -> Step<Option<Move>> {
        let candidates = explorer.candidates(Direction::Forward);
        let (scores, best) = explorer.survey(Direction::Forward, &candidates)?;
        let count = (candidates.len() / ONE_IN).max(FEWEST);
        self.steps_left = if candidates.len() > 2 * count { SHORT_STEPS } else { 0 };
        if self.steps_left > 0 {
            let mut values: Vec<_> = scores.iter().map(|it| it.value.max(f64::MIN)).collect();
            let bar = *values.select_nth_unstable_by(count, |one, other| other.total_cmp(one)).1;
            let scored = candidates.into_iter().zip(scores);
            self.features = scored.filter(|(_, it)| beats(it.value, bar)).map(|it| it.0).collect();
        }
        Ok(best)
    }
}
