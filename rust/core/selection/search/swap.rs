//! Local search by exchanges, at one size.

use super::budget::Step;
use super::explorer::Explorer;
use super::records::beats;
use super::sequential::Sequential;
use super::subset::Direction;

/// Exchanges a member for the best outsider until no single exchange raises the score.
///
/// It starts from the initial features, or else from what forward selection chooses.
#[derive(Clone, Copy, Debug)]
pub struct Swap {
    /// The patience of that forward selection.
    pub patience: Option<usize>,
}

impl Swap {
    pub(super) fn run(&self, explorer: &mut Explorer) -> Step {
        if explorer.has_initial_features() {
            explorer.start(Direction::Forward)?;
            explorer.meet_goal()?;
        } else {
            Sequential { direction: Direction::Forward, patience: self.patience }.run(explorer)?;
        }
        explorer.jump_to_best();
        loop {
            let mut exchanged = false;
            for member in explorer.current().without(explorer.fixed()) {
                exchanged |= exchange(explorer, member)?;
            }
            if !exchanged {
                return Ok(());
            }
        }
    }
}

fn exchange(explorer: &mut Explorer, member: usize) -> Step<bool> {
    let (before, score) = (explorer.current().clone(), explorer.score());
    let outsiders = explorer.candidates(Direction::Forward);
    // The subset between the two halves of an exchange needs no score of its own.
    explorer.jump(before.flipped(member), f64::NAN);
    match explorer.best_of(Direction::Forward, &outsiders)? {
        Some(best) if beats(best.score, score) => explorer.make(best),
        _ => explorer.jump(before, score),
    }
    Ok(beats(explorer.score(), score))
}
