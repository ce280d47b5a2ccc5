//! Which greys a halftone is made of.

use super::view::Halftone;
use crate::{Error, Result, Runtime, invalid};

/// Greys closer together than this are a continuous tone, not the levels of a halftone.
const SMALLEST_STEP: u8 = 4;

/// The map from pixel values to steps between output levels, with the darkest level at 0.
#[derive(Clone)]
pub struct Tones {
    steps: [f32; 256],
    black: f32,
    step: f32,
    /// The number of steps from the darkest level to the lightest.
    pub top: f32,
}

/// How often each value occurs.
pub struct Histogram([u64; 256]);

impl Histogram {
    pub fn of(halftone: Halftone, runtime: &Runtime) -> Result<Self> {
        const BLOCK: usize = 1 << 20;
        let blocks = runtime.map(halftone.values.chunks(BLOCK), BLOCK as f64, |block| {
            // Several tables, as a run of one value would wait on a single counter.
            let mut tables = [[0_u32; 256]; 8];
            for values in block.chunks(tables.len()) {
                for (table, &value) in tables.iter_mut().zip(values) {
                    table[usize::from(value)] += 1;
                }
            }
            Ok(std::array::from_fn::<u32, 256, _>(|value| {
                tables.iter().map(|table| table[value]).sum()
            }))
        })?;
        Ok(Self(std::array::from_fn(|value| {
            blocks.iter().map(|block| u64::from(block[value])).sum()
        })))
    }

    fn values(&self) -> Vec<u8> {
        (0..=255).filter(|&value| self.0[usize::from(value)] > 0).collect()
    }

    /// The error for an image of these values that has no dots.
    pub fn refusal(&self) -> Error {
        let values = self.values();
        let (count, low, high) = (values.len(), values[0], values[values.len() - 1]);
        invalid!(
            "the image is not a halftone: it has {count} shades, from {low} to {high}, \
             and no pattern of dots"
        )
    }

    /// The tones of an image of a few greys, or `None` if they are too many or too close.
    pub fn levels(&self) -> Option<Tones> {
        let values = self.values();
        let (darkest, lightest) = (values[0], values[values.len() - 1]);
        let mut gaps: Vec<u8> = values.windows(2).map(|pair| pair[1] - pair[0]).collect();
        gaps.sort_unstable();
        let Some(&gap) = gaps.get(gaps.len().saturating_sub(1) / 2) else {
            return Some(Tones::spread(darkest, 1.0, 0.0));
        };
        let range = f32::from(lightest - darkest);
        let top = (range / f32::from(gap)).round();
        (gap >= SMALLEST_STEP || gaps.len() == 1).then(|| Tones::spread(darkest, range / top, top))
    }

    /// Whether values gather at both ends and shun the middle, as in a bitmap that went through JPEG.
    pub fn is_nearly_bilevel(&self) -> bool {
        let [dark, middle, light] =
            [0..32, 96..160, 224..256].map(|span| self.0[span].iter().sum::<u64>());
        middle * 200 < self.0.iter().sum() && middle < dark.min(light)
    }
}

impl Tones {
    /// One step from 0 to 255, with the values between as they are.
    pub fn black_to_white() -> Self {
        Self::spread(0, 255.0, 1.0)
    }

    /// The same tones with each value put back to the nearest level.
    pub fn rounded(self) -> Self {
        Self { steps: self.steps.map(f32::round), ..self }
    }

    fn spread(black: u8, step: f32, top: f32) -> Self {
        let black = f32::from(black);
        Self { steps: std::array::from_fn(|value| (value as f32 - black) / step), black, step, top }
    }

    #[inline]
    pub fn steps_of(&self, value: u8) -> f32 {
        self.steps[usize::from(value)]
    }

    /// The pixel value, unrounded, that lies so many steps from the darkest level.
    #[inline]
    pub fn value_of(&self, steps: f32) -> f32 {
        self.black + self.span_of(steps.clamp(0.0, self.top))
    }

    /// The difference of pixel values that so many steps make.
    #[inline]
    pub fn span_of(&self, steps: f32) -> f32 {
        steps * self.step
    }
}
