"""The job that writes a file on the worker thread."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from bertology_gui.formats.files import validate_suffix
from bertology_gui.formats.tables.output import TABLE_SUFFIXES, Cell, Rows, Table, save_table
from bertology_gui.progress import JobCancelled
from bertology_gui.widgets.jobs.task import BackgroundTask
from bertology_gui.widgets.state.session import Priority, Session


class SaveJob(BackgroundTask[object]):
    """Writes one file. Stop cancels it and leaves any existing file intact; closing the window lets it finish."""

    has_determinate_progress = False

    def __init__(self, session: Session, path: Path, on_change: Callable[[SaveJob], None]) -> None:
        super().__init__(session, lambda: on_change(self))
        self.path = path
        self.title = f"Saving {path.name}"

    def start_writing(self, write_file: Callable[[Path], object]) -> None:
        self.is_running = True
        self._session.submit_job(self, lambda _: write_file(self.path), self._handle_event, Priority.IMMEDIATE)

    def start_table(self, build_table: Callable[[], Table]) -> None:
        def write_table_file(path: Path) -> None:
            validate_suffix(path, TABLE_SUFFIXES)
            table = build_table()
            save_table(Table(table.columns, lambda: self._iterate_with_progress(table.rows)), path)

        self.start_writing(write_table_file)

    def _iterate_with_progress(self, rows: Rows) -> Iterator[Sequence[Cell]]:
        """Yield `rows`, show their count in `title`, and raise `JobCancelled` once the job is stopped."""
        for row_count, row in enumerate(rows, 1):
            if not self.is_running:
                raise JobCancelled
            if row_count % 10_000 == 0:
                self.title = f"Saving {self.path.name}: {row_count:,} rows"
            yield row
