"""Scoring any scikit-learn estimator by fitting it anew on each fold."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone

from spinsift.selection._base import take_columns
from spinsift.selection._folds import Folds, Rows
from spinsift.selection._scoring import METRICS, Scoring, is_built_in, score_predictions
from spinsift.selection._table import Target, is_frame, is_pandas
from spinsift.selection._workers import Workers

#: For a built-in metric, a model's outputs on the test rows; for any other, its score there.
Trial: TypeAlias = NDArray[np.float64] | float

#: Estimators from here give a frame of floats and its array the same results.
_BLIND_TO_FRAMES = tuple(
    f"sklearn.{module}"
    for module in ("discriminant_analysis", "linear_model", "naive_bayes", "svm", "tree")
)


@dataclass(frozen=True)
class Validation:
    """A table, its folds and a metric. ``fit_params`` with a value for each row follow the rows."""

    X: Any
    target: Target
    folds: Folds
    scoring: Scoring
    fit_params: Mapping[str, Any] = field(default_factory=dict)

    def splits(self, rows: Rows | None = None) -> Iterator[tuple[Rows, Rows]]:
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

    def labels(self, rows: Rows) -> NDArray[Any]:
        """The target as the user gave it."""
        values = self.target.values[rows]
        return values if self.target.classes is None else self.target.classes[values]

    def trial(self, estimator: Any, X: Any, train: Rows, test: Rows) -> Trial:
        """Fit a clone on some rows of ``X``, the table or part of it, and try it on others."""
        params = {name: self._on_rows(value, train) for name, value in self.fit_params.items()}
        model = clone(estimator)
        model.fit(take_rows(X, train), self.labels(train), **params)
        if is_built_in(self.scoring):
            return self._outputs(model, take_rows(X, test))
        from sklearn.metrics import get_scorer

        return float(get_scorer(self.scoring)(model, take_rows(X, test), self.labels(test)))

    def fold_scores(self, trials: Sequence[Any], tests: Sequence[Rows]) -> list[float]:
        """The score of each fold that has one; under leave-one-out, one from pooled outputs."""
        if not is_built_in(self.scoring):
            return list(trials)
        if not trials or any(np.isnan(outputs).any() for outputs in trials):
            return []
        if self.folds is None:
            trials, tests = [np.concatenate(trials)], [np.concatenate(tests)]
        truths = (Target(self.target.values[test], self.target.classes) for test in tests)
        scores = map(score_predictions, [str(self.scoring)] * len(tests), truths, trials)
        return [score for score in scores if not np.isnan(score)]

    def score(self, estimator: Any, columns: Sequence[int], rows: Rows | None = None) -> float:
        """The cross-validated score of an estimator on some columns."""
        X = take_columns(self.X, np.sort(np.asarray(columns, np.intp)))
        trials: list[Trial] = []
        tests: list[Rows] = []
        for train, test in self.splits(rows):
            # The first fit has checked the estimator's parameters.
            with config_context(skip_parameter_validation=True if trials else None):
                trials.append(self.trial(estimator, X, train, test))
            tests.append(test)
        return mean(self.fold_scores(trials, tests))

    def _on_rows(self, value: Any, rows: Rows) -> Any:
        is_per_row = np.ndim(value) > 0 and len(value) == len(self.target.values)
        return np.asarray(value)[rows] if is_per_row else value

    def _outputs(self, model: Any, X: Any) -> NDArray[np.float64]:
        """A number for each row, or a row with a value for each class of the whole table."""
        kind, classes = METRICS[str(self.scoring)], self.target.classes
        if classes is None:
            return np.asarray(model.predict(X), np.float64).reshape(-1)
        if kind == "classes":
            return (np.asarray(model.predict(X)).reshape(-1, 1) == classes).astype(np.float64)
        if self.scoring == "roc_auc" and len(classes) == 2 and hasattr(model, "decision_function"):
            return np.multiply.outer(model.decision_function(X), [-1.0, 1.0])
        # A training fold may lack a rare class.
        outputs = np.zeros((X.shape[0], len(classes)))
        outputs[:, (model.classes_.reshape(-1, 1) == classes).argmax(1)] = model.predict_proba(X)
        return outputs


class Refitter:
    """Scores batches of subsets on joblib's workers. Use it as a context manager."""

    def __init__(self, estimator: Any, validation: Validation, n_jobs: int | None) -> None:
        self.workers = Workers((estimator, _simplified(estimator, validation)), n_jobs)

    def __enter__(self) -> Refitter:
        self.workers.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self.workers.__exit__(*exception)

    def score(self, subsets: Sequence[Sequence[int]], rows: Rows | None = None) -> list[float]:
        """The score of each list of columns."""
        # The subsets of a batch cost about the same, so one task a worker is balanced.
        count = min(len(subsets), self.workers.count)
        bounds = [len(subsets) * task // count for task in range(count + 1)]
        shares = [(subsets[bounds[task] : bounds[task + 1]], rows) for task in range(count)]
        return [score for scores in self.workers.map(_score_share, shares) for score in scores]


def scoring_name(scoring: Scoring) -> str:
    """A metric's name, for people to read."""
    return scoring if isinstance(scoring, str) else getattr(scoring, "__name__", repr(scoring))


def mean(scores: Sequence[float]) -> float:
    """The mean, or NaN if there are none."""
    return float(np.mean(scores)) if len(scores) else float("nan")


def take_rows(X: Any, rows: Rows) -> Any:
    """Some rows of an array, a sparse matrix or a DataFrame, in the same kind of container."""
    if isinstance(X, np.ndarray):
        return X[rows]
    if sparse.issparse(X):
        return X.tocsr()[rows]
    if is_pandas(X):
        return X.take(rows)
    import narwhals as nw

    return nw.from_native(X, eager_only=True)[rows, :].to_native()


def _score_share(
    data: tuple[Any, Validation], share: tuple[Sequence[Sequence[int]], Rows | None]
) -> list[float]:
    (estimator, validation), (subsets, rows) = data, share
    return [validation.score(estimator, columns, rows) for columns in subsets]


def _simplified(estimator: Any, validation: Validation) -> Validation:
    """Put an array in a frame's place if nothing can tell: checking a frame takes a millisecond."""
    X = validation.X
    if not (is_frame(X) and isinstance(validation.scoring, str)):
        return validation
    if not type(estimator).__module__.startswith(_BLIND_TO_FRAMES):
        return validation
    if any(hasattr(value, "fit") for value in estimator.get_params(deep=False).values()):
        return validation
    kinds = {str(dtype).lower() for dtype in getattr(X, "dtypes", ["unknown"])}
    if not ("float64" in kinds and kinds <= {"float64", "int64"}):
        return validation
    return replace(validation, X=np.asarray(X.to_numpy(), np.float64))
