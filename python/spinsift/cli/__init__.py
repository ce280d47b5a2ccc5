"""The ``spinsift`` command."""

import importlib
import warnings
from typing import Any

import click

from spinsift.cli._terminal import describe, note

# Each command is the function of that name in the module ``_<name>``, imported when it is run.
_COMMANDS = {
    "select": "Choose the columns of a table that predict its target.",
    "motifs": "Discover motifs in DNA, RNA or protein sequences.",
    "scan": "Find the sites of known motifs in sequences.",
    "dither": "Dither images to few greys or colours.",
    "restore": "Recover grey images from dithered ones.",
}

_EXIT_BAD_INPUT = 2
_EXIT_INTERRUPTED = 130


class _Spinsift(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        return getattr(importlib.import_module(f"{__name__}._{cmd_name}"), cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: note(f"note: {message}")
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe has gone
        except (ValueError, TypeError, OSError, MemoryError, ImportError) as error:
            note(f"error: {describe(error)}")
            ctx.exit(_EXIT_BAD_INPUT)
        except KeyboardInterrupt:
            note("interrupted")
            ctx.exit(_EXIT_INTERRUPTED)


@click.group(cls=_Spinsift, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="spinsift")
def main() -> None:
    """Select features, discover motifs, and dither and restore images."""
