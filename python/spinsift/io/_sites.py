"""Sites as a tab-separated table and as BED."""

from __future__ import annotations

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from spinsift import _core
from spinsift._runtime import Run
from spinsift.io._cells import as_cell
from spinsift.io._output import StrPath, replacing
from spinsift.io._regions import Region, region_of
from spinsift.motifs._motif import Motif
from spinsift.motifs._sequences import PROTEIN, Sequences, SequencesLike, as_sequences
from spinsift.motifs._sites import Column, Levels, site_columns

if TYPE_CHECKING:
    import pandas as pd

# What would split a BED field, make its line a comment, or make it a formula in a spreadsheet.
_UNSAFE_IN_BED = re.compile(r"""[\s\x00-\x1f\x7f-\x9f]|^[#=@+"-]|^(?=track|browser).""")
_GAP = re.compile(r"[-.~\s]")

_BED_POINTS_A_BIT = 10
_MAX_BED_SCORE = 1000
_ROWS_A_BLOCK = 1 << 16


def write_bed(
    sites: Motif | Iterable[Motif] | pd.DataFrame, sequences: SequencesLike, path: StrPath
) -> None:
    """Write sites as BED6, whole or not at all.

    A site is placed in the genome if its sequence's header holds a range as long as the sequence,
    such as ``chr1:100-300(-)``. Other sites are placed in their sequences, with a warning that
    counts them.

    Parameters
    ----------
    sites : Motif, iterable of Motif or DataFrame
        Discovered motifs, or a table from `scan` or `Motif.sites`. A line is named for its motif,
        or for its letters if the table has no column ``motif``. Its score is in tenths of a bit.
    sequences : iterable of str or Biopython records, or mapping from names
        The sequences that the sites were found in.
    path : str or path
        The file.

    Examples
    --------
    >>> from pathlib import Path
    >>> from spinsift.motifs import Motif, scan
    >>> peak = {"chr7:100-106(-)": "CAAGTT"}
    >>> sites = scan(Motif([[1, 0, 0, 0], [0, 0, 1, 0]]), peak, max_site_pvalue=0.1)
    >>> write_bed(sites, peak, "sites.bed")
    >>> Path("sites.bed").read_text().split()
    ['chr7', '102', '104', 'AG', '40', '-']
    """
    write_rows(bed_rows(_columns_of(sites), as_sequences(sequences)), path)


def write_rows(rows: Iterable[str], path: StrPath) -> None:
    """Write pieces of text as one file."""
    with replacing(path) as file:
        file.writelines(map(str.encode, rows))


def table_rows(columns: Mapping[str, Column]) -> Iterator[str]:
    """Return a header and the sites as pieces of tab-separated text, safe in a spreadsheet."""
    cells = dict(columns)
    for label, column in columns.items():
        if label in ("motif", "name") and isinstance(column, Levels):
            cells[label] = Levels([_as_text(value) for value in column.values], column.codes)
        elif isinstance(column, np.ndarray) and column.dtype == np.float64:
            cells[label] = _significant(column, 4 if label == "pvalue" else 7)
    return chain(["\t".join(cells) + "\n"], _delimited(list(cells.values())))


def bed_rows(columns: Mapping[str, Any], sequences: Sequences) -> Iterator[str]:
    """Return the sites as pieces of a BED file."""
    indexes, places = np.unique(columns["sequence"], return_inverse=True)
    if len(indexes) and not 0 <= indexes[0] <= indexes[-1] < len(sequences):
        raise ValueError("sites refer to sequences that are not there: give the ones searched")
    regions, gaps = _regions(sequences, indexes.tolist())
    start, end = np.array(columns["start"]), np.array(columns["end"])
    for row in np.flatnonzero(np.isin(places, list(gaps))).tolist():
        bounds = np.array([start[row], end[row]])
        start[row], end[row] = bounds - np.searchsorted(gaps[places[row]], bounds)
    first, last, flipped = np.array([r[1:] for r in regions], np.int64).reshape(-1, 3)[places].T
    strand, names = columns["strand"], columns.get("motif", columns["text"])
    score = (columns["score"] * _BED_POINTS_A_BIT).round().clip(0, _MAX_BED_SCORE)
    return _delimited(
        [
            Levels([_as_field(region.chromosome) for region in regions], places),
            np.where(flipped, last - end, first + start),
            np.where(flipped, last - start, first + end),
            Levels([_as_field(name) for name in names.values], names.codes),
            score.astype(np.int64),
            Levels(strand.values, strand.codes ^ flipped),
        ]
    )


