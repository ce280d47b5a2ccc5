//! The dual problem of a linear support vector machine.
//!
//! Each row has a signed coefficient a. The weights are w = Σ a x, and Σ a = 0 because the bias is
//! not penalised. With the residual r = target − (w·x + bias), the solution has a at its bound
//! where r pushes it outwards, and |r| equal to the insensitivity where a is free.

use crate::selection::filter::vector::sum_of;

/// Where a coefficient stands. A classifier's row uses zero and one side of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece {
    Lowest,
    Negative,
    Zero,
    Positive,
    Highest,
}

/// One row's part of the problem.
#[derive(Clone, Copy, Debug)]
pub struct Demand {
    pub target: f64,
    pub lowest: f64,
    pub highest: f64,
    /// ε of regression, and zero for a classifier.
    pub insensitivity: f64,
}

/// Residuals this close to what the solution demands meet it.
pub const TOLERANCE: f64 = 1e-9;

impl Demand {
    /// The best coefficient for an output, when leaving `anchor` by d costs d² / (2 `stiffness`).
    #[inline]
    pub fn coefficient(&self, output: f64, anchor: f64, stiffness: f64) -> f64 {
        let wish = anchor + stiffness * (self.target - output);
        let dead = stiffness * self.insensitivity;
        clip(wish - clip(wish, -dead, dead), self.lowest, self.highest)
    }

    /// How far an output can move before a coefficient must follow. Negative if it must already.
    #[inline]
    pub fn slack(&self, coefficient: f64, output: f64) -> f64 {
        let (residual, dead) = (self.target - output, self.insensitivity);
        let to_rise = if coefficient >= 0.0 { dead } else { -dead } - residual;
        let to_fall = if coefficient <= 0.0 { dead } else { -dead } + residual;
        let to_rise = if coefficient < self.highest { to_rise } else { f64::INFINITY };
        let to_fall = if coefficient > self.lowest { to_fall } else { f64::INFINITY };
        if to_rise < to_fall { to_rise } else { to_fall }
    }

    #[inline]
    pub fn is_free(&self, coefficient: f64) -> bool {
        (coefficient != 0.0) & (coefficient > self.lowest) & (coefficient < self.highest)
    }

    #[inline]
    pub fn piece(&self, coefficient: f64) -> Piece {
        match coefficient {
            0.0 => Piece::Zero,
            _ if coefficient <= self.lowest => Piece::Lowest,
            _ if coefficient >= self.highest => Piece::Highest,
            _ if coefficient < 0.0 => Piece::Negative,
            _ => Piece::Positive,
        }
    }

    /// The coefficient on a piece, unless it is free there.
    pub fn bound(&self, piece: Piece) -> Option<f64> {
        match piece {
            Piece::Lowest => Some(self.lowest),
            Piece::Zero => Some(0.0),
            Piece::Highest => Some(self.highest),
            Piece::Negative | Piece::Positive => None,
        }
    }

    /// By how much an output falls short of the one that a free `piece` demands.
    pub fn shortfall(&self, piece: Piece, output: f64) -> f64 {
        let side = if piece == Piece::Positive { 1.0 } else { -1.0 };
        self.target - side * self.insensitivity - output
    }

    /// The next piece in the direction in which a coefficient or an output is out of place.
    pub fn corrected(&self, piece: Piece, coefficient: f64, output: f64) -> Piece {
        let (above, below) =
            (self.shortfall(Piece::Positive, output), self.shortfall(Piece::Negative, output));
        match piece {
            Piece::Lowest if below > TOLERANCE => Piece::Negative,
            Piece::Negative if coefficient < self.lowest => Piece::Lowest,
            Piece::Negative if coefficient > 0.0 => Piece::Zero,
            Piece::Zero if below < -TOLERANCE && self.lowest < 0.0 => Piece::Negative,
            Piece::Zero if above > TOLERANCE && self.highest > 0.0 => Piece::Positive,
            Piece::Positive if coefficient < 0.0 => Piece::Zero,
            Piece::Positive if coefficient > self.highest => Piece::Highest,
            Piece::Highest if above < -TOLERANCE => Piece::Positive,
            _ => piece,
        }
    }
}

/// Unlike `f64::clamp`, this is two instructions and cannot panic.
#[inline(always)]
fn clip(value: f64, low: f64, high: f64) -> f64 {
    let value = if value > low { value } else { low };
    if value < high { value } else { high }
}

/// A problem and the best answer so far.
pub struct Dual {
    pub demands: Vec<Demand>,
    pub coefficients: Vec<f64>,
    /// w·x + bias for each row.
    pub outputs: Vec<f64>,
    /// Σ a over the rows of a larger problem that are left out of this one.
    pub outside_sum: f64,
}

impl Dual {
    /// The problem of some rows, with all other coefficients held. It must be balanced.
    pub fn at(&self, rows: &[usize]) -> Self {
        let coefficients = Vec::from_iter(rows.iter().map(|&row| self.coefficients[row]));
        Self {
            demands: rows.iter().map(|&row| self.demands[row]).collect(),
            outputs: rows.iter().map(|&row| self.outputs[row]).collect(),
            outside_sum: -sum_of(&coefficients, |a| a),
            coefficients,
        }
    }

    /// The [slack](Demand::slack) of each row.
    pub fn slacks(&self) -> Vec<f64> {
        let rows = self.demands.iter().zip(&self.coefficients).zip(&self.outputs);
        rows.map(|((demand, &coefficient), &output)| demand.slack(coefficient, output)).collect()
    }

    /// Σ a, if these were the coefficients.
    pub fn sum(&self, coefficients: &[f64]) -> f64 {
        self.outside_sum + sum_of(coefficients, |a| a)
    }

    /// Whether Σ a = 0, but for rounding.
    pub fn is_balanced(&self) -> bool {
        self.sum(&self.coefficients).abs() <= 1e-11 * sum_of(&self.coefficients, f64::abs)
    }
}
