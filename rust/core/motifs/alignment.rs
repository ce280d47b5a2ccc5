//! One site in each sequence, and what moving any of them would gain.
//!
//! Both objectives that the samplers climb are sums over the cells of the count matrix. With one
//! sequence taken out, the gain of each of its windows is therefore one matrix scan, and a move
//! changes one cell a column.

use rand::{Rng, RngExt};

use super::alphabet::Alphabet;
use super::matrix::{MAX_SCORE, ScoringMatrix};
use super::sequences::Sequences;
use crate::{Result, memory};

/// The widest motif that can be searched for. Wider ones would leave 16-bit scores too coarse.
pub const MAX_WIDTH: usize = 128;

/// The pseudocounts in each column of a reported matrix.
pub(super) const REPORTED_PSEUDOCOUNTS: f64 = 0.5;

/// Where each sequence's site starts, unless it has no window of known letters.
pub type Positions = Vec<Option<usize>>;

/// What a letter adds to the objective when it joins a column that holds it `count` times.
pub(super) struct Gains {
    size: usize,
    scores: Vec<i16>,
    pub(super) units_per_bit: f64,
}

impl Gains {
    /// Tabulates `gain(count, letter)`, in bits and rising with `count`, for up to `sites` sites.
    ///
    /// The unit is the finest that keeps the sum over `width` columns in the kernel's range.
    pub(super) fn new(
        alphabet: Alphabet,
        sites: usize,
        width: usize,
        gain: impl Fn(f64, usize) -> f64,
    ) -> Result<Self> {
        let size = alphabet.size();
        let cells = (sites + 1) * size;
        let bits = |cell: usize| gain((cell / size) as f64, cell % size);
        let extremes = (0..size).chain(cells - size..cells).map(|cell| bits(cell).abs());
        let units_per_bit = (MAX_SCORE as usize / width) as f64 / extremes.fold(1.0, f64::max);
        let mut scores = memory::reserved(cells, "the table of gains")?;
        scores.extend((0..cells).map(|cell| (bits(cell) * units_per_bit).round() as i16));
        Ok(Self { size, scores, units_per_bit })
    }
}

/// The state of a sampler, and the best state that it has visited.
pub(super) struct Alignment<'a> {
    sequences: &'a Sequences,
    gains: &'a Gains,
    /// Each cell's index in `gains`, which is `count * size + letter`.
    cells: Vec<usize>,
    matrix: ScoringMatrix,
    positions: Positions,
    best_positions: Positions,
    /// How far the objective is above that of the best state.
    lead: i64,
    rise: i64,
    /// The sequences that have moved since the best state, if they are few enough to list.
    moved: Vec<usize>,
}

impl<'a> Alignment<'a> {
    /// Starts with sites at `positions`, whose windows must hold no unknown letter.
    pub(super) fn new(
        sequences: &'a Sequences,
        width: usize,
        gains: &'a Gains,
        positions: Positions,
    ) -> Result<Self> {
        let alphabet = sequences.alphabet();
        let mut alignment = Self {
            sequences,
            gains,
            cells: (0..width).flat_map(|_| 0..alphabet.size()).collect(),
            matrix: ScoringMatrix::from_fn(alphabet, width, |_, letter| gains.scores[letter]),
            best_positions: memory::reserved(sequences.len(), "the alignment")?,
            lead: 0,
            rise: 0,
            moved: memory::reserved(sequences.len(), "the alignment")?,
            positions,
        };
        alignment.best_positions.extend(&alignment.positions);
        for index in 0..sequences.len() {
            if let Some(position) = alignment.positions[index] {
                alignment.count::<true>(index, position);
            }
        }
        Ok(alignment)
    }

    /// How far the objective is below that of the best state, and how far that is above the first.
    pub(super) fn deficit_and_rise(&self) -> (i64, i64) {
        (-self.lead, self.rise)
    }

    /// The gain of each letter at each position, with the lifted sequence left out.
    #[inline(always)]
    pub(super) fn matrix(&self) -> &ScoringMatrix {
        &self.matrix
    }

