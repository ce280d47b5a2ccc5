"""What the filters pick: ``python -m benches.quality.filters [section ...]``."""

import json
import sys
import warnings

import numpy as np
from sklearn.feature_selection import RFE
from sklearn.svm import SVC

from benches.peers._selection_tables import table
from benches.peers.harness import data, row
from spinsift.selection import MRMRSelector, SVMRFESelector
from tests.selection.tables import ordinary_table

SEEDS = 200


def rankings():
    """Picks that agree with other programs', of those before the first tie."""
    expected = json.loads(data("tables/expected_rankings.json").read_text())
    for name in list(expected)[1:]:
        X, y = table(name)
        cells = []
        for program, answer in expected[name].items():
            criterion = program.rpartition("_")[2].lower().replace("mrmr", "mid")
            order = (
                MRMRSelector(20, criterion=criterion, discretize=None, guard=False).fit(X, y).order_
            )
            untied = min(map(int, answer.get("tied_steps", {})), default=20)
            cells.append(f"{program} {np.sum((order == answer['ranking'])[:untied])} of {untied}")
        row(name, ", ".join(cells))


def guards():
    """How often the picks are exactly the five real signals of a table full of traps."""
    warnings.filterwarnings("ignore", "left out column")
    signals = {"signal", "u_shaped", "mostly_zero", "colour", "gappy"}
    tables = [ordinary_table(seed) for seed in range(SEEDS)]
    selectors = [
        MRMRSelector(5, criterion=name) for name in ("mid", "miq", "normalized", "jmi", "cmim")
    ]
    for selector in [*selectors, MRMRSelector(), MRMRSelector(5, guard=False)]:
        right = sum(set(selector.fit(X, y).get_feature_names_out()) == signals for X, y in tables)
        row(f"`{selector!r}`", f"{right} of {SEEDS}")


def svm_rfe():
    """Agreement with scikit-learn at tolerance 1e-9."""
    for name, size in (
        ("colon", 50),
        ("lung", 50),
        ("lymphoma", 50),
        ("sonar", 10),
        ("ionosphere", 10),
    ):
        X, y = table(name)
        ours = SVMRFESelector(size).fit(X, y)
        theirs = RFE(SVC(kernel="linear", tol=1e-9), n_features_to_select=size).fit(X.to_numpy(), y)
        kept, ranks = (
            np.sum(ours.support_ & theirs.support_),
            np.sum(ours.ranking_ == theirs.ranking_),
        )
        row(name, f"{kept} of {size} kept features", f"{ranks:,} of {X.shape[1]:,} ranks")


if __name__ == "__main__":
    sections = {section.__name__: section for section in (rankings, guards, svm_rfe)}
    for name in sys.argv[1:] or sections:
        print(f"\n{sections[name].__doc__}\n")
        sections[name]()
