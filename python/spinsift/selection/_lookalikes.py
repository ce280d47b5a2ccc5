"""scikit-learn estimators whose answer a native one gives."""

from __future__ import annotations

import functools
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from spinsift.selection._estimators import KNN, LDA, QDA, Linear, NativeEstimator
from spinsift.selection._folds import Folds
from spinsift.selection._table import Table, Target

_ANY = ()

#: For each class, its module and the values of each parameter that leave the answer as ours.
#: A parameter that is not listed must have its default.
_SETTINGS: dict[str, tuple[str, dict[str, tuple[Any, ...]]]] = {
    "KNeighborsClassifier": (
        "sklearn.neighbors",
        {
            "n_neighbors": _ANY,
            "algorithm": _ANY,
            "leaf_size": _ANY,
            "n_jobs": _ANY,
            "metric": ("minkowski", "euclidean", "l2"),
        },
    ),
    "LinearDiscriminantAnalysis": (
        "sklearn.discriminant_analysis",
        {"solver": ("svd", "lsqr", "eigen"), "store_covariance": _ANY},
    ),
    "QuadraticDiscriminantAnalysis": (
        "sklearn.discriminant_analysis",
        {"store_covariance": _ANY, "tol": _ANY},
    ),
    "LinearRegression": ("sklearn.linear_model", {"copy_X": _ANY, "n_jobs": _ANY}),
    "Ridge": (
        "sklearn.linear_model",
        {
            "alpha": _ANY,
            "copy_X": _ANY,
            "random_state": _ANY,
            "solver": ("auto", "cholesky", "svd"),
        },
    ),
}


def native_twin(
    estimator: Any, table: Table, target: Target, folds: Folds, features: Sequence[Sequence[int]]
) -> NativeEstimator | None:
    """The native estimator that scores these features as ``estimator`` would, if there is one."""
    if not is_lookalike(estimator) or not _holds_only_numbers(table, features):
        return None
    match type(estimator).__name__:
        case "LinearRegression":
            return Linear(0.0, standardize=False)
        case "Ridge":
            is_valid = isinstance(estimator.alpha, int | float) and 0 < estimator.alpha < 1e100
            return Linear(float(estimator.alpha), standardize=False) if is_valid else None
        case "LinearDiscriminantAnalysis":
            return LDA(0.0, standardize=False)
        case "QuadraticDiscriminantAnalysis":
            return QDA(0.0, standardize=False)
    fewest = len(target.values) - 1 if folds is None else min(len(train) for train, _ in folds)
    count = estimator.n_neighbors
    is_possible = isinstance(count, int | np.integer) and 1 <= count <= fewest
    return KNN(count, standardize=False) if is_possible else None


def is_lookalike(estimator: Any) -> bool:
    """Whether its class and settings have a native twin, given a table of numbers."""
    kind = type(estimator)
    module, harmless = _SETTINGS.get(kind.__name__, ("", {}))
    if getattr(sys.modules.get(module), kind.__name__, None) is not kind:
        return False
    for name, default in _defaults(kind).items():
        value, allowed = getattr(estimator, name), harmless.get(name, (default,))
        if allowed and not (isinstance(value, str | int | float | None) and value in allowed):
            return False
    return True


@functools.cache
def _defaults(kind: Any) -> dict[str, Any]:
    return kind().get_params()


def _holds_only_numbers(table: Table, features: Sequence[Sequence[int]]) -> bool:
    """scikit-learn refuses strings and missing cells, and reads coded categories as numbers."""
    used = np.zeros(table.n_columns, bool)
    used[[column for columns in features for column in columns]] = True
    for start, block in table.placed_blocks():
        wanted = used[start : start + block.width]
        if not wanted.any():
            continue
        if block.levels is not None:
            return False
        if block.cells.dtype.kind == "f" and block.cells.size:
            cells = block.cells if block.sparse else block.cells.reshape(table.n_rows, -1)
            if (np.isnan(cells.min(axis=0)) & wanted).any():
                return False
    return True