    /// Takes a sequence's site out of the counts and returns its position, if it has a site.
    #[inline(always)]
    pub(super) fn lift(&mut self, index: usize) -> Option<usize> {
        let position = self.positions[index]?;
        self.count::<false>(index, position);
        Some(position)
    }

    /// Puts a lifted site back at `position`, which improves the objective by `gain`.
    #[inline(always)]
    pub(super) fn place(&mut self, index: usize, position: usize, gain: i32) {
        self.count::<true>(index, position);
        if self.positions[index].replace(position) == Some(position) {
            return;
        }
        if self.moved.len() < self.positions.len() {
            self.moved.push(index);
        }
        self.lead += i64::from(gain);
        if self.lead > 0 {
            self.keep_as_best();
        }
    }

    /// Where each sequence's site was in the best state.
    pub(super) fn into_best_positions(self) -> Positions {
        self.best_positions
    }

    fn keep_as_best(&mut self) {
        if self.moved.len() == self.positions.len() {
            self.best_positions.copy_from_slice(&self.positions);
        } else {
            self.moved.iter().for_each(|&at| self.best_positions[at] = self.positions[at]);
        }
        self.moved.clear();
        self.rise += std::mem::take(&mut self.lead);
    }

    #[inline(always)]
    fn count<const ADD: bool>(&mut self, index: usize, position: usize) {
        let size = self.gains.size;
        let window = &self.sequences.padded(index)[position..][..self.matrix.width()];
        for (column, &code) in window.iter().enumerate() {
            let letter = usize::from(code);
            let cell = &mut self.cells[column * size + letter];
            *cell = if ADD { *cell + size } else { *cell - size };
            self.matrix.set(column, letter, self.gains.scores[*cell]);
        }
    }
}

/// The count of each letter at each position of the sites at `positions`, a row a position.
pub(super) fn count_letters(
    sequences: &Sequences,
    positions: &[Option<usize>],
    width: usize,
) -> Vec<f64> {
    let size = sequences.alphabet().size();
    let mut counts = vec![0.0; width * size];
    for (codes, position) in sequences.iter().zip(positions) {
        let window = position.map_or(&[][..], |position| &codes[position..][..width]);
        for (column, &code) in counts.chunks_exact_mut(size).zip(window) {
            column[usize::from(code)] += 1.0;
        }
    }
    counts
}

/// Letter probabilities from `counts`, with `pseudocounts` in all spread as `frequencies` are.
pub(super) fn smoothed(counts: &[f64], frequencies: &[f64], pseudocounts: f64) -> Vec<f64> {
    let row = |row: &[f64]| {
        let total = row.iter().sum::<f64>() + pseudocounts;
        let cells = row.iter().zip(frequencies);
        cells.map(|(count, p)| (count + pseudocounts * p) / total).collect::<Vec<_>>()
    };
    counts.chunks(frequencies.len()).flat_map(row).collect()
}

/// A site at random in each sequence.
pub(super) fn random_positions(
    sequences: &Sequences,
    width: usize,
    rng: &mut impl Rng,
) -> Result<Positions> {
    let mut positions = memory::reserved(sequences.len(), "the alignment")?;
    positions.extend(
        sequences.iter().map(|codes| random_window(codes, width, sequences.alphabet(), rng)),
    );
    Ok(positions)
}

/// One of the windows that hold no unknown letter, each as likely as the others.
fn random_window(
    codes: &[u8],
    width: usize,
    alphabet: Alphabet,
    rng: &mut impl Rng,
) -> Option<usize> {
    let is_known = |start: &usize| !codes[*start..][..width].contains(&alphabet.unknown());
    let windows = (codes.len() + 1).checked_sub(width).filter(|&windows| windows > 0)?;
    let mut draw = |count: usize| rng.random_range(0..count as u64) as usize;
    (0..4).map(|_| draw(windows)).find(is_known).or_else(|| {
        let known = (0..windows).filter(is_known).count();
        (0..windows).filter(is_known).nth(draw(known.max(1)))
    })
}
