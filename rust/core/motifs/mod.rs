//! Motif discovery in DNA, RNA and protein.

mod alignment;
pub mod alphabet;
pub mod background;
pub mod discover;
pub mod formats;
pub mod log_odds;
pub mod matrix;
pub mod sampler;
pub mod scan;
pub mod sequences;

pub use alignment::MAX_WIDTH;
