//! A criterion that never holds a whole wide table.

use crate::selection::criterion::{Criterion, Score};
use crate::{Result, Runtime};

/// Features that are read together when they are scored in passing.
const BLOCK_FEATURES: usize = 128;

/// A criterion on some rows, with the scores and the numbering of the whole.
///
/// Only some features are held, so a move costs time and memory for those alone. Any others are
/// read a block at a time, each time that they are scored.
pub(super) struct Piecewise<'a> {
    whole: &'a dyn Criterion,
    rows: &'a [usize],
    current: Vec<usize>,
    held: Piece<'a>,
}

/// The criterion of some features, which are in increasing order.
struct Piece<'a> {
    features: Vec<usize>,
    criterion: Box<dyn Criterion + 'a>,
}

impl<'a> Piece<'a> {
    fn new(whole: &'a dyn Criterion, rows: &[usize], mut features: Vec<usize>) -> Result<Self> {
        features.sort_unstable();
        features.dedup();
        Ok(Self { criterion: whole.restrict(rows, &features)?, features })
    }

    fn holds(&self, feature: &usize) -> bool {
        self.features.binary_search(feature).is_ok()
    }

    fn place(&self, feature: usize) -> usize {
        self.features.partition_point(|&other| other < feature)
    }

    fn places(&self, features: &[usize]) -> Vec<usize> {
        features.iter().map(|&feature| self.place(feature)).collect()
    }

    fn score_additions(&mut self, candidates: &[usize], runtime: &Runtime) -> Result<Vec<Score>> {
        self.criterion.score_additions(&self.places(candidates), runtime)
    }
}

impl<'a> Piecewise<'a> {
    pub fn new(whole: &'a dyn Criterion, rows: &'a [usize], held: Vec<usize>) -> Result<Self> {
        Ok(Self { whole, rows, current: Vec::new(), held: Piece::new(whole, rows, held)? })
    }

    /// A piece that is at the current subset and also has these features.
    fn piece_with(&self, features: &[usize], runtime: &Runtime) -> Result<Piece<'a>> {
        let mut piece = Piece::new(self.whole, self.rows, [&self.current, features].concat())?;
        for place in piece.places(&self.current) {
            runtime.check()?;
            piece.criterion.add(place, runtime)?;
        }
        Ok(piece)
    }
}

impl Criterion for Piecewise<'_> {
    fn feature_count(&self) -> usize {
        self.whole.feature_count()
    }

    fn candidate_cost(&self) -> f64 {
        self.held.criterion.candidate_cost()
    }

    fn score_additions(&mut self, candidates: &[usize], runtime: &Runtime) -> Result<Vec<Score>> {
        if candidates.iter().all(|feature| self.held.holds(feature)) {
            return self.held.score_additions(candidates, runtime);
        }
        let cost = self.candidate_cost() * (BLOCK_FEATURES * (self.current.len() + 2)) as f64;
        let blocks = runtime.map(candidates.chunks(BLOCK_FEATURES), cost, |block| {
            self.piece_with(block, runtime)?.score_additions(block, runtime)
        })?;
        Ok(blocks.concat())
    }

    fn score_removals(&mut self, members: &[usize], runtime: &Runtime) -> Result<Vec<Score>> {
        self.held.criterion.score_removals(&self.held.places(members), runtime)
    }

    fn score_subsets(&mut self, subsets: &[Vec<usize>], runtime: &Runtime) -> Result<Vec<Score>> {
        let mut piece = Piece::new(self.whole, self.rows, subsets.concat())?;
        let subsets: Vec<_> = subsets.iter().map(|subset| piece.places(subset)).collect();
        piece.criterion.score_subsets(&subsets, runtime)
    }

    fn add(&mut self, feature: usize, runtime: &Runtime) -> Result<()> {
        if !self.held.holds(&feature) {
            self.held =
                self.piece_with(&[&self.held.features[..], &[feature]].concat(), runtime)?;
        }
        self.current.push(feature);
        self.held.criterion.add(self.held.place(feature), runtime)
    }

    fn remove(&mut self, feature: usize, runtime: &Runtime) -> Result<()> {
        self.current.retain(|&member| member != feature);
        self.held.criterion.remove(self.held.place(feature), runtime)
    }

    fn restrict(&self, rows: &[usize], features: &[usize]) -> Result<Box<dyn Criterion + '_>> {
        let rows: Vec<_> = rows.iter().map(|&row| self.rows[row]).collect();
        self.whole.restrict(&rows, features)
    }
}
