"""Sequences as users have them, made ready for the core."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any, NamedTuple, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from spinsift import _core
from spinsift._checks import check_choice, check_integer
from spinsift._strings import Strings, packed

SequencesLike: TypeAlias = Iterable[Any] | Mapping[Any, Any]

ALPHABETS = {"dna": "ACGT", "rna": "ACGU", "protein": "ACDEFGHIKLMNPQRSTVWY"}
DNA, RNA, PROTEIN = ALPHABETS.values()


class Record(NamedTuple):
    """A sequence and the header line above it, without its ``>``."""

    description: str
    seq: str

    @property
    def id(self) -> str:
        """The first word of the header."""
        return _first_word(self.description)


@dataclass(frozen=True, repr=False, slots=True)
class Records(Sequence[Record]):
    """The records of a FASTA file, whose strings are made only when they are asked for."""

    headers: Strings
    texts: Strings

    def __len__(self) -> int:
        return len(self.texts)

    @overload
    def __getitem__(self, index: int) -> Record: ...
    @overload
    def __getitem__(self, index: slice) -> Records: ...
    def __getitem__(self, index: int | slice) -> Record | Records:
        if isinstance(index, slice):
            return Records(self.headers[index], self.texts[index])
        return Record(self.headers[index], self.texts[index])

    def __iter__(self) -> Iterator[Record]:
        # Record's own constructor is a Python function, and takes three times as long.
        return map(tuple.__new__, repeat(Record), zip(self.headers, self.texts, strict=True))

    def __repr__(self) -> str:
        return f"<{len(self)} FASTA records>"


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Sequences:
    """The texts of sequences, their labels, and how the core is to read them.

    A label is a name, or with ``has_headers`` a header line whose first word is the name.
    """

    texts: list[str] | Strings
    labels: Strings | None
    has_headers: bool
    alphabet: str = DNA
    mask_lowercase: bool = False
    center: int | None = None

    def __len__(self) -> int:
        return len(self.texts)

    def names_of(self, indexes: NDArray[np.int64]) -> Strings:
        """Return the names of distinct sequences. One without a name is called by its index."""
        return Strings(*_core.sequence_names(self.labels, self.has_headers, indexes)[0])

    def lengths(self) -> NDArray[np.int64]:
        """Return the length of each text, gaps included."""
        if isinstance(self.texts, Strings):
            return np.diff(self.texts.bounds)
        return np.fromiter(map(len, self.texts), np.int64, len(self.texts))

    def check_indexes(self, indexes: NDArray[np.int64]) -> None:
        """Refuse the sequence indexes of sites that were found in other sequences."""
        if len(indexes) and not 0 <= indexes.min() <= indexes.max() < len(self):
            raise ValueError("sites refer to sequences that are not there: give the ones searched")


def as_sequences(
    sequences: SequencesLike,
    alphabet: str | None = None,
    *,
    mask_lowercase: bool = False,
    center: int | None = None,
    argument: str = "sequences",
) -> Sequences:
    """Gather strings, Biopython records or a mapping from names, and settle their alphabet."""
    texts, labels, has_headers = _gather(sequences, argument)
    letters = _core.detect_alphabet(texts) if alphabet is None else check_alphabet(alphabet)
    if center is not None:
        center = check_integer("center", center, 1)
    return Sequences(texts, labels, has_headers, letters, bool(mask_lowercase), center)


def check_alphabet(alphabet: str) -> str:
    """Return the letters of an alphabet given by its name, in any case, or by its letters."""
    if isinstance(alphabet, str):
        if alphabet in ALPHABETS.values():
            return alphabet
        alphabet = alphabet.lower()
    return ALPHABETS[check_choice("alphabet", alphabet, ALPHABETS)]


def check_strands(strands: str | None, alphabet: str) -> str:
    """Return ``"forward"`` or ``"both"``; None means both for DNA alone."""
    if strands is None:
        return "both" if alphabet == DNA else "forward"
    if check_choice("strands", strands, ("forward", "both")) == "both" and alphabet == PROTEIN:
        raise ValueError("strands cannot be 'both' for protein, which has no reverse strand")
    return strands


def warn_of_skipped(skipped: int, total: int, width: int) -> None:
    """Tell the caller of a public function how many sequences could not hold a site."""
    if skipped:
        warnings.warn(
            f"skipped {skipped} of {total} sequences: too short or too masked "
            f"to hold a site of {width} letters",
            stacklevel=3,
        )


def _gather(sequences: Any, argument: str) -> tuple[list[str] | Strings, Strings | None, bool]:
    if isinstance(sequences, Records):
        return sequences.texts, sequences.headers, True
    if isinstance(sequences, str | bytes | os.PathLike | Record) or _is_biopython(sequences):
        raise TypeError(
            f"{argument} must be a collection of sequences, not one {type(sequences).__name__}: "
            "put a single sequence in a list, and read a file with spinsift.io.read_fasta"
        )
    if not isinstance(sequences, Iterable) or hasattr(sequences, "columns"):
        raise TypeError(
            f"{argument} must be strings, Biopython records or a mapping from names, "
            f"not {type(sequences).__name__}"
        )
    names = None
    if hasattr(sequences, "keys") and hasattr(sequences, "values"):
        names = packed(list(map(str, _listed(sequences.keys()))))
        # A mapping's values are a method, and a pandas Series' are not.
        sequences = sequences.values() if callable(sequences.values) else sequences
    items = _listed(sequences)
    if _core.are_strings(items):
        return items, names, False
    if names is None and set(map(type, items)) == {Record}:
        return [item.seq for item in items], packed([item.description for item in items]), True
    texts = [_text(item, argument, index) for index, item in enumerate(items)]
    return (texts, names or packed(list(map(_header, items))), names is None)


def _listed(items: Any) -> list[Any]:
    """NumPy and pandas give up their items far sooner all at once, and as plain strings."""
    if getattr(items, "ndim", 0) and hasattr(items, "tolist"):
        items = items.tolist()
    return items if type(items) is list else list(items)


def _is_biopython(value: object) -> bool:
    return hasattr(value, "reverse_complement")


def _first_word(header: str) -> str:
    return "".join(header.split(maxsplit=1)[:1])


def _header(item: Any) -> str:
    name, description = str(getattr(item, "id", "")), str(getattr(item, "description", ""))
    if name == "<unknown id>":
        return ""
    if description == "<unknown description>" or not description:
        return name
    return description if _first_word(description) == name else f"{name} {description}"


def _text(item: object, argument: str, index: int) -> str:
    residues = getattr(item, "seq", item)
    if isinstance(residues, bytes | bytearray):
        return residues.decode("latin-1")
    if isinstance(residues, str) or _is_biopython(residues):
        return str(residues)
    raise TypeError(f"{argument}[{index}] must be a string or a Biopython record, not {item!r:.60}")
