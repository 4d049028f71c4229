"""The theme and text size of the whole window."""

from functools import partial

from PySide6.QtCore import QObject, QSettings, Qt, Signal
from PySide6.QtGui import QColor, QFont, QKeySequence, QPalette
from PySide6.QtWidgets import QApplication

from bertology_gui.plotting.theme import BODY_FONT_SIZE, DARK_THEME, FONT_FAMILIES, LIGHT_THEME, Theme, install_fonts
from bertology_gui.widgets.registries import MenuAction, MenuGroup, SubmenuItem

TITLES_BY_SCHEME = {"system": "Follow the System", "light": "Light", "dark": "Dark"}
_MIN_ZOOM = 0.8
_MAX_ZOOM = 2.0

# The size is given here too, since styled widgets at times miss a change of the application's font.
_STYLE_SHEET = """
* {{ font-size: {body_px}px; }}
QTabWidget::pane {{ border: 0; border-top: 1px solid {border}; }}
QTabWidget::tab-bar {{ left: 10px; }}
QTabBar::tab {{ padding: 6px 12px; border: 0; border-bottom: 3px solid transparent; color: {muted}; }}
QTabBar::tab:hover {{ color: {foreground}; }}
QTabBar::tab:selected {{ color: {foreground}; border-bottom-color: {accent}; }}
QTabBar::tab:focus {{ background: {border}; }}
#panel {{ background: {background}; border: 1px solid {border}; border-radius: 6px; }}
#panel[active="true"] {{ border-color: {accent}; }}
#sentence {{ padding: 4px 8px; border: 1px solid {border}; border-radius: 6px; }}
#sentence {{ background: {background}; font-size: {large_px}px; }}
#sentence:focus {{ border-color: {accent}; }}
#heading {{ font-weight: bold; }}
#title {{ font-size: {title_px}px; font-weight: bold; }}
#muted {{ color: {muted}; }}
QListView::indicator:unchecked {{ border: 1px solid {muted}; border-radius: 2px; margin: 1px; }}
#notice {{ background: {selection}; border-radius: 6px; padding: 5px 10px; }}
#banner {{ background: {contrast}; }}
#banner QLabel {{ color: {background}; font-weight: bold; }}
#link {{ border: 0; border-radius: 4px; padding: 2px 5px; color: {accent}; }}
#link:hover, #link:focus {{ background: {border}; }}
#link:disabled {{ color: {disabled}; }}
QPushButton:checked {{ color: {accent}; font-weight: bold; }}
#mode {{ border: 1px solid {border}; border-radius: 11px; padding: 3px 13px; }}
#mode {{ background: {background}; font-weight: normal; }}
#mode:hover, #mode:focus {{ border-color: {accent}; }}
#mode:checked {{ background: {accent}; border-color: {accent}; color: {background}; }}
#mode:disabled {{ color: {disabled}; }}
#mode:checked:focus {{ border-color: {foreground}; }}
#primary {{ background: {accent}; color: {background}; }}
#primary {{ border: 2px solid {accent}; border-radius: 6px; padding: 6px 16px; }}
#primary:focus {{ border-color: {foreground}; }}
#primary:disabled {{ background: {border}; border-color: {border}; color: {muted}; }}
QCheckBox::indicator:unchecked {{ border: 1px solid {muted}; border-radius: 2px; background: {background}; }}
QSplitter::handle {{ background: transparent; }}
QStatusBar::item {{ border: 0; }}
"""


def _build_palette(theme: Theme) -> QPalette:
    color_role = QPalette.ColorRole
    palette = QPalette(QColor(theme.highlight), QColor(theme.highlight))
    for color, roles in (
        (theme.background, (color_role.Base, color_role.HighlightedText, color_role.ToolTipBase)),
        (theme.highlight, (color_role.AlternateBase,)),
        (theme.foreground, (color_role.Text, color_role.WindowText, color_role.ButtonText, color_role.ToolTipText)),
        (theme.secondary_text, (color_role.PlaceholderText,)),
        (theme.accent, (color_role.Highlight, color_role.Accent, color_role.Link)),
    ):
        for role in roles:
            palette.setColor(role, QColor(color))
    for role in (color_role.Text, color_role.WindowText, color_role.ButtonText):
        palette.setColor(
            QPalette.ColorGroup.Disabled, role, QColor(theme.blend_with_background(theme.secondary_text, 0.6))
        )
    return palette


class Appearance(QObject):
    """Applies the colour scheme and the zoom factor to the application, and stores them in the settings."""

    changed = Signal()

    def __init__(self, settings: QSettings, parent: QObject) -> None:
        super().__init__(parent)
        self._settings = settings
        self.scheme = str(settings.value("scheme", "system"))
        self.zoom = float(settings.value("zoom", 1.0, float))  # type: ignore[arg-type]
        self.theme = LIGHT_THEME
        install_fonts()
        QApplication.setStyle("Fusion")
        QApplication.styleHints().colorSchemeChanged.connect(self._apply_style)
        self._apply_style()

    def build_actions(self) -> list[MenuAction]:
        group = MenuGroup.APPEARANCE
        zoom_in_shortcuts = (QKeySequence.StandardKey.ZoomIn, "Ctrl+=")
        zoom_out_shortcuts = [QKeySequence.StandardKey.ZoomOut]
        return [
            MenuAction("zoom.in", "&Larger Text", group, 10, lambda: self.set_zoom(self.zoom + 0.1), zoom_in_shortcuts),
            MenuAction(
                "zoom.out", "S&maller Text", group, 20, lambda: self.set_zoom(self.zoom - 0.1), zoom_out_shortcuts
            ),
            MenuAction("zoom.reset", "&Normal Text", group, 30, partial(self.set_zoom, 1), ["Ctrl+0"]),
            MenuAction("theme.select", "&Theme", group, 40, list_items=self._list_scheme_items),
        ]

    def _list_scheme_items(self) -> list[SubmenuItem]:
        return [
            SubmenuItem(title, partial(self.set_scheme, scheme), is_checked=scheme == self.scheme)
            for scheme, title in TITLES_BY_SCHEME.items()
        ]

    def set_scheme(self, scheme: str) -> None:
        self.scheme = scheme
        self._settings.setValue("scheme", scheme)
        self._apply_style()

    def set_zoom(self, zoom: float) -> None:
        self.zoom = zoom
        self._apply_style()
        self._settings.setValue("zoom", self.zoom)

    def _apply_style(self) -> None:
        self.zoom = round(min(max(self.zoom, _MIN_ZOOM), _MAX_ZOOM), 1)
        is_system_dark = QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        self.theme = (
            DARK_THEME if self.scheme == "dark" or (self.scheme == "system" and is_system_dark) else LIGHT_THEME
        )
        font = QFont(FONT_FAMILIES)
        font.setPixelSize(round(BODY_FONT_SIZE * self.zoom))
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        # Qt replaces one style sheet by another several times more slowly than it drops one and sets one.
        application.setStyleSheet("")
        application.setFont(font)
        application.setPalette(_build_palette(self.theme))
        style_sheet = _STYLE_SHEET.format(
            foreground=self.theme.foreground,
            background=self.theme.background,
            muted=self.theme.secondary_text,
            disabled=self.theme.blend_with_background(self.theme.secondary_text, 0.6),
            border=self.theme.border,
            accent=self.theme.accent,
            contrast=self.theme.secondary_accent,
            selection=self.theme.selection,
            body_px=font.pixelSize(),
            large_px=round(16 * self.zoom),
            title_px=round(20 * self.zoom),
        )
        application.setStyleSheet(style_sheet)
        self.changed.emit()
