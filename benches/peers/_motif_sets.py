"""Sequences with known sites, and the measures of how well a motif finder recovers them."""

import gzip
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

import numpy as np
from Bio import motifs
from Bio.SeqIO.FastaIO import SimpleFastaParser

from benches.peers.harness import data

DNA, RNA, PROTEIN = "ACGT", "ACGU", "ACDEFGHIKLMNPQRSTVWY"


@dataclass
class Planted:
    """Sequences, their true sites as (sequence, start), and the options to run them with."""

    sequences: list[str]
    sites: list[tuple[int, int]]
    width: int
    options: dict = field(default_factory=dict)

    def recall_and_precision(self, called):
        """``called`` holds (sequence, start, end). Half the shorter width must overlap."""
        starts = {}
        for sequence, start in self.sites:
            starts.setdefault(sequence, []).append(start)
        found, right = set(), 0
        for sequence, start, end in called:
            hits = {
                (sequence, true)
                for true in starts.get(sequence, [])
                if min(end, true + self.width) - max(start, true)
                >= min(end - start, self.width) / 2
            }
            found |= hits
            right += bool(hits)
        return len(found) / len(self.sites), right / max(len(called), 1)

    def f1(self, called):
        recall, precision = self.recall_and_precision(called)
        return 2 * recall * precision / (recall + precision) if recall else 0.0


def spans(table):
    """The (sequence, start, end) of each row of a table of sites."""
    return table[["sequence", "start", "end"]].to_numpy().tolist()


def records(name):
    path = data(f"sequences/{name}")
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as lines:
        return [(title, text.upper()) for title, text in SimpleFastaParser(lines)]


def real(name):
    return [text for _, text in records(name)]


def annotated(name, width, /, **options):
    """A real set whose headers list the 1-based starts of its sites."""
    read = records(name)
    sites = [(i, int(word) - 1) for i, (title, _) in enumerate(read) for word in title.split()[1:]]
    return Planted([text for _, text in read], sites, width, options)


