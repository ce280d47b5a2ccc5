//! The expected letter counts of a motif's sites and of the positions beside them.

use super::dataset::{Chunk, Dataset};
use super::posterior::{Hit, Scorer, Scratch, Totals, expected_sites};
use crate::motifs::alphabet::{Strand, complement};
use crate::{Result, Runtime};

/// Hits are summed in single precision, this many at a time.
const BATCH: usize = 1 << 13;

/// Sums over hits, each weighted by its probability.
pub struct Tally {
    size: usize,
    /// The number of columns on each side of the motif.
    pub margin: usize,
    pub sites: f64,
    pub totals: Totals,
    /// A row for each column: a count for each letter, then the letters' surplus.
    rows: Vec<f64>,
}

/// The sums over one strand's hits in a batch, as the forward strand reads them.
#[derive(Default)]
struct Batch {
    counts: Vec<[f32; 32]>,
    surplus: Vec<f32>,
}

impl Tally {
    /// Tallies the hits in every `stride`-th chunk. Without a margin it leaves out the surplus.
    pub fn new(
        scorer: &Scorer,
        data: &Dataset,
        stride: usize,
        margin: usize,
        runtime: &Runtime,
    ) -> Result<Self> {
        let size = data.alphabet().size();
        let (chunks, cost) = (data.chunks.iter().step_by(stride), data.cost_a_chunk(0.7));
        let new_scratch = <(Scratch, [Batch; 2])>::default;
        let parts = runtime.map_with(chunks, cost, new_scratch, |(scratch, batches), chunk| {
            let totals = scorer.score(chunk, scratch, runtime)?;
            let rows = vec![0.0; (scorer.width() + 2 * margin) * (size + 1)];
            let mut tally = Self { size, margin, sites: 0.0, totals, rows };
            for (index, hits) in scratch.hits.chunks(BATCH).enumerate() {
                if index % 16 == 15 {
                    runtime.check()?;
                }
                tally.count(hits, chunk, &mut batches[..scorer.matrices.len()]);
            }
            Ok(tally)
        })?;
        Ok(parts.into_iter().reduce(Self::plus).expect("there is a chunk"))
    }

    /// Each column's letter counts, and the sum of those letters' surplus.
    pub fn columns(&self) -> impl ExactSizeIterator<Item = (&[f64], f64)> {
        self.rows.chunks_exact(self.size + 1).map(|row| (&row[..self.size], row[self.size]))
    }

    /// Adds hits, by way of a batch for each strand.
    fn count(&mut self, hits: &[Hit], chunk: &Chunk, batches: &mut [Batch]) {
        let (size, columns) = (self.size, self.rows.len() / (self.size + 1));
        batches.iter_mut().for_each(|batch| batch.clear(columns));
        for hit in hits {
            batches[usize::from(hit.strand == Strand::Reverse)].add(hit, chunk, self.margin);
        }
        self.sites += expected_sites(hits);
        for (column, row) in self.rows.chunks_exact_mut(size + 1).enumerate() {
            let (forward, facing) = (&batches[0], columns - 1 - column);
            row.iter_mut().zip(&forward.counts[column][..size]).for_each(|(a, &b)| *a += b as f64);
            row[size] += f64::from(forward.surplus[column]);
            if let Some(reverse) = batches.get(1) {
                for (base, &count) in (0..4).zip(&reverse.counts[facing]) {
                    row[usize::from(complement(base))] += f64::from(count);
                }
                row[size] += f64::from(reverse.surplus[facing]);
            }
        }
    }

    fn plus(mut self, other: Self) -> Self {
        self.sites += other.sites;
        self.totals += other.totals;
        self.rows.iter_mut().zip(&other.rows).for_each(|(sum, value)| *sum += value);
        self
    }
}

impl Batch {
    fn clear(&mut self, columns: usize) {
        self.counts.clear();
        self.counts.resize(columns, [0.0; 32]);
        self.surplus.clear();
        self.surplus.resize(columns, 0.0);
    }

    #[inline(always)]
    fn add(&mut self, hit: &Hit, chunk: &Chunk, margin: usize) {
        let span = chunk.sequences.span(hit.sequence as usize);
        let (before, probability) = (margin.min(hit.start as usize), hit.probability);
        let (first_column, start) = (margin - before, span.start + hit.start as usize - before);
        let codes = &chunk.sequences.flat()[start..span.end];
        for (counts, &code) in self.counts[first_column..].iter_mut().zip(codes) {
            counts[usize::from(code % 32)] += probability;
        }
        if margin > 0 {
            let sums = chunk.surplus[start..].iter().zip(&chunk.surplus[start + 1..=span.end]);
            for (total, (&before, &after)) in self.surplus[first_column..].iter_mut().zip(sums) {
                *total += probability * f32::from(after.wrapping_sub(before));
            }
        }
    }
}
