import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.datasets import load_diabetes

from spinsift._runtime import Run
from spinsift.selection import f_ratio, mutual_information
from spinsift.selection._base import resolve_features
from spinsift.selection._table import encode_table, encode_target

RNG = np.random.default_rng(0)
N = 60
Y = np.arange(N) % 2
COUNTS = RNG.integers(0, 20, N) + 5 * Y
GAPS = np.arange(N) % 7 == 0
DAYS = [datetime.date(2020, 1, 1) + datetime.timedelta(int(count)) for count in COUNTS]


def with_gaps(values):
    return [None if gap else value for value, gap in zip(values, GAPS, strict=True)]


@pytest.mark.parametrize(
    "column",
    [
        pd.Series(with_gaps(COUNTS), dtype="Int16"),
        pd.Series(with_gaps(COUNTS), dtype="float64[pyarrow]"),
        pd.Series(with_gaps(COUNTS), dtype=object),
        pd.Series(with_gaps(COUNTS), dtype="float16"),
        pd.Series(with_gaps(COUNTS), dtype=float).astype(pd.SparseDtype(float, 0)),
        pd.Series(with_gaps(COUNTS), dtype=float).astype("Sparse"),
        pd.Series(with_gaps([decimal.Decimal(int(count)) for count in COUNTS])),
        pd.Series(with_gaps(DAYS)),
        pd.Series(with_gaps(DAYS), dtype="datetime64[ns]"),
        pd.Series(with_gaps(DAYS), dtype="datetime64[s]").dt.tz_localize("UTC"),
        pd.Series(with_gaps(DAYS), dtype="datetime64[s]").dt.to_period("D"),
        pd.Series(with_gaps(DAYS), dtype="date32[pyarrow]"),
        pd.Series(with_gaps(DAYS), dtype="datetime64[ns]").astype("timestamp[ns][pyarrow]"),
        pd.Series(with_gaps([day - DAYS[0] for day in DAYS]), dtype="duration[us][pyarrow]"),
        pd.to_timedelta(pd.Series(with_gaps(COUNTS), dtype=float), unit="h"),
        pl.Series(with_gaps(COUNTS.tolist())),
        pl.Series(with_gaps(COUNTS.tolist())).cast(pl.Decimal(9, 2)),
        pl.Series(with_gaps(COUNTS.tolist()), dtype=pl.Int128),
        pl.Series(with_gaps(COUNTS.tolist()), dtype=pl.UInt128),
        pl.Series(with_gaps(DAYS)),
        pl.Series(with_gaps(DAYS)).cast(pl.Datetime("ms", "UTC")),
        pl.Series(with_gaps([day - DAYS[0] for day in DAYS])),
    ],
    ids=lambda column: str(column.dtype),
)
def test_every_kind_of_number_and_time_is_a_number(column):
    plain = np.where(GAPS, np.nan, COUNTS)[:, None]
    for score in f_ratio, mutual_information:
        np.testing.assert_allclose(score(column.to_frame(), Y), score(plain, Y), rtol=1e-9)


