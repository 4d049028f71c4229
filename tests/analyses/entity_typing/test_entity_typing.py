"""Unsupervised entity typing and its evaluation, against plain transformers."""

import numpy as np
import pytest
import torch
from analysis_support import get_embedding_table
from support import ReferenceModel, get_table_records

from bertology_gui.analyses.entity_typing import evaluation, term_typing
from bertology_gui.analyses.entity_typing.evaluation import COMBINED_METHOD, EntityScoresRequest
from bertology_gui.analyses.entity_typing.lexicon import SEED_NEIGHBOUR_COUNT
from bertology_gui.analyses.entity_typing.term_typing import (
    EntityRequest,
    expand_to_proper_name,
    find_default_term_index,
    read_stop_words,
)
from bertology_gui.engine.core import Engine
from bertology_gui.errors import UnsuitableModelError
from bertology_gui.formats.corpora.example_corpus import load_example_corpus
from bertology_gui.text.sentence import Sentence


def sample_seed_words(engine: Engine, word_count):
    """Return two disjoint tuples of arbitrary whole words, with `word_count` in total."""
    words = [word for word in engine.tokenizer.words_by_token_id.values() if word.isascii()][5000 : 5000 + word_count]
    return tuple(words[::2]), tuple(words[1::2])


def test_descriptors_and_type_distributions_match_definition(load_tiny_engine):
    engine: Engine = load_tiny_engine("bert")
    reference = ReferenceModel(engine)
    words_by_id = engine.tokenizer.words_by_token_id
    seeds = tuple(zip(("Even", "Odd"), sample_seed_words(engine, 200), strict=True))
    result = term_typing.run(
        engine, EntityRequest(Sentence.typed("We saw new vorlenburg."), term=range(2, 4), seeds=seeds)
    )
    whole_word_ids = np.array(list(words_by_id))
    unit_vectors = torch.nn.functional.normalize(get_embedding_table(reference))
    lexicon = np.zeros((len(unit_vectors), 2))
    for type_index, (_, seed_words) in enumerate(seeds):
        cosines = unit_vectors[reference.tokenizer.convert_tokens_to_ids(seed_words)] @ unit_vectors[whole_word_ids].T
        neighbour_indexes = cosines.topk(SEED_NEIGHBOUR_COUNT + 1).indices
        np.add.at(lexicon[:, type_index], whole_word_ids[neighbour_indexes.flatten()], 1)
    lexicon /= lexicon.sum(1, keepdims=True).clip(min=1)

    def is_descriptor(token_id):
        word = words_by_id.get(token_id)
        if word is None or word.lower() in read_stop_words():
            return False
        return len(word) > 1 or word.lower() == word.upper()

    slot_ids = reference.encode_text("We saw ___.")
    frame_ids = reference.encode_text("New Vorlenburg is a ___ .")
    source_weights = []
    expected_words = []
    for token_ids, position, descriptor_count in (
        (slot_ids, reference.find_slot_position(slot_ids), 20),
        (frame_ids, reference.find_slot_position(frame_ids), 10),
        (frame_ids, 0, 10),
    ):
        logits = reference.run_forward(token_ids).logits[0, position].numpy()
        descriptor_ids = list(filter(is_descriptor, np.argsort(-logits).tolist()))[:descriptor_count]
        expected_words += [words_by_id[token_id] for token_id in descriptor_ids]
        source_weights.append(logits[descriptor_ids] @ lexicon[descriptor_ids])
    slot_weights, frame_weights, start_weights = source_weights
    context_distribution = slot_weights / slot_weights.sum()
    term_distribution = (frame_weights + start_weights) / (frame_weights + start_weights).sum()
    expected = np.array([context_distribution, term_distribution, (context_distribution + term_distribution) / 2])
    assert [descriptor.word for descriptor in result.descriptors] == expected_words
    assert result.type_distributions == pytest.approx(expected, abs=1e-5)
    with pytest.raises(UnsuitableModelError, match="left to right"):
        term_typing.run(load_tiny_engine("gpt2"), EntityRequest(result.sentence, term=result.term))


def test_corpus_accuracy_matches_typing_each_span_separately(load_tiny_engine):
    engine = load_tiny_engine("bert")
    seeds = tuple(zip(("Person (PER)", "Place (loc)"), sample_seed_words(engine, 100), strict=True))
    result = evaluation.run(engine, EntityScoresRequest(load_example_corpus(), seeds=seeds))
    correctness = []
    for span in result.spans:
        span_result = term_typing.run(engine, EntityRequest(span.sentence.sentence, term=span.word_range, seeds=seeds))
        distribution = span_result.type_distributions[2]
        correctness.append(bool(distribution.any()) and ["PER", "LOC"][distribution.argmax()] == span.mention.kind)
    accuracy = np.mean(correctness)
    assert 0 < accuracy < 1
    assert next(iter(result.build_table().rows))[:3] == (COMBINED_METHOD, pytest.approx(accuracy), 10 / 19)
    assert "left out: ORG 8" in result.notices[0]
    assert "no score for a trained probe" in result.notices[1]


@pytest.mark.parametrize(
    ("text", "expected_type"),
    [("We took the night train to Vorlenburg.", "Place"), ("Then Dravik shook my hand.", "Person")],
)
def test_bert_types_invented_names_from_context(bert_engine, text, expected_type):
    sentence = Sentence.typed(text)
    term = expand_to_proper_name(sentence, find_default_term_index(sentence))
    assert (
        get_table_records(term_typing.run(bert_engine, EntityRequest(sentence, term=term)).build_table())[0]["type"]
        == expected_type
    )
