//! Starting points from over-represented words, which find motifs too rare for the sampler.
//!
//! A word is two parts with a gap between them, so that the half-sites of a dimer count as one.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use libm::{exp, log};

use super::dataset::{Chunk, Dataset, NATS_PER_UNIT};
use super::model::Model;
use super::problem::Problem;
use crate::{Result, memory};

/// Letters encoded at a time.
const PIECE: usize = 1 << 11;

/// Words with gaps are many, so they are counted in a sample of about this many letters.
const GAPPED_SAMPLE: usize = 200_000;

/// An occurrence this close to the last is not counted, or tandem repeats would lead the list.
const TOO_CLOSE: u32 = 40;

/// A seed's matrix gives its word's letters this much more than the background does.
const STRENGTH: f64 = 0.8;

/// The best words of each shape that are kept.
const KEPT: usize = 60;

/// Chance alone gives about a thousand words more surprising than this.
const DULL: f64 = -9.0;

/// Stands for a word with an unknown letter, and is above any other.
const NO_WORD: u32 = 1 << 24;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Shape {
    left: usize,
    gap: usize,
    right: usize,
}

#[derive(Clone, Copy, Default)]
struct Occurrences {
    count: u32,
    /// The offset from which another occurrence counts.
    next: u32,
    surplus: f32,
}

/// An over-represented word.
#[derive(Clone, Copy, Debug)]
pub struct Seed {
    shape: Shape,
    word: usize,
    /// The log-likelihood ratio of its count, less the log of the number of words of its shape.
    pub surprise: f64,
    /// How many more times than expected it occurs in all the data.
    pub excess: f64,
}

/// Which words to count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Words {
    Short,
    /// The short ones, and those with a gap.
    Gapped,
    /// Those long enough that few occur by chance, for a strong motif with very few sites.
    Long,
}

/// The most over-represented words, best first.
pub fn find_seeds(words: Words, data: &Dataset, problem: &Problem) -> Result<Vec<Seed>> {
    let mut shapes = shapes(words, problem.alphabet.is_nucleic(), data.letters());
    let widest = *problem.widths.end();
    shapes.retain(|shape| shape.gap == 0 || shape.span() <= widest);
    for shape in shapes.iter_mut().filter(|shape| shape.span() > widest) {
        (shape.left, shape.right) = (widest.div_ceil(2), widest / 2);
    }
    shapes.dedup();
    let cost = 2.0 * data.letters().min(GAPPED_SAMPLE) as f64;
    let found = problem.runtime.map(shapes, cost, |shape| {
        let sample = if shape.left == 1 { 10 * GAPPED_SAMPLE } else { GAPPED_SAMPLE };
        let stride = if shape.gap > 0 { (data.letters() / sample).max(1) } else { 1 };
        let table = count_words(shape, data, stride, problem)?;
        rank_words(shape, &table, stride, problem)
    })?;
    let mut seeds = found.concat();
    seeds.sort_by(best_first);
    Ok(seeds)
}

fn shapes(words: Words, is_nucleic: bool, letters: usize) -> Vec<Shape> {
    // The lengths of the two parts, and the gaps between them.
    let kinds = match (words, is_nucleic) {
        (Words::Short, true) if letters < 2000 => vec![(3, 3, 0..=0)],
        (Words::Short, true) => vec![(4, 4, 0..=0), (3, 3, 0..=0)],
        (Words::Short, false) if letters < 5000 => vec![(2, 1, 0..=0)],
        (Words::Short, false) => vec![(2, 2, 0..=0), (2, 1, 0..=0)],
        (Words::Gapped, true) => vec![(4, 4, 0..=0), (3, 3, 0..=16)],
        (Words::Gapped, false) => vec![(2, 2, 0..=0), (2, 1, 0..=4), (1, 1, 1..=7)],
        (Words::Long, true) if letters > 1 << 21 => vec![(6, 5, 0..=0)],
        (Words::Long, true) if letters > 1 << 18 => vec![(5, 5, 0..=0)],
        (Words::Long, _) => vec![],
    };
    let of_kind = |(left, right, gaps): (_, _, RangeInclusive<_>)| {
        gaps.map(move |gap| Shape { left, gap, right })
    };
    kinds.into_iter().flat_map(of_kind).collect()
}

impl Seed {
    /// The word as a motif of an allowed width.
    pub fn model(&self, data: &Dataset, problem: &Problem) -> Model {
        let (size, length) = (problem.alphabet.size(), self.shape.left + self.shape.right);
        let letter = |place: usize| Some(self.word / size.pow(place as u32) % size);
        let mut letters: Vec<_> = (0..length).rev().map(letter).collect();
        letters.splice(self.shape.left..self.shape.left, vec![None; self.shape.gap]);
        let width = problem.allowed_width(letters.len());
        letters.splice(0..0, vec![None; width.saturating_sub(letters.len()) / 2]);
        letters.resize(width, None);
        let column = |wanted: Option<usize>| {
            problem.frequencies.iter().enumerate().map(move |(letter, &p)| match wanted {
                Some(wanted) if letter == wanted => (1.0 - STRENGTH) * p + STRENGTH,
                Some(_) => (1.0 - STRENGTH) * p,
                None => p,
            })
        };
        // A motif has more sites than those that match one word exactly.
        Model::start(
            letters.into_iter().flat_map(column).collect(),
            2.0 * self.excess,
            data,
            problem,
        )
    }
}

impl Shape {
    fn span(self) -> usize {
        self.left + self.gap + self.right
    }

    fn reverse_complement(self, word: usize) -> usize {
        const LOW_BITS: usize = usize::MAX / 3;
        let bits = (!word).reverse_bits();
        let bases = (bits >> 1) & LOW_BITS | (bits & LOW_BITS) << 1;
        bases >> (usize::BITS as usize - 2 * (self.left + self.right))
    }
}

