"""Renders a lesson's Markdown. A lesson is untrusted, so it must not cause any file or URL to be read."""

from PySide6.QtGui import QTextBlockFormat, QTextCharFormat, QTextCursor, QTextDocument, QTextFormat

_MARKDOWN_FEATURES = (
    QTextDocument.MarkdownFeature.MarkdownDialectCommonMark | QTextDocument.MarkdownFeature.MarkdownNoHTML
)
_OBJECT_CHARACTER = "\ufffc"


def set_lesson_text(document: QTextDocument, markdown: str) -> None:
    """Fill `document`, with each image replaced by its alternative text.

    Overriding `loadResource` is not enough: when it returns nothing, Qt's layout opens the image's path itself.
    """
    document.setLayoutEnabled(False)
    document.setMarkdown(markdown, _MARKDOWN_FEATURES)
    cursor = QTextCursor(document)
    while not (cursor := document.find(_OBJECT_CHARACTER, cursor)).isNull():
        alternative_text = cursor.charFormat().stringProperty(QTextFormat.Property.ImageAltText)
        cursor.insertText(alternative_text, QTextCharFormat())
    document.setDocumentMargin(8)
    block_format = QTextBlockFormat()
    block_format.setBottomMargin(10)
    cursor = QTextCursor(document)
    cursor.select(QTextCursor.SelectionType.Document)
    cursor.mergeBlockFormat(block_format)
    document.setLayoutEnabled(True)
