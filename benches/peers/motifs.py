"""The chaotic sampler against a scalar Numba version, and discovery against MEME, STREME and yamtk.

The peers of discovery are programs, timed whole, once each. All look for the first motif only.
"""

import contextlib
import time
import warnings

import numba
import numpy as np

from benches.peers import _motif_finders as finders
from benches.peers import _motif_sets as sets
from benches.peers.harness import (
    SPINSIFT,
    Measured,
    Unavailable,
    case,
    command,
    compare,
    seconds,
)
from spinsift.motifs import chaotic_sampler, cv, discover, lv

warnings.filterwarnings("ignore", "skipped")


@numba.njit(fastmath=True, error_model="numpy")
def scalar_sampler(codes, starts, size, width, sweeps):
    """The paper's sampler with the same one-scan gain, in single precision."""
    count, one, limit = len(starts) - 1, np.float32(1), np.float32(20)
    log_p = np.log2(np.bincount(codes, minlength=size) / len(codes))
    h = np.arange(count + 2) * np.log2(np.maximum(np.arange(count + 2), 1))
    gains = (h[1:] - h[:-1]).reshape(-1, 1) - log_p
    counts, matrix = np.zeros((width, size), np.int64), np.empty((width, size), np.float32)
    matrix[:] = gains[0]

    def add(site, change):
        for k in range(width):
            letter = codes[site + k]
            counts[k, letter] += change
            matrix[k, letter] = gains[counts[k, letter], letter]

    sites = starts[:-1].copy()
    for site in sites:
        add(site, 1)
    refractory, gain = np.ones(len(codes), np.float32), np.float32(1 / width)
    for _ in range(sweeps):
        for i in range(count):
            add(sites[i], -1)
            scores = np.zeros(starts[i + 1] - starts[i] - width + 1, np.float32)
            for k in range(width):
                column, letters = matrix[k], codes[starts[i] + k :]
                for j in range(len(scores)):
                    scores[j] += column[letters[j]]
            current, highest, own = (
                scores[sites[i] - starts[i]],
                np.float32(0),
                refractory[starts[i] :],
            )
            for j in range(len(scores)):
                state = gain * (scores[j] - current) + own[j]
                output = one / (one + np.exp(min(max(np.float32(-100) * state, -limit), limit)))
                own[j] = np.float32(0.8) * own[j] + np.float32(0.2) - output * np.float32(0.25)
                if state > highest:
                    highest, sites[i] = state, starts[i] + j
            add(sites[i], 1)
    return sites


