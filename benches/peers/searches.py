"""Wrapper selection against mlxtend and scikit-learn."""

import io
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from joblib.externals.loky import get_reusable_executor
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_regression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest, SequentialFeatureSelector
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.tree import DecisionTreeClassifier

from benches.peers._selection_tables import clusters, planted, table, words
from benches.peers.harness import (
    ROOT,
    SPINSIFT,
    Measured,
    case,
    command,
    compare,
    duration,
    ratio,
    row,
    seconds,
)
from spinsift import plot
from spinsift.selection import SFFS, Genetic, MRMRSelector, WrapperSelector, assess
from spinsift.selection._searches import SEARCHES

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
MODELS = {
    "1nn": KNeighborsClassifier(1),
    "lda": LinearDiscriminantAnalysis(),
    "qda": QuadraticDiscriminantAnalysis(tol=1e-12),
}
LDA = MODELS["lda"]


def fit(X, y, *arguments, **options):
    """A function of ``n_jobs`` that fits a selector."""
    return lambda n_jobs: WrapperSelector(*arguments, n_jobs=n_jobs, **options).fit(X, y)


def shape(X):
    return "{:,} x {:,}".format(*X.shape)


def scaled(name):
    X, y = table(name)
    return scale(X.to_numpy()), np.unique(y, return_inverse=True)[1]


def mlxtend(model, size, cv=FOLDS, **options):
    from mlxtend.feature_selection import SequentialFeatureSelector

    return SequentialFeatureSelector(model, size, cv=cv, **options)


def forward_peers(X, y, model, size, cv=FOLDS, **options):
    theirs = SequentialFeatureSelector(model, n_features_to_select=size, cv=cv, **options)
    peers = {"scikit-learn": theirs, "mlxtend": mlxtend(model, size, cv, **options)}
    return {name: partial(peer.fit, X, y) for name, peer in peers.items()}


def refitting(count, model, X, y, width):
    """scikit-learn's time for 5-fold scores of this many subsets, scaled from one of them."""
    X = X[:, :width].toarray() if sparse.issparse(X) else np.asarray(X)[:, :width]
    return Measured(count * seconds(lambda: cross_val_score(model, X, y)))


def floating_on_wdbc(size):
    X, y = scaled("wdbc")
    options = {"search": SFFS("mlxtend"), "cv": FOLDS, "n_features_to_select": size}
    for label, model in MODELS.items():
        peer = partial(mlxtend(model, size, floating=True, scoring="accuracy").fit, X, y)
        compare(f"SFFS to {size}, {label}", fit(X, y, model, **options), {"mlxtend": peer})


@case("selection.WrapperSelector", "selection.SFFS", "selection.ScoredSubset")
def floating():
    """Floating selection on wdbc

    Both sides have the same scikit-learn estimator, five folds and floating rule.
    """
    floating_on_wdbc(10)


@case("selection.SFFS", slow=True)
def floating_all_sizes():
    """The same through all sizes"""
    floating_on_wdbc(30)


@case(
    "selection.Bagged", "selection.TFS", "selection.SFFS", "selection.SFBS",
    "selection.Forward", "selection.Backward", "selection.PlusMinus", "selection.BestFirst",
    "selection.Genetic", "selection.Tabu", "selection.Swap",
)  # fmt: skip
def every_search():
    """Every search

    With 5-fold LDA. The baseline scores as many subsets, scaled from one of five columns.
    """
    for X, y in clusters(260, 45), clusters(1500, 60):
        one = refitting(1, LDA, X, y, 5)
        for name in SEARCHES:
            search = Genetic(generations=4) if name == "genetic" else name
            ours = fit(X, y, "lda", search=search, cv=FOLDS)
            peers = {"cross_val_score": Measured(one * ours(2).n_evaluations_)}
            compare(f"{name}, {shape(X)}", ours, peers)


@case("selection.TFS", "selection.Tabu")
def small_steps():
    """Searches of many small steps

    Under leave-one-out. The baseline scores as many subsets on only five folds.
    """
    for estimator, search, size in [
        ("qda", "tfs", (2000, 30)),
        ("1nn", "tfs", (230, 50)),
        ("1nn", "tabu", (400, 24)),
    ]:
        X, y = clusters(*size)
        ours = fit(X, y, estimator, search=search)
        peer = refitting(ours(2).n_evaluations_, MODELS[estimator], X, y, 5)
        compare(f"{search}, {estimator}, {shape(X)}", ours, {"cross_val_score": peer})


def with_strings(X):
    """A frame in which every third column is words and every seventh cell is missing."""
    frame = pd.DataFrame(X).add_prefix("x")
    for name in frame.columns[::3]:
        frame[name] = pd.qcut(frame[name], 5, list("abcde")).astype(str)
    return frame.mask(np.arange(X.size).reshape(X.shape) % 7 == 0)


