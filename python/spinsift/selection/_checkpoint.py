"""Giving each criterion its own place in a checkpoint folder."""

from __future__ import annotations

import functools
import os
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import joblib
import sklearn

from spinsift import _core

_DEEPEST = 12


def checkpoint_folder(checkpoint: Any, data: tuple[object, ...], code: tuple[object, ...]) -> str:
    """Make and return the folder for scores that follow from these arrays and these estimators."""
    if not isinstance(checkpoint, str | os.PathLike):
        raise TypeError(f"checkpoint must be the path of a folder, not {checkpoint!r}")
    if Path(checkpoint).is_file():
        raise NotADirectoryError(f"checkpoint must be a folder, and {checkpoint} is a file")
    versions = _core.__version__, sklearn.__version__
    folder = Path(checkpoint) / joblib.hash((versions, data, _described(code)), coerce_mmap=True)
    folder.mkdir(parents=True, exist_ok=True)
    return str(folder)


def _described(value: Any, depth: int = 0) -> object:
    """What decides an estimator's or a scorer's behaviour, in a form that can be hashed.

    Pickle would refuse a lambda, and know an edited function only by its unchanged name.
    """
    if depth > _DEEPEST:
        return None
    inner = functools.partial(_described, depth=depth + 1)
    if isinstance(value, list | tuple):
        return [inner(item) for item in value]
    if isinstance(value, dict):
        return {key: inner(item) for key, item in value.items()}
    if isinstance(value, type | ModuleType):
        return repr(value)
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, inner(value.co_consts)
    if isinstance(value, FunctionType):
        # A list or dict that a function closes over is, as a rule, its log or its cache.
        closed = [cell.cell_contents for cell in value.__closure__ or ()]
        closed = [item for item in closed if not isinstance(item, list | dict | set)]
        parts = value.__code__, value.__defaults__, value.__kwdefaults__, closed
        return value.__qualname__, inner(parts)
    if isinstance(value, MethodType):
        return inner((value.__func__, value.__self__))
    if isinstance(value, functools.partial):
        return inner((value.func, value.args, value.keywords))
    if hasattr(value, "get_params"):
        return inner((type(value), value.get_params(deep=False)))
    if callable(value) and hasattr(value, "__dict__"):
        return inner((type(value), getattr(value, "__name__", None), vars(value)))
    return value
