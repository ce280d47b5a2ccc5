"""Checkpoints, and real processes that are killed or interrupted."""

import json
import shutil
import signal
import subprocess
import sys
import textwrap
import threading
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.naive_bayes import GaussianNB

from spinsift import _core
from spinsift.selection import LDA, Bagged, WrapperSelector
from tests.selection.landscapes import landscape, search

X, Y = load_wine(return_X_y=True)
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

COUNTED_FIT = """
    import json, os, signal, sys
    from sklearn.datasets import load_iris
    from sklearn.naive_bayes import GaussianNB
    from spinsift.selection import WrapperSelector

    def scorer(model, X, y):
        if len(subsets) == int(sys.argv[2]):
            os.kill(os.getpid(), signal.SIGKILL)
        subsets.append(list(X.columns))
        print(json.dumps(subsets[-1]), flush=True)
        return model.score(X, y)

    subsets, split = [], [(range(0, 150, 2), range(1, 150, 2))]
    selector = WrapperSelector(
        GaussianNB(), search="tfs", scoring=scorer, cv=split, checkpoint=sys.argv[1]
    ).fit(*load_iris(return_X_y=True, as_frame=True))
    print(json.dumps([selector.n_evaluations_, selector.history_.to_numpy().tolist()]))
"""

LONG_FIT = """
    import sys
    import numpy as np
    from spinsift.selection import Bagged, Tabu, WrapperSelector

    def announce(done, total):
        if done >= 2:
            print("busy", flush=True)

    X = np.random.default_rng(0).normal(size=(300, 30))
    for search in Tabu(10**9), Bagged(10**5):
        selector = WrapperSelector("1nn", search=search, progress=announce, n_jobs=2)
        try:
            selector.fit(X, X[:, 7] > 0)
        except KeyboardInterrupt:
            print(selector.stop_reason_, selector.support_[7], flush=True)
"""


def python(script, *arguments):
    command = [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def stored_bytes(folder):
    return sum(path.stat().st_size for path in folder.glob("*/*"))


@posix_only
def test_a_killed_run_resumes_without_repeating_evaluations(tmp_path):
    def run(folder, fatal_call):
        with python(COUNTED_FIT, tmp_path / folder, fatal_call) as process:
            return [json.loads(line) for line in process.stdout], process.wait()

    before, status = run("shared", 6)
    assert (len(before), status) == (6, -signal.SIGKILL)
    assert before + run("shared", -1)[0] == run("unbroken", -1)[0]


@posix_only
def test_ctrl_c_leaves_the_best_so_far():
    with python(LONG_FIT) as process:
        try:
            for _ in range(2):
                assert process.stdout.readline() == "busy\n"
                process.send_signal(signal.SIGINT)
                assert next(x for x in process.stdout if x != "busy\n") == "interrupted True\n"
        finally:
            process.kill()


@pytest.mark.parametrize("method", [Bagged(6), "tfs"])
def test_a_native_search_resumes_to_the_same_result(tmp_path, method):
    options = {"search": method, "scoring": "neg_brier_score"}
    unbroken = WrapperSelector(**options, checkpoint=tmp_path / "unbroken").fit(X, Y)
    WrapperSelector(**options, checkpoint=tmp_path / "cut").fit(X, Y)
    for path in (tmp_path / "cut").glob("*/*"):
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 + 7])
    resumed = WrapperSelector(**options, checkpoint=tmp_path / "cut").fit(X, Y)
    for other in resumed, WrapperSelector(**options).fit(X, Y):
        pd.testing.assert_frame_equal(other.history_, unbroken.history_, check_exact=True)
    assert stored_bytes(tmp_path / "cut") < stored_bytes(tmp_path / "unbroken") + 200


def test_a_larger_budget_goes_on_from_a_smaller(tmp_path):
    options = {"search": "sffs", "checkpoint": tmp_path}
    first = search(landscape(0), 6, max_evaluations=9, **options)
    second = search(landscape(0), 6, **options)
    assert first.asked_ + second.asked_ == search(landscape(0), 6, search="sffs").asked_


