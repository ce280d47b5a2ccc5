"""Sites as a tab-separated table and as BED."""

from __future__ import annotations

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from spinsift import _core
from spinsift._runtime import Run
from spinsift._strings import Strings, packed
from spinsift.io._cells import as_cell
from spinsift.io._output import StrPath, write_pieces
from spinsift.motifs._motif import Motif, check_motifs
from spinsift.motifs._sequences import PROTEIN, Sequences, SequencesLike, as_sequences
from spinsift.motifs._sites import Column, Levels, SiteTable, repeated, rows_of

if TYPE_CHECKING:
    import pandas as pd

# What would split a BED field, make its line a comment, or make it a formula in a spreadsheet.
_UNSAFE_IN_BED = re.compile(r"""[\s\x00-\x1f\x7f-\x9f]|^[#=@+"-]|^(?=track|browser).""")

_BED_POINTS_A_BIT = 10
_MAX_BED_SCORE = 1000
_ROWS_A_BLOCK = 1 << 16
_WRITING = Run("writing", progress=False)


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
        The file, gzipped if its name ends in ``.gz``.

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
    write_pieces(path, bed_rows(_columns_of(sites), as_sequences(sequences)))


def table_rows(columns: Mapping[str, Column]) -> Iterator[bytes]:
    """Return a header and the sites as pieces of tab-separated text, safe in a spreadsheet."""
    cells = dict(columns)
    for label, column in columns.items():
        if label in ("motif", "name") and isinstance(column, Levels):
            cells[label] = Levels(list(map(cache(_as_text), column.values)), column.codes)
        elif isinstance(column, np.ndarray) and column.dtype == np.float64:
            cells[label] = _significant(column, 4 if label == "pvalue" else 7)
    return chain(["\t".join(cells).encode() + b"\n"], _delimited(list(cells.values())))


def motif_columns(motifs: Sequence[Motif]) -> dict[str, Column]:
    """Return the sites of discovered motifs, one motif after another."""
    tables = [motif._site_table for motif in motifs]
    names = repeated([motif.name for motif in motifs], list(map(len, tables)))
    return SiteTable.joined(tables).columns(names)


def bed_rows(columns: Mapping[str, Any], sequences: Sequences) -> Iterator[bytes]:
    """Return the sites as pieces of a BED file."""
    sequence, start, end = columns["sequence"], columns["start"], columns["end"]
    sequences.check_indexes(sequence)
    has_sites = np.bincount(sequence) > 0
    indexes, places = np.flatnonzero(has_sites), has_sites.cumsum()[sequence] - 1
    # A genome has no gaps, so positions in it count residues.
    owners = np.concatenate([sequence, sequence, indexes])
    positions = np.concatenate([start, end, sequences.lengths()[indexes]])
    positions -= _core.gaps_before(sequences.texts, owners, positions, _WRITING)
    left, right, lengths = np.split(positions, [len(start), 2 * len(start)])

    chromosomes, origins, reversals = _regions(sequences, indexes, lengths)
    origin, length, flipped = origins[places], lengths[places], reversals[places]
    left, right = np.where(flipped, [length - right, length - left], [left, right]) + origin
    strand, names = columns["strand"], columns.get("motif") or columns["text"]
    score = (columns["score"] * _BED_POINTS_A_BIT).round().clip(0, _MAX_BED_SCORE)
    return _delimited(
        [
            Levels(list(map(cache(_as_field), chromosomes)), places),
            np.where(origin < 0, start, left),
            np.where(origin < 0, end, right),
            Levels(list(map(_as_field, names.values)), names.codes),
            score.astype(np.int64),
            Levels(strand.values, strand.codes ^ flipped),
        ]
    )


def _regions(
    sequences: Sequences, indexes: NDArray[np.int64], lengths: NDArray[np.int64]
) -> tuple[list[str], NDArray[np.int64], NDArray[np.bool_]]:
    """Return these sequences' chromosomes, starts and whether they are of the reverse strand.

    One that cannot be placed has its name for a chromosome, and starts at -1.
    """
    headers = packed([""] * len(indexes))
    if sequences.labels is not None and sequences.alphabet != PROTEIN:
        headers = packed(sequences.labels, indexes)
    found, starts, reversals = _core.genomic_regions(headers, lengths, _WRITING)
    chromosomes = list(Strings(*found))
    if relative := np.flatnonzero(starts < 0).tolist():
        names = list(sequences.names_of(np.arange(len(sequences))))
        uses, renamed = Counter(names), False
        for place, index in zip(relative, indexes[relative].tolist(), strict=True):
            chromosomes[place] = name = names[index]
            if uses[name] > 1:
                chromosomes[place], renamed = f"{name}.{index}", True
        warnings.warn(
            f"BED positions are relative to the sequence, not the genome, for {len(relative)} of "
            f"the {len(indexes)} sequences with sites: their headers give no genomic range that "
            "matches their length"
            + ("; repeated names are followed by the sequence's index" if renamed else ""),
            stacklevel=4,
        )
    return chromosomes, starts, reversals


def _columns_of(sites: Any) -> dict[str, Column]:
    if not hasattr(sites, "columns"):
        return motif_columns(check_motifs("sites, unless a table,", sites))
    missing = {"sequence", "start", "end", "strand", "score", "text"}.difference(sites.columns)
    if missing:
        raise ValueError(f"sites lacks the columns {', '.join(sorted(missing))}")
    columns: dict[str, Column] = {
        label: np.asarray(sites[label], np.int64) for label in ("sequence", "start", "end")
    }
    columns["score"] = np.asarray(sites["score"], np.float64)
    columns["strand"] = Levels(["+", "-"], np.asarray(sites["strand"] == "-", np.int64))
    label = "motif" if "motif" in sites.columns else "text"
    codes, values = sites[label].factorize()
    columns[label] = Levels(list(map(str, values.tolist())), codes.astype(np.int64))
    return columns


def _delimited(columns: list[Column]) -> Iterator[bytes]:
    """Yield the rows a block at a time, so that their text is never all in memory."""
    first = columns[0]
    count = len(first.codes if isinstance(first, Levels) else first)
    for start in range(0, count, _ROWS_A_BLOCK):
        rows = slice(start, min(start + _ROWS_A_BLOCK, count))
        block = [rows_of(column, rows) for column in columns]
        yield from map(str.encode, _core.write_delimited(block, rows.stop - start, "\t", _WRITING))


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
