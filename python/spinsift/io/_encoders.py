"""Image formats for output, each at the smallest depth that holds the image."""

from __future__ import annotations

import io
import itertools
import struct
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, BinaryIO, NamedTuple, TypeAlias

from PIL import Image

from spinsift import _core
from spinsift.halftone._images import Pixels, is_pillow, pixels_of, to_pillow
from spinsift.halftone._memo import unwatched
from spinsift.halftone._pack import Layout, bits_for
from spinsift.halftone._palettes import Palette, greys
from spinsift.halftone._pillow import flatten, settle
from spinsift.halftone._plan import make_plan

Dpi: TypeAlias = tuple[float, float] | None
Encoder: TypeAlias = Callable[[Iterable[Any], BinaryIO, Dpi], None]

PAGED_SUFFIXES = (".tif", ".tiff")

_LOSSY_SUFFIXES = (".jpg", ".jpeg")
_MOST_COLORS = 16
_STRIP_PIXELS = 1 << 19
_BLACK_IS_ZERO, _INCHES = 1, 2
_INCHES_A_METRE = 1 / 0.0254


class Indexed(NamedTuple):
    """A halftone that a format can pack without going through Pillow.

    Each byte is an index or, for 2, 4 or 16 evenly spaced greys, the grey whose low bits that is.
    """

    pixels: Pixels
    palette: Palette

    def has_greys(self, *counts: int) -> bool:
        """Whether the palette is one of these numbers of evenly spaced greys."""
        count = len(self.palette.colors)
        return count in counts and self.palette.colors == greys(count).colors

    def to_pillow(self) -> Image.Image:
        """Return the image in mode "1", "L" or "P"."""
        if self.has_greys(2):
            return to_pillow(self.pixels, "1")
        repeats = 256 // len(self.palette.colors) if self.has_greys(4, 16) else 1
        image = to_pillow(self.pixels, "P", self.palette._color_bytes * repeats)
        return image.convert("L") if self.has_greys(len(self.palette.colors)) else image


Page: TypeAlias = Indexed | Image.Image


def encoder_for(suffix: str) -> Encoder:
    """Return the function that writes pages in the format of this suffix."""
    if suffix.lower() not in SUFFIXES:
        known = ", ".join(SUFFIXES)
        raise ValueError(f"an image's name must end in one of {known}, not {suffix!r}")
    return partial(_encode, suffix.lower())


def _encode(suffix: str, pages: Iterable[Any], file: BinaryIO, dpi: Dpi) -> None:
    prepared = (_prepared(page, suffix) for page in pages)
    if (first := next(prepared, None)) is None:
        raise ValueError("there are no pages to write")
    if suffix in PAGED_SUFFIXES:
        _write_tiff(itertools.chain([first], prepared), file, dpi)
    elif next(prepared, None) is not None:
        raise ValueError(f"a {suffix} file holds only one page: use .tif")
    else:
        _ONE_PAGE_WRITERS[suffix](first, file, dpi)


def _prepared(page: Any, suffix: str) -> Page:
    """Return a page as indexes if it is plainly a halftone, and otherwise as a Pillow image."""
    if isinstance(page, Indexed):
        return page
    array = None
    if not is_pillow(page):
        from spinsift.halftone._arrays import as_array, full_range

        array = full_range(as_array(page, "image"), None, "image")
    image = settle(page) if array is None else Image.fromarray(array)
    if 0 in image.size:
        raise ValueError(f"an image of {image.width} x {image.height} pixels cannot be written")
    if image.has_transparency_data or (suffix in _LOSSY_SUFFIXES and image.mode != "1"):
        return image
    if image.mode == "RGB" or (image.mode == "P" and suffix == ".pbm"):
        return _few_colors(image if image.mode == "RGB" else image.convert("RGB")) or image
    if image.mode not in ("1", "L"):
        return image
    pixels = pixels_of(image if array is None else array, False)
    # An image that was given in mode "L" reads back in mode "L".
    stays_grey = array is None and image.mode == "L" and suffix != ".pbm"
    bits = max(_core.grey_depth(pixels.data), 2 if stays_grey else 1)
    return Indexed(pixels, greys(2**bits)) if bits < 8 else image


