"""Projects, the board and recovery."""

import io
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from pypdf import PdfReader
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QMessageBox
from support import GOLD_CONLLU, SAMPLES_DIRECTORY, get_panel_records
from toy_treebank import generate_toy_conllu

from bertology_gui.errors import InputError
from bertology_gui.plotting.export.panels import compose_panels
from bertology_gui.plotting.export.rendering import COLUMN_WIDTH_MM, PAGE_WIDTH_MM, ExportOptions, FigureRenderer
from bertology_gui.storage.projects import project_file
from bertology_gui.storage.projects.recovery import RecoveryStore

pytestmark = pytest.mark.usefixtures("short_training")

SAMPLE_PATH = SAMPLES_DIRECTORY / "format-1.bertology"
StandardButton = QMessageBox.StandardButton


def read_pdf_text(path):
    return " ".join(" ".join(page.extract_text() for page in PdfReader(path).pages).split())


def render_pixels(figure, options):
    image = FigureRenderer(figure, options).render_image(100)
    return np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1).astype(int)


def populate_project(user, tmp_path):
    corpus_path = tmp_path / "data" / "mine.conllu"
    corpus_path.parent.mkdir()
    corpus_path.write_text(GOLD_CONLLU, encoding="utf-8")
    user.drop_files(corpus_path)
    user.context.stimuli.apply_edit(user.context.stimuli.sheet.replace_cells({(0, 3): "=The <b>ladder"}))
    user.type_text("Owls didn't hunt.")
    user.window.sentence_bar.show_sentence(
        user.context.selection.sentence.replace_boundaries(["Owls", "did", "n't", "hunt", "."]), 1
    )
    user.wait_until_idle()
    user.click_button(user.sentence.tier_panel.buttons_by_name["pin"])
    user.open_view(user.attention)
    user.select_option(user.attention.options["style"], "Heatmap")
    user.context.exporter.pin_requested.emit(user.attention.head_panel.figure)
    board = user.window.board_controller.board
    board.show_and_raise()
    user.qtbot.keyClicks(board.notes_editor, "Ask about <s>.")
    board.hide()
    return corpus_path


def test_moved_project_is_restored_completely(launch_app, create_tiny_model, tmp_path):
    directory = tmp_path / "work"
    directory.mkdir()
    user = launch_app(create_tiny_model("bert"))
    populate_project(user, directory)
    user.answer_save_dialog(directory / "owls")
    assert user.window.project_files.save_project() and "not saved" not in user.window.windowTitle()
    moved_directory = directory.rename(tmp_path / "moved")

    next_user = launch_app(create_tiny_model("gpt2"))
    next_user.type_text("A private sentence.")
    next_user.drop_files(moved_directory / "owls.bertology")
    next_user.wait_until_idle()
    window = next_user.window
    assert window.context.selection.sentence == user.context.selection.sentence and window.context.selection.word == 1
    assert window.tabs.current_view is next_user.attention and next_user.attention.options["style"].value == "heatmap"
    assert (
        get_panel_records(next_user.attention.head_panel) == get_panel_records(user.attention.head_panel)
        and not window.warning_box.warnings
    )
    assert (
        window.context.stimuli.sheet.rows == user.context.stimuli.sheet.rows
        and len(window.context.corpus.corpus.sentences) == 2
    )
    assert (
        window.project.content.notes == "Ask about <s>."
        and window.project.content.figures == user.window.project.content.figures
    )

    # A missing corpus is reported, and the project keeps its reference.
    shutil.rmtree(moved_directory / "data")
    next_user.drop_files(moved_directory / "owls.bertology")
    assert "mine.conllu is not at" in window.warning_box.warnings[0] and window.project_files.save_project()
    saved_project, *_ = project_file.read_project(moved_directory / "owls.bertology")
    assert saved_project.corpus_references == ["data/mine.conllu"] and "private" not in str(
        saved_project.sentence_history
    )


def test_stored_figure_renders_like_original(user):
    for view in (user.sentence, user.attention, user.syntax):
        user.open_view(view)
        for panel in (panel for panel in view.panels if panel.figure):
            user.window.project_figures.pin_figure(panel.figure)
            stored_figure = compose_panels(user.window.project.content.figures[-1:], user.window.project.blobs)
            for options in (ExportOptions(PAGE_WIDTH_MM), ExportOptions(COLUMN_WIDTH_MM, is_greyscale=True)):
                expected_pixels = render_pixels(panel.figure, options)
                stored_pixels = render_pixels(stored_figure, options)
                assert abs(len(expected_pixels) - len(stored_pixels)) <= 1, panel.figure.title
                assert (
                    np.abs(expected_pixels[: len(stored_pixels)] - stored_pixels[: len(expected_pixels)]).mean() < 1.5
                ), panel.figure.title
            assert json.dumps([*map(list, stored_figure.build_table().rows)]) == json.dumps(
                [*map(list, panel.figure.build_table().rows)]
            )


