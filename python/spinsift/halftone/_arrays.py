"""Arrays of any type and layout, as opaque 8-bit or 16-bit pixels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spinsift import _core

# Resampling overshoots a little. A float beyond this is on another scale.
OVERSHOOT = 0.5

_BLOCK = 1 << 16


def as_array(image: Any, name: str) -> NDArray[Any]:
    """Return ``image`` as rows x columns, or rows x columns x 2 to 4 channels."""
    try:
        array = np.asarray(image)
    except ValueError as error:
        raise ValueError(f"{name} has rows of unequal length") from error
    if array.dtype.kind not in "buif":
        found = f"an array of {array.dtype}" if array.ndim else type(image).__name__
        raise TypeError(f"{name} must be an array of numbers or a Pillow image, not {found}")
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.ndim != 2 and not (array.ndim == 3 and 2 <= array.shape[2] <= 4):
        raise ValueError(
            f"{name} must have shape (rows, columns) or (rows, columns, 1 to 4 channels), "
            f"not {array.shape}"
        )
    _core.check_dither_size(array.shape[1], array.shape[0], 0)
    return array


def full_range(array: NDArray[Any], input_levels: int | None, name: str) -> NDArray[Any]:
    """Return C-ordered pixels whose white is their type's largest value.

    They are uint16 if they are grey and may have more than 256 levels, and otherwise uint8.
    """
    kind, is_grey = array.dtype.kind, array.ndim == 2
    is_deep = kind == "u" and array.itemsize == 2
    white = input_levels - 1 if input_levels else 1 if kind in "bf" else 65535 if is_deep else 255
    dtype = np.dtype(np.uint16 if is_grey and (kind == "f" or white > 255) else np.uint8)
    is_ready = array.dtype == dtype and white == 256**dtype.itemsize - 1
    if is_ready and array.flags.c_contiguous and array.flags.aligned:
        return array
    _core.check_dither_size(array.shape[1], array.shape[0], 2 * dtype.itemsize * array.ndim)
    scaled = np.empty(array.shape, dtype)
    # Blocks stay in the cache, and let Ctrl-C in between them.
    rows = max(_BLOCK // max(array.shape[1], 1), 64 if is_ready else 1)
    for start in range(0, len(array) if array.size else 0, rows):
        block, into = array[start : start + rows], scaled[start : start + rows]
        if is_ready:
            _copy_in_tiles(block, into)
        else:
            _scale(block, white, into, name)
    return scaled


def usual_range(values: NDArray[Any], sample_type: str | None) -> tuple[NDArray[Any], int]:
    """Return values that have no range of their own, with black at 0, and their number of levels.

    That is the smallest usual range that holds them, or else that of the integers in their file,
    unless they use so little of it that the image would be flat.
    """
    high = values.max().item()
    if values.dtype.kind == "f":
        return values, next((n for n in (2, 256) if high <= (n - 1) * (1 + OVERSHOOT)), 65536)
    if sample_type and ((low := values.min().item()) < 0 or high > 65535):
        limits = np.iinfo(sample_type)
        black = limits.min if low < 0 else 0
        if 256 * (high - low) > limits.max - black:
            return values.view(np.uint32) + np.uint32(-black), limits.max - black + 1
    return values, 256 if high <= 255 else 65536


def _copy_in_tiles(block: NDArray[Any], into: NDArray[Any]) -> None:
    """Copy so that a transposed array is read a whole cache line at a time.

    NumPy is slow over an axis as short as the channels, unless it can merge that with the columns.
    """
    if block.ndim == 3 and block.strides[1:] != into.strides[1:]:
        for channel in range(block.shape[2]):
            _copy_in_tiles(block[..., channel], into[..., channel])
        return
    columns = 256 if abs(block.strides[1]) > 64 else block.shape[1]
    for start in range(0, block.shape[1], columns):
        into[:, start : start + columns] = block[:, start : start + columns]


def _scale(block: NDArray[Any], white: int, into: NDArray[Any], name: str) -> None:
    top = 256**into.itemsize - 1
    if block.dtype.kind == "b":
        # The bytes of a bool array from Pillow hold 255.
        block = (block.view(np.uint8) != 0).view(np.uint8)
    slack = OVERSHOOT * white if block.dtype.kind == "f" else 0
    low, high = block.min().item(), block.max().item()
    if not (low >= -slack and high <= white + slack):
        found = high if low >= -slack else low
        usual = next((levels for levels in (256, 65536, 2**32) if white < found < levels), None)
        advice = f"; if white is {usual - 1}, give input_levels={usual}" if usual else ""
        raise ValueError(f"{name} holds {found}, where black is 0 and white is {white}{advice}")
    if block.dtype.kind == "f":
        values = np.multiply(block, top / white, dtype=np.float32)
        if low < 0 or high > white:
            values.clip(0, top, out=values)
        into[...] = np.rint(values, out=values)
    elif top % white == 0:
        np.multiply(block, into.dtype.type(top // white), out=into, casting="unsafe")
    else:
        # Halves go up, as for the greys of `levels`, so that each level lands on its own grey.
        into[...] = (
            block.astype(np.min_scalar_type(white * (top + 1))) * top + white // 2
        ) // white
