"""One fold of an assessment: selecting on its training rows, and predicting the others."""

from __future__ import annotations

import contextlib
import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.utils.validation import has_fit_parameter

from spinsift import _core
from spinsift._runtime import Run
from spinsift.selection._base import Selector, take_columns, take_rows
from spinsift.selection._evaluation import plan_evaluation
from spinsift.selection._folds import Rows
from spinsift.selection._refit import Split, Trial, Validation, scoring_name
from spinsift.selection._table import as_tabular, encode_table, encode_target

#: Where columns come from: a position in X, or the name that a transformer gave to a new one.
Origins = list[int | str]


@dataclass(frozen=True)
class Fold:
    """The columns that a fold's selection was offered and chose, and its trials on ``test``."""

    test: Rows
    offered: Origins
    chosen: Origins
    selected: Trial
    all_features: Trial
    baseline: Trial


@dataclass(frozen=True)
class _Columns:
    """The training and the test rows of a fold, on their way through a pipeline."""

    train: Any
    test: Any
    origins: Origins

    def keeping(self, mask: Any) -> Self:
        kept = np.flatnonzero(mask)
        if len(kept) == len(self.origins):
            return self
        origins = [self.origins[at] for at in kept.tolist()]
        return type(self)(take_columns(self.train, kept), take_columns(self.test, kept), origins)


@dataclass(frozen=True)
class Nesting:
    """What every fold needs. With no ``estimator``, each fold's last selector supplies one.

    ``steps`` are selectors and transformers. ``unusable`` are the positions of X's constants and
    identifiers, and ``names`` its column labels.
    """

    validation: Validation
    steps: list[Any]
    estimator: Any
    groups: NDArray[Any] | None
    unusable: set[int]
    names: Any

    def run_fold(self, split: Split) -> Fold:
        """Select and fit on the training rows, and try the result on the test rows."""
        X, (train, test) = self.validation.X, split
        columns = _Columns(take_rows(X, train), take_rows(X, test), list(range(X.shape[1])))
        places = [at for at, step in enumerate(self.steps) if is_selector(step)]
        first, last = places[0], places[-1]
        for step in self.steps[:first]:
            columns = self._through(clone(step), columns, train)
        selected = unselected = columns
        fitted = [clone(step) for step in self.steps[first:]]
        for at, step in enumerate(fitted, first):
            if is_selector(step):
                unselected = unselected.keeping(
                    [o not in self.unusable for o in unselected.origins]
                )
            else:
                unselected = self._through(clone(step), unselected, train)
            selected = self._through(step, selected, train)
            if at == last:
                chosen = selected.origins
        estimator = self.estimator
        if estimator is None:
            estimator = getattr(fitted[last - first], "estimator_", "auto")
        if isinstance(estimator, str):
            estimator = self._native(estimator, selected if chosen else unselected, train)
        baseline: Trial = math.nan
        # A user's scorer may look for something in the model that a dummy does not have.
        with contextlib.suppress(AttributeError):
            baseline = self._trial(None, _Columns(columns.train, columns.test, []), split)
        on_selected, on_all = (self._trial(estimator, it, split) for it in (selected, unselected))
        return Fold(test, columns.origins, chosen, on_selected, on_all, baseline)

    def _through(self, step: Any, columns: _Columns, train: Rows) -> _Columns:
        """Fit a step on the training rows, and pass all rows through it."""
        if not columns.origins:
            return columns
        y: Any = self.validation.labels(train)
        if not is_selector(step):
            fit = getattr(step, "fit_transform", lambda X, y: step.fit(X, y).transform(X))
            parts = as_tabular(fit(columns.train, y)), as_tabular(step.transform(columns.test))
            return _Columns(*parts, self._origins_out(step, columns.origins, parts[0].shape[1]))
        if isinstance(step, Selector) and self.validation.classes is not None:
            y = pd.Categorical(y)  # a fold's many labels may look like numbers
        if self.groups is not None and has_fit_parameter(step, "groups"):
            step.fit(columns.train, y, groups=self.groups[train])
        else:
            step.fit(columns.train, y)
        return columns.keeping(step.get_support())

    def _origins_out(self, step: Any, origins: Origins, width: int) -> Origins:
        """A column that comes out of a transformer under its own name is the same column."""
        names = list(getattr(step, "feature_names_in_", map(self._name, origins)))
        try:
            names_out = step.get_feature_names_out(names)
        except AttributeError:
            stem = type(step).__name__.lower()
            return origins if width == len(origins) else [f"{stem}{at}" for at in range(width)]
        known = dict(zip(names, origins, strict=True))
        return [known.get(name, str(name)) for name in names_out]

    def _name(self, origin: int | str) -> str:
        if isinstance(origin, str):
            return origin
        return f"x{origin}" if self.names is None else str(self.names[origin])

    def _trial(self, estimator: Any, columns: _Columns, split: Split) -> Trial:
        model = estimator if columns.origins else _uninformed(self.validation)
        return self.validation.trial(model, columns.train, columns.test, split)

    def _native(self, name: str, columns: _Columns, train: Rows) -> Any:
        """The estimator that a name stands for; for ``"auto"``, the best on the training rows."""
        X, validation = columns.train, self.validation
        table = encode_table(X)
        classes = validation.classes is not None
        target = encode_target(validation.labels(train), table.n_rows, classes=classes)
        groups = None if self.groups is None else self.groups[train]
        settings: dict[str, Any] = {"estimator": name, "cv": "auto", "scoring": None}
        evaluation = plan_evaluation(
            X, table, target, **settings, groups=groups, smooth=name == "auto"
        )
        if len(evaluation.estimators) == 1:
            return evaluation.estimators[0]
        features = [[column] for column in range(table.n_columns)]
        run = Run("", progress=False)
        criteria = [evaluation.native(estimator, features) for estimator in evaluation.estimators]
        scores = [_core.score_all_features(each, run)[0] for each in criteria if each]
        return evaluation.estimators[int(np.argmax(np.nan_to_num(scores, nan=-np.inf)))]


def is_selector(step: Any) -> bool:
    """Whether a step keeps some columns and drops the others."""
    return not isinstance(step, type) and hasattr(step, "fit") and hasattr(step, "get_support")


def _uninformed(validation: Validation) -> Any:
    """The best prediction that looks at no column."""
    metric = scoring_name(validation.scoring)
    if validation.classes is None:
        return DummyRegressor(strategy="median" if "absolute" in metric else "mean")
    is_flat = metric.startswith(("neg_balanced", "roc_auc"))
    return DummyClassifier(strategy="uniform" if is_flat else "prior", random_state=0)
