//! A Markov model of the sequence around the sites.
//!
//! The model of order k gives each letter's probability after the k letters before it. After the
//! start of a sequence or an unknown code there are fewer, and the model of that lower order is
//! used. Each order's estimate is shrunk towards the order below, so rare contexts do no harm.

use super::alphabet::Alphabet;
use super::sequences::Sequences;
use crate::{Result, Runtime, ensure};

/// Letters read between two looks at the stop flag.
pub(super) const PIECE: usize = 1 << 20;

/// The log-likelihood, in nats for each parameter it adds, that earns a higher order.
const COST_OF_A_PARAMETER: f64 = 2.0;

/// Counting is shared out in at most this many parts, each with a table of its own.
const SHARES: usize = 32;

/// Stands for the cell of an unknown code.
const NO_CELL: u16 = u16::MAX;

/// A fitted Markov model.
///
/// Contexts are numbered as a tree: the empty one is 0, and context c followed by letter b is
/// `c * size + b + 1`. The cell of letter b after context c is `c * size + b`.
#[derive(Clone, Debug)]
pub struct Background {
    alphabet: Alphabet,
    order: usize,
    probabilities: Vec<f64>,
    /// The cell of a letter, by its code and the `order` codes before it, packed as bits.
    cells: Vec<u16>,
}

impl Background {
    /// Fits a model to all of `parts`. Without an `order`, takes the highest that the data repay.
    pub fn fit(parts: &[&Sequences], order: Option<usize>, runtime: &Runtime) -> Result<Self> {
        let alphabet = parts[0].alphabet();
        let (usual, highest) = if alphabet.is_nucleic() { (2, 5) } else { (1, 2) };
        let counted = order.unwrap_or(usual);
        ensure!(
            counted <= highest,
            "background_order must be at most {highest} for {}, not {counted}",
            alphabet.name()
        );
        let size = alphabet.size();
        let counts = Self::blank(alphabet, counted).count_cells(parts, runtime)?;
        let mut probabilities = vec![0.0; counts.len()];
        for (context, row) in counts.chunks(size).enumerate() {
            let total = row.iter().sum::<f64>() + size as f64;
            for (letter, count) in row.iter().enumerate() {
                let lower = shortened(context, size).map(|at| probabilities[at * size + letter]);
                let pseudocount = lower.map_or(1.0, |lower| lower * size as f64);
                probabilities[context * size + letter] = (count + pseudocount) / total;
            }
        }
        let order = order.unwrap_or_else(|| best_order(&counts, &probabilities, size, counted));
        probabilities.truncate(contexts_up_to(order, size) * size);
        Ok(Self { probabilities, ..Self::blank(alphabet, order) })
    }

    pub fn order(&self) -> usize {
        self.order
    }

    /// The frequency of each letter, none of them zero. With `both_strands`, complements share one.
    pub fn frequencies(&self, both_strands: bool) -> Vec<f64> {
        let row = &self.probabilities[..self.alphabet.size()];
        let pairs = row.iter().zip(row.iter().rev());
        pairs.map(|(own, other)| if both_strands { (own + other) / 2.0 } else { *own }).collect()
    }

    /// P(letter | context) for each cell.
    pub fn probabilities(&self) -> &[f64] {
        &self.probabilities
    }

    /// Calls `visit` with each position of `codes` and its cell, or `None` for an unknown code.
    #[inline]
    pub fn walk(
        &self,
        codes: &[u8],
        runtime: &Runtime,
        mut visit: impl FnMut(usize, Option<usize>),
    ) -> Result<()> {
        // Following the tree would make each look-up wait for the one before.
        let (bits, mask) = (bits_a_code(self.alphabet), self.cells.len() - 1);
        let (cells, mut history) = (&self.cells[..=mask], usize::MAX);
        for (piece, codes) in codes.chunks(PIECE).enumerate() {
            if piece > 0 {
                runtime.check()?;
            }
            for (at, &code) in codes.iter().enumerate() {
                history = history << bits | usize::from(code);
                let cell = cells[history & mask];
                visit(piece * PIECE + at, (cell != NO_CELL).then_some(usize::from(cell)));
            }
        }
        Ok(())
    }

