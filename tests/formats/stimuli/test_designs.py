"""Tests of reading designs, built-in and published stimuli, formulas, and tables of words."""

import csv
import json
import random
from contextlib import suppress
from itertools import pairwise

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sample_workbooks import write_workbook
from support import SHARED_DATA_DIRECTORY, requires_shared_data

from bertology_gui.errors import InputError
from bertology_gui.formats.datasets.running_texts import read_running_texts
from bertology_gui.formats.designs import read_design
from bertology_gui.formats.importing.plan import ImportPlan, ImportQuestionError
from bertology_gui.formats.stimuli.builtin_sets import build_builtin_sheet, get_builtin_titles
from bertology_gui.formats.stimuli.formulas import MAX_NESTING, RegionReference, parse_formula
from bertology_gui.formats.stimuli.sheet_conversion import build_sheet_table
from bertology_gui.formats.stimuli.sheets import ColumnRole
from bertology_gui.formats.stimulus_files import has_stimuli, open_sheet
from bertology_gui.formats.tables.output import save_table
from bertology_gui.text.alternatives import align_sentences, expand_alternatives, find_contrast, format_alternatives

HEADINGS = ["Item", "Attractor", "Grammaticality", "Subject", "Noun", "Verb", "End"]
DESIGN_ROWS = [
    [str(item), number, judgement, subject, f"{noun}s" if number == "pl" else noun, verb, end]
    for item, (subject, noun, end) in enumerate(
        [
            ("The café by the", "mill", "shut, sadly."),
            ("The fox in the", "barn", "asleep."),
            ("The map of the", "cave", "torn."),
        ],
        1,
    )
    for number in ("sg", "pl")
    for judgement, verb in (("grammatical", "is"), ("ungrammatical", "are"))
]
SENTENCES = [" ".join(row[3:]) for row in DESIGN_ROWS]


def read_stimuli(path, **plan_options):
    return read_design(open_sheet([path], plan=ImportPlan(**plan_options)))


def list_sentences(stimuli):
    return [stimuli.join_regions(regions) for item in stimuli.items for regions in item.versions.values()]


def list_flags(stimuli):
    return [(item.name, flag.kind, flag.is_exclusion) for item in stimuli.items for flag in item.flags]


@pytest.fixture
def save_rows(tmp_path):
    def write_rows(rows, name="items.csv", encoding="utf-8", **dialect):
        with (tmp_path / name).open("w", encoding=encoding, newline="") as file:
            csv.writer(file, **dialect).writerows(rows)
        return tmp_path / name

    return write_rows


IRREGULAR_ROWS = [
    ["Experiment 1, final version"],
    [],
    [" ITEM ", *HEADINGS[1:], "Notes"],
    *(
        [row[0] if index % 4 == 0 else "", row[1].upper() if index == 5 else row[1], *row[2:-1], row[-1] + "\u00a0"]
        for index, row in enumerate(DESIGN_ROWS)
    ),
    [],
]
IRREGULAR_ROWS[4].append("check this,\nplease")
IRREGULAR_ROWS.insert(7, [""] * 7)


@pytest.mark.parametrize(
    ("encoding", "delimiter"), [("utf-8", ","), ("utf-8-sig", ";"), ("cp1252", ";"), ("utf-16", "\t"), ("utf-8", "\t")]
)
def test_irregular_file_parses_to_the_same_design(save_rows, encoding, delimiter):
    stimuli = read_stimuli(save_rows(IRREGULAR_ROWS, encoding=encoding, delimiter=delimiter))
    (suite,) = stimuli.suites
    assert list_sentences(stimuli) == SENTENCES and not list_flags(stimuli)
    assert (suite.factors, suite.regions) == (tuple(HEADINGS[1:3]), tuple(HEADINGS[3:]))
    assert [item.name for item in suite.items] == ["1", "2", "3"]
    assert suite.predictions == {
        "sg": ("sg_grammatical", "sg_ungrammatical"),
        "pl": ("pl_grammatical", "pl_ungrammatical"),
    }


