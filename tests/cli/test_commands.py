"""The commands that analyse typed sentences, and the Python forms of `predict` and `score`."""

import subprocess
import sys

import pytest
from support import GOLD_CONLLU, SAMPLE_SENTENCE, read_treebank, run_cli

from bertology_gui.api.runner import AnalysisRunner
from bertology_gui.cli.main import run_command
from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.treebank import parse_treebank

pytestmark = pytest.mark.usefixtures("bert_engine")


@pytest.mark.parametrize(
    ("arguments", "expected_columns", "expected_row_count"),
    [
        (["predict", "Owls ___ at [MASK]."], "slot rank word probability", 20),
        (
            ["attention", "Owls hunt", "--layer", "8", "--head", "10"],
            "layer head from_index from to_index to weight",
            16,
        ),
        (["attention", "Owls hunt", "--hide-special", "--summary", "rollout"], "layer head", 48),
        (["tags", "Owls hunt", "--task", "deprel"], "layer index word label probability", 26),
        (["tree", "She didn't go", "--words", "She|did|n't|go"], "sentence index word head relation", 4),
        (["saliency", "Owls ___ mice", "--method", "all", "--steps", "2"], "index word score", 10),
        (["score", "Owls hunt"], "text logprob", 1),
        (["score", "Owls hunt", "--by", "word", "--method", "pll"], "sentence index word surprisal", 2),
        (["score", "Owls hunt.", "--running", "--by", "word"], "sentence index word surprisal", 2),
    ],
)
def test_table_has_expected_columns_and_row_count(capture_rows, arguments, expected_columns, expected_row_count):
    rows = capture_rows(*arguments)
    column_names = expected_columns.split()
    assert list(rows[0])[: len(column_names)] == column_names
    assert len(rows) == expected_row_count


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["predict", " "], "empty"),
        (["predict", "No blank"], "nothing to predict"),
        (["predict", "Owls hunt", "--position", "0"], "no word 0"),
        (["predict", "Owls ___", "--top", "0"], "--top must be from 1 to 1,000; got 0"),
        (["attention", "a " * 600], "602 tokens"),
        (["attention", "Owls", "--layer", "0"], "layers 1 to 12"),
        (["attention", "Owls", "--layer", "1", "--head", "0", "--out", "a.pdf"], "heads 1 to 12"),
        (["attention", "Owls", "--out", "a.tex"], "must end in"),
        (["tree", "Owls", "--layer", "-1"], "layers 0 to 12"),
        (["tree", "Owls", "--out", "nowhere/a.pdf"], "no folder"),
        (["tree", "--file", "nowhere.conllu"], "Cannot read"),
        (["tree", "--file", "a.conllu", "--words", "a|b"], "its own words"),
        (["saliency", "the owl saw the mouse", "--target", "the"], "word 1 or word 4"),
        (["score"], "either TEXT or --file"),
        (["score", "Owls", "--file", "a.txt"], "either TEXT or --file"),
        (["score", "--file", "a.txt", "--words", "a|b"], "its own words"),
        (["score", "Owls", "--running", "--second", "Mice"], "--second does not go with --running"),
        (["score", "Owls", "--method", "causal"], "masked model"),
        (["score", "Owls", "--model", "./nowhere"], "no model folder"),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_invalid_input_exits_with_status_2_and_its_cause(capsys, arguments, expected_message):
    assert run_command(arguments) == 2
    output = capsys.readouterr()
    assert output.out == ""
    assert expected_message in output.err


def test_saliency_target_matches_only_a_whole_word(capture_rows):
    rows = capture_rows("saliency", "This thistle is sharp", "--target", "is", "--method", "occlusion")
    assert [(row["index"], row["word"]) for row in rows] == [("1", "This"), ("2", "thistle"), ("4", "sharp")]


def test_causal_target_resolves_in_a_sentence_and_is_ambiguous_in_a_prefix(capture_rows, create_tiny_model, capsys):
    options = ["--target", "are", "--method", "gradient", "--model", str(create_tiny_model("gpt2"))]
    assert [row["word"] for row in capture_rows("saliency", "The keys are here.", *options)] == ["The", "keys"]
    assert run_command(["saliency", "They are where they", *options]) == 2
    assert "word 2 or the next word" in capsys.readouterr().err


