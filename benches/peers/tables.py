"""Table files, beside pandas and polars, and the command that reads them."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benches.peers.harness import ROOT, SPINSIFT, case, command, compare
from spinsift.io import read_table, write_table


def table(rows, numbers, words=0):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(50, 20, (rows, numbers)).round(4)).add_prefix("x")
    for column in range(words):
        frame[f"word{column}"] = rng.choice([f"level {level}" for level in range(12)], rows)
    return frame.assign(label=rng.choice(["yes", "no"], rows))


def reading(name, frame, **dialect):
    import polars

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        frame.to_csv(path, index=False, **dialect)
        in_polars = {"separator": dialect.get("sep", ","), "decimal_comma": "decimal" in dialect}
        compare(
            f"read_table, {name}",
            lambda n_jobs: read_table(path, target="label", n_jobs=n_jobs),
            {
                "pandas": lambda: pd.read_csv(path, **dialect),
                "polars to pandas": lambda: polars.read_csv(path, **in_polars).to_pandas(),
            },
        )


@case
def read():
    reading("500 x 30", table(500, 30))
    reading("10,000 x 50", table(10_000, 50))
    reading("100,000 x 50", table(100_000, 50))
    reading("100 x 10,000", table(100, 10_000))
    reading("50,000 x 20, half text", table(50_000, 10, 10))
    reading("50,000 x 20, decimal commas", table(50_000, 20), sep=";", decimal=",")


@case
def write():
    frame = table(20_000, 8, 2)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        peers = {"pandas": lambda: frame.to_csv(path, index=False)}
        compare(
            "write_table, 20,000 x 10", lambda _: write_table(frame, path), peers, threads=False
        )


@case
def select():
    script = (
        "import sys, pandas as pd\n"
        "from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA\n"
        "from sklearn.feature_selection import SequentialFeatureSelector as Forward\n"
        "X = pd.read_csv(sys.argv[1]); y = X.pop('diagnosis')\n"
        "print(Forward(LDA(), n_features_to_select=10).fit(X, y).get_feature_names_out())"
    )
    path = ROOT / "examples" / "breast_cancer.csv"
    words = SPINSIFT, "select", path, "-t", "diagnosis"
    forward = ["--search", "forward", "--estimator", "lda", "--cv", 5, "-k", 10, "--no-assess"]
    compare(
        "spinsift select, forward to 10, LDA",
        lambda n_jobs: command(*words, *forward, "-j", n_jobs),
        {"a scikit-learn script": lambda: command(sys.executable, "-c", script, path)},
    )
    compare("spinsift select, defaults", lambda n_jobs: command(*words, "-j", n_jobs), {})
