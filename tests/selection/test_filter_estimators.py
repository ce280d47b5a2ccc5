"""The filters as scikit-learn estimators, and under hostile input."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from spinsift import selection
from spinsift.selection import MarkovBlanketSelector, MRMRSelector, SVMRFESelector, assess
from spinsift.selection._mrmr import CRITERIA
from tests.selection.tables import shifted_classes

SELECTORS = [MRMRSelector(2), MarkovBlanketSelector(2), SVMRFESelector(2)]


@parametrize_with_checks([*SELECTORS, MRMRSelector(criterion="fcq")])
def test_estimator_checks(estimator, check):
    check(estimator)


def mixed_frame():
    X, y = shifted_classes(0, 200, 3, n_signals=0)
    frame = pd.DataFrame(X, columns=list("abc"), index=np.arange(200) * 3)
    return frame.assign(
        b=X[:, 1] + 3 * y, kind=pd.Categorical(np.where(X[:, 0] + 3 * y > 1.5, "p", "q"))
    ), y


@pytest.mark.parametrize("selector", SELECTORS, ids=repr)
def test_frames_keep_their_types_and_their_names_are_checked(selector):
    frame, y = mixed_frame()
    selector = clone(selector).set_params(fixed_features=["kind"])
    pd.testing.assert_frame_equal(selector.fit_transform(frame, y), frame[["b", "kind"]])
    with pytest.raises(ValueError, match="same order"):
        selector.transform(frame[["b", "a", "c", "kind"]])
    other = pl.from_pandas(frame)
    assert selector.fit_transform(other, y).equals(other[["b", "kind"]])
    selector = selector.set_params(fixed_features=[3]).set_output(transform="pandas")
    assert selector.fit_transform(frame.to_numpy(), y).columns.tolist() == ["x1", "x3"]


@pytest.mark.parametrize("selector", SELECTORS, ids=repr)
def test_assess_finds_the_signal_and_reports_chance_without_one(selector):
    frame, y = mixed_frame()
    assert assess(selector, frame, y).score > 0.85
    X, y = shifted_classes(1, 200, 150, n_signals=0)
    assert assess(selector, X, y).score < 0.6


@pytest.mark.parametrize("selector", SELECTORS, ids=repr)
def test_leaving_out_a_counter_that_may_be_a_measurement_gives_a_warning(selector):
    frame, y = mixed_frame()
    with pytest.warns(UserWarning, match="'year', which only count the rows") as caught:
        clone(selector).fit(frame.assign(year=np.arange(1800, 2000), id=np.arange(200)), y)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("selector", SELECTORS[:2], ids=repr)
def test_a_sparse_table_that_could_never_be_dense(selector):
    rng = np.random.default_rng(0)
    y = np.arange(100_000) % 2
    noise = sparse.random_array((100_000, 100_000), density=1e-5, rng=rng)
    signals = (rng.random((100_000, 2)) < 0.01 + 0.05 * y[:, None]) * 1.0
    X = sparse.hstack([noise, signals], format="csr")
    selector = clone(selector)
    assert selector.fit(X, y).get_support(indices=True).tolist() == [100_000, 100_001]
    assert sparse.issparse(selector.transform(X))


@pytest.mark.parametrize(
    "selector",
    [MRMRSelector(1500, criterion="jmi"), MarkovBlanketSelector(2, guard=False), SVMRFESelector(2)],
    ids=repr,
)
def test_an_interrupted_fit_keeps_what_it_had(selector):
    def interrupt(done, total):
        raise KeyboardInterrupt

    selector = clone(selector).set_params(progress=interrupt)
    with pytest.raises(KeyboardInterrupt):
        selector.fit(*shifted_classes(0, 1500, 3000, 4))
    assert selector.stop_reason_ == "interrupted"
    assert selector.get_support().sum() != selector.n_features_to_select


EXTREMES = [0, 1, -1, 2, 1e-320, 1e-170, 1e90, 1e308, -1e308, np.inf, -np.inf, np.nan]


@st.composite
def hostile_data(draw):
    shape = draw(st.integers(0, 12)), draw(st.sampled_from([0, 1, 2, 5, 17]))
    dtype = draw(st.sampled_from(["f8", "f8", "f4", "i8", "u8", "i1", "u1", "?"]))
    cells = st.sampled_from(EXTREMES[: draw(st.integers(1, 12))]) if dtype == "f8" else None
    X = draw(arrays.arrays(dtype, shape, elements=cells, fill=st.nothing()))
    X.flags.writeable = False
    wrap = draw(st.sampled_from([np.asarray, np.fliplr, sparse.csr_array, pd.DataFrame]))
    labels = st.sampled_from(draw(st.sampled_from([[0, 1], "abc", [0.1, 0.5, 3], EXTREMES])))
    return wrap(X), draw(st.lists(labels, min_size=shape[0], max_size=shape[0]))


HOSTILE_SELECTORS = st.one_of(
    st.builds(
        MRMRSelector,
        st.sampled_from(["auto", 1, 2, 5]),
        criterion=st.sampled_from(CRITERIA),
        discretize=st.sampled_from(["quantile", None]),
        guard=st.booleans(),
        fixed_features=st.sampled_from([None, [0]]),
    ),
    st.builds(
        MRMRSelector,
        st.sampled_from(["auto", 1, 2, 5]),
        criterion=st.sampled_from(["mid", "fcd"]),
        beta=st.sampled_from([0, 1]),
        search=st.sampled_from(["bagged", "tfs", "sfbs", "genetic", "swap"]),
        fixed_features=st.sampled_from([None, [0]]),
    ),
    st.builds(MarkovBlanketSelector, st.integers(1, 3), guard=st.booleans()),
    st.builds(
        SVMRFESelector,
        st.integers(1, 3),
        C=st.sampled_from([1e-30, 1, 1e30]),
        standardize=st.booleans(),
    ),
)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@given(hostile_data(), st.lists(HOSTILE_SELECTORS, min_size=4, max_size=4))
def test_hostile_input_gives_the_size_asked_for_or_a_value_error(data, selectors):
    for selector in selectors:
        try:
            size = selector.fit(*data).get_support().sum()
        except ValueError:
            continue
        assert size >= 1
        assert selector.n_features_to_select in (size, "auto")


@given(hostile_data())
def test_hostile_input_gives_scores_that_are_not_negative_or_a_value_error(data):
    for score in selection.fisher_score, selection.f_ratio, selection.mutual_information:
        try:
            scores = score(*data)
        except ValueError:
            continue
        assert (scores >= 0).all()
