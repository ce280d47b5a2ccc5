//! Sites called from the spike trains, any number in a sequence: the paper's multiple-motif case.
//!
//! A neuron at a site fires in bursts, while the others hold an alignment that it fits, which
//! raises its CV and lowers its LV. So do its neighbours, while the alignment is out of phase. A
//! neuron's *burstiness* therefore pools its neighbours', and only local maxima are called.

use super::spikes::Spikes;
use crate::motifs::alphabet::Strand;
use crate::motifs::sequences::{Sequences, Site};
use crate::{Result, Runtime};

/// Neurons with fewer spikes say nothing.
const FEWEST_SPIKES: f64 = 10.0;

/// LV is the less noisy of the two measures, and counts this much more than CV.
const WEIGHT_OF_LV: f64 = 1.5;

/// The weights of a neuron's neighbours and of itself.
const POOLING: [f64; 7] = [1.0, 2.0, 3.0, 4.0, 3.0, 2.0, 1.0];

/// A sequence's own baseline is blended with the whole set's, which counts as this many neurons.
const SHARED_BASELINE: f64 = 40.0;

/// A neuron that is burstier than any whose window overlaps its own.
#[derive(Clone, Copy, Debug)]
pub struct Peak {
    pub site: Site,
    pub neuron: usize,
    /// 0 for an ordinary neuron, and 1 for the burstiest of a typical sequence.
    pub burstiness: f64,
}

/// The peaks, in order.
pub fn find_peaks(
    spikes: &Spikes,
    sequences: &Sequences,
    width: usize,
    runtime: &Runtime,
) -> Result<Vec<Peak>> {
    let neurons = |index: usize| {
        let first = spikes.first_neurons[index];
        first..first + sequences.window_count(index, width)
    };
    let count = |neuron: usize| spikes.firing_rate[neuron] * spikes.sweeps as f64;
    let contrast = |neuron: usize| {
        let contrast = (spikes.cv[neuron] - 1.0) - WEIGHT_OF_LV * (spikes.lv[neuron] - 1.0);
        (count(neuron) >= FEWEST_SPIKES).then_some(contrast)
    };
    let cost = 50.0 * sequences.total_length() as f64 / sequences.len() as f64;
    // Where most neurons are silent, those that fire are the sites, and Poisson firing is the norm.
    let baselines = runtime.map(0..sequences.len(), cost, |index| {
        let active: Vec<f64> = neurons(index).filter_map(contrast).collect();
        Ok(if 2 * active.len() > neurons(index).len() { median(active) } else { 0.0 })
    })?;
    let shared = median(baselines.clone());

    let found = runtime.map(0..sequences.len(), cost, |index| {
        let (own, neurons) = (neurons(index).len() as f64, neurons(index));
        let baseline =
            (own * baselines[index] + SHARED_BASELINE * shared) / (own + SHARED_BASELINE);
        let excess = |at| contrast(at).map_or(0.0, |value| (value - baseline) * count(at).sqrt());
        let excess: Vec<f64> = neurons.clone().map(excess).collect();
        let is_active = |start: usize| contrast(neurons.start + start).is_some();
        let peak = |(start, burstiness)| Peak {
            site: Site { sequence: index, start, strand: Strand::Forward },
            neuron: neurons.start + start,
            burstiness,
        };
        Ok(local_maxima(&excess, is_active, width).into_iter().map(peak).collect::<Vec<_>>())
    })?;
    let highest = |peaks: &Vec<Peak>| peaks.iter().map(|peak| peak.burstiness).reduce(f64::max);
    let typical = median(found.iter().filter_map(highest).collect());
    let scaled = |peak: Peak| Peak { burstiness: peak.burstiness / typical, ..peak };
    Ok(found.into_iter().flatten().map(scaled).collect())
}

/// The active places whose pooled value is positive, and the first of the highest within `width`.
fn local_maxima(
    values: &[f64],
    is_active: impl Fn(usize) -> bool,
    width: usize,
) -> Vec<(usize, f64)> {
    let pool = |center: usize| {
        let value = |step: usize| values.get((center + step).wrapping_sub(POOLING.len() / 2));
        let terms = POOLING.iter().enumerate().filter_map(|(step, w)| Some(w * value(step)?));
        if is_active(center) { terms.sum() } else { 0.0 }
    };
    let pooled: Vec<f64> = (0..values.len()).map(pool).collect();
    let is_peak = |&(at, value): &(usize, f64)| {
        value > 0.0
            && pooled[..at].iter().rev().take(width - 1).all(|&before| before < value)
            && pooled[at + 1..].iter().take(width - 1).all(|&after| after <= value)
    };
    pooled.iter().copied().enumerate().filter(is_peak).collect()
}

fn median(mut values: Vec<f64>) -> f64 {
    let middle = values.len() / 2;
    if values.is_empty() { 0.0 } else { *values.select_nth_unstable_by(middle, f64::total_cmp).1 }
}
