//! Discovery of motifs of unknown width, each with its sites and a p-value.
//!
//! Motifs are found one at a time, and the sites of each are erased before the next.
//!
//! | step | module |
//! |---|---|
//! | hide copies of earlier sequence | `redundancy` |
//! | model the sequence without motifs | `dataset`, `composition` |
//! | propose starting points | `seeds`, `restarts` |
//! | fit each by EM and weigh its evidence | `refine`, `posterior`, `tally`, `prior` |
//! | keep the best | `search` |
//! | test it | `significance`, `shuffle` |
//! | call its sites | `sites` |

mod composition;
mod dataset;
mod model;
mod posterior;
mod prior;
mod problem;
mod redundancy;
mod refine;
mod restarts;
mod search;
mod seeds;
mod shuffle;
mod significance;
mod sites;
mod tally;

use std::ops::RangeInclusive;

use rand::RngExt;

use self::dataset::{Dataset, NullModel};
use self::model::Model;
use self::problem::Problem;
use self::refine::Candidate;
use super::alignment::{MAX_WIDTH, REPORTED_PSEUDOCOUNTS, smoothed};
use super::background::Background;
use super::sequences::{Sequences, Site};
use crate::{Result, Runtime, ensure, memory, random};

pub(crate) fn tune(name: &str, default: f64) -> f64 {
    static T: std::sync::LazyLock<Vec<(String, f64)>> = std::sync::LazyLock::new(|| {
        std::env::vars()
            .filter_map(|(k, v)| Some((k.strip_prefix("T_")?.to_string(), v.parse().ok()?)))
            .collect()
    });
    T.iter().find(|t| t.0 == name).map_or(default, |t| t.1)
}
fn show(label: &str, c: &Candidate) {
    let a = c.model.alphabet;
    let s: String = c
        .model
        .probabilities
        .chunks(a.size())
        .map(|r| {
            let (i, p) = r.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1)).unwrap();
            let l = a.letters().as_bytes()[i] as char;
            if *p > 0.6 { l } else { l.to_ascii_lowercase() }
        })
        .collect();
    eprintln!("{label} {s} ev {:.1} sites {:.1}", c.evidence, c.sites);
}

/// The most letters that one search takes, counting one more for each sequence.
pub const MAX_LETTERS: usize = 1_000_000_000;

/// The memory that a search needs, in bytes a letter.
const BYTES_A_LETTER: usize = 9;

/// The most rounds of restarts in one search.
const MOST_ROUNDS: usize = 16;

/// Two motifs are the same if one holds this much of the other.
const SAME: f64 = 0.85;

/// How many motifs may be set aside, as repeats or as common in the control, for each one wanted.
const SET_ASIDE: usize = 3;

/// How many sites a sequence holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SiteModel {
    One,
    ZeroOrOne,
    AnyNumber,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub widths: RangeInclusive<usize>,
    pub max_motifs: usize,
    pub max_pvalue: f64,
    pub site_model: SiteModel,
    pub both_strands: bool,
    /// `None` lets the data choose.
    pub background_order: Option<usize>,
    pub seed: u64,
}

/// A discovered motif.
#[derive(Clone, Debug)]
pub struct Motif {
    /// The letter frequencies of its sites, a row for each position. None is zero.
    pub probabilities: Vec<f64>,
    pub sites: Vec<Site>,
    pub log10_pvalue: f64,
    pub low_complexity: bool,
}

/// The motifs, best first, and what was learned of the input on the way.
#[derive(Clone, Debug, Default)]
pub struct Discovery {
    pub motifs: Vec<Motif>,
    /// The letter frequencies of the control or, without one, of the input.
    pub background: Vec<f64>,
    pub background_order: usize,
    /// The sequences with no window of the least width.
    pub skipped: Vec<usize>,
    /// How many sequences repeat, in whole or in part, what came before them.
    pub redundant: usize,
}

