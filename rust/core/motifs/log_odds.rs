//! The score that a site is reported with, whether discovery or a scan found it.

use super::alphabet::Alphabet;
use super::sequences::{Sequences, Site};
use crate::{Result, ensure};

/// log2 of each letter's probability at each position of a motif over its background frequency.
#[derive(Clone, Debug)]
pub struct LogOdds {
    alphabet: Alphabet,
    bits: Vec<f64>,
    background: Vec<f64>,
}

impl LogOdds {
    /// From `probabilities`, a row for each position, and letter frequencies. All must be positive.
    pub fn new(alphabet: Alphabet, probabilities: &[f64], background: &[f64]) -> Result<Self> {
        let size = alphabet.size();
        ensure!(
            background.len() == size
                && !probabilities.is_empty()
                && probabilities.len().is_multiple_of(size),
            "a {} motif needs {size} values a position and {size} in its background",
            alphabet.name()
        );
        let cells = probabilities.iter().zip(background.iter().cycle());
        let bits: Vec<f64> = cells.map(|(&p, &q)| libm::log2(p) - libm::log2(q)).collect();
        ensure!(
            bits.iter().all(|bits| bits.is_finite()),
            "the probabilities of a motif and its background must be above 0"
        );
        Ok(Self { alphabet, bits, background: background.to_vec() })
    }

    pub fn alphabet(&self) -> Alphabet {
        self.alphabet
    }

    pub fn width(&self) -> usize {
        self.bits.len() / self.alphabet.size()
    }

    pub fn background(&self) -> &[f64] {
        &self.background
    }

    /// The letters' scores, position by position.
    pub fn columns(&self) -> std::slice::ChunksExact<'_, f64> {
        self.bits.chunks_exact(self.alphabet.size())
    }

    /// The score of a site in bits, or minus infinity if it holds an unknown letter.
    pub fn score(&self, sequences: &Sequences, site: Site) -> f64 {
        let cells = self.columns().zip(sequences.site_codes(site, self.width()));
        cells
            .map(|(column, code)| column.get(usize::from(code)).unwrap_or(&f64::NEG_INFINITY))
            .sum()
    }
}

/// Scales each row of `size` counts to sum to 1. Rows that already do keep their bits.
pub fn normalize_rows(name: &str, values: &mut [f64], size: usize) -> Result<()> {
    for row in values.chunks_mut(size.max(1)) {
        let total: f64 = row.iter().sum();
        ensure!(
            total.is_finite() && row.iter().all(|&value| value >= 0.0),
            "{name} must hold finite probabilities or counts, none negative"
        );
        ensure!(total > 0.0, "{name} has a row of only zeros");
        if (total - 1.0).abs() > 1e-12 {
            row.iter_mut().for_each(|value| *value /= total);
        }
    }
    Ok(())
}
