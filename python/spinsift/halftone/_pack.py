"""Packing several pixels into each byte."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from spinsift import _core
from spinsift._checks import check_choice, check_integer
from spinsift.halftone._images import Pixels, is_pillow, is_plain
from spinsift.halftone._memo import remembered, unwatched

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray
    from PIL import Image

_MAX_ALIGN = 1 << 16


def pack(
    halftone: ArrayLike | Image.Image,
    *,
    bits: int = 1,
    invert: bool = False,
    bit_order: Literal["big", "little"] = "big",
    align: int = 1,
    blank: int | None = None,
    n_jobs: int | None = None,
) -> NDArray[np.uint8]:
    """Put several pixels of a halftone in each byte, as panels and printers take them.

    Parameters
    ----------
    halftone : array_like or PIL.Image.Image
        What `dither` gives for ``2**bits`` levels or with ``output="codes"``, at any width.
        A Pillow image in mode "P" gives its indexes, and True is white.
    bits : {1, 2, 4, 8}, default=1
        Bits a pixel.
    invert : bool, default=False
        Flip every bit, so that black is all ones, as thermal printers expect.
    bit_order : {"big", "little"}, default="big"
        Whether the first pixel of a byte is in its highest bits or its lowest.
    align : int, default=1
        Pad each row to a multiple of this many bytes.
    blank : int, optional
        The code that padding holds, before ``invert``. By default white: the highest code, or the
        lightest colour of a "P" image. For a palette's codes, give `Palette.blank`.
    n_jobs : int, optional
        Threads to use; by default all that the process may.

    Returns
    -------
    numpy.ndarray
        uint8, with one row for each row of pixels. ``tobytes()`` gives the stream.

    Examples
    --------
    >>> pack([[0, 255, 0]]).tobytes().hex()
    '5f'
    >>> pack([[0, 255, 0]], invert=True).tobytes().hex()
    'a0'
    >>> pack([[0, 85, 170, 255]], bits=2, bit_order="little").tobytes().hex()
    'e4'
    """
    import numpy as np

    if not (is_plain(halftone) and halftone.ndim == 2):
        blank = _lightest_index(halftone) if blank is None else blank
        halftone = _as_codes(halftone, bits)
    layout = checked_layout(bits, invert, bit_order, align, blank)
    height, width = halftone.shape
    row_bytes = layout.row_bytes(width)
    _core.check_dither_size(row_bytes, height, 1)
    packed = np.empty((height, row_bytes), np.uint8)
    _core.pack_pixels(halftone, width, layout, packed, unwatched(n_jobs))
    return packed


class Layout(NamedTuple):
    """The layout of packed rows, as the core takes it."""

    bits: int
    invert: bool = False
    low_first: bool = False
    align: int = 1
    blank: int = 0

    def row_bytes(self, width: int) -> int:
        """Return the bytes of a packed row."""
        return -(-width * self.bits // (8 * self.align)) * self.align

    def pack(self, pixels: Pixels) -> bytearray:
        """Return the packed rows, without importing NumPy."""
        width, height = pixels.size
        packed = bytearray(self.row_bytes(width) * height)
        _core.pack_pixels(pixels.data, width, self, packed, unwatched(1))
        return packed


@remembered
def checked_layout(bits: int, invert: bool, bit_order: str, align: int, blank: Any) -> Layout:
    """Return the layout for the arguments of `pack`."""
    if (bits := check_integer("bits", bits)) not in (1, 2, 4, 8):
        raise ValueError(f"bits must be 1, 2, 4 or 8, not {bits}")
    white = 2**bits - 1
    return Layout(
        bits,
        bool(invert),
        check_choice("bit_order", bit_order, ("big", "little")) == "little",
        check_integer("align", align, 1, _MAX_ALIGN),
        white if blank is None else check_integer("blank", blank, 0, white),
    )


def bits_for(largest_code: int) -> int:
    """Return the fewest bits a pixel that hold codes up to this one."""
    return next(bits for bits in (1, 2, 4, 8) if largest_code < 2**bits)


def _lightest_index(halftone: Any) -> int | None:
    if not (is_pillow(halftone) and halftone.mode == "P"):
        return None
    channels = halftone.getpalette() or [0]
    sums = [sum(channels[at : at + 3]) for at in range(0, len(channels), 3)]
    return sums.index(max(sums))


def _as_codes(halftone: Any, bits: int) -> NDArray[np.uint8]:
    import spinsift.halftone._arrays as _arrays

    array = _arrays.as_array(halftone, "halftone")
    if array.ndim != 2 or array.dtype.kind == "f":
        raise ValueError(
            f"halftone must have one integer for each pixel, not {array.dtype} of shape "
            f'{array.shape}; for a palette, dither with output="codes"'
        )
    if array.dtype.kind == "b" and bits == 1:
        array = array.view("uint8")  # True is 1, or 255 from Pillow, and both are white
    if array.dtype.char not in "B?" and array.size and not 0 <= array.min() <= array.max() <= 255:
        raise ValueError(f"halftone holds {array.min()} to {array.max()}, beyond 0 to 255")
    return _arrays.full_range(array, None if array.dtype == bool else 256, "halftone")
