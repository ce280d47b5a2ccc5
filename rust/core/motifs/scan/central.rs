//! Whether a motif's sites lie nearer the centres of their sequences than they would by chance.
//!
//! By chance, a site is at any window of its sequence that holds no unknown letter. Central regions
//! of growing width each get a binomial test (Bailey and Machanick 2012).

use std::f64::consts::LN_10;
use std::ops::Range;

use crate::motifs::sequences::Sequences;
use crate::{Result, Runtime, ensure, memory};

/// Each region that is tried is this much wider than the last.
const REGION_GROWTH: f64 = 1.4;

const SEQUENCES_A_CHECK: usize = 64;

/// A central region, the sites whose centres lie in it, and how many would by chance.
#[derive(Clone, Copy, Debug)]
pub struct Centrality {
    /// Corrected for the number of regions tried.
    pub log10_pvalue: f64,
    pub region: usize,
    pub observed: usize,
    pub expected: f64,
}

/// The most enriched region. Of `sites` (sequence, start in its input text, score), each sequence's
/// best counts.
pub fn central_enrichment(
    sequences: &Sequences,
    width: usize,
    sites: impl Iterator<Item = (usize, usize, f64)>,
    runtime: &Runtime,
) -> Result<Centrality> {
    let mut regions = regions(sequences.iter().map(<[u8]>::len).max().unwrap_or(0));
    let (mut trials, mut runs) = (0, Vec::new());
    for (index, best) in best_sites(sequences.len(), sites)?.into_iter().enumerate() {
        let Some((start, _)) = best else { continue };
        let site = start - sequences.gaps_before(index, start);
        let long_runs = sequences.known_runs(index).filter(|run| run.len() >= width);
        runs.clear();
        runs.extend(long_runs.map(|run| run.start..run.end + 1 - width));
        let fits = runs.iter().any(|starts| starts.contains(&site));
        ensure!(fits, "sequence {index} cannot hold a site at {start}");
        let chance = 1.0 / runs.iter().map(Range::len).sum::<usize>() as f64;
        let last_start = sequences.get(index).len() - width;
        for region in &mut regions {
            let reach = region.region / 2;
            let (low, high) =
                ((last_start / 2).saturating_sub(reach), last_start.div_ceil(2) + reach);
            let inside = |run: &Range<usize>| (run.start.max(low)..run.end.min(high + 1)).len();
            region.observed += usize::from((low..=high).contains(&site));
            region.expected += runs.iter().map(inside).sum::<usize>() as f64 * chance;
        }
        trials += 1;
        if trials % SEQUENCES_A_CHECK == 0 || last_start > 1 << 16 {
            runtime.check()?;
        }
    }
    let mut best = regions[0];
    for region in &regions {
        let tail = log10_binomial_tail(region.observed, trials, region.expected / trials as f64);
        if tail < best.log10_pvalue {
            best = Centrality { log10_pvalue: tail, ..*region };
        }
    }
    let log10_pvalue = (best.log10_pvalue + libm::log10(regions.len() as f64)).min(0.0);
    Ok(Centrality { log10_pvalue, ..best })
}

/// Empty regions of odd widths, the last of which covers the longest sequence.
fn regions(longest: usize) -> Vec<Centrality> {
    let (mut reaches, mut size) = (vec![0], 1.0);
    while size < (longest / 2 + 1) as f64 {
        size *= REGION_GROWTH;
        reaches.push((size as usize - 1).min(longest / 2));
    }
    reaches.dedup();
    let empty = Centrality { log10_pvalue: 0.0, region: 0, observed: 0, expected: 0.0 };
    reaches.iter().map(|reach| Centrality { region: 2 * reach + 1, ..empty }).collect()
}

/// The start and score of each sequence's best site.
fn best_sites(
    count: usize,
    sites: impl Iterator<Item = (usize, usize, f64)>,
) -> Result<Vec<Option<(usize, f64)>>> {
    let mut best = memory::filled(None, count, "the sites")?;
    for (index, start, score) in sites {
        ensure!(index < count, "a site is in sequence {index}, which is not there");
        if best[index].is_none_or(|(_, highest)| score > highest) {
            best[index] = Some((start, score));
        }
    }
    Ok(best)
}

/// log10 P(X >= successes), or 0 where that is no more than expected.
fn log10_binomial_tail(successes: usize, trials: usize, chance: f64) -> f64 {
    let (k, n) = (successes as f64, trials as f64);
    if k <= n * chance + 1e-6 {
        return 0.0;
    }
    let ways = libm::lgamma(n + 1.0) - libm::lgamma(k + 1.0) - libm::lgamma(n - k + 1.0);
    let first = ways + k * libm::log(chance) + (n - k) * libm::log1p(-chance);
    // Past the mean, each term is smaller than the one before.
    let (mut term, mut sum) = (1.0, 1.0);
    for count in successes..trials {
        term *= (n - count as f64) / (count + 1) as f64 * chance / (1.0 - chance);
        if term < f64::EPSILON {
            break;
        }
        sum += term;
    }
    (first + libm::log(sum)) / LN_10
}