@case("selection.WrapperSelector", "selection.Bagged")
def default():
    """The default

    It runs 50 searches with each of three classifiers. The baseline is one 5-fold forward selection
    with LDA or least squares, on plain numbers and to eight columns, scaled from one subset.
    """
    X, y = clusters(400, 24)
    for label, given, numbers, target in [
        ("", X, X, y),
        (", strings and gaps", with_strings(X), X, y),
        (", float32, Fortran", np.asfortranarray(X, np.float32), X, y),
        *((label, X, X, y) for label, (X, y) in other_tables()),
    ]:
        model = LinearRegression() if target.dtype == float else LDA
        peer = refitting(8 * given.shape[1] - 28, model, numbers, target, 4)
        compare(shape(given) + label, fit(given, target), {"scikit-learn": peer})


def other_tables():
    yield ", 20 classes", clusters(600, 30, 20)
    yield ", regression", make_regression(5000, 60, noise=50, random_state=1)
    yield "", clusters(30_000, 40)
    yield "", planted(90, 12_000, 6, 1.6, seed=3)[:2]
    yield ", sparse", words(800, 12_000)


@case("selection.WrapperSelector")
def lookalikes():
    """scikit-learn estimators that the core evaluates

    Forward selection of two columns from a DataFrame.
    """
    classes = clusters(350, 12)
    numbers = make_regression(900, 12, noise=30, random_state=2)
    for model, (X, y), cv in [
        (KNeighborsClassifier(), classes, FOLDS),
        (LinearRegression(), numbers, KFold(5)),
        (Ridge(), numbers, KFold(5)),
    ]:
        X = pd.DataFrame(X).add_prefix("x")
        ours = fit(X, y, model, n_features_to_select=2, cv=cv)
        compare(f"{type(model).__name__}, {shape(X)}", ours, forward_peers(X, y, model, 2, cv))


def bare_fits(model, X, y, first):
    """The fits and predictions of a forward selection of two columns, on arrays cut beforehand."""
    X, y = np.asarray(X), np.unique(y, return_inverse=True)[1]
    others = np.delete(np.arange(X.shape[1]), first)
    subsets = [[first], *others[:, None], *([first, other] for other in others)]
    parts = [(X[a][:, s], y[a], X[b][:, s]) for s in subsets for a, b in FOLDS.split(X, y)]
    model = clone(model)
    return lambda: [model.fit(train, labels).predict(test) for train, labels, test in parts]


@case("selection.WrapperSelector")
def other_estimators():
    """Other estimators

    Forward selection of two columns, in which all sides make the same fits.
    """
    small, large = clusters(450, 10), clusters(8000, 9)
    named = pd.DataFrame(small[0]).add_prefix("x"), np.array(["no", "yes"], object)[small[1]]
    tree = DecisionTreeClassifier(max_depth=6, random_state=0)
    for label, model, (X, y) in [
        ("logistic regression", LogisticRegression(), small),
        ("logistic regression", LogisticRegression(), large),
        ("logistic regression, DataFrame", LogisticRegression(), named),
        ("tree", tree, small),
        ("forest of 2 trees", RandomForestClassifier(2, random_state=0), clusters(300, 9)),
    ]:
        ours = fit(X, y, model, n_features_to_select=2, cv=FOLDS)
        floor = "fitting and predicting", bare_fits(model, X, y, ours(1).history_["feature"][0])
        peers = forward_peers(X, y, model, 2)
        compare(
            f"{label}, {shape(X)}",
            ours,
            peers,
            threads=False,
            floor=None if model is tree else floor,
        )


@case("selection.WrapperSelector", header=("case", "spinsift", "mlxtend", "ratio"))
def two_workers():
    """Other estimators on two joblib workers

    SFFS to four of 16 columns, with the workers already started.
    """
    X, y = clusters(450, 16)
    fit(X[:, :4], y, LogisticRegression(), n_features_to_select=1)(2)
    for model in LogisticRegression(), DecisionTreeClassifier(random_state=0):
        selecting = fit(X, y, model, search=SFFS("mlxtend"), n_features_to_select=4, cv=FOLDS)
        ours = seconds(partial(selecting, 2))
        theirs = seconds(partial(mlxtend(model, 4, floating=True, n_jobs=2).fit, X, y))
        row(type(model).__name__, duration(ours), duration(theirs), ratio(theirs / ours))
    get_reusable_executor(reuse=True).shutdown()  # idle workers would keep this process alive


@case("selection.assess", "selection.Assessment")
def nested():
    """assess

    The baseline cross-validates a pipeline, and LDA on all columns. Where the pipeline searches,
    its time is scaled from one subset.
    """
    for X, y in clusters(400, 24), clusters(30_000, 60):
        ours = partial(assess, WrapperSelector(LDA, n_features_to_select=4, cv=FOLDS), X, y)
        train = len(y) * 4 // 5
        peer = refitting(5 * (4 * X.shape[1] - 6), LDA, X[:train], y[:train], 2)
        name = f"forward to 4, {shape(X)}"
        compare(name, lambda n_jobs, ours=ours: ours(n_jobs=n_jobs), {"scikit-learn": peer})
    X, y = clusters(2000, 300)
    theirs = make_pipeline(StandardScaler(), SelectKBest(), LDA)
    ours = make_pipeline(StandardScaler(), MRMRSelector(10), "passthrough")
    compare(
        f"a scaler and a filter, {shape(X)}",
        lambda n_jobs: assess(ours, X, y, estimator="lda", n_jobs=n_jobs),
        {"scikit-learn": lambda: [cross_val_score(model, X, y) for model in (theirs, LDA)]},
    )


