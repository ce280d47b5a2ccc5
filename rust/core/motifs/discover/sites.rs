//! From the probabilities of windows to a list of sites.

use super::SiteModel;
use super::dataset::Dataset;
use super::model::Model;
use super::posterior::{Hit, Scorer, Scratch, expected_sites};
use super::problem::Problem;
use crate::motifs::sequences::Site;
use crate::{Result, memory};

/// A window this likely to be a site is erased before the next motif is searched for.
const SUSPECT: f64 = 0.1;

/// A window that is likelier than those it overlaps.
#[derive(Clone, Copy)]
struct Peak {
    site: Site,
    /// The chance of a site that overlaps it by half or more.
    confidence: f64,
}

/// The expected number of sites, and the number of windows.
struct Sums {
    sites: f64,
    windows: f64,
}

/// The sites of a motif, in order.
///
/// Unless every sequence must have one, they are the likeliest peaks, as many as give the best
/// expected F1 against the true sites.
pub fn call_sites(model: &Model, data: &Dataset, problem: &Problem) -> Result<Vec<Site>> {
    let (peaks, sums) = find_peaks(model, problem.site_model, data, problem)?;
    let mut threshold = 0.0;
    if problem.site_model != SiteModel::One {
        // The best threshold is half the best F1, a fixed point that this reaches from below.
        for _ in 0..8 {
            let called = peaks.iter().filter(|peak| peak.confidence >= threshold);
            let (count, right) =
                called.fold((0.0, 0.0), |(n, sum), p| (n + 1.0, sum + p.confidence));
            threshold = right / (count + sums.sites);
        }
    }
    Ok(peaks.iter().filter(|peak| peak.confidence >= threshold).map(|peak| peak.site).collect())
}

/// Everything that may be a site, in any number a sequence, in order.
pub fn suspected_sites(model: &Model, data: &Dataset, problem: &Problem) -> Result<Vec<Site>> {
    let (peaks, _) = find_peaks(model, SiteModel::AnyNumber, data, problem)?;
    let suspects = peaks.iter().filter(|peak| peak.confidence >= SUSPECT);
    Ok(suspects.map(|peak| peak.site).collect())
}

/// The number of likely sites, as many a sequence as the model allows, and the number of windows.
pub fn count_sites(model: &Model, data: &Dataset, problem: &Problem) -> Result<(f64, f64)> {
    let (mut peaks, sums) = find_peaks(model, SiteModel::AnyNumber, data, problem)?;
    peaks.retain(|peak| peak.confidence >= 0.5);
    if problem.site_model != SiteModel::AnyNumber {
        peaks.dedup_by_key(|peak| peak.site.sequence);
    }
    Ok((peaks.len() as f64, sums.windows))
}

/// The peaks, in order.
fn find_peaks(
    model: &Model,
    site_model: SiteModel,
    data: &Dataset,
    problem: &Problem,
) -> Result<(Vec<Peak>, Sums)> {
    let scorer = Scorer::new(model, problem, site_model);
    let most = if site_model == SiteModel::AnyNumber { usize::MAX } else { 1 };
    let (runtime, cost) = (problem.runtime, data.cost_a_chunk(2.0));
    let parts = runtime.map_with(&data.chunks, cost, Scratch::default, |scratch, chunk| {
        let windows = scorer.score(chunk, scratch, runtime)?.windows;
        let sites = expected_sites(&scratch.hits);
        let mut peaks = Vec::new();
        let width = model.width() as u32;
        let are_rivals =
            |a: &Hit, b: &Hit| a.sequence == b.sequence && (most == 1 || b.start < a.start + width);
        for rivals in scratch.hits.chunk_by(are_rivals) {
            pick_peaks(rivals, chunk.first, width, most, &mut peaks);
        }
        Ok((peaks, Sums { sites, windows }))
    })?;
    let mut peaks = memory::reserved(parts.iter().map(|part| part.0.len()).sum(), "the sites")?;
    parts.iter().for_each(|part| peaks.extend_from_slice(&part.0));
    let sites = parts.iter().map(|part| part.1.sites).sum();
    Ok((peaks, Sums { sites, windows: parts.iter().map(|part| part.1.windows).sum() }))
}

/// Appends up to `most` of these hits of one sequence, best first but in order, none overlapping.
fn pick_peaks(hits: &[Hit], first_sequence: usize, width: u32, most: usize, peaks: &mut Vec<Peak>) {
    let within = |center: u32, reach: u32| {
        hits.partition_point(|hit| hit.start + reach < center)
            ..hits.partition_point(|hit| hit.start <= center + reach)
    };
    let peak = |hit: &Hit| {
        let sequence = first_sequence + hit.sequence as usize;
        let site = Site { sequence, start: hit.start as usize, strand: hit.strand };
        let near = &hits[within(hit.start, width / 2)];
        Peak { site, confidence: expected_sites(near) }
    };
    let likelier = |a: &usize, b: &usize| hits[*b].probability.total_cmp(&hits[*a].probability);
    if most == 1 || hits[hits.len() - 1].start < hits[0].start + width {
        return peaks.extend((0..hits.len()).min_by(likelier).map(|best| peak(&hits[best])));
    }
    let mut order: Vec<usize> = (0..hits.len()).collect();
    order.sort_by(likelier);
    let (mut is_covered, first) = (vec![false; hits.len()], peaks.len());
    for index in order {
        if !is_covered[index] {
            is_covered[within(hits[index].start, width - 1)].fill(true);
            peaks.push(peak(&hits[index]));
        }
    }
    peaks[first..].sort_by_key(|peak| peak.site);
}