def test_tree_preserves_treebank_words_and_reports_skipped_sentences(capture_rows, tmp_path):
    word_lines = (f"{word_id}\ta\t_\t_\t_\t_\t_\t_\t_\t_\n" for word_id in range(1, 601))
    input_path = tmp_path / "in.conllu"
    input_path.write_text(f"# sent_id = overlong\n{''.join(word_lines)}\n{GOLD_CONLLU}", "utf-8")
    rows = capture_rows("tree", "--file", input_path)
    assert [(row["sentence"], row["word"]) for row in rows[-3:]] == [("3", "di"), ("3", "il"), ("3", "porto")]
    assert "Sentence overlong: Left out" in capture_rows.notices

    capture_rows("tree", "--file", input_path, "--out", tmp_path / "out.conllu")
    output_trees = read_treebank(tmp_path / "out.conllu").sentences
    gold_trees = parse_treebank(GOLD_CONLLU).sentences
    assert [(tree.name, tree.sentence) for tree in output_trees] == [(tree.name, tree.sentence) for tree in gold_trees]
    assert output_trees[0].heads == gold_trees[0].heads


def test_a_figure_is_saved_without_a_display(tmp_path):
    output_path = tmp_path / "tree.pdf"
    process = run_cli("tree", SAMPLE_SENTENCE, "--out", output_path, env={"DISPLAY": "", "QT_QPA_PLATFORM": ""})
    assert process.returncode == 0
    assert "Caption:" in process.stderr
    assert output_path.read_bytes().startswith(b"%PDF")


def test_no_network_connection_is_attempted():
    program = (
        "import os, sys\n"
        "sys.addaudithook(lambda event, _: event in ('socket.connect', 'socket.getaddrinfo') and os._exit(9))\n"
        "from bertology_gui.__main__ import main\n"
        "sys.exit(main())"
    )
    process = subprocess.run([sys.executable, "-c", program, "tags", "Owls hunt"], capture_output=True)
    assert process.returncode == 0
    assert process.stdout.count(b"\n") == 27
    assert process.stderr == b""


@pytest.mark.parametrize("level", ["sentence", "word"])
def test_python_scores_equal_those_of_the_command(level, load_tiny_engine, create_tiny_model, tmp_path, capsys):
    runner = AnalysisRunner(load_tiny_engine("gpt2"))
    texts = ["The owl sees mice.", "The owls are here."]
    path = tmp_path / "items.csv"
    path.write_text(f"sentence,rating\n{texts[0]},7\n{texts[1]},3\n", "utf-8")
    assert run_command(["score", "--file", str(path), "--by", level, "--model", str(create_tiny_model("gpt2"))]) == 0
    file_table = runner.run("score", path).to_table(level=level)
    assert file_table.to_csv().splitlines() == capsys.readouterr().out.splitlines()
    assert file_table.columns[-1] == "rating"
    list_rows = runner.run("score", texts).to_table(level=level).rows
    assert list_rows == [row[:-1] for row in file_table.rows]
    assert runner.run("score", texts[0]).to_table(level=level).rows[0] == pytest.approx(list_rows[0], abs=1e-4)


@pytest.mark.parametrize("sentences", [[], {"sentence": "Owls hunt."}, [1], None])
def test_python_score_rejects_invalid_sentences(sentences, load_tiny_engine):
    with pytest.raises(InputError, match=r"^sentences.* must be"):
        AnalysisRunner(load_tiny_engine("gpt2")).run("score", sentences)


@pytest.mark.parametrize("candidates", ["is, are", ["is", "are"]])
def test_python_candidates_are_a_string_or_a_list(candidates, bert_engine):
    result = AnalysisRunner(bert_engine).run("predict", "The keys ___ here.", candidates=candidates).result
    assert [candidate.word for candidate in result.slots[0].candidates] == ["is", "are"]
