from typing import Any

from spinsift._runtime import Run

def check_dither_size(width: int, height: int, bytes_each: int) -> None: ...
def dither_pixels(
    pixels: Any,
    size: tuple[int, int],
    inks: tuple[bytes, bytes],
    settings: tuple[tuple[Any, ...], ...],
    output: Any,
    run: Run,
) -> None: ...
def grey_depth(greys: Any) -> int: ...
def pack_pixels(
    pixels: Any, width: int, layout: tuple[int, bool, bool, int, int], output: Any, run: Run
) -> None: ...
def thread_count(run: Run) -> int: ...
