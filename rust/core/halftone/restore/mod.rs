//! Restoration.
