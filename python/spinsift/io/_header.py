"""Finding a table's header, and columns by name."""

import csv
import difflib
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from spinsift import _core
from spinsift.io._input import Bytes

_SEPARATORS = ",;\t| "
_SAMPLE_BYTES = 1 << 14
_SAMPLE_LINES = 20


@dataclass(frozen=True)
class Header:
    """A header row. ``names`` has one entry a column, empty where the file names none."""

    separator: str
    last_line: int
    names: list[str]
    label: int | None


def find_header(text: Bytes, target: str | None, separator: str | None) -> Header:
    """Return the row that holds the target's name or, without a target, the first full row.

    The target's name also settles the separator: it is the one that makes the name a cell.
    """
    if not text[:_SAMPLE_BYTES].tobytes().strip() and not text.tobytes().strip():
        raise ValueError("the file is empty")
    if target is not None:
        for candidate in separator or _SEPARATORS:
            if header := _header_under(text, candidate, target):
                return header
        rows = (row for sep in separator or _SEPARATORS for row in _first_rows(text, sep)[:20])
        raise ValueError(_no_such_column(target, [cell for _, cells in rows for cell in cells]))
    if header := _header_under(text, separator or _sniff(text), None):
        return header
    raise ValueError("no row has two cells or more")


def column_named(name: str, names: Sequence[str]) -> int:
    """Return the position of a column, whatever the letter case of ``name``."""
    if name in names:
        return names.index(name)
    matches = [at for at, known in enumerate(names) if folded(known) == folded(name)]
    if len(matches) > 1:
        spellings = " or ".join(repr(names[at]) for at in matches)
        raise ValueError(f"the column {name!r} could be {spellings}")
    if not matches:
        raise ValueError(_no_such_column(name, names))
    return matches[0]


def folded(text: str) -> str:
    """Return ``text`` without its differences of letter case, spacing and accent encoding."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _first_rows(text: Bytes, separator: str) -> list[tuple[int, list[str]]]:
    return _core.first_rows(text, separator, _SAMPLE_BYTES)


def _header_under(text: Bytes, separator: str, target: str | None) -> Header | None:
    rows = [row for row in _first_rows(text, separator) if _filled(row[1]) > 1]
    # A title may hold the target's name too, but it leaves most of its row empty.
    usual = Counter(_filled(cells) for _, cells in rows).most_common(1)
    for at, (next_line, cells) in enumerate(rows):
        if 2 * _filled(cells) < usual[0][0] or cells[0].startswith("# "):
            continue
        if target is not None and folded(target) not in _folded_cells(cells):
            continue
        names = _with_row_names(cells, [row[1] for row in rows[at + 1 :]])
        _check_unique(names, next_line - 1)
        label = None if target is None else column_named(target, names)
        return Header(separator, next_line - 1, names, label)
    return None


def _folded_cells(cells: list[str]) -> list[str]:
    """Return each cell `folded`, in one pass over the row."""
    return [cell.strip() for cell in folded("\0".join(cells)).split("\0")]


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _with_row_names(names: list[str], rows: list[list[str]]) -> list[str]:
    """R's ``write.table`` leaves the column of row names out of the header."""
    if len(rows) > 0 and all(len(row) == len(names) + 1 for row in rows):
        return ["", *names] if any(row[-1] for row in rows) else names
    while not names[-1] and not any(any(row[len(names) - 1 :]) for row in rows):
        names = names[:-1]
    return names


def _check_unique(names: list[str], line: int) -> None:
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            places = " and ".join(str(at + 1) for at, other in enumerate(names) if other == name)
            raise ValueError(f"line {line}: columns {places} are all named {name!r}; rename them")


def _sniff(text: Bytes) -> str:
    sample = str(text[:_SAMPLE_BYTES].data, "utf-8", "ignore")
    lines = [line for line in sample.splitlines() if line.strip()][:_SAMPLE_LINES]
    try:
        return csv.Sniffer().sniff("\n".join(lines[:-1] or lines), _SEPARATORS).delimiter
    except csv.Error:
        raise ValueError("cannot tell the separator; give sep= or target=") from None


def _no_such_column(name: str, names: Sequence[str]) -> str:
    known = {folded(other): other for other in names if len(other) < 200}
    near = difflib.get_close_matches(folded(name), known, n=1)
    if near:
        return f"no column is named {name!r}; did you mean {known[near[0]]!r}?"
    shown = ", ".join(repr(other[:30]) for other in names[:5])
    return f"no column is named {name!r}; the table begins {shown}"
