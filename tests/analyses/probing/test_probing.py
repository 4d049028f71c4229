"""Tests of the label probes on a generated treebank."""

import json
import math
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file
from support import SHARED_DATA_DIRECTORY, ReferenceModel, get_table_records, requires_shared_data
from toy_treebank import FAST_PROBE_SETTINGS, compute_reference_word_vectors, create_toy_corpus, write_toy_treebank

from bertology_gui.analyses import probing
from bertology_gui.analyses.probing import ProbingRequest, tags
from bertology_gui.analyses.probing.plot import plot_probing_scores
from bertology_gui.errors import InputError
from bertology_gui.formats.corpus import Corpus, open_corpus
from bertology_gui.framework.corpus_analysis import run_with_preview
from bertology_gui.probes import library
from bertology_gui.probes.items import TaskItems, TrainingLabels, compute_member_vectors
from bertology_gui.probes.scalar_mix import compute_expected_layer
from bertology_gui.probes.splits import split_train_dev_test
from bertology_gui.probes.store import load_probes
from bertology_gui.probes.tasks import iter_annotations
from bertology_gui.progress import Progress
from bertology_gui.text.sentence import Sentence


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return create_toy_corpus(tmp_path_factory.mktemp("toy"), 200)


@pytest.fixture
def run_probing(load_tiny_engine, corpus):
    """Return a function that runs the probing analysis on the toy corpus."""
    return lambda task="upos", **options: probing.run(
        load_tiny_engine("bert"), ProbingRequest(corpus, task, settings=FAST_PROBE_SETTINGS, **options)
    )


@pytest.mark.parametrize("task", ["upos", "xpos", "deprel", "feats:Number", "mention", "arc", "attachment", "coref"])
def test_scores_match_stored_weights_applied_to_reference_vectors(run_probing, load_tiny_engine, corpus, task):
    result = run_probing(task)
    reference_model = ReferenceModel(load_tiny_engine("bert"))
    tensors = result.probes.tensors
    class_names = result.probes.metadata["classes"][task]
    weights = tensors[f"{task}.weight"] * tensors[f"{task}.weight.step"]
    gold_labels = []
    predictions = []
    for sentence in split_train_dev_test(corpus, 0).test:
        vectors = (compute_reference_word_vectors(reference_model, sentence) - tensors["mean"][:, None]) / tensors[
            "deviation"
        ][:, None]
        for spans, label in iter_annotations(task, sentence):
            members = [vectors[:, start:stop].mean(1) for start, stop in spans]
            inputs = np.hstack([*members, members[0] * members[1]] if len(members) > 1 else members)
            if label:
                gold_labels.append(label)
                logits = np.einsum("lcw,lw->lc", weights, inputs) + tensors[f"{task}.bias"]
                predictions.append([class_names[class_index] for class_index in logits.argmax(1)])
    gold_labels = np.array(gold_labels)
    predictions = np.array(predictions).T
    assert result.curves[task].score == pytest.approx((predictions == gold_labels).mean(1))
    confusion_counts = {
        (result.class_names[gold_index], result.class_names[predicted_index]): confusion_count
        for gold_index, predicted_index, confusion_count in result.count_confusions(2)
    }
    assert confusion_counts == Counter(zip(gold_labels, predictions[2], strict=True))
    if task == "coref":
        true_positive_counts = ((predictions == "same") & (gold_labels == "same")).sum(1)
        assert result.main_curve.score == pytest.approx(
            2 * true_positive_counts / ((predictions == "same").sum(1) + (gold_labels == "same").sum())
        )
    else:
        assert max(result.main_curve.score) > result.curves[f"{task}_majority"].score[0] + 0.1


