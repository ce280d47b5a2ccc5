"""Reading a file or standard input as bytes or text.

Small files are read without NumPy, whose import would double the time of `spinsift dither`.
"""

from __future__ import annotations

import io
import os
import stat
import sys
from typing import TYPE_CHECKING, TypeAlias

from spinsift import _core
from spinsift._runtime import Run
from spinsift.io._output import StrPath

if TYPE_CHECKING:
    import numpy as np

Bytes: TypeAlias = "np.ndarray[tuple[int], np.dtype[np.uint8]]"

_GZIP_MAGIC = b"\x1f\x8b"

# From this size NumPy asks for huge pages, which are several times quicker to fill.
_LARGE = 4 << 20

# Offered every encoding it knows, a detector misreads Western European text.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


def read_bytes(path: StrPath) -> memoryview:
    """Return a file's content, writable, and unpacked if it is gzip. ``"-"`` is standard input."""
    data = memoryview(bytearray(sys.stdin.buffer.read())) if path == "-" else _read_file(path)
    if data[:2] != _GZIP_MAGIC:
        return data
    try:
        return _core.unpack_gzip(_array(data), Run("unpacking", progress=False)).data
    except ValueError as error:
        raise ValueError(f"{path} is a damaged or truncated gzip file: {error}") from error


def as_utf8(data: memoryview, path: StrPath, encoding: str | None = None) -> Bytes:
    """Return ``data``, which this may overwrite, as UTF-8 with ``\\n`` line ends."""
    return _array(_tidied(data, path, encoding))


def read_utf8(path: StrPath, encoding: str | None = None) -> Bytes:
    """Return a text file as UTF-8, whatever its compression, encoding and line ends."""
    return as_utf8(read_bytes(path), path, encoding)


def read_text(path: StrPath, encoding: str | None = None) -> str:
    """Return what `read_utf8` does, as a string."""
    return str(_tidied(read_bytes(path), path, encoding), "utf-8")


def _array(data: memoryview) -> Bytes:
    import numpy as np

    return np.frombuffer(data, np.uint8)


def _read_file(path: StrPath) -> memoryview:
    with io.BufferedReader(io.FileIO(os.fspath(path))) as file:
        status = os.fstat(file.fileno())
        if not (stat.S_ISREG(status.st_mode) and (size := status.st_size)):
            return memoryview(bytearray(file.read()))
        data = memoryview(bytearray(size)) if size < _LARGE else _large_buffer(size)
        return data[: file.readinto(data)]


def _large_buffer(size: int) -> memoryview:
    import numpy as np

    return np.empty(size, np.uint8).data


def _tidied(data: memoryview, path: StrPath, encoding: str | None) -> memoryview:
    if encoding is not None or (span := _core.tidy_text(data)) is None:
        data = memoryview(_recoded(bytes(data), path, encoding))
        span = _core.tidy_text(data)
    if span is None:
        raise ValueError(f"{path} is not a text file")
    return data[slice(*span)]


def _recoded(data: bytes, path: StrPath, encoding: str | None) -> bytearray:
    if not encoding:
        import chardet

        found = chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)
        encoding = found["encoding"] or "utf-8"
    try:
        return bytearray(data.decode(encoding), "utf-8")
    except LookupError:
        raise ValueError(f"{encoding!r} is not the name of a text encoding") from None
    except UnicodeError as error:
        raise ValueError(f"{path} is not a text file, or needs --encoding: {error}") from error
