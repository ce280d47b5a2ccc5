"""Options that mean the same in every command."""

import click

jobs = click.option(
    "-j", "--jobs", "n_jobs", type=int, metavar="N", help="Threads to use.  [default: all cores]"
)
seed = click.option(
    "--seed", "random_state", default=0, show_default=True, help="Seed of the random streams."
)
progress = click.option(
    "--progress/--no-progress", default=True, help="Show a bar on a terminal during long work."
)
force = click.option("--force", is_flag=True, help="Replace output files that exist.")
encoding = click.option("--encoding", help="Encoding of text input.  [default: detected]")
