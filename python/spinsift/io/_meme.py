"""MEME's minimal motif format, of which the text output of MEME and STREME is a superset."""

import math
import re
import warnings
from collections.abc import Mapping

import numpy as np

from spinsift import _core
from spinsift._runtime import Run
from spinsift.motifs._motif import Motif, check_background, parsed_motifs
from spinsift.motifs._sequences import ALPHABETS, DNA, PROTEIN

_BACKGROUND = r"Background letter frequencies.*\n((?:\s*[A-Za-z]\s+[\d.][\d.eE+-]*)*)"

# What a frequency of "0.000" stands for.
_ROUNDED_TO_ZERO = 1e-4


def is_meme(text: str) -> bool:
    """Whether a motif file's text is in MEME's format."""
    return "MEME version" in text or "letter-probability matrix" in text


def parse_meme(text: str) -> list[Motif]:
    """Return the motifs of a MEME file."""
    if text.lstrip().startswith("<"):
        raise ValueError("this is MEME's HTML or XML output; give its text output instead")
    header, entries = _core.parse_meme(text, Run("reading", progress=False))
    alphabet, by_letter = _alphabet(header), _background(header)
    if alphabet is None and by_letter and "".join(by_letter) in ALPHABETS.values():
        alphabet = "".join(by_letter)
    background = None if by_letter is None else check_background(by_letter, alphabet or DNA)
    line = re.search(r"^\s*strands:(.*)", header, re.MULTILINE)
    strands = None
    if line is not None and alphabet != PROTEIN:
        strands = "both" if "-" in line[1] else "forward"
    return parsed_motifs(entries, alphabet, background, strands)


def format_meme(motifs: Mapping[str, Motif]) -> str:
    """Return the text of a MEME file of motifs by title."""
    first = next(iter(motifs.values()), Motif([[1, 1, 1, 1]], DNA))
    backgrounds = [motif.background for motif in motifs.values()]
    if len(set(map(bytes, backgrounds))) > 1 and not np.allclose(backgrounds, first.background):
        warnings.warn("a MEME file holds one background; the first motif's is kept", stacklevel=3)
    lines = ["MEME version 4", "", f"ALPHABET= {first.alphabet}", ""]
    if first.alphabet != PROTEIN:
        lines += ["strands: + -" if first.strands == "both" else "strands: +", ""]
    frequencies = zip(first.alphabet, first.background.tolist(), strict=True)
    lines += ["Background letter frequencies", " ".join(f"{a} {f:.10f}" for a, f in frequencies)]
    for title, motif in motifs.items():
        fields = f"alength= {len(motif.alphabet)} w= {motif.width}"
        if motif.n_sites is not None:
            fields += f" nsites= {max(round(motif.n_sites), 1)}"
        if motif.log10_pvalue is not None:
            # Most readers know only E; P says what the number is.
            fields += " E= {0} P= {0}".format(format_power(motif.log10_pvalue, digits=3))
        lines += ["", f"MOTIF {title}", f"letter-probability matrix: {fields}"]
        lines += _core.format_rows(motif.matrix, 1, 10)
    return "\n".join([*lines, "", ""])


def format_power(log10: float, digits: int = 1) -> str:
    """Return 10 to the power ``log10`` in scientific notation, however small it is."""
    if log10 == -math.inf:
        return "0"
    mantissa, carry = f"{10 ** (log10 % 1):.{digits}e}".split("e")
    return f"{mantissa}e{math.floor(log10) + int(carry):+03d}"


def _alphabet(header: str) -> str | None:
    found = re.search(r'^\s*ALPHABET\s*(?:=\s*(\S+)|"(.*)")', header, re.MULTILINE)
    if found is None:
        return None
    letters = ALPHABETS.get((found[2] or "").lower(), (found[1] or found[2]).upper())
    if letters not in ALPHABETS.values():
        raise ValueError(f"the alphabet {letters!r} is not DNA, RNA or protein")
    return letters


def _background(header: str) -> dict[str, float] | None:
    found = re.search(_BACKGROUND, header)
    if found is None:
        return None
    words = found[1].upper().split()
    pairs = zip(words[::2], words[1::2], strict=True)
    return {letter: float(frequency) or _ROUNDED_TO_ZERO for letter, frequency in pairs}
