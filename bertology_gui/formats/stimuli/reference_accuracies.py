"""Published accuracies on the benchmark sets, for people and for other models."""

from bertology_gui.resources import read_toml

_RESOURCE_NAME = "references.toml"


def get_clams_phenomenon(file_stem: str) -> str:
    """Return the construction that a CLAMS file tests. Animate and inanimate subjects count as one construction."""
    return read_toml(_RESOURCE_NAME)["clams"]["names"].get(
        file_stem.removesuffix("_anim").removesuffix("_inanim"), file_stem
    )


def get_reference_accuracies(benchmark: str, name: str) -> dict[str, float]:
    """Return the published accuracies on the group or phenomenon `name`, keyed by model or by human population."""
    references = read_toml(_RESOURCE_NAME).get(benchmark, {})
    return dict(zip(references.get("whose", ()), references.get("accuracy", {}).get(name, ()), strict=False))


def get_reference_credit(benchmark: str) -> str:
    """Return the citation for the benchmark's published accuracies, or an empty string."""
    return read_toml(_RESOURCE_NAME).get(benchmark, {}).get("credit", "")
