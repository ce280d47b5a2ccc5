"""JASPAR's motif format: a header, then a row of counts for each letter."""

import re
from collections.abc import Mapping
from operator import itemgetter

from spinsift import _core
from spinsift.motifs._motif import ASSUMED_SITES, Motif
from spinsift.motifs._sequences import ALPHABETS, DNA, RNA

_ROW = re.compile(r"([A-Za-z](?=[\s\[:|]))?[\s:|]*(\[)?([-+\d.eE \t]++)(\])?")


def parse_jaspar(text: str) -> list[Motif]:
    """Return the motifs of a JASPAR file. A lone matrix needs no header."""
    entries: list[tuple[str, list[tuple[str, str]]]] = []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.startswith(">"):
            entries.append((line[1:], []))
        elif line and not line.startswith("#"):
            entries = entries or [("", [])]
            entries[-1][1].append(_row(line, number))
    if not entries:
        raise ValueError("the file holds no motifs")
    return [_motif(header, rows) for header, rows in entries]


def format_jaspar(motifs: Mapping[str, Motif]) -> str:
    """Return the text of a JASPAR file of motifs by title."""
    lines = []
    for title, motif in motifs.items():
        lines.append(f">{title}")
        counts = motif.matrix.T * (motif.n_sites or ASSUMED_SITES)
        letters = DNA if motif.alphabet == RNA else motif.alphabet
        rows = "\n".join(f"{letter} [{' %11.6f' * motif.width} ]" for letter in letters)
        lines.append(rows % tuple(counts.ravel().tolist()))
    return "\n".join([*lines, ""])


def _row(line: str, number: int) -> tuple[str, str]:
    found = _ROW.fullmatch(line)
    if found is None or line.isalpha():
        kind = "sequences" if line.replace(" ", "").isalpha() else "neither MEME nor JASPAR motifs"
        raise ValueError(
            f"line {number} ({line[:30]!r}) is no row of counts; the file holds {kind}"
        )
    if bool(found[2]) != bool(found[4]):
        raise ValueError(f"line {number} has an unmatched bracket; is the file cut short?")
    return (found[1] or "").upper(), found[3]


def _motif(header: str, rows: list[tuple[str, str]]) -> Motif:
    name, _, description = " ".join(header.split()).partition(" ")
    rows = sorted(rows, key=itemgetter(0))
    letters = "".join(letter for letter, _ in rows) or DNA
    try:
        if letters not in ALPHABETS.values() or len(rows) != len(letters):
            raise ValueError(f"it has {len(rows)} rows, not one for each letter of an alphabet")
        counts = _core.parse_matrix("\n".join([numbers for _, numbers in rows])).T
        total = max(map(sum, counts.tolist()), default=0)
        # Rows of probabilities say nothing of the number of sites.
        sites = round(total, 3) if 1.5 < total < 1e300 else None
        return Motif(counts, letters, name=name, description=description, n_sites=sites)
    except ValueError as error:
        raise ValueError(f"motif {name or 1}: {error}") from error
