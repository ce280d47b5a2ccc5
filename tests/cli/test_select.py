import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from spinsift.cli._select_problem import _LaterRows


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    label = np.repeat(["no", "yes"], 60)
    return pd.DataFrame(
        {
            "id": np.arange(120),
            "signal": rng.normal(size=120) + 3 * (label == "yes"),
            "noise": rng.normal(size=120),
            "flat": 1,
            "colour": rng.choice(["red", "green", None], 120),
            "label": label,
        }
    )


@pytest.fixture
def select(spinsift, frame, tmp_path):
    def select(*options, table=frame, target="label"):
        table.to_csv(tmp_path / "in.csv", index=False)
        return spinsift("select", tmp_path / "in.csv", "--target", target, *options)

    return select


def result_of(run):
    assert run.exit_code == 0, run.stderr
    return json.loads(run.stdout)


def test_it_prints_the_columns_and_a_held_out_estimate(select):
    run = select()
    assert run.exit_code == 0
    assert "signal" in run.stdout
    assert "Held-out accuracy" in run.stdout
    assert "no information  0.500" in run.stdout
    assert "set aside as identifier: id" in run.stderr
    assert "set aside as constant: flat" in run.stderr


@pytest.mark.parametrize(
    "options",
    [
        "--search tfs --estimator 1nn",
        "--search sffs --estimator qda --cv 3 --scoring roc_auc",
        "--method mrmr",
        "--method mrmr --criterion fcq",
        "--method mrmr --search swap --beta 1",
        "--method markov-blanket",
        "--method svm-rfe -C 0.5",
        "--method fisher",
        "--method f-ratio",
        "--method mutual-information",
    ],
)
def test_every_method_finds_the_signal_and_not_the_row_number(select, options):
    result = result_of(select("--json", "-k", 1, *options.split()))
    assert result["selected"] == ["signal"]
    assert result["held_out"]["score"] > 0.8


def test_excluded_and_fixed_columns(select):
    result = result_of(select("--json", "-x", "SIGNAL", "--fixed", "Colour", "--estimator", "lda"))
    assert "colour" in result["selected"]
    assert "signal" not in result["selected"]
    assert result["held_out"]["score"] < 0.7


def test_without_the_estimate_there_is_no_score(select):
    assert result_of(select("--json", "--no-assess"))["held_out"] is None
    assert "accuracy" not in select("--no-assess").stdout


def test_too_few_rows_for_an_estimate_is_a_note(select, frame):
    run = select("--json", "-x", "label", target="signal", table=frame[:5])
    assert result_of(run)["held_out"] is None
    assert "no held-out estimate" in run.stderr


def test_groups_keep_near_copies_out_of_the_test_rows(select):
    rng = np.random.default_rng(1)
    patient = np.repeat(np.arange(40), 4)
    table = pd.DataFrame(rng.normal(size=(40, 3))[patient] + rng.normal(0, 0.01, (160, 3)))
    table = table.assign(patient=[f"p{at}" for at in patient], label=patient % 2)
    options = "--json", "--estimator", "1nn", "--search", "forward"
    leaky = result_of(select(*options, "-x", "patient", table=table))
    honest = result_of(select(*options, "--groups", "patient", table=table))
    assert leaky["held_out"]["score"] > 0.9
    assert honest["held_out"]["score"] < 0.75


def test_time_folds_train_on_the_past_only():
    times = np.array([3, 1, 2, 2, 5, 4, 4, 1])
    folds = list(_LaterRows(3).split(None, None, times))
    assert [times[test].tolist() for _, test in folds] == [[3], [4, 4], [5]]
    assert all(times[train].max() < times[test].min() for train, test in folds)


@pytest.mark.parametrize("options", [["--time", "day"], ["--time-order", "-x", "day"]])
def test_time_order(select, frame, options):
    table = frame.sample(frac=1, random_state=0).assign(day=pd.date_range("2024", periods=120))
    result = result_of(select("--json", *options, table=table))
    assert "signal" in result["selected"]
    assert "day" not in result["selected"]


def test_a_target_of_whole_numbers_can_be_a_quantity(select, frame):
    table = frame.assign(label=(2 * frame["signal"]).round().clip(-3, 9))
    result = result_of(select("--json", "--task", "regression", table=table))
    assert (result["task"], result["held_out"]["metric"]) == ("regression", "r2")
    assert result["held_out"]["score"] > 0.9


def test_outputs(select, frame, tmp_path):
    run = select("-k", 1, "-o", tmp_path / "out", "-o", tmp_path / "plots.png")
    assert run.exit_code == 0, run.stderr
    reduced = pd.read_csv(tmp_path / "out" / "selected.csv")
    pd.testing.assert_frame_equal(reduced, frame[["signal", "label"]])
    assert json.loads((tmp_path / "out" / "selection.json").read_text())["selected"] == ["signal"]
    with Image.open(tmp_path / "plots.png") as picture:
        assert picture.width > 3 * picture.height
    assert "--force" in select("-o", tmp_path / "out").stderr
    assert "is an input" in select("-o", tmp_path / "in.csv", "--force").stderr


def test_standard_input(spinsift, frame):
    run = spinsift("select", "-", "-t", "label", "-k", 1, "--json", stdin=frame.to_csv(sep=";"))
    assert result_of(run)["selected"] == ["signal"]


def test_names_stay_text(select, frame, tmp_path):
    name = "=\x1b[31m$\\frac{$[bold]"
    outputs = "-o", tmp_path / "out.csv", "-o", tmp_path / "out.svg"
    run = select("-k", 1, *outputs, table=frame.rename(columns={"signal": name}))
    assert run.exit_code == 0, run.stderr
    assert "=\\x1b[31m$\\frac{$[bold]" in run.stdout
    assert (tmp_path / "out.csv").read_text().startswith("'=")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--target lable", "did you mean 'label'"),
        ("-x noize", "did you mean 'noise'"),
        ("--method mrmr --max-time 3", "--max-time does not apply to --method mrmr"),
        ("--method svm-rfe", "needs --features"),
        ("--search best", "search must be"),
        ("--groups id --time-order", "only one of"),
        ("--groups colour", "'colour' is missing in"),
        ("-k 99", "at most"),
        ("-o result.docx", "ends in .csv"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(select, options, message):
    run = select(*options.split())
    assert (run.exit_code, run.stdout) == (2, "")
    assert message in run.stderr
    assert len(run.stderr.splitlines()) == 1
