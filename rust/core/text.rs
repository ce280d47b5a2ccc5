//! UTF-8 text in the buffer that a file was read into, with no second copy.

use std::ops::Range;

use memchr::{memchr, memchr2};

use crate::{Result, invalid};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// The bytes as a string.
pub fn utf8(bytes: &[u8]) -> Result<&str> {
    simdutf8::basic::from_utf8(bytes).map_err(|_| invalid!("the text is not UTF-8"))
}

/// Makes every line end `\n` and returns where the text then lies, without its byte-order mark.
///
/// Bytes that are not UTF-8, or that hold NUL, are left as they are and give `None`.
///
/// ```
/// let mut bytes = *b"a\r\nb\rc";
/// let text = spinsift::text::tidy(&mut bytes).unwrap();
/// assert_eq!(&bytes[text], b"a\nb\nc");
/// ```
pub fn tidy(bytes: &mut [u8]) -> Option<Range<usize>> {
    let is_marked = utf8(bytes).ok()?.starts_with(BYTE_ORDER_MARK);
    let mut from = memchr2(0, b'\r', bytes).unwrap_or(bytes.len());
    if memchr(0, &bytes[from..]).is_some() {
        return None;
    }
    let mut end = from;
    while from < bytes.len() {
        from += 1 + usize::from(bytes.get(from + 1) == Some(&b'\n'));
        let len = memchr(b'\r', &bytes[from..]).unwrap_or(bytes.len() - from);
        bytes[end] = b'\n';
        bytes.copy_within(from..from + len, end + 1);
        (from, end) = (from + len, end + 1 + len);
    }
    Some(if is_marked { BYTE_ORDER_MARK.len()..end } else { 0..end })
}
