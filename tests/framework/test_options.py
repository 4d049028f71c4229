"""One declaration of an option gives its validation, its flag, its command line and its control."""

import argparse
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bertology_gui.cli import analysis_parser
from bertology_gui.errors import InputError
from bertology_gui.framework.common_options import FOCUS_POSITION
from bertology_gui.framework.inputs import SentenceInput
from bertology_gui.framework.options import Option, OptionError, Options, StoredName
from bertology_gui.framework.spec import AnalysisSpec, Command, Invocation
from bertology_gui.text.sentence import Sentence
from bertology_gui.widgets.controls.control_panel import ControlPanel
from bertology_gui.widgets.controls.option_controls import OptionControls

_UNIT_CHOICES = {"word": "Words", "token": StoredName("Tokens", key="Pieces")}


@dataclass(frozen=True)
class ExampleRequest(Options):
    sentence: Annotated[Sentence, SentenceInput()]
    _: KW_ONLY
    word_index: Annotated[int | None, FOCUS_POSITION] = None
    beam_size: Annotated[int, Option("--beam", key="Inputs kept", label="Beam size", bounds=(1, 20))] = 5
    unit: Annotated[str, Option("--unit", key="Unit", choices=_UNIT_CHOICES)] = "word"
    standardize: Annotated[bool, Option("--raw", key="Do not standardise")] = True
    target: Annotated[str, Option("--target", key="Target")] = ""
    candidates: Annotated[tuple[str, ...], Option("--candidates")] = ()
    probe_path: Annotated[Path | None, Option("--probes")] = None


class ExampleSpec(AnalysisSpec):
    name = "run_example"
    request_type = ExampleRequest
    command = Command("example", "an example")

    def run(self, engine, request, progress):
        raise NotImplementedError


def parse_request(arguments):
    """Return the request that the generated parser reads from `arguments`."""
    requests = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(analysis_parser, "list_specs", lambda: [ExampleSpec()])
        patch.setattr(
            analysis_parser,
            "run_analysis_command",
            lambda specs, parsed_arguments: requests.extend(specs[0].read_requests(parsed_arguments)),
        )
        parser = argparse.ArgumentParser()
        analysis_parser.add_commands(parser.add_subparsers(), argparse.ArgumentParser(add_help=False))
        namespace = parser.parse_args(arguments)
        namespace.run(namespace)
    return requests[0]


def test_python_values_are_converted_to_the_declared_types():
    request = ExampleRequest("Owls hunt.", beam_size=np.int64(3), candidates=["is", "are"], probe_path="mine")
    assert request.sentence.forms == ["Owls", "hunt", "."]
    assert (type(request.beam_size), request.candidates, request.probe_path) == (int, ("is", "are"), Path("mine"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"beam_size": 35}, "beam_size must be from 1 to 20; got 35."),
        ({"beam_size": 2.5}, "beam_size should be a valid integer, got a number with a fractional part; got 2.5."),
        ({"unit": "letter"}, "unit must be one of word, token; got 'letter'."),
        ({"candidates": "is"}, "candidates should be a valid tuple; got 'is'."),
    ],
)
def test_an_error_names_the_field_and_the_value(options, message):
    with pytest.raises(OptionError) as error:
        ExampleRequest("Owls hunt.", **options)
    assert str(error.value) == message


def test_input_of_the_wrong_type_is_rejected():
    with pytest.raises(InputError, match=r"sentence must be a string or a pair of strings; got \['a', 'b', 'c'\]"):
        ExampleRequest(["a", "b", "c"])


def test_flags_set_the_fields():
    request = parse_request(["example", "Owls hunt.", "--position", "2", "--raw", "--unit", "token"])
    assert request == ExampleRequest("Owls hunt.", word_index=1, standardize=False, unit="token")


_WORD_STRATEGY = st.sampled_from(["owls", "-s", "--beam", "two words", "猫", "a=b"])


@given(
    st.builds(
        ExampleRequest,
        st.sampled_from(["Owls hunt.", "-ing forms", ("Owls hunt.", "-ed")]),
        word_index=st.none() | st.integers(0, 1),
        beam_size=st.integers(1, 20),
        unit=st.sampled_from(list(_UNIT_CHOICES)),
        standardize=st.booleans(),
        target=st.just("") | _WORD_STRATEGY,
        candidates=st.lists(_WORD_STRATEGY, max_size=3),
    )
)
def test_request_round_trips_through_the_command_line(request):
    command_line = Invocation(ExampleSpec(), request).build_command_line({})
    assert parse_request(command_line.arguments) == request


def test_controls_are_generated_read_and_reset(qtbot):
    panel = ControlPanel("A guide", lambda: None, lambda: None)
    qtbot.addWidget(panel)
    controls = OptionControls(panel, (ExampleRequest,))
    controls.add_remaining_controls()
    default_request = ExampleRequest("Owls hunt.")
    assert controls.apply_values(default_request) == default_request
    assert controls["beam_size"].accessibleName() == "Beam size"

    with qtbot.waitSignal(panel.changed):
        controls["beam_size"].setValue(7)
    controls["standardize"].click()
    controls["unit"].select_by_name("pieces")
    qtbot.keyClicks(controls["target"], "hunt")
    assert (controls["unit"].currentText(), controls["unit"].stored_value) == ("Tokens", "Pieces")
    assert controls.apply_values(default_request) == ExampleRequest(
        "Owls hunt.", beam_size=7, standardize=False, unit="token", target="hunt"
    )

    panel.reset_controls()
    assert controls.apply_values(default_request) == default_request
