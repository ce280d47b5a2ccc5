"""Reading and writing images."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from PIL import Image, UnidentifiedImageError

from spinsift import _core
from spinsift._checks import check_integer, check_positive
from spinsift.halftone._images import is_pillow, opaque_array
from spinsift.halftone._palettes import WHITE, Color, as_rgb
from spinsift.halftone._pillow import settle
from spinsift.io._encoders import Indexed, encoder_for
from spinsift.io._output import StrPath, replacing

if TYPE_CHECKING:
    from numpy.typing import NDArray

# Other formats' extra frames are previews, layers or depth maps.
_PAGED_FORMATS = ("TIFF", "GIF", "PNG", "WEBP")
_SUBFILE_TYPE, _PREVIEW_OR_MASK = 254, 0b101
_BITS_PER_SAMPLE, _PLANAR_CONFIGURATION, _SEPARATE_PLANES = 258, 284, 2


def read_image(
    path: StrPath, *, page: int | None = None, background: Color = WHITE
) -> NDArray[Any]:
    """Read an image as an array, upright and opaque.

    Parameters
    ----------
    path : str or path
        A file in any format that Pillow reads, or ``"-"`` for standard input.
    page : int, optional
        The page to read, from 0. By default the first, with a warning if there are more.
    background : colour, default=white
        What transparent pixels are laid over.

    Returns
    -------
    numpy.ndarray
        Rows x columns for grey, uint16 if the file is deeper than 8 bits and otherwise uint8, or
        uint8 rows x columns x 3 for colour. White is the type's largest value.

    See Also
    --------
    read_pages : Every page, as Pillow images that keep their DPI.

    Examples
    --------
    >>> write_image([[0, 128, 255]], "ramp.png")
    >>> read_image("ramp.png")
    array([[  0, 128, 255]], dtype=uint8)
    """
    color = as_rgb(background, "background")
    index = 0 if page is None else check_integer("page", page)
    with _opened(path) as file:
        frames = _frames(file)
        if index < len(frames):
            file.seek(frames[index])
            array = opaque_array(_loaded(file), background=color)
    if index >= len(frames):
        raise ValueError(f"{path} has no page {page}: its pages are 0 to {len(frames) - 1}")
    if page is None and len(frames) > 1:
        warnings.warn(f"{path} has {len(frames)} pages; only the first was read", stacklevel=2)
    return array


def read_pages(path: StrPath) -> Iterator[Image.Image]:
    """Read the pages of a TIFF, the frames of an animation or a single image, one at a time.

    Parameters
    ----------
    path : str or path
        A file in any format that Pillow reads, or ``"-"`` for standard input.

    Yields
    ------
    PIL.Image.Image
        Each page, upright, with its resolution in ``info["dpi"]`` if the file states one.

    Examples
    --------
    >>> write_image([[0, 255]], "fax.tif", dpi=(204, 98))
    >>> [(page.mode, page.info["dpi"]) for page in read_pages("fax.tif")]
    [('1', (204.0, 98.0))]
    """
    with _opened(path) as file:
        frames = _frames(file)
        for frame in frames:
            file.seek(frame)
            page = _loaded(file)
            yield page.copy() if page is file and len(frames) > 1 else page


def count_pages(path: StrPath) -> int:
    """Return how many pages `read_pages` gives."""
    with _opened(path) as file:
        return len(_frames(file))


def write_image(
    image: Any, path: StrPath, *, dpi: float | tuple[float, float] | None = None
) -> None:
    """Write an image, whole or not at all, in the format of the path's suffix.

    A halftone takes as few bits as it needs: a 1-bit, 2-bit, 4-bit or palette PNG, a PBM, or a
    Group 4 TIFF. An image in mode "1" or "P" is refused as JPEG, which would smear its dots.

    Parameters
    ----------
    image : array_like, PIL.Image.Image, or a list of arrays or of Pillow images
        The image, or the pages of a TIFF.
    path : str or path
        Ends in .png, .pbm, .pgm, .ppm, .pnm, .tif, .tiff, .bmp, .gif or .webp, or in .jpg for a
        photograph.
    dpi : float or (float, float), optional
        The resolution, across and down. By default a Pillow image's own.

    Examples
    --------
    >>> write_image([[0, 255, 0]], "dots.pbm")
    >>> Path("dots.pbm").read_bytes()
    b'P4\\n3 1\\n\\xa0'
    """
    encode = encoder_for(Path(path).suffix)
    is_list = isinstance(image, list | tuple) and all(map(_is_page, image))
    pages = list(image) if is_list else [image]
    resolution = None if dpi is None else check_dpi(dpi)
    with replacing(path) as file:
        encode(pages, file, resolution)


def check_dpi(dpi: Any) -> tuple[float, float]:
    """Return one resolution, or a pair, as a pair."""
    pair = dpi if isinstance(dpi, tuple | list) else (dpi, dpi)
    if len(pair) != 2:
        raise ValueError(f"dpi must be a number or a pair of numbers, not {dpi!r}")
    return check_positive("dpi", pair[0], 1e6), check_positive("dpi", pair[1], 1e6)


def _is_page(item: Any) -> bool:
    return is_pillow(item) or isinstance(item, Indexed) or getattr(item, "ndim", 0) >= 2


@contextmanager
def _opened(path: StrPath) -> Iterator[Image.Image]:
    """Open an image; any fault in it, now or while it is read, becomes a ValueError."""
    source: Any = path
    if path == "-" or Path(path).is_fifo() or Path(path).suffix == ".gz":
        from spinsift.io._input import read_bytes

        source = io.BytesIO(read_bytes(path))
    try:
        with Image.open(source) as file:
            yield file
    except UnidentifiedImageError as error:
        cause = "is not an image in a format that Pillow reads, or is truncated"
        is_empty = source is path and Path(path).stat().st_size == 0
        raise ValueError(f"{path} {'is empty' if is_empty else cause}") from error
    except Image.DecompressionBombError as error:
        limit = "PIL.Image.MAX_IMAGE_PIXELS"
        raise ValueError(f"{path} is too large unless {limit} is raised: {error}") from error
    except Exception as error:  # Pillow's readers raise nearly every kind for a damaged file
        if isinstance(error, MemoryError | Warning) or getattr(error, "filename", None):
            raise
        raise ValueError(
            f"cannot read {path}, which may be damaged, truncated or unsupported: {error}"
        ) from error


def _frames(file: Any) -> list[int]:
    if file.format not in _PAGED_FORMATS:
        return [file.tell()]
    if file.format not in ("TIFF", "GIF"):
        return list(range(getattr(file, "n_frames", 1)))
    # Pillow takes the end of these files for the end of their pages, wherever it comes.
    file.fp.seek(0)
    whole = type(file)(_ExactReader(file.fp))
    frames = list(range(whole.n_frames))
    if file.format == "GIF":
        return frames
    return [frame for frame in frames if _is_full_page(whole, frame)] or frames


class _ExactReader:
    """A file that fails instead of giving fewer bytes than were asked for."""

    def __init__(self, file: BinaryIO) -> None:
        self._read, self.seek, self.tell = file.read, file.seek, file.tell

    def read(self, size: int) -> bytes:
        if len(data := self._read(size)) < size:
            raise ValueError("it ends before its list of pages does")
        return data


def _is_full_page(file: Any, frame: int) -> bool:
    file.seek(frame)
    return not file.tag_v2.get(_SUBFILE_TYPE, 0) & _PREVIEW_OR_MASK


def _loaded(file: Image.Image) -> Image.Image:
    _core.check_dither_size(*file.size, 4)
    tags = getattr(file, "tag_v2", {})
    is_planar = tags.get(_PLANAR_CONFIGURATION) == _SEPARATE_PLANES and len(file.getbands()) > 1
    if is_planar and file.info["compression"] == "raw" and 16 in tags.get(_BITS_PER_SAMPLE, ()):
        raise ValueError("Pillow scrambles uncompressed 16-bit planes; save it interleaved")
    return settle(file)
