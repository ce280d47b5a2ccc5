//! The ways in which a halftone can have been made.

use crate::halftone::kernels::Kernel;

/// How a halftone was made.
#[derive(Clone, Debug, PartialEq)]
pub enum Model {
    ErrorDiffusion(Diffusion),
    /// By a repeating mask of thresholds, such as Bayer's or a screen of clustered dots.
    Ordered,
    /// By error diffusion, after which pixels were flipped.
    Noisy,
    /// It holds only text, lines and solid areas.
    LineArt,
    /// In some other way, or it was resampled.
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Diffusion {
    pub kernel: Kernel,
    /// Whether every second row was scanned backwards.
    pub serpentine: bool,
    pub orientation: Orientation,
}

/// Where the scan began and which way it ran, which is how the halftone was turned afterwards.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Orientation {
    /// The lines of the scan are the image's columns.
    pub by_columns: bool,
    pub from_bottom: bool,
    pub from_right: bool,
}

impl Orientation {
    /// The names of Pillow's transpositions, by [`numbered`](Self::numbered).
    const NAMES: [&str; 8] = [
        "upright",
        "flip-left-right",
        "flip-top-bottom",
        "rotate-180",
        "transpose",
        "rotate-270",
        "rotate-90",
        "transverse",
    ];

    pub fn all() -> impl Iterator<Item = Self> {
        (0..8).map(Self::numbered)
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().position(|&known| known == name).map(Self::numbered)
    }

    pub fn name(self) -> &'static str {
        let Self { by_columns, from_bottom, from_right } = self;
        Self::NAMES
            [4 * usize::from(by_columns) + 2 * usize::from(from_bottom) + usize::from(from_right)]
    }

    fn numbered(number: usize) -> Self {
        Self {
            by_columns: number & 4 != 0,
            from_bottom: number & 2 != 0,
            from_right: number & 1 != 0,
        }
    }
}
