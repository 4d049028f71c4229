"""Coreference queries for attention heads: a mention should attend most to one of its antecedents."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from bertology_gui.analyses.heads.evaluation import AttentionQuery
from bertology_gui.formats.corpora.spans import Mention, find_mentions
from bertology_gui.formats.corpora.treebank import EMPTY_FIELD, AnnotatedSentence
from bertology_gui.formats.corpus import Corpus
from bertology_gui.text.sentence import Sentence

MENTION_KINDS_BY_UPOS = {"PRON": "pronouns", "DET": "pronouns", "PROPN": "names"}
# Approximates the 128 tokens of Clark et al. It counts words, so that every model gets the same text.
MAX_PASSAGE_WORD_COUNT = 100


def _concatenate_sentences(sentences: Sequence[AnnotatedSentence]) -> AnnotatedSentence:
    """Return `sentences` as one passage, with the heads renumbered."""
    heads: list[int] = []
    for sentence in sentences:
        heads += [head + len(heads) if head else 0 for head in sentence.heads or ()]
    return AnnotatedSentence(
        Sentence.from_sentences([sentence.sentence for sentence in sentences]),
        sentences[0].name,
        tuple(tag for sentence in sentences for tag in sentence.upos),
        tuple(heads),
        tuple(relation for sentence in sentences for relation in sentence.relations),
        {
            "misc": tuple(
                cell
                for sentence in sentences
                for cell in sentence.columns.get("misc", (EMPTY_FIELD,) * len(sentence.upos))
            )
        },
        sentences[0].document,
    )


def _iter_passages(sentences: Sequence[AnnotatedSentence]) -> Iterator[AnnotatedSentence]:
    """Yield runs of consecutive sentences of one document, up to the maximum word count unless one alone exceeds it."""
    for _, document in groupby(sentences, key=lambda sentence: sentence.document):
        passage_sentences: list[AnnotatedSentence] = []
        for sentence in document:
            if (
                passage_sentences
                and sum(len(passage_sentence.upos) for passage_sentence in (*passage_sentences, sentence))
                > MAX_PASSAGE_WORD_COUNT
            ):
                yield _concatenate_sentences(passage_sentences)
                passage_sentences = []
            passage_sentences.append(sentence)
        yield _concatenate_sentences(passage_sentences)


def build_passage_corpus(corpus: Corpus) -> Corpus:
    """Return the last two splits of `corpus` as passages, keeping those that have a mention with an antecedent."""
    passages_by_split = {
        split: list(filter(build_coreference_queries, _iter_passages(sentences)))
        for split, sentences in list(corpus.splits.items())[-2:]
    }
    return Corpus(corpus.title, passages_by_split)


def _find_head_word(passage: AnnotatedSentence, mention: Mention) -> int:
    """Return the index of the first word of `mention` whose head is outside it, preferring non-punctuation."""
    heads = passage.heads or ()
    word_range = range(mention.start, mention.stop)
    return min(
        (index for index in word_range if heads[index] - 1 not in word_range),
        key=lambda index: passage.upos[index] == "PUNCT",
    )


def build_coreference_queries(passage: AnnotatedSentence) -> list[AttentionQuery]:
    """Return a query for each mention that has an antecedent: an earlier mention of the same entity.

    Mentions are ordered by head word. The baselines are the nearest mention, and the nearest with the same head word.
    """
    mention_heads = sorted(
        {(_find_head_word(passage, mention), mention.entity) for mention in find_mentions(passage) if mention.entity}
    )
    forms = [form.casefold() for form in passage.sentence.forms]
    queries = []
    for word_index, entity in mention_heads:
        candidates = [(index, candidate_entity) for index, candidate_entity in mention_heads if index < word_index]
        antecedent_indexes = tuple(index for index, candidate_entity in candidates if candidate_entity == entity)
        if not antecedent_indexes:
            continue
        nearest_index = candidates[-1][0]
        match_index = max(
            (index for index, _ in candidates if forms[index] == forms[word_index]), default=nearest_index
        )
        kind = MENTION_KINDS_BY_UPOS.get(passage.upos[word_index], "nominals")
        queries.append(AttentionQuery(word_index, antecedent_indexes, kind, (nearest_index, match_index)))
    return queries
