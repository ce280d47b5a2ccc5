//! Filters: selection without a classifier in the loop.
