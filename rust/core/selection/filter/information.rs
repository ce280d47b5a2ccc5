//! Mutual information between binned columns, in bits.
//!
//! Between independent variables, the G statistic 2 n ln 2 · I is chi-squared, so I averages
//! df / (2 n ln 2). A [`Guard`] takes that chance level off, which is what keeps a column with
//! many levels from seeming informative.

use std::f64::consts::LN_2;

use super::binning::{Binner, Binning};
use super::entropy::{Entropies, Fixed, Pivot, Tallies};
use super::measure::{Guard, Measure, Relevance, Standing, Term};
use super::partition::Partition;
use super::significance::{LEVEL, is_significant};
use crate::selection::table::{Table, Target};
use crate::{Result, Runtime};

/// Quantile bins never make more levels than this.
const MOST_UNCORRECTED_LEVELS: usize = 10;

/// I(feature; target) for each column, equation 2.3. `guard` takes the chance level off.
pub fn mutual_information(
    table: &Table,
    target: Target,
    binning: Binning,
    guard: Option<&Guard>,
    runtime: &Runtime,
) -> Result<Vec<f64>> {
    let information = Information::new(table, target, binning, guard, runtime)?;
    let value = |relevance: &Relevance| match relevance.standing {
        Standing::Useless => 0.0,
        _ => relevance.value,
    };
    Ok(information.relevances.iter().map(value).collect())
}

/// An information with the degrees of freedom of its G-test.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub bits: f64,
    pub freedom: usize,
}

/// What the term between a feature X and a pick Z measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TermKind {
    /// I(X; Z)
    Redundancy,
    /// I(X, Z; Y)
    Joint,
    /// I(X; Y | Z)
    Conditional,
}

/// A variable Z to condition on, alone and crossed with the target.
pub struct Condition {
    pub alone: Pivot,
    with_target: Pivot,
}

pub enum Pick {
    Alone(Pivot),
    /// With the relevance of the pick if the term is joint, and otherwise with zero.
    Condition(Condition, f64),
}

/// A binned table and its target.
pub struct Information {
    pub term_kind: TermKind,
    entropies: Entropies,
    features: Vec<Partition>,
    feature_entropies: Vec<Fixed>,
    only_planes: bool,
    target: Pivot,
    /// The chance level for each degree of freedom under a guard, and otherwise zero.
    chance: f64,
    cost: f64,
    marginals: Vec<Estimate>,
    relevances: Vec<Relevance>,
}

impl Information {
    pub fn new(
        table: &Table,
        target: Target,
        binning: Binning,
        guard: Option<&Guard>,
        runtime: &Runtime,
    ) -> Result<Self> {
        let binner = Binner::new(binning, table.row_count(), runtime);
        let mut information =
            Self::of(binner.table(table)?, binner.target(target)?, guard.is_some(), runtime)?;
        if let Some(guard) = guard {
            guard.demote_identifiers(&mut information.relevances);
        }
        Ok(information)
    }

    fn of(
        features: Vec<Partition>,
        target: Partition,
        is_guarded: bool,
        runtime: &Runtime,
    ) -> Result<Self> {
        let row_count = target.row_count();
        let entropies = Entropies::new(row_count, runtime.simd());
        let only_planes =
            features.iter().all(|feature| feature.planes().is_some() && feature.bytes().is_none());
        let cost = features.iter().map(|feature| comparison_cost(feature, &entropies)).sum::<f64>();
        let mut this = Self {
            term_kind: TermKind::Redundancy,
            feature_entropies: features.iter().map(|feature| entropies.entropy(feature)).collect(),
            target: entropies.pivot(target, only_planes)?,
            chance: if is_guarded { 1.0 / (2.0 * row_count as f64 * LN_2) } else { 0.0 },
            cost: cost / features.len() as f64,
            marginals: Vec::new(),
            relevances: Vec::new(),
            entropies,
            features,
            only_planes,
        };
        let all = 0..this.features.len();
        this.marginals =
            runtime.map_with(all, this.cost, Tallies::default, |tallies, feature| {
                Ok(this.shared(feature, &this.target, tallies).0)
            })?;
        this.relevances = (0..this.features.len()).map(|feature| this.relevance(feature)).collect();
        Ok(this)
    }

    fn relevance(&self, feature: usize) -> Relevance {
        let marginal = self.marginals[feature];
        let standing = if self.is_guarded() {
            Standing::of(self.features[feature].len() == 1, self.is_related(feature, LEVEL))
        } else {
            Standing::Significant
        };
        Relevance { value: self.above_chance(marginal).max(0.0), standing }
    }

    fn is_guarded(&self) -> bool {
        self.chance > 0.0
    }

    /// I(feature; target).
    pub fn marginal(&self, feature: usize) -> Estimate {
        self.marginals[feature]
    }

    /// The G-test of a feature against the target.
    ///
    /// Many small groups pass it too easily, so they get Williams's (1976) correction.
    pub fn is_related(&self, feature: usize, level: f64) -> bool {
        let (groups, mut estimate) = (&self.features[feature], self.marginals[feature]);
        if groups.len() > MOST_UNCORRECTED_LEVELS {
            let rows = self.entropies.row_count() as f64;
            let sparseness = |variable: &Partition| {
                variable.sizes().iter().map(|&size| rows / f64::from(size)).sum::<f64>() - 1.0
            };
            let excess = sparseness(groups) * sparseness(&self.target.groups);
            estimate.bits /= 1.0 + excess / (6.0 * rows * estimate.freedom as f64);
        }
        self.passes(estimate, level)
    }

