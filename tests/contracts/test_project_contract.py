"""Projects saved by commits a9310a1 (format 1) and 0d746a0 (format 2) open completely, and keep their keys and values.

Both projects have every control of every view changed from its default. A control whose options depend on data has
the placeholder “Another option” where the sample data offered no second option. The project of format 1 also has a
pinned figure of each kind.
"""

import gc
import json
import zipfile

import pytest
from PySide6.QtCore import QSettings
from support import SAMPLES_DIRECTORY

from bertology_gui.app.main_window import MainWindow
from bertology_gui.plotting.export.panels import compose_panels
from bertology_gui.plotting.export.recording import replay_figure
from bertology_gui.plotting.export.rendering import ExportOptions, FigureRenderer
from bertology_gui.storage.projects.project_file import load_sheet, read_project, write_project
from bertology_gui.storage.projects.serialization import serialize_sheet

FORMAT_1_PROJECT = SAMPLES_DIRECTORY / "contracts" / "format-1-all-views.bertology"
FORMAT_2_PROJECT = SAMPLES_DIRECTORY / "contracts" / "format-2-all-views.bertology"


def read_members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def read_project_json(path):
    return json.loads(read_members(path)["project.json"])


@pytest.fixture
def open_and_save(qtbot, sample_directory):
    """A function that opens a project in a window, checks that nothing is reported, saves it and returns its JSON."""
    settings = QSettings(str(sample_directory / "settings.ini"), QSettings.Format.IniFormat)
    settings.setValue("model", str(sample_directory / "tiny-bert"))
    gc.disable()  # As in the application: Qt objects must not be collected on the worker thread.
    window = MainWindow(settings)
    window.start_session()

    def wait_until_idle():
        qtbot.waitUntil(
            lambda: window.context.session.model is not None and window.context.session.is_idle, timeout=120_000
        )

    def open_and_save_project(path):
        wait_until_idle()
        window.project_files.clear_unsaved_changes()
        window.project_files.open_project(path)
        # Unknown views, controls and options are preserved on saving, and are revealed only by these warnings.
        assert window.warning_box.warnings == []
        wait_until_idle()
        assert window.project_files.save_project()
        return read_project_json(path)

    yield open_and_save_project
    window.project_files.clear_unsaved_changes()
    window.close()
    window.context.session.close_worker()
    window.deleteLater()
    qtbot.wait(1)
    gc.enable()


@pytest.mark.parametrize("sample_path", [FORMAT_1_PROJECT, FORMAT_2_PROJECT], ids=["format 1", "format 2"])
def test_the_window_saves_every_value_under_its_original_key(sample_path, open_and_save, sample_directory):
    expected = read_project_json(sample_path)
    actual_json = open_and_save(sample_directory / sample_path.name)
    for key in ("settings", "corpus", "notes", "lesson_notes", "columns"):
        assert actual_json[key] == expected[key]
    assert expected["scene"].items() <= actual_json["scene"].items()
    assert set(expected.get("runs", [])) <= set(actual_json["runs"])
    pinned_figures = [figure for figure in actual_json["figures"] if figure["is_pinned"]]
    for actual_figure, expected_figure in zip(pinned_figures, expected["figures"], strict=True):
        assert expected_figure.items() <= actual_figure.items()


def test_every_released_option_text_is_accepted(open_and_save, sample_directory):
    options_by_view = json.loads((sample_directory / "options-a9310a1.json").read_bytes())
    max_option_count = max(len(options) for controls in options_by_view.values() for options in controls.values())
    for option_index in range(max_option_count):
        settings_by_view = {
            view: {control: options[option_index % len(options)] for control, options in options_by_control.items()}
            for view, options_by_control in options_by_view.items()
        }
        path = sample_directory / f"options-{option_index}.bertology"
        with zipfile.ZipFile(path, "w") as archive:
            # The visible view takes its settings from the scene, so show one that has no controls.
            scene = {"tab": "Experiments", "view": "Stimuli"}
            document = {"format_version": 1, "scene": scene, "settings": settings_by_view}
            archive.writestr("project.json", json.dumps(document))
        saved_settings_by_view = open_and_save(path)["settings"]
        for view, settings in settings_by_view.items():
            for control, option in settings.items():
                # A control at its default, which is its first option, is not saved.
                default_option = options_by_view[view][control][0]
                assert saved_settings_by_view.get(view, {}).get(control, default_option) == option, (view, control)


def test_every_kind_of_pinned_figure_is_drawn(qapp):
    project, blobs, _ = read_project(FORMAT_1_PROJECT)
    command_ids = set()
    for figure in project.figures:
        drawings = blobs.load_document(figure.drawings_blob)
        command_ids.update(command[0] for command in drawings[0]["strokes"])
        # The board would hide an exception from `replay_figure` behind a message.
        assert not replay_figure(drawings, 600, False, True).bounds.isEmpty(), figure.title
        restored_figure = compose_panels([figure], blobs)
        assert b"</text>" in FigureRenderer(restored_figure, ExportOptions(is_greyscale=True)).to_bytes(".svg"), (
            figure.title
        )
        assert restored_figure.build_table().columns
    assert command_ids == {"text", "box", "path", "picture", "points", "ticks"}


def test_a_project_of_format_2_is_rewritten_with_identical_members(tmp_path):
    project, blobs, _ = read_project(FORMAT_2_PROJECT)
    assert json.dumps(serialize_sheet(load_sheet(blobs, project.stimuli_blob))) == json.dumps(
        blobs.load_document(project.stimuli_blob)
    )
    write_project(tmp_path / "copy.bertology", project, blobs)
    assert read_members(tmp_path / "copy.bertology") == read_members(FORMAT_2_PROJECT)


def test_a_lone_surrogate_does_not_prevent_saving(tmp_path):
    project, blobs, _ = read_project(FORMAT_2_PROJECT)
    project.notes = "\ud83d"
    project.lesson_notes = {"\ud83d": {"\ud83d": "\ud83d"}}
    write_project(tmp_path / "copy.bertology", project, blobs)
    assert read_project(tmp_path / "copy.bertology")[0] == project