fn count_words(
    shape: Shape,
    data: &Dataset,
    stride: usize,
    problem: &Problem,
) -> Result<Vec<Occurrences>> {
    let words = problem.alphabet.size().pow((shape.left + shape.right) as u32);
    let chunks: Vec<&Chunk> = data.chunks.iter().step_by(stride).collect();
    let shares = (data.letters() / stride / (16 * words)).clamp(1, 32);
    let share = chunks.len().div_ceil(shares);
    let cost = share as f64 * data.cost_a_chunk(3.0);
    let tables = problem.runtime.map(chunks.chunks(share), cost, |chunks| {
        let mut table = memory::filled(Occurrences::default(), words, "the counts of words")?;
        let mut passed = 0;
        for chunk in chunks {
            for start in (0..chunk.surplus.len()).step_by(PIECE) {
                problem.runtime.check()?;
                dispatch!(problem.runtime.simd(), simd => {
                    count_piece(simd, shape, chunk, start, passed, &mut table)
                });
            }
            passed += chunk.surplus.len() as u32;
        }
        Ok(table)
    })?;
    let sum = tables.into_iter().reduce(|mut sums, table| {
        for (sum, part) in sums.iter_mut().zip(table) {
            (sum.count, sum.surplus) = (sum.count + part.count, sum.surplus + part.surplus);
        }
        sums
    });
    Ok(sum.expect("there is a chunk"))
}

/// Counts the words that start in the piece from `start`, in a chunk that follows `passed` codes.
#[simd]
fn count_piece<S: Simd>(
    _: S,
    shape: Shape,
    chunk: &Chunk,
    start: usize,
    passed: u32,
    table: &mut [Occurrences],
) {
    let (codes, size) = (chunk.sequences.flat(), chunk.sequences.alphabet().size());
    let count = PIECE.min(codes.len().saturating_sub(start + shape.span()));
    if count == 0 {
        return;
    }
    let (mut words, mut surplus) = ([0; PIECE], [0_i16; PIECE]);
    let (words, surplus) = (&mut words[..count], &mut surplus[..count]);
    for (first, length) in [(start, shape.left), (start + shape.left + shape.gap, shape.right)] {
        for at in first..first + length {
            append_letters(words, &codes[at..], size as u8);
        }
        let bounds = chunk.surplus[first..].iter().zip(&chunk.surplus[first + length..]);
        for (surplus, (&before, &after)) in surplus.iter_mut().zip(bounds) {
            *surplus = surplus.wrapping_add(after.wrapping_sub(before));
        }
    }
    for (at, (&word, &surplus)) in (passed + start as u32..).zip(words.iter().zip(&*surplus)) {
        if let Some(entry) = table.get_mut(word as usize) {
            let counts = at >= entry.next;
            entry.count += u32::from(counts);
            entry.surplus += f32::from(surplus * i16::from(counts));
            entry.next = at + TOO_CLOSE;
        }
    }
}

/// Makes each word, a number in base `size`, one letter longer.
#[inline(always)]
fn append_letters(words: &mut [u32], codes: &[u8], size: u8) {
    for (word, &code) in words.iter_mut().zip(codes) {
        let digit = if code == size { NO_WORD } else { u32::from(code) };
        *word = (*word * u32::from(size) + digit).min(NO_WORD);
    }
}

/// The best words by a Poisson likelihood ratio.
///
/// A word is expected as often as the null model makes it likely in the places where it occurs,
/// which discounts words that only reflect the composition of some sequences.
fn rank_words(
    shape: Shape,
    table: &[Occurrences],
    stride: usize,
    problem: &Problem,
) -> Result<Vec<Seed>> {
    let total = f64::from(table.iter().map(|entry| entry.count).sum::<u32>());
    let log_words = log(table.len() as f64);
    let [lefts, rights] = [shape.left, shape.right].map(|length| plain_chances(length, problem));
    let mut seeds = Vec::new();
    for (seen, (word, own)) in
        table.iter().enumerate().filter(|(_, own)| own.count >= 2).enumerate()
    {
        if seen % (1 << 16) == 0 {
            problem.runtime.check()?;
        }
        let mirror = if problem.both_strands { shape.reverse_complement(word) } else { word };
        let other = if mirror == word { Occurrences::default() } else { table[mirror] };
        let count = f64::from(own.count + other.count);
        if count < 3.0 || (mirror < word && other.count >= 2) {
            continue;
        }
        let plain = lefts[word / rights.len()] * rights[word % rights.len()];
        let surplus = f64::from(own.surplus + other.surplus) / count * NATS_PER_UNIT;
        let expected = total * plain * exp(surplus) * if mirror == word { 1.0 } else { 2.0 };
        let excess = count - expected;
        if excess > 0.0 && excess * excess > 4.0 * expected {
            let surprise = count * log(count / expected) - excess - log_words;
            if surprise > DULL {
                seeds.push(Seed { shape, word, surprise, excess: excess * stride as f64 });
            }
        }
    }
    seeds.sort_by(best_first);
    seeds.truncate(KEPT);
    Ok(seeds)
}

/// The chance of each word of this length, by the plain letter frequencies.
fn plain_chances(length: usize, problem: &Problem) -> Vec<f64> {
    (0..length).fold(vec![1.0], |shorter, _| {
        shorter
            .iter()
            .flat_map(|chance| problem.frequencies.iter().map(move |p| chance * p))
            .collect()
    })
}

fn best_first(a: &Seed, b: &Seed) -> Ordering {
    b.surprise.total_cmp(&a.surprise)
}
