//! One site in each sequence, and what moving any of them would gain.
//!
//! Both objectives that the samplers climb are sums over the cells of the count matrix. With one
//! sequence taken out, the gain of each of its windows is therefore one matrix scan, and a move
//! changes one cell a column.

use rand::{Rng, RngExt};

use super::alphabet::Alphabet;
use super::sequences::Sequences;
use crate::{Result, memory};

/// The widest motif that can be searched for. Wider ones would leave 16-bit scores too coarse.
pub const MAX_WIDTH: usize = 128;

/// The pseudocounts in each column of a reported matrix.
pub(super) const REPORTED_PSEUDOCOUNTS: f64 = 0.5;

/// Where each sequence's site starts, unless it has no window of known letters.
pub type Positions = Vec<Option<usize>>;

/// The state of a sampler, and the best state that it has visited.
///
/// The sampler keeps the matrix of gains in the layout that its kernel needs. Each change is passed
/// to it as `set(column, letter, gain)`.
pub(super) struct Alignment<'a, Gain> {
    sequences: &'a Sequences,
    /// At `count * size + letter`, what a letter adds to the objective when it joins a column that
    /// holds it `count` times.
    gains: &'a [Gain],
    /// For each column, each letter's present index in `gains`.
    cells: Vec<[u32; 32]>,
    positions: Positions,
    best_positions: Positions,
    /// The gain of the site that was last lifted.
    lifted_gain: i32,
    /// How far the objective is above that of the best state, and how far that is above the first.
    lead: i64,
    rise: i64,
    /// The sequences that have had a turn since the best state, if they are few enough to list.
    turns: Vec<usize>,
}

impl<'a, Gain: Copy + Into<i32>> Alignment<'a, Gain> {
    /// Starts with sites at `positions`, whose windows must hold no unknown letter.
    pub(super) fn new(
        sequences: &'a Sequences,
        width: usize,
        gains: &'a [Gain],
        positions: Positions,
        mut set: impl FnMut(usize, usize, Gain),
    ) -> Result<Self> {
        let mut alignment = Self {
            sequences,
            gains,
            cells: vec![std::array::from_fn(|letter| letter as u32); width],
            best_positions: memory::reserved(sequences.len(), "the alignment")?,
            lifted_gain: 0,
            lead: 0,
            rise: 0,
            turns: memory::reserved(sequences.len(), "the alignment")?,
            positions,
        };
        alignment.best_positions.extend(&alignment.positions);
        for column in 0..width {
            (0..sequences.alphabet().size()).for_each(|letter| set(column, letter, gains[letter]));
        }
        for index in 0..sequences.len() {
            if let Some(position) = alignment.positions[index] {
                alignment.count::<true>(index, position, &mut set);
            }
        }
        Ok(alignment)
    }

    /// How far the objective is above that of the first state: now, and in the best state.
    pub(super) fn height_and_peak(&self) -> (i64, i64) {
        (self.rise + self.lead, self.rise)
    }

    /// Takes a sequence's site out of the counts and returns its position, if it has a site.
    #[inline(always)]
    pub(super) fn lift(
        &mut self,
        index: usize,
        set: impl FnMut(usize, usize, Gain),
    ) -> Option<usize> {
        let position = self.positions[index]?;
        self.lifted_gain = self.count::<false>(index, position, set);
        Some(position)
    }

    /// Puts the lifted site back at `position`. `bonus` is what the move gains beyond the matrix.
    #[inline(always)]
    pub(super) fn place(
        &mut self,
        index: usize,
        position: usize,
        bonus: i32,
        set: impl FnMut(usize, usize, Gain),
    ) {
        self.lead += i64::from(self.count::<true>(index, position, set) - self.lifted_gain + bonus);
        self.positions[index] = Some(position);
        if self.turns.len() < self.positions.len() {
            self.turns.push(index);
        }
        if self.lead > 0 {
            self.keep_as_best();
        }
    }

    /// Where each sequence's site was in the best state.
    pub(super) fn into_best_positions(self) -> Positions {
        self.best_positions
    }

    fn keep_as_best(&mut self) {
        if self.turns.len() == self.positions.len() {
            self.best_positions.copy_from_slice(&self.positions);
        } else {
            self.turns.iter().for_each(|&at| self.best_positions[at] = self.positions[at]);
        }
        self.turns.clear();
        self.rise += std::mem::take(&mut self.lead);
    }

    /// Adds a site to the counts or takes it out. Returns its gain, given all the other sites.
    #[inline(always)]
    fn count<const ADD: bool>(
        &mut self,
        index: usize,
        position: usize,
        mut set: impl FnMut(usize, usize, Gain),
    ) -> i32 {
        let (gains, size) = (self.gains, self.sequences.alphabet().size() as u32);
        let window = &self.sequences.padded(index)[position..];
        let mut total = 0;
        for (column, (cells, &code)) in self.cells.iter_mut().zip(window).enumerate() {
            let letter = usize::from(code % 32);
            let before = cells[letter];
            let after = if ADD { before + size } else { before - size };
            let gain = gains[after as usize];
            total += if ADD { gains[before as usize] } else { gain }.into();
            cells[letter] = after;
            set(column, letter, gain);
        }
        total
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
