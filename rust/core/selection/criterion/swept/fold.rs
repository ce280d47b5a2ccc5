//! The sweeps and forms of one fold.

use std::ops::Range;

use fearless_simd::{Level, dispatch};

use super::block::Block;
use super::forms::{Constants, Context, Family, Forms, Outputs};
use super::matrix::Matrix;
use super::sweep::{Sweep, Term};
use super::training::Training;
use crate::selection::criterion::lanes::{self, Doubles, LANES};
use crate::selection::criterion::layout::{Layout, Split};
use crate::selection::criterion::problem::Problem;
use crate::{Result, Runtime, memory};

/// A column is singular if the others leave less than this share of its pooled scatter.
const SINGULAR: f64 = 1e-8;

/// Less scatter than this for each row is rounding error in a standardised column.
const ROUNDING: f64 = 1e-14;

/// Lines of a group of columns that are flipped at a time, so that they stay in the cache.
const CACHED_LINES: usize = 8192;

pub struct FoldState {
    /// Its place in the layout.
    index: usize,
    constants: Constants,
    sweeps: Vec<Sweep>,
    forms: Forms,
    /// The pivot that each column must exceed in every sweep.
    floors: Vec<f64>,
    is_in: Vec<bool>,
    /// Columns of selected features that are singular for now.
    dormant: Vec<usize>,
    /// Entries for a term that changes nothing.
    blank: Vec<Doubles>,
    /// The sum of the variance inflation factors of the columns that have left. Rounding error
    /// grows in proportion.
    pub wear: f64,
}

impl FoldState {
    /// A fold with no columns selected, from which any moves can be made.
    pub fn new(
        problem: &Problem,
        matrix: &Matrix,
        index: usize,
        runtime: &Runtime,
    ) -> Result<Self> {
        let layout = problem.layout();
        let slots = layout.slots_of(&layout.splits[index].lines);
        Self::carrying(slots, problem, matrix, index, runtime)
    }

    /// A fold with every column selected, which can only predict, and which of them entered.
    pub fn whole(
        problem: &Problem,
        matrix: &Matrix,
        index: usize,
        runtime: &Runtime,
    ) -> Result<(Self, Vec<bool>)> {
        let (layout, count) = (problem.layout(), matrix.column_count());
        let mut fold = Self::carrying(&[], problem, matrix, index, runtime)?;
        // With more columns than rows, the first ones usually leave the others nothing to add.
        let columns: Vec<usize> = (0..count.min(matrix.height * LANES)).collect();
        let (blocks, mut entered) = fold.flip_blocks(matrix, (&columns, false), runtime)?;
        let rank = fold.sweeps.iter().map(Sweep::rank).min().unwrap_or(0);
        let is_full = entered.iter().filter(|&&is_in| is_in).count() >= rank
            && matrix.ridges.iter().all(|&ridge| ridge == 0.0);
        if columns.len() < count && !is_full {
            require_memory(problem, count, 1)?;
            let mut fold = Self::new(problem, matrix, index, runtime)?;
            fold.add(matrix, 0..count, runtime)?;
            let entered = fold.is_in.clone();
            return Ok((fold, entered));
        }
        let slots = layout.slots_of(&layout.splits[index].lines).as_chunks().0;
        let gather = |column: usize, lines: Range<usize>, out: &mut Vec<Doubles>| {
            let values = matrix.column(column);
            out.extend(slots[lines].iter().map(|slots| lanes::gather(values, slots)));
        };
        let forms = std::mem::take(&mut fold.forms);
        fold.forms = fold.with_blocks(forms, blocks, (&columns, &entered), gather, runtime)?;
        entered.resize(count, false);
        Ok((fold, entered))
    }

    /// A fold whose sweeps carry the held-out rows in `slots`.
    fn carrying(
        slots: &[u32],
        problem: &Problem,
        matrix: &Matrix,
        index: usize,
        runtime: &Runtime,
    ) -> Result<Self> {
        let (layout, family) = (problem.layout(), Family::of(problem));
        let split = &layout.splits[index];
        let mut scatters = vec![0.0; matrix.column_count()];
        let sweeps = sweeps(problem, matrix, (split, slots), &mut scatters, runtime)?;
        let rounding = ROUNDING * split.training.len() as f64;
        let floor = |(&scatter, &ridge): (&f64, &f64)| {
            let floor = scatter * SINGULAR + rounding;
            // No pivot is below its ridge, so a column with a ridge is never singular.
            if ridge > floor * 1e-4 { floor.min(ridge / 2.0) } else { floor }
        };
        let anchor_lines = (layout.class_count + 1).div_ceil(LANES);
        Ok(Self {
            index,
            constants: Constants::new(problem, split),
            sweeps,
            forms: Forms::new(family, layout, split)?,
            floors: scatters.iter().zip(&matrix.ridges).map(floor).collect(),
            is_in: vec![false; matrix.column_count()],
            dormant: Vec::new(),
            blank: lanes::zeros(split.lines.len() + anchor_lines, "the residuals")?,
            wear: 0.0,
        })
    }

