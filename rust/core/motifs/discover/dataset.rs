//! The sequences under search, in chunks, with the background that their windows are scored against.
//!
//! A chunk is the unit of parallel work and of subsampling. Chunks depend on the input alone and
//! sums over them are taken in order, so results do not depend on the number of threads.

use std::ops::Range;

use super::composition::{Composition, Shrinkage};
use crate::motifs::alphabet::Alphabet;
use crate::motifs::background::Background;
use crate::motifs::sequences::{Sequences, Site};
use crate::{Result, Runtime, memory};

/// Scores count in this many units a bit.
pub const UNITS_PER_BIT: f64 = 32.0;
pub const NATS_PER_UNIT: f64 = std::f64::consts::LN_2 / UNITS_PER_BIT;

/// A chunk takes whole sequences until it has this many letters.
const CHUNK_LETTERS: usize = 1 << 14;

/// The spread of composition is estimated from about this many sequences and letters at most.
const SAMPLE_SEQUENCES: usize = 500;
const SAMPLE_LETTERS: usize = 250_000;

/// A letter's surplus is kept within this many bits, so that a window's fits in 16 bits.
const GREATEST_SURPLUS: f64 = 3.9;

/// The model of sequences without a motif.
#[derive(Clone, Debug)]
pub struct NullModel {
    pub markov: Background,
    shrinkage: Shrinkage,
    /// The plain letter frequencies that matrices are relative to.
    pub frequencies: Vec<f64>,
}

impl NullModel {
    pub fn untilted(markov: Background, both_strands: bool) -> Self {
        let frequencies = markov.frequencies(both_strands);
        Self { markov, shrinkage: Shrinkage::default(), frequencies }
    }

    /// Lets each sequence depart from the Markov model by as much as those of `data` do.
    pub fn tilted_to(self, data: &Dataset, runtime: &Runtime) -> Result<Self> {
        let stride = data.count.div_ceil(SAMPLE_SEQUENCES).max(data.letters() / SAMPLE_LETTERS);
        let all = data.chunks.iter().flat_map(|chunk| chunk.sequences.iter());
        let sample: Vec<_> = all.step_by(stride.clamp(1, data.count / 20 + 1)).collect();
        Ok(Self { shrinkage: Shrinkage::fit(&self.markov, &sample, runtime)?, ..self })
    }
}

/// Consecutive sequences of the input.
pub struct Chunk {
    /// The index in the input of the first sequence.
    pub first: usize,
    pub sequences: Sequences,
    /// For each offset in the codes, the surplus of the letters before it, modulo 2¹⁶.
    ///
    /// A letter's *surplus* is log2 of its probability under the null model over its plain
    /// frequency. A window's score against the null model is its matrix score less its surplus.
    pub surplus: Vec<i16>,
}

impl Chunk {
    /// Those of `sites`, which are in order, that lie in this chunk, with its own indexes.
    fn own_sites<'s>(&self, sites: &'s [Site]) -> impl Iterator<Item = Site> + use<'s> {
        let (first, end) = (self.first, self.first + self.sequences.len());
        let sites = &sites[sites.partition_point(|site| site.sequence < first)..];
        let own = sites.iter().take_while(move |site| site.sequence < end);
        own.map(move |&site| Site { sequence: site.sequence - first, ..site })
    }

    /// Returns the surplus of all the letters.
    fn set_null(&mut self, null: &NullModel, runtime: &Runtime) -> Result<i64> {
        /// Sums carry this many more bits than they are stored with, so rounding does not build up.
        const GUARD_BITS: u32 = 16;
        let mut log2_frequencies = [0.0; 32];
        log2_frequencies.iter_mut().zip(&null.frequencies).for_each(|(l, &p)| *l = libm::log2(p));
        if self.surplus.is_empty() {
            self.surplus = memory::zeroed(self.sequences.flat().len(), "the background")?;
        }
        let mut composition = Composition::new(&null.markov);
        let mut by_cell = vec![0; null.markov.probabilities().len()];
        let (size, mut sum) = (null.frequencies.len(), 0_i64);
        for (index, codes) in self.sequences.iter().enumerate() {
            composition.update(
                codes,
                null.shrinkage,
                runtime,
                |context, letter, log2_probability| {
                    let bits = log2_probability - log2_frequencies[letter];
                    let units = bits.clamp(-GREATEST_SURPLUS, GREATEST_SURPLUS) * UNITS_PER_BIT;
                    by_cell[context * size + letter] = (units * f64::from(1 << GUARD_BITS)) as i32;
                },
            )?;
            let span = self.sequences.span(index);
            self.surplus[span.start] = (sum >> GUARD_BITS) as i16;
            let sums = &mut self.surplus[span.start + 1..];
            null.markov.walk(codes, runtime, |at, cell| {
                sum += cell.map_or(0, |cell| i64::from(by_cell[cell]));
                sums[at] = (sum >> GUARD_BITS) as i16;
            })?;
        }
        Ok(sum >> GUARD_BITS)
    }
}

/// A working copy of the input, which can be masked.
pub struct Dataset {
    pub chunks: Vec<Chunk>,
    /// The number of sequences.
    pub count: usize,
    letters: usize,
}

