"""The commands neighbours, analogy, entity, search, senses, map and cka."""

import pytest
from toy_treebank import write_toy_treebank

from bertology_gui.cli.main import run_command


@pytest.fixture(autouse=True)
def tiny_engine(load_tiny_engine, monkeypatch):
    """Run every command on one cached tiny model, whatever --model says."""
    monkeypatch.setattr("bertology_gui.cli.analysis_runner.locate_model", lambda _: None)
    monkeypatch.setattr("bertology_gui.cli.analysis_runner.load_engine", lambda *_: load_tiny_engine("bert"))


@pytest.fixture
def text_path(tmp_path):
    path = tmp_path / "text.txt"
    path.write_text("The owl saw a fox. An owl slept.\nNo fox saw the owl.", "utf-8")
    return path


def test_compare_cosine_matches_the_neighbour_table(capture_rows):
    neighbour_rows = capture_rows("neighbours", "river", "--top", 3)
    assert [row["rank"] for row in neighbour_rows] == ["1", "2", "3"]
    (pair_row,) = capture_rows("neighbours", "river", "--compare", neighbour_rows[1]["word"])
    assert float(pair_row["cosine"]) == pytest.approx(float(neighbour_rows[1]["cosine"]), abs=1e-6)


def test_question_file_is_scored_with_the_answers_of_single_analogies(capture_rows, tmp_path):
    answer = next(row["word"] for row in capture_rows("analogy", "man", "woman", "king") if row["rank"] == "1")
    question_path = tmp_path / "questions.txt"
    question_path.write_text(f": royal\nman woman king {answer}\nman woman king table\n", "utf-8")
    section_rows = capture_rows("analogy", "--file", question_path)
    assert [(row["section"], row["accuracy"]) for row in section_rows] == [("royal", "0.5"), ("All", "0.5")]


def test_extra_pairs_do_not_change_the_answers(capture_rows):
    arguments = ("analogy", "man", "woman", "king")
    assert capture_rows(*arguments, "--pairs", "boy:girl, uncle:aunt") == capture_rows(*arguments)


def test_search_and_senses_find_every_occurrence(capture_rows, text_path):
    match_rows = capture_rows("search", "One owl hunts.", "--word", "owl", "--file", text_path, "--among", "same")
    assert {(row["left"], row["right"]) for row in match_rows} == {
        ("The", "saw a fox."),
        ("An", "slept."),
        ("No fox saw the", "."),
    }
    sense_rows = capture_rows("senses", "owl", "fox", "--file", text_path)
    assert sorted(row["word"] for row in sense_rows) == ["fox"] * 2 + ["owl"] * 3


def test_map_has_the_requested_layer_and_labels(capture_rows, tmp_path):
    treebank_path = write_toy_treebank(tmp_path, sentence_count=12)
    point_rows = capture_rows("map", "--file", treebank_path, "--method", "pca", "--colour", "Number", "--layer", 1)
    assert {(row["layer"], row["label"]) for row in point_rows} == {("1", "Sing"), ("1", "Plur"), ("1", "")}


def test_cka_of_a_layer_with_itself_is_1(capture_rows, tmp_path):
    cka_rows = capture_rows("cka", "--file", write_toy_treebank(tmp_path, sentence_count=12))
    diagonal = [float(row["cka"]) for row in cka_rows if row["layer"] == row["other_layer"]]
    assert diagonal == pytest.approx([1] * 4)


def test_entity_uses_the_seed_file(capture_rows, tmp_path):
    seed_path = tmp_path / "seeds.txt"
    seed_path.write_text("Bird: owl, eagle\nTool: saw, hammer", "utf-8")
    type_rows = capture_rows("entity", "We met Ada Vole today.", "--seeds", seed_path)
    assert {(row["term"], row["type"]) for row in type_rows} == {("Ada Vole", "Bird"), ("Ada Vole", "Tool")}


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["neighbours", "🦉"], "does not know “🦉”"),
        (["neighbours", " "], "Type a word"),
        (["neighbours", "river", "--top", "0"], "--top must be from 1 to 1,000; got 0"),
        (["neighbours", "river", "--compare", "river"], "nothing to compare"),
        (["analogy", "man", "woman"], "needs three words"),
        (["analogy", "man", "man", "king"], "no offset"),
        (["analogy", "man", "woman", "king", "--by", "question"], "--by needs --file"),
        (["analogy", "--file", "questions.csv", "--out", "questions.csv"], "would overwrite the input"),
        (["entity", "Rome is not Rome.", "--term", "Rome"], "words 1 and 4"),
        (["entity", "Romeo left.", "--term", "Rome"], "not in the sentence as whole words"),
        (["entity", "Ada left.", "--frame", "X is"], "one X for the term and one blank"),
        (["entity", "Ada left.", "--by", "span"], "--by must be one of type, descriptor"),
        (["search", "Owls hunt.", "--file", "empty.txt"], "--word or --position"),
        (["search", "Owls hunt.", "--position", "1", "--file", "empty.txt"], "empty is empty"),
        (["senses", "owl", "--file", "empty.txt", "--layer", "9"], "no layer 9"),
        (["map"], "--file is required"),
        (["map", "--file", "empty.txt", "--layer", "9"], "no layer 9"),
        (["map", "--file", "empty.txt", "--colour", "Mood"], "It has: upos, deprel"),
    ],
)
def test_invalid_input_is_reported_with_its_cause(arguments, expected_message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty.txt").touch()
    (tmp_path / "questions.csv").write_text("man,woman,king,queen\n", "utf-8")
    assert run_command(arguments) == 2
    assert expected_message in capsys.readouterr().err
