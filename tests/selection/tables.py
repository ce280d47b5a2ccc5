"""Tables that the tests of the filters share."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st


def shifted_classes(seed, n_rows, n_columns, n_classes=2, n_signals=3):
    """Correlated normal columns, of which the first few move with the class."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n_rows) % n_classes)
    X = rng.normal(size=(n_rows, n_columns)) + 0.5 * rng.normal(size=(n_rows, 1))
    X[:, :n_signals] += rng.normal(size=(n_classes, min(n_signals, n_columns)))[y]
    return X, y


@st.composite
def awkward_tables(draw, most_rows=150, most_columns=7):
    """Columns with ties, gaps, heavy values, constants and copies, and labels."""
    seed = draw(st.integers(0, 2**32))
    n_rows, n_columns = draw(st.integers(6, most_rows)), draw(st.integers(1, most_columns))
    X, y = shifted_classes(seed, n_rows, n_columns, draw(st.integers(2, 3)))
    rng = np.random.default_rng(seed)
    changes = [
        lambda x: x,
        np.round,
        np.sign,
        lambda x: np.round(3 * x),
        lambda x: np.where(abs(x) < 1, 0, x),
        lambda x: np.where(rng.random(n_rows) < 0.2, np.nan, x),
        lambda x: -X[:, 0],
        np.zeros_like,
    ]
    for column in range(n_columns):
        X[:, column] = draw(st.sampled_from(changes))(X[:, column])
    return X, y


def ordinary_table(seed, n=1500):
    """Five real signals among identifiers, a random category, a constant and two copies."""
    rng = np.random.default_rng(seed)
    y = np.sort(rng.integers(0, 2, n))
    signal = y + rng.normal(size=n)
    frame = pd.DataFrame(
        {
            "number": np.arange(n),
            "name": [f"row {row}" for row in range(n)],
            "town": rng.integers(0, 200, n).astype(str),
            "constant": 7.0,
            "signal": signal,
            "copy": signal * 2 + 1,
            "mirror": -signal,
            "u_shaped": rng.normal(size=n) * (0.5 + y),
            "mostly_zero": (rng.random(n) < 0.02 + 0.14 * y) * rng.exponential(size=n),
            "colour": np.where(rng.random(n) < 0.3 + 0.3 * y, "red", "blue"),
            "gappy": np.where(rng.random(n) < 0.1 + 0.3 * y, np.nan, rng.normal(size=n)),
        }
    )
    return frame, np.array(["no", "yes"])[y]
