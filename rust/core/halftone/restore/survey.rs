//! What can be learned of a halftone without a model: its greys, its grain and its layout.

use fearless_simd::dispatch;

use super::bitmap::Bitmap;
use super::grain::{self, Grain, PATCH};
use super::impostors;
use super::layout::Layout;
use super::model::Orientation;
use super::page::Page;
use super::plane::{Plane, Size};
use super::tones::{Histogram, Tones};
use super::view::{Area, Halftone, View};
use crate::{Result, Runtime};

/// How many patches the grain is measured on, at most.
const GRAIN_PATCHES: usize = 48;

/// Dots fainter than this are not those of a resampled bitmap.
const LEAST_BITMAP_CONTRAST: f32 = 0.08;

/// In fewer pixels than this, a few letters or blades of grass can pass for faint dots.
const SMALL_IMAGE: usize = 200 * 200;
const LEAST_CONTRAST_IF_SMALL: f32 = 0.25;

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
        let levels = histogram.levels();
        let two_tones = levels.clone().filter(|levels| levels.top <= 1.0);
        let tones = two_tones.unwrap_or_else(Tones::black_to_white);
        let (grain, layout) = (Grain::FINEST, Layout::Whole);
        let mut survey = Self { halftone, tones, is_quantised: true, grain, layout };
        survey.measure_grain(runtime);
        let contrast = survey.grain.contrast;
        // Interpolating a bitmap can give few greys too, but its dots then span many of them.
        // In less than a patch, the picture's own slope can pass for such dots.
        let is_tiny = is_vouched_for && halftone.size.area() < PATCH * PATCH;
        let fits = |levels: &Tones| {
            is_tiny || contrast < LEAST_BITMAP_CONTRAST.max(4.0 / (levels.top * levels.top))
        };
        match levels.filter(fits) {
            Some(levels) if levels.top > 1.0 => {
                survey.tones = levels;
                survey.measure_grain(runtime);
                if !is_vouched_for && !survey.mixes_levels() {
                    return Err(histogram.refusal());
                }
                // Between close levels, the picture's own texture would be taken for the dots.
                survey.grain.size = 1;
            }
            Some(_) => survey.find_line_art(runtime)?,
            None if contrast == 0.0 || !(is_vouched_for || survey.is_a_copy_of_dots()) => {
                return Err(histogram.refusal());
            }
            None if histogram.is_nearly_bilevel() => {
                survey.tones = survey.tones.rounded();
                survey.find_line_art(runtime)?;
            }
            None => survey.is_quantised = false,
        }
        Ok(survey)
    }

    /// Whether an image of a few greys is dithered.
    fn mixes_levels(&self) -> bool {
        let samples: Vec<Plane> = self.samples().collect();
        (self.grain.contrast > 0.0 || impostors::has_specks(&samples))
            && !impostors::is_posterised(&samples, self.tones.top)
    }

    /// Whether the grain of an image of many greys is that of dots.
    fn is_a_copy_of_dots(&self) -> bool {
        let Grain { size, contrast, period } = self.grain;
        // A screen has blank runs too. Typewritten letters repeat, but only after several strokes.
        let is_a_grid = period.is_some_and(|period| period <= 2 * size + 2);
        (self.halftone.size.area() >= SMALL_IMAGE || contrast > LEAST_CONTRAST_IF_SMALL)
            && (is_a_grid || !impostors::is_print(&Vec::from_iter(self.samples())))
    }

    fn find_line_art(&mut self, runtime: &Runtime) -> Result<()> {
        let Halftone { values, size, channels } = self.halftone;
        let white = (0..=255).find(|&value| self.tones.steps_of(value) > 0.5).unwrap_or(255);
        let page = |channel: usize| {
            let page = Page::new(
                Bitmap::at_least(white, &values[channel..], size, channels)?,
                size,
                runtime,
            )?;
            Ok((page.middle_tones()?, page))
        };
        let pages: Vec<(Bitmap, Page)> = (0..channels).map(page).collect::<Result<_>>()?;
        // Letters have a grain too, though they never repeat both across and down.
        if self.grain.period.is_none() {
            self.layout = Layout::union(size, pages.iter().map(|(middle, _)| middle.copy()))?;
            if !matches!(self.layout, Layout::Whole) {
                self.measure_grain(runtime);
            }
        }
        let pictures = pages.into_iter().map(|(middle, page)| page.pictures(middle, self.grain));
        self.layout = Layout::union(size, pictures)?;
        Ok(())
    }

    fn measure_grain(&mut self, runtime: &Runtime) {
        let measure = |sample: Plane| dispatch!(runtime.simd(), simd => grain::correlations(simd, &sample, self.tones.top));
        self.grain = Grain::of(self.samples().filter_map(measure).collect());
    }

    /// The pixels of patches from all over the pictures.
    fn samples(&self) -> impl Iterator<Item = Plane> {
        self.patches(PATCH, GRAIN_PATCHES, 1.0).into_iter().map(|patch| {
            let mut plane = Plane::default();
            self.gather(&patch, Orientation::default(), &mut plane);
            plane
        })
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

    /// Writes a patch to `plane` as a scan of this orientation meets it, moved up to start on an
    /// even row, so that a serpentine scan of the patch is in step with that of the whole.
    pub fn gather(&self, patch: &Patch, orientation: Orientation, plane: &mut Plane) {
        let view = View::new(self.halftone.size, orientation);
        let Area { rows, columns } = view.locate(&patch.area);
        let odd = rows.start % 2;
        let area = Area { rows: rows.start - odd..rows.end - odd, columns };
        self.halftone.gather(view, &area, patch.channel, &self.tones, plane);
    }
}
