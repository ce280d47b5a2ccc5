"""How far the p-values of `scan` are from exact ones, for motifs too wide to list every word of.

Run as ``python -m benches.quality.scan``.
"""

import numpy as np

from benches.peers.harness import row
from spinsift.motifs import Motif, scan
from tests.reference.scanning import pvalues_by_halves

DNA, PROTEIN = "ACGT", "ACDEFGHIKLMNPQRSTVWY"
MOTIFS, WORDS = 10, 100


def errors(letters, width, sites, threshold, rng):
    """Relative errors at words drawn from a motif made of this many sites. Few sites give ties."""
    size = len(letters)
    counts = [rng.multinomial(sites, p) for p in rng.dirichlet(np.full(size, 0.4), width)]
    motif = Motif(np.add(counts, 0.5), letters, rng.uniform(1, 2, size), strands="forward")
    words = np.transpose([rng.choice(list(letters), WORDS, p=p) for p in motif.matrix])
    found = scan(motif, map("".join, words), max_site_pvalue=threshold)
    exact = pvalues_by_halves(motif.matrix, motif.background, found.score)
    return np.abs(found.pvalue / exact - 1)


def main():
    rng = np.random.default_rng(7)
    row("motif", "threshold", "sites", "median error", "greatest error")
    print("|---|--:|--:|--:|--:|")
    for letters, width in [(DNA, 10), (DNA, 13), (DNA, 15), (DNA, 18), (PROTEIN, 7)]:
        for threshold in (1e-4, 1):
            found = np.concatenate(
                [errors(letters, width, n, threshold, rng) for n in (10, 1000) * (MOTIFS // 2)]
            )
            name = f"{'DNA' if letters == DNA else 'protein'}, width {width}"
            row(name, f"{threshold:g}", len(found), f"{np.median(found):.3%}", f"{found.max():.3%}")


if __name__ == "__main__":
    main()
