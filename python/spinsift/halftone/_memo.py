"""Remembering checked options, as checking them takes longer than a small image's work."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, ParamSpec, TypeVar

from spinsift._runtime import Run

_Options = ParamSpec("_Options")
_Checked = TypeVar("_Checked")


def remembered(check: Callable[_Options, _Checked]) -> Callable[_Options, _Checked]:
    """Cache a function's results for those arguments that can be hashed."""
    cached: Any = lru_cache(maxsize=64, typed=True)(check)

    @wraps(check)
    def recall(*options: _Options.args, **named: _Options.kwargs) -> _Checked:
        try:
            return cached(*options, **named)
        except TypeError:  # a list or an array, or else an error to raise again
            pass
        return check(*options, **named)

    return recall


@remembered
def unwatched(n_jobs: int | None) -> Run:
    """Return the run of work that reports no progress."""
    return Run("", n_jobs=n_jobs, progress=False)
