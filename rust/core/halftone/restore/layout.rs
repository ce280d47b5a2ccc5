//! Telling the pictures on a black and white page from its text and line art.
//!
//! Text is strokes on paper. A picture's middle tones have no paper, and its highlights and shadows
//! have specks in place of strokes. Each 8 x 8 cell is judged with the cells around it, and small
//! islands of one kind then join the other.

use super::bitmap::{Bitmap, CELL, Offset};
use super::grain::Grain;
use super::plane::Size;
use super::view::Area;
use crate::{Result, Runtime, memory};

/// Paper is any solid rectangle of these sizes: a margin, or the gap between two lines.
const PAPER: [Size; 3] =
    [Size { height: 12, width: 12 }, Size { height: 2, width: 24 }, Size { height: 24, width: 2 }];

/// The shares of the edges of text that surround lone pixels, that repeat on the grid of a screen,
/// and that lie on strokes.
const MOST_REPEATS: f32 = 0.4;
const MOST_SPECKS: f32 = 0.35;
const FEWEST_STROKES: f32 = 0.3;

/// A page has print on it if it has a cell of line art for every so many of picture.
const PRINT_ON_A_PAGE: usize = 16;

/// An island has fewer cells than this, or is at most so many cells across.
const ISLAND_CELLS: usize = 64;
const ISLAND_BREADTH: usize = 4;

/// Strokes are the outlines of a hard picture, not print, if this share of them is beside solid
/// black, as many beside solid white, and on average a picture lies in so many of four directions.
const BESIDE_SOLID: f32 = 0.25;
const SIDES_IN_A_PICTURE: f32 = 1.25;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Content {
    Blank,
    LineArt,
    Picture,
}

/// What each cell of a page holds.
pub struct Layout {
    grid: Size,
    cells: Vec<Content>,
    /// Pixels that are no part of a picture, whatever their cell holds.
    solid: Option<Bitmap>,
}

/// Connected cells of one kind.
struct Region {
    cells: Vec<usize>,
    /// How many of them touch the other kind, and how many a blank cell or the edge of the page.
    bordering: usize,
    open: usize,
}

/// A page as its black and its white pixels.
pub struct Page {
    size: Size,
    inks: [Bitmap; 2],
}

impl Page {
    pub fn new(white: Bitmap, size: Size) -> Result<Self> {
        Ok(Self { size, inks: [white.inverted()?, white] })
    }

    /// The layout in which only the areas that have no paper are pictures.
    pub fn middle_tones(&self, grain: Grain, runtime: &Runtime) -> Result<Layout> {
        let mut layout = Layout::filled(self.size, Content::Blank)?;
        let mut paper = layout.zeros()?;
        // The rows of a screen's dots have gaps like those between lines of text.
        let kinds = if grain.is_screen() { &PAPER[..1] } else { &PAPER };
        for ink in &self.inks {
            for &size in kinds {
                runtime.check()?;
                ink.opened(size)?.count_into(&mut paper);
            }
        }
        for (cell, paper) in layout.cells.iter_mut().zip(window_sums(&paper, layout.grid, 1)?) {
            *cell = if paper == 0 { Content::Picture } else { Content::Blank };
        }
        Ok(layout)
    }

    /// Completes the layout of the middle tones of pictures that have this grain.
    pub fn complete(&self, mut layout: Layout, grain: Grain, runtime: &Runtime) -> Result<Layout> {
        // A picture's last cells see the paper beyond it, so its middle tones stop short of them.
        let is_middle = |&cell| u16::from(cell == Content::Picture);
        let middle: Vec<u16> = layout.cells.iter().map(is_middle).collect();
        let near_middle = window_sums(&middle, layout.grid, 2)?;
        let counts = self.count_edges(&layout, grain, runtime)?;
        for (at, cell) in layout.cells.iter_mut().enumerate() {
            let [edges, specks, strokes, repeats] =
                counts.each_ref().map(|counts| f32::from(counts[at]));
            let is_dotted = 4.0 * specks > MOST_SPECKS * edges
                || strokes < FEWEST_STROKES * edges
                || repeats > MOST_REPEATS * edges;
            *cell = match (edges > 0.0, is_dotted || near_middle[at] > 0) {
                (false, _) => Content::Blank,
                (true, false) => Content::LineArt,
                (true, true) => Content::Picture,
            };
        }
        layout.absorb_islands(runtime)?;
        if layout.has_picture() && layout.count(Content::LineArt) > 0 {
            layout.absorb_outlines(&self.beside_solid(&layout, runtime)?, runtime)?;
        }
        // Only on a page of print is a solid area paper. In a photograph it is a highlight.
        if layout.count(Content::LineArt) * PRINT_ON_A_PAGE > layout.count(Content::Picture) {
            layout.solid = Some(self.solid_areas(grain, runtime)?);
        }
        Ok(layout)
    }