    /// Counts columns that are zero in every row and have a ridge of one.
    pub fn add_blank_columns(&mut self, count: usize) {
        self.forms.dimensions += count as f64;
    }

    #[inline(always)]
    fn can_enter(&self, column: usize) -> bool {
        self.sweeps.iter().all(|sweep| sweep.pivot(column) > self.floors[column])
    }

    /// Selects a feature's columns, of which the singular ones lie dormant.
    pub fn add(&mut self, matrix: &Matrix, columns: Range<usize>, runtime: &Runtime) -> Result<()> {
        for column in columns {
            if self.can_enter(column) {
                self.flip(matrix, column, runtime)?;
            } else {
                self.dormant.push(column);
            }
        }
        Ok(())
    }

    pub fn remove(
        &mut self,
        matrix: &Matrix,
        columns: Range<usize>,
        runtime: &Runtime,
    ) -> Result<()> {
        for column in columns.clone() {
            if self.is_in[column] {
                let inverse = self.sweeps.iter().map(|sweep| -sweep.pivot(column));
                self.wear += inverse.fold(0.0, f64::max) * self.floors[column] / SINGULAR;
                self.flip(matrix, column, runtime)?;
            }
        }
        for column in std::mem::take(&mut self.dormant) {
            if !columns.contains(&column) {
                self.add(matrix, column..column + 1, runtime)?;
            }
        }
        Ok(())
    }

    fn flip(&mut self, matrix: &Matrix, column: usize, runtime: &Runtime) -> Result<()> {
        let terms: Vec<Term> = self.sweeps.iter().map(|sweep| sweep.term(column)).collect();
        add_terms(runtime.simd(), &mut self.forms, &self.constants, &terms, 0);
        for sweep in &mut self.sweeps {
            sweep.flip(matrix, column, runtime)?;
        }
        self.is_in[column] ^= true;
        Ok(())
    }

    /// Whether a dormant column of another feature might enter if these columns left.
    pub fn would_wake(&self, columns: &Range<usize>) -> bool {
        let mut others = self.dormant.iter().filter(|column| !columns.contains(column));
        others.any(|&dormant| {
            self.sweeps.iter().all(|sweep| {
                let leaving = columns.clone().filter(|&column| self.is_in[column]);
                let released: f64 = leaving.map(|column| sweep.released(column, dormant)).sum();
                sweep.pivot(dormant) + released > self.floors[dormant]
            })
        })
    }

    /// Writes the outputs of the current subset.
    pub fn predict(&self, layout: &Layout, out: &mut Outputs, level: Level) {
        self.predict_from(&self.forms, layout, &self.blank_terms(layout), out, level);
    }

