"""Helpers that the tests of every job use."""

import os
from unittest import mock

import numpy as np


def assert_same_everywhere(call):
    """Assert that ``call(n_jobs)`` gives the same bits at every thread count and SIMD level."""
    expected = call(1)
    for level, n_jobs in [("baseline", 1), ("avx2", 2), ("avx512", 3)]:
        with mock.patch.dict(os.environ, SPINSIFT_SIMD=level):
            np.testing.assert_equal(call(n_jobs), expected, err_msg=f"{level}, {n_jobs} threads")
