"""``spinsift select``: its options, and the order of its steps."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any, TypeVar

import click

from spinsift.cli import _options
from spinsift.cli._terminal import describe, note

_METHODS = "wrapper mrmr markov-blanket svm-rfe fisher f-ratio mutual-information".split()  # noqa: SIM905
_READING = ("target", "exclude", "text", "encoding", "sep", "decimal", "sheet")

_Command = TypeVar("_Command", bound=Callable[..., Any])


def _columns(*names: str, help: str) -> Callable[[_Command], _Command]:
    return click.option(*names, multiple=True, metavar="COLUMN", help=f"{help} May be repeated.")


@click.command()
@click.argument("file")
@click.option("-t", "--target", required=True, metavar="COLUMN", help="The column to predict.")
@click.option(
    "--task",
    type=click.Choice(["classification", "regression"]),
    help="What a target of whole numbers is.  [default: judged from its values]",
)
@click.option("--method", type=click.Choice(_METHODS), default="wrapper", show_default=True)
@click.option(
    "-k",
    "--features",
    "n_features_to_select",
    type=click.IntRange(1),
    metavar="N",
    help="How many columns to choose.  [default: wrapper and mrmr decide]",
)
@click.option(
    "--estimator",
    type=click.Choice(["auto", "1nn", "lda", "qda", "linear"]),
    default="auto",
    show_default=True,
    help="The model that judges the columns.",
)
@click.option(
    "--search",
    metavar="NAME",
    help="bagged, tfs, sffs, sfbs, forward, backward, plus-minus, best-first, genetic, tabu or "
    "swap.  [default: bagged for a wrapper, greedy for mrmr]",
)
@click.option("--scoring", metavar="NAME", help="A metric, such as roc_auc, f1 or r2.")
@click.option("--cv", metavar="N|loo", help="Wrapper: the folds that the search is scored on.")
@click.option("--max-features", type=int, metavar="N", help="Wrapper: the most columns to choose.")
@click.option(
    "--tolerance",
    type=float,
    help="Wrapper: the fewest columns that lose at most this share of the score of all.",
)
@click.option("--min-score", type=float, help="Wrapper: the fewest columns that reach this score.")
@click.option("--max-time", type=float, metavar="SECONDS", help="Wrapper: limit for each search.")
@click.option("--max-evaluations", type=int, metavar="N", help="Wrapper: limit for each search.")
@click.option("--checkpoint", metavar="FOLDER", help="Wrapper: keep scores here, to resume from.")
@click.option(
    "--criterion", metavar="NAME", help="mrmr: mid, miq, fcd, fcq, jmi, cmim, normalized."
)
@click.option("--top", type=int, metavar="M", help="mrmr: average the M largest redundancies.")
@click.option("--beta", type=float, help="mrmr: the weight of redundancy under --search.")
@click.option("--blanket-size", type=int, metavar="N", help="markov-blanket: columns a blanket.")
@click.option("-C", "C", type=float, help="svm-rfe: the cost of a margin violation.")
@click.option("--step", type=int, metavar="N", help="svm-rfe: columns to drop at a time.")
@_columns("--fixed", "fixed_features", help="Always choose this column.")
@_columns("-x", "--exclude", help="Never choose this column.")
@click.option("--groups", metavar="COLUMN", help="Keep rows that share this value in one fold.")
@click.option("--time", metavar="COLUMN", help="Always test on later rows, by this date or number.")
@click.option("--time-order", is_flag=True, help="The same, taking the rows as they come.")
@click.option(
    "--folds",
    type=click.IntRange(2),
    metavar="N",
    default=5,
    show_default=True,
    help="Folds of the held-out estimate. Selection is repeated in each.",
)
@click.option("--assess/--no-assess", default=True, help="Estimate the score on new rows.")
@_columns("--text", help="Read this column as categories, exactly as written.")
@click.option("--sep", metavar="CHARACTER", help="Separator of the cells.  [default: detected]")
@click.option("--decimal", type=click.Choice([".", ","]), help="Decimal mark.  [default: detected]")
@_options.encoding
@click.option("--sheet", metavar="NAME", help="Sheet of a workbook.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@click.option(
    "-o",
    "--output",
    "outputs",
    multiple=True,
    metavar="PATH",
    help="Write the result (.json), the reduced table (.csv, .tsv, .parquet), plots (.png, .svg, "
    ".pdf), or the first two into a folder. May be repeated.",
)
@_options.force
@_options.jobs
@_options.seed
@_options.progress
def select(file: str, method: str, folds: int, assess: bool, as_json: bool, **options: Any) -> None:
    """Choose the columns of a table that predict its target.

    FILE is a CSV, TSV, Excel or Parquet file, or - for standard input. The score that is printed
    comes from rows that the selection did not see. After Ctrl-C, the best columns so far are
    printed without one.
    """
    from spinsift.cli._select_report import Report, plan_outputs

    def take(*names: str) -> dict[str, Any]:
        return {name: options.pop(name) for name in names}

    outputs = plan_outputs(file, **take("outputs", "force"))

    from spinsift.cli._select_problem import Problem

    running = take("n_jobs", "random_state", "progress")
    model = take("estimator", "scoring")
    problem = Problem.read(
        file, take(*_READING), running, **take("task", "groups", "time", "time_order")
    )
    # Importing scikit-learn takes most of a second, which a mistake in the file need not wait for.
    from spinsift.cli._select_method import make_selector

    selector = make_selector(method, problem, model, running, options)
    warnings.filterwarnings("ignore", "left out column")  # the report lists them
    try:
        problem.fit(selector)
        report = Report(problem, method, selector, None)
        if assess:
            try:
                assessment = problem.assess(selector, folds, model, running)
                report = Report(problem, method, selector, assessment)
            except ValueError as error:
                note(f"note: no held-out estimate: {describe(error)}")
    except KeyboardInterrupt:
        if hasattr(selector, "support_"):
            Report(problem, method, selector, None).show(as_json)
        raise
    try:
        report.show(as_json)
    finally:
        report.write(outputs)  # even if the reader of a pipe has gone
