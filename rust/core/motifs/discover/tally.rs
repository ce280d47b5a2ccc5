//! The expected letter counts of a motif's sites and of the positions beside them.

use super::dataset::{Chunk, Dataset};
use super::posterior::{Hit, Scorer, Scratch, Totals};
use crate::motifs::alphabet::Strand;
use crate::{Result, Runtime};

/// Sums over hits, each weighted by its probability.
pub struct Tally {
    size: usize,
    /// The number of columns on each side of the motif.
    pub margin: usize,
    pub sites: f64,
    pub totals: Totals,
    /// A row for each column: a count for each code, then the letters' surplus.
    rows: Vec<f64>,
}

impl Tally {
    /// Tallies the hits in every `stride`-th chunk.
    pub fn new(
        scorer: &Scorer,
        data: &Dataset,
        stride: usize,
        margin: usize,
        runtime: &Runtime,
    ) -> Result<Self> {
        let (size, width) = (data.alphabet().size(), scorer.width());
        let empty = || {
            let rows = vec![0.0; (width + 2 * margin) * (size + 2)];
            Self { size, margin, sites: 0.0, totals: Totals::default(), rows }
        };
        let chunks = data.chunks.iter().step_by(stride);
        let cost = data.cost_a_chunk(1.5);
        let parts = runtime.map_with(chunks, cost, Scratch::default, |scratch, chunk| {
            let (mut forward, mut reverse) = (empty(), empty());
            forward.totals = scorer.score(chunk, scratch, runtime)?;
            for (index, hits) in scratch.hits.chunks(1 << 16).enumerate() {
                if index > 0 {
                    runtime.check()?;
                }
                for hit in hits {
                    let tally =
                        if hit.strand == Strand::Forward { &mut forward } else { &mut reverse };
                    tally.count(chunk, hit, width);
                }
            }
            if reverse.sites > 0.0 {
                reverse.reverse_complement();
                forward.add(&reverse);
            }
            Ok(forward)
        })?;
        let mut sum = empty();
        parts.iter().for_each(|part| sum.add(part));
        Ok(sum)
    }

    /// Each column's letter counts, and the sum of those letters' surplus.
    pub fn columns(&self) -> impl Iterator<Item = (&[f64], f64)> {
        self.rows.chunks_exact(self.size + 2).map(|row| (&row[..self.size], row[self.size + 1]))
    }

    /// Adds a hit as the forward strand reads it.
    #[inline]
    fn count(&mut self, chunk: &Chunk, hit: &Hit, width: usize) {
        let span = chunk.sequences.span(hit.sequence as usize);
        let start = span.start + hit.start as usize;
        let before = self.margin.min(hit.start as usize);
        let offsets = start - before..span.end.min(start + width + self.margin);
        let rows =
            self.rows[(self.margin - before) * (self.size + 2)..].chunks_exact_mut(self.size + 2);
        let codes = &chunk.sequences.flat()[offsets.clone()];
        if self.margin == 0 {
            rows.zip(codes).for_each(|(row, &code)| row[usize::from(code)] += hit.probability);
        } else {
            for ((row, &code), sums) in
                rows.zip(codes).zip(chunk.surplus[offsets.start..].windows(2))
            {
                row[usize::from(code)] += hit.probability;
                row[self.size + 1] += hit.probability * f64::from(sums[1].wrapping_sub(sums[0]));
            }
        }
        self.sites += hit.probability;
    }

    fn reverse_complement(&mut self) {
        let rows = self.rows.rchunks_exact(self.size + 2);
        self.rows = rows.flat_map(|row| [3, 2, 1, 0, 4, 5].map(|code| row[code])).collect();
    }

    fn add(&mut self, other: &Self) {
        self.sites += other.sites;
        self.totals += other.totals;
        self.rows.iter_mut().zip(&other.rows).for_each(|(sum, value)| *sum += value);
    }
}
