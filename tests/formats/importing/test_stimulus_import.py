"""Each layout of stimuli is read correctly, or raises a question whose answer reads it correctly."""

import json
import random
import shlex
from unittest.mock import Mock

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.styles import Font
from sample_stimuli import (
    PAIRS,
    REGION_ROWS,
    SENTENCES,
    STIMULUS_ITEMS,
    VERBS,
    list_pairs,
    list_sentences,
    parse_plan,
    read_stimuli,
    write_rows,
)
from sample_workbooks import write_ods_file, write_workbook
from support import SHARED_DATA_DIRECTORY, requires_shared_data

from bertology_gui.errors import InputError
from bertology_gui.formats import files
from bertology_gui.formats.importing.plan import DEFAULT_PLAN, ImportPlan, ImportQuestionError
from bertology_gui.formats.stimulus_files import PAIR_IMPORTER, STIMULUS_IMPORTER, open_sheet
from bertology_gui.storage.projects.serialization import deserialize_plan, serialize_plan

BLIMP_RECORD = {"sentence_good": "Owls hunt.", "sentence_bad": "Owls hunts.", "UID": "agreement"}
NUMBERED_PAIRS = list(enumerate(PAIRS, 1))
LONG_ROWS = [(item, condition, " ".join(regions)) for item, condition, *regions in REGION_ROWS]


@pytest.fixture
def input_path(tmp_path):
    return tmp_path / "items.csv"


def get_question(path, plan=DEFAULT_PLAN, importer=STIMULUS_IMPORTER):
    with pytest.raises(ImportQuestionError) as error_info:
        importer.read_files([path], plan)
    return error_info.value.questions[0]


PAIR_LAYOUTS = {
    "braces in a region": [
        ["item", "start", "aux", "end"],
        *([item, f"The {noun} {modifier}", "{was|were}", end] for item, noun, modifier, end in STIMULUS_ITEMS),
    ],
    "a star in braces": [["text"], *([good_sentence.replace("was", "{*were|was}")] for good_sentence, _ in PAIRS)],
    "a prefix with continuations": [
        ["id", "prefix", "bad_ending", "good_ending", "type"],
        *(
            [item, f"The {noun} {modifier}", f"were {end}", f"was {end}", "agreement"]
            for item, noun, modifier, end in STIMULUS_ITEMS
        ),
    ],
    "a frame with a blank": [
        ["frame", "correct", "incorrect"],
        *([good_sentence.replace("was", "___"), "was", "were"] for good_sentence, _ in PAIRS),
    ],
    "a label column": [
        ["sentence", "acceptable"],
        *(row for good_sentence, bad_sentence in PAIRS for row in ([bad_sentence, 0], [good_sentence, 1])),
    ],
    "only the bad column is named": [
        ["lang", "sen", "verb", "wrong_version"],
        *(["en", good_sentence, "was", bad_sentence] for good_sentence, bad_sentence in PAIRS),
    ],
    "a column that names the good sentence": [
        ["sentence_A", "sentence_B", "answer"],
        *([*pair, "A"] if number % 2 else [*pair[::-1], "B"] for number, pair in NUMBERED_PAIRS),
    ],
    "levels in another language": [
        ["Item", "Condizione", "Frase"],
        *([item, "grammaticale" if "was" in text else "agrammaticale", text] for item, _, text in LONG_ROWS),
    ],
    "boundary tokens": [
        ["good", "bad"],
        *([f"{good_sentence} <eos>", f"<s> {bad_sentence} </s>"] for good_sentence, bad_sentence in PAIRS),
    ],
    "a gloss beside the critical word": [
        ["prefix", "good_word", "bad_word", "suffix", "good_gloss"],
        *([f"The {noun} {modifier}", "was", "were", end, "be SG"] for _, noun, modifier, end in STIMULUS_ITEMS),
    ],
    "compound ids": [["name", "text"], *([f"agr_{item}_{condition}", text] for item, condition, text in LONG_ROWS)],
}


