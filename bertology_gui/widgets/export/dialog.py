"""The dialog in which a figure's format and size are chosen."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import (
    QApplication,
    QCheckBox,
    QComboBox,
    QDialog,
    QFormLayout,
    QPlainTextEdit,
    QSpinBox,
    QWidget,
)

from bertology_gui.formats.files import IMAGE_SUFFIXES
from bertology_gui.plotting.figure import Figure
from bertology_gui.widgets.primitives import create_button, create_column, create_label, create_link, create_row
lazy from bertology_gui.plotting.export.rendering import (
    COLUMN_WIDTH_MM,
    DPI_RANGE,
    PAGE_WIDTH_MM,
    WIDTH_RANGE_MM,
    ExportOptions,
    FigureRenderer,
)

FORMAT_TITLES_BY_SUFFIX = {
    ".pdf": "PDF",
    ".svg": "SVG",
    ".png": "PNG",
    ".tex": "LaTeX, tikz-dependency",
    ".conllu": "CoNLL-U",
}
_MIN_TEXT_POINTS = 6
_MAX_HEIGHT_MM = 240
_MM_PER_INCH = 25.4


class ExportDialog(QDialog):
    """Shows the export options with a preview, the figure's caption and its methods text."""

    def __init__(self, figure: Figure, options: ExportOptions, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Export “{figure.title}”")
        self._figure = figure
        self.format_box = QComboBox()
        for suffix in (*IMAGE_SUFFIXES, *figure.source_builders):
            self.format_box.addItem(FORMAT_TITLES_BY_SUFFIX[suffix], suffix)
        self.width_field = QSpinBox(suffix=" mm", minimum=WIDTH_RANGE_MM[0], maximum=WIDTH_RANGE_MM[1])
        self.width_field.setValue(round(options.width_mm))
        self.dpi_field = QSpinBox(suffix=" dpi", minimum=DPI_RANGE[0], maximum=DPI_RANGE[1], singleStep=50)
        self.dpi_field.setValue(options.dpi)
        self.greyscale_box = QCheckBox("&Greyscale")
        self.greyscale_box.setChecked(options.is_greyscale)
        self.highlight_box = QCheckBox("&Highlight the selection")
        self.highlight_box.setChecked(options.shows_selection)
        self.preset_links = {
            name: create_link(name, lambda width_mm=width_mm: self.width_field.setValue(round(width_mm)))  # type: ignore[misc]
            for name, width_mm in (("Column", COLUMN_WIDTH_MM), ("Page", PAGE_WIDTH_MM))
        }
        self.size_label = create_label(style="muted", word_wrap=True)
        self._preview_label = create_label()
        self._preview_label.setFixedSize(600, 340)
        self._preview_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._preview_label.setStyleSheet("background: #9aa3ad; border-radius: 6px")
        self._preview_label.setAccessibleName("Preview")
        caption_editor = QPlainTextEdit(
            f"{figure.caption}\n\n{figure.methods_text}", readOnly=True, tabChangesFocus=True
        )
        caption_editor.setAccessibleName("Caption and methods")
        caption_editor.setFixedHeight(120)
        form = QFormLayout()
        form.addRow("&Format", self.format_box)
        form.addRow("&Width", self.width_field)
        form.addRow("", create_row(*self.preset_links.values(), None))
        form.addRow("&Resolution", self.dpi_field)
        form.addRow("", self.greyscale_box)
        form.addRow("", self.highlight_box)
        form.addRow(self.size_label)
        preview_row = create_row(self._preview_label)
        preview_row.addSpacing(8)
        preview_row.addLayout(form)
        self.save_button = create_button("Save…", self.accept, "primary")
        self.save_button.setDefault(True)
        copy_link = create_link("Copy text", lambda: QApplication.clipboard().setText(caption_editor.toPlainText()))
        heading = create_row(create_label("Caption and methods", "heading"), None, copy_link)
        self.setLayout(
            create_column(
                preview_row,
                heading,
                caption_editor,
                create_row(None, create_button("Cancel", self.reject), self.save_button),
            )
        )
        for signal in (
            self.format_box.currentIndexChanged,
            self.width_field.valueChanged,
            self.greyscale_box.toggled,
            self.highlight_box.toggled,
        ):
            signal.connect(self._update_preview)
        self._update_preview()

    @property
    def suffix(self) -> str:
        return self.format_box.currentData()

    @property
    def options(self) -> ExportOptions:
        return ExportOptions(
            self.width_field.value(),
            self.dpi_field.value(),
            self.greyscale_box.isChecked(),
            self.highlight_box.isChecked(),
        )

    def _update_preview(self) -> None:
        for control in (
            self.width_field,
            self.greyscale_box,
            self.highlight_box,
            self.size_label,
            *self.preset_links.values(),
        ):
            control.setEnabled(self.suffix in IMAGE_SUFFIXES)
        self.dpi_field.setEnabled(self.suffix == ".png")
        renderer = FigureRenderer(self._figure, self.options)
        available_size = self._preview_label.size()
        pixel_ratio = self.devicePixelRatioF()
        pixels_per_mm = min(
            (available_size.width() - 24) / renderer.size_mm.width(),
            (available_size.height() - 24) / renderer.size_mm.height(),
        )
        pixmap = QPixmap.fromImage(renderer.render_image(_MM_PER_INCH * pixels_per_mm * pixel_ratio))
        pixmap.setDevicePixelRatio(pixel_ratio)
        self._preview_label.setPixmap(pixmap)
        note = (
            f"{renderer.size_mm.width():.0f} × {renderer.size_mm.height():.0f} mm, with text of "
            f"{renderer.font_size_points:.1f} pt."
        )
        if renderer.font_size_points < _MIN_TEXT_POINTS:
            note += " That is too small for most journals: choose a greater width."
        if renderer.size_mm.height() > _MAX_HEIGHT_MM:
            note += " That is taller than a journal's page."
        self.size_label.setText(note)