/// Finds the motifs in `sequences`.
pub fn discover(
    sequences: &Sequences,
    control: Option<&Sequences>,
    options: &Options,
    runtime: &Runtime,
) -> Result<Discovery> {
    let (narrowest, widest) = (*options.widths.start(), *options.widths.end());
    ensure!(
        0 < narrowest && narrowest <= widest && widest <= MAX_WIDTH,
        "widths must run upwards from 1 to at most {MAX_WIDTH}, not from {narrowest} to {widest}"
    );
    ensure!(
        (0..sequences.len()).any(|at| sequences.has_window(at, narrowest)),
        "sequences must include one with {narrowest} known letters in a row, the least width"
    );
    ensure!(
        control
            .is_none_or(|control| (0..control.len()).any(|at| control.has_window(at, narrowest))),
        "control must include a sequence with {narrowest} known letters in a row"
    );
    let letters: usize =
        control.into_iter().chain([sequences]).map(|s| s.total_length() + s.len()).sum();
    ensure!(
        letters <= MAX_LETTERS,
        "{letters} letters are too many: discovery takes {MAX_LETTERS}"
    );
    drop(memory::reserved::<u8>(BYTES_A_LETTER * letters, "the search")?);
    runtime.expect(options.max_motifs as u64);
    runtime.install(100.0 * letters as f64 + 5e5, || {
        Session::new(sequences, control, options, runtime)?.run()
    })
}

/// The state of a discovery between motifs.
struct Session<'a> {
    options: Options,
    runtime: &'a Runtime,
    /// The input less the sites reported so far. Sites are called in it.
    input: Dataset,
    /// The input less its copies and every suspected site. Motifs are searched for in it.
    unexplained: Dataset,
    control: Option<(Dataset, Background)>,
    null: NullModel,
    discovery: Discovery,
}

impl<'a> Session<'a> {
    fn new(
        sequences: &Sequences,
        control: Option<&Sequences>,
        options: &Options,
        runtime: &'a Runtime,
    ) -> Result<Self> {
        let (narrowest, widest) = (*options.widths.start(), *options.widths.end());
        let input = Dataset::new(sequences, runtime)?;
        let mut unexplained = input.copy(runtime)?;
        let copies =
            redundancy::repeated_stretches(sequences, options.both_strands, widest, runtime)?;
        let mut redundant = Vec::new();
        for copy in copies {
            let (sequence, start) = sequences.locate(copy.start);
            unexplained.mask(sequence, start..start + copy.len());
            redundant.push(sequence);
        }
        redundant.dedup();

        let control = control.map(|control| {
            let control = Dataset::new(control, runtime)?;
            let markov = control.fit_markov(options.background_order, runtime)?;
            Ok::<_, crate::Error>((control, markov))
        });
        let control = control.transpose()?;
        let null = fit_null(&unexplained, control.as_ref(), options, runtime)?;
        let discovery = Discovery {
            motifs: Vec::new(),
            background: null.frequencies.clone(),
            background_order: null.markov.order(),
            skipped: (0..sequences.len())
                .filter(|&at| !sequences.has_window(at, narrowest))
                .collect(),
            redundant: redundant.len(),
        };
        Ok(Self { options: options.clone(), runtime, input, unexplained, control, null, discovery })
    }

    fn run(mut self) -> Result<Discovery> {
        let mut models = Vec::new();
        let mut seeds = random::stream(self.options.seed, 0);
        for _ in 0..self.options.max_motifs.saturating_mul(SET_ASIDE + 1) {
            if models.len() == self.options.max_motifs {
                break;
            }
            let Some((best, log10_pvalue)) = self.find_significant(seeds.random())? else { break };
            let model = self.erase_and_polish(best)?;
            if self.is_new(&model, &models) && self.is_enriched(&model)? {
                self.report(&model, log10_pvalue)?;
                models.push(model);
                self.runtime.advance(1)?;
            }
        }
        self.runtime.advance((self.options.max_motifs - models.len()) as u64)?;
        self.discovery.motifs.sort_by(|a, b| a.log10_pvalue.total_cmp(&b.log10_pvalue));
        Ok(self.discovery)
    }

