"""Finding how a halftone was made."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from spinsift import _core
from spinsift._checks import check_choice
from spinsift._runtime import Run
from spinsift.halftone._arrays import OVERSHOOT, as_array
from spinsift.halftone._images import as_uint8, is_pillow
from spinsift.halftone._kernels import check_kernel
from spinsift.halftone._orientations import ORIENTATIONS

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray
    from PIL.Image import Image

_DIFFUSION = "error-diffusion"
_OTHER_METHODS = {
    "ordered": "ordered dithering or a screen of dots",
    "noisy": "error diffusion with flipped pixels",
    "line-art": "text or line art",
    "other": "not error diffusion, or a resampled copy",
}


@dataclass(frozen=True)
class Model:
    """How a halftone was made. :func:`identify` finds one, and :func:`restore` takes one.

    Parameters
    ----------
    kernel : str, matrix or None
        The error-diffusion kernel, as :func:`dither` takes it. None if the halftone was not made
        by error diffusion, or no longer obeys it.
    serpentine : bool, default=False
        Whether every second row was scanned from right to left.
    orientation : str, default="upright"
        What was done to the halftone after dithering, named as in Pillow's ``Image.Transpose``:
        ``"upright"``, ``"rotate-90"``, ``"rotate-180"``, ``"rotate-270"`` (anticlockwise),
        ``"flip-left-right"``, ``"flip-top-bottom"``, ``"transpose"`` or ``"transverse"``. A
        serpentine halftone that has lost an odd number of rows from its top reads as flipped.
    method : str, optional
        ``"error-diffusion"`` if there is a kernel. Otherwise ``"ordered"`` (Bayer or clustered
        dots), ``"noisy"``, ``"line-art"`` or, by default, ``"other"``.

    Examples
    --------
    >>> from spinsift.halftone import Model
    >>> print(Model("stucki", serpentine=True, orientation="rotate-90"))
    error diffusion: stucki, serpentine, rotate-90
    """

    kernel: Any
    serpentine: bool = False
    orientation: str = "upright"
    method: str = ""

    def __post_init__(self) -> None:
        kernel = None if self.kernel is None else check_kernel(self.kernel)
        methods = list(_OTHER_METHODS) if kernel is None else [_DIFFUSION]
        settled = {
            "kernel": tuple(map(tuple, kernel)) if isinstance(kernel, list) else kernel,
            "serpentine": bool(self.serpentine),
            "orientation": check_choice("orientation", self.orientation, ORIENTATIONS),
            "method": check_choice("method", self.method or methods[-1], methods),
        }
        for name, value in settled.items():
            object.__setattr__(self, name, value)

    def __str__(self) -> str:
        if self.kernel is None:
            return _OTHER_METHODS[self.method]
        kernel = self.kernel if isinstance(self.kernel, str) else "custom kernel"
        order = "serpentine" if self.serpentine else "raster"
        return f"error diffusion: {kernel}, {order}, {self.orientation}"


def identify(halftone: ArrayLike | Image, *, n_jobs: int | None = None) -> Model:
    """Find the kernel, scan order and orientation of a halftone from its pixels alone.

    Parameters
    ----------
    halftone : array-like or Pillow image
        As :func:`restore` takes it.
    n_jobs : int, optional
        Threads to use; all cores by default. The result does not depend on it.

    Returns
    -------
    Model
        Its ``kernel`` is the best fitting of the eight named ones, or None if the halftone is not
        error diffusion; its ``method`` then says what it is.

    Raises
    ------
    ValueError
        If the image has continuous tones.

    Notes
    -----
    Each of 128 kernels and scans is replayed over the smoothest parts of the picture. Under the
    true one the errors stay within half a level, and it must stand out from the other scans.
    Similar kernels are told apart reliably from about 128 x 128 pixels.

    Examples
    --------
    >>> import numpy as np
    >>> from spinsift.halftone import dither, identify
    >>> ramp = np.tile(np.linspace(0.1, 0.9, 200), (150, 1))
    >>> identify(np.rot90(dither(ramp, kernel="jarvis")))
    Model(kernel='jarvis', serpentine=False, orientation='rotate-90', method='error-diffusion')
    >>> identify(dither(ramp, kernel="bayer")).method
    'ordered'
    """
    with Run("Identifying", n_jobs=n_jobs, progress=False) as run:
        return model_from(_core.identify_halftone(distinct_channels(as_pixels(halftone)), run))


def model_from(found: tuple[str, str | None, bool, str]) -> Model:
    """Return the model that the core describes."""
    method, kernel, serpentine, orientation = found
    return Model(kernel, serpentine, orientation, method)


def as_pixels(halftone: Any) -> NDArray[np.uint8]:
    """Return a halftone as uint8, whether its white is 1, 255 or 65,535."""
    if not is_pillow(halftone):
        halftone = _on_its_own_scale(as_array(halftone, "halftone"))
    elif halftone.mode == "L" and halftone.getextrema() == (0, 1):
        halftone = halftone.point(lambda bit: 255 * bit)
    pixels = as_uint8(halftone, "halftone")
    if pixels.size == 0:
        raise ValueError(f"halftone is empty: its shape is {pixels.shape}")
    return pixels


def distinct_channels(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return rows x columns x channels, with one channel for a grey image, however it is stored."""
    if pixels.ndim == 2:
        return pixels[..., None]
    rows = max(1, (1 << 18) // pixels.shape[1])  # in blocks, so that a colour image is soon known
    blocks = (pixels[start : start + rows] for start in range(0, len(pixels), rows))
    is_grey = all(np.array_equal(b[..., 0], b[..., other]) for b in blocks for other in (1, 2))
    return np.ascontiguousarray(pixels[..., :1]) if is_grey else pixels


def _on_its_own_scale(array: NDArray[Any]) -> NDArray[Any]:
    """Return ``array`` in the type whose white it has: 0 and 1 as bool, 0 to 255 as uint8."""
    if array.dtype == bool or array.size == 0:
        return array
    high = array.max()
    if high == 1 and array.dtype.kind != "f" and array.min() >= 0:
        return array.astype(bool)
    if array.dtype != np.uint8 and 1 + OVERSHOOT < high <= 255 and array.min() >= 0:
        return (np.rint(array) if array.dtype.kind == "f" else array).astype(np.uint8)
    return array
