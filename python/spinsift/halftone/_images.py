"""Images in and out: an array gives an array and a Pillow image a Pillow image.

NumPy and Pillow are each imported only for an image that needs them.
"""

from __future__ import annotations

import mmap
import sys
from typing import TYPE_CHECKING, Any, NamedTuple, TypeGuard

from spinsift import _core
from spinsift.halftone._palettes import RGB, WHITE

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from PIL import Image

_HUGE_PAGES_FROM = 4 << 20
_PLAIN_CHANNELS = ((), (3,), (4,))
_BYTES_EACH = {"L": 1, "I;16": 2, "RGB": 3, "RGBA": 4}


class Pixels(NamedTuple):
    """Pixels in row-major order: 16-bit grey, or 8-bit grey, RGB or RGBA."""

    data: Any
    size: tuple[int, int]
    dpi: tuple[float, float] | None = None


def is_pillow(image: object) -> TypeGuard[Image.Image]:
    """Whether this is a Pillow image, found without importing Pillow."""
    return isinstance(image, getattr(sys.modules.get("PIL.Image"), "Image", ()))


def pixels_of(
    image: Any, color: bool, input_levels: int | None = None, background: RGB = WHITE
) -> Pixels:
    """Return an image's pixels. Unless ``color`` is wanted, RGB may already have become grey."""
    if input_levels is None and is_plain(image) and image.shape[2:] in _PLAIN_CHANNELS:
        return Pixels(image, image.shape[1::-1])
    if not is_pillow(image):
        import spinsift.halftone._arrays as _arrays

        array = _arrays.full_range(_arrays.as_array(image, "image"), input_levels, "image")
        array = array[..., [0, 0, 0, 1]].copy(order="C") if array.shape[2:] == (2,) else array
        return Pixels(array, array.shape[1::-1])
    _core.check_dither_size(*image.size, 4)
    if input_levels is None and image.mode == "L" and not (image.format or image.info):
        return Pixels(_bytes_of(image), image.size)
    import spinsift.halftone._pillow as _pillow

    image = _pillow.settle(image)
    if input_levels is None and image.has_transparency_data and image.mode[0] not in "IF":
        flat = _pillow.with_alpha(image)
    else:
        flat = _pillow.flatten(image, color, input_levels, background)
    return Pixels(_bytes_of(flat), flat.size, image.info.get("dpi"))


def is_plain(image: Any) -> TypeGuard[NDArray[np.uint8]]:
    """Whether this is a C-ordered uint8 array of two axes or more, which needs no conversion."""
    is_array = type(image) is getattr(sys.modules.get("numpy"), "ndarray", None)
    return is_array and image.ndim >= 2 and image.dtype.char == "B" and image.flags.c_contiguous


def _bytes_of(image: Image.Image) -> Any:
    size = image.width * image.height * _BYTES_EACH[image.mode]
    if size < _HUGE_PAGES_FROM:
        return image.tobytes("raw", "I;16N") if image.mode == "I;16" else image.tobytes()
    from spinsift.halftone._pillow import copy_into

    copy_into(buffer := new_buffer(size), image)
    return buffer


def opaque_array(image: Any, background: RGB = WHITE, name: str = "image") -> NDArray[Any]:
    """Return C-ordered uint8 or uint16 rows x columns, or uint8 rows x columns x 3."""
    import spinsift.halftone._arrays as _arrays

    if is_pillow(image):
        from spinsift.halftone._pillow import array_of, flatten, settle

        return array_of(flatten(settle(image), background=background, name=name))
    array = _arrays.full_range(_arrays.as_array(image, name), None, name)
    if array.ndim == 2 or array.shape[2] == 3:
        return array
    from PIL import Image

    return opaque_array(Image.fromarray(array), background=background, name=name)


def as_uint8(image: Any, name: str = "image") -> NDArray[np.uint8]:
    """Return any image as C-ordered uint8, rows x columns or rows x columns x 3."""
    array = opaque_array(image, name=name)
    return array if array.itemsize == 1 else (array >> 8).astype("uint8")


def like(original: Any, array: NDArray[Any]) -> Any:
    """Return ``array``, or a Pillow image with the same DPI if ``original`` is one."""
    if not is_pillow(original):
        return array
    from PIL import Image

    from spinsift.halftone._pillow import settle

    return with_dpi(Image.fromarray(array), settle(original).info.get("dpi"))


def to_pillow(pixels: Pixels, mode: str, colors: bytes = b"") -> Image.Image:
    """Return an image of these bytes. In mode "1" each byte is a pixel, white unless 0."""
    import PIL.Image

    image = PIL.Image.new(mode, pixels.size, None)
    image.frombytes(pixels.data, "raw", "1;8" if mode == "1" else mode)
    if mode == "P":
        image.putpalette(colors)
    return with_dpi(image, pixels.dpi)


def with_dpi(image: Image.Image, dpi: tuple[float, float] | None) -> Image.Image:
    """Record ``dpi``, if there is one, in the image, and return it."""
    if dpi:
        image.info["dpi"] = dpi
    return image


def new_buffer(size: int) -> Any:
    """Return writable bytes. Large ones ask for huge pages, as NumPy's arrays do."""
    if size < _HUGE_PAGES_FROM or sys.platform != "linux":
        return bytearray(size)
    try:
        buffer = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
        buffer.madvise(mmap.MADV_HUGEPAGE)
    except OSError:
        return bytearray(size)
    return buffer
