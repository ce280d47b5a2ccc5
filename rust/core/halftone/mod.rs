//! Dithering, and the way back from a halftone to a grey image.

pub mod dither;
pub mod ising;
pub mod kernels;
mod lanes;
pub mod restore;
