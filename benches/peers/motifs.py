"""Discovery against MEME, STREME and yamtk, and the chaotic sampler against scalar Numba."""

import contextlib
import sys
import time
import warnings

import numba
import numpy as np

from benches.peers import _motif_finders as finders
from benches.peers import _motif_sets as sets
from benches.peers._motif_sets import DNA, PROTEIN, RNA
from benches.peers.harness import (
    SPINSIFT,
    Measured,
    Unavailable,
    case,
    command,
    compare,
    one_core,
    seconds,
)
from spinsift.motifs import chaotic_sampler, cv, discover, lv

warnings.filterwarnings("ignore", "skipped")

EVERY_PEER, FAST_PEERS = ("MEME", "STREME", "yamtk"), ("STREME", "yamtk")


def time_programs(names, path, options):
    """The time of each program that can do this: one run, or the best of three short ones."""
    times = {}
    for name in names:
        runs = []
        with contextlib.suppress(Unavailable), one_core():
            while len(runs) < 3 and sum(runs) < 0.2:
                start = time.perf_counter()
                finders.PROGRAMS[name](path, **options)
                runs.append(time.perf_counter() - start)
            times[name] = Measured(min(runs))
    return times


def compare_discovery(name, sequences, peers, control=None, **options):
    options = {"max_motifs": 1} | options
    with finders.fasta_file(sequences) as path, finders.fasta_file(control or []) as control_path:
        times = time_programs(peers, path, options | ({"control": control_path} if control else {}))
    compare(name, lambda n: discover(sequences, control=control, n_jobs=n, **options), times)


def compare_means(name, instances):
    """The mean over planted sets, against MEME with the width given."""
    times = []
    for instance in instances:
        with finders.fasta_file(instance.sequences) as path:
            options = {"width": instance.width} | instance.options
            times += time_programs(["MEME"], path, options).values()

    def ours(n_jobs):
        for instance in instances:
            discover(instance.sequences, max_motifs=1, n_jobs=n_jobs, **instance.options)

    compare(name, ours, {"MEME": Measured(np.mean(times))} if times else {}, per=len(instances))


@case("motifs.discover")
def given_width():
    """Small sets, against MEME told the width

    spinsift is told it too, but for 50 x 200. The planted rows are means of several sets.
    """
    rngs = [np.random.default_rng(seed) for seed in range(80_000, 80_010)]
    options = {"width": 22, "site_model": "oops", "strands": "forward"}
    compare_discovery("crp0", sets.real("crp0.fa"), ["MEME"], **options)
    compare_means("(15,4)", [sets.fifteen_four(rng) for rng in rngs])
    compare_means("weak protein", [sets.weak_protein(rng) for rng in rngs])
    compare_means("50 x 200", [sets.peaks("CTCF", 50, 200, 0.5, rng) for rng in rngs[:3]])


@case("motifs.discover")
def small_sets():
    """Small sets, up to three motifs of any width

    MEME is left out where it needs seconds.
    """
    rng = np.random.default_rng(80_100)
    protein, rna, anr = {"alphabet": "protein"}, {"alphabet": "rna"}, {"site_model": "anr"}
    for name, sequences, peers, options in [
        ("crp0", sets.real("crp0.fa"), EVERY_PEER, {}),
        ("crp0, anr", sets.real("crp0.fa"), EVERY_PEER, anr),
        ("lipocalin", sets.real("lipocalin.fa"), EVERY_PEER, protein),
        ("adh", sets.real("adh.fa"), FAST_PEERS, protein),
        ("6 x 70 DNA", sets.invented(6, 70, DNA, [(11, 6)], rng), EVERY_PEER, {}),
        ("9 x 130 protein", sets.invented(9, 130, PROTEIN, [(8, 7)], rng), EVERY_PEER, protein),
        ("35 x 90 RNA", sets.invented(35, 90, RNA, [(9, 28)], rng), FAST_PEERS, rna),
        ("12 x 450 DNA, anr", sets.invented(12, 450, DNA, [(13, 30)], rng), FAST_PEERS, anr),
        ("110 x 180 DNA, no motif", sets.uniform(110, 180, DNA, rng), FAST_PEERS, {}),
    ]:
        compare_discovery(name, sequences, peers, max_motifs=3, **options)


@case("motifs.discover")
def large_sets():
    """Large sets, the first motif

    STREME is left out of the sets on which it needs over ten seconds.
    """
    for name, make in sets.LARGE_PLANTED.items():
        peers = ["yamtk"] if name.startswith("10,000") else FAST_PEERS
        compare_discovery(name, make(np.random.default_rng(80_200)).sequences, peers)
    # yamtk takes over 25 s on the KLF1 peaks.
    peers = {"CTCF": FAST_PEERS, "KLF1": ["STREME"], "CEBPA": ["yamtk"]}
    for factor, sequences in sets.chip_sets():
        compare_discovery(f"{factor} peaks", sequences, peers[factor])


