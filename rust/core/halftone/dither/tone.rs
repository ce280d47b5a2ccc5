//! The curve from an image's values to the amount of light that the inks should give.

use super::inks::Inks;
use crate::{Result, ensure};

/// Adjustments of tone, applied in the order of the fields.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tone {
    /// Values at or below this, on a scale of 0 to 255, become black.
    pub black_point: f64,
    /// Values at or above this become white.
    pub white_point: f64,
    /// Values from 0 to 1 are raised to this power.
    pub gamma: f64,
    /// Whether the image and the inks are decoded from sRGB, so that they mix as light does.
    pub linear: bool,
    /// How much darker than 0.5 the device shows an even mix of black and white.
    pub dot_gain: f64,
    /// Whether black to white is mapped onto the range of the inks.
    pub fit_range: bool,
}

impl Default for Tone {
    fn default() -> Self {
        Self {
            black_point: 0.0,
            white_point: 255.0,
            gamma: 1.0,
            linear: false,
            dot_gain: 0.0,
            fit_range: true,
        }
    }
}

impl Tone {
    pub(super) fn check(&self) -> Result<()> {
        let Self { black_point, white_point, gamma, dot_gain, .. } = *self;
        ensure!(
            black_point < white_point,
            "black_point must be below white_point, not {black_point} and {white_point}"
        );
        ensure!(gamma > 0.0, "gamma must be above 0, not {gamma}");
        ensure!(dot_gain.abs() < 0.5, "dot_gain must be between -0.5 and 0.5, not {dot_gain}");
        Ok(())
    }

    /// Whether the curve is a straight line from black to white.
    pub(super) fn is_straight(&self) -> bool {
        Self { fit_range: true, ..*self } == Self::default()
    }

    /// Whether a value's place among these greys is simply in proportion to it.
    pub(super) fn is_proportional(&self, greys: &Inks) -> bool {
        let last = greys.len() - 1;
        let grey = |index: usize| usize::from(greys.colours()[index][0]);
        let range = grey(last) - grey(0);
        self.is_straight()
            && (self.fit_range || range == 255)
            && (0..last).all(|index| (grey(index) - grey(0)) * last == index * range)
    }

    /// One channel of an ink, from 0 to 1, on the scale where inks are mixed.
    pub(super) fn of_ink(&self, code: u8) -> f64 {
        self.decode(f64::from(code) / 255.0)
    }

    /// The curve from a value of the image, from 0 to 255, to a share of white, from 0 to 1.
    pub(super) fn curve(&self) -> impl Fn(f64) -> f64 {
        // The device is taken to show a share s of white as sⁿ, where 0.5ⁿ = 0.5 − gain.
        let compensation = -1.0 / libm::log2(0.5 - self.dot_gain);
        move |value| {
            let stretched = (value - self.black_point) / (self.white_point - self.black_point);
            power(self.decode(power(stretched.clamp(0.0, 1.0), self.gamma)), compensation)
        }
    }

    /// The codes at which black and white fall in each channel.
    pub(super) fn ends(&self, inks: &Inks) -> [[u8; 2]; 3] {
        let range = if self.fit_range { inks.range() } else { [[0; 3], [255; 3]] };
        [0, 1, 2].map(|channel| range.map(|end| end[channel]))
    }

    fn decode(&self, value: f64) -> f64 {
        match self.linear {
            false => value,
            true if value <= 0.04045 => value / 12.92,
            true => libm::pow((value + 0.055) / 1.055, 2.4),
        }
    }
}

fn power(base: f64, exponent: f64) -> f64 {
    if exponent == 1.0 { base } else { libm::pow(base, exponent) }
}