def test_baselines_and_control_task_match_their_definitions(run_probing, corpus):
    result = run_probing("deprel")
    splits = split_train_dev_test(corpus, 0)
    train_examples, test_examples = (
        [
            (form, relation.split(":")[0])
            for sentence in split
            for form, relation in zip(sentence.sentence.forms, sentence.relations, strict=True)
        ]
        for split in (splits.train, splits.test)
    )
    label_counts = Counter(label for _, label in train_examples)
    label_counts_by_form = defaultdict(Counter)
    for form, label in train_examples:
        label_counts_by_form[form][label] += 1

    def find_majority_label(counts):
        return max(counts, key=lambda label: (counts[label], label_counts[label]))

    rows = [dict(zip(result.build_table().columns, row, strict=True)) for row in result.build_table().rows]
    assert rows[1]["baseline"] == pytest.approx(
        np.mean([label == find_majority_label(label_counts) for _, label in test_examples])
    )
    expected_accuracy = np.mean(
        [label == find_majority_label(label_counts_by_form[form] or label_counts) for form, label in test_examples]
    )
    assert rows[1]["word_type"] == pytest.approx(expected_accuracy, abs=0.02)
    assert all(row["selectivity"] == pytest.approx(row["score"] - row["control"]) for row in rows)
    assert all(row["low"] <= row["score"] <= row["high"] for row in rows)

    training_labels = TrainingLabels.from_sentences("deprel", splits.train, 0)
    control_labels = [
        *training_labels.compute_control_labels(training_labels.items),
        *training_labels.compute_control_labels(
            TaskItems.from_sentences("deprel", splits.test, training_labels.class_names)
        ),
    ]
    pairs = set(zip((form for form, _ in train_examples + test_examples), control_labels, strict=True))
    assert len(pairs) == len({form for form, _ in pairs}) > len({label for _, label in pairs}) > 3


def test_random_labels_are_not_learnt(load_tiny_engine, corpus):
    rng = np.random.default_rng(0)
    random_sentences = [
        replace(sentence, upos=tuple(rng.choice(["A", "B"], len(sentence.upos)))) for sentence in corpus.sentences
    ]
    result = probing.run(
        load_tiny_engine("bert"),
        ProbingRequest(
            Corpus("noise", {"all": random_sentences + random_sentences}),
            settings=FAST_PROBE_SETTINGS,
            include_description_length=True,
        ),
    )
    assert result.curves["upos"].score == pytest.approx([0.5] * 4, abs=0.1)
    assert max(result.description_length.compression) < 1


def test_confusion_cell_examples_have_its_gold_label(run_probing):
    result = run_probing("deprel")
    gold_label, predicted_label, confusion_count = next(
        cell for cell in result.count_confusions(3) if cell[0] != cell[1]
    )
    examples = result.find_examples(3, gold_label, predicted_label).examples
    relations = [
        example.sentence.relations[word_index].split(":")[0]
        for example in examples
        for word_index in example.word_indexes
    ]
    assert relations == [result.class_names[gold_label]] * confusion_count


def test_optional_analyses_are_consistent_and_preserve_scores(run_probing):
    result = run_probing(
        include_untrained=True, include_description_length=True, include_mlp=True, include_scalar_mix=True
    )
    columns = result.build_columns()
    default_result = run_probing()
    assert columns["score"] == default_result.build_columns()["score"]
    assert columns["untrained"] != columns["score"]
    assert min(columns["mlp"][0], columns["untrained"][0], columns["mix_score"][-1]) > 0.8
    assert result.description_length.uniform_bits == pytest.approx(
        result.corpus_sample.word_counts_by_split["train"] * math.log2(6)
    )
    assert (
        result.description_length.bits[0]
        < result.description_length.prior_bits
        < result.description_length.uniform_bits
    )
    assert sum(columns["mix_weight"]) == pytest.approx(1)
    assert columns["centre_of_gravity"][0] == pytest.approx(np.dot(range(4), columns["mix_weight"]))


def test_expected_layer_is_weighted_by_per_layer_gain():
    assert compute_expected_layer(np.array([0.5, 0.8, 0.7, 0.9])) == pytest.approx((0.3 - 2 * 0.1 + 3 * 0.2) / 0.4)


