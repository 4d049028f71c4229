"""Runs the sentence analyses on text that is hard to tokenize and align."""

import unicodedata

import numpy as np
import pytest
from support import ReferenceModel, ensure_model_installed, get_table_records

from bertology_gui.analyses import attention, experiment, overview, prediction, surprisal
from bertology_gui.analyses.attribution import saliency
from bertology_gui.analyses.experiment import accuracy
from bertology_gui.analyses.parsing import syntax
from bertology_gui.analyses.probing import tags
from bertology_gui.engine.architectures import ARCHITECTURES
from bertology_gui.engine.core import Engine
from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.treebank import parse_treebank
from bertology_gui.formats.designs import read_design
from bertology_gui.formats.stimuli.sheets import ColumnRole, Sheet
from bertology_gui.framework.batch_encoding import encode_sentences
from bertology_gui.progress import NULL_PROGRESS
from bertology_gui.text.alignment import NO_WORD_ID
from bertology_gui.text.sentence import Sentence

MULTILINGUAL_MODEL_SPEC = "bert", None, (), "google-bert/bert-base-multilingual-cased"


def compute_logprobs(engine, *texts):
    request = surprisal.SurprisalRequest(tuple(map(Sentence.typed, texts)))
    return [score.logprob for score in surprisal.run(engine, request).scores]


@pytest.mark.parametrize(
    ("model_spec", "text"),
    [
        (MULTILINGUAL_MODEL_SPEC, "Donaudampfer überqueren selten Grenzflüsse"),
        (MULTILINGUAL_MODEL_SPEC, "我 喜欢 语言学"),
        (("xlm-roberta",), "Quiet owls hunt"),
        (("roberta",), "Καλημέρα σας"),
        (("roberta",), "😀 isn’t well-known"),
    ],
)
def test_all_analyses_use_words_as_units(load_tiny_engine, model_spec, text):
    engine = load_tiny_engine(*model_spec)
    sentence = Sentence.typed(text)
    words = text.split()
    attention_result = attention.run(engine, attention.AttentionRequest(sentence))
    assert attention_result.weights.shape[2:] == (len(words) + 2,) * 2
    np.testing.assert_allclose(attention_result.weights.sum(-1), 1, atol=1e-5)
    word_ids = attention_result.trace.encoding.alignment.word_ids
    assert sorted(set(word_ids) - {NO_WORD_ID}) == list(range(len(words)))
    assert word_ids.count(NO_WORD_ID) == 2
    token_result = attention.run(engine, attention.AttentionRequest(sentence, by_token=True))
    assert token_result.weights.shape[2] == len(word_ids) > len(words) + 2
    assert [row[1] for row in overview.run(engine, overview.OverviewRequest(sentence)).build_table().rows] == words
    saliency_result = saliency.run(engine, saliency.SaliencyRequest(sentence, word_index=1, methods=("occlusion",)))
    assert [row[1] for row in saliency_result.build_table().rows] == [words[0], *words[2:]]


def test_probes_and_trees_have_the_same_units():
    engine = Engine(ensure_model_installed(MULTILINGUAL_MODEL_SPEC[3]), "cpu")
    for text in ("Donaudampfer überqueren selten Grenzflüsse", "我 喜欢 语言学"):
        tagging_result = tags.run(engine, tags.TagsRequest(Sentence.typed(text)))
        assert (
            list(dict.fromkeys(row["word"] for row in get_table_records(tagging_result.build_table()))) == text.split()
        )
        syntax_result = syntax.run(engine, syntax.SyntaxRequest(Sentence.typed(text)))
        assert (
            list(dict.fromkeys(row["word"] for row in get_table_records(syntax_result.build_table()))) == text.split()
        )


def test_pair_with_identical_tokens_is_excluded_from_accuracy(load_tiny_engine):
    sheet = Sheet.from_rows(
        "pairs", [("good", ColumnRole.GOOD), ("bad", ColumnRole.BAD)], [("kʰa ma", "kha ma"), ("ka ma", "ga ma")]
    )
    result = experiment.run(
        load_tiny_engine("xlm-roberta"), experiment.ExperimentRequest(read_design(sheet)), NULL_PROGRESS
    )
    (group,) = accuracy.compute_accuracies(result, "group")
    assert (group.accuracy.item_count, group.unscored_count) == (1, 1) and "identical input" in result.notices[0]


