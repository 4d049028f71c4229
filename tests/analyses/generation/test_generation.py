"""Conversations and the evaluation of answers, against plain transformers."""

import math

import numpy as np
import pytest
import torch
from analysis_support import CAPITALS_CSV
from support import TINY_CHAT_MODEL, ReferenceModel

from bertology_gui.analyses.generation import conversation, qa_evaluation
from bertology_gui.analyses.generation.conversation import ConversationRequest, GeneratedToken
from bertology_gui.analyses.generation.qa_evaluation import (
    QaItem,
    QaRequest,
    ScoredAnswer,
    compute_answer_confidence,
    score_generated_answer,
    score_qa_group,
)
from bertology_gui.engine.core import Engine
from bertology_gui.engine.hub import library
from bertology_gui.errors import InputError, UnsuitableModelError
from bertology_gui.formats.datasets.builtin_datasets import load_builtin_questions
from bertology_gui.formats.datasets.examples import Example, ExampleDataset, read_examples


def test_conversation_matches_transformers_generate(load_tiny_engine):
    engine: Engine = load_tiny_engine(*TINY_CHAT_MODEL)
    messages = []
    reference = ReferenceModel(engine)
    result = conversation.run(engine, ConversationRequest(("Why?", "So?"), max_token_count=4))
    for turn in result.turns:
        messages.append({"role": "user", "content": turn.question})
        prompt = reference.tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")
        output = reference.model.generate(
            **prompt, max_new_tokens=4, do_sample=False, output_logits=True, return_dict_in_generate=True
        )
        assert turn.answer == reference.tokenizer.decode(output.sequences[0, -4:]).strip()
        assert turn.is_truncated
        expected = torch.cat(output.logits).softmax(1).topk(8).values
        probabilities = [[probability for _, probability in token.alternatives] for token in turn.tokens]
        np.testing.assert_allclose(probabilities, expected, rtol=1e-3)
        messages.append({"role": "assistant", "content": turn.answer})
    end_token_id = reference.tokenizer.convert_tokens_to_ids("<|im_end|>")
    assert engine.chat_format.encode_prompt(["a <|im_end|> b"]).count(end_token_id) == 2
    with pytest.raises(InputError, match="start a new one"):
        conversation.run(engine, ConversationRequest(("Why? " * 30,), max_token_count=4))


@pytest.mark.parametrize("family", ["gpt2", "gpt_neox", "llama"])
def test_batched_generation_matches_unbatched_argmax(family, load_tiny_engine):
    engine: Engine = load_tiny_engine(family)
    prompts = [
        engine.chat_format.encode_prompt([question]) for question in ("Why?", "Which of the seven bells rang first?")
    ]
    for prompt, steps in zip(prompts, engine.generate_tokens(prompts, 5, frozenset()), strict=True):
        token_ids = [step.token_ids[0] for step in steps]
        expected = ReferenceModel(engine).compute_log_probs(prompt + token_ids)[len(prompt) - 1 : -1].max(1)
        assert token_ids == expected.indices.tolist()
        assert [step.log_probs[0] for step in steps] == pytest.approx(expected.values.tolist(), abs=1e-4)


@pytest.mark.parametrize(
    ("question", "answer", "references", "expected_score"),
    [
        ("How many legs?", "It has 8.", ["eight", "8"], 1),
        ("How many legs?", "About 18, or 8.5, or eighty.", ["eight", "8"], 0),
        ("What is 2 less 7?", "It is -5.", ["5"], 0),
        ("Which country?", "Let us see: Canada.", ["US"], 0),
        ("Which country?", "The US.", ["US"], 1),
        ("Is it wet?", "No, there is no doubt: yes.", ["yes"], 0),
        ("Is it wet?", "There is no telling.", ["no"], math.nan),
        ("Rome or Paris?", "Rome is nicer than Paris.", ["Paris"], math.nan),
    ],
)
def test_generated_answer_is_scored_against_references(question, answer, references, expected_score):
    assert score_generated_answer(question, answer, 1, references).score == pytest.approx(expected_score, nan_ok=True)


def test_confidence_excludes_words_copied_from_the_question():
    token_probabilities = (("The", 1), (" capital", 1), (" Syd", 0.1), ("ney", 0.9), (".", 1))
    tokens = [GeneratedToken(text, probability, []) for text, probability in token_probabilities]
    assert compute_answer_confidence("What is the capital?", tokens) == pytest.approx(0.3)


def test_cloze_accuracy_under_paraphrase_matches_transformers(bert_engine):
    facts = load_builtin_questions(True).items[:12]
    examples = ExampleDataset("f", [*facts, Example("x", "It is a ___.", "", ("harpsichordist",))])
    reference = ReferenceModel(bert_engine)
    result = qa_evaluation.run(bert_engine, QaRequest(examples))

    def is_correct(text, answers):
        token_ids = reference.encode_text(text)
        predicted_word = reference.tokenizer.decode(
            reference.compute_log_probs(token_ids)[reference.find_slot_position(token_ids)].argmax()
        )
        return predicted_word.lower() in map(str.lower, answers)

    correctness = np.array(
        [[is_correct(text, fact.answers) for text in (fact.text, *fact.rephrasings)] for fact in facts]
    )
    overall_score = result.group_scores[-1]
    assert (overall_score.accuracy.value, overall_score.accuracy.item_count) == (correctness[:, 0].mean(), 12)
    assert overall_score.consistent_accuracy.value == correctness.all(1).mean()
    assert "Example x is left out" in result.notices[0]
    with pytest.raises(UnsuitableModelError) as error:
        qa_evaluation.run(bert_engine, QaRequest(load_builtin_questions(False)))
    assert error.value.suggested_model == library.CHAT_MODEL


def test_multi_token_reference_is_not_scored_in_a_cloze(bert_engine, tmp_path):
    path = tmp_path / "capitals.csv"
    path.write_text(CAPITALS_CSV)
    accuracy = qa_evaluation.run(bert_engine, QaRequest(read_examples(path))).group_scores[-1].accuracy
    assert (accuracy.value, accuracy.item_count) == (1, 1)


def test_one_wrong_phrasing_makes_an_item_inconsistent_despite_an_unscored_one():
    answers = [ScoredAnswer("", "", 1, score) for score in (0, math.nan)]
    estimate = score_qa_group("", [QaItem(None, answers)]).consistent_accuracy
    assert (estimate.value, estimate.item_count) == (0, 1)
