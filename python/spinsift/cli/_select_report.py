"""What ``spinsift select`` prints and writes."""

from __future__ import annotations

import json
import math
import os
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from spinsift._checks import import_extra
from spinsift.cli._terminal import note, say, say_table
from spinsift.io._output import check_outputs, write_text

if TYPE_CHECKING:
    from spinsift.cli._select_problem import Problem
    from spinsift.selection import Assessment

_PICTURES = (".png", ".svg", ".pdf")
_PER_PICK = {"relevance": "relevance_", "redundancy": "redundancy_", "score": "scores_"}
_MOST_NAMES = 10


def plan_outputs(file: str, outputs: tuple[str, ...], force: bool) -> list[Path]:
    """Return the files to write, having checked that they can be."""
    paths = []
    for output in outputs:
        path = Path(output)
        is_folder = path.is_dir() or not path.suffix or output.endswith(("/", os.sep))
        paths += [path / "selection.json", path / "selected.csv"] if is_folder else [path]
    if "-" in outputs:
        raise ValueError("-o takes a file or a folder; --json prints the result")
    check_outputs(paths, inputs=[file], force=force)
    for path in paths:
        if path.suffix.lower() in _PICTURES:
            import_extra("matplotlib", "plot")
        elif path.suffix.lower() != ".json":
            from spinsift.io._table import table_format

            table_format(path)
    return paths


@dataclass(frozen=True)
class Report:
    """A fitted selector and, unless it was skipped or interrupted, its assessment."""

    problem: Problem
    method: str
    selector: Any
    assessment: Assessment | None

    def show(self, as_json: bool) -> None:
        if as_json:
            click.echo(self._json(), nl=False)
            return
        rows, columns = self.problem.X.shape
        kind = f"{self.problem.n_classes} classes" if self.problem.n_classes else "a number"
        note(f"{rows:,} rows, {columns:,} columns; target {self.problem.y.name!r} ({kind})")
        for reason, names in self._skipped().items():
            more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
            note(f"set aside as {reason}: {', '.join(names[:_MOST_NAMES])}{more}")
        if (reason := self._stop_reason()) != "finished":
            note(f"the search stopped early ({reason}); these are the best columns so far")
        picks = self._picks()
        model = getattr(self.selector, "estimator_", None)
        say(f"Chose {len(picks)} of {columns} columns" + (f" for {model!r}:" if model else ":"))
        if picks:
            say()
            say_table(list(picks[0]), [list(map(_formatted, pick.values())) for pick in picks])
        if self.assessment is not None:
            say()
            _show_assessment(self.assessment)

    def write(self, paths: list[Path]) -> None:
        from spinsift.io._table import write_table

        # Pictures come last, so that a fault in drawing loses no result.
        for path in sorted(paths, key=lambda path: path.suffix.lower() in _PICTURES):
            if path.suffix.lower() == ".json":
                write_text(path, self._json())
            elif path.suffix.lower() in _PICTURES:
                self._draw(path)
            else:
                dropped = self.problem.X.columns[~self.selector.support_]
                write_table(self.problem.table.drop(columns=dropped), path)

    def _stop_reason(self) -> str:
        return getattr(self.selector, "stop_reason_", "finished")

    def _skipped(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for column, reason in getattr(self.selector, "skipped_", {}).items():
            names[reason].append(self.problem.X.columns[column])
        return names

    def _picks(self) -> list[dict[str, Any]]:
        """The chosen columns, in the order picked if there is one, with what is known of each."""
        columns = getattr(self.selector, "order_", self.selector.support_.nonzero()[0])
        picks = [{"column": self.problem.X.columns[column]} for column in columns]
        for at, (pick, column) in enumerate(zip(picks, columns, strict=True)):
            for key, attribute in _PER_PICK.items():
                if hasattr(self.selector, "order_") and hasattr(self.selector, attribute):
                    pick[key] = float(getattr(self.selector, attribute)[at])
            if self.assessment is not None:
                pick["frequency"] = float(self.assessment.frequency.iloc[column])
        return picks

    def _json(self) -> str:
        picks, model = self._picks(), getattr(self.selector, "estimator_", None)
        result = {
            "target": self.problem.y.name,
            "task": "classification" if self.problem.n_classes else "regression",
            "rows": len(self.problem.X),
            "unlabelled_rows": self.problem.table.attrs["unlabelled_rows"],
            "method": self.method,
            "estimator": model and repr(model),
            "stop_reason": self._stop_reason(),
            "selected": [pick["column"] for pick in picks],
            "picks": [{key: _finite(value) for key, value in pick.items()} for pick in picks],
            "skipped": self._skipped(),
            "held_out": self.assessment and _held_out(self.assessment),
        }
        return json.dumps(result, indent=2, allow_nan=False) + "\n"

    def _draw(self, path: Path) -> None:
        from spinsift import plot
        from spinsift.plot._axes import new_figure, save_figure

        panels: list[tuple[Any, Any]] = []
        if self.method == "wrapper":
            panels += [(plot.score_by_size, self.selector), (plot.search_trace, self.selector)]
        elif self.method == "mrmr" and self.selector.search is None and self.selector.order_.size:
            draw = partial(plot.relevance_redundancy, X=self.problem.X, y=self.problem.y)
            panels.append((draw, self.selector))
        if self.assessment is not None:
            panels.append((plot.selection_frequency, self.assessment))
        if not panels:
            raise ValueError(f"there is nothing to draw in {path} without the held-out estimate")
        figure = new_figure((5.5 * len(panels), 4.5))
        for at, (draw, result) in enumerate(panels):
            draw(result, ax=figure.add_subplot(1, len(panels), at + 1))
        save_figure(figure, path)


def _show_assessment(result: Assessment) -> None:
    error = "" if math.isnan(result.standard_error) else f" +/- {result.standard_error:.2g}"
    say(f"Held-out {result.metric}, selecting afresh in each of {len(result.supports)} folds:")
    say(f"  chosen columns  {_formatted(result.score)}{error}")
    say(f"  all columns     {_formatted(result.score_all_features)}")
    say(f"  no information  {_formatted(result.score_baseline)}")
    say(f"Stability between folds: {result.stability:.2f} (1 if all chose the same columns)")


def _held_out(result: Assessment) -> dict[str, Any]:
    names = "metric score standard_error score_all_features score_baseline stability"
    return {name: _finite(getattr(result, name)) for name in names.split()} | {
        "scores": list(map(_finite, result.scores.tolist())),
        "frequency": result.frequency[result.frequency > 0].to_dict(),
    }


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _formatted(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    return f"{value:.3f}" if value == 0 or 0.01 <= abs(value) < 1e6 else f"{value:.3g}"
