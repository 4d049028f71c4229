"""The commands `pairs` and `experiment`."""

import pytest

from bertology_gui.cli.main import run_command

PAIRS_CSV = (
    "Item;Good;Bad;Phenomenon\n1;Owls hunt.;Owls hunts.;agreement\n2;=ka fell.;=ka fall.;agreement\n3;No.;No.;other\n"
)


@pytest.fixture
def model_arguments(create_tiny_model):
    return "--model", create_tiny_model("gpt2")


@pytest.fixture
def pairs_path(tmp_path):
    path = tmp_path / "pairs.csv"
    path.write_text(PAIRS_CSV)
    return path


def test_pair_log_probabilities_match_the_score_command(capture_rows, model_arguments, pairs_path):
    rows = capture_rows("pairs", "--file", pairs_path, *model_arguments)
    assert list(rows[0])[:3] == ["item", "group", "correct"]
    assert [row["correct"] == "" for row in rows] == [False, False, True]
    assert rows[1]["good"] == "'=ka fell."
    assert "not scored: item 3" in capture_rows.notices

    (score_row,) = capture_rows("score", "Owls hunts.", *model_arguments)
    expected_logprob = pytest.approx(float(score_row["logprob"]), abs=1e-3)
    assert float(rows[0]["bad_logprob"]) == expected_logprob
    typed_rows = capture_rows("pairs", "Owls {hunt|hunts}.", *model_arguments)
    assert float(typed_rows[1]["logprob"]) == expected_logprob


def test_pairs_command_applies_its_options(capture_rows, model_arguments, pairs_path):
    arguments = ("pairs", "--file", pairs_path, *model_arguments)
    rows = capture_rows(*arguments)
    accuracy_rows = capture_rows(*arguments, "--accuracy-only")
    assert [(row["correct"], row["bad_logprob"]) for row in accuracy_rows] == [(row["correct"], "") for row in rows]
    swapped_rows = capture_rows(*arguments, "--columns", "item", "bad", "good", "other")
    assert int(swapped_rows[0]["correct"]) == 1 - int(rows[0]["correct"])
    assert capture_rows(*arguments, "--check", "--sample", 1, "--seed", 2)[0]["problem"] == "Duplicate"
    assert capture_rows(*arguments, "--off", "1-1,2-2")[0]["bad_logprob"] != rows[0]["bad_logprob"]


def test_an_exported_long_table_opens_as_the_same_experiment(capture_rows, model_arguments, tmp_path):
    rows = capture_rows("experiment", "--file", "filler-gap", *model_arguments)
    assert list(rows[0])[:5] == ["item", "condition", "region", "text", "surprisal"]
    path = tmp_path / "long.xlsx"
    capture_rows("experiment", "--file", "filler-gap", "--out", path, *model_arguments)
    reimported_rows = capture_rows("experiment", "--file", path, *model_arguments)
    assert [list(row.values())[:7] for row in reimported_rows] == [list(row.values())[:7] for row in rows]


def test_an_r_script_is_written_with_its_table(capture_rows, model_arguments, tmp_path):
    path = tmp_path / "analysis.R"
    arguments = ("experiment", "--file", "attraction", "--sample", 3, "--region", "Spillover")
    assert capture_rows(*arguments, "--out", path, *model_arguments) == []
    assert 'region <- "spillover"' in path.read_text(encoding="utf-8")
    assert f"The script reads {tmp_path / 'analysis-surprisal.csv'}." in capture_rows.notices


def test_compared_models_score_the_same_sample(capture_rows, model_arguments, create_tiny_model):
    arguments = ("experiment", "--file", "reflexives", "--sample", 3, "--by", "mean")
    rows = capture_rows(*arguments, "--compare", create_tiny_model("bert"), *model_arguments)
    assert len({row["model"] for row in rows}) == 2
    assert {row["items"] for row in rows} == {"3"}


def test_text_longer_than_the_window_preserves_covariates(capture_rows, model_arguments, tmp_path):
    path = tmp_path / "times.tsv"
    path.write_text("word\tRT\n" + "so\t301.50\n" * 200)
    rows = capture_rows("score", "--file", path, "--running", *model_arguments)
    assert len(rows) == 200
    assert rows[-1]["RT"] == "301.5"
    assert float(rows[-1]["surprisal"]) > 0
    assert "window" in capture_rows.notices


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        (["pairs", "--file", "agreement-de", "--items", 2], "4 attractors"),
        (["pairs", "<b>x</b> {is|are} here", "--by", "word"], "&lt;"),
        (["experiment", "--file", "polarity", "--sample", 3], "critical"),
        (["experiment", "--file", "polarity", "--sample", 1, "--by", "contrast", "--region", 2], "Interaction"),
        (["causes", "The dog ___", "--target", "is", "--foil", "are"], "Head"),
        (["causes", "The dog ___", "--target", "is", "--foil", "are", "--patch-from", "The men ___"], "dog / men"),
        (["score", "One word, and another.", "--running"], "another."),
    ],
)
def test_figures_contain_their_labels(capture_rows, model_arguments, tmp_path, qapp, arguments, expected_text):
    path = tmp_path / "figure.svg"
    capture_rows(*arguments, "--out", path, *model_arguments)
    assert expected_text in path.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["pairs"], "--file"),
        (["pairs", "Owls hunt."], "2 to 8"),
        (["pairs", "--file", "missing.csv"], "Cannot read"),
        (["pairs", "--file", "reflexives", "--by", "attractors"], "attractors"),
        (["pairs", "--file", "reflexives", "--method", "pll"], "left-to-right"),
        (["experiment", "--file", "reflexives", "--method", "slot"], "needs pairs"),
        (["experiment", "--file", "reflexives", "--region", "nine"], "no region “nine”"),
        (["experiment", "--file", "reflexives", "--sample", 0], "--sample must be at least 1; got 0"),
        (["experiment", "--file", "reflexives", "polarity"], "cannot be combined"),
        (["pairs", "Owls {hunt|hunts}.", "--file", "reflexives"], "--file does not go with typed text"),
        (["pairs", "--file", "reflexives", "--by", "word"], "--by must be one of"),
        (["predict", "Owls ___", "--off", "9-9"], "no head 9-9"),
    ],
)
def test_invalid_input_exits_with_a_message(model_arguments, capsys, arguments, expected_message):
    assert run_command([*map(str, (*arguments, *model_arguments))]) == 2
    assert expected_message in capsys.readouterr().err
