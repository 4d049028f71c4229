"""The lesson pane: recording steps, playing them, and reporting what cannot be applied."""

from itertools import product

import pytest
from PySide6.QtGui import QColor, QImage
from support import GOLD_CONLLU, SAMPLES_DIRECTORY, get_panel_records

from bertology_gui.cli.main import run_command
from bertology_gui.storage import lessons


@pytest.fixture
def treebank_path(tmp_path):
    path = tmp_path / "mine.conllu"
    path.write_text(GOLD_CONLLU, encoding="utf-8")
    return path


def test_recorded_steps_play_in_another_window_and_keep_their_notes(launch_app, create_tiny_model, tmp_path):
    teacher = launch_app(create_tiny_model("bert"))
    teacher_pane = teacher.window.lesson_pane
    teacher.type_text("Owls | hunt ``` mice.")
    teacher.open_view(teacher.attention)
    teacher.click_figure(teacher.attention.grid_panel, layer=2, head=3)
    teacher.select_option(teacher.attention.options["style"], "Arcs")
    teacher_pane.add_step()
    expected_records = get_panel_records(teacher.attention.head_panel)
    teacher.open_view(teacher.pair)
    teacher.type_text("Owls {hunt|hunts}.", teacher.pair.first_field)
    teacher.click_button(teacher_pane.add_step_link)
    (recorded_path,) = lessons.list_user_lessons()
    assert len(teacher_pane.lesson.steps) == 2
    assert "set Drawing style: Arcs" in recorded_path.read_text()

    student = launch_app(create_tiny_model("gpt2"))
    student_pane = student.window.lesson_pane
    lesson_path = recorded_path.rename(tmp_path / "owls.md")
    edited_text = lesson_path.read_text().replace("What do you", "<b>What</b> ![x](owls.png) do you")
    lesson_path.write_text(edited_text, encoding="utf-16", newline="\r\n")
    student.drop_files(lesson_path)
    student.wait_until_idle()
    assert get_panel_records(student.attention.head_panel) == expected_records
    assert student.attention.options["style"].value == "arcs"
    assert "<b>What</b>" in student_pane.text_browser.toPlainText()

    student.qtbot.keyClicks(student_pane.notes_editor, "It looks back.")
    student.click_button(student_pane.next_button)
    student.wait_until_idle()
    assert get_panel_records(student.pair.preference_panel)[1]["text"] == "Owls hunts."
    assert student_pane.notes_editor.toPlainText() == ""
    student.click_button(student_pane.back_button)
    assert student_pane.notes_editor.toPlainText() == "It looks back."
    assert teacher.window.project.content.lesson_notes == {}

    # Some editors save by deleting the file and creating it again.
    renamed_text = lesson_path.read_text("utf-16").replace(f"## {student_pane.step.title}", "## Renamed")
    lesson_path.unlink()
    student.qtbot.wait(50)
    lesson_path.write_text(renamed_text)
    student.qtbot.waitUntil(lambda: student_pane.step.title == "Renamed")
    assert student_pane.notes_editor.toPlainText() == "It looks back."


def test_step_warns_of_each_setting_that_cannot_be_applied(tiny_user, tmp_path):
    lesson_path = tmp_path / "lesson.md"
    lesson_path.write_text(
        "## A\n```view\ncorpus: nowhere\nset Colour: red\nset Number of predictions: 7\nword: 2\n```\n"
        "## B\n```view\ntab: Nine\n```"
    )
    tiny_user.drop_files(lesson_path)
    pane = tiny_user.window.lesson_pane
    corpus_warning, control_warning, option_warning = pane.warning_box.warnings
    assert "“nowhere”" in corpus_warning
    assert "no control “Colour”" in control_warning
    assert "no option “7”" in option_warning
    assert tiny_user.context.selection.word == 1
    tiny_user.click_button(pane.next_button)
    assert pane.warning_box.warnings == ["There is no view “Nine”."]


def test_format_1_lesson_plays_from_a_pack(launch_app, create_tiny_model, tmp_path, monkeypatch):
    packs_directory = tmp_path / "packs"
    packs_directory.mkdir()
    lesson_path = SAMPLES_DIRECTORY / "format-1.md"
    pack_path = packs_directory / "a.bertology-pack"
    assert run_command(["pack", "--lesson", str(lesson_path), "--folder", "--out", str(pack_path)]) == 0
    monkeypatch.setenv("BERTOLOGY_PACKS", str(packs_directory))
    user = launch_app(create_tiny_model("bert"))
    user.qtbot.waitUntil(lambda: not user.window.packs.is_verifying)
    pane = user.window.lesson_pane
    selection = user.context.selection
    pane.show_lessons()
    assert (pane.lesson.title, pane.step.question, pane.warning_box.warnings) == ("A sample", "Who hunts?", [])
    assert (selection.sentence.forms[selection.word], selection.layer, selection.head) == ("did", 3, 4)
    assert user.context.session.ablated_heads == ((1, 2),)
    assert user.attention.options["style"].value == "heatmap"


def test_step_restores_its_treebank_and_gold_tree(user, treebank_path):
    pane = user.window.lesson_pane
    user.drop_files(treebank_path)
    user.click_corpus_sentence(1)
    user.open_view(user.syntax)
    pane.add_step()
    user.context.corpus.close_corpus()
    user.context.selection.set_gold_sentence(None)
    user.type_text("Owls hunt.")
    user.click_button(pane.reset_link)
    user.wait_until_idle()
    assert user.context.selection.sentence.forms == ["Odore", "di", "il", "porto"]
    assert "Below: gold tree" in user.syntax.tree_panel.figure.caption

    user.window.packs.open_builder()
    builder_dialog = user.window.packs.builder_dialog
    titles_by_kind = {source.item.kind: source.item.title for _, source, _ in builder_dialog._rows}
    assert (titles_by_kind["lessons"], titles_by_kind["corpora"]) == ("My lesson", "mine")
    builder_dialog.reject()


def test_tab_bar_fits_between_lesson_pane_and_corpus_pane(user, treebank_path):
    user.drop_files(treebank_path)
    user.window.lesson_pane.show_lessons()
    user.open_view(user.get_view("Similar"))
    tabs = user.window.tabs
    assert tabs.tabBar().width() == tabs.tabBar().sizeHint().width()
    assert tabs.buttons_by_mode["Similar"].parent().y() >= tabs.tabBar().height()


def test_lesson_does_not_render_a_local_image(tiny_user, tmp_path):
    image_color = QColor("magenta")
    image_path = tmp_path / "private.png"
    image = QImage(80, 80, QImage.Format.Format_RGB32)
    image.fill(image_color)
    image.save(str(image_path))
    lesson_path = tmp_path / "lesson.md"
    lesson_path.write_text(f"## A\nBefore ![an owl]({image_path.as_posix()})![](other.png) after.")
    tiny_user.drop_files(lesson_path)
    text_browser = tiny_user.window.lesson_pane.text_browser
    screenshot = text_browser.grab().toImage()
    rendered_colors = {screenshot.pixelColor(x, y).name() for x, y in product(range(0, 240, 8), range(0, 160, 8))}
    assert image_color.name() not in rendered_colors
    assert text_browser.toPlainText() == "Before an owl after."
