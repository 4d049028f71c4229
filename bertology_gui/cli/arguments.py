"""Registration of subcommands with argparse."""

from argparse import ArgumentParser, Namespace, _SubParsersAction
from collections.abc import Callable

type Commands = _SubParsersAction[ArgumentParser]


def add_command(
    commands: Commands, name: str, handler: Callable[[Namespace], None], summary: str, *parent_parsers: ArgumentParser
) -> ArgumentParser:
    """Add the subcommand `name` and return its parser. `handler` is called with the parsed options."""
    parser = commands.add_parser(name, parents=parent_parsers, help=summary, description=summary)
    parser.set_defaults(run=handler)
    return parser
