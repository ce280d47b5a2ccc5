"""Saika's measures of a restoration, equations (10) to (15) of the paper."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from spinsift import _core
from spinsift._checks import check_integer
from spinsift._runtime import Run
from spinsift.halftone._lattices import as_levels, as_plane, check_finite, check_same_shape

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray
    from PIL.Image import Image

_NATIVE_TYPES = {np.dtype(kind) for kind in (np.uint8, np.int64, np.float32, np.float64)}
_UNWATCHED = Run("Measuring", progress=False)


@dataclass(frozen=True)
class EdgeStatistics:
    """Edges in a restoration. An edge is a nearest-neighbour bond whose two pixels differ.

    As in the paper, G is the grey estimate, H the halftone and O the original.

    Attributes
    ----------
    length_gh : int
        Equation (12): the number of edges of both the estimate and the halftone.
    gradient_gh : int
        Equation (13): the estimate's absolute differences, summed over the halftone's edges.
    length_gho, gradient_gho : int
        Equations (14) and (15): the same two, over bonds that are also edges of the original.
    length_o, length_h, length_g : int
        The number of edges of each image by itself.
    """

    length_gh: int
    gradient_gh: int
    length_gho: int
    gradient_gho: int
    length_o: int
    length_h: int
    length_g: int


def mean_square_error(
    original: ArrayLike | Image, estimate: ArrayLike | Image, *, levels: int
) -> float:
    """Return the paper's error, equation (10): Σ (ẑ − ξ)² / (N Q²) over the N pixels.

    Its mean over samples of the prior is equation (11).

    Parameters
    ----------
    original, estimate : array-like of shape (height, width), or Pillow image
        Levels from 0 to ``levels - 1``, which need not be whole.
    levels : int
        Q, the number of grey levels.

    Examples
    --------
    >>> from spinsift.halftone import mean_square_error
    >>> mean_square_error([[0, 1], [2, 3]], [[0, 1], [2, 1]], levels=4)
    0.0625
    """
    levels = check_integer("levels", levels, 2)
    truth, guess = _as_native(original, "original"), _as_native(estimate, "estimate")
    check_same_shape(original=truth, estimate=guess)
    total = _core.q_ising_square_error(truth, guess, truth.size, _UNWATCHED)
    if not math.isfinite(total):
        check_finite(truth, "original")
        check_finite(guess, "estimate")
    return total / (truth.size * levels**2)


def _as_native(image: ArrayLike | Image, name: str) -> NDArray[Any]:
    plane = as_plane(image, name)
    is_native = plane.dtype in _NATIVE_TYPES and plane.flags.c_contiguous and plane.flags.aligned
    return plane if is_native else np.array(plane, np.float64, order="C")


def edge_statistics(
    original: ArrayLike | Image,
    halftone: ArrayLike | Image,
    estimate: ArrayLike | Image,
    *,
    periodic: bool = False,
) -> EdgeStatistics:
    """Count the edges that a restoration shares with its halftone and its original.

    These are equations (12) to (15) for one image; the paper averages them over samples.

    Parameters
    ----------
    original, halftone, estimate : array-like of shape (height, width), or Pillow image
        Whole levels from 0 to 255. Only the estimate's differences are summed, so the scale of
        the other two does not matter.
    periodic : bool, default=False
        Whether opposite edges of the images are neighbours, as on the paper's lattice.

    Examples
    --------
    >>> from spinsift.halftone import edge_statistics
    >>> edges = edge_statistics([[1, 1, 2]], [[0, 255, 0]], [[0, 2, 1]])
    >>> edges.length_gh, edges.gradient_gh, edges.length_gho, edges.gradient_gho
    (2, 3, 1, 1)
    """
    truth, dots = as_levels(original, "original"), as_levels(halftone, "halftone")
    guess = as_levels(estimate, "estimate")
    check_same_shape(original=truth, halftone=dots, estimate=guess)
    return EdgeStatistics(*_core.q_ising_edges(truth, dots, guess, bool(periodic), _UNWATCHED))
