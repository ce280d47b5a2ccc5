//! The sweeps and forms of one fold.

use std::ops::Range;

use fearless_simd::{Level, dispatch};

use super::forms::{Constants, Context, Family, Forms, Outputs};
use super::matrix::Matrix;
use super::sweep::{Group, Sweep, Term};
use crate::selection::criterion::lanes::{self, Doubles, LANES};
use crate::selection::criterion::layout::{Layout, Split};
use crate::selection::criterion::problem::Problem;
use crate::{Result, Runtime};

/// A column is singular if the others leave less than this share of its pooled scatter.
const SINGULAR: f64 = 1e-8;

/// Less scatter than this for each row is rounding error in a standardised column.
const ROUNDING: f64 = 1e-14;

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
    pub fn new(
        problem: &Problem,
        matrix: &Matrix,
        index: usize,
        runtime: &Runtime,
    ) -> Result<Self> {
        let (layout, family) = (problem.layout(), Family::of(problem));
        let split = &layout.splits[index];
        let mut scatters = vec![0.0; matrix.column_count()];
        let sweeps = sweeps(family, matrix, layout, split, &mut scatters, runtime)?;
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

    /// Selects a feature's columns, and says whether any of them could enter.
    pub fn add(
        &mut self,
        matrix: &Matrix,
        columns: Range<usize>,
        runtime: &Runtime,
    ) -> Result<bool> {
        let mut has_entered = false;
        for column in columns {
            if self.can_enter(column) {
                self.flip(matrix, column, runtime)?;
                has_entered = true;
            } else {
                self.dormant.push(column);
            }
        }
        Ok(has_entered)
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
        add_terms(runtime.simd(), &mut self.forms, &self.constants, &terms);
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
        let excerpts = self.sweeps.iter().map(|sweep| sweep.excerpt(matrix, &columns, runtime));
        let mut excerpts = excerpts.collect::<Result<Vec<_>>>()?;
        let (mut forms, mut flips) = (self.forms.clone(), false);
        for (index, &column) in columns.iter().enumerate() {
            let terms: Vec<Term> = excerpts.iter().map(|excerpt| excerpt.term(index)).collect();
            if *is_removal || terms.iter().all(|term| term.pivot > self.floors[column]) {
                add_terms(runtime.simd(), &mut forms, &self.constants, &terms);
                dispatch!(runtime.simd(), simd => for excerpt in &mut excerpts {
                    excerpt.eliminate(simd, index);
                });
                flips = true;
            }
            if index % 64 == 63 {
                runtime.check()?;
            }
        }
        self.predict_from(&forms, layout, &self.blank_terms(layout), out, runtime.simd());
        Ok(flips)
    }
}

/// The columns of a feature that is tried in or out.
pub struct Trial {
    pub columns: Range<usize>,
    pub is_removal: bool,
}

fn add_terms(level: Level, forms: &mut Forms, constants: &Constants, terms: &[Term]) {
    dispatch!(level, simd => forms.add(simd, constants, terms));
}

fn sweeps(
    family: Family,
    matrix: &Matrix,
    layout: &Layout,
    split: &Split,
    scatters: &mut [f64],
    runtime: &Runtime,
) -> Result<Vec<Sweep>> {
    let slots = layout.slots_of(&split.lines);
    let groups = (0..layout.class_count).map(|class| Group::new(split.class_rows(class)));
    let mut sweep = |groups, target| Sweep::new(matrix, groups, slots, target, scatters, runtime);
    match family {
        Family::Quadratic => groups.map(|group| sweep(vec![group?], None)).collect(),
        Family::Linear => Ok(vec![sweep(groups.collect::<Result<_>>()?, None)?]),
        Family::Regression => {
            let mut target = lanes::zeros(matrix.height, "the target")?;
            lanes::pack(layout.targets.iter().copied(), &mut target);
            let groups = groups.collect::<Result<_>>()?;
            Ok(vec![Sweep::new(matrix, groups, slots, Some(&target), scatters, runtime)?])
        }
    }
}
