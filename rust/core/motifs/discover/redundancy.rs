//! Stretches that repeat earlier ones: duplicates, near copies, overlapping peaks, repeat elements.
//!
//! A copy is no independent evidence for anything, so the search sees only the first. Copies are
//! found from a sample of words chosen by their hash, which picks the same words in every copy.
//! Each word is compared with its previous occurrence by extending the match without gaps.

use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::motifs::alphabet::complement;
use crate::motifs::sequences::Sequences;
use crate::{Result, Runtime};

/// A match is a copy if it is this long, and this much longer than the widest motif.
const COPY_LENGTH: usize = 50;
const BEYOND_A_MOTIF: usize = 10;

/// A match scores 1 for each agreement and loses this for each difference: 80% identity breaks even.
const MISMATCH: i32 = 4;

/// Fewer letters than this, between a copy and the end of its sequence, go with the copy.
const REMNANT: usize = 30;

/// Up to this many letters every word is used, and beyond it one in eight.
const EVERY_WORD: usize = 100_000;

/// Words are gathered from pieces of this many letters, into tables of about this many.
const PIECE: usize = 1 << 18;
const TABLE: usize = 1 << 14;

/// A sampled word: its hash, its offset, and whether it was hashed as its reverse complement.
#[derive(Clone, Copy)]
struct Word {
    hash: u32,
    offset_and_strand: u32,
}

/// The stretches of [`Sequences::flat`] that repeat earlier ones, in order and disjoint.
pub fn repeated_stretches(
    sequences: &Sequences,
    both_strands: bool,
    widest_motif: usize,
    runtime: &Runtime,
) -> Result<Vec<Range<usize>>> {
    let (codes, alphabet) = (sequences.flat(), sequences.alphabet());
    let thinning = if codes.len() <= EVERY_WORD { 1 } else { 8 };
    let finder = Finder {
        codes,
        unknown: alphabet.unknown(),
        both_strands,
        word_length: if alphabet.is_nucleic() { 16 } else { 6 },
        letter_bits: if alphabet.is_nucleic() { 2 } else { 5 },
        copy_length: COPY_LENGTH.max(widest_motif + BEYOND_A_MOTIF),
        thinning,
        tables: (codes.len() / thinning as usize / TABLE).next_power_of_two().min(256),
    };
    let pieces = (0..codes.len()).step_by(PIECE);
    let words = runtime.map(pieces, 2.0 * PIECE as f64, |start| Ok(finder.sample_words(start)))?;
    let found = runtime.map(0..finder.tables, 5.0 * TABLE as f64, |table| {
        finder.match_words(words.iter().map(|piece| &piece[table][..]), runtime)
    })?;

    // Sorted by piece first, so that the work is shared and can be stopped.
    let pieces = runtime.map((0..codes.len()).step_by(PIECE), 1e4, |start| {
        let in_piece = |table: &'_ Vec<Range<usize>>| {
            let first = |offset| table.partition_point(|stretch| stretch.start < offset);
            table[first(start)..first(start + PIECE)].to_vec()
        };
        Ok(merged(found.iter().flat_map(in_piece).collect()))
    })?;
    Ok(merged(pieces.concat()))
}

fn merged(mut stretches: Vec<Range<usize>>) -> Vec<Range<usize>> {
    stretches.sort_unstable_by_key(|stretch| stretch.start);
    stretches.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    stretches
}

struct Finder<'a> {
    codes: &'a [u8],
    unknown: u8,
    both_strands: bool,
    word_length: usize,
    letter_bits: usize,
    copy_length: usize,
    thinning: u32,
    tables: usize,
}

/// How far a match goes in one direction, and how many of its two sides end there.
struct Reach {
    length: usize,
    ends: usize,
}

