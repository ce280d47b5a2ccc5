//! Cutting a page into tiles that fit in cache, and putting their results together.
//!
//! A pixel's estimate hardly depends on pixels more than a margin away. So each tile is solved with
//! a margin, which is then dropped, and tiles meet without a seam. The cuts depend only on the size
//! of the page, never on the number of threads.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::plane::{Plane, Size};
use super::survey::Survey;
use super::view::{Area, View};

/// The largest part of a page that one tile gives, and what it reads beyond that. Both are even,
/// so that every tile starts on a forward row of a serpentine scan.
const CORE: Size = Size { height: 128, width: 256 };
const MARGIN: usize = 12;

pub struct Tile {
    core: Area,
    /// The core and its margin.
    pub area: Area,
}

/// The tiles of `view` that hold some picture, with margins for a blur of deviation `sigma`.
pub fn cut(survey: &Survey, view: View, sigma: f32) -> Vec<Tile> {
    let margin = MARGIN.max(((2.5 * sigma) as usize + 4).next_multiple_of(2));
    let spans = |side: usize, most: usize| {
        let length = side.div_ceil(side.div_ceil(most)).next_multiple_of(2);
        (0..side).step_by(length).map(move |start| {
            let end = side.min(start + length);
            (start..end, start.saturating_sub(margin)..side.min(end + margin))
        })
    };
    let (size, mut tiles) = (view.size(), Vec::new());
    for (core_rows, rows) in spans(size.height, CORE.height) {
        for (core_columns, columns) in spans(size.width, CORE.width) {
            let core = Area { rows: core_rows.clone(), columns: core_columns };
            if survey.layout.coverage(&view.in_image(&core)) > 0.0 {
                tiles.push(Tile { core, area: Area { rows: rows.clone(), columns } });
            }
        }
    }
    tiles
}

impl Tile {
    /// The rows of the core, counted from the top of the margin.
    pub fn core_rows(&self) -> Range<usize> {
        self.core.rows.start - self.area.rows.start..self.core.rows.end - self.area.rows.start
    }

    /// Writes the converted values of `plane` to one channel of `page`, where there is a picture.
    pub fn scatter<T>(
        &self,
        (survey, view): (&Survey, View),
        (plane, channel): (&Plane, usize),
        page: &Mutex<Vec<T>>,
        convert: impl Fn(f32) -> T,
    ) {
        let mut page = page.lock().unwrap_or_else(PoisonError::into_inner);
        let (left, channels) =
            (self.core.columns.start - self.area.columns.start, survey.halftone.channels);
        for (row, at) in self.core.rows.clone().zip(self.core_rows()) {
            for (column, &value) in self.core.columns.clone().zip(&plane.row(at)[left..]) {
                if survey.layout.is_picture(view.position(row, column)) {
                    page[view.index(row, column) * channels + channel] = convert(value);
                }
            }
        }
    }
}