def _regions(
    sequences: Sequences, indexes: list[int]
) -> tuple[list[Region], dict[int, NDArray[np.int64]]]:
    """Return where these sequences lie, and the gaps of those in a genome, by place in the list."""
    headers = sequences.labels if sequences.alphabet != PROTEIN else None
    names = sequences.names_of(range(len(sequences)))
    uses = Counter(names)
    regions, gaps, relative, renamed = [], {}, 0, 0
    for place, index in enumerate(indexes):
        text, name = sequences.texts[index], names[index]
        holes = [] if text.encode().isalpha() else [gap.start() for gap in _GAP.finditer(text)]
        region = region_of(headers[index], len(text) - len(holes)) if headers else None
        if region is None:
            relative, renamed = relative + 1, renamed + (uses[name] > 1)
            region = Region(f"{name}.{index}" if uses[name] > 1 else name, 0, len(text), False)
        elif holes:
            gaps[place] = np.array(holes)
        regions.append(region)
    if relative:
        warnings.warn(
            f"BED positions are relative to the sequence, not the genome, for {relative} of "
            f"the {len(indexes)} sequences with sites: their headers give no genomic range that "
            "matches their length"
            + ("; repeated names are followed by the sequence's index" if renamed else ""),
            stacklevel=4,
        )
    return regions, gaps


def _columns_of(sites: Any) -> dict[str, Column]:
    if not hasattr(sites, "columns"):
        motifs = list(sites) if isinstance(sites, Iterable) else [sites]
        if not all(isinstance(motif, Motif) for motif in motifs):
            raise TypeError(f"sites must be motifs or a table of sites, not {sites!r:.60}")
        return site_columns([m._site_table for m in motifs], [m.name for m in motifs])
    missing = {"sequence", "start", "end", "strand", "score", "text"}.difference(sites.columns)
    if missing:
        raise ValueError(f"sites lacks the columns {', '.join(sorted(missing))}")
    columns: dict[str, Column] = {
        label: np.asarray(sites[label], np.int64) for label in ("sequence", "start", "end")
    }
    columns["score"] = np.asarray(sites["score"], np.float64)
    columns["strand"] = Levels(["+", "-"], np.asarray(sites["strand"] == "-", np.int64))
    for label in {"motif", "text"}.intersection(sites.columns):
        codes, values = sites[label].factorize()
        columns[label] = Levels(list(map(str, values.tolist())), codes.astype(np.int64))
    return columns


def _delimited(columns: list[Column]) -> Iterator[str]:
    """Yield the rows a block at a time, so that their text is never all in memory."""
    first = columns[0]
    count = len(first.codes if isinstance(first, Levels) else first)
    for start in range(0, count, _ROWS_A_BLOCK):
        rows = slice(start, min(start + _ROWS_A_BLOCK, count))
        block = [_rows_of(column, rows) for column in columns]
        with Run("writing", progress=False) as run:
            yield from _core.write_delimited(block, rows.stop - start, "\t", run)


def _rows_of(column: Column, rows: slice) -> Column:
    if not isinstance(column, Levels):
        return column[rows]
    codes = column.codes[rows]
    return Levels(column.values[codes.min() : codes.max() + 1], codes - codes.min())


def _as_text(name: str) -> str:
    """The table may go to a terminal as well as to a spreadsheet."""
    if name.isalnum():
        return name
    return as_cell(name if name.isprintable() else repr(name)[1:-1])


def _as_field(name: str) -> str:
    if name.isalnum() and not name.startswith(("track", "browser")):
        return name
    return _UNSAFE_IN_BED.sub(lambda found: "%" + found[0].encode().hex("%").upper(), name)


def _significant(values: NDArray[np.float64], digits: int) -> NDArray[np.float64]:
    scale = 10 ** (digits - 1 - np.floor(np.log10(np.abs(values).clip(1e-290))))
    return (values * scale).round() / scale
