"""Ctrl-C, fork, threads and lack of memory, on real processes."""

import os
import signal
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest

from tests.runtime.calls import CALLS, table

ROOT = Path(__file__).parents[2]
PATIENCE = 300

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def start(script, **options):
    options = {"stdout": subprocess.PIPE, "text": True} | options
    return subprocess.Popen([sys.executable, "-uc", textwrap.dedent(script)], cwd=ROOT, **options)


def printed_by(script):
    with start(script) as process:
        try:
            output = process.communicate(timeout=PATIENCE)[0]
        finally:
            process.kill()
    assert process.returncode == 0
    return output.splitlines()


@on_linux
def test_ctrl_c_stops_every_call_and_the_next_one_works():
    lines = printed_by("""
        import os, signal, threading
        from tests.runtime.calls import CALLS

        for name, prepare in CALLS.items():
            call = prepare(100)
            for n_jobs in (1, 2):
                timer = threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT))
                timer.start()
                try:
                    while True:
                        call(n_jobs=n_jobs)
                except KeyboardInterrupt:
                    prepare(1)(n_jobs=n_jobs)
                    print(name)
                timer.join()
    """)
    assert lines == [name for name in CALLS for _ in range(2)]


@pytest.mark.parametrize("name", ["tfs", "chaotic_sampler", "mpm", "posterior"])
def test_a_call_stops_midway_and_other_threads_run_meanwhile(name):
    """The progress function is called from inside the core, so its exception is a stop request."""
    call, reports, other_ran = CALLS[name](100), [], threading.Event()

    def report(done, total):
        reports.append((done, total))
        if len(reports) == 1:
            threading.Timer(0.01, other_ran.set).start()
        if other_ran.is_set():
            raise LookupError("stop")

    with pytest.raises(LookupError, match="stop"):
        call(n_jobs=2, progress=report)
    done, total = reports[-1]
    assert total == 0 or done < total


@on_linux
def test_select_prints_the_best_so_far_on_ctrl_c_and_a_bar_before(tmp_path):
    X, y = table(3000, 150)
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(tmp_path / "in.csv", index=False)
    words = f"select {tmp_path}/in.csv -t y --search tfs --estimator 1nn -o {tmp_path}/out.csv"
    terminal, far_end = os.openpty()
    command = [sys.executable, "-m", "spinsift", *words.split()]
    pipes = {"stdout": subprocess.PIPE, "stderr": far_end, "env": os.environ | {"TERM": "xterm"}}
    with subprocess.Popen(command, text=True, **pipes) as process:
        os.close(far_end)
        shown = b""
        while shown.count(b"Selecting") < 20:
            shown += os.read(terminal, 4096)
        process.send_signal(signal.SIGINT)
        output = process.communicate(timeout=PATIENCE)[0]
    os.close(terminal)
    assert process.returncode == 130
    assert "Chose" in output
    assert "accuracy" not in output
    assert not (tmp_path / "out.csv").exists()


@on_linux
def test_calls_work_after_fork():
    lines = printed_by("""
        import os
        import numpy as np
        from tests.runtime.calls import CALLS

        calls = [prepare(1) for prepare in CALLS.values()]
        before = [call(n_jobs=2) for call in calls]
        if os.fork() == 0:
            np.testing.assert_equal([call(n_jobs=2) for call in calls], before)
            print("same")
            os._exit(0)
        print(os.wait()[1])
    """)
    assert lines == ["same", "0"]


def test_calls_work_from_several_threads_at_once():
    calls = [prepare(1) for prepare in CALLS.values()]
    expected = [call(n_jobs=1) for call in calls]
    twice = [call for call in calls for _ in range(2)]
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda call: call(n_jobs=2), twice))
    np.testing.assert_equal(results[::2], expected)
    np.testing.assert_equal(results[1::2], expected)


def threads_started(**options):
    """How many threads this process gains in the middle of a long call."""
    call = CALLS["mpm"](100)
    before = set(os.listdir("/proc/self/task"))  # noqa: PTH208

    def report(done, total):
        raise StopIteration(len(set(os.listdir("/proc/self/task")) - before))  # noqa: PTH208

    with pytest.raises(StopIteration) as stopped:
        call(progress=report, **options)
    return stopped.value.value


@on_linux
def test_joblib_workers_keep_to_their_share_of_the_cores():
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        jobs = [joblib.delayed(threads_started)(n_jobs=n_jobs) for n_jobs in (None, 3)]
        assert joblib.Parallel(2)(jobs) == [0, 3]


def test_grid_search_on_processes_matches_one_process():
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline

    from spinsift.selection import WrapperSelector

    model = make_pipeline(WrapperSelector("lda"), LogisticRegression())
    grid = {"wrapperselector__n_features_to_select": [1, 3]}
    one, two = (GridSearchCV(model, grid, cv=2, n_jobs=n).fit(*table(200, 8)) for n in (1, 2))
    np.testing.assert_equal(*(search.cv_results_["mean_test_score"] for search in (one, two)))
    assert two.best_params_ == {"wrapperselector__n_features_to_select": 3}


@on_linux
def test_too_little_memory_is_an_error_and_not_an_abort():
    lines = printed_by("""
        import re, resource
        from tests.runtime.calls import CALLS

        def stop(done, total):
            raise TimeoutError

        for name, prepare in CALLS.items():
            prepare(1)(n_jobs=1)
            call = prepare(100)
            for spare in (4, 70, 100):
                used = int(re.search(r"VmSize:\\s*(\\d+)", open("/proc/self/status").read())[1])
                resource.setrlimit(resource.RLIMIT_AS, (1024 * used + (spare << 20), -1))
                try:
                    call(n_jobs=2, progress=stop)
                    print(name, "done")
                except (MemoryError, TimeoutError) as error:
                    print(name, "refused" if isinstance(error, MemoryError) else "running")
                resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
    """)
    assert len(lines) == 3 * len(CALLS)
    assert any(line.endswith("refused") for line in lines)


@on_linux
def test_a_limit_with_room_for_the_stacks_of_threads_alone_is_no_abort():
    lines = printed_by("""
        import os, resource
        from spinsift.motifs import chaotic_sampler, discover
        from tests.motifs.planting import np, random_texts

        texts = random_texts(np.random.default_rng(0), 1000, 200)
        calls = [
            lambda: discover(["".join(texts)], max_motifs=1, site_model="anr", n_jobs=2),
            lambda: chaotic_sampler(texts, 12, sweeps=30, record_spikes=True, n_jobs=2),
        ]
        for call in calls:
            for spare in range(68, 75):
                if not (child := os.fork()):
                    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
                    resource.setrlimit(resource.RLIMIT_AS, (used + (spare << 20), -1))
                    try:
                        call()
                    except MemoryError:
                        pass
                    os._exit(0)
                print(os.waitpid(child, 0)[1], flush=True)
    """)
    assert lines == ["0"] * 14
