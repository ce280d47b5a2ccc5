//! Error-diffusion kernels as data, shared by dithering and restoration.

use crate::{Result, ensure, invalid};

/// The most rows below a pixel, and columns to either side, that its error can reach.
pub const MAX_REACH: usize = 4;

/// A kernel of the literature: whole numbers over a divisor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Named {
    pub name: &'static str,
    /// The pixel being quantised is the middle of the first row.
    pub numerators: [[i16; 5]; 3],
    pub divisor: i16,
}

const fn named(name: &'static str, numerators: [[i16; 5]; 3], divisor: i16) -> Named {
    Named { name, numerators, divisor }
}

/// The kernels that have names, the default first.
pub const NAMED: [Named; 8] = [
    named("floyd-steinberg", [[0, 0, 0, 7, 0], [0, 3, 5, 1, 0], [0; 5]], 16),
    named("jarvis", [[0, 0, 0, 7, 5], [3, 5, 7, 5, 3], [1, 3, 5, 3, 1]], 48),
    named("stucki", [[0, 0, 0, 8, 4], [2, 4, 8, 4, 2], [1, 2, 4, 2, 1]], 42),
    named("burkes", [[0, 0, 0, 8, 4], [2, 4, 8, 4, 2], [0; 5]], 32),
    named("sierra", [[0, 0, 0, 5, 3], [2, 4, 5, 4, 2], [0, 2, 3, 2, 0]], 32),
    named("sierra-two-row", [[0, 0, 0, 4, 3], [1, 2, 3, 2, 1], [0; 5]], 16),
    named("sierra-lite", [[0, 0, 0, 2, 0], [0, 1, 1, 0, 0], [0; 5]], 4),
    named("atkinson", [[0, 0, 0, 1, 1], [0, 1, 1, 1, 0], [0, 0, 1, 0, 0]], 8),
];

/// One share of a pixel's error, and where it goes on a row scanned from left to right.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tap {
    pub down: usize,
    pub right: isize,
    pub weight: f64,
}

/// Where a pixel's error goes: positive shares, in raster order, that sum to at most 1.
///
/// ```
/// use spinsift::halftone::kernels::Kernel;
/// let custom = Kernel::from_matrix(&[vec![0.0, 0.0, 7.0], vec![3.0, 5.0, 1.0]])?;
/// assert_eq!(custom, Kernel::named("floyd-steinberg")?);
/// # Ok::<(), spinsift::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Kernel {
    taps: Vec<Tap>,
}

impl Named {
    fn taps(&self) -> impl Iterator<Item = Tap> {
        taps_of(&self.numerators, self.divisor.into())
    }
}

impl From<&Named> for Kernel {
    fn from(named: &Named) -> Self {
        Self { taps: named.taps().collect() }
    }
}

impl Kernel {
    /// The kernel of this name in [`NAMED`].
    pub fn named(name: &str) -> Result<Self> {
        NAMED.iter().find(|named| named.name == name).map(Self::from).ok_or_else(|| {
            let names = NAMED.map(|named| named.name).join(", ");
            invalid!("kernel must be a matrix or one of {names}, not {name:?}")
        })
    }

    /// A kernel whose pixel is the middle of the first row.
    ///
    /// Entries are shares of the error. If they sum to more than 1 they are divided by their sum.
    pub fn from_matrix(rows: &[Vec<f64>]) -> Result<Self> {
        let width = rows.first().map_or(0, Vec::len);
        ensure!(rows.iter().all(|row| row.len() == width), "kernel has rows of unequal length");
        ensure!(
            width % 2 == 1,
            "kernel must have an odd number of columns, with the pixel in the middle of its first \
             row, not {width}: add a column of zeros"
        );
        ensure!(
            rows.len() <= MAX_REACH + 1 && width <= 2 * MAX_REACH + 1,
            "kernel must be at most {} x {}, not {} x {width}",
            MAX_REACH + 1,
            2 * MAX_REACH + 1,
            rows.len()
        );
        let sum: f64 = rows.iter().flatten().sum();
        ensure!(
            sum.is_finite() && sum > 0.0 && rows.iter().flatten().all(|&share| share >= 0.0),
            "kernel must hold finite weights, none negative and at least one above 0"
        );
        ensure!(
            rows[0][..=width / 2].iter().all(|&share| share == 0.0),
            "kernel must be 0 up to and including the middle of its first row, as those pixels \
             are already quantised"
        );
        Ok(Self { taps: taps_of(rows, sum.max(1.0)).collect() })
    }

    /// The shares, in raster order.
    pub fn taps(&self) -> &[Tap] {
        &self.taps
    }

    /// Whether these are the shares of a named kernel.
    pub fn is(&self, named: &Named) -> bool {
        named.taps().eq(self.taps.iter().copied())
    }

    /// The entry of [`NAMED`] that has these shares, if any.
    pub fn as_named(&self) -> Option<&'static Named> {
        NAMED.iter().find(|named| self.is(named))
    }
}

fn taps_of<T: Copy + Into<f64> + 'static>(
    rows: &[impl AsRef<[T]>],
    divisor: f64,
) -> impl Iterator<Item = Tap> {
    rows.iter().map(AsRef::as_ref).enumerate().flat_map(move |(down, row)| {
        let shares = (-(row.len() as isize / 2)..).zip(row.iter().map(|&share| share.into()));
        let shares = shares.filter(|&(_, share): &(isize, f64)| share > 0.0);
        shares.map(move |(right, share)| Tap { down, right, weight: share / divisor })
    })
}
