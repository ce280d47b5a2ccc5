//! Telling the pictures on a black and white page from its text and line art.
//!
//! Text is strokes on paper. A picture's middle tones have no paper, and reach as far as the margin
//! around them. Its highlights and shadows have specks in place of strokes, which each 8 x 8 cell
//! judges with the cells around it. Small islands of one kind then join the other.

use super::bitmap::{Bitmap, Offset};
use super::cells::{Cells, Content};
use super::grain::Grain;
use super::plane::Size;
use crate::{Result, Runtime, memory};

/// Paper is any solid rectangle of these sizes: a margin, or the gap between two lines.
const PAPER: [Size; 3] =
    [Size { height: 12, width: 12 }, Size { height: 2, width: 24 }, Size { height: 24, width: 2 }];

/// The shares of the edges of text that repeat on the grid of a screen, that surround lone pixels,
/// and that lie on strokes.
const MOST_REPEATS: f32 = 0.26;
const MOST_SPECKS: f32 = 0.35;
const FEWEST_STROKES: f32 = 0.3;

/// A page has print on it if it has a cell of line art for every so many of picture.
const PRINT_ON_A_PAGE: usize = 16;

/// A page as its black and its white pixels.
pub struct Page<'a> {
    size: Size,
    inks: [Bitmap; 2],
    runtime: &'a Runtime,
}

/// How many of the pixels in each cell, or in the nine around it, are of some kind.
type Counts = Vec<u16>;

impl<'a> Page<'a> {
    pub fn new(white: Bitmap, size: Size, runtime: &'a Runtime) -> Result<Self> {
        Ok(Self { size, inks: [white.inverted()?, white], runtime })
    }

    /// The cells that have no paper in or beside them.
    pub fn middle_tones(&self) -> Result<Bitmap> {
        let [black, white] = self.solid(&PAPER)?;
        let paper = self.around(&black.or(&white, (0, 0))?.counts()?)?;
        Bitmap::of_cells(self.size, |at| paper[at] == 0)
    }

    /// The pixels of the pictures that have this grain and these middle tones.
    pub fn pictures(&self, middle_tones: Bitmap, grain: Grain) -> Result<Bitmap> {
        if middle_tones.area() == self.size.area() {
            return Ok(middle_tones);
        }
        // Margins have the colour of the paper, and are too large to lie between a picture's dots.
        let (side, breadth) =
            (24.max(4 * grain.size), if grain.is_coarse() { (2 * grain.size).min(24) } else { 3 });
        let shapes = [(side, side), (breadth, 96), (96, breadth)];
        let [black, white] = self.solid(&shapes.map(|(height, width)| Size { height, width }))?;
        let margins = if black.area() > white.area() { black } else { white };
        let bodies = middle_tones.spread(&margins.inverted()?, self.runtime)?;
        let mut cells = self.judge(&bodies, &margins, grain)?;
        cells.absorb_islands(self.runtime)?;
        if cells.count(Content::Picture) > 0 && cells.count(Content::LineArt) > 0 {
            let beside = |ink: &Bitmap| self.around(&ink.opened(PAPER[0])?.counts()?);
            cells
                .absorb_outlines(&[beside(&self.inks[0])?, beside(&self.inks[1])?], self.runtime)?;
        }
        // Only on a page of print, or beside a caption, is a solid area paper and not a highlight.
        let is_print =
            cells.count(Content::LineArt) * PRINT_ON_A_PAGE > cells.count(Content::Picture);
        let near_body = self.around(&bodies.counts()?)?;
        let pictures = Bitmap::of_cells(self.size, |at| match cells.cells[at] {
            Content::Blank => !is_print && near_body[at] > 0,
            content => content == Content::Picture,
        })?;
        let is_line_art = |&cell| u16::from(cell == Content::LineArt);
        let near_print = self.around(&Vec::from_iter(cells.cells.iter().map(is_line_art)))?;
        let print = Bitmap::of_cells(self.size, |at| is_print || near_print[at] > 0)?;
        pictures.without(&margins.and(&print, (0, 0))?)?.or(&bodies, (0, 0))
    }