def test_format_1_opens_and_shows_its_figures_without_its_model(launch_app, create_tiny_model, tmp_path):
    user = launch_app(create_tiny_model("bert"))
    user.drop_files(SAMPLE_PATH)
    user.wait_until_idle()
    window = user.window
    board = user.window.board_controller.board
    assert window.context.session.load_error and board.isVisible() and board.preview_panel.figure.title == "2 panels"
    assert window.context.selection.sentence.forms == ["Owls", "did", "n't", "hunt", "."]
    assert (
        window.context.stimuli.sheet.rows[0][3] == "=The <b>ladder"
        and window.lesson_pane.notes_editor.toPlainText() == "Four pieces."
    )
    assert user.attention.options["style"].value == "heatmap" and board.notes_editor.toPlainText() == "Ask about <s>."
    board.record_list.setCurrentRow(2)
    user.click_button(board.move_up_link)
    board.caption_editor.setPlainText("Who looks <b>where</b>.")
    user.answer_save_dialog(tmp_path / "handout.pdf")
    user.click_button(board.handout_button)
    text = read_pdf_text(tmp_path / "handout.pdf")
    for expected in (
        "Figure 1. (a) Who looks <b>where</b>. (b)",
        "Owls",
        "Four pieces.",
        "@inproceedings{clark2019,",
        "Computed with",
    ):
        assert expected in text
    board.record_list.item(3).setCheckState(Qt.CheckState.Checked)
    board.record_list.setCurrentRow(0)
    assert board.preview_panel.figure.title == "3 panels" and "not saved" in window.windowTitle()


def test_unsaved_work_is_recovered_only_after_its_lock_is_released(launch_app, create_tiny_model, tmp_path):
    user = launch_app(create_tiny_model("bert"))
    populate_project(user, tmp_path)
    user.window.project_files.write_recovery_copy()
    assert not [*RecoveryStore.claim_abandoned_stores()]
    # The operating system releases the lock of a process that is killed.
    user.window.project_files._recovery._lock.release()
    user.window.project_files.write_recovery_copy = lambda: None
    next_user = launch_app()
    assert (
        "Your unsaved work is back" in next_user.window.warning_box.warnings[0]
        and next_user.window.project.content.notes == "Ask about <s>."
    )
    assert (
        len(next_user.window.project.content.figures) == 2
        and next_user.context.stimuli.sheet.rows[0][3] == "=The <b>ladder"
    )
    next_user.answer_message_box(StandardButton.Cancel)
    assert not next_user.window.close()
    next_user.answer_message_box(StandardButton.Discard)
    assert next_user.window.close() and not [*(tmp_path / "home" / "unsaved").glob("*/*")]


def test_two_instances_do_not_overwrite_each_other(launch_app, create_tiny_model, tmp_path):
    path = Path(shutil.copy(SAMPLE_PATH, tmp_path))
    first_user = launch_app(create_tiny_model("bert"))
    second_user = launch_app(create_tiny_model("bert"))
    for user, note in ((first_user, "first"), (second_user, "second")):
        user.drop_files(path)
        user.window.project.content.notes = note
    assert first_user.window.project_files.save_project()
    second_user.answer_message_box(
        StandardButton.Save, lambda: second_user.answer_save_dialog(tmp_path / "mine.bertology")
    )
    assert second_user.window.project_files.save_project() and "has been changed" in second_user.message_box_text
    assert [project_file.read_project(saved_path)[0].notes for saved_path in (path, tmp_path / "mine.bertology")] == [
        "first",
        "second",
    ]


