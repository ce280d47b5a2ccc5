"""``python -m spinsift`` is the ``spinsift`` command."""

from spinsift.cli import main

if __name__ == "__main__":
    main(prog_name="spinsift")
