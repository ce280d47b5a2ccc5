//! What one column adds to squared Euclidean distances, in either precision.

use std::marker::PhantomData;

use fearless_simd::prelude::*;

use super::space::{Columns, Pairs, Step};
use crate::selection::criterion::lanes::Line;

/// One column's signed terms between a block's rows and any reference.
#[derive(Clone, Copy)]
pub struct Terms<'a, S: Simd, V: SimdFloat<S>> {
    queries: V,
    values: &'a [V::Element],
    /// Different categories have codes that are at least a unit apart, and count as one unit.
    cap: V,
    pub sign: V,
    pub is_category: bool,
    pub is_removal: bool,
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

    #[inline(always)]
    pub fn added_to(&self, distance: V, reference: u32) -> V {
        distance + self.magnitude(reference) * self.sign
    }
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
    for steps in steps.chunks(4) {
        if let &[first, second, third, fourth] = steps {
            let four = [terms_of(first), terms_of(second), terms_of(third), terms_of(fourth)];
            if four.iter().all(Terms::is_plain_addition) {
                for (distance, &at) in distances.iter_mut().zip(pairs.references) {
                    let near = four[0].square(at) + four[1].square(at);
                    let sum = near + (four[2].square(at) + four[3].square(at));
                    (V::from_slice(simd, &distance.0) + sum).store_slice(&mut distance.0);
                }
                continue;
            }
        }
        for &step in steps {
            let terms = terms_of(step);
            for (distance, &at) in distances.iter_mut().zip(pairs.references) {
                terms.added_to(V::from_slice(simd, &distance.0), at).store_slice(&mut distance.0);
            }
        }
    }
}
