"""Many strings in two arrays, which the core and pandas read without an object for each."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import NDArray

from spinsift import _core

if TYPE_CHECKING:
    import pandas as pd

_BATCH = 1024


class Strings(Sequence[str]):
    """UTF-8 laid end to end, as in Arrow. String ``i`` is ``data[bounds[i]:bounds[i + 1]]``."""

    def __init__(self, data: NDArray[np.uint8], bounds: NDArray[np.int64]) -> None:
        self.data, self.bounds = data, bounds

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> Strings: ...
    def __getitem__(self, index: int | slice) -> str | Strings:
        if isinstance(index, slice):
            return packed(self, np.arange(*index.indices(len(self)), dtype=np.int64))
        return self._list[index]

    def __iter__(self) -> Iterator[str]:
        if len(self) <= _BATCH or "_list" in vars(self):
            return iter(self._list)
        # A loop over millions of reads then holds only a batch of them as objects.
        batches = (self.bounds[at : at + _BATCH + 1] for at in range(0, len(self), _BATCH))
        return chain.from_iterable(_core.unpack_strings(Strings(self.data, b)) for b in batches)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Strings):
            return NotImplemented
        return np.array_equal(self.bounds, other.bounds) and np.array_equal(self.data, other.data)

    def __reduce__(self) -> tuple[Any, ...]:
        return Strings, (self.data, self.bounds)

    def first(self) -> str:
        """Return the first string, or an empty one, without making the others."""
        return str(self.data[: self.bounds[min(len(self), 1)]].data, "utf-8")

    @cached_property
    def _list(self) -> list[str]:
        """Kept, or a loop that cuts sites out of a chromosome would copy it for each."""
        return _core.unpack_strings(self)


def packed(strings: list[str] | Strings, indexes: NDArray[np.int64] | None = None) -> Strings:
    """Return the strings at ``indexes``, or all of them."""
    return Strings(*_core.pack_strings(strings, indexes))


def text_array(levels: list[str] | Strings, codes: NDArray[np.int64], dtype: pd.StringDtype) -> Any:
    """Return each code's level as a pandas array, in which -1 is a missing value."""
    import pandas as pd

    if dtype.storage != "pyarrow":
        return pd.array(list(levels), dtype=dtype).take(codes, allow_fill=True)
    import pyarrow as pa

    cells, is_present = packed(levels, codes), np.packbits(codes >= 0, bitorder="little")
    buffers = map(pa.py_buffer, (cells.bounds, cells.data, is_present))
    return dtype.__from_arrow__(pa.LargeStringArray.from_buffers(len(cells), *buffers))
