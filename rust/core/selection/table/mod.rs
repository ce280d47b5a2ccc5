//! Typed views of a table's columns.
