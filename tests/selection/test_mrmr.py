import itertools
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from spinsift import _core
from spinsift._runtime import Run
from spinsift.plot import relevance_redundancy
from spinsift.selection import MRMRSelector, Tabu
from spinsift.selection._filter import Measuring
from spinsift.selection._mrmr import CRITERIA, Scoring
from spinsift.selection._searches import SEARCHES
from spinsift.selection._table import encode_table, encode_target
from tests.reference import filters as reference
from tests.selection.tables import awkward_tables, ordinary_table, shifted_classes
from tests.support import assert_same_everywhere

pytestmark = pytest.mark.filterwarnings("ignore:left out column")

TEXTBOOK = {"discretize": None, "guard": False}
SEEDS = st.integers(0, 2**32)
TOPS = st.sampled_from([None, 1, 2])


@pytest.mark.parametrize("criterion", ["mid", "miq", "normalized", "jmi", "cmim"])
@given(awkward_tables(), st.sampled_from(["quantile", None]), st.booleans(), TOPS)
def test_information_criteria_follow_their_definitions(criterion, table, discretize, guard, top):
    X, y = table
    count, top = X.shape[1], None if criterion in ("jmi", "cmim") else top
    options = {"criterion": criterion, "discretize": discretize, "guard": guard, "top": top}
    selector = MRMRSelector(count, **options).fit(X, y)
    measure = reference.Information(X, y, discretize, guard)
    picks, scores = reference.mrmr(measure, count, count, criterion, top)
    assert selector.order_.tolist() == picks
    np.testing.assert_allclose(selector.scores_, scores, rtol=1e-8, atol=1e-9)
    np.testing.assert_allclose(selector.relevance_, list(map(measure.relevance, picks)), atol=1e-11)
    terms = sorted((measure.redundancy(picks[-1], pick) for pick in picks[:-1]), reverse=True)
    assert selector.redundancy_[-1] == pytest.approx(np.mean(terms[:top] or [0]), abs=1e-11)


@pytest.mark.parametrize("criterion", ["fcd", "fcq"])
@given(SEEDS, st.integers(8, 90), st.integers(2, 20), st.integers(2, 4), TOPS)
def test_correlation_criteria_follow_their_definitions(criterion, seed, rows, count, classes, top):
    X, y = shifted_classes(seed, rows, count, classes)
    size = min(count, 5)
    selector = MRMRSelector(size, criterion=criterion, guard=False, top=top).fit(X, y)
    picks, scores = reference.mrmr(reference.Correlation(X, y), count, size, criterion, top)
    assert selector.order_.tolist() == picks
    np.testing.assert_allclose(selector.scores_, scores, rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize("criterion", CRITERIA)
@given(awkward_tables(300, 40), st.booleans(), TOPS)
def test_lazy_and_full_evaluation_agree(criterion, table, guard, top):
    X = encode_table(table[0])
    y, top = encode_target(table[1], X.n_rows), None if criterion in ("jmi", "cmim") else top

    def steps(lazy):
        scoring = Scoring(criterion, Measuring.of(X, "quantile", guard), top, 0.5, lazy)
        return _core.mrmr_select(X, y, scoring, (X.n_columns, [], None), Run(""))[0]

    np.testing.assert_equal(steps(lazy=True), steps(lazy=False))


@pytest.mark.parametrize(
    "name",
    ["colon", "leukemia", "lymphoma", "lung", "mfeat", "mfeat_binary", "internet_ads_binary"],
)
def test_rankings_are_those_of_other_programs_up_to_the_first_tie(data, name):
    frame = pd.read_csv(data / f"tables/{name}.csv.gz")
    y = frame.pop("class")
    expected = json.loads((data / "tables/expected_rankings.json").read_text())[name]
    for program, answer in expected.items():
        criterion = program.rpartition("_")[2].lower().replace("mrmr", "mid")
        size = min(map(int, answer.get("tied_steps", {})), default=20)
        if size:
            selector = MRMRSelector(size, criterion=criterion, **TEXTBOOK).fit(frame, y)
            assert selector.order_.tolist() == answer["ranking"][:size], program
        if size and "scores_nats" in answer:
            nats = selector.scores_ * np.log(2)
            np.testing.assert_allclose(nats, answer["scores_nats"][:size], atol=1e-9)


@pytest.mark.parametrize("criterion", ["mid", "miq", "normalized", "jmi", "cmim"])
@pytest.mark.parametrize("size", [5, "auto"])
def test_defaults_find_the_real_signals_of_an_ordinary_table(criterion, size):
    for seed in range(3):
        selector = MRMRSelector(size, criterion=criterion).fit(*ordinary_table(seed))
        chosen = selector.get_feature_names_out().tolist()
        assert chosen == ["signal", "u_shaped", "mostly_zero", "colour", "gappy"]
        assert selector.skipped_ == {0: "identifier", 1: "identifier", 3: "constant"}


@pytest.mark.parametrize("criterion", ["fcd", "fcq"])
def test_correlation_criteria_are_guarded_too(criterion):
    selector = MRMRSelector(3, criterion=criterion).fit(*ordinary_table(0))
    assert selector.get_feature_names_out().tolist() == ["signal", "mostly_zero", "colour"]


@pytest.mark.parametrize("n_rows", [97, 100, 9000])
def test_a_mirror_is_a_copy_at_any_length(n_rows):
    X, y = shifted_classes(0, n_rows, 3, n_signals=0)
    X[:, 0] = np.round(X[:, 0] + 3 * y, 1)
    X[:, 1] = -X[:, 0]
    assert MRMRSelector(3).fit(X, y).order_.tolist() == [0, 2, 1]


@pytest.mark.parametrize("criterion", ["mid", "fcq"])
@pytest.mark.parametrize("order", "CF")
def test_a_large_offset_changes_nothing(criterion, order):
    X, y = shifted_classes(1, 400, 20, n_signals=8)
    X = np.asarray(np.round(X * 1024) / 1024, order=order)
    plain, moved = (MRMRSelector(8, criterion=criterion).fit(x, y) for x in (X, X + 1e9))
    assert plain.order_.tolist() == moved.order_.tolist()
    np.testing.assert_allclose(plain.scores_, moved.scores_, rtol=1e-5)


def test_an_infinity_is_binned_or_named():
    X, y = shifted_classes(2, 200, 4)
    X[5, 1], X[6, 1] = 1e9, -1e9
    expected = MRMRSelector(3).fit(X, y).scores_
    X[5, 1], X[6, 1] = np.inf, -np.inf
    np.testing.assert_array_equal(MRMRSelector(3).fit(X, y).scores_, expected)
    with pytest.raises(ValueError, match="column 'b' of X holds infinity"):
        MRMRSelector(3, criterion="fcq").fit(pd.DataFrame(X, columns=list("abcd")), y)


def test_auto_stops_at_the_signals_of_a_wide_table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 300))
    X[:, 4] = X[:, 0] + 0.01 * X[:, 4]
    response = X[:, :3].sum(axis=1) + rng.normal(size=1000)
    for criterion, y in itertools.product(["mid", "fcq"], [response, response > 0]):
        picks = set(MRMRSelector(criterion=criterion).fit(X, y).order_.tolist())
        assert picks in ({0, 1, 2}, {4, 1, 2})
    assert len(MRMRSelector().fit(X, rng.integers(0, 2, 1000)).order_) == 1


