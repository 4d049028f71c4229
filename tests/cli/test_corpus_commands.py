"""The commands that train probes or score heads on a corpus, and those that apply saved probes."""

import xml.etree.ElementTree as ElementTree

import pytest
from toy_treebank import write_toy_treebank

from bertology_gui.cli.main import run_command

pytestmark = pytest.mark.usefixtures("short_training")


@pytest.fixture
def model_arguments(tmp_path, monkeypatch, create_tiny_model):
    """The arguments that select a tiny model. The working directory gets two treebanks."""
    monkeypatch.chdir(tmp_path)
    write_toy_treebank(tmp_path, "one.conllu", 40)
    write_toy_treebank(tmp_path, "two.conllu", 12, seed=1)
    return ["--model", str(create_tiny_model("bert"))]


@pytest.mark.parametrize(
    ("arguments", "expected_columns", "expected_row_count"),
    [
        (
            "probe --train one.conllu --test two.conllu --task upos",
            "layer score baseline low high word_type control",
            4,
        ),
        ("probe --train one.conllu --test one.conllu --task Number deprel", "layer score baseline", 8),
        ("probe --train one.conllu --task trees", "layer score baseline low high uas uas_chain las", 4),
        ("probe --file one.conllu --task trees --by rank", "rank score baseline", 6),
        ("heads --file one.conllu", "relation layer head accuracy baseline direction offset", 8),
        ("heads --file one.conllu --by head", "layer head previous next", 12),
    ],
)
def test_table_has_the_expected_columns_and_row_count(
    capture_rows, model_arguments, arguments, expected_columns, expected_row_count
):
    rows = capture_rows(*arguments.split(), *model_arguments)
    column_names = expected_columns.split()
    assert list(rows[0])[: len(column_names)] == column_names
    assert len(rows) == expected_row_count


def test_saved_probes_work_in_the_other_commands(capture_rows, model_arguments):
    capture_rows("probe", "--train", "one.conllu", "--task", "trees", "--save", "mine.safetensors", *model_arguments)
    probe_arguments = ["--probes", "mine.safetensors", *model_arguments]
    assert [row["label"] for row in capture_rows("tags", "the owl met", *probe_arguments)[:2]] == ["DET", "NOUN"]
    assert len({row["sent_id"] for row in capture_rows("tree", "--file", "two.conllu", *probe_arguments)}) == 12
    assert [
        row["sentence"] for row in capture_rows("tree", "owls met", "--beside", "the owls met", *probe_arguments)
    ] == [*"11222"]
    rows = capture_rows("probe", "--test", "two.conllu", "--task", "trees", "--by", "relation", *probe_arguments)
    assert {row["relation"]: row["count"] for row in rows}["obj"] == "12"


def test_causal_tree_figure_ends_before_the_blank(capture_rows, model_arguments, create_tiny_model, qapp):
    causal_arguments = ["--model", create_tiny_model("gpt2")]
    capture_rows("probe", "--train", "one.conllu", "--task", "trees", "--save", "mine.safetensors", *causal_arguments)
    capture_rows("tree", "the owl ___ kings", "--probes", "mine.safetensors", "--out", "tree.svg", *causal_arguments)
    texts = {text.strip() for text in ElementTree.parse("tree.svg").getroot().itertext()}
    assert "owl" in texts
    assert "kings" not in texts


def test_compare_flag_adds_the_rows_of_another_model(capture_rows, model_arguments, create_tiny_model):
    rows = capture_rows("probe", "--file", "one.conllu", "--compare", create_tiny_model("gpt2"), *model_arguments)
    assert len({row["model"] for row in rows}) == 2


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        ("probe --task Number --mdl --mlp --mix --untrained", "Untrained model"),
        ("probe --task upos arc --mix", "Centre of gravity"),
        ("probe --task upos --by label", "<b>&amp;"),
        ("probe --task trees --by length", "Chain of words"),
        ("heads", "Best fixed offset"),
        ("heads --by head", "3-4"),
    ],
)
def test_svg_contains_expected_text(capture_rows, model_arguments, tmp_path, arguments, expected_text, qapp):
    corpus_path = tmp_path / "one.conllu"
    corpus_path.write_text(corpus_path.read_text().replace("NOUN", "<b>&amp;"))
    capture_rows(*arguments.split(), "--file", corpus_path, "--out", "figure.svg", *model_arguments)
    assert expected_text in [line.strip() for line in ElementTree.parse("figure.svg").getroot().itertext()]


def test_an_empty_treebank_has_no_trees(capture_rows, bert_engine, tmp_path):
    (tmp_path / "empty.conllu").touch()
    assert capture_rows("tree", "--file", tmp_path / "empty.conllu") == []
    assert "no sentences" in capture_rows.notices


def test_the_cache_is_shown_limited_and_cleared(capture_rows, model_arguments):
    capture_rows("probe", "--file", "one.conllu", *model_arguments)
    (initial_row,) = capture_rows("cache")
    (cleared_row,) = capture_rows("cache", "--clear", "--limit", "3")
    assert float(initial_row["used_gb"]) > 0
    assert (cleared_row["used_gb"], cleared_row["limit_gb"]) == ("0.0", "3.0")


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("probe", "Name the corpus"),
        ("probe --train one.conllu --task Case", "It has: upos"),
        ("probe --train nowhere.conllu", "Cannot read"),
        ("probe --file en_ewt", "corpora add en_ewt"),
        ("probe --test one.conllu", "There are no probes"),
        ("probe --test one.conllu --mlp", "--mlp needs probes to be trained"),
        ("probe --file one.conllu --task trees --mdl", "--mdl does not go with --task trees"),
        ("probe --file one.conllu --by relation", "--by must be one of layer, label; got 'relation'"),
        ("probe --file one.conllu --by label --layer 9", "layers 0 to 3"),
        ("probe --file one.conllu --seed -1", "--seed must be from 0 to"),
        ("probe --file one.conllu --save probes.pt", "must end in"),
        ("probe --file words.csv --task label --out words.csv", "overwrite the input"),
        ("probe --file words.csv --task label", "too few different sentences"),
        ("heads --file words.csv", "has no trees"),
        ("tree", "TEXT is required"),
        ("tree owls --file one.conllu", "either TEXT or --file"),
        ("tree --file one.conllu --beside owls", "--file does not go with --beside"),
    ],
)
def test_invalid_input_exits_with_status_2_and_a_message(
    capsys, model_arguments, tmp_path, arguments, expected_message
):
    (tmp_path / "words.csv").write_text("word,label\nOwls,yes\nhunt,no\n")
    assert run_command([*arguments.split(), *model_arguments]) == 2
    output = capsys.readouterr()
    assert output.out == ""
    assert expected_message in output.err