    /// Around each cell, the number of edges, lone pixels, edges of strokes, and edges that repeat.
    fn count_edges(
        &self,
        layout: &Layout,
        grain: Grain,
        runtime: &Runtime,
    ) -> Result<[Vec<u16>; 4]> {
        let mut counts = [layout.zeros()?, layout.zeros()?, layout.zeros()?, layout.zeros()?];
        let [edges, specks, strokes, repeats] = &mut counts;
        // Large dots are known by their grid if they have one, and otherwise by their size.
        let period = grain.period.filter(|_| grain.size > 1).map(|period| period as isize);
        let stroke = if period.is_some() { 4 } else { 2 * grain.size + 2 };
        for (ink, other) in [(&self.inks[0], &self.inks[1]), (&self.inks[1], &self.inks[0])] {
            let mut lone = ink.and(ink, (0, 0))?;
            for (across, along) in [((0, 1), (1, 0)), ((1, 0), (0, 1))] {
                let edge = ink.and(other, across)?;
                edge.count_into(edges);
                chains(&edge, along, stroke, runtime)?.count_into(strokes);
                if let Some(period) = period {
                    // Dots grow and shrink with the tone, so an edge may come back a pixel off.
                    let near = edge.or(&edge, across)?.or(&edge, (-across.0, -across.1))?;
                    edge.and(&near, (0, period))?.and(&near, (period, 0))?.count_into(repeats);
                }
                lone = lone.and(&edge, (0, 0))?.and(other, (-across.0, -across.1))?;
            }
            lone.count_into(specks);
        }
        for counts in &mut counts {
            *counts = window_sums(counts, layout.grid, 1)?;
        }
        Ok(counts)
    }

    /// Around each cell, the number of pixels of solid black and of solid white.
    fn beside_solid(&self, layout: &Layout, runtime: &Runtime) -> Result<[Vec<u16>; 2]> {
        let mut counts = [layout.zeros()?, layout.zeros()?];
        for (ink, counts) in self.inks.iter().zip(&mut counts) {
            runtime.check()?;
            ink.opened(PAPER[0])?.count_into(counts);
            *counts = window_sums(counts, layout.grid, 1)?;
        }
        Ok(counts)
    }

    /// The pixels in areas of one colour that are too large to lie between a picture's dots.
    fn solid_areas(&self, grain: Grain, runtime: &Runtime) -> Result<Bitmap> {
        let (side, breadth) = (24.max(4 * grain.size), (3 * grain.size).min(24));
        let mut solid = Bitmap::clear(self.size)?;
        for ink in &self.inks {
            for (height, width) in [(side, side), (breadth, 96), (96, breadth)] {
                runtime.check()?;
                solid = solid.or(&ink.opened(Size { height, width })?, (0, 0))?;
            }
        }
        Ok(solid)
    }
}

/// The pixels of `edge` that lie on a path of `length` of them, each one step `along` from the last
/// and at most one to the side.
fn chains(edge: &Bitmap, along: Offset, length: usize, runtime: &Runtime) -> Result<Bitmap> {
    let touching = |marks: &Bitmap, (down, right): Offset| {
        runtime.check()?;
        edge.and(&marks.or(marks, (right, down))?.or(marks, (-right, -down))?, (down, right))
    };
    let mut marks = edge.and(edge, (0, 0))?;
    for _ in 1..length {
        marks = touching(&marks, along)?;
    }
    for _ in 1..length {
        marks = marks.or(&touching(&marks, (-along.0, -along.1))?, (0, 0))?;
    }
    Ok(marks)
}

/// The sum of the counts within `radius` cells of each cell.
fn window_sums(counts: &[u16], Size { height, width }: Size, radius: usize) -> Result<Vec<u16>> {
    let mut sums = memory::zeroed::<u16>(counts.len(), "the layout of the page")?;
    let mut line = memory::zeroed::<u16>(width + 2 * radius, "the layout of the page")?;
    let add = |sums: &mut [u16], counts: &[u16]| {
        sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
    };
    for (row, sums) in sums.chunks_mut(width).enumerate() {
        line.fill(0);
        for near in row.saturating_sub(radius)..height.min(row + radius + 1) {
            add(&mut line[radius..], &counts[near * width..][..width]);
        }
        (0..=2 * radius).for_each(|shift| add(sums, &line[shift..]));
    }
    Ok(sums)
}

impl Layout {
    /// A page that is one picture.
    pub fn picture(size: Size) -> Result<Self> {
        Self::filled(size, Content::Picture)
    }

