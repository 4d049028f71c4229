"""Fixtures that open the main window. tests/conftest.py loads them as a plugin."""

import gc

import pytest
from toy_treebank import write_toy_treebank


@pytest.fixture
def launch_app(qtbot, tmp_path):
    """A function that opens a window and returns its `GuiUser`. A second call acts as the program's next launch."""
    # Imported here so that other tests do not load the GUI. pytest would resolve a lazy import while collecting.
    from gui_support import GuiUser, dispose_window, launch_window
    from PySide6.QtCore import Qt
    from PySide6.QtWidgets import QApplication

    windows = []
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    gc.disable()

    def create_user(model=None):
        windows.append(launch_window(qtbot, tmp_path / "settings.ini", model))
        user = GuiUser(qtbot, windows[-1])
        user.wait_until_idle()
        return user

    yield create_user
    for window in windows:
        dispose_window(window)
    qtbot.wait(1)
    gc.enable()


@pytest.fixture
def tiny_user(launch_app, create_tiny_model):
    """The user of a window with a tiny masked language model."""
    return launch_app(create_tiny_model("bert"))


@pytest.fixture
def corpus_user(tiny_user, tmp_path):
    """The user of a window with a tiny model, which has no probes, and an open treebank of 120 sentences."""
    tiny_user.drop_files(write_toy_treebank(tmp_path))
    return tiny_user


@pytest.fixture
def user(launch_app, bert_engine):
    """The user of a window with the default model."""
    return launch_app()
