"""Pillow images of any mode, as upright and opaque 8-bit or 16-bit pixels."""

from __future__ import annotations

import io
from typing import TYPE_CHECKING, Any

from PIL import Image, ImageMode

from spinsift.halftone._images import with_dpi
from spinsift.halftone._palettes import RGB, WHITE

if TYPE_CHECKING:
    from numpy.typing import NDArray

_BITS_PER_SAMPLE, _PHOTOMETRIC, _ORIENTATION, _X_RESOLUTION = 258, 262, 274, 282
_SAMPLE_FORMAT, _SIGNED, _WHITE_IS_ZERO = 339, 2, 0
# The key of ``info`` that carries a TIFF's kind of integer, which mode "I" forgets, past `settle`.
_SAMPLE_TYPE = "sample_type"
_PROFILE_SPACE = slice(16, 20)
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_NATIVE_LAYOUTS = {"I;16BS": "I;16NS", "I;32BS": "I;32NS", "F;32BF": "F;32NF"}
_GREY_MODES = ("1", "L", "LA", "La")
_MAPPED_MODES = ("L", "I;16", "RGBA")  # which Pillow can lay over a buffer
_STRIP_PIXELS = 1 << 16


def settle(image: Image.Image) -> Image.Image:
    """Return the image as its file says to show it: upright, and white at the top of its range.

    The image itself is returned if nothing needs to change. Its DPI turns with it.
    """
    if not (image.format or image.info):
        return image
    _scale_key(image)
    _mend_byte_order(image)
    sideways = _orientation(image) in (5, 6, 7, 8)
    _load(image, sideways)
    settled, dpi = _widened(image), _stated_dpi(image)
    if (turn := _TURNS.get(_orientation(image))) is not None:
        settled = settled.transpose(turn)
    dpi = dpi[::-1] if dpi and sideways else dpi
    sample_type = _sample_type(image)
    if settled is image and dpi == image.info.get("dpi") and not sample_type:
        return image
    settled = settled.copy() if settled is image else settled
    kept = {"transparency", "icc_profile", _SAMPLE_TYPE} & image.info.keys()
    settled.info = {key: image.info[key] for key in kept} | sample_type
    return with_dpi(settled, dpi)


def flatten(
    image: Image.Image,
    color: bool = True,
    input_levels: int | None = None,
    background: RGB = WHITE,
    name: str = "image",
) -> Image.Image:
    """Return a settled image in mode "L" or "I;16" or, if ``color`` is wanted, perhaps "RGB"."""
    if image.mode[0] in "IF":
        return _from_deep(image, input_levels, background, name)
    if input_levels not in (None, 256) and image.mode != "1":
        image = _stretched(image, input_levels, name)
    # Pillow's conversions leave the profile of the mode that they started from.
    if image.mode == "CMYK" and (image.info.get("icc_profile") or b"")[_PROFILE_SPACE] == b"CMYK":
        image = _from_print_colors(image, name)
    image = _over(image, background) if image.has_transparency_data else image
    is_grey = image.mode in _GREY_MODES or (image.mode == "P" and _has_grey_palette(image))
    image = image if is_grey or image.mode == "RGB" else image.convert("RGB")
    return image.convert("L") if image.mode != "L" and (is_grey or not color) else image


def with_alpha(image: Image.Image) -> Image.Image:
    """Return an 8-bit image in mode "RGBA"."""
    image = image.convert("LA") if image.mode == "La" else image
    return image if image.mode == "RGBA" else image.convert("RGBA")


def copy_into(buffer: Any, image: Image.Image) -> None:
    """Fill ``buffer`` with what ``tobytes`` gives, without its two copies in fresh memory."""
    if image.mode in _MAPPED_MODES:
        view = Image.frombuffer(image.mode, image.size, buffer)
        view.readonly = False
        view.paste(image)
        return
    width, height = image.size
    rows, rest = _STRIP_PIXELS // width + 1, memoryview(buffer).cast("B")
    for top in range(0, height, rows):
        strip = image.crop((0, top, width, min(top + rows, height))).tobytes()
        rest[: len(strip)], rest = strip, rest[len(strip) :]


def array_of(image: Image.Image) -> NDArray[Any]:
    """Return a new array of the pixels of an image that is not in mode "1"."""
    import numpy as np

    mode = ImageMode.getmode(image.mode)
    channels = (len(mode.bands),) if len(mode.bands) > 1 else ()
    array = np.empty((image.height, image.width, *channels), mode.typestr)
    if array.size:
        copy_into(array.view(np.uint8), image)
    return array


def _scale_key(image: Any) -> None:
    """Pillow brings a PNG's samples to 8 bits but not its transparent colour.

    Loading forgets the depth, so the correction is left in the image for later calls.
    """
    if image.format == "PNG" and image.tile and (key := image.info.get("transparency")):
        step = {"L;2": 85, "L;4": 17}.get(layout := image.tile[0].args)
        if step and key * step <= 255:
            image.info["transparency"] = key * step
        elif layout == "RGB;16B":
            image.info["transparency"] = tuple(channel >> 8 for channel in key)


