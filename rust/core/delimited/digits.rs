//! Plain decimals such as `-12.375`, read eight digits at a time and rounded correctly.

/// Bytes that must be readable from a number's start, whatever follows it.
pub const WINDOW: usize = 40;

const MOST_DIGITS: usize = 19;
const MOST_DECIMALS: usize = 22;
const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// Each power of ten up to [`MOST_DECIMALS`] is an exact float.
const POWERS: [f64; MOST_DECIMALS + 1] = {
    let (mut powers, mut power) = ([1.0; MOST_DECIMALS + 1], 1);
    while power <= MOST_DECIMALS {
        powers[power] = 10.0 * powers[power - 1];
        power += 1;
    }
    powers
};

/// For each power of ten, the leading 64 bits of its reciprocal and the exponent that goes with it.
const RECIPROCALS: [(u64, i32); MOST_DECIMALS + 1] = {
    let (mut reciprocals, mut power) = ([(0, 0); MOST_DECIMALS + 1], 1);
    while power <= MOST_DECIMALS {
        let fives = 5_u128.pow(power as u32);
        let shift = 64 + fives.ilog2();
        reciprocals[power] = (((1 << shift) / fives) as u64, -(shift as i32) - power as i32);
        power += 1;
    }
    reciprocals
};

/// The value of the window's first `len` bytes, if they are a plain decimal that is quick to read.
///
/// `None` says nothing about the cell. A leading zero, which may be a code's, always gives it.
#[inline(always)]
pub fn plain_decimal(window: &[u8; WINDOW], len: usize, mark: u8) -> Option<f64> {
    let word = |at: usize| u64::from_le_bytes(window[at..at + 8].try_into().unwrap()) ^ ZEROS;
    let sign = usize::from(window[0] == b'-');
    let whole = (non_digits(word(sign)).trailing_zeros() / 8) as usize;
    let point = sign + whole;
    let decimals = len.saturating_sub(point + 1);
    let is_plain = (point == len) | (window[point] == mark) & (point < len);
    let is_zero_led = window[sign] == b'0';
    if !is_plain | (whole == 0) | is_zero_led & (whole > 1) | (decimals > MOST_DECIMALS) {
        return None;
    }
    let mut mantissa = value(first(word(sign), whole));
    let (mut at, mut left, mut faults) = (point + 1, decimals, 0);
    loop {
        let count = left.min(8);
        let digits = first(word(at), count);
        faults |= non_digits(digits);
        mantissa = mantissa.wrapping_mul(POWERS[count] as u64).wrapping_add(value(digits));
        (at, left) = (at + count, left - count);
        if left == 0 {
            break;
        }
    }
    if faults != 0 {
        return None;
    }
    let magnitude = if whole + decimals <= 15 {
        // Both are exact, so the one division rounds correctly.
        mantissa as i64 as f64 / POWERS[decimals]
    } else {
        let zeros = window[sign..len].iter().take_while(|&&byte| byte == b'0' || byte == mark);
        let is_exact = whole + decimals <= MOST_DIGITS || len - sign - zeros.count() < MOST_DIGITS;
        scaled(mantissa, decimals).filter(|_| is_exact)?
    };
    Some(f64::from_bits(magnitude.to_bits() | (sign as u64) << 63))
}

/// The top bit of each byte that is over 9. Only the lowest is sure, as a carry may set others.
#[inline(always)]
fn non_digits(word: u64) -> u64 {
    (word.wrapping_add(u64::from_le_bytes([0x76; 8])) | word) & u64::from_le_bytes([0x80; 8])
}

/// The first `count` digits, behind leading zeros.
#[inline(always)]
fn first(word: u64, count: usize) -> u64 {
    word.unbounded_shl(64 - 8 * count as u32)
}

/// The number that eight digits spell, by joining neighbours three times.
#[inline(always)]
fn value(digits: u64) -> u64 {
    let pairs = digits.wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
    let fours = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// `mantissa / 10^decimals` by Eisel and Lemire's product, unless it is too near a tie to round.
#[inline(always)]
fn scaled(mantissa: u64, decimals: usize) -> Option<f64> {
    let (reciprocal, exponent) = RECIPROCALS[decimals];
    let shift = 63 - mantissa.checked_ilog2()?;
    // The true product is at least this and less than this plus two.
    let product = ((u128::from(mantissa << shift) * u128::from(reciprocal)) >> 64) as u64;
    let dropped = product.checked_ilog2()? - 52;
    let raised = product.checked_add(1 << (dropped - 1))?;
    if (raised.wrapping_add(1) & ((1 << dropped) - 1)) < 2 {
        return None;
    }
    let exponent = exponent + 64 + dropped as i32 - shift as i32;
    Some((raised >> dropped) as i64 as f64 * f64::from_bits(((1023 + exponent) as u64) << 52))
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn what_is_read_is_what_the_standard_library_reads() {
        let mut random = crate::random::stream(0, 0);
        let mut read = 0;
        for _ in 0..200_000 {
            let mut window = [0; WINDOW].map(|_| b"00000123456789"[random.random_range(0..14)]);
            let len = random.random_range(0..WINDOW);
            window[random.random_range(0..10)] = b'.';
            window[random.random_range(0..WINDOW)] = b"-.e/:\xc2"[random.random_range(0..6)];
            if let Some(value) = plain_decimal(&window, len, b'.') {
                let text = str::from_utf8(&window[..len]).unwrap();
                assert_eq!(value.to_bits(), text.parse::<f64>().unwrap().to_bits(), "{text}");
                read += 1;
            }
        }
        assert!(read > 20_000);
    }
}
