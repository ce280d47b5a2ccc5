"""Finding the sites of known motifs."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from spinsift import _core
from spinsift._checks import check_choice, check_positive
from spinsift._runtime import Progress, Run
from spinsift.motifs._discover import Discovery
from spinsift.motifs._motif import ASSUMED_SITES, Motif, check_background
from spinsift.motifs._sequences import (
    PROTEIN,
    RNA,
    Sequences,
    SequencesLike,
    as_sequences,
    check_strands,
    warn_of_skipped,
)
from spinsift.motifs._sites import NO_SITES, SiteTable, repeated

if TYPE_CHECKING:
    import pandas as pd

# The pseudocount that FIMO adds.
_PSEUDOCOUNT = 0.1

# Fewer amino acids than this may spell only A, C, G and T by chance.
_LETTERS_TO_BE_SURE = 200


def scan(
    motif: Motif | Iterable[Motif],
    sequences: SequencesLike,
    *,
    max_site_pvalue: float = 1e-4,
    background: Any = None,
    strands: str | None = None,
    mask_lowercase: bool = False,
    n_jobs: int | None = None,
    progress: Progress = True,
) -> pd.DataFrame:
    """Find every site of a motif whose p-value is at most a threshold.

    Parameters
    ----------
    motif : Motif, array_like or list of Motif
        From `discover` or `spinsift.io.read_motifs`, or a matrix of shape (width, letters).
        With a list, the table begins with a column ``motif`` of their names.
    sequences : iterable of str or Biopython records, or mapping from names
        Case is ignored, and T and U are the same letter. A window with an ambiguity code is
        passed over. Alignment gaps are stepped across.
    max_site_pvalue : float, default 1e-4
        The highest chance that a random window on one strand scores as well as a site.
    background : array_like, dict, "uniform" or "sequences", optional
        Letter frequencies for the scores and p-values; ``"sequences"`` counts them. By default
        the motif's own, so that the sites of a discovered motif keep their scores.
    strands : {"forward", "both"}, optional
        By default the motif's own: both for DNA unless it was found on one.
    mask_lowercase : bool, default False
        Pass over windows with a lower-case letter, as in repeat-masked genomes.
    n_jobs : int, optional
        Threads to use; by default all cores.
    progress : bool or callable, default True
        Show a bar on a terminal during long work, or call ``progress(done, total)``.

    Returns
    -------
    pandas.DataFrame
        The columns of `Motif.sites` and ``pvalue``, in the order of the sequences. Sites may
        overlap.

    Warns
    -----
    UserWarning
        If even the motif's best word has a p-value above the threshold, or if some sequences are
        too short or too masked to hold a site.

    Notes
    -----
    A score is the sum of log2(probability / background). A matrix with a zero in it first gets
    0.1 pseudocounts a position, spread as the background is.

    Examples
    --------
    >>> from spinsift.motifs import Motif, scan
    >>> motif = Motif([[9, 1, 1, 1], [9, 1, 1, 1], [1, 1, 9, 1]])
    >>> sites = scan(motif, ["CCAAGT", "GCTT"], max_site_pvalue=0.02)
    >>> sites[["sequence", "start", "strand", "text", "pvalue"]]
       sequence  start strand text    pvalue
    0         0      2      +  AAG  0.015625
    1         1      1      -  AAG  0.015625
    """
    if isinstance(motif, Discovery) and not motif:
        return replace(NO_SITES, pvalue=np.empty(0)).frame(repeated([], []))
    motifs, is_single = _as_motifs(motif)
    sites, counts = scan_motifs(
        motifs,
        as_sequences(sequences, motifs[0].alphabet, mask_lowercase=mask_lowercase),
        max_site_pvalue=max_site_pvalue,
        background=background,
        strands=strands,
        run=Run("scanning", n_jobs=n_jobs, progress=progress),
    )
    names = None if is_single else repeated([motif.name for motif in motifs], counts)
    return sites.frame(names, copy=False)


def scan_motifs(
    motifs: list[Motif],
    sequences: Sequences,
    *,
    max_site_pvalue: float,
    background: Any,
    strands: str | None,
    run: Run,
) -> tuple[SiteTable, list[int]]:
    """Return the sites of one motif after another, and how many each has."""
    threshold = check_positive("max_site_pvalue", max_site_pvalue, 1)
    written_in = _core.detect_alphabet(sequences.texts)
    _check_alphabets(motifs, sequences, written_in)
    chosen = [_own_strands(m, written_in) if strands is None else strands for m in motifs]
    on_both = [check_strands(choice, sequences.alphabet) == "both" for choice in chosen]
    if background is not None:
        background = _frequencies(background, sequences, any(on_both), run)
    queries = []
    for motif, both in zip(motifs, on_both, strict=True):
        frequencies = motif.background if background is None else background
        queries.append((_smoothed(motif, frequencies).ravel().tolist(), frequencies.tolist(), both))
    with run:
        columns, pvalues, summaries, skipped = _core.scan_motifs(queries, sequences, threshold, run)
    widths, counts = [motif.width for motif in motifs], [count for count, _ in summaries]
    warn_of_skipped(skipped, len(sequences), min(widths))
    _warn_of_unreachable(motifs, [smallest for _, smallest in summaries], threshold)
    return SiteTable.from_core(columns, sequences, np.array(widths).repeat(counts), pvalues), counts


def _as_motifs(motifs: Any) -> tuple[list[Motif], bool]:
    """Return a motif, a matrix or some motifs as a list, and whether it was a single one."""
    if isinstance(motifs, Motif):
        return [motifs], True
    if isinstance(motifs, str) or not isinstance(motifs, Iterable):
        raise TypeError(
            f"motif must be a Motif, a matrix or a list of motifs, not {motifs!r:.60}; "
            "read a file with spinsift.io.read_motifs"
        )
    items = list(motifs)
    if not items:
        raise ValueError("motif is an empty list: there is nothing to look for")
    if all(isinstance(item, Motif) for item in items):
        return items, False
    return [Motif(motifs)], True  # type: ignore[arg-type]


def _check_alphabets(motifs: list[Motif], sequences: Sequences, written_in: str) -> None:
    if any(motif.alphabet != sequences.alphabet for motif in motifs):
        raise ValueError("motifs that are scanned for together must share one alphabet")
    # The other way round, the core finds letters that are no nucleotides.
    if sequences.alphabet == PROTEIN != written_in:
        sample = "".join(text[:_LETTERS_TO_BE_SURE] for text in sequences.texts[:100]).upper()
        if len(sample) >= _LETTERS_TO_BE_SURE and set(sample) <= set("ACGTUN-"):
            raise ValueError("the motif is of protein, but the sequences are DNA or RNA")


def _own_strands(motif: Motif, written_in: str) -> str:
    """JASPAR files spell RNA motifs as DNA, so RNA sequences overrule a motif from a file."""
    return "forward" if written_in == RNA and motif.site_model is None else motif.strands


def _frequencies(
    background: Any, sequences: Sequences, both_strands: bool, run: Run
) -> NDArray[np.float64]:
    if isinstance(background, str):
        counted = check_choice("background", background, ("uniform", "sequences")) == "sequences"
        background = _core.letter_frequencies(sequences, both_strands, run) if counted else None
    return check_background(background, sequences.alphabet)


def _smoothed(motif: Motif, background: NDArray[np.float64]) -> NDArray[np.float64]:
    if motif.matrix.all():
        return motif.matrix
    sites = motif.n_sites or ASSUMED_SITES
    return (motif.matrix * sites + _PSEUDOCOUNT * background) / (sites + _PSEUDOCOUNT)


def _warn_of_unreachable(motifs: list[Motif], smallest: list[float], threshold: float) -> None:
    short = [
        (pvalue, motif.name)
        for motif, pvalue in zip(motifs, smallest, strict=True)
        if pvalue > threshold * (1 + 1e-12)
    ]
    if short:
        pvalue, name = max(short)
        others = f" (and {len(short) - 1} other motifs)" if len(short) > 1 else ""
        warnings.warn(
            f"motif {name}{others} is too short to reach the p-value threshold {threshold:g}: "
            f"its best site has p = {pvalue:.4g}; raise max_site_pvalue above that",
            stacklevel=4,
        )
