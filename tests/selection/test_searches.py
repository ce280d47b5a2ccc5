"""The searches against their plain versions, and the promises that all of them keep."""

import itertools
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spinsift import selection
from tests.reference import searches as reference
from tests.selection.landscapes import SEARCHES, chosen, landscape, search

seeds = st.integers(0, 10**6)
counts = st.integers(1, 7)
levels = st.sampled_from([None, 4])
few = settings(max_examples=max(settings().max_examples // 5, 1))

QUICK = {
    "bagged": selection.Bagged(8, penalty=0, bag_penalty=0),
    "genetic": selection.Genetic(10, patience=5),
    "tabu": selection.Tabu(20),
}
every_search = pytest.mark.parametrize("method", [QUICK.get(s, s) for s in SEARCHES], ids=SEARCHES)


def assert_path(selector, score, path):
    history = selector.history_
    assert list(zip(history["size"], history["score"], strict=True)) == [
        (len(subset), score(subset)) for subset in path
    ]


def assert_best_of(selector, score, subsets):
    best = max(subsets, key=lambda subset: (score(subset), -len(subset)))
    assert (selector.search_score_, len(chosen(selector))) == (score(best), len(best))
    assert score(chosen(selector)) == selector.search_score_


@pytest.mark.parametrize(
    ("method", "plain"),
    [
        (selection.Forward(None), reference.forward),
        (selection.Forward(2), lambda *problem: reference.forward(*problem, 2)),
        (selection.Backward(None), reference.backward),
        (selection.Backward(2), lambda *problem: reference.backward(*problem, 2)),
        (selection.PlusMinus(3, 2, patience=None), lambda *p: reference.plus_minus(*p, 3, 2)),
        (selection.SFFS(), reference.sffs),
        (selection.SFBS(), reference.sfbs),
        (selection.SFFS("mlxtend"), reference.mlxtend_sffs),
    ],
    ids=lambda value: getattr(value, "__name__", repr(value)),
)
@given(seeds, counts, levels)
def test_sequential_searches_follow_their_definitions(method, plain, seed, count, levels):
    score = landscape(seed, levels)
    selector, path = search(score, count, search=method), plain(score, count)
    assert_path(selector, score, path)
    assert_best_of(selector, score, path)


@given(seeds, counts, st.integers(1, 8))
def test_best_first_follows_its_definition(seed, count, patience):
    score = landscape(seed)
    selector = search(score, count, search=selection.BestFirst(patience))
    assert_path(selector, score, reference.best_first(score, count, patience))


@given(seeds, st.integers(4, 7))
def test_tabu_follows_its_definition(seed, count):
    score = landscape(seed)
    selector = search(score, count, search=selection.Tabu(10, tenure=2))
    assert_path(selector, score, reference.tabu(score, count, 10))


def test_tabu_stays_at_a_fixed_size_although_smaller_subsets_score_higher():
    selector = search(lambda s: landscape(0)(s) - len(s), 9, search="tabu", n_features_to_select=4)
    assert selector.history_["size"][3::2].eq(4).all()


@given(seeds, counts, st.floats(0, 0.5))
def test_cold_tfs_follows_the_paper(seed, count, epsilon):
    score = landscape(seed)
    cold = {"initial_temperature": 1e-30, "final_temperature": 2e-31, "cooling": 0.5}
    selector = search(score, count, search=selection.TFS(epsilon, window=count, **cold))
    assert_path(selector, score, reference.frozen_tfs(score, count, epsilon, 3))
    assert_best_of(selector, score, selector.asked_)


def test_tfs_takes_a_loss_with_the_metropolis_probability():
    def score(subset):
        return 1.0 if len(subset) == 1 else 0.9

    method = selection.TFS(0, initial_temperature=0.1, final_temperature=0.09, cooling=0.99995)
    history = search(score, 2, search=method).history_
    stages = math.log(0.9) / math.log(0.99995)
    assert (history["size"] == 2).sum() / stages == pytest.approx(math.exp(-0.1 / 0.095), abs=0.03)


def test_tfs_does_not_depend_on_the_units_of_an_unknown_score():
    score = landscape(1)
    small = search(lambda subset: -score(subset), 7, search="tfs")
    large = search(lambda subset: -1024 * score(subset), 7, search="tfs")
    assert small.asked_ == large.asked_


@given(seeds, st.integers(3, 7))
def test_no_exchange_improves_what_swap_returns(seed, count):
    score = landscape(seed)
    subset = chosen(search(score, count, search="swap", n_features_to_select=2))
    exchanges = itertools.product(subset, set(range(count)) - subset)
    assert all(score(subset ^ set(pair)) <= score(subset) for pair in exchanges)


@pytest.mark.parametrize("method", [QUICK["bagged"], *SEARCHES[1:]], ids=SEARCHES)
def test_every_search_climbs_a_smooth_hill(method):
    def score(subset):
        return 1 - len(subset ^ {1, 4, 6}) / 10

    assert chosen(search(score, 8, search=method)) == {1, 4, 6}


@every_search
@few
@given(seeds, st.integers(3, 7), levels, st.data())
def test_constraints_hold(method, seed, count, levels, data):
    features = st.lists(st.integers(0, count - 1), max_size=2, unique=True)
    fixed, initial = data.draw(features), data.draw(st.none() | features)
    size = data.draw(st.integers(max(len(fixed), 1), count))
    limit = data.draw(st.sampled_from(["n_features_to_select", "max_features"]))
    score = landscape(seed, levels)
    options = {"fixed_features": fixed, "initial_features": initial, limit: size}
    selector = search(score, count, search=method, **options)
    subset = chosen(selector)
    assert all(asked >= set(fixed) for asked in selector.asked_)
    assert len(subset) == size if limit == "n_features_to_select" else 1 <= len(subset) <= size
    assert selector.search_score_ == score(subset)
    assert selector.n_evaluations_ == len(selector.asked_)
    for size, best in selector.best_by_size_.items():
        assert (size, best.score) == (len(best.features), score(best.features))


@pytest.mark.parametrize("method", [QUICK.get(s, s) for s in SEARCHES if s != "bagged"], ids=str)
@few
@given(seeds, counts, levels)
def test_the_best_subset_scored_is_returned_and_none_is_scored_twice(method, seed, count, levels):
    score = landscape(seed, levels)
    selector = search(score, count, search=method)
    assert len(set(selector.asked_)) == len(selector.asked_)
    assert_best_of(selector, score, selector.asked_)


def test_no_bag_drops_a_fixed_feature_to_make_room():
    options = {"fixed_features": [0, 1], "initial_features": [2], "max_features": 2}
    selector = search(landscape(0), 4, search=QUICK["bagged"], **options)
    assert all(subset >= {0, 1} for subset in selector.asked_)


@every_search
@pytest.mark.parametrize("goal", [{"min_score": 0.695}, {"tolerance": 0.31}])
def test_the_smallest_subset_that_is_good_enough(method, goal):
    weights = [0.02, 0.4, 0.03, 0.3, 0.05, 0.2]
    selector = search(lambda s: sum(weights[f] for f in s), 6, search=method, **goal)
    assert selector.search_score_ >= 0.69
    assert len(chosen(selector)) <= (3 if isinstance(method, selection.Bagged) else 2)


@every_search
def test_an_unreachable_score_gives_a_warning_and_the_best(method):
    with pytest.warns(UserWarning, match="no subset reached a score of 9"):
        assert len(chosen(search(len, 4, search=method, min_score=9))) == 4


@every_search
@pytest.mark.parametrize("budget", [2, 13])
def test_the_evaluation_budget_is_exact(method, budget):
    selector = search(landscape(0), 9, search=method, max_evaluations=budget)
    assert selector.n_evaluations_ == len(selector.asked_) <= budget
    assert selector.stop_reason_ == "max_evaluations"
    assert selector.search_score_ == landscape(0)(chosen(selector))


@every_search
def test_a_time_budget_leaves_an_answer(method):
    selector = search(landscape(0), 9, search=method, max_time=1e-9)
    assert selector.stop_reason_ == "max_time"
    assert selector.search_score_ == landscape(0)(chosen(selector))
    assert selector.n_evaluations_ <= 2


@every_search
def test_nan_never_wins(method):
    selector = search(lambda s: math.nan if 2 in s else len(s) / 5, 5, search=method)
    assert chosen(selector) == {0, 1, 3, 4}


@every_search
def test_no_score_at_all_is_an_error(method):
    with pytest.raises(ValueError, match="no subset of columns could be scored"):
        search(lambda subset: math.nan, 3, search=method)


@every_search
def test_groups_move_together(method):
    selector = search(landscape(3), 6, search=method, feature_groups=[[4, 0], [1, 2, 5]])
    for subset in [*selector.asked_, chosen(selector)]:
        assert len(subset & {0, 4}) in (0, 2)
        assert len(subset & {1, 2, 5}) in (0, 3)


@pytest.mark.parametrize("method", [s for s in SEARCHES if s != "bagged"])
def test_a_search_starts_from_the_initial_features(method):
    assert search(landscape(0), 6, search=method, initial_features=[1, 3]).asked_[0] == {1, 3}


def test_a_fit_interrupted_while_it_shortlists_keeps_the_best_so_far():
    selector = selection.WrapperSelector()

    def score(subset):
        if len(subset) == 3:
            raise KeyboardInterrupt
        return sum(subset)

    with pytest.raises(KeyboardInterrupt):
        search(score, 9, selector, search=selection.Bagged(shortlist=2))
    assert chosen(selector) == {7, 8}


@every_search
@pytest.mark.parametrize("calls", [1, 12])
def test_an_interrupted_fit_keeps_the_best_so_far(method, calls):
    selector, scored = selection.WrapperSelector(), []

    def score(subset):
        if len(scored) == calls:
            raise KeyboardInterrupt
        scored.append(subset)
        return landscape(0)(subset)

    with pytest.raises(KeyboardInterrupt):
        search(score, 9, selector, search=method)
    assert (selector.stop_reason_, selector.n_evaluations_) == ("interrupted", calls)
    if isinstance(method, selection.Bagged):
        assert chosen(selector)
    else:
        assert_best_of(selector, landscape(0), scored)
