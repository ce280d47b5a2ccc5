"""A motif: its matrix, its background and, if it was discovered, its sites."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spinsift import _core
from spinsift._checks import check_positive
from spinsift.motifs._sequences import ALPHABETS, DNA, PROTEIN, check_alphabet, check_strands
from spinsift.motifs._sites import NO_SITES, SiteTable

if TYPE_CHECKING:
    import pandas as pd

    from spinsift._core import _ParsedMotif

# The number of sites that MEME's format assumes of a motif that states none.
ASSUMED_SITES = 20


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Motif:
    """A position probability matrix, as `discover` and `spinsift.io.read_motifs` return.

    Parameters
    ----------
    matrix : array_like of shape (width, letters)
        Probabilities or counts. Each row is scaled to sum to 1. Columns may be given by letter,
        as in a DataFrame or the ``counts`` of a Biopython motif.
    alphabet : str, optional
        ``"dna"``, ``"rna"``, ``"protein"`` or their letters. By default, DNA for 4 columns and
        protein for 20.
    background : array_like or mapping from letters, optional
        Letter frequencies that sites are scored against. Uniform by default.
    name : str, optional
        An identifier. The consensus by default.
    description : str, optional
        A second name, such as the transcription factor's.
    strands : {"forward", "both"}, optional
        The strands that sites lie on. Both by default for DNA.
    n_sites : float, optional
        How many sites the matrix was made from.
    log10_pvalue : float, optional
        The significance of a discovered motif.
    low_complexity : bool, default False
        Whether the motif is a run of one letter, a short repeat or a patch of biased composition.
    site_model : {"oops", "zoops", "anr"}, optional
        The model that a motif was discovered under.

    Attributes
    ----------
    alphabet : str
        The letters of the matrix's columns: ``"ACGT"``, ``"ACGU"`` or the 20 amino acids.

    Examples
    --------
    >>> from spinsift.motifs import Motif
    >>> motif = Motif([[8, 0, 0, 0], [0, 6, 2, 0], [0, 0, 0, 8]])
    >>> motif.consensus, motif.matrix[1].tolist()
    ('ACT', [0.0, 0.75, 0.25, 0.0])
    """

    matrix: NDArray[np.float64]
    alphabet: str
    background: NDArray[np.float64]
    name: str
    description: str
    strands: str
    n_sites: float | None
    log10_pvalue: float | None
    low_complexity: bool
    site_model: str | None
    _site_table: SiteTable

    def __init__(
        self,
        matrix: ArrayLike | Mapping[str, Any],
        alphabet: str | None = None,
        background: ArrayLike | Mapping[str, float] | None = None,
        *,
        name: str = "",
        description: str = "",
        strands: str | None = None,
        n_sites: float | None = None,
        log10_pvalue: float | None = None,
        low_complexity: bool = False,
        site_model: str | None = None,
        _site_table: SiteTable = NO_SITES,
    ) -> None:
        if letters := _labels_of(matrix):
            matrix, alphabet = _in_order(matrix, letters).T, alphabet or letters
        matrix = _probabilities("matrix", matrix, dimensions=2)
        alphabet = _alphabet_of(matrix, alphabet)
        if n_sites is not None:
            check_positive("n_sites", n_sites)
        vars(self).update(
            matrix=matrix,
            alphabet=alphabet,
            background=check_background(background, alphabet),
            description=str(description),
            strands=check_strands(strands, alphabet),
            n_sites=n_sites or len(_site_table) or None,
            log10_pvalue=log10_pvalue,
            low_complexity=low_complexity,
            site_model=site_model,
            _site_table=_site_table,
        )
        vars(self)["name"] = str(name) or self.consensus

    @property
    def width(self) -> int:
        """The number of positions."""
        return len(self.matrix)

    @property
    def consensus(self) -> str:
        """The likeliest letter at each position."""
        return "".join([self.alphabet[code] for code in self.matrix.argmax(axis=1).tolist()])

    @property
    def information(self) -> NDArray[np.float64]:
        """Each position's relative entropy to the background, in bits."""
        odds = np.where(self.matrix > 0, self.matrix, 1) / self.background
        return (self.matrix * np.log2(odds)).sum(axis=1)

    @cached_property
    def sites(self) -> pd.DataFrame:
        """The sites of a discovered motif; none for one that was read or made by hand.

        The columns are ``sequence`` (its index in the input), ``name``, ``start`` and ``end``
        (0-based, half-open, on the sequence as given), ``strand`` (``+`` or ``-``), ``score`` (log
        odds in bits) and ``text`` (as read along that strand).
        """
        return self._site_table.frame()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Motif):
            return NotImplemented
        return _values_of(self) == _values_of(other)

    def __hash__(self) -> int:
        return hash((self.name, self.matrix.shape))

    def __repr__(self) -> str:
        details = [repr(self.name), f"consensus={self.consensus!r}"]
        if self.n_sites is not None:
            details.append(f"n_sites={self.n_sites:.10g}")
        if self.log10_pvalue is not None:
            details.append(f"log10_pvalue={self.log10_pvalue:.1f}")
        if self.low_complexity:
            details.append("low_complexity=True")
        return f"Motif({', '.join(details)})"


