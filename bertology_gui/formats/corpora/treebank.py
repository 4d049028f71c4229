"""Annotated sentences, and reading and writing them as CoNLL-U."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby, zip_longest

from conllu.models import Metadata, Token, TokenList
from conllu.parser import DEFAULT_FIELDS

from bertology_gui.errors import InputError
from bertology_gui.formats.files import split_lines
from bertology_gui.formats.tables.delimited_text import unquote_cell
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.text.formatting import format_count, format_list
from bertology_gui.text.segmentation import is_punctuation, normalize_text, normalize_text_cached
from bertology_gui.text.sentence import Sentence, Word

NumberedLines = list[tuple[int, str]]
# A multiword token: its line number, the ID of its last word, its form and its MISC cell.
_MultiwordToken = tuple[int, int, str, str]
EMPTY_FIELD = "_"
# The class of the words that lack a label, in a column that marks words with a single label.
NO_LABEL = "(none)"

_WORD_ID = re.compile(r"(\d{1,6})(?:([-.])(\d{1,6}))?")
_DECLARED_COLUMNS = re.compile(r"\s*#\s*global\.columns\s*=(.*)")
_UPOS_TAGS = frozenset("ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X".split())  # noqa: SIM905
_RETAINED_COLUMNS = ("xpos", "feats", "misc")


@dataclass(frozen=True, slots=True)
class AnnotatedSentence:
    """A sentence with its tags and dependency tree.

    Heads count words from 1, with 0 for the root; they are None where the file has no tree.

    `columns` holds the other annotation, one value for each word: xpos, feats, misc, ner, and column:NAME.
    """

    sentence: Sentence
    name: str
    upos: tuple[str, ...]
    heads: tuple[int, ...] | None
    relations: tuple[str, ...]
    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    document: str = ""

    @property
    def punctuation_mask(self) -> list[bool]:
        """Whether each word is punctuation: by its gold tag or, without a Universal Dependencies tag, by its form."""
        pairs = zip(self.sentence.words, self.upos, strict=True)
        return [tag == "PUNCT" if tag in _UPOS_TAGS else is_punctuation(word.form) for word, tag in pairs]


@dataclass
class Treebank:
    """The sentences of one file, an error message for each unreadable sentence, and warnings about the file."""

    sentences: list[AnnotatedSentence] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def strip_relation_subtype(relation: str) -> str:
    """Return the dependency relation without its language-specific subtype."""
    return relation.partition(":")[0]


def parse_treebank(text: str, source: str = "The pasted text", progress: Progress = NULL_PROGRESS) -> Treebank:
    """Parse CoNLL-U or CoNLL-U Plus. `source` names the text in messages."""
    declaration = _DECLARED_COLUMNS.match(text)
    fields: Sequence[str] = DEFAULT_FIELDS
    if declaration:
        fields = tuple(name.lower() if name.lower() in DEFAULT_FIELDS else name for name in declaration[1].split())
    if not {"id", "form"} <= set(fields):
        raise InputError(f"{source}, line 1: global.columns must name the columns ID and FORM.")
    blocks = (
        (
            [line for _, line in block if line[0] == "#"],
            [numbered_line for numbered_line in block if numbered_line[1][0] != "#"],
        )
        for block in _split_blocks(text)
    )
    return build_treebank(blocks, partial(_parse_sentence, fields), source, progress)


def build_treebank[T](
    blocks: Iterable[tuple[list[str], list[T]]],
    parse_sentence: Callable[[list[T], dict[str, str]], AnnotatedSentence],
    source: str,
    progress: Progress,
) -> Treebank:
    """Parse each block of (comments, rows) with `parse_sentence`, which also receives the comments' metadata.

    A sentence that raises InputError is recorded in the treebank's errors. The first error is raised if no sentence is
    readable.
    """
    treebank = Treebank()
    document = source
    multi_root_names = []
    for comments, rows in blocks:
        progress.yield_to_scheduler()
        sentence_number = len(treebank.sentences) + len(treebank.errors) + 1
        metadata = {}
        for comment in comments:
            key, _, value = comment.partition("=")
            metadata[key.strip("# \t")] = value.strip()
        if "newdoc" in metadata or "newdoc id" in metadata:
            document = f"{source} {sentence_number}"
        metadata |= {
            "sent_id": normalize_text(metadata.get("sent_id", "")) or str(sentence_number),
            "document": document,
        }
        try:
            if rows:
                annotated_sentence = parse_sentence(rows, metadata)
                if annotated_sentence.heads and annotated_sentence.heads.count(0) > 1:
                    multi_root_names.append(annotated_sentence.name)
                    annotated_sentence = replace(annotated_sentence, heads=None)
                treebank.sentences.append(annotated_sentence)
        except InputError as error:
            treebank.errors.append(f"{source}, sentence {metadata['sent_id']}, {error}")
    if treebank.errors and not treebank.sentences:
        raise InputError(treebank.errors[0])
    if multi_root_names:
        treebank.warnings.append(
            f"{source} has a second root in {format_count(len(multi_root_names), 'sentence')} "
            f"({format_list(multi_root_names)}). "
            "Their tags are used, and their trees are left out."
        )
    return treebank


def _split_blocks(text: str) -> Iterator[NumberedLines]:
    """Iterate over the runs of non-empty lines, with their line numbers."""
    raw_lines = split_lines(text)
    # A spreadsheet fills empty lines with tabs, and quotes the cells that hold a comma or a quotation mark.
    if "\t" * 9 in text:
        raw_lines = ("\t".join(map(unquote_cell, line.split("\t"))) for line in raw_lines)
    lines = ((line_number, line.strip().lstrip("\ufeff")) for line_number, line in enumerate(raw_lines, 1))
    return (
        list(group)
        for is_filled, group in groupby(lines, key=lambda numbered_line: bool(numbered_line[1]))
        if is_filled
    )


def _split_cells(line_number: int, line: str, column_count: int) -> list[str]:
    if "\t" in line:
        cells = line.split("\t")
    else:
        # Copying from a web page or PDF turns tabs into spaces.
        cells = line.split()
        if len(cells) != column_count:
            cells = re.split(" {2,}", line)
    if len(cells) < column_count:
        raise InputError(
            f"line {line_number}: it has {len(cells)} columns, where CoNLL-U has {column_count} with tabs between."
        )
    return list(map(normalize_text_cached, cells))


def _parse_sentence(fields: Sequence[str], lines: NumberedLines, metadata: dict[str, str]) -> AnnotatedSentence:
    """Parse the word lines of one sentence, whose columns are `fields`. Empty nodes are skipped."""
    line_numbers: list[int] = []
    rows: list[list[str]] = []
    multiword_tokens: dict[int, _MultiwordToken] = {}
    id_index = fields.index("id")
    form_index = fields.index("form")
    for line_number, line in lines:
        cells = _split_cells(line_number, line, len(fields))
        if not cells[form_index] or not (match := _WORD_ID.fullmatch(cells[id_index])):
            raise InputError(f"line {line_number}: this is not a CoNLL-U word line: it lacks the word or its number.")
        if not match[2]:
            if int(match[1]) != len(rows) + 1:
                raise InputError(f"line {line_number}: expected word {len(rows) + 1} but found word {match[1]}.")
            line_numbers.append(line_number)
            rows.append(cells)
        elif match[2] == "-":
            misc = cells[fields.index("misc")] if "misc" in fields else EMPTY_FIELD
            multiword_tokens[int(match[1])] = line_number, int(match[3]), cells[form_index], misc
    if not rows:
        raise InputError(f"line {lines[0][0]}: the sentence has no words.")
    columns = {}
    for column_index, values in enumerate(zip_longest(*rows, fillvalue=EMPTY_FIELD)):
        name = fields[column_index] if column_index < len(fields) else str(column_index + 1)
        columns[name] = tuple(value or EMPTY_FIELD for value in values) if "" in values else values
    empty_column = (EMPTY_FIELD,) * len(rows)
    return AnnotatedSentence(
        _build_surface_sentence(columns["form"], columns.get("misc", empty_column), multiword_tokens),
        metadata["sent_id"],
        columns.get("upos", empty_column),
        parse_heads(columns.get("head", empty_column), line_numbers),
        columns.get("deprel", empty_column),
        {
            name if name in _RETAINED_COLUMNS else f"column:{name}": values
            for name, values in columns.items()
            if name not in DEFAULT_FIELDS or (name in _RETAINED_COLUMNS and values != empty_column)
        },
        metadata["document"],
    )


def _build_surface_sentence(
    forms: Sequence[str], misc_cells: Sequence[str], multiword_tokens: dict[int, _MultiwordToken]
) -> Sentence:
    """Return the text that the model reads, with each syntactic word's character span.

    `multiword_tokens` is keyed by the ID of each token's first word, and is consumed.
    """
    text = ""
    words: list[Word] = []
    while (first_index := len(words)) < len(forms):
        line_number, stop_index, token, misc = multiword_tokens.pop(
            first_index + 1, (0, first_index + 1, forms[first_index], misc_cells[first_index])
        )
        if not first_index < stop_index <= len(forms):
            raise InputError(f"line {line_number}: the range of “{token}” reaches outside the sentence.")
        start = len(text)
        text += token
        if "".join(forms[first_index:stop_index]) == token:
            for form in forms[first_index:stop_index]:
                words.append(Word(form, start, start + len(form)))
                start += len(form)
        else:
            words += [Word(form, start, len(text)) for form in forms[first_index:stop_index]]
        if "SpaceAfter=No" not in misc:
            text += " "
    if multiword_tokens:
        line_number, _, token, _ = next(iter(multiword_tokens.values()))
        raise InputError(f"line {line_number}: the range of “{token}” overlaps another or has no words.")
    return Sentence(text.rstrip(), tuple(words))


def parse_heads(cells: Sequence[str], line_numbers: Sequence[int]) -> tuple[int, ...] | None:
    """Return each word's head, counted from 1 with 0 for the root, or None if the HEAD column is empty.

    Raises InputError if a head is out of range or the heads form a cycle.
    """
    if set(cells) == {EMPTY_FIELD}:
        return None
    for word_id, (cell, line_number) in enumerate(zip(cells, line_numbers, strict=True), 1):
        if not cell.isdecimal() or len(cell) > 6 or int(cell) > len(cells):
            raise InputError(
                f"line {line_number}: the head of word {word_id}, “{cell}”, is not a word of the sentence."
            )
    heads = tuple(map(int, cells))
    # Pointer jumping: each pass doubles the distance to the ancestor, so every word reaches the root unless its heads
    # lead to a cycle. networkx is not used, because building a graph for each sentence makes reading the English Web
    # Treebank 15 to 20% slower.
    ancestors = (0, *heads)
    for _ in range(len(heads).bit_length()):
        ancestors = tuple(ancestors[word_id] for word_id in ancestors)
    for line_number, ancestor in zip(line_numbers, ancestors[1:], strict=True):
        if ancestor:
            raise InputError(f"line {line_number}: the heads do not form a tree: this word's heads run in a circle.")
    return heads


def format_treebank(sentences: Sequence[AnnotatedSentence], comments: dict[str, str]) -> str:
    """Return the sentences as CoNLL-U, each with `comments` added to its metadata."""
    return "".join(
        TokenList(
            list(_iter_tokens(annotated_sentence)),
            Metadata(sent_id=annotated_sentence.name, text=annotated_sentence.sentence.text, **comments),
        ).serialize()
        for annotated_sentence in sentences
    )


def _iter_tokens(annotated_sentence: AnnotatedSentence) -> Iterator[Token]:
    """Yield the CoNLL-U tokens of a sentence. Words that share a character span get a multiword token."""
    sentence = annotated_sentence.sentence
    empty_fields = dict.fromkeys(DEFAULT_FIELDS)
    for start, group in groupby(range(len(sentence.words)), key=lambda index: sentence.words[index].start):
        indices = list(group)
        misc = None if sentence.has_space_after(indices[-1]) else {"SpaceAfter": "No"}
        if len(indices) > 1:
            surface = sentence.text[start : sentence.words[indices[0]].end]
            yield Token(empty_fields, id=(indices[0] + 1, "-", indices[-1] + 1), form=surface, misc=misc)
            misc = None
        for index in indices:
            yield Token(
                empty_fields,
                id=index + 1,
                form=sentence.words[index].form,
                upos=annotated_sentence.upos[index],
                head=annotated_sentence.heads[index] if annotated_sentence.heads else None,
                deprel=annotated_sentence.relations[index],
                misc=misc,
            )
