"""The declaration of a Request's fields, from which the flags, controls, stored settings and validation all follow.

@dataclass(frozen=True)
class ReductionRequest(Options):
    sentence: Annotated[Sentence, SentenceInput()]
    _: KW_ONLY
    beam_size: Annotated[int, Option("--beam", key="Beam size", bounds=(1, 20), presets=(5, 1, 10))] = 5
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, MISSING, dataclass, field, fields, replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, Self, get_args, get_origin, get_type_hints

lazy from pydantic import ConfigDict, TypeAdapter, ValidationError

from bertology_gui.errors import InputError
from bertology_gui.framework.command_line.arguments import Argument, CommandLine, ParsedArguments


class StoredName(str):
    """A label whose wording differs from `key`, the stable id under which projects and lessons store it."""

    key: str

    def __new__(cls, label: str, key: str = "") -> Self:
        name = super().__new__(cls, label)
        name.key = key or label
        return name


def get_stored_key(name: str) -> str:
    """Return the stable id of a tab, view, control or choice. A plain string is its own id, so never reword one."""
    return name.key if isinstance(name, StoredName) else name


def matches_name(name: str, text: str) -> bool:
    """Return whether `text` is the label or the stable id of `name`, in any letter case."""
    return text.casefold() in (name.casefold(), get_stored_key(name).casefold())


class OptionError(InputError):
    """An option has an invalid value. The message names the field; `format_message` names a flag or label instead."""

    def __init__(self, option: Option, requirement: str, value: object) -> None:
        self.option = option
        self._message_suffix = f"{requirement}; got {value!r:.200}."
        super().__init__(self.format_message(option.name))

    def format_message(self, option_name: str) -> str:
        return f"{option_name} {self._message_suffix}"


@dataclass(frozen=True, eq=False)
class Parameter(ABC):
    """How one field is given on the command line and in Python.

    `list_parameters` fills in `name`, `annotation` and `default` from the field that it annotates.
    """

    _: KW_ONLY
    name: str = ""
    annotation: Any = None
    default: Any = field(default_factory=lambda: MISSING)

    @abstractmethod
    def list_arguments(self) -> list[Argument]:
        """Return the command-line arguments that state this field."""

    @abstractmethod
    def read_value(self, arguments: ParsedArguments) -> Any:
        """Return the field's value as the command line states it, or MISSING to use the default."""

    @abstractmethod
    def write_value(self, value: Any, command_line: CommandLine) -> None:
        """Append the arguments that `read_value` would turn back into `value`."""

    @abstractmethod
    def convert_value(self, value: Any) -> Any:
        """Return a Python caller's `value` as the field's type, or raise an InputError. Must be idempotent."""


@cache
def _build_validator(annotation: Any) -> TypeAdapter[Any]:
    # This loads pydantic's validators now. If they were first loaded after PySide6, its import hook would inspect
    # `pydantic.errors` in the middle of that, and cause a circular import.
    import_module("pydantic.types")
    return TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True))


def _list_component_types(annotation: Any) -> list[Any]:
    """Return the types in `annotation`, outermost first: `tuple[int, ...] | None` gives tuple and int, among others."""
    component_types = [get_origin(annotation) or annotation]
    for type_argument in get_args(annotation):
        component_types += _list_component_types(type_argument)
    return component_types


def _return_unchanged(value: Any) -> Any:
    return value


