//! Fitting a motif by EM, with its edges free to move, and the evidence for the result.
//!
//! The evidence is a lower bound on the log Bayes factor for "there is a motif" against the null
//! model, with the matrix, width, number and places of the sites all averaged over. For any
//! probabilities q of the sites, Jensen's inequality gives
//!
//! ln BF ≥ ln P(expected counts) + ln P(expected number of sites) − E ln P(sites | null) + H(q).

use std::f64::consts::LN_10;
use std::ops::Range;

use libm::{lgamma, log, pow};

use super::SiteModel;
use super::dataset::{Dataset, NATS_PER_UNIT};
use super::model::Model;
use super::posterior::Scorer;
use super::prior::{Columns, GENERAL};
use super::problem::{Problem, Strictness};
use super::tally::Tally;
use crate::Result;

/// How many columns beyond each edge are considered in one step.
const MARGIN: usize = 12;

/// From this many sites on, their counts alone give the matrix, and steps are stretched.
const MANY_SITES: f64 = 40.0;
const STRETCH_GROWTH: f64 = 1.7;
const GREATEST_STRETCH: f64 = 12.0;

/// A motif that has faded to under two sites loses this for each, or it would beat any faint one.
const COST_OF_A_MISSING_SITE: f64 = 8.0;

/// The prior on the expected number of sites, when any number is allowed: a wide Gamma.
const SITES_SHAPE: f64 = 0.5;
const SITES_RATE: f64 = 0.02;

/// A fitted motif.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub model: Model,
    /// In nats, from the chunks that it was last fitted to.
    pub evidence: f64,
    /// The expected number of sites in those chunks.
    pub sites: f64,
}

impl Candidate {
    /// Whether the motif is beyond doubt: a hundred times as likely as none.
    pub fn is_clear(&self) -> bool {
        self.evidence >= 2.0 * LN_10
    }
}

/// One step of EM from a model.
struct Step {
    /// The evidence for the model stepped from, and the model that its sites lead to.
    next: Candidate,
    log_likelihood: f64,
    keeps_edges: bool,
}

/// Takes up to `steps` steps of EM on every `stride`-th chunk, and fewer once they change little.
///
/// EM crawls when most sites are uncertain, as a short motif's are. With many sites each step is
/// therefore stretched, by more and more for as long as the likelihood rises (Salakhutdinov and
/// Roweis 2003).
pub fn refine(
    start: &Model,
    steps: usize,
    stride: usize,
    data: &Dataset,
    problem: &Problem,
) -> Result<Candidate> {
    let can_grow = start.width() < *problem.widths.end();
    let reach = if can_grow { MARGIN } else { MARGIN.min(start.width() / 2 + 1) };
    let mut from = start.clone();
    let mut last = step(&from, reach, stride, data, problem)?;
    let (mut stretch, mut is_settled) = (1.0, false);
    for taken in 1..steps {
        let is_stretched = last.keeps_edges && last.next.sites > MANY_SITES && stretch > 1.0;
        let model = match is_stretched {
            true => from.extrapolated(&last.next.model, stretch),
            false => last.next.model.clone(),
        };
        let margin = if is_settled || taken % 3 == 2 || taken == 1 { reach } else { 0 };
        let new = step(&model, margin, stride, data, problem)?;
        let rise = new.log_likelihood - last.log_likelihood;
        if is_stretched && rise < 0.0 {
            stretch = 1.0;
            continue;
        }
        stretch = f64::min(STRETCH_GROWTH * stretch, GREATEST_STRETCH);
        is_settled = new.keeps_edges && rise.abs() < 0.1 + 2e-5 * new.log_likelihood.abs();
        (from, last) = (model, new);
        if is_settled && margin > 0 {
            break;
        }
    }
    Ok(last.next)
}

/// The evidence for a motif as it is, on every chunk.
pub fn evaluate(model: &Model, data: &Dataset, problem: &Problem) -> Result<Candidate> {
    Ok(step(model, 0, 1, data, problem)?.next)
}

