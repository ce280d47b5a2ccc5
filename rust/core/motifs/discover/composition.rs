//! Each sequence's own composition, as a tilt of the shared Markov background.
//!
//! Sequences differ in composition by more than chance: some promoters are CpG islands and some
//! proteins are rich in one residue. Under one background for all, that alone passes for a motif.
//! So each sequence's probabilities are tilted towards its own letter frequencies and then, for
//! nucleotides, towards its own pair frequencies. Each tilt is shrunk by as much as the spread
//! between the sequences warrants, which for a homogeneous set means no tilt at all.

use libm::log2;

use super::model::dot;
use crate::motifs::background::Background;
use crate::{Result, Runtime};

/// Even sequences that are nothing alike keep this much of the shared background, in letters.
const WEAKEST_PRIOR: f64 = 8.0;

/// How far, in standard deviations, the spread must exceed chance to call for a tilt.
const NOTICEABLE: f64 = 2.0;

/// The weight, in letters, of the shared background in each tilt. `None` is no tilt.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shrinkage {
    letters: Option<f64>,
    pairs: Option<f64>,
}

impl Shrinkage {
    /// Estimates both weights by the method of moments for a Dirichlet-multinomial.
    pub fn fit(background: &Background, sample: &[&[u8]], runtime: &Runtime) -> Result<Self> {
        let mut composition = Composition::new(background);
        let mut spread_of = |letters: Option<f64>, of_pairs: bool| {
            let mut spread = Spread::default();
            for codes in sample {
                composition.count(codes, runtime)?;
                composition.tilt(Self { letters, pairs: None });
                let rows = composition.observed.chunks(composition.size);
                let rows = rows.zip(composition.expected.chunks(composition.size));
                let wanted = rows.enumerate().filter(|(row, _)| (*row > 0) == of_pairs);
                wanted.for_each(|(_, (observed, expected))| spread.add(observed, expected));
            }
            Ok::<_, crate::Error>(spread.prior_weight())
        };
        let letters = spread_of(None, false)?;
        Ok(Self { letters, pairs: spread_of(letters, true)? })
    }
}

/// Pearson's χ² over many rows of counts, and what it would be by chance.
#[derive(Default)]
struct Spread {
    chi_squared: f64,
    freedom: f64,
    /// The excess of χ² if the rows' own probabilities were as unlike as they can be.
    greatest_excess: f64,
}

impl Spread {
    fn add(&mut self, observed: &[f64], expected: &[f64]) {
        let total: f64 = observed.iter().sum();
        if total > 0.0 {
            let cells = observed.iter().zip(expected);
            self.chi_squared += cells.map(|(o, e)| (o - e) * (o - e) / e).sum::<f64>();
            self.freedom += (observed.len() - 1) as f64;
            self.greatest_excess += (observed.len() - 1) as f64 * (total - 1.0);
        }
    }

    fn prior_weight(&self) -> Option<f64> {
        let excess = self.chi_squared - self.freedom;
        (excess > NOTICEABLE * (2.0 * self.freedom).sqrt())
            .then(|| (self.greatest_excess / excess - 1.0).max(WEAKEST_PRIOR))
    }
}

/// One sequence's background, and the space to work it out.
///
/// Row 0 of its small tables is for all letters, and row 1 + a for those that follow letter a.
pub struct Composition<'a> {
    background: &'a Background,
    size: usize,
    cell_counts: Vec<u32>,
    /// The contexts that occur in the sequence.
    contexts: Vec<usize>,
    observed: Vec<f64>,
    expected: Vec<f64>,
    factors: Vec<f64>,
    log2_shared: Vec<f64>,
}

impl<'a> Composition<'a> {
    pub fn new(background: &'a Background) -> Self {
        let size = background.frequencies(false).len();
        let has_pairs = size == 4 && background.order() > 0;
        let small_table = vec![1.0; if has_pairs { (size + 1) * size } else { size }];
        let log2_shared: Vec<_> = background.probabilities().iter().map(|&p| log2(p)).collect();
        Self {
            background,
            size,
            cell_counts: vec![0; log2_shared.len() + 1],
            contexts: Vec::new(),
            observed: small_table.clone(),
            expected: small_table.clone(),
            factors: small_table,
            log2_shared,
        }
    }

