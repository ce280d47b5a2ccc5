"""Dithering."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from spinsift import _core
from spinsift._checks import check_choice, check_integer, check_number
from spinsift._runtime import Progress, Run
from spinsift.halftone._images import Pixels, is_pillow, new_buffer, pixels_of, with_dpi
from spinsift.halftone._kernels import KERNELS, MASKS, Matrix, check_kernel, check_thresholds
from spinsift.halftone._palettes import WHITE, Color, Palette, as_palette, as_rgb, greys

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import ArrayLike
    from PIL import Image

_METHODS = KERNELS + MASKS
_INDEXES = bytes(range(256))


def dither(
    image: ArrayLike | Image.Image,
    *,
    kernel: str | ArrayLike = "floyd-steinberg",
    serpentine: bool = False,
    levels: int = 2,
    input_levels: int | None = None,
    palette: str | Palette | Sequence[Color] | ArrayLike | Image.Image | None = None,
    linear: bool = False,
    strength: float = 1.0,
    thresholds: ArrayLike | None = None,
    black_point: float = 0,
    white_point: float = 255,
    gamma: float = 1.0,
    dot_gain: float = 0.0,
    fit_range: bool = True,
    background: Color = WHITE,
    output: Literal["colors", "codes"] = "colors",
    n_jobs: int | None = None,
    progress: Progress = True,
) -> Any:
    """Reduce an image to a few greys or colours, keeping its tone.

    With the defaults, the result has the bits of Pillow's ``convert("L").convert("1")``.

    Parameters
    ----------
    image : array_like or PIL.Image.Image
        Rows x columns, with an optional last axis of grey and alpha, RGB or RGBA. White is 65535
        for uint16, 1 for floats and bool, and 255 otherwise. A Pillow image may have any mode, and
        its EXIF orientation is applied. Without a palette, colour becomes grey.
    kernel : str or array_like, default="floyd-steinberg"
        For error diffusion: "floyd-steinberg", "jarvis", "stucki", "burkes", "sierra",
        "sierra-two-row", "sierra-lite", "atkinson", or a matrix of up to 5 x 9 weights with the
        pixel in the middle of its first row. Weights that sum to more than 1 are divided by their
        sum. For ordered dithering: "bayer" (8 x 8), "bayer2" to "bayer16", or "blue-noise".
    serpentine : bool, default=False
        Scan every second row from right to left. This uses one thread.
    levels : int, default=2
        The number of evenly spaced greys, up to 256.
    input_levels : int, optional
        Read the values 0 to ``input_levels - 1`` as black to white.
    palette : str, Palette, sequence of colours or PIL.Image.Image, optional
        The colours to use instead of greys; a string names a preset.
    linear : bool, default=False
        Decode sRGB first, so that the dots mix to the image's amount of light.
    strength : float, default=1.0
        From 0, which takes the nearest grey or colour, to 1.
    thresholds : array_like, optional
        A custom mask for ordered dithering: integer ranks, or floats from 0 to 1.
    black_point, white_point : float, default=0 and 255
        The values, on a scale of 0 to 255, from which the image is solid black and solid white.
    gamma : float, default=1.0
        The power to which values from 0 to 1 are raised. Above 1 darkens.
    dot_gain : float, default=0.0
        Lighten for a printer whose dots spread: 0.2 if half coverage prints as 70%.
    fit_range : bool, default=True
        Map black to white onto the palette's own range, so that highlights and shadows survive.
    background : colour, default=white
        What transparent pixels are laid over.
    output : {"colors", "codes"}, default="colors"
        Give each pixel's grey or colour, or else its level or its code in the palette.
    n_jobs : int, optional
        Threads to use; by default all that the process may. The result does not depend on it.
    progress : bool or callable, default=True
        Show a bar on a terminal during long work, or call ``progress(done, total)``.

    Returns
    -------
    numpy.ndarray or PIL.Image.Image
        For an array, uint8 rows x columns, or rows x columns x 3 for colours. For a Pillow image,
        one with the same DPI, in mode "1" for two levels, "L" for more and "P" for a palette.
        Codes come in mode "L", or "RGB" if they are colours.

    See Also
    --------
    pack : Put several pixels in each byte.

    Examples
    --------
    >>> import numpy as np
    >>> dither(np.full((2, 4), 100, dtype=np.uint8))
    array([[  0, 255,   0,   0],
           [  0,   0, 255,   0]], dtype=uint8)
    >>> dither([[0.0, 0.3, 0.7, 1.0]], levels=4, output="codes")
    array([[0, 1, 2, 3]], dtype=uint8)
    """
    check_choice("output", output, ("colors", "codes"))
    settings = Settings.checked(
        kernel=kernel,
        thresholds=thresholds,
        serpentine=serpentine,
        strength=strength,
        black_point=black_point,
        white_point=white_point,
        gamma=gamma,
        linear=linear,
        dot_gain=dot_gain,
        fit_range=fit_range,
    )
    inks = choose_inks(levels, palette)
    with Run("Dithering", n_jobs=n_jobs, progress=progress) as run:
        pixels = pixels_of(
            image,
            color=palette is not None,
            input_levels=check_input_levels(input_levels),
            background=WHITE if background is WHITE else as_rgb(background, "background"),
        )
        if output == "codes":
            table = inks._code_bytes
        elif palette is None:
            table = inks._color_bytes[::3]
        else:
            table = _INDEXES[: len(inks.colors)] if is_pillow(image) else inks._color_bytes
        if not is_pillow(image):
            return _dither_array(pixels, inks, table, settings, run)
        result = dither_pixels(pixels, inks, table, settings, run)
    if output == "colors" and palette is not None:
        return to_pillow(result, "P", inks)
    is_bilevel = output == "colors" and len(table) == 2
    return to_pillow(
        result, "1" if is_bilevel else "L" if len(table) == len(inks.colors) else "RGB"
    )


class Settings(NamedTuple):
    """The options that decide where the dots go, as the core takes them."""

    kernel: str | Matrix = "floyd-steinberg"
    thresholds: Matrix | None = None
    serpentine: bool = False
    strength: float = 1.0
    black_point: float = 0
    white_point: float = 255
    gamma: float = 1.0
    linear: bool = False
    dot_gain: float = 0.0
    fit_range: bool = True

    @classmethod
    def checked(cls, **options: Any) -> Settings:
        """Return the settings, or raise an error that names the one at fault."""
        for name, value in options.items():
            default = cls._field_defaults[name]
            if type(value) is not type(default) or value != default:
                options[name] = _CHECKS[name](name, value)
        settings = cls(**options)
        if settings.thresholds and settings.kernel != "floyd-steinberg":
            raise ValueError("give kernel or thresholds, not both")
        if settings.serpentine and (settings.thresholds or settings.kernel in MASKS):
            raise ValueError("serpentine applies to error diffusion, not to ordered dithering")
        return settings


def _check_flag(name: str, value: Any) -> bool:
    if hasattr(value, "__len__") or value not in (True, False):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


_CHECKS: dict[str, Any] = {
    "kernel": lambda _, value: check_kernel(value, _METHODS),
    "thresholds": lambda _, value: check_thresholds(value),
    "black_point": lambda name, value: check_number(name, value, 0, 255),
    "white_point": lambda name, value: check_number(name, value, 0, 255),
    **dict.fromkeys(("strength", "gamma", "dot_gain"), check_number),
    **dict.fromkeys(("serpentine", "linear", "fit_range"), _check_flag),
}


def check_input_levels(input_levels: int | None) -> int | None:
    """Return ``input_levels`` as None or an int."""
    return None if input_levels is None else check_integer("input_levels", input_levels, 2, 2**32)


def choose_inks(levels: int, palette: Any) -> Palette:
    """Return the palette, or else that many greys."""
    levels = check_integer("levels", levels, 2, 256)
    if palette is None:
        return greys(levels)
    if levels != 2:
        raise ValueError("give levels or palette, not both")
    return as_palette(palette)


def dither_pixels(
    pixels: Pixels, inks: Palette, table: bytes, settings: Settings, run: Run
) -> Pixels:
    """Return the bytes that ``table`` has for each pixel's ink, without importing NumPy."""
    width, height = pixels.size
    bytes_each = len(table) // len(inks.colors)
    _core.check_dither_size(width, height, bytes_each)
    result = new_buffer(width * height * bytes_each)
    _core.dither(pixels.data, pixels.size, (inks._color_bytes, table), settings, result, run)
    return Pixels(result, pixels.size, pixels.dpi)


def to_pillow(pixels: Pixels, mode: str, palette: Palette | None = None) -> Image.Image:
    """Return an image of these bytes. In mode "1" each byte is a pixel, white unless 0."""
    from PIL import Image

    image = Image.frombytes(mode, pixels.size, pixels.data, "raw", "1;8" if mode == "1" else mode)
    if palette is not None:
        image.putpalette(palette._color_bytes)
    return with_dpi(image, pixels.dpi)


def _dither_array(pixels: Pixels, inks: Palette, table: bytes, settings: Settings, run: Run) -> Any:
    import numpy as np

    bytes_each = len(table) // len(inks.colors)
    _core.check_dither_size(*pixels.size, bytes_each)
    result = np.empty(pixels.size[::-1] + ((3,) if bytes_each == 3 else ()), np.uint8)
    _core.dither(pixels.data, pixels.size, (inks._color_bytes, table), settings, result, run)
    return result
