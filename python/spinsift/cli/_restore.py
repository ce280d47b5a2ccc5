"""``spinsift restore``."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from spinsift._runtime import Progress, Run
from spinsift.cli import _options
from spinsift.cli._batch import batch_options, run_batch
from spinsift.halftone._kernels import KERNELS
from spinsift.halftone._orientations import ORIENTATIONS

if TYPE_CHECKING:
    from PIL import Image

# The options that each method takes.
_METHODS = {
    "exact": ("kernel", "serpentine", "orientation", "refine", "keep_line_art"),
    "mpm": ("levels", "coupling", "field", "temperature", "sweeps", "random_state"),
}


@click.command(context_settings={"show_default": True})
@batch_options
@click.option(
    "--method",
    type=click.Choice(list(_METHODS)),
    default="exact",
    help="The exact likelihood of error diffusion, or Saika's Q-Ising model.",
)
@click.option(
    "-k",
    "--kernel",
    type=click.Choice([*KERNELS, "none"]),
    metavar="NAME",
    help=f"One of {', '.join(KERNELS)}; none if it is not error diffusion.  [default: identified]",
)
@click.option("--serpentine", is_flag=True, help="With --kernel: the scan was serpentine.")
@click.option(
    "--orientation",
    type=click.Choice(ORIENTATIONS),
    default="upright",
    metavar="NAME",
    help=f"With --kernel: what was done after dithering, one of {', '.join(ORIENTATIONS)}.",
)
@click.option("--refine/--no-refine", default=True, help="Correct with the learned prior.")
@click.option(
    "--keep-line-art/--no-keep-line-art", default=True, help="Leave text and line art as they are."
)
@click.option("-l", "--levels", default=256, help="For mpm: Q, the number of greys.")
@click.option("--coupling", default=1.45, help="For mpm: J, the pull between neighbours.")
@click.option("--field", default=1.0, help="For mpm: h, the pull of the halftone.")
@click.option("--temperature", default=1.0, help="For mpm: T.")
@click.option("--sweeps", default=200, help="For mpm: Monte Carlo sweeps.")
@_options.seed
@click.pass_context
def restore(context: click.Context, /, method: str, **options: Any) -> None:
    """Recover grey or colour images from dithered ones, or from folders of them.

    It finds how each page was dithered and says so. Text and line art stay as they are. The
    output's suffix chooses the format, and a TIFF keeps every page and its resolution.

    The exit status is 1 if some files failed, and 2 if all did.
    """
    settings = {name: {key: options.pop(key) for key in keys} for name, keys in _METHODS.items()}
    for other in _METHODS.keys() - {method}:
        _refuse(context, _METHODS[other], f"--method {other}")
    if settings["exact"]["kernel"] in (None, "none"):
        _refuse(context, ("serpentine", "orientation"), "a --kernel")
    if method == "mpm":
        from PIL import Image

        job = partial(_by_mpm, **settings["mpm"])
        job(Image.new("1", (1, 1)), n_jobs=1, sweeps=min(settings["mpm"]["sweeps"], 1))
        run_batch(job, **options)  # a bad option has by now been one error, not one a file
    else:
        run_batch(partial(_exactly, **settings["exact"]), **options)


def _refuse(context: click.Context, names: tuple[str, ...], needed: str) -> None:
    for option in context.command.params:
        is_given = context.get_parameter_source(str(option.name)) == ParameterSource.COMMANDLINE
        if option.name in names and is_given:
            raise ValueError(f"{option.opts[-1]} applies only with {needed}")


def _exactly(
    page: Image.Image,
    *,
    kernel: str | None,
    serpentine: bool,
    orientation: str,
    refine: bool,
    keep_line_art: bool,
    n_jobs: int | None,
    progress: Progress,
) -> tuple[Image.Image, str | None]:
    from spinsift.halftone._identify import Model
    from spinsift.halftone._restore import restore_with_model

    given = Model(None if kernel == "none" else kernel, serpentine, orientation) if kernel else None
    with Run("Restoring", n_jobs=n_jobs, progress=progress) as run:
        image, model = restore_with_model(page, given, refine, keep_line_art, run)
    return image, None if given else f"identified {model}"


def _by_mpm(page: Image.Image, /, *, levels: int, **options: Any) -> Image.Image:
    import numpy as np

    from spinsift.halftone._images import like
    from spinsift.halftone._ising import mpm

    estimate = mpm(page, levels=levels, **options).estimate
    greys = np.linspace(0, 255, levels).round().astype(np.uint8)
    return like(page, greys[estimate])
