//! The vectors that the dithering loops work in, and the operations that `fearless_simd` lacks.

use fearless_simd::{i16x8, i16x16, i16x32, prelude::*, u8x16};

/// One working value for each of [`LANES`] pixels.
pub type Lanes<S> = i16x16<S>;
pub const LANES: usize = 16;

/// Twice as many, for pixels that do not wait for each other.
pub type Wide<S> = i16x32<S>;
pub const WIDE: usize = 2 * LANES;

/// The side of the squares that [`transpose`] turns: half a vector.
pub const BLOCK: usize = LANES / 2;

/// One lane's values, or chosen inks, over [`BLOCK`] steps.
pub type Run = [i16; BLOCK];

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    fearless_simd::kernel!(
        #[inline(always)]
        pub fn multiply_high_128(sse2: Sse2, a: __m128i, b: __m128i) -> __m128i {
            _mm_mulhi_epi16(a, b)
        }
    );
    fearless_simd::kernel!(
        #[inline(always)]
        pub fn multiply_high_256(avx2: Avx2, a: __m256i, b: __m256i) -> __m256i {
            _mm256_mulhi_epi16(a, b)
        }
    );
    fearless_simd::kernel!(
        #[inline(always)]
        pub fn multiply_high_512(avx512: Avx512, a: __m512i, b: __m512i) -> __m512i {
            _mm512_mulhi_epi16(a, b)
        }
    );
    fearless_simd::kernel!(
        #[inline(always)]
        pub fn interleave_halves(avx2: Avx2, a: __m256i, b: __m256i) -> [__m256i; 2] {
            [_mm256_unpacklo_epi16(a, b), _mm256_unpackhi_epi16(a, b)]
        }
    );
    fearless_simd::kernel!(
        #[inline(always)]
        pub fn prefetch(sse2: Sse2, byte: &u8) {
            _mm_prefetch::<_MM_HINT_T1>(std::ptr::from_ref(byte).cast());
        }
    );
}

/// Asks for these bytes to be brought into the cache.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn prefetch<S: Simd>(simd: S, bytes: &[u8]) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse2) = simd.level().as_sse2() {
        for line in bytes.chunks(64) {
            x86::prefetch(sse2, &line[0]);
        }
    }
}

/// The upper 16 bits of each product.
#[inline(always)]
pub fn multiply_high<S: Simd>(simd: S, a: Lanes<S>, b: Lanes<S>) -> Lanes<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = simd.level().as_avx2() {
        return x86::multiply_high_256(avx2, a.into(), b.into()).simd_into(simd);
    } else if let Some(sse2) = simd.level().as_sse2() {
        let (a, b) = (a.split(), b.split());
        let low = x86::multiply_high_128(sse2, a.0.into(), b.0.into());
        let high = x86::multiply_high_128(sse2, a.1.into(), b.1.into());
        return i16x8::simd_from(simd, low).combine(i16x8::simd_from(simd, high));
    }
    let (low, high) = simd.widening_mul_i16x16(a, b);
    (low >> 16).narrow(high >> 16)
}

/// [`multiply_high`] for wide vectors.
#[inline(always)]
pub fn multiply_high_wide<S: Simd>(simd: S, a: Wide<S>, b: Wide<S>) -> Wide<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512() {
        return x86::multiply_high_512(avx512, a.into(), b.into()).simd_into(simd);
    }
    let (a, b) = (a.split(), b.split());
    multiply_high(simd, a.0, b.0).combine(multiply_high(simd, a.1, b.1))
}

/// Whether a shuffle of bytes by a vector of places is one instruction.
#[inline(always)]
pub fn has_byte_shuffle<S: Simd>(simd: S) -> bool {
    #[cfg(target_arch = "x86_64")]
    return simd.level().as_sse4_2().is_some();
    #[cfg(not(target_arch = "x86_64"))]
    return !simd.level().is_fallback();
}

