"""The metrics that the core computes, and the choice of one for a target."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spinsift import _core
from spinsift.selection._table import Target

Scoring: TypeAlias = str | Callable[..., float]

#: What each built-in metric reads: predicted classes, a ranking, probabilities or numbers.
METRICS: dict[str, Literal["classes", "ranking", "probabilities", "numbers"]] = {
    "accuracy": "classes",
    "balanced_accuracy": "classes",
    "f1": "classes",
    "f1_macro": "classes",
    "f1_weighted": "classes",
    "roc_auc": "ranking",
    "roc_auc_ovr": "ranking",
    "neg_brier_score": "probabilities",
    "neg_balanced_brier_score": "probabilities",
    "neg_log_loss": "probabilities",
    "neg_balanced_log_loss": "probabilities",
    "r2": "numbers",
    "neg_mean_squared_error": "numbers",
    "neg_root_mean_squared_error": "numbers",
    "neg_mean_absolute_error": "numbers",
}

_IMBALANCE = 5
#: A class with fewer rows is a stray: weighed like the others, its noise would drown their signal.
_FEWEST_WEIGHED_ROWS = 5


def is_built_in(scoring: object) -> bool:
    """Whether the core computes this metric."""
    return isinstance(scoring, str) and scoring in METRICS


def is_imbalanced(target: Target, *, ignore_strays: bool = False) -> bool:
    """Whether the rarest class has under a fifth of the commonest's rows.

    Strays can be ignored only if two other classes are left.
    """
    if target.classes is None:
        return False
    counts = np.bincount(target.values)
    if ignore_strays and len(weighed := counts[counts >= _FEWEST_WEIGHED_ROWS]) > 1:
        counts = weighed
    return bool(_IMBALANCE * counts.min() < counts.max())


def resolve_scoring(scoring: Scoring | None, target: Target, *, smooth: bool = False) -> Scoring:
    """Check ``scoring`` against the target, or choose one. ``smooth`` prefers the Brier score."""
    if scoring is None:
        if target.classes is None:
            return "r2"
        if smooth:
            is_balanced = is_imbalanced(target, ignore_strays=True)
            return "neg_balanced_brier_score" if is_balanced else "neg_brier_score"
        return "balanced_accuracy" if is_imbalanced(target) else "accuracy"
    if callable(scoring):
        if inspect.isfunction(scoring) and str(scoring.__module__).startswith("sklearn.metrics."):
            raise TypeError(
                f"scoring must be a scorer, and {scoring.__name__} is a metric: "
                f"pass make_scorer({scoring.__name__})"
            )
        return scoring
    if not isinstance(scoring, str):
        raise TypeError(f"scoring must be a metric's name or a scorer, not {scoring!r}")
    if scoring not in METRICS:
        from sklearn.metrics import get_scorer_names

        if scoring not in get_scorer_names():
            raise ValueError(
                f"scoring must be one of {', '.join(map(repr, METRICS))} or another of "
                f"scikit-learn's scorers, not {scoring!r}"
            )
    elif (METRICS[scoring] == "numbers") != (target.classes is None):
        needed = "classes" if target.classes is None else "numbers"
        raise ValueError(f"scoring={scoring!r} needs an estimator and a y of {needed}")
    elif scoring == "f1" and target.n_classes > 2:
        raise ValueError(
            f"scoring='f1' needs 2 classes, and y has {target.n_classes}: use 'f1_macro'"
        )
    return scoring


def positive_class(classes: NDArray[Any] | None) -> int:
    """The index of the class that ``"f1"`` is about: the label 1, or else the last."""
    labels = [] if classes is None else classes.tolist()
    return labels.index(1) if 1 in labels else max(len(labels) - 1, 0)


def score_predictions(scoring: str, truth: Target, predictions: ArrayLike) -> float:
    """Compute a built-in metric on one set of rows, in which some classes may be absent.

    ``predictions`` has a number for each row of a numeric target. For classes it is either an
    index into ``truth.classes`` for each row, or a row of probabilities for each (for AUC, any
    values that rank).
    """
    values = np.asarray(predictions)
    if truth.classes is not None and values.ndim == 1:
        values = values[:, None] == np.arange(truth.n_classes)
    values = np.ascontiguousarray(values.reshape(len(truth.values), -1), np.float64)
    return _core.score_predictions(scoring, positive_class(truth.classes), truth, values)
