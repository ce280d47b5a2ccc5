//! Dithering.
