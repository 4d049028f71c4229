"""The command line of a typed input reproduces it."""

import pytest

from bertology_gui.analyses.parsing.comparison import TreeComparisonRequest
from bertology_gui.analyses.parsing.spec import TREE_COMPARISON
from bertology_gui.cli import analysis_parser
from bertology_gui.cli.main import run_command
from bertology_gui.framework.spec import Invocation
from bertology_gui.text.sentence import Sentence


@pytest.fixture
def parse_request(monkeypatch):
    """A function that returns the request which `tree --beside` reads from a list of arguments."""
    requests = []
    monkeypatch.setattr(
        analysis_parser,
        "run_analysis_command",
        lambda _, arguments: requests.extend(TREE_COMPARISON.read_requests(arguments)),
    )

    def parse_arguments(arguments):
        assert run_command(arguments) == 0
        return requests[-1]

    return parse_arguments


def test_the_command_line_keeps_the_word_boundaries_of_the_other_sentence(parse_request):
    sentence = Sentence.typed("New York sleeps").replace_boundaries(["New York", "sleeps"])
    other_sentence = Sentence.typed("New York wakes").copy_boundaries_from(sentence)
    command_line = Invocation(
        TREE_COMPARISON, TreeComparisonRequest(sentence, other_sentence=other_sentence)
    ).build_command_line({})
    assert parse_request(command_line.arguments).other_sentence.forms == ["New York", "wakes"]


def test_the_words_flag_applies_to_the_first_sentence_alone(parse_request):
    request = parse_request(["tree", "New York sleeps", "--words", "New York|sleeps", "--beside", "New York wakes"])
    assert request.other_sentence.forms == ["New", "York", "wakes"]
