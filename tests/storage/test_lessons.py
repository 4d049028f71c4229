"""The parser of lesson files."""

import re

import pytest

from bertology_gui.errors import InputError
from bertology_gui.storage import lessons


@pytest.mark.parametrize(
    ("text", "error_message"),
    [
        ("# Title only", "has no steps"),
        ("## A\n```view\nlayer 8\n```", "step “A”: “layer 8” needs a name and a colon"),
        ("## A\n```view\nlayers: 8\n```", "“layers” is not known"),
        ("## A\n```view\nword: 0\n```", "counted from 1"),
        ("## A\n```view\nword: 1\n## B", "not closed"),
    ],
)
def test_malformed_lesson_raises_a_specific_error(text, error_message, tmp_path):
    path = tmp_path / "lesson.md"
    path.write_text(text)
    with pytest.raises(InputError, match=re.escape(error_message)):
        lessons.read_lesson(path)


def test_long_lines_are_parsed_without_backtracking(tmp_path):
    """With backtracking, each of these lines would take hours."""
    spaces = " " * 300_000
    path = tmp_path / "lesson.md"
    path.write_text(f"## A{spaces}B ##\n```{spaces}!\n")
    assert lessons.read_lesson(path).steps[0].title == f"A{spaces}B"
    path.write_text(f"## A\n```view\noff: 1{'-1111' * 100}x\n```")
    with pytest.raises(InputError, match="“off” lists heads"):
        lessons.read_lesson(path)
