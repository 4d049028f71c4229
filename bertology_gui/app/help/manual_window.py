"""The manual, in a window of its own."""

import re
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from PySide6.QtCore import QSize, Qt, QUrl
from PySide6.QtGui import (
    QColor,
    QImageReader,
    QKeySequence,
    QResizeEvent,
    QShortcut,
    QTextBlock,
    QTextCursor,
    QTextDocument,
    QTextFrameFormat,
    QTextTable,
)
from PySide6.QtWidgets import QLineEdit, QListWidget, QTextBrowser, QWidget

from bertology_gui.widgets.appearance import Appearance
from bertology_gui.widgets.primitives import create_column, create_label, create_row

PAGE_NAMES = (
    "getting-started",
    "window",
    "importing",
    "corpora",
    "experiments",
    "challenges",
    "words",
    "glossary",
    "methods",
    "formats",
    "command-line",
    "python",
    "workshops",
    "packs",
    "installing",
    "installers",
    "measurements",
    "architecture",
)
_PAGES_BY_TAB = {"Experiments": "experiments", "Challenges": "challenges", "Words": "words"}
_MARGIN_PX = 22


def get_manual_directory() -> Path:
    return Path(str(files("bertology_gui.manual")))


def format_anchor(heading: str) -> str:
    """Return the link fragment of `heading`, as GitHub forms it."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


class _ManualBrowser(QTextBrowser):
    """Renders one Markdown page of the manual."""

    def __init__(self, appearance: Appearance) -> None:
        super().__init__(openLinks=False, searchPaths=[str(get_manual_directory())])
        self._appearance = appearance
        self.setObjectName("panel")
        self.setAccessibleName("Page of the manual")

    def _iterate_blocks(self) -> Iterator[QTextBlock]:
        return map(self.document().findBlockByNumber, range(self.document().blockCount()))

    def show_text(self, markdown: str, anchor: str) -> None:
        document = self.document()
        theme = self._appearance.theme
        document.setMarkdown(markdown, QTextDocument.MarkdownFeature.MarkdownDialectGitHub)
        while not (match_cursor := document.find("\\|")).isNull():
            match_cursor.insertText("|")  # Qt leaves these escaped in a table's code.
        document.setDocumentMargin(_MARGIN_PX)
        for block in self._iterate_blocks():
            cursor = QTextCursor(block)
            block_format = block.blockFormat()
            is_tight = (
                cursor.currentTable()
                or block_format.nonBreakableLines()
                or block_format.hasProperty(block_format.Property.BlockCodeLanguage)
            )
            if block_format.headingLevel() > 1:
                block_format.setTopMargin(18)
            else:
                block_format.setTopMargin(0 if is_tight else 8)
            block_format.setBottomMargin(0 if is_tight else 4)
            block_format.setNonBreakableLines(False)
            cursor.setBlockFormat(block_format)
        for table in document.rootFrame().childFrames():
            if not isinstance(table, QTextTable):
                continue
            table_format = table.format()
            table_format.setBorderCollapse(True)
            table_format.setBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
            table_format.setBorderBrush(QColor(theme.border))
            table_format.setCellPadding(5)
            table_format.setTopMargin(8)
            table.setFormat(table_format)
        self._scale_images()
        headings = (block for block in self._iterate_blocks() if block.blockFormat().headingLevel())
        anchor_block = next(
            (block for block in headings if format_anchor(block.text()) == anchor), document.firstBlock()
        )
        self.setTextCursor(QTextCursor(anchor_block))
        top = document.documentLayout().blockBoundingRect(anchor_block).top()
        self.verticalScrollBar().setValue(round(top) - _MARGIN_PX)

    def _scale_images(self) -> None:
        """Scale the images to the page's width in advance, since Qt would scale them without smoothing."""
        document = self.document()
        pixel_ratio = self.devicePixelRatioF()
        max_size = QSize(min(1100, self.width() - 3 * _MARGIN_PX), 10_000) * pixel_ratio
        for name in {
            text_format.toImageFormat().name() for text_format in document.allFormats() if text_format.isImageFormat()
        }:
            image = QImageReader(str(get_manual_directory() / name)).read()
            image = image.scaled(
                max_size, Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
            )
            image.setDevicePixelRatio(pixel_ratio)
            document.addResource(QTextDocument.ResourceType.ImageResource, QUrl(name), image)
        document.markContentsDirty(0, document.characterCount())

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self._scale_images()