def _few_colors(image: Image.Image) -> Indexed | None:
    used: list[Any] = sorted(color for _, color in image.getcolors(_MOST_COLORS) or ())
    if len(used) == 1 and used[0] in greys(2).colors:
        used = list(greys(2).colors)
    if len(used) < 2:
        return None
    nearest = make_plan(palette=used, strength=0, fit_range=False)
    pixels = nearest.dither(nearest.pixels_of(image), nearest.indexes, 1, False)
    return Indexed(pixels, nearest.inks)


def _as_pillow(page: Page, modes: Sequence[str]) -> Image.Image:
    """Return the page in one of the modes that a format can hold."""
    image = page.to_pillow() if isinstance(page, Indexed) else page
    if image.mode in modes:
        return image
    flat = flatten(image)
    if flat.mode == "I;16" and "I;16" not in modes:
        flat = flat.point(lambda value: value / 256).convert("L")
    if flat.mode not in modes and "RGB" not in modes:
        raise ValueError("this format holds only greys: use .png or .ppm")
    flat = flat if flat.mode in modes else flat.convert("RGB")
    flat.info = {key: value for key, value in image.info.items() if key == "dpi"}
    return flat


def _save(
    format: str, modes: Sequence[str], page: Page, file: Any, dpi: Dpi, **options: Any
) -> None:
    """Write a page with Pillow."""
    image = _as_pillow(page, modes)
    if dpi := dpi or image.info.get("dpi"):
        options["dpi"] = dpi
    if format == "TIFF":
        options["compression"] = "group4" if image.mode == "1" else "tiff_adobe_deflate"
    try:
        image.save(file, format, **options)
    except (OverflowError, struct.error) as error:
        size = f"{image.width} x {image.height} pixels"
        raise ValueError(f"an image of {size} is too large for {format}: use .png") from error


def _write_tiff(pages: Iterable[Page], file: BinaryIO, dpi: Dpi) -> None:
    """Compress each page as it comes, so that a long document is never held as pixels."""
    from PIL.TiffImagePlugin import AppendingTiffWriter

    modes = ("1", "L", "LA", "P", "I;16", "RGB", "RGBA", "CMYK")
    document = AppendingTiffWriter(content := io.BytesIO())
    for page in pages:
        if isinstance(page, Indexed) and page.has_greys(2):
            _write_group4(page.pixels, document, dpi or page.pixels.dpi)
        else:
            _save("TIFF", modes, page, document, dpi)
        document.newFrame()
    file.write(content.getbuffer())


