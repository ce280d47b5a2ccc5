//! Bindings for feature selection.

mod criteria;
mod filters;
mod searches;
mod table;

use pyo3::prelude::*;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    criteria::register(module)?;
    filters::register(module)?;
    searches::register(module)?;
    table::register(module)
}
