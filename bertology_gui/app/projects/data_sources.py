"""Identifies the corpus, stimuli and files behind a view, and finds them again by name or by checksum."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from bertology_gui.app.projects.file_trust import confirm_reading, is_distributed_with
from bertology_gui.app.sentence_bar.bar import SentenceBar
from bertology_gui.formats.corpora import corpus_library
from bertology_gui.formats.corpus import Corpus, find_split_files
from bertology_gui.formats.importing.plan import DEFAULT_PLAN, ImportPlan
from bertology_gui.formats.packs.pack_library import list_verified_files
from bertology_gui.formats.stimuli.builtin_sets import build_builtin_sheet, find_builtin_name, get_builtin_titles
from bertology_gui.formats.stimuli.sheets import Sheet
from bertology_gui.framework.options import get_stored_key
from bertology_gui.storage import lessons
from bertology_gui.storage.view_state import FILE_ROLES, ViewState
from bertology_gui.widgets.context import AppContext
from bertology_gui.widgets.state.open_files import compute_checksum
from bertology_gui.widgets.views.analysis_view import AnyView

SOURCE_ROLES = ("corpus", "stimuli", *FILE_ROLES)
STIMULI_NOT_REPLACED_WARNING = "Your own stimuli are still open, in the place of this view's."
_NOT_FOUND_WARNING = (
    "This view was made with “{}”, which is not at hand. Open it yourself: until then it shows other data."
)


@dataclass(frozen=True)
class DataIdentity:
    """The content behind a view. `checksums["corpus"]` is empty if the view showed its built-in examples."""

    checksums: dict[str, str] = field(default_factory=dict)
    sheet: Sheet | None = None
    plans: dict[str, ImportPlan] = field(default_factory=dict)


def _get_sheet_name(sheet: Sheet) -> str:
    return sheet.paths[0].name if sheet.paths else sheet.title


def _get_corpus_name(corpus: Corpus) -> str:
    if not corpus.paths:
        return corpus.title
    corpus_entry = corpus_library.find_corpus_containing(corpus.paths[0])
    return corpus_entry.name if corpus_entry else corpus.paths[0].name


class DataSources:
    """Records which data a view shows, and reopens that data for a lesson or a pinned figure."""

    def __init__(self, context: AppContext, sentence_bar: SentenceBar) -> None:
        self._sentence_bar = sentence_bar
        self._context = context
        self._corpus: Corpus | None = None
        self._corpus_paths_by_checksum: dict[str, tuple[Path, ...]] = {}
        # Taken when the corpus is opened, and empty while none is.
        self.corpus_checksum = ""
        context.corpus.changed.connect(self._update_corpus_checksum)

    def _update_corpus_checksum(self) -> None:
        corpus = self._context.corpus.corpus
        if corpus is self._corpus:
            return
        self._corpus = corpus
        self.corpus_checksum = compute_checksum(corpus.paths, corpus.pasted_text) if corpus else ""
        if corpus and corpus.paths:
            self._corpus_paths_by_checksum[self.corpus_checksum] = corpus.paths

    @property
    def corpus_plan(self) -> ImportPlan:
        return self._corpus.plan if self._corpus else DEFAULT_PLAN

    def _uses_corpus(self, view: AnyView) -> bool:
        selection = self._context.selection
        has_corpus_gold = bool(self._corpus and selection.gold_sentence and not selection.pasted_gold_text)
        return view.uses_corpus or (view.uses_sentence and has_corpus_gold)

    def _get_sheet(self, view: AnyView) -> Sheet | None:
        return self._context.stimuli.sheet if get_stored_key(view.mode_name) in ("Stimuli", "Results") else None

    def capture_names(self, view: AnyView) -> ViewState:
        """Return the names of the view's data by role, in a form that is valid on another computer too."""
        view_state = {role: path.name for role, path in view.files.items()}
        if self._uses_corpus(view) and (corpus := self._corpus):
            view_state["corpus"] = _get_corpus_name(corpus)
        if sheet := self._get_sheet(view):
            view_state["stimuli"] = find_builtin_name(sheet) or _get_sheet_name(sheet)
        return view_state

    def capture_identity(self, view: AnyView) -> DataIdentity:
        checksums = view.files.get_checksums()
        plans = view.get_plans()
        if self._uses_corpus(view):
            checksums["corpus"] = self.corpus_checksum
            plans["corpus"] = self.corpus_plan
        return DataIdentity(checksums, self._get_sheet(view), plans)

    def _list_candidates(self, name: str, directory: Path | None) -> list[list[Path]]:
        """Return the files called `name` in `directory`, in packs and among the recent ones, with their companions."""
        name = Path(name.replace("\\", "/")).name
        path_groups = [[directory / name]] if directory else []
        path_groups += [[path] for path in list_verified_files("stimuli")]
        path_groups += self._context.recent_files.path_groups
        return [paths for paths in path_groups if paths[0].name == name and paths[0].is_file()]

    def find_by_checksum(
        self, view: AnyView, role: str, name: str, checksum: str, directory: Path | None
    ) -> list[Path]:
        """Return the file, or the files of a corpus, with `checksum`. The list is empty if there are none."""
        candidates = self._list_candidates(name, directory)
        if role == "corpus":
            corpus_entry = corpus_library.find_corpus(name)
            candidates.append(list(self._corpus_paths_by_checksum.get(checksum, ())))
            candidates.append(list(corpus_entry.paths) if corpus_entry and corpus_entry.is_installed else [])
            candidates += [find_split_files(paths[0]) for paths in candidates if paths]
        elif checksum in view.files.path_by_checksum:
            candidates.append([view.files.path_by_checksum[checksum]])
        return next((paths for paths in candidates if paths and compute_checksum(paths) == checksum), [])

    def _find_by_name(self, name: str, directory: Path | None) -> list[Path]:
        """Return at most one file. Ask before using one that did not come with the lesson or project."""
        for paths in self._list_candidates(name, directory)[:1]:
            is_trusted = directory == lessons.get_user_lesson_directory() or is_distributed_with(paths[0], directory)
            if is_trusted or confirm_reading(self._context.exporter.dialog_parent, "This view", paths[:1]):
                return paths[:1]
        return []

    def restore_gold_tree(self, view_state: ViewState, corpus: Corpus) -> None:
        """Restore the annotation of the view state's sentence, if it is in `corpus` and still in the sentence bar."""
        selection = self._context.selection
        sentence = selection.bar_sentence
        if not sentence or sentence.text != view_state.get("sentence") or selection.gold_sentence:
            return
        for gold in corpus.sentences:
            if gold.sentence.text == sentence.text and gold.sentence.surface_forms == sentence.surface_forms:
                word_index = int(view_state.get("word", 0)) - 1
                selection.set_gold_sentence(gold)
                self._sentence_bar.show_sentence(
                    gold.sentence, word_index if 0 <= word_index < len(gold.upos) else None
                )
                return

    def open_named_files(self, view: AnyView, view_state: ViewState, directory: Path | None) -> list[str]:
        """Open in `view` the files that `view_state` names. Return a warning for each that is not found."""
        names = {role: view_state[role] for role in FILE_ROLES if role in view_state and view.accepts_files}
        if names == {role: path.name for role, path in view.files.items()}:
            return []
        paths = {}
        for role, name in names.items():
            if matching_paths := self._find_by_name(name, directory):
                paths[role] = matching_paths[0]
        view.open_files(paths)
        return [_NOT_FOUND_WARNING.format(name) for role, name in names.items() if role not in paths]

    def open_named_corpus(self, view_state: ViewState, directory: Path | None) -> list[str]:
        """Open the corpus that `view_state` names, unless it is open. Return a warning if it is not found."""
        if not (name := view_state.get("corpus")):
            return []
        corpus = self._context.corpus.corpus
        corpus_entry = corpus_library.find_corpus(name)
        library_paths = corpus_entry.paths if corpus_entry and corpus_entry.is_installed else None
        if corpus and (corpus.paths == library_paths or name in (corpus.title, *(path.name for path in corpus.paths))):
            return []
        paths = library_paths or self._find_by_name(name, directory)
        if not paths:
            return [_NOT_FOUND_WARNING.format(name)]
        self._context.corpus_opener.open_paths(paths, partial(self.restore_gold_tree, view_state))
        return []

    def open_named_stimuli(self, view_state: ViewState, directory: Path | None) -> list[str]:
        """Open the stimuli that `view_state` names, unless they are open. Return a warning on failure."""
        stimuli = self._context.stimuli
        sheet = stimuli.sheet
        if (name := view_state.get("stimuli", "")) in ("", _get_sheet_name(sheet), find_builtin_name(sheet)):
            return []
        if name in get_builtin_titles():
            stimuli.replace_sheet(build_builtin_sheet(name))
            return [STIMULI_NOT_REPLACED_WARNING] if stimuli.sheet is sheet else []
        if not (paths := self._find_by_name(name, directory)):
            return [_NOT_FOUND_WARNING.format(name)]
        stimuli.open_paths(paths)
        return []