def central(sequences, length):
    return [text[max(0, (len(text) - length) // 2) :][:length] for text in sequences]


def jaspar(name):
    with data(f"sequences/jaspar/{name}.jaspar").open() as lines:
        counts = motifs.read(lines, "jaspar").counts
    matrix = np.array([counts[letter] for letter in DNA]).T
    return matrix / matrix.sum(axis=1, keepdims=True)


def correlation(matrix, reference):
    """Pearson's r at the best offset and strand; uncovered reference columns face 0.25."""
    best, width = -1.0, len(reference)
    for strand in (matrix, matrix[::-1, ::-1]):
        padded = np.pad(strand, ((width - 1, width - 1), (0, 0)), constant_values=0.25)
        for offset in range(len(padded) - width + 1):
            facing = padded[offset : offset + width].ravel()
            if facing.std():
                best = max(best, np.corrcoef(facing, reference.ravel())[0, 1])
    return best


def as_text(codes, letters):
    return [row.tobytes().decode() for row in np.frombuffer(letters.encode(), np.uint8)[codes]]


def draw_sites(matrix, count, rng):
    draws = rng.random((count, len(matrix), 1))
    return (draws > matrix.cumsum(axis=1)[:, :-1]).sum(axis=2)


def plant(sites, count, length, letters, rng, **options):
    """Put each row of ``sites`` in a different one of ``count`` uniform random sequences."""
    codes = rng.integers(len(letters), size=(count, length), dtype=np.uint8)
    width = sites.shape[1]
    holders = rng.permutation(count)[: len(sites)]
    starts = rng.integers(length - width + 1, size=len(sites))
    codes[holders[:, None], starts[:, None] + np.arange(width)] = sites
    places = list(zip(holders.tolist(), starts.tolist(), strict=True))
    return Planted(as_text(codes, letters), places, width, options)


def fifteen_four(rng):
    """20 x 600, each with a 15-mer that has 4 changes."""
    sites = np.tile(rng.integers(4, size=15), (20, 1))
    for site in sites:
        changed = rng.permutation(15)[:4]
        site[changed] = (site[changed] + rng.integers(1, 4, size=4)) % 4
    return plant(sites, 20, 600, DNA, rng, width=15, site_model="oops", strands="forward")


def weak_protein(rng):
    """20 x 300, width 12; a column puts 55% on two letters (7:3) and spreads the rest evenly."""
    matrix = np.full((12, 20), 0.45 / 20)
    for column in matrix:
        column[rng.permutation(20)[:2]] += [0.385, 0.165]
    options = {"alphabet": "protein", "width": 12, "site_model": "oops"}
    return plant(draw_sites(matrix, 20, rng), 20, 300, PROTEIN, rng, **options)


def uniform(count, length, letters, rng):
    return as_text(rng.integers(len(letters), size=(count, length), dtype=np.uint8), letters)


def invented(count, length, letters, motifs, rng):
    """Uniform sequences with sites of new motifs, each given as (width, number of sites).

    Each column puts 70 to 98% on one letter. A sequence has a second site only once all have one.
    """
    codes = rng.integers(len(letters), size=(count, length), dtype=np.uint8)
    for width, sites in motifs:
        strengths = rng.uniform(0.7, 0.98, (width, 1))
        matrix = strengths * np.eye(len(letters))[rng.integers(len(letters), size=width)]
        matrix += (1 - strengths) / len(letters)
        holders = np.resize(rng.permutation(count), (sites, 1))
        starts = rng.integers(length - width + 1, size=(sites, 1))
        codes[holders, starts + np.arange(width)] = draw_sites(matrix, sites, rng)
    return as_text(codes, letters)


def peaks(factor, count, length, share, rng):
    """Sites drawn from a JASPAR matrix, on either strand of a share of the sequences."""
    sites = draw_sites(jaspar(factor), round(share * count), rng)
    flipped = rng.random(len(sites)) < 0.5
    sites[flipped] = 3 - sites[flipped, ::-1]
    return plant(sites, count, length, DNA, rng)


LARGE_PLANTED = {
    "1,000 x 200, CTCF in half": partial(peaks, "CTCF", 1000, 200, 0.5),
    "10,000 x 100, CEBPA in 30%": partial(peaks, "CEBPA", 10_000, 100, 0.3),
    "10,000 x 100, CTCF in 3%": partial(peaks, "CTCF", 10_000, 100, 0.03),
}


def chip_sets():
    """Real ChIP-seq peaks, by the name of their factor's JASPAR matrix."""
    yield "CTCF", real("CTCF.fa")
    yield "KLF1", real("Klf1.fa")
    yield "CEBPA", central(real("CEBPA.fa.gz"), 100)


def two_sites(rng):
    """The surrogate helix-turn-helix set, with a second site in every third sequence.

    The second is another sequence's site with a fifth of its residues drawn afresh.
    """
    planted = annotated("hth_surrogate.fa", 18)
    texts, firsts = planted.sequences, dict(planted.sites)
    for index in range(0, len(texts), 3):
        donor = (index + rng.integers(1, len(texts))) % len(texts)
        site = texts[donor][firsts[donor] :][:18]
        site = "".join(rng.choice(list(PROTEIN)) if rng.random() < 0.2 else old for old in site)
        start = rng.choice(
            [at for at in range(len(texts[index]) - 17) if abs(at - firsts[index]) >= 18]
        )
        texts[index] = texts[index][:start] + site + texts[index][start + 18 :]
        planted.sites.append((index, int(start)))
    return planted


def shuffled(text, rng):
    return "".join(rng.permutation(list(text)))


def dinucleotide_shuffled(text, rng):
    """A uniformly random sequence with the same pairs of letters (Altschul and Erickson)."""
    exits = {letter: [] for letter in text}
    for letter, following in pairwise(text):
        exits[letter].append(following)
    while True:
        last_exits = {a: b[rng.integers(len(b))] for a, b in exits.items() if a != text[-1]}
        ends = set(exits)
        for _ in exits:
            ends = {last_exits.get(letter, letter) for letter in ends}
        if ends == {text[-1]}:
            break
    for letter, following in exits.items():
        last = [following.pop(following.index(last_exits[letter]))] if letter in last_exits else []
        exits[letter] = last + [following[at] for at in rng.permutation(len(following)).tolist()]
    letters = [text[0]]
    for _ in text[1:]:
        letters.append(exits[letters[-1]].pop())
    return "".join(letters)
