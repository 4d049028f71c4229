"""Checks and warnings shared by the analyses that apply trained probes to a sentence."""

from itertools import pairwise

from bertology_gui.framework.layer_validation import validate_layer
from bertology_gui.probes.store import ProbeSet
from bertology_gui.text.segmentation import detect_scripts, is_latin, is_punctuation, split_contraction
from bertology_gui.text.sentence import Sentence

SEEN_SENTENCE_WARNING = (
    "The probes saw this very sentence in training or tuning, so they may do better on it than on a new one."
)


def validate_probe_layer(probes: ProbeSet, layer: int) -> int:
    """Return `layer`, or raise InputError if `probes` have no such layer."""
    return validate_layer(layer, len(probes.layers) - 1)


def build_probe_warnings(probes: ProbeSet, sentence: Sentence, metric: str = "las") -> tuple[str, ...]:
    """Return a warning for each way in which `sentence` differs from the probes' test data."""
    is_english_only = probes.list_languages(metric) == ["English"]
    chinese_forms = [form for form in sentence.forms if detect_scripts(form, 1) == ["CJK"]]
    words = [word for word in sentence.words if not is_punctuation(word.form)]
    has_split_words = any(word_after.start <= word_before.end for word_before, word_after in pairwise(words))
    conditions_by_warning = {
        SEEN_SENTENCE_WARNING: probes.has_seen_sentence(sentence.text),
        "These probes know only English. Multilingual BERT has tags and trees for other languages.": (
            is_english_only and not is_latin(sentence.text)
        ),
        "The probes never saw this script in training, so their stored scores say nothing about this sentence.": (
            not is_english_only and not probes.was_trained_on_script(sentence.text)
        ),
        "Each Chinese character counts as a word here. For standard tags and trees, put spaces between the words.": (
            len(chinese_forms) > 3 and all(len(form) == 1 for form in chinese_forms) and " " not in sentence.text
        ),
        "A word and its clitics count as one here. For standard tags and trees, split them in Words… (or --words).": (
            sentence.is_right_to_left and not has_split_words
        ),
        "The probes were trained on single sentences; in a pair, each sentence also sees the other.": (
            sentence.second_start is not None
        ),
        "A contraction counts as one word here. For a standard tree, split it under Words… (or with --words).": any(
            len(split_contraction(form)) > 1 for form in sentence.forms
        ),
        "This looks like several sentences, but the probes read it as one.": any(
            previous_form in (".", "?", "!") and next_form[0].isupper()
            for segment in sentence.split_segments()
            for previous_form, next_form in pairwise(segment.forms)
        ),
        "The probes' treebank has no punctuation, so what they say about a mark means nothing. Leave it out.": (
            any(map(is_punctuation, sentence.forms))
            and "PUNCT" not in probes.metadata["classes"].get("upos", ["PUNCT"])
        ),
        "The probes never saw a mask in training, so treat what they say about a blank with care.": (
            bool(sentence.slot_indices)
        ),
        "The words of a fused token (del = di + il) share one vector, so the probes cannot tell them apart.": (
            len({word.start for word in sentence.words}) < len(sentence.words)
        ),
    }
    return tuple(warning for warning, is_applicable in conditions_by_warning.items() if is_applicable)
