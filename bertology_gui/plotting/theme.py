"""Colours and fonts. The hues are Okabe and Ito's, which stay distinct under every common colour blindness."""

from dataclasses import dataclass, replace
from functools import cache, lru_cache

import numpy as np
from PySide6.QtCore import QLoggingCategory
from PySide6.QtGui import QColor, QFont, QFontDatabase, QFontMetricsF

from bertology_gui.resources import get_resource_path

FONT_FAMILIES = ["Noto Sans", "Noto Sans Hebrew", "Noto Sans Arabic", "Noto Sans Devanagari"]
# Font sizes in px.
WORD_FONT_SIZE = 15
BODY_FONT_SIZE = 13
SMALL_FONT_SIZE = 11


@dataclass(frozen=True)
class Theme:
    """The colours of figures and of the window, as hexadecimal strings. `colour_stops` run from low to high values."""

    background: str
    foreground: str
    secondary_text: str
    border: str
    highlight: str
    selection: str
    accent: str
    secondary_accent: str
    series_colours: tuple[str, ...]
    colour_stops: tuple[str, ...]

    def map_sequential_colours(self, values: np.ndarray) -> np.ndarray:
        """Return the sequential colours of `values`, which run from 0 to 1, as a new last axis of 3 RGB bytes."""
        return _build_lookup_table(self.colour_stops).take((np.clip(values, 0, 1) * 255).astype(np.uint8), 0)

    def map_diverging_colours(self, values: np.ndarray) -> np.ndarray:
        """Return diverging colours in the same form: neutral at 0.5, `secondary_accent` at 0 and `accent` at 1."""
        diverging_stops = (self.secondary_accent, self.colour_stops[0], self.accent)
        return _build_lookup_table(diverging_stops).take((np.clip(values, 0, 1) * 255).round().astype(np.uint8), 0)

    def blend_with_background(self, colour: str, opacity: float) -> str:
        """Return `colour` over the background at `opacity` (0 to 1), rounded to fortieths to keep the cache small."""
        return _blend_colours(self.background, colour, round(opacity * 40) / 40)


LIGHT_THEME = Theme(
    background="#ffffff",
    foreground="#1b2129",
    secondary_text="#5d6875",
    border="#d5dae0",
    highlight="#f1f3f6",
    selection="#fdeab8",
    accent="#0072b2",
    secondary_accent="#c9540a",
    series_colours=("#0072b2", "#c9540a", "#008a65", "#b5579a", "#a87400", "#5c6773"),
    colour_stops=("#f6f8fb", "#9cc7e4", "#1f7fbd", "#082f52"),
)
DARK_THEME = Theme(
    background="#1d2127",
    foreground="#e7eaee",
    secondary_text="#9da7b3",
    border="#3b424c",
    highlight="#2a3038",
    selection="#5b4a1a",
    accent="#56b4e9",
    secondary_accent="#f0924a",
    series_colours=("#56b4e9", "#f0924a", "#35c39a", "#dd93c4", "#e6c34a", "#b8c0c9"),
    colour_stops=("#252b33", "#1f5d87", "#4aa8de", "#e3f3fd"),
)
GREYSCALE_THEME = replace(
    LIGHT_THEME,
    foreground="#000000",
    secondary_text="#5f5f5f",
    border="#d6d6d6",
    highlight="#f2f2f2",
    selection="#dddddd",
    accent="#333333",
    secondary_accent="#777777",
    series_colours=("#000000", "#6b6b6b", "#383838", "#8a8a8a", "#1c1c1c", "#555555"),
    colour_stops=("#f7f7f7", "#111111"),
)


def _parse_rgb(colour: str) -> tuple[int, int, int]:
    qt_colour = QColor(colour)
    return qt_colour.red(), qt_colour.green(), qt_colour.blue()


@cache
def _build_lookup_table(colour_stops: tuple[str, ...]) -> np.ndarray:
    """Return 256 × 3 RGB bytes, interpolated linearly between evenly spaced `colour_stops`."""
    stop_rgb = np.array([_parse_rgb(colour) for colour in colour_stops])
    positions = np.linspace(0, len(colour_stops) - 1, 256)
    channels = [np.interp(positions, range(len(colour_stops)), channel) for channel in stop_rgb.T]
    return np.stack(channels, 1).round().astype(np.uint8)


@cache
def _blend_colours(background: str, foreground: str, opacity: float) -> str:
    channel_pairs = zip(_parse_rgb(background), _parse_rgb(foreground), strict=True)
    return QColor(*(round(start + (end - start) * opacity) for start, end in channel_pairs)).name()


@cache
def install_fonts() -> None:
    """Register the bundled fonts with Qt, once."""
    # Qt would log a warning for every fallback font that lacks a script.
    QLoggingCategory.setFilterRules("qt.text.font.db.warning=false")
    for path in get_resource_path("fonts").glob("*.ttf"):
        QFontDatabase.addApplicationFont(str(path))


@cache
def get_font(size: int, is_bold: bool = False) -> QFont:
    """Return the cached font of `size` px. It is unhinted, so that layout is the same at any zoom and in exports."""
    install_fonts()
    qt_font = QFont(FONT_FAMILIES)
    qt_font.setPixelSize(size)
    qt_font.setBold(is_bold)
    qt_font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return qt_font


@lru_cache(20_000)
def measure_text_width(text: str, font_size: int = BODY_FONT_SIZE, is_bold: bool = False) -> float:
    """Return the width of `text` in px."""
    return QFontMetricsF(get_font(font_size, is_bold)).horizontalAdvance(text)
