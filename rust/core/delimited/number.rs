//! What one cell says: nothing, a number as people write them, or a word.

use super::cell::is_missing;

/// Spellings, in any letter case, that mean "missing" among numbers but may be a category.
const NO_NUMBER: &[&str] = &[
    "na", "n/a", "n.a.", "nan", "-nan", "null", "none", "nil", "missing", ".", "-", "--", "–", "—",
    "#div/0!", "#value!", "#num!", "#null!", "#ref!",
];

const UNITS: &[char] = &['%', '$', '€', '£', '¥'];
const GROUPING: &[char] = &[' ', '\u{a0}', '\u{202f}', '\'', '’'];

/// The mark between a number's whole part and its fraction. The other one groups thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decimal {
    Point,
    Comma,
}

impl Decimal {
    pub fn other(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }

    pub fn mark(self) -> char {
        if self == Self::Point { '.' } else { ',' }
    }
}

/// The value of a cell in a column of numbers: NaN if it is missing, `None` if it is text.
pub fn cell_value(cell: &str, decimal: Decimal) -> Option<f64> {
    if is_missing(cell) {
        return Some(f64::NAN);
    }
    let is_absent = || NO_NUMBER.iter().any(|no| no.eq_ignore_ascii_case(cell));
    number(cell, decimal).filter(|_| !is_code(cell)).or_else(|| is_absent().then_some(f64::NAN))
}

/// Digits that a float would not keep: `007`, or an integer too long to be exact.
fn is_code(cell: &str) -> bool {
    (cell.len() > 15 || (cell.len() > 1 && cell.starts_with('0')))
        && cell.bytes().all(|byte| byte.is_ascii_digit())
}

#[inline]
pub fn number(cell: &str, decimal: Decimal) -> Option<f64> {
    let plain = match decimal {
        Decimal::Point => fast_float2::parse(cell).ok(),
        Decimal::Comma => plain_with_comma(cell),
    };
    plain.or_else(|| decorated(cell, decimal))
}

fn plain_with_comma(cell: &str) -> Option<f64> {
    let mut buffer = [0; 64];
    let swapped = buffer.get_mut(..cell.len())?;
    for (to, from) in swapped.iter_mut().zip(cell.bytes()) {
        *to = match from {
            b',' => b'.',
            b'.' => return None,
            other => other,
        };
    }
    fast_float2::parse(swapped).ok()
}

/// A number with grouped thousands, a currency or percent sign, or an accountant's minus.
fn decorated(cell: &str, decimal: Decimal) -> Option<f64> {
    if cell.bytes().any(|byte| byte.is_ascii_alphabetic() && !b"eE".contains(&byte)) {
        return None;
    }
    let without_unit = |text| str::trim_matches(text, |c| UNITS.contains(&c) || c.is_whitespace());
    let signed = without_unit(cell);
    let negated = signed
        .strip_prefix(['-', '−'])
        .or_else(|| signed.strip_suffix('-'))
        .or_else(|| signed.strip_prefix('(')?.strip_suffix(')'));
    let digits = without_unit(negated.or(signed.strip_prefix('+')).unwrap_or(signed));
    let (whole, fraction) = digits.split_once(decimal.mark()).unwrap_or((digits, ""));
    let groups: Vec<_> =
        whole.split(|c| c == decimal.other().mark() || GROUPING.contains(&c)).collect();
    let (first, later) = groups.split_first()?;
    let well_grouped = later.is_empty()
        || ((1..=3).contains(&first.len())
            && !first.starts_with('0')
            && later.iter().all(|group| group.len() == 3));
    let whole = groups.concat();
    if !well_grouped || !whole.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let value: f64 = format!("{whole}.{fraction}").parse().ok()?;
    let value = if cell.ends_with('%') { value / 100.0 } else { value };
    Some(if negated.is_some() { -value } else { value })
}
