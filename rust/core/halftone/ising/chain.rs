//! The state of a chain, and the order in which a sweep visits it.
//!
//! Sites that share no bond can be drawn together. So a sweep takes the even rows, then the odd
//! ones, and within a row the even columns, then the odd ones, as vectors. On a
//! periodic side of odd length the last position touches the first, and goes last by itself.
//!
//! Threads would spend much of such a phase meeting. So each takes a band of rows through several
//! phases, leaving out one more row at each end in each, and the wedges left between the bands
//! then catch up. Every draw sees the neighbours that it would see in plain sweeps.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use rand::RngExt;

use super::heat_bath::HeatBath;
use super::{Lattice, QIsing};
use crate::halftone::lanes::{LANES, Uniforms, load, store};
use crate::lanes::ROUNDER;
use crate::{Result, Runtime, memory, random};

/// Sites drawn at a time: their working values stay in the first-level cache.
const BLOCK: usize = 256;

/// The phases that a band runs by itself: a whole number of sweeps of two phases or of three.
const PHASES: usize = 12;

/// The fewest rows in a band, which has room for a wedge at each end.
const BAND: usize = 4 * (PHASES + 1);

/// The even or the odd columns of a row.
#[derive(Default)]
struct HalfRow {
    /// With one cell at each end for the neighbour across a periodic edge, otherwise 0.
    levels: Vec<u8>,
    targets: Vec<u8>,
    sums: Vec<u32>,
    squares: Vec<u32>,
}

struct Row {
    index: usize,
    halves: [HalfRow; 2],
    uniforms: Uniforms,
}

pub struct Chain {
    lattice: Lattice,
    bath: HeatBath,
    rows: Vec<Row>,
    /// The number of neighbours within its row, for each even and each odd column.
    neighbours_in_row: [Vec<f32>; 2],
    /// Stands in for the row beyond a free edge.
    nothing: Vec<u8>,
}

impl Chain {
    /// A chain with no halftone, at uniformly random levels.
    pub fn random(model: QIsing, lattice: Lattice, seed: u64, runtime: &Runtime) -> Result<Self> {
        let top = (model.levels - 1) as u8;
        Self::new(model, lattice, seed, runtime, |row, levels, _| {
            let mut stream = random::bulk_stream(seed, (lattice.height + row) as u64);
            levels.fill_with(|| stream.random_range(0..=top));
        })
    }

    /// A chain pulled towards `halftone`, at the levels `initial` or else at the halftone's.
    pub fn given(
        model: QIsing,
        lattice: Lattice,
        halftone: &[u8],
        initial: Option<&[u8]>,
        seed: u64,
        runtime: &Runtime,
    ) -> Result<Self> {
        let top = (model.levels - 1) as u8;
        Self::new(model, lattice, seed, runtime, |row, levels, targets| {
            let span = row * lattice.width..(row + 1) * lattice.width;
            for (target, &pixel) in targets.iter_mut().zip(&halftone[span.clone()]) {
                *target = if pixel == 0 { 0 } else { top };
            }
            levels.copy_from_slice(initial.map_or(&*targets, |initial| &initial[span]));
        })
    }

    /// `fill(row, levels, targets)` gives the start of each row.
    fn new(
        model: QIsing,
        lattice: Lattice,
        seed: u64,
        runtime: &Runtime,
        fill: impl Fn(usize, &mut [u8], &mut [u8]) + Sync,
    ) -> Result<Self> {
        let Lattice { height, width, .. } = lattice;
        memory::require(height * (2 * width + 2 * size_of::<Row>()), "the lattice")?;
        let rows = runtime.map(0..height, 500.0 + 3.0 * width as f64, |index| {
            let mut line = memory::zeroed(2 * width, "a row")?;
            let (levels, targets) = line.split_at_mut(width);
            fill(index, levels, targets);
            let halves = [HalfRow::new(levels, targets, 0)?, HalfRow::new(levels, targets, 1)?];
            let mut row = Row { index, halves, uniforms: Uniforms::new(seed, index as u64) };
            row.wrap(lattice);
            Ok(row)
        })?;
        let neighbours_in_row = [0, 1].map(|parity| {
            let count = |column| lattice.neighbours(column, width).iter().flatten().count() as f32;
            (parity..width).step_by(2).map(count).collect()
        });
        let nothing = memory::zeroed(width + 2, "a row")?;
        Ok(Self { lattice, bath: HeatBath::new(model, lattice), rows, neighbours_in_row, nothing })
    }

