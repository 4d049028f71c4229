"""The options that the analyses of stimuli and of typed pairs share."""

from dataclasses import replace

from bertology_gui.analyses.surprisal.options import SCORING_METHOD_OPTION, get_method_labels
from bertology_gui.framework.common_options import SEED

SLOT_METHOD = "slot"
SLOT_LABEL = "Only the word that differs"


def get_item_method_labels(is_causal: bool, are_pairs: bool = True) -> dict[str, str]:
    """Return the label of each scoring method that applies, the default first. The slot method needs pairs."""
    labels_by_method = get_method_labels(is_causal)
    if are_pairs:
        labels_by_method[SLOT_METHOD] = SLOT_LABEL
    return labels_by_method


ITEM_SCORING_METHOD_OPTION = replace(
    SCORING_METHOD_OPTION,
    help="default: the set's own, or pll-word, or causal",
    choices=(*SCORING_METHOD_OPTION.choices, SLOT_METHOD),
    presets=get_item_method_labels(is_causal=False),
    is_advanced=False,
)
STIMULUS_SEED_OPTION = replace(SEED, help="of the sample and the generator", key="Seed of the sample")


def adapt_method(method: str | None, is_causal: bool, stimuli_method: str | None) -> str | None:
    """Return `method` if a model of this kind supports it, or else that model's whole-sentence default.

    The default is returned as None unless `stimuli_method` would then replace it. A command line without --method
    can compare causal with masked models.
    """
    default_method, *other_methods = get_item_method_labels(is_causal)
    if method in other_methods:
        return method
    return default_method if stimuli_method else None
