"""The importer for the texts of reading-time studies: plain text, or a table with one word on each row."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched, groupby, islice
from pathlib import Path

from bertology_gui.errors import InputError
from bertology_gui.formats.datasets.word_rows import (
    RunningText,
    assemble_texts,
    drop_unnumbered_rows,
    drop_wordless_rows,
    split_passages,
)
from bertology_gui.formats.defective_files import describe_defect
from bertology_gui.formats.files import split_lines
from bertology_gui.formats.importing.column_profiles import (
    TableColumn,
    compute_proportion,
    is_contained,
    is_number,
    sample_evenly,
    select_columns,
)
from bertology_gui.formats.importing.headers import MAX_TITLE_ROWS
from bertology_gui.formats.importing.importer import (
    PREVIEW_ROW_COUNT,
    Importer,
    ImportProposal,
    build_planned_columns,
    build_role_plan,
    quote_headings,
)
from bertology_gui.formats.importing.loading import is_text_table, load_table, load_text
from bertology_gui.formats.importing.plan import DEFAULT_PLAN, ImportCheck, ImportPlan, ImportQuestion, PreviewRow
from bertology_gui.formats.importing.source import ImportSource, SourceTable
from bertology_gui.formats.importing.table_building import parse_table
from bertology_gui.formats.importing.text_checks import check_markup, check_nested_text, is_auxiliary_column
from bertology_gui.formats.importing.word_row_columns import (
    TextRole,
    assign_text_keys,
    find_sentence_column,
    find_word_columns,
    is_word_heading,
)
from bertology_gui.formats.stimuli.headings import normalize_heading
from bertology_gui.formats.tables.delimited_text import is_delimited_table
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.text import markup
from bertology_gui.text.detokenization import is_unspaced_text, join_segments
from bertology_gui.text.formatting import format_count, format_list
from bertology_gui.text.segmentation import normalize_text

MAX_WORDS = 1_000_000
_PREVIEW_WORD_COUNT = 60
_SEPARATOR_LINE = re.compile(r"[!#<*=@%-]\S{0,30}")
_TEXT_ROLES = (TextRole.WORD, TextRole.SENTENCE)
_ROLE_TITLES: dict[str, str] = {
    TextRole.WORD: "Word",
    TextRole.TEXT: "Separates texts",
    TextRole.POSITION: "Position in the text",
    TextRole.SENTENCE: "Whole sentence or text",
    TextRole.OTHER: "Covariate",
}


@dataclass(frozen=True, eq=False)
class RunningTextSet:
    """The texts of one file, with the headings of its table. Raises InputError for no words or too many."""

    title: str
    texts: Sequence[RunningText]
    headings: Sequence[str] = ()
    warnings: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not self.word_count:
            raise InputError(f"There are no words in {self.title}.")
        if self.word_count > MAX_WORDS:
            raise InputError(f"{self.title} has more than {MAX_WORDS:,} words. Split it.")

    @property
    def word_count(self) -> int:
        return sum(len(text.words) for text in self.texts)


def parse_typed_text(text: str, title: str = "the text") -> RunningTextSet:
    """Return `text` as one running text. Words are split at spaces and keep their punctuation, as readers see them."""
    return RunningTextSet(title, [RunningText("1", tuple(normalize_text(text[: 50 * MAX_WORDS]).split()))])


def _has_word_heading(text: str) -> bool:
    """Return whether one of the first lines is a heading row. Read as prose, a table's numbers would be scored."""
    lines = [line[:1000].strip() for line in islice(filter(str.strip, split_lines(text)), MAX_TITLE_ROWS)]
    for line in lines:
        cells = [cell.strip() for cell in re.split("\t" if "\t" in line else "[;,]", line)]
        is_row = len(cells) > 1 and ("\t" in line or not any(" " in cell for cell in cells))
        if (is_row or line is lines[0]) and any(is_word_heading(normalize_heading(cell)) for cell in cells):
            return True
    return False


