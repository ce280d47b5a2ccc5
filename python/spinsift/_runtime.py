"""The options that every call shares: ``n_jobs``, ``random_state`` and ``progress``."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Self, TypeAlias

from spinsift._checks import check_integer

if TYPE_CHECKING:
    import numpy as np
    import rich.progress

RandomState: TypeAlias = "int | np.random.Generator | np.random.RandomState | None"
Progress: TypeAlias = bool | Callable[[int, int], object]

_SECONDS_BEFORE_A_BAR = 1.0


class Run:
    """One call's threads, seed and progress, in the form that ``spinsift._core`` takes.

    Use it as a context manager, so that a progress bar is cleared when the work ends.
    ``report(done, total)`` is None when nobody is watching; ``total`` is 0 while unknown.
    """

    __slots__ = ("n_jobs", "report", "seed")

    def __init__(
        self,
        label: str,
        *,
        n_jobs: int | None = None,
        random_state: RandomState = 0,
        progress: Progress = True,
    ) -> None:
        self.n_jobs = check_n_jobs(n_jobs)
        self.seed = as_seed(random_state)
        self.report: Callable[[int, int], object] | None
        if callable(progress):
            self.report = progress
        elif progress in (True, False):
            self.report = _Bar(label) if progress else None
        else:
            raise TypeError(f"progress must be True, False or a function, not {progress!r}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if isinstance(self.report, _Bar):
            self.report.close()


def check_n_jobs(n_jobs: int | None) -> int | None:
    """Return ``n_jobs`` as None or a non-zero int."""
    if n_jobs is None:
        return None
    if check_integer("n_jobs", n_jobs, -(2**31), 2**31) == 0:
        raise ValueError("n_jobs must not be 0: use 1 for one thread or None for all")
    return int(n_jobs)


def as_seed(random_state: RandomState) -> int:
    """Return the 64-bit seed that ``random_state`` stands for; None gives a fresh one."""
    if random_state is None:
        return int.from_bytes(os.urandom(8))
    if hasattr(random_state, "bytes"):
        return int.from_bytes(random_state.bytes(8))
    return check_integer("random_state", random_state, 0, 2**64 - 1)


class _Bar:
    """A progress bar on standard error that appears once the work has taken a second."""

    __slots__ = ("_display", "_due", "_label")

    def __init__(self, label: str) -> None:
        self._label = label
        self._due = time.monotonic() + _SECONDS_BEFORE_A_BAR
        self._display: rich.progress.Progress | None = None

    def __call__(self, done: int, total: int) -> None:
        if self._display is None:
            if time.monotonic() < self._due or not (sys.stderr and sys.stderr.isatty()):
                return
            self._display = self._open()
        task = self._display.task_ids[0]
        self._display.update(task, completed=done, total=total or None, refresh=True)

    def _open(self) -> rich.progress.Progress:
        from rich import console, progress

        display = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(),
            console=console.Console(stderr=True),
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
        )
        display.add_task(self._label, total=None)
        display.start()
        return display

    def close(self) -> None:
        if self._display is not None:
            self._display.stop()
