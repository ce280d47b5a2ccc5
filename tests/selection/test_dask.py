"""A Dask cluster of worker processes on this machine."""

import os

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from sklearn.datasets import load_wine
from sklearn.naive_bayes import GaussianNB

from spinsift.selection import WrapperSelector, assess

X, Y = load_wine(return_X_y=True, as_frame=True)
X = X.iloc[:, :6]


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


def logged_table(log):
    """X as a frame that writes the process id to ``log`` whenever it is unpickled."""

    def arrive(frame):
        with log.open("a") as file:
            print(os.getpid(), file=file)
        return frame

    class Logged(pd.DataFrame):
        def __reduce_ex__(self, protocol):
            return arrive, (pd.DataFrame(self),)

    return Logged(X)


def test_a_search_gives_the_same_result_and_sends_the_data_once(cluster, tmp_path):
    def scorer(model, X, y):
        (tmp_path / f"{os.getpid()}.worked").touch()
        return model.score(X, y)

    selector = WrapperSelector(GaussianNB(), search="sffs", scoring=scorer, cv=2)
    with joblib.parallel_config(backend="dask"):
        spread = selector.fit(logged_table(tmp_path / "arrivals"), Y).history_
    workers = sorted(str(pid) for pid in cluster.run(os.getpid).values())
    assert sorted((tmp_path / "arrivals").read_text().split()) == workers
    assert sorted(path.stem for path in tmp_path.glob("*.worked")) == workers
    pd.testing.assert_frame_equal(spread, selector.fit(X, Y).history_)
    plugins = cluster.run(lambda dask_worker: list(dask_worker.plugins))
    assert "spinsift" not in str(plugins)


def test_the_folds_of_assess_are_spread(cluster, tmp_path):
    with joblib.parallel_config(backend="dask"):
        spread = assess(WrapperSelector(), logged_table(tmp_path / "arrivals"), Y)
    assert len((tmp_path / "arrivals").read_text().split()) == 2
    alone = assess(WrapperSelector(), X, Y)
    np.testing.assert_equal((spread.scores, spread.supports), (alone.scores, alone.supports))


def test_an_exception_on_a_worker_comes_out_as_itself(cluster):
    with joblib.parallel_config(backend="dask"), pytest.raises(ZeroDivisionError):
        WrapperSelector(GaussianNB(), scoring=lambda model, X, y: 1 / 0).fit(X, Y)


def test_a_worker_killed_midway_changes_nothing(cluster, tmp_path):
    def scorer(model, X, y):
        if X.shape[1] == 3:
            try:
                (tmp_path / "killed").touch(exist_ok=False)
                os._exit(1)
            except FileExistsError:
                pass
        return model.score(X, y)

    selector = WrapperSelector(GaussianNB(), search="sffs", scoring=scorer, cv=2)
    with joblib.parallel_config(backend="dask"):
        survived = selector.fit(X, Y).history_
    assert (tmp_path / "killed").exists()
    pd.testing.assert_frame_equal(survived, selector.fit(X, Y).history_)
