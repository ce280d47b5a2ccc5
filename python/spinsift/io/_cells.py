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


def unescaped(joined: str) -> str:
    """Return cells, with NUL between them, without the apostrophe that `as_cell` may put first."""
    if "'" not in joined:
        return joined
    cells = joined.split("\0")
    return "\0".join(c[1:] if c[:1] == "'" and _FORMULA.match(c) else c for c in cells)
