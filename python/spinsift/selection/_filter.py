"""What the filters and SVM-RFE share."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from spinsift._checks import check_choice, check_integer
from spinsift._runtime import Run
from spinsift.selection._base import Selector, resolve_features
from spinsift.selection._table import Table


class Measuring(NamedTuple):
    """How columns are binned and guarded, in the form that ``spinsift._core`` takes."""

    by_quantile: bool
    identifiers: list[int] | None

    @classmethod
    def of(cls, table: Table, discretize: str | None, guard: bool) -> Self:
        """Check the options that mean the same in every filter."""
        if discretize is not None:
            check_choice("discretize, unless None,", discretize, ["quantile"])
        identifiers = table.identifiers() if check_flag("guard", guard) else None
        return cls(discretize is not None, identifiers)

    def reasons(self, useless: list[int]) -> dict[int, str]:
        """Say why the guard holds each of these columns back."""
        identifiers = set(self.identifiers or ())
        return {column: "identifier" if column in identifiers else "constant" for column in useless}


class Filter(Selector):
    """A selector that runs in one call to the core."""

    fixed_features: Any
    n_features_to_select: Any

    def _fixed(self, table: Table) -> list[int]:
        return resolve_features("fixed_features", self.fixed_features, table)

    def _size(self, table: Table, fixed: list[int]) -> int:
        size = count_or_share("n_features_to_select", self.n_features_to_select, table)
        if size > table.n_columns:
            raise ValueError(
                f"n_features_to_select is {size}, but X has only {table.n_columns} feature(s)"
            )
        if size < len(fixed):
            raise ValueError(
                f"n_features_to_select is {size}, but it counts the {len(fixed)} fixed_features"
            )
        return size

    def _finish(self, reasons: dict[int, str], interruption: BaseException | None) -> None:
        """Set the attributes that follow from ``support_``, and then pass on an interruption."""
        self.skipped_ = {at: reason for at, reason in reasons.items() if not self.support_[at]}
        self.stop_reason_ = "finished" if interruption is None else "interrupted"
        if interruption is not None:
            raise interruption


class Eliminator(Filter):
    """A selector that starts from all features and removes some in each round."""

    def _rank(self, rounds: list[list[int]]) -> None:
        self.ranking_ = np.ones(self.n_features_in_, dtype=np.intp)
        ranks = np.repeat(np.arange(len(rounds) + 1, 1, -1), list(map(len, rounds)) or 0)
        self.ranking_[list(itertools.chain.from_iterable(rounds))] = ranks
        self.support_ = self.ranking_ == 1


def count_or_share(name: str, value: Any, table: Table) -> int:
    """Return a number of columns, given as one or as a fraction of the table's."""
    if isinstance(value, float) and 0 < value < 1:
        return max(1, int(value * table.n_columns))
    return check_integer(name, value, 1)


def check_flag(name: str, value: Any) -> bool:
    """Return ``value`` if it is True or False."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


@contextlib.contextmanager
def naming_infinities(table: Table, run: Run) -> Iterator[None]:
    """Give the core's refusal of an infinity the column's name, with no pass spent to find one."""
    try:
        yield
    except ValueError as error:
        if "holds infinity" in str(error):
            try:
                table.survey(run)
            except ValueError as named:
                raise named from None
        raise
