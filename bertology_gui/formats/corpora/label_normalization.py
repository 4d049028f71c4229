"""Correcting placeholders, case variants and obsolete classes in the labels of a table of words."""

from collections import Counter
from dataclasses import replace

from bertology_gui.formats.corpora.treebank import EMPTY_FIELD, NO_LABEL, AnnotatedSentence, Treebank
from bertology_gui.text.formatting import format_list

_MISSING_LABELS = ("NA", "N/A", "n/a", "-", "–")
# In a large tag set, NA may be a tag, and so may both Vb and VB.
_MAX_NORMALIZED_LABELS = 16


def _find_label_corrections(label_counts: Counter[str]) -> dict[str, str]:
    """Return the replacements for one column's labels.

    Placeholders such as NA become no label, and spellings that differ in case become the most frequent one.
    """
    labels = [label for label, _ in label_counts.most_common() if label not in (EMPTY_FIELD, NO_LABEL)]
    if len({label.casefold() for label in labels}) > _MAX_NORMALIZED_LABELS:
        return {NO_LABEL: EMPTY_FIELD}
    # Beside “+”, a dash is a label.
    corrections = {
        label: EMPTY_FIELD for label in labels if label in _MISSING_LABELS and not (len(label) == 1 and "+" in labels)
    }
    labels = [label for label in labels if label not in corrections]
    has_single_label = len({label.casefold() for label in labels}) == 1
    canonical_spellings: dict[str, str] = {}
    for label in labels:
        if len(label) > 1 or has_single_label:
            corrections[label] = canonical_spellings.setdefault(label.casefold(), label)
    if not has_single_label:
        corrections[NO_LABEL] = EMPTY_FIELD
    return {label: new_label for label, new_label in corrections.items() if label != new_label}


def _replace_labels(sentence: AnnotatedSentence, column_name: str, corrections: dict[str, str]) -> AnnotatedSentence:
    labels = tuple(corrections.get(label, label) for label in sentence.columns[column_name])
    return replace(sentence, columns={**sentence.columns, column_name: labels})


def normalize_labels(treebank: Treebank, source: str) -> None:
    """Correct the placeholders and case variants in every label column in place, and add a warning that lists them."""
    counts_by_column: dict[str, Counter[str]] = {}
    for sentence in treebank.sentences:
        for name, values in sentence.columns.items():
            counts_by_column.setdefault(name, Counter()).update(values)
    for name, label_counts in counts_by_column.items():
        corrections = {
            label: new_label
            for label, new_label in _find_label_corrections(label_counts).items()
            if label in label_counts
        }
        descriptions = [
            f"“{label}” as " + ("no label" if new_label == EMPTY_FIELD else f"“{new_label}”")
            for label, new_label in corrections.items()
            if label != NO_LABEL
        ]
        if descriptions and not source.lower().endswith(".iob2"):
            treebank.warnings.append(
                f"In {source}, column {name.removeprefix('column:')}, we read {format_list(descriptions)}."
            )
        if corrections:
            treebank.sentences = [_replace_labels(sentence, name, corrections) for sentence in treebank.sentences]


def remove_other_entity_class(sentences: list[AnnotatedSentence]) -> list[AnnotatedSentence]:
    """Retag the class OTH of early Universal NER training files as outside, as its dev and test files do."""
    tags = {tag for sentence in sentences for tag in sentence.columns.get("ner", ())}
    if {tag[2:] for tag in tags} - {"O"} != {"", "PER", "LOC", "ORG", "OTH"}:
        return sentences
    corrections = {tag: "O" for tag in tags if tag[2:] == "OTH"}
    return [_replace_labels(sentence, "ner", corrections) for sentence in sentences]
