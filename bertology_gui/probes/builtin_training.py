"""Training of a model's built-in probes on the treebanks that resources/probe-data.toml lists."""

import sys
import tempfile
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any

from bertology_gui.engine.core import Engine
from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.corpus_files import read_corpus_file
from bertology_gui.formats.corpora.treebank import AnnotatedSentence
from bertology_gui.probes.cache import VectorCache
from bertology_gui.probes.config import ProbeConfig
from bertology_gui.probes.encodable import EncodableSentences
from bertology_gui.probes.retokenization import retokenize_as_typed
from bertology_gui.probes.splits import shuffle_sentences
from bertology_gui.probes.training import ProbeTrainingPlan, train_and_test_probes
from bertology_gui.probes.vectors import CorpusVectors
from bertology_gui.progress import Progress
from bertology_gui.resources import get_resource_path

TreebankSource = dict[str, Any]
# One training sentence in this many has didn't and well-known as single words, as typed sentences do.
_RETOKENIZATION_INTERVAL = 3


def list_treebank_sources(is_multilingual: bool) -> list[TreebankSource]:
    """Return the entries of probe-data.toml: all of them for a multilingual model, and otherwise the English ones."""
    sources = tomllib.loads(get_resource_path("probe-data.toml").read_text(encoding="utf-8"))["source"]
    return [source for source in sources if is_multilingual or source["language"] == "English"]


def read_split(data_directory: Path, source: TreebankSource, split: str) -> list[AnnotatedSentence]:
    """Read one split of a treebank, with its entity labels if it has any.

    The entities come from another release of the text, so they are used only for sentences with identical words.
    """
    if split not in source:
        return []
    treebank = read_corpus_file(data_directory / source[split])
    if treebank.errors:
        raise InputError(treebank.errors[0])
    if not all(sentence.heads for sentence in treebank.sentences):
        raise InputError(f"{source[split]} has a sentence without a tree.")
    columns_by_sentence = {}
    if "entities" in source:
        for sentence in read_corpus_file(data_directory / source["entities"].format(split=split)).sentences:
            columns_by_sentence[sentence.name, *sentence.sentence.forms] = {"ner": sentence.columns["ner"]}
    return [
        replace(sentence, columns=columns_by_sentence.get((sentence.name, *sentence.sentence.forms), {}))
        for sentence in treebank.sentences
    ]


def train_builtin_probes(
    engine: Engine,
    data_directory: Path,
    sources: list[TreebankSource],
    output_path: Path,
    settings: ProbeConfig,
    progress: Progress,
) -> list[str]:
    """Train and test the probes, save them to `output_path`, and return a message for each excluded sentence."""
    train = [sentence for source in sources for sentence in read_split(data_directory, source, "train")]
    dev = [sentence for source in sources for sentence in read_split(data_directory, source, "dev")]
    tests = [read_split(data_directory, source, "test") for source in sources]
    train[::_RETOKENIZATION_INTERVAL] = map(retokenize_as_typed, train[::_RETOKENIZATION_INTERVAL])
    splits = [
        EncodableSentences.from_split(shuffle_sentences(split), engine.tokenizer, progress)
        for split in (train, dev, *tests)
    ]
    credits = [{key: source[key] for key in ("title", "language", "credit", "licence", "origin")} for source in sources]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache_directory:
        cache = VectorCache(Path(cache_directory), sys.maxsize)
        # Use one block, regardless of memory, so that every epoch covers every treebank.
        train_vectors, dev_vectors, *test_vectors = (
            CorpusVectors(engine, split, cache, sys.maxsize) for split in splits
        )
        plan = ProbeTrainingPlan(("upos", "deprel", "ner"), includes_trees=True, config=settings)
        test_sets = list(zip(credits, test_vectors, strict=True))
        probes, _ = train_and_test_probes(plan, train_vectors, dev_vectors, test_sets, progress)
    replace(probes, metadata=probes.metadata | {"licence": "CC BY-SA 4.0"}).save_file(output_path)
    return [message for split in splits for message in split.exclusion_messages]