def _split_plain_text(text: str, source: ImportSource) -> SourceTable:
    """Return a table with a row for each text.

    A line such as !ARTICLE or <doc> that opens the file, and recurs, begins each text.
    """
    lines = [line.strip() for line in split_lines(text) if line.strip()]
    texts = [text]
    if lines and _SEPARATOR_LINE.fullmatch(lines[0]) and lines.count(lines[0]) > 1:
        texts = [" ".join(run) for is_separator, run in groupby(lines, lines[0].__eq__) if not is_separator]
        source = replace(source, warnings=[f"Each line “{lines[0]}” begins a new text, and is not read."])
    return SourceTable(source, ["text"], [(normalize_text(text),) for text in texts], range(1, len(texts) + 1))


def _load_text_table(paths: Sequence[Path], plan: ImportPlan, _: Progress) -> SourceTable:
    """Load `paths[0]`, unless it is a file with a known defect.

    Plain text becomes a table with a cell for each text.
    """
    if defect := describe_defect(paths[0]):
        raise InputError(defect)
    if not is_text_table(paths[0]):
        return load_table(paths[0], plan)
    text, source = load_text(paths[0], plan)
    is_table = paths[0].suffix.lower() in (".csv", ".tsv") or _has_word_heading(text) or is_delimited_table(text)
    if plan.delimiter == "none" or not (plan.delimiter or is_table):
        return _split_plain_text(text[: 50 * MAX_WORDS], replace(source, delimiter="none"))
    return parse_table(text, source, plan)


def _assign_roles(table: SourceTable, columns: Sequence[TableColumn]) -> Iterator[ImportQuestion]:
    """Infer the roles that the plan leaves open, and yield a question if the column of words is in doubt."""
    word_columns = select_columns(columns, TextRole.WORD)
    if not word_columns and not select_columns(columns, TextRole.SENTENCE):
        word_columns = find_word_columns(columns)
        passages = [column for column in select_columns(columns, None) if column.has_sentences]
        passages = [column for column in passages if not is_auxiliary_column(column)] or passages
        has_named_words = any(is_word_heading(column.heading_key) for column in word_columns)
        if passages and (
            not word_columns or (len(passages[0].cell_counts) > 0.8 * len(table.rows) and not has_named_words)
        ):
            # Each row has a text of its own.
            word_columns = []
            passages[0].role = TextRole.SENTENCE
        yield from check_nested_text(table, select_columns(columns, None))
        candidates = dict.fromkeys(word_columns, TextRole.WORD)
        if not has_named_words:
            alternatives = [
                column for column in passages if not (word_columns and is_contained(word_columns[0], column))
            ]
            candidates |= dict.fromkeys(alternatives, TextRole.SENTENCE)
        if len(candidates) > 1:
            choices = {column.heading: build_role_plan(table, {column: role}) for column, role in candidates.items()}
            yield ImportQuestion(
                f"Which of {quote_headings(candidates)} has the text?", dict(islice(choices.items(), 12))
            )
        if word_columns:
            word_columns[0].role = TextRole.WORD
            if sentence_column := find_sentence_column(columns, word_columns[0]):
                sentence_column.role = TextRole.SENTENCE
    if word_columns:
        assign_text_keys(columns, word_columns[0])


