//! The core of spinsift: feature selection, motif discovery and halftoning, with no Python in it.
//!
//! The three jobs do not use each other. They share a [`Runtime`] (threads, SIMD level, progress
//! and cancellation), seeded [`random`] streams, checked [`memory`] and one [`Error`].

mod control;
mod error;
pub mod gzip;
pub mod lanes;
pub mod memory;
pub mod packed;
pub mod random;
mod runtime;
pub mod simd;
pub mod text;

#[cfg(feature = "delimited")]
pub mod delimited;
#[cfg(feature = "halftone")]
pub mod halftone;
#[cfg(feature = "motifs")]
pub mod motifs;
#[cfg(feature = "selection")]
pub mod selection;

pub use control::Progress;
pub use error::{Error, Result};
pub use runtime::{Runtime, Threads};
