//! A cell's text, without its padding and quotation marks.

use std::borrow::Cow;

/// Whether a cell means "missing" in any column.
#[inline]
pub fn is_missing(cell: &str) -> bool {
    matches!(
        cell,
        "" | "?" | "NA" | "N/A" | "n/a" | "#N/A" | "<NA>" | "NaN" | "nan" | "NULL" | "null" | "\\N"
    )
}

/// What the file holds between two separators, as it is meant.
#[inline(always)]
pub fn content(raw: &str) -> Cow<'_, str> {
    let cell = trimmed(raw);
    if cell.starts_with('"') { unquoted(cell) } else { cell.into() }
}

fn unquoted(cell: &str) -> Cow<'_, str> {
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

#[inline(always)]
fn trimmed(cell: &str) -> &str {
    let edges = [cell.as_bytes().first(), cell.as_bytes().last()];
    if edges.iter().all(|edge| edge.is_none_or(u8::is_ascii_graphic)) {
        return cell;
    }
    cell.trim_matches(|letter: char| {
        letter.is_whitespace() || matches!(letter, '\u{200b}' | '\u{feff}')
    })
}
