//! Scanning for known motifs, and questions about found ones.

use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use spinsift::motifs::alphabet::Strand;
use spinsift::motifs::background::Background;
use spinsift::motifs::log_odds::LogOdds;
use spinsift::motifs::scan::{self, Centrality, Found, Match, Query};
use spinsift::motifs::sequences::Sequences;
use spinsift::{Result, Runtime, memory};

use super::sequences::{SiteColumns, Texts};
use crate::arrays::row_major;
use crate::running::Run;

const SITES_A_CHECK: usize = 1 << 14;

/// The sites of all motifs and their p-values; each motif's number of sites and the smallest p-value
/// that it can reach; and the number of sequences that can hold no site.
type Scanned<'py> = (SiteColumns, Bound<'py, PyArray1<f64>>, Vec<(usize, f64)>, usize);

/// A motif is its probabilities, its background and whether it lies on both strands.
#[pyfunction]
fn scan_motifs(
    py: Python<'_>,
    motifs: Vec<(Vec<f64>, Vec<f64>, bool)>,
    sequences: Texts,
    max_pvalue: f64,
    run: Run,
) -> PyResult<Scanned<'_>> {
    let ((sites, pvalues), summaries, skipped) = run.call(py, |runtime| {
        let sequences = sequences.encode(runtime)?;
        let query = |(probabilities, background, both_strands): (Vec<_>, Vec<_>, _)| {
            let log_odds = LogOdds::new(sequences.alphabet(), &probabilities, &background)?;
            Ok(Query { log_odds, both_strands })
        };
        let queries = motifs.into_iter().map(query).collect::<Result<Vec<_>>>()?;
        let widths: Vec<_> = queries.iter().map(|query| query.log_odds.width()).collect();
        let narrowest = widths.iter().copied().min().unwrap_or(1);
        let skipped = (0..sequences.len()).filter(|&at| !sequences.has_window(at, narrowest));
        let found = scan::scan(&queries, &sequences, max_pvalue, runtime)?;
        let summaries = found.iter().map(|found| (found.count(), found.smallest_pvalue)).collect();
        Ok((joined(found, &widths, &sequences, runtime)?, summaries, skipped.count()))
    })?;
    Ok((sites, PyArray1::from_vec(py, pvalues), summaries, skipped))
}

/// The sites of one motif after another, and their p-values.
fn joined(
    found: Vec<Found>,
    widths: &[usize],
    sequences: &Sequences,
    runtime: &Runtime,
) -> Result<(SiteColumns, Vec<f64>)> {
    let count = found.iter().map(Found::count).sum();
    let letters = found.iter().zip(widths).map(|(found, width)| found.count() * width).sum();
    let mut sites = SiteColumns::with_room(count, letters)?;
    let mut pvalues = memory::reserved(count, "the sites")?;
    for (found, &width) in found.into_iter().zip(widths) {
        for hit in found.into_hits() {
            sites.push(sequences, hit.site, width, hit.score);
            pvalues.push(hit.pvalue);
            if pvalues.len().is_multiple_of(SITES_A_CHECK) {
                runtime.check()?;
            }
        }
    }
    Ok((sites, pvalues))
}

/// The frequency of each letter.
#[pyfunction]
fn letter_frequencies(
    py: Python<'_>,
    sequences: Texts,
    both_strands: bool,
    run: Run,
) -> PyResult<Vec<f64>> {
    run.call(py, |runtime| {
        let background = Background::fit(&[&sequences.encode(runtime)?], Some(0), runtime)?;
        Ok(background.frequencies(both_strands))
    })
}

/// The fields of a `spinsift.motifs.Centrality`.
#[pyfunction]
fn central_enrichment<'py>(
    py: Python<'py>,
    sequences: Texts,
    width: usize,
    indexes: PyReadonlyArray1<'py, i64>,
    starts: PyReadonlyArray1<'py, i64>,
    scores: PyReadonlyArray1<'py, f64>,
    run: Run,
) -> PyResult<(f64, usize, usize, f64)> {
    let sites = row_major(&indexes)?.iter().zip(row_major(&starts)?).zip(row_major(&scores)?);
    let Centrality { log10_pvalue, region, observed, expected } = run.call(py, |runtime| {
        let sites = sites.map(|((&index, &start), &score)| (index as usize, start as usize, score));
        scan::central_enrichment(&sequences.encode(runtime)?, width, sites, runtime)
    })?;
    Ok((log10_pvalue, region, observed, expected))
}

/// `known` holds matrices of these widths, one below the other. Returns the best one's index, the
/// similarity, the offset and whether the query is reversed.
#[pyfunction]
fn best_match<'py>(
    py: Python<'py>,
    query: PyReadonlyArray2<'py, f64>,
    known: PyReadonlyArray2<'py, f64>,
    widths: Vec<usize>,
    both_strands: bool,
    run: Run,
) -> PyResult<(usize, f64, isize, bool)> {
    let (size, query, mut rest) = (query.shape()[1], row_major(&query)?, row_major(&known)?);
    let known = widths.iter().map_while(move |width| rest.split_off(..width * size));
    let Match { index, similarity, offset, strand } =
        run.call(py, |runtime| scan::best_match(query, known, size, both_strands, runtime))?;
    Ok((index, similarity, offset, strand == Strand::Reverse))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(best_match, module)?)?;
    module.add_function(wrap_pyfunction!(central_enrichment, module)?)?;
    module.add_function(wrap_pyfunction!(letter_frequencies, module)?)?;
    module.add_function(wrap_pyfunction!(scan_motifs, module)?)
}
