"""Start-up, and how long a call can keep Ctrl-C waiting."""

import itertools
import signal
import sys
import time

from benches.peers.harness import SPINSIFT, case, command, duration, one_core, row, seconds


@case(header=("whole process", "time"))
def start_up():
    """Start-up."""
    for name, words in {
        "python -c pass": (sys.executable, "-c", "pass"),
        'python -c "import spinsift"': (sys.executable, "-c", "import spinsift"),
        "spinsift --help": (SPINSIFT, "--help"),
        'python -c "import numpy"': (sys.executable, "-c", "import numpy"),
    }.items():
        with one_core():
            row(f"`{name}`", duration(seconds(lambda words=words: command(*words))))


def longest_wait(call, limit=1.0):
    """The longest time in which no signal handler could run, or from its raising to the end."""
    ticks = [time.perf_counter()]

    def tick(*_):
        ticks.append(time.perf_counter())
        if ticks[-1] - ticks[0] > limit:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, tick)
    signal.setitimer(signal.ITIMER_REAL, 0.005, 0.005)
    try:
        call()
        signal.setitimer(signal.ITIMER_REAL, 0)
    except KeyboardInterrupt:
        pass
    ticks.append(time.perf_counter())
    return max(later - earlier for earlier, later in itertools.pairwise(ticks))


@case(header=("call", "1 thread", "2 threads"))
def ctrl_c():
    """The longest wait for Ctrl-C.

    A timer signal fires every 5 ms during the first second of a long call, and then raises
    `KeyboardInterrupt`. The figure is the longest that a signal waited, or that the call took to
    end. The core looks every 50 ms. The guides name the extreme inputs that wait longer.
    """
    from tests.runtime.calls import CALLS

    for name, prepare in CALLS.items():
        prepare(1)()
        call = prepare(100)
        row(name, *(duration(longest_wait(lambda c=call, n=n: c(n_jobs=n))) for n in (1, 2)))
