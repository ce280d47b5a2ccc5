//! The first of the highest values in a stream of vectors.

use fearless_simd::prelude::*;

pub(super) struct Winner<S: Simd> {
    highest: S::f32s,
    places: S::u32s,
    next_places: S::u32s,
}

impl<S: Simd> Winner<S> {
    #[inline(always)]
    pub(super) fn new(simd: S) -> Self {
        let places = S::u32s::from_fn(simd, |lane| lane as u32);
        Self { highest: S::f32s::splat(simd, f32::NEG_INFINITY), places, next_places: places }
    }

    /// Takes in the next vector.
    #[inline(always)]
    pub(super) fn see(&mut self, values: S::f32s) {
        self.places = values.simd_gt(self.highest).select(self.next_places, self.places);
        self.highest = self.highest.max(values);
        self.next_places += S::u32s::LEN as u32;
    }

    /// The winner's place in the stream, and its value.
    #[inline(always)]
    pub(super) fn finish(self, simd: S) -> (usize, f32) {
        let highest = self.highest.reduce_max();
        let nowhere = S::u32s::splat(simd, u32::MAX);
        let places = self.highest.simd_eq(highest).select(self.places, nowhere);
        (places.reduce_min() as usize, highest)
    }
}
