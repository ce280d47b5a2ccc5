"""The one encoder of tables and targets that every selector uses."""

from __future__ import annotations

import re
import sys
import warnings
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from spinsift import _core
from spinsift._runtime import Run
from spinsift.selection import _columns
from spinsift.selection._columns import Block

MAX_ROWS = 2**31 - 1
MAX_COLUMNS = 50_000_000

#: In fewer rows than this, a real category can be different in every row.
_FEWEST_IDENTIFIED_ROWS = 10
#: Whole numbers with more distinct values than this are classes only if they look like codes.
_MOST_PLAIN_CLASSES = 20
#: This many of a target's first values usually show that it is continuous.
_GLANCE = 64
_MOST_NAMED_COLUMNS = 10

_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[ _.-])?id|id[ _.-].*|idx|index|row([ _.-]?(id|no|num|number))?|unnamed: 0)"
    r"|.*[a-z]I[Dd]"
)
_CONSTANT, _INFINITE = 1, 2


@dataclass(frozen=True)
class Table:
    """A user's table as typed views, in the form that ``spinsift._core`` takes.

    Numbers, booleans and dates are numbers, with NaN for a missing cell. Strings and categories
    are codes, with one for missing. ``names`` holds a DataFrame's column labels.
    """

    n_rows: int
    n_columns: int
    blocks: list[Block]
    names: Sequence[Any] | None

    def name(self, column: int) -> str:
        """A column as a message should call it."""
        return str(column) if self.names is None else repr(self.names[column])

    def listing(self, columns: Sequence[int]) -> str:
        """The first few of some columns, for a message."""
        names = ", ".join(map(self.name, columns[:_MOST_NAMED_COLUMNS]))
        return names + (", ..." if len(columns) > _MOST_NAMED_COLUMNS else "")

    def placed_blocks(self) -> Iterator[tuple[int, Block]]:
        """Each block with its first column."""
        start = 0
        for block in self.blocks:
            yield start, block
            start += block.width

    def categorical(self) -> NDArray[np.bool_]:
        """Which columns hold categories."""
        kinds = [block.levels is not None for block in self.blocks]
        return np.repeat(kinds, [block.width for block in self.blocks])

    def identifiers(self) -> list[int]:
        """The columns that name the rows and measure nothing.

        These are strings that differ in every row, row counters, and whole numbers that differ
        in every row under a name such as ``id``: after a shuffle only the name tells a counter
        from a rank.
        """
        if self.n_rows < _FEWEST_IDENTIFIED_ROWS:
            return []
        found = set(_core.row_counters(self))
        named = [at for at, name in enumerate(self.names or ()) if _is_identifier_name(name)]
        for start, block in self.placed_blocks():
            if block.levels is not None and _are_all_different(block.cells, block.levels):
                found.add(start)
            elif named and block.levels is None and block.sparse is None:
                cells = block.cells.reshape(self.n_rows, -1)
                inside = named[bisect_left(named, start) : bisect_left(named, start + block.width)]
                found.update(column for column in inside if _is_key(cells[:, column - start]))
        return sorted(found)

    def survey(self, run: Run) -> list[int]:
        """Read every cell, refuse an infinity, and return the constant columns."""
        findings = _core.survey_columns(self, run)
        for column in np.flatnonzero(findings == _INFINITE).tolist():
            raise ValueError(
                f"column {self.name(column)} of X holds infinity: "
                "replace it with a number, or with NaN to mean missing"
            )
        return np.flatnonzero(findings == _CONSTANT).tolist()

    def has_wild_cells(self, run: Run) -> bool:
        """Whether an estimator with ``robust=True`` would read any cell differently."""
        return _core.has_wild_cells(self, run)

    def set_aside(self, run: Run) -> dict[int, str]:
        """Map unusable columns to ``"constant"`` or ``"identifier"``, after a :meth:`survey`."""
        reasons = dict.fromkeys(self.survey(run), "constant")
        return dict(sorted((dict.fromkeys(self.identifiers(), "identifier") | reasons).items()))

    def warn_of_counters(self, skipped: Mapping[int, str]) -> None:
        """Warn, from a selector's ``fit``, of skipped columns that may be measurements after all.

        A year or a dose can count the rows. A constant, a different string in each row or a column
        called ``id`` is no loss.
        """
        counters = [at for at, reason in skipped.items() if reason == "identifier"]
        if counters:
            is_category, names = self.categorical(), self.names
            counters = [
                at
                for at in counters
                if not (is_category[at] or (names is not None and _is_identifier_name(names[at])))
            ]
        if counters:
            warnings.warn(
                f"left out column(s) {self.listing(counters)}, which only count the rows. "
                "If one is a measurement, name it in fixed_features",
                stacklevel=3,
            )


