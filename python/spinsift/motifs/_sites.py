"""Sites as NumPy columns, which become a DataFrame only when one is asked for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from spinsift import _core
from spinsift._strings import Strings, text_array

if TYPE_CHECKING:
    import pandas as pd

    from spinsift._core import _SiteColumns
    from spinsift.motifs._sequences import Sequences


class Levels(NamedTuple):
    """A column of text, as some values and each row's index into them."""

    values: list[str] | Strings
    codes: NDArray[np.int64]


Column: TypeAlias = Levels | NDArray[Any]


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class SiteTable:
    """The sites of one motif, or of one after another. ``text`` is read along each one's strand."""

    sequence: NDArray[np.int64]
    name: Levels
    start: NDArray[np.int64]
    end: NDArray[np.int64]
    reverse: NDArray[np.bool_]
    score: NDArray[np.float64]
    text: Levels
    pvalue: NDArray[np.float64] | None = None

    @classmethod
    def from_core(
        cls,
        columns: _SiteColumns,
        sequences: Sequences,
        width: int | NDArray[np.int64],
        pvalue: NDArray[np.float64] | None = None,
    ) -> Self:
        """Name the sites that the core found in ``sequences``. Each may have its own ``width``."""
        sequence, start, end, reverse, score, letters = columns
        names, runs = _core.sequence_names(sequences.labels, sequences.has_headers, sequence)
        bounds = np.zeros(len(sequence) + 1, np.int64)
        bounds[1:] = width
        text = Levels(Strings(letters, bounds.cumsum()), np.arange(len(sequence)))
        return cls(
            sequence, Levels(Strings(*names), runs), start, end, reverse, score, text, pvalue
        )

    @classmethod
    def joined(cls, tables: Sequence[SiteTable]) -> Self:
        """Return the sites of one table after another."""
        fields = zip(*(table._fields() for table in tables or [NO_SITES]), strict=True)
        return cls(*(_joined(parts) for parts in fields))

    def __setstate__(self, fields: list[Any]) -> None:
        for name, field in zip(self.__slots__, fields, strict=True):
            if name == "text" and not isinstance(field, Levels):  # as version 0.1.0 pickled it
                field = Levels(field.astype(str).tolist(), np.arange(len(field)))
            object.__setattr__(self, name, field)

    def __len__(self) -> int:
        return len(self.sequence)

    def __getitem__(self, rows: slice) -> SiteTable:
        return SiteTable(*(rows_of(field, rows) for field in self._fields()))

    def columns(self, motif: Levels | None = None) -> dict[str, Column]:
        """Return the public columns in order, led by each site's motif if that is given."""
        columns = {
            "motif": motif,
            "sequence": self.sequence,
            "name": self.name,
            "start": self.start,
            "end": self.end,
            "strand": Levels(["+", "-"], self.reverse.astype(np.int64)),
            "score": self.score,
            "text": self.text,
            "pvalue": self.pvalue,
        }
        return {label: column for label, column in columns.items() if column is not None}

    def frame(self, motif: Levels | None = None, *, copy: bool = True) -> pd.DataFrame:
        """Return `columns` as a DataFrame."""
        import pandas as pd

        text = pd.StringDtype(na_value=np.nan)
        columns = {
            label: text_array(*column, text) if isinstance(column, Levels) else column
            for label, column in self.columns(motif).items()
        }
        return pd.DataFrame(columns, copy=copy)

    def _fields(self) -> list[Any]:
        fields = (getattr(self, name) for name in self.__slots__)
        return [field for field in fields if field is not None]


def repeated(values: list[str], counts: Sequence[int]) -> Levels:
    """Return a column that holds each value so many times."""
    return Levels(values, np.arange(len(values)).repeat(np.array(counts, np.int64)))


def rows_of(column: Any, rows: slice) -> Any:
    """Return some rows of a column, with only the span of values that they use."""
    if not isinstance(column, Levels):
        return column[rows]
    codes = column.codes[rows]
    first, last = (codes.min(), codes.max()) if len(codes) else (0, -1)
    return Levels(column.values[first : last + 1], codes - first)


def _joined(parts: Sequence[Any]) -> Any:
    if not isinstance(parts[0], Levels):
        return np.concatenate(parts)
    values: list[str] = []
    codes = []
    for part in parts:
        codes.append(part.codes + len(values))
        values += part.values
    return Levels(values, np.concatenate(codes))


_NO_ROWS = np.empty(0, np.int64)
NO_SITES = SiteTable(
    sequence=_NO_ROWS,
    name=Levels([], _NO_ROWS),
    start=_NO_ROWS,
    end=_NO_ROWS,
    reverse=np.empty(0, np.bool_),
    score=np.empty(0, np.float64),
    text=Levels([], _NO_ROWS),
)
