"""Passes a file that is dropped, named on the command line or chosen from the recent files to its handler."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from bertology_gui.analyses.experiment.stimuli_view import StimuliView
from bertology_gui.app.view_tabs import ViewTabs
from bertology_gui.engine.worker import JobEvent
from bertology_gui.formats.corpora.corpus_library import CorpusEntry
from bertology_gui.formats.datasets.examples import EXAMPLE_SUFFIXES
from bertology_gui.formats.stimulus_files import TABLE_FILE_SUFFIXES, has_stimuli
from bertology_gui.widgets.context import AppContext
from bertology_gui.widgets.primitives import escape_menu_text
from bertology_gui.widgets.registries import FileHandler, MenuAction, MenuGroup, SubmenuItem
from bertology_gui.widgets.state.session import Priority
from bertology_gui.widgets.views.analysis_view import AnyView


def _can_view_open(view: AnyView | type[AnyView], path: Path) -> bool:
    return view.accepts_files and path.suffix.lower() in EXAMPLE_SUFFIXES


class FileRouter:
    """Dispatches files to the registered handlers, and itself handles data files: texts, stimuli and corpora."""

    def __init__(self, context: AppContext, tabs: ViewTabs) -> None:
        self._context = context
        self._tabs = tabs
        self.is_detecting_format = False
        context.file_handlers.add_records(
            FileHandler(
                "view_data", 60, lambda path: _can_view_open(tabs.current_view, path), self._open_in_current_view
            ),
            FileHandler("stimulus_table", 70, self._is_stimulus_table, self.open_stimuli),
            FileHandler("stimuli_or_corpus", 100, lambda _: True, self._detect_format),
        )
        context.actions.add_records(
            MenuAction("stimuli.open", "Open &Stimuli…", MenuGroup.OPEN, 20, self.open_stimuli, ["Ctrl+Shift+T"]),
            MenuAction(
                "recent.open",
                "Open &Recent",
                MenuGroup.OPEN,
                30,
                is_enabled=lambda: bool(context.recent_files.path_groups),
                list_items=self._list_recent_items,
            ),
        )

    def open_paths(self, paths: Sequence[Path]) -> None:
        """Open `paths` with the first handler that can open `paths[0]`."""
        handler = next(handler for handler in self._context.file_handlers if handler.can_open(paths[0]))
        handler.open_paths(paths)

    def open_stimuli(self, paths: Sequence[Path] = ()) -> None:
        """Show the Stimuli view and open `paths`, or a file dialog if there are none."""
        self._tabs.show_view_class(StimuliView)
        if paths:
            self._context.stimuli.open_paths(paths)
        else:
            self._context.stimuli.browse_files()

    def open_corpus_entry(self, corpus_entry: CorpusEntry) -> None:
        """Open an entry of the corpus library as a corpus, in the view that reads it, or else as stimuli."""
        if corpus_entry.is_annotated:
            self._context.corpus_opener.open_paths(corpus_entry.paths)
            return
        for view_class in self._tabs.view_classes:
            if corpus_entry.name in view_class.library_dataset_names:
                self.open_in_view(view_class, corpus_entry.paths[0])
                return
        self.open_stimuli([corpus_entry.directory])

    def find_view_classes(self, path: Path) -> list[type[AnyView]]:
        """Return the classes of the views that can open `path`."""
        return [view_class for view_class in self._tabs.view_classes if _can_view_open(view_class, path)]

    def open_in_view(self, view_class: type[AnyView], path: Path) -> None:
        self._tabs.show_view_class(view_class)
        self._tabs.current_view.open_file(path)

    def _open_in_current_view(self, paths: Sequence[Path]) -> None:
        self._tabs.current_view.open_file(paths[0])

    def _is_stimulus_table(self, path: Path) -> bool:
        return path.suffix.lower() in TABLE_FILE_SUFFIXES and self._tabs.current_view.tab_title == StimuliView.tab_title

    def _detect_format(self, paths: Sequence[Path]) -> None:
        """Inspect `paths[0]` on the worker thread, and then open `paths` as stimuli or as a corpus."""

        def handle_result(_: JobEvent, result: object) -> None:
            self.is_detecting_format = False
            # The result of a failed job is its exception, which the corpus reader then reports.
            if result is True:
                self.open_stimuli(paths)
            else:
                self._context.corpus_opener.open_paths(paths)

        self.is_detecting_format = True
        self._context.session.submit_job(self, lambda _: has_stimuli(paths[0]), handle_result, Priority.IMMEDIATE)

    def _list_recent_items(self) -> list[SubmenuItem]:
        menu_items = []
        for paths in self._context.recent_files.path_groups:
            title = f"{paths[0]} and {len(paths) - 1} more" if len(paths) > 1 else str(paths[0])
            menu_items.append(SubmenuItem(escape_menu_text(title), partial(self.open_paths, paths)))
        return menu_items
