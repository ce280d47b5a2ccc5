"""From the options of ``spinsift select`` to a selector."""

from __future__ import annotations

import inspect
from typing import Any, Self

import click
import numpy as np

from spinsift import selection
from spinsift._checks import check_integer
from spinsift._runtime import Progress, Run
from spinsift.cli._select_problem import Problem
from spinsift.io._header import column_named
from spinsift.selection._base import Selector

_SELECTORS = {
    "wrapper": "WrapperSelector",
    "mrmr": "MRMRSelector",
    "markov-blanket": "MarkovBlanketSelector",
    "svm-rfe": "SVMRFESelector",
}
_INNER_TIME_FOLDS = 5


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
            given["cv"] = problem.folds(
                check_integer("--cv", given.get("cv", _INNER_TIME_FOLDS), 2)
            )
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