def build_modified_project(modify_archive):
    with zipfile.ZipFile(SAMPLE_PATH) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(files["project.json"])
    modify_archive(manifest, files)
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in (files | {"project.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("build_content", "message"),
    [
        (lambda: b"", "damaged"),
        (lambda: SAMPLE_PATH.read_bytes()[:-200], "damaged"),
        (lambda: build_modified_project(lambda manifest, _: manifest.update(format_version=3)), "newer BERTology"),
        (lambda: build_modified_project(lambda manifest, _: manifest.update(notes=7)), "damaged"),
        (lambda: build_modified_project(lambda manifest, _: manifest.update(stimuli="../x")), "damaged"),
        (lambda: build_modified_project(lambda manifest, files: files.pop(manifest["stimuli"])), "damaged"),
        (
            lambda: build_modified_project(
                lambda manifest, files: files.update({manifest["figures"][0]["table"]: b"x"})
            ),
            "checksum",
        ),
    ],
)
def test_invalid_project_is_rejected_and_unmodified(build_content, message, tmp_path):
    path = tmp_path / "a.bertology"
    original_bytes = build_content()
    path.write_bytes(original_bytes)
    with pytest.raises(InputError, match=message):
        project_file.read_project(path)
    assert path.read_bytes() == original_bytes


def test_failed_save_preserves_the_existing_file(tmp_path, monkeypatch):
    path = Path(shutil.copy(SAMPLE_PATH, tmp_path))
    project, blobs, checksum = project_file.read_project(path)

    def raise_disk_full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", raise_disk_full)
    with pytest.raises(InputError, match="No space"):
        project_file.write_project(path, project, blobs, checksum)
    assert path.read_bytes() == SAMPLE_PATH.read_bytes() and [file_path.name for file_path in tmp_path.glob("*.*")] == [
        path.name
    ]


def test_lesson_requires_confirmation_to_replace_project_stimuli(launch_app, create_tiny_model, tmp_path):
    user = launch_app(create_tiny_model("bert"))
    window = user.window
    edited_sheet = window.context.stimuli.sheet.replace_cells({(0, 3): "The rope"})
    window.context.stimuli.apply_edit(edited_sheet)
    user.answer_save_dialog(tmp_path / "a.bertology")
    assert window.project_files.save_project()
    for _ in ("as saved", "as reopened"):
        user.answer_message_box(StandardButton.Cancel)
        assert (
            "still open" in window.view_states.apply_state({"stimuli": "agreement-en"})[0]
            and window.context.stimuli.sheet.rows == edited_sheet.rows
        )
        user.drop_files(tmp_path / "a.bertology")


def test_rules_and_data_files_are_scoped_to_their_project_and_pin(launch_app, create_tiny_model, tmp_path):
    user = launch_app(create_tiny_model("bert"))
    window = user.window
    path = tmp_path / "mine.csv"
    path.write_text("sentence\nThe key ___ here.\n")
    window.view_states.apply_state(
        {"rules": "key -> door", "tab": "Challenges", "view": "Edits, Data set", "file": "mine.csv"}, tmp_path
    )
    dataset_view = user.get_view("Data set")
    user.qtbot.waitUntil(lambda: dataset_view.flip_panel.figure is not None and not window.context.jobs.running_jobs)
    window.project_figures.pin_figure(dataset_view.flip_panel.figure)
    user.open_view(user.sentence)
    user.answer_save_dialog(tmp_path / "a.bertology")
    assert window.project_files.save_project() and not window.project.is_unsaved
    window.project_files.create_project()
    example_view = user.get_view("One example")
    assert "key" not in example_view.perturbation_controls.rules_field.toPlainText() and not dataset_view.files
    user.drop_files(tmp_path / "a.bertology")
    assert (
        example_view.perturbation_controls.rules_field.toPlainText() == "key -> door" and not window.project.is_unsaved
    )
    user.qtbot.waitUntil(lambda: dataset_view.dataset.has_files)
    dataset_view.close_files()
    assert not window.view_states.apply_state(
        window.project.content.figures[0].view_state, tmp_path
    ) and dataset_view.files == {"file": path}
    user.type_text("Another sentence.")
    user.answer_message_box(StandardButton.Cancel)
    assert not window.project_files.confirm_close()


def test_pasted_corpus_is_saved_in_the_project(launch_app, create_tiny_model, tmp_path):
    user = launch_app(create_tiny_model("bert"))
    dialog = user.context.corpus_opener.paste_dialog
    dialog.open()
    dialog.editor.setPlainText(generate_toy_conllu(3))
    user.qtbot.waitUntil(dialog.use_button.isEnabled)
    user.click_button(dialog.use_button)
    user.wait_until_idle()
    user.answer_save_dialog(tmp_path / "mine")
    assert user.window.project_files.save_project()
    next_user = launch_app()
    next_user.drop_files(tmp_path / "mine.bertology")
    assert (
        next_user.context.corpus.corpus.pasted_text == generate_toy_conllu(3)
        and len(next_user.context.corpus.corpus.sentences) == 3
    )
    assert not next_user.window.project.is_unsaved


def test_missing_model_prompts_to_restore_previous_model(user):
    user.click_button(user.sentence.prediction_panel.buttons_by_name["pin"])
    user.window.model_bar.load_model("someone/absent")
    user.wait_until_idle()
    assert not user.window.board_controller.board.isVisible()
    back_button = next(
        button for button in user.window.model_page.findChildren(QAbstractButton) if button.text().startswith("Go back")
    )
    user.click_button(back_button)
    user.wait_until_idle()
    assert user.context.session.model.entry.title == "bert-base-cased"
