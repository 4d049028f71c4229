"""Runs one of the program's own commands in a child process."""

import sys
from collections.abc import Mapping

from PySide6.QtCore import QProcess, QProcessEnvironment


def start_command(process: QProcess, arguments: list[str], variables: Mapping[str, str]) -> None:
    """Start `bertology` with `arguments` in `process`. `variables` is the child's entire environment."""
    environment = QProcessEnvironment()
    for name, value in variables.items():
        environment.insert(name, value)
    process.setProcessEnvironment(environment)
    program_arguments = [] if getattr(sys, "frozen", False) else ["-m", "bertology_gui"]
    process.start(sys.executable, [*program_arguments, *arguments])
