"""Options that several analyses share. Vary one with `dataclasses.replace`."""

from pathlib import Path

from bertology_gui.framework.options import Option
lazy from bertology_gui.probes.library import list_builtin_probes

MAX_SEED = 2**31 - 1


def declare_word_index(flag: str, help_text: str) -> Option:
    """Declare an index that counts from 0 in Python and from 1 on the command line."""
    return Option(flag, help_text, parse=lambda position: position - 1, format=lambda word_index: word_index + 1)


def _format_probes_path(path: Path) -> Path | None:
    """Return None for built-in probes, which a command finds by itself on any computer."""
    return None if path in list_builtin_probes() else path


FOCUS_POSITION = declare_word_index("--position", "predict word N, counted from 1, instead of a blank")
LAYER = Option("--layer", "default: the best on development data")
PROBES = Option("--probes", "your own, from probe --save", metavar="FILE", format=_format_probes_path)
USE_SAMPLE = Option("--quick", "use a sample of the corpus", key="Only a quick look at a sample", is_advanced=True)
SEED = Option("--seed", "of every random choice", key="Seed", bounds=(0, MAX_SEED), is_advanced=True)
SAMPLE_SIZE = Option(
    "--sample",
    "use at most this many examples of a file",
    key="Examples to use",
    bounds=(1, None),
    presets={None: "All"} | {count: f"{count:,} at random" for count in (100, 300, 1000, 3000)},
)
TESTED_PROBES = Option("--probes", "test these, and train nothing", metavar="FILE")
