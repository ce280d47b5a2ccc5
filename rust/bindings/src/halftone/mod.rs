//! Bindings for dithering and restoration.

mod dither;
mod restore;

use pyo3::prelude::*;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    dither::register(module)?;
    restore::register(module)?;
    Ok(())
}
