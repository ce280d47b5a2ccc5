//! Sums and products of likelihood ratios, with no exponential or logarithm for each window.

use libm::log;

use super::dataset::UNITS_PER_BIT;
use super::posterior::Hit;

/// 2 to the power of each fraction of a bit that a score can have.
const FRACTIONS: [f64; UNITS_PER_BIT as usize] = {
    const THIRTY_SECOND_ROOT_OF_TWO: f64 = 1.021_897_148_654_116_6;
    let (mut powers, mut at) = ([1.0; 32], 1);
    while at < powers.len() {
        powers[at] = powers[at - 1] * THIRTY_SECOND_ROOT_OF_TWO;
        at += 1;
    }
    powers
};

/// Ratios stop at 2 to this power either way, and running products are rescaled beyond `LARGE`.
const MOST_BITS: i32 = 900;
const LARGE: f64 = 1e30;

/// The likelihood ratio that a score stands for.
#[inline(always)]
pub fn likelihood_ratio(score: i32) -> f64 {
    let bits = score.div_euclid(UNITS_PER_BIT as i32).clamp(-MOST_BITS, MOST_BITS);
    let whole = f64::from_bits(((1023 + bits) as u64) << 52);
    whole * FRACTIONS[score.rem_euclid(UNITS_PER_BIT as i32) as usize]
}

/// The logarithm of a product of many factors.
pub struct LogProduct {
    factor: f64,
    log: f64,
}

impl Default for LogProduct {
    fn default() -> Self {
        Self { factor: 1.0, log: 0.0 }
    }
}

impl LogProduct {
    /// Multiplies by `factor` and by e to the power of `nats`.
    #[inline(always)]
    pub fn multiply(&mut self, factor: f64, nats: f64) {
        self.factor *= factor;
        self.log += nats;
        if !(1.0 / LARGE..LARGE).contains(&self.factor) {
            *self = Self { factor: 1.0, log: self.log() };
        }
    }

    pub fn log(&self) -> f64 {
        self.log + log(self.factor)
    }
}

/// Space for the forward-backward sums over all sets of hits that do not overlap.
#[derive(Default)]
pub struct Overlaps {
    sums: Vec<f64>,
    /// For each hit, how many of those before it end before it starts.
    clear: Vec<u32>,
}

impl Overlaps {
    /// Sets the probabilities of one sequence's hits, and takes in the total weight of their sets.
    pub fn weigh(&mut self, hits: &mut [Hit], width: usize, odds: f64, partition: &mut LogProduct) {
        // sums[k] is the weight of all sets of the first k hits. Each hit gets its share of those
        // sets that end with it or before it.
        let sums = &mut self.sums;
        sums.clear();
        sums.push(1.0);
        self.clear.clear();
        let mut clear = 0;
        for at in 0..hits.len() {
            while hits[clear].start + width as u32 <= hits[at].start {
                clear += 1;
            }
            let with = sums[clear] * odds * likelihood_ratio(hits[at].score.into());
            let total = sums[at] + with;
            hits[at].probability = (with / total) as f32;
            sums.push(total);
            self.clear.push(clear as u32);
            if total > LARGE {
                sums[clear..].iter_mut().for_each(|sum| *sum /= total);
                partition.multiply(1.0, log(total));
            }
        }
        partition.multiply(sums[hits.len()], 0.0);

        // Choosing from the last hit back, sums[k] is the chance that the first k are left open.
        sums.fill(0.0);
        sums[hits.len()] = 1.0;
        for (at, (hit, &clear)) in hits.iter_mut().zip(&self.clear).enumerate().rev() {
            let chosen = sums[at + 1] * f64::from(hit.probability);
            sums[clear as usize] += chosen;
            sums[at] += sums[at + 1] - chosen;
            hit.probability = chosen as f32;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::motifs::alphabet::Strand;

    #[test]
    fn sums_without_overlaps_match_enumeration() {
        for scale in [1, 40] {
            let mut hits =
                [(0, 40), (2, 90), (2, -10), (4, 55), (7, 20), (20, 5)].map(|(start, score)| {
                    let (strand, score) = (Strand::Forward, scale * score);
                    Hit { sequence: 0, start, strand, score, probability: 0.0 }
                });
            let (mut total, mut marginals) = (0.0, [0.0; 6]);
            for subset in 0..64 {
                let chosen: Vec<usize> = (0..6).filter(|at| subset >> at & 1 == 1).collect();
                if chosen.windows(2).all(|pair| hits[pair[0]].start + 4 <= hits[pair[1]].start) {
                    let weight = |&at: &usize| 0.3 * libm::exp2(f64::from(hits[at].score) / 32.0);
                    let weight: f64 = chosen.iter().map(weight).product();
                    total += weight;
                    chosen.iter().for_each(|&at| marginals[at] += weight);
                }
            }
            let mut partition = LogProduct::default();
            Overlaps::default().weigh(&mut hits, 4, 0.3, &mut partition);
            assert!((partition.log() - log(total)).abs() < 1e-12);
            for (hit, marginal) in hits.iter().zip(marginals) {
                assert!((f64::from(hit.probability) - marginal / total).abs() < 1e-6);
            }
        }
    }
}
