"""Every long-running public call, on inputs that grow with ``size``.

Each entry makes its input, then returns a function that takes the options common to all calls and
returns an array. Size 1 takes milliseconds and still uses threads; size 100 takes seconds or more.
"""

import numpy as np

from spinsift import halftone, motifs, selection


def table(rows, columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    return X, (X[:, :3].sum(axis=1) + rng.normal(size=rows) > 0).astype(int)


def sequences(count, length=200):
    letters = np.random.default_rng(0).choice(np.frombuffer(b"ACGT", np.uint8), (count, length))
    letters[:, 50:60] = np.frombuffer(b"TGACTCAGCA", np.uint8)
    return [row.tobytes().decode() for row in letters]


def picture(side):
    wave = (127 + 100 * np.sin(np.arange(side) / 30)).astype(np.uint8)
    return wave[:, None] // 2 + wave // 2


def selecting(kind, shape, *arguments, **settings):
    def prepare(size):
        X, y = table(*shape(size))
        make = getattr(selection, kind)
        return lambda **options: make(*arguments, **settings, **options).fit(X, y).support_

    return prepare


def assess(size):
    X, y = table(100 + 30 * size, 10 + size)
    return lambda **options: selection.assess(selection.WrapperSelector(), X, y, **options).scores


def subset_score(size):
    X, y = table(600 * size, 20)
    return lambda **options: selection.subset_score(X, y, range(20), estimator="1nn", **options)


def chaotic_sampler(size):
    given = sequences(20)
    return lambda **options: motifs.chaotic_sampler(given, 10, sweeps=50 * size**2, **options).score


def discover(size):
    given = sequences(10 * size**2)
    return lambda **options: motifs.discover(given, **options)[0].matrix


def scan(size):
    given, motif = sequences(1000, 500) * size, motifs.discover(sequences(10), max_motifs=1)[0]
    return lambda **options: motifs.scan([motif] * size, given, **options)["start"].to_numpy()


def dither(size):
    image = picture(500 + 100 * size)
    return lambda **options: halftone.dither(image, kernel="stucki", serpentine=size > 1, **options)


def restoring(function, side, **sweeps):
    def prepare(size):
        dots = halftone.dither(picture(side(size)))
        settings = {name: count * size for name, count in sweeps.items()}

        def call(**options):
            result = getattr(halftone, function)(dots, **settings, **options)
            return result if function == "restore" else result.mean

        return call

    return prepare


def sample_q_ising(size):
    return lambda **options: halftone.sample_q_ising((200, 200), sweeps=30 * size**2, **options)


CALLS = {
    "wrapper": selecting("WrapperSelector", lambda size: (100 * size, 10 + 2 * size)),
    "tfs": selecting("WrapperSelector", lambda size: (60 + 40 * size, 9 + size), search="tfs"),
    "assess": assess,
    "subset_score": subset_score,
    "mrmr": selecting("MRMRSelector", lambda size: (2000, 100 * size), 0.5, criterion="jmi"),
    "markov_blanket": selecting("MarkovBlanketSelector", lambda size: (500, 100 * size), 5),
    "svm_rfe": selecting("SVMRFESelector", lambda size: (50 + 10 * size, 50 * size), 5),
    "chaotic_sampler": chaotic_sampler,
    "discover": discover,
    "scan": scan,
    "dither": dither,
    "mpm": restoring("mpm", lambda size: 200 + 10 * size, sweeps=30),
    "sample_q_ising": sample_q_ising,
    "restore": restoring("restore", lambda size: 200 + 60 * size),
    "posterior": restoring("posterior", lambda size: 200 + 10 * size, sweeps=10),
}
