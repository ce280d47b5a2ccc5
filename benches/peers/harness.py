"""Registering, timing and reporting cases."""

import contextlib
import gc
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path

ROOT = Path(__file__).parents[2]
SPINSIFT = str(Path(sys.executable).with_name("spinsift"))

CASES: dict[str, Callable[[], None]] = {}
HEADER = (
    "| case | spinsift | 2 threads | peak MB | fastest peer | its time | ratio | other peers |\n"
    "|---|--:|--:|--:|---|--:|--:|---|"
)

SECONDS_A_TIMING = 0.25


class Unavailable(Exception):
    """A case needs data or a program that is not here."""


def case(function):
    """Register a function as the case ``<module>.<function>``."""
    CASES[f"{function.__module__.rpartition('.')[2]}.{function.__name__}"] = function
    return function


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
    """The median time of a call over a quarter of a second, or of one call if it takes longer."""
    times, spent = [], 0.0
    while spent < SECONDS_A_TIMING or (len(times) < 3 and spent < 4 * SECONDS_A_TIMING):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
        spent += times[-1]
    return statistics.median_low(times)


class Measured(float):
    """Seconds that a peer measured itself, or that were scaled from part of its work."""


def compare(
    name: str,
    ours: Callable[[int], object],
    peers: Mapping[str, Callable[[], object] | Measured],
    *,
    threads: bool = True,
    per: float = 1,
) -> None:
    """Time ``ours(n_jobs)`` at one and two threads and each peer at one, and print a row.

    ``per`` divides our time, to compare the cost of one unit of work with a ``Measured`` one.
    """
    with one_core(), peak_memory() as peak:
        one = seconds(lambda: ours(1))
    two = f"{one / seconds(lambda: ours(2)):.2f}x" if threads else ""
    one /= per
    with one_core():
        times = {k: v if isinstance(v, Measured) else seconds(v) for k, v in peers.items()}
    ranked = sorted(times.items(), key=lambda item: item[1])
    best = [ranked[0][0], duration(ranked[0][1]), ratio(ranked[0][1] / one)] if ranked else [""] * 3
    others = ", ".join(f"{peer} {ratio(spent / one)}" for peer, spent in ranked[1:])
    row(name, duration(one), two, peak[0], *best, others)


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


@contextlib.contextmanager
def peak_memory():
    """Yields a list that receives the growth of resident memory in the block, in MB (Linux)."""
    peak = [""]
    if sys.platform != "linux":
        yield peak
        return
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")
    before = _status_kb("VmRSS")
    yield peak
    peak[0] = f"{max(_status_kb('VmHWM') - before, 0) / 1000:.0f}"


def _status_kb(field):
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0])
