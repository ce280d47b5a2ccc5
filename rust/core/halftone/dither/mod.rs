//! Dithering to a few greys or colours, by error diffusion or against a threshold mask.
//!
//! Every method is the same three stages. A `Source` turns pixels into 16-bit working values, with
//! the tone curve applied. A `Quantiser` picks an ink for a value and tells the error. The [`Inks`]
//! write the bytes that stand for each choice. All of it is integer arithmetic, so the bits do not
//! depend on the SIMD level or the number of threads.
//!
//! ```
//! use spinsift::halftone::dither::{Image, Inks, Method, Options, Pixels, dither};
//! use spinsift::halftone::kernels::Kernel;
//!
//! let image = Image::new(Pixels::Grey(&[100; 4]), 4, 1)?;
//! let inks = Inks::new(&[[0; 3], [255; 3]], &[0, 255])?;
//! let options = Options::new(Method::Raster(Kernel::named("floyd-steinberg")?));
//! let mut halftone = [0; 4];
//! dither(&image, &inks, &options, &mut halftone, &spinsift::Runtime::new(1))?;
//! assert_eq!(halftone, [0, 255, 0, 0]);
//! # Ok::<(), spinsift::Error>(())
//! ```

mod bands;
mod group4;
mod inks;
mod mask;
mod mixture;
mod nearest;
mod ordered;
mod pack;
mod pixels;
mod quantiser;
mod segments;
mod serial;
mod shortlist;
mod source;
mod tone;
mod vectors;
mod wavefront;
mod weights;

pub use group4::group4_strips;
pub use inks::Inks;
pub use mask::Mask;
pub use pack::{Packing, grey_depth};
pub use pixels::{Image, MAX_PIXELS, MAX_SIDE, Pixels};
pub use tone::Tone;

use super::kernels::{Kernel, NAMED};
use crate::{Result, Runtime, ensure};
use nearest::Nearest;
use quantiser::{Ladder, PillowThreshold, Quantiser};
use source::{ColourSource, GreySource, Source};
use weights::Weights;

/// Fewer rows than this would leave most of a wavefront's lanes idle.
const FEW_ROWS: usize = 20;

/// How the dots are placed.
#[derive(Clone, Debug)]
pub enum Method {
    /// Error diffusion with every row scanned from left to right.
    Raster(Kernel),
    /// Error diffusion with the second, fourth, ... rows scanned from right to left.
    Serpentine(Kernel),
    /// Comparison with a tiled mask of thresholds.
    Ordered(Mask),
}

/// Everything about a halftone but its image and inks.
#[derive(Clone, Debug)]
pub struct Options {
    pub method: Method,
    /// From 0, the nearest ink, to 1, full dithering.
    pub strength: f64,
    pub tone: Tone,
}

impl Options {
    /// Full strength, with the image's tone as it is.
    pub fn new(method: Method) -> Self {
        Self { method, strength: 1.0, tone: Tone::default() }
    }
}

/// Fills `output`, row by row, with the bytes of the ink chosen for each pixel.
pub fn dither(
    image: &Image,
    inks: &Inks,
    options: &Options,
    output: &mut [u8],
    runtime: &Runtime,
) -> Result<()> {
    let Options { method, strength, tone } = options;
    ensure!((0.0..=1.0).contains(strength), "strength must be from 0 to 1, not {strength}");
    tone.check()?;
    let needed = image.width() * image.height() * inks.bytes_each();
    ensure!(output.len() == needed, "the output must hold {needed} bytes, not {}", output.len());
    if output.is_empty() {
        return Ok(());
    }
    runtime.expect(image.height() as u64);
    let canvas = Canvas { width: image.width(), height: image.height(), inks, output };
    match method {
        Method::Raster(kernel) | Method::Serpentine(kernel) => {
            diffuse(image, kernel, options, canvas, runtime)
        }
        Method::Ordered(mask) => ordered::dither(image, mask, options, canvas, runtime),
    }
}

/// The halftone being made.
struct Canvas<'a> {
    width: usize,
    height: usize,
    inks: &'a Inks,
    output: &'a mut [u8],
}

impl Canvas<'_> {
    fn row_bytes(&self) -> usize {
        self.width * self.inks.bytes_each()
    }

    /// Has `work` fill each row in turn, and reports progress now and then.
    #[inline(always)]
    fn each_row(
        &mut self,
        runtime: &Runtime,
        mut work: impl FnMut(usize, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let (row_bytes, rows_each) = (self.row_bytes(), (1_usize << 14).div_ceil(self.width));
        for (share, rows) in self.output.chunks_mut(rows_each * row_bytes).enumerate() {
            for (row, output) in (share * rows_each..).zip(rows.chunks_mut(row_bytes)) {
                work(row, output)?;
            }
            runtime.advance((rows.len() / row_bytes) as u64)?;
        }
        Ok(())
    }
}

/// Chooses the quantiser, with as many bits as a weighted sum of its errors leaves room for.
fn diffuse(
    image: &Image,
    kernel: &Kernel,
    options: &Options,
    canvas: Canvas,
    runtime: &Runtime,
) -> Result<()> {
    let (inks, tone) = (canvas.inks, &options.tone);
    let weights = Weights::new(kernel, options.strength);
    let serpentine = matches!(options.method, Method::Serpentine(_));
    if !inks.are_grey() {
        let nearest = Nearest::new(inks, tone, weights.error_bits() - 1);
        let source = ColourSource::new(image, inks, tone, nearest.top());
        return scan(&source, &nearest, &weights, serpentine, canvas, runtime);
    }
    let is_pillows = inks.len() == 2
        && !serpentine
        && options.strength == 1.0
        && tone.is_proportional(inks)
        && kernel.is(&NAMED[0]);
    if is_pillows {
        let source = GreySource::new(image, inks, tone, PillowThreshold::STEP);
        return scan(&source, &PillowThreshold, &weights, serpentine, canvas, runtime);
    }
    let ladder = Ladder::new(inks.len(), weights.error_bits());
    let source = GreySource::new(image, inks, tone, ladder.step());
    if serpentine && canvas.width <= serial::MAX_WIDTH {
        return serial::diffuse(&source, ladder, &weights, canvas, runtime);
    }
    scan(&source, &ladder, &weights, serpentine, canvas, runtime)
}

/// Gives the lanes to rows if there are enough of them to run abreast, and else to parts of a row.
fn scan<const C: usize>(
    source: &impl Source<C>,
    quantiser: &impl Quantiser<C>,
    weights: &Weights,
    serpentine: bool,
    canvas: Canvas,
    runtime: &Runtime,
) -> Result<()> {
    if serpentine || canvas.height < FEW_ROWS {
        segments::diffuse(source, quantiser, weights, serpentine, canvas, runtime)
    } else {
        bands::diffuse(source, quantiser, weights, canvas, runtime)
    }
}
