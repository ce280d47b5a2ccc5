import dataclasses
import pickle

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

from spinsift.halftone import edge_statistics, mean_square_error, mpm, sample_q_ising
from tests.reference import ising as reference
from tests.support import assert_same_everywhere

TINY = [
    ((1, 1), 256),
    ((1, 2), 40),
    ((1, 5), 4),
    ((3, 1), 7),
    ((2, 2), 8),
    ((3, 2), 4),
    ((3, 3), 3),
]


def random_bits(shape, seed=0):
    return np.random.default_rng(seed).integers(0, 2, shape)


@given(
    lattice=st.sampled_from(TINY),
    coupling=st.floats(0, 1),
    field=st.floats(0.3, 2),
    temperature=st.sampled_from([1.0, 3.0, 60.0]),
    periodic=st.booleans(),
    seed=st.integers(0, 1000),
)
@example(lattice=((3, 3), 3), coupling=0.5, field=0.5, temperature=1.0, periodic=True, seed=1)
@example(lattice=((2, 2), 8), coupling=0.0, field=0.0, temperature=1.0, periodic=False, seed=1)
def test_moments_match_exact_enumeration(lattice, seed, **model):
    shape, levels = lattice
    bits = random_bits(shape, seed)
    mean, std = reference.exact_moments(bits, levels=levels, **model)
    result = mpm(bits, levels=levels, sweeps=20_000, burn_in=200, random_state=seed, **model)
    tolerance = 0.02 + 0.08 * std.max()
    np.testing.assert_allclose(result.mean, mean, atol=tolerance)
    np.testing.assert_allclose(result.std, std, atol=tolerance)


@pytest.mark.parametrize("periodic", [False, True])
def test_the_prior_has_the_exact_mean_energy(periodic):
    model = {"levels": 3, "coupling": 0.4, "temperature": 1.0, "periodic": periodic}
    states, probabilities = reference.exact_distribution(np.zeros((3, 3)), field=0, **model)
    samples = [sample_q_ising(3, sweeps=30, random_state=seed, **model) for seed in range(1500)]

    def energies(states):
        pairs = reference.bonds((3, 3), periodic)
        return sum((states[:, *a] - states[:, *b]) ** 2 for a, b in pairs)

    found = energies(np.array(samples, dtype=float))
    assert abs(found.mean() - probabilities @ energies(states)) < 4 * found.std() / 1500**0.5


@pytest.mark.parametrize(
    ("shape", "periodic"), [((21, 35), False), ((21, 35), True), ((4, 36), True), ((2, 551), True)]
)
def test_many_levels_give_the_gaussian_mean(shape, periodic):
    bits = (np.indices(shape).sum(axis=0) % 2) ^ (np.random.default_rng(0).random(shape) < 0.1)
    model = {"levels": 256, "coupling": 1.45, "field": 1.0, "periodic": periodic}
    result = mpm(bits, temperature=4.0, sweeps=2000, **model)
    np.testing.assert_allclose(result.mean, reference.gaussian_mean(bits, **model), atol=0.15)
    np.testing.assert_array_equal(result.estimate, np.rint(result.mean))


def test_sums_of_a_long_chain_do_not_overflow():
    result = mpm([[1]], temperature=0.01, sweeps=140_000, burn_in=0)
    assert (result.mean.item(), result.std.item()) == (255, 0)


def test_a_cold_chain_stays_where_it_starts():
    bits = random_bits((8, 8))
    for level in (1, 2):
        start = np.full((8, 8), level)
        result = mpm(bits, levels=4, coupling=5, temperature=1e-300, initial=start)
        np.testing.assert_array_equal(result.estimate, start)


@pytest.mark.parametrize("periodic", [False, True])
def test_same_bits_everywhere(periodic):
    bits = random_bits((301, 555))
    assert_same_everywhere(
        lambda n_jobs: (
            dataclasses.asdict(mpm(bits, sweeps=8, periodic=periodic, n_jobs=n_jobs)),
            sample_q_ising(bits.shape, sweeps=8, periodic=periodic, n_jobs=n_jobs),
        )
    )


def test_seeds_differ():
    assert (sample_q_ising(16, random_state=1) != sample_q_ising(16, random_state=2)).any()


def test_any_two_values_are_a_halftone():
    bits = random_bits((9, 14))
    expected = mpm(bits, sweeps=5).mean
    picture = Image.fromarray(bits.astype(bool))
    for form in (
        bits * 255,
        bits * 2.0 - 1,
        np.asfortranarray(bits),
        bits.tolist(),
        picture,
        picture.convert("P"),
        np.asarray(picture),
    ):
        np.testing.assert_array_equal(mpm(form, sweeps=5).mean, expected)


def test_the_result_pickles():
    result = mpm(random_bits((4, 4)))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(result)).std, result.std)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mpm([[0, 1, 2]]), "not a two-level halftone"),
        (lambda: mpm([[0, np.nan]]), "NaN"),
        (lambda: mpm(np.zeros((0, 3))), "not empty"),
        (lambda: mpm([[0, 1]], levels=257), "levels"),
        (lambda: mpm([[0, 1]], temperature=0), "temperature"),
        (lambda: mpm([[0, 1]], coupling=-1), "coupling"),
        (lambda: mpm([[0, 1]], sweeps=4, burn_in=4), "burn_in"),
        (lambda: mpm([[0, 1]], levels=4, initial=[[0, 4]]), "initial"),
        (lambda: mpm([[0, 1]], initial=[[0], [1]]), "shapes"),
        (lambda: sample_q_ising((2, 3, 4)), "shape"),
        (lambda: sample_q_ising((2**40, 2**40)), "sites"),
        (lambda: mean_square_error([[0]], [[0, 1]], levels=2), "shapes"),
        (lambda: mean_square_error([[0]], [[np.inf]], levels=2), "estimate holds NaN"),
        (lambda: edge_statistics([[0]], [[0]], [[0.5]]), "whole"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@given(
    shape=array_shapes(min_dims=2, max_dims=2, max_side=5),
    levels=st.integers(2, 256),
    coupling=st.floats(0, 1e300),
    field=st.floats(0, 1e300),
    temperature=st.floats(0, 1e300, exclude_min=True),
    periodic=st.booleans(),
)
def test_extreme_parameters_give_levels_in_range(shape, levels, **model):
    result = mpm(random_bits(shape), levels=levels, sweeps=3, **model)
    assert 0 <= result.mean.min() <= result.mean.max() <= levels - 1
    assert np.isfinite(result.std).all()


@given(
    images=arrays(
        np.uint8,
        st.tuples(st.just(3), st.integers(1, 6), st.sampled_from([1, 2, 3, 8, 300])),
        elements=st.sampled_from([0, 1, 255]),
    ),
    periodic=st.booleans(),
)
def test_measures_match_the_equations(images, periodic):
    found = dataclasses.asdict(edge_statistics(*images, periodic=periodic))
    assert found == reference.edge_statistics(*images, periodic)
    expected = np.mean((images[0] / 256 - images[2] / 256) ** 2)
    assert mean_square_error(images[0], images[2], levels=256) == pytest.approx(expected)


@pytest.mark.parametrize("dtype", ["u1", "i2", "i8", "f4", "f8", ">f8"])
def test_the_error_of_any_type_and_layout(dtype):
    original, estimate = np.random.default_rng(0).integers(0, 256, (2, 301, 257), np.uint8)
    expected = np.sum((original - estimate.astype(int)) ** 2) / (original.size * 256**2)
    assert mean_square_error(original, estimate.astype(dtype), levels=256) == expected
    assert mean_square_error(original.T.astype(dtype), estimate.T, levels=256) == expected