def test_a_span_is_the_mean_of_its_words():
    vectors = np.random.default_rng(0).random((2, 9, 3), np.float32)
    spans = [(1, 2), (0, 5), (6, 9), (4, 5)]
    (span_vectors,) = compute_member_vectors(vectors, np.array(spans)[:, None])
    np.testing.assert_allclose(
        span_vectors, np.stack([vectors[:, start:stop].mean(1) for start, stop in spans], 1), rtol=1e-6
    )


def test_saved_probes_label_typed_words_and_exclude_seen_sentences_from_tests(run_probing, load_tiny_engine, corpus):
    training_result = run_probing("Number")
    probes_path = library.save_to_library(training_result.probes)
    result = tags.run(
        load_tiny_engine("bert"), tags.TagsRequest(Sentence.typed("the owls met the king"), task="Number")
    )
    assert result.labels[0] == ["(none)", "Plur", "(none)", "(none)", "Sing"]
    splits = split_train_dev_test(corpus, 0)
    seen_warnings, unseen_warnings = (
        tags.run(load_tiny_engine("bert"), tags.TagsRequest(split[0].sentence, task="Number")).notices
        for split in (splits.train, splits.test)
    )
    assert ("this very sentence" in seen_warnings[0], unseen_warnings) == (True, ())
    test_result = run_probing("Number", probe_path=probes_path)
    assert test_result.corpus_sample.word_counts_by_split == {
        "test": training_result.corpus_sample.word_counts_by_split["test"]
    }
    assert "left out of the test: 180." in " ".join(test_result.notices)
    with pytest.raises(InputError, match="no other model's weights"):
        tags.run(
            load_tiny_engine("roberta"), tags.TagsRequest(Sentence.typed("owls"), task="Number", probe_path=probes_path)
        )


def test_pair_probe_labels_a_typed_sentence(run_probing, load_tiny_engine):
    library.save_to_library(run_probing("arc").probes)
    request = tags.TagsRequest(Sentence.typed("the owls met the king ."), task="arc", partner_index=2)
    assert [tags.run(load_tiny_engine("bert"), request).labels[0][word_index] for word_index in (1, 2, 5)] == [
        "nsubj",
        "",
        "punct",
    ]
    with pytest.raises(InputError, match="Say which of the 6 is the head"):
        tags.run(load_tiny_engine("bert"), replace(request, partner_index=None))


def test_corrupt_probe_file_is_rejected(run_probing, tmp_path):
    probes = run_probing().probes
    path = tmp_path / "corrupt.safetensors"
    metadata = probes.metadata | {"format_version": 1}
    for tensors, file_metadata, expected_message in (
        (probes.tensors, metadata | {"format_version": 2}, "newer BERTology"),
        (probes.tensors, metadata | {"classes": {"upos": ["A"]}}, "damaged"),
        (probes.tensors, metadata | {"best_layers": {"upos": 99}}, "damaged"),
        (probes.tensors | {"mean": probes.tensors["mean"] * np.nan}, metadata, "damaged"),
        (probes.tensors, [], "damaged"),
    ):
        save_file(tensors, path, {"bertology": json.dumps(file_metadata)})
        with pytest.raises(InputError, match=expected_message):
            load_probes(path)
    path.write_bytes(probes.to_bytes()[:-10])
    with pytest.raises(InputError, match="damaged"):
        load_probes(path)


def test_preview_is_reported_first_and_marked_as_a_sample(load_tiny_engine, tmp_path):
    partial_results = []
    request = ProbingRequest(
        open_corpus([write_toy_treebank(tmp_path, sentence_count=900)]), settings=FAST_PROBE_SETTINGS
    )
    result = run_with_preview(
        probing.run, load_tiny_engine("bert"), request, Progress(on_partial_result=partial_results.append)
    )
    assert [reported_result.title for reported_result in (*partial_results, result)] == [
        "Part of speech in a sample of toy",
        "Part of speech in toy",
    ]
    assert (
        partial_results[0].build_columns()["sample"][0],
        partial_results[0].probes.is_sample,
        result.probes.is_sample,
    ) == (
        1,
        True,
        False,
    )