def _mend_byte_order(image: Any) -> None:
    """libtiff gives samples in this machine's order, and Pillow would swap these once more."""
    if image.format == "TIFF" and image.tile and image.tile[0].codec_name == "libtiff":
        layout, *rest = image.tile[0].args
        image.tile[0] = image.tile[0]._replace(args=(_NATIVE_LAYOUTS.get(layout, layout), *rest))


def _sample_type(image: Image.Image) -> dict[Any, Any]:
    if image.mode != "I" or not (tags := getattr(image, "tag_v2", None)):
        return {}
    kind = "int" if _is_signed(tags) else "uint"
    return {_SAMPLE_TYPE: f"{kind}{tags[_BITS_PER_SAMPLE][0]}"}


def _is_signed(tags: Any) -> bool:
    return tags.get(_SAMPLE_FORMAT, (0,))[0] == _SIGNED


def _load(image: Any, sideways: bool) -> None:
    """Loading turns a TIFF upright, but scrambles a sideways one that Pillow can map by name."""
    if not (sideways and image.format == "TIFF"):
        image.load()
        return
    name, image.filename = image.filename, ""
    try:
        image.load()
    finally:
        image.filename = name


def _orientation(image: Image.Image) -> Any:
    if image.format in ("TIFF", "PNG") or "exif" in image.info or "xmp" in image.info:
        try:
            return image.getexif().get(_ORIENTATION)
        except SyntaxError:  # how Pillow reports EXIF data that it cannot read
            return None
    return None


def _stated_dpi(image: Image.Image) -> tuple[float, float] | None:
    """Pillow gives 1 for a TIFF with no resolution, and files hold zeros and 0/0."""
    if image.format == "TIFF" and _X_RESOLUTION not in getattr(image, "tag_v2", {}):
        return None
    dpi = image.info.get("dpi")
    if isinstance(dpi, tuple | list) and len(dpi) == 2 and all(0 < float(v) < 1e6 for v in dpi):
        return float(dpi[0]), float(dpi[1])
    return None


def _widened(image: Image.Image) -> Image.Image:
    """Return deep grey with the range and polarity that only its file knows."""
    if image.mode == "I" and image.format in ("PPM", "PNG"):
        return image.convert("I;16")
    tags = getattr(image, "tag_v2", {})
    if image.mode == "L" and _is_signed(tags) and any(image.histogram()[128:]):
        return image.point(lambda value: value ^ 128)  # Pillow reads these bytes as unsigned
    is_narrow = tags.get(_BITS_PER_SAMPLE) == (12,)
    is_negative = tags.get(_PHOTOMETRIC) == _WHITE_IS_ZERO
    if image.mode[0] not in "IF" or not (is_narrow or is_negative):
        return image
    deep = _from_deep(image, 4096 if is_narrow else None, (0, 0, 0), "image")
    white = 255 if deep.mode == "L" else 65535
    return deep.point(lambda value: white - value) if is_negative else deep


def _from_deep(
    image: Image.Image, input_levels: int | None, background: RGB, name: str
) -> Image.Image:
    if image.mode == "I;16" and input_levels is None and "transparency" not in image.info:
        return image
    import numpy as np

    from spinsift.halftone._arrays import full_range, usual_range

    values = array_of(image)
    if image.info.get(_SAMPLE_TYPE) == "uint32":
        values = values.view(np.uint32)
    if input_levels is None and image.mode in "IF" and values.size:
        values, input_levels = usual_range(values, image.info.get(_SAMPLE_TYPE))
    pixels = full_range(values, input_levels, name)
    if "transparency" in image.info:
        grey = grey_of(background) * (257 if pixels.itemsize == 2 else 1)
        pixels = np.where(values == image.info["transparency"], grey, pixels)
    return Image.fromarray(pixels)


def _stretched(image: Image.Image, input_levels: Any, name: str) -> Image.Image:
    if image.mode not in ("L", "RGB") or image.has_transparency_data:
        raise ValueError(f"input_levels needs an opaque grey or RGB image, not mode {image.mode}")
    from spinsift.halftone._arrays import full_range

    return Image.fromarray(full_range(array_of(image), input_levels, name))


def _from_print_colors(image: Image.Image, name: str) -> Image.Image:
    from PIL import ImageCms

    profile, screen = io.BytesIO(image.info["icc_profile"]), ImageCms.createProfile("sRGB")
    intent, flags = ImageCms.Intent.RELATIVE_COLORIMETRIC, ImageCms.Flags.BLACKPOINTCOMPENSATION
    try:
        transform = ImageCms.buildTransform(profile, screen, "CMYK", "RGB", intent, flags)
    except ImageCms.PyCMSError as error:
        raise ValueError(f"{name} has a CMYK profile that cannot be used: {error}") from error
    return transform.apply(image)


def _over(image: Image.Image, background: RGB) -> Image.Image:
    stays_grey = image.mode in _GREY_MODES and len(set(background)) == 1
    layer = with_alpha(image)
    canvas = Image.new("RGB", image.size, background)
    canvas.paste(layer, mask=layer)
    return canvas.convert("L") if stays_grey else canvas


def _has_grey_palette(image: Image.Image) -> bool:
    channels = image.getpalette() or []
    return channels[::3] == channels[1::3] == channels[2::3]


def grey_of(color: RGB) -> Any:
    """Return the grey that a colour becomes."""
    return Image.new("RGB", (1, 1), color).convert("L").getpixel((0, 0))
