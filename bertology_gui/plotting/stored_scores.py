"""The figure of the test scores that are stored with a set of probes."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.layer_curves import (
    BEST_LAYER_CAPTION,
    INTERVAL_BAND_CAPTION,
    Subplot,
    build_subplots_table,
    draw_subplots,
)
from bertology_gui.probes.store import ProbeDescription


def plot_stored_scores(
    probes: ProbeDescription,
    corpus_title: str,
    subplots: Sequence[Subplot],
    selected_layer: int | None,
    *,
    metric: str,
    subject: str,
    definition: str,
) -> Figure:
    """Plot `subplots`, which hold the scores of `probes` on the test set of `corpus_title`.

    `subject` begins the caption, and `definition` the methods text. The latter names the training corpora of `metric`.
    """
    metadata = probes.metadata
    caption = (
        f"{subject} of {Path(metadata['model']).name} by layer, on the test set of {corpus_title}. "
        f"{INTERVAL_BAND_CAPTION} {BEST_LAYER_CAPTION}"
    )
    revision = metadata["revision"] or metadata["fingerprint"]
    methods_text = (
        f"{definition} Trained on {probes.format_training_corpora(metric)} with {metadata['model']} "
        f"({'revision' if metadata['revision'] else 'weights'} {revision[:12]}), seed {probes.seed}."
    )
    draw_figure = partial(draw_subplots, subplots=subplots, selected_layer=selected_layer)
    build_table = partial(build_subplots_table, corpus_title, subplots)
    title = f"Accuracy on {corpus_title.removeprefix('UD ')}"
    return Figure(title, draw_figure, build_table, caption, methods_text, aspect_ratio=0.5)
