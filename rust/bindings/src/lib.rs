//! `spinsift._core`: thin functions that unpack arguments, call the core and pack its results.

pub mod arrays;
mod files;
pub mod running;

#[cfg(feature = "delimited")]
mod delimited;
#[cfg(feature = "halftone")]
mod halftone;
#[cfg(feature = "motifs")]
mod motifs;
#[cfg(feature = "selection")]
mod selection;
#[cfg(feature = "delimited")]
mod strings;

use pyo3::prelude::*;

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(running::simd_level, module)?)?;
    files::register(module)?;
    #[cfg(feature = "delimited")]
    delimited::register(module)?;
    #[cfg(feature = "delimited")]
    strings::register(module)?;
    #[cfg(feature = "halftone")]
    halftone::register(module)?;
    #[cfg(feature = "motifs")]
    motifs::register(module)?;
    #[cfg(feature = "selection")]
    selection::register(module)?;
    // Nothing here is public.
    module.delattr("__all__")
}
