//! Backward elimination by approximate Markov blankets (Koller and Sahami, 1996; equation 2.10).
//!
//! A feature's blanket is the few remaining features that share most information with it. Each
//! round removes the feature that tells least about the target beyond what its blanket tells. Only
//! the features whose blanket lost a member are judged again.

use std::cmp::Ordering;

use super::binning::Binning;
use super::entropy::Tallies;
use super::information::Information;
use super::measure::{Guard, Measure, Standing, useless};
use super::vector::positions_where;
use super::{Elimination, reading_cost};
use crate::selection::table::{Table, Target};
use crate::{Result, Runtime, ensure};

/// The time grows with the square of the number of features that are compared.
const MOST_FEATURES: usize = 100_000;

/// Neighbours remembered beyond a blanket, to replace its members as they are removed.
const SPARE_NEIGHBOURS: usize = 62;

/// In nanoseconds.
const COST_PER_CHECK: f64 = 1e6;

#[derive(Clone, Debug)]
pub struct MarkovBlanket {
    /// How many features to keep.
    pub size: usize,
    pub blanket_size: usize,
    pub binning: Binning,
    /// With a guard, features that fail their G-test go first, the least relevant before the rest.
    pub guard: Option<Guard>,
    /// Features that are never removed.
    pub fixed: Vec<usize>,
}

/// A feature that may be removed.
struct Suspect {
    feature: usize,
    /// Remaining features, the most similar last.
    neighbours: Vec<u32>,
    /// What it adds to its blanket: above the chance level, then in all.
    added: (f64, f64),
}

impl MarkovBlanket {
    /// Removes one feature a round.
    pub fn eliminate(
        &self,
        table: &Table,
        target: Target,
        elimination: &mut Elimination,
        runtime: &Runtime,
    ) -> Result<()> {
        let cost = reading_cost(table) + 10.0 * (table.column_count() as f64).powi(2);
        runtime.install(cost, || {
            let information =
                Information::new(table, target, self.binning, self.guard.as_ref(), runtime)?;
            elimination.useless = useless(information.relevances());
            let count = table.column_count().saturating_sub(self.size);
            let mut is_free = vec![true; table.column_count()];
            self.fixed.iter().for_each(|&feature| is_free[feature] = false);
            let mut removed = unrelated(&information, &is_free);
            removed.truncate(count);
            let outcome = self.remove_covered(&information, &is_free, &mut removed, count, runtime);
            elimination.rounds = removed.into_iter().map(|feature| vec![feature]).collect();
            outcome
        })
    }

    fn remove_covered(
        &self,
        information: &Information,
        is_free: &[bool],
        removed: &mut Vec<usize>,
        count: usize,
        runtime: &Runtime,
    ) -> Result<()> {
        if removed.len() == count {
            return Ok(());
        }
        let mut is_left = vec![true; is_free.len()];
        removed.iter().for_each(|&feature| is_left[feature] = false);
        let left = (0..is_left.len()).filter(|&feature| is_left[feature] && is_free[feature]);
        let new = |feature| Suspect { feature, neighbours: Vec::new(), added: (0.0, 0.0) };
        let mut suspects: Vec<Suspect> = left.map(new).collect();
        ensure!(
            suspects.len() <= MOST_FEATURES,
            "Markov blankets are limited to {MOST_FEATURES} candidate features, and X has {}: \
             reduce it first, as with MRMRSelector",
            suspects.len()
        );
        runtime.expect((suspects.len() + count - removed.len()) as u64);
        let cost = information.term_cost() * suspects.len() as f64;
        runtime.map_with(&mut suspects, cost, Tallies::default, |tallies, suspect| {
            self.judge(suspect, information, &is_left, tallies, runtime)?;
            runtime.advance(1)
        })?;
        while removed.len() < count {
            // Of tied features the last goes, so that the first of several copies stays.
            let order = |ours: &Suspect, theirs: &Suspect| ours.added.partial_cmp(&theirs.added);
            let weakest = (0..suspects.len()).rev().min_by(|&ours, &theirs| {
                order(&suspects[ours], &suspects[theirs]).unwrap_or(Ordering::Equal)
            });
            let Some(weakest) = weakest else { break };
            let feature = suspects.remove(weakest).feature;
            is_left[feature] = false;
            removed.push(feature);
            let lost_a_member =
                |suspect: &&mut Suspect| self.blanket(suspect).contains(&(feature as u32));
            let affected: Vec<_> = suspects.iter_mut().filter(lost_a_member).collect();
            runtime.map_with(
                affected,
                50.0 * information.term_cost(),
                Tallies::default,
                |tallies, suspect| self.judge(suspect, information, &is_left, tallies, runtime),
            )?;
            runtime.advance(1)?;
        }
        Ok(())
    }

