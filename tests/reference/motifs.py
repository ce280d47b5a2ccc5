"""The chaotic motif sampler as the paper states it, and a motif's Bayes factor by enumeration."""

import functools
import itertools
import math
import statistics
from collections import Counter


def letter_frequencies(sequences, letters):
    """With one pseudocount a letter."""
    counts = Counter("".join(sequences) + letters)
    total = sum(counts[letter] for letter in letters)
    return {letter: counts[letter] / total for letter in letters}


def relative_entropy(sites, background):
    """Equation 2."""
    total = 0.0
    for column in zip(*sites, strict=True):
        for letter, count in Counter(column).items():
            frequency = count / len(sites)
            total += frequency * math.log2(frequency / background[letter])
    return total / len(sites[0])


def sampler_turns(sequences, width, letters, positions, *, beta, theta, alpha, decay, epsilon):
    """Yield each turn's sequence, its neurons' internal states, and the positions after it."""
    background, positions = letter_frequencies(sequences, letters), list(positions)
    outputs = [[[] for _ in range(len(text) - width + 1)] for text in sequences]

    def entropy(starts):
        sites = [text[at : at + width] for text, at in zip(sequences, starts, strict=True)]
        return relative_entropy(sites, background)

    for index in itertools.cycle(range(len(sequences))):
        states = []
        for start, past in enumerate(outputs[index]):
            moved = [*positions[:index], start, *positions[index + 1 :]]
            gain = beta * (entropy(moved) - entropy(positions))  # equation 1
            refractory = theta - alpha * sum(decay**d * x for d, x in enumerate(reversed(past)))
            states.append(gain + refractory)
            past.append((1 + math.tanh(states[-1] / epsilon / 2)) / 2)
        if max(states) > 0:
            positions[index] = states.index(max(states))
        yield index, states, list(positions)


def cv(intervals):
    """Equation 5."""
    return statistics.stdev(intervals) / statistics.mean(intervals)


def lv(intervals):
    """Equation 6."""
    return statistics.mean(3 * ((a - b) / (a + b)) ** 2 for a, b in itertools.pairwise(intervals))


def bayes_factor(sequences, width, site_model):
    """For a forward-strand DNA motif against plain letter frequencies, over all sets of sites."""
    background = letter_frequencies(sequences, "ACGT")
    absent = [None] * (site_model == "zoops")
    choices = [[t[at : at + width] for at in range(len(t) - width + 1)] + absent for t in sequences]
    total, families = 0.0, _families(background)
    for chosen in itertools.product(*choices):
        sites = [site for site in chosen if site]
        chance = math.prod(
            1 / (len(text) - width + 1)
            for text, site in zip(sequences, chosen, strict=True)
            if site
        )
        if absent:  # The share of sequences with a site is uniform.
            chance /= (len(sequences) + 1) * math.comb(len(sequences), len(sites))
        columns = [tuple(sorted(column)) for column in zip(*sites, strict=True)]
        for weight, mixture in families:
            total += chance * weight * math.prod(map(mixture, columns))
    return total


def _families(background):
    """Each family's weight, and its likelihood ratio for a column of letters."""

    def conserved(strength):
        return lambda column: statistics.mean(
            math.prod(1 - strength + strength * (a == kept) / background[a] for a in column)
            for kept in background
        )

    def dirichlet(total):
        return lambda column: math.prod(
            (column[:seen].count(a) / background[a] + total) / (seen + total)
            for seen, a in enumerate(column)
        )

    plain, loose = conserved(0), dirichlet(5)
    weak, firm, strict = conserved(0.65), conserved(0.83), conserved(0.96)
    general = {plain: 0.12, dirichlet(40): 0.1, loose: 0.25, dirichlet(1.5): 0.25}
    families = [
        (0.55, general | {dirichlet(0.5): 0.15, weak: 0.03, firm: 0.04, strict: 0.06}),
        (0.15, {plain: 0.02, loose: 0.02, weak: 0.96}),
        (0.15, {plain: 0.04, loose: 0.04, firm: 0.92}),
        (0.15, {plain: 0.06, loose: 0.06, strict: 0.88}),
    ]

    def mixture(weights):
        return functools.cache(lambda column: sum(w * kind(column) for kind, w in weights.items()))

    return [(weight, mixture(weights)) for weight, weights in families]
