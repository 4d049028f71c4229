"""The command line's entry point: it builds the parser, runs a command, and maps errors to exit statuses."""

import argparse
import os
import sys

from bertology_gui.cli import analysis_parser, cache, corpora, models, packs, self_test
from bertology_gui.cli.output import INPUT_ERROR_STATUS, INTERRUPTED_STATUS, print_message
from bertology_gui.engine.hub.library import DEFAULT_MODEL
from bertology_gui.errors import InputError, UnsuitableModelError
from bertology_gui.formats.importing.plan import ImportQuestionError
from bertology_gui.framework.command_line.import_arguments import describe_questions
from bertology_gui.framework.options import OptionError
from bertology_gui.version import __version__


def build_parser() -> argparse.ArgumentParser:
    """Return the parser of the whole command line, with every subcommand."""
    model_parser = argparse.ArgumentParser(add_help=False)
    model_parser.add_argument("--model", default=DEFAULT_MODEL, metavar="NAME|FOLDER", help="default: %(default)s")
    model_parser.add_argument("--device", default="auto", choices=["auto", "cpu", "cuda", "mps"])
    shared_parser = analysis_parser.build_shared_parser(model_parser)

    parser = argparse.ArgumentParser(
        "bertology",
        description="Find out what a language model knows about language. With no command, open the window.",
    )
    parser.add_argument("--version", action="version", version=f"BERTology {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    analysis_parser.add_commands(commands, shared_parser)
    cache.add_commands(commands)
    models.add_commands(commands, model_parser)
    corpora.add_commands(commands)
    packs.add_commands(commands)
    self_test.add_commands(commands, run_command)
    return parser


def _format_error(error: InputError) -> str:
    """Return the message of `error` in the command line's terms, which name flags instead of fields."""
    if isinstance(error, ImportQuestionError):
        return describe_questions(error)
    if isinstance(error, OptionError):
        return error.format_message(error.option.flag or error.option.name)
    if isinstance(error, UnsuitableModelError) and error.suggested_model:
        return f"{error} Try --model {error.suggested_model}"
    return str(error)


def run_command(arguments: list[str]) -> int:
    """Run the command that `arguments` select and return its exit status. A usage error raises SystemExit."""
    options = build_parser().parse_args(arguments)
    try:
        options.run(options)
        sys.stdout.flush()
    except InputError as error:
        print_message(f"bertology: {_format_error(error)}")
        return INPUT_ERROR_STATUS
    except KeyboardInterrupt:
        return INTERRUPTED_STATUS
    except BrokenPipeError:
        # The reader, such as `head`, closed the pipe. Redirect standard output, or the flush at exit raises again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0
