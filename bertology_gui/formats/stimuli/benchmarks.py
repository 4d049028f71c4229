"""Readers for the published formats of BLiMP, CLAMS, SyntaxGym, Linzen et al. and Gulordava et al."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from bertology_gui.errors import InputError
from bertology_gui.formats.files import FileDecoder, split_lines
from bertology_gui.formats.stimuli.reference_accuracies import get_clams_phenomenon
from bertology_gui.formats.stimuli.sheets import MAX_COLUMNS, ColumnRole, Sheet, check_size
from bertology_gui.formats.tables.delimited_text import parse_delimited_rows
from bertology_gui.progress import Progress
from bertology_gui.text.segmentation import normalize_text

_PAIR_COLUMNS = [
    ("item", ColumnRole.ITEM),
    ("group", ColumnRole.GROUP),
    ("good", ColumnRole.GOOD),
    ("bad", ColumnRole.BAD),
]
_PHENOMENON_COLUMNS = [*_PAIR_COLUMNS, ("phenomenon", ColumnRole.PHENOMENON)]
_ATTRACTOR_COLUMNS = [*_PAIR_COLUMNS, ("attractors", ColumnRole.ATTRACTORS)]
_CLAMS_LINE = re.compile(r"(?i)\s*\"?(true|false)\"?[\t ,;]+\"?(.*?)\"?\s*")
_RUBLIMP_ROLES = {"source_sentence": ColumnRole.GOOD, "target_sentence": ColumnRole.BAD, "PID": ColumnRole.GROUP}
BenchmarkReader = Callable[[Sequence[Path], FileDecoder, Progress], Sheet]


def _read_lines(path: Path, decoder: FileDecoder) -> Iterator[tuple[int, str]]:
    """Return the line number and text of each non-blank line."""
    return (
        (line_number, line) for line_number, line in enumerate(split_lines(decoder.read_text(path)), 1) if line.strip()
    )


def _get_title(paths: Sequence[Path], benchmark: str) -> str:
    """Return the name of a single file, or `benchmark` for several files."""
    return paths[0].stem if len(paths) == 1 else benchmark


def _parse_json(text: str, location: str) -> Any:
    """Parse JSON. Raises InputError, prefixed with `location`, if it is invalid."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{location}: this is not valid JSON ({getattr(error, 'msg', 'nested too deeply')})."
        ) from error


def _to_text(value: Any) -> str:
    """Return a JSON string or integer as normalized text. Raises TypeError for any other value."""
    if not isinstance(value, str | int):
        raise TypeError
    return normalize_text(str(value))


def read_blimp(paths: Sequence[Path], decoder: FileDecoder, progress: Progress) -> Sheet:
    """Read BLiMP's JSON Lines files, each of which holds one paradigm."""

    def iter_rows() -> Iterator[tuple[str, ...]]:
        for path in paths:
            progress.yield_to_scheduler()
            for line_number, line in _read_lines(path, decoder):
                pair = _parse_json(line.lstrip("\ufeff"), f"{path.name}, line {line_number}")
                try:
                    # The paper counts the two paradigms of selection as argument structure.
                    term = _to_text(pair.get("linguistics_term", "")).replace("s-selection", "argument_structure")
                    fields = (
                        pair.get("pairID", ""),
                        pair.get("UID", path.stem),
                        pair["sentence_good"],
                        pair["sentence_bad"],
                    )
                    yield *map(_to_text, fields), term.replace("_", " ")
                except (AttributeError, KeyError, TypeError) as error:
                    raise InputError(
                        f"{path.name}, line {line_number}: it needs sentence_good and sentence_bad."
                    ) from error

    return Sheet.from_rows(_get_title(paths, "BLiMP"), _PHENOMENON_COLUMNS, iter_rows(), benchmark="blimp")


def _is_clams(prefix: str) -> bool:
    """Return whether the first lines of a file include a True line followed by a False line."""
    matches = [_CLAMS_LINE.fullmatch(line) for line in prefix.splitlines() if line.strip()][:10]
    labels = [match[1].lower() if match else None for match in matches]
    return ("true", "false") in pairwise(labels)