@pytest.mark.parametrize("layout", PAIR_LAYOUTS)
def test_pair_layouts_import_without_prompts(input_path, layout):
    assert list_pairs(read_stimuli(write_rows(input_path, PAIR_LAYOUTS[layout]))) == PAIRS


@pytest.mark.parametrize(
    ("template", "verb_prefix"),
    [("*{}", ""), ("(*){}", ""), ("∗{}", ""), ("??{}", ""), ("(12b) *{}", ""), ("b. #{}", ""), ("{}", "*")],
)
def test_judgements_and_example_numbers_are_stripped_from_model_input(input_path, template, verb_prefix):
    pairs = [*PAIRS, ("40 geese honk.", "40 geese honks.")]
    rows = [
        [good_sentence, template.format(bad_sentence.replace("were", f"{verb_prefix}were"))]
        for good_sentence, bad_sentence in PAIRS
    ]
    write_rows(input_path, [["good", "bad"], *rows, ["40 geese honk.", "*40 geese honks."]])
    assert list_pairs(read_stimuli(input_path)) == pairs


@pytest.mark.parametrize("marker", [" | ", "|", "*", "/", " / "])
@pytest.mark.parametrize("context", ["", "We all sighed."])
def test_region_markers_are_found_among_unmarked_fillers(input_path, marker, context):
    rows = [[item, condition, context, marker.join(regions)] for item, condition, *regions in REGION_ROWS]
    rows += [
        [100 + filler_index, "filler", context, f"Rain fell for {filler_index} days."] for filler_index in range(2, 20)
    ]
    stimuli = read_stimuli(write_rows(input_path, [["item", "condition", "context", "sentence"], *rows]))
    assert list_sentences(stimuli)[:12] == [f"{context} {sentence}".strip() for sentence in SENTENCES]
    regions = stimuli.suites[0].items[0].versions["grammatical"]
    assert [*filter(None, regions)] == [*filter(None, [context, *REGION_ROWS[0][2:]])]


def test_columns_of_parallel_sentences_are_all_scored(input_path):
    headings = ["item", "posClear", "clear", "posVague", "vague", "Question"]
    write_rows(
        input_path,
        [
            headings,
            *(
                [item_number, 6, good_sentence, 6, bad_sentence, "Was it?"]
                for item_number, (good_sentence, bad_sentence) in NUMBERED_PAIRS
            ),
        ],
    )
    assert list_sentences(read_stimuli(input_path)) == SENTENCES


def test_an_unread_column_of_sentences_prompts_the_user(input_path):
    primes = [f"Nobody expected {storm_count} storms in one week." for storm_count in range(2, 8)]
    write_rows(
        input_path, [["good", "bad", "prime"], *([*pair, prime] for pair, prime in zip(PAIRS, primes, strict=True))]
    )
    question = get_question(input_path)
    assert "“prime”" in question.message
    assert list_pairs(read_stimuli(input_path, question.choices["Do not score"])) == PAIRS
    stimuli_with_context = read_stimuli(input_path, question.choices["Read first, as context"])
    assert list_sentences(stimuli_with_context)[0] == f"{primes[0]} {SENTENCES[0]}"


def test_numeric_column_is_read_only_after_confirmation(input_path):
    rows = [[item, *cells] for item in "123" for cells in (["a", "It cost", 1, "euro."], ["b", "It cost", 2, "euros."])]
    question = get_question(write_rows(input_path, [["item", "condition", "start", "price", "end"], *rows]))
    assert "“price”" in question.message
    stimuli = read_stimuli(input_path, question.choices["It is part of the sentence"])
    assert list_sentences(stimuli)[:2] == ["It cost 1 euro.", "It cost 2 euros."]


