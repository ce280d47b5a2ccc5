"""Start-up, and how long a call can keep Ctrl-C waiting."""

import signal
import sys
import time

from benches.peers.harness import SPINSIFT, case, command, compare, duration, row


@case
def start_up():
    bare = {"python -c pass": lambda: command(sys.executable, "-c", "pass")}
    for name, words in {
        "import spinsift": (sys.executable, "-c", "import spinsift"),
        "spinsift --help": (SPINSIFT, "--help"),
    }.items():
        compare(name, lambda _, words=words: command(*words), bare, threads=False)


def longest_wait(call, seconds=1.5):
    """The longest time in which no signal handler could run, or from its raising to the end."""
    ticks = [time.perf_counter()]

    def tick(*_):
        ticks.append(time.perf_counter())
        if ticks[-1] - ticks[0] > seconds:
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
    return max(later - earlier for earlier, later in zip(ticks, ticks[1:], strict=False))  # noqa: RUF007


@case
def ctrl_c():
    from tests.runtime.calls import CALLS

    for name, prepare in CALLS.items():
        prepare(1)()
        call = prepare(100)
        one, two = (longest_wait(lambda c=call, n=n: c(n_jobs=n)) for n in (1, 2))
        row(f"longest wait for Ctrl-C, {name}", duration(one), duration(two), *[""] * 5)
