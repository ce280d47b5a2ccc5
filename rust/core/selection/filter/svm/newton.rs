//! The proximal point method, with semismooth Newton steps (Li, Sun and Toh, 2018).
//!
//! Each round ties the coefficients to their last values by a spring, which rounds off the corner
//! of the hinge. The primal is then piecewise quadratic, and Newton's method with an exact line
//! search ends at its minimum. Only the free rows enter the Newton equations, and they are few.
//! The spring weakens from round to round, and the rounds converge to the exact solution whatever
//! the columns' scales.

use super::dual::{Dual, TOLERANCE};
use crate::selection::filter::vector::{positions_where, sum_of};
use crate::{Result, Runtime};

pub const MOST_ROUNDS: usize = 50;
const MOST_STEPS: usize = 100;
const MOST_LINE_TRIALS: usize = 60;

/// The stiffness σ, in units of a typical coefficient: at a warm start, and at most.
const FIRST_STIFFNESS: f64 = 10.0;
const HIGHEST_STIFFNESS: f64 = 1e7;
const STIFFENING: f64 = 5.0;

/// A round whose last step moved an output by more than this may not have ended at its minimum.
const SETTLED: f64 = 1e-6;

/// A representation of the weights.
pub trait Space {
    /// Finds the Newton step, writes what it does to each output, and returns |Δw|².
    ///
    /// The step solves (I + σ Σ xxᵀ) Δw = Σ a x − w, with the bias as a last, unpenalised weight
    /// and the left sum over the `free` rows. With no free row the bias stays. The coefficients
    /// come with Σ a.
    fn direct(
        &mut self,
        free: &[usize],
        coefficients: (&[f64], f64),
        stiffness: f64,
        changes: &mut [f64],
        runtime: &Runtime,
    ) -> Result<f64>;

    /// Takes a multiple of that step.
    fn advance(&mut self, length: f64);
}

/// What ties the coefficients to their last values.
#[derive(Clone, Copy)]
pub struct Spring {
    /// σ: leaving a last value by d costs d² / 2σ.
    stiffness: f64,
    /// A guess at the size of a coefficient, for when there are none.
    scale: f64,
}

impl Spring {
    pub fn new(dual: &Dual, scale: f64) -> Self {
        let stiffness = typical(&dual.coefficients).map_or(scale, |size| FIRST_STIFFNESS * size);
        Self { stiffness, scale }
    }

    /// Makes rounds until they converge, and says whether they did.
    pub fn solve(
        mut self,
        dual: &mut Dual,
        space: &mut dyn Space,
        runtime: &Runtime,
    ) -> Result<bool> {
        for _ in 0..MOST_ROUNDS {
            if self.round(dual, space, runtime)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Makes one round, and says whether the answer is now the solution.
    pub fn round(
        &mut self,
        dual: &mut Dual,
        space: &mut dyn Space,
        runtime: &Runtime,
    ) -> Result<bool> {
        let (stiffness, changes) = (self.stiffness, vec![0.0; dual.outputs.len()]);
        let mut round = Round { stiffness, coefficients: changes.clone(), changes, dual, runtime };
        let last_move = round.minimize(space)?;
        let coefficients = round.coefficients;
        // The answer is exact for targets that are off by a coefficient's move over σ.
        let is_still = |(new, old): (&f64, &f64)| (new - old).abs() <= TOLERANCE * stiffness;
        let converged =
            last_move <= SETTLED && coefficients.iter().zip(&dual.coefficients).all(is_still);
        dual.coefficients = coefficients;
        let highest = HIGHEST_STIFFNESS * typical(&dual.coefficients).unwrap_or(self.scale);
        self.stiffness = highest.min(STIFFENING * stiffness);
        Ok(converged)
    }
}

/// The mean size of the coefficients that are not zero.
fn typical(coefficients: &[f64]) -> Option<f64> {
    let count = coefficients.iter().filter(|&&a| a != 0.0).count();
    (count > 0).then(|| sum_of(coefficients, f64::abs) / count as f64)
}

/// One proximal subproblem, anchored at the coefficients of `dual`.
struct Round<'a> {
    dual: &'a mut Dual,
    runtime: &'a Runtime,
    stiffness: f64,
    /// Those that the current outputs call for.
    coefficients: Vec<f64>,
    /// Of the outputs, along the current direction.
    changes: Vec<f64>,
}

impl Round<'_> {
    /// Returns the most that the last Newton step would move an output.
    fn minimize(&mut self, space: &mut dyn Space) -> Result<f64> {
        self.step(0.0);
        let mut largest = f64::INFINITY;
        for _ in 0..MOST_STEPS {
            self.check()?;
            let mut free = self.free_rows();
            if free.is_empty() {
                self.balance_bias()?;
                free = self.free_rows();
            }
            let curvature = space.direct(
                &free,
                (&self.coefficients, self.dual.sum(&self.coefficients)),
                self.stiffness,
                &mut self.changes,
                self.runtime,
            )?;
            let stiff: f64 = free.iter().map(|&row| self.changes[row] * self.changes[row]).sum();
            // Sizes order as their bits do, and a maximum of integers is vectorised.
            let sizes = self.changes.iter().map(|change| change.abs().to_bits());
            largest = f64::from_bits(sizes.max().unwrap_or(0));
            let (moving, keeps_pieces) = self.moving_rows(1.0);
            let is_last = keeps_pieces || largest <= 1e-3 * TOLERANCE;
            // Newton's equations give the slope at the start without cancellation.
            let slope = -(curvature + self.stiffness * stiff);
            let length =
                if is_last { 1.0 } else { self.search_line(&moving, slope, curvature, 1.0)? };
            space.advance(length);
            self.step(length);
            if is_last {
                break;
            }
        }
        Ok(largest)
    }

