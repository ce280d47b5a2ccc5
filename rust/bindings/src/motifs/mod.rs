//! Bindings for motif discovery.

mod discover;
mod scan;
mod sequences;

use pyo3::prelude::*;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    discover::register(module)?;
    scan::register(module)?;
    Ok(())
}
