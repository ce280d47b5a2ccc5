//! When a feature no longer adds significant information.

use super::entropy::Tallies;
use super::information::Information;
use super::measure::{Measure, Standing};
use super::significance::LEVEL;
use crate::{Result, Runtime};

/// The features that still have something to say of the target.
///
/// A feature starts here if its G-test passes with Bonferroni's correction, so that noise stays
/// out however wide the table is. It leaves once a pick explains it away: it depends on that pick,
/// and given that pick it does not depend on the target.
pub struct Informative {
    features: Vec<usize>,
}

impl Informative {
    pub fn new(information: &Information) -> Self {
        let relevances = information.relevances();
        let level = LEVEL / relevances.len() as f64;
        let is_informative = |&feature: &usize| {
            relevances[feature].standing != Standing::Useless
                && information.is_related(feature, level)
        };
        Self { features: (0..relevances.len()).filter(is_informative).collect() }
    }

    pub fn contains(&self, feature: usize) -> bool {
        self.features.binary_search(&feature).is_ok()
    }

    pub fn is_empty(&self) -> bool {
        self.features.is_empty()
    }

    /// Drops `pick` and the features that it explains away.
    pub fn condition_on(
        &mut self,
        pick: usize,
        information: &Information,
        runtime: &Runtime,
    ) -> Result<()> {
        let given = information.condition(pick)?;
        let cost = information.term_cost();
        let kept =
            runtime.map_with(&self.features, cost, Tallies::default, |tallies, &feature| {
                let stays = feature != pick
                    && (!information
                        .passes(information.shared(feature, &given.alone, tallies).0, LEVEL)
                        || information
                            .passes(information.added(feature, &given, tallies).0, LEVEL));
                Ok(stays.then_some(feature))
            })?;
        self.features = kept.into_iter().flatten().collect();
        Ok(())
    }
}
