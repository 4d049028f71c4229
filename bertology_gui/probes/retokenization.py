"""Retokenization of a treebank sentence into the words that it would have if a user typed it."""

from dataclasses import replace

from bertology_gui.formats.corpora.treebank import AnnotatedSentence
from bertology_gui.text.sentence import Sentence


def retokenize_as_typed(sentence: AnnotatedSentence) -> AnnotatedSentence:
    """Merge the parts of words such as didn't and well-known, keeping the labels of the syntactic head.

    Return `sentence` unchanged if the parts of one word attach to different heads outside it.
    """
    text = sentence.sentence.text
    words = sentence.sentence.words
    heads = sentence.heads
    assert heads
    groups: list[list[int]] = []
    for typed_word in Sentence.typed(text).words:
        group = [
            index for index, word in enumerate(words) if typed_word.start <= word.start and word.end <= typed_word.end
        ]
        if len(group) > 1 and (words[group[0]].start, words[group[-1]].end) == (typed_word.start, typed_word.end):
            groups.append(group)
    grouped_indexes = {index for group in groups for index in group}
    groups = sorted(groups + [[index] for index in range(len(words)) if index not in grouped_indexes])
    new_ids_by_old_id = {index + 1: new_id for new_id, group in enumerate(groups, 1) for index in group} | {0: 0}
    head_indexes = []
    for group in groups:
        candidate_indexes = [index for index in group if heads[index] - 1 not in group]
        if len({heads[index] for index in candidate_indexes}) > 1:
            return sentence
        head_indexes.append(candidate_indexes[0])
    spans = [(words[group[0]], words[group[-1]].end) for group in groups]
    merged_words = tuple(replace(word, form=text[word.start : end], end=end) for word, end in spans)

    def select_head_labels(labels: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(labels[index] for index in head_indexes)

    return replace(
        sentence,
        sentence=replace(sentence.sentence, words=merged_words),
        upos=select_head_labels(sentence.upos),
        heads=tuple(new_ids_by_old_id[heads[index]] for index in head_indexes),
        relations=select_head_labels(sentence.relations),
        columns={name: select_head_labels(labels) for name, labels in sentence.columns.items()},
    )
