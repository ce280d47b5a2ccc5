"""Scoring any scikit-learn estimator by fitting it anew on each fold."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import clone

from spinsift.selection._base import take_columns, take_rows
from spinsift.selection._folds import Folds, Rows
from spinsift.selection._scoring import METRICS, Scoring, is_built_in, score_predictions
from spinsift.selection._table import Target, is_pandas
from spinsift.selection._workers import Workers

#: The training rows and the test rows of a fold.
Split: TypeAlias = tuple[Rows, Rows]
#: For a built-in metric, a model's outputs on the test rows; for any other, its score there.
Trial: TypeAlias = NDArray[np.float64] | float

#: With plain parameters, estimators from here see only the numbers in X and the order of labels.
_PLAIN_MODULES = (
    "sklearn.discriminant_analysis",
    "sklearn.ensemble.",
    "sklearn.linear_model.",
    "sklearn.naive_bayes",
    "sklearn.neighbors.",
    "sklearn.svm.",
    "sklearn.tree.",
)
_NUMBER_TYPES = {"bool", "float32", "float64", "int8", "int16", "int32", "int64", "uint8"}


@dataclass(frozen=True)
class Validation:
    """A table, its folds and a metric. ``fit_params`` with a value for each row follow the rows.

    ``is_plain`` and ``keywords``, which go to ``fit`` and ``predict``, are set by :meth:`eased`.
    """

    X: Any
    target: Target
    folds: Folds
    scoring: Scoring
    fit_params: Mapping[str, Any] = field(default_factory=dict)
    is_plain: bool = False
    keywords: Mapping[str, Any] = field(default_factory=dict)

    def eased(self, estimator: Any) -> Self:
        """The same scores for this estimator, with less for scikit-learn to check in each fit."""
        if not (_is_plain(estimator) and isinstance(self.scoring, str)):
            return self
        X = _unframed(self.X)
        is_tree = type(estimator).__module__.startswith("sklearn.tree.")
        may_skip = is_tree and is_built_in(self.scoring) and estimator.criterion != "poisson"
        if may_skip and (singles := _finite_singles(X)) is not None:
            return replace(self, X=singles, is_plain=True, keywords={"check_input": False})
        return replace(self, X=X, is_plain=True)

    def splits(self, rows: Rows | None = None) -> Iterator[Split]:
        """The training and test rows of each fold, among ``rows`` if given."""
        if self.folds is None:
            rows = np.arange(len(self.target.values)) if rows is None else rows
            yield from ((np.delete(rows, at), rows[at : at + 1]) for at in range(len(rows)))
            return
        for train, test in self.folds:
            if rows is not None:
                train, test = train[np.isin(train, rows)], test[np.isin(test, rows)]
            if len(train) and len(test):
                yield train, test

    @cached_property
    def classes(self) -> NDArray[Any] | None:
        """The classes as an estimator sees them: as given, unless codes serve it better."""
        given = self.target.classes
        if given is None:
            return None
        is_unseen = self.is_plain and is_built_in(self.scoring)
        return np.arange(len(given)) if is_unseen or not _are_labels(given) else given

    def labels(self, rows: Rows) -> NDArray[Any]:
        """The target of some rows, as an estimator sees it."""
        values = self.target.values[rows]
        return values if self.classes is None else self.classes[values]

    def trial(self, estimator: Any, X_train: Any, X_test: Any, split: Split) -> Trial:
        """Fit a copy on the training rows of a fold, and try it on the test rows."""
        train, test = split
        params = {name: self._on_rows(value, train) for name, value in self.fit_params.items()}
        model = copy.copy(estimator) if self.is_plain else clone(estimator)
        model.fit(X_train, self.labels(train), **{**self.keywords, **params})
        if is_built_in(self.scoring):
            return self._outputs(model, X_test)
        from sklearn.metrics import get_scorer

        return float(get_scorer(self.scoring)(model, X_test, self.labels(test)))

    def fold_scores(self, trials: Sequence[Any], tests: Sequence[Rows]) -> list[float]:
        """The score of each fold that has one; under leave-one-out, one from pooled outputs."""
        if not is_built_in(self.scoring):
            return list(trials)
        if not trials or any(np.isnan(outputs).any() for outputs in trials):
            return []
        if self.folds is None:
            trials, tests = [np.concatenate(trials)], [np.concatenate(tests)]
        scores = map(self.score_outputs, trials, tests)
        return [score for score in scores if not np.isnan(score)]

    def score_outputs(self, outputs: NDArray[np.float64], rows: Rows) -> float:
        """The built-in metric of a model's outputs on some rows."""
        truth = Target(self.target.values[rows], self.target.classes)
        return score_predictions(str(self.scoring), truth, outputs)

    def score(self, estimator: Any, columns: Sequence[int], rows: Rows | None = None) -> float:
        """The cross-validated score of an estimator on some columns."""
        X = take_columns(self.X, np.sort(np.asarray(columns, np.intp)))
        trials: list[Trial] = []
        tests: list[Rows] = []
        for train, test in self.splits(rows):
            parts = take_rows(X, train), take_rows(X, test)
            # The first fit has checked the estimator's parameters.
            with config_context(skip_parameter_validation=True if trials else None):
                trials.append(self.trial(estimator, *parts, (train, test)))
            tests.append(test)
        return mean(self.fold_scores(trials, tests))

    def _on_rows(self, value: Any, rows: Rows) -> Any:
        is_per_row = np.ndim(value) > 0 and len(value) == len(self.target.values)
        return np.asarray(value)[rows] if is_per_row else value

    def _outputs(self, model: Any, X: Any) -> NDArray[np.float64]:
        """A number for each row, or a row with a value for each class of the whole table."""
        classes = self.classes
        if classes is None:
            return np.asarray(model.predict(X, **self.keywords), np.float64).reshape(-1)
        if METRICS[str(self.scoring)] == "classes":
            predicted = np.asarray(model.predict(X, **self.keywords))
            return (predicted.reshape(-1, 1) == classes).astype(np.float64)
        if self.scoring == "roc_auc" and len(classes) == 2 and hasattr(model, "decision_function"):
            return np.multiply.outer(model.decision_function(X), [-1.0, 1.0])
        # A training fold may lack a rare class.
        outputs = np.zeros((X.shape[0], len(classes)))
        learned = (model.classes_.reshape(-1, 1) == classes).argmax(1)
        outputs[:, learned] = model.predict_proba(X, **self.keywords)
        return outputs


