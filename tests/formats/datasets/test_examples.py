"""Tests of importing and generating data sets."""

import json
from collections import Counter

import pytest
from support import SHARED_DATA_DIRECTORY, requires_shared_data

from bertology_gui.errors import InputError
from bertology_gui.formats.datasets import examples
from bertology_gui.formats.datasets.examples import Example, read_examples
from bertology_gui.formats.datasets.heuristic_pairs import generate_heuristic_pairs
from bertology_gui.formats.tables.output import Table, save_table

PAIRS = [
    Example("1", "Yes, it rained.", "It was wet.", ("entailment",)),
    Example("2", "Zoë left.", "She stayed.", ("contradiction",)),
]
PAIR_ROWS = [(pair.text, pair.second_text, pair.answers[0]) for pair in PAIRS]


def read_example_text(tmp_path, name, text, encoding="utf-8"):
    """Write `text` to a file, and return its examples."""
    (tmp_path / name).write_bytes(text.encode(encoding))
    return read_examples(tmp_path / name).items


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("a.csv", 'premise,hypothesis,label\n"{}",{},{}\n{},{},{}\n', "utf-8-sig"),
        ("a.csv", "My pairs;;\r\n;;\r\n Premise ;HYPOTHESIS;Gold label\r\n{};{};{}\r\n;;\r\n{} ;{};{}\r\n", "cp1252"),
        ("a.txt", "sentence1\tsentence2\tgold_label\n{}\t{}\t{}\n{}\t{}\t{}\nOdd.\tOne.\t-\n", "utf-16"),
        ("a.jsonl", '{{"sentence1": "{}", "sentence2": "{}", "gold_label": "{}"}}\n' * 2, "utf-8"),
    ],
)
def test_pair_file_variants_parse_identically(name, text, encoding, tmp_path):
    assert read_example_text(tmp_path, name, text.format(*PAIR_ROWS[0], *PAIR_ROWS[1]), encoding) == PAIRS


def test_examples_are_read_from_xlsx_lines_and_squad(tmp_path):
    save_table(Table(("premise", "hypothesis", "label"), PAIR_ROWS), tmp_path / "a.xlsx")
    assert read_examples(tmp_path / "a.xlsx").items == PAIRS
    assert [
        example.text for example in read_example_text(tmp_path, "a.txt", "Well, well; so.\n\nYes, no, maybe.\n")
    ] == [
        "Well, well; so.",
        "Yes, no, maybe.",
    ]
    assert len(read_example_text(tmp_path, "a.txt", "Text, as usual, was late.\n\tSo.\n")) == 2
    grouped_examples = read_example_text(tmp_path, "a.csv", "sentence,group\nA.,long_ones\nB.,Long ones\nTotal,\n")
    assert [example.group for example in grouped_examples] == ["long_ones"] * 2
    assert read_example_text(tmp_path, "a.csv", "sentence,label\nA.,1.0\n")[0].answers == ("1",)
    assert read_example_text(tmp_path, "a.csv", "question,answer\nWhich version?,1.0\n")[0].answers == ("1.0",)
    question = {"id": "q", "question": "Who? ", "answers": [{"text": "Ann"}, {"text": "Ann"}, {"text": "an aunt"}]}
    squad_json = json.dumps({"data": [{"paragraphs": [{"context": "Ann,\nan aunt.", "qas": [question]}]}]}, indent=1)
    assert read_example_text(tmp_path, "a.json", squad_json) == [
        Example("q", "Who?", "Ann, an aunt.", ("Ann", "an aunt"))
    ]
    (example,) = read_example_text(
        tmp_path, "a.tsv", "question\trephrasing 1\tParaphrase\tanswer\nWho?\t\tWhich one?\tAnn | 7\n"
    )
    assert (example.rephrasings, example.answers) == (("Which one?",), ("Ann", "7"))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "\n \n", "no examples"),
        ("a.csv", "x,y\nA.,B.\n", "which one column"),
        ("a.csv", "premise,hypothesis\nA.,\n", "a text is empty: line 2"),
        ("a.csv", "sentence,label\nWell, well.,1\nSo.,0\n", "line 2: it has 3 cells"),
        ("a.csv", "question,text\nA?,B.\n", "“question”, “text”"),
        ("a.jsonl", '{"sentence": "A."}\n{"sentence": \n', "not JSON"),
        ("a.json", '{"data": [1]}', "SQuAD"),
        ("a.json", "[" * 100_000, "too deep"),
        ("a.txt", "A.\n" * 6, "more than 5 examples"),
    ],
    ids=range(9),
)
def test_invalid_file_error_names_the_cause(name, text, message, tmp_path, monkeypatch):
    monkeypatch.setattr(examples, "MAX_EXAMPLES", 5)
    with pytest.raises(InputError, match=message):
        read_example_text(tmp_path, name, text)


def test_generated_pairs_satisfy_their_heuristics():
    pairs = generate_heuristic_pairs("People: elf, troll, sea witch", 3, seed=1).items
    assert set(Counter(pair.subgroup for pair in pairs).values()) == {3} and len(pairs) == 90
    for pair in pairs:
        premise, hypothesis = (
            f" {text.lower().replace(',', '').rstrip('.')} " for text in (pair.text, pair.second_text)
        )
        assert set(hypothesis.split()) <= set(premise.split()) and "baker" not in premise
        assert (hypothesis in premise) == (pair.group != "lexical_overlap")
    assert (
        generate_heuristic_pairs(seed=1).items
        == generate_heuristic_pairs(seed=1).items
        != generate_heuristic_pairs(seed=2).items
    )
    for lexicon, message in (("people: elf, Elf2", "at least 3"), ("nouns: elf", "The kinds are"), ("elf", "colon")):
        with pytest.raises(InputError, match=message):
            generate_heuristic_pairs(lexicon)


@requires_shared_data
def test_published_datasets_have_their_labels_and_sizes():
    hans_examples = read_examples(SHARED_DATA_DIRECTORY / "hans/sample_30/small_heuristics_evaluation_set.txt").items
    subcases = {(pair.group, pair.subgroup, pair.answers) for pair in hans_examples}
    for pairs in (read_examples(SHARED_DATA_DIRECTORY / "hans/sample_3000/sampled.jsonl"), generate_heuristic_pairs()):
        assert {(pair.group, pair.subgroup, pair.answers) for pair in pairs.items} == subcases
    for pattern, example_count in (("nli/*/mnli*.txt", 9815), ("sentiment/*/*.tsv", 872), ("qa/*/*.json", 1190)):
        (path,) = SHARED_DATA_DIRECTORY.glob(pattern)
        assert len([example for example in read_examples(path).items if example.answers]) == example_count
