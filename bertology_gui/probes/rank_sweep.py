"""Scores of the structural probe as a function of its rank."""

from dataclasses import dataclass

from bertology_gui.probes.config import ProbeConfig
from bertology_gui.probes.fitting import fit_layers
from bertology_gui.probes.inference import LayerProbes
from bertology_gui.probes.tree_objectives import StructuralObjective
from bertology_gui.probes.tree_scores import TreeEvaluator
from bertology_gui.probes.vectors import CorpusVectors
from bertology_gui.progress import Progress
from bertology_gui.stats.bootstrap import ScoreCurve

RANKS = (1, 2, 4, 8, 16, 32, 64, 128, 256)


@dataclass(frozen=True)
class RankScores:
    """The uuas and dspr curves at `layer` and their chain baselines, with one value for each of `ranks`."""

    layer: int
    ranks: list[int]
    curves: dict[str, ScoreCurve]


def score_ranks(
    train: CorpusVectors, test: CorpusVectors, layer: int, settings: ProbeConfig, progress: Progress
) -> RankScores:
    """Train and test one distance probe at `layer` for each rank up to the hidden size."""
    ranks_by_name = {f"rank{rank}": rank for rank in RANKS if rank <= train.engine.hidden_size}
    train_progress, test_progress = progress.create_subtasks([4 * train.word_count, test.word_count])
    (weights,) = fit_layers(
        train, [StructuralObjective(train, ranks_by_name, settings)], settings.seed, train_progress, [layer]
    )
    evaluator = TreeEvaluator(test.sentences, len(ranks_by_name))
    for block, _, vectors, _ in test.iter_blocks(1, test_progress, [layer]):
        for row_index, name in enumerate(ranks_by_name):
            evaluator.evaluate_distances(row_index, block, LayerProbes(weights, {}).project_words(vectors, name))
    curves = {
        name: curve
        for name, curve in evaluator.compute_curves(settings.seed).items()
        if name.startswith(("uuas", "dspr"))
    }
    return RankScores(layer, list(ranks_by_name.values()), curves)
