"""The actions of the Help menu."""

from functools import cached_property, partial

from PySide6.QtWidgets import QMessageBox, QWidget

from bertology_gui.app.view_tabs import ViewTabs
from bertology_gui.probes.library import list_builtin_probes
from bertology_gui.version import __version__
from bertology_gui.widgets.context import AppContext
from bertology_gui.widgets.registries import MenuAction, MenuGroup
lazy from bertology_gui.app.help.manual_window import ManualWindow
lazy from bertology_gui.app.help.self_test_dialog import open_self_test_dialog
lazy from bertology_gui.app.libraries.probe_dialog import format_credits


class HelpController:
    """Opens the manual, the self-test and the About box."""

    def __init__(self, context: AppContext, tabs: ViewTabs, parent: QWidget) -> None:
        self._appearance = context.appearance
        self._tabs = tabs
        self._parent_widget = parent
        context.actions.add_records(
            MenuAction("help.manual", "&Manual", MenuGroup.MANUAL, 10, lambda: self.manual.show_and_raise()),
            MenuAction("help.tab", "Manual on This &Tab", MenuGroup.MANUAL, 20, self._show_tab_help, ["Shift+F1"]),
            MenuAction(
                "help.self_test", "&Check This Computer…", MenuGroup.ABOUT, 10, partial(open_self_test_dialog, parent)
            ),
            MenuAction("help.about", "&About BERTology", MenuGroup.ABOUT, 20, self._show_about_box),
        )

    @cached_property
    def manual(self) -> ManualWindow:
        return ManualWindow(self._appearance, self._parent_widget)

    def _show_tab_help(self) -> None:
        self.manual.show_and_raise(self._tabs.current_view.tab_title)

    def _show_about_box(self) -> None:
        lines = dict.fromkeys(
            line for description in list_builtin_probes().values() for line in format_credits(description)
        )
        credits = "\n".join(f"• {line}" for line in lines)
        text = (
            f"BERTology {__version__}\n\nThe probes were trained on:\n{credits}\n\n"
            "Font: Noto Sans (SIL Open Font License)."
        )
        QMessageBox.about(self._parent_widget, "About BERTology", text)