@dataclass(frozen=True, eq=False)
class Option(Parameter):
    """A field with at most one flag and at most one control.

    flag: `--name`, a positional argument's name, or empty if the command line cannot set the field.
    key: the control's stable id in projects and lessons, or empty if no control is generated. Never reword it.
    label: the control's caption, if it differs from `key`.
    choices: the only valid values besides the default, with their texts. A tuple field takes any of them.
    presets: the values that the control offers where it does not offer `choices`; the first is the window's default.
        An empty mapping gives a list that the view fills. Without either, the type selects the control.
    bounds: the inclusive range of a number. None as the maximum means no limit.
    is_advanced: whether the control is under "More".
    placeholder: the hint in an empty text field.
    parse, format: conversions from and to the flag's value, or a text field's text. They never receive None.
    argparse_settings: replace what is derived for `add_argument`.

    A boolean's flag and check box state the opposite of its default: `--raw` makes `is_standardized=True` false.
    """

    flag: str = ""
    help: str = ""
    _: KW_ONLY
    key: str = ""
    label: str = ""
    choices: Mapping[Any, str] | Sequence[Any] = ()
    presets: Mapping[Any, str] | Sequence[Any] | None = None
    bounds: tuple[float, float | None] | None = None
    is_advanced: bool = False
    placeholder: str = ""
    metavar: str = ""
    parse: Callable[[Any], Any] = _return_unchanged
    format: Callable[[Any], Any] = _return_unchanged
    argparse_settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def stored_name(self) -> StoredName:
        return StoredName(self.label or self.key, self.key)

    @property
    def is_tuple(self) -> bool:
        return tuple in _list_component_types(self.annotation)

    @property
    def value_type(self) -> type:
        """The scalar type of the field or of its items."""
        component_types = _list_component_types(self.annotation)
        return next((scalar for scalar in (str, Path, float, int, bool) if scalar in component_types), str)

    def list_arguments(self) -> list[Argument]:
        if not self.flag:
            return []
        if self.value_type is bool:
            return [Argument(self.flag, action="store_true", default=False, help=self.help)]
        settings: dict[str, Any] = {"type": self.value_type, "help": self.help}
        if self.choices:
            settings["choices"] = list(self.choices)
        if self.metavar or (self.value_type is int and not self.choices):
            settings["metavar"] = self.metavar or "N"
        if self.is_tuple:
            settings["nargs"] = "+"
        takes_several_values = self.argparse_settings.get("nargs", "+") is not None
        if self.default == () and self.flag.startswith("-") and takes_several_values:
            settings["action"] = "extend"
        if self.default is MISSING:
            settings["required"] = True
        elif self.default is not None:
            default = self.format(self.default)
            settings["default"] = list(default) if isinstance(default, tuple) else default
        return [Argument(self.flag, **(settings | dict(self.argparse_settings)))]

    def read_value(self, arguments: ParsedArguments) -> Any:
        if not arguments.is_overridden(self.flag):
            return MISSING
        if self.value_type is bool:
            return not self.default
        value = arguments[self.flag]
        if isinstance(value, Path):
            arguments.input_paths.append(value)
        return self.parse(value)

    def write_value(self, value: Any, command_line: CommandLine) -> None:
        if not self.flag or value is None or value == self.default:
            return
        if self.value_type is bool:
            command_line.add_argument(self.flag)
        elif (formatted_value := self.format(value)) is not None:
            command_line.add_argument(self.flag, formatted_value)

    def convert_value(self, value: Any) -> Any:
        # A command's arguments mostly have their type already, and so need not wait for pydantic's import.
        if value is None or self.annotation not in (type(value), type(value) | None):
            value = self._coerce_value(value)
        if value is not None and value != self.default:
            for item in value if self.is_tuple else [value]:
                self._check_value(item)
        return value

    def _coerce_value(self, value: Any) -> Any:
        try:
            return _build_validator(self.annotation).validate_python(value)
        except ValidationError as error:
            raise OptionError(self, error.errors()[0]["msg"].removeprefix("Input "), value) from None

    def _check_value(self, value: Any) -> None:
        if self.choices and value not in self.choices:
            raise OptionError(self, f"must be one of {', '.join(map(str, self.choices))}", value)
        if self.bounds is None:
            return
        minimum, maximum = self.bounds
        if maximum is None and value < minimum:
            raise OptionError(self, f"must be at least {minimum:,}", value)
        if maximum is not None and not minimum <= value <= maximum:
            raise OptionError(self, f"must be from {minimum:,} to {maximum:,}", value)


@dataclass(frozen=True)
class Options:
    """The base of every Request and of display options. Each field with a `Parameter` is converted and validated."""

    def __post_init__(self) -> None:
        for parameter in list_parameters(type(self)):
            value = getattr(self, parameter.name)
            if value is not parameter.default:
                object.__setattr__(self, parameter.name, parameter.convert_value(value))

    @classmethod
    def from_arguments(cls, arguments: ParsedArguments) -> Self:
        values = {}
        for parameter in list_parameters(cls):
            value = parameter.read_value(arguments)
            if value is not MISSING:
                values[parameter.name] = value
            elif parameter.default is MISSING:
                argument = parameter.list_arguments()[0]
                name = argument.settings.get("metavar", argument.flag) if argument.is_positional else argument.flag
                raise InputError(f"The argument {name} is required. --help lists the forms of this command.")
        return cls(**values)


_parameters_by_type: dict[type[Options], tuple[Parameter, ...]] = {}


def list_parameters(options_type: type[Options]) -> tuple[Parameter, ...]:
    """Return the `Parameter` of each field that has one, in the order of the fields."""
    if options_type not in _parameters_by_type:
        _parameters_by_type[options_type] = _collect_parameters(options_type)
    return _parameters_by_type[options_type]


def _collect_parameters(options_type: type[Options]) -> tuple[Parameter, ...]:
    annotations = get_type_hints(options_type, include_extras=True)
    parameters = []
    for options_field in fields(options_type):
        if get_origin(annotations[options_field.name]) is not Annotated:
            continue
        annotation, *_, parameter = get_args(annotations[options_field.name])
        default = options_field.default
        if options_field.default_factory is not MISSING:
            default = options_field.default_factory()
        parameters.append(replace(parameter, name=options_field.name, annotation=annotation, default=default))
    return tuple(parameters)


def list_options(options_type: type[Options]) -> list[Option]:
    return [parameter for parameter in list_parameters(options_type) if isinstance(parameter, Option)]
