//! Dithering and packing. They take any buffer, so that a command need not import NumPy.

use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use spinsift::halftone::dither::{
    self as core, Image, Inks, Mask, Method, Options, Packing, Pixels, Tone,
};
use spinsift::{invalid, memory};

use super::KernelArgument;
use crate::running::{Run, to_python};

/// The method, tone and background of a `spinsift.halftone._plan.Plan`.
#[derive(FromPyObject)]
struct Settings(MethodFields, ToneFields, (u8, u8, u8));

/// Kernel, thresholds, serpentine and strength.
type MethodFields = (KernelArgument, Option<Vec<Vec<f64>>>, bool, f64);
type ToneFields = (f64, f64, f64, bool, f64, bool);

impl Settings {
    fn options(&self) -> spinsift::Result<Options> {
        let (kernel, thresholds, serpentine, strength) = &self.0;
        let mask = match (thresholds, kernel) {
            (Some(rows), _) => Some(Mask::new(rows)?),
            (None, KernelArgument::Name(name)) => Mask::named(name),
            (None, KernelArgument::Matrix(_)) => None,
        };
        let method = match mask {
            Some(mask) => Method::Ordered(mask),
            None if *serpentine => Method::Serpentine(kernel.kernel()?),
            None => Method::Raster(kernel.kernel()?),
        };
        let (black_point, white_point, gamma, linear, dot_gain, fit_range) = self.1;
        let tone = Tone { black_point, white_point, gamma, linear, dot_gain, fit_range };
        Ok(Options { method, strength: *strength, tone })
    }
}

/// Refuses an image beyond the limits, or one for whose pixels `bytes_each` more do not fit in memory.
#[pyfunction]
fn check_dither_size(width: usize, height: usize, bytes_each: usize) -> PyResult<()> {
    Image::check_size(width, height).map_err(to_python)?;
    memory::require((width * height).saturating_mul(bytes_each), "the image").map_err(to_python)
}

/// Dithers pixels of one (grey), two (16-bit grey), three (RGB) or four (RGBA) bytes each into `output`.
#[pyfunction]
fn dither_pixels(
    py: Python<'_>,
    pixels: Buffer,
    size: (usize, usize),
    inks: (&[u8], &[u8]),
    settings: Settings,
    mut output: Buffer,
    run: Run,
) -> PyResult<()> {
    let (bytes, (width, height), (colours, codes)) = (pixels.bytes(), size, inks);
    let output = output.bytes_apart_from(bytes)?;
    run.call(py, |runtime| {
        let pixels = match bytes.len().checked_div(width.saturating_mul(height)) {
            Some(2) => Pixels::Grey16(
                bytemuck::try_cast_slice(bytes).map_err(|_| invalid!("image is not aligned"))?,
            ),
            Some(3) => Pixels::Rgb(bytes.as_chunks().0),
            Some(4) => Pixels::Rgba(bytes.as_chunks().0, settings.2.into()),
            _ => Pixels::Grey(bytes),
        };
        let image = Image::new(pixels, width, height)?;
        let inks = Inks::new(colours.as_chunks().0, codes)?;
        core::dither(&image, &inks, &settings.options()?, output, runtime)
    })
}

/// Packs rows of one byte a pixel into `output`. `layout` holds the fields of [`Packing`].
#[pyfunction]
fn pack_pixels(
    py: Python<'_>,
    pixels: Buffer,
    width: usize,
    layout: (u32, bool, bool, usize, u8),
    mut output: Buffer,
    run: Run,
) -> PyResult<()> {
    let (bits, invert, low_first, align, blank) = layout;
    let packing = Packing { bits, invert, low_first, align, blank };
    let output = output.bytes_apart_from(pixels.bytes())?;
    run.call(py, |runtime| packing.pack(pixels.bytes(), width, output, runtime))
}

/// The Group 4 code of each strip of `rows_each` rows.
#[pyfunction]
fn group4_strips(
    py: Python<'_>,
    pixels: Buffer,
    width: usize,
    rows_each: usize,
    run: Run,
) -> PyResult<Vec<Vec<u8>>> {
    run.call(py, |runtime| core::group4_strips(pixels.bytes(), width, rows_each, runtime))
}

/// The fewest bits whose evenly spaced greys include every byte of `greys`.
#[pyfunction]
fn grey_depth(py: Python<'_>, greys: Buffer) -> u32 {
    py.detach(|| core::grey_depth(greys.bytes()))
}

/// The threads that long work gets, for sharing files among them.
#[pyfunction]
fn thread_count(py: Python<'_>, run: Run) -> PyResult<usize> {
    run.call(py, |runtime| Ok(runtime.threads_for(f64::INFINITY)))
}

/// A buffer in row-major order.
struct Buffer(PyUntypedBuffer);

impl FromPyObject<'_, '_> for Buffer {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let buffer = PyUntypedBuffer::get(&object)?;
        if !buffer.is_c_contiguous() {
            return Err(PyValueError::new_err("expected a C-contiguous buffer"));
        }
        Ok(Self(buffer))
    }
}

impl Buffer {
    fn bytes(&self) -> &[u8] {
        match self.0.len_bytes() {
            0 => &[],
            // SAFETY: the buffer is contiguous, its owner cannot free or resize it while the view
            // is held, and any bytes are valid `u8`.
            length => unsafe { std::slice::from_raw_parts(self.0.buf_ptr().cast(), length) },
        }
    }

    /// The bytes to write, if they are writable and apart from those being read.
    fn bytes_apart_from(&mut self, read: &[u8]) -> PyResult<&mut [u8]> {
        let (read, written) = (read.as_ptr_range(), self.bytes().as_ptr_range());
        if self.0.readonly() || (read.start < written.end && written.start < read.end) {
            return Err(PyValueError::new_err("expected a separate, writable buffer"));
        }
        Ok(match self.0.len_bytes() {
            0 => &mut [],
            // SAFETY: as in `bytes`, and the only other slice of this call does not overlap it.
            length => unsafe { std::slice::from_raw_parts_mut(self.0.buf_ptr().cast(), length) },
        })
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(grey_depth, module)?)?;
    module.add_function(wrap_pyfunction!(check_dither_size, module)?)?;
    module.add_function(wrap_pyfunction!(dither_pixels, module)?)?;
    module.add_function(wrap_pyfunction!(pack_pixels, module)?)?;
    module.add_function(wrap_pyfunction!(group4_strips, module)?)?;
    module.add_function(wrap_pyfunction!(thread_count, module)?)?;
    Ok(())
}
