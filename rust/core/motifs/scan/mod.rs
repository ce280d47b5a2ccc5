//! Finding every site of known motifs, with its p-value.
//!
//! The sequences are scanned as one buffer, so short ones cost no more than long ones. Vector
//! kernels add deficits rounded down to integers, which lets through every site and few other
//! windows: bytes in the [`sieve`], then 16 bits. What passes is scored in double precision.

mod central;
mod pvalue;
mod sieve;
mod similarity;

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

pub use self::central::{Centrality, central_enrichment};
use self::pvalue::{Tail, highest};
use self::sieve::{Sieve, VECTORS, WIDEST, number_pairs};
pub use self::similarity::{Match, best_match};
use super::alphabet::Strand;
use super::log_odds::LogOdds;
use super::matrix::{MAX_SCORE, ScoringMatrix, group_len};
use super::sequences::{PADDING, Sequences, Site};
use crate::lanes::set_bits;
use crate::{Result, Runtime, ensure, memory};

/// The widest motif that can be scanned for.
pub const MAX_WIDTH: usize = 1000;

/// Windows in one piece of parallel work, and in one stretch of it that stays in the fastest cache.
const PIECE: usize = 1 << 18;
const STRETCH: usize = 1 << 13;

/// The nanoseconds that a motif's p-values take, and a column of one window of bases or of protein.
const PREPARATION_COST: f64 = 40_000.0;
const BASE_COST: f64 = 0.003;
const RESIDUE_COST: f64 = 0.006;
/// The nanoseconds that confirming a site takes.
const SITE_COST: f64 = 80.0;

/// What a site takes, here and in the table that is made of it, besides its letters.
const BYTES_A_SITE: usize = 270;
/// Free memory is looked up whenever the sites have grown by this much.
const BYTES_A_LOOK: usize = 16 << 20;

/// A motif to look for.
pub struct Query {
    pub log_odds: LogOdds,
    pub both_strands: bool,
}

/// A site, its score in bits and its p-value.
#[derive(Clone, Copy, Debug)]
pub struct Hit {
    pub site: Site,
    pub score: f64,
    pub pvalue: f64,
}

/// What a scan found of one motif.
pub struct Found {
    /// The p-value of the motif's best word. A lower threshold finds nothing.
    pub smallest_pvalue: f64,
    pieces: Vec<Vec<Hit>>,
}

impl Found {
    pub fn count(&self) -> usize {
        self.pieces.iter().map(Vec::len).sum()
    }

    /// The sites in the order of the sequences.
    pub fn into_hits(self) -> impl Iterator<Item = Hit> {
        self.pieces.into_iter().flatten()
    }
}

/// Finds the windows whose p-value is at most `max_pvalue`, overlapping ones included.
///
/// ```
/// use spinsift::motifs::{alphabet::Alphabet, log_odds::LogOdds, scan, sequences::Sequences};
/// let runtime = spinsift::Runtime::new(1);
/// let log_odds = LogOdds::new(Alphabet::Dna, &[0.7, 0.1, 0.1, 0.1].repeat(2), &[0.25; 4])?;
/// let sequences = Sequences::encode(&["CA", "AGTT"], Alphabet::Dna, false, &runtime)?;
/// let aa = scan::Query { log_odds, both_strands: true };
/// let hit = scan::scan(&[aa], &sequences, 0.1, &runtime)?.remove(0).into_hits().next().unwrap();
/// assert_eq!((hit.site.sequence, hit.site.start, hit.pvalue), (1, 2, 1.0 / 16.0));
/// # Ok::<(), spinsift::Error>(())
/// ```
pub fn scan(
    queries: &[Query],
    sequences: &Sequences,
    max_pvalue: f64,
    runtime: &Runtime,
) -> Result<Vec<Found>> {
    let letters = sequences.flat().len() - PADDING;
    runtime.expect((letters * queries.len()) as u64);
    let window_cost = queries.iter().map(|query| query.window_cost(max_pvalue)).sum::<f64>();
    let cost = PREPARATION_COST + letters as f64 * window_cost / queries.len() as f64;
    let bytes_of_sites = AtomicUsize::new(0);
    runtime.map(queries, cost, |query| {
        let scanner = Scanner::new(query, max_pvalue, runtime)?;
        let (width, cost) = (query.log_odds.width(), PIECE as f64 * query.window_cost(max_pvalue));
        let firsts = (0..letters).step_by(PIECE);
        let pieces = runtime.map_with(firsts, cost, Vec::new, |candidates, first| {
            let windows = first..letters.saturating_sub(width).min(first + PIECE);
            candidates.clear();
            dispatch!(runtime.simd(), simd => {
                find_candidates(simd, &scanner, sequences.flat(), windows.clone(), candidates)
            })?;
            let hits = scanner.confirmed(sequences, candidates)?;
            claim(&bytes_of_sites, hits.len() * (BYTES_A_SITE + 3 * width))?;
            runtime.advance(PIECE.min(letters - first) as u64)?;
            Ok(hits)
        })?;
        Ok(Found { smallest_pvalue: scanner.tail.smallest_pvalue(), pieces })
    })
}

