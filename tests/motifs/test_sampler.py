import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from spinsift.io import read_fasta
from spinsift.motifs import chaotic_sampler, cv, lv
from tests.motifs.planting import DNA, PROTEIN, plant, random_texts, starts
from tests.reference import motifs as reference
from tests.support import assert_same_everywhere

pytestmark = pytest.mark.filterwarnings("ignore:skipped")


@st.composite
def small_sets(draw):
    letters, width = draw(st.sampled_from([DNA, PROTEIN])), draw(st.integers(1, 6))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    lengths = draw(st.lists(st.integers(width, 75), min_size=1, max_size=4))
    return [random_texts(rng, 1, length, letters)[0] for length in lengths], width, letters


dynamics = st.fixed_dictionaries(
    {
        "beta": st.floats(0.5, 8),
        "theta": st.floats(-0.1, 1),
        "alpha": st.floats(0, 0.5),
        "decay": st.floats(0, 0.9),
        "epsilon": st.floats(0.1, 0.5),
    }
)


@given(small_sets(), dynamics, st.integers(0, 99))
def test_spikes_and_best_state_follow_the_papers_equations(problem, parameters, seed):
    """Scores are rounded, so the two may part once two neurons are too close to call."""
    texts, width, letters = problem
    sweeps, tolerance = 4, 0.02
    shared = {"alphabet": letters, "restarts": 1, "shift_phase": False, "random_state": seed}
    start = chaotic_sampler(texts, width, theta=-1e6, **shared).positions
    run = chaotic_sampler(texts, width, sweeps=sweeps, record_spikes=True, **shared, **parameters)
    background = reference.letter_frequencies(texts, letters)

    def entropy(positions):
        sites = [text[at : at + width] for text, at in zip(texts, positions, strict=True)]
        return reference.relative_entropy(sites, background)

    assert run.score == pytest.approx(entropy(run.positions))
    turns = reference.sampler_turns(texts, width, letters, start, **parameters)
    visited = [entropy(start)]
    for turn, (index, states, positions) in zip(range(sweeps * len(texts)), turns, strict=False):
        states = np.array(states)
        clear = np.abs(states) > tolerance
        spikes = run.spike_train(index)[turn // len(texts)]
        np.testing.assert_array_equal(spikes[clear], states[clear] > 0)
        if np.sum(np.append(states, 0) > max(states.max(), 0) - tolerance) > 1:
            assert run.score >= max(visited) - 0.01
            return
        visited.append(entropy(positions))
    assert run.score == pytest.approx(max(visited), abs=0.01)


def test_a_lone_neuron_fires_as_the_reference_does_with_the_papers_steepness():
    parameters = {"beta": 1, "theta": 0.3, "alpha": 0.25, "decay": 0.8, "epsilon": 0.01}
    run = chaotic_sampler(["ACG"], 3, sweeps=25, record_spikes=True, **parameters)
    turns = reference.sampler_turns(["ACG"], 3, DNA, [0], **parameters)
    expected = [next(turns)[1][0] > 0 for _ in range(25)]
    assert 3 < sum(expected) < 22
    assert run.spike_train(0)[:, 0].tolist() == expected


@given(small_sets())
def test_statistics_are_those_of_the_spike_trains(problem):
    texts, width, letters = problem
    run = chaotic_sampler(texts, width, alphabet=letters, sweeps=40, record_spikes=True)
    for neuron, train in enumerate(run.spike_train(-1).T):
        intervals = np.diff(np.flatnonzero(train)).tolist()
        has_two = len(intervals) > 1
        expected = [reference.cv(intervals), reference.lv(intervals)] if has_two else [np.nan] * 2
        measured = [run.cv[-1][neuron], run.lv[-1][neuron], run.firing_rate[-1][neuron]]
        np.testing.assert_allclose(measured, [*expected, train.mean()], atol=1e-12)


@given(st.lists(st.floats(1e-3, 1e3), min_size=2, max_size=40), st.sampled_from([1e-300, 1, 1e300]))
def test_cv_and_lv_match_the_reference_at_any_scale(intervals, scale):
    strided = np.repeat(intervals, 2)[::2] if scale == 1 else np.multiply(intervals, scale)
    assert cv(strided) == pytest.approx(reference.cv(intervals), abs=1e-9)
    assert lv(strided) == pytest.approx(reference.lv(intervals), abs=1e-9)


@pytest.mark.parametrize("measure", [cv, lv])
def test_cv_and_lv_are_1_for_poisson_and_refuse_what_is_no_interval(measure):
    assert measure(np.random.default_rng(0).exponential(size=10**5)) == pytest.approx(1, abs=0.02)
    assert np.isnan([measure([]), measure([2])]).all()
    for bad in ([1, 0], [1, -1], [1, np.nan], [np.inf, 1], [[1, 2]], 3):
        with pytest.raises(ValueError, match="intervals"):
            measure(bad)
    with pytest.raises(TypeError, match="intervals"):
        measure(["soon"])


@pytest.mark.parametrize("seed", range(4))
def test_a_strong_motif_ends_in_phase_and_its_sites_are_called(seed):
    rng = np.random.default_rng(seed)
    texts = random_texts(rng, 15, 120, PROTEIN)
    sites = plant(rng, texts, "WKDLGHECMFYP", rate=0.1, letters=PROTEIN)
    run = chaotic_sampler(texts, 12, sweeps=300, restarts=2, record_spikes=True, random_state=seed)
    assert set(enumerate(run.positions)) == sites == starts(run.motif.sites)
    called = run.spike_sites()
    assert called["sequence"].tolist() == list(range(15))
    assert np.abs(called["start"] - run.positions).max() <= 6


def test_the_surrogate_sites_are_found_and_fire_in_bursts(data):
    path = data / "sequences" / "hth_surrogate.fa"
    true = np.array([int(line.split()[1]) - 1 for line in path.open() if line.startswith(">")])
    run = chaotic_sampler(read_fasta(path), 18, record_spikes=True)
    assert np.sum(run.positions == true) >= 28
    is_site = np.concatenate([np.arange(len(a)) == at for a, at in zip(run.cv, true, strict=True)])
    assert roc_auc_score(is_site, np.concatenate(run.cv)) > 0.9
    assert roc_auc_score(is_site, -np.concatenate(run.lv)) > 0.95
    called = run.spike_sites()
    right = np.abs(called["start"] - true[called["sequence"]]) <= 9
    assert min(right.mean(), right.sum() / 30) >= 0.8
    assert len(run.spike_sites(threshold=0.1)) > len(called) > len(run.spike_sites(threshold=1))


def test_skipped_sequences_keep_their_place_and_unknown_letters_never_fire():
    texts = ["ac", "NNNNNNNNN", "ttg-acgtcaNtt", "GACGTCA", "CCGACGTCACC"]
    with pytest.warns(UserWarning, match="skipped 2 of 5"):
        run = chaotic_sampler(texts, 7, record_spikes=True, sweeps=50)
    assert run.positions.tolist() == [-1, -1, 2, 0, 2]
    assert [len(rates) for rates in run.firing_rate] == [0, 3, 6, 1, 5]
    assert not run.spike_train(2)[:, 3:].any()
    assert pickle.loads(pickle.dumps(run)).spike_sites().equals(run.spike_sites())


@pytest.mark.parametrize("letters", [DNA, PROTEIN])
def test_one_seed_gives_one_result_everywhere(letters):
    texts = random_texts(np.random.default_rng(0), 12, 150, letters + "X")

    def outcome(n_jobs, seed=0):
        run = chaotic_sampler(
            texts, 4, sweeps=150, record_spikes=True, n_jobs=n_jobs, random_state=seed
        )
        return run.positions, run.score, run.cv, run.lv, run.spike_sites()["burstiness"].to_numpy()

    assert_same_everywhere(outcome)
    assert not np.array_equal(outcome(1, seed=1)[2], outcome(1)[2], equal_nan=True)


@given(
    st.lists(st.text("ACGTNW*-a ", max_size=80), max_size=4),
    st.integers(-1, 130),
    st.dictionaries(
        st.sampled_from(["beta", "theta", "alpha", "decay", "epsilon"]),
        st.floats() | st.sampled_from([0, 1, 1e-12, 1e6, -1e6]),
    ),
)
def test_hostile_input_gives_a_result_or_a_value_error(texts, width, parameters):
    try:
        run = chaotic_sampler(
            texts,
            width % 7 if width < 100 else width,
            sweeps=30,
            restarts=2,
            record_spikes=True,
            **parameters,
        )
    except ValueError:
        return
    assert np.isfinite(run.score)
    assert set("".join([*run.motif.sites["text"], *run.spike_sites()["text"]])) <= set(
        run.motif.alphabet
    )


def test_misuse_is_named():
    with pytest.raises(ValueError, match="record_spikes"):
        chaotic_sampler(["ACGT"], 2).spike_sites()
    with pytest.raises(ValueError, match="width=5"):
        chaotic_sampler(["ACGT"], 5)
    with pytest.raises(TypeError, match="width"):
        chaotic_sampler(["ACGT"], 2.0)
    with pytest.raises(MemoryError, match="spike trains"):
        chaotic_sampler(["ACGT" * 10**5], 2, sweeps=10**9, record_spikes=True)
