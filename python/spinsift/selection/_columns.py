"""Columns of NumPy, SciPy, pandas and polars as blocks that Rust can read where they lie."""

from __future__ import annotations

import itertools
import numbers
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

#: Below this many rows, copying a frame's columns costs less than asking for a view of each.
_ROWS_WORTH_A_VIEW = 4096
#: Up to this many neighbouring columns are cheaper to take one by one.
_FEW_COLUMNS = 2
#: A column with this many distinct numbers is a measurement, whatever else it holds.
_NUMBERS_OF_A_MEASUREMENT = 32
_MOST_STRAY_WORDS = 3
_DECIMAL = re.compile(r" *[+-]?\d*\.\d+([eE][+-]?\d+)? *")

_DAY = np.timedelta64(1, "D")
_NUMBER_OBJECTS = {"boolean", "decimal", "empty", "floating", "integer", "mixed-integer-float"}


class Block(NamedTuple):
    """One or more neighbouring columns of one type.

    ``levels`` is the number of categories that ``cells`` are codes of, or None for numbers.
    ``sparse`` holds the column starts and the rows of a compressed sparse column matrix.
    """

    cells: NDArray[Any]
    levels: int | None = None
    sparse: tuple[NDArray[np.int64], NDArray[np.int32]] | None = None

    @property
    def width(self) -> int:
        if self.sparse is not None:
            return len(self.sparse[0]) - 1
        return 1 if self.cells.ndim == 1 else self.cells.shape[1]


def array_blocks(X: NDArray[Any]) -> list[Block]:
    """The blocks of a two-dimensional array."""
    if X.dtype.kind not in "OSUT":
        return [Block(_readable(X))]
    return [_array_column(X[:, column], column) for column in range(X.shape[1])]


def sparse_blocks(X: Any) -> list[Block]:
    """The one block of a SciPy sparse matrix or array, which stays sparse."""
    columns = X.tocsc()
    if not columns.has_canonical_format:
        columns = columns.copy()
        columns.sum_duplicates()
    starts = np.ascontiguousarray(columns.indptr, np.int64)
    rows = np.ascontiguousarray(columns.indices, np.int32)
    return [Block(_readable(np.ascontiguousarray(columns.data)), None, (starts, rows))]


def pandas_blocks(frame: Any) -> Iterator[Block]:
    """The blocks of a pandas DataFrame."""
    is_short = len(frame) < _ROWS_WORTH_A_VIEW

    def kind(dtype: Any) -> Any:
        """What numeric neighbours must share to make one array: in a copy, integers may widen."""
        is_numeric = isinstance(dtype, np.dtype) and dtype.kind in "biuf"
        return (dtype.kind == "b" if is_short else dtype.str) if is_numeric else None

    runs = list(_runs(map(kind, frame.dtypes.tolist())))
    if is_short and len(runs) > 1:
        frame = frame.copy()  # This merges its columns into a few arrays, which slice quickly.
    for numeric_kind, columns in runs:
        if numeric_kind is not None and len(columns) > _FEW_COLUMNS:
            part = frame if len(runs) == 1 else frame.iloc[:, columns.start : columns.stop]
            if is_short or _is_one_array(part):
                yield Block(_readable(part.to_numpy()))
                continue
        for column in columns:
            series = frame.iloc[:, column]
            yield _pandas_column(series, series.name)


def other_frame_blocks(frame: Any) -> Iterator[Block]:
    """The blocks of a narwhals DataFrame, which stands for polars, PyArrow and their like."""
    import narwhals as nw

    names, is_short = frame.columns, len(frame) < _ROWS_WORTH_A_VIEW
    plain = {nw.Float32, nw.Float64, nw.Int8, nw.Int16, nw.Int32, nw.Int64}
    plain |= {nw.UInt8, nw.UInt16, nw.UInt32, nw.UInt64}
    for is_numeric, columns in _runs(is_short and type(t) in plain for t in frame.schema.values()):
        if is_numeric:
            part = frame if len(columns) == len(names) else frame[:, columns.start : columns.stop]
            if (cells := part.to_numpy()).dtype.kind in "iuf":
                yield Block(_readable(cells))
                continue
        yield from (_other_column(frame.get_column(names[column])) for column in columns)


def _runs(values: Iterable[Any]) -> Iterator[tuple[Any, range]]:
    """Each run of equal values, with its positions."""
    stop = 0
    for value, run in itertools.groupby(values):
        start, stop = stop, stop + len(list(run))
        yield value, range(start, stop)


def _other_column(column: Any) -> Block:
    import narwhals as nw

    dtype = column.dtype
    if dtype.is_nested():
        return _array_column(np.fromiter(column.to_list(), object), column.name)
    if dtype in (nw.String, nw.Categorical, nw.Enum) and column.null_count() < len(column):
        column = column.cast(nw.String)
        found = column.unique().drop_nulls().sort().to_list()
        codes = column.replace_strict(found, list(range(len(found))), return_dtype=nw.Int32)
        return _strings(codes.fill_null(-1).to_numpy(), found, column.name)
    if dtype in (nw.Decimal, nw.Int128, nw.UInt128) or (
        dtype == nw.Boolean and column.null_count()
    ):
        return Block(_readable(column.cast(nw.Float64).to_numpy()))
    if dtype.is_numeric() or dtype in (nw.Boolean, nw.Date, nw.Datetime, nw.Duration):
        return Block(_readable(column.to_numpy()))
    return _array_column(column.to_numpy(), column.name)


