"""The list of analyses. Each is a package whose `spec` module has `SPECS`, and whose `view` module has `VIEWS`."""

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from bertology_gui.framework.spec import AnySpec

# In the order of the window's tabs and views, and of the commands in --help.
ANALYSIS_PACKAGES = (
    "overview",
    "prediction",
    "surprisal",
    "attention",
    "heads",
    "probing",
    "parsing",
    "attribution",
    "input_reduction",
    "minimal_pairs",
    "experiment",
    "interventions",
    "reading",
    "nli_heuristics",
    "perturbation",
    "context_ablation",
    "generation",
    "competence",
    "static_embeddings",
    "embedding_maps",
    "concordance",
    "entity_typing",
)


def _collect_exports(module_name: str, attribute_name: str) -> tuple[Any, ...]:
    """Return the items of `attribute_name` in the module `module_name` of every package that has such a module."""
    exports = []
    for package in ANALYSIS_PACKAGES:
        qualified_name = f"{__package__}.{package}.{module_name}"
        if find_spec(qualified_name):
            exports += getattr(import_module(qualified_name), attribute_name)
    return tuple(exports)


@cache
def list_specs() -> tuple[AnySpec, ...]:
    return _collect_exports("spec", "SPECS")


@cache
def list_view_types() -> tuple[Any, ...]:
    """Return every subclass of `AnalysisView` that the window shows. This imports Qt."""
    return _collect_exports("view", "VIEWS")
