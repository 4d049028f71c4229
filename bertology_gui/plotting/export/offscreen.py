"""Drawing without a window, for commands and the Python API."""

import sys

from PySide6.QtWidgets import QApplication


def start_offscreen_application() -> None:
    """Create the Qt application that drawing needs, unless there is one. It needs no display."""
    if QApplication.instance():
        return
    # On Windows the offscreen platform finds no system fonts.
    platform_arguments = [] if sys.platform == "win32" else ["-platform", "offscreen"]
    QApplication(["bertology", *platform_arguments])
