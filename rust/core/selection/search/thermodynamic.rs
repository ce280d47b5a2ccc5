//! Thermodynamic feature selection (TFS), after González and Belanche, "A Thermodynamical Search
//! Algorithm for Feature Subset Selection" (ICONIP 2007).
//!
//! Simulated annealing in which the moves are greedy. A Forward phase adds the best feature and a
//! Backward phase removes the best of a few drawn at random, each until a move is refused.
//!
//! The paper leaves a temperature when a round ends on the subset it began with, which may never
//! happen. Here a temperature is left when a round does not improve the answer.

use rand::RngExt;
use rand::seq::index;

use super::budget::Step;
use super::explorer::Explorer;
use super::subset::Direction;
use crate::ensure;
use crate::random::Stream;

/// Sizes by which the Forward phase may pass the answer's size, to give Backward a choice.
const SLACK: usize = 3;

/// The parameters of TFS. The default is the paper's.
#[derive(Clone, Copy, Debug)]
pub struct Thermodynamic {
    /// ε: a move that loses less than this fraction of the score is always accepted.
    pub epsilon: f64,
    /// T₀
    pub initial_temperature: f64,
    /// T_min
    pub final_temperature: f64,
    /// c, in T ← cT.
    pub cooling: f64,
    /// l: how many removals Backward tries at the first temperature.
    pub window: usize,
    /// Whether temperatures are fractions of the first score met, for a score whose scale is not
    /// that of an accuracy.
    pub relative: bool,
}

impl Default for Thermodynamic {
    fn default() -> Self {
        Self {
            epsilon: 0.01,
            initial_temperature: 0.1,
            final_temperature: 1e-4,
            cooling: 0.9,
            window: 2,
            relative: false,
        }
    }
}

/// The search at one temperature.
struct Stage {
    epsilon: f64,
    temperature: f64,
    window: usize,
}

impl Thermodynamic {
    pub(super) fn run(&self, explorer: &mut Explorer, random: &mut Stream) -> Step {
        let stages = self.stage_count()?;
        explorer.runtime().expect(stages);
        explorer.start(Direction::Forward)?;
        if explorer.size() == 0 {
            explorer.step(Direction::Forward, 0)?;
        }
        let first = explorer.score().abs();
        let unit = if self.relative && first.is_normal() { first } else { 1.0 };
        let temperature = self.initial_temperature * unit;
        let mut stage = Stage { epsilon: self.epsilon, temperature, window: self.window };
        for _ in 0..stages {
            stage.settle(explorer, random)?;
            stage.temperature *= self.cooling;
            stage.window = stage.window.saturating_add(1);
            explorer.runtime().advance(1)?;
        }
        explorer.meet_goal()
    }

    /// How many temperatures are at or above the final one.
    fn stage_count(&self) -> Step<u64> {
        let range = self.final_temperature / self.initial_temperature;
        ensure!(0.0 < self.cooling && self.cooling < 1.0, "cooling must be between 0 and 1");
        ensure!(
            0.0 < range && range <= 1.0,
            "final_temperature must be above 0 and at most initial_temperature"
        );
        Ok((libm::log(range) / libm::log(self.cooling)) as u64 + 1)
    }
}

impl Stage {
    fn settle(&self, explorer: &mut Explorer, random: &mut Stream) -> Step {
        loop {
            let improvements = explorer.records.improvements;
            self.forward(explorer, random)?;
            self.backward(explorer, random)?;
            if explorer.records.improvements == improvements {
                return Ok(());
            }
        }
    }

    /// The paper's Figure 2. Below a size that the goal demands, every addition is accepted.
    fn forward(&self, explorer: &mut Explorer, random: &mut Stream) -> Step {
        while explorer.has_room(Direction::Forward, SLACK)
            && let Some(best) = explorer.best_move(Direction::Forward)?
            && (explorer.records.size.is_some_and(|size| explorer.size() < size)
                || self.accepts(explorer.score(), best.score, random))
        {
            explorer.make(best);
        }
        Ok(())
    }

    /// The paper's Figure 3, left.
    fn backward(&self, explorer: &mut Explorer, random: &mut Stream) -> Step {
        loop {
            let members = explorer.candidates(Direction::Backward);
            let drawn = index::sample(random, members.len(), self.window.min(members.len()));
            let window: Vec<usize> = drawn.into_iter().map(|at| members[at]).collect();
            match explorer.best_of(Direction::Backward, &window)? {
                Some(best) if self.accepts(explorer.score(), best.score, random) => {
                    explorer.make(best);
                }
                _ => return Ok(()),
            }
        }
    }

    /// An ε-improvement (Figure 3, right), or else the Metropolis rule.
    fn accepts(&self, current: f64, proposed: f64, random: &mut Stream) -> bool {
        let change = proposed - current;
        -change < self.epsilon * current.abs()
            || random.random::<f64>() < libm::exp(change / self.temperature)
    }
}