    /// The G-test of independence.
    pub fn passes(&self, estimate: Estimate, level: f64) -> bool {
        let statistic = 2.0 * self.entropies.row_count() as f64 * LN_2 * estimate.bits;
        is_significant(statistic, estimate.freedom, level)
    }

    /// An estimate less its chance level, if there is a guard.
    pub fn above_chance(&self, estimate: Estimate) -> f64 {
        estimate.bits - self.chance * estimate.freedom as f64
    }

    pub fn pivot(&self, feature: usize) -> Result<Pivot> {
        self.entropies.pivot(self.features[feature].clone(), self.only_planes)
    }

    /// A feature to condition on.
    pub fn condition(&self, feature: usize) -> Result<Condition> {
        self.cross_with_target(self.features[feature].clone().with_planes()?)
    }

    /// The joint variable of one or more features, to condition on.
    pub fn joint_condition(&self, features: &[usize], runtime: &Runtime) -> Result<Condition> {
        let mut groups = self.features[features[0]].clone().with_planes()?;
        for &feature in &features[1..] {
            let other = self.features[feature].clone().with_planes()?;
            groups = groups.product(&other, runtime.simd())?;
            runtime.check()?;
        }
        self.cross_with_target(groups)
    }

    fn cross_with_target(&self, groups: Partition) -> Result<Condition> {
        let with_target = groups.product(&self.target.groups, self.entropies.level())?;
        Ok(Condition {
            alone: self.entropies.pivot(groups, self.only_planes)?,
            with_target: self.entropies.pivot(with_target, self.only_planes)?,
        })
    }

    /// I(X; Z) = H(X) + H(Z) − H(X, Z), and whether X is a copy of Z.
    #[inline]
    pub fn shared(&self, feature: usize, pivot: &Pivot, tallies: &mut Tallies) -> (Estimate, bool) {
        let (groups, entropy) = (&self.features[feature], self.feature_entropies[feature]);
        let joint = self.entropies.joint(groups, pivot, tallies);
        let estimate = Estimate {
            bits: self.entropies.bits(entropy + pivot.entropy - joint).max(0.0),
            freedom: (groups.len() - 1) * (pivot.groups.len() - 1),
        };
        (estimate, joint == entropy && joint == pivot.entropy)
    }

    /// I(X; Y | Z) = H(X, Z) + H(Y, Z) − H(Z) − H(X, Y, Z), and whether X is a copy of Z.
    ///
    /// This is the expected divergence of equation 2.10.
    #[inline]
    pub fn added(
        &self,
        feature: usize,
        given: &Condition,
        tallies: &mut Tallies,
    ) -> (Estimate, bool) {
        let (groups, entropy) = (&self.features[feature], self.feature_entropies[feature]);
        let Condition { alone, with_target } = given;
        let pair = self.entropies.joint(groups, alone, tallies);
        let triple = self.entropies.joint(groups, with_target, tallies);
        let estimate = Estimate {
            bits: self.entropies.bits(pair + with_target.entropy - alone.entropy - triple).max(0.0),
            freedom: (groups.len() - 1) * (with_target.groups.len() - alone.groups.len()),
        };
        (estimate, pair == entropy && pair == alone.entropy)
    }
}

impl Measure for Information {
    type Pick = Pick;

    const FLOOR: f64 = 0.0;

    fn relevances(&self) -> &[Relevance] {
        &self.relevances
    }

    fn term_cost(&self) -> f64 {
        match self.term_kind {
            TermKind::Redundancy => self.cost,
            _ => self.cost * (1 + self.target.groups.len().min(32)) as f64,
        }
    }

    fn pick(&self, feature: usize) -> Result<Pick> {
        let offset = match self.term_kind {
            TermKind::Redundancy => return Ok(Pick::Alone(self.pivot(feature)?)),
            TermKind::Joint => self.relevances[feature].value,
            TermKind::Conditional => 0.0,
        };
        Ok(Pick::Condition(self.condition(feature)?, offset))
    }

    #[inline]
    fn term(&self, feature: usize, pick: &Pick, tallies: &mut Tallies) -> Term {
        let (value, is_copy) = match pick {
            Pick::Alone(pivot) => {
                let (shared, is_copy) = self.shared(feature, pivot, tallies);
                (self.above_chance(shared).max(0.0), is_copy)
            }
            // Not clipped at zero: in a few rows most candidates would tie there.
            Pick::Condition(given, offset) => {
                let (added, is_copy) = self.added(feature, given, tallies);
                (offset + self.above_chance(added), is_copy)
            }
        };
        Term { value, is_copy: is_copy && self.is_guarded() }
    }

    fn information(&mut self, _: &Runtime) -> Result<&Information> {
        Ok(self)
    }

    fn restrict(&self, rows: &[usize], features: &[usize]) -> Result<Self> {
        let runtime = Runtime::with(crate::Threads::Exactly(1), self.entropies.level());
        let features =
            features.iter().map(|&feature| self.features[feature].restrict(rows, runtime.simd()));
        let target = self.target.groups.restrict(rows, runtime.simd())?;
        Self::of(features.collect::<Result<_>>()?, target, self.is_guarded(), &runtime)
    }
}

/// Roughly the nanoseconds that comparing a feature with one like it takes.
fn comparison_cost(feature: &Partition, entropies: &Entropies) -> f64 {
    let listed = if feature.planes().is_some() {
        (feature.len() - 1).pow(2).min(500) as f64 * (0.5 + entropies.row_count() as f64 / 1000.0)
    } else {
        2.0 * entropies.listed_count(feature) as f64
    };
    8.0 + listed
}
