"""Sequences as users have them, made ready for the core."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from spinsift import _core
from spinsift._checks import check_choice, check_integer

SequencesLike: TypeAlias = Iterable[Any] | Mapping[Any, Any]

ALPHABETS = {"dna": "ACGT", "rna": "ACGU", "protein": "ACDEFGHIKLMNPQRSTVWY"}
DNA, RNA, PROTEIN = ALPHABETS.values()


@dataclass(frozen=True, slots=True)
class Sequences:
    """The texts of sequences, their names, and how the core is to read them."""

    texts: list[str]
    names: Sequence[str] | None
    alphabet: str
    mask_lowercase: bool = False
    center: int | None = None

    def __len__(self) -> int:
        return len(self.texts)

    def names_of(self, indexes: Iterable[int]) -> list[str]:
        """Return these sequences' names. One without a name is called by its index."""
        if (names := self.names) is None:
            return list(map(str, indexes))
        return [names[index] or str(index) for index in indexes]


def as_sequences(
    sequences: SequencesLike,
    alphabet: str | None = None,
    *,
    mask_lowercase: bool = False,
    center: int | None = None,
    argument: str = "sequences",
) -> Sequences:
    """Gather strings, Biopython records or a mapping from names, and settle their alphabet."""
    texts, names = texts_and_names(sequences, argument)
    letters = _core.detect_alphabet(texts) if alphabet is None else check_alphabet(alphabet)
    if center is not None:
        center = check_integer("center", center, 1)
    return Sequences(texts, names, letters, bool(mask_lowercase), center)


def texts_and_names(
    sequences: SequencesLike, argument: str = "sequences"
) -> tuple[list[str], Sequence[str] | None]:
    """Return each sequence as a string, and the names if there are any."""
    if isinstance(sequences, Sequences):
        return sequences.texts, sequences.names
    if isinstance(sequences, str | bytes | os.PathLike) or _is_one_sequence(sequences):
        raise TypeError(
            f"{argument} must be a collection of sequences, not one {type(sequences).__name__}: "
            "put a single sequence in a list, and read a file with spinsift.io.read_fasta"
        )
    if not isinstance(sequences, Iterable) or hasattr(sequences, "columns"):
        raise TypeError(
            f"{argument} must be strings, Biopython records or a mapping from names, "
            f"not {type(sequences).__name__}"
        )
    names: list[str] | None = None
    if hasattr(sequences, "items"):  # a mapping or a pandas Series
        pairs = list(sequences.items())
        names, items = [str(name) for name, _ in pairs], [item for _, item in pairs]
    else:
        items = list(sequences)
    if set(map(type, items)) <= {str}:
        return items, names
    if names is None:
        names = [_name(item) for item in items]
    return [_text(item, f"{argument}[{index}]") for index, item in enumerate(items)], names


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


def _is_one_sequence(value: object) -> bool:
    return hasattr(value, "reverse_complement")


def _name(item: object) -> str:
    name = getattr(item, "id", None)
    return "" if name in (None, "<unknown id>") else str(name)


def _text(item: object, place: str) -> str:
    residues = getattr(item, "seq", item)
    if isinstance(residues, bytes | bytearray):
        return residues.decode("latin-1")
    if isinstance(residues, str) or _is_one_sequence(residues):
        return str(residues)
    raise TypeError(f"{place} must be a string or a Biopython record, not {item!r:.60}")
