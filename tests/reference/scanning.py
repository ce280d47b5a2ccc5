"""Scanning, a window at a time, with p-values from a list of every word."""

import math

import numpy as np
from scipy.stats import binom

COMPLEMENT = str.maketrans("ACGTacgt", "TGCAtgca")


def reverse_complement(text):
    return text.translate(COMPLEMENT)[::-1]


def score(word, matrix, background, letters):
    codes = [letters.index(letter) for letter in word]
    return sum(math.log2(row[c] / background[c]) for row, c in zip(matrix, codes, strict=True))


def every_word(matrix, background):
    """The score and the probability of each word."""
    scores, chances = np.zeros(1), np.ones(1)
    for row in matrix:
        scores = np.add.outer(scores, np.log2(np.divide(row, background))).ravel()
        chances = np.multiply.outer(chances, background).ravel()
    return scores, chances


def pvalues_by_halves(matrix, background, scores):
    """Exact p-values for a motif too wide to list, by pairing the words of its halves."""
    left, left_chances = every_word(matrix[: len(matrix) // 2], background)
    right, right_chances = every_word(matrix[len(matrix) // 2 :], background)
    order = np.argsort(-right)
    tail = np.concatenate([[0], np.cumsum(right_chances[order])])
    return [
        left_chances @ tail[np.searchsorted(-right[order], left - wanted + 1e-9)]
        for wanted in scores
    ]


def scan(matrix, background, letters, sequences, max_pvalue, both_strands):
    """Rows of (sequence, start, end, strand, text, score, pvalue)."""
    scores, chances = every_word(matrix, background)
    width, rows = len(matrix), []
    for index, sequence in enumerate(sequences):
        residues = [(at, letter.upper()) for at, letter in enumerate(sequence) if letter != "-"]
        for first in range(len(residues) - width + 1):
            places, window = zip(*residues[first : first + width], strict=True)
            window = "".join(window)
            if not set(window) <= set(letters):
                continue
            for strand in "+-" if both_strands else "+":
                word = window if strand == "+" else reverse_complement(window)
                bits = score(word, matrix, background, letters)
                pvalue = chances[scores >= bits - 1e-9].sum()
                if pvalue <= max_pvalue * (1 + 1e-12):
                    rows.append((index, places[0], places[-1] + 1, strand, word, bits, pvalue))
    return rows


def central_enrichment(sites, sequences, width):
    """(log10 p-value, region, observed, expected) of the best of some growing central regions."""
    texts = [sequence.replace("-", "") for sequence in sequences]
    found, possible = [], []
    for site in sites.loc[sites.groupby("sequence").score.idxmax()].itertuples():
        text = texts[site.sequence]
        start = len(sequences[site.sequence][: site.start].replace("-", ""))
        starts = [at for at in range(len(text) - width + 1) if "N" not in text[at : at + width]]
        found.append(abs(2 * start + width - len(text)) // 2)
        possible.append(abs(2 * np.array(starts) + width - len(text)) // 2)
    reaches = {min(int(1.4**step) - 1, max(map(len, texts)) // 2) for step in range(50)}
    tests = []
    for reach in reaches:
        observed = sum(distance <= reach for distance in found)
        expected = sum((distances <= reach).mean() for distances in possible)
        tail = binom.logsf(observed - 1, len(found), expected / len(found)) / math.log(10)
        tests.append((tail if observed > expected + 1e-6 else 0, 2 * reach + 1, observed, expected))
    tail, *counts = min(tests)
    return min(tail + math.log10(len(reaches)), 0), *counts
