"""From a table's columns to the features that a search moves."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from spinsift.selection._base import resolve_features
from spinsift.selection._table import Table


@dataclass(frozen=True)
class Features:
    """The groups of columns that a search chooses from, numbered by their first column.

    ``passengers`` are groups that were fixed but hold only constants: they are part of every
    answer and are never scored. ``set_aside`` gives the reason why other columns are in no group.
    """

    groups: list[list[int]]
    fixed: list[int]
    initial: list[int] | None
    passengers: list[list[int]]
    set_aside: dict[int, str]

    @classmethod
    def resolve(
        cls, table: Table, unusable: dict[int, str], *, fixed: Any, initial: Any, groups: Any
    ) -> Self:
        """Apply a selector's arguments. Naming one column of a group names the group."""
        fixed_columns = set(resolve_features("fixed_features", fixed, table))
        initial_columns = set(resolve_features("initial_features", initial, table))
        barred = {at for at, why in unusable.items() if why == "identifier"} - fixed_columns
        constant = {at for at, why in unusable.items() if why == "constant"}
        searched, passengers = _partition(groups, table), []
        if unusable:
            allowed = [[at for at in group if at not in barred] for group in searched]
            searched = [group for group in allowed if not constant.issuperset(group)]
            idle = [group for group in allowed if constant.issuperset(group)]
            passengers = [group for group in idle if fixed_columns.intersection(group)]
        if not searched:
            raise ValueError("X has no usable column: each is constant or an identifier")
        kept = {at for group in searched + passengers for at in group} if unusable else set()
        return cls(
            searched,
            _holding(searched, fixed_columns),
            _holding(searched, initial_columns) or None,
            passengers,
            {at: why for at, why in unusable.items() if at not in kept},
        )

    def columns(self, features: Iterable[int]) -> list[int]:
        """The columns of an answer made of these features, in order."""
        groups = self.groups
        columns = [at for feature in features for at in groups[feature]]
        return sorted(columns + [at for group in self.passengers for at in group])


def _partition(groups: Any, table: Table) -> list[list[int]]:
    """The given groups, and a group of one for each other column."""
    if groups is None:
        return [[column] for column in range(table.n_columns)]
    if isinstance(groups, str) or not isinstance(groups, Iterable):
        raise TypeError(f"feature_groups must be a list of lists of columns, not {groups!r}")
    partition: list[list[int]] = []
    seen: set[int] = set()
    for group in groups.values() if isinstance(groups, Mapping) else groups:
        columns = resolve_features("feature_groups", group, table)
        if not columns:
            raise ValueError("feature_groups has an empty group")
        for column in seen.intersection(columns):
            raise ValueError(f"feature_groups has column {table.name(column)} in two groups")
        seen.update(columns)
        partition.append(sorted(columns))
    return sorted(partition + [[at] for at in range(table.n_columns) if at not in seen])


def _holding(groups: list[list[int]], columns: set[int]) -> list[int]:
    if not columns:
        return []
    return [feature for feature, group in enumerate(groups) if columns.intersection(group)]
