"""A small generated treebank, and its word vectors as computed by unmodified transformers."""

import random
from dataclasses import dataclass

import numpy as np

from bertology_gui.formats.corpus import open_corpus
from bertology_gui.probes.config import ProbeConfig, TrainingConfig

NOUNS = ["cat", "dog", "heron", "owl", "king", "baker", "violinist", "watch", "guard"]
VERBS = ["saw", "met", "followed", "watch", "guard"]
ADJECTIVES = ["old", "small", "quarrelsome"]
_FAST_TRAINING_CONFIG = TrainingConfig(epoch_count=12, learning_rate=0.03, weight_decay=0)
FAST_PROBE_SETTINGS = ProbeConfig(8, 8, 8, 16, *[_FAST_TRAINING_CONFIG] * 5)
_SENTENCES_PER_DOCUMENT = 6


@dataclass
class _ToyWord:
    """One CoNLL-U line. `head` counts from 1, and None stands for the sentence's verb."""

    form: str
    upos: str
    relation: str
    head: int | None = None
    features: str = "_"
    misc: str = "_"


def _append_noun_phrase(words, relation, rng):
    noun = rng.choice(NOUNS)
    is_plural = rng.random() < 0.4
    modifiers = [("the", "DET", "det")] + [(rng.choice(ADJECTIVES), "ADJ", "amod")] * rng.randrange(2)
    noun_id = len(words) + len(modifiers) + 1
    phrase = [_ToyWord(*modifier, head=noun_id) for modifier in modifiers]
    if is_plural:
        phrase.append(_ToyWord(f"{noun}s", "NOUN", relation, features="Number=Plur"))
    else:
        phrase.append(_ToyWord(noun, "NOUN", relation, features="Number=Sing"))
    entity_id = NOUNS.index(noun)
    entity_type = "animal" if noun in NOUNS[:4] else "person"
    phrase[0].misc = f"Entity=({entity_id}-{entity_type}"
    phrase[-1].misc = f"Entity={entity_id})"
    words.extend(phrase)


def _generate_sentence(rng):
    words = []
    _append_noun_phrase(words, "nsubj", rng)
    words.append(_ToyWord(rng.choice(VERBS), "VERB", "root", head=0))
    verb_id = len(words)
    _append_noun_phrase(words, "obj", rng)
    if rng.random() < 0.5:
        preposition = _ToyWord("near", "ADP", "case")
        words.append(preposition)
        _append_noun_phrase(words, "obl:place", rng)
        preposition.head = len(words)
    words.append(_ToyWord(".", "PUNCT", "punct"))
    for word in words:
        if word.head is None:
            word.head = verb_id
    return words


def generate_toy_conllu(sentence_count=120, seed=0):
    """Return `sentence_count` distinct sentences in CoNLL-U.

    Some words are both nouns and verbs. Nouns have Number and are mentions; the same noun is the same entity.
    """
    rng = random.Random(seed)
    blocks_by_forms = {}
    while len(blocks_by_forms) < sentence_count:
        words = _generate_sentence(rng)
        sentence_index = len(blocks_by_forms)
        block = f"# newdoc id = d{sentence_index}\n" if sentence_index % _SENTENCES_PER_DOCUMENT == 0 else ""
        block += f"# sent_id = s{sentence_index + 1}\n"
        for word_id, word in enumerate(words, 1):
            xpos = word.upos[0]
            fields = word_id, word.form, "_", word.upos, xpos, word.features, word.head, word.relation, "_", word.misc
            block += "\t".join(map(str, fields)) + "\n"
        blocks_by_forms.setdefault(tuple(word.form for word in words), block)
    return "\n".join(blocks_by_forms.values())


def write_toy_treebank(directory, name="toy.conllu", sentence_count=120, seed=0):
    (directory / name).write_text(generate_toy_conllu(sentence_count, seed), "utf-8")
    return directory / name


def create_toy_corpus(directory, sentence_count=120):
    return open_corpus([write_toy_treebank(directory, sentence_count=sentence_count)])


def run_reference_model(reference, annotated_sentence):
    """Return the reference model's output for a sentence, and the token positions of each word."""
    encoding = reference.tokenizer(annotated_sentence.sentence.forms, is_split_into_words=True)
    positions_by_word = [[] for _ in annotated_sentence.upos]
    for position, word_id in enumerate(encoding.word_ids()):
        if word_id is not None:
            positions_by_word[word_id].append(position)
    return reference.run_forward(encoding.input_ids), positions_by_word


def compute_reference_word_vectors(reference, annotated_sentence):
    """Return the mean hidden state of each word's tokens: layers × words × hidden size."""
    output, positions_by_word = run_reference_model(reference, annotated_sentence)
    return np.array(
        [
            [hidden_state[0, positions].mean(0).numpy() for positions in positions_by_word]
            for hidden_state in output.hidden_states
        ]
    )
