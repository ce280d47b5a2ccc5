"""What a column that is not all numbers holds: categories, dates, or a slip of the hand."""

import re
import warnings
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

from spinsift._strings import Strings, packed, text_array
from spinsift.io._header import folded

_WORD, _NUMBER, _FOREIGN_NUMBER = range(3)

# Grades such as 0, 1, 2, 3+ and chromosomes have no more distinct numbers than this.
_MOST_GRADES = 24
_MOST_STRAY_WORDS = 10

_DATE = re.compile(r"\d{1,4}[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d{1,4}|[A-Za-z]{3,9} \d\d?, \d{4}")
_AS_TEXT = "read the column as it is with --text (text= in Python)"
STRINGS = pd.StringDtype(na_value=np.nan)


@dataclass(frozen=True)
class TextColumn:
    """Distinct cells, what each looks like, and each row's index into them (-1 if missing)."""

    name: str
    lines: list[tuple[int, int]]  # some rows, and their lines; rows between take a line each
    levels: Strings
    spellings: NDArray[np.uint8]
    codes: NDArray[np.int64]

    def verbatim(self) -> Any:
        """Return the cells as strings."""
        return text_array(self.levels, self.codes, STRINGS)

    def interpreted(self, *, is_target: bool) -> Any:
        """Return the cells as dates or tidied strings, unless they are numbers gone wrong."""
        self._refuse_strays()
        if not is_target and (dates := self._dates()) is not None:
            return dates.array.take(self.codes, allow_fill=True)
        return self._one_spelling_each(is_target).verbatim()

    def _counts(self) -> NDArray[np.intp]:
        return np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]

    def _place(self, level: int) -> str:
        row = int(np.argmax(self.codes == level))
        known, line = max(pair for pair in self.lines if pair[0] <= row)
        return f"line {line + row - known}, column {self.name!r}: {self.levels[level]!r}"

    def _refuse_strays(self) -> None:
        is_word = self.spellings == _WORD
        if is_word.all():
            return
        counts = self._counts()
        words, total = counts[is_word].sum(), counts.sum()
        if 2 * words >= total:
            return
        if not words:
            if (self.spellings == _FOREIGN_NUMBER).any():
                raise ValueError(
                    f"{self._place(int(np.argmax(self.spellings == _FOREIGN_NUMBER)))} does not "
                    f"use the table's decimal mark; correct it, give --decimal, or {_AS_TEXT}"
                )
            return
        place = self._place(int(np.argmax(is_word)))
        graded = (~is_word).sum() <= _MOST_GRADES and words > max(2, total / 50)
        coded = is_word.sum() > _MOST_STRAY_WORDS and words > total / 10
        if not (graded or coded):
            raise ValueError(
                f"{place} is not a number, unlike most of its column; correct or empty the cell, "
                f"or {_AS_TEXT}"
            )
        warnings.warn(f"{place} is not a number, so the column is read as categories", stacklevel=2)

    def _dates(self) -> pd.DatetimeIndex | None:
        if not _DATE.match(first := self.levels.first()):
            return None
        with warnings.catch_warnings(action="ignore"):
            formats = {guess_datetime_format(first, dayfirst=order) for order in (True, False)}
        if re.match(r"\d{4}-", first):
            formats = {"ISO8601"}
        elif re.match(r"\d\d?\.", first):
            formats = {form for form in formats if form and form.startswith("%d")}
        levels = list(self.levels)
        readings = [
            pd.to_datetime(levels, format=form, errors="coerce", utc=True).tz_localize(None)
            for form in formats - {None}
        ]
        readings = [dates for dates in readings if not dates.hasnans]
        if len(readings) > 1 and (differs := readings[0] != readings[1]).any():
            raise ValueError(
                f"{self._place(int(np.argmax(differs)))} could be day first or month first; "
                f"write dates as 2024-12-31, or {_AS_TEXT}"
            )
        return readings[0] if readings else None

    def _one_spelling_each(self, is_target: bool) -> Self:
        """Merge "Yes", "yes" and "YES", but not the genotypes "AA", "Aa" and "aa"."""
        if len(self.spellings) > max(100, len(self.codes) // 2):
            return self
        groups, levels = defaultdict(list), list(self.levels)
        for level, text in enumerate(levels):
            groups[folded(text)].append(level)
        if len(groups) == len(self.levels):
            return self
        counts = self._counts()
        for key, group in groups.items():
            if len(group) == 1:
                continue
            usual, *others = sorted(group, key=lambda level: -counts[level])
            if (len(key) > 2 or key == "no") and all(_is_plain(levels[at]) for at in group):
                warnings.warn(
                    f"{self._place(others[0])} is read as {levels[usual]!r}", stacklevel=2
                )
                for level in others:
                    levels[level] = levels[usual]
            elif is_target:
                raise ValueError(
                    f"{self._place(others[0])} differs from the label {levels[usual]!r} only in "
                    f"letter case or spaces; make them the same, or {_AS_TEXT}"
                )
        return replace(self, levels=packed(levels))


def _is_plain(text: str) -> bool:
    return text in (text.lower(), text.upper(), text.title(), text.capitalize())
