"""Annotation that spans several words: entity mentions and semantic roles. Word indices count from 0."""

import re
from typing import NamedTuple

from bertology_gui.formats.corpora.treebank import EMPTY_FIELD, AnnotatedSentence

OUTSIDE_TAG = "O"

# An opening bracket with its attributes, perhaps closed at once; or a closing bracket.
_BRACKET = re.compile(r"\(([^()]+)(\))?|([^()]+)\)")
_SENSE_COLUMN = 11
_SENSE = re.compile(r".+\.(\d\d|LV)")


class Mention(NamedTuple):
    """An entity mention of type `kind`, over the words from `start` up to but excluding `stop`.

    Mentions with the same `entity` in one document corefer; it is empty where the file has no coreference.
    """

    start: int
    stop: int
    kind: str
    entity: str = ""


class SemanticRole(NamedTuple):
    """A labelled relation between an argument and its predicate, both given as word indices."""

    argument: int
    predicate: int
    label: str


def get_attribute(cell: str, key: str) -> str:
    """Return the value of `key` in a FEATS or MISC cell, or an empty string."""
    cell = re.sub(r" *([|=]) *", r"\1", cell) if " " in cell else cell
    start = f"|{cell}".find(f"|{key}=")
    return "" if start < 0 else cell[start + len(key) + 1 :].partition("|")[0]


def get_entity_type(tag: str) -> str:
    """Return the type in an IOB tag, such as PER for B-PER, or OUTSIDE_TAG."""
    return tag[2:] or OUTSIDE_TAG


def find_mentions(sentence: AnnotatedSentence) -> list[Mention]:
    """Return the mentions in order, from IOB tags or from the Entity brackets in MISC that GUM and CorefUD use."""
    entity_mentions: list[Mention] = []
    for word_index, tag in enumerate(sentence.columns.get("ner", ())):
        if tag[0] in "IEL" and entity_mentions and entity_mentions[-1][1:3] == (word_index, tag[2:]):
            entity_mentions[-1] = entity_mentions[-1]._replace(stop=word_index + 1)
        elif get_entity_type(tag) != OUTSIDE_TAG:
            entity_mentions.append(Mention(word_index, word_index + 1, tag[2:]))
    open_mentions: dict[str, list[tuple[int, str]]] = {}
    for word_index, cell in enumerate(sentence.columns.get("misc", ())):
        for attributes, immediate_close, closed_entity in _BRACKET.findall(get_attribute(cell, "Entity")):
            entity, kind, *_ = f"{attributes or closed_entity}-".split("-")
            if attributes:
                open_mentions.setdefault(entity, []).append((word_index, kind))
            if (immediate_close or closed_entity) and open_mentions.get(entity):
                start, kind = open_mentions[entity].pop()
                # A part of a discontinuous mention is numbered as in e5[1/2].
                entity_mentions.append(Mention(start, word_index + 1, kind, entity.partition("[")[0]))
    return sorted(entity_mentions, key=lambda mention: (mention.start, -mention.stop))


def find_semantic_roles(sentence: AnnotatedSentence) -> list[SemanticRole]:
    """Return the roles in a Universal Propositions sentence.

    One column of senses marks the predicates, and each predicate has a further column with its arguments.
    """
    senses = sentence.columns.get(f"column:{_SENSE_COLUMN}", ())
    predicate_indices = [word_index for word_index, sense in enumerate(senses) if sense != EMPTY_FIELD]
    column_names = [f"column:{_SENSE_COLUMN + offset}" for offset in range(1, len(predicate_indices) + 1)]
    if not any(map(_SENSE.fullmatch, senses)) or not all(name in sentence.columns for name in column_names):
        return []
    return [
        SemanticRole(word_index, predicate_index, label)
        for predicate_index, name in zip(predicate_indices, column_names, strict=True)
        for word_index, label in enumerate(sentence.columns[name])
        if label not in (EMPTY_FIELD, "V", "C-V") and word_index != predicate_index
    ]
