//! Discovery of motifs.

use pyo3::prelude::*;
use spinsift::motifs::discover::{self, Discovery, Motif, SiteModel};
use spinsift::motifs::log_odds::LogOdds;
use spinsift::{Result, invalid};

use super::sequences::{SiteColumns, Texts};
use crate::running::Run;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(discover_motifs, module)?)?;
    module.add("MAX_MOTIF_WIDTH", spinsift::motifs::MAX_WIDTH)
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct DiscoverOptions {
    widths: (usize, usize),
    max_motifs: usize,
    max_pvalue: f64,
    site_model: String,
    both_strands: bool,
    background_order: Option<usize>,
}

impl DiscoverOptions {
    fn for_core(&self, seed: u64) -> Result<discover::Options> {
        let site_model = match self.site_model.as_str() {
            "oops" => SiteModel::One,
            "zoops" => SiteModel::ZeroOrOne,
            "anr" => SiteModel::AnyNumber,
            other => return Err(invalid!("{other:?} is not a site model")),
        };
        let Self { widths, max_motifs, max_pvalue, both_strands, background_order, .. } = *self;
        let widths = widths.0..=widths.1;
        Ok(discover::Options {
            widths,
            max_motifs,
            max_pvalue,
            site_model,
            both_strands,
            background_order,
            seed,
        })
    }
}

#[derive(IntoPyObject)]
struct Found {
    /// Each motif's probabilities, sites, log10 p-value and low-complexity flag.
    motifs: Vec<(Vec<f64>, SiteColumns, f64, bool)>,
    background: Vec<f64>,
    background_order: usize,
    skipped: Vec<usize>,
    redundant: usize,
}

#[pyfunction]
fn discover_motifs(
    py: Python<'_>,
    sequences: Texts,
    control: Option<Texts>,
    options: DiscoverOptions,
    run: Run,
) -> PyResult<Found> {
    let seed = run.seed;
    run.call(py, |runtime| {
        let sequences = sequences.encode(runtime)?;
        let control = control.as_ref().map(|control| control.encode(runtime)).transpose();
        let control = control.map_err(|error| match error {
            spinsift::Error::InvalidInput(message) => invalid!("control: {message}"),
            other => other,
        })?;
        let options = options.for_core(seed)?;
        let found = discover::discover(&sequences, control.as_ref(), &options, runtime)?;
        let describe = |motif: Motif| {
            let log_odds =
                LogOdds::new(sequences.alphabet(), &motif.probabilities, &found.background)?;
            let sites = SiteColumns::new(&sequences, &log_odds, &motif.sites)?;
            Ok((motif.probabilities, sites, motif.log10_pvalue, motif.low_complexity))
        };
        let motifs = found.motifs.into_iter().map(describe).collect::<Result<_>>()?;
        let Discovery { background, background_order, skipped, redundant, .. } = found;
        Ok(Found { motifs, background, background_order, skipped, redundant })
    })
}