    /// Looks at the stop flag, unless that would cost as much as a pass over the rows.
    fn check(&self) -> Result<()> {
        if self.changes.len() > 500 { self.runtime.check() } else { Ok(()) }
    }

    /// The coefficient that a row's output calls for after a step of `length`.
    #[inline(always)]
    fn coefficient_at(&self, row: usize, length: f64) -> f64 {
        let Dual { demands, coefficients, outputs, .. } = &*self.dual;
        let output = outputs[row] + length * self.changes[row];
        demands[row].coefficient(output, coefficients[row], self.stiffness)
    }

    fn step(&mut self, length: f64) {
        for row in 0..self.changes.len() {
            self.coefficients[row] = self.coefficient_at(row, length);
            self.dual.outputs[row] += length * self.changes[row];
        }
    }

    fn free_rows(&self) -> Vec<usize> {
        let is_free = |row: usize| self.dual.demands[row].is_free(self.coefficients[row]);
        positions_where(self.changes.len(), is_free)
    }

    /// The rows whose coefficients a step changes, and whether it stays on one quadratic.
    fn moving_rows(&self, length: f64) -> (Vec<usize>, bool) {
        let moves = |row| self.coefficient_at(row, length) != self.coefficients[row];
        let moving = positions_where(self.changes.len(), moves);
        let keeps_piece = |&row: &usize| {
            let demand = &self.dual.demands[row];
            demand.piece(self.coefficients[row]) == demand.piece(self.coefficient_at(row, length))
        };
        let keeps_pieces = moving.iter().all(keeps_piece);
        (moving, keeps_pieces)
    }

    /// Moves the bias alone until the coefficients sum to zero.
    fn balance_bias(&mut self) -> Result<()> {
        let sum = self.dual.sum(&self.coefficients);
        if sum.abs() > 1e-12 * sum_of(&self.coefficients, f64::abs) {
            self.changes.fill(sum.signum());
            let (moving, _) = self.moving_rows(f64::INFINITY);
            self.step(self.search_line(&moving, -sum.abs(), 0.0, f64::INFINITY)?);
        }
        Ok(())
    }

    /// Finds where the derivative along the direction, which rises piecewise linearly, is zero.
    ///
    /// Only the `moving` rows change within the `longest` step, and they are usually few.
    fn search_line(
        &self,
        moving: &[usize],
        slope: f64,
        curvature: f64,
        longest: f64,
    ) -> Result<f64> {
        let (mut low, mut high, mut length) = (0.0, longest, 1.0);
        for _ in 0..MOST_LINE_TRIALS {
            self.check()?;
            let (mut pushed, mut stiff) = (0.0, 0.0);
            for &row in moving {
                let (after, change) = (self.coefficient_at(row, length), self.changes[row]);
                pushed += (self.coefficients[row] - after) * change;
                stiff +=
                    f64::from(u8::from(self.dual.demands[row].is_free(after))) * change * change;
            }
            let derivative = slope + length * curvature + pushed;
            if derivative.abs() <= 0.03 * slope.abs() || (derivative < 0.0 && length == longest) {
                break;
            }
            *(if derivative < 0.0 { &mut low } else { &mut high }) = length;
            let guess = length - derivative / (curvature + self.stiffness * stiff);
            length = if low < guess && guess < high {
                guess
            } else {
                ((low + high) / 2.0).min(4.0 * length)
            };
        }
        Ok(length)
    }
}
