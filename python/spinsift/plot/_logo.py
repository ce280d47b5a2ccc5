"""What logos and position plots show, apart from how they are drawn."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spinsift.motifs._sequences import PROTEIN

_GREEN, _BLUE, _ORANGE, _RED, _PURPLE = "#0f9d58", "#2166c4", "#f2a007", "#d7301f", "#9c3fb5"
_BASE_COLORS = {"A": _GREEN, "C": _BLUE, "G": _ORANGE, "TU": _RED}
# Polar, amide, basic, acidic and hydrophobic.
_RESIDUE_COLORS = {"CGSTY": _GREEN, "NQ": _PURPLE, "HKR": _BLUE, "DE": _RED, "AFILMPVW": "#303030"}

# Letters lower than this many bits would be hairlines.
_VISIBLE = 0.005
_POSITION_BINS = 41


class Letter(NamedTuple):
    """One letter of a logo. Heights are in bits."""

    letter: str
    color: str
    position: int
    bottom: float
    height: float


def stacked_letters(matrix: NDArray[np.float64], alphabet: str) -> Iterator[Letter]:
    """Yield a logo's letters: a stack is as high as its position is below the greatest entropy."""
    groups = _RESIDUE_COLORS if alphabet == PROTEIN else _BASE_COLORS
    colors = {letter: color for letters, color in groups.items() for letter in letters}
    entropy = -(matrix * np.log2(np.where(matrix > 0, matrix, 1))).sum(axis=1, keepdims=True)
    for position, heights in enumerate((matrix * (np.log2(len(alphabet)) - entropy)).tolist()):
        bottom = 0.0
        for height, letter in sorted(zip(heights, alphabet, strict=True)):
            if height >= _VISIBLE:
                yield Letter(letter, colors[letter], position, bottom, height)
            bottom += height


def position_histogram(
    lengths: NDArray[np.int64],
    sequence: NDArray[np.int64],
    start: NDArray[np.int64],
    end: NDArray[np.int64],
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Return counts of sites by offset from their sequence's centre, and the edges of the bins."""
    reach = max(int(lengths.max(initial=0)) // 2, 1)
    # Bins are a whole number of letters wide, or some would hold more places than others.
    step = -(-2 * reach // _POSITION_BINS)
    bins = reach // step + 1
    edges = (np.arange(-bins, bins + 2) - 0.5) * step
    return np.histogram((start + end - lengths[sequence]) / 2, edges)[0], edges
