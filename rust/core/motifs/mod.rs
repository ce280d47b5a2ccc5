//! Motif discovery in DNA, RNA and protein.

pub mod alphabet;
pub mod background;
pub mod log_odds;
pub mod matrix;
pub mod scan;
pub mod sequences;
