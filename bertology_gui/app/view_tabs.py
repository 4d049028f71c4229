"""The tabs, each with one view or with a switch between several."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QEvent, QObject, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QButtonGroup, QPushButton, QStackedWidget, QTabWidget, QWidget

from bertology_gui.framework.options import matches_name
from bertology_gui.widgets.context import AppContext
from bertology_gui.widgets.primitives import create_row
from bertology_gui.widgets.registries import MenuAction, MenuGroup
from bertology_gui.widgets.views.analysis_view import AnyView

_SWITCH_GAP_PX = 6


class ViewTabs(QTabWidget):
    """Shows the views in tabs. Each tab remembers its mode, and each mode its scope.

    A view is built at its first use, since building them all would double the launch time.
    """

    view_changed = Signal()
    view_built = Signal(object)

    def __init__(self, view_classes: Sequence[type[AnyView]], context: AppContext) -> None:
        super().__init__()
        self.view_classes = view_classes
        self._context = context
        self.views_by_class: dict[type[AnyView], AnyView] = {}
        tab_titles = dict.fromkeys(view_class.tab_title for view_class in view_classes)
        self._view_classes_by_tab = [
            [view_class for view_class in view_classes if view_class.tab_title == title] for title in tab_titles
        ]
        self._selected_classes_by_tab = [tab_classes[0] for tab_classes in self._view_classes_by_tab]
        self._selected_classes_by_mode = {
            (view_class.tab_title, view_class.mode_name): view_class for view_class in reversed(view_classes)
        }
        self._stacks_by_title = {
            tab_classes[0].tab_title: QStackedWidget() for tab_classes in self._view_classes_by_tab
        }
        for title, stack in self._stacks_by_title.items():
            self.addTab(stack, title)
        self.buttons_by_mode: dict[str, QPushButton] = {}
        for tab_classes in self._view_classes_by_tab:
            if len(tab_classes) > 1:
                self.buttons_by_mode |= {
                    view_class.mode_name: QPushButton(view_class.mode_name) for view_class in tab_classes
                }
        group = QButtonGroup(self)
        self._mode_switch = QWidget(self)
        for mode, button in self.buttons_by_mode.items():
            button.setObjectName("mode")
            button.setCheckable(True)
            button.clicked.connect(lambda _=False, mode=mode: self.show_mode(mode))
            group.addButton(button)
        layout = create_row(None, *self.buttons_by_mode.values())
        self._mode_switch.setLayout(layout)
        layout.setContentsMargins(0, 0, 10, 3)
        layout.setSpacing(4)
        self._mode_switch.installEventFilter(self)
        self.currentChanged.connect(self._show_current_view)
        self._show_current_view()
        context.view_requested.connect(self.show_view_by_name)
        self._register_actions()

    def _register_actions(self) -> None:
        actions = self._context.actions
        for index, title in enumerate(self._stacks_by_title):
            callback = partial(self.show_tab, index)
            actions.add_records(
                MenuAction(f"tab.{index + 1}", title, MenuGroup.TABS, index, callback, [f"Ctrl+{index + 1}"])
            )
        actions.add_records(
            MenuAction("view.next", "&Next View of This Tab", MenuGroup.TABS, 100, self.show_next_mode, ["Ctrl+K"])
        )

    def build_all_views(self) -> list[AnyView]:
        """Return every view, building those that do not exist yet."""
        return [self.get_view(view_class) for view_class in self.view_classes]

    def show_tab(self, index: int) -> None:
        """Switch to the tab at `index`, counted from 0, and give its first figure the keyboard focus."""
        self.setCurrentIndex(index)
        if panels := self.current_view.panels:
            panels[0].figure_view.setFocus()

    def get_view(self, view_class: type[AnyView]) -> AnyView:
        """Return the instance of `view_class`, building it if necessary."""
        if view_class not in self.views_by_class:
            view = view_class(self._context)
            self.views_by_class[view_class] = view
            siblings = [
                other_class
                for other_class in self.view_classes
                if (other_class.tab_title, other_class.mode_name) == (view_class.tab_title, view_class.mode_name)
            ]
            if len(siblings) > 1:
                view.controls.add_scope_buttons(
                    {sibling.scope_name: partial(self.show_view_class, sibling) for sibling in siblings},
                    view_class.scope_name,
                )
            self._stacks_by_title[view_class.tab_title].addWidget(view)
            self.view_built.emit(view)
        return self.views_by_class[view_class]

    @property
    def current_view(self) -> AnyView:
        return self.get_view(self._selected_classes_by_tab[self.currentIndex()])

    def show_view_class(self, view_class: type[AnyView]) -> None:
        tab_index = next(
            tab_index for tab_index, tab_classes in enumerate(self._view_classes_by_tab) if view_class in tab_classes
        )
        self._selected_classes_by_tab[tab_index] = view_class
        self._selected_classes_by_mode[view_class.tab_title, view_class.mode_name] = view_class
        if tab_index == self.currentIndex():
            self._show_current_view()
        else:
            self.setCurrentIndex(tab_index)

    def show_view(self, view: AnyView) -> None:
        self.show_view_class(type(view))

    def show_view_by_name(self, title: str, mode: str = "") -> None:
        """Show the first view of the tab `title` that has `mode`. An empty `mode` matches every view."""
        self.show_view_class(
            next(
                view_class
                for view_class in self.view_classes
                if matches_name(view_class.tab_title, title) and (not mode or matches_name(view_class.mode_name, mode))
            )
        )

    def show_mode(self, mode: str) -> None:
        """Switch the current tab to `mode`, if it has that mode."""
        if view_class := self._selected_classes_by_mode.get((self.current_view.tab_title, mode)):
            self.show_view_class(view_class)

    def show_next_mode(self) -> None:
        tab_classes = self._view_classes_by_tab[self.currentIndex()]
        self.show_view_class(tab_classes[(tab_classes.index(type(self.current_view)) + 1) % len(tab_classes)])

    def _show_current_view(self) -> None:
        view = self.current_view
        tab_modes = [view_class.mode_name for view_class in self._view_classes_by_tab[self.currentIndex()]]
        self._stacks_by_title[view.tab_title].setCurrentWidget(view)
        for mode, button in self.buttons_by_mode.items():
            button.setVisible(len(tab_modes) > 1 and mode in tab_modes)
        self.buttons_by_mode[view.mode_name].setChecked(True)
        self._position_mode_switch()
        self.view_changed.emit()

    def _position_mode_switch(self) -> None:
        """Put the mode buttons beside the tab bar, or in a row below it if they would cover a tab."""
        tab_bar_size = self.tabBar().sizeHint()
        switch_size = self._mode_switch.sizeHint()
        is_below = tab_bar_size.width() + switch_size.width() > self.width()
        top = tab_bar_size.height() + _SWITCH_GAP_PX if is_below else 0
        self._mode_switch.setGeometry(
            self.width() - switch_size.width(),
            top,
            switch_size.width(),
            max(tab_bar_size.height(), switch_size.height()),
        )
        self._mode_switch.raise_()
        self.currentWidget().setContentsMargins(0, self._mode_switch.height() if is_below else 0, 0, 0)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._position_mode_switch()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Reposition the mode buttons when their size changes with the text size."""
        if event.type() == QEvent.Type.LayoutRequest:
            self._position_mode_switch()
        return False
