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
    pub shrinkage: Shrinkage,
    /// The plain letter frequencies that matrices are relative to.
    pub frequencies: Vec<f64>,
}

impl NullModel {
    /// Adapts `markov` to the spread of composition in `data`.
    pub fn new(
        markov: Background,
        data: &Dataset,
        both_strands: bool,
        runtime: &Runtime,
    ) -> Result<Self> {
        let count: usize = data.chunks.iter().map(|chunk| chunk.sequences.len()).sum();
        let stride = count.div_ceil(SAMPLE_SEQUENCES).max(data.letters() / SAMPLE_LETTERS);
        let sample: Vec<_> = data.sequences().step_by(stride.clamp(1, count / 20 + 1)).collect();
        let shrinkage = Shrinkage::fit(&markov, &sample, runtime)?;
        Ok(Self { frequencies: markov.frequencies(both_strands), markov, shrinkage })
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
    /// The surplus of the letters at these offsets.
    #[inline(always)]
    pub fn surplus_of(&self, offsets: Range<usize>) -> i16 {
        self.surplus[offsets.end].wrapping_sub(self.surplus[offsets.start])
    }

    fn set_null(&mut self, null: &NullModel, runtime: &Runtime) -> Result<()> {
        /// Sums carry this many more bits than they are stored with, so rounding does not build up.
        const GUARD_BITS: u32 = 16;
        let mut log2_frequencies = [0.0; 32];
        log2_frequencies.iter_mut().zip(&null.frequencies).for_each(|(l, &p)| *l = libm::log2(p));
        if self.surplus.is_empty() {
            self.surplus = memory::zeroed(self.sequences.flat().len(), "the background")?;
        }
        let mut composition = Composition::new(&null.markov);
        for (index, codes) in self.sequences.iter().enumerate() {
            let logs = composition.log2_probabilities(codes, null.shrinkage, runtime)?;
            let sums = &mut self.surplus[self.sequences.span(index).start + 1..];
            let mut sum = 0_i32;
            null.markov.walk(codes, runtime, |at, cell| {
                let plain = log2_frequencies[usize::from(codes[at] % 32)];
                let bits = cell.map_or(0.0, |cell| logs[cell] - plain);
                let bits = bits.clamp(-GREATEST_SURPLUS, GREATEST_SURPLUS);
                sum = sum.wrapping_add((bits * UNITS_PER_BIT * f64::from(1 << GUARD_BITS)) as i32);
                sums[at] = (sum >> GUARD_BITS) as i16;
            })?;
        }
        Ok(())
    }
}

/// A working copy of the input, which can be masked and shuffled.
pub struct Dataset {
    pub chunks: Vec<Chunk>,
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
        Ok(Self { chunks })
    }

    /// A copy of the sequences. Call [`set_null`](Self::set_null) before scoring it.
    pub fn copy(&self, runtime: &Runtime) -> Result<Self> {
        let chunks = runtime.map(&self.chunks, self.cost_a_chunk(0.2), |chunk| {
            let sequences = chunk.sequences.try_clone()?;
            Ok(Chunk { first: chunk.first, sequences, surplus: Vec::new() })
        })?;
        Ok(Self { chunks })
    }

    pub fn alphabet(&self) -> Alphabet {
        self.chunks[0].sequences.alphabet()
    }

    /// The number of letters, masked ones included.
    pub fn letters(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.sequences.total_length()).sum()
    }

    /// The number of sequences, and about how many windows they have.
    pub fn size(&self, both_strands: bool) -> (f64, f64) {
        let sequences: usize = self.chunks.iter().map(|chunk| chunk.sequences.len()).sum();
        (sequences as f64, (self.letters() << usize::from(both_strands)) as f64)
    }

    pub fn sequences(&self) -> impl Iterator<Item = &[u8]> {
        self.chunks.iter().flat_map(|chunk| chunk.sequences.iter())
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
    pub fn set_null(&mut self, null: &NullModel, runtime: &Runtime) -> Result<()> {
        let cost = self.cost_a_chunk(4.0);
        runtime.map(&mut self.chunks, cost, |chunk| chunk.set_null(null, runtime)).map(drop)
    }

    /// Hides part of a sequence, given its index in the input.
    pub fn mask(&mut self, sequence: usize, positions: Range<usize>) {
        let (index, unknown) = (self.chunk_of(sequence), self.alphabet().unknown());
        let chunk = &mut self.chunks[index];
        chunk.sequences.get_mut(sequence - chunk.first)[positions].fill(unknown);
    }

    pub fn mask_sites(&mut self, sites: &[Site], width: usize) {
        sites.iter().for_each(|site| self.mask(site.sequence, site.start..site.start + width));
    }

    /// The count of each letter at each position of these sites.
    pub fn count_letters(&self, sites: &[Site], width: usize) -> Vec<f64> {
        let size = self.alphabet().size();
        let mut counts = vec![0.0; width * size];
        for &site in sites {
            let chunk = &self.chunks[self.chunk_of(site.sequence)];
            let site = Site { sequence: site.sequence - chunk.first, ..site };
            for (column, code) in
                counts.chunks_mut(size).zip(chunk.sequences.site_codes(site, width))
            {
                column[usize::from(code)] += 1.0;
            }
        }
        counts
    }

    fn chunk_of(&self, sequence: usize) -> usize {
        self.chunks.partition_point(|chunk| chunk.first <= sequence) - 1
    }
}
