//! Finding motifs one after another: search, test, polish, report, erase.

use rand::RngExt;

use super::dataset::{Dataset, NullModel};
use super::enrichment::is_enriched;
use super::model::Model;
use super::problem::Problem;
use super::redundancy::repeated_stretches;
use super::refine::{Candidate, evaluate};
use super::repeats::without_repeats;
use super::sites::{call_sites, suspected_sites};
use super::{Discovery, Motif, Options, SiteModel, search, significance};
use crate::motifs::alignment::{REPORTED_PSEUDOCOUNTS, smoothed};
use crate::motifs::alphabet::Strand;
use crate::motifs::sequences::{Sequences, Site};
use crate::{Result, Runtime, random};

/// Two motifs are the same if one holds this much of the other.
const SAME: f64 = 0.85;

/// How many motifs may be set aside, as repeats or as common in the control, for each one wanted.
const SET_ASIDE: usize = 3;

/// Repeats lend a motif less evidence than this, in nats a site.
const MOST_LENT: f64 = 3.0;

/// A motif is owed to repeats if, without them, it keeps less than this share of its evidence and
/// loses more than this many nats.
const KEPT_SHARE: f64 = 0.25;
const NOTABLE_LOSS: f64 = 5.0;

/// Sites that cover this share of the letters shape the background that is fitted to them.
const CROWDED: f64 = 0.15;

/// The state of a discovery between motifs.
pub struct Session<'a> {
    options: &'a Options,
    runtime: &'a Runtime,
    /// The input less the sites reported so far. Sites are called in it.
    input: Dataset,
    /// The input less its copies and every suspected site. Motifs are searched for in it.
    unexplained: Dataset,
    /// The control less every suspected site.
    control: Option<Dataset>,
    /// How many sequences can hold a site once the copies are hidden.
    independent: usize,
    null: NullModel,
    discovery: Discovery,
}

impl<'a> Session<'a> {
    pub fn new(
        sequences: &Sequences,
        control: Option<&Sequences>,
        options: &'a Options,
        runtime: &'a Runtime,
    ) -> Result<Self> {
        let (narrowest, widest) = (*options.widths.start(), *options.widths.end());
        let input = Dataset::new(sequences, runtime)?;
        let mut control = control.map(|control| Dataset::new(control, runtime)).transpose()?;
        let mut unexplained = input.copy(runtime)?;
        let mut redundant = Vec::new();
        for copy in repeated_stretches(sequences, options.both_strands, widest, runtime)? {
            let (sequence, start) = sequences.locate(copy.start);
            unexplained.mask(sequence, start..start + copy.len());
            redundant.push(sequence);
        }
        redundant.dedup();
        if options.site_model == SiteModel::AnyNumber {
            unexplained = unexplained.cut(runtime)?;
            control = control.map(|control| control.cut(runtime)).transpose()?;
        }
        let independent =
            unexplained.count - unexplained.without_windows(narrowest, runtime)?.len();
        let null = fit_null(&unexplained, control.as_ref(), options, runtime)?;
        let discovery = Discovery {
            background: null.frequencies.clone(),
            skipped: input.without_windows(narrowest, runtime)?,
            redundant: redundant.len(),
            ..Discovery::default()
        };
        Ok(Self { options, runtime, input, unexplained, control, independent, null, discovery })
    }

    pub fn run(mut self) -> Result<Discovery> {
        let (wanted, mut models) = (self.options.max_motifs, Vec::<Model>::new());
        let mut seeds = random::stream(self.options.seed, 0);
        let mut in_the_control = Vec::new();
        self.runtime.expect(wanted as u64);
        for _ in 0..wanted.saturating_mul(SET_ASIDE + 1) {
            let Some(best) = self.find_significant(seeds.random())? else { break };
            let log10_pvalue = self.log10_pvalue(&best);
            let (is_enriched, is_faint) = (self.is_enriched(&best.model)?, !best.is_clear());
            let model = if is_faint { best.model } else { self.polish(&best)? };
            let is_new =
                models.iter().all(|old| old.holds(&model, self.options.both_strands) < SAME);
            if is_enriched && is_new && self.report(&model, log10_pvalue)? {
                models.push(model.clone());
                self.runtime.advance(1)?;
            }
            if models.len() == wanted {
                break;
            }
            self.erase(&model, is_faint)?;
            if !is_enriched && is_new && self.options.max_pvalue >= 1.0 {
                in_the_control.push(model);
            }
        }
        for model in in_the_control {
            if models.len() < wanted && self.report(&model, 0.0)? {
                models.push(model);
                self.runtime.advance(1)?;
            }
        }
        self.runtime.advance((wanted - models.len()) as u64)?;
        self.discovery.motifs.sort_by(|a, b| a.log10_pvalue.total_cmp(&b.log10_pvalue));
        Ok(Discovery { background_order: self.null.markov.order(), ..self.discovery })
    }

