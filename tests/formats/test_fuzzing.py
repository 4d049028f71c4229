"""Fuzz tests: every parser either reads a corrupted file or raises InputError."""

import json
import os
import random
import zipfile

import pytest
from support import GOLD_CONLLU, SAMPLES_DIRECTORY

from bertology_gui.errors import InputError
from bertology_gui.formats.corpus import open_corpus
from bertology_gui.formats.datasets.analogy_questions import read_analogy_questions
from bertology_gui.formats.datasets.examples import read_examples
from bertology_gui.formats.datasets.heuristic_pairs import generate_heuristic_pairs, load_default_lexicon
from bertology_gui.formats.datasets.running_texts import read_running_texts
from bertology_gui.formats.datasets.sentence_files import read_sentences
from bertology_gui.formats.datasets.word_lists import read_word_groups
from bertology_gui.formats.designs import read_design
from bertology_gui.formats.packs.manifest import PACK_MANIFEST_NAME, parse_manifest, validate_manifest
from bertology_gui.formats.stimuli.formulas import parse_formulas
from bertology_gui.formats.stimulus_files import open_sheet
from bertology_gui.probes.tasks import list_corpus_tasks
from bertology_gui.storage.lessons import read_lesson
from bertology_gui.storage.projects import project_file
from bertology_gui.text.alternatives import expand_alternatives
from bertology_gui.text.rewrites import parse_rewrite_rules

ROUND_COUNT = int(os.environ.get("FUZZ_ROUNDS", "120"))
INSERTED_TEXTS = [
    *'\t\n\r ,;:"#|=-_.*{}[]()%<>\\`09é\u200b\ufeff😀²',
    "",
    "->",
    "___",
    "null",
    "-1",
    "1e999",
    "9" * 5000,
    "NaN",
    "\n\n",
]
JSON_VALUES = [None, True, -1, 10**30, 1.5, "", "x", [], [[]], [None], {}, {"a": None}]


def read_stimuli(path):
    return read_design(open_sheet([path]))


def read_corpus_tasks(path):
    return list_corpus_tasks(open_corpus([path]))


def build_file_reader(parse):
    return lambda path: parse(path.read_text("utf-8"))


def read_sample_member(name, member):
    return zipfile.ZipFile(SAMPLES_DIRECTORY / name).read(member).decode()


def read_project_with_manifest(path):
    with (
        zipfile.ZipFile(path.with_suffix(".zip"), "w") as new_archive,
        zipfile.ZipFile(SAMPLES_DIRECTORY / "format-1.bertology") as old_archive,
    ):
        for name in old_archive.namelist():
            new_archive.writestr(
                name, path.read_bytes() if name == project_file.PROJECT_MANIFEST_NAME else old_archive.read(name)
            )
    return project_file.read_project(path.with_suffix(".zip"))


