"""Recording a figure's draw commands as JSON, so that it can be drawn again without its result or its model."""

import base64
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainterPath

from bertology_gui.plotting.canvas import Canvas
from bertology_gui.plotting.charts import AxisScale, draw_ticks
from bertology_gui.plotting.export.rendering import COLUMN_WIDTH_MM, PAGE_WIDTH_MM, ExportOptions, create_export_canvas
from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.theme import GREYSCALE_THEME, LIGHT_THEME
lazy from bertology_gui.plotting.axis import Axis
lazy from bertology_gui.plotting.export.recording_schema import StoredDrawCommand, StoredDrawing


class _DrawCommandSpec:
    """A Canvas method, and the names under which its parameters are stored, in the order of its signature."""

    def __init__(self, method: Callable[..., Any], stored_names: Sequence[str]) -> None:
        self.method = method
        parameter_names = list(inspect.signature(method).parameters)[1:]
        self.stored_name_by_parameter = dict(zip(parameter_names, stored_names, strict=True))
        self.parameter_by_stored_name = dict(zip(stored_names, parameter_names, strict=True))


# The ids, the argument names and their order are part of the project format. Canvas's methods and their parameters can
# be renamed, but a new parameter must come last and have a default.
_COMMAND_SPEC_BY_ID = {
    "text": _DrawCommandSpec(Canvas.draw_text, ("x", "y", "text", "size", "colour", "align", "bold", "angle")),
    "box": _DrawCommandSpec(Canvas.draw_rect, ("area", "fill", "outline", "radius", "width")),
    "path": _DrawCommandSpec(Canvas.draw_path, ("path", "colour", "width", "dashes", "fill")),
    "picture": _DrawCommandSpec(Canvas.draw_image, ("area", "colours")),
    "points": _DrawCommandSpec(Canvas.draw_points, ("area", "places", "colours", "codes", "radius")),
}
# An axis has five positional arguments: side, area, low, high and explicit ticks.
_AXIS_COMMAND_ID = "ticks"
# The widths of one, two and three panels in a row.
_PANEL_WIDTHS_MM = (PAGE_WIDTH_MM, COLUMN_WIDTH_MM, PAGE_WIDTH_MM / 3)
_DTYPE_BY_CODE = {"f": "<f4", "i": "<i4", "u": "u1"}
# In square px.
_MAX_IMAGE_AREA = 10_000**2 // 4


def _encode_value(value: Any) -> Any:
    """Convert an argument of a draw command to JSON. A rectangle, path or array becomes an object with one key."""
    if isinstance(value, QRectF):
        return {"rect": [round(length, 2) for length in (value.x(), value.y(), value.width(), value.height())]}
    if isinstance(value, QPainterPath):
        elements = map(value.elementAt, range(value.elementCount()))
        return {"path": [[element.type.value, round(element.x, 2), round(element.y, 2)] for element in elements]}
    if isinstance(value, np.ndarray):
        return {"array": _encode_array(value)}
    if isinstance(value, list | tuple):
        return list(map(_encode_value, value))
    if isinstance(value, np.generic):
        value = value.item()
    return round(value, 6) if isinstance(value, float) else value


def _encode_array(array: np.ndarray) -> list[Any]:
    """Return the array's dtype code, its shape, and its bytes in base64."""
    if array.dtype == np.uint8:
        dtype_code = "u"
    elif array.dtype.kind == "f":
        dtype_code = "f"
    else:
        dtype_code = "i"
    return [dtype_code, array.shape, base64.b64encode(array.astype(_DTYPE_BY_CODE[dtype_code]).tobytes()).decode()]


def _decode_value(value: Any) -> Any:
    """Invert `_encode_value`. Lists become tuples, since pens are cached by their dash pattern."""
    if isinstance(value, list):
        return tuple(map(_decode_value, value))
    if not isinstance(value, dict):
        return value
    ((type_name, content),) = value.items()
    if type_name == "array":
        dtype_code, shape, base64_text = content
        return np.frombuffer(base64.b64decode(base64_text), _DTYPE_BY_CODE[dtype_code]).reshape(shape)
    if type_name == "path":
        return _decode_path(content)
    return QRectF(*content)


def _decode_path(elements: list[list[Any]]) -> QPainterPath:
    """Build a path from [element type, x, y] triples. A cubic curve takes three consecutive elements."""
    path = QPainterPath()
    element_iterator = iter(elements)
    for element_type, x, y in element_iterator:
        if element_type == QPainterPath.ElementType.CurveToElement.value:
            second_control_point = QPointF(*next(element_iterator)[1:])
            end_point = QPointF(*next(element_iterator)[1:])
            path.cubicTo(QPointF(x, y), second_control_point, end_point)
        elif element_type == QPainterPath.ElementType.MoveToElement.value:
            path.moveTo(x, y)
        else:
            path.lineTo(x, y)
    return path


