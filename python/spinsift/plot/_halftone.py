"""Pictures of halftones and their restorations."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from spinsift.halftone._identify import as_pixels
from spinsift.plot._axes import axes, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike, NDArray
    from PIL.Image import Image

_GAP = 0.03  # between two panels, as a share of a panel's width


def comparison(
    images: Mapping[str, ArrayLike | Image],
    *,
    original: ArrayLike | Image | None = None,
    region: tuple[slice, slice] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a halftone and its restorations side by side.

    Parameters
    ----------
    images : mapping of str to image
        Each panel's title and its grey or colour image. All have one height and width.
    original : image, optional
        If given, it is drawn last, and each title gains the PSNR of the whole image against it.
    region : (slice, slice), optional
        The rows and columns to show, such as ``np.s_[100:228, 200:328]``; by default all.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default in a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import numpy as np
    >>> from spinsift import plot
    >>> from spinsift.halftone import dither, restore
    >>> ramp = np.tile(np.linspace(0, 1, 128), (96, 1))
    >>> dots = dither(ramp)
    >>> ax = plot.comparison({"halftone": dots, "restored": restore(dots)}, original=ramp)
    >>> len(ax.images)
    3
    """
    panels = _titled(images, original)
    panels = [(title, pixels[region or ()]) for title, pixels in panels]
    height, width = panels[0][1].shape[:2]
    if height * width == 0:
        raise ValueError(f"region {region} holds no pixels")
    ax = axes(ax, (2.6 * len(panels), min(2.6 * height / width, 8) + 0.5))
    pitch = width * (1 + _GAP)
    for number, (title, pixels) in enumerate(panels):
        left = number * pitch
        ax.imshow(pixels, cmap="gray", vmin=0, vmax=255, extent=(left, left + width, height, 0))
        top = (left + width / 2, 0)
        ax.annotate(title, top, (0, 4), textcoords="offset points", ha="center", va="bottom")
    ax.set(xlim=(0, (len(panels) - 1) * pitch + width), ylim=(height, 0))
    ax.set_axis_off()
    return ax


def _titled(images: Mapping[str, Any], original: Any) -> list[tuple[str, NDArray[np.uint8]]]:
    if not isinstance(images, Mapping):
        raise TypeError(f"images must map titles to images, not be a {type(images).__name__}")
    if not images:
        raise ValueError("images is empty")
    panels = [(literal(title), as_pixels(image)) for title, image in images.items()]
    truth = [] if original is None else [("original", as_pixels(original))]
    shapes = {title: pixels.shape[:2] for title, pixels in panels + truth}
    if len(set(shapes.values())) > 1:
        raise ValueError(f"the images must have one height and width, not {shapes}")
    if truth:
        panels = [(f"{name}, {_psnr(truth[0][1], image):.1f} dB", image) for name, image in panels]
    return panels + truth


def _psnr(original: NDArray[np.uint8], image: NDArray[np.uint8]) -> float:
    error = np.square(np.atleast_3d(image) - np.atleast_3d(original).astype(np.float32)).mean()
    return 10 * math.log10(255**2 / error) if error else math.inf
