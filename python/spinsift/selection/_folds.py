"""Turning ``cv`` into lists of rows."""

from __future__ import annotations

import warnings
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spinsift._checks import check_integer
from spinsift.selection._table import Target

Rows: TypeAlias = NDArray[np.int64]
#: The training and test rows of each fold, or None for leave-one-out.
Folds: TypeAlias = list[tuple[Rows, Rows]] | None

#: The most row indexes in all folds together.
MAX_FOLD_ROWS = 200_000_000


def resolve_folds(
    cv: Any, X: Any, target: Target, *, groups: ArrayLike | None = None, seed: int = 0
) -> Folds:
    """List the folds of ``cv``: ``"loo"``, a number of folds, a splitter or (train, test) pairs.

    A number shuffles and stratifies. With ``groups``, both it and ``"loo"`` keep groups whole.
    """
    from sklearn.model_selection import LeaveOneGroupOut, LeaveOneOut

    n_rows = len(target.values)
    if groups is not None and (groups := _group_codes(groups)).shape != (n_rows,):
        raise ValueError(f"groups must have one value for each of {n_rows} rows")
    if isinstance(cv, str) and cv == "loo":
        cv = LeaveOneOut() if groups is None else LeaveOneGroupOut()
    elif hasattr(cv, "__index__") and np.ndim(cv) == 0:
        cv = _shuffled_splitter(check_integer("cv", cv, 2), target, groups, seed)
    elif isinstance(cv, str) or not (hasattr(cv, "split") or hasattr(cv, "__iter__")):
        raise ValueError(
            f"cv must be 'loo', a number of folds, a splitter or (train, test) pairs, not {cv!r}"
        )
    if type(cv) is LeaveOneOut:
        return None
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        y = target.values if target.classes is None else target.values.astype(np.intp)
        return _listed(cv.split(X, y, groups) if hasattr(cv, "split") else cv, n_rows)


def _group_codes(groups: ArrayLike) -> NDArray[np.intp]:
    import pandas as pd

    codes = pd.factorize(np.asarray(groups).ravel(), sort=True)[0]
    if (codes < 0).any():
        raise ValueError(f"groups is missing in row {codes.argmin()}")
    return codes


def _shuffled_splitter(count: int, target: Target, groups: Any, seed: int) -> Any:
    from sklearn import model_selection

    stratify = target.classes is not None and np.bincount(target.values).max() >= count
    if groups is None:
        kind = model_selection.StratifiedKFold if stratify else model_selection.KFold
    else:
        kind = model_selection.StratifiedGroupKFold if stratify else model_selection.GroupKFold
    return kind(count, shuffle=True, random_state=seed % 2**32)


def _listed(splits: Any, n_rows: int) -> list[tuple[Rows, Rows]]:
    folds, size = [], 0
    for train, test in splits:
        if len(test):
            folds.append((_rows(train, n_rows), _rows(test, n_rows)))
        if (size := size + len(train) + len(test)) > MAX_FOLD_ROWS:
            raise ValueError(f"cv has too many folds: together they pass {MAX_FOLD_ROWS:,} rows")
    if not folds:
        raise ValueError("cv gave no folds with rows to test")
    return folds


def _rows(given: ArrayLike, n_rows: int) -> Rows:
    rows = np.asarray(given)
    if rows.dtype == bool and rows.shape == (n_rows,):
        rows = np.flatnonzero(rows)
    if rows.size == 0:
        raise ValueError("cv gave a fold with no rows to train or test on")
    if rows.ndim != 1 or rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= n_rows:
        raise ValueError(f"cv must give row indexes from 0 to {n_rows - 1}")
    return np.ascontiguousarray(rows, np.int64)
