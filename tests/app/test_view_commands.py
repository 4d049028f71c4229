"""The command line that each view shows must reproduce the view's table."""

import pytest
from command_checks import check_commands, format_csv, parse_rounded_rows
from PySide6.QtWidgets import QApplication
from support import TINY_CHAT_MODEL, TINY_NLI_MODEL
from toy_treebank import write_toy_treebank

from bertology_gui.cli.main import run_command

pytestmark = pytest.mark.usefixtures("short_training")

# Each name is a comma-separated list of the arguments of `GuiUser.get_view`.
MASKED_MODEL_VIEWS = (
    *("Sentence", "Attention", "Saliency", "Can I trust this?", "Reduction"),
    *("Results", "Quick pair", "Interventions", "Reading times"),
    *("Edits, One example", "Context, One word", "Questions, A table", "Competence"),
    *("Similar", "Analogies, One", "Entities, A term"),
)
# The commands of these views cannot name their built-in data, so each is given a file of this name and content.
FILES_BY_VIEW = {
    "Saliency, File": ("sentences.txt", "The key ___ here.\nOwls ___ mice.\n"),
    "Edits, Data set": ("examples.csv", "sentence\nThe key ___ here.\nThe old owls ___ mice.\n"),
    "Analogies, A set of them": ("questions.txt", ": royal\nman woman king queen\n"),
}
CORPUS_VIEWS = (
    *("Attention, Corpus", "Probes, Corpus", "Syntax, Corpus"),
    *("Uses, Like this one", "Uses, Senses", "Maps, Corpus", "Maps, Layers"),
)
# These use the probes that the corpus views train.
PROBE_VIEWS = ("Probes, This sentence", "Syntax, This sentence", "Two sentences")
ENTITY_CORPUS_VIEW = "Entities, Accuracy"
WORD_LIST_VIEW = "Maps, List"
STIMULI_VIEW = "Stimuli"
CAUSAL_MODEL_VIEW = "Context, A text"
NLI_MODEL_VIEW = "Heuristics"
CHAT_MODEL_VIEW = "Questions, Ask"


def get_named_view(user, name):
    return user.get_view(*name.split(", "))


def open_named_view(user, name):
    return user.open_view_by_name(*name.split(", "))


def check_view_command(user, name, capsys):
    """Open the view, confirm its long job if it asks, and compare its table with the output of its command."""
    view = open_named_view(user, name)
    if view.job is None and view.input_error is None:
        user.run_suggested_job(view)
    check_commands(user, [view], capsys)


def open_view_file(user, name, path):
    """Open the view, check that the command for its built-in data carries a note, and open `path` in it."""
    view = open_named_view(user, name)
    assert view.build_command_script().notes
    view.open_file(path)
    user.qtbot.waitUntil(lambda: path in view.files.values())


def test_every_view_is_covered(tiny_user):
    single_views = (
        ENTITY_CORPUS_VIEW,
        WORD_LIST_VIEW,
        STIMULI_VIEW,
        CAUSAL_MODEL_VIEW,
        NLI_MODEL_VIEW,
        CHAT_MODEL_VIEW,
    )
    names = (*MASKED_MODEL_VIEWS, *FILES_BY_VIEW, *CORPUS_VIEWS, *PROBE_VIEWS, *single_views)
    covered_classes = {type(get_named_view(tiny_user, name)) for name in names}
    assert covered_classes == set(tiny_user.window.tabs.view_classes)


def test_commands_reproduce_tables_with_ablation_and_leading_hyphens(tiny_user, capsys, subtests):
    tiny_user.saliency.options["step_count"].set_value(16)
    view_state = {"sentence": "-ly isn't one's word.", "word": "3", "compare": "is | -s", "off": "1-2"}
    assert tiny_user.window.view_states.apply_state(view_state) == []
    for name in MASKED_MODEL_VIEWS:
        with subtests.test(name):
            check_view_command(tiny_user, name, capsys)


def test_commands_reproduce_tables_of_files(tiny_user, tmp_path, capsys, subtests):
    for name, (file_name, content) in FILES_BY_VIEW.items():
        with subtests.test(name):
            (tmp_path / file_name).write_text(content)
            open_view_file(tiny_user, name, tmp_path / file_name)
            check_view_command(tiny_user, name, capsys)


def test_commands_reproduce_tables_of_a_corpus_and_its_probes(tiny_user, tmp_path, capsys, subtests):
    tiny_user.drop_files(write_toy_treebank(tmp_path, sentence_count=60))
    tiny_user.type_text("the", tiny_user.open_view_by_name("Senses").word_input.field)
    for name in (*CORPUS_VIEWS, *PROBE_VIEWS):
        with subtests.test(name):
            check_view_command(tiny_user, name, capsys)


def test_command_reproduces_entity_accuracy(tiny_user, tmp_path, capsys):
    path = tmp_path / "names.iob2"
    path.write_text("1\tAda\tB-PER\n2\tleft\tO\n3\tOslo\tB-LOC\n\n1\tRome\tB-LOC\n2\tfell\tO\n")
    tiny_user.drop_files(path)
    check_view_command(tiny_user, ENTITY_CORPUS_VIEW, capsys)


def test_command_reproduces_a_word_list_map_once_the_list_is_saved(tiny_user, tmp_path, monkeypatch, capsys):
    view = open_named_view(tiny_user, WORD_LIST_VIEW)
    assert view.build_command_script().notes == ["First save the words as words.txt."]
    monkeypatch.chdir(tmp_path)
    (tmp_path / "words.txt").write_text(view.editor.toPlainText(), "utf-8")
    check_view_command(tiny_user, WORD_LIST_VIEW, capsys)


def test_command_reproduces_the_stimulus_check(tiny_user, capsys):
    """This view has no figure, so the command is compared with the table that the view exports."""
    view = tiny_user.open_view_by_name(STIMULI_VIEW)
    (command_line,) = view.build_command_script().command_lines
    assert run_command(command_line.arguments) == 0
    assert parse_rounded_rows(capsys.readouterr().out) == parse_rounded_rows(format_csv(view.result.build_table()))


def test_command_reproduces_context_ablation(launch_app, create_tiny_model, tmp_path, capsys):
    user = launch_app(create_tiny_model("gpt2"))
    view = get_named_view(user, CAUSAL_MODEL_VIEW)
    # These are below the presets, to fit the tiny model's 64 positions and keep the test short.
    view.options["window_size"].set_options({20: "20 words"})
    view.options["target_count"].set_options({5: "5 targets"})
    path = tmp_path / "story.txt"
    path.write_text("The owl met the old king. The baker sold a loaf to the guard. " * 4)
    open_view_file(user, CAUSAL_MODEL_VIEW, path)
    check_view_command(user, CAUSAL_MODEL_VIEW, capsys)


def test_command_reproduces_nli_heuristics(launch_app, create_tiny_model, capsys):
    check_view_command(launch_app(create_tiny_model(*TINY_NLI_MODEL)), NLI_MODEL_VIEW, capsys)


def test_command_reproduces_a_conversation_and_can_be_copied(launch_app, create_tiny_model, capsys):
    user = launch_app(create_tiny_model(*TINY_CHAT_MODEL))
    # The shortest preset would exceed the tiny model's 64 positions.
    get_named_view(user, CHAT_MODEL_VIEW).options["max_token_count"].set_options({3: "3 tokens"})
    check_view_command(user, CHAT_MODEL_VIEW, capsys)
    user.handle_next_dialog(lambda dialog: user.click_button(dialog.copy_button))
    user.context.show_command()
    user.qtbot.waitUntil(lambda: QApplication.clipboard().text().startswith("bertology ask "))
