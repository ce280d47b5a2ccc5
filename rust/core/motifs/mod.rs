//! Motif discovery in DNA, RNA and protein.

pub mod scan;
