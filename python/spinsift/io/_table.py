"""Tables: delimited text, spreadsheets and Parquet."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_integer_dtype

from spinsift import _core
from spinsift._checks import check_choice, import_extra
from spinsift._runtime import Progress, Run
from spinsift.io._cells import as_cell
from spinsift.io._delimited import Wanted, parse_delimited
from spinsift.io._header import column_named
from spinsift.io._input import as_utf8, read_bytes
from spinsift.io._output import StrPath, replacing, write_pieces
from spinsift.io._text_columns import STRINGS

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
    wanted = Wanted(target, exclude, text)
    data = read_bytes(path)
    is_binary = data[:4] in (_PARQUET_MAGIC, *_SPREADSHEET_MAGICS)
    content = None if is_binary else as_utf8(data, path, encoding)
    try:
        if content is None and data[:4] != _PARQUET_MAGIC:
            from spinsift.io._spreadsheet import sheet_as_csv

            content, sep = sheet_as_csv(data, sheet, target), ","
        with Run("reading", n_jobs=n_jobs, progress=progress) as run:
            if content is None:
                frame, unlabelled = _parse_parquet(data, wanted)
            else:
                frame, unlabelled = parse_delimited(content, wanted, sep, decimal, run)
        return frame if target is None else _labelled(frame, unlabelled, target)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def write_table(frame: pd.DataFrame, path: StrPath, *, n_jobs: int | None = None) -> None:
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
    if frame.index.name is not None or not is_integer_dtype(frame.index):
        frame = frame.reset_index(names=frame.index.name or "")
    if form == ".parquet":
        with replacing(path) as file:
            frame.to_parquet(file, index=False)
        return
    separator = "\t" if form == ".tsv" else ","
    with Run("writing", n_jobs=n_jobs) as run:
        rows = _core.write_delimited(_columns(frame), len(frame), separator, run)
    header = separator.join(map(as_cell, frame.columns.tolist())) + "\n"
    write_pieces(path, map(str.encode, [header, *rows]))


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


def _parse_parquet(data: memoryview, wanted: Wanted) -> tuple[pd.DataFrame, int]:
    pyarrow = import_extra("pyarrow", "parquet")
    try:
        frame = pd.read_parquet(pyarrow.BufferReader(data))
    except (pyarrow.ArrowException, OSError) as error:
        raise ValueError(f"not a readable Parquet file: {error}") from error
    frame.columns = names = list(map(str, frame.columns))
    _, excluded, verbatim = wanted.positions(names)
    for at, dtype in enumerate(frame.dtypes):
        may_be_text = dtype.kind in "OU" and dtype != STRINGS
        if at in verbatim or (may_be_text and infer_dtype(frame.iloc[:, at]) == "string"):
            frame.isetitem(at, frame.iloc[:, at].astype(STRINGS))
    return frame.drop(columns=[names[at] for at in excluded]) if excluded else frame, 0


def _labelled(frame: pd.DataFrame, unlabelled: int, target: str) -> pd.DataFrame:
    names = frame.columns.tolist()
    target = names[column_named(target, names)]
    missing = np.asarray(frame[target].array.isna())
    if missing.all():
        raise ValueError("no row has a label")
    if missing.any():
        frame, unlabelled = frame[~missing], unlabelled + int(missing.sum())
    if unlabelled:
        rows = "1 row has" if unlabelled == 1 else f"{unlabelled} rows have"
        warnings.warn(f"{rows} no {target!r} and will be left out", stacklevel=3)
    frame.attrs.update(target=target, unlabelled_rows=unlabelled)
    return frame


def _columns(frame: pd.DataFrame) -> list[Any]:
    """Return each column as the core writes it: an array of numbers, or levels and codes."""
    positions = defaultdict(list)
    for at, dtype in enumerate(frame.dtypes.tolist()):
        positions[dtype].append(at)
    columns: dict[int, Any] = {}
    for dtype, group in positions.items():
        is_integer = isinstance(dtype, np.dtype) and dtype.kind in "iu" and dtype != np.uint64
        if is_integer or dtype in (np.float64, np.float32):
            values = frame.take(group, axis=1).to_numpy(np.int64 if is_integer else dtype)
            columns.update(zip(group, np.ascontiguousarray(values.T), strict=True))
        else:
            for at in group:
                codes, levels = frame.iloc[:, at].factorize()
                columns[at] = (
                    list(map(as_cell, levels.astype(str).tolist())),
                    codes.astype(np.int64),
                )
    return [columns[at] for at in range(len(columns))]
