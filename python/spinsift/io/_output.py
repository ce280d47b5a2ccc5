"""Writing files whole or not at all."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias

from spinsift import _core
from spinsift._runtime import Run

StrPath: TypeAlias = str | os.PathLike[str]


def check_outputs(outputs: Iterable[StrPath], *, inputs: Iterable[StrPath], force: bool) -> None:
    """Fail now, before any work, if writing these files later would fail or lose something."""
    protected = {_identity(Path(path)) for path in inputs if Path(path).exists()}
    seen: set[Path] = set()
    for path in map(Path, outputs):
        target = path.resolve()
        if target in seen:
            raise ValueError(f"two results would both be written to {path}")
        seen.add(target)
        if path.is_dir():
            raise IsADirectoryError(f"cannot write {path}: it is a folder")
        if path.is_file():
            if _identity(path) in protected:
                raise ValueError(f"{path} is an input; choose another name for the output")
            if not force:
                raise FileExistsError(f"{path} exists; use --force to replace it")
    for folder in {target.parent for target in seen if not _is_stream(_mode(target))}:
        existing = next(parent for parent in (folder, *folder.parents) if parent.exists())
        try:
            probe = _temporary_in(existing)
            probe.touch(exist_ok=False)
            probe.unlink()
        except OSError as error:
            raise OSError(f"cannot write in {existing}: {error.strerror}") from error


@contextmanager
def replacing(path: StrPath) -> Iterator[BinaryIO]:
    """Open a file that takes the place of ``path`` only when the block ends without error.

    Missing folders are made. A pipe or device is written to directly.
    """
    target = Path(path)
    mode = _mode(target)
    if _is_stream(mode):
        with target.open("wb") as stream:
            yield stream
        return
    if target.is_symlink():
        target = target.resolve()
    temporary = _temporary_in(target.parent)
    if mode is None and not target.parent.is_dir():
        target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with temporary.open("x+b") as file:
            if mode is not None:
                temporary.chmod(mode)
            yield file
        temporary.replace(target)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise


def write_pieces(path: StrPath, pieces: Iterable[bytes]) -> None:
    """Write a file, whole or not at all, gzipped if its name ends in ``.gz``."""
    if Path(path).suffix.lower() == ".gz":
        pieces = [_core.pack_gzip(list(pieces), Run("packing", progress=False))]
    with replacing(path) as file:
        file.writelines(pieces)


def write_text(path: StrPath, text: str) -> None:
    """Write ``text`` as UTF-8 with `write_pieces`."""
    write_pieces(path, [text.encode()])


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _mode(path: Path) -> int | None:
    """Return the kind and permissions of a file, or None if there is none."""
    try:
        return path.stat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None


def _is_stream(mode: int | None) -> bool:
    return mode is not None and (stat.S_ISCHR(mode) or stat.S_ISFIFO(mode))


def _temporary_in(folder: Path) -> Path:
    return folder / f".spinsift-{os.urandom(6).hex()}.part"
