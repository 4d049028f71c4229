"""The manual's pages and links, and its window."""

import re

from PySide6.QtCore import Qt, QUrl

from bertology_gui.app.help.manual_window import PAGE_NAMES, format_anchor, get_manual_directory


def test_every_page_is_listed_and_every_link_resolves():
    texts_by_page = {path.name: path.read_text("utf-8") for path in get_manual_directory().glob("*.md")}
    assert sorted(texts_by_page) == sorted(f"{name}.md" for name in PAGE_NAMES)
    anchors_by_page = {
        name: {"", *map(format_anchor, re.findall(r"^#+ (.*)", text, re.MULTILINE))}
        for name, text in texts_by_page.items()
    }
    image_paths = set()
    for name, text in texts_by_page.items():
        for page, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
            if page.startswith("images/"):
                image_paths.add(get_manual_directory() / page)
            else:
                assert anchor in anchors_by_page[page or name], (name, page, anchor)
    assert image_paths == {*(get_manual_directory() / "images").iterdir()}


def test_help_opens_at_the_tab_and_can_be_searched(launch_app, create_tiny_model, qtbot):
    user = launch_app(create_tiny_model("bert"))
    user.open_view(user.syntax)
    qtbot.keyClick(user.window, Qt.Key.Key_F1, Qt.KeyboardModifier.ShiftModifier)
    manual = user.window.help_controller.manual
    assert manual.isVisible() and manual.page_browser.textCursor().block().text() == "Syntax"
    assert manual.page_browser.horizontalScrollBar().maximum() == 0
    manual.page_browser.anchorClicked.emit(QUrl("formats.md#limits"))
    assert manual.page_browser.textCursor().block().text() == "Limits"
    qtbot.keyClicks(manual.search_field, "LME4")
    first_page_index = manual.page_list.currentRow()
    assert manual.page_browser.textCursor().selectedText() == "lme4"
    assert manual.page_list.isRowHidden(PAGE_NAMES.index("packs"))
    qtbot.keyClick(manual.search_field, Qt.Key.Key_Return)
    assert manual.page_list.currentRow() > first_page_index
    qtbot.keyClicks(manual.search_field, "zzz")
    assert manual.no_match_label.isVisible()


def test_search_finds_standard_terminology(launch_app, create_tiny_model, qtbot):
    user = launch_app(create_tiny_model("bert"))
    qtbot.keyClick(user.window, Qt.Key.Key_F1, Qt.KeyboardModifier.ShiftModifier)
    manual = user.window.help_controller.manual
    for term in ("ablation", "activation patching", "subword", "logit lens", "majority baseline", "covariate"):
        manual.search_field.clear()
        qtbot.keyClicks(manual.search_field, term)
        assert manual.page_browser.textCursor().selectedText().casefold() == term
        assert not manual.page_list.isRowHidden(PAGE_NAMES.index("glossary")), term
