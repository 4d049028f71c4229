"""Tokenizes stimuli before scoring, and flags the items that cannot be scored or need a warning."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import combinations
from typing import TYPE_CHECKING, Annotated, NamedTuple

from bertology_gui.analyses.experiment.options import ITEM_SCORING_METHOD_OPTION, SLOT_METHOD
from bertology_gui.analyses.experiment.stimuli_input import StimuliInput
from bertology_gui.analyses.prediction import format_identical_input_message
from bertology_gui.analyses.surprisal import resolve_method
from bertology_gui.engine.tokenization import EncodedSentence, SentenceTokenizer
from bertology_gui.errors import InputError, TextTooLongError
from bertology_gui.formats.stimuli.item_drafts import DUPLICATE
from bertology_gui.formats.stimuli.suites import ItemFlag, Regions, Stimuli, StimulusItem, Suite
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.options import Options
from bertology_gui.framework.result import Provenance, Result
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.text.alignment import NO_WORD_ID
from bertology_gui.text.alternatives import find_differing_indices
from bertology_gui.text.detokenization import join_segments
from bertology_gui.text.formatting import format_count, format_list
from bertology_gui.text.segmentation import BLANK_PATTERN, find_word_spans
from bertology_gui.text.sentence import MAX_CHARACTERS, Sentence, Word

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine

# The kinds and details of flags are cell values of exported tables, in which a token is called a piece.
_UNKNOWN_TOKEN_FLAG = "Unknown piece"
_ERASED_CONTRAST_FLAG = "Erased contrast"
_UNEQUAL_TOKENS_FLAG = "Unequal pieces"
_UNREADABLE_FLAG = "Unreadable"
_TOO_LONG_FLAG = "Too long"
_NO_SLOT_FLAG = "No single slot"
_MAX_DISPLAYED_ITEM_COUNT = 6
_PROGRESS_INTERVAL = 50


class EncodedVersion(NamedTuple):
    """One condition's tokenized sentence, with the region index (from 0) of each word."""

    encoding: EncodedSentence
    region_indices: list[int]

    def count_region_tokens(self, region_count: int) -> list[int]:
        """Return the number of tokens in each region."""
        word_ids = self.encoding.alignment.word_ids
        counts = Counter(self.region_indices[word_index] for word_index in word_ids if word_index != NO_WORD_ID)
        return [counts[region_index] for region_index in range(region_count)]


class EncodedItem(NamedTuple):
    """An item's scorable versions by condition. With the slot method, `slot_index` is the word in which they differ."""

    versions: dict[str, EncodedVersion]
    flags: list[ItemFlag]
    slot_index: int = 0


def _encode_version(encoder: SentenceTokenizer, regions: Regions, spaces_all_regions: bool) -> EncodedVersion:
    """Join and tokenize `regions`. Words are found within each region, so that none crosses a region boundary."""
    text, region_starts = join_segments(regions, spaces_all_regions)
    if len(text) > MAX_CHARACTERS:
        raise TextTooLongError(f"over {MAX_CHARACTERS:,} characters.")
    if blank_match := BLANK_PATTERN.search(text):
        raise InputError(f"It has a blank ({blank_match[0]}). Leave a gap empty instead.")
    words = []
    region_indices = []
    for region_index, region_text in enumerate(regions):
        offset = region_starts[region_index]
        for start, end in find_word_spans(region_text):
            words.append(Word(text[offset + start : offset + end], offset + start, offset + end))
            region_indices.append(region_index)
    return EncodedVersion(encoder.encode_sentence(Sentence(text, tuple(words))), region_indices)