def test_fixed_features_come_first_and_count():
    frame, y = ordinary_table(0)
    selector = MRMRSelector(3, fixed_features=["number", "mirror"]).fit(frame, y)
    assert frame.columns[selector.order_[:2]].tolist() == ["number", "mirror"]
    assert frame.columns[selector.order_[2]] not in ("signal", "copy")
    assert 0 not in selector.skipped_
    auto = MRMRSelector(fixed_features=["town"]).fit(frame, y)
    assert auto.order_[0] == 2
    assert len(auto.order_) == 6


@pytest.mark.parametrize("criterion", ["mid", "fcd"])
@given(SEEDS, st.sampled_from([0.5, 1, 5]))
def test_forward_search_on_j_is_greedy_mrmr(criterion, seed, beta):
    X, y = shifted_classes(seed, 120, 12, n_signals=6)
    options = {"criterion": criterion, "guard": False, "beta": beta}
    greedy = MRMRSelector(4, **options).fit(X, y)
    searched = MRMRSelector(4, search="forward", **options).fit(X, y)
    assert searched.order_.tolist() == greedy.order_.tolist()
    is_mid = criterion == "mid"
    measure = reference.Information(X, y, True, False) if is_mid else reference.Correlation(X, y)
    assert searched.search_score_ == pytest.approx(
        reference.subset_score(measure, greedy.order_, beta)
    )


@pytest.mark.parametrize("search", SEARCHES)
def test_every_search_keeps_the_size_the_fixed_features_and_the_guard(search):
    frame, y = ordinary_table(1)
    selector = MRMRSelector(5, search=search, beta=1, fixed_features=["colour"]).fit(frame, y)
    chosen = set(selector.get_feature_names_out())
    assert len(chosen) == 5
    assert chosen > {"u_shaped", "mostly_zero", "colour", "gappy"}
    assert chosen & {"signal", "copy", "mirror"}


def test_a_search_finds_the_best_subset_where_greedy_picks_do_not():
    X, y = shifted_classes(5, 80, 9, n_signals=9)
    measure = reference.Information(X, y, True, False)
    best = max(reference.subset_score(measure, s, 5) for s in itertools.combinations(range(9), 3))
    options = {"beta": 5, "guard": False}
    assert MRMRSelector(3, search="forward", **options).fit(X, y).search_score_ < best - 1e-6
    assert MRMRSelector(3, search=Tabu(), **options).fit(X, y).search_score_ == pytest.approx(best)