def test_unknown_markup_prompts_the_user(input_path):
    write_rows(input_path, [["good", "bad"], *([text.replace("The", "<b>The</b>") for text in pair] for pair in PAIRS)])
    question = get_question(input_path)
    assert list_pairs(read_stimuli(input_path, question.choices["Remove the markup"])) == PAIRS
    assert "<b>" in list_sentences(read_stimuli(input_path, question.choices["Keep it as text"]))[0]


def test_alternative_region_columns_prompt_the_user(tmp_path):
    rows = [[f"The {noun}", "that was", "sold", "given", end, "<eos>"] for _, noun, _, end in STIMULUS_ITEMS]
    path = write_workbook(
        tmp_path / "a.xlsx", Items=[["Start", "Full", "Ambiguous", "Unambiguous", "End", "Stop"], *rows]
    )
    assert "each condition" in " ".join(
        question.message for question in STIMULUS_IMPORTER.inspect_files([path], DEFAULT_PLAN).questions
    )
    plan = parse_plan("--condition short Start Ambiguous End Stop --condition long Start Full Unambiguous End Stop")
    stimuli = read_stimuli(path, plan)
    assert list_sentences(stimuli)[:2] == ["The heron sold hungry.", "The heron that was given hungry."]
    assert stimuli.item_count == 6


def test_alternating_lines_prompt_for_the_grammatical_line(tmp_path):
    path = write_rows(tmp_path / "lines.txt", [[text] for pair in PAIRS for text in pair[::-1]])
    question = get_question(path, importer=PAIR_IMPORTER)
    assert list_pairs(read_stimuli(path, question.choices["The second is good"])) == PAIRS
    assert list_sentences(read_stimuli(path, question.choices["They are unrelated sentences"]))[1] == SENTENCES[0]


def test_line_blocks_prompt_for_their_conditions(tmp_path):
    path = write_rows(tmp_path / "lines.txt", [[text] for text in SENTENCES[::2] + SENTENCES[1::2]])
    assert list_sentences(read_stimuli(path, get_question(path).choices["They are 2 conditions"])) == SENTENCES
    assert list_pairs(read_stimuli(path, parse_plan("--blocks good bad"))) == PAIRS


def test_a_target_fills_the_blank_of_its_frame(input_path):
    rows = [
        [item, condition, f"{subject} {modifier} {{}} {end}", verb]
        for item, condition, subject, modifier, verb, end in REGION_ROWS
    ]
    assert (
        list_pairs(read_stimuli(write_rows(input_path, [["item", "condition", "context", "target"], *rows]))) == PAIRS
    )


@pytest.mark.parametrize("name", ["items.csv", "items.tsv"])
def test_quoted_cells_may_contain_delimiters_and_line_breaks(tmp_path, name):
    note = "one, two\tthree" if name.endswith("tsv") else "one, two\n" * 30
    path = write_rows(
        tmp_path / name,
        [["good", "notes", "bad"], *([good_sentence, note, bad_sentence] for good_sentence, bad_sentence in PAIRS)],
    )
    assert list_pairs(read_stimuli(path)) == PAIRS


def test_paraphrase_column_is_not_inferred_as_a_condition(input_path):
    rows = [[*row, row[2].replace("The", "Surely the")] for row in LONG_ROWS]
    assert (
        "“meaning”"
        in get_question(write_rows(input_path, [["item", "condition", "sentence", "meaning"], *rows])).message
    )


def test_design_with_one_group_per_item_prompts_the_user(input_path):
    rows = [
        [item, f"{item}{level}", f"Owl {item} {verb}."]
        for item in range(12)
        for level, verb in zip("ab", ("hunts", "hunt"), strict=True)
    ]
    assert "12 groups" in get_question(write_rows(input_path, [["item", "condition", "sentence"], *rows])).message


def test_reversed_regions_are_not_truncated_to_the_last_region(input_path):
    write_rows(
        input_path, [["end", "verb", "modifier", "subject", "condition", "item"], *(row[::-1] for row in REGION_ROWS)]
    )
    assert "lack their beginning" in get_question(input_path).message


