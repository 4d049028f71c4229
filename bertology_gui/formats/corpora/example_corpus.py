"""The built-in corpus that the Words tab shows until a corpus is opened."""

import re
from dataclasses import replace
from functools import cache

from bertology_gui.formats.corpora.plain_text import build_unlabelled_sentence
from bertology_gui.formats.corpora.spans import OUTSIDE_TAG
from bertology_gui.formats.corpora.treebank import AnnotatedSentence
from bertology_gui.formats.corpus import UNSPLIT, Corpus
from bertology_gui.resources import read_toml

_ENTITY_MARKUP = re.compile(r"\[(.+?)\|(\w+)\]")


def _build_sentence(sentence_number: int, marked_text: str, tags: str, relations: str) -> AnnotatedSentence:
    """Build a sentence from text with entities marked as [name|TYPE], and space-separated tags and relations."""
    sentence = build_unlabelled_sentence(
        _ENTITY_MARKUP.sub(r"\1", marked_text), f"model-labelled example {sentence_number}"
    )
    entities = [OUTSIDE_TAG] * len(sentence.upos)
    for match in _ENTITY_MARKUP.finditer(marked_text):
        start = len(_ENTITY_MARKUP.sub(r"\1", marked_text[: match.start()]))
        for word_index, word in enumerate(sentence.sentence.words):
            if start <= word.start < start + len(match[1]):
                entities[word_index] = f"{'B' if word.start == start else 'I'}-{match[2]}"
    return replace(
        sentence, upos=tuple(tags.split()), relations=tuple(relations.split()), columns={"ner": tuple(entities)}
    )


@cache
def load_example_corpus() -> Corpus:
    sentence_records = read_toml("example-corpus.toml")["sentences"]
    sentences = [
        _build_sentence(sentence_number, *sentence_record)
        for sentence_number, sentence_record in enumerate(sentence_records, 1)
    ]
    return Corpus("the model-labelled example sentences", {UNSPLIT: sentences})
