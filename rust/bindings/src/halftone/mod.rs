//! Bindings for dithering and restoration.

mod dither;
mod restore;

use pyo3::prelude::*;
use spinsift::halftone::kernels::Kernel;

/// A diffusion kernel as Python gives it: a name, or rows of weights.
#[derive(FromPyObject)]
pub enum KernelArgument {
    Name(String),
    Matrix(Vec<Vec<f64>>),
}

impl KernelArgument {
    pub fn kernel(&self) -> spinsift::Result<Kernel> {
        match self {
            Self::Name(name) => Kernel::named(name),
            Self::Matrix(rows) => Kernel::from_matrix(rows),
        }
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    dither::register(module)?;
    restore::register(module)?;
    Ok(())
}
