//! What one column adds to squared Euclidean distances, in either precision.

use std::marker::PhantomData;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::space::{Columns, Pairs, Step};
use crate::selection::criterion::lanes::Line;

/// The forms of a step that the innermost loops are compiled for: adding a plain square, adding or
/// subtracting one, and any.
pub const ADD: u8 = 0;
pub const SIGNED: u8 = 1;
pub const ANY: u8 = 2;

/// This many distances stay in the first-level cache while they take several steps.
const CACHED_LINES: usize = 512;

/// One column's signed terms between a block's rows and any reference.
#[derive(Clone, Copy)]
pub struct Terms<'a, S: Simd, V: SimdFloat<S>> {
    queries: V,
    values: &'a [V::Element],
    /// Different categories have codes that are at least a unit apart, and count as one unit.
    cap: V,
    sign: V,
    is_category: bool,
    is_removal: bool,
    level: PhantomData<S>,
}

impl<'a, S: Simd, V: SimdFloat<S, Element: From<f32> + Default>> Terms<'a, S, V> {
    #[inline(always)]
    pub fn new<const N: usize>(
        simd: S,
        columns: &'a Columns<V::Element>,
        pairs: Pairs,
        Step { column, is_removal }: Step,
        unit: f32,
    ) -> Self {
        let is_category = columns.is_category(column);
        Self {
            queries: V::from_slice(simd, &columns.lanes::<N>(column, pairs)),
            values: columns.values(column),
            cap: V::splat(simd, if is_category { unit } else { f32::INFINITY }.into()),
            sign: V::splat(simd, if is_removal { -1.0_f32 } else { 1.0 }.into()),
            is_category,
            is_removal,
            level: PhantomData,
        }
    }

    /// Whether a term is just its [`square`](Self::square).
    #[inline(always)]
    pub fn is_plain_addition(&self) -> bool {
        !self.is_category && !self.is_removal
    }

    #[inline(always)]
    pub fn square(&self, reference: u32) -> V {
        let difference = self.queries - self.values[reference as usize];
        difference * difference
    }

    #[inline(always)]
    pub fn magnitude(&self, reference: u32) -> V {
        self.square(reference).min(self.cap)
    }

    /// A product with the sign is exact, so fusing it changes no bit. It frees the adders, which
    /// are the busier units.
    #[inline(always)]
    pub fn signed_sum(&self, distance: V, magnitude: V) -> V {
        magnitude.mul_add(self.sign, distance)
    }

    #[inline(always)]
    pub fn added_to(&self, distance: V, reference: u32) -> V {
        self.signed_sum(distance, self.magnitude(reference))
    }

    /// Like [`added_to`](Self::added_to), for a step that is known to have this form.
    #[inline(always)]
    pub fn stepped<const FORM: u8>(&self, distance: V, reference: u32) -> V {
        match FORM {
            ADD => distance + self.square(reference),
            SIGNED => self.signed_sum(distance, self.square(reference)),
            _ => self.added_to(distance, reference),
        }
    }
}

/// The least distance to some references after a step.
#[inline(always)]
pub fn least<S: Simd, V: SimdFloat<S, Element: From<f32> + Default>, const N: usize>(
    simd: S,
    distances: &[Line<V::Element, N>],
    references: &[u32],
    terms: &Terms<S, V>,
) -> V {
    if terms.is_category {
        least_of_form::<S, V, N, ANY>(simd, distances, references, terms)
    } else {
        least_of_form::<S, V, N, SIGNED>(simd, distances, references, terms)
    }
}

/// A function of its own keeps the loop in registers. Four minima hide the instruction's latency.
#[simd]
#[inline(never)]
fn least_of_form<S: Simd, V, const N: usize, const FORM: u8>(
    simd: S,
    distances: &[Line<V::Element, N>],
    references: &[u32],
    terms: &Terms<'_, S, V>,
) -> V
where
    V: SimdFloat<S, Element: From<f32> + Default>,
{
    let (terms, mut minima) = (*terms, [V::splat(simd, f32::INFINITY.into()); 4]);
    let (distances, last_distances) = distances.as_chunks::<4>();
    let (references, last_references) = references.as_chunks::<4>();
    for (distances, references) in distances.iter().zip(references) {
        for (index, minimum) in minima.iter_mut().enumerate() {
            let distance = V::from_slice(simd, &distances[index].0);
            *minimum = minimum.min(terms.stepped::<FORM>(distance, references[index]));
        }
    }
    for (distance, &at) in last_distances.iter().zip(last_references) {
        minima[0] = minima[0].min(terms.stepped::<FORM>(V::from_slice(simd, &distance.0), at));
    }
    minima[0].min(minima[1]).min(minima[2].min(minima[3]))
}

/// Takes steps, four in one pass over the distances where they are plain additions.
#[inline(always)]
pub fn apply<'a, S: Simd, V: SimdFloat<S, Element: From<f32> + Default>, const N: usize>(
    simd: S,
    pairs: Pairs,
    steps: &[Step],
    distances: &mut [Line<V::Element, N>],
    terms_of: impl Fn(Step) -> Terms<'a, S, V>,
) where
    V::Element: 'a,
{
    let parts = distances.chunks_mut(CACHED_LINES).zip(pairs.references.chunks(CACHED_LINES));
    for (distances, references) in parts {
        for steps in steps.chunks(4) {
            if let &[first, second, third, fourth] = steps {
                let four = [terms_of(first), terms_of(second), terms_of(third), terms_of(fourth)];
                if four.iter().all(Terms::is_plain_addition) {
                    for (distance, &at) in distances.iter_mut().zip(references) {
                        let near = four[0].square(at) + four[1].square(at);
                        let sum = near + (four[2].square(at) + four[3].square(at));
                        (V::from_slice(simd, &distance.0) + sum).store_slice(&mut distance.0);
                    }
                    continue;
                }
            }
            for &step in steps {
                let terms = terms_of(step);
                for (distance, &at) in distances.iter_mut().zip(references) {
                    terms
                        .added_to(V::from_slice(simd, &distance.0), at)
                        .store_slice(&mut distance.0);
                }
            }
        }
    }
}
