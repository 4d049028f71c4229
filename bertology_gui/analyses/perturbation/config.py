"""The options that select the perturbations, shared by the requests for one text and for a data set."""

import os
from dataclasses import MISSING, dataclass
from pathlib import Path
from typing import Annotated, Any

from bertology_gui.engine.hub.library import DEFAULT_MODEL
from bertology_gui.formats.files import read_text
from bertology_gui.framework.command_line.arguments import Argument, CommandLine, ParsedArguments
from bertology_gui.framework.common_options import SEED
from bertology_gui.framework.inputs import build_type_error
from bertology_gui.framework.options import Option, Options, Parameter
from bertology_gui.resources import read_toml


def read_default_rules() -> str:
    return read_toml("edits.toml")["rules"].strip()


@dataclass(frozen=True, eq=False)
class RulesInput(Parameter):
    """Rewrite rules, one per line: --rule and --rules. In Python a string, a list of strings or the Path of a file."""

    def list_arguments(self) -> list[Argument]:
        return [
            Argument("--rule", action="append", metavar="'OLD -> NEW'", help="replaces the built-in rules; repeatable"),
            Argument("--rules", type=Path, metavar="FILE", help="likewise, one on each line"),
        ]

    def read_value(self, arguments: ParsedArguments) -> Any:
        rules = list(arguments["--rule"] or ())
        if path := arguments["--rules"]:
            arguments.input_paths.append(path)
            rules.append(read_text(path))
        return rules or MISSING

    def write_value(self, value: str | None, command_line: CommandLine) -> None:
        if value is None or value == read_default_rules():
            return
        # An empty --rule turns off the built-in rules.
        rules = value.splitlines() or [""]
        command_line.options += [f"--rule={rule}" for rule in rules]

    def convert_value(self, value: Any) -> str:
        if isinstance(value, os.PathLike):
            return read_text(Path(value))
        rules = value if isinstance(value, list | tuple) else [value]
        if not all(isinstance(rule, str) for rule in rules):
            raise build_type_error(self.name, "a string, a list of strings or the Path of a file", value)
        return "\n".join(rules)


@dataclass(frozen=True, kw_only=True)
class PerturbationConfig(Options):
    """The perturbations to apply.

    `rules` has one rewrite rule per line, or is None for the built-in rules. `distractor` is a sentence to append.
    `generate_distractor` applies only to question-answering models. With `include_substitutions`, the masked model
    `substitution_model` proposes the replacement words.
    """

    include_typos: Annotated[bool, Option("--no-typos", "make no typos")] = True
    rules: Annotated[str | None, RulesInput()] = None
    distractor: Annotated[str, Option("--distractor", "a sentence to append", metavar="TEXT")] = ""
    generate_distractor: Annotated[bool, Option("--no-built-distractor", "build none from the question")] = True
    include_substitutions: Annotated[bool, Option("--substitute", "also replace words, guided by the gradient")] = False
    substitution_model: Annotated[
        str, Option("--proposer", "the masked model that proposes words for --substitute", metavar="MODEL")
    ] = DEFAULT_MODEL
    seed: Annotated[int, SEED] = 0

    @property
    def effective_rules(self) -> str:
        """The text of `rules`, or of the built-in rules if that is None."""
        return read_default_rules() if self.rules is None else self.rules
