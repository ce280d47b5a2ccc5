//! Discovery of motifs of unknown width, each with its sites and a p-value.
//!
//! Motifs are found one at a time, and the sites of each are erased before the next (`session`).
//!
//! | step | module |
//! |---|---|
//! | hide copies of earlier sequence | `redundancy` |
//! | model the sequence without motifs | `dataset`, `composition` |
//! | propose starting points | `seeds`, `restarts`, `chain` |
//! | fit each by EM and weigh its evidence | `refine`, `posterior`, `odds`, `tally`, `prior`, `logs` |
//! | keep the best | `search` |
//! | test it | `significance`, `repeats`, `enrichment` |
//! | call its sites | `sites` |

mod chain;
mod composition;
mod dataset;
mod enrichment;
mod logs;
mod model;
mod odds;
mod posterior;
mod prior;
mod problem;
mod redundancy;
mod refine;
mod repeats;
mod restarts;
mod search;
mod seeds;
mod session;
mod significance;
mod sites;
mod tally;

use std::ops::RangeInclusive;

use self::session::Session;
use super::alignment::MAX_WIDTH;
use super::sequences::{Sequences, Site};
use crate::{Result, Runtime, ensure, memory};

/// The most letters that one search takes, counting one more for each sequence.
pub const MAX_LETTERS: usize = 1_000_000_000;

/// The memory that a search needs, in bytes a letter.
const BYTES_A_LETTER: usize = 9;

/// How many sites a sequence holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SiteModel {
    One,
    ZeroOrOne,
    AnyNumber,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub widths: RangeInclusive<usize>,
    pub max_motifs: usize,
    pub max_pvalue: f64,
    pub site_model: SiteModel,
    pub both_strands: bool,
    /// `None` lets the data choose.
    pub background_order: Option<usize>,
    pub seed: u64,
}

impl Options {
    /// A search of the forward strand for the best motif, with zero or one site a sequence.
    pub fn new(widths: RangeInclusive<usize>) -> Self {
        Self {
            widths,
            max_motifs: 1,
            max_pvalue: 0.05,
            site_model: SiteModel::ZeroOrOne,
            both_strands: false,
            background_order: None,
            seed: 0,
        }
    }
}

/// A discovered motif.
#[derive(Clone, Debug)]
pub struct Motif {
    /// The letter frequencies of its sites, a row for each position. None is zero.
    pub probabilities: Vec<f64>,
    pub sites: Vec<Site>,
    pub log10_pvalue: f64,
    pub low_complexity: bool,
}

/// The motifs, best first, and what was learned of the input on the way.
#[derive(Clone, Debug, Default)]
pub struct Discovery {
    pub motifs: Vec<Motif>,
    /// The letter frequencies of the control or, without one, of the input.
    pub background: Vec<f64>,
    /// The order of the Markov background once the motifs are erased.
    pub background_order: usize,
    /// The sequences with no window of the least width.
    pub skipped: Vec<usize>,
    /// How many sequences repeat, in whole or in part, what came before them.
    pub redundant: usize,
}

/// Finds the motifs in `sequences`.
///
/// ```
/// use spinsift::motifs::{alphabet::Alphabet, discover, sequences::Sequences};
/// let runtime = spinsift::Runtime::new(1);
/// let texts = ["ATTGACGCATGGC", "CCATTGACGCATG", "TTGACGCATGAAT", "GCTTGACGCATGT", "TGTTGACGCATGC"];
/// let sequences = Sequences::encode(&texts, Alphabet::Dna, false, &runtime)?;
/// let found = discover::discover(&sequences, None, &discover::Options::new(10..=10), &runtime)?;
/// let starts: Vec<_> = found.motifs[0].sites.iter().map(|site| site.start).collect();
/// assert_eq!(starts, [1, 3, 0, 2, 2]);
/// # Ok::<(), spinsift::Error>(())
/// ```
pub fn discover(
    sequences: &Sequences,
    control: Option<&Sequences>,
    options: &Options,
    runtime: &Runtime,
) -> Result<Discovery> {
    let (narrowest, widest) = (*options.widths.start(), *options.widths.end());
    ensure!(
        0 < narrowest && narrowest <= widest && widest <= MAX_WIDTH,
        "widths must run upwards from 1 to at most {MAX_WIDTH}, not from {narrowest} to {widest}"
    );
    ensure!(!sequences.is_empty(), "there are no sequences");
    ensure!(
        (0..sequences.len()).any(|at| sequences.has_window(at, narrowest)),
        "none of the {} sequences has {narrowest} letters in a row, the least width, that are \
         neither ambiguous nor masked",
        sequences.len()
    );
    ensure!(
        control
            .is_none_or(|control| (0..control.len()).any(|at| control.has_window(at, narrowest))),
        "control must include a sequence with {narrowest} known letters in a row"
    );
    let letters: usize =
        control.into_iter().chain([sequences]).map(|s| s.total_length() + s.len()).sum();
    ensure!(
        letters <= MAX_LETTERS,
        "{letters} letters are too many: discovery takes {MAX_LETTERS}"
    );
    drop(memory::reserved::<u8>(BYTES_A_LETTER * letters, "the search")?);
    runtime.install_alert(1000.0 * letters as f64 + 5e5, || {
        Session::new(sequences, control, options, runtime)?.run()
    })
}