def test_other_data_estimators_and_scorers_share_a_folder_and_no_scores(tmp_path):
    changed = X.copy()
    changed[0, 0] += 1
    fits = [
        (X, Y, {}),
        (changed, Y, {}),
        (X, np.roll(Y, 30), {}),
        (X, Y, {"random_state": 1}),
        (X, Y, {"estimator": GaussianNB(var_smoothing=1)}),
        (X, Y, {"feature_groups": [[0, 1]]}),
        (X, Y, {"scoring": lambda model, X, y: 1.0}),
        (X, Y, {"scoring": lambda model, X, y: 2.0}),
    ]
    for count, (table, y, options) in enumerate(fits, 1):
        selector = WrapperSelector(GaussianNB(), cv=2, max_evaluations=1, checkpoint=tmp_path)
        for _ in range(2):
            selector.set_params(**options).fit(table, y)
        assert len(list(tmp_path.glob("*/*"))) == count


def test_reading_wild_cells_differently_shares_no_scores(tmp_path):
    wild = X.copy()
    wild[0, 6] = -9999
    for robust in False, True:
        selector = WrapperSelector(LDA(robust=robust), search="forward")
        expected = selector.fit(wild, Y).history_
        assert selector.set_params(checkpoint=tmp_path).fit(wild, Y).history_.equals(expected)
    assert len(list(tmp_path.iterdir())) == 2


def test_a_damaged_score_is_computed_again(tmp_path):
    first = search(landscape(0), 4, checkpoint=tmp_path)
    (path,) = tmp_path.glob("*/*")
    content = bytearray(path.read_bytes())
    content[20 + 23] ^= 0x40
    path.write_bytes(content)
    assert search(landscape(0), 4, checkpoint=tmp_path).asked_ == first.asked_[:1]


def test_another_format_version_is_refused(tmp_path):
    selector = WrapperSelector("lda", search="forward", checkpoint=tmp_path).fit(X, Y)
    (path,) = tmp_path.glob("*/*")
    path.write_bytes(path.read_bytes().replace(b"scores\n\x01", b"scores\n\x02"))
    with pytest.raises(ValueError, match="format version 2"):
        selector.fit(X, Y)


def released_fits(checkpoint):
    """The fits whose scores spinsift 0.1.0 wrote to ``checkpoint-0.1.0``."""
    y = np.arange(40) % 2
    X = np.arange(160).reshape(40, 4) ** 2 % 37 + np.outer(y, [0.0, 30, 0, 12])
    folds = [(np.arange(20), np.arange(20, 40)), (np.arange(20, 40), np.arange(20))]
    fits = {"search": Bagged(2)}, {"estimator": GaussianNB(), "search": "sffs", "cv": folds}
    return [WrapperSelector(**options, checkpoint=checkpoint).fit(X, y) for options in fits]


@pytest.mark.skipif(
    joblib.hash(np.arange(3.0)) != "cd004a8d67479a1e790a82e9109b6551",
    reason="this Python, NumPy or joblib hashes an array differently",
)
def test_a_checkpoint_of_the_first_release_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr("sklearn.__version__", "1.9.1")
    monkeypatch.setattr(_core, "__version__", "9.9.9")
    folder = shutil.copytree(Path(__file__).with_name("checkpoint-0.1.0"), tmp_path / "scores")
    stored = sorted(folder.rglob("*"))
    resumed = released_fits(folder)
    assert sorted(folder.rglob("*")) == stored, "some subset was scored again"
    for old, new in zip(resumed, released_fits(None), strict=True):
        pd.testing.assert_frame_equal(old.history_, new.history_)


def test_a_file_is_no_checkpoint_folder(tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(NotADirectoryError, match="must be a folder"):
        WrapperSelector(checkpoint=tmp_path / "notes").fit(X, Y)


WEIGHT = 1.0


def weighed(score):
    return WEIGHT * score


def test_what_a_scorer_reads_is_part_of_the_key_and_what_it_writes_is_not(tmp_path, monkeypatch):
    costs, log, tally, calls, lock = {"miss": [1.0]}, [], {"calls": 0}, 0, threading.Lock()

    def scorer(model, X, y):
        nonlocal calls
        with lock:
            calls += 1
            tally["calls"] += 1
            log.append(X.shape)
        return weighed(sum(costs["miss"][at] for at in range(1)))

    def fit():
        options = {"scoring": scorer, "cv": 2, "max_evaluations": 1, "checkpoint": tmp_path}
        return WrapperSelector(GaussianNB(), **options).fit(X, Y).search_score_, calls

    assert fit() == fit() == (1, 2)
    costs["miss"][0] = 3.0
    assert fit() == fit() == (3, 4)
    monkeypatch.setitem(globals(), "WEIGHT", 2.0)
    assert fit() == fit() == (6, 6)