class ManualWindow(QWidget):
    """Shows the list of pages, a search field and the selected page."""

    def __init__(self, appearance: Appearance, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setWindowTitle("BERTology manual")
        self.resize(parent.size().boundedTo(QSize(1120, 800)))
        self._page_texts = [(get_manual_directory() / f"{name}.md").read_text("utf-8") for name in PAGE_NAMES]
        self.search_field = QLineEdit(placeholderText="Search the manual", clearButtonEnabled=True)
        self.search_field.setAccessibleName("Search the manual")
        self.page_list = QListWidget()
        self.page_browser = _ManualBrowser(appearance)
        self.no_match_label = create_label("No page has that.", "muted")
        self.page_list.setAccessibleName("Pages")
        self.page_list.setWordWrap(True)
        self.page_list.setSpacing(3)
        self.page_list.addItems([text.partition("\n")[0].removeprefix("# ") for text in self._page_texts])
        self.no_match_label.hide()
        layout = create_row(create_column(self.search_field, self.no_match_label, self.page_list), self.page_browser)
        layout.setStretch(0, 2)
        layout.setStretch(1, 7)
        self.setLayout(layout)
        self.page_list.currentRowChanged.connect(
            lambda page_index: self.page_browser.show_text(self._page_texts[page_index], "")
        )
        self.page_browser.anchorClicked.connect(lambda url: self.show_page(Path(url.path()).stem, url.fragment()))
        self.search_field.textChanged.connect(self._filter_pages)
        self.search_field.returnPressed.connect(self._find_next_match)
        appearance.changed.connect(lambda: self.show_page(""))
        QShortcut(QKeySequence.StandardKey.Close, self, self.close)
        QShortcut(QKeySequence.StandardKey.Find, self, self.search_field.setFocus)

    def show_and_raise(self, tab_title: str = "") -> None:
        """Show the window at the section on `tab_title`, or at the first page if that is empty."""
        self.show()
        self.search_field.clear()
        self.show_page(_PAGES_BY_TAB.get(tab_title, "window") if tab_title else PAGE_NAMES[0], format_anchor(tab_title))
        self.activateWindow()
        self.raise_()

    def show_page(self, name: str, anchor: str = "") -> None:
        """Show the page `name`, or the current page if that is empty, scrolled to `anchor`."""
        if name:
            self.page_list.setCurrentRow(PAGE_NAMES.index(name))
        self.page_browser.show_text(self._page_texts[self.page_list.currentRow()], anchor)

    def _find_matching_pages(self) -> list[int]:
        query = self.search_field.text().strip().casefold()
        return [
            page_index for page_index, text in enumerate(self._page_texts) if query in " ".join(text.casefold().split())
        ]

    def _filter_pages(self) -> None:
        page_indices = self._find_matching_pages()
        for page_index in range(len(PAGE_NAMES)):
            self.page_list.setRowHidden(page_index, page_index not in page_indices)
        self.no_match_label.setVisible(not page_indices)
        if page_indices and self.search_field.text().strip():
            self.page_list.setCurrentRow(
                self.page_list.currentRow() if self.page_list.currentRow() in page_indices else page_indices[0]
            )
            self.page_browser.moveCursor(QTextCursor.MoveOperation.Start)
            self.page_browser.find(self.search_field.text().strip())

    def _find_next_match(self) -> None:
        if (page_indices := self._find_matching_pages()) and not self.page_browser.find(
            self.search_field.text().strip()
        ):
            self.page_list.setCurrentRow(
                next(
                    (page_index for page_index in page_indices if page_index > self.page_list.currentRow()),
                    page_indices[0],
                )
            )
            self._filter_pages()
