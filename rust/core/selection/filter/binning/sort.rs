//! Sorting as many columns at once as fill a vector, with Batcher's bitonic network.
//!
//! Three of its stages at a time touch only eight rows, which stay in registers meanwhile.

use fearless_simd::{Level, Simd, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::lanes::Lane;

/// What is done to eight rows.
#[derive(Clone, Copy)]
enum Network {
    Sort,
    /// The first three stages of merging two sorted halves.
    Merge,
    /// Any three later stages. Repeating one changes nothing.
    Clean,
}

/// One vector of any type. Rows of a fixed size need no checks of bounds.
type Row = [u64; 8];

/// Sorts each column of [aligned](super::super::aligned) rows, one vector wide and with no NaN.
///
/// The last row must hold the highest value. It stands for all that pad them to a power of two.
pub fn sort_columns<T: Lane>(level: Level, rows: &mut [T]) {
    dispatch!(level, simd => bitonic_sort(simd, rows));
}

#[simd]
fn bitonic_sort<S: Simd, T: Lane>(simd: S, rows: &mut [T]) {
    let rows: &mut [Row] = bytemuck::cast_slice_mut(rows);
    let Some(count) = rows.len().checked_sub(1) else { return };
    for top in (0..count).step_by(8) {
        exchange::<S, T>(simd, rows, Network::Sort, top, top + 4, 1);
    }
    let mut size = 16;
    while size < 2 * count {
        for start in (0..count - size / 2).step_by(size) {
            let mut step = size / 8;
            for offset in 0..step {
                exchange::<S, T>(
                    simd,
                    rows,
                    Network::Merge,
                    start + offset,
                    start + 5 * step - 1 - offset,
                    step,
                );
            }
            while step > 1 {
                step = step.div_ceil(8);
                for top in (start..count.min(start + size)).step_by(8 * step) {
                    for top in top..top + step {
                        exchange::<S, T>(simd, rows, Network::Clean, top, top + 4 * step, step);
                    }
                }
            }
        }
        size *= 2;
    }
}

/// Applies a network to four rows from `low` on and four from `high` on, `step` apart.
#[inline(always)]
fn exchange<S: Simd, T: Lane>(
    simd: S,
    rows: &mut [Row],
    network: Network,
    low: usize,
    high: usize,
    step: usize,
) {
    let (last, width) = (rows.len() - 1, T::Register::<S>::LEN);
    let mut places = [0; 8];
    for (at, place) in places.iter_mut().enumerate() {
        *place = last.min(if at < 4 { low } else { high } + at % 4 * step);
    }
    for part in 0..T::COUNT / width {
        let mut values = [T::Register::splat(simd, T::HIGHEST); 8];
        for (value, place) in values.iter_mut().zip(places) {
            let row: &[T] = bytemuck::cast_slice(&rows[place]);
            *value = T::Register::from_slice(simd, &row[part * width..][..width]);
        }
        // A loop over the pairs is not unrolled, and the rows would then live on the stack.
        macro_rules! order {
            ($($low:literal $high:literal),*) => {{$(
                (values[$low], values[$high]) =
                    (values[$low].min(values[$high]), values[$low].max(values[$high]));
            )*}};
        }
        match network {
            Network::Sort => order!(0 2, 1 3, 4 6, 5 7, 0 4, 1 5, 2 6, 3 7, 0 1, 2 3, 4 5, 6 7),
            Network::Merge => order!(0 7, 1 6, 2 5, 3 4),
            Network::Clean => order!(0 4, 1 5, 2 6, 3 7),
        }
        match network {
            Network::Sort => order!(2 4, 3 5, 1 4, 3 6, 1 2, 3 4, 5 6),
            _ => order!(0 2, 1 3, 4 6, 5 7, 0 1, 2 3, 4 5, 6 7),
        }
        for (value, place) in values.into_iter().zip(places) {
            let row: &mut [T] = bytemuck::cast_slice_mut(&mut rows[place]);
            value.store_slice(&mut row[part * width..][..width]);
        }
    }
}
