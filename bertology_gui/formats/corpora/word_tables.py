"""Parsing corpus tables with one word and its labels on each row: IOB2 files, and users' own tables."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, pairwise

from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.label_normalization import normalize_labels, remove_other_entity_class
from bertology_gui.formats.corpora.treebank import (
    EMPTY_FIELD,
    NO_LABEL,
    AnnotatedSentence,
    Treebank,
    build_treebank,
    parse_heads,
)
from bertology_gui.formats.corpora.word_columns import ENTITY_TAG, WordColumns, find_header_line, get_optional_cell
from bertology_gui.formats.stimuli.headings import normalize_width
from bertology_gui.formats.tables.delimited_text import SPREADSHEET_ERRORS, NumberedRow, check_cells
from bertology_gui.formats.tables.footers import format_footer_warning, strip_footer
from bertology_gui.formats.tables.output import parse_non_negative_integer
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.text.detokenization import join_segments
from bertology_gui.text.markup import unescape_token
from bertology_gui.text.segmentation import locate_words
from bertology_gui.text.sentence import Sentence, Word

_COMMENT = re.compile(r"# .*|#\w+ ?[=:].*|</?(s|p|text|doc)( .*)?>|(Sentence|Item) ?#?\d+:?")
_FINAL_PUNCTUATION = (".", "!", "?", "。", "！", "？", "।", "؟")
_SAMPLE_ROW_COUNT = 5000
_MAX_SENTENCE_WORDS = 2000
_MAX_UNSEGMENTED_WORDS = 50
_BOUNDARY_HINT = "Put an empty row between sentences, or number them in a column headed “sentence”."


def _is_comment(cells: list[str]) -> bool:
    return (len(cells) == 1 and bool(_COMMENT.fullmatch(cells[0]))) or cells[:1] == ["-DOCSTART-"]


def _split_blocks(rows: Iterator[NumberedRow], layout: WordColumns) -> Iterator[tuple[list[str], list[NumberedRow]]]:
    """Yield each sentence's comments and rows. It ends where its ID changes, positions restart, or a row is empty."""
    comments: list[str] = []
    word_rows: list[NumberedRow] = []
    sentence_name = ""
    previous_position = -1
    for line_number, cells in rows:
        if cells == layout.header:
            continue
        is_word = bool(cells) and not _is_comment(cells)
        is_new_sentence = is_word and normalize_width(get_optional_cell(cells, layout.sentence_index)) not in (
            "",
            normalize_width(sentence_name),
        )
        is_restart = False
        if (
            is_word
            and (row_position := parse_non_negative_integer(get_optional_cell(cells, layout.position_index)))
            is not None
        ):
            is_restart = row_position <= 1 and row_position < previous_position and layout.text_index is None
            previous_position = row_position
        if word_rows and (is_new_sentence or is_restart or (layout.ends_at_empty_rows and not is_word)):
            yield comments, word_rows
            comments = []
            word_rows = []
        if is_new_sentence:
            sentence_name = get_optional_cell(cells, layout.sentence_index)
            comments.append(f"{'sent_id' if layout.text_index is None else 'text'} = {sentence_name}")
        if is_word:
            word_rows.append((line_number, cells))
        elif cells:
            comments.append("newdoc" if cells[0] == "-DOCSTART-" else cells[0])
    yield comments, word_rows


def _has_sentence_final_punctuation(rows: Sequence[NumberedRow], layout: WordColumns) -> bool:
    """Return whether the rows are too many for a sentence, and final punctuation divides them into usual ones."""
    punctuation_count = sum(get_optional_cell(cells, layout.word_index) in _FINAL_PUNCTUATION for _, cells in rows)
    return _MAX_UNSEGMENTED_WORDS < len(rows) <= _MAX_UNSEGMENTED_WORDS * punctuation_count


def _split_at_final_punctuation(
    rows: Sequence[NumberedRow], word_index: int
) -> Iterator[tuple[list[str], list[NumberedRow]]]:
    words: list[NumberedRow] = []
    for row, next_row in pairwise([*rows, (0, [])]):
        words.append(row)
        is_continued = get_optional_cell(next_row[1], word_index) in (*_FINAL_PUNCTUATION, "»", "”", ")")
        if not next_row[1] or (get_optional_cell(row[1], word_index) in _FINAL_PUNCTUATION and not is_continued):
            yield [], words
            words = []


def _build_surface_sentence(forms: list[str], explicit_text: str) -> Sentence:
    """Return a sentence with the text `explicit_text` if `forms` spell it out, or else with conventional spacing."""
    text, starts = join_segments(forms)
    with suppress(InputError):
        starts = [start for start, _ in locate_words(explicit_text, forms)]
        text = explicit_text
    return Sentence(
        text, tuple(Word(form, start, start + len(form)) for form, start in zip(forms, starts, strict=True))
    )


def _find_target_indices(sentence: Sentence, rows: Sequence[NumberedRow], column_index: int) -> list[int]:
    """Return the index in `sentence` of each row's word, for a table that lists only the target words."""
    expected_counts = Counter(cells[column_index].casefold() for _, cells in rows)
    word_indices = list[int]()
    for line_number, cells in rows:
        matching_indices = [
            index for index, form in enumerate(sentence.forms) if form.casefold() == cells[column_index].casefold()
        ]
        if len(matching_indices) != expected_counts[cells[column_index].casefold()]:
            reason = "does not have as many rows as it has places in" if matching_indices else "is not one word of"
            raise InputError(f"line {line_number}: “{cells[column_index]}” {reason} its sentence.")
        word_indices.append(next(index for index in matching_indices if index not in word_indices))
    return word_indices


