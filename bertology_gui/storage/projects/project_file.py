"""Project files: a zip archive of JSON documents with the user's sentences, stimuli, notes and figures."""

import hashlib
import json
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock

from bertology_gui.errors import InputError
from bertology_gui.formats.files import atomic_write
from bertology_gui.formats.importing.plan import DEFAULT_PLAN, ImportPlan
from bertology_gui.formats.paths import get_data_directory
from bertology_gui.formats.stimuli.sheets import Sheet
from bertology_gui.storage.projects.serialization import deserialize_plan, deserialize_sheet, serialize_plan
from bertology_gui.storage.view_state import ViewState, validate_view_state
lazy from bertology_gui.formats.schema import FormatHeader
lazy from bertology_gui.storage.projects.schema import StoredFigure, StoredProject

PROJECT_SUFFIX = ".bertology"
FORMAT_VERSION = 2
MAX_PROJECT_BYTES = 1_000_000_000
PROJECT_MANIFEST_NAME = "project.json"
# On Windows, a lock file that cannot be created is indistinguishable from one that is held.
_LOCK_TIMEOUT_SECONDS = 3


class ChangedOnDiskError(InputError):
    """The project file has been modified since it was opened."""


@dataclass
class SavedFigure:
    """A figure saved in a project, with what is needed to draw it again and to return to its view.

    `drawings_blob`, `table_blob` and `stimuli_blob` are blob names. `table_blob` is empty if the table was too large,
    and `stimuli_blob` if the figure used no stimuli. `checksums` and `import_plans` describe its corpus and data files,
    by their keys in `view_state`. Figures of format 1 have no stimuli, checksums or import plans.
    """

    title: str
    caption: str
    methods: str
    command: str
    view_state: ViewState
    drawings_blob: str
    table_blob: str
    is_pinned: bool = True
    is_panel: bool = True
    stimuli_blob: str = ""
    checksums: dict[str, str] = field(default_factory=dict)
    import_plans: dict[str, str] = field(default_factory=dict)


@dataclass
class Project:
    """The content of a project's manifest. Large documents are in a BlobStore, and fields ending in `_blob` name them.

    `lesson_notes` is keyed by lesson and then by step, and `lesson_position` has the open lesson and step.
    `corpus_references` are paths, and `pasted_corpus_blob` holds a corpus that has no file. `import_plans` has JSON
    text for the corpus, and for the views' files by view and role.
    """

    view_state: ViewState = field(default_factory=dict)
    settings_by_view: dict[str, dict[str, str]] = field(default_factory=dict)
    sentence_history: list[ViewState] = field(default_factory=list)
    corpus_references: list[str] = field(default_factory=list)
    stimuli_blob: str = ""
    notes: str = ""
    lesson_notes: dict[str, dict[str, str]] = field(default_factory=dict)
    lesson_position: list[str] = field(default_factory=list)
    figures: list[SavedFigure] = field(default_factory=list)
    board_column_count: int = 2
    pasted_corpus_blob: str = ""
    run_blobs: list[str] = field(default_factory=list)
    import_plans: dict[str, str] = field(default_factory=dict)

    @property
    def blob_names(self) -> list[str]:
        """The distinct names of the blobs that the project refers to."""
        blob_names = [self.stimuli_blob, self.pasted_corpus_blob, *self.run_blobs]
        for figure in self.figures:
            blob_names += [figure.drawings_blob, figure.table_blob, figure.stimuli_blob]
        return list(dict.fromkeys(filter(None, blob_names)))


