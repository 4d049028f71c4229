"""The saliency methods, and the options that the attribution analyses share."""

from typing import Any

from bertology_gui.framework.options import Option, OptionError

SALIENCY_METHODS = {
    "gradient": "Gradient norm",
    "smoothgrad": "SmoothGrad",
    "gradient-x-input": "Gradient × input",
    "integrated-gradients": "Integrated gradients",
    "occlusion": "Occlusion",
}
ALL_METHODS = tuple(SALIENCY_METHODS)
DEFAULT_METHODS = ("integrated-gradients",)
MAX_STEP_COUNT = 512
_ALL_METHODS_NAME = "all"


def _parse_methods(name: str) -> tuple[str, ...]:
    return ALL_METHODS if name == _ALL_METHODS_NAME else (name,)


def _format_methods(methods: tuple[str, ...]) -> str:
    """Return the value of --method for one method or for all, which are the only sets that the window offers."""
    if methods == ALL_METHODS:
        return _ALL_METHODS_NAME
    (method,) = methods
    return method


class _MethodsOption(Option):
    """A non-empty tuple of methods. A Python caller may give one name or "all" instead, as on the command line."""

    def convert_value(self, value: Any) -> Any:
        methods = super().convert_value(_parse_methods(value) if isinstance(value, str) else value)
        if not methods:
            raise OptionError(self, "must name at least one method", value)
        return methods


def declare_methods_option(window_default: tuple[str, ...]) -> Option:
    """Declare --method and its control, which lists `window_default` first."""
    labels_by_methods: dict[tuple[str, ...], str] = {(method,): title for method, title in SALIENCY_METHODS.items()}
    labels_by_methods[ALL_METHODS] = "All five"
    return _MethodsOption(
        "--method",
        "default: integrated-gradients, or all with --check",
        key="Method",
        choices=ALL_METHODS,
        presets={window_default: labels_by_methods[window_default]} | labels_by_methods,
        parse=_parse_methods,
        format=_format_methods,
        argparse_settings={"nargs": None, "default": None, "choices": [*ALL_METHODS, _ALL_METHODS_NAME]},
    )


METHODS_OPTION = declare_methods_option(ALL_METHODS)
STEP_COUNT_OPTION = Option(
    "--steps",
    "of integrated gradients (default: as many as it needs)",
    key="Steps of integrated gradients",
    bounds=(1, MAX_STEP_COUNT),
    presets={None: "As many as needed"} | {count: str(count) for count in (16, 32, 64, 128, 256)},
    is_advanced=True,
)