@dataclass(frozen=True)
class Target:
    """What to predict: ``uint32`` indexes into sorted ``classes``, or ``float64`` numbers."""

    values: NDArray[Any]
    classes: NDArray[Any] | None

    @property
    def n_classes(self) -> int:
        """Zero for a numeric target."""
        return 0 if self.classes is None else len(self.classes)


def as_tabular(X: Any) -> Any:
    """Return a DataFrame or sparse matrix as it is, and anything else as a 2-D array."""
    if type(X) is not np.ndarray and not sparse.issparse(X) and not is_frame(X):
        if hasattr(X, "collect"):
            raise TypeError(f"X is a {type(X).__name__} with no rows in memory: pass X.collect()")
        if isinstance(X, np.ma.MaskedArray):
            X = np.ma.filled(X.astype(float if X.dtype.kind in "biuf" else object), np.nan)
        X = _as_array(X)
    if len(X.shape) != 2:
        raise ValueError(
            f"X must be a table of rows and columns, but has shape {X.shape}. Reshape your data "
            "with X.reshape(-1, 1) if it is one feature, or X.reshape(1, -1) if it is one row"
        )
    return X


def is_pandas(X: Any) -> bool:
    """Whether ``X`` is a pandas DataFrame, without importing pandas."""
    return "pandas" in sys.modules and isinstance(X, sys.modules["pandas"].DataFrame)


def is_frame(X: Any) -> bool:
    """Whether ``X`` is a DataFrame of any library."""
    if isinstance(X, np.ndarray):
        return False
    import narwhals as nw

    return is_pandas(X) or nw.dependencies.is_into_dataframe(X)


def outline(X: Any) -> Table:
    """The shape and names of what :func:`as_tabular` returned, without its cells."""
    n_rows, n_columns = X.shape
    for count, what, limit in (n_rows, "sample", MAX_ROWS), (n_columns, "feature", MAX_COLUMNS):
        if count == 0:
            raise ValueError(
                f"X has 0 {what}(s) (shape={X.shape}) while a minimum of 1 is required."
            )
        if count > limit:
            raise ValueError(f"X has {count:,} {what}s, and the limit is {limit:,}")
    names = None
    if is_pandas(X):
        names = X.columns.tolist()
    elif is_frame(X):
        names = _narwhals(X).columns
    return Table(n_rows, n_columns, [], names)


def encode_table(X: Any) -> Table:
    """View an array, a sparse matrix, a DataFrame or a list of rows as a :class:`Table`."""
    table = outline(X := as_tabular(X))
    if isinstance(X, np.ndarray):
        table.blocks.extend(_columns.array_blocks(X))
    elif sparse.issparse(X):
        table.blocks.extend(_columns.sparse_blocks(X))
    elif is_pandas(X):
        table.blocks.extend(_columns.pandas_blocks(X))
    else:
        table.blocks.extend(_columns.other_frame_blocks(_narwhals(X)))
    return table


def encode_target(y: Any, n_rows: int, *, classes: bool | None = None) -> Target:
    """Encode labels or numbers. ``classes`` says which they are; None judges by the values.

    Strings, booleans and categories are classes. So are up to 20 distinct whole numbers, and more
    if they count up from 0 or 1 with at least two rows each. Other numbers are a regression target.
    """
    values = _target_values(y, n_rows)
    if values.dtype.kind not in "biuf":
        if classes is False:
            raise ValueError(f"y must hold numbers for regression, not {values[0]!r}")
        return _class_target(*_distinct_labels(values))
    is_category = str(getattr(y, "dtype", "")) == "category"
    if classes or (classes is None and (is_category or not _is_continuous(values[:_GLANCE]))):
        found, labels = _distinct_labels(values)
        if classes and not is_category and _is_continuous(found):
            raise ValueError("Unknown label type: continuous. A classifier needs classes in y")
        if classes or is_category or _look_like_classes(found, labels):
            return _class_target(found, labels)
    if values.min() == values.max():
        raise ValueError(f"y is {values[0]} in all {n_rows} sample(s): there is nothing to predict")
    return Target(np.array(values, np.float64), None)


