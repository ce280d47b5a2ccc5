//! Coordinate descent on the dual (Hsieh et al., 2008), for when factorising is dear.
//!
//! Each visit moves one row's coefficient towards its best value. The constraint Σ a = 0 is met by
//! the method of multipliers, with the bias as the multiplier. Rows that are firmly at a bound
//! are left out until the rest have settled. This takes tens to hundreds of passes when the columns
//! are many and of one scale, and far more otherwise, so it is given a budget.

use rand::seq::SliceRandom;

use super::dual::{Dual, TOLERANCE};
use crate::{Result, Runtime, random};

/// Overshooting each best value by half saves about a third of the passes.
const RELAXATION: f64 = 1.5;

/// The weight of (Σ a)², relative to the mean squared length of a row.
const BALANCE: f64 = 0.02;

/// All rows are visited again each time the worst residual has shrunk by this.
const RECALL: f64 = 0.03;

const VISITS_PER_CHECK: usize = 256;

/// Weights w = Σ a x that follow changes to single coefficients.
pub trait Coordinates {
    /// x·x of a row.
    fn square(&self, row: usize) -> f64;

    /// w·x of a row.
    fn product(&self, row: usize) -> f64;

    /// Adds a multiple of a row to w.
    fn add(&mut self, row: usize, factor: f64);
}

/// Improves the answer by at most about `budget` visits to rows, and says whether it converged.
pub fn descend(
    dual: &mut Dual,
    weights: &mut impl Coordinates,
    budget: usize,
    runtime: &Runtime,
) -> Result<bool> {
    let Dual { demands, coefficients, outputs, .. } = dual;
    let count = demands.len();
    let mean_square = (0..count).map(|row| weights.square(row)).sum::<f64>() / count as f64;
    let balance = BALANCE * mean_square.max((demands[0].highest - demands[0].lowest).recip());
    let mut bias = outputs[0] - weights.product(0);
    let (mut random, mut rows) = (random::bulk_stream(0, 0), Vec::from_iter(0..count));
    let (mut visits, mut worst, mut recall) = (0, f64::INFINITY, f64::INFINITY);
    let mut converged = false;
    while !converged && visits < budget {
        let (is_whole, firm) = (rows.len() == count, std::mem::take(&mut worst));
        let (mut sum, mut kept) = (coefficients.iter().sum::<f64>(), 0);
        rows.shuffle(&mut random);
        for at in 0..rows.len() {
            visits += 1;
            if visits % VISITS_PER_CHECK == 0 {
                runtime.check()?;
            }
            let (row, demand) = (rows[at], &demands[rows[at]]);
            let (old, output) = (coefficients[row], weights.product(row) + bias + balance * sum);
            let slack = demand.slack(old, output);
            rows[kept] = row;
            kept += usize::from(slack <= firm);
            if slack < 0.0 {
                let stiffness = RELAXATION / (weights.square(row) + balance);
                coefficients[row] = demand.coefficient(output, old, stiffness);
                weights.add(row, coefficients[row] - old);
                sum += coefficients[row] - old;
                worst = worst.max(-slack);
            }
        }
        rows.truncate(kept);
        bias += balance * sum;
        worst = worst.max((balance * sum).abs());
        if is_whole {
            (converged, recall) = (worst <= TOLERANCE, (RECALL * worst).max(0.5 * TOLERANCE));
        } else if worst <= recall || rows.is_empty() {
            rows.clear();
            rows.extend(0..count);
        }
    }
    outputs.iter_mut().enumerate().for_each(|(row, output)| *output = weights.product(row) + bias);
    Ok(converged)
}
