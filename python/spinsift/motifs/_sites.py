"""Sites as NumPy columns, which become a DataFrame only when one is asked for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd

    from spinsift._core import _SiteColumns
    from spinsift.motifs._sequences import Sequences


class Levels(NamedTuple):
    """A column of text, as its distinct values and each row's index into them."""

    values: list[str]
    codes: NDArray[np.int64]


Column: TypeAlias = Levels | NDArray[Any]


@dataclass(frozen=True, eq=False, slots=True)
class SiteTable:
    """The sites of one motif. ``letters`` holds byte strings, read along each site's strand."""

    sequence: NDArray[np.int64]
    name: Levels
    start: NDArray[np.int64]
    end: NDArray[np.int64]
    reverse: NDArray[np.bool_]
    score: NDArray[np.float64]
    letters: NDArray[np.bytes_]
    pvalue: NDArray[np.float64] | None = None

    @classmethod
    def from_core(
        cls,
        columns: _SiteColumns,
        sequences: Sequences,
        width: int,
        pvalue: NDArray[np.float64] | None = None,
    ) -> Self:
        """Name the sites that the core found in ``sequences``."""
        sequence, start, end, reverse, score, letters = columns
        is_new = np.diff(sequence, prepend=-1) != 0
        names = Levels(sequences.names_of(sequence[is_new].tolist()), np.cumsum(is_new) - 1)
        return cls(sequence, names, start, end, reverse, score, letters.view(f"S{width}"), pvalue)

    def __len__(self) -> int:
        return len(self.sequence)

    def columns(self) -> dict[str, Column]:
        """Return the public columns in order."""
        columns: dict[str, Column] = {
            "sequence": self.sequence,
            "name": self.name,
            "start": self.start,
            "end": self.end,
            "strand": Levels(["+", "-"], self.reverse.astype(np.int64)),
            "score": self.score,
            "text": Levels([site.decode() for site in self.letters.tolist()], np.arange(len(self))),
        }
        return columns if self.pvalue is None else columns | {"pvalue": self.pvalue}


def site_columns(
    tables: Sequence[SiteTable], motifs: Sequence[str] | None = None
) -> dict[str, Column]:
    """Return the sites of all the tables as new columns, led by their motifs' names if given."""
    parts = [table.columns() for table in tables or [NO_SITES]]
    columns = {label: _joined([part[label] for part in parts]) for label in parts[0]}
    if motifs is None:
        return columns
    codes = np.repeat(np.arange(len(tables)), np.array([len(table) for table in tables], int))
    return {"motif": Levels(list(motifs), codes), **columns}


def site_frame(tables: Sequence[SiteTable], motifs: Sequence[str] | None = None) -> pd.DataFrame:
    """Return `site_columns` as a DataFrame."""
    import pandas as pd

    text = pd.StringDtype(na_value=np.nan)

    def series(column: Column) -> Any:
        if isinstance(column, Levels):
            return pd.array(column.values, dtype=text).take(column.codes)
        return column

    columns = site_columns(tables, motifs)
    return pd.DataFrame({label: series(column) for label, column in columns.items()}, copy=False)


def _joined(parts: list[Any]) -> Column:
    if not isinstance(parts[0], Levels):
        return np.concatenate(parts)
    values: list[str] = []
    codes = []
    for part in parts:
        codes.append(part.codes + len(values))
        values += part.values
    return Levels(values, np.concatenate(codes))


NO_SITES = SiteTable(
    sequence=np.empty(0, np.int64),
    name=Levels([], np.empty(0, np.int64)),
    start=np.empty(0, np.int64),
    end=np.empty(0, np.int64),
    reverse=np.empty(0, np.bool_),
    score=np.empty(0, np.float64),
    letters=np.empty(0, "S1"),
)
