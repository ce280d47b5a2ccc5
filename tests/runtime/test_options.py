"""The options that every call shares."""

import numpy as np
import pytest

import spinsift
from spinsift.halftone import sample_q_ising
from tests.runtime.calls import CALLS
from tests.support import assert_same_everywhere


@pytest.mark.parametrize("name", CALLS)
def test_threads_and_simd_level_change_no_bit(name):
    call = CALLS[name](1)
    assert_same_everywhere(lambda n_jobs: call(n_jobs=n_jobs))


@pytest.mark.parametrize("name", CALLS)
def test_progress_is_reported_and_silent_off_a_terminal(name, capfd):
    call, reports = CALLS[name](1), []
    call(progress=lambda done, total: reports.append((done, total)))
    assert reports
    assert all(total == 0 or done <= total for done, total in reports)
    call(progress=True)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"n_jobs": 0}, ValueError),
        ({"n_jobs": 1.5}, TypeError),
        ({"random_state": -1}, ValueError),
        ({"random_state": "seed"}, TypeError),
        ({"progress": "yes"}, TypeError),
    ],
)
def test_a_bad_option_is_named(options, error):
    with pytest.raises(error, match=next(iter(options))):
        sample_q_ising((4, 4), **options)


def test_seeds():
    def sample(**options):
        return sample_q_ising((16, 16), sweeps=2, **options).tobytes()

    assert sample() == sample(random_state=0) != sample(random_state=1)
    assert sample(random_state=None) != sample(random_state=None)
    for generator in np.random.default_rng, np.random.RandomState:
        assert sample(random_state=generator(5)) == sample(random_state=generator(5)) != sample()


def test_the_simd_level_can_be_capped(monkeypatch):
    monkeypatch.setenv("SPINSIFT_SIMD", "baseline")
    assert spinsift.simd_level() == "baseline"
    monkeypatch.setenv("SPINSIFT_SIMD", "avx2")
    assert spinsift.simd_level() != "avx512"
    monkeypatch.setenv("SPINSIFT_SIMD", "mmx")
    with pytest.raises(ValueError, match="SPINSIFT_SIMD"):
        sample_q_ising((4, 4))
