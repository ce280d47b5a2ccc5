//! Recursive feature elimination with a linear support vector machine (Guyon et al., 2002).
//!
//! Each round fits the machine and removes the features with the smallest weights. With several
//! classes there is a machine for each pair, and a feature's squared weights are added up. Every
//! fit starts from the last one and is solved to 1e-9, since looser fits remove other features.
//!
//! A machine holds its weights as a combination of the rows ([`gram`]) or as they are ([`primal`]).
//! Either way it tries coordinate [`descent`] where factorising would be dear, and ends with
//! [`newton`]'s method, which converges on columns of any scale.

mod cholesky;
mod descent;
mod design;
mod dual;
mod equations;
mod gram;
mod machine;
mod newton;
mod primal;
mod rows;
mod weigher;

use super::Elimination;
use super::vector::dot;
use crate::selection::table::{Table, Target};
use crate::{Result, Runtime, ensure};
use design::Design;
use machine::{Machine, Setting};
use rows::Rows;
use weigher::Weigher;

/// There is a machine for each pair of classes.
const MOST_CLASSES: usize = 300;

/// A column this many times longer than the median makes the table uneven.
const UNEVEN: f64 = 1e3;

/// In nanoseconds.
const SHARED_ROUND: f64 = 100_000.0;

#[derive(Clone, Debug)]
pub struct SvmRfe {
    /// How many features to keep.
    pub size: usize,
    /// C, the cost of a margin violation.
    pub penalty: f64,
    /// How many features a round removes.
    pub step: usize,
    pub standardize: bool,
    /// Features that are never removed.
    pub fixed: Vec<usize>,
    /// Features that are removed before the first fit, as far as `size` allows.
    pub excluded: Vec<usize>,
}

/// A feature that may be removed.
struct Suspect {
    feature: usize,
    /// Of its cells.
    length: f64,
    /// Of its weights, when they were last worked out.
    importance: f64,
    /// How far that may be off by now.
    doubt: f64,
}

impl SvmRfe {
    pub fn eliminate(
        &self,
        table: &Table,
        target: Target,
        elimination: &mut Elimination,
        runtime: &Runtime,
    ) -> Result<()> {
        if let Target::Classes { count, .. } = target {
            ensure!(
                count <= MOST_CLASSES,
                "SVM-RFE is limited to {MOST_CLASSES} classes, and y has {count}"
            );
        }
        let design = &Design::new(table, target, self.standardize, runtime)?;
        let count = design.features.len();
        let mut excess = count.saturating_sub(self.size);
        let excluded = self.excluded.iter().filter(|feature| !self.fixed.contains(feature));
        let excluded: Vec<usize> = excluded.copied().take(excess).collect();
        excess -= excluded.len();
        let left = || (0..count).filter(|feature| !excluded.contains(feature));
        let mut columns: Vec<usize> = left().flat_map(|at| design.features[at].clone()).collect();
        let new = |feature| Suspect {
            feature,
            length: design.length(feature),
            importance: 0.0,
            doubt: f64::INFINITY,
        };
        let mut suspects: Vec<Suspect> = left().map(new).collect();
        let is_constant =
            |one: &&Suspect| one.length == 0.0 || table.levels(one.feature) == Some(1);
        elimination.useless = suspects.iter().filter(is_constant).map(|one| one.feature).collect();
        let lengths = suspects.iter().map(|suspect| suspect.length).collect();
        suspects.retain(|suspect| !self.fixed.contains(&suspect.feature));

        elimination.rounds.extend((!excluded.is_empty()).then_some(excluded));
        let mut machines = self.machines(design, target, &columns, lengths, runtime)?;
        let mut removed = Vec::new();
        runtime.expect(excess as u64);
        // Threads are kept at hand only for rounds that are long enough to share.
        let round_cost = machines.iter().map(|one| one.cost() + count as f64).sum::<f64>();
        let is_shared = machines.len() > 1 && round_cost > SHARED_ROUND;
        let cost = if is_shared { round_cost * excess.div_ceil(self.step) as f64 } else { 0.0 };
        runtime.install_alert(cost, || {
            while excess > 0 && !suspects.is_empty() {
                let cost = machines.iter().map(Machine::cost).sum::<f64>() / machines.len() as f64;
                let fits =
                    runtime.map(&mut machines, cost, |one| one.fit(&columns, &removed, runtime))?;
                elimination.unconverged += fits.iter().filter(|fit| !fit.converged).count();
                let moved = fits.iter().map(|fit| fit.squared_move).sum::<f64>().sqrt();
                let (weigher, count) = (Weigher::new(design, &machines), self.step.min(excess));
                let round = take_weakest(&mut suspects, count, moved, design, &weigher, runtime)?;
                removed =
                    round.iter().flat_map(|&feature| design.features[feature].clone()).collect();
                drop_sorted(&mut columns, &removed);
                excess -= round.len();
                runtime.advance(round.len() as u64)?;
                elimination.rounds.push(round);
            }
            Ok(())
        })
    }

