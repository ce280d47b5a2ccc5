//! Finding every site of a known motif, with its p-value.
//!
//! The sequences are scanned as one buffer, so short ones cost no more than long ones. The vector
//! kernel adds deficits rounded down to integers, which lets through every site and few other
//! windows. Those are scored again in double precision.

mod central;
mod pvalue;

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

pub use self::central::{Distances, distances_from_center};
use self::pvalue::{Tail, highest};
use super::alphabet::Strand;
use super::log_odds::LogOdds;
use super::matrix::{MAX_SCORE, ScoringMatrix, group_len};
use super::sequences::{PADDING, Sequences, Site, push};
use crate::{Result, Runtime, ensure, memory};

/// The widest motif that can be scanned for.
pub const MAX_WIDTH: usize = 1000;

/// Windows in one piece of parallel work, and the nanoseconds that a column of one window takes.
const PIECE: usize = 1 << 16;
const CELL_COST: f64 = 0.008;

/// What a site takes, here and in the table that is made of it, besides its letters.
const BYTES_A_SITE: usize = 270;

/// A motif made ready for scanning.
///
/// ```
/// use spinsift::motifs::{alphabet::Alphabet, log_odds::LogOdds, scan::Scanner, sequences::Sequences};
/// let runtime = spinsift::Runtime::new(1);
/// let aa = LogOdds::new(Alphabet::Dna, &[0.7, 0.1, 0.1, 0.1].repeat(2), &[0.25; 4])?;
/// let sequences = Sequences::encode(&["CA", "AGTT"], Alphabet::Dna, false, &runtime)?;
/// let hits = Scanner::new(&aa, true, 0.1, &runtime)?.scan(&sequences, &runtime)?;
/// assert_eq!((hits.sites[0].sequence, hits.sites[0].start), (1, 2));
/// assert_eq!(hits.pvalues, [1.0 / 16.0]);
/// # Ok::<(), spinsift::Error>(())
/// ```
pub struct Scanner<'a> {
    log_odds: &'a LogOdds,
    max_pvalue: f64,
    tail: Tail,
    /// Minus the deficits, for each strand. A site's sum is at least `-MAX_SCORE`.
    forward: ScoringMatrix,
    reverse: Option<ScoringMatrix>,
}

/// Sites in the order of the sequences, and their p-values.
#[derive(Debug, Default)]
pub struct Hits {
    pub sites: Vec<Site>,
    pub pvalues: Vec<f64>,
}

impl<'a> Scanner<'a> {
    /// Prepares to find the windows whose p-value is at most `max_pvalue`.
    pub fn new(
        log_odds: &'a LogOdds,
        both_strands: bool,
        max_pvalue: f64,
        runtime: &Runtime,
    ) -> Result<Self> {
        let (alphabet, width) = (log_odds.alphabet(), log_odds.width());
        ensure!(width <= MAX_WIDTH, "the motif is {width} wide; scan takes at most {MAX_WIDTH}");
        ensure!(!both_strands || alphabet.is_nucleic(), "protein has no reverse strand");
        // A threshold that equals a p-value admits it, however either was rounded.
        let max_pvalue = max_pvalue * (1.0 + 1e-12);
        let tail = Tail::new(log_odds, max_pvalue, runtime)?;
        let units_a_bit = f64::from(MAX_SCORE - 1) / tail.depth().max(1e-6);
        let columns: Vec<_> = log_odds.columns().collect();
        let forward = ScoringMatrix::from_fn(alphabet, width, |position, letter| {
            ((columns[position][letter] - highest(columns[position])) * units_a_bit) as i16
        });
        let reverse = both_strands.then(|| forward.reverse_complement());
        Ok(Self { log_odds, max_pvalue, tail, forward, reverse })
    }

    /// The p-value of the motif's best word. A lower threshold finds nothing.
    pub fn smallest_pvalue(&self) -> f64 {
        self.tail.smallest_pvalue()
    }

    /// The nanoseconds that scanning takes for a motif of this width.
    pub fn cost(sequences: &Sequences, width: usize) -> f64 {
        (sequences.flat().len() * width) as f64 * CELL_COST
    }