def test_label_in_a_hidden_row_is_propagated(tmp_path):
    excel_workbook = openpyxl.Workbook()
    for group, pair in zip(
        ["group", "first", None, None, "second", None, None], [("good", "bad"), *PAIRS], strict=True
    ):
        excel_workbook.active.append([group, *pair])
    excel_workbook.active.row_dimensions[5].hidden = True
    excel_workbook.save(path := tmp_path / "items.xlsx")
    assert [(suite.name, len(suite.items)) for suite in read_stimuli(path).suites] == [("first", 3), ("second", 2)]


def test_rows_out_of_order_prompt_the_user(input_path):
    bad_sentences = [SENTENCES[index] for index in (1, 3, 5, 7, 11, 9)]
    rows = [["good", text] for text in SENTENCES[::2]] + [["bad", text] for text in bad_sentences]
    assert "little in common" in get_question(write_rows(input_path, [["condition", "sentence"], *rows])).message
    write_rows(input_path, [[text] for text in [*SENTENCES[1:], "It was a lost row."]])
    assert "little in common" in get_question(input_path, parse_plan("--alternate good bad")).message


def test_asterisk_marks_the_ungrammatical_line(tmp_path):
    lines = []
    for item_number, (good_sentence, bad_sentence) in NUMBERED_PAIRS:
        first_line, second_line = (
            (good_sentence, f"*{bad_sentence}") if item_number % 2 else (f"*{bad_sentence}", good_sentence)
        )
        lines += [[f"({item_number}) a. {first_line}"], [f"b. {second_line}"]]
    path = write_rows(tmp_path / "examples.txt", lines)
    assert list_pairs(read_stimuli(path)) == PAIRS
    assert "is starred" in get_question(path, parse_plan("--alternate good bad")).message


def test_a_starred_sentence_in_the_good_column_prompts_the_user(input_path):
    write_rows(input_path, [["good", "bad"], *PAIRS[1:], [f"*{PAIRS[0][1]}", PAIRS[0][0]]])
    assert "is starred" in get_question(input_path).message


def test_conditions_without_items_prompt_the_user(input_path):
    rows = [row[1:] for row in LONG_ROWS]
    random.Random(0).shuffle(rows)
    assert "item" in get_question(write_rows(input_path, [["condition", "sentence"], *rows])).message


def test_unknown_levels_prompt_for_the_grammatical_level(input_path):
    rows = [[item, "kyllä" if condition == "grammatical" else "ei", text] for item, condition, text in LONG_ROWS]
    question = get_question(write_rows(input_path, [["item", "condition", "sentence"], *rows]), importer=PAIR_IMPORTER)
    assert list_pairs(read_stimuli(input_path, question.choices["“kyllä” is good"])) == PAIRS
    assert "no level “joo”" in get_question(input_path, ImportPlan(good=("joo",))).message


def test_lettered_items_are_grouped_despite_a_filler(input_path):
    rows = [[f"{item}{'ab'[index % 2]}", *cells] for index, (item, *cells) in enumerate(LONG_ROWS)]
    stimuli = read_stimuli(
        write_rows(input_path, [["item", "condition", "sentence"], ["P1", "filler", "It snowed."], *rows])
    )
    assert list_pairs(stimuli) == PAIRS


def test_per_study_item_numbers_produce_separate_suites(input_path):
    rows = [["first" if item < 4 else "second", item % 3, condition, text] for item, condition, text in LONG_ROWS]
    stimuli = read_stimuli(write_rows(input_path, [["Origin", "Nr", "Kind", "Stimulus"], *rows]))
    assert [suite.name for suite in stimuli.suites] == ["first", "second"]
    assert list_pairs(stimuli) == PAIRS


def test_word_rows_are_joined_into_sentences(input_path):
    rows = [
        [item, condition, position, word, 300 + position]
        for item, condition, text in LONG_ROWS
        for position, word in enumerate(text.split(), 1)
    ]
    assert (
        list_pairs(read_stimuli(write_rows(input_path, [["item", "condition", "pos", "word", "rt"], *rows]))) == PAIRS
    )


