import csv
import gzip
import io
import os
import threading
import warnings

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from spinsift.io import read_table, write_table
from tests.support import assert_same_everywhere

CLEAN = "größe,count,town,class\n1.5,1200,Köln,yes\n-0.25,,São Paulo,no\n30.75,7,,yes\n"
EXPECTED = pd.DataFrame(
    {
        "größe": [1.5, -0.25, 30.75],
        "count": [1200, np.nan, 7],
        "town": pd.array(["Köln", "São Paulo", None], dtype="string"),
        "class": pd.array(["yes", "no", "yes"], dtype="string"),
    }
).astype(dict.fromkeys(["town", "class"], pd.StringDtype(na_value=np.nan)))
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
QUOTED = "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines())

VARIANTS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "grouped thousands": GERMAN.replace("1200", "1.200"),
    "quoted thousands": CLEAN.replace("1200", '"1,200"'),
    "currency": CLEAN.replace("1.5", "$1.50").replace("-0.25", "($0.25)"),
    "percent": CLEAN.replace("1.5", "150%"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN[:-1],
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,,\n\n"),
    "title rows": 'Survey by class, 2026\nclass,,,\n"unclosed\n\n' + CLEAN,
    "separator line": "sep=;\n" + GERMAN,
    "padding": CLEAN.replace(",", " ,\u00a0 "),
    "quoted": QUOTED,
    "missing": CLEAN.replace("25,,", "25,-,").replace("7,,", "7,NA,"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators in rows": CLEAN.replace("yes\n", "yes,\n").replace("no\n", "no,\n"),
    "margin": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "header again": CLEAN.replace("no\n", "no\ngröße,count,town,class\n"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table.csv"

    def read(content, target="class", **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, target=target, **options)

    return read


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_file_as_people_save_it_gives_the_clean_table(read, variant):
    assert_frame_equal(read(VARIANTS[variant], target="CLASS "), EXPECTED)


@pytest.mark.parametrize("variant", ["clean", "tabs", "decimal commas", "crlf", "utf-16"])
def test_without_a_target_the_separator_is_sniffed(read, variant):
    assert_frame_equal(read(VARIANTS[variant], target=None), EXPECTED)


def test_columns_aligned_with_spaces(read):
    table = read('  a     b  class \n  1   2.5  "x y"\n 10  -3.0  z  \n')
    assert table.to_dict("list") == {"a": [1, 10], "b": [2.5, -3], "class": ["x y", "z"]}


@pytest.mark.parametrize("header", ['"","a","class"', '"a","class"'])
def test_row_names_from_r_become_the_index(read, header):
    table = read(header + '\n"r1",5,"x"\n"r2",6,"y"\n')
    assert table.to_dict() == {"a": {"r1": 5, "r2": 6}, "class": {"r1": "x", "r2": "y"}}


def test_excel_and_parquet(read):
    rows = [list(EXPECTED), *EXPECTED.astype(object).where(EXPECTED.notna(), None).values.tolist()]
    assert_frame_equal(read(workbook(notes=[["about"]], data=[["Title"], [], *rows])), EXPECTED)
    assert_frame_equal(read(EXPECTED.to_parquet()), EXPECTED)
    two = workbook(first=rows, second=rows[:2])
    with pytest.raises(ValueError, match="'first', 'second' each hold a table"):
        read(two)
    assert len(read(two, sheet="second")) == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,class\n", "no rows"),
        ("a,class\n1,\n2,NA\n", "no row has a label"),
        ("a,clas\n1,x\n", "did you mean 'clas'"),
        ("a,Class,CLASS\n1,x,y\n", "'Class' or 'CLASS'"),
        ("a,b,a,class\n1,2,3,x\n", "columns 1 and 3 are all named 'a'"),
        ("a,b,class\n1,2,x\n\n1,y\n", "line 4 has 2 cells, but the header has 3"),
        ('a,class\n1,"x\ny"\n1,5,y\n', "line 4 has 3 cells"),
        ('a,class\n1,x\n2,"y\n3,x\n', "line 3: a quotation mark opens and never closes"),
        ("a,class\n1,x\n2,y\nthree,x\n", "line 4, column 'a': 'three' is not a number"),
        ("a;class\n1.234;x\n2.500;y\n", "line 2: .* --decimal"),
        ("a;b;class\n1,5;0.5;x\n2,5;1;y\n", "line 2, column 'b': '0.5' .* decimal mark"),
        ("a,class\n1,m\n2,M\n3,m\n", "line 3, column 'class': 'M' differs from the label 'm'"),
        ("a,class\n01/02/2024,x\n03/02/2024,y\n", "line 2, .* day first or month first"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "truncated"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\2\0", "not a text file"),
        (b"PK\x03\x04 cut short", "not a readable spreadsheet"),
        (b"PAR1 cut short", "not a readable Parquet"),
    ],
)
def test_a_fault_is_named_with_its_place(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_options_settle_what_is_ambiguous(read):
    assert read("a;class\n1.234;x\n", decimal=",")["a"].tolist() == [1234]
    assert read("a;class\n1.234;x\n", decimal=".")["a"].tolist() == [1.234]
    stray = "a,b,class\n1,1,m\n2,2,M\nthree,3,m\n"
    assert read(stray, text=["A", "class"])["a"].tolist() == ["1", "2", "three"]
    assert list(read(stray, exclude=["a"], text=["class"])) == ["b", "class"]
    assert read("a,class\n1,да\n".encode("cp1251"), encoding="cp1251")["class"][0] == "да"


def test_unlabelled_rows_are_left_out_and_counted(read):
    with pytest.warns(UserWarning, match="2 rows have no 'class'"):
        table = read("a,class\n1,x\n2,\n3,y\nsee notes,NA\n")
    assert table["a"].tolist() == [1, 3]


def test_spellings_of_one_label_are_merged_but_genotypes_are_not(read):
    with pytest.warns(UserWarning, match="line 4, column 'class': 'YES' is read as 'yes'"):
        table = read("gene,class\nAA,yes\nAa,yes\naa,YES\nAA,None\n")
    assert table["class"].tolist() == ["yes", "yes", "yes", "None"]
    assert table["gene"].tolist() == ["AA", "Aa", "aa", "AA"]


def test_codes_and_grades_stay_text(read):
    with pytest.warns(UserWarning, match="'3\\+' is not a number, so the column is read as categ"):
        table = read("zip,children,class\n" + "02134,1,x\n90210,2,y\n10001,3+,x\n" * 3)
    assert table["zip"][0] == "02134"
    assert table["children"][2] == "3+"


@pytest.mark.parametrize(
    "dates", ["2024-02-01 2024-02-13", "01/02/2024 13/02/2024", "2/1/2024 2/13/2024"]
)
def test_dates(read, dates):
    table = read("day,class\n" + "".join(f"{day},x\n" for day in dates.split()))
    assert table["day"].tolist() == [pd.Timestamp(2024, 2, 1), pd.Timestamp(2024, 2, 13)]


def test_a_table_of_many_blocks_reads_as_pandas_reads_it(read):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(12_000, 3)), columns=["a", "b", "c"])
    frame["late"] = ["1"] * 5_000 + ['two\nlines, "quoted"'] * 7_000
    frame["class"] = rng.integers(0, 3, len(frame))
    content = frame.to_csv(index=False)
    assert_frame_equal(read(content), frame, check_exact=True, check_dtype=False)
    assert_same_everywhere(lambda n_jobs: read(content, n_jobs=n_jobs).iloc[:, :3].to_numpy())
    with pytest.raises(ValueError, match="line 19002 has 2 cells"):
        read(content + "1,2\n")


WORDS = st.text('ab,;\t|"\n é', max_size=6).map(lambda text: f"w{text}w")
FLOATS = st.floats(allow_nan=False).filter(lambda value: "." not in repr(value)[-4:-3])


@given(rows=st.lists(st.tuples(FLOATS, WORDS), min_size=1), separator=st.sampled_from(",;\t|"))
def test_whatever_the_csv_module_writes_is_read_back(read, rows, separator):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([("a", "class"), *rows])
    assert list(read(text.getvalue(), text=["class"]).itertuples(index=False)) == rows


DECIMALS = st.from_regex(r"-?(0|[1-9][0-9]{0,11})\.[0-9]{0,24}", fullmatch=True)


@given(st.lists(DECIMALS | st.floats(1e-4, 1e15).map(repr), min_size=1, max_size=70))
def test_decimals_are_rounded_as_python_rounds_them(read, cells):
    content = "a long first name,class\n" + "".join(f"{cell},x\n" for cell in cells)
    assert read(content).iloc[:, 0].tolist() == list(map(float, cells))


def test_a_tie_between_two_floats_goes_to_the_even_one(read):
    cells = ["4503599627370496.5", "4503599627370497.5", "9007199254740993.0", "0.5"]
    content = "a name that is long enough,class\n" + "".join(f"{cell},x\n" for cell in cells)
    assert read(content).iloc[:, 0].tolist() == list(map(float, cells))


def test_a_quotation_mark_inside_a_cell_is_text(read):
    table = read("size,class\n" + '5" pipe,"a,b"\n6,"say ""x"""\n' * 40, text=["size"])
    assert table.values.tolist() == [['5" pipe', "a,b"], ["6", 'say "x"']] * 40


@pytest.mark.parametrize("storage", ["python", "pyarrow"])
def test_columns_of_every_kind_keep_their_order(read, storage, monkeypatch):
    from spinsift.io import _text_columns

    strings = pd.StringDtype(storage, na_value=np.nan)
    monkeypatch.setattr(_text_columns, "STRINGS", strings)
    rng = np.random.default_rng(0)
    kinds = [
        rng.random,
        rng.permutation,
        lambda rows: pd.array(rng.choice(["u", "v"], rows), strings),
    ]
    frame = pd.DataFrame({f"c{at}": kinds[rng.integers(3)](3_000) for at in range(20)})
    frame["class"] = pd.array([f"name {row}" for row in range(3_000)], strings)
    assert_frame_equal(read(frame.to_csv(index=False).replace("0\n", "0\n\n")), frame)


def test_a_large_file_from_windows(read):
    table = read("a,class\r\n" + "1234.5,x\r\n" * 450_000)
    assert table["a"].sum() == 1234.5 * 450_000


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_pipe_is_read_to_its_end(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=["a,class\n" + "1,x\n" * 50_000]).start()
    assert len(read_table(pipe, target="class")) == 50_000


def test_gzip_members_are_joined(read):
    members = [gzip.compress(line.encode()) + bytes(3) for line in CLEAN.splitlines(keepends=True)]
    assert_frame_equal(read(b"".join(members)), EXPECTED)
    assert len(read(gzip.compress(b"a,class\n" + b"1,x\n" * 50_000))) == 50_000


@given(st.binary() | st.text('class,;"\n\t 01.-é\0').map(lambda text: "a,class\n" + text))
def test_any_bytes_give_a_table_or_a_value_error(read, content):
    try:
        with warnings.catch_warnings(action="ignore"):
            table = read(content)
    except ValueError:
        return
    assert table["class"].notna().all()


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.csv.gz", "out.parquet"])
def test_written_tables_read_back(tmp_path, name):
    frame = EXPECTED.assign(**{"=name": pd.array(["=1+1", "'@x", "-"], EXPECTED["town"].dtype)})
    write_table(frame, tmp_path / name)
    assert_frame_equal(read_table(tmp_path / name, target="class"), frame)


def test_every_kind_of_number_is_written_as_it_prints(tmp_path):
    kinds = ["float32", "uint8", "float64", "bool", "Int64", "uint64", "int8"]
    frame = pd.DataFrame(
        {kind: pd.Series([0.1 if "float" in kind else 1], dtype=kind) for kind in kinds}
    )
    write_table(frame, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().split()[1] == "0.1,1,0.1,True,1,1,1"


def test_formulas_are_written_as_text(tmp_path):
    frame = pd.DataFrame({"@a": ["=cmd()", "+x", "-", "-2"], "b": [-1, -2, -3, -4]})
    write_table(frame, tmp_path / "out.csv")
    written = (tmp_path / "out.csv").read_text().split()
    assert written == ["'@a,b", "'=cmd(),-1", "'+x,-2", "-,-3", "-2,-4"]
