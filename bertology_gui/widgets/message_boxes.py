"""Message boxes. Their text is always plain, since it can contain the user's words."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QWidget


def confirm_action(parent: QWidget, title: str, question: str) -> bool:
    """Ask `question` with Yes and Cancel, and return whether the answer is Yes."""
    buttons = QMessageBox.StandardButton.Yes | QMessageBox.StandardButton.Cancel
    message_box = QMessageBox(QMessageBox.Icon.Question, title, question, buttons, parent)
    message_box.setTextFormat(Qt.TextFormat.PlainText)
    message_box.setDefaultButton(QMessageBox.StandardButton.Cancel)
    return message_box.exec() == QMessageBox.StandardButton.Yes


def create_warning_dialog(parent: QWidget, title: str, text: str) -> QMessageBox:
    """Return a message box that is not yet open, and that is deleted when it closes."""
    message_box = QMessageBox(QMessageBox.Icon.Warning, title, text, parent=parent)
    message_box.setTextFormat(Qt.TextFormat.PlainText)
    message_box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return message_box
