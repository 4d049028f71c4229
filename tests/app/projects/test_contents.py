"""What a reopened project restores, and which files it reads only after confirmation."""

import sys

import pytest
from PySide6.QtWidgets import QMessageBox
from support import GOLD_CONLLU, get_panel_records
from toy_treebank import write_toy_treebank

from bertology_gui.app.projects.file_trust import is_distributed_with
from bertology_gui.engine.hub.library import register_model_directory
from bertology_gui.probes import library
from bertology_gui.storage.projects import project_file
from bertology_gui.storage.projects.project_file import BlobStore, Project

pytestmark = pytest.mark.usefixtures("short_training")
StandardButton = QMessageBox.StandardButton
TEXTS_KEY = "Experiments: Texts"


@pytest.fixture
def user(tiny_user):
    return tiny_user


def paste_conllu(user, text):
    dialog = user.context.corpus_opener.paste_dialog
    dialog.open()
    dialog.editor.setPlainText(text)
    user.qtbot.waitUntil(dialog.use_button.isEnabled)
    user.click_button(dialog.use_button)
    user.wait_until_idle()


def write_project(path, **fields):
    path.parent.mkdir(exist_ok=True)
    project_file.write_project(path, Project(**fields), BlobStore())
    return path


def open_project(user, path):
    user.drop_files(path)
    user.qtbot.waitUntil(lambda: user.context.session.is_idle, timeout=60_000)


def test_pasted_gold_trees_are_saved_with_their_sentences(user, launch_app, tmp_path):
    trees = []
    for text in GOLD_CONLLU.strip().split("\n\n"):
        paste_conllu(user, text)
        trees.append(user.context.selection.gold_sentence)
    user.window.lesson_pane.add_step()
    user.save_project(tmp_path / "trees.bertology")
    user.window.sentence_bar.show_example("A garden path")
    next_user = launch_app()
    open_project(next_user, tmp_path / "trees.bertology")
    selection = next_user.context.selection
    assert selection.gold_sentence.heads == trees[1].heads
    assert selection.sentence.forms == ["Odore", "di", "il", "porto"]
    sentence_bar = next_user.window.sentence_bar
    sentence_bar.show_entry(
        next(sentence_entry for sentence_entry in sentence_bar.project_entries if "heron" in sentence_entry["text"])
    )
    assert selection.gold_sentence.heads == trees[0].heads
    next_user.click_button(next_user.window.lesson_pane.reset_link)
    assert selection.gold_sentence.heads == trees[1].heads


def test_compared_model_setting_is_preserved_when_model_is_missing(
    user, launch_app, create_tiny_model, tmp_path, monkeypatch
):
    path = tmp_path / "study.bertology"
    compared_model = register_model_directory(create_tiny_model("gpt2"))
    user.open_view(user.results)
    user.select_option(user.results.model_comparison, compared_model.title, stays_selected=False)
    user.open_view(user.sentence)
    user.save_project(path)
    user.window.project_files.create_project()
    assert user.results.model_comparison.models == []
    open_project(user, path)
    assert user.results.model_comparison.models == [compared_model]

    monkeypatch.setenv("BERTOLOGY_HOME", str(tmp_path / "other home"))
    open_project(user, path)
    assert "is not on this computer" in user.window.warning_box.warnings[0]
    assert user.window.project_files.save_project()
    assert (
        project_file.read_project(path)[0].settings_by_view["Experiments: Results"]["Compare with"]
        == compared_model.name
    )


def test_unknown_settings_are_reported_and_preserved(user, tmp_path):
    settings = {
        "Attention: This sentence": {"Colour": "red", "Drawing style": "Spirals", "file file": "a.txt"},
        "Music: Scales": {"Key": "D"},
    }
    path = write_project(tmp_path / "study.bertology", settings_by_view=settings)
    open_project(user, path)
    warnings = " ".join(user.window.warning_box.warnings)
    for expected in ("no control “Colour”", "no option “Spirals”", "no view “Music: Scales”"):
        assert expected in warnings
    assert user.window.project_files.save_project()
    assert settings.items() <= project_file.read_project(path)[0].settings_by_view.items()