class Refitter(Workers[tuple[Any, Validation]]):
    """Scores batches of subsets on joblib's workers. Use it as a context manager."""

    def __init__(self, estimator: Any, validation: Validation, n_jobs: int | None) -> None:
        super().__init__((clone(estimator), validation.eased(estimator)), n_jobs)

    def score(self, subsets: Sequence[Sequence[int]], rows: Rows | None = None) -> list[float]:
        """The score of each list of columns."""
        # The subsets of a batch cost about the same, so one task a worker is balanced.
        count = min(len(subsets), self.count)
        bounds = [len(subsets) * task // count for task in range(count + 1)]
        shares = [(subsets[bounds[task] : bounds[task + 1]], rows) for task in range(count)]
        return [score for scores in self.map(_score_share, shares) for score in scores]


def scoring_name(scoring: Scoring) -> str:
    """A metric's name, for people to read."""
    return scoring if isinstance(scoring, str) else getattr(scoring, "__name__", repr(scoring))


def mean(scores: Sequence[float]) -> float:
    """The mean, or NaN if there are none."""
    return float(np.mean(scores)) if len(scores) else float("nan")


def _score_share(
    data: tuple[Any, Validation], share: tuple[Sequence[Sequence[int]], Rows | None]
) -> list[float]:
    (estimator, validation), (subsets, rows) = data, share
    return [validation.score(estimator, columns, rows) for columns in subsets]


def _is_plain(estimator: Any) -> bool:
    """Whether it is scikit-learn's own, with parameters that hold no state, column or label.

    A shallow copy of such an estimator, if it is unfitted, is a clone.
    """
    if not type(estimator).__module__.startswith(_PLAIN_MODULES):
        return False
    values = estimator.get_params(deep=False).values()
    return all(isinstance(value, str | int | float | np.number | None) for value in values)


def _unframed(X: Any) -> Any:
    """The array of doubles that scikit-learn would make of a frame, in a millisecond, each time."""
    kinds = {str(dtype).lower() for dtype in X.dtypes} if hasattr(X, "dtypes") else set()
    if "float64" not in kinds or not kinds <= _NUMBER_TYPES:
        return X
    return X.to_numpy(np.float64, na_value=np.nan) if is_pandas(X) else X.to_numpy()


def _finite_singles(X: Any) -> NDArray[np.float32] | None:
    """An array as a tree's own check would pass it on, unless that check has more to do."""
    if not (isinstance(X, np.ndarray) and X.dtype.kind in "biuf"):
        return None
    with np.errstate(over="ignore"):
        singles = X.astype(np.float32, copy=False)
    return singles if np.isfinite(singles).all() else None


def _are_labels(classes: NDArray[Any]) -> bool:
    """Whether scikit-learn takes these as classes: it refuses fractions, dates and mixed types."""
    if classes.dtype.kind == "O":
        return all(isinstance(label, str) for label in classes)
    return classes.dtype.kind in "biuU" or (classes.dtype.kind == "f" and not (classes % 1).any())
