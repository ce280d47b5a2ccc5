//! Finding the sites of a known motif.
