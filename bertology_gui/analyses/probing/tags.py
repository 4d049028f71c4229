"""The labels that each layer's probe predicts for the words of one sentence."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np

from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.treebank import NO_LABEL, AnnotatedSentence
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.common_options import PROBES, declare_word_index
from bertology_gui.framework.inputs import SentenceInput
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.probe_validation import build_probe_warnings
from bertology_gui.framework.result import Provenance, Result
from bertology_gui.probes.inference import LayerProbes, compute_softmax
from bertology_gui.probes.label_scores import get_main_metric
from bertology_gui.probes.library import load_model_probes, resolve_probe_task
from bertology_gui.probes.store import ProbeSet
from bertology_gui.probes.tasks import SECOND_SPAN_ROLES_BY_TASK, get_task_unit, iter_annotations
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.text.sentence import Sentence

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine


_SECOND_WORD_OPTION = declare_word_index("--partner", "for a probe of pairs: the head or predicate, counted from 1")


@dataclass(frozen=True)
class TagsRequest(Options):
    """A sentence to label. A probe of pairs pairs each word with the word at `partner_index`, counted from 0."""

    sentence: Annotated[Sentence, SentenceInput()]
    _: KW_ONLY
    task: Annotated[
        str, Option("--task", "upos, deprel, ner, or any that your own probes have", key="Label", presets={})
    ] = "upos"
    partner_index: Annotated[int | None, replace(_SECOND_WORD_OPTION, key="Partner", presets={})] = None
    probe_path: Annotated[Path | None, PROBES] = None


@dataclass(frozen=True, eq=False)
class TagsResult(Result[TagsRequest]):
    """The label distribution of each word at each layer."""

    sentence: Sentence
    task: str
    probes: ProbeSet
    class_names: list[str]
    distributions: np.ndarray  # layers × words × classes
    second_word_index: int | None = None

    @property
    def labels(self) -> list[list[str]]:
        """The most probable label of each word (layers × words), with "" for the partner word."""
        return [
            [
                "" if word_index == self.second_word_index else self.class_names[class_index]
                for word_index, class_index in enumerate(layer_predictions)
            ]
            for layer_predictions in self.distributions.argmax(2)
        ]

    @property
    def best_layer(self) -> int:
        return self.probes.get_best_layer(get_main_metric(self.task))

    @property
    def method_description(self) -> str:
        second_word_text = (
            f" and that of its supposed {SECOND_SPAN_ROLES_BY_TASK[self.task]}"
            if self.task in SECOND_SPAN_ROLES_BY_TASK
            else ""
        )
        has_universal_ner = self.task == "ner" and "Universal NER" in self.probes.metadata["data"][0].get("credit", "")
        entity_credit = " (Universal NER)" if has_universal_ner else ""
        return (
            f"Labels come from a linear classifier on the mean of each word's token vectors{second_word_text}, "
            "trained for "
            f"each layer on {self.probes.format_training_corpora(self.task)}{entity_credit}."
        )

    def get_gold_labels(self, gold_sentence: AnnotatedSentence) -> list[str] | None:
        """Return each word's gold label, or None if the sentence has none. Multiword spans are ignored."""
        has_none_class = NO_LABEL in self.class_names and self.task.partition(":")[0] in gold_sentence.columns
        labels = [NO_LABEL if has_none_class else ""] * len(gold_sentence.upos)
        second_span = None if self.second_word_index is None else (self.second_word_index, self.second_word_index + 1)
        for ((start, stop), *other_spans), label in iter_annotations(self.task, gold_sentence):
            if label and stop - start == 1 and all(span == second_span for span in other_spans):
                labels[start] = label
        return labels if any(labels) else None

    def condition_on_gold(self, gold_labels: Sequence[str]) -> TagsResult:
        """Return a copy in which words that have a gold label cannot be predicted to have none, as in evaluation."""
        if not self.probes.layers[0].has_probe(f"{self.task}_lacking"):
            return self
        distributions = self.distributions.copy()
        distributions[:, [label not in ("", NO_LABEL) for label in gold_labels], -1] = 0
        return replace(self, distributions=distributions / distributions.sum(2, keepdims=True).clip(min=1e-30))

    def build_table(self) -> Table:
        confidences = self.distributions.max(2).tolist()
        rows = [
            (layer, index + 1, form, labels[index], confidences[layer][index])
            for layer, labels in enumerate(self.labels)
            for index, form in enumerate(self.sentence.forms)
            if index != self.second_word_index
        ]
        return Table(("layer", "index", "word", "label", "probability"), rows)


def _predict_distributions(probes: LayerProbes, task: str, vectors: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Return the label probabilities (items × classes). If training had unlabelled words, a last class means none."""
    probabilities = compute_softmax(probes.compute_item_logits(task, vectors, spans))
    if not probes.has_probe(f"{task}_lacking"):
        return probabilities
    presence_probabilities, absence_probabilities = np.hsplit(
        compute_softmax(probes.compute_item_logits(f"{task}_lacking", vectors, spans)), 2
    )
    return np.hstack([probabilities * presence_probabilities, absence_probabilities])


def run(engine: Engine, request: TagsRequest, progress: Progress = NULL_PROGRESS) -> TagsResult:
    """Apply the probes of `request.task` to the sentence at every layer."""
    task = resolve_probe_task(engine, request.task, request.probe_path)
    probes = load_model_probes(engine, task, request.probe_path)
    trace = engine.compute_trace(request.sentence, progress)
    # A left-to-right model stops at a blank.
    sentence = trace.encoding.sentence
    warnings = trace.warnings + build_probe_warnings(probes, sentence, task)
    word_indexes = np.arange(len(sentence.words))
    member_indexes = [word_indexes]
    second_word_index = None
    if task in SECOND_SPAN_ROLES_BY_TASK:
        second_word_index = request.partner_index
        if second_word_index is None or not 0 <= second_word_index < len(word_indexes):
            message = (
                f"This probe reads pairs of words. Say which of the {len(word_indexes)} is the "
                f"{SECOND_SPAN_ROLES_BY_TASK[task]}"
            )
            raise InputError(
                f"{message}." if second_word_index is None else f"{message}; got word {second_word_index + 1}."
            )
        member_indexes.append(np.full_like(word_indexes, second_word_index))
        warning = (
            f"Each word is read with “{sentence.forms[second_word_index]}” as its {SECOND_SPAN_ROLES_BY_TASK[task]}."
        )
        if task in ("arc", "srl"):
            warning += " The probe takes the link for granted and only names it."
        warnings += (warning,)
    elif get_task_unit(task) == "span":
        warnings += ("Each word is read as a whole mention. The probe takes that for granted and only names its type.",)
    spans = np.stack(member_indexes, 1)[..., None] + (0, 1)
    probes_and_vectors = zip(probes.layers, trace.word_vectors, strict=True)
    distributions = np.array(
        [_predict_distributions(layer_probes, task, vectors, spans) for layer_probes, vectors in probes_and_vectors]
    )
    class_names = [*probes.metadata["classes"][task], NO_LABEL][: distributions.shape[2]]
    return TagsResult(
        Provenance.from_request(engine, request, probes.seed),
        warnings,
        sentence,
        task,
        probes,
        class_names,
        distributions,
        second_word_index,
    )
