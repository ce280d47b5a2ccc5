"""From the options of ``spinsift select`` to a table, folds and a selector."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import click
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.model_selection import TimeSeriesSplit

from spinsift import selection
from spinsift._checks import check_integer
from spinsift._runtime import Progress, Run
from spinsift.io._header import column_named
from spinsift.io._table import read_table
from spinsift.selection._base import Selector
from spinsift.selection._table import encode_target

_SELECTORS = {
    "wrapper": "WrapperSelector",
    "mrmr": "MRMRSelector",
    "markov-blanket": "MarkovBlanketSelector",
    "svm-rfe": "SVMRFESelector",
}
_INNER_TIME_FOLDS = 5


@dataclass(frozen=True)
class Problem:
    """A table cut into candidates, a target, and what holds its rows together in folds."""

    table: pd.DataFrame
    X: pd.DataFrame
    y: pd.Series
    n_classes: int
    groups: NDArray[Any] | None
    is_timed: bool

    @classmethod
    def read(
        cls,
        file: str,
        reading: dict[str, Any],
        running: dict[str, Any],
        *,
        task: str | None,
        groups: str | None,
        time: str | None,
        time_order: bool,
    ) -> Self:
        if (groups is not None) + (time is not None) + time_order > 1:
            raise ValueError("give only one of --groups, --time and --time-order")
        table = read_table(file, **reading, n_jobs=running["n_jobs"], progress=running["progress"])
        X = table.drop(columns=table.attrs["target"])
        y = table[table.attrs["target"]]
        together = np.arange(len(X)) if time_order else None
        if name := groups or time:
            column = X.pop(X.columns[column_named(name, list(X))])
            if column.hasnans:
                raise ValueError(f"{column.name!r} is missing in {column.isna().sum()} row(s)")
            if time and column.dtype.kind not in "iufM":
                raise ValueError(f"--time needs dates or numbers, not {column.iloc[0]!r}")
            together = column.to_numpy()
        if X.shape[1] == 0:
            raise ValueError(f"{file} has no column left to choose from")
        classes = None if task is None else task == "classification"
        y = y.astype("category") if classes else y
        n_classes = encode_target(y, len(y), classes=classes).n_classes
        return cls(table, X, y, n_classes, together, bool(time or time_order))

    def fit(self, selector: Selector) -> None:
        grouped = isinstance(selector, selection.WrapperSelector)
        selector.fit(self.X, self.y, **({"groups": self.groups} if grouped else {}))

    def assess(
        self, selector: Selector, folds: int, model: dict[str, Any], running: dict[str, Any]
    ) -> selection.Assessment:
        result = selection.assess(
            clone(selector).set_params(n_jobs=None),  # assess shares out the threads
            self.X,
            self.y,
            cv=_LaterRows(folds) if self.is_timed else folds,
            groups=self.groups,
            **({} if isinstance(selector, selection.WrapperSelector) else self.judge(model)),
            **running,
        )
        if np.isnan(result.score):
            raise ValueError(f"the folds have too few rows for {result.metric}; try fewer --folds")
        return result

    def judge(self, model: dict[str, Any]) -> dict[str, Any]:
        """The estimator and scoring, with "auto" settled where the target is a number."""
        if model["estimator"] == "auto" and not self.n_classes:
            return model | {"estimator": "linear"}
        return model


def make_selector(
    method: str,
    problem: Problem,
    model: dict[str, Any],
    running: dict[str, Any],
    options: dict[str, Any],
) -> Selector:
    """Return the selector for a method, refusing the options that it has no use for."""
    given = {name: value for name, value in options.items() if value not in (None, ())}
    if "fixed_features" in given:
        names = list(problem.X)
        given["fixed_features"] = [names[column_named(n, names)] for n in given["fixed_features"]]
    if given.get("cv", "").isdecimal():
        given["cv"] = int(given["cv"])
    if method == "wrapper":
        given |= problem.judge(model)
        if problem.is_timed:
            given["cv"] = _LaterRows(check_integer("--cv", given.get("cv", _INNER_TIME_FOLDS), 2))
    if method == "svm-rfe":
        given["standardize"] = True  # a file's columns come in any units
    if method in _SELECTORS:
        kind = getattr(selection, _SELECTORS[method])
    else:
        kind, given["method"] = _BestAlone, method
    accepted = inspect.signature(kind).parameters
    for option in click.get_current_context().command.params:
        if option.name in given.keys() - accepted.keys():
            raise ValueError(f"{option.opts[-1]} does not apply to --method {method}")
    if method not in ("wrapper", "mrmr") and "n_features_to_select" not in given:
        raise ValueError(f"--method {method} needs --features, the number of columns to choose")
    return kind(**given, **{name: value for name, value in running.items() if name in accepted})


@dataclass(frozen=True)
class _LaterRows:
    """Folds that train on the past. The groups are times, and one time is never split."""

    count: int

    def split(self, X: Any, y: Any, groups: Any) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
        times, rank = np.unique(groups, return_inverse=True)
        if len(times) < 3:
            raise ValueError(f"folds in time order need 3 distinct times, not {len(times)}")
        for _, test in TimeSeriesSplit(min(self.count, len(times) - 1)).split(times):
            is_past = rank < test[0]
            yield np.flatnonzero(is_past), np.flatnonzero(~is_past & (rank <= test[-1]))


class _BestAlone(Selector):
    """The columns that score highest one at a time. ``SelectKBest`` refuses text and gaps."""

    def __init__(
        self,
        method: str,
        n_features_to_select: int,
        n_jobs: int | None = None,
        progress: Progress = True,
    ) -> None:
        self.method = method
        self.n_features_to_select = n_features_to_select
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Any, y: Any) -> Self:
        table, _ = self._encode(X, y)
        self.skipped_ = table.set_aside(Run("", n_jobs=self.n_jobs, progress=False))
        usable = table.n_columns - len(self.skipped_)
        count = check_integer("--features", self.n_features_to_select, 1, usable)
        score = {"fisher": "fisher_score"}.get(self.method, self.method.replace("-", "_"))
        scores = getattr(selection, score)(X, y, n_jobs=self.n_jobs)
        scores[list(self.skipped_)] = np.nan
        self.order_ = np.argsort(-scores, kind="stable")[:count]
        self.scores_ = scores[self.order_]
        self.support_ = np.isin(np.arange(table.n_columns), self.order_)
        return self
