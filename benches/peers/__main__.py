"""Run the cases whose names match the given patterns, or all of them."""

import argparse
import fnmatch
import importlib
import os
import pkgutil

# Peers run on one thread. The libraries read these when they are first imported.
for variable in ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON"):
    os.environ[f"{variable}_NUM_THREADS"] = "1"
os.environ["POLARS_MAX_THREADS"] = "1"

from benches import peers  # noqa: E402
from benches.peers.harness import CASES, HEADER, Unavailable  # noqa: E402


def main():
    parser = argparse.ArgumentParser(prog="python -m benches.peers", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="such as dither or 'scan.*ctcf'")
    parser.add_argument("--list", action="store_true", help="name the cases without running them")
    options = parser.parse_args()
    patterns = [pattern if "." in pattern else f"{pattern}.*" for pattern in options.patterns]
    for module in pkgutil.iter_modules(peers.__path__):
        wanted = any(fnmatch.fnmatch(module.name, p.partition(".")[0]) for p in patterns)
        if wanted and not module.name.startswith("_"):
            importlib.import_module(f"benches.peers.{module.name}")
    names = [name for name in CASES if any(fnmatch.fnmatch(name, p) for p in patterns)]
    if options.list:
        print(*names, sep="\n")
        return
    print(HEADER)
    for name in names:
        try:
            CASES[name]()
        except (Unavailable, ModuleNotFoundError) as reason:
            print(f"skipped {name}: {reason}")


if __name__ == "__main__":
    main()
