//! A cell's text, without its padding and quotation marks.

use std::borrow::Cow;

/// Spellings that mean "missing" in any column.
pub const MISSING: &[&str] =
    &["", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N"];

/// What the file holds between two separators, as it is meant.
#[inline]
pub fn content(raw: &str) -> Cow<'_, str> {
    let cell = trimmed(raw);
    match inside_quotes(cell) {
        Some((inside, false)) => trimmed(inside).into(),
        Some((inside, true)) => trimmed(inside).replace("\"\"", "\"").into(),
        None => cell.into(),
    }
}

/// Whether the cell runs over a line end only because a stray quotation mark opened it.
pub fn is_runaway(raw: &str) -> bool {
    raw.contains('\n') && inside_quotes(trimmed(raw)).is_none()
}

/// The text within marks that enclose the whole cell, and whether it holds doubled marks.
#[inline]
fn inside_quotes(cell: &str) -> Option<(&str, bool)> {
    let inside = cell.strip_prefix('"')?.strip_suffix('"')?;
    let has_marks = inside.bytes().any(|byte| byte == b'"');
    let is_whole = !has_marks || inside.split("\"\"").all(|part| !part.contains('"'));
    is_whole.then_some((inside, has_marks))
}

#[inline]
fn trimmed(cell: &str) -> &str {
    match cell.as_bytes() {
        [first, .., last] if first.is_ascii_graphic() && last.is_ascii_graphic() => cell,
        [only] if only.is_ascii_graphic() => cell,
        [] => cell,
        _ => cell.trim_matches(|letter: char| {
            letter.is_whitespace() || matches!(letter, '\u{200b}' | '\u{feff}')
        }),
    }
}