    fn blank(alphabet: Alphabet, order: usize) -> Self {
        let size = alphabet.size();
        let contexts = contexts_up_to(order, size);
        let context_after = |cell: u16| match usize::from(cell) + 1 {
            _ if cell == NO_CELL => 0,
            longer if longer < contexts => longer,
            too_long => shortened(too_long, size).unwrap_or(0),
        };
        let mut cells = vec![NO_CELL];
        for _ in 0..=order {
            let mut longer = vec![NO_CELL; cells.len() << bits_a_code(alphabet)];
            for (next, &cell) in longer.chunks_mut(1 << bits_a_code(alphabet)).zip(&cells) {
                let first = (context_after(cell) * size) as u16;
                next[..size].iter_mut().zip(first..).for_each(|(next, cell)| *next = cell);
            }
            cells = longer;
        }
        Self { alphabet, order, probabilities: Vec::new(), cells }
    }

    /// How often each letter follows each context, of every length.
    fn count_cells(&self, parts: &[&Sequences], runtime: &Runtime) -> Result<Vec<f64>> {
        let size = self.alphabet.size();
        let cells = contexts_up_to(self.order, size) * size;
        let share = parts.len().div_ceil(SHARES);
        let cost = (share * parts[0].flat().len()) as f64;
        let tables = runtime.map(parts.chunks(share), cost, |parts| {
            let mut counts = vec![0_u64; cells + 1];
            for part in parts {
                if self.order == 0 {
                    count_letters(part.flat(), &mut counts[..size], runtime)?;
                } else {
                    self.walk(part.flat(), runtime, |_, cell| counts[cell.unwrap_or(cells)] += 1)?;
                }
            }
            Ok(counts)
        })?;
        let total = |cell| tables.iter().map(|table: &Vec<u64>| table[cell]).sum::<u64>() as f64;
        let mut counts: Vec<f64> = (0..cells).map(total).collect();
        // Only the longest context of each letter was counted; its shorter ones were there too.
        for cell in (0..cells).rev() {
            if let Some(shorter) = shortened(cell / size, size) {
                counts[shorter * size + cell % size] += counts[cell];
            }
        }
        Ok(counts)
    }
}

/// With no contexts to follow, a vector pass for each letter is quicker than a walk.
fn count_letters(codes: &[u8], counts: &mut [u64], runtime: &Runtime) -> Result<()> {
    for piece in codes.chunks(PIECE / 8) {
        runtime.check()?;
        for (letter, count) in (0..).zip(counts.iter_mut()) {
            *count += memchr::memchr_iter(letter, piece).count() as u64;
        }
    }
    Ok(())
}

/// Bits that hold any code, the unknown one included.
fn bits_a_code(alphabet: Alphabet) -> u32 {
    alphabet.unknown().ilog2() + 1
}

/// The number of contexts of at most `order` letters.
fn contexts_up_to(order: usize, size: usize) -> usize {
    (0..=order as u32).map(|length| size.pow(length)).sum()
}

/// A context without its oldest letter, unless it is empty.
fn shortened(context: usize, size: usize) -> Option<usize> {
    let (before, last) = (context.checked_sub(1)? / size, (context - 1) % size);
    Some(shortened(before, size).map_or(0, |before| before * size + last + 1))
}

/// The order whose gain in log-likelihood most exceeds the cost of its parameters.
fn best_order(counts: &[f64], probabilities: &[f64], size: usize, highest: usize) -> usize {
    let (mut best, mut lead) = (0, 0.0);
    for order in 1..=highest {
        let contexts = contexts_up_to(order - 1, size)..contexts_up_to(order, size);
        lead -= COST_OF_A_PARAMETER * (contexts.len() / size * (size - 1) * (size - 1)) as f64;
        for cell in contexts.start * size..contexts.end * size {
            let lower = shortened(cell / size, size).unwrap_or(0) * size + cell % size;
            lead += counts[cell] * libm::log(probabilities[cell] / probabilities[lower]);
        }
        if lead > 0.0 {
            (best, lead) = (order, 0.0);
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn contexts_end_at_unknown_letters_and_sequence_ends() -> Result<()> {
        let runtime = Runtime::new(1);
        let sequences = Sequences::encode(&["ACNCA", "CAC"], Alphabet::Dna, false, &runtime)?;
        let background = Background::fit(&[&sequences], Some(1), &runtime)?;
        assert_eq!(background.frequencies(false), [4.0, 5.0, 1.0, 1.0].map(|count| count / 11.0));

        let mut seen = Vec::new();
        background.walk(sequences.get(0), &runtime, |_, cell| {
            seen.push(cell.map(|cell| background.probabilities()[cell]));
        })?;
        let c_after_a = (2.0 + 4.0 * (5.0 / 11.0)) / 6.0;
        assert_eq!(seen[..4], [Some(4.0 / 11.0), Some(c_after_a), None, Some(5.0 / 11.0)]);
        Ok(())
    }
}
