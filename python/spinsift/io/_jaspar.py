"""JASPAR's motif format: a header, then a row of counts for each letter."""

from collections.abc import Mapping

from spinsift import _core
from spinsift._runtime import Run
from spinsift.motifs._motif import ASSUMED_SITES, Motif, parsed_motifs
from spinsift.motifs._sequences import DNA, RNA


def parse_jaspar(text: str) -> list[Motif]:
    """Return the motifs of a JASPAR file."""
    return parsed_motifs(_core.parse_jaspar(text, Run("reading", progress=False)))


def format_jaspar(motifs: Mapping[str, Motif]) -> str:
    """Return the text of a JASPAR file of motifs by title."""
    lines = []
    for title, motif in motifs.items():
        rows = _core.format_rows(motif.matrix.T * (motif.n_sites or ASSUMED_SITES), 4, 6)
        letters = DNA if motif.alphabet == RNA else motif.alphabet
        lines += [f">{title}", *map("{} [{} ]".format, letters, rows)]
    return "\n".join([*lines, ""])