def _propose_texts(table: SourceTable, plan: ImportPlan, progress: Progress) -> ImportProposal[RunningTextSet]:
    """Infer the column roles, assemble the texts, and check them for gaps and markup."""
    title = Path(table.source.name).stem
    if table.source.delimiter == "none":
        passages = [
            RunningText(str(text_number), tuple(text.split())) for text_number, (text,) in enumerate(table.rows, 1)
        ]
        plain_texts = RunningTextSet(title, passages, warnings=table.source.warnings)
        questions = list(_check_numeric_words(sample_evenly(plain_texts.texts[0].words), plan))
        return _describe_texts(ImportProposal(table, [TextRole.SENTENCE], None, questions), plain_texts)
    if not table.rows:
        raise InputError(f"There are no words in {title}.")
    columns = build_planned_columns(table, plan, _ROLE_TITLES)
    questions = list(_assign_roles(table, columns))
    progress.yield_to_scheduler()
    proposal: ImportProposal[RunningTextSet] = ImportProposal(
        table, [column.role or TextRole.OTHER for column in columns], None, questions
    )
    word_column_count = len(select_columns(columns, TextRole.WORD))
    sentence_column_count = len(select_columns(columns, TextRole.SENTENCE))
    if max(word_column_count, sentence_column_count) != 1:
        questions.append(
            ImportQuestion("It needs one word on each row, or one whole text. Say which one column has them.")
        )
        return proposal
    table, columns = drop_wordless_rows(*drop_unnumbered_rows(table, columns))
    proposal.table = table
    try:
        texts, gaps = assemble_texts(table, columns) if word_column_count else (split_passages(table, columns), [])
    except InputError as error:
        questions.append(ImportQuestion(str(error)))
        return proposal
    if gaps and ImportCheck.MISSING_WORDS not in plan.accept:
        message = f"Words are missing: {format_list(gaps, 3)}. The model needs every word."
        questions.append(
            ImportQuestion(message, {"Score the words that are there": ImportPlan(accept=(ImportCheck.MISSING_WORDS,))})
        )
    elif gaps:
        proposal.warnings.append(f"Words are missing, so later ones lack context: {format_list(gaps, 3)}.")
    if plan.markup != "keep":
        cleaned_texts = [
            replace(text, words=tuple(_remove_markup(word, plan) for word in text.words)) for text in texts
        ]
        if any(
            original_text.words != cleaned_text.words
            for original_text, cleaned_text in zip(texts, cleaned_texts, strict=True)
        ):
            proposal.warnings.append("Markup, such as <eos> or underscores between words, is not given to the model.")
        texts = cleaned_texts
    words = sample_evenly([word for text in texts for word in text.words], 2000)
    questions += [*check_markup(words, plan), *_check_numeric_words(words, plan)]
    if len(words) > 100 and all(word.islower() and word[-1].isalnum() for word in words if not word.isdecimal()):
        proposal.warnings.append(
            "The words have no capitals or punctuation, so the model reads other text than people did."
        )
    # In a tokenized text, punctuation has rows of its own.
    has_split_punctuation = compute_proportion(word in (".", ",") for word in words) > 0.02
    texts = [
        replace(text, is_space_delimited=not (has_split_punctuation or is_unspaced_text(text.words))) for text in texts
    ]
    return _describe_texts(proposal, RunningTextSet(title, texts, table.headings, proposal.all_warnings))


def _remove_markup(word: str, plan: ImportPlan) -> str:
    """Return the word without the markup that `plan` removes, or unchanged if nothing would remain."""
    if word.isalpha():
        return word
    cleaned_word = markup.remove_artifacts(markup.replace_underscores(word))
    if plan.markup == "remove":
        cleaned_word = markup.remove_unknown_markup(markup.remove_annotations(cleaned_word))
    return cleaned_word or word


def _check_numeric_words(words: Sequence[str], plan: ImportPlan) -> Iterator[ImportQuestion]:
    if not plan.markup and len(words) > 20 and compute_proportion(map(is_number, words)) > 0.25:
        choices = {
            "It is a table": ImportPlan(delimiter="space"),
            "They are part of the text": ImportPlan(markup="keep"),
        }
        yield ImportQuestion("Over a quarter of the words that the model would read are numbers.", choices)


def _describe_texts(proposal: ImportProposal[RunningTextSet], texts: RunningTextSet) -> ImportProposal[RunningTextSet]:
    """Set the value, summary and preview of `proposal`, and return it."""
    proposal.value = texts
    proposal.summary = f"{format_count(texts.word_count, 'word')} in {format_count(len(texts.texts), 'text')}."
    rows = (
        PreviewRow("" if chunk_index else text.name, join_segments(words, text.is_space_delimited)[0])
        for text in texts.texts
        for chunk_index, words in enumerate(
            batched(text.words[: 3 * _PREVIEW_WORD_COUNT], _PREVIEW_WORD_COUNT, strict=False)
        )
    )
    proposal.preview = list(islice(rows, PREVIEW_ROW_COUNT))
    return proposal


TEXT_IMPORTER = Importer(
    _ROLE_TITLES, _TEXT_ROLES, _load_text_table, _propose_texts, ("markup",), single_roles=_TEXT_ROLES
)


def read_running_texts(path: Path, plan: ImportPlan = DEFAULT_PLAN) -> RunningTextSet:
    """Read a file of texts. Raises ImportQuestionError if `plan` leaves its interpretation ambiguous."""
    return TEXT_IMPORTER.read_files([path], plan, NULL_PROGRESS)
