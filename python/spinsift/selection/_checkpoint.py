"""Giving each criterion its own place in a checkpoint folder."""

from __future__ import annotations

import dis
import functools
import os
import pickle
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import joblib
import sklearn

from spinsift.selection._estimators import NativeEstimator

#: The first release whose scores this one reproduces. A later one starts every checkpoint afresh.
_SCORES_AS_IN = "0.1.0"

_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_NAMINGS = {"LOAD_DEREF", "LOAD_GLOBAL", "STORE_DEREF", "STORE_GLOBAL"}
_STORES = {"STORE_ATTR", "STORE_DEREF", "STORE_GLOBAL", "STORE_SUBSCR"}
_CHANGING_METHODS = {"add", "append", "extend", "insert", "pop", "setdefault", "update"}


def checkpoint_folder(checkpoint: Any, data: tuple[object, ...], code: list[object]) -> str:
    """Make and return the folder for scores that follow from these arrays and these estimators."""
    if not isinstance(checkpoint, str | os.PathLike):
        raise TypeError(f"checkpoint must be the path of a folder, not {checkpoint!r}")
    if Path(checkpoint).is_file():
        raise NotADirectoryError(f"checkpoint must be a folder, and {checkpoint} is a file")
    versions = _SCORES_AS_IN, sklearn.__version__
    folder = Path(checkpoint) / joblib.hash((versions, data, _described(code)), coerce_mmap=True)
    folder.mkdir(parents=True, exist_ok=True)
    return str(folder)


def _described(value: Any, path: tuple[object, ...] = ()) -> object:
    """What decides an estimator's or a scorer's behaviour, in a form that can be hashed.

    Pickle would refuse a lambda, and know an edited function only by its unchanged name.
    ``path`` holds the objects that led here.
    """
    if isinstance(value, str | int | float | None):
        return value
    if any(value is earlier for earlier in path):
        return None
    inner = functools.partial(_described, path=(*path, value))
    if isinstance(value, list | tuple):
        return [inner(item) for item in value]
    if isinstance(value, dict):
        return {key: inner(item) for key, item in value.items()}
    if isinstance(value, type | ModuleType):
        return repr(value)
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, inner(value.co_consts)
    if isinstance(value, FunctionType):
        parts = value.__code__, value.__defaults__, value.__kwdefaults__, _settings(value)
        return value.__qualname__, inner(parts)
    if isinstance(value, MethodType):
        return inner((value.__func__, value.__self__))
    if isinstance(value, functools.partial):
        return inner((value.func, value.args, value.keywords))
    if hasattr(value, "get_params"):
        params = value.get_params(deep=False)
        if isinstance(value, NativeEstimator):
            del params["robust"]  # the caller adds it where it changes a score
        return inner((type(value), params))
    if callable(value) and hasattr(value, "__dict__"):
        return inner((type(value), getattr(value, "__name__", None), vars(value)))
    try:
        return joblib.hash(value, coerce_mmap=True)
    except (TypeError, RuntimeError, pickle.PicklingError):  # a lock, or an open file
        return repr(type(value))


def _settings(function: FunctionType) -> dict[str, object]:
    """The outer variables that a function only reads.

    One that it changes is its log, counter or cache, and a global path is where it keeps those:
    they differ in a run that resumes. A library's globals are not the user's settings.
    """
    code = function.__code__
    steps = list(_instructions(code))
    cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
    found = {name: cell.cell_contents for name, cell in cells}
    if not code.co_filename.startswith(_LIBRARIES):
        names = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
        named = {name: function.__globals__.get(name) for name in names}
        found |= {name: value for name, value in named.items() if not _is_path(value)}
    # `log.append(x)` and `log["calls"] += 1` start at the same place in the source as `log`.
    changes = {_place(step) for step in steps if _is_change(step)}
    changed = {s.argval for s in steps if s.opname in _NAMINGS and _place(s) in changes}
    return {name: found[name] for name in sorted(found.keys() - changed)}


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _is_change(step: dis.Instruction) -> bool:
    is_method = step.opname in ("LOAD_ATTR", "LOAD_METHOD")
    return step.argval in _CHANGING_METHODS if is_method else step.opname in _STORES


def _place(step: dis.Instruction) -> object:
    return step.positions and (step.positions.lineno, step.positions.col_offset)


def _is_path(value: object) -> bool:
    return isinstance(value, os.PathLike) or (isinstance(value, str) and os.sep in value)
