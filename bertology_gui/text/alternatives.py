"""Expanding alternatives written in braces, and finding the words in which sentences differ."""

import math
import re
from collections.abc import Sequence, Sized
from difflib import SequenceMatcher
from itertools import groupby, pairwise, product, zip_longest

from bertology_gui.errors import InputError
from bertology_gui.text.markup import has_judgement, remove_annotations
from bertology_gui.text.segmentation import normalize_text

MAX_VERSIONS = 8
ALTERNATIVES_PATTERN = re.compile(r"\{([^{}]*[|/][^{}]*)\}")


def check_version_count(choices: Sequence[Sized]) -> None:
    """Raise InputError if taking one alternative from each of `choices` makes over MAX_VERSIONS sentences."""
    if math.prod(map(len, choices)) > MAX_VERSIONS:
        raise InputError(f"The alternatives make more than {MAX_VERSIONS} sentences. Use a table for so many.")


def expand_with_judgements(text: str) -> list[tuple[str, bool]]:
    """Return every combination of the alternatives, last braces fastest, and whether it has a starred one."""
    # Segments at odd indices are the contents of braces.
    segments = ALTERNATIVES_PATTERN.split(text)
    if re.search(r"\{.*\||\|.*\}", "".join(segments[::2])):
        raise InputError("A brace is not closed. Write alternatives like this: The keys {is|are} here.")
    choices = []
    for segment_index, segment in enumerate(segments):
        if segment_index % 2 == 0:
            choices.append([(segment, False)])
        else:
            alternatives = map(str.strip, segment.split("|" if "|" in segment else "/"))
            # NUL marks an empty alternative, so that the space before it can be removed if punctuation follows.
            choices.append([(remove_annotations(form) or "\0", has_judgement(form)) for form in alternatives])
    check_version_count(choices)
    versions = []
    for combination in product(*choices):
        version = "".join(form for form, _ in combination)
        is_starred = any(is_starred for _, is_starred in combination)
        versions.append((normalize_text(re.sub(r" \0+(?=[,.;:!?])|\0", "", version)), is_starred))
    return versions


def expand_alternatives(text: str) -> list[str]:
    """Return every combination of the alternatives, with the last braces changing fastest."""
    return [version for version, _ in expand_with_judgements(text)]


def _match_word_indices(source_forms: Sequence[str], target_forms: Sequence[str]) -> dict[int, int]:
    """Return the index in `target_forms` of each word of `source_forms` that both have, by its source index."""
    blocks = SequenceMatcher(None, source_forms, target_forms, autojunk=False).get_matching_blocks()
    return {block.a + offset: block.b + offset for block in blocks for offset in range(block.size)}


def align_sentences(sentences: Sequence[Sequence[str]]) -> list[tuple[int | None, ...]]:
    """Return columns with a word index, or None, for each sentence. A word that all sentences share is one column."""
    first_forms, *other_sentences = ([form.casefold() for form in forms] for forms in sentences)
    index_maps = [_match_word_indices(first_forms, forms) for forms in other_sentences]
    shared_columns = [
        (word_index, *(index_map[word_index] for index_map in index_maps))
        for word_index in range(len(first_forms))
        if all(word_index in index_map for index_map in index_maps)
    ]
    start_sentinel = (-1,) * len(sentences)
    end_sentinel = tuple(map(len, sentences))
    columns: list[tuple[int | None, ...]] = []
    for previous_column, next_column in pairwise([start_sentinel, *shared_columns, end_sentinel]):
        gaps = [range(start + 1, stop) for start, stop in zip(previous_column, next_column, strict=True)]
        columns += [*zip_longest(*gaps), next_column]
    return columns[:-1]


def find_differing_indices(first_forms: Sequence[str], second_forms: Sequence[str]) -> list[int]:
    """Return the indices at which two sentences differ. The list is empty if their lengths are unequal."""
    if len(first_forms) != len(second_forms):
        return []
    return [word_index for word_index, form in enumerate(first_forms) if form != second_forms[word_index]]


def find_contrast(sentences: Sequence[Sequence[str]]) -> tuple[int | None, str, int | None]:
    """Return a word index in the first sentence, a foil for that word, and the index of a sentence with other context.

    The foil is the last differing word of the sentence that differs in the fewest words. If no differing sentence has
    the length of the first, it is the first differing word, and the sentence index is None.
    """
    first_forms = sentences[0]
    differences_by_sentence = {
        sentence_index: word_indices
        for sentence_index, forms in enumerate(sentences)
        if (word_indices := find_differing_indices(first_forms, forms))
    }
    if not differences_by_sentence:
        for forms in sentences:
            for word_index, form in enumerate(forms[: len(first_forms)]):
                if form != first_forms[word_index]:
                    return word_index, form, None
        return None, "", None
    foil_sentence_index = min(
        differences_by_sentence,
        key=lambda index: (len(differences_by_sentence[index]), -differences_by_sentence[index][-1]),
    )
    target_index = differences_by_sentence[foil_sentence_index][-1]
    context_sentence_index = next(
        (index for index, word_indices in differences_by_sentence.items() if word_indices != [target_index]), None
    )
    return target_index, sentences[foil_sentence_index][target_index], context_sentence_index


def format_alternatives(sentences: Sequence[str]) -> str:
    """Return `sentences` as one text with alternatives in braces, or separated by ‖ if braces would be ambiguous."""
    forms_by_sentence = [sentence.split() for sentence in sentences]
    columns = []
    for word_indices in align_sentences(forms_by_sentence):
        cells = zip(forms_by_sentence, word_indices, strict=True)
        columns.append(["" if word_index is None else forms[word_index] for forms, word_index in cells])
    # In a crossed design each word varies independently, while in a pair neighbouring words change together.
    is_crossed = len(sentences) > 2 and all(map(all, columns))

    def get_group_key(column: list[str]) -> tuple[bool, list[str] | None]:
        return len(set(column)) == 1, column if is_crossed else None

    segments = []
    for (is_shared, _), group in groupby(columns, get_group_key):
        versions = dict.fromkeys(" ".join(filter(None, forms)) or "∅" for forms in zip(*group, strict=True))
        segments.append("".join(versions) if is_shared else f"{{{' | '.join(versions)}}}")
    is_ambiguous = not is_crossed and sum(segment.startswith("{") for segment in segments) > 1
    return "   ‖   ".join(sentences) if is_ambiguous else " ".join(segments)