    fn machines<'a>(
        &self,
        design: &'a Design,
        target: Target,
        columns: &[usize],
        mut lengths: Vec<f64>,
        runtime: &Runtime,
    ) -> Result<Vec<Machine<'a>>> {
        let (pairs, numbers) = match target {
            Target::Numbers(numbers) => (vec![(0, None)], Some(numbers)),
            Target::Classes { .. } => (design.pairs().map(|(a, b)| (a, Some(b))).collect(), None),
        };
        lengths.retain(|&length| length > 0.0);
        lengths.sort_unstable_by(f64::total_cmp);
        let setting = Setting {
            numbers,
            penalty: self.penalty,
            mean_square: dot(design.level, &lengths, &lengths) / design.row_count() as f64,
            is_uneven: lengths
                .last()
                .is_some_and(|&most| most > UNEVEN * lengths[lengths.len() / 2]),
        };
        runtime.map(pairs, 100.0 * columns.len() as f64, |(first, second)| {
            let rows = Rows::new(design, first, second);
            Machine::new(rows, setting, columns, runtime)
        })
    }
}

/// Takes out the `count` features of least importance, and returns them in ascending order.
///
/// When the machines' combinations of rows have `moved` by d, a feature's importance has changed by
/// at most d times its length (Cauchy-Schwarz), so few need their weights worked out again.
fn take_weakest(
    suspects: &mut Vec<Suspect>,
    count: usize,
    moved: f64,
    design: &Design,
    weigher: &Weigher,
    runtime: &Runtime,
) -> Result<Vec<usize>> {
    let moved = if weigher.is_flat() { f64::INFINITY } else { moved };
    let mut least = f64::INFINITY;
    for suspect in suspects.iter_mut() {
        suspect.doubt += if suspect.length > 0.0 { moved * suspect.length } else { 0.0 };
        least = least.min(suspect.importance + suspect.doubt);
    }
    let reach = if count == 1 { least * (1.0 + 1e-6) } else { f64::INFINITY };
    let near =
        suspects.iter_mut().enumerate().filter(|(_, one)| one.importance - one.doubt <= reach);
    let near: Vec<_> = near.collect();
    let mut ranked =
        runtime.map_with(near, weigher.cost(), Vec::new, |scratch, (place, suspect)| {
            let columns = design.features[suspect.feature].clone();
            suspect.importance = columns.map(|at| weigher.squares(at, scratch)).sum::<f64>().sqrt();
            suspect.doubt = if weigher.is_flat() { f64::INFINITY } else { 0.0 };
            // Copies of a column differ in the last bits. Dropping those sends ties to the first.
            Ok((suspect.importance.to_bits() >> 26, place))
        })?;
    ensure!(!ranked.is_empty(), "the SVM overflowed: lower C or set standardize=True");
    let count = count.min(ranked.len());
    ranked.select_nth_unstable(count - 1);
    let mut features: Vec<usize> =
        ranked[..count].iter().map(|&(_, at)| suspects[at].feature).collect();
    features.sort_unstable();
    let mut leaving = features.iter().peekable();
    suspects.retain(|suspect| leaving.next_if_eq(&&suspect.feature).is_none());
    Ok(features)
}

/// Takes the ascending `removed` out of the ascending `values`.
fn drop_sorted(values: &mut Vec<usize>, removed: &[usize]) {
    let mut removed = removed.iter().peekable();
    values.retain(|value| removed.next_if_eq(&value).is_none());
}
