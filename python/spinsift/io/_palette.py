"""Reading palette files."""

import csv
import json
import re
from typing import Any

from spinsift.halftone._palettes import Palette
from spinsift.io._input import read_text
from spinsift.io._output import StrPath

_COMMENT = re.compile(r"(^|\s)(#(\s|$)|//).*|^;.*")
_HEX_COLOR = re.compile(r"#?([0-9a-f]{6})|#([0-9a-f]{3})", re.IGNORECASE)
_INTEGER = re.compile(r"[0-9]{1,3}(\.0*)?|0x[0-9a-f]{1,2}", re.IGNORECASE)
_GIMP_COLOR = re.compile(r"\s*([0-9]{1,3})[\s,;]+([0-9]{1,3})[\s,;]+([0-9]{1,3})(?![^\s,;])")
_COLUMNS = {"r": 0, "red": 0, "g": 1, "green": 1, "b": 2, "blue": 2, "code": 3, "index": 3}
_ONE_COLUMN = ("color", "colour", "hex")
_NAME = re.compile(r"[^\W\d][\w'-]*")


def read_palette(path: StrPath) -> Palette:
    """Read a device's colours, and perhaps its codes, from a file.

    Parameters
    ----------
    path : str or path
        Text or CSV with a colour a line, as ``#rrggbb`` or three numbers from 0 to 255, then
        perhaps its code: a number, or another colour. A header may name the columns r, g, b
        and code in any order. Colours' names are passed over, and
        ``# `` starts a comment. Also a GIMP palette, or JSON that holds a list of colours or an
        object with "colors" and "codes".

    Returns
    -------
    spinsift.halftone.Palette

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("panel.txt").write_text("#202020 0 black\\n#c8c8c0 1 white\\n#901818 3 red\\n")
    >>> read_palette("panel.txt").codes
    (0, 1, 3)
    """
    text = read_text(path).strip()
    try:
        if text.startswith(("[", "{")):
            content = json.loads(text)
            if isinstance(content, dict):
                return Palette(content.get("colors", ()), content.get("codes"))
            return Palette(content)
        lines = text.splitlines()
        if text.startswith("GIMP Palette"):
            return _from_gimp(lines)
        return _from_lines(_in_column_order(lines))
    except (ValueError, TypeError, RecursionError, csv.Error) as error:
        raise ValueError(f"{path} is not a palette: {error}") from error


def _from_gimp(lines: list[str]) -> Palette:
    colors = []
    for number, line in enumerate(lines, 1):
        if match := _GIMP_COLOR.match(line):
            colors.append((int(match[1]), int(match[2]), int(match[3])))
        elif line.lstrip()[:1].isdigit():
            raise ValueError(f"line {number} should be a colour, not {line[:60]!r}")
    return Palette(colors)


def _in_column_order(lines: list[str]) -> list[str]:
    """If a header names the channels, keep those columns and the code's, in that order."""
    for at, line in enumerate(lines):
        separator = max(",;\t", key=line.count)
        names = [_COLUMNS.get(name.strip(' "').lower()) for name in line.split(separator)]
        if {0, 1, 2} <= set(names):
            rows = csv.reader(lines[at + 1 :], delimiter=separator, skipinitialspace=True)
            columns = [names.index(place) for place in range(4) if place in names]
            kept = (" ".join(cell for c in columns for cell in row[c : c + 1]) for row in rows)
            return [""] * (at + 1) + list(kept)
    return lines


def _from_lines(lines: list[str]) -> Palette:
    entries: list[list[Any]] = []
    for number, line in enumerate(lines, 1):
        words = re.findall(r"[^\s,;\"()]+", _COMMENT.sub("", line.strip()))
        values = [word for word in words if _HEX_COLOR.fullmatch(word) or not _NAME.fullmatch(word)]
        is_header = not entries and (len(words) > 1 or line.strip().lower() in _ONE_COLUMN)
        if values or (words and not is_header):
            entries.append(_entry(values, number, line))
    if len({len(entry) for entry in entries}) > 1:
        raise ValueError("some colours have a code and some have none")
    return Palette([entry[0] for entry in entries], [e[1] for e in entries if e[1:]] or None)


def _entry(words: list[str], number: int, line: str) -> list[Any]:
    """Return a line's colour, and its code if it has one."""
    entry: list[Any] = []
    value: str | int | list[int]
    while words:
        if match := _HEX_COLOR.fullmatch(words[0]):
            value, used = f"#{match[1] or match[2]}", 1
        else:
            used = 3 if len(words) >= 3 or not entry else 1
            if len(words) < used or not all(map(_INTEGER.fullmatch, words[:used])):
                break
            numbers = [int(w, 16) if "x" in w.lower() else int(float(w)) for w in words[:used]]
            value = numbers if used == 3 else numbers[0]
        entry.append(value)
        words = words[used:]
    if words or not 1 <= len(entry) <= 2:
        raise ValueError(f"line {number} should be a colour and perhaps a code, not {line[:60]!r}")
    return entry
