"""The lifetime of long jobs, and the command lines that reproduce their results."""

import csv
import inspect
import threading
from annotationlib import Format
from dataclasses import fields

import pytest
from support import get_panel_records

from bertology_gui.analyses.registry import list_view_types
from bertology_gui.cli.main import run_command
from bertology_gui.engine.hub.library import register_model_directory
from bertology_gui.formats.stimuli.builtin_sets import build_builtin_sheet
from bertology_gui.widgets.state.session import Priority


@pytest.fixture
def block_worker(tiny_user):
    """A function that keeps long jobs queued until the end of the test, while more urgent jobs still run."""
    test_finished = threading.Event()

    def run_blocking_job(progress):
        while not test_finished.wait(0.01):
            progress.report_fraction(0)

    yield lambda: tiny_user.context.session.submit_job("blocker", run_blocking_job, lambda *_: None, Priority.LONG_RUN)
    test_finished.set()


def open_results(user, sheet):
    user.context.stimuli.replace_sheet(sheet)
    return user.open_view_by_name("Results")


def compare_with_model(user, view, model_directory):
    register_model_directory(model_directory)
    view.model_comparison.load_installed_models()
    view.refresh_view()
    user.select_option(view.model_comparison, model_directory.name, stays_selected=False)
    user.wait_for_long_jobs()


def check_command_means(view, capsys):
    """Assert that the command lines of `view` together print the means of its figure, in the same order."""
    rows = []
    for command_line in view.build_command_script().command_lines:
        assert run_command(command_line.arguments) == 0
        rows += csv.DictReader(capsys.readouterr().out.splitlines())
    expected_means = [float(record["surprisal"]) for record in get_panel_records(view.main_panel)]
    assert [float(row["surprisal"]) for row in rows] == pytest.approx(expected_means, abs=1e-5)


def test_a_requested_job_survives_hiding_its_view_with_an_input_error(tiny_user, block_worker, tmp_path):
    table_path = tmp_path / "questions.csv"
    table_path.write_text("question,answer\n" + "".join(f"Owl {number} hunts ___.,mice\n" for number in range(101)))
    view = tiny_user.open_view_by_name("Questions", "A table")
    view.open_file(table_path)
    tiny_user.qtbot.waitUntil(lambda: not view.dataset.is_loading)
    block_worker()
    tiny_user.click_button(view.run_button)
    job = view.job
    view.open_file(tmp_path / "missing.csv")
    tiny_user.qtbot.waitUntil(lambda: not view.dataset.is_loading)
    assert view.input_error

    tiny_user.window.tabs.show_view(tiny_user.sentence)
    assert tiny_user.context.jobs.running_jobs == [job]


def test_an_automatic_job_is_dropped_when_its_view_is_hidden(tiny_user, block_worker):
    block_worker()
    tiny_user.open_view(tiny_user.get_view("Competence"))
    assert tiny_user.context.jobs.running_jobs
    tiny_user.window.tabs.show_view(tiny_user.sentence)
    assert not tiny_user.context.jobs.running_jobs


def test_the_command_samples_the_same_generated_items(tiny_user, capsys):
    view = open_results(tiny_user, build_builtin_sheet("agreement-en"))
    view.options["sample_size"].select_value(10)
    view.options["seed"].setValue(7)
    tiny_user.wait_for_long_jobs()
    tiny_user.select_option(view.chart_choice, "Regions")
    check_command_means(view, capsys)


def test_the_commands_ablate_no_heads_of_a_compared_model(tiny_user, create_tiny_model, capsys):
    view = open_results(tiny_user, build_builtin_sheet("polarity"))
    compare_with_model(tiny_user, view, create_tiny_model("gpt2"))
    tiny_user.context.session.set_ablated_heads([(1, 1)])
    tiny_user.wait_for_long_jobs()
    check_command_means(view, capsys)


def test_the_commands_give_each_compared_model_its_own_method(tiny_user, create_tiny_model, capsys):
    view = open_results(tiny_user, build_builtin_sheet("polarity"))
    compare_with_model(tiny_user, view, create_tiny_model("gpt2"))
    view.options["method"].select_value("pll")
    tiny_user.wait_for_long_jobs()
    check_command_means(view, capsys)


def test_the_command_does_not_compare_a_model_with_itself(tiny_user, create_tiny_model, capsys):
    view = open_results(tiny_user, build_builtin_sheet("polarity"))
    compare_with_model(tiny_user, view, create_tiny_model("gpt2"))
    tiny_user.context.load_model(view.model_comparison.names[0])
    tiny_user.wait_for_long_jobs()
    check_command_means(view, capsys)


def list_attribute_names(dataclass_type):
    return {*dir(dataclass_type), *(field.name for field in fields(dataclass_type))}


def test_corpus_analyses_have_the_attributes_that_the_job_manager_reads():
    """The manager and the views type these requests and results as `Any`, so mypy cannot check them."""
    corpus_view_types = [view_type for view_type in list_view_types() if view_type.uses_corpus]
    assert corpus_view_types
    for view_type in corpus_view_types:
        spec = view_type.spec
        result_type = inspect.signature(spec.run, annotation_format=Format.FORWARDREF).return_annotation
        expected_request_names = {"corpus", "use_sample"}
        expected_result_names = {"corpus_sample"}
        if spec.trains_probes:
            expected_request_names.add("probe_path")
            expected_result_names |= {"is_newly_trained", "probes"}
        if view_type.compares_with_intact_model:
            expected_request_names.add("seed")
        assert expected_request_names <= list_attribute_names(spec.request_type), view_type
        assert expected_result_names <= list_attribute_names(result_type), view_type