def test_mask_position_is_correct_after_an_emoji_and_a_soft_hyphen(load_tiny_engine):
    engine = load_tiny_engine("roberta")

    def predict_candidate(text, word_index):
        request = prediction.PredictionRequest(Sentence.typed(text), word_index=word_index, candidates=("owls",))
        return prediction.run(engine, request).slots[0].candidates[0]

    masked_prediction = predict_candidate("😀 Qui\u00adet owls aren’t well-known", 2)
    blank_prediction = predict_candidate("😀 Quiet ___ aren’t well-known", None)
    assert masked_prediction.word == "owls"
    assert masked_prediction.logprobs == pytest.approx(blank_prediction.logprobs)


def test_a_word_with_a_space_is_one_unit(load_tiny_engine):
    (annotated_sentence,) = parse_treebank(
        "1\tHà Nội\t_\t_\t_\t_\t2\t_\t_\t_\n2\tđẹp\t_\t_\t_\t_\t0\t_\t_\t_\n"
    ).sentences
    attention_result = attention.run(
        load_tiny_engine(*MULTILINGUAL_MODEL_SPEC), attention.AttentionRequest(annotated_sentence.sentence)
    )
    assert [unit.label for unit in attention_result.units[1:-1]] == ["Hà Nội", "đẹp"]


def test_unalignable_sentence_is_skipped_with_a_warning(load_tiny_engine):
    sentences = Sentence.typed("Owls \ufffd hunt"), Sentence.typed("Owls hunt")
    encodings_by_index, (warning,) = encode_sentences(
        load_tiny_engine("bert"), sentences, ("invalid-7", "valid-8"), NULL_PROGRESS
    )
    assert list(encodings_by_index) == [1] and "invalid-7" in warning and "drops word 2" in warning


def test_the_first_word_is_scored_after_a_declared_start_token(load_tiny_engine):
    engine = load_tiny_engine("gpt2")
    reference = ReferenceModel(engine)
    texts = "He slept.", "She slept."
    result = surprisal.run(
        engine, surprisal.SurprisalRequest(tuple(map(Sentence.typed, texts)), boundary_correction=False)
    )
    first_token_logprobs = reference.compute_log_probs([reference.tokenizer.eos_token_id])[0]
    expected = [-first_token_logprobs[reference.tokenizer.vocab[word]].item() / np.log(2) for word in ("He", "She")]
    assert [score.surprisal[0] for score in result.scores] == pytest.approx(expected, abs=1e-3)
    assert "start token <|endoftext|>" in result.method_definition


def test_text_is_normalized_before_scoring(load_tiny_engine):
    unnormalized_texts = unicodedata.normalize("NFD", "The café o\u00adpened."), "The\u00a0café opened. "
    assert (
        len({*compute_logprobs(load_tiny_engine(*MULTILINGUAL_MODEL_SPEC), "The café opened.", *unnormalized_texts)})
        == 1
    )


def test_candidate_is_tokenized_with_its_leading_space(load_tiny_engine):
    engine = load_tiny_engine("roberta")
    reference = ReferenceModel(engine)
    input_ids = reference.encode_text("I bake a<mask> .")
    expected = reference.compute_log_probs(input_ids)[
        input_ids.index(reference.tokenizer.mask_token_id), reference.tokenizer.vocab["Ġpie"]
    ]
    for blank in ("___", "[MASK]", "<mask>"):
        result = prediction.run(
            engine, prediction.PredictionRequest(Sentence.typed(f"I bake a {blank} ."), candidates=("pie",))
        )
        assert result.slots[0].candidates[0].logprobs[-1] == pytest.approx(expected.item(), abs=1e-4)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_batching_does_not_change_scores(load_tiny_engine, architecture):
    texts = "Owls hunt.", "Owls hunt voles in the long grass.", "Why?"
    unbatched_logprobs = [compute_logprobs(load_tiny_engine(architecture), text)[0] for text in texts]
    assert compute_logprobs(load_tiny_engine(architecture), *texts) == pytest.approx(unbatched_logprobs, abs=1e-4)


def test_512_tokens_are_accepted_and_600_are_rejected(bert_engine):
    assert len(bert_engine.encode_sentence(Sentence.typed("a " * 510))[0].token_ids) == 512
    with pytest.raises(InputError, match="too long"):
        attention.run(bert_engine, attention.AttentionRequest(Sentence.typed("a " * 598)))
