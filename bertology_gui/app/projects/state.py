"""Collects the part of a project that the window holds for a save, and restores it."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from bertology_gui.analyses.perturbation.config import PerturbationConfig
from bertology_gui.app.projects.data_sources import DataIdentity
from bertology_gui.app.projects.saved_runs import SavedRuns
from bertology_gui.app.projects.view_states import ViewStateController
from bertology_gui.app.sentence_bar.bar import SentenceBar
from bertology_gui.app.view_tabs import ViewTabs
from bertology_gui.formats.corpora.corpus_files import CORPUS_IMPORTER
from bertology_gui.formats.corpus import parse_pasted_corpus
from bertology_gui.formats.stimuli.builtin_sets import build_builtin_sheet, find_builtin_name, get_builtin_titles
from bertology_gui.formats.stimuli.sheets import Sheet
from bertology_gui.framework.options import get_stored_key
from bertology_gui.storage.projects import project_file
from bertology_gui.storage.projects.project_file import (
    BlobStore,
    Project,
    SavedFigure,
    format_path_reference,
    format_plans,
    parse_plan,
)
from bertology_gui.storage.projects.references import (
    SETTING_KEY_BY_FILE_ROLE,
    list_existing_references,
    resolve_reference,
    resolve_view_files,
)
from bertology_gui.widgets.context import AppContext
from bertology_gui.widgets.state.sentence_entries import entry_from_view_state, entry_to_view_state
from bertology_gui.widgets.views.analysis_view import AnyView
lazy from bertology_gui.storage.projects.serialization import serialize_sheet


def _build_view_key(view: AnyView | type[AnyView]) -> str:
    """Return the key under which a project stores the settings of `view`."""
    return f"{get_stored_key(view.tab_title)}: {view.get_name().key}"


def _build_plan_key(view: AnyView, role: str) -> str:
    return f"{_build_view_key(view)}, {role}"


class ProjectState:
    """Converts between a stored project and the window's corpus, stimuli, sentences, settings and runs."""

    def __init__(
        self, context: AppContext, tabs: ViewTabs, view_states: ViewStateController, sentence_bar: SentenceBar
    ) -> None:
        self._context = context
        self._tabs = tabs
        self._view_states = view_states
        self._sentence_bar = sentence_bar
        self.saved_runs = SavedRuns(context, view_states.sources)
        self._reset_state(BlobStore(), "")
        context.corpus.changed.connect(self._sync_with_corpus)

    def _reset_state(self, blobs: BlobStore, pasted_blob_name: str) -> None:
        self.blobs = blobs
        self._pasted_blob_name = pasted_blob_name
        self._stored_sheet: Sheet | None = None
        self._sheet_blob_name = ""
        self._corpus_paths: list[Path] = []
        # Files that are missing or declined, by view key and role. A save keeps the references to them.
        self._unopened_files: dict[str, dict[str, Path]] = {}
        self._unknown_settings: dict[str, dict[str, str]] = {}

    def _sync_with_corpus(self) -> None:
        corpus_state = self._context.corpus
        if corpus := corpus_state.corpus:
            self._corpus_paths = list(corpus.paths)
            self._pasted_blob_name = self.blobs.add_document(corpus.pasted_text) if corpus.pasted_text else ""
        elif not (corpus_state.loading_name or corpus_state.error_message):
            self._corpus_paths = []
            self._pasted_blob_name = ""

    def take_snapshot(self, include_sentences: bool) -> object:
        """Return a value that changes with typed text and finished runs, and not with a mere choice of option."""
        texts = {
            _build_view_key(view): settings.get_multiline_values()
            for view, settings in self._view_states.settings_by_view.items()
        }
        nonempty_texts = {key: text for key, text in texts.items() if text}
        sentences = set()
        if include_sentences:
            sentences = {
                (sentence_entry["text"], sentence_entry.get("second"), sentence_entry.get("gold"))
                for sentence_entry in self._sentence_bar.project_entries
            }
        rules = self._context.selection.get_shared_options(PerturbationConfig).rules
        return nonempty_texts, rules, sentences, self.get_user_texts(), self.saved_runs.list_keys()

    def get_user_texts(self) -> dict[str, object]:
        """Return the typed or pasted text that only a project would keep, by its location in the window."""
        texts: dict[str, object] = {
            f"{view.tab_title}: {view.get_name()}": settings.get_user_texts()
            for view, settings in self._view_states.settings_by_view.items()
        }
        texts["Paste CoNLL-U"] = self._pasted_blob_name
        return {location: text for location, text in texts.items() if text}

    def _store_sheet(self, sheet: Sheet) -> str:
        """Return the name of the blob that holds `sheet`."""
        if sheet is not self._stored_sheet:
            self._sheet_blob_name = self.blobs.add_document(serialize_sheet(sheet))
            self._stored_sheet = sheet
        return self._sheet_blob_name

    def attach_identity(self, record: SavedFigure, identity: DataIdentity) -> SavedFigure:
        """Return a copy of `record` with the stimuli, checksums and import plans of `identity`."""
        stimuli = self._store_sheet(identity.sheet) if identity.sheet else ""
        return replace(
            record, stimuli_blob=stimuli, checksums=identity.checksums, import_plans=format_plans(identity.plans)
        )

    def list_open_paths(self) -> list[Path]:
        corpus = self._context.corpus.corpus
        view_paths = [path for view in self._view_states.settings_by_view for path in view.files.values()]
        return [*corpus.paths, *view_paths] if corpus else view_paths

    def collect_content(self, content: Project, project_path: Path | None) -> Project:
        """Return `content` with the window's state added, and with file references relative to `project_path`."""
        context = self._context
        settings = {}
        plans = {"corpus": context.import_plans.get_plan(CORPUS_IMPORTER, self._corpus_paths)}
        for view, view_settings in self._view_states.settings_by_view.items():
            view_key = _build_view_key(view)
            files = view.files or self._unopened_files.get(view_key, {})
            if view.importer:
                for role, file_path in files.items():
                    plans[_build_plan_key(view, role)] = context.import_plans.get_plan(view.importer, [file_path])
            references = {
                SETTING_KEY_BY_FILE_ROLE[role]: format_path_reference(file_path, project_path)
                for role, file_path in files.items()
            }
            settings[view_key] = (
                self._unknown_settings.get(view_key, {}) | view_settings.get_changed_values() | references
            )
        return replace(
            content,
            view_state=self._view_states.capture_state(),
            settings_by_view={key: values for key, values in (content.settings_by_view | settings).items() if values},
            sentence_history=[*map(entry_to_view_state, self._sentence_bar.project_entries)],
            corpus_references=[format_path_reference(file_path, project_path) for file_path in self._corpus_paths],
            stimuli_blob=self._store_sheet(context.stimuli.sheet),
            pasted_corpus_blob=self._pasted_blob_name,
            import_plans=format_plans(plans),
            run_blobs=[*map(self.blobs.add_document, self.saved_runs.collect_documents())],
        )

    def restore_content(
        self, content: Project, blobs: BlobStore, project_path: Path | None, declined_paths: list[Path]
    ) -> list[str]:
        """Apply `content` to the window, and return warnings. `declined_paths` stay in the project, unread."""
        context = self._context
        while context.corpus.corpus or context.corpus.loading_name or context.corpus.error_message:
            context.corpus.close_corpus()
        self._reset_state(blobs, content.pasted_corpus_blob)
        if content.stimuli_blob:
            sheet = project_file.load_sheet(blobs, content.stimuli_blob)
        else:
            sheet = build_builtin_sheet(next(iter(get_builtin_titles())))
        context.stimuli.mark_saved(context.stimuli.sheet)
        context.stimuli.replace_sheet(sheet)
        context.stimuli.mark_saved(sheet if find_builtin_name(sheet) else None)
        context.selection.set_shared_options(PerturbationConfig())
        warnings = self._restore_settings(content)
        for warning in self._view_states.apply_state(content.view_state, should_open_files=False):
            # The view state repeats the visible view's settings.
            if not any(earlier_warning.endswith(warning) for earlier_warning in warnings):
                warnings.append(warning)
        self.saved_runs.set_documents([blobs.load_document(name) for name in content.run_blobs])
        warnings += self._restore_files(content, project_path, declined_paths)
        self._sentence_bar.project_entries = [*map(entry_from_view_state, content.sentence_history)]
        return warnings

    def _restore_settings(self, content: Project) -> list[str]:
        """Return a warning for each setting that cannot be applied. Such settings are kept for the next save."""
        view_classes_by_key = {_build_view_key(view_class): view_class for view_class in self._tabs.view_classes}
        warnings = []
        for key in content.settings_by_view:
            if key in view_classes_by_key:
                self._tabs.get_view(view_classes_by_key[key])
            else:
                warnings.append(f"There is no view “{key}”, so its settings are not used.")
        for view, view_settings in self._view_states.settings_by_view.items():
            stored_settings = content.settings_by_view.get(_build_view_key(view), {})
            file_keys = SETTING_KEY_BY_FILE_ROLE.values() if view.accepts_files else ()
            settings = {name: value for name, value in stored_settings.items() if name not in file_keys}
            view_warnings = view_settings.apply_settings(settings) + view_settings.list_choice_errors(
                allow_removed_options=True
            )
            warnings += [f"{_build_view_key(view)}. {warning}" for warning in view_warnings]
            self._unknown_settings[_build_view_key(view)] = view_settings.find_unrecognized_settings(settings)
        return warnings

    def _restore_files(self, content: Project, project_path: Path | None, declined_paths: list[Path]) -> list[str]:
        context = self._context
        existing_paths = list_existing_references(content, project_path)
        warnings = []

        def check_readable(file_path: Path) -> bool:
            if file_path in declined_paths:
                warnings.append(f"{file_path.name} was not opened, as you chose. The project still refers to it.")
            elif file_path not in existing_paths:
                warnings.append(f"{file_path.name} is not at {file_path.parent}, so it was not opened.")
            return file_path in existing_paths and file_path not in declined_paths

        for view in self._view_states.settings_by_view:
            if not view.accepts_files:
                continue
            files = resolve_view_files(content.settings_by_view.get(_build_view_key(view), {}), project_path)
            for role, file_path in files.items():
                view.set_plan(file_path, parse_plan(content.import_plans, _build_plan_key(view, role)))
            unopened_files = {role: path for role, path in files.items() if not check_readable(path)}
            self._unopened_files[_build_view_key(view)] = unopened_files
            view.open_files({role: path for role, path in files.items() if role not in unopened_files})
        corpus_paths = [resolve_reference(reference, project_path) for reference in content.corpus_references]
        context.import_plans.set_plan(CORPUS_IMPORTER, corpus_paths, parse_plan(content.import_plans, "corpus"))
        restore_gold_tree = partial(self._view_states.sources.restore_gold_tree, content.view_state)
        if corpus_paths and all(map(check_readable, corpus_paths)):
            context.corpus.open_paths(corpus_paths, restore_gold_tree)
        elif content.pasted_corpus_blob:
            context.corpus.load_corpus(
                "the pasted text",
                partial(parse_pasted_corpus, self.blobs.load_document(content.pasted_corpus_blob)),
                restore_gold_tree,
            )
        self._corpus_paths = corpus_paths
        return warnings
