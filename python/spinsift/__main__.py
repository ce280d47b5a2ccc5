"""The process that runs the ``spinsift`` command; ``python -m spinsift`` is the same."""

import atexit
import gc
import os


def run() -> None:
    """Run the command and exit."""
    # Imports make many objects and little garbage. Searching them for cycles, as they are made and
    # again at exit, takes a fifth of a short command's time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # No command spends time in BLAS, and NumPy would start a thread a core for it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    from spinsift.cli import main

    main(prog_name="spinsift")


if __name__ == "__main__":
    run()
