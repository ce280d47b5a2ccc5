"""Many image files through one function, on threads or on whatever joblib is set to use."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from spinsift._runtime import Progress, Run
from spinsift.io._encoders import PAGED_SUFFIXES, Dpi, Encoder, encoder_for
from spinsift.io._image import count_pages, read_pages
from spinsift.io._output import StrPath, check_outputs, replacing

RAW_SUFFIXES = (".bin", ".raw")

_MAY_HAVE_PAGES = (*PAGED_SUFFIXES, ".gif", ".webp", ".apng")
_IMAGE_SUFFIXES = {
    *_MAY_HAVE_PAGES,
    *(".avif", ".bmp", ".heic", ".ico", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".jxl", ".pbm"),
    *(".pcx", ".pgm", ".png", ".pnm", ".ppm", ".psd", ".qoi", ".tga", ".xbm"),
}


@dataclass(frozen=True)
class Conversion:
    """What became of one input of `convert_images`.

    Attributes
    ----------
    input : pathlib.Path
        The file that was read.
    outputs : tuple of pathlib.Path
        The files that were written.
    notes : tuple of str
        What the function had to say about the pages.
    error : Exception or None
        Why the file could not be converted.
    """

    input: Path
    outputs: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    error: Exception | None = None


def convert_images(
    function: Callable[..., Any],
    inputs: StrPath | Iterable[StrPath],
    output: StrPath,
    *,
    format: str | None = None,
    force: bool = False,
    n_jobs: int | None = None,
    progress: Progress = True,
) -> list[Conversion]:
    """Apply a function to every page of many image files, and write the results.

    The outputs are checked before any work starts, and a file that cannot be read or converted
    does not stop the others. Files are shared among threads, or among the workers that
    `joblib.parallel_config` names, which must see the same paths.

    Parameters
    ----------
    function : callable
        Called as ``function(page, n_jobs=..., progress=...)`` with a Pillow image, as `dither` and
        `restore` can be. It returns an image, or an image and a note. For the format "bin" it
        returns bytes.
    inputs : path or iterable of paths
        Image files, or folders of them.
    output : path
        A folder, or a file if there is one input. In a format that holds a single page, several
        pages go to ``name-1``, ``name-2`` and so on.
    format : str, optional
        The suffix of the files in the output folder. By default "tif" for a TIFF and else "png".
    force : bool, default=False
        Replace files that exist. An input is never replaced.
    n_jobs : int, optional
        Threads or workers to use; by default all.
    progress : bool or callable, default=True
        Show a bar on a terminal during long work, or call ``progress(done, total)``.

    Returns
    -------
    list of Conversion
        One for each input file, in order. Look at each one's ``error``.

    Examples
    --------
    >>> from functools import partial
    >>> from spinsift.halftone import dither
    >>> from spinsift.io import write_image
    >>> write_image([[0, 100, 200]], "photos/ramp.png")
    >>> done = convert_images(partial(dither, kernel="atkinson"), "photos", "dots", format="pbm")
    >>> done[0].outputs[0].name, done[0].error
    ('ramp.pbm', None)
    """
    import joblib  # noqa: F401  (once it is loaded, the work goes through it)

    return convert_planned(function, plan(inputs, output, format, force), n_jobs, progress)


class Task(NamedTuple):
    """One input, the one file or the file a page that it goes to, and their suffix."""

    input: Path
    outputs: tuple[Path, ...]
    suffix: str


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
    for each in {task.suffix for task in tasks}:
        _encoder(each)
    outputs = [path for task in tasks for path in task.outputs if str(path) != "-"]
    check_outputs(outputs, inputs=files, force=force)
    return tasks


def convert_planned(
    function: Callable[..., Any], tasks: list[Task], n_jobs: int | None, progress: Progress
) -> list[Conversion]:
    """Do the tasks. A single one gets all the threads, and reports its own progress."""
    with Run("Converting", n_jobs=n_jobs, progress=progress) as run:
        if len(tasks) == 1 and "joblib" not in sys.modules:
            return [_convert(function, tasks[0], run.n_jobs, progress)]
        done: list[Conversion] = []
        with closing(_spread(function, tasks, run.n_jobs)) as conversions:
            for conversion in conversions:
                done.append(conversion)
                if run.report:
                    run.report(len(done), len(tasks))
        return done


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


def _encoder(suffix: str) -> Encoder:
    return _write_bytes if suffix in RAW_SUFFIXES else encoder_for(suffix)


def _write_bytes(pages: Any, file: BinaryIO, dpi: Dpi) -> None:
    for page in pages:
        if not isinstance(page, bytes | bytearray):
            raise ValueError("only packed bytes can be written to a .bin or .raw file")
        file.write(page)


class _Brake:
    """A progress function by which Ctrl-C, which only the main thread sees, stops the others."""

    pulled = False

    def pull(self) -> None:
        self.pulled = True

    def __call__(self, done: int, total: int) -> None:
        if self.pulled:
            raise KeyboardInterrupt


def _spread(
    function: Callable[..., Any], tasks: list[Task], n_jobs: int | None
) -> Generator[Conversion, None, None]:
    """Convert files side by side, in order.

    Importing joblib takes as long as dozens of photographs, and nobody can have configured it
    without importing it. So if it is not loaded, plain threads do what it would have done.
    """
    cores, brake = _cores(n_jobs), _Brake()
    convert = partial(
        _convert, function, n_jobs=max(1, cores // max(len(tasks), 1)), progress=brake
    )
    conversions: Iterator[Conversion]
    with ExitStack() as stack:
        if "joblib" in sys.modules:
            conversions = stack.enter_context(closing(_through_joblib(convert, tasks, n_jobs)))
        elif cores > 1:
            from concurrent.futures import ThreadPoolExecutor

            pool = ThreadPoolExecutor(cores)
            stack.callback(pool.shutdown, cancel_futures=True)
            conversions = pool.map(convert, tasks)
        else:
            conversions = map(convert, tasks)
        stack.callback(brake.pull)
        yield from conversions


def _through_joblib(
    convert: Callable[[Task], Conversion], tasks: list[Task], n_jobs: int | None
) -> Generator[Conversion, None, None]:
    import joblib

    n_jobs = n_jobs or joblib.parallel.get_active_backend()[1] or -1
    workers = joblib.Parallel(n_jobs, prefer="threads", return_as="generator")
    done = workers(joblib.delayed(convert)(_absolute(task)) for task in tasks)
    for conversion, task in zip(done, tasks, strict=True):
        yield replace(conversion, input=task.input, outputs=task.outputs[: len(conversion.outputs)])


def _cores(n_jobs: int | None) -> int:
    if n_jobs and n_jobs > 0:
        return n_jobs
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, (cores or 1) + 1 + (n_jobs or -1))


def _absolute(task: Task) -> Task:
    """Return the task as a worker with another working folder needs it."""
    paths = [path if str(path) == "-" else path.absolute() for path in (task.input, *task.outputs)]
    return Task(paths[0], tuple(paths[1:]), task.suffix)


def _convert(
    function: Callable[..., Any], task: Task, n_jobs: int | None, progress: Progress
) -> Conversion:
    notes: list[str] = []
    written: list[Path] = []

    def results() -> Iterator[Any]:
        for page in read_pages(os.fspath(task.input)):
            result = function(page, n_jobs=n_jobs, progress=progress)
            image, note = result if type(result) is tuple else (result, None)
            notes.extend([note] if note else [])
            yield image

    groups = [results()] if len(task.outputs) == 1 else ([image] for image in results())
    try:
        for output, pages in zip(task.outputs, groups, strict=True):
            _write(pages, output, _encoder(task.suffix))
            written.append(output)
    except BrokenPipeError:
        raise
    except (ValueError, OSError, MemoryError) as error:
        return Conversion(task.input, tuple(written), error=error.with_traceback(None))
    return Conversion(task.input, task.outputs, tuple(notes))


def _write(pages: Iterable[Any], output: Path, encode: Encoder) -> None:
    if str(output) == "-":
        encode(pages, encoded := io.BytesIO(), None)
        sys.stdout.buffer.write(encoded.getbuffer())
        sys.stdout.buffer.flush()
        return
    with replacing(output) as file:
        encode(pages, file, None)
