//! Where the pictures on a page are.

use super::bitmap::{Bitmap, CELL};
use super::plane::Size;
use super::view::Area;
use crate::Result;

pub enum Layout {
    /// The page is one picture.
    Whole,
    Parts {
        pictures: Bitmap,
        /// The number of a picture's pixels in each cell.
        counts: Vec<u16>,
        grid: Size,
    },
}

impl Layout {
    /// The layout that has a picture wherever one of the `channels` of a page has one.
    pub fn union(size: Size, channels: impl Iterator<Item = Result<Bitmap>>) -> Result<Self> {
        let mut pictures = Bitmap::clear(size)?;
        for channel in channels {
            pictures = pictures.or(&channel?, (0, 0))?;
        }
        if pictures.area() == size.area() {
            return Ok(Self::Whole);
        }
        Ok(Self::Parts { counts: pictures.counts()?, grid: size.in_cells(), pictures })
    }

    #[inline]
    pub fn is_picture(&self, (row, column): (usize, usize)) -> bool {
        match self {
            Self::Whole => true,
            Self::Parts { pictures, .. } => pictures.get(row, column),
        }
    }

    pub fn has_picture(&self) -> bool {
        match self {
            Self::Whole => true,
            Self::Parts { counts, .. } => counts.iter().any(|&count| count > 0),
        }
    }

    /// The share of the cells under `area` that hold some picture.
    pub fn coverage(&self, area: &Area) -> f32 {
        let Self::Parts { counts, grid, .. } = self else { return 1.0 };
        let [rows, columns] =
            [&area.rows, &area.columns].map(|span| span.start / CELL..span.end.div_ceil(CELL));
        let total = rows.len() * columns.len();
        let cells = rows.flat_map(|row| &counts[row * grid.width..][columns.clone()]);
        cells.filter(|&&count| count > 0).count() as f32 / total as f32
    }
}
