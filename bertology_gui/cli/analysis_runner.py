"""Running the analysis that a command selects, and writing its table or figure."""

import gc
from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import Any

from bertology_gui.cli.output import print_message, write_output
from bertology_gui.engine.hub.library import locate_model
from bertology_gui.errors import InputError
from bertology_gui.formats.files import IMAGE_SUFFIXES
from bertology_gui.formats.tables.output import TABLE_SUFFIXES
from bertology_gui.framework.command_line.arguments import ParsedArguments
from bertology_gui.framework.command_line.output_paths import check_output
from bertology_gui.framework.command_line.terminal_progress import open_terminal_progress
from bertology_gui.framework.options import Options
from bertology_gui.framework.spec import AnySpec, ComparisonSpec
lazy from bertology_gui.engine.core import Engine


def load_engine(options: Namespace, model_name: str = "") -> Engine:
    """Load `model_name`, or else --model, on --device and with the heads of --off ablated."""
    model_name = model_name or options.model
    locate_model(model_name)  # A wrong name should not cost the seconds that importing torch takes.
    gc.disable()
    import_module("bertology_gui.engine.core")  # Its many objects need never be collected.
    gc.freeze()
    gc.enable()
    return Engine(model_name, options.device, on_fallback=print_message).without(getattr(options, "off", ()))


def _select_spec(specs: Sequence[AnySpec], arguments: ParsedArguments) -> AnySpec:
    for spec in specs:
        if spec.selector_flag and spec.is_selected(arguments):
            return spec
    return next(spec for spec in specs if not spec.selector_flag)


def _reject_unused_flags(spec: AnySpec, specs: Sequence[AnySpec], arguments: ParsedArguments) -> None:
    """Raise an InputError if a flag was given that only another analysis of the command would read."""
    accepted_flags = {*spec.ignored_flags, *(argument.flag for argument in spec.list_arguments())}
    for flag in arguments.overridden_flags:
        if flag in accepted_flags:
            continue
        owner_spec = next(
            other_spec for other_spec in specs if any(argument.flag == flag for argument in other_spec.list_arguments())
        )
        if spec.selector_flag:
            raise InputError(f"{_format_flag(flag)} does not go with {_format_flag(spec.selector_flag)}.")
        raise InputError(f"{_format_flag(flag)} needs {_format_flag(owner_spec.selector_flag)}.")


def _format_flag(flag: str) -> str:
    return flag if flag.startswith("-") else "typed text"


def _run_requests(
    spec: AnySpec, requests: Sequence[Options], display_options: Options, model_names: Sequence[str], options: Namespace
) -> list[Any]:
    """Return the result of each request on each model, loading one model at a time."""
    results = []
    for model_name in model_names:
        locate_model(model_name)
    with open_terminal_progress() as progress:
        subtasks = iter(progress.create_subtasks([1] * len(model_names) * len(requests)))
        for model_name in model_names:
            engine = load_engine(options, model_name)
            for request in requests:
                results.append(
                    spec.run(engine, spec.complete_request(engine, request, display_options), next(subtasks))
                )
            del engine
    return results


def run_analysis_command(specs: Sequence[AnySpec], arguments: ParsedArguments) -> None:
    """Run the one of a command's `specs` that `arguments` select. Bad input fails before a model is loaded."""
    options = arguments.namespace
    spec = _select_spec(specs, arguments)
    _reject_unused_flags(spec, specs, arguments)
    display_options = spec.display_type.from_arguments(arguments)
    requests = spec.read_requests(arguments)
    for request in requests:
        spec.validate_options(request, display_options)
    suffixes = (*TABLE_SUFFIXES, *IMAGE_SUFFIXES, *spec.list_source_suffixes(display_options))
    check_output(options.out, suffixes, arguments.input_paths)
    model_names = [options.model]
    if isinstance(spec, ComparisonSpec):
        model_names += arguments["--compare"]

    results = _run_requests(spec, requests, display_options, model_names, options)

    warnings = []
    for result in results:
        prefix = f"{result.provenance.model_title}: " if len(model_names) > 1 else ""
        warnings += [
            prefix + warning
            for warning in (*spec.list_warnings(result, display_options), *spec.list_notes(result, display_options))
        ]
    for warning in dict.fromkeys(warnings):
        arguments.warn(warning)
    if options.out in spec.save_files(results, display_options, arguments):
        return
    if isinstance(spec, ComparisonSpec):
        write_output(
            options,
            partial(spec.build_joint_table, results, display_options),
            partial(spec.plot_comparison, results, display_options),
        )
    else:
        write_output(
            options,
            partial(spec.build_table, results[0], display_options),
            partial(spec.plot_result, results[0], display_options),
        )
