"""Timing praznik, an R package, inside R and on one thread."""

import shutil
import tempfile
from pathlib import Path

import numpy as np

from benches.peers.harness import Measured, Unavailable, command

_SCRIPT = """
arguments <- commandArgs(TRUE)
rows <- as.integer(arguments[2]); columns <- as.integer(arguments[3])
cells <- matrix(readBin(arguments[1], "integer", rows * columns, size = 1), rows)
as_factor <- function(codes) structure(codes, levels = as.character(1:max(codes)), class = "factor")
factors <- lapply(1:columns, function(column) as_factor(cells[, column]))
X <- list2DF(setNames(factors[-1], 2:columns)); y <- factors[[1]]
for (name in arguments[-(1:3)]) {
  method <- getExportedValue("praznik", name)
  times <- c()
  while (sum(times) < 0.15) {
    start <- Sys.time()
    if (name == "miScores") method(X, y, threads = 1) else method(X, y, k = 50, threads = 1)
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  }
  cat(median(times), "\\n")
}
"""


def praznik(X, y, *methods):
    """The seconds that each method takes on columns of small whole numbers, already factors."""
    if not shutil.which("Rscript"):
        raise Unavailable("Rscript, with praznik, is not on PATH")
    columns = np.vstack([y + 1, (X - X.min(axis=0) + 1).T], dtype=np.int8, casting="unsafe")
    with tempfile.TemporaryDirectory() as folder:
        script, cells = Path(folder, "time.R"), Path(folder, "cells")
        script.write_text(_SCRIPT)
        columns.tofile(cells)
        times = command("Rscript", script, cells, len(y), len(columns), *methods)
    return [Measured(time) for time in times.split()]
