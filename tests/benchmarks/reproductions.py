"""Reproduces the published findings on corpora that docs/measurements.md compares with. Needs ../shared/data.

python tests/benchmarks/reproductions.py [heads] [coreference] [multilingual] [languages] [mix]
"""

import sys

from harness import DATA_DIRECTORY, run_benchmarks
lazy import numpy as np

from bertology_gui.__main__ import configure_process
lazy from bertology_gui.analyses import heads, parsing, probing
lazy from bertology_gui.engine.core import Engine
lazy from bertology_gui.formats.corpus import open_corpus

UNCASED_BERT_MODEL = "bert-base-uncased"
MULTILINGUAL_BERT_MODEL = "bert-base-multilingual-cased"
NON_ENGLISH_TREEBANKS = ("it_markit", "tr_atis", "cy_ccg", "vi_vtb", "zh_gsdsimp", "he_iahltknesset")
GUM_PATH = DATA_DIRECTORY / "ud/en_gum/en_gum-ud-dev.conllu"


def format_percentages(*proportions):
    return " ".join(f"{100 * proportion:.1f}" for proportion in proportions)


def evaluate_relation_heads():
    """Print the best attention head for the first 30 relations of EWT, and statistics of the heads' patterns."""
    request = heads.HeadsRequest(open_corpus([DATA_DIRECTORY / "ud/en_ewt"]))
    result = heads.run(Engine(UNCASED_BERT_MODEL), request)
    for row in result.relation_heads[:30]:
        accuracies = format_percentages(row.accuracy, row.baseline)
        print(row.relation, f"{row.layer}-{row.head}", row.direction, accuracies, row.offset)
    print({statistic: int((np.array(values) > 0.5).sum()) for statistic, values in result.statistics.items()})
    print("separator by layer", np.mean(result.statistics["separator"], 1).round(2))


def evaluate_coreference_heads():
    """Print the best head for each kind of mention in GUM, beside the accuracy of head 5-4."""
    result = heads.run(Engine(UNCASED_BERT_MODEL), heads.HeadsRequest(open_corpus([GUM_PATH])))
    for row in result.mention_heads:
        print(row, "head 5-4:", format_percentages(result.accuracies_by_mention_kind[row.mention_kind][4][3]))


def evaluate_tree_probes(engine, treebank_name):
    """Train tree probes on a treebank, and print each metric at its best layer, beside the chain baseline."""
    corpus = open_corpus([DATA_DIRECTORY / "ud" / treebank_name])
    result = parsing.run(engine, parsing.ParsingRequest(corpus, include_rank_sweep=treebank_name == "en_ewt"))
    print(treebank_name, result.corpus_sample.word_counts_by_split, result.notices)
    for metric in parsing.TITLES_BY_METRIC:
        best_layer = result.get_best_layer(metric)
        chain_curve = result.curves.get(f"{metric}_chain")
        chain_text = format_percentages(chain_curve.score[0]) if chain_curve else None
        print(
            f"  {metric} ({best_layer})", format_percentages(*result.curves[metric].at(best_layer)), "chain", chain_text
        )
    print("  uuas by layer", format_percentages(*result.curves["uuas"].score))
    upos_curve = result.probes.get_test_curves(result.corpus_sample.title)["upos"]
    print("  upos", format_percentages(upos_curve.score[result.probes.get_best_layer("upos")]))
    if rank_scores := result.rank_scores:
        print("  uuas by rank", rank_scores.ranks, format_percentages(*rank_scores.curves["uuas"].score))


def evaluate_multilingual_model():
    evaluate_tree_probes(Engine(MULTILINGUAL_BERT_MODEL), "en_ewt")


def evaluate_other_languages():
    engine = Engine(MULTILINGUAL_BERT_MODEL)
    for treebank_name in NON_ENGLISH_TREEBANKS:
        evaluate_tree_probes(engine, treebank_name)


def evaluate_scalar_mixes():
    """Print the expected layer, the centre of gravity and the scores by layer of five probing tasks."""
    engine = Engine(UNCASED_BERT_MODEL)
    for corpus_path, tasks in (
        (DATA_DIRECTORY / "semantics/up_en_ewt", ("upos", "arc", "srl")),
        (GUM_PATH, ("mention", "coref")),
    ):
        corpus = open_corpus([corpus_path])
        for task in tasks:
            result = probing.run(engine, probing.ProbingRequest(corpus, task, include_scalar_mix=True))
            scalar_mix = result.scalar_mix
            print(task, "expected", scalar_mix.expected_layer, "centre", scalar_mix.centre_of_gravity)
            print("  by layer", format_percentages(*result.main_curve.score))
            print("  mixes", format_percentages(*scalar_mix.cumulative_scores.score))


BENCHMARKS_BY_NAME = {
    "heads": evaluate_relation_heads,
    "coreference": evaluate_coreference_heads,
    "multilingual": evaluate_multilingual_model,
    "languages": evaluate_other_languages,
    "mix": evaluate_scalar_mixes,
}

if __name__ == "__main__":
    configure_process([])
    run_benchmarks(BENCHMARKS_BY_NAME, sys.argv[1:])