def read_clams(paths: Sequence[Path], decoder: FileDecoder, progress: Progress) -> Sheet:
    """Read CLAMS files, pairing each False line with the True line above it and adding the missing full stops."""
    has_languages = len({path.parent for path in paths}) > 1

    def iter_rows() -> Iterator[tuple[str, ...]]:
        for path in paths:
            progress.yield_to_scheduler()
            prefix = f"{path.parent.name.removesuffix('_evalset')}: " if has_languages else ""
            good_sentence = ""
            pair_count = 0
            is_paired = True
            for line_number, line in _read_lines(path, decoder):
                match = _CLAMS_LINE.fullmatch(line)
                is_true = bool(match and match[1].lower() == "true")
                is_in_order = is_paired if is_true else bool(good_sentence)
                if not match or not is_in_order:
                    raise InputError(
                        f"{path.name}, line {line_number}: each True line must be followed by a False line."
                    )
                sentence = normalize_text(match[2].partition("\t")[0])
                if sentence[-1:].isalnum():
                    sentence += "."
                if is_true:
                    good_sentence = sentence
                    is_paired = False
                else:
                    pair_count += 1
                    is_paired = True
                    yield (
                        str(pair_count),
                        prefix + path.stem,
                        good_sentence,
                        sentence,
                        prefix + get_clams_phenomenon(path.stem),
                    )
            if not is_paired:
                raise InputError(f"{path.name} ends with a True line that has no False line.")

    is_english = all(path.parent.name == "en_evalset" for path in paths)
    return Sheet.from_rows(
        _get_title(paths, "CLAMS"), _PHENOMENON_COLUMNS, iter_rows(), benchmark="clams" if is_english else ""
    )


def _build_pair(words: list[str], index_cell: str, good_form: str, bad_form: str) -> tuple[str, str]:
    """Return the good and the bad sentence, with each form substituted at the 0-based word index in `index_cell`.

    Raises ValueError if the cell is not a valid index.
    """
    words = [word for word in words if word != "<eos>"]
    if not index_cell.isdecimal() or len(index_cell) > 6 or int(index_cell) >= len(words):
        raise ValueError

    def substitute_form(form: str) -> str:
        word_index = int(index_cell)
        return normalize_text(" ".join([*words[:word_index], form, *words[word_index + 1 :]]))

    return substitute_form(good_form), substitute_form(bad_form)


def read_linzen(paths: Sequence[Path], decoder: FileDecoder, progress: Progress) -> Sheet:
    """Read .text files of sentences, each with the .gold file that gives the verb forms line by line."""

    def iter_rows() -> Iterator[tuple[str, ...]]:
        for path in paths:
            progress.yield_to_scheduler()
            texts, answers = (list(_read_lines(path.with_suffix(suffix), decoder)) for suffix in (".text", ".gold"))
            if len(texts) != len(answers):
                raise InputError(f"{path.stem}.text has {len(texts):,} lines, but its .gold file has {len(answers):,}.")
            for item_number, ((_, text), (line_number, answer)) in enumerate(zip(texts, answers, strict=True), 1):
                try:
                    index_cell, good_form, bad_form, attractor_count = answer.split()
                    if (
                        text.split()[int(index_cell)] != good_form
                    ):  # A few answers have a capital that the text has lost.
                        good_form = good_form.lower()
                        bad_form = bad_form.lower()
                    if text.split()[int(index_cell)] != good_form:
                        raise ValueError
                    yield (
                        str(item_number),
                        path.stem,
                        *_build_pair(text.split(), index_cell, good_form, bad_form),
                        attractor_count,
                    )
                except (ValueError, IndexError) as error:
                    raise InputError(
                        f"{path.stem}.gold, line {line_number}: it should give the verb's index in the sentence, "
                        "the verb, its wrong form and the number of attractors."
                    ) from error

    return Sheet.from_rows(
        _get_title(paths, "Linzen"), _ATTRACTOR_COLUMNS, iter_rows(), benchmark="linzen", method="slot"
    )


def read_gulordava(paths: Sequence[Path], decoder: FileDecoder, progress: Progress) -> Sheet:
    """Read .tab files, in which each item has one row for the correct form and one for the wrong form."""

    def iter_rows() -> Iterator[tuple[str, ...]]:
        for path in paths:
            progress.yield_to_scheduler()
            table = [
                row for row in parse_delimited_rows(decoder.read_text(path), path.name, has_sentences=True) if row[1]
            ]
            header = [cell.lower() for _, cells in table[:1] for cell in cells]
            pending_forms: dict[tuple[str, ...], dict[str, str]] = {}
            pair_count = 0
            prefix = f"{path.parent.name}: " if len(paths) > 1 else ""
            for line_number, cells in table[1:]:
                try:
                    row = dict(zip(header, cells, strict=True))
                    key = tuple(row[name] for name in ("pattern", "constr_id", "sent_id", "sent"))
                    forms = pending_forms.setdefault(key, {})
                    forms[row["class"]] = row["form"]
                    if len(forms) == 2:
                        del pending_forms[key]
                        pair_count += 1
                        pair = _build_pair(row["sent"].split(), row["len_prefix"], forms["correct"], forms["wrong"])
                        yield str(pair_count), prefix + row["type"].replace("generated", "nonce"), *pair, row["n_attr"]
                except (KeyError, ValueError) as error:
                    raise InputError(
                        f"{path.name}, line {line_number}: it is not a row of Gulordava et al.'s table."
                    ) from error
            if pending_forms:
                raise InputError(f"{path.name}: an item has only one of its two rows, correct and wrong.")

    title = f"Gulordava ({', '.join(path.resolve().parent.name for path in paths)})"
    return Sheet.from_rows(title, _ATTRACTOR_COLUMNS, iter_rows(), benchmark="gulordava", method="slot")


