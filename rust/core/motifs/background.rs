//! A Markov model of the sequence around the sites.
//!
//! The model of order k gives each letter's probability after the k letters before it. After the
//! start of a sequence or an unknown code there are fewer, and the model of that lower order is
//! used. Each order's estimate is shrunk towards the order below, so rare contexts do no harm.

use super::alphabet::Alphabet;
use super::sequences::Sequences;
use crate::{Result, Runtime, ensure};

/// Letters counted between two looks at the stop flag.
const PIECE: usize = 1 << 20;

/// A fitted Markov model.
#[derive(Clone, Debug)]
pub struct Background {
    alphabet: Alphabet,
    /// For each order, P(letter | context) at index `context * size + letter`. A context is its
    /// letters as a number in base `size`, the oldest first.
    conditionals: Vec<Vec<f64>>,
    log2_conditionals: Vec<Vec<f32>>,
}

impl Background {
    /// The highest order that [`fit`](Self::fit) takes.
    pub const fn max_order(alphabet: Alphabet) -> usize {
        if alphabet.is_nucleic() { 6 } else { 2 }
    }

    /// Fits a model. With `both_strands`, a word and its reverse complement count alike.
    pub fn fit(
        sequences: &Sequences,
        order: usize,
        both_strands: bool,
        runtime: &Runtime,
    ) -> Result<Self> {
        let alphabet = sequences.alphabet();
        let highest = Self::max_order(alphabet);
        ensure!(
            order <= highest,
            "background_order must be at most {highest} for {}, not {order}",
            alphabet.name()
        );
        let size = alphabet.size();
        let mut conditionals: Vec<Vec<f64>> = Vec::new();
        let uniform = vec![1.0 / size as f64; size];
        for mut counts in count_words(sequences, order, runtime)? {
            if both_strands && alphabet.is_nucleic() {
                counts = averaged_over_strands(&counts);
            }
            conditionals.push(shrunk(&counts, conditionals.last().unwrap_or(&uniform), size));
        }
        let log2 = |table: &Vec<f64>| table.iter().map(|&p| libm::log2(p) as f32).collect();
        let log2_conditionals = conditionals.iter().map(log2).collect();
        Ok(Self { alphabet, conditionals, log2_conditionals })
    }

    pub fn order(&self) -> usize {
        self.conditionals.len() - 1
    }

    /// The frequency of each letter. None is zero.
    pub fn frequencies(&self) -> &[f64] {
        &self.conditionals[0]
    }

    /// The probability of each letter after the known letters `before`, of which the last
    /// [`order`](Self::order) count.
    pub fn after(&self, before: &[u8]) -> &[f64] {
        let size = self.alphabet.size();
        let context = &before[before.len().saturating_sub(self.order())..];
        let row = context.iter().fold(0, |row, &code| row * size + usize::from(code));
        &self.conditionals[context.len()][row * size..][..size]
    }

    /// Writes log2 P(letter | the letters before it) for each of `codes`; 0 for unknown ones.
    ///
    /// `codes` may be one sequence or the whole of [`Sequences::flat`].
    pub fn log2_probabilities(&self, codes: &[u8], out: &mut [f32]) {
        let mut word = Word::new(self.alphabet, self.order());
        for (&code, out) in codes.iter().zip(out) {
            *out = word.push(code).map_or(0.0, |(order, at)| self.log2_conditionals[order][at]);
        }
    }
}

/// The last letters read, up to a context and the letter after it, as an index.
struct Word {
    size: usize,
    order: usize,
    contexts: usize,
    known: usize,
    index: usize,
}

impl Word {
    fn new(alphabet: Alphabet, order: usize) -> Self {
        let size = alphabet.size();
        Self { size, order, contexts: size.pow(order as u32), known: 0, index: 0 }
    }

    /// Reads a code. Returns the order of the longest word that it ends, and that word's index.
    #[inline(always)]
    fn push(&mut self, code: u8) -> Option<(usize, usize)> {
        if usize::from(code) >= self.size {
            (self.known, self.index) = (0, 0);
            return None;
        }
        let context = if self.contexts.is_power_of_two() {
            self.index & (self.contexts - 1)
        } else {
            self.index % self.contexts
        };
        self.index = context * self.size + usize::from(code);
        self.known += 1;
        Some(((self.known - 1).min(self.order), self.index))
    }
}

/// The counts of all words of 1 to `order + 1` letters.
fn count_words(sequences: &Sequences, order: usize, runtime: &Runtime) -> Result<Vec<Vec<f64>>> {
    let size = sequences.alphabet().size();
    let mut counts: Vec<_> = (0..=order).map(|k| vec![0_u64; size.pow(k as u32 + 1)]).collect();
    let mut word = Word::new(sequences.alphabet(), order);
    for piece in sequences.flat().chunks(PIECE) {
        runtime.check()?;
        for &code in piece {
            if let Some((order, index)) = word.push(code) {
                counts[order][index] += 1;
            }
        }
    }
    // Only the longest word ending at each letter was counted; its suffixes end there too.
    for longer in (1..=order).rev() {
        let (shorter, longer) = counts.split_at_mut(longer);
        let shorter = shorter.last_mut().expect("the order below");
        for block in longer[0].chunks(shorter.len()) {
            shorter.iter_mut().zip(block).for_each(|(sum, count)| *sum += count);
        }
    }
    Ok(counts.iter().map(|table| table.iter().map(|&count| count as f64).collect()).collect())
}

fn averaged_over_strands(counts: &[f64]) -> Vec<f64> {
    let length = counts.len().ilog(4);
    let other_strand =
        |word: usize| (0..length).fold(0, |other, at| other * 4 + 3 - (word >> (2 * at)) % 4);
    (0..counts.len()).map(|word| (counts[word] + counts[other_strand(word)]) / 2.0).collect()
}

/// Conditional probabilities, with one pseudocount a letter spread as the order below has it.
fn shrunk(counts: &[f64], lower: &[f64], size: usize) -> Vec<f64> {
    let rows = counts.chunks(size).zip(lower.chunks(size).cycle());
    rows.flat_map(|(row, prior)| {
        let total = row.iter().sum::<f64>() + size as f64;
        row.iter().zip(prior).map(move |(count, prior)| (count + size as f64 * prior) / total)
    })
    .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn contexts_end_at_unknown_letters_and_sequence_ends() -> Result<()> {
        let runtime = Runtime::new(1);
        let sequences = Sequences::encode(&["ACNCA", "CAC"], Alphabet::Dna, false, &runtime)?;
        let background = Background::fit(&sequences, 1, false, &runtime)?;
        assert_eq!(background.frequencies(), [4.0, 5.0, 1.0, 1.0].map(|count| count / 11.0));
        assert_eq!(background.after(&[3, 0])[1], (2.0 + 4.0 * (5.0 / 11.0)) / 6.0);

        let mut logs = [0.0; 5];
        background.log2_probabilities(sequences.get(0), &mut logs);
        let expected = [4.0 / 11.0, background.after(&[0])[1], 1.0, 5.0 / 11.0];
        assert_eq!(logs[..4], expected.map(|p| libm::log2(p) as f32));
        Ok(())
    }

    #[test]
    fn both_strands_give_one_model_for_either_strand() -> Result<()> {
        let runtime = Runtime::new(1);
        let fit = |text| {
            let sequences = Sequences::encode(&[text], Alphabet::Dna, false, &runtime)?;
            Background::fit(&sequences, 2, true, &runtime)
        };
        assert_eq!(fit("AACGTTTGC")?.conditionals, fit("GCAAACGTT")?.conditionals);
        Ok(())
    }
}
