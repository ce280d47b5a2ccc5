//! Bindings for what every file reader and writer shares.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::buffer::PyBuffer;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use spinsift::{gzip, text};

use crate::running::Run;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(tidy_text, module)?)?;
    module.add_function(wrap_pyfunction!(unpack_gzip, module)?)?;
    module.add_function(wrap_pyfunction!(pack_gzip, module)?)
}

#[pyfunction]
fn tidy_text(data: PyBuffer<u8>) -> PyResult<Option<(usize, usize)>> {
    let writable = data.as_slice_ptr().filter(|_| !data.readonly());
    let mut bytes = writable.ok_or_else(|| PyValueError::new_err("expected writable bytes"))?;
    // SAFETY: the caller has just read these bytes into a buffer that nothing else holds.
    let bytes = unsafe { bytes.as_mut() };
    Ok(text::tidy(bytes).map(|text| (text.start, text.end)))
}

#[pyfunction]
fn unpack_gzip<'py>(
    data: PyReadonlyArray1<'py, u8>,
    run: Run,
) -> PyResult<Bound<'py, PyArray1<u8>>> {
    let packed = data.as_slice()?;
    Ok(run.call(data.py(), |runtime| gzip::unpack(packed, runtime))?.into_pyarray(data.py()))
}

#[pyfunction]
fn pack_gzip(py: Python<'_>, pieces: Vec<PyBackedBytes>, run: Run) -> PyResult<Vec<u8>> {
    let pieces: Vec<&[u8]> = pieces.iter().map(AsRef::as_ref).collect();
    run.call(py, |runtime| gzip::pack(&pieces, runtime))
}