    /// The layout that has a picture wherever one of `layouts`, which are not none, has one.
    pub fn union(layouts: &[Self]) -> Result<Self> {
        let grid = layouts[0].grid;
        let mut cells = memory::filled(Content::Blank, grid.area(), "the layout of the page")?;
        for layout in layouts {
            cells.iter_mut().zip(&layout.cells).for_each(|(cell, &other)| *cell = other.max(*cell));
        }
        let mut solids = layouts.iter().filter_map(|layout| layout.solid.as_ref()).peekable();
        let mut solid = solids.peek().map(|first| first.and(first, (0, 0))).transpose()?;
        if let Some(common) = &mut solid {
            for other in solids.skip(1) {
                *common = common.and(other, (0, 0))?;
            }
        }
        Ok(Self { grid, cells, solid })
    }

    fn filled(size: Size, content: Content) -> Result<Self> {
        let grid = Size { height: size.height.div_ceil(CELL), width: size.width.div_ceil(CELL) };
        Ok(Self {
            grid,
            cells: memory::filled(content, grid.area(), "the layout of the page")?,
            solid: None,
        })
    }

    fn zeros(&self) -> Result<Vec<u16>> {
        memory::zeroed(self.cells.len(), "the layout of the page")
    }

    #[inline]
    pub fn is_picture(&self, (row, column): (usize, usize)) -> bool {
        self.cells[row / CELL * self.grid.width + column / CELL] == Content::Picture
            && !self.solid.as_ref().is_some_and(|solid| solid.get(row, column))
    }

    pub fn has_picture(&self) -> bool {
        self.cells.contains(&Content::Picture)
    }

    /// The share of the cells under `area` that hold a picture.
    pub fn coverage(&self, area: &Area) -> f32 {
        let [rows, columns] =
            [&area.rows, &area.columns].map(|span| span.start / CELL..span.end.div_ceil(CELL));
        let total = rows.len() * columns.len();
        let cells = rows.flat_map(|row| &self.cells[row * self.grid.width..][columns.clone()]);
        cells.filter(|&&cell| cell == Content::Picture).count() as f32 / total as f32
    }

    fn count(&self, content: Content) -> usize {
        self.cells.iter().filter(|&&cell| cell == content).count()
    }

    /// Gives each island to what surrounds it, beginning with the kind that the page has less of.
    fn absorb_islands(&mut self, runtime: &Runtime) -> Result<()> {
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
                let Region { cells, bordering, open } = &region;
                let is_absorbed = match (is_text, kind) {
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
    fn absorb_outlines(&mut self, solids: &[Vec<u16>; 2], runtime: &Runtime) -> Result<()> {
        let sides = self.sides_with_a_picture()?;
        let mut seen = memory::zeroed::<bool>(self.cells.len(), "the layout of the page")?;
        for first in 0..self.cells.len() {
            if self.cells[first] != Content::LineArt || seen[first] {
                continue;
            }
            let cells = self.region(first, Content::Picture, &mut seen, runtime)?.cells;
            let beside = |solid: &Vec<u16>| cells.iter().filter(|&&at| solid[at] > 0).count();
            let around: usize = cells.iter().map(|&at| usize::from(sides[at])).sum();
            let count = cells.len() as f32;
            if around as f32 > SIDES_IN_A_PICTURE * count
                && solids.iter().all(|solid| beside(solid) as f32 > BESIDE_SOLID * count)
            {
                cells.into_iter().for_each(|at| self.cells[at] = Content::Picture);
            }
        }
        Ok(())
    }

    /// For each cell, in how many of the four directions there is a picture, however far off.
    fn sides_with_a_picture(&self) -> Result<Vec<u16>> {
        let (mut sides, Size { height, width }) = (self.zeros()?, self.grid);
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
        let (mut region, mut bordering, mut open, mut visited) = (vec![first], 0, 0, 0);
        seen[first] = true;
        while let Some(&at) = region.get(visited) {
            let sideways =
                [(at % width > 0).then(|| at - 1), ((at + 1) % width > 0).then_some(at + 1)];
            let upright = [at.checked_sub(width), Some(at + width).filter(|&at| at < seen.len())];
            let neighbours = sideways.into_iter().chain(upright).flatten();
            bordering += usize::from(neighbours.clone().any(|near| self.cells[near] == other));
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
        Ok(Region { cells: region, bordering, open })
    }

    fn is_island(&self, region: &[usize]) -> bool {
        let breadth = |position: fn(usize, usize) -> usize| {
            let positions = region.iter().map(|&at| position(at, self.grid.width));
            positions.clone().max().unwrap_or(0) - positions.min().unwrap_or(0) + 1
        };
        region.len() < ISLAND_CELLS
            || breadth(|at, width| at / width).min(breadth(|at, width| at % width))
                <= ISLAND_BREADTH
    }
}
