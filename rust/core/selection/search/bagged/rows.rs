//! Stratified samples of rows.

use rand::seq::index;

use crate::random::Stream;

/// A class with fewer rows is a stray: weighed like the others, its noise would drown their signal.
const FEWEST_WEIGHED_ROWS: usize = 5;

/// The rows of a table, by class.
#[derive(Clone, Debug, Default)]
pub struct Rows {
    classes: Vec<Vec<usize>>,
    /// Whether the score gives each class the same weight.
    balanced: bool,
    /// All rows, with those that are in no sample.
    count: usize,
}

impl Rows {
    /// Rows with these class codes. For a numeric target, give every row the same code.
    ///
    /// Under a balanced score strays are never drawn, if they are few and two classes are left.
    pub fn new(codes: &[u32], balanced: bool) -> Self {
        let count = codes.iter().max().map_or(0, |&code| code as usize + 1);
        let mut classes = vec![Vec::new(); count];
        for (row, &code) in codes.iter().enumerate() {
            classes[code as usize].push(row);
        }
        classes.retain(|rows| !rows.is_empty());
        let is_stray = |rows: &Vec<usize>| rows.len() < FEWEST_WEIGHED_ROWS;
        let strays: Vec<usize> =
            classes.iter().filter(|rows| is_stray(rows)).map(Vec::len).collect();
        let are_few = 10 * strays.iter().sum::<usize>() <= codes.len();
        if balanced && are_few && classes.len() >= strays.len() + 2 {
            classes.retain(|rows| !is_stray(rows));
        }
        Self { classes, balanced, count: codes.len() }
    }

    pub(super) fn len(&self) -> usize {
        self.count
    }

    /// How many rows of each class make a sample of this fraction, cut to about `limit` rows.
    ///
    /// Under a balanced score the cut falls on the largest classes: the rare ones carry as much
    /// weight, and their rows are scarce.
    pub(super) fn quotas(&self, fraction: f64, limit: usize) -> Quotas {
        let sizes = self.classes.iter().map(Vec::len);
        let scale = limit as f64 / self.len() as f64;
        let fraction = if self.balanced { fraction } else { fraction.min(scale) };
        let wanted: Vec<usize> =
            sizes.clone().map(|size| (size as f64 * fraction).round() as usize).collect();
        let level = if self.balanced { level_for(&wanted, limit) } else { usize::MAX };
        // Leave-one-out needs a second row of the class, and a spread needs a third.
        let counts = wanted.into_iter().zip(sizes).map(|(n, size)| n.min(level).max(3).min(size));
        Quotas { counts: counts.collect(), balanced: self.balanced }
    }

    /// Rows in increasing order, drawn without replacement.
    pub(super) fn draw(&self, quotas: &Quotas, random: &mut Stream) -> Vec<usize> {
        let mut sample = Vec::with_capacity(quotas.total());
        for (rows, &count) in self.classes.iter().zip(&quotas.counts) {
            sample.extend(index::sample(random, rows.len(), count).into_iter().map(|at| rows[at]));
        }
        sample.sort_unstable();
        sample
    }
}

/// The rows of each class in a sample.
pub(super) struct Quotas {
    counts: Vec<usize>,
    balanced: bool,
}

impl Quotas {
    pub fn total(&self) -> usize {
        self.counts.iter().sum()
    }

    /// How many rows' worth of evidence a score on the sample holds.
    ///
    /// For a balanced score that is the number of classes times the median class (twice the rarer
    /// of two), and at most Kish's effective size of the weighted mean.
    pub fn evidence(&self) -> f64 {
        if !self.balanced {
            return self.total() as f64;
        }
        let mut counts = self.counts.clone();
        counts.sort_unstable();
        let classes = counts.len() as f64;
        let kish = classes * classes / counts.iter().map(|&count| 1.0 / count as f64).sum::<f64>();
        kish.min(classes * counts[(counts.len() - 1) / 2] as f64)
    }
}

/// The highest cap on each count that keeps their sum within `limit`.
fn level_for(counts: &[usize], limit: usize) -> usize {
    let mut counts = counts.to_vec();
    counts.sort_unstable();
    let mut left = limit;
    for (at, &count) in counts.iter().enumerate() {
        let level = left / (counts.len() - at);
        if count > level {
            return level;
        }
        left -= count;
    }
    usize::MAX
}
