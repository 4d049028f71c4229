"""The window starts whatever settings.ini holds."""

import json

import pytest
from PySide6.QtCore import QSettings

from bertology_gui.app.main_window import MainWindow
from bertology_gui.app.settings import discard_invalid_settings

SETTINGS_KEYS = ("geometry", "scheme", "zoom", "folder", "history", "recent")


@pytest.mark.parametrize(
    "value",
    [
        '"[{\\"text\\": \\"Owls hu',
        "a, b",
        "nan",
        "7",
        "@Invalid()",
        "@ByteArray(\\x1\\xd9)",
        "@Variant(\\0\\0\\0\\x7f)",
        '"[null, {}, {\\"text\\": 3}, {\\"text\\": \\"Owls\\", \\"word\\": -9}]"',
    ],
)
def test_window_opens_with_corrupt_settings(qtbot, tmp_path, value):
    path = tmp_path / "settings.ini"
    path.write_text("[General]\n" + "".join(f"{key}={value}\n" for key in SETTINGS_KEYS))
    window = MainWindow(QSettings(str(path), QSettings.Format.IniFormat))
    window.context.session.close_worker()
    assert window.sentence_bar.first_field.text().startswith("The violinist")
    assert window.context.recent_files.path_groups == []
    assert 0.8 <= window.context.appearance.zoom <= 2
    window.deleteLater()


def test_valid_settings_are_preserved_when_others_are_corrupt(tmp_path):
    settings = QSettings(str(tmp_path / "settings.ini"), QSettings.Format.IniFormat)
    history_entry = {"text": "Owls hunt.", "word": 2, "candidates": ["hunt", "hunts"]}
    settings.setValue("history", json.dumps([{"text": None}, history_entry]))
    settings.setValue("model", ["a", "b"])
    settings.setValue("zoom", 1.2)
    discard_invalid_settings(settings)
    assert json.loads(settings.value("history")) == [history_entry]
    assert settings.allKeys() == ["history", "zoom"]