def _narwhals(frame: Any) -> Any:
    import narwhals as nw

    return nw.from_native(frame, eager_only=True)


def _as_array(values: Any) -> NDArray[Any]:
    """NumPy alone would turn the numbers and NaNs in a list with some strings into strings."""
    array = np.asarray(values)
    is_mixed = isinstance(values, list | tuple) and array.dtype.kind == "U"
    return np.asarray(values, object) if is_mixed else array


def _target_values(y: Any, n_rows: int) -> NDArray[Any]:
    if y is None:
        raise ValueError("selecting features requires y to be passed, but the target y is None")
    values = _as_array(y)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise ValueError(f"y should be a 1d array, got an array of shape {values.shape} instead")
    if len(values) != n_rows:
        raise ValueError(f"inconsistent numbers of samples: X has {n_rows} and y {len(values)}")
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported: y holds complex numbers")
    if values.dtype.kind in "OmM":
        import pandas as pd

        _refuse_gaps(pd.isna(values))
        values = pd.Series(values).infer_objects().to_numpy()
    if values.dtype.kind == "f":
        _refuse_gaps(~np.isfinite(values))
    return values


def _refuse_gaps(gaps: NDArray[np.bool_]) -> None:
    if gaps.any():
        raise ValueError(
            f"y is missing, NaN or infinity in {gaps.sum()} row(s), first in row {gaps.argmax()}: "
            "leave those rows out"
        )


def _distinct_labels(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The sorted distinct values, and the index of each value among them."""
    if values.dtype.kind == "O":
        import pandas as pd

        labels, found = pd.factorize(values, sort=True)
        return found, labels
    if values.dtype.kind in "biuf":
        low, high = int(values.min()), int(values.max())
        if max(high, -low) <= len(values) and _is_whole(values):  # these need no sorting
            offsets = np.subtract(values, low, dtype=np.intp, casting="unsafe")
            is_found = np.zeros(high - low + 1, bool)
            is_found[offsets] = True
            found = (np.flatnonzero(is_found) + low).astype(values.dtype)
            return found, offsets if is_found.all() else (is_found.cumsum() - 1)[offsets]
    found = np.unique(values)
    return found, np.searchsorted(found, values)


def _class_target(found: NDArray[Any], labels: NDArray[np.intp]) -> Target:
    if len(found) < 2:
        raise ValueError(
            f"y has 1 class, {found.tolist()[0]!r}, in its {len(labels)} sample(s): "
            "there is nothing to predict"
        )
    if len(found) == len(labels) > _MOST_PLAIN_CLASSES:
        raise ValueError(
            f"y has a different class in each of its {len(labels)} rows, so none can be learned. "
            "To predict a quantity, give it as numbers and use an estimator for regression"
        )
    return Target(labels.astype(np.uint32), found)


def _is_continuous(values: NDArray[Any]) -> bool:
    return not _is_whole(values) and len(np.unique(values)) > 2


def _look_like_classes(found: NDArray[Any], labels: NDArray[np.intp]) -> bool:
    if len(found) <= 2:
        return True
    if not _is_whole(found) or len(found) == len(labels):
        return False
    if len(found) <= _MOST_PLAIN_CLASSES:
        return True
    are_codes = found[0] in (0, 1) and found[-1] - found[0] == len(found) - 1
    return bool(are_codes and np.bincount(labels).min() > 1)


def _is_whole(values: NDArray[Any]) -> bool:
    return values.dtype.kind != "f" or bool((values == np.floor(values)).all())


def _are_all_different(codes: NDArray[Any], levels: int) -> bool:
    """Whether most rows have a category of their own and the rest are missing, the last code."""
    return 2 * levels > len(codes) and np.count_nonzero(codes < levels - 1) == levels - 1


def _is_identifier_name(name: object) -> bool:
    # Nearly every name fails the first test, which is far quicker.
    is_likely = isinstance(name, str) and (name[:1] in "iIrRuU" or name[-1] in "dD")
    return is_likely and _IDENTIFIER_NAME.fullmatch(str(name)) is not None


def _is_key(values: NDArray[Any]) -> bool:
    return _is_whole(values) and len(np.unique(values)) == len(values)
