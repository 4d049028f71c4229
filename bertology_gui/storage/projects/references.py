"""Resolution of the paths of the corpus and data files that a project refers to."""

from collections.abc import Mapping
from pathlib import Path

from bertology_gui.storage.projects.project_file import Project, is_network_path
from bertology_gui.storage.view_state import FILE_ROLES

# The key, among a view's settings, of the file that the view has open in each role.
SETTING_KEY_BY_FILE_ROLE = {role: f"file {role}" for role in FILE_ROLES}


def resolve_reference(reference: str, project_path: Path | None) -> Path:
    """Resolve a stored path against the project's directory."""
    if project_path and not is_network_path(reference):
        return project_path.parent / reference
    return Path(reference)


def resolve_view_files(settings: Mapping[str, str], project_path: Path | None) -> dict[str, Path]:
    """Return the paths in one view's `settings`, by file role."""
    return {
        role: resolve_reference(settings[key], project_path)
        for role, key in SETTING_KEY_BY_FILE_ROLE.items()
        if key in settings
    }


def list_existing_references(project: Project, project_path: Path | None) -> list[Path]:
    """Return the referenced paths that exist.

    A network path is omitted without being accessed, unless the project is on the same network share.
    """
    paths = [resolve_reference(reference, project_path) for reference in project.corpus_references]
    for settings in project.settings_by_view.values():
        paths += resolve_view_files(settings, project_path).values()
    project_anchor = project_path.anchor if project_path else None
    accessible_paths = (path for path in paths if not is_network_path(str(path)) or path.anchor == project_anchor)
    return [path for path in dict.fromkeys(accessible_paths) if path.exists()]
