"""Two questions about a motif found in peaks: is it central, and is it known?"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spinsift import _core
from spinsift._checks import check_number
from spinsift._runtime import Run
from spinsift.motifs._motif import Motif
from spinsift.motifs._sequences import PROTEIN, SequencesLike, as_sequences

# Each central region that is tried is this much wider than the last.
_REGION_GROWTH = 1.4


class Centrality(NamedTuple):
    """The central region that holds the most surprising number of a motif's sites."""

    log10_pvalue: float
    region: int
    observed: int
    expected: float


class Match(NamedTuple):
    """A known motif, and how well and where another lines up with it."""

    motif: Motif
    similarity: float
    offset: int
    strand: str


def central_enrichment(
    motif: Motif,
    sequences: SequencesLike,
    *,
    mask_lowercase: bool = False,
    center: int | None = None,
) -> Centrality:
    """Test whether a motif's sites gather at the centres of the sequences, as bound ones do.

    Parameters
    ----------
    motif : Motif
        A motif that `discover` found in ``sequences``. Each sequence's best site counts.
    sequences : iterable of str or Biopython records, or mapping from names
        They may differ in length.
    mask_lowercase, center
        As given to `discover`, so that only places where a site could be found are counted.

    Returns
    -------
    Centrality
        ``region`` is the width of the most enriched central region. It holds the centres of
        ``observed`` sites, where ``expected`` would fall by chance. ``log10_pvalue`` is from a
        binomial test, corrected for the number of regions tried.

    Examples
    --------
    >>> from spinsift.io import read_fasta
    >>> from spinsift.motifs import central_enrichment, discover
    >>> peaks = read_fasta("examples/planted.fa")
    >>> central_enrichment(discover(peaks, max_motifs=1)[0], peaks).log10_pvalue < -5
    True
    """
    if not isinstance(motif, Motif) or not len(sites := motif._site_table):
        raise ValueError("motif must be a discovered Motif, with its sites")
    order = np.lexsort((-sites.score, sites.sequence))
    best = order[np.unique(sites.sequence[order], return_index=True)[1]]
    read = as_sequences(sequences, motif.alphabet, mask_lowercase=mask_lowercase, center=center)
    with Run("measuring", progress=False) as run:
        counts = _core.distances_from_center(
            read, motif.width, sites.sequence[best], sites.start[best], run
        )
    observed, expected = (np.cumsum(count) for count in counts)
    steps = range(math.ceil(math.log(len(observed), _REGION_GROWTH)) + 1)
    reaches = {min(int(_REGION_GROWTH**step), len(observed)) - 1 for step in steps}
    log10_pvalue, reach = min(
        (_log10_binomial_tail(int(observed[at]), len(best), expected[at] / len(best)), at)
        for at in reaches
    )
    corrected = min(log10_pvalue + math.log10(len(reaches)), 0.0)
    return Centrality(corrected, 2 * reach + 1, int(observed[reach]), float(expected[reach]))


def best_match(
    motif: Motif, known: Iterable[Motif], *, min_similarity: float = 0.7
) -> Match | None:
    """Find the known motif that is most like this one.

    Parameters
    ----------
    motif : Motif
        The motif to name.
    known : iterable of Motif
        From `spinsift.io.read_motifs`. DNA and RNA motifs are compared with each other.
    min_similarity : float, default 0.7
        The least similarity that counts as a match.

    Returns
    -------
    Match or None
        ``similarity`` is Pearson's correlation of the two matrices at the best offset and strand,
        with uniform columns where one overhangs the other. ``offset`` is the position in the
        known motif of this motif's first column, or of its reverse complement's if ``strand`` is
        ``-``.

    Examples
    --------
    >>> from spinsift.motifs import Motif, best_match
    >>> known = Motif([[0, 0, 9, 0], [9, 0, 0, 0], [0, 0, 0, 9], [9, 0, 0, 0]], name="GATA")
    >>> match = best_match(Motif([[0, 0, 0, 9], [9, 0, 0, 0], [0, 0, 0, 9]]), [known])
    >>> match.motif.name, round(match.similarity, 2), match.offset, match.strand
    ('GATA', 0.87, 1, '-')
    """
    min_similarity = check_number("min_similarity", min_similarity, -1, 1)
    known = list(known)
    if not all(isinstance(item, Motif) for item in (motif, *known)):
        raise TypeError("best_match takes a Motif and a list of them, as read_motifs returns")
    if any((item.alphabet == PROTEIN) != (motif.alphabet == PROTEIN) for item in known):
        raise ValueError("a protein motif cannot be compared with a DNA or RNA one")
    if not known:
        return None
    query = _unit(motif.matrix)
    # The known motifs in a row, each after a gap that keeps any window to one of them.
    gap = np.zeros((motif.width - 1, len(motif.alphabet)))
    row = np.concatenate([*(part for item in known for part in (gap, _unit(item.matrix))), gap])
    ends = np.cumsum([len(gap) + item.width for item in known])
    queries = [query, query[::-1, ::-1]] if motif.strands == "both" else [query]
    windows = np.lib.stride_tricks.sliding_window_view(row, query.shape)[:, 0]
    similarities = np.einsum("wij,sij->ws", windows, np.array(queries)).round(12)
    place, strand = divmod(int(similarities.argmax()), len(queries))
    if similarities[place, strand] < min_similarity:
        return None
    index = int(np.searchsorted(ends, place, side="right"))
    offset = place - int(ends[index]) + known[index].width
    return Match(known[index], float(similarities[place, strand]), offset, "+-"[strand])


def _unit(matrix: NDArray[np.float64]) -> NDArray[np.float64]:
    """Centre a matrix and scale it to length 1, so that a dot product is a correlation."""
    centred = matrix - 1 / matrix.shape[1]
    return centred / max(math.sqrt((centred * centred).sum()), 1e-9)


def _log10_binomial_tail(successes: int, trials: int, chance: float) -> float:
    """Return log10 P(X >= successes), or 0 where that is no more than expected."""
    if successes <= trials * chance + 1e-6:
        return 0.0
    counts = np.arange(successes, trials)
    log_ratios = np.log((trials - counts) / (counts + 1) * chance / (1 - chance))
    first = math.lgamma(trials + 1) - math.lgamma(successes + 1)
    first += successes * math.log(chance) - math.lgamma(trials - successes + 1)
    first += (trials - successes) * math.log1p(-chance)
    return (first + math.log1p(np.exp(np.cumsum(log_ratios)).sum())) / math.log(10)
