//! Filters: selection from statistics of the table, with no classifier in the loop, and SVM-RFE.
//!
//! They follow chapter 2 of O. Petrocheilos, "Feature selection for classification", MSc thesis,
//! University of Ioannina, 2009, whose equation numbers the comments use.
//!
//! Two [`Measure`](measure::Measure)s say how a feature relates to the target and to another
//! feature: mutual information between binned columns, and F statistics with correlations. The
//! [`mrmr`] criteria are written once over both.

mod binning;
mod correlation;
mod entropy;
mod greedy;
mod information;
mod markov_blanket;
mod measure;
mod moments;
pub mod mrmr;
mod numeric;
mod partition;
mod scorer;
mod set_criterion;
mod significance;
mod stopping;
mod svm;
mod vector;

pub use binning::Binning;
pub use information::mutual_information;
pub use markov_blanket::MarkovBlanket;
pub use measure::Guard;
pub use moments::{Spread, spreads};
pub use svm::SvmRfe;

/// What a backward elimination has done. It is valid, if short, when the work is interrupted.
#[derive(Clone, Debug, Default)]
pub struct Elimination {
    /// The features that each round removed.
    pub rounds: Vec<Vec<usize>>,
    /// The constants and identifiers that a guard found.
    pub useless: Vec<usize>,
    /// How many fits stopped short of their tolerance.
    pub unconverged: usize,
}