WORDS = with_gaps(["low", "mid", "high"][count // 9] for count in COUNTS.tolist())


@pytest.mark.parametrize(
    "table",
    [
        *(pd.DataFrame({"x": WORDS}, dtype=kind) for kind in [object, "string", "category"]),
        *(pl.Series(WORDS, dtype=kind).to_frame() for kind in [pl.String, pl.Categorical]),
        pl.Series(WORDS).to_frame().to_arrow(),
        pl.Series(WORDS, dtype=pl.Categorical).to_frame().to_arrow(),
        pl.Series(WORDS, dtype=pl.Enum(["low", "unused", "mid", "high"])).to_frame(),
        pd.DataFrame({"x": [1 if word == "low" else word for word in WORDS]}),
        pd.DataFrame({"x": [word and [word] for word in WORDS]}),
        pl.DataFrame({"x": [word and [word] for word in WORDS]}),
        np.array(WORDS, dtype=object)[:, None],
        np.array(WORDS, dtype=str)[:, None],
        [[word] for word in WORDS],
    ],
)
def test_every_kind_of_word_is_a_category_and_missing_is_one_more(table):
    codes = np.unique(np.array(WORDS, dtype=str), return_inverse=True)[1]
    assert encode_table(table).blocks[0].levels == 4
    assert mutual_information(table, Y) == mutual_information(codes[:, None], Y)


def test_odd_arrays_read_as_their_values():
    X = RNG.integers(0, 9, (N, 20)).astype(float)
    unaligned = np.zeros(N, [("pad", "i1"), ("x", float, 20)])
    unaligned["x"] = X
    repeated = sparse.coo_array(X / 2)
    repeated = sparse.coo_array((np.tile(repeated.data, 2), np.tile(repeated.coords, 2)), X.shape)
    tables = [X.astype(">f4"), X.astype(np.longdouble), X[::-1].copy()[::-1], unaligned["x"]]
    for table in [*tables, X.astype(str), X.astype(object), repeated, sparse.lil_matrix(X)]:
        np.testing.assert_allclose(f_ratio(table, Y), f_ratio(X, Y))
    masked = np.ma.masked_greater(X, 7)
    np.testing.assert_array_equal(f_ratio(masked, Y), f_ratio(masked.filled(np.nan), Y))


@pytest.mark.parametrize("kind", [pl.Int128, pl.UInt64])
def test_integers_that_share_no_numpy_type_are_numbers(kind):
    frame = pl.DataFrame({"wide": pl.Series(COUNTS).cast(kind), "signed": -COUNTS})
    np.testing.assert_allclose(f_ratio(frame, Y), f_ratio(np.c_[COUNTS, -COUNTS], Y))


def test_large_numeric_tables_are_not_copied():
    X = RNG.normal(size=(5000, 4))
    by_column = pd.DataFrame({name: X[:, at].copy() for at, name in enumerate("abcd")}, copy=False)
    for table in X, X[::2, 1:], np.asfortranarray(X), pd.DataFrame(X), by_column:
        first = table[:, 0] if isinstance(table, np.ndarray) else table.iloc[:, 0].to_numpy()
        assert np.shares_memory(encode_table(table).blocks[0].cells, first)


@pytest.mark.parametrize("kind", [object, str])
def test_a_word_among_measurements_is_named(kind):
    frame = pd.DataFrame({"weight": [*RNG.normal(size=50), "?"]}).astype(kind)
    with pytest.raises(ValueError, match=r"'weight' of X holds numbers, but '\?' in row 50"):
        encode_table(frame)
    with pytest.raises(ValueError, match="in row 50"):
        encode_table(pl.from_pandas(frame.astype(str)))


def test_identifiers_are_found_and_measurements_are_not():
    n, rng = 200, np.random.default_rng(1)
    identifiers = {
        "counter": np.arange(1, n + 1),
        "countdown": np.arange(n, 0, -1.0),
        "in_a_fold": np.sort(rng.choice(250, n, replace=False)),
        "customer_id": rng.choice(10**6, n, replace=False),
        "PassengerId": rng.permutation(n),
        "name": [f"n{row}" for row in range(n)],
        "email": [f"m{row}" if row % 9 else None for row in range(n)],
    }
    measurements = {
        "rank": rng.permutation(n),
        "sorted_age": np.sort(rng.integers(18, 90, n)),
        "sorted_price": np.sort(rng.choice(10**6, n, replace=False)),
        "spelt_out": rng.normal(size=n).astype(str),
        "time": np.linspace(0, 1, n),
        "date": pd.date_range("2020", periods=n, freq="s"),
        "lipid": rng.choice(10**6, n, replace=False),
        "store_id": rng.integers(0, 20, n),
    }
    table = encode_table(pd.DataFrame(identifiers | measurements | {"empty": np.nan, "one": "a"}))
    found = {table.names[at]: reason for at, reason in table.set_aside(Run("")).items()}
    assert found == dict.fromkeys(identifiers, "identifier") | {
        "empty": "constant",
        "one": "constant",
    }
    with pytest.warns(UserWarning, match=r"\(s\) 'counter', 'countdown', 'in_a_fold', which"):
        table.warn_of_counters(table.set_aside(Run("")))


@pytest.mark.parametrize(
    ("y", "n_classes"),
    [
        (["b", "a", "b"], 2),
        ([True, False, True], 2),
        ([0.5, 1.5, 0.5], 2),
        ([3.0, 7.0, 9.0, 3.0], 3),
        (np.arange(260) % 26, 26),
        (np.tile(np.int8([-100, 100, 3]), 50), 3),
        (np.uint64([2**64 - 1, 0, 2**63] * 2), 3),
        (pd.Series(np.arange(90) % 30 * 1.5, dtype="category"), 30),
        (pl.Series(["x", "y", "x"]), 2),
        (pd.DataFrame({"y": [1, 2, 1]}), 2),
        ([0.1, 0.2, 0.4, 0.1], 0),
        (load_diabetes().target, 0),
        (np.arange(500) % 60 + 18, 0),
    ],
)
def test_targets_are_classes_or_numbers(y, n_classes):
    target = encode_target(y, len(y))
    assert target.n_classes == n_classes
    decoded = target.classes[target.values] if n_classes else target.values
    np.testing.assert_array_equal(decoded, np.ravel(y))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a", None, "b"], "missing.* first in row 1"),
        (["a", np.nan, "b"], "missing.* first in row 1"),
        ([1, 2, np.nan], "missing.* first in row 2"),
        (pd.array([1, 2, None]), "missing"),
        (["a", "a", "a"], "1 class"),
        ([1, 2], "X has 3 and y 2"),
        (np.eye(3), "1d array"),
    ],
)
def test_unusable_targets_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        encode_target(y, 3)


def test_features_are_given_by_name_position_or_mask():
    table = encode_table(pd.DataFrame(np.eye(3), columns=["age", "height", "weight"]))
    assert resolve_features("f", ["weight", 0, "age"], table) == [2, 0]
    assert resolve_features("f", "height", table) == [1]
    assert resolve_features("f", np.array([False, True, True]), table) == [1, 2]
    with pytest.raises(ValueError, match="did you mean 'weight'"):
        resolve_features("f", ["wieght"], table)
    with pytest.raises(ValueError, match="at most 2"):
        resolve_features("f", [3], table)


def test_a_lazy_frame_and_a_target_of_names_are_refused():
    with pytest.raises(TypeError, match=r"pass X.collect\(\)"):
        encode_table(pl.LazyFrame({"a": COUNTS}))
    with pytest.raises(ValueError, match="a different class in each of its 60 rows"):
        encode_target([f"patient {row}" for row in range(N)], N)
