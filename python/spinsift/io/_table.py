"""Tables: delimited text, spreadsheets and Parquet."""

import csv
import gzip
import io
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spinsift import _core
from spinsift._checks import check_choice, import_extra
from spinsift._runtime import Progress, Run
from spinsift.io._cells import as_cell, unescaped
from spinsift.io._header import column_named, find_header
from spinsift.io._input import decode, read_bytes
from spinsift.io._output import StrPath, replacing
from spinsift.io._text_columns import STRINGS, TextColumn

_PARQUET_MAGIC = b"PAR1"
_SPREADSHEET_MAGICS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(
    path: StrPath,
    *,
    target: str | None = None,
    exclude: Sequence[str] = (),
    text: Sequence[str] = (),
    encoding: str | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    n_jobs: int | None = None,
    progress: Progress = True,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, OpenDocument or Parquet file as people really save them.

    Parameters
    ----------
    path : str or path
        The file, which may be gzipped. ``"-"`` is standard input.
    target : str, optional
        The column to predict, in any letter case. The header is the row that holds this name.
        Rows with no value in it are left out, with a warning that counts them.
    exclude : sequence of str
        Columns to leave out, whatever they hold.
    text : sequence of str
        Columns to read as strings, exactly as they are.
    encoding, sep, decimal : str, optional
        The text encoding, the separator and the decimal mark, when they should not be detected.
    sheet : str, optional
        The sheet of a workbook. By default, the only one that holds the target.
    n_jobs, progress
        As everywhere in spinsift.

    Returns
    -------
    DataFrame
        Columns of numbers, dates or strings. An unnamed first column of row names is the index.
        ``attrs["target"]`` is the target's name as the file spells it.

    Raises
    ------
    ValueError
        If the file is ambiguous or malformed. The message names the line and column.

    Examples
    --------
    >>> table = read_table("examples/breast_cancer.csv", target="Diagnosis")
    >>> table.shape, table.attrs["target"]
    ((569, 31), 'diagnosis')
    """
    sep = "\t" if sep in ("\\t", "tab") else sep
    if sep is not None and not (len(sep) == 1 and sep.isascii() and sep not in '"\r\n'):
        raise ValueError(f"sep must be one ASCII character, not {sep!r}")
    if decimal is not None:
        check_choice("decimal", decimal, (".", ","))
    exclude, text = ([names] if isinstance(names, str) else names for names in (exclude, text))
    data = read_bytes(path)
    is_binary = data.startswith((_PARQUET_MAGIC, *_SPREADSHEET_MAGICS))
    content = "" if is_binary else decode(data, path, encoding)
    try:
        if data.startswith(_PARQUET_MAGIC):
            frame = _from_parquet(data, target, exclude, text)
        else:
            if is_binary:
                content, sep = _sheet_as_csv(data, sheet, target), ","
            del data
            with Run("reading", n_jobs=n_jobs, progress=progress) as run:
                frame = _from_text(content, target, exclude, text, sep, decimal, run)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    if target is None:
        return frame
    return _labelled(frame, frame.columns[column_named(target, list(frame.columns))], path)


def write_table(frame: pd.DataFrame, path: StrPath) -> None:
    """Write a table, whole or not at all, in the format that its suffix names.

    The suffix is ``.csv``, ``.tsv`` or ``.parquet``; ``.gz`` after the first two compresses.
    In CSV and TSV, text that a spreadsheet would run as a formula gets an apostrophe in front,
    which `read_table` takes off again. A named or string index is written as the first column.

    Examples
    --------
    >>> write_table(pd.DataFrame({"name": ["=1+1"], "size": [3]}), "sizes.csv")
    >>> Path("sizes.csv").read_text().split()
    ['name,size', "'=1+1,3"]
    """
    form = table_format(path)
    if frame.index.name is not None or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(names=frame.index.name or "")
    with replacing(path) as file:
        if form == ".parquet":
            frame.to_parquet(file, index=False)
            return
        separator = "\t" if form == ".tsv" else ","
        columns = [_cells(column) for _, column in frame.items()]
        with Run("writing") as run:
            rows = _core.write_delimited(columns, len(frame), separator, run)
        header = separator.join(map(as_cell, frame.columns)) + "\n"
        pieces = map(str.encode, [header, *rows])
        is_packed = Path(path).suffix.lower() == ".gz"
        file.writelines([gzip.compress(b"".join(pieces), 6)] if is_packed else pieces)


def table_format(path: StrPath) -> str:
    """Return the suffix that decides how `write_table` writes ``path``, if it can."""
    name = Path(path).name.lower()
    if name.endswith(".parquet"):
        import_extra("pyarrow", "parquet")
        return ".parquet"
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix not in (".csv", ".tsv"):
        raise ValueError(f"cannot write {path}: a table's name ends in .csv, .tsv or .parquet")
    return suffix


def _from_text(
    content: str,
    target: str | None,
    exclude: Sequence[str],
    text: Sequence[str],
    sep: str | None,
    decimal: str | None,
    run: Run,
) -> pd.DataFrame:
    header = find_header(content, target, sep)
    names = unescaped(header.names)
    excluded, verbatim = ({column_named(name, names) for name in both} for both in (exclude, text))
    cells, lines, unlabelled = _core.read_delimited(content, header, decimal, list(verbatim), run)
    if not len(lines):
        raise ValueError("no row has a label" if unlabelled else "there is a header but no rows")
    columns: dict[str, Any] = {}
    row_names = None
    for at, (name, values) in enumerate(zip(names, cells, strict=True)):
        if at in excluded and at != header.label:
            continue
        if isinstance(values, tuple):
            column = TextColumn(name, lines, unescaped(values[0]), *values[1:])
            as_is = at in verbatim or not name
            values = (
                column.verbatim() if as_is else column.interpreted(is_target=at == header.label)
            )
        if name:
            columns[name] = values
        elif pd.isna(values).all():
            continue
        elif row_names is None and not columns and pd.Index(values).is_unique:
            row_names = values
        else:
            columns[f"(column {at + 1})"] = values
    frame = pd.DataFrame(columns, index=row_names, copy=False)
    frame.attrs["unlabelled_rows"] = unlabelled
    return frame


def _from_parquet(
    data: bytes, target: str | None, exclude: Sequence[str], text: Sequence[str]
) -> pd.DataFrame:
    pyarrow = import_extra("pyarrow", "parquet")
    try:
        frame = pd.read_parquet(pyarrow.BufferReader(data)).rename(columns=str)
    except (pyarrow.ArrowException, OSError) as error:
        raise ValueError(f"not a readable Parquet file: {error}") from error
    names = list(frame.columns)
    strings = [names[column_named(name, names)] for name in text]
    strings += [name for name in names if pd.api.types.infer_dtype(frame[name]) == "string"]
    frame = frame.astype(dict.fromkeys(strings, STRINGS))
    label = None if target is None else column_named(target, names)
    excluded = {column_named(name, names) for name in exclude} - {label}
    return frame.drop(columns=[names[at] for at in excluded])


def _sheet_as_csv(data: bytes, sheet: str | None, target: str | None) -> str:
    """A sheet's cells go through the same reader as text, so that both follow the same rules."""
    from python_calamine import CalamineError, CalamineWorkbook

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
    return texts[fitting[0]] if fitting else next(iter(texts.values()), "")


def _as_csv(rows: list[list[Any]]) -> str:
    text = io.StringIO()
    # A whole number is a float in a sheet; in a column of text it must not become "1.0".
    whole = ([int(c) if type(c) is float and c.is_integer() else c for c in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(whole)
    return text.getvalue()


def _has_header(text: str, target: str | None) -> bool:
    try:
        find_header(text, target, ",")
    except ValueError:
        return False
    return True


def _labelled(frame: pd.DataFrame, target: str, path: StrPath) -> pd.DataFrame:
    missing = frame[target].isna().to_numpy()
    unlabelled = frame.attrs.get("unlabelled_rows", 0) + int(np.count_nonzero(missing))
    if missing.all():
        raise ValueError(f"{path}: no row has a label")
    if missing.any():
        frame = frame[~missing]
    if unlabelled:
        rows = "1 row has" if unlabelled == 1 else f"{unlabelled} rows have"
        warnings.warn(f"{rows} no {target!r} and will be left out", stacklevel=3)
    frame.attrs.update(target=target, unlabelled_rows=unlabelled)
    return frame


def _cells(column: pd.Series) -> Any:
    if column.dtype in (np.float64, np.int64):
        return np.ascontiguousarray(column)
    codes, levels = column.factorize()
    return list(map(as_cell, levels.astype(str))), codes.astype(np.int64)