def _intercept_calls(canvas: Canvas, method: Callable[..., Any], callback: Callable[..., None]) -> None:
    """Pass the arguments of each call of `method` on `canvas` to `callback`, and then to the method itself."""

    def call_method(*arguments: Any, **keyword_arguments: Any) -> Any:
        callback(*arguments, **keyword_arguments)
        return method(canvas, *arguments, **keyword_arguments)

    setattr(canvas, method.__name__, call_method)


def _record_drawing(figure: Figure, options: ExportOptions) -> dict[str, Any]:
    canvas = create_export_canvas(figure, options)
    commands: list[StoredDrawCommand] = []

    def build_recorder(command_id: str) -> Callable[..., None]:
        stored_names = _COMMAND_SPEC_BY_ID[command_id].stored_name_by_parameter

        def record_command(*arguments: Any, **keyword_arguments: Any) -> None:
            stored_keywords = {stored_names[name]: _encode_value(value) for name, value in keyword_arguments.items()}
            commands.append((command_id, _encode_value(arguments), stored_keywords))

        return record_command

    def record_axis(axis: Axis, _area: QRectF) -> None:
        commands.append((_AXIS_COMMAND_ID, _encode_value(axis.recorded_arguments), {}))

    for command_id, spec in _COMMAND_SPEC_BY_ID.items():
        _intercept_calls(canvas, spec.method, build_recorder(command_id))
    _intercept_calls(canvas, Canvas.add_item, record_axis)
    figure.draw_on(canvas)
    drawing = StoredDrawing(
        width=canvas.width, is_grey=options.is_greyscale, bounds=_encode_value(canvas.bounds), strokes=commands
    )
    # `to_document` would copy every command's arguments again.
    return dict(drawing)


def record_figure(figure: Figure, includes_panel_widths: bool = True) -> list[dict[str, Any]]:
    """Return JSON drawings of `figure` as exported, in colour and in greyscale, at page width or every panel width."""
    widths_mm = _PANEL_WIDTHS_MM if includes_panel_widths else _PANEL_WIDTHS_MM[:1]
    return [
        _record_drawing(figure, ExportOptions(width_mm, is_greyscale=is_greyscale))
        for width_mm in widths_mm
        for is_greyscale in (False, True)
    ]


def replay_figure(documents: list[dict[str, Any]], width: float, is_greyscale: bool, shows_selection: bool) -> Canvas:
    """Draw the recorded drawing whose width is nearest to `width`, in px, on a new canvas.

    The arguments of draw commands come from an untrusted file and are not validated, so any exception can be raised.
    """
    drawing = min(
        map(StoredDrawing.from_document, documents),
        key=lambda candidate: (candidate.is_grey != is_greyscale, abs(np.log(candidate.width / width))),
    )
    canvas = Canvas(GREYSCALE_THEME if drawing.is_grey else LIGHT_THEME, drawing.width, 0, is_exporting=True)
    for command_id, stored_arguments, stored_keywords in drawing.strokes:
        arguments = _decode_value(stored_arguments)
        if command_id == _AXIS_COMMAND_ID:
            side, area, low, high, ticks = arguments
            draw_ticks(canvas, side, area, AxisScale("", low, high, ticks))
            continue
        spec = _COMMAND_SPEC_BY_ID[command_id]
        value_by_name = dict(zip(spec.parameter_by_stored_name, arguments, strict=False))
        value_by_name |= {name: _decode_value(value) for name, value in stored_keywords.items()}
        if command_id == "box" and value_by_name["fill"] == canvas.theme.selection and not shows_selection:
            continue
        if command_id == "picture":
            row_count, column_count = value_by_name["colours"].shape[:2]
            _check_image_size(value_by_name["area"], row_count / column_count)
        elif command_id == "points":
            _check_image_size(value_by_name["area"], 1)
        spec.method(canvas, **{spec.parameter_by_stored_name[name]: value for name, value in value_by_name.items()})
    canvas.extend_bounds(_decode_value(drawing.bounds))
    return canvas


def _check_image_size(area: QRectF, height_to_width: float) -> None:
    """Raise ValueError if rasterising an image of this aspect ratio across `area` would take too much memory."""
    height = max(area.height(), area.width() * height_to_width)
    if area.width() * height > _MAX_IMAGE_AREA:
        raise ValueError(f"a picture of {area.width():.0f} × {height:.0f} px is too large")
