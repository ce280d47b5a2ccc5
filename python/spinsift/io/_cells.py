"""Text in CSV and TSV cells, such that a spreadsheet keeps it as text."""

import re

# What a spreadsheet would run as a formula. A sign alone, such as a strand, is harmless.
_FORMULA = re.compile(r"'*(?:[=@\t\r]|[+-](?!([\d.]+(e[+-]?\d+)?|inf)?$))")
_NEEDS_QUOTES = re.compile(r'[,;\t"\r\n]')


def as_cell(cell: object) -> str:
    """Return a cell as it is written: never a formula, and quoted if it holds a separator."""
    text = str(cell)
    if _FORMULA.match(text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def unescaped(cell: str) -> str:
    """Return a cell without the apostrophe that `as_cell` puts before a formula."""
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell
