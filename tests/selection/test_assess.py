import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes, load_wine
from sklearn.dummy import DummyClassifier
from sklearn.feature_selection import SelectKBest, VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedKFold, TimeSeriesSplit, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from spinsift import plot
from spinsift.selection import Bagged, MRMRSelector, WrapperSelector, assess
from spinsift.selection._nesting import is_selector

X, Y = load_wine(return_X_y=True, as_frame=True)
FOLDS = StratifiedKFold(4, shuffle=True, random_state=0)


@pytest.mark.parametrize("scoring", ["accuracy", "neg_log_loss", "matthews_corrcoef"])
@pytest.mark.parametrize("selector", [SelectKBest(k=2), WrapperSelector("lda", search="sffs")])
def test_the_scores_are_those_of_a_cross_validated_pipeline(selector, scoring):
    def scores(*steps):
        return cross_val_score(make_pipeline(*steps), X, Y, cv=FOLDS, scoring=scoring)

    result = assess(selector, X, Y, estimator=GaussianNB(), cv=FOLDS, scoring=scoring)
    nested = scores(selector, GaussianNB())
    assert result.metric == scoring
    assert result.scores == pytest.approx(nested)
    assert result.score == pytest.approx(nested.mean())
    assert result.standard_error == pytest.approx(nested.std(ddof=1) / 2)
    assert result.score_all_features == pytest.approx(scores(GaussianNB()).mean())
    assert result.score_baseline == pytest.approx(scores(DummyClassifier()).mean())


@pytest.mark.parametrize("convert", [pl.from_pandas, sparse.csr_array, np.asarray])
def test_every_kind_of_table_gives_the_same_assessment(convert):
    selector = WrapperSelector("lda", search="forward")
    assert repr(assess(selector, convert(X), Y)) == repr(assess(selector, X, Y))


def test_frequency_and_stability_describe_the_folds():
    result = pickle.loads(pickle.dumps(assess(SelectKBest(k=5), X, Y, cv=FOLDS)))
    subsets = [
        set(SelectKBest(k=5).fit(X.iloc[train], Y[train]).get_feature_names_out())
        for train, _ in FOLDS.split(X, Y)
    ]
    assert result.frequency.to_dict() == {c: sum(c in s for s in subsets) / 4 for c in X}
    pairs = [len(a & b) / len(a | b) for a in subsets for b in subsets if a is not b]
    assert result.stability == pytest.approx(np.mean(pairs))
    assert "held-out accuracy" in repr(result)


def test_shuffled_labels_get_chance_although_the_search_score_is_high():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(200, 150)), np.arange(200) % 2
    selector = WrapperSelector("lda", search="forward")
    assert selector.fit(X, y).search_score_ > 0.68
    assert assess(selector, X, y).score == pytest.approx(0.5, abs=0.08)


@pytest.mark.filterwarnings("ignore:left out column")
def test_an_identifier_helps_no_score():
    X = pd.DataFrame({"case": range(200), "noise": np.random.default_rng(0).normal(size=200)})
    result = assess(WrapperSelector(search=Bagged(5)), X, np.arange(200) >= 100)
    assert result.frequency["case"] == 0
    assert max(result.score, result.score_all_features) < 0.62


def test_groups_stay_whole_outside_and_inside():
    random = np.random.default_rng(0)
    patient = np.arange(300) // 5
    y = (np.arange(60) % 2)[patient]
    X = np.c_[random.normal(size=(60, 3))[patient], y + random.normal(size=300)]
    selector = WrapperSelector("1nn", search="forward", n_features_to_select=1)
    assert assess(selector, X, y).score > 0.95
    grouped = assess(selector, X, y, groups=patient)
    assert grouped.score < 0.75
    assert grouped.frequency[3] > 0


def test_the_metric_follows_the_target_and_the_selector():
    forward = WrapperSelector("lda", search="forward")
    rare = assess(forward, X, np.arange(178) < 20)
    assert (rare.metric, rare.score_baseline) == ("balanced_accuracy", 0.5)
    assert assess(forward.set_params(scoring="f1_macro"), X, Y).metric == "f1_macro"
    numbers = assess(WrapperSelector(), *load_diabetes(return_X_y=True), cv=TimeSeriesSplit(3))
    assert numbers.metric == "r2"
    assert numbers.score_baseline <= 0 < 0.4 < numbers.score


def test_every_fold_reads_the_target_as_the_whole_table_does():
    x = np.r_[np.arange(100) % 20, 20.0]
    X = np.c_[x + np.cos(np.arange(101)) / 9, np.sin(np.arange(101))]
    selector = WrapperSelector(search="forward")
    numbers = assess(selector, X, 3 * x)
    assert (numbers.metric, round(numbers.score, 2)) == ("r2", 1)
    assert assess(selector, X, pd.Series(3 * x, dtype="category")).score > 0.9


def test_folds_that_the_core_evaluates_start_no_process(monkeypatch):
    monkeypatch.setattr("spinsift.selection._workers.Parallel", None)
    for estimator in "lda", KNeighborsClassifier():
        selector = WrapperSelector(estimator, max_features=2)
        assert repr(assess(selector, X, Y, n_jobs=2)) == repr(assess(selector, X, Y))


