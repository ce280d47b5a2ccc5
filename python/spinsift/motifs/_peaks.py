"""Two questions about a motif found in peaks: is it central, and is it known?"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from spinsift import _core
from spinsift._checks import check_number
from spinsift._runtime import Run
from spinsift.motifs._motif import Motif, check_motifs
from spinsift.motifs._sequences import SequencesLike, as_sequences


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
    read = as_sequences(sequences, motif.alphabet, mask_lowercase=mask_lowercase, center=center)
    run = Run("measuring", n_jobs=1, progress=False)
    return Centrality(
        *_core.central_enrichment(read, motif.width, sites.sequence, sites.start, sites.score, run)
    )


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
    if not isinstance(motif, Motif):
        raise TypeError(f"motif must be a Motif, not {motif!r:.60}")
    if not (known := check_motifs("known", known)):
        return None
    if {len(item.alphabet) for item in known} != {len(motif.alphabet)}:
        raise ValueError("a protein motif cannot be compared with a DNA or RNA one")
    matrices = [item.matrix for item in known]
    index, similarity, offset, is_reversed = _core.best_match(
        motif.matrix,
        np.concatenate(matrices),
        list(map(len, matrices)),
        motif.strands == "both",
        Run("comparing", progress=False),
    )
    similarity = round(similarity, 12)
    if similarity < min_similarity:
        return None
    return Match(known[index], similarity, offset, "-" if is_reversed else "+")
