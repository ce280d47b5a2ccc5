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
from typing import Any

from spinsift import _core
from spinsift._runtime import Progress, Run
from spinsift.io._encoders import Encoder
from spinsift.io._image import read_pages
from spinsift.io._output import StrPath, replacing
from spinsift.io._tasks import Task, plan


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
    cores, brake = _core.thread_count(Run("", n_jobs=n_jobs, progress=False)), _Brake()
    convert = partial(
        _convert, function, n_jobs=max(1, cores // max(len(tasks), 1)), progress=brake
    )
    conversions: Iterator[Conversion]
    with ExitStack() as stack:
        if "joblib" in sys.modules:
            conversions = _through_joblib(convert, tasks, n_jobs, cores)
            stack.callback(conversions.close)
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
    convert: Callable[[Task], Conversion], tasks: list[Task], n_jobs: int | None, cores: int
) -> Generator[Conversion, None, None]:
    import joblib

    # With a preference, joblib reports one job where none was configured.
    backend, _ = joblib.parallel.get_active_backend(prefer="threads")
    is_local = isinstance(backend, joblib.parallel.ThreadingBackend)
    n_jobs = n_jobs or joblib.parallel.get_active_backend()[1] or (cores if is_local else -1)
    workers = joblib.Parallel(n_jobs, prefer="threads", return_as="generator")
    done = workers(joblib.delayed(convert)(_absolute(task)) for task in tasks)
    for conversion, task in zip(done, tasks, strict=True):
        yield replace(conversion, input=task.input, outputs=task.outputs[: len(conversion.outputs)])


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
            _write(pages, output, task.encoder())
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
