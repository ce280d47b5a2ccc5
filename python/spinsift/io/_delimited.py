"""Delimited text as a DataFrame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from spinsift import _core
from spinsift._runtime import Run
from spinsift._strings import Strings, packed
from spinsift.io._cells import unescaped
from spinsift.io._header import column_named, find_header
from spinsift.io._input import Bytes
from spinsift.io._text_columns import TextColumn


@dataclass(frozen=True)
class Wanted:
    """The columns that the caller of `read_table` named."""

    target: str | None
    exclude: Sequence[str]
    text: Sequence[str]

    def positions(self, names: Sequence[str]) -> tuple[int | None, set[int], set[int]]:
        """Return where the target is, the columns to leave out, and those to read as they are."""
        label = None if self.target is None else column_named(self.target, names)
        excluded = {column_named(name, names) for name in self.exclude} - {label}
        return label, excluded, {column_named(name, names) for name in self.text}


def parse_delimited(
    content: Bytes, wanted: Wanted, sep: str | None, decimal: str | None, run: Run
) -> tuple[pd.DataFrame, int]:
    """Return the table, and how many rows were left out for want of a label."""
    header = find_header(content, wanted.target, sep)
    names = list(map(unescaped, header.names))
    label, excluded, verbatim = wanted.positions(names)
    table = _core.read_delimited(content, header, decimal, list(verbatim), run)
    cells = table["cells"].reshape(-1, table["rows"])
    floats, integers, codes = np.split(
        cells, np.cumsum([len(table["floats"]), len(table["integers"])])
    )
    texts = {}
    for (at, arrays, spellings), indexes in zip(table["texts"], codes.view(np.int64), strict=True):
        if at not in excluded:
            levels = Strings(*arrays)
            if b"'" in levels.data.tobytes():
                levels = packed(list(map(unescaped, levels)))
            column = TextColumn(names[at], table["lines"], levels, spellings, indexes)
            as_is = at in verbatim or not names[at]
            texts[at] = column.verbatim() if as_is else column.interpreted(is_target=at == label)
    numbers = [
        (table["floats"], floats.view(np.float64)),
        (table["integers"], integers.view(np.int64)),
    ]
    frame = _joined(numbers, texts, table["rows"])
    kept = [at for at in range(len(names)) if at not in excluded]
    if "" in names:
        kept = [at for at in kept if names[at] or frame[at].notna().any()]
    if kept and not names[kept[0]] and (row_names := pd.Index(frame[kept[0]].array)).is_unique:
        frame.index, kept = row_names, kept[1:]
    if frame.columns.tolist() != kept:
        frame = frame.reindex(columns=kept)
    frame.columns = [names[at] or f"(column {at + 1})" for at in kept]
    return frame, table["unlabelled_rows"]


def _joined(numbers: list[tuple[list[int], Any]], texts: dict[int, Any], rows: int) -> pd.DataFrame:
    """Return the columns under their positions. The numbers stay in the buffer they came in."""
    frames = [
        pd.DataFrame(cells.T, columns=np.array(at), copy=False) for at, cells in numbers if at
    ]
    if texts or not frames:
        frames.append(pd.DataFrame(texts, index=pd.RangeIndex(rows), copy=False))
    return frames[0] if len(frames) == 1 else pd.concat(frames, axis=1)
