"""Registering, timing and reporting cases."""

import contextlib
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from benches.peers._memory import peak_memory

ROOT = Path(__file__).parents[2]
SPINSIFT = str(Path(sys.executable).with_name("spinsift"))

HEADER = (
    "case", "spinsift", "2 threads", "MB, 1 / 2", "fastest peer", "its time", "ratio", "notes"
)  # fmt: skip

SECONDS_A_TIMING = 0.2
SECONDS_FOR_ONE_CALL = 1.5


@dataclass(frozen=True)
class Case:
    """A function that prints a table's rows. Its docstring is the table's heading and method."""

    function: Callable[[], None]
    covers: tuple[str, ...]
    header: tuple[str, ...]
    is_slow: bool


CASES: dict[str, Case] = {}


class Unavailable(Exception):
    """A case needs data or a program that is not here."""


def case(*covers, header=HEADER, slow=False):
    """Register a function as the case ``<module>.<function>``.

    ``covers`` names what it times, such as ``"halftone.dither"`` or ``"spinsift dither"``. A case
    that prints its own rows gives their ``header``.
    """

    def register(function):
        name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
        CASES[name] = Case(function, covers, header, slow)
        return function

    return register


def data(relative):
    """The path of a file in the folder of reference data."""
    path = Path(os.environ.get("SPINSIFT_DATA", ROOT.parent / "shared" / "data")) / relative
    if not path.exists():
        raise Unavailable(f"{relative} is not in SPINSIFT_DATA")
    return path


def command(*words):
    """Run a program to its end and return what it printed."""
    return subprocess.run(list(map(str, words)), check=True, capture_output=True).stdout


def seconds(call):
    """The median time of at least three calls, or of as many as fit in a second and a half."""
    times, spent = [], 0.0
    while spent < SECONDS_A_TIMING or (len(times) < 3 and spent < SECONDS_FOR_ONE_CALL):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
        spent += times[-1]
    return statistics.median_low(times)


def seconds_and_memory(call):
    """A call's time and peak memory: from one call if it is long, and otherwise once it is warm."""
    with peak_memory() as peak:
        start = time.perf_counter()
        call()
        spent = time.perf_counter() - start
    if spent < SECONDS_FOR_ONE_CALL:
        spent = seconds(call)
        with peak_memory() as peak:
            call()
    return spent, peak[0]


class Measured(float):
    """Seconds that a peer measured itself, or that were scaled from part of its work."""


def compare(
    name: str,
    ours: Callable[[int], object],
    peers: Mapping[str, Callable[[], object] | Measured],
    *,
    threads: bool = True,
    per: float = 1,
    floor: tuple[str, Callable[[], object]] | None = None,
) -> None:
    """Time ``ours(n_jobs)`` at one and two threads and each peer at one, and print a row.

    ``per`` divides our time, to compare the cost of one unit of work with a ``Measured`` one.
    ``floor`` names and does a part of our work that cannot be avoided; its share is noted.
    """
    with one_core():
        one, memory = seconds_and_memory(lambda: ours(1))
        times = {k: v if isinstance(v, Measured) else seconds(v) for k, v in peers.items()}
        limit = [f"floor, {floor[0]}: {seconds(floor[1]) / one:.0%}"] if floor else []
    gain = ""
    if threads:
        two, memory_at_two = seconds_and_memory(lambda: ours(2))
        gain, memory = f"{one / two:.2f}x", f"{memory} / {memory_at_two}"
    one /= per
    ranked = sorted(times.items(), key=lambda item: item[1])
    best = [ranked[0][0], duration(ranked[0][1]), ratio(ranked[0][1] / one)] if ranked else [""] * 3
    others = [f"{peer} {ratio(spent / one)}" for peer, spent in ranked[1:]]
    row(name, duration(one), gain, memory, *best, "; ".join(others + limit))


def row(*cells):
    """Print a row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def duration(spent):
    for unit, scale in [("s", 1), ("ms", 1e3), ("µs", 1e6)]:
        if spent * scale >= 1:
            return f"{_three_figures(spent * scale)} {unit}"
    return f"{_three_figures(spent * 1e9)} ns"


def ratio(value):
    return f"{_three_figures(value)}x"


def _three_figures(value):
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:g}"


@contextlib.contextmanager
def one_core():
    """Keeps this thread, and the threads and programs it starts, on one core (Linux)."""
    if sys.platform != "linux":
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