    fn blanket<'a>(&self, suspect: &'a Suspect) -> &'a [u32] {
        &suspect.neighbours[suspect.neighbours.len().saturating_sub(self.blanket_size)..]
    }

    /// Brings a suspect's blanket up to date, and measures what the suspect adds to it.
    fn judge(
        &self,
        suspect: &mut Suspect,
        information: &Information,
        is_left: &[bool],
        tallies: &mut Tallies,
        runtime: &Runtime,
    ) -> Result<()> {
        suspect.neighbours.retain(|&other| is_left[other as usize]);
        if suspect.neighbours.len() < self.blanket_size {
            suspect.neighbours =
                self.neighbours(suspect.feature, information, is_left, tallies, runtime)?;
        }
        let blanket: Vec<usize> = self.blanket(suspect).iter().map(|&at| at as usize).collect();
        let added = if blanket.is_empty() {
            information.marginal(suspect.feature)
        } else {
            runtime.check()?;
            let given = information.joint_condition(&blanket, runtime)?;
            runtime.check()?;
            information.added(suspect.feature, &given, tallies).0
        };
        suspect.added = (information.above_chance(added).max(0.0), added.bits);
        Ok(())
    }

    fn neighbours(
        &self,
        feature: usize,
        information: &Information,
        is_left: &[bool],
        tallies: &mut Tallies,
        runtime: &Runtime,
    ) -> Result<Vec<u32>> {
        let pivot = information.pivot(feature)?;
        let others = positions_where(is_left.len(), |other| is_left[other] & (other != feature));
        let mut nearest = Vec::with_capacity(others.len());
        for others in others.chunks((COST_PER_CHECK / information.term_cost()) as usize + 1) {
            runtime.check()?;
            nearest.extend(others.iter().map(|&other| {
                let shared = information.shared(other, &pivot, tallies).0;
                (-information.above_chance(shared), other as u32)
            }));
        }
        let order = |a: &(f64, u32), b: &(f64, u32)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
        let kept = self.blanket_size + SPARE_NEIGHBOURS;
        if nearest.len() > kept {
            nearest.select_nth_unstable_by(kept, order);
            nearest.truncate(kept);
        }
        nearest.sort_unstable_by(order);
        Ok(nearest.iter().rev().map(|&(_, other)| other).collect())
    }
}

/// The free features that a guard holds back, the worst first.
fn unrelated(information: &Information, is_free: &[bool]) -> Vec<usize> {
    let relevances = information.relevances();
    let is_unrelated = |&at: &usize| is_free[at] && relevances[at].standing > Standing::Significant;
    let mut features: Vec<usize> = (0..is_free.len()).rev().filter(is_unrelated).collect();
    let relevance = |feature| information.above_chance(information.marginal(feature));
    features.sort_by(|&ours, &theirs| {
        let by_standing = relevances[theirs].standing.cmp(&relevances[ours].standing);
        by_standing.then(relevance(ours).total_cmp(&relevance(theirs)))
    });
    features
}
