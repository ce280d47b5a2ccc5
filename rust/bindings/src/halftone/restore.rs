//! Bindings for inverse halftoning.

use numpy::{PyArray2, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use spinsift::halftone::ising::{self, Lattice, QIsing, Schedule};

use crate::arrays::{row_major, shaped};
use crate::running::Run;

type Image<'py, T> = Bound<'py, PyArray2<T>>;

fn lattice_of(image: &PyReadonlyArray2<'_, u8>, periodic: bool) -> Lattice {
    Lattice { height: image.shape()[0], width: image.shape()[1], periodic }
}

fn q_ising((levels, coupling, field, temperature): (usize, f64, f64, f64)) -> QIsing {
    QIsing { levels, coupling, field, temperature }
}

#[pyfunction]
fn q_ising_prior(
    py: Python<'_>,
    shape: (usize, usize),
    periodic: bool,
    model: (usize, f64, f64, f64),
    sweeps: u64,
    run: Run,
) -> PyResult<Image<'_, u8>> {
    let (lattice, seed) = (Lattice { height: shape.0, width: shape.1, periodic }, run.seed);
    let levels = run.call(py, |rt| q_ising(model).sample_prior(lattice, sweeps, seed, rt))?;
    shaped(py, levels, shape)
}

#[pyfunction]
fn q_ising_moments<'py>(
    halftone: PyReadonlyArray2<'py, u8>,
    initial: Option<PyReadonlyArray2<'py, u8>>,
    periodic: bool,
    model: (usize, f64, f64, f64),
    sweeps: u64,
    burn_in: u64,
    run: Run,
) -> PyResult<(Image<'py, f64>, Image<'py, f64>)> {
    let (py, lattice) = (halftone.py(), lattice_of(&halftone, periodic));
    let (halftone, initial) = (row_major(&halftone)?, initial.as_ref().map(row_major).transpose()?);
    let schedule = Schedule { sweeps, burn_in, seed: run.seed };
    let moments =
        run.call(py, |rt| q_ising(model).moments(lattice, halftone, initial, schedule, rt))?;
    let shape = (lattice.height, lattice.width);
    Ok((shaped(py, moments.mean, shape)?, shaped(py, moments.std, shape)?))
}

#[pyfunction]
fn q_ising_edges(
    original: PyReadonlyArray2<'_, u8>,
    halftone: PyReadonlyArray2<'_, u8>,
    estimate: PyReadonlyArray2<'_, u8>,
    periodic: bool,
    run: Run,
) -> PyResult<[u64; 7]> {
    let lattice = lattice_of(&original, periodic);
    let images = [row_major(&original)?, row_major(&halftone)?, row_major(&estimate)?];
    let edges = run.call(original.py(), |rt| ising::edge_statistics(lattice, images, rt))?;
    Ok([
        edges.length_gh,
        edges.gradient_gh,
        edges.length_gho,
        edges.gradient_gho,
        edges.length_o,
        edges.length_h,
        edges.length_g,
    ])
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(q_ising_prior, module)?)?;
    module.add_function(wrap_pyfunction!(q_ising_moments, module)?)?;
    module.add_function(wrap_pyfunction!(q_ising_edges, module)?)?;
    Ok(())
}
