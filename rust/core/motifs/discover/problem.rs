//! What stays the same throughout the search for one motif.

use std::ops::RangeInclusive;

use super::prior::Prior;
use super::{Options, SiteModel};
use crate::Runtime;
use crate::motifs::alphabet::Alphabet;

/// How hard it is for a column to join a motif, and for a window to become one of its sites.
#[derive(Clone, Copy, Debug)]
pub struct Strictness {
    /// The evidence, in nats, that a column must bring: `toll + toll_a_site * sites`. With many
    /// sites, the faintest bias beside a motif is significant.
    pub toll: f64,
    pub toll_a_site: f64,
    /// Edges are placed for the most evidence over this power of the width. Related proteins are
    /// alike well beyond their motifs.
    pub width_power: f64,
    /// How much of each count is taken to be a window's own, and left out when it is scored.
    /// Otherwise a chance match would vouch for itself.
    pub own_count: f64,
}

impl Strictness {
    /// The part of a count that comes from other windows.
    pub fn of_others(self, count: f64) -> f64 {
        count * count / (count + self.own_count)
    }
}

#[derive(Clone)]
pub struct Problem<'a> {
    pub alphabet: Alphabet,
    pub both_strands: bool,
    pub site_model: SiteModel,
    pub widths: RangeInclusive<usize>,
    /// The plain letter frequencies that matrices are relative to.
    pub frequencies: Vec<f64>,
    pub prior: Prior,
    pub strictness: Strictness,
    pub runtime: &'a Runtime,
}

impl<'a> Problem<'a> {
    pub fn new(
        alphabet: Alphabet,
        options: &Options,
        frequencies: &[f64],
        runtime: &'a Runtime,
    ) -> Self {
        let toll_a_site = if alphabet.is_nucleic() { 0.01 } else { 0.04 };
        Self {
            alphabet,
            both_strands: options.both_strands,
            site_model: options.site_model,
            widths: options.widths.clone(),
            frequencies: frequencies.to_vec(),
            prior: Prior::new(alphabet, frequencies),
            strictness: Strictness { toll: 0.0, toll_a_site, width_power: 0.0, own_count: 0.5 },
            runtime,
        }
    }

    /// The same problem, for the last fit of a motif that is known to be real.
    ///
    /// The search is after evidence. This fit is after clean edges and sites, so it is stricter.
    pub fn for_polishing(self) -> Self {
        let strictness = match self.alphabet.is_nucleic() {
            true => Strictness { toll: 0.7, toll_a_site: 0.04, width_power: 0.0, own_count: 1.25 },
            false => Strictness { toll: 0.2, toll_a_site: 0.2, width_power: 0.33, own_count: 0.5 },
        };
        Self { strictness, ..self }
    }

    /// The allowed width nearest to `width`.
    pub fn allowed_width(&self, width: usize) -> usize {
        width.clamp(*self.widths.start(), *self.widths.end())
    }
}