def test_overlong_sentence_is_excluded_with_a_warning(load_tiny_engine, corpus):
    first_sentence = corpus.sentences[0]
    overlong_sentence = replace(
        first_sentence, name="endless", sentence=first_sentence.sentence.replace_word(0, "owl " * 70 + "the")
    )
    result = probing.run(
        load_tiny_engine("gpt2"),
        ProbingRequest(Corpus("toy", {"all": [overlong_sentence, *corpus.sentences]}), settings=FAST_PROBE_SETTINGS),
    )
    assert any(warning.startswith("Left out: Sentence endless: The text is too long") for warning in result.notices)


@pytest.mark.slow
@requires_shared_data
def test_probe_accuracy_matches_converged_logistic_regression(bert_engine):
    corpus = open_corpus([SHARED_DATA_DIRECTORY / "ud/en_ewt/en_ewt-ud-dev.conllu"])
    result = probing.run(bert_engine, ProbingRequest(corpus, use_sample=True))
    splits = split_train_dev_test(corpus, 0).take_sample()
    class_names = sorted({tag for sentence in corpus.sentences for tag in sentence.upos})

    def build_dataset(split):
        vectors_by_sentence = dict(
            bert_engine.iter_word_vectors(
                [bert_engine.tokenizer.encode_sentence(sentence.sentence) for sentence in split]
            )
        )
        labels = [class_names.index(tag) for sentence in split for tag in sentence.upos]
        return torch.tensor(np.vstack([vectors_by_sentence[index][6] for index in range(len(split))])), torch.tensor(
            labels
        )

    inputs, labels = build_dataset(splits.train)
    test_inputs, test_labels = build_dataset(splits.test)
    model = torch.nn.Linear(768, len(class_names))
    optimizer = torch.optim.LBFGS(model.parameters(), max_iter=150, line_search_fn="strong_wolfe")

    def compute_loss():
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(inputs), labels, reduction="sum") + model.weight.square().sum()
        loss.backward()
        return loss

    optimizer.step(compute_loss)
    expected_accuracy = (model(test_inputs).argmax(1) == test_labels).float().mean().item()
    assert result.curves["upos"].score[6] == pytest.approx(expected_accuracy, abs=0.015)
    assert 2 < result.best_layer < 11


@pytest.fixture
def build_entity_request(tmp_path):
    """Return a function that writes a small NER corpus and returns a request for it."""

    def build_request(has_dev_entities):
        for split, sentence_count in (("train", 30), ("dev", 8), ("test", 8)):
            tag = "B-PER" if has_dev_entities or split != "dev" else "O"
            (tmp_path / f"{split}.iob2").write_text(
                "".join(f"Ann\t{tag}\n{split}\tO\n{index}\tO\n\n" for index in range(sentence_count))
            )
        return ProbingRequest(open_corpus(sorted(tmp_path.glob("*.iob2"))), "ner", settings=FAST_PROBE_SETTINGS)

    return build_request


def test_layer_selection_fails_without_development_entities(load_tiny_engine, build_entity_request):
    with pytest.raises(InputError, match="too seldom labelled"):
        probing.run(load_tiny_engine("bert"), build_entity_request(has_dev_entities=False))


def test_table_names_ablated_heads_and_has_unablated_scores(load_tiny_engine, build_entity_request, qapp):
    unablated_result, ablated_result = (
        probing.run(load_tiny_engine("bert").without(ablated_heads), build_entity_request(True))
        for ablated_heads in ([], [(3, 1)])
    )
    rows = get_table_records(plot_probing_scores(ablated_result, None, unablated_result).build_table())
    assert rows[0]["model"].endswith(" without head 3-1")
    assert [row["f1"] for row in rows[:3]] == [row["f1_all_heads"] for row in rows[:3]]