def test_misaligned_regions_prompt_the_user(input_path):
    rows = [
        [item, condition, f"The {noun} | {extra_region}{modifier} | was {end}"]
        for item, noun, modifier, end in STIMULUS_ITEMS
        for condition, extra_region in (("short", ""), ("long", "that stood | "))
    ]
    question = get_question(write_rows(input_path, [["item", "condition", "sentence"], *rows]))
    assert "not lined up" in question.message
    assert read_stimuli(input_path, *question.choices.values()).item_count == 6


def test_design_with_many_excluded_rows_prompts_the_user(input_path):
    rows = [[item % 2, condition, text] for item, condition, text in LONG_ROWS]
    write_rows(input_path, [["item", "condition", "sentence"], *rows])
    assert "would not be scored" in get_question(input_path, parse_plan("--columns item=item")).message


def test_hidden_and_struck_out_rows_are_excluded_and_listed(tmp_path):
    excel_workbook = openpyxl.Workbook()
    for row in [["good", "bad"], *PAIRS]:
        excel_workbook.active.append(row)
    excel_workbook.active.row_dimensions[3].hidden = True
    excel_workbook.active["B5"].font = Font(strike=True)
    excel_workbook.save(path := tmp_path / "items.xlsx")
    stimuli = read_stimuli(path)
    assert list_pairs(stimuli) == [PAIRS[index] for index in (0, 2, 4, 5)]
    assert stimuli.warnings == (
        "Left out as hidden in items.xlsx: row 3.",
        "Left out as struck out in items.xlsx: row 5.",
    )
    assert list_pairs(read_stimuli(path, parse_plan("--read-hidden-rows"))) == PAIRS


def test_hidden_and_struck_out_ods_rows_are_excluded_and_listed(tmp_path):
    xml_rows = []
    for line_number, row in enumerate([("good", "bad"), *PAIRS], 1):
        visibility = "collapse" if line_number == 3 else "visible"
        style = "struck" if line_number == 5 else "Default"
        cells = "".join(
            f'<table:table-cell table:style-name="{style}" office:value-type="string"><text:p>{text}</text:p>'
            "</table:table-cell>"
            for text in row
        )
        xml_rows.append(f'<table:table-row table:visibility="{visibility}">{cells}</table:table-row>')
    path = write_ods_file(tmp_path / "items.ods", f'<table:table table:name="Items">{"".join(xml_rows)}</table:table>')
    stimuli = read_stimuli(path)
    assert list_pairs(stimuli) == [PAIRS[index] for index in (0, 2, 4, 5)]
    assert stimuli.warnings == (
        "Left out as hidden in items.ods: row 3.",
        "Left out as struck out in items.ods: row 5.",
    )
    assert list_pairs(read_stimuli(path, parse_plan("--read-hidden-rows"))) == PAIRS


@pytest.mark.parametrize("record", [{"good": "Owls hunt.", "bad": "Owls hunts."}, BLIMP_RECORD], ids=["table", "blimp"])
def test_stimulus_file_is_read_once(tmp_path, monkeypatch, record):
    path = tmp_path / "pairs.jsonl"
    path.write_text(json.dumps(record))
    read_bytes = Mock(wraps=files.read_bytes)
    monkeypatch.setattr(files, "read_bytes", read_bytes)
    assert list_pairs(read_stimuli(path)) == [("Owls hunt.", "Owls hunts.")]
    read_bytes.assert_called_once_with(path)