    fn problem(&self) -> Problem<'a> {
        Problem::new(self.input.alphabet(), &self.options, &self.null.frequencies, self.runtime)
    }

    /// The best motif that is left, and its log10 p-value, if that is low enough.
    fn find_significant(&mut self, seed: u64) -> Result<Option<(Candidate, f64)>> {
        self.unexplained.set_null(&self.null, self.runtime)?;
        let problem = self.problem();
        let found = search::search(
            &self.unexplained,
            tune("MR", MOST_ROUNDS as f64) as usize,
            seed,
            &problem,
        )?;
        if tune("DEBUG", 0.0) > 0.0 {
            show("best", &found.best);
            eprintln!("order {} {:?}", self.null.markov.order(), self.null.shrinkage);
        }
        if found.best.sites == 0.0 {
            return Ok(None);
        }
        let log10_pvalue =
            significance::log10_pvalue(&found, &self.unexplained, &self.null, seed, &problem)?;
        let is_significant = log10_pvalue <= libm::log10(self.options.max_pvalue);
        Ok(is_significant.then_some((found.best, log10_pvalue)))
    }

    /// Erases a motif's sites, refits the null model without them, and refits the motif against it.
    ///
    /// A null model that was fitted with the sites in has learned part of the motif.
    fn erase_and_polish(&mut self, best: Candidate) -> Result<Model> {
        let suspects = sites::suspected_sites(&best.model, &self.unexplained, &self.problem())?;
        let mut erased = self.unexplained.copy(self.runtime)?;
        erased.mask_sites(&suspects, best.model.width());
        self.null = fit_null(&erased, self.control.as_ref(), &self.options, self.runtime)?;
        let mut before = std::mem::replace(&mut self.unexplained, erased);
        if best.evidence < significance::DECISIVE {
            return Ok(best.model);
        }
        before.set_null(&self.null, self.runtime)?;
        let polished = search::converge(&best, &before, &self.problem())?;
        if tune("DEBUG", 0.0) > 0.0 {
            show("polished", &polished);
        }
        Ok(polished.model)
    }

    fn is_new(&self, model: &Model, earlier: &[Model]) -> bool {
        earlier.iter().all(|other| other.holds(model, self.options.both_strands) < SAME)
    }

    /// Whether the motif is commoner in the input than in the control, if there is one.
    fn is_enriched(&mut self, model: &Model) -> Result<bool> {
        let problem = self.problem();
        let Some((control, _)) = &mut self.control else { return Ok(true) };
        let count = |data: &mut Dataset| {
            data.set_null(&self.null, self.runtime)?;
            Ok::<_, crate::Error>((
                sites::expected_sites(model, data, &problem)?,
                data.letters() as f64,
            ))
        };
        let ((sites, letters), (control_sites, control_letters)) =
            (count(&mut self.input)?, count(control)?);
        let share = letters / (letters + control_letters);
        let total = sites + control_sites;
        let deviations = (sites - total * share) / (total * share * (1.0 - share)).sqrt();
        let ratio = (sites / letters) / (control_sites / control_letters);
        Ok(ratio > 4.0 || (ratio > 1.2 && deviations > 2.5))
    }

    /// Calls a motif's sites in the whole input, and adds it to the discovery.
    fn report(&mut self, model: &Model, log10_pvalue: f64) -> Result<()> {
        self.input.set_null(&self.null, self.runtime)?;
        let sites = sites::call_sites(model, &self.input, &self.problem())?;
        if sites.is_empty() {
            return Ok(());
        }
        let counts = self.input.count_letters(&sites, model.width());
        self.input.mask_sites(&sites, model.width());
        let probabilities = smoothed(&counts, &self.discovery.background, REPORTED_PSEUDOCOUNTS);
        let reported = Model { probabilities, ..model.clone() };
        let low_complexity = reported.is_low_complexity();
        let probabilities = reported.probabilities;
        self.discovery.motifs.push(Motif { probabilities, sites, log10_pvalue, low_complexity });
        Ok(())
    }
}

/// The null model for `data`, with the control's Markov model if there is a control.
fn fit_null(
    data: &Dataset,
    control: Option<&(Dataset, Background)>,
    options: &Options,
    runtime: &Runtime,
) -> Result<NullModel> {
    let markov = match control {
        Some((_, markov)) => markov.clone(),
        None => data.fit_markov(options.background_order, runtime)?,
    };
    NullModel::new(markov, data, options.both_strands, runtime)
}
