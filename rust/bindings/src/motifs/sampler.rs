//! The chaotic sampler and the statistics of its spikes.

use numpy::{Element, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use spinsift::motifs::alphabet::Strand;
use spinsift::motifs::log_odds::LogOdds;
use spinsift::motifs::sampler::{self, Dynamics, Intervals, Spikes};
use spinsift::motifs::sequences::{Sequences, Site};
use spinsift::simd::Level;
use spinsift::{Result, Runtime};

use super::sequences::{SiteColumns, Texts};
use crate::arrays::row_major;
use crate::running::{Run, to_python};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(sample_motif, module)?)?;
    module.add_function(wrap_pyfunction!(interval_statistics, module)?)
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct SamplerOptions {
    width: usize,
    sweeps: usize,
    restarts: usize,
    record_spikes: bool,
    shift_phase: bool,
    beta: Option<f64>,
    theta: f64,
    alpha: f64,
    decay: f64,
    epsilon: f64,
}

impl SamplerOptions {
    fn for_core(&self, seed: u64) -> sampler::Options {
        let Self { beta, theta, alpha, decay, epsilon, .. } = *self;
        let Self { width, sweeps, restarts, record_spikes, shift_phase, .. } = *self;
        let dynamics = Dynamics { beta, theta, alpha, decay, epsilon };
        sampler::Options { width, sweeps, restarts, record_spikes, shift_phase, dynamics, seed }
    }
}

/// A vector that becomes a NumPy array without a copy.
struct Array<T>(Vec<T>);

impl<'py, T: Element> IntoPyObject<'py> for Array<T> {
    type Target = PyArray1<T>;
    type Output = Bound<'py, Self::Target>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        Ok(PyArray1::from_vec(py, self.0))
    }
}

#[derive(IntoPyObject)]
struct SpikeRecord {
    /// The range of each sequence's neurons.
    neurons: Vec<(usize, usize)>,
    trains: Array<u64>,
    firing_rate: Array<f64>,
    cv: Array<f64>,
    lv: Array<f64>,
    peaks: SiteColumns,
    peak_neurons: Vec<usize>,
    peak_burstiness: Vec<f64>,
}

impl SpikeRecord {
    fn new(
        spikes: Spikes,
        sequences: &Sequences,
        log_odds: &LogOdds,
        runtime: &Runtime,
    ) -> Result<Self> {
        let width = log_odds.width();
        let peaks = sampler::find_peaks(&spikes, sequences, width, runtime)?;
        let sites: Vec<_> = peaks.iter().map(|peak| peak.site).collect();
        let firsts = (0..sequences.len()).zip(&spikes.first_neurons);
        Ok(Self {
            neurons: firsts
                .map(|(at, &first)| (first, first + sequences.window_count(at, width)))
                .collect(),
            trains: Array(spikes.trains),
            firing_rate: Array(spikes.firing_rate),
            cv: Array(spikes.cv),
            lv: Array(spikes.lv),
            peaks: SiteColumns::new(sequences, log_odds, &sites)?,
            peak_neurons: peaks.iter().map(|peak| peak.neuron).collect(),
            peak_burstiness: peaks.iter().map(|peak| peak.burstiness).collect(),
        })
    }
}

/// The best state's score, probabilities, background and sites, and the spikes if recorded.
type Sampled = (f64, Vec<f64>, Vec<f64>, SiteColumns, Option<SpikeRecord>);

#[pyfunction]
fn sample_motif(
    py: Python<'_>,
    sequences: Texts,
    options: SamplerOptions,
    run: Run,
) -> PyResult<Sampled> {
    let options = options.for_core(run.seed);
    run.call(py, |runtime| {
        let sequences = sequences.encode(runtime)?;
        let best = sampler::sample(&sequences, &options, runtime)?;
        let site = |(sequence, start): (usize, &Option<usize>)| {
            Some(Site { sequence, start: (*start)?, strand: Strand::Forward })
        };
        let sites: Vec<_> = best.positions.iter().enumerate().filter_map(site).collect();
        let log_odds = LogOdds::new(sequences.alphabet(), &best.probabilities, &best.background)?;
        let sites = SiteColumns::new(&sequences, &log_odds, &sites)?;
        let spikes =
            best.spikes.map(|spikes| SpikeRecord::new(spikes, &sequences, &log_odds, runtime));
        Ok((best.score, best.probabilities, best.background, sites, spikes.transpose()?))
    })
}

/// Returns CV and LV.
#[pyfunction]
fn interval_statistics(intervals: PyReadonlyArray1<'_, f64>) -> PyResult<(f64, f64)> {
    let intervals = Intervals::of(row_major(&intervals)?, Level::new()).map_err(to_python)?;
    Ok((intervals.cv(), intervals.lv()))
}