def _write_group4(pixels: Pixels, document: Any, dpi: Dpi) -> None:
    from PIL import TiffImagePlugin as tiff

    width, height = pixels.size
    rows_each = min(_STRIP_PIXELS // width + 1, height)
    strips = _core.group4_strips(pixels.data, width, rows_each, unwatched(1))
    sizes = tuple(map(len, strips))
    tags = tiff.ImageFileDirectory_v2()
    tags[tiff.IMAGEWIDTH], tags[tiff.IMAGELENGTH] = pixels.size
    tags[tiff.BITSPERSAMPLE], tags[tiff.ROWSPERSTRIP] = 1, rows_each
    tags[tiff.COMPRESSION] = tiff.COMPRESSION_INFO_REV["group4"]
    tags[tiff.PHOTOMETRIC_INTERPRETATION] = _BLACK_IS_ZERO
    # Pillow moves these offsets past the tags.
    tags[tiff.STRIPOFFSETS] = tuple(itertools.accumulate(sizes[:-1], initial=0))
    tags[tiff.STRIPBYTECOUNTS] = sizes
    if dpi:
        tags[tiff.X_RESOLUTION], tags[tiff.Y_RESOLUTION] = dpi
        tags[tiff.RESOLUTION_UNIT] = _INCHES
    tags.save(document)
    document.write(b"".join(strips))


def _write_pbm(page: Page, file: BinaryIO, dpi: Dpi) -> None:
    if not isinstance(page, Indexed) or sorted(page.palette.colors) != list(greys(2).colors):
        raise ValueError("a .pbm file holds only black and white: use .png")
    is_white_one = page.has_greys(2)
    file.write(b"P4\n%d %d\n" % page.pixels.size)
    file.write(Layout(1, invert=is_white_one, blank=int(is_white_one)).pack(page.pixels))


def _write_pnm(page: Page, file: BinaryIO, dpi: Dpi) -> None:
    if isinstance(page, Indexed) and page.has_greys(2):
        _write_pbm(page, file, dpi)
    else:
        _save("PPM", ("L", "I;16", "RGB"), page, file, dpi)


def _write_png(page: Page, file: BinaryIO, dpi: Dpi) -> None:
    """Write a halftone straight from its packed rows. Pillow has no 2-bit or 4-bit grey."""
    if not isinstance(page, Indexed):
        modes = ("L", "LA", "P", "I;16", "RGB", "RGBA")
        _save("PNG", modes, page, file, dpi, compress_type=zlib.Z_RLE)
        return
    bits, is_grey = bits_for(len(page.palette.colors) - 1), page.has_greys(2, 4, 16, 256)
    width, height = page.pixels.size
    chunks = {b"IHDR": struct.pack(">IIBBxxx", width, height, bits, 0 if is_grey else 3)}
    if dpi := dpi or page.pixels.dpi:
        chunks[b"pHYs"] = struct.pack(">IIB", *(round(value * _INCHES_A_METRE) for value in dpi), 1)
    if not is_grey:
        chunks[b"PLTE"] = page.palette._color_bytes
    file.write(b"\x89PNG\r\n\x1a\n")
    for kind, data in chunks.items():
        _write_chunk(file, kind, data)
    layout = Layout(bits)
    for data in _deflated(memoryview(layout.pack(page.pixels)), layout.row_bytes(width)):
        _write_chunk(file, b"IDAT", data)
    _write_chunk(file, b"IEND", b"")


def _deflated(packed: memoryview, stride: int) -> Iterator[bytes]:
    """Compress rows a megabyte at a time. Each follows a zero, as filters do nothing for dots."""
    compressor = zlib.compressobj(1, strategy=_strategy_for(packed))
    block = stride * (2**20 // stride + 1)
    for start in range(0, len(packed), block):
        starts = range(start, min(start + block, len(packed)), stride)
        if data := compressor.compress(
            b"\0".join([b"", *(packed[s : s + stride] for s in starts)])
        ):
            yield data
    yield compressor.flush()


def _strategy_for(packed: memoryview) -> int:
    """Diffused dots hold few repeats, and zlib is much faster if it looks only for runs.

    Ordered dots and text do repeat, so both ways are tried on four samples.
    """
    quarter, length = len(packed) // 4, min(len(packed) // 32, 4096)
    sample = b"".join(packed[quarter * part + quarter // 2 :][:length] for part in range(4))

    def size(strategy: int) -> int:
        compressor = zlib.compressobj(1, wbits=13, memLevel=5, strategy=strategy)  # quick to set up
        return len(compressor.compress(sample) + compressor.flush())

    runs, repeats = zlib.Z_RLE, zlib.Z_DEFAULT_STRATEGY
    return runs if size(runs) < 1.03 * size(repeats) else repeats


def _write_chunk(file: BinaryIO, kind: bytes, data: bytes) -> None:
    checksum = zlib.crc32(data, zlib.crc32(kind))
    file.writelines([len(data).to_bytes(4), kind, data, checksum.to_bytes(4)])


def _write_jpeg(page: Page, file: BinaryIO, dpi: Dpi) -> None:
    if isinstance(page, Indexed) or page.mode == "P":
        raise ValueError("JPEG would smear a halftone's dots: use .png")
    _save("JPEG", ("L", "RGB"), page, file, dpi, quality=95)


_ONE_PAGE_WRITERS: dict[str, Callable[[Page, BinaryIO, Dpi], None]] = {
    ".png": _write_png,
    ".pbm": _write_pbm,
    ".pgm": partial(_save, "PPM", ("L", "I;16")),
    ".ppm": partial(_save, "PPM", ("RGB",)),
    ".pnm": _write_pnm,
    ".bmp": partial(_save, "BMP", ("1", "L", "P", "RGB")),
    ".gif": partial(_save, "GIF", ("1", "L", "P", "RGB")),
    ".webp": partial(_save, "WEBP", ("RGB", "RGBA"), lossless=True),
    ".jpg": _write_jpeg,
    ".jpeg": _write_jpeg,
}
SUFFIXES = (*_ONE_PAGE_WRITERS, *PAGED_SUFFIXES)
