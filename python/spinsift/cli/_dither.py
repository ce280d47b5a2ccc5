"""``spinsift dither``. Nothing here imports NumPy, which takes longer than most images."""

from __future__ import annotations

import io
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from spinsift import _core
from spinsift._runtime import Progress
from spinsift.cli._batch import batch_options, run_batch
from spinsift.halftone._images import to_pillow
from spinsift.halftone._kernels import KERNELS, MASKS
from spinsift.halftone._pack import Layout, bits_for, checked_layout
from spinsift.halftone._palettes import PRESETS, Palette
from spinsift.halftone._plan import Plan, make_plan

if TYPE_CHECKING:
    from PIL import Image

    from spinsift.halftone._panel import Panel


def _size(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    """A side that is left out is 0."""
    if text is None:
        return None
    match = re.fullmatch(r"([1-9]\d{0,7})?[xX×]([1-9]\d{0,7})?", text)
    if match is None or not any(match.groups()):
        raise click.BadParameter(f"expected a size such as 800x480 or 384x, not {text!r}")
    return int(match[1] or 0), int(match[2] or 0)


def _dpi(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    from spinsift.io._image import check_dpi

    try:
        values = [float(value) for value in re.split("[xX×]", text)]
        return check_dpi(values if values[1:] else values[0])
    except ValueError as error:
        raise click.BadParameter(f"expected a resolution such as 204x98, not {text!r}") from error


@click.command(context_settings={"show_default": True})
@batch_options
@click.option(
    "-k",
    "--kernel",
    default="floyd-steinberg",
    metavar="NAME",
    help=f"One of {', '.join(KERNELS + MASKS)}; or weights, as in '0 0 7; 3 5 1'.",
)
@click.option("--serpentine", is_flag=True, help="Scan every second row from right to left.")
@click.option("--strength", default=1.0, help="From 0, the nearest grey or colour, to 1.")
@click.option("-l", "--levels", default=2, help="Number of evenly spaced greys.")
@click.option(
    "-p",
    "--palette",
    metavar="NAME|FILE",
    help=f"One of {', '.join(PRESETS)}; a file of colours and codes; or '#000,#fff,#f00'.",
)
@click.option("--codes", is_flag=True, help="Write the device's codes instead of its colours.")
@click.option(
    "--fit-range/--no-fit-range", default=True, help="Map black to white onto the palette's range."
)
@click.option("--input-levels", type=int, metavar="N", help="Read 0 to N-1 as black to white.")
@click.option("--linear", is_flag=True, help="Mix the dots in linear light.")
@click.option("--black-point", default=0.0, help="Values up to this, of 255, are solid black.")
@click.option("--white-point", default=255.0, help="Values from this, of 255, are solid white.")
@click.option("--gamma", default=1.0, help="Power of the tone curve. Above 1 darkens.")
@click.option("--dot-gain", default=0.0, help="0.2 if half coverage prints as 70%.")
@click.option(
    "--background", default="white", metavar="COLOUR", help="Under transparency and as padding."
)
@click.option(
    "--rotate",
    type=click.Choice([0, 90, 180, 270]),
    default=0,
    help="Degrees clockwise, before sizing.",
)
@click.option(
    "--size", callback=_size, metavar="WxH", help="The panel's size in pixels, or one side: 384x."
)
@click.option(
    "--fit",
    type=click.Choice(["pad", "crop", "center"]),
    default="pad",
    help="Scale to fit and pad, scale to fill and crop, or pad and crop without scaling.",
)
@click.option("--dpi", callback=_dpi, metavar="N|XxY", help="Resolution to record.")
@click.option(
    "--bits",
    type=click.Choice([1, 2, 4, 8]),
    help="For .bin: bits a pixel.  [default: the fewest that hold the codes]",
)
@click.option("--invert", is_flag=True, help="For .bin: flip every bit, so that black is 1.")
@click.option(
    "--bit-order",
    type=click.Choice(["big", "little"]),
    default="big",
    help="For .bin: whether a byte's first pixel is in its highest or lowest bits.",
)
@click.option("--align", default=1, help="For .bin: pad rows to a multiple of this many bytes.")
def dither(**options: Any) -> None:
    """Dither images, or folders of them, to few greys or colours.

    The output's suffix chooses the format: png, pbm, pgm, ppm, tif (Group 4 for black and white),
    bmp, gif, webp, or bin for a device's packed codes. Every page of a TIFF is dithered.

    The exit status is 1 if some files failed, and 2 if all did.
    """
    from spinsift.halftone._panel import Panel

    def take(*names: str) -> dict[str, Any]:
        return {name: options.pop(name) for name in names}

    batch = take("inputs", "output", "format", "force", "n_jobs", "progress")
    place = take("rotate", "size", "fit")
    packing = take("bits", "invert", "bit_order", "align")
    as_codes, dpi = take("codes", "dpi").values()
    kernel, palette = take("kernel", "palette").values()
    plan = make_plan(kernel=_kernel(kernel), palette=_palette(palette), **options)
    width, height = place["size"] or (0, 0)
    _core.check_dither_size(width, height, 8)
    suffix = _suffix(batch)
    layout = _layout(suffix, plan.inks, **packing)
    job = _Job(plan, Panel(**place, background=plan.background), as_codes, layout, dpi)
    _try_out(job, suffix)
    run_batch(job.convert, **batch)


class _Job(NamedTuple):
    """What is done to each page."""

    plan: Plan
    panel: Panel
    as_codes: bool
    layout: Layout | None
    dpi: tuple[float, float] | None

    def convert(self, page: Image.Image, *, n_jobs: int | None, progress: Progress) -> Any:
        from spinsift.io._encoders import Indexed

        plan, inks = self.plan, self.plan.inks
        pixels = self.panel.pixels_of(page, plan)
        pixels = pixels._replace(dpi=self.dpi or pixels.dpi)
        if self.layout or (self.as_codes and isinstance(inks.blank, int)):
            codes = plan.dither(pixels, inks._code_bytes, n_jobs, progress)
            return self.layout.pack(codes) if self.layout else to_pillow(codes, "L")
        indexes = plan.dither(pixels, plan.indexes, n_jobs, progress)
        return Indexed(indexes, Palette(inks.codes) if self.as_codes else inks)


def _try_out(job: _Job, suffix: str) -> None:
    """Convert one pixel, so that a bad option or format is one error and not one for each file."""
    from PIL import Image

    from spinsift.io._encoders import SUFFIXES, encoder_for

    job = job._replace(panel=job.panel._replace(size=None))
    result = job.convert(Image.new("L", (1, 1)), n_jobs=1, progress=False)
    if suffix in SUFFIXES:
        encoder_for(suffix)([result], io.BytesIO(), None)


def _kernel(text: str) -> Any:
    if not re.fullmatch(r"[\d\s.,;]+", text):
        return text
    rows = [row.replace(",", " ").split() for row in text.split(";") if row.strip()]
    return [list(map(float, row)) for row in rows]


def _palette(text: str | None) -> Any:
    if text is None or text in PRESETS:
        return text
    if "," in text and not os.path.exists(text):  # noqa: PTH110  (Path fails on a long list)
        return text.split(",")
    if not Path(text).exists():
        raise ValueError(f"--palette {text} is neither a file nor one of {', '.join(PRESETS)}")
    from spinsift.io._palette import read_palette

    return read_palette(text)


def _suffix(batch: dict[str, Any]) -> str:
    return "." + (batch["format"] or Path(batch["output"]).suffix).lower().lstrip(".")


def _layout(
    suffix: str, inks: Palette, bits: int | None, invert: bool, bit_order: str, align: int
) -> Layout | None:
    """Return how to pack a raw file, or None for an image format."""
    from spinsift.io._tasks import RAW_SUFFIXES

    if suffix not in RAW_SUFFIXES:
        if bits or invert or bit_order != "big" or align != 1:
            raise ValueError("--bits, --invert, --bit-order and --align apply only to .bin output")
        return None
    if isinstance(inks.blank, tuple):
        raise ValueError("a .bin file needs a palette whose codes are numbers, not colours")
    needed = bits_for(max(inks._code_bytes))
    if bits and bits < needed:
        raise ValueError(f"--bits {bits} cannot hold these codes, which need {needed}")
    return checked_layout(bits or needed, invert, bit_order, align, inks.blank)
