//! Leaving alone the detail that close levels have already recorded.
//!
//! Where a halftone varies by several levels from pixel to pixel, that is the picture's own texture,
//! and no prior knows it to within a level. There the estimate goes back towards the halftone, as in
//! a local Wiener filter.

use fearless_simd::{Level, dispatch};

use super::plane::{Blur, Plane};

/// The deviation of the window in which the halftone's variance is measured.
const WINDOW: f32 = 1.5;

/// The local variance, in steps squared, up to which each kind of estimate is trusted in full.
pub const SOLVER_TRUST: f32 = 1.0;
pub const BLUR_TRUST: f32 = 0.3;

/// Scales the difference of `estimate` from `halftone` by `trust` over the local variance, if less.
pub fn restrain(
    level: Level,
    (halftone, estimate): (&Plane, &mut Plane),
    trust: f32,
    blur: &mut Blur,
    [squares, variance]: &mut [Plane; 2],
) {
    let size = halftone.size;
    squares.reset(size);
    variance.reset(size);
    dispatch!(level, simd => blur.apply(simd, WINDOW, halftone, squares));
    for row in 0..size.height {
        for (mean, value) in squares.row_mut(row).iter_mut().zip(halftone.row(row)) {
            *mean = (value - *mean) * (value - *mean);
        }
    }
    dispatch!(level, simd => blur.apply(simd, WINDOW, squares, variance));
    for row in 0..size.height {
        let known = halftone.row(row).iter().zip(variance.row(row));
        for (guess, (value, variance)) in estimate.row_mut(row).iter_mut().zip(known) {
            *guess = value + (*guess - value) * trust / variance.max(trust);
        }
    }
}
