//! The p-value of a motif: the chance of as much evidence from sequences that hold no motif.
//!
//! A Bayes factor averages 1 under the null, so the chance of evidence e or more is at most e⁻ᵉ.
//! A change of measure says how far that overstates it: P(E ≥ e) = ∫ₑ e⁻ˣ f(x) dx, where f is the
//! density of the evidence when there *is* a motif. That evidence spreads over a range that grows
//! with the sites and the width, so f is small and nearly flat, and the chance is e⁻ᵉ / spread.
//!
//! The constants were chosen on simulated null sets. Check any change to the evidence or the search
//! with `python -m benches.quality.motifs null calibration`.

use std::f64::consts::LN_10;
use std::ops::RangeInclusive;

use libm::log;

/// The spread, in nats, for each letter of the sites of the narrowest motif.
const SPREAD_A_LETTER: f64 = 6.0;

/// More sequences add nothing, as a motif may have few sites however many there are. Nor does more
/// width, as a motif may have blank columns.
const MOST_SITES: usize = 25;
const MOST_COLUMNS: usize = 10;

/// The evidence pays for every width allowed, but this power of their number is never at risk,
/// since chance seldom makes a wide motif and neighbouring widths hold the same one.
const SPARED_WIDTHS: f64 = 0.6;

/// The log10 of the p-value of the best evidence in this many sequences.
pub fn log10_pvalue(evidence: f64, sequences: usize, widths: &RangeInclusive<usize>) -> f64 {
    let letters = sequences.clamp(1, MOST_SITES) * MOST_COLUMNS.min(*widths.start());
    let log_spread =
        log(SPREAD_A_LETTER * letters as f64) + SPARED_WIDTHS * log(widths.clone().count() as f64);
    (-(evidence + log_spread) / LN_10).min(0.0)
}
