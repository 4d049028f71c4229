"""Builds the menu bar from the registered actions."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu, QMenuBar

from bertology_gui.widgets.registries import MenuAction, MenuGroup, SubmenuItem


def build_menus(menu_bar: QMenuBar, actions: Iterable[MenuAction]) -> None:
    """Add `actions` to `menu_bar`, group by group, with a separator between the groups of a menu."""
    actions_by_group: dict[MenuGroup, list[MenuAction]] = {group: [] for group in MenuGroup}
    for action in actions:
        actions_by_group[action.group].append(action)
    menus_by_title: dict[str, QMenu] = {}
    for group, group_actions in actions_by_group.items():
        if not group_actions:
            continue
        if group.menu_title in menus_by_title:
            menus_by_title[group.menu_title].addSeparator()
        else:
            menus_by_title[group.menu_title] = menu_bar.addMenu(group.menu_title)
        for action in group_actions:
            _add_action(menus_by_title[group.menu_title], action)


def _add_action(menu: QMenu, action: MenuAction) -> None:
    if action.list_items:
        qt_action = _add_submenu(menu, action.title, action.list_items)
    else:
        qt_action = _add_menu_item(menu, action.title, partial(_trigger_action, action))
    qt_action.setObjectName(action.id)
    qt_action.setShortcuts([QKeySequence(shortcut) for shortcut in action.shortcuts])
    menu.aboutToShow.connect(lambda: qt_action.setEnabled(action.is_enabled()))
    # A disabled QAction ignores its shortcut, even if the action has become available since the menu was open.
    menu.aboutToHide.connect(lambda: qt_action.setEnabled(True))


def _trigger_action(action: MenuAction) -> None:
    if action.callback and action.is_enabled():
        action.callback()


def _add_menu_item(menu: QMenu, title: str, callback: Callable[[], object]) -> QAction:
    qt_action = menu.addAction(title)
    qt_action.triggered.connect(lambda: callback())
    return qt_action


def _add_submenu(menu: QMenu, title: str, list_items: Callable[[], Sequence[SubmenuItem]]) -> QAction:
    submenu = menu.addMenu(title)
    exclusive_group = QActionGroup(submenu)

    def fill_submenu() -> None:
        submenu.clear()
        for item in list_items():
            qt_action = _add_menu_item(submenu, item.title, item.callback)
            if item.is_checked is not None:
                exclusive_group.addAction(qt_action)
                qt_action.setCheckable(True)
                qt_action.setChecked(item.is_checked)

    fill_submenu()
    menu.aboutToShow.connect(fill_submenu)
    return submenu.menuAction()