/// Interleaves the first halves of two vectors and, apart from them, the second halves.
#[inline(always)]
fn interleave_halves<S: Simd>(simd: S, a: Lanes<S>, b: Lanes<S>) -> (Lanes<S>, Lanes<S>) {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = simd.level().as_avx2() {
        let [low, high] = x86::interleave_halves(avx2, a.into(), b.into());
        return (low.simd_into(simd), high.simd_into(simd));
    }
    let (a, b) = (a.split(), b.split());
    let (first, second) = (simd.interleave_i16x8(a.0, b.0), simd.interleave_i16x8(a.1, b.1));
    (first.0.combine(second.0), first.1.combine(second.1))
}

/// Transposes the square in the vectors' first halves, and the square in their second halves.
#[inline(always)]
fn transpose<S: Simd>(simd: S, mut rows: [Lanes<S>; BLOCK]) -> [Lanes<S>; BLOCK] {
    for _ in 0..BLOCK.ilog2() {
        let before = rows;
        for at in 0..BLOCK / 2 {
            (rows[2 * at], rows[2 * at + 1]) =
                interleave_halves(simd, before[at], before[at + BLOCK / 2]);
        }
    }
    rows
}

/// The vectors of [`BLOCK`] steps, from one run for each lane, `stride` runs apart.
#[inline(always)]
pub fn load_runs<S: Simd>(simd: S, runs: &[Run], stride: usize) -> [Lanes<S>; BLOCK] {
    let mut pairs = [Lanes::splat(simd, 0); BLOCK];
    for (lane, pair) in pairs.iter_mut().enumerate() {
        let first = i16x8::load_array_ref(simd, &runs[lane * stride]);
        *pair = first.combine(i16x8::load_array_ref(simd, &runs[(lane + BLOCK) * stride]));
    }
    transpose(simd, pairs)
}

/// The reverse of [`load_runs`].
#[inline(always)]
pub fn store_runs<S: Simd>(simd: S, steps: [Lanes<S>; BLOCK], runs: &mut [Run], stride: usize) {
    for (lane, pair) in transpose(simd, steps).iter().enumerate() {
        let (first, second) = pair.split();
        runs[lane * stride] = first.to_array();
        runs[(lane + BLOCK) * stride] = second.to_array();
    }
}

/// The channels of the first [`LANES`] pixels.
///
/// Each half of a vector takes its first four pixels from one load and the others from a second.
#[inline(always)]
pub fn rgb_channels<S: Simd>(simd: S, pixels: &[[u8; 3]]) -> [Lanes<S>; 3] {
    let bytes = pixels[..LANES].as_flattened();
    let mut loads = [Lanes::splat(simd, 0); 2];
    for (load, start) in loads.iter_mut().zip([0, 8]) {
        let first = u8x16::from_slice(simd, &bytes[start..][..16]);
        *load = first.combine(u8x16::from_slice(simd, &bytes[3 * BLOCK + start..][..16])).bitcast();
    }
    let lanes = Lanes::block_splat(i16x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7]));
    let is_early = lanes.simd_lt(4);
    let reds = is_early.select(lanes * 3, lanes * 3 - 8);
    let mut channels = [reds, reds + 1, reds + 2];
    for channel in &mut channels {
        let early = loads[0].swizzle_dyn_within_blocks(channel.to_bytes());
        let late = loads[1].swizzle_dyn_within_blocks(channel.to_bytes());
        *channel = is_early.select(early, late) & 255;
    }
    channels
}

/// Converts `N` values at a time. The last window overlaps the one before, which spares a slow tail.
#[inline(always)]
pub fn each_window<A: Copy + Default, B: Copy, const N: usize>(
    input: &[A],
    output: &mut [B],
    convert: impl Fn(&[A; N]) -> [B; N],
) {
    let output = &mut output[..input.len()];
    if let (Some(from), Some(into)) = (input.last_chunk(), output.last_chunk_mut()) {
        *into = convert(from);
        for (from, into) in input.as_chunks().0.iter().zip(output.as_chunks_mut().0) {
            *into = convert(from);
        }
    } else {
        let mut padded = [A::default(); N];
        padded[..input.len()].copy_from_slice(input);
        output.copy_from_slice(&convert(&padded)[..input.len()]);
    }
}