impl Dataset {
    /// Copies `sequences`, which must not be empty. Call [`set_null`](Self::set_null) before scoring.
    pub fn new(sequences: &Sequences, runtime: &Runtime) -> Result<Self> {
        let mut firsts = vec![0];
        for index in 1..sequences.len() {
            let start = sequences.span(firsts[firsts.len() - 1]).start;
            if sequences.span(index).start - start >= CHUNK_LETTERS {
                firsts.push(index);
            }
        }
        firsts.push(sequences.len());
        let chunks = runtime.map(firsts.windows(2), 5e3, |bounds| {
            let codes: Vec<_> = (bounds[0]..bounds[1]).map(|index| sequences.get(index)).collect();
            let sequences = Sequences::from_codes(sequences.alphabet(), &codes)?;
            Ok(Chunk { first: bounds[0], sequences, surplus: Vec::new() })
        })?;
        Ok(Self { chunks, count: sequences.len(), letters: sequences.total_length() })
    }

    /// A copy of the sequences. Call [`set_null`](Self::set_null) before scoring it.
    pub fn copy(&self, runtime: &Runtime) -> Result<Self> {
        let chunks = runtime.map(&self.chunks, self.cost_a_chunk(0.2), |chunk| {
            let sequences = chunk.sequences.try_clone()?;
            Ok(Chunk { first: chunk.first, sequences, surplus: Vec::new() })
        })?;
        Ok(Self { chunks, ..*self })
    }

    /// Makes each long sequence several, which can then be sampled and shared between threads.
    pub fn cut(self, runtime: &Runtime) -> Result<Self> {
        let whole = || self.chunks.iter().flat_map(|chunk| chunk.sequences.iter());
        if whole().all(|codes| codes.len() <= CHUNK_LETTERS) {
            return Ok(self);
        }
        let pieces: Vec<_> = whole().flat_map(|codes| codes.chunks(CHUNK_LETTERS)).collect();
        Self::new(&Sequences::from_codes(self.alphabet(), &pieces)?, runtime)
    }

    pub fn alphabet(&self) -> Alphabet {
        self.chunks[0].sequences.alphabet()
    }

    /// The number of letters, masked ones included.
    pub fn letters(&self) -> usize {
        self.letters
    }

    /// The indexes of the sequences that have no window of `width` known letters.
    pub fn without_windows(&self, width: usize, runtime: &Runtime) -> Result<Vec<usize>> {
        let parts = runtime.map(&self.chunks, self.cost_a_chunk(0.1), |chunk| {
            let all = 0..chunk.sequences.len();
            let lacking = all.filter(|&index| !chunk.sequences.has_window(index, width));
            Ok(lacking.map(|index| chunk.first + index).collect::<Vec<_>>())
        })?;
        Ok(parts.concat())
    }

    /// The cost of work on an average chunk, given its cost a letter.
    pub fn cost_a_chunk(&self, cost_a_letter: f64) -> f64 {
        cost_a_letter * self.letters() as f64 / self.chunks.len() as f64
    }

    pub fn fit_markov(&self, order: Option<usize>, runtime: &Runtime) -> Result<Background> {
        let parts: Vec<_> = self.chunks.iter().map(|chunk| &chunk.sequences).collect();
        Background::fit(&parts, order, runtime)
    }

    /// Has windows scored against `null` from now on.
    ///
    /// Returns its log-likelihood, in nats, less that of its plain frequencies.
    pub fn set_null(&mut self, null: &NullModel, runtime: &Runtime) -> Result<f64> {
        let cost = self.cost_a_chunk(4.0);
        let sums = runtime.map(&mut self.chunks, cost, |chunk| chunk.set_null(null, runtime))?;
        Ok(sums.iter().sum::<i64>() as f64 * NATS_PER_UNIT)
    }

    /// Hides part of a sequence, given its index in the input.
    pub fn mask(&mut self, sequence: usize, positions: Range<usize>) {
        let unknown = self.alphabet().unknown();
        let index = self.chunks.partition_point(|chunk| chunk.first <= sequence) - 1;
        let chunk = &mut self.chunks[index];
        chunk.sequences.get_mut(sequence - chunk.first)[positions].fill(unknown);
    }

    /// Hides these sites, which are in the order of their sequences.
    pub fn mask_sites(&mut self, sites: &[Site], width: usize, runtime: &Runtime) -> Result<()> {
        let (unknown, cost) = (self.alphabet().unknown(), self.cost_a_chunk(0.1));
        let mask = |chunk: &mut Chunk| {
            for site in chunk.own_sites(sites) {
                chunk.sequences.get_mut(site.sequence)[site.start..][..width].fill(unknown);
            }
            Ok(())
        };
        runtime.map(&mut self.chunks, cost, mask).map(drop)
    }

    /// The count of each letter at each position of these sites, which are in order.
    pub fn count_letters(
        &self,
        sites: &[Site],
        width: usize,
        runtime: &Runtime,
    ) -> Result<Vec<f64>> {
        let size = self.alphabet().size();
        let parts = runtime.map(&self.chunks, self.cost_a_chunk(0.2), |chunk| {
            let mut counts = vec![0_u32; width * size];
            for site in chunk.own_sites(sites) {
                for (position, code) in chunk.sequences.site_codes(site, width).enumerate() {
                    counts[position * size + usize::from(code)] += 1;
                }
            }
            Ok(counts)
        })?;
        Ok((0..width * size)
            .map(|cell| parts.iter().map(|part| f64::from(part[cell])).sum())
            .collect())
    }
}
