"""What the commands that turn images into images have in common."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from spinsift.cli import _options
from spinsift.cli._terminal import describe, note

_EXIT_SOME_FAILED, _EXIT_ALL_FAILED = 1, 2

_OPTIONS = [
    click.argument("inputs", metavar="IN...", nargs=-1, required=True),
    click.option(
        "-o",
        "--output",
        metavar="OUT",
        required=True,
        help="A file, a folder for several inputs, or - for standard output.",
    ),
    click.option(
        "--format",
        metavar="SUFFIX",
        help="Format of the files in a folder, such as pbm.  [default: tif for a TIFF, else png]",
    ),
    _options.force,
    _options.jobs,
    _options.progress,
]


def batch_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the arguments that `run_batch` takes."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def run_batch(
    function: Callable[..., Any],
    *,
    inputs: Sequence[str],
    output: str,
    format: str | None,
    force: bool,
    n_jobs: int | None,
    progress: bool,
) -> None:
    """Convert the files as `spinsift.io.convert_images` does, print notes and errors, and exit."""
    from PIL import Image

    from spinsift.io._batch import convert_planned
    from spinsift.io._tasks import plan

    # The core's own limits on size and memory take the place of Pillow's much lower one.
    limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
    try:
        done = convert_planned(function, plan(inputs, output, format, force), n_jobs, progress)
    finally:
        Image.MAX_IMAGE_PIXELS = limit
    for conversion in done:
        for line in conversion.notes:
            note(f"{conversion.input}: {line}")
        if len(pages := conversion.outputs) > 1:
            note(f"{conversion.input}: {len(pages)} pages went to {pages[0]} to {pages[-1].name}")
        if conversion.error is not None:
            cause = describe(conversion.error)
            is_named = str(conversion.input) in cause
            note(f"error: {cause}" if is_named else f"error: {conversion.input}: {cause}")
    failed = sum(conversion.error is not None for conversion in done)
    if failed and len(done) > 1:
        note(f"{failed} of {len(done)} files failed")
    if failed:
        raise click.exceptions.Exit(_EXIT_ALL_FAILED if failed == len(done) else _EXIT_SOME_FAILED)