def encode_item(
    encoder: SentenceTokenizer,
    regions_by_condition: Mapping[str, Regions],
    method: str,
    spaces_all_regions: bool = False,
) -> EncodedItem:
    """Tokenize each condition of an item, and flag whatever prevents or biases its comparison by `method`."""
    versions = {}
    flags = []
    for condition, regions in regions_by_condition.items():
        try:
            versions[condition] = _encode_version(encoder, regions, spaces_all_regions)
        except InputError as error:
            flag_kind = _TOO_LONG_FLAG if isinstance(error, TextTooLongError) else _UNREADABLE_FLAG
            flags.append(ItemFlag(flag_kind, f"“{condition}”: {error}", True))
    encodings_by_condition = {condition: version.encoding for condition, version in versions.items()}
    for conditions in combinations(encodings_by_condition, 2):
        first_encoding, second_encoding = (encodings_by_condition[condition] for condition in conditions)
        if first_encoding.token_ids == second_encoding.token_ids:
            is_pair = len(regions_by_condition) == 2
            flag = _flag_identical_input(conditions, first_encoding.sentence, second_encoding.sentence, is_pair)
            flags.append(flag)
            if flag.is_exclusion:
                versions = {name: version for name, version in versions.items() if name not in conditions}
    unknown_forms = {
        version.encoding.sentence.words[word_index].form
        for version in versions.values()
        for word_index in version.encoding.unknown_word_indices
    }
    if unknown_forms:
        detail = f"The model does not know {format_list([f'“{form}”' for form in sorted(unknown_forms)])}."
        flags.append(ItemFlag(_UNKNOWN_TOKEN_FLAG, detail, method != SLOT_METHOD))
    if method == SLOT_METHOD:
        return _build_slot_item(encoder, versions, flags)
    return EncodedItem(versions, flags + _flag_unequal_token_counts(regions_by_condition, versions))


def _flag_identical_input(
    conditions: tuple[str, str], first_sentence: Sentence, second_sentence: Sentence, is_pair: bool
) -> ItemFlag:
    """Return the flag for two conditions with the same token ids. A duplicate text excludes only a pair."""
    if first_sentence.text == second_sentence.text:
        return ItemFlag(DUPLICATE, f"“{conditions[0]}” and “{conditions[1]}” are the same sentence.", is_pair)
    if word_indices := find_differing_indices(first_sentence.forms, second_sentence.forms):
        detail = format_identical_input_message(
            first_sentence.forms[word_indices[0]], second_sentence.forms[word_indices[0]]
        )
    else:
        detail = format_identical_input_message(first_sentence.text, second_sentence.text)
    return ItemFlag(_ERASED_CONTRAST_FLAG, detail, True)


def _flag_unequal_token_counts(
    regions_by_condition: Mapping[str, Regions], versions: Mapping[str, EncodedVersion]
) -> list[ItemFlag]:
    """Return a flag for the first region whose token count differs between two conditions, if there is one.

    Whole sentences are always compared. Regions are compared only if their word counts are equal, since the user
    expects a difference otherwise.
    """
    region_count = len(next(iter(regions_by_condition.values()), ()))
    token_counts = {condition: version.count_region_tokens(region_count) for condition, version in versions.items()}
    for region_index in range(region_count):
        for conditions in combinations(versions, 2):
            if token_counts[conditions[0]][region_index] == token_counts[conditions[1]][region_index]:
                continue
            word_counts = {versions[condition].region_indices.count(region_index) for condition in conditions}
            if region_count == 1 or len(word_counts) == 1:
                detail = " and ".join(
                    _describe_token_count(
                        regions_by_condition[condition][region_index], token_counts[condition][region_index]
                    )
                    for condition in conditions
                )
                return [ItemFlag(_UNEQUAL_TOKENS_FLAG, f"{detail}; more pieces tend to mean more surprisal.")]
    return []


def _describe_token_count(text: str, token_count: int) -> str:
    return f"“{text}” has {format_count(token_count, 'piece')}"


def _build_slot_item(
    encoder: SentenceTokenizer, versions: dict[str, EncodedVersion], flags: list[ItemFlag]
) -> EncodedItem:
    """Return the item with the index of its one differing word, or without versions if that cannot be compared."""

    def exclude_item(reason: str) -> EncodedItem:
        return EncodedItem({}, [*flags, ItemFlag(_NO_SLOT_FLAG, reason, True)])

    if len(versions) < 2:
        return EncodedItem({}, flags)
    encodings = [version.encoding for version in versions.values()]
    differences = [
        find_differing_indices(encodings[0].sentence.forms, encoding.sentence.forms) for encoding in encodings[1:]
    ]
    if any(len(word_indices) != 1 or word_indices != differences[0] for word_indices in differences):
        return exclude_item("The sentences do not differ in exactly one word.")
    slot_index = differences[0][0]
    for encoding in encodings:
        if slot_index in encoding.unknown_word_indices or slot_index in encoding.alignment.unassigned_word_indices:
            return exclude_item("The model has no piece of its own for a compared word.")
    token_counts_by_form = {
        encoding.sentence.words[slot_index].form: len(encoding.alignment.positions_by_word[slot_index])
        for encoding in encodings
    }
    token_counts = set(token_counts_by_form.values())
    detail = ", ".join(_describe_token_count(form, count) for form, count in token_counts_by_form.items())
    if not encoder.is_causal and (token_counts != {1} or len({len(encoding.token_ids) for encoding in encodings}) > 1):
        return exclude_item(f"One mask holds one piece, but {detail}.")
    if len(token_counts) > 1:
        flags = [*flags, ItemFlag(_UNEQUAL_TOKENS_FLAG, f"{detail}.")]
    return EncodedItem(versions, flags, slot_index)