SYNTAXGYM_REGIONS = [{"region_number": 1, "content": "Owls"}, {"region_number": 2, "content": "hunt"}]
SYNTAXGYM_SUITE = {
    "meta": {"name": "owls", "metric": "sum"},
    "region_meta": {"1": "subject", "2": "verb"},
    "predictions": [{"type": "formula", "formula": "(2;%a%) < (2;%b%)"}],
    "items": [
        {"item_number": 1, "conditions": [{"condition_name": name, "regions": SYNTAXGYM_REGIONS} for name in "ab"]}
    ],
}
BLIMP_RECORD = {
    "sentence_good": "Owls hunt.",
    "sentence_bad": "Owls hunts.",
    "UID": "owls",
    "linguistics_term": "x",
    "pairID": "0",
}
SQUAD_QUESTION = {"id": "1", "question": "Who hunts?", "answers": [{"text": "Owls", "answer_start": 0}]}
PARSERS = {
    "pairs.csv": (read_stimuli, 'item,good,bad\n1,Owls hunt.,Owls hunts.\n2,"Yes, it is.","Yes, it are."\n'),
    "design.tsv": (
        read_stimuli,
        "item\tnumber\tsubject\tverb\n1\tsg\tThe owl\thunts\n1\tpl\tThe owls\thunt\n2\tsg\tIt\tis\n2\tpl\tWe\tare\n",
    ),
    "suite.json": (read_stimuli, json.dumps(SYNTAXGYM_SUITE)),
    "blimp.jsonl": (read_stimuli, json.dumps(BLIMP_RECORD)),
    "clams.txt": (read_stimuli, "True\towls hunt\nFalse\towls hunts\n" * 2),
    "gold.conllu": (read_corpus_tasks, GOLD_CONLLU),
    "mentions.conllu": (
        read_corpus_tasks,
        "1\tOwls\t_\tNOUN\t_\tA=b\t2\tnsubj\t_\tEntity=(1-animal)\n2\thunt\t_\tVERB\t_\t_\t0\troot\t_\t_\n",
    ),
    "names.iob2": (read_corpus_tasks, "1\tAda\tB-PER\n2\tsleeps\tO\n\n1\tOslo\tB-LOC\n"),
    "words.csv": (read_corpus_tasks, "sentence,word,animacy\n1,Owls,yes\n1,hunt,\n2,Rain,no\n"),
    "story.txt": (read_corpus_tasks, "The owl woke. It was late, and Dr. Vole had left.\n\nNobody came.\n"),
    "nli.csv": (read_examples, "premise,hypothesis,label\nOwls hunt.,Birds hunt.,entailment\n"),
    "nli.jsonl": (read_examples, json.dumps({"premise": "Owls hunt.", "hypothesis": "So.", "label": "neutral"})),
    "squad.json": (
        read_examples,
        json.dumps({"data": [{"paragraphs": [{"context": "Owls hunt.", "qas": [SQUAD_QUESTION]}]}]}),
    ),
    "reading.tsv": (read_running_texts, "item\tzone\tword\n1\t1\tOwls\n1\t2\thunt.\n"),
    "sentences.txt": (read_sentences, "Owls ___.\nVoles hide.\n"),
    "analogies.txt": (read_analogy_questions, ": plurals\nowl owls vole voles\nfox foxes ox oxen\n"),
    "groups.txt": (read_word_groups, "Birds: owl, heron\nBeasts (ANIMAL): vole, fox\n"),
    "formula": (build_file_reader(parse_formulas), "[(2;%a%) - (1;%b%)] < 3.5 & (*;%a%) = (*;%b%)"),
    "alternatives": (build_file_reader(expand_alternatives), "The {owl|*owls} {hunts|} voles."),
    "rules": (build_file_reader(parse_rewrite_rules), "movie -> film\nWhich: What * -> Which *; is not -> isn't\n"),
    "lexicon": (build_file_reader(lambda text: generate_heuristic_pairs(text, 1, 0)), load_default_lexicon()),
    "lesson.md": (read_lesson, (SAMPLES_DIRECTORY / "format-1.md").read_text("utf-8")),
    "project.json": (
        read_project_with_manifest,
        read_sample_member("format-1.bertology", project_file.PROJECT_MANIFEST_NAME),
    ),
    "pack.json": (
        lambda path: validate_manifest(parse_manifest(path.read_bytes(), "pack"), "pack"),
        read_sample_member("format-1.bertology-pack", PACK_MANIFEST_NAME),
    ),
}


def mutate_json(value, rng):
    """Return a copy of `value` in which one randomly selected node is replaced."""
    if not value or not isinstance(value, dict | list) or rng.random() < 0.15:
        return rng.choice(JSON_VALUES)
    key = rng.choice([*value] if isinstance(value, dict) else range(len(value)))
    value = value.copy()
    value[key] = mutate_json(value[key], rng)
    return value


def corrupt_text(text, rng):
    if text.startswith("{") and rng.random() < 0.7:
        return json.dumps(mutate_json(json.loads(text), rng))
    for _ in range(rng.randint(1, 4)):
        start, copy_start = (rng.randrange(len(text) + 1) for _ in range(2))
        replacement = rng.choice(
            [rng.choice(INSERTED_TEXTS), rng.choice(INSERTED_TEXTS), text[copy_start : copy_start + 20]]
        )
        text = text[:start] + replacement + text[start + rng.choice([0, 0, 1, 3, 30]) :]
    return text


@pytest.mark.parametrize("name", PARSERS)
def test_corrupted_input_is_read_or_raises_input_error(name, tmp_path):
    read_file, text = PARSERS[name]
    rng = random.Random(0)
    path = tmp_path / name
    path.write_text(text, "utf-8")
    assert read_file(path) is not None or name == "pack.json"
    for _ in range(ROUND_COUNT):
        corrupted_text = corrupt_text(text, rng)
        path.write_text(corrupted_text, "utf-8")
        try:
            read_file(path)
        except InputError:
            pass
        except Exception as error:
            raise AssertionError(f"{error!r} on {corrupted_text[:600]!r}") from error