    fn blank_terms(&self, layout: &Layout) -> Vec<Term<'_>> {
        let blank = Term::new(&self.blank, layout.splits[self.index].lines.len(), 1.0);
        vec![Term { weight: 0.0, ..blank }; self.sweeps.len()]
    }

    fn predict_from(
        &self,
        forms: &Forms,
        layout: &Layout,
        terms: &[Term],
        out: &mut Outputs,
        level: Level,
    ) {
        let fold =
            Context { constants: &self.constants, layout, split: &layout.splits[self.index] };
        dispatch!(level, simd => forms.predict(simd, fold, terms, out));
    }

    /// Writes the outputs with one column flipped, and says whether it could be.
    #[inline]
    pub fn try_column<'a>(
        &'a self,
        layout: &Layout,
        Trial { columns, is_removal }: &Trial,
        terms: &mut Vec<Term<'a>>,
        out: &mut Outputs,
        level: Level,
    ) -> bool {
        let column = columns.start;
        let flips = if *is_removal { self.is_in[column] } else { self.can_enter(column) };
        if flips {
            terms.clear();
            terms.extend(self.sweeps.iter().map(|sweep| sweep.term(column)));
            self.predict_from(&self.forms, layout, terms, out, level);
        } else {
            self.predict(layout, out, level);
        }
        flips
    }

    /// Writes the outputs with several columns flipped, and says whether any could be.
    pub fn try_columns(
        &self,
        (matrix, layout): (&Matrix, &Layout),
        Trial { columns, is_removal }: &Trial,
        out: &mut Outputs,
        runtime: &Runtime,
    ) -> Result<bool> {
        let columns: Vec<usize> =
            columns.clone().filter(|&at| self.is_in[at] == *is_removal).collect();
        let (blocks, flipped) = self.flip_blocks(matrix, (&columns, *is_removal), runtime)?;
        let forms = self.forms.clone();
        let forms = self.with_blocks(forms, blocks, (&columns, &flipped), |_, _, _| (), runtime)?;
        self.predict_from(&forms, layout, &self.blank_terms(layout), out, runtime.simd());
        Ok(flipped.contains(&true))
    }

    /// Each sweep's block of some columns, all out or all in, and which of them could flip.
    fn flip_blocks(
        &self,
        matrix: &Matrix,
        (columns, are_in): (&[usize], bool),
        runtime: &Runtime,
    ) -> Result<(Vec<Block>, Vec<bool>)> {
        let block = |sweep: &Sweep| sweep.block(matrix, (columns, are_in), runtime);
        let mut blocks: Vec<Block> = self.sweeps.iter().map(block).collect::<Result<_>>()?;
        let mut flipped = Vec::with_capacity(columns.len());
        for (index, &column) in columns.iter().enumerate() {
            lanes::check_now_and_then(index, index * index / LANES, runtime)?;
            let pivots = blocks.iter_mut().map(|block| block.next_pivot(runtime.simd()));
            let flips = pivots.fold(f64::MAX, f64::min) > self.floors[column] || are_in;
            blocks.iter_mut().for_each(|block| block.decide(flips));
            flipped.push(flips);
        }
        Ok((blocks, flipped))
    }

    /// Adds the terms of the flipped columns to some forms, a few held-out rows at a time.
    ///
    /// `gather` appends some lines of a column's held-out rows, if the sweeps do not carry them.
    fn with_blocks(
        &self,
        mut forms: Forms,
        mut blocks: Vec<Block>,
        (columns, flipped): (&[usize], &[bool]),
        gather: impl Fn(usize, Range<usize>, &mut Vec<Doubles>),
        runtime: &Runtime,
    ) -> Result<Forms> {
        let anchor_lines = self.sweeps[0].anchor_lines();
        let cached = CACHED_LINES / (blocks.len() * columns.len()).max(1);
        let step = cached.max(16 * anchor_lines).next_multiple_of(8) - anchor_lines;
        let mut gathered = Vec::new();
        for (turn, start) in (0..forms.height).step_by(step).enumerate() {
            lanes::check_now_and_then(turn, step * blocks.len() * columns.len(), runtime)?;
            let lines = start..forms.height.min(start + step);
            gathered.clear();
            columns.iter().for_each(|&column| gather(column, lines.clone(), &mut gathered));
            for (block, sweep) in blocks.iter_mut().zip(&self.sweeps) {
                let carry = |index: usize, out: &mut Vec<Doubles>| {
                    out.extend_from_slice(
                        gathered.chunks(lines.len()).nth(index).unwrap_or_default(),
                    );
                    sweep.carry(columns[index], lines.clone(), out);
                };
                block.substitute((lines.len(), anchor_lines), carry, runtime)?;
            }
            let mut terms = Vec::with_capacity(blocks.len());
            for index in (0..columns.len()).filter(|&index| flipped[index]) {
                terms.clear();
                terms.extend(blocks.iter().map(|block| block.term(index)));
                add_terms(runtime.simd(), &mut forms, &self.constants, &terms, start);
            }
        }
        Ok(forms)
    }
}

/// The columns of a feature that is tried in or out.
pub struct Trial {
    pub columns: Range<usize>,
    pub is_removal: bool,
}

fn add_terms(level: Level, forms: &mut Forms, constants: &Constants, terms: &[Term], start: usize) {
    dispatch!(level, simd => forms.add(simd, constants, terms, start));
}

/// How many sweeps each fold has.
pub fn sweep_count(problem: &Problem) -> usize {
    if Family::of(problem) == Family::Quadratic { problem.layout().class_count } else { 1 }
}

/// Refuses folds that do not fit together, though each of their many parts would.
pub fn require_memory(problem: &Problem, carried_columns: usize, fold_count: usize) -> Result<()> {
    let layout = problem.layout();
    let held_out = layout.line_count() / layout.splits.len().max(1) + 2;
    let lines =
        held_out.saturating_mul(sweep_count(problem) * carried_columns + layout.class_count);
    let lines = (lines + layout.rows.len() / LANES).saturating_mul(fold_count);
    memory::require(
        lines.saturating_mul(size_of::<Doubles>()),
        "the residuals of every class and fold",
    )
}

fn sweeps(
    problem: &Problem,
    matrix: &Matrix,
    (split, slots): (&Split, &[u32]),
    scatters: &mut [f64],
    runtime: &Runtime,
) -> Result<Vec<Sweep>> {
    let (layout, family) = (problem.layout(), Family::of(problem));
    let classes = (0..layout.class_count).map(|class| split.class_rows(class));
    let mut target = lanes::zeros(layout.targets.len().div_ceil(LANES), "the target")?;
    lanes::pack(layout.targets.iter().copied(), &mut target);
    let target = (family == Family::Regression).then_some(&target[..]);
    let mut sweep = |training| Sweep::new(matrix, training, slots, target, scatters, runtime);
    match family {
        Family::Quadratic => classes.map(|rows| sweep(Training::new([rows])?)).collect(),
        _ => Ok(vec![sweep(Training::new(classes)?)?]),
    }
}
