//! The moves that every search is made of.

use super::budget::{Halt, Step, StopReason};
use super::evaluator::{Batch, Evaluator};
use super::records::{Goal, Records, ScoredSubset, Visit, beats};
use super::subset::{Direction, Subset};
use super::{Outcome, Plan};
use crate::selection::criterion::Score;
use crate::{Result, Runtime, ensure};

/// A feature to add or remove, and the score that follows.
#[derive(Clone, Copy, Debug)]
pub(super) struct Move {
    pub feature: usize,
    pub score: f64,
}

/// A current subset that a search moves about, within the constraints of its plan.
pub(super) struct Explorer<'a> {
    evaluator: Evaluator<'a>,
    plan: &'a Plan,
    fixed: Subset,
    current: Subset,
    /// NaN while the current subset is empty.
    score: f64,
    trace: Vec<Visit>,
    unscorable: Vec<bool>,
    /// The subset that a tolerance refers to: the answer if no smaller one comes close enough.
    all_features: Option<(Subset, f64)>,
    pub records: Records,
    /// Whether only subsets that were moved to may set records, not all that were scored.
    pub visits_only: bool,
}

impl<'a> Explorer<'a> {
    pub fn new(evaluator: Evaluator<'a>, plan: &'a Plan) -> Self {
        let count = evaluator.feature_count();
        Self {
            evaluator,
            plan,
            fixed: Subset::new(plan.fixed.clone()),
            current: Subset::default(),
            score: f64::NAN,
            trace: Vec::new(),
            unscorable: vec![false; count],
            all_features: None,
            records: Records::new(plan.goal, plan.max_size.unwrap_or(count).min(count)),
            visits_only: false,
        }
    }

    /// Runs a search and collects what it found, even if it was stopped.
    pub fn explore(mut self, search: impl FnOnce(&mut Self) -> Step) -> Result<Outcome> {
        let stop = match search(&mut self) {
            Ok(()) => StopReason::Finished,
            Err(Halt::Stopped(reason)) => reason,
            Err(Halt::Failed(error)) => return Err(error),
        };
        if let Some((subset, score)) = self.all_features.take() {
            self.records.offer(subset.len(), score, || subset.members().to_vec());
        }
        let unscored = || ScoredSubset { features: self.fixed.members().to_vec(), score: f64::NAN };
        let best = self.records.best().cloned().unwrap_or_else(unscored);
        let is_skipped = |at: &usize| self.unscorable[*at] && !best.features.contains(at);
        Ok(Outcome {
            unscorable: (0..self.unscorable.len()).filter(is_skipped).collect(),
            best,
            target: self.records.target,
            best_by_size: self.records.into_sizes(),
            trace: self.trace,
            evaluations: self.evaluator.meter.spent,
            stop,
        })
    }

    /// Goes to where a search in this direction begins.
    pub fn start(&mut self, direction: Direction) -> Step {
        if let Goal::Tolerance(tolerance) = self.plan.goal {
            let (subset, score) = self.scorable_part((0..self.feature_count()).collect())?;
            self.records.target = Some(score - tolerance * score.abs());
            self.all_features = Some((subset, score));
        }
        let (subset, score) = match (direction, &self.plan.initial) {
            (Direction::Backward, None) => self.scorable_part((0..self.feature_count()).collect()),
            _ => self.scorable_part(self.plan.start()),
        }?;
        self.jump(subset, score);
        // Initial features may lie past the answer's size, where the search would never turn back.
        let is_past = |explorer: &Self| match direction {
            Direction::Forward => explorer.size() > explorer.records.size_limit(),
            Direction::Backward => explorer.size() < explorer.records.size.unwrap_or(1),
        };
        while is_past(self) && self.step(direction.reversed(), 0)?.is_some() {}
        Ok(())
    }

