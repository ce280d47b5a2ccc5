//! A set of sequences as codes in one buffer.
//!
//! Sequence `i` of the input is sequence `i` here, however short or masked it is. Gaps are taken
//! out, so positions count residues; [`Sequences::input_position`] leads back to the text. An
//! unknown code follows every sequence, so no site can span two of them.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*, u8x64};
use fearless_simd_macros::simd;

use super::alphabet::{Alphabet, FOREIGN, GAP, Strand};
use crate::{Result, Runtime, ensure, invalid, memory};

/// The most letters that one call takes.
pub const MAX_LETTERS: usize = 4_000_000_000;

/// Unknown codes after the last sequence, for vector loads that run past its end.
pub const PADDING: usize = 256;

/// Letters translated at a time, and the nanoseconds that each takes.
const PIECE: usize = 1 << 16;
const LETTER_COST: f64 = 0.1;

/// Where a motif occurs. `start` is the leftmost residue on the forward strand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site {
    pub sequence: usize,
    pub start: usize,
    pub strand: Strand,
}

/// Encoded sequences.
///
/// ```
/// use spinsift::motifs::{alphabet::Alphabet, sequences::Sequences};
/// let runtime = spinsift::Runtime::new(1);
/// let sequences = Sequences::encode(&["ac-GN", ""], Alphabet::Dna, false, &runtime)?;
/// assert_eq!(sequences.get(0), [0, 1, 2, 4]);
/// assert_eq!(sequences.input_position(0, 2), 3);
/// # Ok::<(), spinsift::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Sequences {
    alphabet: Alphabet,
    codes: Vec<u8>,
    /// Where each sequence starts in `codes`, and where one more would.
    starts: Vec<usize>,
    gaps: Vec<GapRun>,
}

/// Gaps in a row in the input text.
#[derive(Clone, Copy, Debug)]
struct GapRun {
    /// Where the code after them lies in the buffer.
    offset: usize,
    /// These gaps and the earlier ones of their sequence.
    gaps_so_far: usize,
}

impl Sequences {
    /// Encodes text of either case. `mask_lowercase` makes lower-case letters unknown.
    pub fn encode<T: AsRef<[u8]> + Sync>(
        texts: &[T],
        alphabet: Alphabet,
        mask_lowercase: bool,
        runtime: &Runtime,
    ) -> Result<Self> {
        let starts = starts_of(texts)?;
        let mut codes = memory::zeroed(starts[texts.len()] + PADDING, "the sequences")?;
        let table = alphabet.codes(mask_lowercase);
        let pieces = codes.chunks_mut(PIECE).enumerate();
        let plain = runtime.map(pieces, PIECE as f64 * LETTER_COST, |(number, piece)| {
            lay_out(texts, &starts, number * PIECE, piece);
            Ok(dispatch!(runtime.simd(), simd => translate(simd, piece, &table)))
        })?;
        let mut sequences = Self { alphabet, codes, starts, gaps: Vec::new() };
        if plain.contains(&false) {
            sequences.close_gaps(texts, runtime)?;
        }
        Ok(sequences)
    }

    /// Gathers sequences that are already codes, such as a subset or a shuffle of others.
    pub fn from_codes<T: AsRef<[u8]>>(alphabet: Alphabet, sequences: &[T]) -> Result<Self> {
        let starts = starts_of(sequences)?;
        let mut codes = memory::reserved(starts[sequences.len()] + PADDING, "the sequences")?;
        for sequence in sequences {
            codes.extend_from_slice(sequence.as_ref());
            codes.push(alphabet.unknown());
        }
        codes.extend([alphabet.unknown(); PADDING]);
        Ok(Self { alphabet, codes, starts, gaps: Vec::new() })
    }

    /// A copy, or an error where `clone` would abort for want of memory.
    pub fn try_clone(&self) -> Result<Self> {
        Ok(Self {
            alphabet: self.alphabet,
            codes: copied(&self.codes)?,
            starts: copied(&self.starts)?,
            gaps: copied(&self.gaps)?,
        })
    }

    pub fn alphabet(&self) -> Alphabet {
        self.alphabet
    }

    /// The number of sequences.
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of residues, unknown ones included.
    pub fn total_length(&self) -> usize {
        self.starts[self.len()] - self.len()
    }