/// Adds to the memory that the sites of all motifs will need, and fails if it is not there.
fn claim(total: &AtomicUsize, bytes: usize) -> Result<()> {
    let before = total.fetch_add(bytes, Relaxed);
    if (before + bytes) / BYTES_A_LOOK > before / BYTES_A_LOOK {
        memory::require(before + bytes, "so many sites")?;
    }
    Ok(())
}

impl Query {
    fn window_cost(&self, max_pvalue: f64) -> f64 {
        let cost = if self.log_odds.alphabet().is_nucleic() { BASE_COST } else { RESIDUE_COST };
        let strands = if self.both_strands { 2.0 } else { 1.0 };
        cost * self.log_odds.width() as f64 + strands * max_pvalue * SITE_COST
    }
}

/// A motif made ready for scanning.
struct Scanner<'a> {
    log_odds: &'a LogOdds,
    max_pvalue: f64,
    tail: Tail,
    /// Minus the deficits, for each strand. A site's sum is at least `-MAX_SCORE`.
    forward: ScoringMatrix,
    reverse: Option<ScoringMatrix>,
    sieve: Option<Sieve>,
}

impl<'a> Scanner<'a> {
    fn new(query: &'a Query, max_pvalue: f64, runtime: &Runtime) -> Result<Self> {
        let Query { log_odds, both_strands } = query;
        let (alphabet, width) = (log_odds.alphabet(), log_odds.width());
        ensure!(width <= MAX_WIDTH, "the motif is {width} wide; scan takes at most {MAX_WIDTH}");
        ensure!(!both_strands || alphabet.is_nucleic(), "protein has no reverse strand");
        // A threshold that equals a p-value admits it, however either was rounded.
        let max_pvalue = max_pvalue * (1.0 + 1e-12);
        let tail = Tail::new(log_odds, max_pvalue, runtime)?;
        let units_a_bit = f64::from(MAX_SCORE - 1) / tail.depth().max(1e-6);
        let columns: Vec<_> = log_odds.columns().map(|bits| (bits, highest(bits))).collect();
        let forward = ScoringMatrix::from_fn(alphabet, width, |position, letter| {
            let (bits, best) = columns[position];
            ((bits[letter] - best) * units_a_bit) as i16
        });
        let reverse = both_strands.then(|| forward.reverse_complement());
        let other = reverse.as_ref().unwrap_or(&forward);
        let sieve = (alphabet.is_nucleic() && width <= WIDEST).then(|| Sieve::new(&forward, other));
        Ok(Self { log_odds, max_pvalue, tail, forward, reverse, sieve })
    }

    /// The candidates that are sites.
    fn confirmed(&self, sequences: &Sequences, candidates: &[(usize, Strand)]) -> Result<Vec<Hit>> {
        let mut hits = memory::reserved(candidates.len(), "the sites")?;
        let mut sequence = 0;
        for &(offset, strand) in candidates {
            if offset >= sequences.span(sequence).end {
                sequence = sequences.locate(offset).0;
            }
            let site = Site { sequence, start: offset - sequences.span(sequence).start, strand };
            let score = self.log_odds.score(sequences, site);
            let pvalue = self.tail.pvalue(score).filter(|&pvalue| pvalue <= self.max_pvalue);
            hits.extend(pvalue.map(|pvalue| Hit { site, score, pvalue }));
        }
        Ok(hits)
    }
}

/// Appends the offsets in `windows` that pass the scanner's sieve and matrices, in order.
#[simd]
fn find_candidates<S: Simd>(
    simd: S,
    scanner: &Scanner,
    codes: &[u8],
    windows: Range<usize>,
    candidates: &mut Vec<(usize, Strand)>,
) -> Result<()> {
    let group = group_len::<S>();
    let mut pairs = [0; STRETCH + WIDEST];
    for start in windows.clone().step_by(STRETCH) {
        let count = STRETCH.min(windows.end - start);
        if scanner.sieve.is_some() {
            let needed = count.next_multiple_of(VECTORS * group) + scanner.forward.width();
            number_pairs(&codes[start..], &mut pairs[..needed]);
        }
        for at in (0..count).step_by(VECTORS * group) {
            let passes = match &scanner.sieve {
                Some(sieve) => sieve.passes(simd, &pairs[at..]),
                None => [true; VECTORS],
            };
            for (first, passes) in (start + at..start + count).step_by(group).zip(passes) {
                if passes {
                    add_group(simd, scanner, codes, first, candidates)?;
                }
            }
        }
    }
    Ok(())
}

/// Appends those of a group of windows that pass the scanner's matrices.
#[inline(always)]
fn add_group<S: Simd>(
    simd: S,
    scanner: &Scanner,
    codes: &[u8],
    first: usize,
    candidates: &mut Vec<(usize, Strand)>,
) -> Result<()> {
    let forward = passing(simd, &scanner.forward, &codes[first..]);
    let reverse = match &scanner.reverse {
        Some(matrix) => passing(simd, matrix, &codes[first..]),
        None => 0,
    };
    for window in set_bits(forward | reverse) {
        for (passed, strand) in [(forward, Strand::Forward), (reverse, Strand::Reverse)] {
            if passed >> window & 1 == 1 {
                memory::push(candidates, (first + window, strand), "the sites")?;
            }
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
