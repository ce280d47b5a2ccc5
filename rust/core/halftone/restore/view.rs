//! A halftone's pixels, and rectangles of them as a scan would meet them.

use std::ops::Range;

use super::model::Orientation;
use super::plane::{Plane, Size};
use super::tones::Tones;
use crate::{Result, ensure};

/// The most pixels that a halftone may have.
pub const MAX_PIXELS: usize = 1 << 31;

/// Rows of 8-bit pixels, each of `channels` values that were dithered separately.
#[derive(Clone, Copy)]
pub struct Halftone<'a> {
    pub(super) values: &'a [u8],
    pub(super) size: Size,
    pub(super) channels: usize,
}

impl<'a> Halftone<'a> {
    pub fn new(values: &'a [u8], height: usize, width: usize, channels: usize) -> Result<Self> {
        let pixels = height.saturating_mul(width);
        ensure!(
            (1..=MAX_PIXELS).contains(&pixels),
            "halftone must have from 1 to {MAX_PIXELS} pixels, not {height} x {width}"
        );
        ensure!(
            channels == 1 || channels == 3,
            "halftone must have 1 or 3 channels, not {channels}"
        );
        ensure!(
            values.len() == pixels * channels,
            "halftone must have {} values",
            pixels * channels
        );
        Ok(Self { values, size: Size { height, width }, channels })
    }

    /// Writes one channel of an area of `view` to `plane`, in steps from black.
    pub(super) fn gather(
        &self,
        view: View,
        area: &Area,
        channel: usize,
        tones: &Tones,
        plane: &mut Plane,
    ) {
        plane.reset(area.size());
        let step = view.column_step() * self.channels as isize;
        for (at, row) in area.rows.clone().enumerate() {
            let mut index = view.index(row, area.columns.start) * self.channels + channel;
            for value in plane.row_mut(at) {
                *value = tones.steps_of(self.values[index]);
                index = index.wrapping_add_signed(step);
            }
        }
    }
}

#[derive(Clone, Debug)]
pub struct Area {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
}

impl Area {
    pub fn size(&self) -> Size {
        Size { height: self.rows.len(), width: self.columns.len() }
    }
}

/// An image turned so that its scan runs from the top left along the rows.
#[derive(Clone, Copy)]
pub struct View {
    image: Size,
    orientation: Orientation,
}

impl View {
    pub fn new(image: Size, orientation: Orientation) -> Self {
        Self { image, orientation }
    }

    pub fn size(self) -> Size {
        let Size { height, width } = self.image;
        if self.orientation.by_columns { Size { height: width, width: height } } else { self.image }
    }

    /// The row and column in the image of a pixel of this view.
    #[inline]
    pub fn position(self, row: usize, column: usize) -> (usize, usize) {
        let Orientation { by_columns, from_bottom, from_right } = self.orientation;
        let (row, column) = if by_columns { (column, row) } else { (row, column) };
        (
            if from_bottom { self.image.height - 1 - row } else { row },
            if from_right { self.image.width - 1 - column } else { column },
        )
    }

    /// The number in the image, row after row, of a pixel of this view.
    #[inline]
    pub fn index(self, row: usize, column: usize) -> usize {
        let (row, column) = self.position(row, column);
        row * self.image.width + column
    }

    /// What a move to the next column adds to the [`index`](Self::index).
    pub fn column_step(self) -> isize {
        let Orientation { by_columns, from_bottom, from_right } = self.orientation;
        let (step, is_backwards) =
            if by_columns { (self.image.width as isize, from_bottom) } else { (1, from_right) };
        if is_backwards { -step } else { step }
    }

    /// Where an area of this view lies in the image.
    pub fn in_image(self, area: &Area) -> Area {
        let first = self.position(area.rows.start, area.columns.start);
        let last = self.position(area.rows.end - 1, area.columns.end - 1);
        let span = |a: usize, b: usize| a.min(b)..a.max(b) + 1;
        Area { rows: span(first.0, last.0), columns: span(first.1, last.1) }
    }

    /// Where an area of the image lies in this view.
    pub fn locate(self, area: &Area) -> Area {
        let Orientation { by_columns, from_bottom, from_right } = self.orientation;
        let mirrored = |span: &Range<usize>, side: usize, is_mirrored: bool| match is_mirrored {
            true => side - span.end..side - span.start,
            false => span.clone(),
        };
        let rows = mirrored(&area.rows, self.image.height, from_bottom);
        let columns = mirrored(&area.columns, self.image.width, from_right);
        let (rows, columns) = if by_columns { (columns, rows) } else { (rows, columns) };
        Area { rows, columns }
    }
}