@pytest.mark.parametrize("criterion", ["mid", "jmi", "fcq"])
@pytest.mark.parametrize("n_rows", [300, 5000])
def test_every_layout_gives_one_result(criterion, n_rows):
    X, y = shifted_classes(3, n_rows, 70, 3, 20)
    X = np.where(abs(X) < np.linspace(0, 3, 70), 0, np.round(4 * X))
    padded = np.zeros((2 * n_rows, 141))
    padded[::2, 1::2] = X
    tables = [np.asarray(X, dtype, order=order) for dtype in "bhfq" for order in "CF"]
    tables += [padded[::2, 1::2], (X + 100).astype(np.uint8), sparse.csr_array(X), pd.DataFrame(X)]
    for discretize in ["quantile", None]:
        selector = MRMRSelector(8, criterion=criterion, discretize=discretize, guard=False)
        order, scores = selector.fit(X, y).order_, selector.scores_
        for table in tables:
            assert selector.fit(table, y).order_.tolist() == order.tolist()
            np.testing.assert_allclose(selector.scores_, scores, rtol=1e-9)


@pytest.mark.parametrize("criterion", ["mid", "cmim"])
def test_columns_of_many_levels_follow_the_definitions(criterion):
    X, y = shifted_classes(9, 4500, 5, n_signals=5)
    X = np.round(X * [1, 3, 4, 8, 60])
    X[::9, 2] = np.nan
    selector = MRMRSelector(5, criterion=criterion, **TEXTBOOK).fit(X, y)
    picks, scores = reference.mrmr(reference.Information(X, y, None, False), 5, 5, criterion)
    assert selector.order_.tolist() == picks
    np.testing.assert_allclose(selector.scores_, scores, atol=1e-11)


def test_values_too_rare_to_be_sampled_keep_their_levels():
    X, y = shifted_classes(4, 20_000, 16)
    X = np.sign(X)
    X[[1, 2, 3], 0] = [0.2, 0.4, 5]
    selector = MRMRSelector(1, fixed_features=[0], **TEXTBOOK).fit(X, y)
    assert selector.relevance_[0] == pytest.approx(reference.information(X[:, 0], y), abs=1e-12)


def test_single_precision_on_a_tall_narrow_table_keeps_the_picks():
    X, y = shifted_classes(6, 400_000, 22, n_signals=8)
    small, large = (MRMRSelector(5, criterion="fcq").fit(table, y) for table in (X[:, :8], X))
    assert large.order_.tolist() == small.order_.tolist()
    np.testing.assert_allclose(large.scores_, small.scores_, rtol=1e-4)


def test_single_precision_on_a_large_table_keeps_the_picks():
    X, y = shifted_classes(6, 9000, 1000, n_signals=60)
    X[::50, 3] = np.nan
    small = MRMRSelector(10, criterion="fcq").fit(X[:, :60], y)
    for table in X, np.asfortranarray(X):
        large = MRMRSelector(10, criterion="fcq").fit(table, y)
        assert large.order_.tolist() == small.order_.tolist()
        np.testing.assert_allclose(large.scores_, small.scores_, rtol=1e-5)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_threads_and_simd_levels_agree(criterion):
    X, y = shifted_classes(7, 5000, 300, 3, 150)

    def fit(n_jobs):
        selector = MRMRSelector(12, criterion=criterion, n_jobs=n_jobs).fit(X, y)
        return selector.order_, selector.scores_, selector.redundancy_

    assert_same_everywhere(fit)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_features_to_select": 9}, "is 9, but X has only 4 feature"),
        ({"n_features_to_select": 0}, "at least 1"),
        ({"n_features_to_select": 1, "fixed_features": [0, 1]}, "counts the 2 fixed"),
        ({"criterion": "mrmr"}, "criterion must be one of"),
        ({"discretize": "uniform"}, "discretize"),
        ({"criterion": "jmi", "top": 2}, "has none"),
        ({"criterion": "fcq", "beta": 1}, "beta and search need"),
        ({"search": "swap", "top": 2}, "top cannot be used with search"),
        ({"search": "best"}, "search must be one of"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        MRMRSelector(**options).fit(*shifted_classes(0, 30, 4))


def test_the_plot_shows_the_numbers_that_decided_a_step():
    X, y = shifted_classes(8, 200, 12, n_signals=6)
    frame = pd.DataFrame(X, columns=[f"${at}$" for at in range(12)])
    selector = MRMRSelector(5, top=2).fit(frame, y)
    ax = relevance_redundancy(selector, frame, y, step=3)
    everyone, later, now = (points.get_offsets().tolist() for points in ax.collections)
    assert (len(everyone), len(later)) == (9, 1)
    assert now == [[selector.redundancy_[3], selector.relevance_[3]]]
    assert ax.texts[0].get_text() == rf"\${selector.order_[3]}\$"
