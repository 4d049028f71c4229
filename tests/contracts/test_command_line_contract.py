"""The commands, flags, defaults and CSV columns of commits a9310a1 and 0d746a0 remain valid.

Each file for 0d746a0 holds only what differs from a9310a1.
"""

import argparse
import csv
import json
import shlex
import shutil

import pytest
from support import SAMPLES_DIRECTORY

from bertology_gui.cli.main import build_parser, run_command
from bertology_gui.cli.self_test_cases import TINY_MODELS_BY_NAME, VOCABULARY
from bertology_gui.engine.tiny_models import save_tiny_model

SNAPSHOT_COMMITS = ("a9310a1", "0d746a0")


def load_snapshot(name, commit):
    return json.loads((SAMPLES_DIRECTORY / "contracts" / f"{name}-{commit}.json").read_bytes())


COLUMNS_BY_COMMAND_LINE = load_snapshot("columns", "a9310a1")
EXTENDED_COLUMNS_BY_COMMAND_LINE = load_snapshot("columns", "0d746a0")


def describe_commands(parser, command=""):
    """Return the positional arguments and flags of every subcommand, by its full name, such as "packs add"."""
    positionals = []
    flags = {}
    descriptions_by_command = {command: {"positionals": positionals, "flags": flags}}
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, subparser in action.choices.items():
                descriptions_by_command |= describe_commands(subparser, f"{command} {name}".strip())
        elif not action.option_strings:
            positionals.append(_describe_action(action))
        elif not isinstance(action, argparse._HelpAction):
            flags |= dict.fromkeys(action.option_strings, _describe_action(action))
    return descriptions_by_command


def _describe_action(action):
    """Return the properties that differ from those of an optional argument with one value and no default."""
    description = {
        "nargs": action.nargs,
        "required": action.required or None,
        "default": action.default,
        "choices": sorted(action.choices) if action.choices else None,
    }
    return json.loads(json.dumps({key: value for key, value in description.items() if value is not None}, default=str))


def assert_compatible(actual_argument, expected_argument, argument_name):
    """Check that the argument has the same arity and default, and accepts at least the same choices."""
    assert actual_argument.get("nargs") == expected_argument.get("nargs"), argument_name
    assert expected_argument.get("required") or not actual_argument.get("required"), argument_name
    # Where the parser had no default, the command chose one later. The tests of the columns cover those.
    if "default" in expected_argument:
        assert actual_argument.get("default", "") == expected_argument["default"], argument_name
    if "choices" in actual_argument:
        assert "choices" in expected_argument and set(expected_argument["choices"]) <= set(
            actual_argument["choices"]
        ), argument_name


@pytest.mark.parametrize("commit", SNAPSHOT_COMMITS)
def test_argument_arity_defaults_and_choices_are_unchanged(commit):
    actual_by_command = describe_commands(build_parser())
    for command, expected_command in load_snapshot("arguments", commit).items():
        actual_command = actual_by_command[command]
        for actual_positional, expected_positional in zip(
            actual_command["positionals"], expected_command["positionals"], strict=True
        ):
            assert_compatible(actual_positional, expected_positional, command)
        assert expected_command["flags"].keys() <= actual_command["flags"].keys(), command
        for flag, expected_flag in expected_command["flags"].items():
            assert_compatible(actual_command["flags"][flag], expected_flag, f"{command} {flag}")


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    """The sample input files, and a tiny random model of each architecture."""
    directory = tmp_path_factory.mktemp("contracts")
    shutil.copytree(SAMPLES_DIRECTORY / "contracts", directory, dirs_exist_ok=True)
    shutil.copy(SAMPLES_DIRECTORY / "format-1.bertology-pack", directory)
    for name, spec in TINY_MODELS_BY_NAME.items():
        # The sample probes work only on the weights of the sample model.
        if name != "bert":
            save_tiny_model(directory / f"tiny-{name}", spec.model_type, spec.architecture, VOCABULARY, spec.labels)
    return directory


@pytest.mark.usefixtures("short_training")
@pytest.mark.parametrize("command_line", COLUMNS_BY_COMMAND_LINE)
def test_a_table_begins_with_its_released_columns(command_line, input_directory, monkeypatch, capsys):
    monkeypatch.chdir(input_directory)
    assert run_command(shlex.split(command_line)) == 0
    columns = next(csv.reader(capsys.readouterr().out.splitlines()))
    for expected in (COLUMNS_BY_COMMAND_LINE[command_line], EXTENDED_COLUMNS_BY_COMMAND_LINE.get(command_line, [])):
        assert columns[: len(expected)] == expected


def test_column_roles_are_still_accepted_without_headings(sample_directory, monkeypatch, capsys):
    monkeypatch.chdir(sample_directory)
    (sample_directory / "pairs.csv").write_text("left,right\nThe owl see mice.,The owl sees mice.\n")
    assert run_command(shlex.split("pairs --file pairs.csv --columns bad good --model tiny-bert")) == 0
    (row,) = csv.DictReader(capsys.readouterr().out.splitlines())
    assert row["good"] == "The owl sees mice."
