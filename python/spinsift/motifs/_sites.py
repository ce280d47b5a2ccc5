"""Sites as NumPy columns, which become a DataFrame only when one is asked for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd

    from spinsift._core.scan import _SiteColumns
    from spinsift.motifs._sequences import Sequences


@dataclass(frozen=True, eq=False, slots=True)
class SiteTable:
    """The sites of one motif. ``text`` holds byte strings, read along each site's strand."""

    sequence: NDArray[np.int64]
    name: list[str]
    start: NDArray[np.int64]
    end: NDArray[np.int64]
    reverse: NDArray[np.bool_]
    score: NDArray[np.float64]
    text: NDArray[np.bytes_]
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
        names = sequences.names_of(sequence.tolist())
        return cls(sequence, names, start, end, reverse, score, letters.view(f"S{width}"), pvalue)

    def __len__(self) -> int:
        return len(self.sequence)

    def columns(self) -> dict[str, Any]:
        """Return the public columns in order, as arrays of numbers and lists of strings."""
        columns = {
            "sequence": self.sequence,
            "name": self.name,
            "start": self.start,
            "end": self.end,
            "strand": list(np.where(self.reverse, b"-", b"+").tobytes().decode()),
            "score": self.score,
            "text": [text.decode() for text in self.text.tolist()],
        }
        return columns if self.pvalue is None else columns | {"pvalue": self.pvalue}

    def to_frame(self) -> pd.DataFrame:
        """Return the sites as a new DataFrame."""
        import pandas as pd

        return pd.DataFrame(
            {
                label: pd.array(values, dtype="str") if isinstance(values, list) else values.copy()
                for label, values in self.columns().items()
            },
            copy=False,
        )


NO_SITES = SiteTable(
    sequence=np.empty(0, np.int64),
    name=[],
    start=np.empty(0, np.int64),
    end=np.empty(0, np.int64),
    reverse=np.empty(0, np.bool_),
    score=np.empty(0, np.float64),
    text=np.empty(0, "S1"),
)