impl Finder<'_> {
    /// The sampled words that end in the piece from `start`, by table.
    ///
    /// The first word of each run of known letters is always taken, however short the run is.
    fn sample_words(&self, start: usize) -> Vec<Vec<Word>> {
        let mut tables = vec![Vec::new(); self.tables];
        let mut take = |hash: u32, offset: usize, is_reverse: bool| {
            let offset_and_strand = (offset as u32) << 1 | u32::from(is_reverse);
            tables[(hash >> 24) as usize & (self.tables - 1)]
                .push(Word { hash, offset_and_strand });
        };
        let mask = u32::MAX >> (32 - self.word_length * self.letter_bits);
        let (mut forward, mut reverse, mut run) = (0_u32, 0_u32, 0);
        for end in start.saturating_sub(self.word_length)..self.codes.len().min(start + PIECE) {
            let code = self.codes[end];
            if code == self.unknown {
                if (1..self.word_length).contains(&run) && end >= start {
                    take(hash(!forward), end - run, false);
                }
                (forward, run) = (0, 0);
                continue;
            }
            forward = (forward << self.letter_bits | u32::from(code)) & mask;
            reverse = reverse >> 2 | u32::from(!code) << 30;
            run += 1;
            let is_reverse = self.both_strands & (reverse < forward);
            let hash = hash(if is_reverse { reverse } else { forward });
            let is_sampled = hash & (self.thinning - 1) == 0 || run == self.word_length;
            if is_sampled && run >= self.word_length && end >= start {
                take(hash, end + 1 - self.word_length, is_reverse);
            }
        }
        tables
    }

    /// The copies around the words of one table, which come in the order of their offsets.
    fn match_words<'w>(
        &self,
        pieces: impl Iterator<Item = &'w [Word]> + Clone,
        runtime: &Runtime,
    ) -> Result<Vec<Range<usize>>> {
        let count = pieces.clone().map(<[Word]>::len).sum::<usize>().min(64 * TABLE);
        let mut latest = FxHashMap::with_capacity_and_hasher(count, FxBuildHasher);
        let mut copies = Vec::new();
        for words in pieces {
            runtime.check()?;
            for &word in words {
                if let Some(offset_and_strand) = latest.insert(word.hash, word.offset_and_strand) {
                    copies.extend(self.copy_around(Word { offset_and_strand, ..word }, word));
                }
            }
        }
        Ok(merged(copies))
    }

    /// The stretch around `later` if it is a copy of that around `earlier`.
    ///
    /// A shorter match counts too if it runs to the end of a sequence in both directions, as where
    /// two sequences overlap or one holds the other.
    fn copy_around(&self, earlier: Word, later: Word) -> Option<Range<usize>> {
        let [source, copy] = [earlier, later].map(|word| (word.offset_and_strand >> 1) as usize);
        let at = |offset: usize| self.codes.get(offset).copied().unwrap_or(self.unknown);
        let is_reverse = (earlier.offset_and_strand ^ later.offset_and_strand) & 1 == 1;
        if is_reverse && copy - source < 2 * self.copy_length {
            return None; // An inverted repeat, such as a palindromic site, is no copy.
        }
        let pair = |shift: isize| {
            let original = match is_reverse {
                true => complement(at((source + self.word_length - 1).wrapping_add_signed(-shift))),
                false => at(source.wrapping_add_signed(shift)),
            };
            (original, at(copy.wrapping_add_signed(shift)))
        };
        let right = self.reach((0..).map(pair));
        let left = self.reach((1..).map(|back: isize| pair(-back)));
        let length = left.length + right.length;
        let ends_needed = if length >= self.word_length { 1 } else { 2 };
        let is_copy = length >= self.copy_length || left.ends.min(right.ends) >= ends_needed;
        (is_copy && length > 0).then(|| self.padded(copy - left.length..copy + right.length))
    }

    /// A stretch, out to the end of its sequence wherever that is near.
    ///
    /// What is left of a near copy would otherwise match what is left of the next.
    fn padded(&self, stretch: Range<usize>) -> Range<usize> {
        let is_end = |code: &u8| *code == self.unknown;
        let before = self.codes[..stretch.start].iter().rev().take(REMNANT).position(is_end);
        let after = self.codes[stretch.end..].iter().take(REMNANT).position(is_end);
        stretch.start - before.unwrap_or(0)..stretch.end + after.unwrap_or(0)
    }

    /// The best-scoring start of these pairs of letters.
    fn reach(&self, pairs: impl Iterator<Item = (u8, u8)>) -> Reach {
        let (mut length, mut best, mut score) = (0, 0, 0);
        for (step, (original, copy)) in pairs.take(2 * self.copy_length).enumerate() {
            let ends = usize::from(original == self.unknown) + usize::from(copy == self.unknown);
            if ends > 0 {
                return Reach { length, ends: if length == step { ends } else { 0 } };
            }
            score += if original == copy { 1 } else { -MISMATCH };
            if score > best {
                (length, best) = (step + 1, score);
            } else if score < best - 6 * MISMATCH {
                break;
            }
        }
        Reach { length, ends: 0 }
    }
}

fn hash(word: u32) -> u32 {
    ((u64::from(word) + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as u32
}
