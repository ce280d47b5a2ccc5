"""Write docs/api.md and docs/commands.md from the docstrings and ``--help``."""

import importlib
import inspect
import re
from pathlib import Path

import click

from spinsift.cli import main

MODULES = ["selection", "motifs", "halftone", "io", "plot"]
GENERATED = "<!-- Written by docs/make_reference.py. Edit the source and run that. -->"
SECTION = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
LISTS = {"Parameters", "Attributes", "Returns", "Yields", "Raises", "Warns", "See Also"}


def prose(text):
    return re.sub(r":\w+:`", "`", text).replace("``", "`").strip()


def bullets(text):
    for entry in re.split(r"\n(?=\S)", text.strip()):
        head, _, body = entry.partition("\n")
        name, _, kind = head.partition(" : ")
        line = f"- `{name}`" + (f" ({kind})" if kind else "")
        yield prose(line + (f": {' '.join(body.split())}" if body else ""))


def signature(name, item):
    shown = inspect.signature(item)
    parameters = [p.replace(annotation=p.empty) for p in shown.parameters.values()]
    public = [p for p in parameters if p.name != "self" and not p.name.startswith("_")]
    return f"{name}{shown.replace(parameters=public, return_annotation=shown.empty)}"


def entry(name, item, level="###"):
    summary, *sections = SECTION.split(inspect.getdoc(item) or "")
    yield f"{level} {name}"
    if callable(item):
        yield f"`{signature(name, item)}`"
    yield prose(summary)
    for title, text in zip(sections[::2], sections[1::2], strict=True):
        if title != "Examples":
            yield f"**{title}**"
            yield "\n".join(bullets(text)) if title in LISTS else prose(text)
    for member, value in vars(item).items() if inspect.isclass(item) else ():
        if inspect.isfunction(value) and value.__doc__ and not member.startswith("_"):
            yield from entry(f"{name}.{member}", value, "####")


def api():
    yield "# API reference"
    yield GENERATED
    yield "Each docstring also has an example: try `help(spinsift.halftone.dither)`."
    for name in MODULES:
        module = importlib.import_module(f"spinsift.{name}")
        yield f"## spinsift.{name}"
        yield prose(module.__doc__)
        for member in module.__all__:
            yield from entry(member, getattr(module, member))


def commands():
    yield "# Command reference"
    yield GENERATED
    yield (
        "Results go to standard output; progress, notes and errors to standard error. Bad input is "
        "one line and exit status 2, and Ctrl-C is 130. Files are written only after `-o`, whole "
        "or not at all, over an existing file only with `--force`, and never over an input."
    )
    top = click.Context(main, info_name="spinsift", terminal_width=100, max_content_width=100)
    for name in main.list_commands(top):
        command = main.get_command(top, name)
        yield f"## spinsift {name}"
        yield f"```text\n{command.get_help(click.Context(command, top, name))}\n```"


if __name__ == "__main__":
    for page in api, commands:
        text = "\n\n".join(page()) + "\n"
        Path(__file__).with_name(f"{page.__name__}.md").write_text(text, encoding="utf-8")
