//! What the kinds of neighbour vote have in common.

use fearless_simd::{Level, dispatch};

use crate::selection::criterion::lanes::{Doubles, LANES, Line};
use crate::selection::criterion::metric::Reading;
use crate::selection::criterion::problem::Problem;
use crate::{Result, Runtime, memory};

/// One column's terms, added to the distances or taken from them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    pub column: usize,
    pub is_removal: bool,
}

impl Step {
    pub fn adding(column: usize) -> Self {
        Self { column, is_removal: false }
    }
}

/// Held-out rows, one to a lane, and the training rows that they are compared with.
#[derive(Clone, Copy)]
pub struct Pairs<'a> {
    /// The position in each lane.
    pub queries: &'a [u32],
    /// The true class of each eight lanes.
    pub own_classes: &'a [usize],
    /// Ascending positions.
    pub references: &'a [u32],
    /// Where each class starts in `references`, then their number.
    pub class_starts: &'a [usize],
    /// Whether the references include the lanes' rows, of which each lane must ignore its own.
    pub leave_one_out: bool,
}

impl Pairs<'_> {
    /// Eight of the lanes, as a block of their own.
    pub fn part(self, index: usize) -> Self {
        let queries = &self.queries[index * LANES..][..LANES];
        Self { queries, own_classes: &self.own_classes[index..], ..self }
    }

    #[inline(always)]
    pub fn classes(&self) -> impl ExactSizeIterator<Item = std::ops::Range<usize>> {
        self.class_starts.windows(2).map(|ends| ends[0]..ends[1])
    }
}

/// A subset that is voted on, as distances and one last step that is not yet in them.
pub struct Ballot<'a, L> {
    pub pairs: Pairs<'a>,
    /// A line for each reference.
    pub distances: &'a [L],
    pub last: Step,
    /// The columns of the current subset, and all steps that lead from it to this one.
    pub members: &'a [usize],
    pub steps: &'a [Step],
}

impl<'a, L> Ballot<'a, L> {
    /// The ballots of single steps from the current subset, which this one is of.
    #[inline(always)]
    pub fn each(&self, steps: &'a [Step]) -> impl Iterator<Item = Self> {
        steps.chunks(1).map(|steps| Self { last: steps[0], steps, ..*self })
    }

    /// The steps that lead to this subset from the empty one.
    pub fn steps_from_empty(&self) -> Vec<Step> {
        steps_from_empty(self.members, self.steps)
    }
}

/// The additions that make the subset to which `steps` lead from `members`.
pub fn steps_from_empty(members: &[usize], steps: &[Step]) -> Vec<Step> {
    let stays = |&column: &usize| !steps.contains(&Step { column, is_removal: true });
    let kept = members.iter().copied().filter(stays).map(Step::adding);
    kept.chain(steps.iter().copied().filter(|step| !step.is_removal)).collect()
}

/// A representation of distances, and a way to vote by them.
pub trait Space: Send + Sync + Sized {
    /// The distances from one reference to a block of held-out rows.
    type Line: Copy + Send + Sync;
    /// What a thread prepares for a batch.
    type Scratch: Default + Send;

    /// How many held-out rows a block has.
    const WIDTH: usize;
    const LINES_PER_REFERENCE: usize = 1;
    /// Whether kept sums are exact, so that they can have a column taken out again.
    const IS_EXACT: bool;
    /// Roughly what a vote costs for each reference, in nanoseconds.
    const LINE_COST: f64;

    fn new(problem: &Problem, runtime: &Runtime) -> Result<Self>;

    fn reading(&self) -> Reading;

    /// Appends the distances of the empty subset.
    fn start(&self, pairs: Pairs, distances: &mut Vec<Self::Line>);

    /// Takes steps with distances that are kept.
    fn apply(&self, level: Level, pairs: Pairs, steps: &[Step], distances: &mut [Self::Line]);

    /// The same with distances that serve one batch, where that allows a faster way.
    fn apply_once(&self, level: Level, pairs: Pairs, steps: &[Step], distances: &mut [Self::Line]) {
        self.apply(level, pairs, steps, distances);
    }

