"""Checks of arguments, with messages that name the argument and what was found."""

import importlib
import math
import operator
from collections.abc import Collection
from types import ModuleType
from typing import Any


def check_integer(name: str, value: Any, low: int = 0, high: int = 2**63 - 1) -> int:
    """Return ``value`` as an int from ``low`` to ``high`` inclusive."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    number = operator.index(value)
    _check_range(name, number, low, high)
    return number


def check_number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """Return ``value`` as a finite float from ``low`` to ``high`` inclusive."""
    if isinstance(value, bool | str) or not hasattr(value, "__float__"):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not abs(value) <= 1e308:
        raise ValueError(f"{name} must be finite, not {value}")
    _check_range(name, value, low, high)
    return float(value)


def check_positive(name: str, value: Any, high: float = math.inf) -> float:
    """Return ``value`` as a finite float above zero and at most ``high``."""
    number = check_number(name, value, high=high)
    if number <= 0:
        raise ValueError(f"{name} must be above 0, not {value}")
    return number


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    """Return ``value`` if it is one of ``choices``."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a library that comes with an extra, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{module.partition('.')[0]} is not installed. It comes with spinsift's extra "
            f'"{extra}": in the spinsift folder, run: pip install ".[{extra}]"'
        ) from error


def _check_range(name: str, value: float, low: float, high: float) -> None:
    if value < low:
        raise ValueError(f"{name} must be at least {low}, not {value}")
    if value > high:
        raise ValueError(f"{name} must be at most {high}, not {value}")
