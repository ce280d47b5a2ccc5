//! Feature selection: searches, the criteria they maximise, and filters.

pub mod criterion;
pub mod filter;
pub mod search;
pub mod table;
