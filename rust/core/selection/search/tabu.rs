//! Tabu search.

use rand::RngExt;

use super::budget::Step;
use super::explorer::{Explorer, Move};
use super::pacing::Patience;
use super::records::beats;
use super::subset::Direction;
use crate::random::Stream;

/// Sizes by which the walk may pass the answer's size. With more, a score that favours one side
/// could hold the walk there; with one, every other step is at the answer's size.
const SLACK: usize = 1;

const SHORTEST_TENURE: usize = 2;

/// Always flips the best feature that is allowed, even for a loss, and then forbids that feature
/// for a random number of steps. The criterion's margin breaks ties.
#[derive(Clone, Copy, Debug)]
pub struct Tabu {
    /// Stop after this many steps in a row that do not improve the answer.
    pub patience: usize,
    /// The most steps for which a feature is forbidden; by default 2 + a quarter of the features.
    pub tenure: Option<usize>,
}

impl Tabu {
    pub(super) fn run(&self, explorer: &mut Explorer, random: &mut Stream) -> Step {
        explorer.start(Direction::Forward)?;
        let count = explorer.feature_count();
        let longest = self.tenure.unwrap_or(SHORTEST_TENURE + count / 4) as u64;
        let shortest = longest.min(SHORTEST_TENURE as u64);
        let mut patience = Patience::new(Some(self.patience), explorer);
        let mut allowed_from = vec![0; count];
        let mut clock = 0;
        loop {
            let Some(best) = best_flip(explorer, |feature| allowed_from[feature] <= clock)? else {
                // Every flip is forbidden: wait for the first feature to be released.
                let Some(&release) = allowed_from.iter().filter(|&&at| at > clock).min() else {
                    break;
                };
                clock = release;
                continue;
            };
            explorer.make(best);
            clock += 1;
            allowed_from[best.feature] = clock + random.random_range(shortest..=longest);
            explorer.runtime().advance(1)?;
            if patience.runs_out(explorer) {
                break;
            }
        }
        explorer.meet_goal()
    }
}

fn best_flip(explorer: &mut Explorer, is_allowed: impl Fn(usize) -> bool) -> Step<Option<Move>> {
    let mut best = Move { feature: 0, score: f64::NAN };
    let mut margin = f64::NAN;
    for direction in [Direction::Backward, Direction::Forward] {
        if !explorer.has_room(direction, SLACK) {
            continue;
        }
        let mut features = explorer.candidates(direction);
        features.retain(|&feature| is_allowed(feature));
        let (scores, _) = explorer.survey(direction, &features)?;
        for (feature, score) in features.into_iter().zip(scores) {
            let is_tied = !score.value.is_nan() && !beats(best.score, score.value);
            if beats(score.value, best.score) || (is_tied && beats(score.margin, margin)) {
                (best, margin) = (Move { feature, score: score.value }, score.margin);
            }
        }
    }
    Ok((!best.score.is_nan()).then_some(best))
}
