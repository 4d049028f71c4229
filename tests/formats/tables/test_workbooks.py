"""Tests of every table reader on XLSX and ODS workbooks with various layouts."""

import datetime

import pytest
from sample_workbooks import MERGE_WITH_ABOVE, write_ods_file, write_workbook

from bertology_gui.errors import InputError
from bertology_gui.formats.corpus import open_corpus
from bertology_gui.formats.datasets.analogy_questions import read_analogy_questions
from bertology_gui.formats.datasets.examples import read_examples
from bertology_gui.formats.datasets.running_texts import read_running_texts
from bertology_gui.formats.datasets.word_lists import read_word_groups
from bertology_gui.formats.designs import read_design
from bertology_gui.formats.stimulus_files import open_sheet


def summarize_stimuli(path):
    design = read_design(open_sheet([path]))
    return [(item.name, *map(design.join_regions, item.versions.values())) for item in design.items], design.warnings


def summarize_corpus(path):
    corpus = open_corpus([path])
    return [(sentence.sentence.text, dict(sentence.columns)) for sentence in corpus.sentences], corpus.all_warnings


def summarize_examples(path):
    dataset = read_examples(path)
    return [(example.text, *example.answers) for example in dataset.items], dataset.warnings


def summarize_texts(path):
    text_set = read_running_texts(path)
    return [text.words for text in text_set.texts], text_set.warnings


def summarize_groups(path):
    return read_word_groups(path), ()


def summarize_questions(path):
    return [" ".join(question[1:]) for question in read_analogy_questions(path).questions], ()


# The second cell of the first row beneath the headings is always text for the model.
TABLES_BY_READER = {
    summarize_stimuli: (
        [["item", "good", "bad"], [1, "Owls hunt.", "Owls hunts."], [2, "It is.", "It are."]],
        [("1", "Owls hunt.", "Owls hunts."), ("2", "It is.", "It are.")],
    ),
    summarize_corpus: (
        [["animacy", "word"], ["yes", "Owls"], [MERGE_WITH_ABOVE, "mice"], ["no", 3]],
        [("Owls mice 3", {"column:animacy": ("yes", "yes", "no")})],
    ),
    summarize_examples: (
        [["label", "sentence"], [1, "Fine."], [MERGE_WITH_ABOVE, "Lovely."], [0.0, "Dull."]],
        [("Fine.", "1"), ("Lovely.", "1"), ("Dull.", "0")],
    ),
    summarize_texts: ([["zone", "word", "RT"], [1, "Owls", "#N/A"], ["2", "hunt.", 310.5]], [("Owls", "hunt.")]),
    summarize_groups: (
        [["group", "word"], ["birds", "owl"], [MERGE_WITH_ABOVE, "heron"], ["tools", "saw"]],
        (("birds", ("owl", "heron")), ("tools", ("saw",))),
    ),
    summarize_questions: (
        [["Word 1", "Word 2", "Word 3", "Answer"], ["owl", "owls", "ox", "oxen"]],
        ["owl owls ox oxen"],
    ),
}
SHEET_LAYOUTS = {
    "plain": lambda rows: {"Data": rows},
    "title and margin": lambda rows: {"Data": [["", "My study of owls"], [], *(["", *row] for row in rows)]},
    "tall headings": lambda rows: {"Data": [rows[0], [MERGE_WITH_ABOVE] * len(rows[0]), *rows[1:]]},
    "other sheets": lambda rows: {"Blank": [[" "]], "Notes": [["Ask about the norming"]], "Data": rows},
    "hidden draft": lambda rows: {"Hidden": rows[:-1], "Data": rows},
    "hidden data": lambda rows: {"Notes": [["Ask about the norming"]], "Hidden": rows},
}
parametrize_readers = pytest.mark.parametrize("read_file", TABLES_BY_READER)


@pytest.fixture(params=[".xlsx", ".ods"])
def workbook_path(request, tmp_path):
    return tmp_path / f"book{request.param}"


@parametrize_readers
def test_every_layout_reads_as_the_plain_table(read_file, workbook_path):
    rows, expected = TABLES_BY_READER[read_file]
    for layout, sheets in SHEET_LAYOUTS.items():
        assert read_file(write_workbook(workbook_path, **sheets(rows)))[0] == expected, layout


@parametrize_readers
def test_two_candidate_sheets_raise_input_error(read_file, workbook_path):
    with pytest.raises(InputError, match=r"several sheets.*“Old”, “New”"):
        read_file(write_workbook(workbook_path, Old=TABLES_BY_READER[read_file][0], New=TABLES_BY_READER[read_file][0]))


def test_a_corpus_names_the_sheet_that_was_read(workbook_path):
    assert (
        "only the sheet “Data”"
        in summarize_corpus(
            write_workbook(workbook_path, **SHEET_LAYOUTS["other sheets"](TABLES_BY_READER[summarize_corpus][0]))
        )[1][0]
    )


@parametrize_readers
@pytest.mark.parametrize("footer", [[["Total", 3]], [[], ["", "Checked by Ann on Monday"]]], ids=["total", "note"])
def test_footer_is_reported_and_never_scored(read_file, footer, tmp_path):
    rows, expected = TABLES_BY_READER[read_file]
    path = write_workbook(tmp_path / "book.xlsx", Data=rows + footer)
    if read_file in (summarize_groups, summarize_questions):
        with pytest.raises(InputError, match=f"line {len(rows + footer)}"):
            read_file(path)
    else:
        actual_summary, (warning,) = read_file(path)
        assert actual_summary == expected and "beneath the table" in warning


@parametrize_readers
@pytest.mark.parametrize(
    ("value", "expected_message"), [("#NAME?", "error #NAME"), (datetime.date(2024, 5, 3), "date 2024-05-03")]
)
def test_word_converted_to_an_error_or_date_is_rejected(read_file, workbook_path, value, expected_message):
    header, first_row, *other_rows = TABLES_BY_READER[read_file][0]
    with pytest.raises(InputError, match=expected_message):
        read_file(write_workbook(workbook_path, Data=[header, [first_row[0], value, *first_row[2:]], *other_rows]))


def test_dates_and_errors_in_unscored_columns_are_ignored(tmp_path):
    rows = [
        ["good", "bad", "notes"],
        [datetime.time(9, 30), "It was then.", datetime.date(2024, 5, 3)],
        ["Owls hunt.", "Owls hunts.", "#REF!"],
    ]
    expected = [("1", "9:30", "It was then."), ("2", "Owls hunt.", "Owls hunts.")]
    assert summarize_stimuli(write_workbook(tmp_path / "book.xlsx", Data=rows))[0] == expected


def test_uncalculated_formula_is_rejected(tmp_path):
    with pytest.raises(InputError, match="B2 has never been calculated"):
        summarize_corpus(write_workbook(tmp_path / "book.xlsx", Data=[["word", "length"], ["Owls", "=LEN(A2)"]]))


@pytest.mark.parametrize("tables", ["<table:table>", '<table:table-row table:number-rows-repeated="x"/>'])
def test_corrupted_ods_file_is_rejected(tmp_path, tables):
    with pytest.raises(InputError, match="cannot be read as a spreadsheet"):
        summarize_stimuli(write_ods_file(tmp_path / "book.ods", tables))