    /// Finds the sites, overlapping ones included. Progress is counted in [`units`](Self::units).
    pub fn scan(&self, sequences: &Sequences, runtime: &Runtime) -> Result<Hits> {
        let width = self.log_odds.width();
        let windows = (Self::units(sequences) as usize).saturating_sub(width);
        let found = AtomicUsize::new(0);
        let cost = (PIECE * width) as f64 * CELL_COST;
        let starts = (0..windows).step_by(PIECE);
        let pieces = runtime.map_with(starts, cost, Vec::new, |candidates, first| {
            let piece = first..windows.min(first + PIECE);
            candidates.clear();
            dispatch!(runtime.simd(), simd => {
                find_candidates(simd, self, sequences.flat(), piece.clone(), candidates)
            })?;
            let hits = self.confirmed(sequences, candidates)?;
            let total = found.fetch_add(hits.len(), Relaxed) + hits.len();
            memory::require(total * (BYTES_A_SITE + 3 * width), "so many sites")?;
            runtime.advance(piece.len() as u64)?;
            Ok(hits)
        })?;
        runtime.advance(Self::units(sequences) - windows as u64)?;
        let found = found.into_inner();
        let mut hits = Hits {
            sites: memory::reserved(found, "the sites")?,
            pvalues: memory::reserved(found, "the sites")?,
        };
        for piece in pieces {
            runtime.check()?;
            hits.sites.extend(piece.iter().map(|hit| hit.0));
            hits.pvalues.extend(piece.iter().map(|hit| hit.1));
        }
        Ok(hits)
    }

    /// The progress that one scan of these sequences reports.
    pub fn units(sequences: &Sequences) -> u64 {
        (sequences.flat().len() - PADDING) as u64
    }

    /// The candidates that are sites.
    fn confirmed(
        &self,
        sequences: &Sequences,
        candidates: &[(usize, Strand)],
    ) -> Result<Vec<(Site, f64)>> {
        let mut hits = memory::reserved(candidates.len(), "the sites")?;
        let mut sequence = candidates.first().map_or(0, |first| sequences.locate(first.0).0);
        for &(offset, strand) in candidates {
            while sequences.span(sequence).end <= offset {
                sequence += 1;
            }
            let site = Site { sequence, start: offset - sequences.span(sequence).start, strand };
            let pvalue = self.tail.pvalue(self.log_odds.score(sequences, site));
            hits.extend(pvalue.filter(|&p| p <= self.max_pvalue).map(|p| (site, p)));
        }
        Ok(hits)
    }
}

/// Appends the offsets in `windows` that pass the scanner's matrices, in order.
#[simd]
fn find_candidates<S: Simd>(
    simd: S,
    scanner: &Scanner,
    codes: &[u8],
    windows: Range<usize>,
    candidates: &mut Vec<(usize, Strand)>,
) -> Result<()> {
    for first in windows.step_by(group_len::<S>()) {
        let forward = passing(simd, &scanner.forward, &codes[first..]);
        let reverse = match &scanner.reverse {
            Some(matrix) => passing(simd, matrix, &codes[first..]),
            None => 0,
        };
        let mut either = forward | reverse;
        while either != 0 {
            let window = either.trailing_zeros() as usize;
            for (passed, strand) in [(forward, Strand::Forward), (reverse, Strand::Reverse)] {
                if passed >> window & 1 == 1 {
                    push(candidates, (first + window, strand), "the sites")?;
                }
            }
            either &= either - 1;
        }
    }
    Ok(())
}

/// A bit for each window of a group, set if it may be a site.
#[inline(always)]
fn passing<S: Simd>(simd: S, matrix: &ScoringMatrix, codes: &[u8]) -> u64 {
    let [even, odd] = matrix.score_even_and_odd(simd, codes);
    if !even.max(odd).simd_ge(-MAX_SCORE).any_true() {
        return 0;
    }
    let (low, high) = even.interleave(odd);
    low.simd_ge(-MAX_SCORE).to_bitmask() | high.simd_ge(-MAX_SCORE).to_bitmask() << S::i16s::LEN
}
