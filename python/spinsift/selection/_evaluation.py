"""How subsets are to be scored: ``estimator``, ``cv`` and ``scoring``, checked and settled."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import get_tags

from spinsift._checks import check_choice
from spinsift.selection._estimators import KNN, LDA, QDA, Linear, Model, NativeEstimator
from spinsift.selection._folds import Folds, resolve_folds
from spinsift.selection._lookalikes import native_twin
from spinsift.selection._scoring import (
    METRICS,
    Scoring,
    is_built_in,
    positive_class,
    resolve_scoring,
)
from spinsift.selection._table import Table, Target

_NAMED: dict[str, type[NativeEstimator]] = {"1nn": KNN, "lda": LDA, "qda": QDA, "linear": Linear}
_DEFAULT_FOLDS = 5


@dataclass(frozen=True)
class NativeCriterion:
    """A criterion in the form that ``spinsift._core`` takes. A feature is a list of columns."""

    table: Table
    target: Target
    features: Sequence[Sequence[int]]
    model: Model
    folds: Folds
    metric: str
    positive: int


@dataclass(frozen=True)
class Evaluation:
    """The estimators to try (several for ``"auto"``), with their folds and metric."""

    table: Table
    target: Target
    estimators: list[Any]
    folds: Folds
    scoring: Scoring

    def native(self, estimator: Any, features: Sequence[Sequence[int]]) -> NativeCriterion | None:
        """The core's criterion for one of the estimators, or None if Python must refit it."""
        if not isinstance(estimator, NativeEstimator):
            estimator = native_twin(estimator, self.table, self.target, self.folds, features)
        if estimator is None or not is_built_in(self.scoring):
            return None
        positive = positive_class(self.target.classes)
        model, metric = estimator.model(), str(self.scoring)
        return NativeCriterion(
            self.table, self.target, features, model, self.folds, metric, positive
        )


def is_native(estimator: object) -> bool:
    """Whether ``estimator`` names or is one of spinsift's own."""
    return isinstance(estimator, str | NativeEstimator)


def wants_classes(estimator: Any, scoring: Scoring | None) -> bool | None:
    """Whether these need classes or numbers as their target; None if either will do."""
    if isinstance(estimator, str):
        if check_choice("estimator", estimator, ["auto", *_NAMED]) != "auto":
            return estimator != "linear"
    elif isinstance(estimator, type) or not hasattr(estimator, "fit"):
        raise TypeError(f"estimator must be a name or a scikit-learn estimator, not {estimator!r}")
    elif hasattr(estimator, "__sklearn_tags__"):
        kind = get_tags(estimator).estimator_type
        if kind in ("classifier", "regressor"):
            return kind == "classifier"
    return METRICS[str(scoring)] != "numbers" if is_built_in(scoring) else None


def plan_evaluation(
    X: Any,
    table: Table,
    target: Target,
    *,
    estimator: Any,
    cv: Any,
    scoring: Scoring | None,
    standardize: bool = True,
    groups: ArrayLike | None = None,
    seed: int = 0,
    smooth: bool = False,
) -> Evaluation:
    """Settle every ``"auto"`` and None. ``smooth`` asks for the bagged search's defaults."""
    if not isinstance(standardize, bool | np.bool_):
        raise TypeError(f"standardize must be True or False, not {standardize!r}")
    has_probabilities = is_native(estimator) or hasattr(estimator, "predict_proba")
    scoring = resolve_scoring(scoring, target, smooth=smooth and has_probabilities)
    if isinstance(cv, str) and cv == "auto":
        cv = _default_cv(is_native(estimator) and is_built_in(scoring), groups, table.n_rows)
    folds = resolve_folds(cv, X, target, groups=groups, seed=seed)
    estimators = [estimator]
    if is_native(estimator):
        balanced = smooth and str(scoring).startswith(("neg_balanced", "balanced"))
        estimators = [
            native.settled(smooth=smooth, balanced=balanced, standardize=bool(standardize))
            for native in _natives(estimator, target)
        ]
    return Evaluation(table, target, estimators, folds, scoring)


def _natives(estimator: str | NativeEstimator, target: Target) -> list[NativeEstimator]:
    if isinstance(estimator, NativeEstimator):
        return [estimator]
    if estimator != "auto":
        return [_NAMED[estimator]()]
    kinds = [Linear] if target.classes is None else [LDA, QDA, KNN]
    return [kind(robust=True) for kind in kinds]


def _default_cv(is_cheap: bool, groups: ArrayLike | None, n_rows: int) -> str | int:
    if groups is not None:
        count = len(set(np.asarray(groups).ravel().tolist()))
        return "loo" if count <= _DEFAULT_FOLDS else _DEFAULT_FOLDS
    return "loo" if is_cheap or n_rows <= _DEFAULT_FOLDS else _DEFAULT_FOLDS
