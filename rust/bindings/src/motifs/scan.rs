//! Scanning for known motifs.

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use spinsift::motifs::background::Background;
use spinsift::motifs::log_odds::LogOdds;
use spinsift::motifs::scan::{self, Scanner};

use super::sequences::{SiteColumns, Texts, detect_alphabet};
use crate::arrays::row_major;
use crate::running::Run;

type Floats<'py> = Bound<'py, PyArray1<f64>>;
type Scanned<'py> = (SiteColumns, Floats<'py>, f64);

/// The nanoseconds that a motif's p-values take.
const PREPARATION_COST: f64 = 200_000.0;
const SITES_A_CHECK: usize = 1 << 14;

/// For each motif (probabilities, background, both strands): its sites, their p-values, and the
/// smallest p-value that it can reach. Then the number of sequences that can hold no site.
#[pyfunction]
fn scan_motifs<'py>(
    py: Python<'py>,
    motifs: Vec<(Vec<f64>, Vec<f64>, bool)>,
    sequences: Texts,
    max_pvalue: f64,
    run: Run,
) -> PyResult<(Vec<Scanned<'py>>, usize)> {
    let (found, skipped) = run.call(py, |runtime| {
        let sequences = sequences.encode(runtime)?;
        let widths = motifs.iter().map(|motif| motif.0.len() / sequences.alphabet().size());
        let narrowest = widths.min().unwrap_or(1);
        runtime.expect(Scanner::units(&sequences) * motifs.len() as u64);
        let cost = PREPARATION_COST + Scanner::cost(&sequences, narrowest);
        let found = runtime.map(&motifs, cost, |(probabilities, background, both_strands)| {
            let log_odds = LogOdds::new(sequences.alphabet(), probabilities, background)?;
            let scanner = Scanner::new(&log_odds, *both_strands, max_pvalue, runtime)?;
            let hits = scanner.scan(&sequences, runtime)?;
            let mut columns = SiteColumns::with_room(hits.sites.len(), log_odds.width())?;
            for sites in hits.sites.chunks(SITES_A_CHECK) {
                runtime.check()?;
                columns.extend(&sequences, &log_odds, sites);
            }
            Ok((columns, hits.pvalues, scanner.smallest_pvalue()))
        })?;
        let skipped = (0..sequences.len()).filter(|&at| !sequences.has_window(at, narrowest));
        Ok((found, skipped.count()))
    })?;
    let found = found.into_iter().map(|(sites, p, best)| (sites, PyArray1::from_vec(py, p), best));
    Ok((found.collect(), skipped))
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

/// The observed and the expected numbers of sites by distance from their sequence's centre.
#[pyfunction]
fn distances_from_center<'py>(
    py: Python<'py>,
    sequences: Texts,
    width: usize,
    indexes: PyReadonlyArray1<'py, i64>,
    starts: PyReadonlyArray1<'py, i64>,
    run: Run,
) -> PyResult<(Floats<'py>, Floats<'py>)> {
    let sites = row_major(&indexes)?.iter().zip(row_major(&starts)?);
    let distances = run.call(py, |runtime| {
        let sites = sites.map(|(&index, &start)| (index as usize, start as usize));
        scan::distances_from_center(&sequences.encode(runtime)?, width, sites, runtime)
    })?;
    Ok((PyArray1::from_vec(py, distances.observed), PyArray1::from_vec(py, distances.expected)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(detect_alphabet, module)?)?;
    module.add_function(wrap_pyfunction!(distances_from_center, module)?)?;
    module.add_function(wrap_pyfunction!(letter_frequencies, module)?)?;
    module.add_function(wrap_pyfunction!(scan_motifs, module)?)
}