class BlobStore(dict[str, bytes]):
    """Compressed JSON documents, named by the hash of their content so that each is written only once."""

    def add_document(self, document: object) -> str:
        """Store `document` and return the name of its blob."""
        blob = zlib.compress(json.dumps(document, separators=(",", ":")).encode(), 3)
        blob_name = _compute_blob_name(blob)
        self[blob_name] = blob
        return blob_name

    def load_document(self, blob_name: str) -> Any:
        """Decompress and parse the blob `blob_name`."""
        return json.loads(zlib.decompressobj().decompress(self[blob_name], MAX_PROJECT_BYTES // 2))


def _compute_blob_name(blob: bytes) -> str:
    return f"{hashlib.sha256(blob).hexdigest()[:32]}.json.z"


def format_plans(plans: Mapping[str, ImportPlan]) -> dict[str, str]:
    """Return the JSON text of each plan that has a non-default option."""
    return {key: serialize_plan(plan) for key, plan in plans.items() if plan != DEFAULT_PLAN}


def parse_plan(plan_texts: Mapping[str, str], key: str) -> ImportPlan:
    """Return the import plan stored under `key`, or the default plan if there is none."""
    return deserialize_plan(plan_texts[key]) if key in plan_texts else DEFAULT_PLAN


def load_sheet(blobs: BlobStore, blob_name: str) -> Sheet:
    """Return the table of stimuli in the blob `blob_name`."""
    return deserialize_sheet(blobs.load_document(blob_name))


def _serialize_figure(figure: SavedFigure) -> StoredFigure:
    return StoredFigure(
        title=figure.title,
        caption=figure.caption,
        methods=figure.methods,
        command=figure.command,
        scene=figure.view_state,
        drawings=figure.drawings_blob,
        table=figure.table_blob,
        is_pinned=figure.is_pinned,
        is_panel=figure.is_panel,
        stimuli=figure.stimuli_blob,
        checksums=figure.checksums,
        plans=figure.import_plans,
    )


def _deserialize_figure(stored_figure: StoredFigure) -> SavedFigure:
    return SavedFigure(
        title=stored_figure.title,
        caption=stored_figure.caption,
        methods=stored_figure.methods,
        command=stored_figure.command,
        view_state=stored_figure.scene,
        drawings_blob=stored_figure.drawings,
        table_blob=stored_figure.table,
        is_pinned=stored_figure.is_pinned,
        is_panel=stored_figure.is_panel,
        stimuli_blob=stored_figure.stimuli,
        checksums=stored_figure.checksums,
        import_plans=stored_figure.plans,
    )


def serialize_project(project: Project) -> bytes:
    """Return the content of the manifest file of `project`."""
    stored_project = StoredProject(
        format_version=FORMAT_VERSION,
        scene=project.view_state,
        settings=project.settings_by_view,
        sentences=project.sentence_history,
        corpus=project.corpus_references,
        stimuli=project.stimuli_blob,
        notes=project.notes,
        lesson_notes=project.lesson_notes,
        lesson=project.lesson_position,
        figures=[_serialize_figure(figure) for figure in project.figures],
        columns=project.board_column_count,
        pasted=project.pasted_corpus_blob,
        runs=project.run_blobs,
        plans=project.import_plans,
    )
    return json.dumps(stored_project.to_document(), indent=1).encode()


def _deserialize_project(content: bytes, source_name: str) -> Project:
    document = json.loads(content)
    if FormatHeader.from_document(document).format_version > FORMAT_VERSION:
        raise InputError(f"{source_name} was saved by a newer BERTology. Update this one to open it.")
    stored_project = StoredProject.from_document(document)
    return Project(
        view_state=stored_project.scene,
        settings_by_view=stored_project.settings,
        sentence_history=stored_project.sentences,
        corpus_references=stored_project.corpus,
        stimuli_blob=stored_project.stimuli,
        notes=stored_project.notes,
        lesson_notes=stored_project.lesson_notes,
        lesson_position=stored_project.lesson,
        figures=[_deserialize_figure(stored_figure) for stored_figure in stored_project.figures],
        board_column_count=stored_project.columns,
        pasted_corpus_blob=stored_project.pasted,
        run_blobs=stored_project.runs,
        import_plans=stored_project.plans,
    )


def _validate_project(project: Project, blobs: BlobStore) -> None:
    """Check the blobs' checksums, and parse the nested documents that are needed to restore the window."""
    for view_state in (
        project.view_state,
        *project.sentence_history,
        *(figure.view_state for figure in project.figures),
    ):
        validate_view_state(view_state)
    for blob_name, blob in blobs.items():
        if _compute_blob_name(blob) != blob_name:
            raise ValueError(f"{blob_name} does not match its checksum")
    for blob_name in {project.stimuli_blob, *(figure.stimuli_blob for figure in project.figures)} - {""}:
        load_sheet(blobs, blob_name)
    for plan_texts in (project.import_plans, *(figure.import_plans for figure in project.figures)):
        for plan_text in plan_texts.values():
            deserialize_plan(plan_text)
    # A run's keys are validated when it is restored, so that one damaged run does not block the project.
    for blob_name in project.run_blobs:
        if not isinstance(blobs.load_document(blob_name), dict):
            raise ValueError(f"the run {blob_name} is not a JSON object")
    if project.pasted_corpus_blob and not isinstance(blobs.load_document(project.pasted_corpus_blob), str):
        raise ValueError(f"the pasted corpus {project.pasted_corpus_blob} is not text")


def load_project(read_member: Callable[[str], bytes], source_name: str) -> tuple[Project, BlobStore]:
    """Load the manifest and its blobs through `read_member`. Raise InputError if any of them is damaged."""
    try:
        project = _deserialize_project(read_member(PROJECT_MANIFEST_NAME), source_name)
        blobs = BlobStore({blob_name: read_member(blob_name) for blob_name in project.blob_names})
        _validate_project(project, blobs)
    except InputError:
        raise
    except Exception as error:  # Damaged archives and documents raise almost any exception type.
        raise _build_damaged_error(source_name, error) from error
    return project, blobs


def _build_damaged_error(source_name: str, cause: Exception) -> InputError:
    return InputError(f"{source_name} is damaged, or is not a BERTology project ({cause}). It has been left as it is.")


def compute_file_checksum(path: Path) -> str:
    """Return the SHA-256 of the file at `path`, or "" if it cannot be read."""
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError:
        return ""


def read_project(path: Path) -> tuple[Project, BlobStore, str]:
    """Return the project at `path`, its blobs and the file's checksum."""
    try:
        with path.open("rb") as stream, zipfile.ZipFile(stream) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_PROJECT_BYTES:
                raise InputError(
                    f"{path.name} holds more than the {MAX_PROJECT_BYTES // 10**6:,} MB that a project may."
                )
            project, blobs = load_project(archive.read, path.name)
            stream.seek(0)
            return project, blobs, hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        raise _build_damaged_error(path.name, error) from error


@contextmanager
def _lock_saving() -> Iterator[None]:
    """Serialise saves across processes. If the data directory is not writable, only the checksum guards the file."""
    with ExitStack() as stack:
        with suppress(OSError):
            get_data_directory().mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(get_data_directory() / "saving.lock", _LOCK_TIMEOUT_SECONDS))
        yield


def write_project(
    path: Path, project: Project, blobs: Mapping[str, bytes], expected_checksum: str | None = None
) -> str:
    """Write the project atomically and return the new file's checksum.

    Raise ChangedOnDiskError if `expected_checksum` is given and an existing file at `path` has another checksum.
    """
    if sum(len(blobs[blob_name]) for blob_name in project.blob_names) > 0.9 * MAX_PROJECT_BYTES:
        raise InputError("The project is too large to save. Remove some figures from the board.")
    with _lock_saving(), atomic_write(path) as temporary_path:
        with temporary_path.open("wb") as stream:
            with zipfile.ZipFile(stream, "w") as archive:
                archive.writestr(PROJECT_MANIFEST_NAME, serialize_project(project), zipfile.ZIP_DEFLATED)
                for blob_name in project.blob_names:
                    archive.writestr(blob_name, blobs[blob_name])
            stream.flush()
            os.fsync(stream.fileno())
        if expected_checksum is not None and compute_file_checksum(path) not in (expected_checksum, ""):
            raise ChangedOnDiskError(f"{path.name} has been changed since you opened it, perhaps in another window.")
        return compute_file_checksum(temporary_path)


def format_path_reference(path: Path, project_path: Path | None) -> str:
    """Return `path` as a project stores it: relative if possible, so that the directory can be moved or shared."""
    if project_path is None or path.absolute().anchor != project_path.absolute().anchor:
        return path.absolute().as_posix()
    return Path(os.path.relpath(path, project_path.parent)).as_posix()


def is_network_path(reference: str) -> bool:
    """Return whether `reference` is a UNC path, for which any access on Windows connects to the server named."""
    return reference.replace("\\", "/").startswith(("//", "/??/"))
