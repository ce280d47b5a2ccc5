"""Dithering."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from spinsift._checks import check_choice
from spinsift._runtime import Progress
from spinsift.halftone._images import is_pillow, to_pillow
from spinsift.halftone._palettes import WHITE, Color, Palette, palette_key
from spinsift.halftone._plan import make_plan

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import ArrayLike
    from PIL import Image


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
        one with the same DPI, in mode "1" for two levels, "L" for more and "P" for a palette,
        whose indexes are its codes if they are distinct integers. Codes come in mode "L", or
        "RGB" if they are colours.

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
    # fmt: off
    plan = make_plan(
        None if palette is None else palette_key(palette), kernel, thresholds, serpentine, strength,
        levels, input_levels, background, black_point, white_point, gamma, linear, dot_gain,
        fit_range,
    )
    # fmt: on
    as_codes = output != "colors" and check_choice("output", output, ("colors", "codes"))
    inks, pixels = plan.inks, plan.pixels_of(image)
    if not is_pillow(image):
        table = inks._code_bytes if as_codes else plan.shown
        return plan.dither(pixels, table, n_jobs, progress, as_array=True).data
    mode, table, colors = "1" if len(inks.colors) == 2 else "L", plan.shown, b""
    if as_codes:
        mode, table = "RGB" if isinstance(inks.blank, tuple) else "L", inks._code_bytes
    elif palette is not None:
        mode, (table, colors) = "P", inks._indexed
    return to_pillow(plan.dither(pixels, table, n_jobs, progress), mode, colors)
