//! What mRMR needs to know of features: their relevance, and their redundancy with a pick.

use super::entropy::Tallies;
use super::information::Information;
use crate::{Result, Runtime};

/// The defaults that keep ordinary tables from misleading a filter.
#[derive(Clone, Debug, Default)]
pub struct Guard {
    /// The columns that name the rows.
    pub identifiers: Vec<usize>,
}

/// A feature is picked only when none of an earlier standing is left. Without a [`Guard`], all
/// count as significant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Significant,
    Insignificant,
    /// It says exactly what a pick says.
    Copy,
    /// A constant or an identifier.
    Useless,
}

/// How a feature relates to the target.
#[derive(Clone, Copy, Debug)]
pub struct Relevance {
    pub value: f64,
    pub standing: Standing,
}

/// How a feature relates to a pick.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub value: f64,
    /// Always false without a [`Guard`].
    pub is_copy: bool,
}

/// A measure of dependence.
pub trait Measure: Send + Sync + Sized {
    /// A feature in the form in which others are compared with it.
    type Pick: Send + Sync;

    /// No redundancy is lower than this.
    const FLOOR: f64;

    fn relevances(&self) -> &[Relevance];

    /// Roughly what one [`term`](Self::term) costs, in nanoseconds.
    fn term_cost(&self) -> f64;

    /// Readies features for [`pick`](Self::pick) and [`term`](Self::term).
    fn prepare(&mut self, _: &mut dyn Iterator<Item = usize>, _: &Runtime) -> Result<()> {
        Ok(())
    }

    fn pick(&self, feature: usize) -> Result<Self::Pick>;

    fn term(&self, feature: usize, pick: &Self::Pick, tallies: &mut Tallies) -> Term;

    /// The binned table, whose tests decide when to stop picking.
    fn information(&mut self, runtime: &Runtime) -> Result<&Information>;

    /// The same measure on some rows and features.
    fn restrict(&self, rows: &[usize], features: &[usize]) -> Result<Self>;
}

impl Standing {
    /// The standing of a feature under a guard.
    pub fn of(is_constant: bool, is_significant: bool) -> Self {
        match (is_constant, is_significant) {
            (true, _) => Self::Useless,
            (_, true) => Self::Significant,
            _ => Self::Insignificant,
        }
    }
}

impl Guard {
    pub(super) fn demote_identifiers(&self, relevances: &mut [Relevance]) {
        for &column in &self.identifiers {
            relevances[column].standing = Standing::Useless;
        }
    }
}

/// The constants and identifiers.
pub fn useless(relevances: &[Relevance]) -> Vec<usize> {
    (0..relevances.len()).filter(|&at| relevances[at].standing == Standing::Useless).collect()
}
