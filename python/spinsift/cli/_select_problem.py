"""From the options of ``spinsift select`` to a table and its folds."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from spinsift import selection
from spinsift.io._header import column_named
from spinsift.io._table import read_table
from spinsift.selection._table import encode_target

if TYPE_CHECKING:
    from spinsift.selection._base import Selector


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
        from sklearn.base import clone

        result = selection.assess(
            clone(selector).set_params(n_jobs=None),  # assess shares out the threads
            self.X,
            self.y,
            cv=self.folds(folds),
            groups=self.groups,
            **({} if isinstance(selector, selection.WrapperSelector) else self.judge(model)),
            **running,
        )
        if np.isnan(result.score):
            raise ValueError(f"the folds have too few rows for {result.metric}; try fewer --folds")
        return result

    def folds(self, count: int) -> int | _LaterRows:
        return _LaterRows(count) if self.is_timed else count

    def judge(self, model: dict[str, Any]) -> dict[str, Any]:
        """The estimator and scoring, with "auto" settled where the target is a number."""
        if model["estimator"] == "auto" and not self.n_classes:
            return model | {"estimator": "linear"}
        return model


@dataclass(frozen=True)
class _LaterRows:
    """Folds that train on the past. The groups are times, and one time is never split."""

    count: int

    def split(self, X: Any, y: Any, groups: Any) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
        from sklearn.model_selection import TimeSeriesSplit

        times, rank = np.unique(groups, return_inverse=True)
        if len(times) < 3:
            raise ValueError(f"folds in time order need 3 distinct times, not {len(times)}")
        for _, test in TimeSeriesSplit(min(self.count, len(times) - 1)).split(times):
            is_past = rank < test[0]
            yield np.flatnonzero(is_past), np.flatnonzero(~is_past & (rank <= test[-1]))
