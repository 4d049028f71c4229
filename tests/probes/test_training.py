"""Tests of the training of built-in probes."""

import itertools

import pytest
from support import GOLD_CONLLU

from bertology_gui.formats.corpora.treebank import AnnotatedSentence, format_treebank, parse_treebank
from bertology_gui.probes.builtin_training import train_builtin_probes
from bertology_gui.probes.config import ProbeConfig, TrainingConfig
from bertology_gui.probes.retokenization import retokenize_as_typed
from bertology_gui.probes.store import load_probes
from bertology_gui.progress import NULL_PROGRESS
from bertology_gui.text.sentence import Sentence


def test_contractions_are_labelled_like_their_head_part():
    merged_sentence = retokenize_as_typed(parse_treebank(GOLD_CONLLU).sentences[0])
    assert merged_sentence.sentence == Sentence.typed("The heron didn't move.")
    assert (merged_sentence.heads, merged_sentence.upos[2]) == ((2, 4, 4, 0, 4), "AUX")


@pytest.mark.slow
def test_training_fits_a_toy_language_deterministically(load_tiny_engine, tmp_path):
    nouns = ["cat", "dog", "bird", "fish", "horse", "king"]
    texts = [
        f"the {subject} {verb} {direct_object}"
        for subject, direct_object in itertools.permutations(nouns, 2)
        for verb in ("saw", "met")
    ]
    tags = ("DET", "NOUN", "VERB", "NOUN")
    relations = ("det", "nsubj", "root", "obj")
    trees = [AnnotatedSentence(Sentence.typed(text), text, tags, (2, 3, 0, 3), relations) for text in texts]
    source = dict.fromkeys(("title", "language", "credit", "licence", "origin"), "Toy") | {"entities": "ner.iob2"}
    for split, sentences in (("train", trees[::3] + trees[1::3]), ("dev", trees[2::6]), ("test", trees[5::6])):
        (tmp_path / split).write_text(format_treebank(sentences, {}))
        source[split] = split
    entity_lines = []
    for text in texts:
        entity_lines.append(f"# sent_id = {text}\n")
        for word_id, form in enumerate(text.split(), 1):
            entity_lines.append(f"{word_id}\t{form}\t{'B-PER' if form == 'king' else 'O'}\n")
        entity_lines.append("\n")
    (tmp_path / "ner.iob2").write_text("".join(entity_lines))
    training_config = TrainingConfig(epoch_count=100, learning_rate=0.03, weight_decay=0)
    for name in ("first", "second"):
        train_builtin_probes(
            load_tiny_engine("bert"),
            tmp_path,
            [source],
            tmp_path / name,
            ProbeConfig(
                8,
                8,
                8,
                linear_training=training_config,
                structural_training=training_config,
                parser_training=training_config,
            ),
            NULL_PROGRESS,
        )

    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    probes = load_probes(tmp_path / "first")
    scores_by_metric = {metric: curve.score[0] for metric, curve in probes.get_test_curves("Toy").items()}
    assert [scores_by_metric[metric] for metric in ("upos", "las", "uuas", "root", "ner_f1")] == [1] * 5
    assert (
        scores_by_metric["upos_majority"],
        scores_by_metric["uas_chain"],
        scores_by_metric["uuas_chain"],
    ) == pytest.approx((0.5, 0.5, 1))
    assert probes.metadata["fingerprint"] == load_tiny_engine("bert").fingerprint