    /// Calls `set(context, letter, log2 P(letter | context))` for whatever in this sequence may
    /// differ from the last one.
    #[inline]
    pub fn update(
        &mut self,
        codes: &[u8],
        shrinkage: Shrinkage,
        runtime: &Runtime,
        mut set: impl FnMut(usize, usize, f64),
    ) -> Result<()> {
        let size = self.size;
        if shrinkage.letters.or(shrinkage.pairs).is_some() {
            self.count(codes, runtime)?;
            self.tilt(shrinkage);
        } else if self.contexts.is_empty() {
            self.contexts.extend(0..self.log2_shared.len() / size);
        } else {
            return Ok(());
        }
        let mut log2_factors = [0.0; 20];
        log2_factors.iter_mut().zip(&self.factors).for_each(|(log, &f)| *log = log2(f));
        for &context in &self.contexts {
            let (first, row) = (context * size, self.row_of(context) * size);
            let shared = &self.background.probabilities()[first..][..size];
            let log2_total = log2(dot(shared, &self.factors[row..]));
            for letter in 0..size {
                let tilt = log2_factors[row + letter] - log2_total;
                set(context, letter, self.log2_shared[first + letter] + tilt);
            }
        }
        Ok(())
    }

    fn row_of(&self, context: usize) -> usize {
        if context == 0 || self.factors.len() == self.size { 0 } else { (context - 1) % 4 + 1 }
    }

    /// Fills in the letters observed, and those that the shared background expects in their place.
    fn count(&mut self, codes: &[u8], runtime: &Runtime) -> Result<()> {
        let (size, cells) = (self.size, self.log2_shared.len());
        self.cell_counts.fill(0);
        let counts = &mut self.cell_counts;
        self.background.walk(codes, runtime, |_, cell| counts[cell.unwrap_or(cells)] += 1)?;
        self.contexts.clear();
        self.observed.fill(0.0);
        self.expected.fill(0.0);
        for (context, counts) in self.cell_counts.chunks_exact(size).enumerate() {
            let total = f64::from(counts.iter().sum::<u32>());
            if total == 0.0 {
                continue;
            }
            self.contexts.push(context);
            let row = self.row_of(context) * size;
            let shared = &self.background.probabilities()[context * size..];
            for (letter, (&count, p)) in counts.iter().zip(shared).enumerate() {
                self.observed[row + letter] += f64::from(count);
                self.expected[row + letter] += total * p;
            }
        }
        for cell in size..self.observed.len() {
            self.observed[cell % 4] += self.observed[cell];
            self.expected[cell % 4] += self.expected[cell];
        }
        Ok(())
    }

    /// Sets the factors. The pairs' expected counts become those after the tilt by letter.
    fn tilt(&mut self, shrinkage: Shrinkage) {
        let size = self.size;
        let (by_letter, by_pair) = self.factors.split_at_mut(size);
        by_letter.fill(1.0);
        apply_ratios(by_letter, &self.observed[..size], &self.expected[..size], shrinkage.letters);
        let rows = self.observed[size..].chunks(size).zip(self.expected[size..].chunks_mut(size));
        for (factors, (observed, expected)) in by_pair.chunks_mut(size).zip(rows) {
            factors.copy_from_slice(by_letter);
            let tilted: f64 = dot(expected, factors);
            let scale = observed.iter().sum::<f64>() / tilted.max(f64::MIN_POSITIVE);
            expected.iter_mut().zip(&*factors).for_each(|(e, f)| *e *= f * scale);
            apply_ratios(factors, observed, expected, shrinkage.pairs);
        }
    }
}

/// Multiplies each factor by observed over expected, shrunk towards 1.
fn apply_ratios(factors: &mut [f64], observed: &[f64], expected: &[f64], weight: Option<f64>) {
    let total: f64 = observed.iter().sum();
    let Some(weight) = weight.filter(|_| total > 0.0) else { return };
    for (factor, (observed, expected)) in factors.iter_mut().zip(observed.iter().zip(expected)) {
        *factor *= (total * observed / expected + weight) / (total + weight);
    }
}
