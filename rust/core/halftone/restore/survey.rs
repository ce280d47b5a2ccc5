//! What can be learned of a halftone without a model: its greys, its grain and its layout.

use fearless_simd::dispatch;

use super::bitmap::Bitmap;
use super::grain::{self, Grain, PATCH};
use super::layout::{Layout, Page};
use super::model::Orientation;
use super::plane::{Plane, Size};
use super::tones::{Histogram, Tones};
use super::view::{Area, Halftone, View};
use crate::{Result, Runtime, invalid};

/// How many patches the grain is measured on, at most.
const GRAIN_PATCHES: usize = 48;

/// Dots fainter than this are not those of a resampled bitmap.
const LEAST_BITMAP_CONTRAST: f32 = 0.08;

/// In fewer pixels than this, a few letters or blades of grass can pass for faint dots.
const SMALL_IMAGE: usize = 200 * 200;
const LEAST_CONTRAST_IF_SMALL: f32 = 0.25;

/// Dithering turns back after one pixel at least once in so many changes of level.
const CHANGES_TO_A_DOT: usize = 50;

pub struct Survey<'a> {
    pub halftone: Halftone<'a>,
    pub tones: Tones,
    /// Whether every pixel is one of the levels, as it is not in a resampled copy.
    pub is_quantised: bool,
    pub grain: Grain,
    pub layout: Layout,
}

/// One channel of an area of the image.
#[derive(Clone)]
pub struct Patch {
    pub area: Area,
    pub channel: usize,
}

impl<'a> Survey<'a> {
    /// Fails if the image is not a halftone. Less is asked of one that `is_vouched_for`.
    pub fn of(halftone: Halftone<'a>, is_vouched_for: bool, runtime: &Runtime) -> Result<Self> {
        let histogram = Histogram::of(halftone, runtime)?;
        let (values, layout) = (histogram.values(), Layout::picture(halftone.size)?);
        let levels = histogram.levels();
        let two_tones = levels.clone().filter(|levels| levels.top <= 1.0);
        let tones = two_tones.unwrap_or_else(Tones::black_to_white);
        let mut survey = Self { halftone, tones, is_quantised: true, grain: Grain::FINEST, layout };
        survey.measure_grain(runtime);
        let contrast = survey.grain.contrast;
        // Interpolating a bitmap can give few greys too, but its dots then span many of them.
        let fits =
            |levels: &Tones| contrast < LEAST_BITMAP_CONTRAST.max(4.0 / (levels.top * levels.top));
        let is_small = halftone.size.area() < SMALL_IMAGE;
        let least_contrast =
            if is_small && !is_vouched_for { LEAST_CONTRAST_IF_SMALL } else { 0.0 };
        let refusal = || {
            let (count, low, high) = (values.len(), values[0], values[values.len() - 1]);
            invalid!(
                "the image is not a halftone: it has {count} shades, from {low} to {high}, \
                 and no pattern of dots"
            )
        };
        match levels.filter(fits) {
            Some(levels) if levels.top > 1.0 => {
                survey.tones = levels;
                survey.measure_grain(runtime);
                if !is_vouched_for && survey.grain.contrast == 0.0 && !survey.has_specks() {
                    return Err(refusal());
                }
                // Between close levels, the picture's own texture would be taken for the dots.
                survey.grain.size = 1;
            }
            Some(_) => survey.find_line_art(runtime)?,
            None if contrast <= least_contrast => return Err(refusal()),
            None if histogram.is_nearly_bilevel() => {
                survey.tones = survey.tones.rounded();
                survey.find_line_art(runtime)?;
            }
            None => survey.is_quantised = false,
        }
        Ok(survey)
    }

    fn find_line_art(&mut self, runtime: &Runtime) -> Result<()> {
        let Halftone { values, size, channels } = self.halftone;
        let first_white = (0..=255).find(|&value| self.tones.steps_of(value) > 0.5);
        let is_white = |value| first_white.is_some_and(|first| value >= first);
        let page = |channel: usize| {
            Page::new(Bitmap::of(&values[channel..], size, channels, is_white)?, size)
        };
        let pages: Vec<Page> = (0..channels).map(page).collect::<Result<_>>()?;
        let middles: Vec<Layout> = pages
            .iter()
            .map(|page| page.middle_tones(self.grain, runtime))
            .collect::<Result<_>>()?;
        // Letters have a grain too, though they never repeat both across and down.
        if self.grain.period.is_none() {
            self.layout = Layout::union(&middles)?;
            self.measure_grain(runtime);
        }

        let complete = |(page, middle): (&Page, Layout)| page.complete(middle, self.grain, runtime);
        let layouts: Vec<Layout> =
            pages.iter().zip(middles).map(complete).collect::<Result<_>>()?;
        self.layout = Layout::union(&layouts)?;
        Ok(())
    }

    /// Whether levels alternate, as they do not in a gradient or drawing that has few greys.
    fn has_specks(&self) -> bool {
        let (mut plane, mut changes, mut specks) = (Plane::default(), 0, 0);
        for patch in self.patches(PATCH, GRAIN_PATCHES, 1.0) {
            for by_columns in [false, true] {
                self.gather(
                    &patch,
                    Orientation { by_columns, ..Orientation::default() },
                    &mut plane,
                );
                for three in (0..plane.size.height).flat_map(|row| plane.row(row).windows(3)) {
                    let (before, after) = (three[1] - three[0], three[2] - three[1]);
                    changes += usize::from(before != 0.0);
                    specks += usize::from(before * after < 0.0);
                }
            }
        }
        specks * CHANGES_TO_A_DOT >= changes
    }

    fn measure_grain(&mut self, runtime: &Runtime) {
        let (mut plane, mut measured) = (Plane::default(), Vec::new());
        for patch in self.patches(PATCH, GRAIN_PATCHES, 1.0) {
            self.gather(&patch, Orientation::default(), &mut plane);
            measured.extend(dispatch!(runtime.simd(), simd => grain::correlations(simd, &plane, self.tones.top)));
        }
        self.grain = Grain::of(measured);
    }

    /// At most `most` squares, spread over the pictures, of which at least `coverage` is picture.
    pub fn patches(&self, side: usize, most: usize, coverage: f32) -> Vec<Patch> {
        let Size { height, width } = self.halftone.size;
        let spans = |length: usize| {
            // Those of a small image overlap, to give more to choose from.
            let pitch = if length < 4 * side { side / 2 } else { side };
            let side = side.min(length);
            (0..=length - side).step_by(pitch).map(move |start| start..start + side)
        };
        let areas = spans(height)
            .flat_map(|rows| spans(width).map(move |columns| Area { rows: rows.clone(), columns }));
        let areas: Vec<Area> =
            areas.filter(|area| self.layout.coverage(area) >= coverage).collect();
        let (channels, total) = (self.halftone.channels, areas.len() * self.halftone.channels);
        let count = most.min(total);
        let chosen = (0..count).map(|at| at * total / count);
        chosen
            .map(|at| Patch {
                area: areas[at % areas.len()].clone(),
                channel: at * channels / total,
            })
            .collect()
    }

    /// Writes a patch to `plane` as a scan of this orientation meets it.
    pub fn gather(&self, patch: &Patch, orientation: Orientation, plane: &mut Plane) {
        let view = View::new(self.halftone.size, orientation);
        self.halftone.gather(view, &view.locate(&patch.area), patch.channel, &self.tones, plane);
    }
}
