"""Random sequences, and words planted in them."""

import numpy as np

DNA, PROTEIN = "ACGT", "ACDEFGHIKLMNPQRSTVWY"


def random_texts(rng, count, length, letters=DNA):
    codes = rng.choice(np.frombuffer(letters.encode(), np.uint8), (count, length))
    return [row.tobytes().decode() for row in codes]


def mutated(rng, text, rate, letters=DNA):
    """Each letter is drawn afresh at this rate, and each dot always."""
    fresh = random_texts(rng, 1, len(text), letters)[0]
    pairs = zip(text, fresh, rng.random(len(text)), strict=True)
    return "".join(new if old == "." or draw < rate else old for old, new, draw in pairs)


def plant(rng, texts, word, *, every=1, within=None, rate=0.0, letters=DNA):
    """Write a word into ``texts`` in place, and return its sites as (sequence, start)."""
    sites = set()
    for index in range(0, len(texts), every):
        low, high = within or (0, len(texts[index]))
        start = int(rng.integers(low, high - len(word) + 1))
        site = mutated(rng, word, rate, letters)
        texts[index] = texts[index][:start] + site + texts[index][start + len(word) :]
        sites.add((index, start))
    return sites


def reverse_complement(text):
    return text[::-1].translate(str.maketrans("ACGTU", "TGCAA"))


def starts(table):
    return set(zip(table["sequence"], table["start"], strict=True))