    /// Runs `sweeps` sweeps and, with `tally`, adds each to the sums of levels and their squares.
    pub fn run(&mut self, sweeps: u64, tally: bool, runtime: &Runtime) -> Result<()> {
        if tally {
            runtime.map(&mut self.rows, 2.0 * self.lattice.width as f64, |row| {
                for half in &mut row.halves {
                    half.sums = memory::zeroed(half.targets.len(), "the sums of levels")?;
                    half.squares = memory::zeroed(half.targets.len(), "the sums of squares")?;
                }
                Ok(())
            })?;
        }
        let per_sweep = 2 + u64::from(goes_alone(self.lattice, self.lattice.height));
        let sweep_cost = self.row_cost() * self.lattice.height as f64;
        let cost = if self.lattice.height < 2 * BAND { 0.0 } else { sweep_cost * sweeps as f64 };
        let mut rows = std::mem::take(&mut self.rows);
        runtime.install_alert(cost, || {
            (0..sweeps * per_sweep).step_by(PHASES).try_for_each(|done| {
                let phases = (sweeps * per_sweep - done).min(PHASES as u64);
                self.run_phases(&mut rows, phases as usize, tally, runtime)?;
                runtime.advance(phases / per_sweep)
            })
        })?;
        self.rows = rows;
        Ok(())
    }

    fn row_cost(&self) -> f64 {
        60.0 + self.lattice.width as f64 * (0.6 + 0.2 * self.bath.reach as f64)
    }

    fn run_phases(
        &self,
        rows: &mut [Row],
        phases: usize,
        tally: bool,
        runtime: &Runtime,
    ) -> Result<()> {
        let run = |rows: &mut [Row], span: &dyn Fn(usize, usize) -> Range<usize>| {
            let mut scratch = [[0.0; BLOCK]; 3];
            (0..phases).try_for_each(|phase| {
                let span = span(phase, rows.len());
                dispatch!(runtime.simd(), simd => run_phase(simd, self, rows, span, (phase, tally), &mut scratch));
                runtime.check()
            })
        };
        if rows.len() < 2 * BAND {
            return run(rows, &|_, len| 0..len);
        }
        let (cost, edge) = (self.row_cost() * (BAND * phases / 4) as f64, PHASES + 1);
        runtime
            .map(bands(rows), cost, |band| run(band, &|phase, len| phase + 1..len - phase - 1))?;
        // Each wedge then lies at the top of a band, also the one between the last row and the first.
        rows.rotate_right(edge);
        runtime.map(bands(rows), cost, |band| {
            run(band, &|phase, _| edge - phase - 1..edge + phase + 1)
        })?;
        rows.rotate_left(edge);
        Ok(())
    }

    /// The present levels, row after row.
    pub fn levels(&self) -> Result<Vec<u8>> {
        let mut levels = memory::zeroed(self.lattice.sites(), "the sample")?;
        for (Row { halves, .. }, out) in self.rows.iter().zip(levels.chunks_mut(self.lattice.width))
        {
            for (column, level) in out.iter_mut().enumerate() {
                *level = halves[column % 2].levels[1 + column / 2];
            }
        }
        Ok(levels)
    }

    /// Adds what the last [`run`](Self::run) tallied to `sums` and `squares`.
    pub fn add_tallies(
        &self,
        sums: &mut [f64],
        squares: &mut [f64],
        runtime: &Runtime,
    ) -> Result<()> {
        let width = self.lattice.width;
        let rows = sums.chunks_mut(width).zip(squares.chunks_mut(width)).zip(&self.rows);
        runtime.map(rows, 4.0 * width as f64, |((sums, squares), Row { halves, .. })| {
            for (column, (sum, square)) in sums.iter_mut().zip(squares).enumerate() {
                *sum += f64::from(halves[column % 2].sums[column / 2]);
                *square += f64::from(halves[column % 2].squares[column / 2]);
            }
            Ok(())
        })?;
        Ok(())
    }
}

/// Bands of nearly equal height, an even number of them.
fn bands(mut rows: &mut [Row]) -> impl ExactSizeIterator<Item = &mut [Row]> {
    let count = rows.len() / (2 * BAND) * 2;
    (0..count).map(move |done| {
        let all = std::mem::take(&mut rows);
        let (band, rest) = all.split_at_mut(all.len() / (count - done));
        rows = rest;
        band
    })
}

/// Whether the last position on this side touches the first and has the same parity.
fn goes_alone(lattice: Lattice, side: usize) -> bool {
    lattice.wraps(side) && side % 2 == 1
}

impl HalfRow {
    fn new(levels: &[u8], targets: &[u8], parity: usize) -> Result<Self> {
        let len = (levels.len() + 1 - parity) / 2;
        let mut half = Self {
            levels: memory::zeroed(len + 2, "the lattice")?,
            targets: memory::zeroed(len, "the halftone")?,
            ..Self::default()
        };
        for at in 0..len {
            half.levels[1 + at] = levels[2 * at + parity];
            half.targets[at] = targets[2 * at + parity];
        }
        Ok(half)
    }
}

