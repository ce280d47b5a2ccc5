"""A workbook's sheet as CSV, so that its cells follow the same rules as a text file's."""

import csv
import io
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from spinsift._checks import check_choice
from spinsift.io._header import find_header
from spinsift.io._input import Bytes, as_utf8


def sheet_as_csv(data: memoryview, sheet: str | None, target: str | None) -> Bytes:
    """Return the sheet of this name, or else the only one that holds a table with the target."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = book.sheet_names
        if sheet is not None:
            names = [check_choice("sheet", sheet, names)]
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
            for name in names
        }
    except CalamineError as error:
        raise ValueError(f"not a readable spreadsheet: {error}") from error
    texts = {name: _as_csv(rows) for name, rows in sheets.items() if rows}
    fitting = [name for name, text in texts.items() if _has_header(text, target)]
    if len(fitting) > 1:
        raise ValueError(
            f"the sheets {', '.join(map(repr, fitting))} each hold a table; "
            "choose one with --sheet (sheet= in Python)"
        )
    return texts[fitting[0]] if fitting else next(iter(texts.values()), _as_csv([]))


def _as_csv(rows: list[list[Any]]) -> Bytes:
    text = io.StringIO()
    # A whole number is a float in a sheet; in a column of text it must not become "1.0".
    whole = ([int(c) if type(c) is float and c.is_integer() else c for c in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(whole)
    return as_utf8(memoryview(bytearray(text.getvalue(), "utf-8")), "the sheet")


def _has_header(text: Bytes, target: str | None) -> bool:
    try:
        find_header(text, target, ",")
    except ValueError:
        return False
    return True
