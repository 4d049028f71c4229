"""The self-test's cases: command lines that cover every command, and the tiny models and sample files they need."""

from itertools import permutations
from typing import NamedTuple

from bertology_gui.analyses.registry import list_specs
from bertology_gui.engine.architectures import ARCHITECTURES, BART, ArchitectureSpec, ModelTask


class TinyModelConfig(NamedTuple):
    """A tiny model with random weights. `labels` are the class or tag names of a fine-tuned one."""

    model_type: str
    architecture: ArchitectureSpec
    labels: tuple[str, ...] = ()


def _build_fine_tuned_config(model_type: str, task: ModelTask, labels: tuple[str, ...] = ()) -> TinyModelConfig:
    return TinyModelConfig(model_type, ARCHITECTURES[model_type].add_task_head(task), labels)


_NLI_LABELS = ("entailment", "neutral", "contradiction")
# Each model is saved in the directory tiny-NAME, such as tiny-bert.
TINY_MODELS_BY_NAME = {
    **{model_type: TinyModelConfig(model_type, architecture) for model_type, architecture in ARCHITECTURES.items()},
    "bart": TinyModelConfig("bart", BART, _NLI_LABELS),
    "inference": _build_fine_tuned_config("roberta", ModelTask.CLASSES, _NLI_LABELS),
    "sentiment": _build_fine_tuned_config("distilbert", ModelTask.CLASSES, ("negative", "positive")),
    "tagger": _build_fine_tuned_config("bert", ModelTask.TAGS, ("O", "B-PER", "I-PER")),
    "answerer": _build_fine_tuned_config("bert", ModelTask.ANSWERS),
}

# These run once, after the analyses. A file saved with --out must have the format that its suffix names.
FILE_AND_LIBRARY_COMMANDS = (
    "attention 'The owl sees mice.' --layer 1 --head 1 --model tiny-bert --out figure.pdf",
    "attention 'The owl sees mice.' --layer 1 --head 1 --style heatmap --model tiny-bert --out figure.png",
    "tree 'The owl sees mice.' --probes trees.safetensors --model tiny-bert --out tree.tex",
    "tree 'The owl sees mice.' --probes trees.safetensors --model tiny-bert --out tree.conllu",
    "score --file story.txt --model tiny-gpt2 --out scores.xlsx",
    "experiment --file attraction --sample 3 --model tiny-gpt2 --out analysis.R",
    "experiment --file attraction --sample 3 --model tiny-gpt2 --out items.xlsx",
    "experiment --file items.xlsx --check --model tiny-gpt2",
    "pack --model tiny-bert --stimuli reviews.csv --out course.bertology-pack",
    "packs add course.bertology-pack",
    "models list",
    "corpora list",
    "cache",
)
SKIP_REASONS_BY_COMMAND = {
    "self-test": "It would run itself.",
    "train-probes": "It needs whole treebanks; `probe` trains in the same way.",
}

_NOUNS = ("owl", "cat", "king", "queen", "man", "woman")
_VERBS = ("sees", "hunts", "likes")
VOCABULARY = (*_NOUNS, *_VERBS, "The", "the", "old", "see", "mice", "Ann", "Who")


def list_analysis_commands() -> list[str]:
    """Return the command lines of the analyses in running order: one may read a file that an earlier one saved."""
    return [command_line for spec in list_specs() for command_line in spec.self_test_commands]


def _build_treebank() -> str:
    """Return CoNLL-U text with a transitive sentence for each ordered pair of nouns."""
    lines = []
    for sentence_id, (subject, direct_object) in enumerate(permutations(_NOUNS, 2), 1):
        words = [
            ("The", "DET", 2, "det"),
            (subject, "NOUN", 3, "nsubj"),
            (_VERBS[sentence_id % len(_VERBS)], "VERB", 0, "root"),
            ("the", "DET", 6, "det"),
            ("old", "ADJ", 6, "amod"),
            (direct_object, "NOUN", 3, "obj"),
        ]
        lines.append(f"# sent_id = {sentence_id}\n")
        for word_id, (form, tag, head_id, relation) in enumerate(words, 1):
            lines.append(f"{word_id}\t{form}\t_\t{tag}\t_\t_\t{head_id}\t{relation}\t_\t_\n")
        lines.append("\n")
    return "".join(lines)


def build_sample_files() -> dict[str, str]:
    """Return the text of each input file of the command lines, by file name."""
    return {
        "trees.conllu": _build_treebank(),
        "story.txt": "The old king sees the owl and the queen likes the cat that hunts mice.\n",
        "types.txt": "Animal: owl, cat\nPerson: king, queen\n",
        "reviews.csv": "sentence,label\nThe king likes the owl.,1\nThe old cat hunts mice.,0\n",
    }
