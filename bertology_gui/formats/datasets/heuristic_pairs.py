"""The generator of inference pairs on which the HANS heuristics give right or wrong answers."""

import random
import re
from functools import cache

from bertology_gui.errors import InputError
from bertology_gui.formats.datasets.examples import Example, ExampleDataset
from bertology_gui.formats.files import split_lines
from bertology_gui.resources import read_toml
from bertology_gui.text.formatting import capitalize_first, format_list
from bertology_gui.text.nli_labels import CONTRADICTION, ENTAILMENT, NEUTRAL, NON_ENTAILMENT
from bertology_gui.text.segmentation import normalize_text, split_list

DEFAULT_PAIR_COUNT = 10
MAX_PAIRS = 1000
_RESOURCE_NAME = "heuristics.toml"
_HEURISTICS = {"l": "lexical_overlap", "s": "subsequence", "c": "constituent"}
_SLOT = re.compile(r"\{([a-z_]+)(\d)(\.verb)?\}")


def load_default_lexicon() -> str:
    """Return the built-in lexicon, as the text that the user can edit."""
    return read_toml(_RESOURCE_NAME)["lexicon"].strip()


def _parse_lexicon(text: str) -> dict[str, list[str]]:
    """Return the words by category, from lines such as “people: baker, pilot”."""
    lexicon: dict[str, list[str]] = {}
    for line in filter(None, map(normalize_text, split_lines(text))):
        category, colon, words = line.partition(":")
        if not colon:
            raise InputError(
                f"The lexicon's line “{line}” needs a kind of word and a colon, as in “people: baker, pilot”."
            )
        category = "_".join(re.split(r"[ _-]+", category.strip().lower()))
        lexicon[category] = list(dict.fromkeys([*lexicon.get(category, ()), *split_list(words)]))
    return lexicon


def _fill_templates(templates: list[str], lexicon: dict[str, list[str]], rng: random.Random) -> tuple[str, ...]:
    """Return a premise and a hypothesis, with the slots of `templates` filled by one random sample of words."""
    required_counts = {category: int(slot_number) for category, slot_number, _ in sorted(_SLOT.findall(templates[0]))}
    for category, count in required_counts.items():
        if len(lexicon[category]) < count:
            category_name = category.replace("_", " ")
            raise InputError(
                f"The lexicon needs at least {count} under “{category_name}”; got {len(lexicon[category])}."
            )
    words_by_category = {category: rng.sample(lexicon[category], count) for category, count in required_counts.items()}

    def fill_slot(slot: re.Match[str]) -> str:
        entry = words_by_category[slot[1]][int(slot[2]) - 1]
        return entry.split()[0] if slot[3] else entry

    return tuple(capitalize_first(_SLOT.sub(fill_slot, template)) for template in templates)


def generate_heuristic_pairs(lexicon: str = "", count: int = DEFAULT_PAIR_COUNT, seed: int = 0) -> ExampleDataset:
    """Generate up to `count` distinct pairs for each subcase. Categories that `lexicon` omits use the default words."""
    if not 1 <= count <= MAX_PAIRS:
        raise InputError(f"Ask for 1 to {MAX_PAIRS:,} pairs for each subcase; got {count:,}.")
    default_words = _parse_lexicon(load_default_lexicon())
    custom_words = _parse_lexicon(lexicon)
    if unknown_categories := [category for category in custom_words if category not in default_words]:
        category_list = format_list([category.replace("_", " ") for category in default_words], len(default_words))
        category_name = unknown_categories[0].replace("_", " ")
        raise InputError(f"No template has a kind of word “{category_name}”. The kinds are: {category_list}.")
    items = list[Example]()
    has_too_few_pairs = False
    for subcase, templates in read_toml(_RESOURCE_NAME)["templates"].items():
        rng = random.Random(f"{seed} {subcase}")
        pairs = dict[tuple[str, ...], None]()
        for _ in range(10 * count):
            if len(pairs) < count:
                pairs[_fill_templates(templates, default_words | custom_words, rng)] = None
        has_too_few_pairs |= len(pairs) < count
        label = ENTAILMENT if subcase[1] == "e" else NON_ENTAILMENT
        items += [
            Example(str(len(items) + pair_number), premise, hypothesis, (label,), _HEURISTICS[subcase[0]], subcase)
            for pair_number, (premise, hypothesis) in enumerate(pairs, 1)
        ]
    warnings = []
    if has_too_few_pairs:
        warnings.append(f"Some subcases have fewer than {count:,} pairs: the lexicon allows few different ones.")
    return ExampleDataset("the built-in templates", items, tuple(warnings))


@cache
def load_control_pairs() -> ExampleDataset:
    """Return the built-in pairs that target no heuristic: one of each label for every premise."""
    items = [
        Example(f"{premise_number}{label[0]}", premise, hypothesis, (label,))
        for premise_number, (premise, *hypotheses) in enumerate(read_toml(_RESOURCE_NAME)["ordinary"], 1)
        for hypothesis, label in zip(hypotheses, (ENTAILMENT, NEUTRAL, CONTRADICTION), strict=True)
    ]
    return ExampleDataset("our model-labelled pairs", items)