def _is_sentence_text(text: str, rows: Sequence[NumberedRow], layout: WordColumns) -> bool:
    """Return whether the words of `rows` spell out `text`, ignoring spaces."""
    forms = "".join(get_optional_cell(cells, layout.word_index) for _, cells in rows)
    return text.replace(" ", "") == forms.replace(" ", "")


def _parse_sentence(layout: WordColumns, rows: list[NumberedRow], metadata: dict[str, str]) -> AnnotatedSentence:
    """Build a sentence from its rows. Raises InputError, with the line number, for a malformed row."""
    explicit_text = metadata.get("text", "")
    first_cells = rows[0][1]
    if len(first_cells) == 1 and len(rows) > 2 and _is_sentence_text(first_cells[0], rows[1:], layout):
        explicit_text = first_cells[0]
        rows = rows[1:]
    if len(rows) > _MAX_SENTENCE_WORDS:
        raise InputError(f"line {rows[0][0]}: the sentence runs on for {len(rows):,} words. {_BOUNDARY_HINT}")
    for line_number, cells in rows:
        if not get_optional_cell(cells, layout.word_index):
            raise InputError(
                f"line {line_number}: the word is missing. In CSV, a comma as a word needs quotation marks."
            )
        check_cells([cells[layout.word_index], *SPREADSHEET_ERRORS.intersection(cells)], f"line {line_number}")
        if len(cells) > layout.column_count:
            raise InputError(
                f"line {line_number}: it has {len(cells)} cells, where the table has {layout.column_count} columns."
            )
    forms = [cells[layout.word_index] for _, cells in rows]
    sentence = _build_surface_sentence(
        [form if form in explicit_text else unescape_token(form) for form in forms], explicit_text
    )
    word_indices = [*range(len(rows))]
    has_targets = layout.text_index is not None and bool(explicit_text) and sentence.text != explicit_text
    if has_targets:
        sentence = Sentence.typed(explicit_text)
        word_indices = _find_target_indices(sentence, rows, layout.word_index)
    columns = {}
    for column_index, name in layout.labels.items():
        values = ["O" if name == "ner" else EMPTY_FIELD] * len(sentence.words)
        for word_index, (line_number, cells) in zip(word_indices, rows, strict=True):
            if label := get_optional_cell(cells, column_index):
                values[word_index] = label
            elif has_targets and name != "ner":
                # Where a single label marks words, an unmarked target is a class, unlike the words around it.
                values[word_index] = NO_LABEL
            if name == "ner" and not ENTITY_TAG.fullmatch(values[word_index]):
                raise InputError(
                    f"line {line_number}: “{values[word_index]}” is not an entity tag such as O, B-PER or I-PER."
                )
        columns[name] = tuple(values)
    empty_column = (EMPTY_FIELD,) * len(sentence.words)
    upos = columns.pop("upos", empty_column)
    relations = columns.pop("deprel", empty_column)
    heads = None
    if (head_cells := columns.pop("head", None)) and not has_targets:
        heads = parse_heads(head_cells, [line_number for line_number, _ in rows])
    return AnnotatedSentence(sentence, metadata["sent_id"], upos, heads, relations, columns, metadata["document"])


def sample_word_rows(
    rows: Iterator[NumberedRow], header_row: int | None
) -> tuple[int, list[str] | None, list[NumberedRow]]:
    """Return the line and cells of the headings, if any, and the first rows of words. None infers `header_row`."""
    top_rows = islice(strip_footer(rows, []), _SAMPLE_ROW_COUNT)
    filled_rows = [(line_number, cells) for line_number, cells in top_rows if cells and not _is_comment(cells)]
    if header_row is None:
        header_row = find_header_line(filled_rows)
    return header_row, dict(filled_rows).get(header_row), [row for row in filled_rows if row[0] > header_row]


def parse_word_table(
    rows: Iterator[NumberedRow], source: str, layout: WordColumns, header_row: int, progress: Progress = NULL_PROGRESS
) -> Treebank:
    """Parse the rows after the line `header_row` into sentences. `source` names the file in messages."""
    footer: list[NumberedRow] = []
    blocks = _split_blocks((row for row in strip_footer(rows, footer) if row[0] > header_row), layout)
    first_blocks = list(islice(blocks, 2))
    is_unsegmented = (
        len(first_blocks) == 1
        and layout.sentence_index is None
        and _has_sentence_final_punctuation(first_blocks[0][1], layout)
    )
    if is_unsegmented:
        blocks = _split_at_final_punctuation(first_blocks[0][1], layout.word_index)
    else:
        blocks = chain(first_blocks, blocks)
    treebank = build_treebank(
        blocks, lambda words, metadata: _parse_sentence(layout, words, metadata), source, progress
    )
    sentence_lengths = {len(sentence.upos) for sentence in treebank.sentences}
    is_transposed = (
        not layout.header and layout.column_count > 4 and len(treebank.sentences) > 5 and sentence_lengths in ({2}, {3})
    )
    if is_transposed or (len(treebank.sentences) == 1 and max(sentence_lengths) > _MAX_UNSEGMENTED_WORDS):
        raise InputError(f"It needs one word on each row, with its labels beside it. {_BOUNDARY_HINT}")
    if is_unsegmented:
        treebank.warnings.append(
            f"Nothing in {source} separates sentences, so each ends at . ! or ? on a row of its own."
        )
    if layout.header and layout.header[layout.word_index].lower() != "word":
        treebank.warnings.append(
            f"In {source}, the words are taken from the column “{layout.header[layout.word_index]}”."
        )
    treebank.warnings += [
        f"In {source}, {format_footer_warning(cells)}" for _, cells in footer if not _is_comment(cells)
    ]
    normalize_labels(treebank, source)
    if source.lower().endswith(".iob2"):
        treebank.sentences = remove_other_entity_class(treebank.sentences)
    return treebank
