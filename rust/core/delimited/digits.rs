//! Plain decimals such as `-12.375`, read a cell a SIMD lane and eight digits a step.

use std::ops::Range;

pub const BATCH: usize = 32;

const LONGEST: usize = 24;
const BYTES: u64 = u64::from_le_bytes([1; 8]);

/// Reads up to [`BATCH`] cells, rounding correctly, and returns a bit for each that it could not.
///
/// That says nothing about the cell. Digits that may be a code, such as `007`, are never read.
#[inline(always)]
pub fn plain_decimals(
    text: &[u8],
    spans: impl Iterator<Item = Range<usize>>,
    mark: u8,
    values: &mut [u64; BATCH],
) -> u32 {
    let (mut ends, mut lens, mut leads) = ([0; BATCH], [0; BATCH], [0; BATCH]);
    for (at, span) in (0..BATCH).zip(spans) {
        let lead = text.get(span.start).copied().unwrap_or(0);
        (ends[at], lens[at], leads[at]) = (span.end, span.end - span.start, u64::from(lead));
    }
    for at in 0..BATCH {
        let is_readable = (lens[at] <= LONGEST) & (ends[at] >= LONGEST);
        lens[at] = if is_readable {
            lens[at].saturating_sub(usize::from(leads[at] == u64::from(b'-')))
        } else {
            0
        };
    }
    let words = lens.iter().fold(0, |longest, &len| len.max(longest)).div_ceil(8);
    let mut digits = Digits::default();
    for after in (0..words).rev().map(|word| 8 * word) {
        let mut bytes = [0; BATCH];
        for (bytes, end) in bytes.iter_mut().zip(&ends) {
            let word = text.get(end.wrapping_sub(after + 8)..).and_then(<[u8]>::first_chunk);
            *bytes = word.map_or(0, |word| u64::from_le_bytes(*word));
        }
        for at in 0..BATCH {
            let foreign = (after + 8).saturating_sub(lens[at]) as u32;
            digits.push(at, bytes[at], u64::MAX.unbounded_shl(8 * foreign), mark);
        }
    }
    let mut unread = [0; BATCH];
    for at in 0..BATCH {
        let (has_mark, len) = (digits.scales[at] > 0.0, lens[at]);
        let may_be_code = (len > 15) | (len > 1) & (leads[at] == u64::from(b'0'));
        let scale = digits.scales[at].max(1.0);
        // With at most 15 digits both are exact, so the one division rounds correctly.
        let (value, is_sure) = match words {
            ..3 => (digits.mantissas[at] as f64 / scale, true),
            _ => long_quotient(digits.mantissas[at], scale),
        };
        values[at] = value.to_bits() | u64::from(leads[at] == u64::from(b'-')) << 63;
        let is_plain = (digits.faults[at] == 0) & (len > usize::from(has_mark));
        unread[at] = u32::from(!(is_sure & is_plain) | !has_mark & may_be_code) << at;
    }
    unread.iter().fold(0, |all, bit| all | bit)
}

/// What each cell's digits have come to so far.
#[derive(Default)]
struct Digits {
    mantissas: [u64; BATCH],
    /// Ten to the number of decimals, or zero before the mark.
    scales: [f64; BATCH],
    faults: [u64; BATCH],
}

impl Digits {
    /// Appends eight bytes, of which `own` belong to the cell. The others count as leading zeros.
    #[inline(always)]
    fn push(&mut self, at: usize, bytes: u64, own: u64, mark: u8) {
        let digits = (bytes ^ (BYTES * u64::from(b'0'))) & own;
        // A one in each byte that is over 9. A carry may add more, but never to a lone mark.
        let others = (digits.wrapping_add(BYTES * 0x76) | digits) >> 7 & BYTES;
        let (has_mark, scale) = (others != 0, self.scales[at]);
        let is_not_mark = (bytes ^ (BYTES * u64::from(mark))) & (others << 8).wrapping_sub(others);
        let before = if has_mark { others - 1 } else { 0 };
        let closed =
            (digits & before) << 8 | digits & !(before << 8 | if has_mark { 0xff } else { 0 });
        let is_too_much = has_mark & (scale > 0.0) | (self.mantissas[at] >= 100_000_000_000);
        self.faults[at] |= is_not_mark | others & others.wrapping_sub(1) | u64::from(is_too_much);
        let shift = if has_mark { 10_000_000 } else { 100_000_000 };
        self.mantissas[at] = self.mantissas[at].wrapping_mul(shift).wrapping_add(value(closed));
        self.scales[at] = if has_mark { f64::from(value(others) as i32) } else { scale * 1e8 };
    }
}

/// The number that eight digits spell, by joining neighbours three times.
#[inline(always)]
fn value(digits: u64) -> u64 {
    let pairs = digits.wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
    let fours = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// `mantissa / scale`, mended with its exact remainder, and whether it is surely rounded right.
#[inline(always)]
fn long_quotient(mantissa: u64, scale: f64) -> (f64, bool) {
    const SLACK: f64 = 1e-9;
    let (high, low) = ((mantissa & !0x7ff) as f64, f64::from(mantissa as i32 & 0x7ff));
    let sum = high + low;
    let quotient = sum / scale;
    let error = ((-quotient).mul_add(scale, sum) + (low - (sum - high))) / scale;
    let (less, more) = (quotient + error * (1.0 - SLACK), quotient + error * (1.0 + SLACK));
    // Greater powers of ten are not exact.
    (less, (less == more) & (scale <= 1e22))
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn what_is_read_is_what_the_standard_library_reads() {
        let mut random = crate::random::stream(0, 0);
        let (mut values, mut read) = ([0; BATCH], 0);
        for longest in (1..28).cycle().take(5_000) {
            let text = [0; 90].map(|_| match random.random_range(0..30) {
                0 => b"-e/:,\xae"[random.random_range(0..6)],
                1 | 2 => b'.',
                _ => b"000000123456789"[random.random_range(0..15)],
            });
            let spans = [0; BATCH].map(|_| {
                let start = random.random_range(0..60);
                start..start + random.random_range(0..=longest)
            });
            let unread = plain_decimals(&text, spans.iter().cloned(), b'.', &mut values);
            for at in (0..BATCH).filter(|at| unread >> at & 1 == 0) {
                let cell = str::from_utf8(&text[spans[at].clone()]).unwrap();
                assert_eq!(values[at], cell.parse::<f64>().unwrap().to_bits(), "{cell}");
                read += 1;
            }
        }
        assert!(read > 50_000, "{read}");
    }
}
