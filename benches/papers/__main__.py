"""Reproduce the papers' figures and tables from the reference data."""

import argparse
import importlib
import os
import pkgutil
from pathlib import Path


def main():
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    known = [module.name for module in modules if not module.name.startswith("_")]
    parser = argparse.ArgumentParser(prog="python -m benches.papers", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with tables/, sequences/ and images/")
    parser.add_argument("-o", "--output", type=Path, required=True, help="a folder for results")
    parser.add_argument("--only", choices=known, help="one paper")
    options = parser.parse_args()
    os.environ["SPINSIFT_DATA"] = str(options.data)
    options.output.mkdir(parents=True, exist_ok=True)
    for name in [options.only] if options.only else known:
        print(f"\n# {name}\n", flush=True)
        importlib.import_module(f"benches.papers.{name}").reproduce(options.output)


if __name__ == "__main__":
    main()
