"""Table files, beside pandas, polars and pyarrow."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benches.peers.harness import case, compare
from spinsift.io import read_table, write_table


def table(rows, numbers, words=0, decimals=4):
    rng = np.random.default_rng(rows)
    values = rng.normal(50, 20, (rows, numbers)) * 10.0 ** rng.integers(-2, 2, numbers)
    frame = pd.DataFrame(values.round(decimals)).add_prefix("x")
    for column in range(words):
        frame[f"word{column}"] = rng.choice([f"level {level}" for level in range(12)], rows)
    return frame.assign(label=rng.choice(["yes", "no"], rows))


def reading(name, frame, suffix=".csv", **dialect):
    import polars
    import pyarrow.csv

    pyarrow.set_cpu_count(1)
    sep, decimal = dialect.get("sep", ","), dialect.get("decimal", ".")
    in_arrow = {
        "parse_options": pyarrow.csv.ParseOptions(delimiter=sep),
        "convert_options": pyarrow.csv.ConvertOptions(decimal_point=decimal),
    }
    in_polars = {"separator": sep, "decimal_comma": decimal == ","}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"table{suffix}")
        frame.to_csv(path, index=False, **dialect)
        compare(
            name,
            lambda n_jobs: read_table(path, target="label", n_jobs=n_jobs),
            {
                "pandas": lambda: pd.read_csv(path, sep=sep, decimal=decimal),
                "polars": lambda: polars.read_csv(path, **in_polars).to_pandas(),
                "pyarrow": lambda: pyarrow.csv.read_csv(path, **in_arrow).to_pandas(),
            },
            floor=("memory", lambda: (np.fromfile(path, np.uint8), np.ones(frame.size))),
        )


@case("io.read_table")
def read():
    """`read_table` on text.

    Every peer makes a pandas DataFrame, and is told the separator and the decimal mark. The floor
    is reading the file's bytes and filling eight bytes a cell.
    """
    rng = np.random.default_rng(0)
    reading("500 x 30", table(500, 30))
    reading("10,000 x 50", table(10_000, 50))
    reading("100,000 x 50", table(100_000, 50))
    reading("500,000 x 3", table(500_000, 3))
    reading("100 x 10,000", table(100, 10_000))
    reading("20,000 x 40, 17 digits", table(20_000, 40, decimals=20))
    genotypes = pd.DataFrame(rng.integers(0, 3, (2_000, 1_000))).add_prefix("snp")
    reading("2,000 x 1,000, digits 0 to 2", genotypes.copy().assign(label=[0, 1] * 1_000))
    gaps = table(40_000, 25)
    reading("40,000 x 25, a fifth empty", gaps.mask(rng.random(gaps.shape) < 0.2).assign(label=1))
    reading("50,000 x 20, decimal commas", table(50_000, 20), sep=";", decimal=",")
    excel = {"lineterminator": "\r\n", "encoding": "utf-8-sig"}
    reading("50,000 x 20, as Excel saves it", table(50_000, 20), **excel)
    reading(
        "50,000 x 20, gzip",
        table(50_000, 20),
        ".csv.gz",
        compression={"method": "gzip", "compresslevel": 4},
    )
    named = table(50_000, 20).assign(sample=[f"S{row:07}" for row in range(50_000)])
    reading("50,000 x 20 and a column of names", named)
    words = table(50_000, 10, 10)
    reading("50,000 x 20, half text", words)
    reading("50,000 x 20, half quoted text", words, quoting=2)


@case("io.read_table")
def read_others():
    """`read_table` on workbooks and Parquet.

    pandas is given the same decoders that spinsift uses: calamine and pyarrow.
    """
    import pyarrow.parquet
    from python_calamine import load_workbook

    pyarrow.set_cpu_count(1)
    with tempfile.TemporaryDirectory() as folder:
        book, columns = Path(folder, "table.xlsx"), Path(folder, "table.parquet")
        table(3_000, 16, 3).to_excel(book, index=False)
        table(100_000, 27, 2).to_parquet(columns)
        compare(
            "Excel, 3,000 x 20",
            lambda n_jobs: read_table(book, target="label", n_jobs=n_jobs),
            {"pandas": lambda: pd.read_excel(book, engine="calamine")},
            floor=(
                "calamine",
                lambda: load_workbook(book).get_sheet_by_index(0).to_python(),
            ),
        )
        compare(
            "Parquet, 100,000 x 30",
            lambda _: read_table(columns, target="label"),
            {"pandas": lambda: pd.read_parquet(columns)},
            threads=False,
            floor=("pyarrow", lambda: pyarrow.parquet.read_table(columns).to_pandas()),
        )


def writing(name, frame, suffix=".csv"):
    import polars

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"table{suffix}")
        if suffix.endswith(".gz"):
            packed = {"method": "gzip", "compresslevel": 3}
            peers = {
                "pandas": lambda: frame.to_csv(path, index=False, compression=packed),
                "polars": lambda: polars.from_pandas(frame).write_csv(
                    path, compression="gzip", compression_level=3
                ),
            }
        else:
            peers = {
                "pandas": lambda: frame.to_csv(path, index=False),
                "polars": lambda: polars.from_pandas(frame).write_csv(path),
            }
        write_table(frame, path)
        content = path.read_bytes()
        floor = "writing the bytes", lambda: path.write_bytes(content)
        compare(name, lambda n_jobs: write_table(frame, path, n_jobs=n_jobs), peers, floor=floor)


@case("io.write_table")
def write():
    """`write_table`.

    Every peer starts from a pandas DataFrame, and gzips at spinsift's level, 3.
    """
    writing("300 x 10", table(300, 8, 1))
    writing("50,000 x 10", table(50_000, 8, 1))
    writing("100 x 3,000", table(100, 3_000))
    writing("20,000 x 10, gzip", table(20_000, 8, 1), ".csv.gz")