def test_workbook_with_merged_cells_and_extra_sheets_is_parsed(tmp_path):
    excel_workbook = openpyxl.Workbook()
    excel_workbook.active.append(["Ask Monday about the norming"])
    sheet = excel_workbook.create_sheet("Items")
    for row in [HEADINGS, *([int(row[0]), *row[1:]] for row in DESIGN_ROWS)]:
        sheet.append(row)
    for first_row in (2, 6, 10):
        for column in "AD":
            sheet.merge_cells(f"{column}{first_row}:{column}{first_row + 3}")
    excel_workbook.save(path := tmp_path / "items.xlsx")
    assert list_sentences(read_stimuli(path)) == SENTENCES and has_stimuli(path)
    excel_workbook.copy_worksheet(sheet).title = "Fillers"
    excel_workbook.save(path)
    with pytest.raises(ImportQuestionError, match="“Items”, “Fillers”"):
        read_stimuli(path)
    assert list_sentences(read_stimuli(path, sheet="Fillers")) == SENTENCES and has_stimuli(path)


@pytest.mark.parametrize(
    ("encoding", "sentence"), [("cp1252", "La città è vuota."), ("cp1250", "Děti čtou."), ("cp1251", "Дети спят.")]
)
def test_ambiguous_code_page_prompts_the_user(save_rows, encoding, sentence):
    path = save_rows([["good", "bad"], [sentence, "No."]], encoding=encoding)
    with pytest.raises(ImportQuestionError, match="Which encoding") as error_info:
        read_stimuli(path)
    labels = {plan.encoding: label for label, plan in error_info.value.questions[0].choices.items()}
    assert sentence.split()[1].rstrip(".") in labels[encoding]
    assert list_sentences(read_stimuli(path, encoding=encoding))[0] == sentence


