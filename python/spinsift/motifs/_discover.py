"""Discovery of motifs of unknown width, with their sites and significance."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import overload

import numpy as np

from spinsift import _core
from spinsift._checks import check_choice, check_integer, check_positive
from spinsift._runtime import Progress, RandomState, Run
from spinsift.motifs._motif import Motif
from spinsift.motifs._sequences import (
    PROTEIN,
    SequencesLike,
    as_sequences,
    check_strands,
    warn_of_skipped,
)
from spinsift.motifs._sites import SiteTable

SITE_MODELS = ("oops", "zoops", "anr")
NUCLEOTIDE_WIDTHS = (6, 30)
PROTEIN_WIDTHS = (6, 50)
MOST_MOTIFS = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Discovery(Sequence[Motif]):
    """The motifs that `discover` found, best first. It is empty, and false, if there are none.

    Attributes
    ----------
    motifs : tuple of Motif
        The same motifs that indexing and iteration give.
    skipped : tuple of int
        The indexes of the sequences that are too short or too masked to hold a site.
    redundant : int
        How many sequences repeat, in whole or in part, what came before them. The repeats are no
        evidence for a motif, but their sites are reported.
    background_order : int
        The order of the Markov background.
    """

    motifs: tuple[Motif, ...]
    skipped: tuple[int, ...]
    redundant: int
    background_order: int

    @overload
    def __getitem__(self, index: int) -> Motif: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Motif, ...]: ...
    def __getitem__(self, index: int | slice) -> Motif | tuple[Motif, ...]:
        return self.motifs[index]

    def __len__(self) -> int:
        return len(self.motifs)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Discovery | list | tuple):
            return NotImplemented
        return self.motifs == tuple(other)

    def __hash__(self) -> int:
        return hash(self.motifs)

    def __repr__(self) -> str:
        return f"Discovery({list(self.motifs)!r})"


def discover(
    sequences: SequencesLike,
    *,
    width: int | tuple[int, int] | None = None,
    max_motifs: int = 3,
    max_pvalue: float = 0.05,
    site_model: str = "zoops",
    alphabet: str | None = None,
    strands: str | None = None,
    control: SequencesLike | None = None,
    background_order: int | None = None,
    mask_lowercase: bool = False,
    center: int | None = None,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    progress: Progress = True,
) -> Discovery:
    """Find the motifs that DNA, RNA or protein sequences share.

    Parameters
    ----------
    sequences : iterable of str or Biopython records, or mapping from names
        Either case. No site holds an ambiguity code or a stop sign; gaps are stepped over.
    width : int or (int, int), optional
        The width, or the least and greatest, up to 128. By default it is found from 6 to 30 for
        nucleotides and from 6 to 50 for protein.
    max_motifs : int, default 3
        The most motifs to return.
    max_pvalue : float, default 0.05
        The search stops at the first motif with a higher p-value. 1 keeps everything.
    site_model : {"zoops", "oops", "anr"}, default "zoops"
        The sites in a sequence: zero or one, exactly one, or any number.
    alphabet : {"dna", "rna", "protein"}, optional
        Detected by default.
    strands : {"forward", "both"}, optional
        By default, both for DNA and forward for RNA and protein.
    control : like `sequences`, optional
        Sequences to fit the background to. Motifs that are as common in them are left out; with
        ``max_pvalue=1`` they come last, with a p-value of 1.
    background_order : int, optional
        The order of the Markov background: up to 5 for nucleotides and 2 for protein. By default,
        the highest that the data repay, up to 2 and 1.
    mask_lowercase : bool, default False
        Treat lower-case letters as unknown.
    center : int, optional
        Search only this many letters in the middle of each sequence.
    n_jobs : int, optional
        Threads; by default all that this process may use. The result is the same for any number.
    random_state : int, Generator, RandomState or None, default 0
        The seed; None takes a fresh one.
    progress : bool or callable, default True
        Show a bar on a terminal, or call ``progress(done, total)``.

    Returns
    -------
    Discovery
        A sequence of `Motif`, best first, each with its ``sites`` and ``log10_pvalue``.

    Notes
    -----
    Restarts of the chaotic sampler and over-represented words give starting points, which EM
    refines. A motif's p-value is the chance that sequences of the same composition but without a
    motif give as much evidence for any motif, so it already allows for the search.

    Examples
    --------
    >>> import numpy as np
    >>> from spinsift.motifs import discover
    >>> flanks = np.random.default_rng(0).choice(list("ACGT"), (30, 2, 40))
    >>> sequences = ["".join(left) + "TTGACGCATG" + "".join(right) for left, right in flanks]
    >>> (motif,) = discover(sequences, strands="forward")
    >>> motif.consensus, len(motif.sites), motif.log10_pvalue < -50
    ('TTGACGCATG', 30, True)
    """
    searched = as_sequences(sequences, alphabet, mask_lowercase=mask_lowercase, center=center)
    letters, compared = searched.alphabet, None
    if control is not None:
        compared = as_sequences(
            control, letters, mask_lowercase=mask_lowercase, center=center, argument="control"
        )
    if background_order is not None:
        background_order = check_integer("background_order", background_order)
    strands, widths = check_strands(strands, letters), _check_widths(width, letters)
    options = {
        "widths": widths,
        "max_motifs": check_integer("max_motifs", max_motifs, 1, MOST_MOTIFS),
        "max_pvalue": check_positive("max_pvalue", max_pvalue, 1),
        "site_model": check_choice("site_model", site_model, SITE_MODELS),
        "both_strands": strands == "both",
        "background_order": background_order,
    }
    with Run("Discovering", n_jobs=n_jobs, random_state=random_state, progress=progress) as run:
        found = _core.discover_motifs(searched, compared, options, run)
    warn_of_skipped(len(found["skipped"]), len(searched), widths[0])
    motifs = tuple(
        Motif(
            np.reshape(probabilities, (-1, len(letters))),
            letters,
            found["background"],
            strands=strands,
            site_model=site_model,
            log10_pvalue=log10_pvalue,
            low_complexity=low_complexity,
            _site_table=SiteTable.from_core(sites, searched, len(probabilities) // len(letters)),
        )
        for probabilities, sites, log10_pvalue, low_complexity in found["motifs"]
    )
    return Discovery(motifs, tuple(found["skipped"]), found["redundant"], found["background_order"])


def _check_widths(width: int | tuple[int, int] | None, letters: str) -> tuple[int, int]:
    if width is None:
        return PROTEIN_WIDTHS if letters == PROTEIN else NUCLEOTIDE_WIDTHS
    given = width.tolist() if isinstance(width, np.ndarray) else width
    bounds = given if isinstance(given, tuple | list) else (given, given)
    if len(bounds) != 2:
        raise ValueError(f"width must be a number or a pair (min, max), not {width!r}")
    least, most = (check_integer("width", bound, 1, _core.MAX_MOTIF_WIDTH) for bound in bounds)
    if least > most:
        raise ValueError(f"width must be a pair (min, max) with min <= max, not {width!r}")
    return least, most
