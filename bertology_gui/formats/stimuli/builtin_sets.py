"""The built-in stimulus sets, and the generator of subject–verb agreement items."""

import random
from itertools import product
from typing import Any

from bertology_gui.errors import InputError
from bertology_gui.formats.stimuli.sheets import ColumnRole, Sheet
from bertology_gui.resources import read_toml
from bertology_gui.text.alternatives import expand_alternatives

MAX_ATTRACTORS = 4
DEFAULT_ITEM_COUNT = 40
MAX_ITEMS = 200

_RESOURCE_NAME = "stimuli.toml"


def get_builtin_titles() -> dict[str, str]:
    """Return the title of each built-in set, by name."""
    return {name: source["title"] for name, source in read_toml(_RESOURCE_NAME).items()}


def is_generated(name: str) -> bool:
    return "subjects" in read_toml(_RESOURCE_NAME)[name]


def build_builtin_sheet(name: str, count: int = DEFAULT_ITEM_COUNT, seed: int = 0) -> Sheet:
    """Return the built-in set `name`. A generated set has `count` items for each number of attractors."""
    source = read_toml(_RESOURCE_NAME)[name]
    return _generate_agreement_sheet(source, count, seed) if is_generated(name) else _build_factorial_sheet(source)


def find_builtin_name(sheet: Sheet) -> str:
    """Return the name of the built-in set that `sheet` is an unedited copy of, or an empty string."""
    for name, title in get_builtin_titles().items():
        if title == sheet.title:
            builtin_sheet = build_builtin_sheet(name)
            if builtin_sheet.rows == sheet.rows and builtin_sheet.roles == sheet.roles:
                return name
    return ""


def _build_factorial_sheet(source: dict[str, Any]) -> Sheet:
    """Expand each item into its conditions. The braces in an item correspond to the factors, in order."""
    columns = [("item", ColumnRole.ITEM), *((factor, ColumnRole.FACTOR) for factor in source["factors"])]
    columns += [(region, ColumnRole.REGION) for region in source["regions"]]
    rows = [
        [str(item_number), *levels, *(region.strip() for region in text.split("/"))]
        for item_number, item in enumerate(source["items"], 1)
        for levels, text in zip(product(*source["factors"].values()), expand_alternatives(item), strict=True)
    ]
    if "prediction" in source:
        columns.append(("prediction", ColumnRole.PREDICTION))
        rows = [[*row, source["prediction"]] for row in rows]
    return Sheet.from_rows(source["title"], columns, rows)


def _generate_agreement_sheet(source: dict[str, Any], item_count: int, seed: int) -> Sheet:
    """Generate `item_count` minimal pairs for each number of attractors.

    Singular and plural subjects alternate, and every noun between the subject and the verb has the opposite number.
    """
    if not 1 <= item_count <= MAX_ITEMS:
        raise InputError(f"Ask for 1 to {MAX_ITEMS} items for each number of attractors; got {item_count}.")
    rng = random.Random(seed)
    rows = list[tuple[str, ...]]()
    for attractor_count in range(MAX_ATTRACTORS + 1):
        frames = list(product(source["subjects"], *source["modifiers"][:attractor_count], source["predicates"]))
        sampled_frames = rng.sample(frames, (item_count + 1) // 2)
        for item_index in range(item_count):
            frame_index, form_index = divmod(item_index, 2)
            # Each phrase is a (singular, plural) pair.
            phrases = [(forms[0], forms[-1]) for forms in map(expand_alternatives, sampled_frames[frame_index])]
            subject, *modifiers, predicate = phrases
            prefix = " ".join([subject[form_index], *(modifier[1 - form_index] for modifier in modifiers)])
            good_sentence = f"{prefix} {predicate[form_index]}."
            bad_sentence = f"{prefix} {predicate[1 - form_index]}."
            group = "plural subject" if form_index else "singular subject"
            rows.append((str(len(rows) + 1), group, str(attractor_count), good_sentence, bad_sentence))
    roles = (ColumnRole.ITEM, ColumnRole.GROUP, ColumnRole.ATTRACTORS, ColumnRole.GOOD, ColumnRole.BAD)
    return Sheet.from_rows(source["title"], [(role.value, role) for role in roles], rows)
