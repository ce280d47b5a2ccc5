//! Starting points from over-represented words, which find motifs too rare for the sampler.
//!
//! A word is two parts with a gap between them, so that the half-sites of a dimer count as one.

use std::ops::RangeInclusive;

use libm::{exp, log};

use super::dataset::{Chunk, Dataset, NATS_PER_UNIT};
use super::model::Model;
use super::problem::Problem;
use crate::{Result, memory};

/// Letters encoded at a time.
const PIECE: usize = 1 << 14;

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

const NO_WORD: u16 = u16::MAX;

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
    Ok(best_first(found.concat()))
}

fn shapes(words: Words, is_nucleic: bool, letters: usize) -> Vec<Shape> {
    // The lengths of the two parts, and the gaps between them.
    let kinds = match (words, is_nucleic) {
        (Words::Short, true) => vec![(4, 4, 0..=0), (3, 3, 0..=0)],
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
        let mut letters: Vec<_> = self.shape.letters(self.word, problem).map(Some).collect();
        letters.reverse();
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

    /// A word's letters from the last to the first.
    fn letters(self, word: usize, problem: &Problem) -> impl Iterator<Item = usize> {
        let is_nucleic = problem.alphabet.is_nucleic();
        (0..self.left + self.right).scan(word, move |rest, _| {
            let letter;
            (*rest, letter) =
                if is_nucleic { (*rest / 4, *rest % 4) } else { (*rest / 20, *rest % 20) };
            Some(letter)
        })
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
                count_piece(shape, chunk, start, passed, &mut table);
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
fn count_piece(shape: Shape, chunk: &Chunk, start: usize, passed: u32, table: &mut [Occurrences]) {
    let (codes, size) = (chunk.sequences.flat(), chunk.sequences.alphabet().size());
    let codes = &codes[start..codes.len().min(start + PIECE + shape.span())];
    let right_start = shape.left + shape.gap;
    let lefts = encode(codes, shape.left, size as u8);
    let rights = encode(codes.get(right_start..).unwrap_or_default(), shape.right, size as u8);
    let right_words = size.pow(shape.right as u32);
    for (at, (&left, &right)) in (start..start + PIECE).zip(lefts.iter().zip(&rights)) {
        if left == NO_WORD || right == NO_WORD {
            continue;
        }
        let entry = &mut table[usize::from(left) * right_words + usize::from(right)];
        let counts = passed + at as u32 >= entry.next;
        let surplus = chunk.surplus_of(at..at + shape.left)
            + chunk.surplus_of(at + right_start..at + shape.span());
        entry.count += u32::from(counts);
        entry.surplus += f32::from(surplus * i16::from(counts));
        entry.next = passed + at as u32 + TOO_CLOSE;
    }
}

/// The word of `length` letters at each offset, as a number in base `size`.
fn encode(codes: &[u8], length: usize, size: u8) -> Vec<u16> {
    let mut words = vec![0_u16; (codes.len() + 1).saturating_sub(length)];
    for skip in 0..length.min(codes.len()) {
        for (word, &code) in words.iter_mut().zip(&codes[skip..]) {
            let longer = word.wrapping_mul(u16::from(size)).wrapping_add(u16::from(code));
            *word = if (code == size) | (*word == NO_WORD) { NO_WORD } else { longer };
        }
    }
    words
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
    let total: f64 = table.iter().map(|entry| f64::from(entry.count)).sum();
    let mut seeds = Vec::new();
    for (word, own) in table.iter().enumerate() {
        if word % (1 << 16) == 0 {
            problem.runtime.check()?;
        }
        if own.count < 2 {
            continue;
        }
        let mirror = match problem.both_strands {
            true => shape.letters(word, problem).fold(0, |mirror, base| mirror * 4 + 3 - base),
            false => word,
        };
        let other = if mirror == word { Occurrences::default() } else { table[mirror] };
        let count = f64::from(own.count + other.count);
        if count < 3.0 || (mirror < word && other.count >= 2) {
            continue;
        }
        let plain: f64 = shape.letters(word, problem).map(|at| problem.frequencies[at]).product();
        let surplus = f64::from(own.surplus + other.surplus) / count * NATS_PER_UNIT;
        let expected = total * plain * exp(surplus) * if mirror == word { 1.0 } else { 2.0 };
        let excess = count - expected;
        if excess > 2.0 * expected.sqrt() {
            let surprise = count * log(count / expected) - excess - log(table.len() as f64);
            if surprise > DULL {
                seeds.push(Seed { shape, word, surprise, excess: excess * stride as f64 });
            }
        }
    }
    let mut seeds = best_first(seeds);
    seeds.truncate(KEPT);
    Ok(seeds)
}

fn best_first(mut seeds: Vec<Seed>) -> Vec<Seed> {
    seeds.sort_by(|a, b| b.surprise.total_cmp(&a.surprise));
    seeds
}
