"""Lessons: Markdown files in which each step sets up the window and asks a question."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from bertology_gui.errors import InputError
from bertology_gui.formats.files import decode_file, read_text, split_lines, write_text
from bertology_gui.formats.paths import get_data_directory
from bertology_gui.resources import get_resource_path
from bertology_gui.storage.view_state import ViewState, format_view_state, parse_view_state
from bertology_gui.text.formatting import disambiguate_names

LESSON_SUFFIX = ".md"
MAX_LESSON_BYTES = 1_000_000
_FENCE_PATTERN = re.compile(r" {0,3}(?P<delimiter>`{3,}+|~{3,}+) *+(?P<language>\w*+) *")
# Possessive quantifiers keep matching linear on a long run of spaces.
_HEADING_PATTERN = re.compile(r" {0,3}(?P<marker>#{1,2})\s++(?P<text>\S++(?:\s++\S++)*?)(?:\s++#++)?\s*+")
_QUESTION_PATTERN = re.compile(r"(?im)^\**question\**:\** *")


@dataclass(frozen=True)
class LessonStep:
    """One step of a lesson. `text` and `question` are Markdown."""

    title: str
    text: str
    question: str
    view_state: ViewState


@dataclass(frozen=True)
class Lesson:
    """A parsed lesson file."""

    title: str
    steps: list[LessonStep]
    path: Path


@dataclass(frozen=True)
class _MarkdownSection:
    """The lines under one second-level heading, divided into those in `view` code blocks and the rest."""

    heading: str
    text_lines: list[str] = field(default_factory=list)
    view_state_lines: list[str] = field(default_factory=list)


def get_user_lesson_directory() -> Path:
    """Return the directory of the lessons that the user has written."""
    return get_data_directory() / "lessons"


def list_built_in_lessons() -> list[Path]:
    return sorted(get_resource_path("lessons").glob(f"*{LESSON_SUFFIX}"))


def list_user_lessons() -> list[Path]:
    return sorted(get_user_lesson_directory().glob(f"[!.]*{LESSON_SUFFIX}"))


def _split_sections(markdown: str) -> tuple[str, list[_MarkdownSection]]:
    """Return the lesson's title and its sections. The first section is the preamble before any step."""
    title = ""
    open_delimiter = ""
    is_in_view_block = False
    sections = [_MarkdownSection("")]
    for line in split_lines(markdown):
        section = sections[-1]
        fence = _FENCE_PATTERN.fullmatch(line)
        heading = None if open_delimiter else _HEADING_PATTERN.fullmatch(line)
        if fence and not open_delimiter:
            open_delimiter = fence["delimiter"]
            is_in_view_block = fence["language"].lower() == "view"
            if not is_in_view_block:
                section.text_lines.append(line)
        elif fence and fence["delimiter"].startswith(open_delimiter) and not fence["language"]:
            if not is_in_view_block:
                section.text_lines.append(line)
            open_delimiter = ""
            is_in_view_block = False
        elif heading and heading["marker"] == "##":
            sections.append(_MarkdownSection(heading["text"]))
        elif heading and not title:
            title = heading["text"]
        elif is_in_view_block:
            section.view_state_lines.append(line)
        else:
            section.text_lines.append(line)
    if is_in_view_block:
        raise InputError(f"The view of step “{sections[-1].heading}” is not closed by a line of three backticks.")
    return title, sections


def read_lesson(path: Path) -> Lesson:
    """Parse a lesson file. The preamble's text begins the first step, and its view state applies to every step."""
    if path.is_file() and path.stat().st_size > MAX_LESSON_BYTES:
        raise InputError(f"{path.name} is too large for a lesson: the limit is {MAX_LESSON_BYTES // 10**6} MB.")
    title, (preamble, *sections) = _split_sections(decode_file(path).text)
    if not sections:
        raise InputError(f"{path.name} has no steps. Begin each with a heading such as “## Masked words”.")
    step_titles = disambiguate_names([section.heading for section in sections])
    steps: list[LessonStep] = []
    for step_title, section in zip(step_titles, sections, strict=True):
        text_lines = section.text_lines if steps else preamble.text_lines + section.text_lines
        text, *questions = _QUESTION_PATTERN.split("\n".join(text_lines), maxsplit=1)
        try:
            view_state = parse_view_state(preamble.view_state_lines) | parse_view_state(section.view_state_lines)
        except InputError as error:
            raise InputError(f"{path.name}, step “{step_title}”: {error}") from error
        steps.append(LessonStep(step_title, text.strip(), "".join(questions).strip(), view_state))
    return Lesson(title or path.stem, steps, path)


def find_unused_lesson_path() -> Path:
    """Return the first unused path among “My lesson.md”, “My lesson 2.md” and so on."""
    path = get_user_lesson_directory() / f"My lesson{LESSON_SUFFIX}"
    lesson_number = 1
    while path.exists():
        lesson_number += 1
        path = path.with_stem(f"My lesson {lesson_number}")
    return path


def append_step(path: Path, title: str, view_state: ViewState) -> None:
    """Append a step to the lesson at `path`, creating the file if needed. Existing text is left unchanged."""
    path.parent.mkdir(parents=True, exist_ok=True)
    existing_text = read_text(path).rstrip() if path.exists() else f"# {path.stem}"
    view_state_text = format_view_state(view_state)
    # The fence must be longer than any run of backticks inside the block.
    max_backtick_count = max(map(len, re.findall("`+", view_state_text)), default=0)
    fence = "`" * max(3, max_backtick_count + 1)
    step_text = f"## {title}\n\n{fence}view\n{view_state_text}{fence}\n\n**Question:** What do you see?"
    write_text(path, "\n".join(split_lines(f"{existing_text}\n\n{step_text}")) + "\n")
