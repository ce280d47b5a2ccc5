//! Dithering and packing. They take any buffer, so that a command need not import NumPy.

use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use spinsift::halftone::dither::{Image, Inks, Mask, Method, Options, Packing, Pixels, Tone};
use spinsift::{invalid, memory};

use super::KernelArgument;
use crate::running::{Run, to_python};

/// The method and tone of a `spinsift.halftone._plan.Plan`.
#[derive(FromPyObject)]
struct Settings(MethodFields, ToneFields);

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

/// Dithers pixels of one (grey), two (16-bit grey) or three (RGB) bytes each into `output`.
#[pyfunction]
fn dither(
    pixels: &Bound<'_, PyAny>,
    size: (usize, usize),
    inks: (&[u8], &[u8]),
    settings: Settings,
    output: &Bound<'_, PyAny>,
    run: Run,
) -> PyResult<()> {
    let (py, (width, height), (colours, codes)) = (pixels.py(), size, inks);
    let mut buffers = Buffers::new(pixels, output)?;
    let (bytes, output) = buffers.slices();
    run.call(py, |runtime| {
        let pixels = match bytes.len().checked_div(width.saturating_mul(height)) {
            Some(2) => Pixels::Grey16(
                bytemuck::try_cast_slice(bytes).map_err(|_| invalid!("image is not aligned"))?,
            ),
            Some(3) => Pixels::Rgb(bytes.as_chunks().0),
            _ => Pixels::Grey(bytes),
        };
        let image = Image::new(pixels, width, height)?;
        let inks = Inks::new(colours.as_chunks().0, codes)?;
        spinsift::halftone::dither::dither(&image, &inks, &settings.options()?, output, runtime)
    })
}

/// Packs rows of one byte a pixel into `output`. `layout` holds the fields of [`Packing`].
#[pyfunction]
fn pack_pixels(
    pixels: &Bound<'_, PyAny>,
    width: usize,
    layout: (u32, bool, bool, usize, u8),
    output: &Bound<'_, PyAny>,
    run: Run,
) -> PyResult<()> {
    let (bits, invert, low_first, align, blank) = layout;
    let packing = Packing { bits, invert, low_first, align, blank };
    let mut buffers = Buffers::new(pixels, output)?;
    let (input, output) = buffers.slices();
    run.call(pixels.py(), |runtime| packing.pack(input, width, output, runtime))
}

/// A buffer to read and a separate one to write, both in row-major order.
struct Buffers {
    input: PyUntypedBuffer,
    output: PyUntypedBuffer,
}

impl Buffers {
    fn new(input: &Bound<'_, PyAny>, output: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (input, output) = (PyUntypedBuffer::get(input)?, PyUntypedBuffer::get(output)?);
        let [read, written] = [&input, &output]
            .map(|buffer| buffer.buf_ptr().addr()..buffer.buf_ptr().addr() + buffer.len_bytes());
        let apart = read.end <= written.start || written.end <= read.start;
        if !(input.is_c_contiguous() && output.is_c_contiguous() && !output.readonly() && apart) {
            return Err(PyValueError::new_err(
                "expected C-contiguous buffers, one of them writable",
            ));
        }
        Ok(Self { input, output })
    }

    fn slices(&mut self) -> (&[u8], &mut [u8]) {
        let Self { input, output } = self;
        if input.len_bytes() == 0 || output.len_bytes() == 0 {
            return (&[], &mut []);
        }
        // SAFETY: `new` checked that both are contiguous and do not overlap. Their owners cannot
        // free or resize them while the views are held, and any bytes are valid `u8`.
        unsafe {
            (
                std::slice::from_raw_parts(input.buf_ptr().cast(), input.len_bytes()),
                std::slice::from_raw_parts_mut(output.buf_ptr().cast(), output.len_bytes()),
            )
        }
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(check_dither_size, module)?)?;
    module.add_function(wrap_pyfunction!(dither, module)?)?;
    module.add_function(wrap_pyfunction!(pack_pixels, module)?)?;
    Ok(())
}