fn step(
    model: &Model,
    margin: usize,
    stride: usize,
    data: &Dataset,
    problem: &Problem,
) -> Result<Step> {
    let scorer = Scorer::new(model, problem, problem.site_model);
    let tally = Tally::new(&scorer, data, stride, margin, problem.runtime)?;
    let (sites, totals) = (tally.sites, tally.totals);
    let counts = tally.columns().map(|(counts, _)| counts);
    let columns = problem.prior.weigh(counts, problem.strictness.own_count, problem.runtime.simd());
    let core = margin..margin + model.width();
    let (family, column_evidence) = columns.best_family(core.clone());
    let evidence = column_evidence + placement_evidence(&tally, &scorer, problem)
        - log(problem.widths.clone().count() as f64)
        - COST_OF_A_MISSING_SITE * (2.0 - sites).max(0.0);

    // Many sites need no help from the prior, whose fixed profiles would hold EM back.
    let has_many = sites > MANY_SITES;
    let family = if has_many { GENERAL } else { family };
    let kept =
        if margin > 0 { best_edges(&tally, &columns, family, problem) } else { core.clone() };
    let mut probabilities = Vec::with_capacity(kept.len() * problem.alphabet.size());
    for (column, (counts, _)) in tally.columns().enumerate().take(kept.end).skip(kept.start) {
        match has_many {
            true => probabilities.extend(plain_probabilities(counts, problem)),
            false => probabilities.extend(columns.probabilities(family, column)),
        }
    }
    let normalizer = match problem.site_model {
        SiteModel::One => 0.0,
        SiteModel::ZeroOrOne => totals.sequences * log(1.0 - model.share_of_sequences),
        SiteModel::AnyNumber => -totals.windows * model.share_of_windows,
    };
    let model =
        Model::new(problem.alphabet, probabilities, sites, totals.sequences, totals.windows);
    Ok(Step {
        next: Candidate { model, evidence, sites },
        log_likelihood: totals.log_partition + normalizer,
        keeps_edges: kept == core,
    })
}

/// A column's letter probabilities from its counts and a few pseudocounts.
fn plain_probabilities(counts: &[f64], problem: &Problem) -> impl Iterator<Item = f64> {
    let (strictness, pseudocounts) = (problem.strictness, (counts.len() as f64).sqrt() / 2.0);
    let total = strictness.of_others(counts.iter().sum()) + pseudocounts;
    let cells = counts.iter().zip(&problem.frequencies);
    cells.map(move |(&count, p)| (strictness.of_others(count) + pseudocounts * p) / total)
}

/// The terms of the evidence that concern how many sites there are and where.
///
/// The probabilities of the sites are proportional to their weights, so their entropy is the log
/// partition function less the expected log weight, of which the null model's part cancels.
fn placement_evidence(tally: &Tally, scorer: &Scorer, problem: &Problem) -> f64 {
    let (sites, totals, matrix) = (tally.sites, tally.totals, &scorer.matrices[0]);
    let core = tally.columns().skip(tally.margin).take(matrix.width()).enumerate();
    let cells = core.flat_map(|(at, (counts, _))| counts.iter().zip(matrix.column(at)));
    let score: f64 = cells.map(|(count, &score)| count * f64::from(score)).sum();
    let number_of_sites = match problem.site_model {
        SiteModel::One => 0.0,
        SiteModel::ZeroOrOne => {
            let without = (totals.sequences - sites).max(0.0);
            lgamma(sites + 1.0) + lgamma(without + 1.0) - lgamma(totals.sequences + 2.0)
        }
        SiteModel::AnyNumber => {
            lgamma(sites + SITES_SHAPE) - lgamma(SITES_SHAPE) + SITES_SHAPE * log(SITES_RATE)
                - (sites + SITES_SHAPE) * log(1.0 + SITES_RATE)
                - sites * log(totals.windows.max(1.0))
        }
    };
    totals.log_partition - score * NATS_PER_UNIT - sites * log(scorer.odds) + number_of_sites
}

/// The run of columns, of an allowed width, with the most evidence beyond what each must earn.
fn best_edges(tally: &Tally, columns: &Columns, family: usize, problem: &Problem) -> Range<usize> {
    let Strictness { toll, toll_a_site, width_power, .. } = problem.strictness;
    let mut sums = vec![0.0];
    for (column, (counts, surplus)) in tally.columns().enumerate() {
        let missing = tally.sites - counts.iter().sum::<f64>();
        let cost = toll + toll_a_site * tally.sites + missing + surplus * NATS_PER_UNIT;
        sums.push(sums[column] + columns.evidence(family, column) - cost);
    }
    let (mut best, mut best_worth) = (0..0, f64::MIN);
    for width in problem.widths.clone().take_while(|&width| width < sums.len()) {
        let discount = pow(width as f64, -width_power);
        for (start, (before, after)) in sums.iter().zip(&sums[width..]).enumerate() {
            let worth = (after - before) * discount;
            if worth > best_worth {
                (best, best_worth) = (start..start + width, worth);
            }
        }
    }
    best
}