DESIGN_LAYOUTS = {
    "one condition column": [
        ["item", "condition", *HEADINGS[3:]],
        *([row[0], f"{row[1]}-{row[2]}", *row[3:]] for row in DESIGN_ROWS),
    ],
    "a label beside the factors": [
        ["item", "cond", *HEADINGS[1:]],
        *([row[0], "abcd"[index % 4], *row[1:]] for index, row in enumerate(DESIGN_ROWS)),
    ],
    "whole sentences": [
        [*HEADINGS[:3], "Sentence"],
        *([*row[:3], text] for row, text in zip(DESIGN_ROWS, SENTENCES, strict=True)),
    ],
    "regions and their sentence": [
        [*HEADINGS, "Sentence"],
        *([*row, text] for row, text in zip(DESIGN_ROWS, SENTENCES, strict=True)),
    ],
    "marked regions": [[*HEADINGS[:3], "text"], *([*row[:3], " | ".join(row[3:])] for row in DESIGN_ROWS)],
    "long": [
        [*HEADINGS[:3], "region", "text"],
        *([*row[:3], HEADINGS[index], row[index]] for row in DESIGN_ROWS for index in range(3, 7)),
    ],
    "wide": [
        ["item", "sg_good", "sg_bad", "pl_good", "pl_bad"],
        *([index + 1, *SENTENCES[4 * index : 4 * index + 4]] for index in range(3)),
    ],
    "factors last": [
        [HEADINGS[0], *HEADINGS[3:], *HEADINGS[1:3]],
        *([row[0], *row[3:], *row[1:3]] for row in DESIGN_ROWS),
    ],
    "starred": [HEADINGS, *([*row[:3], f"*{row[3]}" if row[5] == "are" else row[3], *row[4:]] for row in DESIGN_ROWS)],
    "unnamed factors": [
        ["item", "A", "B", "r1", "r2", "r3", "r4"],
        *([row[0], row[1].title() + "x", *row[2:]] for row in DESIGN_ROWS),
    ],
    "a question": [
        [*HEADINGS, "Probe", "Key"],
        *([*row, "Is it so?", "YN"[index // 4 % 2]] for index, row in enumerate(DESIGN_ROWS)),
    ],
    "codes and lists": [
        ["Code", "Version", *HEADINGS[:3], "Bias", *HEADINGS[3:], "Head"],
        *(
            [f"e1_{index}", (index + index // 4) % 4, *row[:3], "NP2", *row[3:], "x" + row[4]]
            for index, row in enumerate(DESIGN_ROWS)
        ),
    ],
    "a critical word beside numbered regions": [
        [*HEADINGS[:3], "Critical word", "R1", "R2", "R3", "R4", "Critical region"],
        *([*row[:3], row[5], *row[3:], 3] for row in DESIGN_ROWS),
    ],
    "lettered items": [
        ["ID", *HEADINGS],
        *([index, row[0] + "abcd"[index % 4], *row[1:]] for index, row in enumerate(DESIGN_ROWS)),
    ],
    "a preamble": [
        [*HEADINGS[:3], "Preamble", "Critical", "Spillover"],
        *([*row[:3], " ".join(row[3:5]), *row[5:]] for row in DESIGN_ROWS),
    ],
    "alternative verbs": [
        ["item", "condition", "preamble", "verb_gram", "verb_ungram", "end"],
        *([*row[:2], " ".join(row[3:5]), "is", "are", row[6]] for row in DESIGN_ROWS[::2]),
    ],
    "answer options": [
        [*HEADINGS[:3], "sentence", "correct", "incorrect"],
        *([*row[:3], text, "the fox", "the map"] for row, text in zip(DESIGN_ROWS, SENTENCES, strict=True)),
    ],
    "markup": [
        [*HEADINGS[:3], "text"],
        *([*row[:3], f"{row[3].replace(' ', '_')}/{row[4]}/*{row[5]}*/{row[6]}"] for row in DESIGN_ROWS),
    ],
    "a full stop of its own": [[*HEADINGS, "Stop"], *([*row[:-1], row[-1][:-1], "."] for row in DESIGN_ROWS)],
}


@pytest.mark.parametrize("layout", DESIGN_LAYOUTS)
def test_every_two_by_two_design_layout_is_parsed(save_rows, layout):
    stimuli = read_stimuli(save_rows(DESIGN_LAYOUTS[layout]))
    (suite,) = stimuli.suites
    assert list_sentences(stimuli) == SENTENCES and not list_flags(stimuli)
    assert len(suite.factors) == 2 and suite.is_crossed and len(suite.predictions) == 2


@pytest.mark.parametrize(
    ("headings", "first_cells", "second_cells", "expected"),
    [
        ("Context,Sentence", "Sue had a key.,It broke.", "Sue had none.,It broke.", "Sue had none. It broke."),
        ("Link,Name,End", "Since,Ann,left.", "Unless,Ann,left.", "Unless Ann left."),
        ("w1,w2,w3,w4", "The key,that was,sold,broke.", "The key,NA,sold,broke.", "The key sold broke."),
        ("R1,R2,R3,R4", "Vedo,lo,zio,qui.", "Vedo,l',amico,qui.", "Vedo l'amico qui."),
        ("甲,乙,丙,问题", "老师,昨天,离开了。,他离开了吗？", "老师,明天,离开了。,他离开了吗？", "老师明天离开了。"),
    ],
)
def test_regions_are_joined_into_the_model_input(tmp_path, headings, first_cells, second_cells, expected):
    rows = "".join(f"{item},a,{first_cells}\n{item},b,{second_cells}\n" for item in (1, 2, 3))
    (path := tmp_path / "a.csv").write_text(f"item,condition,{headings}\n{rows}", encoding="utf-8")
    assert list_sentences(read_stimuli(path))[1] == expected


def test_typos_that_would_distort_a_design_are_flagged(save_rows):
    rows = [
        [str(int(row[0]) + 3 * copy_index), *row[1:-1], f"{'very ' * copy_index}{row[-1]}"]
        for copy_index in (0, 1)
        for row in DESIGN_ROWS
    ]
    rows[2][1] = "plu"
    for row in rows[5:8]:
        row[3] = ""
    item_flags = list_flags(read_stimuli(save_rows([HEADINGS, *rows])))
    assert item_flags == [
        ("1", "Stray condition", True),
        ("1", "Missing cell", True),
        *[("2", "Missing cell", True)] * 3,
    ]
    shifted_rows = [
        ["item", "cond", "text"],
        [1, "a", "The key | sold | broke."],
        [1, "b", "The key | that was | sold | broke."],
    ]
    assert list_flags(read_stimuli(save_rows(shifted_rows))) == [("1", "Shifted regions", False)]
    rows_with_fillers = [*DESIGN_LAYOUTS["one condition column"], [1, "filler", "It", "often", "rains", "here."]]
    assert [len(suite.items) for suite in read_stimuli(save_rows(rows_with_fillers)).suites] == [3, 1]


def test_corrected_roles_round_trip_through_csv(save_rows, tmp_path):
    sheet = open_sheet([save_rows([HEADINGS, *DESIGN_ROWS])]).replace_column(4, "=Noun", ColumnRole.OTHER)
    save_table(build_sheet_table(sheet), path := tmp_path / "again.csv")
    assert (open_sheet([path]).headings, open_sheet([path]).roles) == (sheet.headings, sheet.roles)


def test_design_is_read_from_ods(tmp_path):
    path = write_workbook(
        tmp_path / "items.ods", Items=[[], ["Experiment 1"], [" ITEM ", *HEADINGS[1:]], [], *DESIGN_ROWS]
    )
    assert list_sentences(read_stimuli(path)) == SENTENCES and has_stimuli(path)


def test_varying_first_word_is_not_inferred_as_a_factor(save_rows):
    rows = [
        [index, condition, determiner, noun, "ever won."]
        for index, noun in enumerate(["horse has", "team has", "poet has"])
        for condition, determiner in (("a", "No"), ("b", "The"))
    ]
    assert list_sentences(read_stimuli(save_rows([["item", "condition", "det", "noun", "rest"], *rows])))[:2] == [
        "No horse has ever won.",
        "The horse has ever won.",
    ]


@pytest.mark.parametrize(
    "rows",
    [
        [["good", "bad"], ["Owls hunt.", "Owls hunts."]],
        [["Ungrammatical", "Grammatical", "id"], ["*Owls hunts.", "Owls hunt.", "7"]],
        [["sentence_good", "sentence_bad", "comment"], ["Owls hunt.", "Owls hunts.", "An easy one."]],
        [["item", "condition", "sentence"], [1, "bad", "Owls hunts."], [1, "good", "Owls hunt."]],
        [["sentence"], ["Owls {hunt|hunts}."]],
    ],
)
def test_every_pair_layout_is_parsed(save_rows, rows):
    stimuli = read_stimuli(save_rows(rows))
    (suite,) = stimuli.suites
    assert [stimuli.join_regions(suite.items[0].versions[name]) for name in suite.predictions[""]] == [
        "Owls hunt.",
        "Owls hunts.",
    ]


@pytest.mark.parametrize(("copied_indices", "expected_counts"), [([0], [2, 4, 4]), ([0, 4, 8], [4, 4, 4])])
def test_identical_conditions_are_excluded_unless_most_items_have_them(save_rows, copied_indices, expected_counts):
    rows = [list(row) for row in DESIGN_ROWS]
    for index in copied_indices:
        rows[index + 1][3:] = rows[index][3:]
    items = read_stimuli(save_rows([HEADINGS, *rows])).suites[0].items
    assert [len(item.versions) for item in items] == expected_counts
    assert [flag.row_index for flag in items[0].flags] == ([1] if len(copied_indices) == 1 else [])


def test_missing_cells_and_duplicates_are_flagged(save_rows):
    rows = [list(row) for row in DESIGN_ROWS * 2]
    for row in rows[12:]:
        if row[0] != "1":
            row[3] = row[3].replace("The", "That")
        row[0] = str(int(row[0]) + 3)
    rows[5][5] = ""
    rows[16:20] += [rows[16], [*rows[17][:-1], "awake."]]
    del rows[8]
    stimuli = read_stimuli(
        save_rows([HEADINGS, *rows, ["7", "filler", "grammatical", "It", "often", "rains", "here."]])
    )
    assert list_flags(stimuli) == [
        ("2", "Missing cell", True),
        ("3", "Missing cell", True),
        ("4", "Duplicate", False),
        ("5", "Duplicate", False),
        ("5", "Duplicate", True),
    ]
    assert [[len(item.versions) for item in suite.items] for suite in stimuli.suites] == [[4, 3, 3, 4, 3, 4], [1]]


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("", "no stimuli"),
        ("good,bad\n", "no stimuli"),
        ("good,bad\nWell, owls hunt.,Owls hunts.\n", "line 2: it has 3 cells"),
        ('good,bad\n"Owls hunt.,Owls hunts.\nA b.,A c.\n', "line 2: a quotation mark"),
        ("item,condition,sentence,prediction\n1,a,Owls hunt.,(2;%a%) > 0\n", "there are 1 regions"),
    ],
)
def test_invalid_table_error_names_the_cause(tmp_path, text, expected_message):
    (path := tmp_path / "bad.csv").write_text(text)
    with pytest.raises(InputError, match=expected_message):
        read_stimuli(path)


def test_corrupted_files_raise_only_input_errors(tmp_path):
    suite = {
        "meta": {"name": "x"},
        "region_meta": {"1": "a"},
        "predictions": [{"formula": "(1;%p%) > (1;%q%)"}],
        "items": [
            {
                "item_number": 1,
                "conditions": [
                    {"condition_name": condition, "regions": [{"region_number": 1, "content": condition}]}
                    for condition in "pq"
                ],
            }
        ],
    }
    samples = {
        "a.csv": "\n".join(",".join(row).replace("shut,", "shut") for row in [HEADINGS, *DESIGN_ROWS]),
        "b.json": json.dumps(suite),
        "c.jsonl": json.dumps({"sentence_good": "a", "sentence_bad": "b", "pairID": 0}),
        "d.txt": "True\towls hunt\nFalse\towls hunts\n",
        "e.csv": "good,bad\n{a|b},c\nd,e\n",
    }
    rng = random.Random(0)
    opened_count = 0
    for name, text in samples.items():
        for _ in range(150):
            index = rng.randrange(len(text))
            inserted_text = rng.choice([*',\n"{}[]|0\t%', "", "null", "[]", "item", ",,"])
            (tmp_path / name).write_text(
                text[:index] + inserted_text + text[index + rng.randrange(9) :], encoding="utf-8"
            )
            with suppress(InputError):
                opened_count += bool(read_stimuli(tmp_path / name).suites[0].critical_region + 1)
    assert opened_count > 150


@pytest.mark.parametrize("name", get_builtin_titles())
def test_builtin_stimuli_are_complete_and_round_trip(name, tmp_path):
    stimuli = read_design(sheet := build_builtin_sheet(name))
    assert not list_flags(stimuli) and all(suite.predictions and suite.is_crossed for suite in stimuli.suites)
    assert all(text[0].isupper() and text.endswith(".") and " ," not in text for text in list_sentences(stimuli))
    for suffix in (".csv", ".xlsx"):
        save_table(build_sheet_table(sheet), path := tmp_path / f"own{suffix}")
        assert (open_sheet([path]).roles, open_sheet([path]).rows) == (sheet.roles, sheet.rows)


def test_generated_items_have_their_stated_attractor_count():
    sheet = build_builtin_sheet("agreement-en", 20, seed=3)
    assert (
        sheet.rows
        == build_builtin_sheet("agreement-en", 20, seed=3).rows
        != build_builtin_sheet("agreement-en", 20).rows
    )
    assert [row[2] for row in sheet.rows] == [str(count) for count in range(5) for _ in range(20)]
    for _, group, attractor_count, good_sentence, bad_sentence in sheet.rows:
        words = good_sentence.split()
        nouns = [next_word for word, next_word in pairwise(words[:-1]) if word == "the"][: int(attractor_count)]
        assert len(nouns) == int(attractor_count) and all(
            noun.endswith("s") == group.startswith("singular") for noun in nouns
        )
        assert sum(good_word != bad_word for good_word, bad_word in zip(words, bad_sentence.split(), strict=True)) == 1


def test_editing_a_sheet_clears_its_benchmark(tmp_path):
    (path := tmp_path / "a.jsonl").write_text(
        json.dumps({"sentence_good": "a", "sentence_bad": "b", "UID": "causative"})
    )
    sheet = open_sheet([path])
    edited_sheet = sheet.replace_cells({(2, 5): "x"})
    assert (sheet.benchmark, edited_sheet.benchmark, len(edited_sheet.rows), edited_sheet.roles[-1]) == (
        "blimp",
        "",
        3,
        ColumnRole.OTHER,
    )


@requires_shared_data
@pytest.mark.parametrize(
    ("path", "groups", "items"),
    [
        ("blimp/data/causative.jsonl", 1, 1000),
        ("agreement/clams/fr_evalset/simple_agrmt.txt", 1, 280),
        ("agreement/linzen", 1, 7489),
        ("agreement/colorlessgreen/Italian/generated.gold", 2, 1190),
        ("syntaxgym", 23, 559),
    ],
)
def test_published_sets_open_without_exclusions(path, groups, items):
    stimuli = read_stimuli(SHARED_DATA_DIRECTORY / path)
    assert (len(stimuli.suites), stimuli.item_count) == (groups, items) and has_stimuli(SHARED_DATA_DIRECTORY / path)
    assert not any(is_excluded for *_, is_excluded in list_flags(stimuli)) and "<eos>" not in "".join(
        list_sentences(stimuli)
    )


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("(1;%a%) - (2;%a%) - 1 < 0", True),
        ("(1;%a%) - [(2;%a%) - 1] > 0.5", False),
        ("((1;%a%) < (2;%a%)) & [(*;%b-c%) = 7.0005]", True),
        ("(*;%b-c%) = 7.002", False),
        ("1 < 2 | 2 < 1 & 2 < 1", False),
        ("(1;%a%) - (2;%a%) > -1.5", True),
    ],
)
def test_formulas_match_syntaxgym_semantics(formula, expected):
    assert (
        parse_formula(formula).is_satisfied(
            {RegionReference(1, "a"): 2, RegionReference(2, "a"): 3, RegionReference(None, "b-c"): 7}.get
        )
        is expected
    )


@pytest.mark.parametrize(
    "formula", ["1 + 2", "1 < 2 < 3", "[1 < 2)", "1 <", "1 < 2 2", "[" * (MAX_NESTING + 1) + "1<2" + "]" * 51]
)
def test_malformed_formulas_raise_input_error(formula):
    with pytest.raises(InputError, match="cannot be read"):
        parse_formula(formula)


@given(st.lists(st.sampled_from([*"()[]<>=&|+-", "1", "(1;%a%)", " "]), max_size=12))
def test_any_formula_is_rejected_or_evaluates_to_a_boolean(tokens):
    with suppress(InputError):
        assert parse_formula("".join(tokens)).is_satisfied(lambda _: 1.0) in (True, False)


def test_brace_alternatives_expand_and_format():
    assert expand_alternatives("Go {now|}, {A/*B}.") == ["Go now, A.", "Go now, B.", "Go, A.", "Go, B."]
    assert format_alternatives(["The key is here.", "The keys are here."]) == "The {key is | keys are} here."
    assert find_contrast([text.split() for text in SENTENCES[:4]]) == (5, "are", 2)
    with pytest.raises(InputError, match="brace"):
        expand_alternatives("Owls {hunt|hunts.")


@given(st.lists(st.lists(st.sampled_from("abcd"), min_size=1, max_size=7), min_size=2, max_size=4))
def test_alignment_preserves_every_word_in_order(texts):
    for words, word_indices in zip(texts, zip(*align_sentences(texts), strict=True), strict=True):
        assert [index for index in word_indices if index is not None] == [*range(len(words))]


def test_word_rows_are_sorted_by_position(save_rows):
    rows = [["word", "zone", "item", "RT"], ["ran.", 2, 10, 310.5], ["Up,", 1, 2, 290], ["She", 1, 10, 301]]
    assert [(text.name, text.words) for text in read_running_texts(save_rows(rows)).texts] == [
        ("2", ("Up,",)),
        ("10", ("She", "ran.")),
    ]
    for extra_row, expected_message in (
        (["He", 1, 10, 1], "position 1 twice"),
        (["far", 4, 10, 1], "lacks position 3"),
    ):
        with pytest.raises(InputError, match=expected_message):
            read_running_texts(save_rows([*rows, extra_row]))


@pytest.mark.parametrize(
    "text",
    [
        "Story 1\n\nword \tzone \nOwls\t1\nhunt.\t2\n",
        '"token"\t"note"\n"Owls"\t""\n"hunt."\t"x"\n',
        "word;RT\nOwls;301,5\nhunt.;280\n",
        "Owls\nhunt.",
    ],
)
def test_word_table_is_not_detected_as_prose(tmp_path, text):
    (path := tmp_path / "story.txt").write_text(text)
    assert [running_text.words for running_text in read_running_texts(path).texts] == [("Owls", "hunt.")]


def test_prose_is_distinguished_from_space_separated_columns(tmp_path):
    (path := tmp_path / "story.txt").write_text("The text had one\nword, he said, in that position.")
    assert read_running_texts(path).word_count == 10
    path.write_text("word zone item\nOwls 1 1\n")
    assert [text.words for text in read_running_texts(path).texts] == [("Owls",)]


@pytest.mark.parametrize("mistyped_labels", ["1,SG", "1,sg.", "1,ｓｇ", "１,sg"])
def test_label_variants_are_normalized_in_a_small_design(tmp_path, mistyped_labels):
    rows = f"{mistyped_labels},The owl,hunts", "1,pl,The owls,hunt", "2,sg,The vole,hides", "2,pl,The voles,hide"
    (path := tmp_path / "slip.csv").write_text("\n".join(["item,number,subject,verb", *rows]), "utf-8")
    (suite,) = read_design(open_sheet([path])).suites
    assert [(item.name, len(item.versions)) for item in suite.items] == [("1", 2), ("2", 2)] and len(suite.levels) == 2
