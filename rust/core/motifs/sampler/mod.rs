//! The chaotic motif sampler of Matsuura and Ikeguchi (ICONIP 2007).
//!
//! Every window of every sequence has a neuron. Sequences take turns: each neuron's state is the
//! gain in relative entropy if the sequence's site moved to its window, plus a refractory effect
//! of its own recent output. The site moves to the neuron with the highest state if that fires.
//!
//! With h(x) = x log2 x and the sequence left out of the counts c, window j scores
//! Sⱼ = Σₖ [h(c + 1) − h(c) − log2 p], and the gain E − Ê is exactly (Sⱼ − S_current) / (N L).
//! A sweep therefore costs one matrix scan of the input.

mod network;
mod neurons;
mod peaks;
mod spikes;
mod winner;

use self::network::Network;
pub use self::peaks::{Peak, find_peaks};
pub use self::spikes::{Intervals, Spikes};
use super::alignment::{MAX_WIDTH, Positions, REPORTED_PSEUDOCOUNTS, count_letters, smoothed};
use super::matrix::BLOCK;
use super::sequences::Sequences;
use crate::{Result, Runtime, ensure, memory};

/// The most letters that the sampler takes. Its time is their number times sweeps and restarts.
pub const MAX_LETTERS: usize = 100_000_000;

/// The parameters of the neurons.
#[derive(Clone, Copy, Debug)]
pub struct Dynamics {
    /// β, the scale of the gain effect. `None` is the number of sequences, as in the paper.
    pub beta: Option<f64>,
    /// θ, the threshold that a rested neuron's refractory effect returns to.
    pub theta: f64,
    /// α, the strength of the refractory effect.
    pub alpha: f64,
    /// k_r, the share of the refractory effect that lasts a sweep.
    pub decay: f64,
    /// ε, the width of the output's rise from 0 to 1.
    pub epsilon: f64,
}

impl Default for Dynamics {
    fn default() -> Self {
        Self { beta: None, theta: 1.0, alpha: 0.25, decay: 0.8, epsilon: 0.01 }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub width: usize,
    pub sweeps: usize,
    pub restarts: usize,
    pub record_spikes: bool,
    /// Whether each restart ends by moving all its sites together, if that raises its score.
    pub shift_phase: bool,
    pub dynamics: Dynamics,
    pub seed: u64,
}

impl Options {
    pub fn new(width: usize) -> Self {
        let dynamics = Dynamics::default();
        Self {
            width,
            sweeps: 1000,
            restarts: 8,
            record_spikes: false,
            shift_phase: true,
            dynamics,
            seed: 0,
        }
    }
}

/// The best state that any restart visited.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub positions: Positions,
    /// The relative entropy E of the sites, in bits a column.
    pub score: f64,
    /// The letter frequencies of the sites, a row for each position. None is zero.
    pub probabilities: Vec<f64>,
    pub background: Vec<f64>,
    /// The spikes of the restart that visited it.
    pub spikes: Option<Spikes>,
}

/// Runs the sampler from several random states.
///
/// ```
/// use spinsift::motifs::{alphabet::Alphabet, sampler, sequences::Sequences};
/// let runtime = spinsift::Runtime::new(1);
/// let texts = ["ATGGCTGAGTAAG", "CTGAGTACTATCC", "AGACTGAGTAGCC"];
/// let sequences = Sequences::encode(&texts, Alphabet::Dna, false, &runtime)?;
/// let options = sampler::Options { sweeps: 100, ..sampler::Options::new(7) };
/// assert_eq!(sampler::sample(&sequences, &options, &runtime)?.positions, [4, 0, 3].map(Some));
/// # Ok::<(), spinsift::Error>(())
/// ```
pub fn sample(sequences: &Sequences, options: &Options, runtime: &Runtime) -> Result<Outcome> {
    let Options { width, sweeps, restarts, record_spikes, .. } = *options;
    ensure!(width.min(sweeps).min(restarts) > 0, "width, sweeps and restarts must be above 0");
    ensure!(width <= MAX_WIDTH, "width must be at most {MAX_WIDTH}, not {width}");
    ensure!(!sequences.is_empty(), "there are no sequences");
    let letters = sequences.total_length();
    ensure!(
        letters <= MAX_LETTERS,
        "sequences hold {letters} letters; the sampler takes at most {MAX_LETTERS}"
    );
    let network = Network::new(sequences, options, runtime)?;
    let words = if record_spikes { network.neuron_count() / BLOCK } else { 0 };
    let mut trains = memory::zeroed(words.saturating_mul(sweeps), "the spike trains")?;

    // The dynamics are deterministic, so the best restart is replayed to record its spikes.
    let runs = restarts + usize::from(record_spikes && restarts > 1);
    runtime.expect((runs as u64).saturating_mul(sweeps as u64));
    let best = match restarts {
        1 => network.restart(0, &mut trains)?,
        _ if record_spikes => network.restart(network.best_restart()?.number, &mut trains)?,
        _ => network.best_restart()?,
    };
    let Network { background, first_neurons, .. } = network;
    let spikes = record_spikes.then(|| Spikes::summarize(first_neurons, trains, sweeps, runtime));
    let counts = count_letters(sequences, &best.positions, width);
    Ok(Outcome {
        positions: best.positions,
        score: best.score,
        probabilities: smoothed(&counts, &background, REPORTED_PSEUDOCOUNTS),
        background,
        spikes: spikes.transpose()?,
    })
}
