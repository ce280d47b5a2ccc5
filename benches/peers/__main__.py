"""Time the cases whose names match the given patterns, or all of them."""

import argparse
import fnmatch
import multiprocessing
import os
import sys

# Peers run on one thread. The libraries read these when they are first imported.
for variable in ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON"):
    os.environ[f"{variable}_NUM_THREADS"] = "1"
os.environ["POLARS_MAX_THREADS"] = "1"

from benches.peers._running import modules, run  # noqa: E402


def main():
    parser = argparse.ArgumentParser(prog="python -m benches.peers", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="such as dither or 'scan.*ctcf'")
    parser.add_argument("--list", action="store_true", help="name the cases without running them")
    parser.add_argument("--slow", action="store_true", help="include peers that need minutes")
    parser.add_argument("--record", action="store_true", help="write the tables into the docs")
    options = parser.parse_args()
    options.patterns = [name if "." in name else f"{name}.*" for name in options.patterns]
    failures = 0
    for module in modules():
        if any(fnmatch.fnmatch(module, name.partition(".")[0]) for name in options.patterns):
            # A process each, so that one module's imports and heap do not touch the next.
            child = multiprocessing.get_context("spawn").Process(target=run, args=(module, options))
            child.start()
            child.join()
            failures += child.exitcode != 0
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