impl Row {
    /// Copies each end of a periodic row to where the other end looks for its neighbour.
    #[inline(always)]
    fn wrap(&mut self, lattice: Lattice) {
        let width = lattice.width;
        if lattice.wraps(width) {
            self.halves[1].levels[0] = self.halves[(width - 1) % 2].levels[1 + (width - 1) / 2];
            self.halves[width % 2].levels[1 + width / 2] = self.halves[0].levels[1];
        }
    }
}

/// Draws those of `rows[span]` whose turn it is. Rows beyond an end of `rows` are at its other end.
#[simd]
fn run_phase<S: Simd>(
    simd: S,
    chain: &Chain,
    rows: &mut [Row],
    span: Range<usize>,
    (phase, tally): (usize, bool),
    scratch: &mut [[f32; BLOCK]; 3],
) {
    let (lattice, height) = (chain.lattice, chain.lattice.height);
    let has_lone_row = goes_alone(lattice, height);
    let turn = phase % (2 + usize::from(has_lone_row));
    for at in span {
        let (before, [row, after @ ..]) = rows.split_at_mut(at) else { return };
        if turn == if has_lone_row && row.index + 1 == height { 2 } else { row.index % 2 } {
            let [above, below] = lattice.neighbours(row.index, height);
            let above = above.and(before.last().or(after.last()));
            let below = below.and(after.first().or(before.first()));
            draw_row(simd, chain, row, [above, below], tally, scratch);
        }
    }
}

#[inline(always)]
fn draw_row<S: Simd>(
    simd: S,
    chain: &Chain,
    row: &mut Row,
    adjacent: [Option<&Row>; 2],
    tally: bool,
    scratch: &mut [[f32; BLOCK]; 3],
) {
    let width = chain.lattice.width;
    let (evens, alone) = (width.div_ceil(2), usize::from(goes_alone(chain.lattice, width)));
    for (parity, span) in [(0, 0..evens - alone), (1, 0..width / 2), (0, evens - alone..evens)] {
        for start in span.clone().step_by(BLOCK) {
            let block = start..span.end.min(start + BLOCK);
            draw_block(simd, chain, row, adjacent, parity, block, scratch);
        }
        row.wrap(chain.lattice);
    }
    if tally {
        for half in &mut row.halves {
            let tallies = half.sums.iter_mut().zip(&mut half.squares);
            for ((sum, square), &level) in tallies.zip(&half.levels[1..]) {
                *sum += u32::from(level);
                *square += u32::from(level) * u32::from(level);
            }
        }
    }
}

#[inline(always)]
fn draw_block<S: Simd>(
    simd: S,
    chain: &Chain,
    row: &mut Row,
    adjacent: [Option<&Row>; 2],
    parity: usize,
    block: Range<usize>,
    [sums, targets, neighbours]: &mut [[f32; BLOCK]; 3],
) {
    let (start, len) = (block.start, block.len());
    let [above, below] = adjacent.map(|row| {
        &row.map_or(&chain.nothing, |row| &row.halves[parity].levels)[1 + start..][..len]
    });
    let beside = &row.halves[1 - parity].levels[start + parity..];
    let (left, right) = (&beside[..len], &beside[1..=len]);
    let half_targets = &row.halves[parity].targets[block.clone()];
    let in_row = &chain.neighbours_in_row[parity][block];
    let in_column = adjacent.iter().flatten().count() as f32;
    for at in 0..len.min(BLOCK) {
        let vertical = i32::from(above[at]) + i32::from(below[at]);
        sums[at] = (vertical + i32::from(left[at]) + i32::from(right[at])) as f32;
        targets[at] = f32::from(half_targets[at]);
        neighbours[at] = in_row[at] + in_column;
    }
    // Two short loops overlap their iterations better than one long one.
    for at in (0..len).step_by(LANES) {
        let given = [load(simd, neighbours, at), load(simd, sums, at), load(simd, targets, at)];
        let [nearest, above, below] = chain.bath.conditional(given);
        store(nearest, sums, at);
        store(above, targets, at);
        store(below, neighbours, at);
    }
    let (levels, above, below, mut uniforms) = (sums, targets, neighbours, row.uniforms.clone());
    for at in (0..len).step_by(LANES) {
        let conditional = [load(simd, levels, at), load(simd, above, at), load(simd, below, at)];
        store(chain.bath.draw(conditional, uniforms.draw(simd)) + ROUNDER, levels, at);
    }
    row.uniforms = uniforms;
    for (level, drawn) in row.halves[parity].levels[1 + start..][..len].iter_mut().zip(levels) {
        *level = drawn.to_bits() as u8;
    }
}
