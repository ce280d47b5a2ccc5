"""Running one module's cases."""

import contextlib
import fnmatch
import importlib
import inspect
import io
import pkgutil
import sys
import time
import traceback

from benches import peers
from benches.peers._pages import record
from benches.peers.harness import CASES, Unavailable, row


def modules():
    """The names of the modules that hold cases."""
    names = (module.name for module in pkgutil.iter_modules(peers.__path__))
    return [name for name in names if not name.startswith("_") and name != "harness"]


def run(module, options):
    """Run the module's chosen cases. One that fails does not stop the rest, but sets the status."""
    importlib.import_module(f"benches.peers.{module}")
    has_failed = False
    for name, case in CASES.items():
        is_chosen = any(fnmatch.fnmatch(name, pattern) for pattern in options.patterns)
        if not (is_chosen and name.startswith(f"{module}.")):
            continue
        if options.list:
            print(name, "(slow)" if case.is_slow else "")
        elif options.slow or not case.is_slow:
            start = time.perf_counter()
            try:
                section = _section(name, case)
            except (Unavailable, ModuleNotFoundError) as reason:
                print(f"skipped {name}: {reason}", file=sys.stderr)
            except Exception:
                traceback.print_exc()
                has_failed = True
            else:
                print(f"({name} took {time.perf_counter() - start:.0f} s)\n", file=sys.stderr)
                if options.record:
                    record(name, section)
    sys.exit(has_failed)


def _section(name, case):
    with contextlib.redirect_stdout(_Copied(sys.stdout)) as copy:
        heading, _, method = (inspect.getdoc(case.function) or name).partition("\n")
        print(f"### {heading.removesuffix('.')}\n{method}".strip(), end="\n\n")
        row(*case.header)
        row(*["---"] * len(case.header))
        case.function()
    return copy.getvalue()


class _Copied(io.StringIO):
    """Keeps what is written and passes it on."""

    def __init__(self, stream):
        super().__init__()
        self.stream = stream

    def write(self, text):
        print(text, end="", file=self.stream, flush=True)
        return super().write(text)
