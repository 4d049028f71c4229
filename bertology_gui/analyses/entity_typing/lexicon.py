"""Entity types defined by seed words, and propagated to the vocabulary through the input embeddings."""

import re
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from bertology_gui.analyses.static_embeddings.vocabulary import get_vocabulary_embeddings
from bertology_gui.errors import InputError
from bertology_gui.formats.datasets.word_lists import WordGroups, parse_word_groups
from bertology_gui.progress import Progress
from bertology_gui.resources import read_toml
from bertology_gui.stats.geometry import find_top_indexes
from bertology_gui.text.formatting import format_count, format_list
from bertology_gui.text.segmentation import split_list

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

SEED_NEIGHBOUR_COUNT = 100
_MAX_TYPE_COUNT = 30
_MAX_SEED_COUNT = 2000


@cache
def read_default_seeds() -> WordGroups:
    return parse_word_groups(read_toml("words.toml")["entities"]["seeds"])


def parse_type_aliases(heading: str) -> set[str]:
    """Return the casefolded names in a heading: “Person (PER)” gives “person” and “per”."""
    return {name.casefold() for name in split_list(re.sub(r"[()]", ",", heading))}


def parse_type_names(seeds: WordGroups) -> list[str]:
    """Return each type's name without its aliases; raise InputError if `seeds` are invalid."""
    for heading, words in seeds:
        if not heading:
            raise InputError(
                f"The seed word “{words[0]}” has no type. Write each line like this: Person: Anna, teacher"
            )
    seed_count = sum(len(words) for _, words in seeds)
    if not 2 <= len(seeds) <= _MAX_TYPE_COUNT or seed_count > _MAX_SEED_COUNT:
        raise InputError(
            f"Give from 2 to {_MAX_TYPE_COUNT} types, with at most {_MAX_SEED_COUNT:,} seed words in all; got "
            f"{format_count(len(seeds), 'type')} and {format_count(seed_count, 'seed word')}."
        )
    type_names = [heading.partition("(")[0].strip() or heading for heading, _ in seeds]
    for type_name in type_names:
        if type_names.count(type_name) > 1:
            raise InputError(f"There are two types called “{type_name}”. Put their seed words on one line.")
    return type_names


@dataclass(frozen=True, eq=False)
class TypeLexicon:
    """Each token's distribution over types, with shape (vocabulary, types); all zeros if it is near no seed."""

    type_names: list[str]
    distributions: np.ndarray
    warnings: tuple[str, ...]


# It holds only the latest lexicon, keyed by the model's fingerprint and the seeds.
_lexicon_cache: dict[tuple[str, WordGroups], TypeLexicon] = {}


def get_type_lexicon(engine: Engine, seeds: WordGroups, progress: Progress) -> TypeLexicon:
    cache_key = (engine.fingerprint, seeds)
    if cache_key not in _lexicon_cache:
        lexicon = _build_lexicon(engine, seeds, progress)
        _lexicon_cache.clear()
        _lexicon_cache[cache_key] = lexicon
    return _lexicon_cache[cache_key]


def _build_lexicon(engine: Engine, seeds: WordGroups, progress: Progress) -> TypeLexicon:
    """Count, for each token and type, the type's seeds that have the token among their nearest neighbours."""
    names = parse_type_names(seeds)
    vocabulary = get_vocabulary_embeddings(engine)
    seed_words = list(dict.fromkeys(word for _, words in seeds for word in words))
    entries_by_word = vocabulary.find_word_entries(engine.tokenizer, seed_words)
    counts = np.zeros((len(engine.get_embedding_matrix()), len(seeds)), np.float32)
    for type_index, (_, words) in enumerate(seeds):
        progress.yield_to_scheduler()
        entry_indexes = list({entries_by_word[word] for word in words if word in entries_by_word})
        if not entry_indexes:
            raise InputError(
                f"No seed word of “{names[type_index]}” is a single entry of this model. Give it commoner words."
            )
        for cosines in vocabulary.unit_vectors[entry_indexes] @ vocabulary.unit_vectors.T:
            # One more than the neighbours, since the nearest entry is the seed itself.
            counts[vocabulary.token_ids[find_top_indexes(cosines, SEED_NEIGHBOUR_COUNT + 1)], type_index] += 1
    warnings = []
    if unused_words := [word for word in seed_words if word not in entries_by_word]:
        warnings.append(
            f"Seed words that are not single entries of this model are not used: {format_list(unused_words)}."
        )
    return TypeLexicon(names, counts / counts.sum(1, keepdims=True).clip(min=1), tuple(warnings))