    fn problem(&self) -> Problem<'a> {
        Problem::new(self.input.alphabet(), self.options, &self.null.frequencies, self.runtime)
    }

    fn log10_pvalue(&self, best: &Candidate) -> f64 {
        significance::log10_pvalue(best.evidence, self.independent, &self.options.widths)
    }

    /// The best motif that is left, if its p-value is low enough.
    fn find_significant(&mut self, seed: u64) -> Result<Option<Candidate>> {
        match self.search_and_test(seed)? {
            Some(best) if self.hide_repeats_behind(&best)? => self.search_and_test(seed),
            found => Ok(found),
        }
    }

    fn search_and_test(&mut self, seed: u64) -> Result<Option<Candidate>> {
        let log_likelihood = self.unexplained.set_null(&self.null, self.runtime)?;
        let mut best = search::search(&self.unexplained, seed, &self.problem())?;
        if !best.is_clear()
            && let Some(absorbed) = self.find_absorbed(log_likelihood)?
        {
            best = absorbed;
        }
        let is_significant = self.log10_pvalue(&best) <= libm::log10(self.options.max_pvalue);
        Ok((is_significant && best.sites > 0.0).then_some(best))
    }

    /// Hides the simple repeats if a motif owes its evidence to their mark on the background.
    ///
    /// Returns whether it did.
    fn hide_repeats_behind(&mut self, best: &Candidate) -> Result<bool> {
        let is_beyond_doubt = best.evidence > MOST_LENT * best.sites;
        if self.null.markov.order() == 0 || is_beyond_doubt || best.model.is_repetitive() {
            return Ok(false);
        }
        let (options, runtime) = (self.options, self.runtime);
        let mut data = without_repeats(&self.unexplained, runtime)?;
        let control = self.control.as_ref().map(|c| without_repeats(c, runtime)).transpose()?;
        let null = fit_null(&data, control.as_ref(), options, runtime)?;
        data.set_null(&null, runtime)?;
        let problem = Problem::new(data.alphabet(), options, &null.frequencies, runtime);
        let kept = evaluate(&best.model, &data, &problem)?.evidence;
        let whole = evaluate(&best.model, &self.unexplained, &self.problem())?.evidence;
        let is_owed = kept < f64::min(KEPT_SHARE * whole, whole - NOTABLE_LOSS);
        if is_owed {
            (self.unexplained, self.control, self.null) = (data, control, null);
        }
        Ok(is_owed)
    }

    /// A very short or repetitive motif that the Markov background has learned, if there is one.
    ///
    /// It is searched for against plain letter frequencies, and its evidence must make up all the
    /// likelihood that those lose. If it does, they become the null model.
    fn find_absorbed(&mut self, log_likelihood: f64) -> Result<Option<Candidate>> {
        let is_imposed = self.options.background_order.is_some() || self.control.is_some();
        if is_imposed || self.null.markov.order() == 0 {
            return Ok(None);
        }
        let markov = self.unexplained.fit_markov(Some(0), self.runtime)?;
        let plain = NullModel::untilted(markov, self.options.both_strands);
        let mut data = self.unexplained.copy(self.runtime)?;
        let handicap = log_likelihood - data.set_null(&plain, self.runtime)?;
        let best = search::follow_best_word(&data, &self.problem())?;
        let best =
            best.map(|best| Candidate { evidence: best.evidence - handicap.max(0.0), ..best });
        let best = best.filter(Candidate::is_clear);
        if best.is_some() {
            (self.null, self.unexplained) = (plain, data);
        }
        Ok(best)
    }

    /// Whether the motif is commoner in the input than in the control, if there is one.
    fn is_enriched(&mut self, model: &Model) -> Result<bool> {
        let problem = self.problem();
        let Some(control) = &mut self.control else { return Ok(true) };
        control.set_null(&self.null, self.runtime)?;
        is_enriched(model, &self.unexplained, control, &problem)
    }

    /// The last fit of a motif that is known to be real.
    ///
    /// In short sequences, blank edges keep some sites from fitting. Those stay in the background,
    /// which then makes the edges look surprising, so the motif starts again without them.
    fn polish(&mut self, best: &Candidate) -> Result<Model> {
        let model = self.refit(best)?;
        let covered = best.sites * best.model.width() as f64 / self.unexplained.letters() as f64;
        match model.trimmed(&self.problem()) {
            Some(model) if covered > CROWDED && self.null.markov.order() > 0 => {
                self.refit(&Candidate { model, ..*best })
            }
            _ => Ok(model),
        }
    }

    /// Refits the null model without a motif's sites, and then the motif against it.
    ///
    /// A null model that was fitted with the sites in has learned part of the motif.
    fn refit(&mut self, best: &Candidate) -> Result<Model> {
        let problem = self.problem();
        let without_sites = |data: &Dataset| {
            let (mut rest, suspects) =
                (data.copy(self.runtime)?, suspected_sites(&best.model, data, &problem)?);
            rest.mask_sites(&suspects, best.model.width(), self.runtime).map(|()| rest)
        };
        let control = self.control.as_ref().map(without_sites).transpose()?;
        self.null = fit_null(
            &without_sites(&self.unexplained)?,
            control.as_ref(),
            self.options,
            self.runtime,
        )?;
        self.unexplained.set_null(&self.null, self.runtime)?;
        search::polish(best, &self.unexplained, self.problem())
    }

    /// Hides a motif from later searches. A faint one has few suspects, so its calls go too.
    fn erase(&mut self, model: &Model, is_faint: bool) -> Result<()> {
        let problem = self.problem();
        if is_faint {
            let sites = call_sites(model, &self.unexplained, &problem)?;
            self.unexplained.mask_sites(&sites, model.width(), self.runtime)?;
        }
        for data in self.control.iter_mut().chain([&mut self.unexplained]) {
            let suspects = suspected_sites(model, data, &problem)?;
            data.mask_sites(&suspects, model.width(), self.runtime)?;
        }
        Ok(())
    }

    /// Calls a motif's sites in the whole input and, if it has any, adds it to the discovery.
    fn report(&mut self, model: &Model, log10_pvalue: f64) -> Result<bool> {
        self.input.set_null(&self.null, self.runtime)?;
        let mut sites = call_sites(model, &self.input, &self.problem())?;
        if sites.is_empty() {
            return Ok(false);
        }
        face_forward(&mut sites);
        let counts = self.input.count_letters(&sites, model.width(), self.runtime)?;
        self.input.mask_sites(&sites, model.width(), self.runtime)?;
        let probabilities = smoothed(&counts, &self.discovery.background, REPORTED_PSEUDOCOUNTS);
        let reported = Model { probabilities, ..*model };
        let low_complexity = reported.is_repetitive() || reported.is_a_patch();
        let probabilities = reported.probabilities;
        self.discovery.motifs.push(Motif { probabilities, sites, log10_pvalue, low_complexity });
        Ok(true)
    }
}

/// Turns a motif round if most of its sites are on the reverse strand.
fn face_forward(sites: &mut [Site]) {
    let is_reverse = |site: &Site| site.strand == Strand::Reverse;
    if 2 * sites.iter().filter(|site| is_reverse(site)).count() > sites.len() {
        for site in sites {
            site.strand = if is_reverse(site) { Strand::Forward } else { Strand::Reverse };
        }
    }
}

/// The null model for `data`, with the control's Markov model if there is a control.
fn fit_null(
    data: &Dataset,
    control: Option<&Dataset>,
    options: &Options,
    runtime: &Runtime,
) -> Result<NullModel> {
    let markov = control.unwrap_or(data).fit_markov(options.background_order, runtime)?;
    NullModel::untilted(markov, options.both_strands).tilted_to(data, runtime)
}