def compare_samplers(name, sequences, letters, width, **options):
    codes = np.array([letters.index(letter) for letter in "".join(sequences)], np.uint8)
    starts = np.cumsum([0, *map(len, sequences)])
    windows = len(codes) - len(sequences) * (width - 1)
    sweeps = max(2, 1_000_000 // windows)
    scalar_sampler(codes, starts, len(letters), width, 1)
    scalar = seconds(lambda: scalar_sampler(codes, starts, len(letters), width, sweeps))
    options = {"restarts": 8, "sweeps": 1000} | options
    compare(
        f"chaotic_sampler, {name}, a neuron update",
        lambda n_jobs: chaotic_sampler(sequences, width, n_jobs=n_jobs, **options),
        {"scalar Numba": Measured(scalar / windows / sweeps)},
        per=windows * options["restarts"] * options["sweeps"],
    )


@case
def sampler():
    rng, protein = np.random.default_rng(1), sets.real("hth_surrogate.fa")
    compare_samplers("hth_surrogate", protein, sets.PROTEIN, 18, restarts=24)
    compare_samplers("with spikes", protein, sets.PROTEIN, 18, record_spikes=True)
    compare_samplers("crp0", sets.real("crp0.fa"), sets.DNA, 22)
    large = sets.peaks("CTCF", 5000, 200, 1, rng).sequences
    compare_samplers("5,000 x 200 DNA", large, sets.DNA, 15, sweeps=50)


@case
def intervals():
    def numpy_lv(values):
        return 3 * np.mean((np.diff(values) / (values[1:] + values[:-1])) ** 2)

    for count in (100, 1_000_000):
        values = np.random.default_rng(0).exponential(size=count)
        for ours, theirs in [(cv, lambda v: v.std(ddof=1) / v.mean()), (lv, numpy_lv)]:
            peers = {"NumPy": lambda f=theirs, v=values: f(v)}
            name = f"{ours.__name__}, {count:,} intervals"
            compare(name, lambda _, f=ours, v=values: f(v), peers, threads=False)


def time_programs(programs, *arguments):
    """The time of one run of each program that is installed."""
    times = {}
    for name, program in programs.items():
        with contextlib.suppress(Unavailable):
            start = time.perf_counter()
            program(*arguments)
            times[name] = Measured(time.perf_counter() - start)
    return times


def compare_small(name, instances):
    """The mean over instances, against MEME with the width given."""
    total = 0.0
    for instance in instances:
        with finders.fasta_file(instance.sequences) as path:
            total += sum(time_programs({"MEME": finders.meme_on}, path, instance).values())

    def ours(n_jobs):
        for instance in instances:
            discover(instance.sequences, max_motifs=1, n_jobs=n_jobs, **instance.options)

    peers = {"MEME": Measured(total / len(instances))} if total else {}
    compare(f"discover, {name}", ours, peers, per=len(instances))


@case
def small():
    rngs = [np.random.default_rng(seed) for seed in range(70_000, 70_020)]
    crp = sets.annotated("crp0.fa", 22, width=22, site_model="oops", strands="forward")
    compare_small("crp0", [crp])
    compare_small("(15,4)", [sets.fifteen_four(rng) for rng in rngs])
    compare_small("weak protein", [sets.weak_protein(rng) for rng in rngs])
    compare_small("50 x 200", [sets.peaks("CTCF", 50, 200, 0.5, rng) for rng in rngs[:3]])


def compare_large(name, sequences, programs):
    """The call, and the whole command from start-up to its printed result."""
    with finders.fasta_file(sequences) as path:
        peers = time_programs(programs, path)
        compare(f"discover, {name}", lambda n: discover(sequences, max_motifs=1, n_jobs=n), peers)
        words = [SPINSIFT, "motifs", path, "--max-motifs", 1, "--jobs"]
        compare(f"spinsift motifs, {name}", lambda n: command(*words, n), peers)


@case
def planted():
    for name, make in sets.LARGE_PLANTED.items():
        sequences = make(np.random.default_rng(70_000)).sequences
        compare_large(name, sequences, {"STREME": finders.streme, "yamtk": finders.yamtk})


@case
def chip():
    for factor, sequences in sets.chip_sets():
        # yamtk takes over 25 s on the KLF1 peaks.
        programs = {"STREME": finders.streme} | (
            {} if factor == "KLF1" else {"yamtk": finders.yamtk}
        )
        compare_large(f"{factor} peaks", sequences, programs)


@case
def side_paths():
    """Three motifs of protein families, and a set with no motif, all with defaults."""
    null = sets.as_text(np.random.default_rng(0).integers(4, size=(100, 200)), sets.DNA)
    for name, sequences in [
        ("adh", sets.real("adh.fa")),
        ("lipocalin", sets.real("lipocalin.fa")),
        ("100 x 200, no motif", null),
    ]:
        options = {"protein": sequences is not null, "motifs": 1 if sequences is null else 3}
        programs = {
            "MEME": lambda path, options=options: finders.meme(path, None, **options),
            "STREME": lambda path, options=options: finders.streme(path, **options),
        }
        with finders.fasta_file(sequences) as path:
            peers = time_programs(programs, path)
        compare(f"discover, {name}", lambda n, s=sequences: discover(s, n_jobs=n), peers)


@case
def growth():
    for count in (10_000, 100_000):
        sequences = sets.peaks("CTCF", count, 200, 0.5, np.random.default_rng(70_000)).sequences
        for name, call in {
            "discover": lambda n, s=sequences: discover(s, max_motifs=1, n_jobs=n),
            "chaotic_sampler, 10 sweeps": lambda n, s=sequences: chaotic_sampler(
                s, 15, sweeps=10, restarts=2, n_jobs=n
            ),
        }.items():
            compare(f"{name}, {count:,} x 200", call, {})
