"""BibTeX for the methods, models and data that a text names."""

import re
from typing import Any

from bertology_gui.resources import read_toml


def build_bibtex(text: str) -> str:
    """Return the BibTeX entries of the works in citations.toml whose `named` pattern occurs in `text`."""
    works = read_toml("citations.toml")
    return "\n".join(_format_entry(key, work) for key, work in works.items() if re.search(work["named"], text))


def _format_entry(key: str, work: dict[str, Any]) -> str:
    if "journal" in work:
        entry_type = "article"
    elif "booktitle" in work:
        entry_type = "inproceedings"
    else:
        entry_type = "misc"
    fields = {name: value for name, value in work.items() if name != "named"}
    # The extra braces stop BibTeX from changing the title's capitalization.
    fields["title"] = f"{{{work['title']}}}"
    lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items())
    return f"@{entry_type}{{{key},\n{lines}}}\n"
