"""Every public function and command has a benchmark beside a peer."""

import ast
import importlib
from pathlib import Path

from spinsift.cli import main

CASES = Path(__file__).parents[2] / "benches" / "peers"

# These only hold what a timed call returns.
RESULTS = {
    "halftone": {"EdgeStatistics", "MPMResult", "Model", "Posterior"},
    "io": {"Conversion"},
    "motifs": {"Centrality", "Discovery", "Match", "SamplerRun"},
    "plot": set(),
    "selection": {"Assessment", "ScoredSubset"},
}


def covered():
    """The modules are read, not imported, as the peers need not be installed."""
    for path in CASES.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "case":
                yield from map(ast.literal_eval, node.args)


def test_the_cases_cover_the_public_names():
    public = {f"spinsift {command}" for command in main.list_commands(None)}
    for module, results in RESULTS.items():
        names = set(importlib.import_module(f"spinsift.{module}").__all__) - results
        public |= {f"{module}.{name}" for name in names}
    assert sorted(public - set(covered())) == []
