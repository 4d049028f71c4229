"""Word lists, seed groups and analogy questions given as Python values."""

import pytest

from bertology_gui.analyses.embedding_maps.word_map import ListMapRequest
from bertology_gui.analyses.static_embeddings.analogies import AnalogyRequest
from bertology_gui.analyses.static_embeddings.analogy_scores import AnalogyScoresRequest
from bertology_gui.analyses.static_embeddings.neighbours import NeighboursRequest
from bertology_gui.errors import InputError


def test_word_groups_are_read_from_a_path_a_dict_or_a_list(tmp_path):
    path = tmp_path / "words.txt"
    path.write_text("Birds: owl, wren\nTools: saw\n", "utf-8")
    expected = (("Birds", ("owl", "wren")), ("Tools", ("saw",)))
    for groups in (path, str(path), {"Birds": ["owl", "wren", "owl"], "Tools": ["saw"]}, expected):
        assert ListMapRequest(groups).groups == expected
    assert ListMapRequest(["owl", "well, well"]).groups == (("", ("owl", "well, well")),)


def test_analogy_questions_are_read_from_a_path_a_dict_or_a_list(tmp_path):
    path = tmp_path / "questions.txt"
    path.write_text(": royal\nman woman king queen\n", "utf-8")
    words = ("man", "woman", "king", "queen")
    for questions in (path, str(path), {"royal": [words]}, {"royal": ["man : woman :: king : queen"]}):
        assert AnalogyScoresRequest(questions).questions.questions == [("royal", *words)]
    assert AnalogyScoresRequest([words]).questions.questions[0][1:] == words


def test_words_are_split_from_a_string():
    assert NeighboursRequest("owl", comparison_words="wren, sea eagle").comparison_words == ("wren", "sea eagle")
    assert AnalogyRequest("man woman king") == AnalogyRequest(["man", "woman", "king"])


@pytest.mark.parametrize(
    ("request_type", "value", "expected_message"),
    [
        (ListMapRequest, 3, "groups must be a path, a list of words or a dict"),
        (ListMapRequest, {}, "groups must have from 1 to 5,000 words; got 0"),
        (ListMapRequest, {"Birds": "owl"}, "Each item of groups must be a name with a non-empty list"),
        (AnalogyScoresRequest, 3, "questions must be a path, a list of questions or a dict"),
        (AnalogyScoresRequest, [("man", "woman", "king")], "Each item of questions must be four words"),
        (AnalogyRequest, ["man", "woman"], "words must be three words"),
    ],
)
def test_invalid_value_is_reported_with_its_parameter(request_type, value, expected_message):
    with pytest.raises(InputError, match=expected_message):
        request_type(value)
