//! Filters: selection from statistics of the table, with no classifier in the loop, and SVM-RFE.
//!
//! They follow chapter 2 of O. Petrocheilos, "Feature selection for classification", MSc thesis,
//! University of Ioannina, 2009, whose equation numbers the comments use.
//!
//! Two [`Measure`](measure::Measure)s say how a feature relates to the target and to another
//! feature: mutual information between binned columns, and F statistics with correlations. The
//! [`mrmr`] criteria are written once over both.

mod aligned;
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
mod sums;
mod svm;
mod vector;

pub use binning::Binning;
pub use information::mutual_information;
pub use markov_blanket::MarkovBlanket;
pub use measure::Guard;
pub use moments::{Spread, spreads};
pub use svm::SvmRfe;

use super::table::{Layout, Table};

/// What a backward elimination has done. It is valid, if short, when the work is interrupted.
#[derive(Clone, Debug, Default)]
pub struct Elimination {
    /// The features that each round removed.
    pub rounds: Vec<Vec<usize>>,
    /// The constants that were found, and under a guard the identifiers.
    pub useless: Vec<usize>,
    /// How many fits stopped short of their tolerance.
    pub unconverged: usize,
}

/// Roughly the nanoseconds that reading a table into a measure takes.
fn reading_cost(table: &Table) -> f64 {
    let cost = |columns: std::ops::Range<usize>| {
        let block = table.locate(columns.start).0;
        let rows = table.row_count() / if block.cells.are_bytes() { 3 } else { 1 };
        match block.layout {
            Layout::Dense { .. } => columns.len() * (rows + 100),
            Layout::Sparse { rows, .. } => columns.len() * 200 + 10 * rows.len(),
        }
    };
    table.strips(|block| block.width).into_iter().map(cost).sum::<usize>() as f64
}