    /// What each cell holds. One in which a picture ends at its margin counts as blank.
    fn judge(&self, bodies: &Bitmap, margins: &Bitmap, grain: Grain) -> Result<Cells> {
        let [own_edges, specks, strokes, repeats] = self.count_edges(bodies, grain)?;
        let near = [&own_edges, &specks, &strokes, &repeats].map(|counts| self.around(counts));
        let near = near.into_iter().collect::<Result<Vec<_>>>()?;
        let rest = bodies.or(margins, (0, 0))?.inverted()?;
        let beside_body = bodies.or(bodies, (0, 2))?.or(bodies, (2, 0))?;
        let attached = rest.and(&beside_body.or(&beside_body, (-2, -2))?, (0, 0))?.counts()?;
        let (body, near_margin) = (bodies.counts()?, self.around(&margins.counts()?)?);
        let content = |at: usize| {
            let [edges, specks, strokes, repeats] =
                [0, 1, 2, 3].map(|kind| f32::from(near[kind][at]));
            let is_dotted = 4.0 * specks > MOST_SPECKS * edges
                || strokes < FEWEST_STROKES * edges
                || repeats > MOST_REPEATS * edges;
            if attached[at] > 0 || (body[at] > 0 && near_margin[at] == 0) {
                Content::Picture
            } else if edges == 0.0 || (body[at] > 0 && own_edges[at] == 0) {
                Content::Blank
            } else if is_dotted {
                Content::Picture
            } else {
                Content::LineArt
            }
        };
        let mut cells = memory::reserved(body.len(), "the layout of the page")?;
        cells.extend((0..body.len()).map(content));
        Ok(Cells { grid: self.size.in_cells(), cells, near_margin })
    }

    /// Outside `bodies`, the edges, lone pixels, edges of strokes, and edges that repeat.
    fn count_edges(&self, bodies: &Bitmap, grain: Grain) -> Result<[Counts; 4]> {
        let zeros = || memory::zeroed(self.size.in_cells().area(), "the layout of the page");
        let mut counts = [zeros()?, zeros()?, zeros()?, zeros()?];
        let [edges, specks, strokes, repeats] = &mut counts;
        let [black, white] = [self.inks[0].without(bodies)?, self.inks[1].without(bodies)?];
        // Large dots are known by their grid if they have one, and otherwise by their size.
        let period = grain.period.filter(|_| grain.is_screen()).map(|period| period as isize);
        let stroke = if grain.is_coarse() && period.is_none() { 2 * grain.size + 2 } else { 4 };
        for (ink, other) in [(&black, &white), (&white, &black)] {
            let mut lone = ink.copy()?;
            for (across, along) in [((0, 1), (1, 0)), ((1, 0), (0, 1))] {
                let edge = ink.and(other, across)?;
                edge.count_into(edges);
                chains(&edge, along, stroke, self.runtime)?.count_into(strokes);
                if let Some(period) = period {
                    // Dots grow and shrink with the tone, so an edge may come back a pixel off.
                    let near = edge.or(&edge, across)?.or(&edge, (-across.0, -across.1))?;
                    edge.and(&near, (0, period))?.and(&near, (period, 0))?.count_into(repeats);
                }
                lone = lone.and(&edge, (0, 0))?.and(other, (-across.0, -across.1))?;
            }
            lone.count_into(specks);
        }
        Ok(counts)
    }

    /// The black and the white pixels that lie in a solid rectangle of one of these `shapes`.
    fn solid(&self, shapes: &[Size]) -> Result<[Bitmap; 2]> {
        let mut solids = [Bitmap::clear(self.size)?, Bitmap::clear(self.size)?];
        for (ink, solid) in self.inks.iter().zip(&mut solids) {
            for &shape in shapes {
                self.runtime.check()?;
                *solid = solid.or(&ink.opened(shape)?, (0, 0))?;
            }
        }
        Ok(solids)
    }

    /// The sum of the counts of each cell and its eight neighbours.
    fn around(&self, counts: &[u16]) -> Result<Counts> {
        let Size { height, width } = self.size.in_cells();
        let mut sums = memory::zeroed::<u16>(counts.len(), "the layout of the page")?;
        let mut line = memory::zeroed::<u16>(width + 2, "the layout of the page")?;
        let add = |sums: &mut [u16], counts: &[u16]| {
            sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
        };
        for (row, sums) in sums.chunks_mut(width).enumerate() {
            line.fill(0);
            for near in row.saturating_sub(1)..height.min(row + 2) {
                add(&mut line[1..], &counts[near * width..][..width]);
            }
            (0..3).for_each(|shift| add(sums, &line[shift..]));
        }
        Ok(sums)
    }
}

/// The pixels of `edge` that lie on a path of `length` of them, each one step `along` from the last
/// and at most one to the side.
fn chains(edge: &Bitmap, along: Offset, length: usize, runtime: &Runtime) -> Result<Bitmap> {
    let touching = |marks: &Bitmap, (down, right): Offset| {
        runtime.check()?;
        edge.and(&marks.or(marks, (right, down))?.or(marks, (-right, -down))?, (down, right))
    };
    let mut marks = edge.copy()?;
    for _ in 1..length {
        marks = touching(&marks, along)?;
    }
    for _ in 1..length {
        marks = marks.or(&touching(&marks, (-along.0, -along.1))?, (0, 0))?;
    }
    Ok(marks)
}
