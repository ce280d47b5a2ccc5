"""The cross-validated score of one subset of features."""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spinsift import _core
from spinsift._runtime import Progress, RandomState, Run
from spinsift.selection._base import resolve_features, take_columns
from spinsift.selection._evaluation import Evaluation, plan_evaluation, wants_classes
from spinsift.selection._filter import naming_infinities
from spinsift.selection._scoring import Scoring
from spinsift.selection._table import as_tabular, encode_table, encode_target, is_frame, outline


def subset_score(
    X: Any,
    y: ArrayLike,
    features: Any,
    *,
    estimator: Any,
    cv: Any = "loo",
    scoring: Scoring | None = "accuracy",
    standardize: bool = True,
    groups: ArrayLike | None = None,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    progress: Progress = True,
) -> float:
    """Score an estimator on some columns by cross-validation, as a search would.

    The score of columns that were chosen on the same rows is too high. For what to expect on new
    rows, use :func:`assess`.

    Parameters
    ----------
    X : array, sparse matrix or DataFrame of shape (n_samples, n_features)
        The table. Native estimators take strings, categories, dates and missing cells.
    y : array of shape (n_samples,)
        Class labels, or numbers for regression.
    features : list of int or str, or boolean mask
        The columns to use.
    estimator : {"1nn", "lda", "qda", "linear", "auto"} or estimator
        A name, a :class:`KNN`, :class:`LDA`, :class:`QDA` or :class:`Linear`, or any scikit-learn
        estimator. ``"auto"`` gives the best score of the native ones.
    cv : "loo", int, splitter or list of (train, test), default="loo"
        Leave-one-out pools its predictions; other folds are scored one by one and averaged. A
        number of folds shuffles and stratifies.
    scoring : str or callable, default="accuracy"
        A scikit-learn scorer or its name, ``"neg_balanced_brier_score"`` or
        ``"neg_balanced_log_loss"``. Higher is better. For regression the default means ``"r2"``.
    standardize : bool, default=True
        Scale numeric columns to unit variance over all rows. Only for native estimators.
    groups : array of shape (n_samples,), optional
        Rows of one group stay on one side of each fold.
    n_jobs : int, optional
        Threads for a native estimator. None uses the cores that this process may.
    random_state : int, Generator or None, default=0
        Seeds the shuffle when ``cv`` is a number.
    progress : bool or callable, default=True
        Show a bar on a terminal for long work, or call ``progress(done, total)``.

    Returns
    -------
    float
        The score; NaN if the metric is defined in no fold.

    Warns
    -----
    UserWarning
        If LDA, QDA or least squares leaves out a constant or singular column.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> subset_score(X, y, [2, 3], estimator="lda")
    0.96
    """
    X = part = as_tabular(X)
    columns = sorted(resolve_features("features", features, outline(X)))
    if not columns:
        raise ValueError("features is empty: give at least one column")
    if is_frame(X) and len(columns) < X.shape[1]:  # the others may be slow to encode
        part, columns = take_columns(X, np.array(columns)), list(range(len(columns)))
    table = encode_table(part)
    is_default = isinstance(scoring, str) and scoring == "accuracy"
    target = encode_target(y, table.n_rows, classes=wants_classes(estimator, scoring))
    with Run("Scoring", n_jobs=n_jobs, random_state=random_state, progress=progress) as run:
        evaluation = plan_evaluation(
            X,
            table,
            target,
            estimator=estimator,
            cv=cv,
            scoring=None if is_default and target.classes is None else scoring,
            standardize=standardize,
            groups=groups,
            seed=run.seed,
        )
        best = np.nan
        for candidate in evaluation.estimators:
            best = np.fmax(best, _score(part, evaluation, candidate, columns, run))
    return float(best)


def _score(X: Any, evaluation: Evaluation, estimator: Any, columns: list[int], run: Run) -> float:
    criterion = evaluation.native(estimator, [columns])
    if criterion is None:
        from spinsift.selection._refit import Refitter, Validation

        validation = Validation(X, evaluation.target, evaluation.folds, evaluation.scoring)
        with Refitter(estimator, validation, 1) as refitter:
            return refitter.score([columns])[0]
    one_by_one: Any = np.array(columns, np.uintp)[:, None]
    with naming_infinities(evaluation.table, run):
        score, skipped = _core.score_all_features(replace(criterion, features=one_by_one), run)
    if skipped:
        warnings.warn(
            f"{type(estimator).__name__} left out {len(skipped)} constant or singular column(s): "
            f"{evaluation.table.listing([columns[index] for index in skipped])}",
            stacklevel=3,
        )
    return score
