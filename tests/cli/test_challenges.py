"""The commands that explain and challenge a model: their tables, figures and errors."""

import pytest
from pypdf import PdfReader
from support import TINY_CHAT_MODEL, TINY_NLI_MODEL, TINY_QA_MODEL, TINY_SENTIMENT_MODEL, TINY_TAGGER_MODEL

from bertology_gui.cli.main import run_command

REVIEW_TEXT = "A <b>dull</b> movie, but fine."
QUESTION_ARGUMENTS = ["Who met Ann?", "--second", "A mason met Ann."]
CONTENTS_BY_FILE_NAME = {
    "reviews.csv": "sentence;label\nA dull movie.;0\nA fine film, truly.;1\n",
    "pairs.tsv": "premise\thypothesis\tlabel\theuristic\nIt rained.\tIt was wet.\tentailment\tweather\n",
    "quiz.csv": "question,rephrasing,answer\nWho?,Which one?,Ann\n",
    "lexicon.txt": "people: elf, troll, witch",
    "story.txt": "The keeper of the lamp had not slept and the boats were out.",
}


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    """Write the input files into a temporary working directory."""
    monkeypatch.chdir(tmp_path)
    for file_name, contents in CONTENTS_BY_FILE_NAME.items():
        (tmp_path / file_name).write_text(contents)


@pytest.mark.parametrize(
    ("model_spec", "arguments", "expected_columns", "expected_figure_text"),
    [
        (TINY_SENTIMENT_MODEL, ["predict", REVIEW_TEXT], "slot rank word probability", "NEGATIVE"),
        (TINY_QA_MODEL, ["predict", *QUESTION_ARGUMENTS], "slot rank word probability", "mason"),
        (
            TINY_TAGGER_MODEL,
            ["saliency", "Ann left Oslo", "--target", "Oslo", "--steps", "2"],
            "index word score",
            "Oslo",
        ),
        (
            TINY_SENTIMENT_MODEL,
            ["saliency", "--file", "reviews.csv", "--steps", "2"],
            "sentence index word score",
            "truly",
        ),
        (
            TINY_SENTIMENT_MODEL,
            ["saliency", REVIEW_TEXT, "--check", "scores", "--steps", "2"],
            "method measure value",
            "Random",
        ),
        (
            TINY_SENTIMENT_MODEL,
            ["saliency", REVIEW_TEXT, "--check", "curves", "--steps", "2"],
            "method removed probability",
            "deleted",
        ),
        (
            TINY_SENTIMENT_MODEL,
            ["saliency", REVIEW_TEXT, "--check", "agreement", "--steps", "2"],
            "method other spearman",
            "SmoothGrad",
        ),
        (
            TINY_SENTIMENT_MODEL,
            ["saliency", REVIEW_TEXT, "--path", "1"],
            "index word share score tangent",
            "True score",
        ),
        (TINY_QA_MODEL, ["reduce", *QUESTION_ARGUMENTS], "step text answer confidence same", "left whole"),
        (TINY_NLI_MODEL, ["nli", "--file", "pairs.tsv"], "heuristic label accuracy count", "Weather"),
        (TINY_NLI_MODEL, ["nli", "--pairs", "1", "--by", "subcase"], "heuristic label accuracy count", "NP/Z"),
        (
            TINY_SENTIMENT_MODEL,
            ["perturb", REVIEW_TEXT, "--rule", "movie -> <s>", "--no-typos"],
            "rule text second answer",
            "<b>dull</b>",
        ),
        (TINY_SENTIMENT_MODEL, ["perturb", "--file", "reviews.csv"], "rule flip_rate count", "Typo"),
        (("gpt2",), ["context", "The keys to the door"], "distance word probability", "door"),
        (
            ("gpt2",),
            ["context", "--file", "story.txt", "--window", "6", "--targets", "3"],
            "condition distance increase",
            "Reversed",
        ),
        (TINY_CHAT_MODEL, ["ask", "Why?", "--pieces", "3"], "turn index piece probability", "Why?"),
        (
            TINY_CHAT_MODEL,
            ["ask", "--file", "quiz.csv", "--pieces", "3"],
            "item group wording question answer",
            "every wording",
        ),
        (("gpt2",), ["ask", "--competence"], "competence suite accuracy", "Negation"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_command_writes_a_table_and_a_figure(
    model_spec, arguments, expected_columns, expected_figure_text, capture_rows, load_tiny_engine, monkeypatch
):
    monkeypatch.setattr("bertology_gui.engine.core.Engine", lambda *_, **__: load_tiny_engine(*model_spec))
    arguments = [*arguments, "--model", load_tiny_engine(*model_spec).entry.directory]
    assert list(capture_rows(*arguments)[0])[: len(expected_columns.split())] == expected_columns.split()
    capture_rows(*arguments, "--out", "figure.pdf", "--width", 80, "--greyscale")
    assert expected_figure_text in " ".join(PdfReader("figure.pdf").pages[0].extract_text().split())


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["nli"], "Try --model cross-encoder/nli-MiniLM2-L6-H768"),
        (["ask", "Why?"], "Try --model HuggingFaceTB/SmolLM2-135M-Instruct"),
        (["nli", "--file", "nothing.tsv"], "Cannot read"),
        (["nli", "--pairs", "0"], "--pairs must be from 1 to 1,000; got 0."),
        (["nli", "--file", "pairs.tsv", "--lexicon", "lexicon.txt"], "cannot be used with the pairs of"),
        (["perturb"], "TEXT is required"),
        (["perturb", "--file", "reviews.csv", "--position", "1"], "--position does not go with --file"),
        (["perturb", "A ___ film", "--rule", "film movie"], "one arrow"),
        (["reduce", "A ___ film", "--beam", "999"], "from 1 to 20"),
        (["saliency", "--file", "a.txt", "--check", "scores"], "--check does not go with --file"),
    ],
)
def test_invalid_input_exits_with_an_error_message(arguments, expected_message, create_tiny_model, capsys):
    assert run_command([*arguments, "--model", str(create_tiny_model("bert"))]) == 2
    assert expected_message in capsys.readouterr().err