def _is_one_array(part: Any) -> bool:
    """Whether ``to_numpy`` gives a view, judged by one row, which is cheap to copy."""
    row = part.iloc[:1]
    return bool(np.may_share_memory(row.to_numpy(), row.to_numpy()))


def _readable(values: NDArray[Any]) -> NDArray[Any]:
    """Return numbers or times in a form that Rust reads: as they are, wherever it can."""
    kind, size = values.dtype.kind, values.dtype.itemsize
    if kind in "mM":
        return _years(values) if kind == "M" else values.astype("m8[us]") / _DAY
    if kind == "c":
        raise ValueError("Complex data not supported: X holds complex numbers")
    if kind not in "biuf":
        raise TypeError(f"X must hold numbers, strings or dates, not {values.dtype}")
    if kind == "f" and size not in (4, 8):
        return values.astype(np.float32 if size < 4 else np.float64)
    if values.dtype.isnative and values.flags.aligned and min(values.strides) >= 0:
        return values
    return values.astype(values.dtype.newbyteorder("="), order="C")


def _years(dates: NDArray[Any]) -> NDArray[np.float64]:
    """Years since 1970: in seconds, a date would dwarf every other column of an unscaled SVM."""
    return (dates - np.datetime64(0, "D")) / _DAY / 365.25


def _array_column(values: NDArray[Any], name: object) -> Block:
    import pandas as pd

    if values.dtype.kind != "O":
        try:  # NumPy turns a table of numbers and words into strings throughout.
            return Block(values.astype(np.float64))
        except ValueError:
            pass
    return _pandas_column(pd.Series(values, dtype=object, copy=False), name)


def _pandas_column(column: Any, name: object) -> Block:
    import pandas as pd

    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _categories(*column.factorize(sort=True))
    if isinstance(dtype, pd.SparseDtype) and dtype.kind in "biuf" and dtype.fill_value == 0:
        rows = column.array.sp_index.indices.astype(np.int32)
        return Block(_readable(column.array.sp_values), None, (np.array([0, len(rows)]), rows))
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return Block(_readable(column.to_numpy()))
    if isinstance(dtype, pd.PeriodDtype):
        return _pandas_column(column.dt.start_time, name)
    if isinstance(dtype, pd.ArrowDtype) and dtype.kind == "m":
        return Block(_readable(column.to_numpy(dtype.numpy_dtype, na_value=np.timedelta64("NaT"))))
    content = pd.api.types.infer_dtype(column)
    if content in _NUMBER_OBJECTS or dtype.kind in "biuf":
        return Block(column.to_numpy(np.float64, na_value=np.nan))
    if content in ("date", "datetime", "datetime64"):
        dates = pd.to_datetime(column, utc=True).dt.tz_localize(None)
        return Block(_readable(dates.to_numpy("M8[us]", na_value=np.datetime64("NaT"))))
    if content in ("timedelta", "timedelta64"):
        return Block(_readable(pd.to_timedelta(column).to_numpy()))
    if content == "complex":
        raise ValueError(f"Complex data not supported: column {name!r} of X holds complex numbers")
    if content == "string":
        codes, found = column.factorize(sort=True)
        return _strings(codes, found, name)
    if len({cell for cell in column if isinstance(cell, numbers.Real)}) > _NUMBERS_OF_A_MEASUREMENT:
        for row, cell in enumerate(column):
            if isinstance(cell, str):
                raise _stray_word(cell, row, name)
    return _categories(*column.map(str, na_action="ignore").factorize(sort=True))


def _strings(codes: NDArray[Any], found: Any, name: object) -> Block:
    """Categories, unless they are many and spell decimals. Whole numbers may well be codes."""
    if len(found) > _NUMBERS_OF_A_MEASUREMENT and _DECIMAL.fullmatch(found[len(found) // 2]):
        import pandas as pd

        values = pd.to_numeric(np.asarray(found, object), errors="coerce")
        if np.isnan(values).sum() <= _MOST_STRAY_WORDS:
            for row in np.flatnonzero(np.isnan(values)[codes] & (codes >= 0)).tolist():
                raise _stray_word(found[codes[row]], row, name)
            return Block(np.append(values, np.nan)[codes])
    return _categories(codes, found)


def _stray_word(word: str, row: int, name: object) -> ValueError:
    """One word among measurements would make a category of each of them."""
    return ValueError(
        f"column {name!r} of X holds numbers, but {word!r} in row {row}: "
        "write a missing cell as NaN or None"
    )


def _categories(codes: NDArray[np.intp], found: Any) -> Block:
    """Take codes in sorted order, which the order of rows cannot change, and put missing last."""
    missing, codes = codes < 0, codes.astype(np.int32)
    codes[missing] = len(found)
    return Block(codes, len(found) + bool(missing.any()))
