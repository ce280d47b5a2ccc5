"""The options of dithering, checked once and put as the core takes them."""

from __future__ import annotations

from typing import Any, NamedTuple

from spinsift import _core
from spinsift._checks import check_integer, check_number
from spinsift._runtime import Progress, Run
from spinsift.halftone._images import Pixels, new_buffer, pixels_of
from spinsift.halftone._kernels import KERNELS, MASKS, check_kernel, check_thresholds
from spinsift.halftone._memo import remembered, unwatched
from spinsift.halftone._palettes import RGB, WHITE, Palette, as_palette, as_rgb, greys

# No method takes long enough over this many pixels to show a bar, or needs memory worth checking.
_FEW_PIXELS = 1 << 16


class Plan(NamedTuple):
    """How to dither. ``shown`` and ``indexes`` are tables with the bytes to write for each ink."""

    settings: tuple[tuple[Any, ...], ...]
    inks: Palette
    has_color: bool
    input_levels: int | None
    background: RGB
    shown: bytes
    indexes: bytes

    def pixels_of(self, image: Any) -> Pixels:
        """Return the pixels of an array or a Pillow image."""
        return pixels_of(image, self.has_color, self.input_levels, self.background)

    def dither(
        self,
        pixels: Pixels,
        table: bytes,
        n_jobs: int | None,
        progress: Progress,
        *,
        as_array: bool = False,
    ) -> Pixels:
        """Return the bytes that ``table`` has for each pixel's ink, as an array or a buffer."""
        data, size, dpi = pixels
        (width, height), channels = size, len(table) // len(self.indexes)
        is_small = width * height <= _FEW_PIXELS
        if not is_small:
            _core.check_dither_size(width, height, channels)
        if as_array:
            import numpy as np

            result = np.empty((height, width, 3) if channels == 3 else (height, width), np.uint8)
        else:
            result = new_buffer(width * height * channels)
        inks = self.inks._color_bytes, table
        if is_small and type(progress) is bool:
            _core.dither_pixels(data, size, inks, self.settings, result, unwatched(n_jobs))
        else:
            with Run("Dithering", n_jobs=n_jobs, progress=progress) as run:
                _core.dither_pixels(data, size, inks, self.settings, result, run)
        return Pixels(result, size, dpi)


@remembered
def make_plan(
    palette: Any = None,
    kernel: Any = KERNELS[0],
    thresholds: Any = None,
    serpentine: bool = False,
    strength: float = 1,
    levels: int = 2,
    input_levels: int | None = None,
    background: Any = WHITE,
    black_point: float = 0,
    white_point: float = 255,
    gamma: float = 1,
    linear: bool = False,
    dot_gain: float = 0,
    fit_range: bool = True,
) -> Plan:
    """Return the plan for the options of `dither`, or raise an error that names one of them."""
    method = _method(kernel, thresholds, _check_flag("serpentine", serpentine))
    tone = (
        check_number("black_point", black_point, 0, 255),
        check_number("white_point", white_point, 0, 255),
        check_number("gamma", gamma),
        _check_flag("linear", linear),
        check_number("dot_gain", dot_gain),
        _check_flag("fit_range", fit_range),
    )
    levels = check_integer("levels", levels, 2, 256)
    if palette is not None and levels != 2:
        raise ValueError("give levels or palette, not both")
    inks = greys(levels) if palette is None else as_palette(palette)
    if input_levels is not None:
        input_levels = check_integer("input_levels", input_levels, 2, 2**32)
    colors, under = inks._color_bytes, as_rgb(background, "background")
    return Plan(
        settings=((*method, check_number("strength", strength)), tone, under),
        inks=inks,
        has_color=not colors[::3] == colors[1::3] == colors[2::3],
        input_levels=input_levels,
        background=under,
        shown=colors[::3] if palette is None else colors,
        indexes=bytes(range(len(inks.colors))),
    )


def _method(kernel: Any, thresholds: Any, serpentine: bool) -> tuple[Any, Any, bool]:
    kernel = check_kernel(kernel, KERNELS + MASKS)
    if thresholds is not None:
        if kernel != KERNELS[0]:
            raise ValueError("give kernel or thresholds, not both")
        thresholds = check_thresholds(thresholds)
    if serpentine and (thresholds or kernel in MASKS):
        raise ValueError("serpentine applies to error diffusion, not to ordered dithering")
    return kernel, thresholds, serpentine


def _check_flag(name: str, value: Any) -> bool:
    if hasattr(value, "__len__") or value not in (True, False):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)
