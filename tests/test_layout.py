"""The rules of the package layout that import-linter cannot state."""

import re
from collections import Counter
from pathlib import Path

import grimp
import networkx
import pytest

import bertology_gui

_MAX_MODULE_COUNT = 25
_QT_MODULE_NAME = re.compile(r"(.+_)?(plot|view|pane|dialog|widget)")


@pytest.fixture(scope="module")
def import_graph():
    """Every import of the package, including lazy ones and those under TYPE_CHECKING."""
    graph = grimp.build_graph("bertology_gui", include_external_packages=True, cache_dir=None)
    # resources/ lies outside the package's directory, so grimp takes an import of it for one of the root package.
    for importer in list(graph.find_modules_that_directly_import("bertology_gui")):
        details = graph.get_import_details(importer=importer, imported="bertology_gui")
        if all("bertology_gui.resources" in detail["line_contents"] for detail in details):
            graph.remove_import(importer=importer, imported="bertology_gui")
    return graph


def test_no_modules_import_each_other(import_graph):
    graph = networkx.DiGraph(
        {name: import_graph.find_modules_directly_imported_by(name) for name in import_graph.modules}
    )
    assert graph.has_edge("bertology_gui.analyses.heads.spec", "bertology_gui.analyses.heads.plot"), "a lazy import"
    assert [component for component in networkx.strongly_connected_components(graph) if len(component) > 1] == []


def test_only_plots_and_views_of_analyses_import_qt(import_graph):
    importers = {
        name for package in ("PySide6", "pyqtgraph") for name in import_graph.find_modules_that_directly_import(package)
    }
    analysis_modules = {name for name in importers if name.startswith("bertology_gui.analyses.")}
    assert analysis_modules
    assert {name for name in analysis_modules if not _QT_MODULE_NAME.fullmatch(name.rpartition(".")[2])} == set()


def test_no_directory_has_too_many_modules():
    paths = Path(bertology_gui.__file__).parent.rglob("*.py")
    module_counts = Counter(path.parent for path in paths if path.name != "__init__.py")
    assert {
        directory: module_count for directory, module_count in module_counts.items() if module_count > _MAX_MODULE_COUNT
    } == {}