    /// The codes of one sequence.
    #[inline]
    pub fn get(&self, index: usize) -> &[u8] {
        &self.codes[self.span(index)]
    }

    /// The codes of one sequence, to mask or shuffle.
    pub fn get_mut(&mut self, index: usize) -> &mut [u8] {
        let span = self.span(index);
        &mut self.codes[span]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        (0..self.len()).map(|index| self.get(index))
    }

    /// The codes from the start of one sequence to the end of the buffer, for the scoring kernel.
    #[inline]
    pub fn padded(&self, index: usize) -> &[u8] {
        &self.codes[self.starts[index]..]
    }

    /// The whole buffer: each sequence and its separator, then [`PADDING`].
    pub fn flat(&self) -> &[u8] {
        &self.codes
    }

    /// Where a sequence lies in [`flat`](Self::flat).
    #[inline]
    pub fn span(&self, index: usize) -> Range<usize> {
        self.starts[index]..self.starts[index + 1] - 1
    }

    /// The sequence that an offset in [`flat`](Self::flat) belongs to, and the position in it.
    pub fn locate(&self, offset: usize) -> (usize, usize) {
        let index = self.starts.partition_point(|&start| start <= offset) - 1;
        (index, offset - self.starts[index])
    }

    /// The number of windows of `width` in a sequence, with or without unknown codes.
    #[inline]
    pub fn window_count(&self, index: usize, width: usize) -> usize {
        (self.span(index).len() + 1).saturating_sub(width)
    }

    /// The codes of a site, as its strand reads them.
    #[inline]
    pub fn site_codes(&self, site: Site, width: usize) -> impl ExactSizeIterator<Item = u8> {
        site.strand.read(&self.get(site.sequence)[site.start..site.start + width])
    }

    /// The stretches of a sequence between its unknown codes.
    #[inline]
    pub fn known_runs(&self, index: usize) -> impl Iterator<Item = Range<usize>> {
        let (codes, unknown, mut end) = (self.get(index), self.alphabet.unknown(), 0);
        std::iter::from_fn(move || {
            let start = end + codes[end..].iter().position(|&code| code != unknown)?;
            end = memchr::memchr(unknown, &codes[start..]).map_or(codes.len(), |run| start + run);
            Some(start..end)
        })
    }

    /// Whether a sequence has `width` known letters in a row. Those that do not are skipped.
    pub fn has_window(&self, index: usize, width: usize) -> bool {
        self.known_runs(index).any(|run| run.len() >= width)
    }

    /// Masks all but the central `length` residues of every sequence. Positions do not change.
    pub fn keep_center(&mut self, length: usize) {
        let unknown = self.alphabet.unknown();
        for index in 0..self.len() {
            let codes = self.get_mut(index);
            let start = codes.len().saturating_sub(length) / 2;
            let end = start + length.min(codes.len());
            codes[..start].fill(unknown);
            codes[end..].fill(unknown);
        }
    }

    /// The position in the input text, gaps included, of a sequence's residue.
    #[inline]
    pub fn input_position(&self, index: usize, position: usize) -> usize {
        let (runs, offset) = (self.gaps_of(index), self.starts[index] + position);
        let passed = runs.partition_point(|run| run.offset <= offset);
        position + runs[..passed].last().map_or(0, |run| run.gaps_so_far)
    }

    /// How many gaps a sequence's input text has before a position in it.
    pub fn gaps_before(&self, index: usize, input_position: usize) -> usize {
        let (runs, start) = (self.gaps_of(index), self.starts[index]);
        let next =
            runs.partition_point(|run| run.offset - start + run.gaps_so_far <= input_position);
        let passed = runs[..next].last().map_or(0, |run| run.gaps_so_far);
        let entered =
            runs.get(next).map_or(0, |run| input_position.saturating_sub(run.offset - start));
        passed.max(entered)
    }

    #[inline]
    fn gaps_of(&self, index: usize) -> &[GapRun] {
        let first_of =
            |index: usize| self.gaps.partition_point(|run| run.offset < self.starts[index]);
        &self.gaps[first_of(index)..first_of(index + 1)]
    }

