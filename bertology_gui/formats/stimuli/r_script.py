"""A starter script that tests an experiment's by-item contrasts in R, from the exported long table."""

from collections.abc import Sequence
from string import Template

from bertology_gui.formats.stimuli.suites import Suite
from bertology_gui.formats.tables.output import NEEDS_ESCAPE_PATTERN
from bertology_gui.resources import get_resource_path

_ASCII_OPERATORS = str.maketrans("−×", "-x")


def _format_string(text: str) -> str:
    """Return an R string literal in ASCII, so that R reads it identically in every locale."""
    return f'"{"".join(map(_escape_character, text))}"'


def _escape_character(character: str) -> str:
    if character.isascii() and character.isprintable() and character not in '"\\':
        return character
    return f"\\U{{{ord(character):x}}}"


def _format_vector(texts: Sequence[str]) -> str:
    """Return an R character vector."""
    return f"c({', '.join(map(_format_string, texts))})"


def _format_weight(weight: float) -> str:
    return f"{weight:.17g}" if weight else "0"


def build_r_script(
    data_file: str,
    columns: Sequence[str],
    suite: Suite,
    factors: Sequence[str],
    region: str | None,
    contrasts: Sequence[tuple[str, Sequence[float]]],
    is_slot_only: bool,
) -> str:
    """Return the R source that analyses `region` of `suite`, or the whole sentence if `region` is None.

    `columns` are the table's, as names that R accepts; `factors` are those of them that make the suite's design.
    Each of `contrasts` is a name and one weight per condition. `is_slot_only` means that a sentence's total is the
    score of one word, so that regions without a score do not make it missing.
    """
    levels = [suite.list_factor_levels(factor_index) for factor_index in range(len(factors))]
    if not factors or not suite.is_crossed:
        factors = ["condition"]
        levels = [suite.conditions]
    coding_lines = (
        f"rows${name} <- coded(rows${name}, {_format_vector(factor_levels)})"
        for name, factor_levels in zip(factors, levels, strict=True)
    )
    terms = " * ".join(factors)
    return Template(get_resource_path("starter.R").read_text(encoding="utf-8")).substitute(
        file=_format_string(data_file),
        columns=_format_vector(columns),
        guard=_format_string(f"(?is)^'(?=(?:{NEEDS_ESCAPE_PATTERN.pattern})$)").replace("\\U{5c}", "\\\\"),
        group=_format_string(suite.name),
        region="NA" if region is None else _format_string(region),
        is_slot_only="TRUE" if is_slot_only else "FALSE",
        conditions=_format_vector(suite.conditions),
        contrast_names=",\n".join(f"  {_format_string(name.translate(_ASCII_OPERATORS))}" for name, _ in contrasts),
        contrast_weights=",\n".join(f"  c({', '.join(map(_format_weight, weights))})" for _, weights in contrasts),
        coding="\n".join(coding_lines),
        formula=f"surprisal ~ {terms} + (1 + {terms} | item)",
        factors=" + ".join(factors),
    )
