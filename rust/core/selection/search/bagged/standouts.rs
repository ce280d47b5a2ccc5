//! Features that stand far out from the rest of a wide table.
//!
//! With few rows, a handful of strong features already separate the classes, and the loss cannot
//! show what another is worth: forward selection stops, or prefers noise that happens to fit. Their
//! scores one by one still show it, against the many other features as an empirical null.

use super::cut::Cut;
use crate::selection::search::budget::Step;
use crate::selection::search::explorer::Explorer;
use crate::selection::search::subset::Direction;

/// Fewer features do not trace the tail of the null.
const FEWEST_FEATURES: usize = 200;

/// With more rows than this, the loss shows what a feature is worth.
const MOST_ROWS: usize = 1000;

/// An exponential tail is drawn through the losses at two ranks. The far one has this share of the
/// features before it, and enough of them for the standouts; the near one four times as many.
const FAR_SHARE: f64 = 0.02;
const LEAST_FAR_RANK: usize = 25;
const NEAR_TO_FAR: usize = 4;

/// How many features of that tail are expected to stand out by chance.
const FALSE_ALARMS: f64 = 0.01;

const MOST_STANDOUTS: usize = 40;

/// A standout is the echo of a stronger one unless the two together save this many rows' loss, or
/// this share, of the mean of their losses alone.
const LEAST_GAIN: f64 = 1.0;
const LEAST_SHARE: f64 = 0.1;

/// Whether a table is wide enough to look for standouts, and the evaluations that are left allow it.
pub(super) fn are_worth_seeking(features: usize, rows: usize, evaluations: u64) -> bool {
    let needed = 2 * features + MOST_STANDOUTS * MOST_STANDOUTS;
    rows <= MOST_ROWS && features >= FEWEST_FEATURES.max(2 * rows) && evaluations >= needed as u64
}

/// The standouts among additions to the current subset, strongest first.
pub(super) fn find(explorer: &mut Explorer, cut: &Cut) -> Step<Vec<usize>> {
    let candidates = explorer.candidates(Direction::Forward);
    let (scores, _) = explorer.survey(Direction::Forward, &candidates)?;
    let mut singles: Vec<(usize, f64)> = (candidates.into_iter().zip(scores))
        .filter(|(_, score)| score.value.is_finite())
        .map(|(feature, score)| (feature, cut.total_loss(score.value)))
        .collect();
    singles.sort_by(|one, other| one.1.total_cmp(&other.1));
    let Some(bar) = bar(&singles) else { return Ok(Vec::new()) };

    let mut standouts: Vec<(usize, f64)> = Vec::new();
    for &(feature, loss) in singles.iter().take_while(|one| one.1 < bar).take(MOST_STANDOUTS) {
        let with_feature = explorer.current().flipped(feature);
        let pairs: Vec<_> = standouts.iter().map(|other| with_feature.flipped(other.0)).collect();
        let scores = explorer.score_subsets(&pairs)?;
        let complements = |(&together, &(_, stronger)): (&f64, &(usize, f64))| {
            let alone = stronger.midpoint(loss);
            alone - cut.total_loss(together) > LEAST_GAIN.min(LEAST_SHARE * alone.abs())
        };
        if scores.iter().zip(&standouts).all(complements) {
            standouts.push((feature, loss));
        }
    }
    Ok(standouts.into_iter().map(|(feature, _)| feature).collect())
}

/// The loss below which a feature stands out, given all their losses in increasing order.
fn bar(singles: &[(usize, f64)]) -> Option<f64> {
    let rank = ((FAR_SHARE * singles.len() as f64) as usize).max(LEAST_FAR_RANK);
    let (far, near) = (singles.get(rank)?.1, singles.get(NEAR_TO_FAR * rank)?.1);
    let scale = (near - far) / libm::log(NEAR_TO_FAR as f64);
    (scale > 0.0).then(|| far - scale * libm::log(rank as f64 / FALSE_ALARMS))
}
