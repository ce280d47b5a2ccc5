"""Writing files whole or not at all."""

import functools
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
    protected = {(found.st_dev, found.st_ino) for path in inputs if (found := _status(path))}
    resolved = functools.cache(Path.resolve)
    seen, folders = set(), set()
    for path in outputs:
        target = _followed(path)
        # "new/../old" names no file until the folder "new" is made.
        found = _status(path) or _status(resolved(target.parent) / target.name)
        if (place := (resolved(target.parent), target.name)) in seen:
            raise ValueError(f"two results would both be written to {path}")
        seen.add(place)
        if found and stat.S_ISDIR(found.st_mode):
            raise IsADirectoryError(f"cannot write {path}: it is a folder")
        if found and stat.S_ISREG(found.st_mode):
            if (found.st_dev, found.st_ino) in protected:
                raise ValueError(f"{path} is an input; choose another name for the output")
            if not force:
                raise FileExistsError(f"{path} exists; use --force to replace it")
        if not _is_stream(found):
            folders.add(place[0])
    for folder in folders:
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
    found = _status(path)
    if _is_stream(found):
        with Path(path).open("wb") as stream:
            yield stream
        return
    target = _followed(path)
    temporary = _temporary_in(target.parent)
    if not found and not target.parent.is_dir():
        target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with temporary.open("x+b") as file:
            if found:
                temporary.chmod(found.st_mode)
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


def _followed(path: StrPath) -> Path:
    """Return where a link leads, so that writing keeps the link."""
    path = Path(path)
    return path.resolve() if path.is_symlink() else path


def _status(path: StrPath) -> os.stat_result | None:
    try:
        return os.stat(path)  # noqa: PTH116, as making a Path costs more than the call
    except (FileNotFoundError, NotADirectoryError):
        return None


def _is_stream(found: os.stat_result | None) -> bool:
    return found is not None and (stat.S_ISCHR(found.st_mode) or stat.S_ISFIFO(found.st_mode))


def _temporary_in(folder: Path) -> Path:
    return folder / f".spinsift-{os.urandom(6).hex()}.part"