def resolve_stimulus_method(engine: Engine, stimuli: Stimuli, method: str | None) -> str:
    """Return `method`, or else the stimuli's or the model's default. Raise `InputError` if it is not applicable."""
    engine.require_lm_head()
    method = resolve_method(engine, method or stimuli.sheet.method, [SLOT_METHOD])
    if method == SLOT_METHOD and not stimuli.are_pairs:
        raise InputError("Comparing one word in its slot needs pairs of sentences. Choose another way of scoring.")
    return method


class FlaggedItem(NamedTuple):
    """One flag, with the item and suite that it applies to."""

    suite: Suite
    item: StimulusItem
    flag: ItemFlag


def build_flag_table(flagged_items: Sequence[FlaggedItem]) -> Table:
    """Return one row for each flag."""
    rows = [
        (item.name, suite.name, flag.kind, int(not flag.is_exclusion), flag.detail)
        for suite, item, flag in flagged_items
    ]
    return Table(("item", "group", "problem", "scored", "detail"), rows)


def summarize_flags(flagged_items: Sequence[FlaggedItem]) -> Iterator[str]:
    """Yield one line, with an example, for each kind of flag. Kinds that exclude items come first."""
    flagged_items_by_category: dict[tuple[bool, str], list[FlaggedItem]] = {}
    for flagged_item in flagged_items:
        flagged_items_by_category.setdefault((not flagged_item.flag.is_exclusion, flagged_item.flag.kind), []).append(
            flagged_item
        )
    for is_scored, flag_kind in sorted(flagged_items_by_category):
        category_items = flagged_items_by_category[is_scored, flag_kind]
        item_names = [name for _, name in dict.fromkeys((entry.suite, entry.item.name) for entry in category_items)]
        if len(item_names) == 1:
            items_text = f"item {item_names[0]}"
        else:
            items_text = (
                f"{len(item_names):,} items ({format_list(item_names, _MAX_DISPLAYED_ITEM_COUNT)}). In the first"
            )
        status = "scored all the same" if is_scored else "not scored"
        yield f"{flag_kind}, {status}: {items_text}: {category_items[0].flag.detail}"


@dataclass(frozen=True)
class StimulusCheckRequest(Options):
    """Requests a check of `stimuli` against the model's tokenizer, for scoring by `method`."""

    stimuli: Annotated[Stimuli, StimuliInput()]
    _: KW_ONLY
    method: Annotated[str | None, ITEM_SCORING_METHOD_OPTION] = None


@dataclass(frozen=True, eq=False)
class StimulusCheckResult(Result[StimulusCheckRequest]):
    """All flags of the stimuli, with those that exclude an item first."""

    flagged_items: list[FlaggedItem]

    @property
    def method_description(self) -> str:
        return "The stimuli were checked against the model's tokenizer."

    def build_table(self) -> Table:
        return build_flag_table(self.flagged_items)


def run(engine: Engine, request: StimulusCheckRequest, progress: Progress = NULL_PROGRESS) -> StimulusCheckResult:
    """Collect the design and tokenization flags of every item, without a forward pass."""
    stimuli = request.stimuli
    flagged_items = []
    method = resolve_stimulus_method(engine, stimuli, request.method)
    suite_items = ((suite, item) for suite in stimuli.suites for item in suite.items)
    for checked_count, (suite, item) in enumerate(suite_items):
        if checked_count % _PROGRESS_INTERVAL == 0:
            progress.report_fraction(checked_count / stimuli.item_count)
        flags = encode_item(engine.tokenizer, item.versions, method, stimuli.sheet.spaces_all_regions).flags
        flagged_items += [FlaggedItem(suite, item, flag) for flag in (*item.flags, *flags)]
    flagged_items.sort(key=lambda flagged_item: not flagged_item.flag.is_exclusion)
    return StimulusCheckResult(Provenance.from_request(engine, request), stimuli.warnings, flagged_items)