@case("selection.WrapperSelector")
def transform():
    """transform

    Ten columns are kept.
    """
    small, tall = clusters(300, 40), clusters(100_000, 60)
    for label, (X, y), convert in [
        ("", small, np.asarray),
        ("", tall, np.asarray),
        (", DataFrame", small, lambda X: pd.DataFrame(X).add_prefix("x")),
        (", DataFrame", tall, lambda X: pd.DataFrame(X).add_prefix("x")),
        (", sparse", words(20_000, 600), sparse.csr_array),
    ]:
        X = convert(X)
        ours = WrapperSelector("lda", search="forward", n_features_to_select=10).fit(X, y)
        theirs = SelectKBest(lambda X, y, ours=ours: ours.support_ * 1.0).fit(X, y)
        if isinstance(X, pd.DataFrame):
            theirs.set_output(transform="pandas")
        columns = ours.get_support(indices=True)
        slicing = "SciPy's slicing", lambda X=X, columns=columns: X[:, columns]
        compare(
            shape(X) + label,
            lambda _, ours=ours, X=X: ours.transform(X),
            {"scikit-learn": partial(theirs.transform, X)},
            threads=False,
            floor=slicing if sparse.issparse(X) else None,
        )


def rendered(draw):
    figure = Figure(layout="constrained")
    draw(ax=figure.subplots())
    figure.savefig(io.BytesIO(), format="png")


@case("plot.score_by_size", "plot.search_trace", "plot.selection_frequency")
def plots():
    """Plots

    Drawn and saved as PNG. The baseline draws the same marks from ready arrays.
    """
    X, y = clusters(260, 45)
    selector = WrapperSelector("lda", search="tfs").fit(X, y)
    result = assess(WrapperSelector("lda"), X, y)
    history, scores = selector.history_, [best.score for best in selector.best_by_size_.values()]
    shown = result.frequency[result.frequency > 0].nlargest(30)

    def trace(ax):
        ax.plot(history["score"], label="score")
        ax.figure.colorbar(ax.scatter(history.index, history["score"], 8, history["size"]))
        ax.step(history.index, history["score"].cummax())
        ax.legend(loc="lower right")

    for function, argument, plain in [
        (plot.score_by_size, selector, lambda ax: ax.plot(scores, marker=".")),
        (plot.search_trace, selector, trace),
        (plot.selection_frequency, result, lambda ax: ax.barh(shown.index.astype(str), shown)),
    ]:
        ours, theirs = partial(rendered, partial(function, argument)), partial(rendered, plain)
        peers, floor = {"matplotlib": theirs}, ("matplotlib", theirs)
        compare(function.__name__, lambda _, ours=ours: ours(), peers, threads=False, floor=floor)


SCRIPT = """
import sys, pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA
from sklearn.feature_selection import SequentialFeatureSelector as Forward
X = pd.read_csv(sys.argv[1]); y = X.pop("diagnosis")
print(Forward(LDA(), n_features_to_select=int(sys.argv[2])).fit(X, y).get_feature_names_out())
"""
IMPORTS = "import gc, os; gc.disable(); import pandas, sklearn.feature_selection; os._exit(0)"


@case("spinsift select")
def select():
    """The command

    The script selects forwards with 5-fold LDA. The defaults also assess their choice.
    """
    forward = "--search", "forward", "--estimator", "lda", "--cv", 5, "--no-assess", "-k"
    X, y = clusters(15_000, 40)
    with tempfile.TemporaryDirectory() as folder:
        small, large = ROOT / "examples" / "breast_cancer.csv", Path(folder, "table.csv")
        pd.DataFrame(X.round(4)).add_prefix("x").assign(diagnosis=y).to_csv(large, index=False)
        script = partial(command, sys.executable, "-c", SCRIPT)
        on_small = Measured(seconds(partial(script, small, 10)))
        floor = "importing scikit-learn and pandas", partial(command, sys.executable, "-c", IMPORTS)
        for name, path, options, peer in [
            ("forward to 10, wdbc", small, (*forward, 10), on_small),
            ("the defaults, wdbc", small, (), on_small),
            (f"forward to 4, {shape(X)}", large, (*forward, 4), partial(script, large, 4)),
        ]:
            ours = partial(command, SPINSIFT, "select", path, "-t", "diagnosis", *options, "-j")
            peers = {"a scikit-learn script": peer}
            compare(name, ours, peers, threads=False, floor=None if options else floor)
