//! Where to stop adding features: the size at which loss and price balance.

use super::rows::Quotas;
use crate::selection::search::explorer::Explorer;
use crate::selection::search::records::ScoredSubset;

/// A typical half Brier loss. It puts the logarithm of a loss on the scale of the penalties.
const TYPICAL_LOSS: f64 = 0.12;

/// How a score becomes a loss on the scale of half the Brier loss, up to a constant.
#[derive(Clone, Copy, Debug)]
pub enum Loss {
    /// The negated score times this.
    Scaled(f64),
    /// The logarithm of the distance from this perfect score: for errors in the target's units.
    Logarithmic { perfect: f64 },
    /// The logarithm of the score's magnitude: for a score of unknown scale.
    Relative,
}

impl Loss {
    fn of(self, score: f64) -> f64 {
        let log = |value: f64| TYPICAL_LOSS * libm::log(value.max(f64::MIN_POSITIVE));
        match self {
            _ if score.is_nan() => f64::NAN,
            Self::Scaled(scale) => -scale * score,
            // What is left of an exact fit is rounding, which no feature should be kept for.
            Self::Logarithmic { perfect } => log((perfect - score).max(1e-12 * perfect)),
            Self::Relative if score > 0.0 => -log(score),
            Self::Relative => log(-score),
        }
    }
}

/// Follows a growing subset, and remembers where evidence × loss + penalty × size was least.
pub(super) struct Cut {
    loss: Loss,
    evidence: f64,
    penalty: f64,
    least: f64,
    pub best: ScoredSubset,
}

impl Cut {
    pub fn new(loss: Loss, quotas: &Quotas, penalty: f64) -> Self {
        let best = ScoredSubset { features: Vec::new(), score: f64::NAN };
        Self { loss, evidence: quotas.evidence(), penalty, least: f64::INFINITY, best }
    }

    /// The loss of all rows together, up to a constant.
    pub fn total_loss(&self, score: f64) -> f64 {
        self.evidence * self.loss.of(score)
    }

    fn cost(&self, size: usize, score: f64) -> f64 {
        self.total_loss(score) + self.penalty * size as f64
    }

    /// Whether a subset of this size and score would be the best so far.
    pub fn is_bettered(&self, size: usize, score: f64) -> bool {
        !score.is_nan() && (self.cost(size, score) < self.least || self.best.score.is_nan())
    }

    /// Rules out the subsets considered so far, once there is another.
    pub fn forget(&mut self) {
        self.least = f64::INFINITY;
    }

    /// Takes note of the current subset, and returns how many sizes it is past the best.
    pub fn consider(&mut self, explorer: &Explorer) -> usize {
        let (size, score) = (explorer.size(), explorer.score());
        if self.is_bettered(size, score) {
            self.least = self.cost(size, score);
            self.best = ScoredSubset { features: explorer.current().members().to_vec(), score };
        }
        size - self.best.features.len()
    }
}
