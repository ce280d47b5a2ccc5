"""Reading a file or standard input as bytes or text."""

import io
import os
import sys
from typing import TypeAlias

import numpy as np

from spinsift import _core
from spinsift._runtime import Run
from spinsift.io._output import StrPath

# Unlike `bytes`, a large array gets huge pages and can be tidied in place.
Bytes: TypeAlias = np.ndarray[tuple[int], np.dtype[np.uint8]]

_GZIP_MAGIC = b"\x1f\x8b"

# Offered every encoding it knows, a detector misreads Western European text.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


def read_bytes(path: StrPath) -> Bytes:
    """Return a file's content, unpacked if it is gzip. ``"-"`` is standard input."""
    data = as_array(sys.stdin.buffer.read()) if path == "-" else _read_file(path)
    if data[:2].tobytes() != _GZIP_MAGIC:
        return data
    try:
        return _core.unpack_gzip(data, Run("unpacking", progress=False))
    except ValueError as error:
        raise ValueError(f"{path} is a damaged or truncated gzip file: {error}") from error


def as_utf8(data: Bytes, path: StrPath, encoding: str | None = None) -> Bytes:
    """Return ``data``, which this may overwrite, as UTF-8 with ``\\n`` line ends."""
    if encoding is not None or (span := _core.tidy_text(data)) is None:
        data = as_array(_recoded(data.tobytes(), path, encoding))
        span = _core.tidy_text(data)
    if span is None:
        raise ValueError(f"{path} is not a text file")
    return data[slice(*span)]


def read_utf8(path: StrPath, encoding: str | None = None) -> Bytes:
    """Return a text file as UTF-8, whatever its compression, encoding and line ends."""
    return as_utf8(read_bytes(path), path, encoding)


def read_text(path: StrPath, encoding: str | None = None) -> str:
    """Return what `read_utf8` does, as a string."""
    return str(read_utf8(path, encoding).data, "utf-8")


def as_array(data: bytes) -> Bytes:
    """Return a copy that can be tidied."""
    return np.frombuffer(data, np.uint8).copy()


def _read_file(path: StrPath) -> Bytes:
    with io.BufferedReader(io.FileIO(os.fspath(path))) as file:
        data = np.empty(os.fstat(file.fileno()).st_size, np.uint8)
        count, rest = file.readinto(data.data), file.read()
    # A pipe has no size, so all of it is in the rest.
    return np.concatenate([data[:count], np.frombuffer(rest, np.uint8)]) if rest else data[:count]


def _recoded(data: bytes, path: StrPath, encoding: str | None) -> bytes:
    if not encoding:
        import chardet

        found = chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)
        encoding = found["encoding"] or "utf-8"
    try:
        return data.decode(encoding).encode()
    except LookupError:
        raise ValueError(f"{encoding!r} is not the name of a text encoding") from None
    except UnicodeError as error:
        raise ValueError(f"{path} is not a text file, or needs --encoding: {error}") from error