    pub fn runtime(&self) -> &'a Runtime {
        self.evaluator.runtime
    }

    pub fn feature_count(&self) -> usize {
        self.evaluator.feature_count()
    }

    pub fn fixed(&self) -> &Subset {
        &self.fixed
    }

    pub fn has_initial_features(&self) -> bool {
        self.plan.initial.is_some()
    }

    pub fn current(&self) -> &Subset {
        &self.current
    }

    pub fn size(&self) -> usize {
        self.current.len()
    }

    pub fn score(&self) -> f64 {
        self.score
    }

    /// Whether a move leads at most `slack` sizes past those that could answer the goal.
    pub fn has_room(&self, direction: Direction, slack: usize) -> bool {
        match direction {
            Direction::Forward => self.size() < self.records.ceiling(slack),
            Direction::Backward => self.size() + slack > self.records.size.unwrap_or(0),
        }
    }

    /// The features that can be added, or removed. The last feature cannot be removed.
    pub fn candidates(&self, direction: Direction) -> Vec<usize> {
        match direction {
            Direction::Forward => self.current.complement(self.feature_count()),
            Direction::Backward if self.size() > 1 => self.current.without(&self.fixed),
            Direction::Backward => Vec::new(),
        }
    }

    /// The score after each of these moves, and the best of them: the first, if several tie.
    pub fn survey(
        &mut self,
        direction: Direction,
        features: &[usize],
    ) -> Step<(Vec<Score>, Option<Move>)> {
        let batch = Batch::Neighbours(&self.current, direction, features);
        let (scores, finished) = self.evaluator.score(batch);
        let mut best = Move { feature: 0, score: f64::NAN };
        for (&feature, score) in features.iter().zip(&scores) {
            if beats(score.value, best.score) {
                best = Move { feature, score: score.value };
            }
        }
        if !self.visits_only || finished.is_err() {
            let members = || self.current.flipped(best.feature).members().to_vec();
            self.records.offer(direction.size_after(self.current.len()), best.score, members);
        }
        finished?;
        let best = (!best.score.is_nan()).then_some(best);
        // When no addition has a score, the subset is too large: no feature is to blame.
        if direction == Direction::Forward && best.is_some() {
            for (&feature, score) in features.iter().zip(&scores) {
                self.unscorable[feature] |= score.value.is_nan();
            }
        }
        Ok((scores, best))
    }

    /// These additions, best first, and whether all were scored. Sets no record.
    pub fn rank_additions(&mut self, features: &[usize]) -> (Vec<Move>, Step) {
        rank_additions(&mut self.evaluator, &self.current, features)
    }

    /// The best of these moves, unless none has a score.
    pub fn best_of(&mut self, direction: Direction, features: &[usize]) -> Step<Option<Move>> {
        Ok(self.survey(direction, features)?.1)
    }

    /// The best of all moves in a direction, unless none has a score.
    pub fn best_move(&mut self, direction: Direction) -> Step<Option<Move>> {
        self.best_of(direction, &self.candidates(direction))
    }

    /// Makes the best move in a direction and returns its feature, if there is room and a move.
    pub fn step(&mut self, direction: Direction, slack: usize) -> Step<Option<usize>> {
        if !self.has_room(direction, slack) {
            return Ok(None);
        }
        let best = self.best_move(direction)?;
        Ok(best.inspect(|&best| self.make(best)).map(|best| best.feature))
    }

    pub fn make(&mut self, chosen: Move) {
        self.current.flip(chosen.feature);
        self.arrive(Some(chosen.feature), chosen.score);
    }

    /// Goes to a subset whose score is known.
    pub fn jump(&mut self, subset: Subset, score: f64) {
        self.current = subset;
        self.arrive(None, score);
    }

    pub fn jump_to_best(&mut self) {
        let Some(best) = self.records.best() else { return };
        if best.features != self.current.members() {
            self.jump(Subset::new(best.features.clone()), best.score);
        }
    }

    /// The scores of any subsets.
    pub fn score_subsets(&mut self, subsets: &[Subset]) -> Step<Vec<f64>> {
        let (scores, finished) = self.evaluator.score(Batch::Subsets(subsets));
        for (subset, score) in subsets.iter().zip(&scores) {
            self.records.offer(subset.len(), score.value, || subset.members().to_vec());
        }
        finished.map(|()| scores.iter().map(|score| score.value).collect())
    }

    /// Steps greedily from the best subset to the size or score that a search ended short of.
    pub fn meet_goal(&mut self) -> Step {
        if !self.records.falls_short() {
            return Ok(());
        }
        self.jump_to_best();
        let too_large = self.size() > self.records.size_limit();
        let direction = if too_large { Direction::Backward } else { Direction::Forward };
        while self.records.falls_short() && self.step(direction, 0)?.is_some() {}
        Ok(())
    }

    fn arrive(&mut self, feature: Option<usize>, score: f64) {
        self.score = score;
        if !score.is_nan() {
            let (size, evaluations) = (self.size(), self.evaluator.meter.spent);
            self.records.offer(size, score, || self.current.members().to_vec());
            self.trace.push(Visit { evaluations, feature, size, score });
        }
    }

    /// These features, which include the fixed ones, less any that leave the rest without a score.
    fn scorable_part(&mut self, features: Vec<usize>) -> Step<(Subset, f64)> {
        let whole = Subset::new(features);
        let score = self.score_quietly(&whole)?;
        if !score.is_nan() {
            return Ok((whole, score));
        }
        let mut part = self.fixed.clone();
        let mut score = self.score_quietly(&part)?;
        ensure!(
            part.len() == 0 || !score.is_nan(),
            "fixed_features cannot be scored: one may be constant or repeat the others"
        );
        // A wide table has room for only some, and the order of its columns must not say which.
        let others = whole.without(&self.fixed);
        let (ranked, finished) = rank_additions(&mut self.evaluator, &self.fixed, &others);
        finished?;
        for Move { feature, .. } in ranked {
            match self.score_one(Batch::Neighbours(&part, Direction::Forward, &[feature]))? {
                larger if larger.is_nan() => self.unscorable[feature] = true,
                larger => {
                    part.flip(feature);
                    score = larger;
                }
            }
        }
        Ok((part, score))
    }

    /// Scores a subset without letting it set a record.
    fn score_quietly(&mut self, subset: &Subset) -> Step<f64> {
        if subset.len() == 0 {
            return Ok(f64::NAN);
        }
        self.score_one(Batch::Subsets(std::slice::from_ref(subset)))
    }

    fn score_one(&mut self, batch: Batch) -> Step<f64> {
        let (scores, finished) = self.evaluator.score(batch);
        finished.map(|()| scores[0].value)
    }
}

/// Additions by falling score. Those without a score come last.
fn rank_additions(evaluator: &mut Evaluator, to: &Subset, features: &[usize]) -> (Vec<Move>, Step) {
    let (scores, finished) = evaluator.score(Batch::Neighbours(to, Direction::Forward, features));
    let mut ranked: Vec<_> = scores.into_iter().zip(features).collect();
    ranked.sort_by(|(one, _), (other, _)| {
        let [first, second] = [one, other].map(|score| score.value.max(f64::NEG_INFINITY));
        second.total_cmp(&first)
    });
    let as_move = |(score, &feature): (Score, _)| Move { feature, score: score.value };
    (ranked.into_iter().map(as_move).collect(), finished)
}
