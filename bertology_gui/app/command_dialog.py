"""The dialog that shows the command that reproduces a view."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QDialog, QPlainTextEdit, QWidget

from bertology_gui.text.shell_quoting import get_platform_shells
from bertology_gui.widgets.controls.choice import ChoiceBox
from bertology_gui.widgets.primitives import create_button, create_column, create_label, create_row
from bertology_gui.widgets.views.command_script import CommandScript

_USAGE_NOTE = "This gives the view's numbers as a table. Add --out figure.pdf for a figure."


class CommandDialog(QDialog):
    """Shows a command, quoted for the chosen shell, with its notes and a button that copies it."""

    def __init__(self, command: CommandScript, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Command line")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.command_editor = QPlainTextEdit(plainText=command.text, readOnly=True, tabChangesFocus=True)
        self.command_editor.setAccessibleName("Command")
        self.command_editor.setVisible(bool(command.text))
        self.copy_button = create_button("Copy", self._copy_command, "primary")
        self.copy_button.setVisible(bool(command.text))
        notes = [_USAGE_NOTE, *command.notes] if command.text else command.notes
        note_label = create_label(" ".join(notes), "muted", word_wrap=True)
        self.shell_choice = ChoiceBox({shell: f"For {shell}" for shell in get_platform_shells()})
        self.shell_choice.setAccessibleName("Shell")
        self.shell_choice.setMinimumContentsLength(18)
        self.shell_choice.activated.connect(
            lambda: self.command_editor.setPlainText(command.format_for_shell(self.shell_choice.value))
        )
        self.setLayout(
            create_column(
                self.command_editor,
                note_label,
                create_row(self.shell_choice, None, create_button("Close", self.reject), self.copy_button),
            )
        )
        self.shell_choice.setVisible(bool(command.text) and self.shell_choice.count() > 1)
        self.resize(720, 230 if command.text else 100)

    def _copy_command(self) -> None:
        QApplication.clipboard().setText(self.command_editor.toPlainText())
        self.accept()
