"""The probing tasks, and the extraction of each task's labelled words, spans or pairs from a corpus."""

import random
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.spans import (
    OUTSIDE_TAG,
    find_mentions,
    find_semantic_roles,
    get_attribute,
    get_entity_type,
)
from bertology_gui.formats.corpora.treebank import EMPTY_FIELD, AnnotatedSentence, strip_relation_subtype
from bertology_gui.formats.corpus import Corpus
from bertology_gui.probes.splits import hash_sentence

WordSpan = tuple[int, int]
# One or two spans of words, and their label; "" where a word has none.
Annotation = tuple[tuple[WordSpan, ...], str]

# The task name of the distance, depth and labelled probes together.
TREE_TASK = "trees"
_WORD_TASK_TITLES = {
    "upos": "Part of speech",
    "xpos": "Language-specific tag",
    "deprel": "Dependency relation",
    "ner": "Named entity",
}
_SPAN_TASK_TITLES = {"mention": "Entity type of a mention"}
_PAIR_TASK_TITLES = {
    "arc": "Relation of an arc",
    "attachment": "Head or not",
    "srl": "Semantic role",
    "coref": "Coreference",
}
_FIXED_TASK_TITLES = _WORD_TASK_TITLES | _SPAN_TASK_TITLES | _PAIR_TASK_TITLES
_TASKS_BY_ALIAS = {
    "tree": TREE_TASK,
    "syntax": TREE_TASK,
    "pos": "upos",
    "relation": "deprel",
    "entity": "ner",
    "entities": "ner",
    "roles": "srl",
    "coreference": "coref",
}
# The role of the second member of a pair, relative to the first.
SECOND_SPAN_ROLES_BY_TASK = {"arc": "head", "attachment": "head", "srl": "predicate", "coref": "antecedent"}
# The majority label, which F1 treats as the negative class.
BACKGROUND_LABELS_BY_TASK = {"ner": OUTSIDE_TAG, "coref": "different"}
_MAX_ANTECEDENT_CANDIDATES = 20


def get_task_title(task: str) -> str:
    """Return the display name of `task`."""
    kind, _, key = task.partition(":")
    titles_by_kind = {
        TREE_TASK: "Trees",
        "feats": key,
        "misc": f"{key} (MISC)",
        "column": f"Column {key}" if key.isdecimal() else key,
    }
    return _FIXED_TASK_TITLES.get(task) or titles_by_kind.get(kind, task)


def get_task_unit(task: str) -> str:
    """Return what `task` labels: "word", "span" or "pair"."""
    if task in _PAIR_TASK_TITLES:
        return "pair"
    return "span" if task in _SPAN_TASK_TITLES else "word"


def get_universal_relations(sentence: AnnotatedSentence) -> list[str]:
    """Return each word's relation without its subtype.

    In a tree, the root's relation is "root" and a missing one is "dep". Without a tree, a missing one is "".
    """
    missing_relation = "" if sentence.heads is None else "dep"
    relations = [
        missing_relation if relation == EMPTY_FIELD else strip_relation_subtype(relation)
        for relation in sentence.relations
    ]
    if sentence.heads is None:
        return relations
    return [relation if head else "root" for head, relation in zip(sentence.heads, relations, strict=True)]


def get_word_labels(task: str, sentence: AnnotatedSentence) -> list[str]:
    """Return each word's label for a word-level `task`, with "" for a word that has none."""
    kind, _, key = task.partition(":")
    cells = sentence.upos if task == "upos" else sentence.columns.get(kind if kind in ("feats", "misc") else task)
    if task == "deprel":
        return get_universal_relations(sentence)
    if cells is None:
        return [""] * len(sentence.upos)
    if kind in ("feats", "misc"):
        return [get_attribute(cell, key) for cell in cells]
    if task == "ner":
        return [get_entity_type(cell) for cell in cells]
    return ["" if cell == EMPTY_FIELD else cell for cell in cells]


def _build_word_span(index: int) -> WordSpan:
    return index, index + 1


def iter_annotations(task: str, sentence: AnnotatedSentence) -> Iterator[Annotation]:
    """Yield (spans, label) for each item of `task` in `sentence`. A span is (start, stop), counted from 0."""
    if task == "mention":
        for mention in find_mentions(sentence):
            if mention.kind:
                yield (mention[:2],), mention.kind
    elif task == "arc":
        relations = get_universal_relations(sentence)
        for word_index, head_index in _list_arcs(sentence):
            yield (_build_word_span(word_index), _build_word_span(head_index)), relations[word_index]
    elif task == "attachment":
        yield from _iter_attachment_annotations(sentence)
    elif task == "srl":
        for role in find_semantic_roles(sentence):
            yield (_build_word_span(role.argument), _build_word_span(role.predicate)), role.label
    elif task == "coref":
        yield from _iter_coreference_annotations(sentence)
    else:
        for word_index, label in enumerate(get_word_labels(task, sentence)):
            yield (_build_word_span(word_index),), label


