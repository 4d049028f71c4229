"""The records for menu entries and file handlers, and the registry to which their owners add them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from PySide6.QtGui import QKeySequence

Shortcut = str | QKeySequence.StandardKey


class MenuGroup(Enum):
    """A run of menu entries between two separators. The menu bar follows the order of the members."""

    PROJECT = ("&File", "project")
    OPEN = ("&File", "open")
    EXPORT = ("&File", "export")
    LIBRARIES = ("&File", "libraries")
    QUIT = ("&File", "quit")
    SENTENCE = ("&Edit", "sentence")
    FIGURE = ("&Edit", "figure")
    TABS = ("&View", "tabs")
    PANES = ("&View", "panes")
    APPEARANCE = ("&View", "appearance")
    MANUAL = ("&Help", "manual")
    ABOUT = ("&Help", "about")

    @property
    def menu_title(self) -> str:
        return self.value[0]


@dataclass(frozen=True)
class SubmenuItem:
    """An entry of a submenu. Unless `is_checked` is None, it is one of a set of exclusive options."""

    title: str
    callback: Callable[[], object]
    is_checked: bool | None = None


@dataclass(frozen=True)
class MenuAction:
    """A menu entry with either a `callback`, or a submenu that `list_items` fills each time that it opens.

    `id` stays the same when `title` changes. The entries of a group appear in ascending `order`.
    """

    id: str
    title: str
    group: MenuGroup
    order: int
    callback: Callable[[], object] | None = None
    shortcuts: Sequence[Shortcut] = ()
    is_enabled: Callable[[], bool] = lambda: True
    list_items: Callable[[], Sequence[SubmenuItem]] | None = None


@dataclass(frozen=True)
class FileHandler:
    """A way to open files. Of the handlers that can open the first path, the one with the lowest `order` is used."""

    id: str
    order: int
    can_open: Callable[[Path], bool]
    open_paths: Callable[[Sequence[Path]], object]


class RecordRegistry[RecordType: (MenuAction, FileHandler)]:
    """Holds records with unique ids, and iterates over them in ascending `order`."""

    def __init__(self) -> None:
        self._records_by_id: dict[str, RecordType] = {}

    def add_records(self, *records: RecordType) -> None:
        for record in records:
            if record.id in self._records_by_id:
                raise ValueError(f"id must be unique in the registry; got {record.id!r} twice.")
            self._records_by_id[record.id] = record

    def __iter__(self) -> Iterator[RecordType]:
        return iter(sorted(self._records_by_id.values(), key=lambda record: record.order))
