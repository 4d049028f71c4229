"""Adapts the generated controls of the scoring options to the model and the stimuli."""

from bertology_gui.analyses.experiment.options import get_item_method_labels
from bertology_gui.widgets.controls.option_controls import OptionControls


def update_scoring_controls(options: OptionControls, is_causal: bool, are_pairs: bool = True) -> None:
    """Offer the applicable values of `method`, and show `boundary_correction` for a causal model only."""
    labels_by_method = get_item_method_labels(is_causal, are_pairs)
    options.get_choice("method").set_options(labels_by_method)
    options.set_visible("method", len(labels_by_method) > 1)
    options.set_visible("boundary_correction", is_causal)
