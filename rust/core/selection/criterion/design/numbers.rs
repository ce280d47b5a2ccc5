//! The range, mean and spread of a column of numbers.

use fearless_simd::{Level, dispatch, f64x8, prelude::*};

use crate::selection::criterion::lanes::{LANES, indicator, splat};

/// The largest magnitude of a centred cell: sums of their squares are finite.
const LARGEST: f64 = 1e120;

/// The cells of a column in any order, where NaN is missing.
pub struct Numbers<'a> {
    pub values: &'a mut [f64],
    /// How many more cells are zero.
    pub zeros: usize,
}

/// The least and the greatest of the cells that are not missing, and their number.
#[derive(Clone, Copy)]
pub struct Extent {
    pub low: f64,
    pub high: f64,
    pub count: usize,
}

/// The mean and standard deviation of a column's known cells, in multiples of `unit`.
#[derive(Clone, Copy, Debug)]
pub struct Spread {
    /// A power of two near the largest cell, so that no square overflows.
    unit: f64,
    mean: f64,
    deviation: f64,
    /// One value and blanks, as a tick box is saved: read as 1 and 0, which a mean would merge.
    is_flag: bool,
}

impl Numbers<'_> {
    /// Hands over the values eight at a time. The last line is filled with missing ones.
    #[inline(always)]
    fn each_line<S: Simd>(&self, simd: S, mut visit: impl FnMut(f64x8<S>)) {
        let (lines, rest) = self.values.as_chunks::<LANES>();
        for line in lines {
            visit(f64x8::load_array_ref(simd, line));
        }
        let last = std::array::from_fn(|lane| rest.get(lane).copied().unwrap_or(f64::NAN));
        visit(f64x8::load_array(simd, last));
    }

    /// The sum of the differences of the scaled cells from `centre`, or of their squares.
    #[inline(always)]
    fn moment<S: Simd, const IS_SECOND: bool>(&self, simd: S, scale: f64, centre: f64) -> f64 {
        let mut sum = splat(simd, 0.0);
        self.each_line(
            simd,
            #[inline(always)]
            |line| {
                let offset = line.simd_eq(line).select(line * scale - centre, splat(simd, 0.0));
                sum += if IS_SECOND { offset * offset } else { offset };
            },
        );
        sum.reduce_sum() + self.zeros as f64 * if IS_SECOND { centre * centre } else { -centre }
    }
}

impl Extent {
    pub fn of(level: Level, numbers: &Numbers) -> Self {
        let start = if numbers.zeros > 0 { 0.0 } else { f64::INFINITY };
        dispatch!(level, simd => {
            let [mut low, mut high, mut count] = [splat(simd, start), splat(simd, -start), splat(simd, 0.0)];
            numbers.each_line(simd, #[inline(always)] |line| {
                low = line.simd_lt(low).select(line, low);
                high = line.simd_gt(high).select(line, high);
                count += indicator(simd, line.simd_eq(line));
            });
            let count = count.reduce_sum() as usize + numbers.zeros;
            Self { low: low.reduce_min(), high: high.reduce_max(), count }
        })
    }

    pub fn is_finite(self) -> bool {
        self.low > f64::NEG_INFINITY && self.high < f64::INFINITY
    }
}

impl Spread {
    pub fn of(level: Level, numbers: &Numbers, Extent { low, high, count }: Extent) -> Self {
        if low >= high {
            let mean = count as f64 / (numbers.values.len() + numbers.zeros).max(1) as f64;
            let deviation = (mean * (1.0 - mean)).sqrt();
            return Self { unit: 1.0, mean, deviation, is_flag: true };
        }
        let unit = libm::ldexp(1.0, libm::ilogb(high.max(-low)).clamp(-1000, 1000));
        dispatch!(level, simd => {
            let mean = numbers.moment::<_, false>(simd, unit.recip(), 0.0) / count as f64;
            let variance = numbers.moment::<_, true>(simd, unit.recip(), mean) / count as f64;
            Self { unit, mean, deviation: variance.sqrt(), is_flag: false }
        })
    }

    /// The standard deviation in the column's own units.
    pub fn deviation(self) -> f64 {
        self.deviation * self.unit
    }

    /// Centres cells, which makes the missing ones zero, and scales them to unit variance if asked.
    pub fn apply(self, level: Level, values: &mut [f64], standardize: bool) {
        if self.deviation == 0.0 {
            return values.fill(0.0);
        }
        if self.is_flag {
            values.iter_mut().for_each(|value| *value = f64::from(!value.is_nan()));
        }
        let inverse = self.unit.recip();
        let factor = if standardize { self.deviation.recip() } else { self.unit };
        dispatch!(level, _ => for value in values {
            let scaled = (*value * inverse - self.mean) * factor;
            // A row that the spread was not learned from may lie anywhere.
            *value = if scaled.is_nan() { 0.0 } else { scaled.clamp(-LARGEST, LARGEST) };
        });
    }
}
