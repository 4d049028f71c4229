"""The menu bar is built from the registered actions."""

import pytest
from PySide6.QtWidgets import QMenuBar

from bertology_gui.app.menus import build_menus
from bertology_gui.widgets.registries import MenuAction, MenuGroup, RecordRegistry, SubmenuItem


@pytest.fixture
def build_first_menu(qtbot):
    """A function that builds a menu bar from actions, and returns its first menu."""
    menu_bar = QMenuBar()
    qtbot.addWidget(menu_bar)

    def build_menu(*actions):
        registry = RecordRegistry()
        registry.add_records(*actions)
        build_menus(menu_bar, registry)
        return menu_bar.actions()[0].menu()

    return build_menu


def test_entries_are_sorted_by_group_and_order_regardless_of_registration(build_first_menu):
    menu = build_first_menu(
        MenuAction("quit", "Quit", MenuGroup.QUIT, 10),
        MenuAction("save", "Save", MenuGroup.PROJECT, 20),
        MenuAction("new", "New", MenuGroup.PROJECT, 10),
    )
    assert [action.text() for action in menu.actions()] == ["New", "Save", "", "Quit"]


def test_duplicate_id_is_rejected(build_first_menu):
    action = MenuAction("quit", "Quit", MenuGroup.QUIT, 10)
    with pytest.raises(ValueError, match="'quit'"):
        build_first_menu(action, action)


def test_action_runs_only_while_enabled(build_first_menu):
    documents = []
    menu = build_first_menu(
        MenuAction("close", "Close", MenuGroup.PROJECT, 10, documents.pop, is_enabled=lambda: bool(documents))
    )
    [action] = menu.actions()
    menu.aboutToShow.emit()
    assert not action.isEnabled()
    menu.aboutToHide.emit()
    action.trigger()
    documents += ["a", "b"]
    action.trigger()
    assert documents == ["a"]


def test_submenu_is_repopulated_when_its_menu_opens(build_first_menu):
    items = []
    menu = build_first_menu(MenuAction("theme", "Theme", MenuGroup.PROJECT, 10, list_items=lambda: items))
    items += [SubmenuItem("Light", print, is_checked=False), SubmenuItem("Dark", print, is_checked=True)]
    menu.aboutToShow.emit()
    submenu = menu.actions()[0].menu()
    assert [(action.text(), action.isChecked()) for action in submenu.actions()] == [("Light", False), ("Dark", True)]
