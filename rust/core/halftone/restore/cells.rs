//! What each 8 x 8 cell of a page holds, and how regions of one kind join the other.

use super::plane::Size;
use crate::{Result, Runtime, memory};

/// An island has fewer cells than this, or is at most so many cells across.
const ISLAND_CELLS: usize = 64;
const ISLAND_BREADTH: usize = 4;

/// Strokes are the outlines of a hard picture, not print, if this share of them is beside solid
/// black and as many beside solid white, and they touch a picture or on average have one in so many
/// of four directions.
const BESIDE_SOLID: f32 = 0.2;
const SIDES_IN_A_PICTURE: f32 = 1.25;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    Blank,
    LineArt,
    Picture,
}

pub struct Cells {
    pub grid: Size,
    pub cells: Vec<Content>,
    /// How many pixels of a margin are in or beside each.
    pub near_margin: Vec<u16>,
}

/// Connected cells of one kind.
struct Region {
    cells: Vec<usize>,
    /// How many of them touch the other kind; a blank cell or the edge of the page; and that edge.
    bordering: usize,
    open: usize,
    at_edge: usize,
}

impl Cells {
    pub fn count(&self, content: Content) -> usize {
        self.cells.iter().filter(|&&cell| cell == content).count()
    }

    /// Gives each island to what surrounds it, beginning with the kind that the page has less of.
    pub fn absorb_islands(&mut self, runtime: &Runtime) -> Result<()> {
        let is_text = self.count(Content::LineArt) > self.count(Content::Picture);
        let mut turns =
            [(Content::LineArt, Content::Picture), (Content::Picture, Content::LineArt)];
        turns.rotate_left(usize::from(is_text));
        for (kind, other) in turns {
            let mut seen = memory::zeroed::<bool>(self.cells.len(), "the layout of the page")?;
            for first in 0..self.cells.len() {
                if self.cells[first] != kind || seen[first] {
                    continue;
                }
                let region = self.region(first, other, &mut seen, runtime)?;
                let Region { cells, bordering, open, at_edge } = &region;
                let is_absorbed = match (is_text, kind) {
                    (_, Content::LineArt) if self.is_caption(cells, *at_edge) => false,
                    // Print has margins. Strokes inside a photograph are its fences and shutters.
                    (false, Content::LineArt) if 2 * bordering > 3 * open => {
                        8 * cells.len() < self.cells.len()
                    }
                    (false, _) => *bordering > 0 && self.is_island(cells),
                    // On a page of text, specks by themselves are punctuation or dust.
                    (true, Content::Picture) => self.is_island(cells),
                    (true, _) => 4 * bordering > cells.len() && self.is_island(cells),
                };
                if is_absorbed {
                    region.cells.into_iter().for_each(|at| self.cells[at] = other);
                }
            }
        }
        Ok(())
    }

    /// Gives a picture the strokes among its parts that, unlike print, have no one colour of paper.
    pub fn absorb_outlines(&mut self, solids: &[Vec<u16>; 2], runtime: &Runtime) -> Result<()> {
        let sides = self.sides_with_a_picture()?;
        let mut seen = memory::zeroed::<bool>(self.cells.len(), "the layout of the page")?;
        for first in 0..self.cells.len() {
            if self.cells[first] != Content::LineArt || seen[first] {
                continue;
            }
            let Region { cells, bordering, .. } =
                self.region(first, Content::Picture, &mut seen, runtime)?;
            let beside = |solid: &Vec<u16>| cells.iter().filter(|&&at| solid[at] > 0).count();
            let around: usize = cells.iter().map(|&at| usize::from(sides[at])).sum();
            let count = cells.len() as f32;
            if (bordering > 0 || around as f32 > SIDES_IN_A_PICTURE * count)
                && solids.iter().all(|solid| beside(solid) as f32 > BESIDE_SOLID * count)
            {
                cells.into_iter().for_each(|at| self.cells[at] = Content::Picture);
            }
        }
        Ok(())
    }

    /// For each cell, in how many of the four directions there is a picture, however far off.
    fn sides_with_a_picture(&self) -> Result<Vec<u16>> {
        let (mut sides, Size { height, width }) =
            (memory::zeroed(self.cells.len(), "the layout of the page")?, self.grid);
        let rows = (0..height).map(|row| (row * width..(row + 1) * width).step_by(1));
        let columns = (0..width).map(|column| (column..height * width).step_by(width));
        let is_clear = |&at: &usize| self.cells[at] != Content::Picture;
        for line in rows.chain(columns) {
            line.clone().skip_while(is_clear).for_each(|at| sides[at] += 1);
            line.rev().skip_while(is_clear).for_each(|at| sides[at] += 1);
        }
        Ok(sides)
    }

    /// The region that `first` belongs to.
    fn region(
        &self,
        first: usize,
        other: Content,
        seen: &mut [bool],
        runtime: &Runtime,
    ) -> Result<Region> {
        let (width, kind) = (self.grid.width, self.cells[first]);
        let (mut region, mut visited) = (vec![first], 0);
        let (mut bordering, mut open, mut at_edge) = (0, 0, 0);
        seen[first] = true;
        while let Some(&at) = region.get(visited) {
            let sideways =
                [(at % width > 0).then(|| at - 1), ((at + 1) % width > 0).then_some(at + 1)];
            let upright = [at.checked_sub(width), Some(at + width).filter(|&at| at < seen.len())];
            let neighbours = sideways.into_iter().chain(upright).flatten();
            bordering += usize::from(neighbours.clone().any(|near| self.cells[near] == other));
            at_edge += usize::from(neighbours.clone().count() < 4);
            let filled = neighbours.clone().filter(|&near| self.cells[near] != Content::Blank);
            open += usize::from(filled.count() < 4);
            for near in neighbours.filter(|&near| self.cells[near] == kind) {
                if !std::mem::replace(&mut seen[near], true) {
                    region.push(near);
                }
            }
            visited += 1;
            if visited % (1 << 16) == 0 {
                runtime.check()?;
            }
        }
        Ok(Region { cells: region, bordering, open, at_edge })
    }

    fn is_island(&self, region: &[usize]) -> bool {
        region.len() < ISLAND_CELLS || self.extent(region)[0] <= ISLAND_BREADTH
    }

    /// Whether a region is a long bar between margins, and does not run along the edge of the page.
    fn is_caption(&self, region: &[usize], at_edge: usize) -> bool {
        let ([breadth, length], count) = (self.extent(region), region.len());
        let fenced = region.iter().filter(|&&at| self.near_margin[at] > 0).count();
        length >= 8.max(3 * breadth)
            && 2 * count > breadth * length
            && 10 * fenced > 9 * count
            && 4 * at_edge < count
    }

    /// The shorter and the longer side of the rectangle around a region.
    fn extent(&self, region: &[usize]) -> [usize; 2] {
        let side = |position: fn(usize, usize) -> usize| {
            let positions = region.iter().map(|&at| position(at, self.grid.width));
            positions.clone().max().unwrap_or(0) - positions.min().unwrap_or(0) + 1
        };
        let (height, width) = (side(|at, width| at / width), side(|at, width| at % width));
        [height.min(width), height.max(width)]
    }
}
