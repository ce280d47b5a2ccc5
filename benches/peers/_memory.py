"""Peak memory of this process and its children. It is measured on Linux only."""

import contextlib
import ctypes
import gc
import sys
import threading
import time
from pathlib import Path

import psutil


@contextlib.contextmanager
def peak_memory():
    """Yields a list that receives the growth of resident memory in the block, in MB."""
    peak = [""]
    if sys.platform != "linux":
        yield peak
        return
    gc.collect(1)
    # Freed memory that the allocator keeps would hide the growth.
    ctypes.CDLL(None).malloc_trim(0)
    before, highest, is_over = {}, {}, threading.Event()
    for process in _family():
        Path(f"/proc/{process}/clear_refs").write_text("5")
        before[process] = _peak_kb(process)
    watcher = threading.Thread(target=_watch, args=(highest, is_over))
    watcher.start()
    try:
        yield peak
    finally:
        is_over.set()
        watcher.join()
    growth = sum(kb - before.get(process, 0) for process, kb in highest.items())
    peak[0] = f"{max(growth, 0) / 1000:.0f}"


def _watch(highest, is_over):
    """A child's peak can be read only while it lives. Looking less and less often costs little."""
    start, is_last = time.perf_counter(), False
    while not is_last:
        is_last = is_over.wait(max((time.perf_counter() - start) / 20, 0.001))
        highest.update({process: kb for process in _family() if (kb := _peak_kb(process))})


def _family():
    return ["self", *(child.pid for child in psutil.Process().children(recursive=True))]


def _peak_kb(process):
    """Zero for a process that has ended."""
    try:
        return int(Path(f"/proc/{process}/status").read_text().split("VmHWM:")[1].split()[0])
    except (OSError, IndexError):
        return 0