@case("motifs.discover")
def other_shapes():
    """Other shapes and options, up to three motifs

    The peers have no site model to choose. yamtk takes no protein, and over 30 s on the RNA.
    """
    rng = np.random.default_rng(80_300)
    protein, rna = {"alphabet": "protein"}, {"alphabet": "rna"}
    peaks = sets.invented(1500, 120, DNA, [(14, 600), (10, 450), (12, 200)], rng)
    for name, sequences, options in [
        ("1,500 x 120, three motifs", peaks, {}),
        ("the same, with a control", peaks, {"control": sets.uniform(1500, 120, DNA, rng)}),
        ("the same, anr", peaks, {"site_model": "anr"}),
        (
            "1,500 x 120, oops",
            sets.invented(1500, 120, DNA, [(12, 1500)], rng),
            {"site_model": "oops"},
        ),
        ("4 x 40,000, anr", sets.invented(4, 40_000, DNA, [(16, 120)], rng), {"site_model": "anr"}),
        ("9,000 x 22 RNA", sets.invented(9000, 22, RNA, [(7, 2000)], rng), rna),
        ("210 x 280 protein", sets.invented(210, 280, PROTEIN, [(9, 60), (15, 25)], rng), protein),
    ]:
        peers = ["STREME"] if "alphabet" in options else ["yamtk"]
        compare_discovery(name, sequences, peers, max_motifs=3, **options)


@case("spinsift motifs")
def whole_command():
    """`spinsift motifs` from start-up to its printed result, the first motif"""
    floor = "starting Python with NumPy", lambda: command(sys.executable, "-c", "import numpy")
    rng = np.random.default_rng(80_400)
    for name, sequences, peers in [
        ("crp0", sets.real("crp0.fa"), EVERY_PEER),
        ("CTCF peaks", sets.real("CTCF.fa"), FAST_PEERS),
        ("4,000 x 150", sets.invented(4000, 150, DNA, [(13, 900)], rng), ["yamtk"]),
    ]:
        with finders.fasta_file(sequences) as path:
            words = [SPINSIFT, "motifs", path, "--max-motifs", 1, "--jobs"]
            times = time_programs(peers, path, {})
            compare(name, lambda n, words=words: command(*words, n), times, floor=floor)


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
        name,
        lambda n_jobs: chaotic_sampler(sequences, width, n_jobs=n_jobs, **options),
        {"scalar Numba": Measured(scalar / windows / sweeps)},
        per=windows * options["restarts"] * options["sweeps"],
    )


@case("motifs.chaotic_sampler")
def sampler():
    """`chaotic_sampler`, a neuron update

    The baseline is the same algorithm in scalar Numba. Threads share the restarts.
    """
    rng, protein = np.random.default_rng(1), sets.real("hth_surrogate.fa")
    compare_samplers("hth_surrogate", protein, PROTEIN, 18, restarts=24)
    compare_samplers("the same, recording spikes", protein, PROTEIN, 18, record_spikes=True)
    compare_samplers("crp0", sets.real("crp0.fa"), DNA, 22)
    for count, length, sweeps in [(4000, 170, 30), (3, 60_000, 100), (3000, 25, 100)]:
        sequences = sets.invented(count, length, DNA, [(12, count)], rng)
        compare_samplers(f"{count:,} x {length:,} DNA", sequences, DNA, 12, sweeps=sweeps)


@case("motifs.cv", "motifs.lv")
def intervals():
    """`cv` and `lv`"""

    def numpy_lv(values):
        return 3 * np.mean((np.diff(values) / (values[1:] + values[:-1])) ** 2)

    for count in (100, 1_000_000):
        values = np.random.default_rng(0).exponential(size=count)
        for ours, theirs in [(cv, lambda v: v.std(ddof=1) / v.mean()), (lv, numpy_lv)]:
            peers = {"NumPy": lambda f=theirs, v=values: f(v)}
            name = f"{ours.__name__}, {count:,} intervals"
            compare(name, lambda _, f=ours, v=values: f(v), peers, threads=False)


@case("motifs.discover", "motifs.chaotic_sampler")
def growth():
    """Growth with the input

    The sampler makes 2 restarts of 10 sweeps.
    """
    for count in (10_000, 100_000):
        sequences = sets.peaks("CTCF", count, 200, 0.5, np.random.default_rng(80_500)).sequences
        for name, call in {
            "discover": lambda n, s=sequences: discover(s, max_motifs=1, n_jobs=n),
            "chaotic_sampler": lambda n, s=sequences: chaotic_sampler(
                s, 15, sweeps=10, restarts=2, n_jobs=n
            ),
        }.items():
            compare(f"{name}, {count:,} x 200", call, {})
