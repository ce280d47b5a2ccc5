"""Arrays as the Q-Ising model reads them: as levels, not as shades."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from spinsift.halftone._images import as_uint8, is_pillow, like

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray
    from PIL.Image import Image


def as_plane(image: ArrayLike | Image, name: str) -> NDArray[Any]:
    """Return ``image`` as a two-dimensional array of numbers."""
    if is_pillow(image) and image.mode not in ("1", "L", "I", "I;16", "F"):
        image = like(image, as_uint8(image, name)).convert("L")
    plane = np.asarray(image)
    if plane.dtype.kind not in "buif":
        raise TypeError(f"{name} must hold numbers, not {plane.dtype}")
    if plane.ndim != 2 or plane.size == 0:
        raise ValueError(
            f"{name} must be two-dimensional and not empty, not of shape {plane.shape}"
        )
    # The booleans of a 1-bit Pillow image hold 255.
    return (plane.view(np.uint8) != 0).view(np.uint8) if plane.dtype == bool else plane


def as_levels(image: ArrayLike | Image, name: str, levels: int = 256) -> NDArray[np.uint8]:
    """Return ``image``, which must hold whole numbers below ``levels``, as C-ordered uint8."""
    plane = as_plane(image, name)
    if plane.dtype == np.uint8 and levels == 256:
        return np.ascontiguousarray(plane)
    check_finite(plane, name)
    low, high = plane.min(), plane.max()
    if low < 0 or high > levels - 1:
        raise ValueError(f"{name} must hold levels from 0 to {levels - 1}, not {low} to {high}")
    if plane.dtype.kind == "f" and (plane != np.rint(plane)).any():
        raise ValueError(f"{name} must hold whole levels; round it first")
    return np.ascontiguousarray(plane, dtype=np.uint8)


def as_bits(halftone: ArrayLike | Image) -> NDArray[np.uint8]:
    """Return 1 where ``halftone`` has the higher of its two values, and 0 elsewhere.

    A halftone of one value is white if that is above 0.
    """
    plane = as_plane(halftone, "halftone")
    check_finite(plane, "halftone")
    low, high = plane.min(), plane.max()
    white = plane > (low if low < high else 0)
    if low < high and np.count_nonzero(white) != np.count_nonzero(plane == high):
        raise ValueError(
            f"halftone has {len(np.unique(plane))} different values, so it is not a two-level "
            "halftone; dither it first"
        )
    return np.ascontiguousarray(white).view(np.uint8)


def check_finite(plane: NDArray[Any], name: str) -> None:
    """Fail if the array holds NaN or infinity."""
    if plane.dtype.kind == "f" and not np.isfinite(plane).all():
        raise ValueError(f"{name} holds NaN or infinity")


def check_same_shape(**planes: NDArray[Any]) -> None:
    """Fail unless the arrays have one shape."""
    if len({plane.shape for plane in planes.values()}) > 1:
        found = ", ".join(f"{name} {plane.shape}" for name, plane in planes.items())
        raise ValueError(f"the shapes must be equal, not {found}")