def test_finished_probe_runs_are_restored_without_training(user, launch_app, tmp_path, monkeypatch):
    def get_tables(user):
        tables = []
        for view in (user.probing, user.parsing):
            user.open_view(view)
            tables += [(get_panel_records(panel), panel.figure.methods_text) for panel in view.panels] + [
                view.warning_list.warnings
            ]
        return tables

    path = tmp_path / "study.bertology"
    corpus_path = write_toy_treebank(tmp_path, sentence_count=60)
    user.drop_files(corpus_path)
    user.save_project(path)
    user.open_view(user.probing)
    user.click_button(user.probing.options["include_description_length"])
    user.select_option(user.probing.chart_choice, "Several labels")
    for view in (user.probing, user.parsing):
        user.open_view(view)
        user.click_button(view.run_button)
        user.wait_for_long_jobs()
    expected = get_tables(user)
    assert user.window.project.is_unsaved
    assert user.window.project_files.save_project()

    monkeypatch.setattr("bertology_gui.probes.fitting.Trainer.__init__", lambda *_: pytest.fail("trained again"))
    next_user = launch_app()
    open_project(next_user, path)
    assert get_tables(next_user) == expected
    assert not next_user.window.project.is_unsaved
    assert next_user.probing.result.build_table().columns == user.probing.result.build_table().columns

    for probes_path in library.list_user_probes():
        library.delete_probe_file(probes_path)
    open_project(next_user, path)
    assert "probes are not on this computer" in next_user.parsing.message_pane.text_label.text()
    assert next_user.window.project_files.save_project()
    assert len(project_file.read_project(path)[0].run_blobs) == 2

    write_toy_treebank(tmp_path, sentence_count=60, seed=1)
    open_project(next_user, path)
    assert "differs from the corpus" in next_user.window.warning_box.warnings[0]
    assert next_user.parsing.result is None


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")
def test_links_directories_and_hidden_files_are_classified_as_external(tmp_path):
    directory = tmp_path / "received"
    (directory / ".hidden").mkdir(parents=True)
    for path in (tmp_path / "diary.txt", directory / ".hidden" / "key.txt", directory / "items.txt"):
        path.touch()
    (directory / "link.txt").symlink_to(tmp_path / "diary.txt")
    names = ["items.txt", "link.txt", ".hidden/key.txt", "../diary.txt", "."]
    assert [name for name in names if is_distributed_with(directory / name, directory)] == ["items.txt"]


def test_reading_outside_project_directory_requires_confirmation(user, tmp_path):
    reference = "../diary.txt"
    path = write_project(
        tmp_path / "received" / "study.bertology",
        view_state={"tab": "Experiments", "view": "Texts", "set Text": ""},
        settings_by_view={TEXTS_KEY: {"Text": "", "file file": reference}},
        corpus_references=[reference],
    )
    (tmp_path / "diary.txt").write_text("My private thoughts are here.")
    for _ in ("as received", "as saved again"):
        user.answer_message_box(StandardButton.Cancel)
        open_project(user, path)
        assert "diary.txt" in user.__dict__.pop("message_box_text")
        assert not user.texts.files and user.context.corpus.corpus is None
        assert user.window.project_files.save_project()
        project, blobs, _ = project_file.read_project(path)
        assert project.corpus_references == [reference]
        assert not any("private" in str(blobs.load_document(name)) for name in blobs)

    user.answer_message_box(StandardButton.Yes)
    for _ in ("asked", "remembered"):
        open_project(user, path)
        assert get_panel_records(user.texts.surprisal_panel)[1]["word"] == "private"


def test_locally_saved_project_reopens_its_files_without_confirmation(user, tmp_path):
    (tmp_path / "projects").mkdir()
    path = tmp_path / "projects" / "study.bertology"
    user.drop_files(write_toy_treebank(tmp_path, sentence_count=5))
    user.save_project(path)
    user.window.project_files.create_project()
    open_project(user, path)
    assert len(user.context.corpus.corpus.sentences) == 5


def test_recent_file_is_not_read_by_name_without_confirmation(user, tmp_path):
    (tmp_path / "diary.txt").write_text("My private thoughts are here.")
    user.context.recent_files.add_paths([tmp_path / "diary.txt"])
    view_state = {"tab": "Experiments", "view": "Texts", "file": "diary.txt", "corpus": "diary.txt"}
    open_project(user, write_project(tmp_path / "received" / "study.bertology", view_state=view_state))
    assert not user.texts.files and user.context.corpus.corpus is None

    lesson_path = tmp_path / "received" / "lesson.md"
    lesson_path.write_text("## A\n```view\nfile: diary.txt\nview: Texts\n```")
    user.answer_message_box(StandardButton.Cancel)
    open_project(user, lesson_path)
    assert "diary.txt" in user.message_box_text
    assert not user.texts.files