def test_leave_one_out_gives_one_pooled_score():
    result = assess(SelectKBest(k=3), X[::6], Y[::6], estimator="lda", cv="loo")
    assert (len(result.scores), len(result.supports)) == (1, 30)
    assert result.score > 0.8


@pytest.mark.parametrize("selector", [GaussianNB(), make_pipeline(StandardScaler(), GaussianNB())])
def test_something_that_is_no_selector_is_refused(selector):
    with pytest.raises(TypeError, match="get_support"):
        assess(selector, X, Y)


@pytest.mark.parametrize("convert", [pd.DataFrame, np.asarray])
@pytest.mark.parametrize(
    "steps",
    [
        [SimpleImputer(), SelectKBest(k=3), StandardScaler()],
        [MRMRSelector(6), make_pipeline(SimpleImputer(), "passthrough"), WrapperSelector("lda")],
        [SimpleImputer(), FunctionTransformer(np.log), VarianceThreshold(0.05), SelectKBest(k=2)],
    ],
)
def test_a_pipeline_is_fitted_whole_in_each_fold(steps, convert):
    table = convert(X.mask(np.arange(X.size).reshape(X.shape) % 17 == 0))
    whole = make_pipeline(*steps, KNeighborsClassifier())
    unselected = make_pipeline(*(step for _, step in whole.steps if not is_selector(step)))
    result = assess(whole, table, Y, cv=FOLDS)
    assert result.scores == pytest.approx(cross_val_score(whole, table, Y, cv=FOLDS))
    everything = cross_val_score(unselected, table, Y, cv=FOLDS).mean()
    assert result.score_all_features == pytest.approx(everything)
    assert result.frequency.index.equals(pd.DataFrame(table).columns)
    assert not hasattr(whole[0], "n_features_in_")


def test_the_choices_of_successive_selectors_are_told_in_the_columns_of_x():
    result = assess(make_pipeline(SelectKBest(k=6), StandardScaler(), SelectKBest(k=2)), X, Y)
    np.testing.assert_equal(result.supports, assess(SelectKBest(k=2), X, Y).supports)


def test_columns_that_a_pipeline_makes_are_listed_by_name():
    frame = X[["ash"]].assign(kind=np.where(Y == 1, "b", np.where(X.index == 0, "rare", "a")))
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encode = make_column_transformer((encoder, ["kind"]), remainder="passthrough")
    selector = WrapperSelector("1nn", search="forward", fixed_features=[1], max_features=1)
    result = assess(make_pipeline(encode, selector), frame, Y == 1)
    assert len(result.frequency) == 4
    assert result.frequency["onehotencoder__kind_b"] == result.score == 1


@pytest.mark.parametrize("labels", [[1, "two", 3.5], [0.5, 1.5, 2.5]])
@pytest.mark.parametrize("estimator", ["lda", GaussianNB()], ids=str)
def test_labels_that_scikit_learn_refuses_are_classes_all_the_same(labels, estimator):
    y = pd.Series([labels[code] for code in Y], dtype="category")
    selector = WrapperSelector(estimator, search="forward", cv=FOLDS, max_features=1)
    expected = assess(selector, X.iloc[:, :3], Y, cv=FOLDS)
    assert repr(assess(selector, X.iloc[:, :3], y, cv=FOLDS)) == repr(expected)


def test_a_class_that_most_folds_lack_counts_in_full():
    y = np.r_[np.arange(100) % 2, 2, 2]
    table = np.c_[y % 2, np.zeros(102)] + np.random.default_rng(0).normal(0, 0.1, (102, 2))
    result = assess(SelectKBest(k=1), table, y, estimator=KNeighborsClassifier())
    assert result.metric == "balanced_accuracy"
    assert result.score == result.score_all_features == pytest.approx(2 / 3)
    assert result.score_baseline == pytest.approx(1 / 3)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(
    arrays.arrays(np.float64, arrays.array_shapes(min_dims=2, max_dims=2, min_side=0, max_side=12)),
    st.sampled_from([2, 5, "loo"]),
    st.data(),
)
def test_any_table_gives_an_assessment_or_a_clear_error(X, cv, data):
    y = data.draw(arrays.arrays(np.int8, len(X), elements=st.integers(0, 2)))
    try:
        result = assess(WrapperSelector(search=Bagged(2)), X, y, cv=cv)
    except ValueError:
        return
    assert result.frequency.between(0, 1).all()


def test_the_plots_show_what_was_found():
    from matplotlib.figure import Figure

    named = X.rename(columns={"flavanoids": r"$\undefined$"})
    selector = WrapperSelector("lda", search="sffs").fit(named, Y)
    figure = Figure()
    sizes, trace, bars = figure.subplots(3)
    curve, ring = plot.score_by_size(selector, ax=sizes).lines
    assert list(curve.get_xdata()) == list(range(1, 14))
    assert ring.get_xydata().tolist() == [[selector.support_.sum(), selector.search_score_]]
    assert plot.search_trace(selector, ax=trace).lines[1].get_ydata()[-1] == selector.search_score_
    result = assess(selector, named, Y)
    widths = [bar.get_width() for bar in plot.selection_frequency(result, top=4, ax=bars).patches]
    assert widths == result.frequency.nlargest(4).tolist()
    figure.draw_without_rendering()