    /// For each eight rows, writes each class's votes, in any unit, and then their margins if any.
    fn vote(&self, level: Level, ballot: &Ballot<Self::Line>, votes: &mut [Doubles]);

    /// Votes on several single steps from the current subset, where they can share some work.
    fn vote_on_each(
        &self,
        level: Level,
        (current, steps): (&Ballot<Self::Line>, &[Step]),
        _scratch: &mut Self::Scratch,
        votes: &mut [Doubles],
    ) {
        let votes = votes.chunks_exact_mut(votes.len() / steps.len());
        current.each(steps).zip(votes).for_each(|(ballot, votes)| self.vote(level, &ballot, votes));
    }

    /// Whether [`vote`](Self::vote) writes margins.
    fn has_margins(&self) -> bool {
        false
    }
}

/// A value for each position in each of a problem's columns, and then in a column of zeros.
pub struct Columns<T> {
    values: Vec<T>,
    row_count: usize,
    is_category: Vec<bool>,
    largest_squares: Vec<f64>,
}

impl<T: Copy + Default> Columns<T> {
    pub fn new(problem: &Problem, convert: impl Fn(f64) -> T, runtime: &Runtime) -> Result<Self> {
        let row_count = problem.layout().rows.len();
        let is_category = problem.columns().map(|column| column.levels().is_some());
        let is_category: Vec<bool> = is_category.chain([false]).collect();
        let mut values = memory::reserved(is_category.len() * row_count, "the standardised table")?;
        let mut largest_squares = Vec::with_capacity(is_category.len());
        problem.read_columns(problem.model().standardize, runtime, |column, cells| {
            // Magnitudes sort as their bits do, and a maximum of integers is vectorised.
            let reach = dispatch!(runtime.simd(), _ => {
                values.extend(cells.iter().map(|&cell| convert(cell)));
                f64::from_bits(cells.iter().map(|cell| cell.abs().to_bits()).fold(0, u64::max))
            });
            largest_squares.push(if column.levels().is_some() { 1.0 } else { reach * reach });
        })?;
        largest_squares.push(0.0);
        values.resize(is_category.len() * row_count, T::default());
        Ok(Self { values, row_count, is_category, largest_squares })
    }

    /// The column of zeros, which is also the number of the others. Adding it changes nothing.
    pub fn zero_column(&self) -> usize {
        self.is_category.len() - 1
    }

    #[inline(always)]
    pub fn is_category(&self, column: usize) -> bool {
        self.is_category[column]
    }

    /// The same columns in another type.
    pub fn converted<U>(&self, level: Level, convert: impl Fn(T) -> U) -> Result<Columns<U>> {
        let mut values = memory::reserved(self.values.len(), "the standardised table")?;
        dispatch!(level, _ => values.extend(self.values.iter().map(|&value| convert(value))));
        let (is_category, largest_squares) =
            (self.is_category.clone(), self.largest_squares.clone());
        Ok(Columns { values, row_count: self.row_count, is_category, largest_squares })
    }

    /// The largest square of a column's cells as they were read; one for categories. A term is at
    /// most four times this.
    pub fn largest_square(&self, column: usize) -> f64 {
        self.largest_squares[column]
    }

    #[inline(always)]
    pub fn values(&self, column: usize) -> &[T] {
        &self.values[column * self.row_count..][..self.row_count]
    }

    /// A column's value in each lane.
    #[inline(always)]
    pub fn lanes<const N: usize>(&self, column: usize, pairs: Pairs) -> [T; N] {
        let (values, mut lanes) = (self.values(column), [T::default(); N]);
        for (lane, &position) in lanes.iter_mut().zip(&pairs.queries[..N]) {
            *lane = values[position as usize];
        }
        lanes
    }
}

/// Appends distances that are all `start`, except that a row is `far` from itself.
pub fn start<T: Copy, const N: usize>(
    pairs: Pairs,
    start: T,
    far: T,
    distances: &mut Vec<Line<T, N>>,
) {
    let first = distances.len();
    distances.resize(first + pairs.references.len(), Line([start; N]));
    if pairs.leave_one_out {
        for (lane, position) in pairs.queries.iter().enumerate() {
            let own = pairs.references.binary_search(position).expect("a row is its own reference");
            distances[first + own][lane] = far;
        }
    }
}