def _list_arcs(sentence: AnnotatedSentence) -> list[tuple[int, int]]:
    """Return (dependent index, head index), counted from 0, for each word but the root."""
    return [(word_index, head - 1) for word_index, head in enumerate(sentence.heads or ()) if head]


def _iter_attachment_annotations(sentence: AnnotatedSentence) -> Iterator[Annotation]:
    """Pair each word with its head, and with a random other word as a negative example."""
    arcs = _list_arcs(sentence)
    if len(arcs) < 2:
        return
    rng = random.Random(hash_sentence(sentence))
    for word_index, head_index in arcs:
        negative_index = rng.choice(
            [index for index in range(len(sentence.upos)) if index not in (word_index, head_index)]
        )
        yield (_build_word_span(word_index), _build_word_span(head_index)), "head"
        yield (_build_word_span(word_index), _build_word_span(negative_index)), "not head"


def _iter_coreference_annotations(sentence: AnnotatedSentence) -> Iterator[Annotation]:
    """Pair each mention with the nearest preceding mentions."""
    entity_mentions = [mention for mention in find_mentions(sentence) if mention.entity]
    for mention_index, mention in enumerate(entity_mentions):
        for candidate in entity_mentions[max(0, mention_index - _MAX_ANTECEDENT_CANDIDATES) : mention_index]:
            yield (
                (mention[:2], candidate[:2]),
                "same" if mention.entity == candidate.entity else BACKGROUND_LABELS_BY_TASK["coref"],
            )


def has_labels(task: str, sentences: Sequence[AnnotatedSentence]) -> bool:
    return any(label for sentence in sentences for _, label in iter_annotations(task, sentence))


@lru_cache(1)
def list_corpus_tasks(corpus: Corpus) -> list[str]:
    """Return the tasks that `corpus` has labels for, in display order."""
    values_by_column: dict[str, set[str]] = {}
    for sentence in corpus.sentences:
        for column, values in sentence.columns.items():
            values_by_column.setdefault(column, set()).update(values)
    feature_tasks = _list_attribute_tasks("feats", values_by_column.get("feats", ()))
    misc_tasks = _list_attribute_tasks("misc", values_by_column.get("misc", ()))
    # Searching for an absent annotation reads every sentence, so the columns rule tasks out first.
    is_candidate_by_task = {
        "upos": True,
        "xpos": "xpos" in values_by_column,
        "deprel": True,
        "ner": "ner" in values_by_column,
        "mention": "ner" in values_by_column or "misc:Entity" in misc_tasks,
        "arc": corpus.has_trees,
        "attachment": corpus.has_trees,
        "srl": "column:12" in values_by_column,
        "coref": "misc:Entity" in misc_tasks,
    }
    fixed_tasks = [
        task for task in _FIXED_TASK_TITLES if is_candidate_by_task[task] and has_labels(task, corpus.sentences)
    ]
    if "srl" in fixed_tasks:
        column_tasks = ["column:11"]
    else:
        column_tasks = [
            column
            for column, values in values_by_column.items()
            if column.startswith("column:") and values - {EMPTY_FIELD, "-"}
        ]
    word_tasks = [task for task in fixed_tasks if task in _WORD_TASK_TITLES]
    span_and_pair_tasks = [task for task in fixed_tasks if task not in _WORD_TASK_TITLES]
    return [*word_tasks, *column_tasks, *feature_tasks, *span_and_pair_tasks, *misc_tasks]


def _list_attribute_tasks(column: str, cells: Iterable[str]) -> list[str]:
    """Return the task `column:key` for each key of the `key=value|…` cells, sorted."""
    keys = {pair.partition("=")[0].strip() for cell in cells for pair in cell.split("|") if "=" in pair}
    return [f"{column}:{key}" for key in sorted(keys - {EMPTY_FIELD})]


def find_task(requested_task: str, tasks: Sequence[str], source_name: str) -> str:
    """Return the member of `tasks` that `requested_task` names: in full, by its key, in any case, or by an alias.

    Raise InputError if there is no match or several. The message names `source_name`.
    """
    normalized_name = requested_task.lower().replace(".", ":", 1).replace("=", ":", 1)
    for matches in (
        [task for task in tasks if task == requested_task],
        [task for task in tasks if task.partition(":")[2] == requested_task],
        [task for task in tasks if normalized_name in (task.lower(), task.partition(":")[2].lower())],
        [task for task in tasks if task == _TASKS_BY_ALIAS.get(normalized_name)],
    ):
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise InputError(f"“{requested_task}” could be {' or '.join(matches)}. Say which.")
    hint = f"It has: {', '.join(tasks)}." if tasks else "It has no labels."
    raise InputError(f"There is no task “{requested_task}” in {source_name}. {hint}")
