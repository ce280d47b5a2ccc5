"""Which file each image of a batch goes to, and in what format."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from spinsift.io._encoders import PAGED_SUFFIXES, Dpi, Encoder, encoder_for
from spinsift.io._image import count_pages
from spinsift.io._output import StrPath, check_outputs

RAW_SUFFIXES = (".bin", ".raw")

_MAY_HAVE_PAGES = (*PAGED_SUFFIXES, ".gif", ".webp", ".png", ".apng")
_IMAGE_SUFFIXES = {
    *_MAY_HAVE_PAGES,
    *(".avif", ".bmp", ".heic", ".ico", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".jxl", ".pbm"),
    *(".pcx", ".pgm", ".pnm", ".ppm", ".psd", ".qoi", ".tga", ".xbm"),
}


class Task(NamedTuple):
    """One input, the one file or the file a page that it goes to, and their suffix."""

    input: Path
    outputs: tuple[Path, ...]
    suffix: str

    def encoder(self) -> Encoder:
        """Return the function that writes the outputs, or fail if their format is unknown."""
        return _write_bytes if self.suffix in RAW_SUFFIXES else encoder_for(self.suffix)


def plan(
    inputs: StrPath | Iterable[StrPath], output: StrPath, format: str | None, force: bool
) -> list[Task]:
    """Return where each input goes, having checked that all of it can be written."""
    given = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else list(map(Path, inputs))
    files = list(dict.fromkeys(file for path in given for file in _files_in(path)))
    suffix = None if format is None else f".{format.lower().lstrip('.')}"
    target = Path(output)
    is_folder = target.is_dir() or os.fspath(output).endswith(("/", os.sep))
    is_stream = str(target) == "-" or target.is_char_device() or target.is_fifo()
    is_file = is_stream or target.suffix.lower() in (*_IMAGE_SUFFIXES, *RAW_SUFFIXES)
    if is_folder or not (is_file or (target.suffix and files == given[:1])):
        tasks = [_task(file, target / (file.stem + (suffix or _usual(file)))) for file in files]
    elif len(files) != 1:
        raise ValueError(f"{len(files)} images need a folder as their output, not {output}")
    elif is_stream:
        tasks = [Task(files[0], (target,), suffix or ".png")]
    elif suffix and target.suffix.lower() != suffix:
        raise ValueError(f"the format is {format}, but the output is {output}")
    else:
        tasks = [_task(files[0], target)]
    for task in {task.suffix: task for task in tasks}.values():
        task.encoder()
    outputs = [path for task in tasks for path in task.outputs if str(path) != "-"]
    check_outputs(outputs, inputs=files, force=force)
    return tasks


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    visible = (file for file in path.iterdir() if not file.name.startswith("."))
    files = sorted(file for file in visible if file.suffix.lower() in _IMAGE_SUFFIXES)
    if not files:
        raise ValueError(f"there are no images in the folder {path}")
    return files


def _usual(file: Path) -> str:
    return file.suffix if file.suffix.lower() in PAGED_SUFFIXES else ".png"


def _task(file: Path, output: Path) -> Task:
    suffix, pages = output.suffix.lower(), 1
    if file.suffix.lower() in _MAY_HAVE_PAGES and suffix not in PAGED_SUFFIXES and file.is_file():
        try:
            pages = count_pages(file)
        except (ValueError, OSError):
            pages = 1  # the error is reported when the file's turn comes
    if pages == 1:
        return Task(file, (output,), suffix)
    names = (f"{output.stem}-{page + 1:0{len(str(pages))}}" for page in range(pages))
    return Task(file, tuple(map(output.with_stem, names)), suffix)


def _write_bytes(pages: Any, file: BinaryIO, dpi: Dpi) -> None:
    for page in pages:
        if not isinstance(page, bytes | bytearray):
            raise ValueError("only packed bytes can be written to a .bin or .raw file")
        file.write(page)