def test_directory_is_read_recursively_and_lists_skipped_files(tmp_path):
    for name, pairs in {"a/one": PAIRS[:2], "a/two": PAIRS[2:4], "b/deep/three": PAIRS[4:]}.items():
        path = tmp_path / "set" / f"{name}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        records = [
            {
                "sentence_good": good_sentence,
                "sentence_bad": bad_sentence,
                "phenomenon": name[0],
                "paradigm": path.stem,
                "pair_ID": index,
            }
            for index, (good_sentence, bad_sentence) in enumerate(pairs)
        ]
        path.write_text("\n".join(map(json.dumps, records)))
    (tmp_path / "set" / "paper.pdf").write_bytes(b"%PDF")
    stimuli = read_stimuli(tmp_path / "set")
    assert list_pairs(stimuli) == PAIRS
    assert [suite.phenomenon for suite in stimuli.suites] == ["a", "a", "b"]
    assert "paper.pdf" in stimuli.warnings[0]


def test_file_with_other_headings_prompts_the_user(tmp_path):
    write_rows(tmp_path / "set" / "a.csv", [["good", "bad"], *PAIRS[:3]])
    write_rows(tmp_path / "set" / "b.csv", [["good", "bad"], *PAIRS[3:]])
    write_rows(tmp_path / "set" / "norms.csv", [["word", "frequency"], ["heron", 3]])
    question = get_question(tmp_path / "set")
    assert "norms.csv" in question.message
    assert list_pairs(read_stimuli(tmp_path / "set", *question.choices.values())) == PAIRS


@pytest.mark.parametrize(
    ("encoding", "pair"),
    [
        ("shift_jis", ("鳥が空を飛んでいる。", "鳥を空が飛んでいる。")),
        ("euc_kr", ("아이가 밥을 먹었다.", "아이를 밥을 먹었다.")),
        ("koi8_r", ("Дети давно спят.", "Дети давно спит.")),
        ("cp1254", ("Çocuğu ışıkta gördüm.", "Çocuğa ışıkta gördüm.")),
    ],
)
def test_named_codec_is_used_and_none_is_detected_wrongly(input_path, encoding, pair):
    write_rows(input_path, [["good", "bad"], pair], encoding)
    assert list_pairs(read_stimuli(input_path, ImportPlan(encoding=encoding))) == [pair]
    proposal = STIMULUS_IMPORTER.inspect_files([input_path], DEFAULT_PLAN)
    assert proposal.unresolved_questions or proposal.value.rows == (pair,)


def test_error_names_the_unknown_codec_or_column(input_path):
    write_rows(input_path, [["good", "bad"], *PAIRS])
    for options, expected_message in {
        "--encoding rot13": "rot13",
        "--columns nice=good": "good, bad",
        "--columns 1=x": "“x”",
    }.items():
        with pytest.raises(InputError, match=expected_message):
            read_stimuli(input_path, parse_plan(options))


def test_three_options_describe_a_table_of_36_columns(input_path):
    headings = [f"norm {column_index}" for column_index in range(33)] + ["x", "y", "z"]
    write_rows(
        input_path,
        [
            headings,
            *([*range(column_index, column_index + 33), column_index, *pair] for column_index, pair in NUMBERED_PAIRS),
        ],
    )
    assert list_pairs(read_stimuli(input_path, parse_plan("--columns x=item y=good z=bad"))) == PAIRS


@pytest.mark.parametrize("heading", ["aux (critical)", "Critical aux", "aux [critical]"])
def test_a_heading_marks_the_critical_region(input_path, heading):
    rows = [[*row[:3], f"{row[3]} too" if row[4] == "were" else row[3], *row[4:]] for row in REGION_ROWS]
    rows = [[*row[:2], row[2], row[4], row[3], row[5]] for row in rows]
    stimuli = read_stimuli(
        write_rows(input_path, [["item", "condition", "subject", heading, "modifier", "end"], *rows])
    )
    assert stimuli.suites[0].critical_region == 1
    assert "The critical region is" in stimuli.describe_design()
    assert read_stimuli(input_path, parse_plan("--critical-region end")).suites[0].critical_region == 3