def read_syntaxgym(paths: Sequence[Path], decoder: FileDecoder, progress: Progress) -> Sheet:
    """Read SyntaxGym's JSON suites. Each suite becomes a group with a row for each item and condition."""
    rows: list[tuple[str, ...]] = []
    region_names_by_suite: dict[str, tuple[str, ...]] = {}
    for path in paths:
        progress.yield_to_scheduler()
        suite = _parse_json(decoder.read_text(path), path.name)
        try:
            suite_name = _to_text(suite["meta"].get("name") or path.stem)
            suite_name = path.stem if suite_name in region_names_by_suite else suite_name
            if (metric := suite["meta"].get("metric", "sum")) not in ("sum", ["sum"]):
                raise InputError(
                    f"{path.name} asks for the metric “{metric}”; only the sum over a region is supported."
                )
            titles_by_number = {
                int(region_number): _to_text(title) for region_number, title in suite["region_meta"].items()
            }
            check_size(len(rows), max(titles_by_number) + 4)
            region_names_by_suite[suite_name] = tuple(
                titles_by_number.get(region_number) or str(region_number)
                for region_number in range(1, max(titles_by_number) + 1)
            )
            formulas = "; ".join(
                _to_text(prediction if isinstance(prediction, str) else prediction["formula"])
                for prediction in suite["predictions"]
            )
            for item in suite["items"]:
                for condition in item["conditions"]:
                    regions = {
                        int(region["region_number"]): _to_text(region["content"]) for region in condition["regions"]
                    }
                    if len(regions) < len(condition["regions"]) or not regions.keys() <= titles_by_number.keys():
                        raise InputError(f"{path.name}, item {item['item_number']}: its regions are misnumbered.")
                    labels = _to_text(item["item_number"]), suite_name, _to_text(condition["condition_name"]), formulas
                    rows.append(
                        (
                            *labels,
                            *(regions.get(index + 1, "") for index in range(len(region_names_by_suite[suite_name]))),
                        )
                    )
        except (AttributeError, KeyError, TypeError, ValueError, OverflowError) as error:
            reason = "a field has the wrong kind of value"
            if isinstance(error, KeyError):
                reason = f"it lacks “{error.args[0]}”"
            raise InputError(f"{path.name} is not a SyntaxGym suite: {reason}.") from error
    region_count = min(max(map(len, region_names_by_suite.values())), MAX_COLUMNS)
    headings = (
        next(iter(region_names_by_suite.values()))
        if len(region_names_by_suite) == 1
        else [f"region {index + 1}" for index in range(region_count)]
    )
    columns = [("item", ColumnRole.ITEM), ("group", ColumnRole.GROUP), ("condition", ColumnRole.FACTOR)]
    columns += [*((heading, ColumnRole.REGION) for heading in headings), ("prediction", ColumnRole.PREDICTION)]
    padded_rows = ((*row[:3], *row[4:], *[""] * (region_count + 4 - len(row)), row[3]) for row in rows)
    region_names = region_names_by_suite if len(region_names_by_suite) > 1 else {}
    title = _get_title(paths, "SyntaxGym")
    return Sheet.from_rows(
        title, columns, padded_rows, benchmark="syntaxgym", region_names=region_names, spaces_all_regions=True
    )


def detect_published_format(path: Path, decoder: FileDecoder) -> tuple[BenchmarkReader, Path] | None:
    """Return the reader for a file in a published format, and the main file of its set; or None for other files."""
    suffix = path.suffix.lower()
    if suffix in (".text", ".eval", ".gold"):
        if path.with_suffix(".tab").exists():
            return read_gulordava, path.with_suffix(".tab")
        is_paired = suffix != ".text" or path.with_suffix(".gold").exists()
        return (read_linzen, path.with_suffix(".text")) if is_paired else None
    if suffix not in (".txt", ".tab", ".json", ".jsonl"):
        return None
    decoded_file = decoder.decode_file(path)
    prefix = decoded_file.text[:4000]
    reader = None
    if decoded_file.samples:
        # The table importer asks the user which encoding is meant.
        return None
    if suffix == ".txt" and _is_clams(prefix):
        reader = read_clams
    elif suffix == ".tab" and "len_prefix" in prefix.lower():
        reader = read_gulordava
    elif suffix == ".jsonl" and all(f'"{key}"' in prefix for key in ("sentence_good", "sentence_bad", "UID")):
        reader = read_blimp if '"phenomenon"' not in prefix else None
    elif suffix == ".json" and '"region_meta"' in decoded_file.text:
        reader = read_syntaxgym
    return (reader, path) if reader else None


def get_published_roles(headings: Sequence[str]) -> dict[int, ColumnRole]:
    """Return the roles, by column index, of a published table whose headings do not say which sentence is good."""
    if not _RUBLIMP_ROLES.keys() <= set(headings):
        return {}
    return {headings.index(heading): role for heading, role in _RUBLIMP_ROLES.items()}
