//! Bindings for motif discovery.

mod discover;
mod files;
mod sampler;
mod scan;
mod sequences;

use pyo3::prelude::*;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    discover::register(module)?;
    files::register(module)?;
    sampler::register(module)?;
    scan::register(module)?;
    sequences::register(module)?;
    Ok(())
}
