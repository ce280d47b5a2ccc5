//! What stays the same throughout the search for one motif.

use std::ops::RangeInclusive;

use super::prior::Prior;
use super::{Options, SiteModel};
use crate::Runtime;
use crate::motifs::alphabet::Alphabet;

pub struct Problem<'a> {
    pub alphabet: Alphabet,
    pub both_strands: bool,
    pub site_model: SiteModel,
    pub widths: RangeInclusive<usize>,
    /// The plain letter frequencies that matrices are relative to.
    pub frequencies: Vec<f64>,
    pub prior: Prior,
    pub runtime: &'a Runtime,
}

impl<'a> Problem<'a> {
    pub fn new(
        alphabet: Alphabet,
        options: &Options,
        frequencies: &[f64],
        runtime: &'a Runtime,
    ) -> Self {
        Self {
            alphabet,
            both_strands: options.both_strands,
            site_model: options.site_model,
            widths: options.widths.clone(),
            frequencies: frequencies.to_vec(),
            prior: Prior::new(alphabet, frequencies),
            runtime,
        }
    }

    /// The allowed width nearest to `width`.
    pub fn allowed_width(&self, width: usize) -> usize {
        width.clamp(*self.widths.start(), *self.widths.end())
    }
}
