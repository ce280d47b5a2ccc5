"""One HTML page about some motifs, with no script and nothing to fetch."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spinsift import _core
from spinsift._checks import import_extra
from spinsift._strings import packed
from spinsift.io._meme import format_power
from spinsift.io._output import StrPath, write_text
from spinsift.motifs._motif import Motif, check_motifs
from spinsift.motifs._sequences import Sequences, SequencesLike, as_sequences
from spinsift.motifs._sites import SiteTable
from spinsift.plot._logo import position_histogram, stacked_letters

# The page stays small and quick to open at any input size; the site table holds everything.
_MAX_MOTIFS = 50
_MAX_SITES = 20
_MAX_SEQUENCES = 50
_MAX_MARKS = 1000

_COLORS = ("#2166c4", "#d7301f", "#0f9d58", "#f2a007", "#9c3fb5", "#17a2b8", "#8c564b", "#e377c2")


def write_report(
    motifs: Motif | Iterable[Motif],
    sequences: SequencesLike,
    path: StrPath,
    *,
    title: str = "Motifs",
) -> None:
    """Write a self-contained HTML page of logos and site positions. It needs the extra ``plot``.

    Parameters
    ----------
    motifs : Motif or iterable of Motif
        What `discover` returned.
    sequences : iterable of str or Biopython records, or mapping from names
        The sequences that it searched.
    path : str or path
        The file.
    title : str, default "Motifs"
        The heading of the page.

    Examples
    --------
    >>> from spinsift.io import read_fasta
    >>> from spinsift.motifs import discover
    >>> peaks = read_fasta("examples/planted.fa")
    >>> write_report(discover(peaks), peaks, "report.html")
    """
    items = check_motifs("motifs", motifs)
    tables = [motif._site_table for motif in items]
    facts = [summary(motif, table) for motif, table in zip(items, tables, strict=True)]
    write_text(path, render_report(items, tables, facts, as_sequences(sequences), title, ()))


def summary(motif: Motif, sites: SiteTable) -> dict[str, str]:
    """Return what the report and the commands say of every motif."""
    facts = {
        "consensus": motif.consensus,
        "width": str(motif.width),
        "sites": str(len(sites)),
        "sequences": str(np.count_nonzero(np.bincount(sites.sequence))),
    }
    if motif.log10_pvalue is not None and sites.pvalue is None:
        facts["p-value"] = format_power(motif.log10_pvalue)
    if motif.low_complexity:
        facts["flag"] = "low complexity"
    return facts


def render_report(
    motifs: Sequence[Motif],
    tables: Sequence[SiteTable],
    facts: Sequence[Mapping[str, str]],
    sequences: Sequences,
    title: str,
    notes: Sequence[str],
) -> str:
    """Return the page for these motifs, each with its sites and the facts to list beside it."""
    template, lengths = _template(import_extra("jinja2", "plot")), sequences.lengths()
    for table in tables:
        sequences.check_indexes(table.sequence)
    shown = list(range(len(motifs)))
    if len(shown) > _MAX_MOTIFS:
        shown = sorted(shown, key=lambda at: -len(tables[at]))[:_MAX_MOTIFS]
        notes = [*notes, f"of {len(motifs)} motifs, the {len(shown)} with most sites are shown"]
    cards = [_card(motifs[at], tables[at], lengths) | {"facts": facts[at]} for at in shown]
    for card, color in zip(cards, _COLORS, strict=False):
        card["color"] = color
    return template.render(
        title=title,
        notes=notes,
        version=_core.__version__,
        sequence_count=len(sequences),
        letter_count=int(lengths.sum()),
        cards=cards,
        tracks=_tracks([tables[at] for at in shown], sequences, lengths),
    )


@cache
def _template(jinja2: ModuleType) -> Any:
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    return environment.from_string(Path(__file__).with_name("_report.html").read_text("utf-8"))


def _card(motif: Motif, sites: SiteTable, lengths: NDArray[np.int64]) -> dict[str, Any]:
    strands = [motif.matrix, motif.matrix[::-1, ::-1]][: 2 if motif.strands == "both" else 1]
    counts, edges = position_histogram(lengths, sites.sequence, sites.start, sites.end)
    best = _best(sites.score, _MAX_SITES)
    names, texts = (packed(values, codes[best]) for values, codes in (sites.name, sites.text))
    return {
        "motif": motif,
        "color": "#66707a",
        "bits": math.log2(len(motif.alphabet)),
        "logos": [list(stacked_letters(matrix, motif.alphabet)) for matrix in strands],
        "counts": counts.tolist(),
        "reach": round((edges[-1] + edges[-2]) / 2),
        "site_count": len(sites),
        "best_sites": [
            {
                "name": name,
                "start": sites.start[row],
                "end": sites.end[row],
                "strand": "-" if sites.reverse[row] else "+",
                "score": sites.score[row],
                "text": text,
            }
            for row, name, text in zip(best.tolist(), names, texts, strict=True)
        ],
    }


def _best(scores: NDArray[np.float64], count: int) -> NDArray[np.int64]:
    """Return where the highest scores are, best first."""
    least = np.partition(scores, -count)[-count] if len(scores) > count else -np.inf
    rows = np.flatnonzero(scores >= least)
    return rows[np.argsort(-scores[rows], kind="stable")[:count]]


def _tracks(
    tables: Sequence[SiteTable], sequences: Sequences, lengths: NDArray[np.int64]
) -> list[dict[str, Any]]:
    """Return the first sequences, each with the best sites of the motifs that have a colour."""
    indexes = np.arange(min(len(sequences), _MAX_SEQUENCES))
    tracks: list[dict[str, Any]] = [
        {"name": name, "length": length, "marks": []}
        for name, length in zip(sequences.names_of(indexes), lengths[indexes].tolist(), strict=True)
    ]
    for sites, color in zip(tables, _COLORS, strict=False):
        rows = np.flatnonzero(sites.sequence < len(tracks))
        for row in rows[_best(sites.score[rows], _MAX_MARKS)].tolist():
            mark = sites.start[row], sites.end[row], sites.reverse[row], color
            tracks[sites.sequence[row]]["marks"].append(mark)
    return tracks