    /// Takes the gaps out and records them. Fails at the first foreign letter.
    fn close_gaps<T: AsRef<[u8]>>(&mut self, texts: &[T], runtime: &Runtime) -> Result<()> {
        let (mut read, mut kept, mut next_check) = (0, 0, PIECE);
        for (index, text) in texts.iter().enumerate() {
            // The separator is moved too.
            let (start, end) = (read, read + text.as_ref().len() + 1);
            self.starts[index] = kept;
            while read < end {
                if self.codes[read] == FOREIGN {
                    return Err(foreign_letter(self.alphabet, index, text.as_ref(), read - start));
                } else if self.codes[read] == GAP {
                    read += self.codes[read..end].iter().take_while(|&&code| code == GAP).count();
                    let gaps_so_far = (read - start) - (kept - self.starts[index]);
                    memory::push(&mut self.gaps, GapRun { offset: kept, gaps_so_far }, "the gaps")?;
                } else {
                    let ahead = &self.codes[read..end.min(read + PIECE)];
                    let run = memchr::memchr2(GAP, FOREIGN, ahead).unwrap_or(ahead.len());
                    self.codes.copy_within(read..read + run, kept);
                    (read, kept) = (read + run, kept + run);
                }
                if read >= next_check {
                    next_check = read + PIECE;
                    runtime.check()?;
                }
            }
        }
        self.starts[texts.len()] = kept;
        self.codes.drain(kept..read);
        Ok(())
    }
}

/// Where each text would start with a separator after each, and where one more would.
fn starts_of<T: AsRef<[u8]>>(texts: &[T]) -> Result<Vec<usize>> {
    let mut starts = memory::reserved(texts.len() + 1, "the sequences")?;
    let mut end = 0_usize;
    for text in texts {
        starts.push(end);
        end = end.saturating_add(text.as_ref().len() + 1);
    }
    starts.push(end);
    let letters = end - texts.len();
    ensure!(
        letters <= MAX_LETTERS,
        "sequences hold {letters} letters; one call takes at most {MAX_LETTERS}"
    );
    Ok(starts)
}

/// Fills the piece of the buffer that begins at `offset` with the texts, and X between them.
fn lay_out<T: AsRef<[u8]>>(texts: &[T], starts: &[usize], offset: usize, piece: &mut [u8]) {
    piece.fill(b'X');
    let (first, end) = (starts.partition_point(|&start| start <= offset) - 1, offset + piece.len());
    for (text, &start) in texts[first..].iter().zip(&starts[first..]).take_while(|it| *it.1 < end) {
        let text = text.as_ref();
        let (from, to) = (start.max(offset), (start + text.len()).min(end));
        piece[from - offset..to - offset].copy_from_slice(&text[from - start..to - start]);
    }
}

/// Turns text into codes where it lies. Returns whether all are residues.
#[simd]
fn translate<S: Simd>(simd: S, text: &mut [u8], table: &[u8; 256]) -> bool {
    // The letters are bytes 64 to 127. Any other byte is out of range and reads as 0, which taking
    // 1 off again turns into `FOREIGN`.
    let letters = u8x64::from_slice(simd, &table[64..128]) + 1;
    let mut is_plain = true;
    for bytes in text.chunks_mut(64) {
        if bytes.len() == 64 {
            let codes = letters.swizzle_dyn_precise(u8x64::from_slice(simd, bytes) ^ 64) - 1;
            if codes.simd_lt(GAP).all_true() {
                codes.store_slice(bytes);
                continue;
            }
        }
        for byte in bytes {
            *byte = table[usize::from(*byte)];
            is_plain &= *byte < GAP;
        }
    }
    is_plain
}

fn copied<T: Copy>(values: &[T]) -> Result<Vec<T>> {
    let mut copy = memory::reserved(values.len(), "a copy of the sequences")?;
    copy.extend_from_slice(values);
    Ok(copy)
}

fn foreign_letter(alphabet: Alphabet, index: usize, text: &[u8], position: usize) -> crate::Error {
    let rest = String::from_utf8_lossy(&text[position..text.len().min(position + 4)]);
    let letter = rest.chars().next().unwrap_or_default();
    invalid!(
        "sequence {index} has {letter:?} at position {position} (both counted from 0), which is \
         not a letter of {}",
        alphabet.name()
    )
}
