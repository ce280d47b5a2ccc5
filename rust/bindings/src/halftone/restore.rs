//! Bindings for inverse halftoning.

use numpy::{
    PyArray2, PyArray3, PyArrayMethods, PyReadonlyArray2, PyReadonlyArray3, PyUntypedArrayMethods,
};
use pyo3::prelude::*;
use spinsift::halftone::ising::{self, Lattice, Levels, QIsing, Schedule};
use spinsift::halftone::restore::{self, Diffusion, Halftone, Model, Options, Orientation};
use spinsift::invalid;

use super::KernelArgument;
use crate::arrays::{row_major, shaped};
use crate::running::{Run, to_python};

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

/// Calls `work` with the levels of an image of any type that the core reads.
fn with_levels<T>(
    image: &Bound<'_, PyAny>,
    work: impl FnOnce(Levels) -> PyResult<T>,
) -> PyResult<T> {
    if let Ok(image) = image.cast::<PyArray2<u8>>() {
        work(Levels::U8(row_major(&image.try_readonly()?)?))
    } else if let Ok(image) = image.cast::<PyArray2<i64>>() {
        work(Levels::I64(row_major(&image.try_readonly()?)?))
    } else if let Ok(image) = image.cast::<PyArray2<f32>>() {
        work(Levels::F32(row_major(&image.try_readonly()?)?))
    } else {
        work(Levels::F64(row_major(&image.cast::<PyArray2<f64>>()?.try_readonly()?)?))
    }
}

#[pyfunction]
fn q_ising_square_error(
    original: &Bound<'_, PyAny>,
    estimate: &Bound<'_, PyAny>,
    pixels: usize,
    run: Run,
) -> PyResult<f64> {
    with_levels(original, |truth| {
        with_levels(estimate, |guess| {
            run.call(original.py(), |rt| ising::square_error([truth, guess], pixels, rt))
        })
    })
}

type Channels<'py, T> = Bound<'py, PyArray3<T>>;

/// A model as Python takes it: method, name of the kernel, serpentine and orientation.
type Found = (&'static str, Option<&'static str>, bool, &'static str);

/// The models that have no kernel, by the name of their method.
const METHODS: [(&str, Model); 4] = [
    ("ordered", Model::Ordered),
    ("noisy", Model::Noisy),
    ("line-art", Model::LineArt),
    ("other", Model::Other),
];

/// A `spinsift.halftone.Model`.
#[derive(FromPyObject)]
struct ModelArgument {
    method: String,
    kernel: Option<KernelArgument>,
    serpentine: bool,
    orientation: String,
}

impl ModelArgument {
    fn model(self) -> spinsift::Result<Model> {
        let Self { method, kernel, serpentine, orientation } = self;
        let Some(kernel) = kernel else {
            let known = METHODS.into_iter().find(|(name, _)| *name == method);
            return Ok(known.ok_or_else(|| invalid!("the method {method:?} needs a kernel"))?.1);
        };
        let orientation = Orientation::named(&orientation)
            .ok_or_else(|| invalid!("{orientation:?} is no orientation"))?;
        Ok(Model::ErrorDiffusion(Diffusion { kernel: kernel.kernel()?, serpentine, orientation }))
    }
}

fn found(model: &Model) -> Found {
    if let Model::ErrorDiffusion(Diffusion { kernel, serpentine, orientation }) = model {
        return (
            "error-diffusion",
            kernel.as_named().map(|named| named.name),
            *serpentine,
            orientation.name(),
        );
    }
    let method =
        METHODS.into_iter().find(|(_, known)| known == model).map_or("other", |(name, _)| name);
    (method, None, false, Orientation::default().name())
}

fn options(model: Option<ModelArgument>, refine: bool, keep_line_art: bool) -> PyResult<Options> {
    Ok(Options {
        model: model.map(ModelArgument::model).transpose().map_err(to_python)?,
        refine,
        keep_line_art,
    })
}

fn halftone_of<'a>(array: &'a PyReadonlyArray3<'_, u8>) -> PyResult<(Halftone<'a>, [usize; 3])> {
    let shape @ [height, width, channels] = [0, 1, 2].map(|axis| array.shape()[axis]);
    Ok((Halftone::new(row_major(array)?, height, width, channels).map_err(to_python)?, shape))
}

#[pyfunction]
fn identify_halftone(array: PyReadonlyArray3<'_, u8>, run: Run) -> PyResult<Found> {
    let (halftone, _) = halftone_of(&array)?;
    Ok(found(&run.call(array.py(), |rt| restore::identify(halftone, rt))?))
}

#[pyfunction]
fn restore_halftone<'py>(
    array: PyReadonlyArray3<'py, u8>,
    model: Option<ModelArgument>,
    refine: bool,
    keep_line_art: bool,
    run: Run,
) -> PyResult<(Channels<'py, u8>, Found)> {
    let ((halftone, shape), options) =
        (halftone_of(&array)?, options(model, refine, keep_line_art)?);
    let (image, model) = run.call(array.py(), |rt| restore::restore(halftone, options, rt))?;
    Ok((shaped(array.py(), image, shape)?, found(&model)))
}

#[pyfunction]
fn halftone_posterior<'py>(
    array: PyReadonlyArray3<'py, u8>,
    model: Option<ModelArgument>,
    keep_line_art: bool,
    sweeps: u64,
    burn_in: u64,
    run: Run,
) -> PyResult<(Channels<'py, f32>, Channels<'py, f32>, Found)> {
    let ((halftone, shape), options) =
        (halftone_of(&array)?, options(model, false, keep_line_art)?);
    let (py, schedule) = (array.py(), Schedule { sweeps, burn_in, seed: run.seed });
    let (posterior, model) =
        run.call(py, |rt| restore::posterior(halftone, options, schedule, rt))?;
    Ok((shaped(py, posterior.mean, shape)?, shaped(py, posterior.std, shape)?, found(&model)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(q_ising_prior, module)?)?;
    module.add_function(wrap_pyfunction!(q_ising_moments, module)?)?;
    module.add_function(wrap_pyfunction!(q_ising_edges, module)?)?;
    module.add_function(wrap_pyfunction!(q_ising_square_error, module)?)?;
    module.add_function(wrap_pyfunction!(identify_halftone, module)?)?;
    module.add_function(wrap_pyfunction!(restore_halftone, module)?)?;
    module.add_function(wrap_pyfunction!(halftone_posterior, module)?)?;
    Ok(())
}
