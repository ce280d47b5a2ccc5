//! The p-value of a motif: the chance of as much evidence from sequences that hold no motif.
//!
//! A Bayes factor averages 1 under the null, so the chance of evidence e or more is at most e⁻ᵉ.
//! A change of measure says by how much that overstates it: P(E ≥ e) = ∫ₑ e⁻ˣ f(x) dx, where f is the
//! density of the evidence when there *is* a motif. That evidence spreads over a range that grows
//! with the sites and the width, so f is small and nearly flat, and the chance is e⁻ᵉ / spread.
//!
//! The constants make the spread an underestimate on null sets of every shape in the `calibration`
//! part of `benches/quality/motifs.py`. A change to the evidence or the search must be checked there.

use std::f64::consts::LN_10;
use std::ops::RangeInclusive;

use libm::log;

/// The spread, in nats, for each letter of the sites of the narrowest motif.
const SPREAD_A_LETTER: f64 = 6.0;

/// Sequences beyond this many add nothing: a motif may have few sites however many there are.
const MOST_SITES: usize = 25;

/// The evidence pays for every width allowed, but this power of their number is never at risk,
/// since chance seldom makes a wide motif and neighbouring widths hold the same one.
const SPARED_WIDTHS: f64 = 0.6;

/// The log10 of the p-value of the best evidence in this many sequences.
pub fn log10_pvalue(evidence: f64, sequences: usize, widths: &RangeInclusive<usize>) -> f64 {
    let letters = sequences.clamp(1, MOST_SITES) * widths.start();
    let log_spread =
        log(SPREAD_A_LETTER * letters as f64) + SPARED_WIDTHS * log(widths.clone().count() as f64);
    (-(evidence + log_spread) / LN_10).min(0.0)
}
