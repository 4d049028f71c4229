"""Nearest neighbours and analogies in the input embeddings, against plain transformers."""

import pytest
import torch
from analysis_support import compute_cosines, get_embedding_table
from support import ReferenceModel

from bertology_gui.analyses.static_embeddings import analogies, analogy_scores, neighbours
from bertology_gui.analyses.static_embeddings.analogies import AnalogyRequest
from bertology_gui.analyses.static_embeddings.analogy_scores import AnalogyScoresRequest
from bertology_gui.analyses.static_embeddings.neighbours import NeighboursRequest
from bertology_gui.engine.core import Engine
from bertology_gui.errors import InputError
from bertology_gui.formats.datasets.analogy_questions import AnalogyQuestion, AnalogyQuestionSet


@pytest.mark.parametrize("family", ["bert", "gpt2"])
@pytest.mark.parametrize("word", ["river", "quarrelsomeness"])
def test_neighbours_match_cosine_ranking(load_tiny_engine, family, word):
    engine: Engine = load_tiny_engine(family)
    reference = ReferenceModel(engine)
    result = neighbours.run(engine, NeighboursRequest(word, comparison_words=("lake",), top_k=5))
    embedding_table = get_embedding_table(reference)
    token_ids = reference.encode_word(word)
    cosines = compute_cosines(embedding_table, embedding_table[token_ids].mean(0))
    candidate_ids = engine.tokenizer.words_by_token_id.keys() - set(token_ids)
    nearest_ids = sorted(candidate_ids, key=lambda token_id: -cosines[token_id])[:5]
    assert result.neighbours == [reference.tokenizer.decode(token_id).strip() for token_id in nearest_ids]
    assert result.cosines == pytest.approx(cosines[nearest_ids], abs=1e-5)
    assert result.similarities[0, 1] == pytest.approx(cosines[reference.encode_word("lake")[0]], abs=1e-5)
    assert ("·" in result.query_word.display_form) == bool(result.notices) == (len(token_ids) > 1)


def test_unknown_and_identically_tokenized_words_are_reported(load_tiny_engine):
    with pytest.raises(InputError, match="does not know “🦉”"):
        neighbours.run(load_tiny_engine("bert"), NeighboursRequest("🦉"))
    result = neighbours.run(load_tiny_engine("distilbert"), NeighboursRequest("papa", comparison_words=("🦉", "papà")))
    assert [tokenization.word for tokenization in result.compared_words] == ["papa", "papà"]
    assert "“🦉”" in result.notices[0]
    assert "cannot tell “papa” from “papà”" in result.notices[1]


def test_single_analogies_and_question_sets_match_3cosadd(load_tiny_engine):
    engine: Engine = load_tiny_engine("bert")
    reference = ReferenceModel(engine)
    words_by_id = engine.tokenizer.words_by_token_id
    unit_vectors = torch.nn.functional.normalize(get_embedding_table(reference))

    def rank_words(query_vector):
        cosines = compute_cosines(unit_vectors, query_vector)
        return [words_by_id[token_id] for token_id in sorted(words_by_id, key=lambda token_id: -cosines[token_id])]

    questions = [AnalogyQuestion("rare", "cat", "quarrelsomeness", "dog", "owl")]
    expected_predictions = []
    triples = [("man", "woman", "king"), ("walk", "walked", "sing"), ("cat", "cats", "dog")]
    for triple_index, input_words in enumerate(triples):
        a, b, c = unit_vectors[[reference.encode_word(word)[0] for word in input_words]]
        offset_ranking = rank_words(b - a + c)
        answer = next(word for word in offset_ranking if word.lower() not in input_words)
        baseline_answer = next(word for word in rank_words(c) if word.lower() not in input_words)
        expected_predictions.append([answer, offset_ranking[0], baseline_answer])
        questions.append(AnalogyQuestion("common", *input_words, "table" if triple_index == 0 else answer))
        result = analogies.run(engine, AnalogyRequest((*input_words, offset_ranking[500])))
        assert next(candidate.word for candidate in result.answers if candidate.rank == 1) == answer
        assert (result.answers[-1].is_expected, result.answers[-1].rank_with_inputs) == (True, 501)
        second_offset = unit_vectors[reference.encode_word(offset_ranking[500])[0]] - c
        assert result.projection.mean_cosine == pytest.approx(compute_cosines(b - a, second_offset), abs=1e-5)
    set_result = analogy_scores.run(engine, AnalogyScoresRequest(AnalogyQuestionSet("set", questions)))
    assert [list(outcome.predictions) for outcome in set_result.outcomes] == [[], *expected_predictions]
    rare_row, _, total_row = set_result.build_table().rows
    assert (rare_row[1], rare_row[4:6]) == (None, (0, 1))
    assert (total_row[1], total_row[4:6]) == (pytest.approx(2 / 3), (3, 4))


def test_bert_solves_king_queen_analogy(bert_engine):
    result = analogies.run(bert_engine, AnalogyRequest(("man", "woman", "king")))
    assert [(answer.word, answer.rank) for answer in result.answers[:2]] == [("king", None), ("queen", 1)]