def check_motifs(argument: str, motifs: Any) -> list[Motif]:
    """Return one motif or any number of them as a list."""
    items = list(motifs) if isinstance(motifs, Iterable) else [motifs]
    if not all(isinstance(item, Motif) for item in items):
        raise TypeError(f"{argument} must be a Motif or a list of them, not {motifs!r:.60}")
    return items


def parsed_motifs(
    entries: list[_ParsedMotif],
    alphabet: str | None = None,
    background: Any = None,
    strands: str | None = None,
) -> list[Motif]:
    """Return the motifs that the core read from a file with this alphabet, background and strands.

    The core has checked each one's own values, so only the first of a kind is checked here.
    """
    motifs, kinds = [], {}
    for name, description, letters, matrix, n_sites, log10_pvalue in entries:
        if (kind := (letters, matrix.shape[1])) not in kinds:
            kinds[kind] = vars(Motif(matrix, letters or alphabet, background, strands=strands))
        matrix.setflags(write=False)
        motif = Motif.__new__(Motif)
        own = vars(motif)
        own.update(kinds[kind])
        own["matrix"], own["n_sites"], own["log10_pvalue"] = matrix, n_sites, log10_pvalue
        own["name"], own["description"] = name or motif.consensus, description
        motifs.append(motif)
    return motifs


def check_background(background: Any, alphabet: str) -> NDArray[np.float64]:
    """Return positive letter frequencies from values in order or by letter; None is uniform."""
    if background is None:
        return _uniform(len(alphabet))
    problem = ValueError(f"background must have a frequency above 0 for each of {alphabet}")
    if letters := _labels_of(background):
        background = _in_order(background, letters)
    elif isinstance(background, Mapping):
        raise problem
    frequencies = _probabilities("background", background, dimensions=1)
    if len(frequencies) != len(alphabet) or not frequencies.all():
        raise problem
    return frequencies


def _values_of(motif: Motif) -> list[Any]:
    """Return a motif's fields and those of its sites, as values that compare plainly."""
    table = motif._site_table
    values = [getattr(motif, field.name) for field in fields(motif) if field.name != "_site_table"]
    values += [table.sequence, table.start, table.reverse, list(table.name.values)]
    return [value.tolist() if isinstance(value, np.ndarray) else value for value in values]


def _labels_of(values: Any) -> str | None:
    """Return the alphabet whose letters are the keys of a mapping, Series or DataFrame."""
    if not hasattr(values, "keys"):
        return None
    return next((each for each in ALPHABETS.values() if set(each) == set(values.keys())), None)


def _in_order(values: Any, letters: str) -> NDArray[Any]:
    return np.array([values[letter] for letter in letters])


@cache
def _uniform(size: int) -> NDArray[np.float64]:
    return _probabilities("background", np.ones(size), dimensions=1)


def _alphabet_of(matrix: NDArray[np.float64], alphabet: str | None) -> str:
    columns = matrix.shape[1]
    letters = (DNA if columns == 4 else PROTEIN) if alphabet is None else check_alphabet(alphabet)
    if columns != len(letters):
        raise ValueError(
            "matrix must have a row for each position and a column for each letter "
            f"({'4 or 20' if alphabet is None else len(letters)}), not the shape {matrix.shape}"
        )
    return letters


def _probabilities(name: str, values: Any, *, dimensions: int) -> NDArray[np.float64]:
    """Return a read-only copy whose last axis sums to 1. Values that already do keep their bits."""
    try:
        array = np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise TypeError(f"{name} must be an array of numbers, not {values!r:.60}") from error
    if array.ndim != dimensions or not array.size:
        raise ValueError(f"{name} must be a {dimensions}-D array, not of shape {array.shape}")
    _core.normalize_rows(name, array.reshape(-1), array.shape[-1])
    array.flags.writeable = False
    return array