@pytest.mark.parametrize(
    ("regions", "expected"),
    [
        (["About 40", "% of voters", "stayed home."], "About 40 % of voters stayed home."),
        (["Il marche jusqu’", "à la", "gare."], "Il marche jusqu’à la gare."),
    ],
)
def test_regions_preserve_symbols_and_elisions(input_path, regions, expected):
    rows = [[1, "a", *regions], [1, "b", *regions[:2], "vite."]]
    assert (
        list_sentences(read_stimuli(write_rows(input_path, [["item", "condition", "r1", "r2", "r3"], *rows])))[0]
        == expected
    )


def test_question_column_is_not_a_region_without_final_punctuation(input_path):
    rows = [[*row[:-1], row[-1].rstrip("."), "Was anything wrong?"] for row in REGION_ROWS]
    stimuli = read_stimuli(write_rows(input_path, [["item", "condition", "np", "pp", "aux", "end", "Q"], *rows]))
    assert list_sentences(stimuli) == [sentence.rstrip(".") for sentence in SENTENCES]


def test_attractor_counts_are_stored_per_condition(input_path):
    rows = [
        [item, grammatical_number, condition, attractor_count, f"The {noun} by the {attractor} {verb} {end}"]
        for item, noun, _, end in STIMULUS_ITEMS
        for grammatical_number, attractor_count, attractor in (("same", 0, "gate"), ("different", 1, "gates"))
        for condition, verb in VERBS.items()
    ]
    (suite,) = read_stimuli(
        write_rows(input_path, [["item", "number", "judgement", "attractors", "text"], *rows])
    ).suites
    counts = {label: suite.get_attractor_count(suite.items[0], label) for label in suite.predictions}
    assert counts == {"same": 0, "different": 1}


NAME_STRATEGY = st.text("ab =-'\"é,", min_size=1, max_size=5).filter(lambda name: not name.startswith("-"))


@given(
    st.builds(
        ImportPlan,
        sheet=st.text("a -=", max_size=4),
        header_row=st.none() | st.integers(0, 9),
        columns=st.lists(st.tuples(NAME_STRATEGY, st.just("other")), max_size=3).map(tuple),
        conditions=st.lists(st.tuples(NAME_STRATEGY, NAME_STRATEGY, NAME_STRATEGY), max_size=2).map(tuple),
        good=st.lists(st.text("a-+", min_size=1, max_size=3), max_size=2).map(tuple),
        region_marker=st.sampled_from(["", "|", "-"]),
        read_hidden_rows=st.booleans(),
    )
)
def test_plan_round_trips_through_json_and_the_command_line(plan):
    assert deserialize_plan(serialize_plan(plan)) == plan
    assert parse_plan(shlex.join(plan.to_arguments())) == plan


@pytest.mark.parametrize("text", ["", "[]", '{"sheet": 3}', '{"columns": [1]}', '{"colour": "red"}', '{"good": "a"}'])
def test_corrupted_plan_raises_input_error(text):
    with pytest.raises(InputError, match="damaged"):
        deserialize_plan(text)


def test_per_paradigm_pair_ids_produce_separate_suites(input_path):
    rows = [
        [paradigm, item_number, *(text.replace("The", paradigm) for text in pair)]
        for paradigm in ("This", "That")
        for item_number, pair in NUMBERED_PAIRS
    ]
    stimuli = read_stimuli(write_rows(input_path, [["paradigm", "pair_id", "good", "bad"], *rows]))
    assert [(suite.name, len(suite.items)) for suite in stimuli.suites] == [("This", 6), ("That", 6)]


@requires_shared_data
def test_published_pairs_and_garden_paths_import_unmodified():
    paths = [path for path in (SHARED_DATA_DIRECTORY / "pairs").iterdir() if path.is_dir()]
    assert paths and all(list_pairs(read_stimuli(path)) for path in paths)
    (path,) = (SHARED_DATA_DIRECTORY / "human" / "sap").glob("*pivot.csv")
    assert len(set(list_sentences(read_stimuli(path)))) == 144
    assert open_sheet([path]).plan == DEFAULT_PLAN
