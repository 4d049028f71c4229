"""The scoring options that the surprisal, reading-time and experiment analyses share."""

from bertology_gui.framework.options import Option, StoredName

_MASKED_LABELS_BY_METHOD: dict[str, str] = {
    "pll-word": "Whole sentence, by word",
    "pll": StoredName("Whole sentence, by token", key="Whole sentence, by piece"),
}
_CAUSAL_LABELS_BY_METHOD = {"causal": "Whole sentence"}

# For a field `str | None = None`, where None selects the model's first method.
SCORING_METHOD_OPTION = Option(
    "--method",
    "default: pll-word, or causal",
    key="Scoring",
    choices=(*_MASKED_LABELS_BY_METHOD, *_CAUSAL_LABELS_BY_METHOD),
    presets=_MASKED_LABELS_BY_METHOD,
    is_advanced=True,
)
# For a field `bool = True`.
BOUNDARY_CORRECTION_OPTION = Option(
    "--uncorrected",
    "no word-boundary correction for causal models",
    key="No word-boundary correction",
    is_advanced=True,
)


def get_method_labels(is_causal: bool) -> dict[str, str]:
    """Return the label of each scoring method that a causal or a masked model supports, the default first."""
    return dict(_CAUSAL_LABELS_BY_METHOD if is_causal else _MASKED_LABELS_BY_METHOD)
