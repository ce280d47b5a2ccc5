"""Scores of single features, for ``SelectKBest`` and its like."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spinsift import _core
from spinsift._runtime import Run
from spinsift.selection._filter import Measuring, naming_infinities
from spinsift.selection._table import encode_table, encode_target


def fisher_score(X: Any, y: Any, *, n_jobs: int | None = None) -> NDArray[np.float64]:
    """Fisher's criterion of each column: (μ₁ − μ₂)² / (σ₁² + σ₂²).

    Variances divide by the size of the class. With more than two classes, the numerator and the
    denominator are each summed over all pairs of classes.

    Parameters
    ----------
    X : array, sparse matrix or DataFrame of shape (n_samples, n_features)
        Missing cells are left out. Categories get the numbers that best separate the classes.
    y : array-like of shape (n_samples,)
        Class labels.
    n_jobs : int, optional
        Threads. By default, the cores this process may use.

    Returns
    -------
    ndarray of shape (n_features,)
        Zero for a constant column, and infinite for one that varies only between classes.

    Examples
    --------
    >>> from spinsift.selection import fisher_score
    >>> fisher_score([[0, 1], [2, 3], [4, 1], [6, 3]], ["a", "a", "b", "b"])
    array([8., 0.])
    """
    return _separation(X, y, True, n_jobs)[0]


def f_ratio(X: Any, y: Any, *, n_jobs: int | None = None) -> NDArray[np.float64]:
    """The sum of squares between classes over that within them, for each column.

    With n rows and K classes, the F statistic is this times (n − K) / (K − 1). For a numeric
    target it is r² / (1 − r²).

    Parameters
    ----------
    X : array, sparse matrix or DataFrame of shape (n_samples, n_features)
        Missing cells are left out. Categories get the numbers that best predict the target.
    y : array-like of shape (n_samples,)
        Class labels, or numbers to predict.
    n_jobs : int, optional
        Threads. By default, the cores this process may use.

    Returns
    -------
    ndarray of shape (n_features,)
        Zero for a constant column, and infinite for one that varies only between classes.

    Examples
    --------
    >>> from spinsift.selection import f_ratio
    >>> f_ratio([[0, 1], [2, 3], [4, 1], [6, 3]], ["a", "a", "b", "b"])
    array([4., 0.])
    """
    return _separation(X, y, None, n_jobs)[1]


def mutual_information(
    X: Any,
    y: Any,
    *,
    discretize: str | None = "quantile",
    guard: bool = False,
    n_jobs: int | None = None,
) -> NDArray[np.float64]:
    """The mutual information of each column with the target, in bits.

    Parameters
    ----------
    X : array, sparse matrix or DataFrame of shape (n_samples, n_features)
        Missing is a level like any other.
    y : array-like of shape (n_samples,)
        Class labels, or numbers, which are cut into five quantile bins.
    discretize : "quantile" or None, default="quantile"
        ``"quantile"`` cuts numbers into five bins and pools rare categories. None makes each
        distinct value a level.
    guard : bool, default=False
        Take off the information that chance alone would show, and score identifiers zero, as
        :class:`MRMRSelector` does.
    n_jobs : int, optional
        Threads. By default, the cores this process may use.

    Returns
    -------
    ndarray of shape (n_features,)

    Examples
    --------
    >>> from spinsift.selection import mutual_information
    >>> mutual_information([["x", 1], ["x", 3], ["y", 1], ["y", 3]], ["a", "a", "b", "b"])
    array([1., 0.])
    """
    table = encode_table(X)
    target = encode_target(y, table.n_rows)
    with Run("Mutual information", n_jobs=n_jobs, progress=False) as run:
        return _core.column_information(table, target, Measuring.of(table, discretize, guard), run)


def _separation(
    X: Any, y: Any, classes: bool | None, n_jobs: int | None
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    table = encode_table(X)
    target = encode_target(y, table.n_rows, classes=classes)
    with Run("Scores", n_jobs=n_jobs, progress=False) as run, naming_infinities(table, run):
        return _core.column_separation(table, target, run)
