"""LaTeX source, for the tikz-dependency package, of dependency trees and other arcs between words."""

from collections.abc import Sequence
from typing import NamedTuple

import regex

from bertology_gui.formats.corpora.arcs import ArcSet

_ESCAPES_BY_CHARACTER = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "`": r"\textasciigrave{}",
    # In deptext, \& separates the words.
    "&": r"\symbol{38}",
    "-": "-{}",
} | {character: f"\\{character}" for character in "%$#_{}"}
_NON_PDFLATEX_PATTERN = regex.compile(r"[^\u0020-\u017e‘’“”„–—…€]|[ĦħĸĿŀŉŦŧſ]")
# In order of preference. A file name is found in TeX Live or beside the document; a family name on the system.
_MAIN_FONTS = ("Noto Sans", "NotoSans-Regular.ttf", "DejaVu Sans", "DejaVuSans.ttf", "Arial", "FreeSerif.otf")


class _ScriptFont(NamedTuple):
    """A script that the main font may lack. `command` selects the first of `fonts` that is installed."""

    pattern: str
    command: str
    options: str
    fonts: tuple[str, ...]


_SCRIPT_FONTS = (
    _ScriptFont(
        r"\p{Hebrew}",
        r"\hebrewfont",
        "Script=Hebrew",
        ("Noto Sans Hebrew", "NotoSansHebrew-Regular.ttf", *_MAIN_FONTS[2:]),
    ),
    _ScriptFont(
        r"[\p{Arabic}،؛؟]",
        r"\arabicfont",
        "Script=Arabic",
        ("Noto Sans Arabic", "NotoSansArabic-Regular.ttf", *_MAIN_FONTS[2:]),
    ),
    _ScriptFont(
        r"[\p{Devanagari}।॥]",
        r"\devanagarifont",
        "Script=Devanagari",
        ("Noto Sans Devanagari", "NotoSansDevanagari-Regular.ttf", "Nirmala UI", "Devanagari MT", "FreeSerif.otf"),
    ),
    _ScriptFont(
        r"[\p{Hiragana}\p{Katakana}]",
        r"\japanesefont",
        "",
        ("Noto Sans CJK JP", "Yu Gothic", "Hiragino Sans", "HaranoAjiGothic-Regular.otf"),
    ),
    _ScriptFont(
        r"\p{Hangul}",
        r"\koreanfont",
        "",
        ("Noto Sans CJK KR", "Malgun Gothic", "Apple SD Gothic Neo", "UnDotum.ttf"),
    ),
    _ScriptFont(
        r"[\p{Han}\u3000-\u303f\uff00-\uffef]",
        r"\chinesefont",
        "",
        ("Noto Sans CJK SC", "Microsoft YaHei", "Hiragino Sans GB", "FandolHei-Regular.otf"),
    ),
)


def _escape_latex(text: str) -> str:
    return "".join(_ESCAPES_BY_CHARACTER.get(character, character) for character in text)


def _find_script(text: str) -> _ScriptFont | None:
    return next((script for script in _SCRIPT_FONTS if regex.search(script.pattern, text)), None)


def _format_text(text: str) -> str:
    """Return `text` escaped, and in the font of its script if it needs one."""
    script = _find_script(text)
    return f"{{{script.command} {_escape_latex(text)}}}" if script else _escape_latex(text)


def _select_first_installed(fonts: Sequence[str], command: str, options: str = "", fallback: str = "") -> list[str]:
    """Return the lines that apply `command` to the first of `fonts` that is installed, or else run `fallback`."""
    lines = [rf"\IfFontExistsTF{{{font}}}{{{command}{{{font}}}[{options}]}}{{%" for font in fonts]
    return [*lines, fallback + "}" * len(fonts)]


def _build_font_preamble(texts: Sequence[str]) -> list[str]:
    """Return the font setup: for pdflatex if it can typeset all of `texts`, and otherwise for xelatex."""
    if not _NON_PDFLATEX_PATTERN.search("".join(texts)):
        return [r"\usepackage[T1]{fontenc}", r"\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}"]
    lines = [
        "% Compile with xelatex. Each list of fonts uses the first that is installed.",
        r"\usepackage{fontspec}",
        *_select_first_installed(_MAIN_FONTS, r"\setmainfont"),
    ]
    for script in dict.fromkeys(filter(None, map(_find_script, texts))):
        fallback = rf"\newcommand{script.command}{{}}"
        lines += _select_first_installed(script.fonts, rf"\newfontfamily{script.command}", script.options, fallback)
    return [
        *lines,
        "% A character that its font lacks is an error, since it would be left out of the figure: name another font.",
        r"\tikzset{every node/.append style={execute at begin node={\tracinglostchars=3\relax}}}",
    ]


def _format_edges(
    links: ArcSet, reference: ArcSet | None, columns_by_word: dict[int, int], is_below: bool
) -> list[str]:
    """Return a line for each arc of `links`, dashed if `reference` lacks that arc. Columns count from 1."""
    differing_arcs = links.find_arcs_missing_from(reference) if reference else set()
    levels_by_arc = links.compute_levels()
    lines = []
    for arc in links.arcs:
        options = []
        if is_below:
            options.append("edge below")
        if arc in differing_arcs:
            options.append("edge style={dashed}")
        if not arc.label:
            options.append("hide label")
        if arc.head is None:
            command = "deproot"
            root_level = max(levels_by_arc.values(), default=0) + 1
            options.append(f"edge unit distance={root_level * 3 / 4:g}ex")
            endpoints = f"{{{columns_by_word[arc.dependent]}}}"
        else:
            command = "depedge"
            options.append(f"edge height={3 * levels_by_arc[arc]}ex")
            if not links.is_directed:
                options.append("-")
            endpoints = f"{{{columns_by_word[arc.head]}}}{{{columns_by_word[arc.dependent]}}}"
        lines.append(rf"  \{command}[{', '.join(options)}]{endpoints}{{{_format_text(arc.label)}}}")
    return lines


def format_tikz_dependency(
    forms: Sequence[str],
    is_right_to_left: bool,
    upper_links: ArcSet,
    lower_links: ArcSet | None = None,
    tags: Sequence[str] = (),
    comment: str = "",
) -> str:
    """Return a standalone document, whose dependency environment can be copied into a paper.

    `comment` becomes a LaTeX comment without being escaped, so it must not contain user input.
    """
    word_indexes = list(range(len(forms)))
    if is_right_to_left:
        word_indexes.reverse()
    columns_by_word = {word_index: column for column, word_index in enumerate(word_indexes, 1)}
    rows = [[f"{{{_format_text(forms[word_index])}}}" for word_index in word_indexes]]
    if tags:
        rows.append([rf"{{\scriptsize {_format_text(tags[word_index])}}}" for word_index in word_indexes])
    arcs = upper_links.arcs if lower_links is None else upper_links.arcs + lower_links.arcs
    font_preamble = _build_font_preamble([*forms, *tags, *(arc.label for arc in arcs)])

    lines = [r"\documentclass[border=4pt]{standalone}", r"\usepackage{tikz-dependency}", *font_preamble]
    lines.append(r"\begin{document}")
    if comment:
        lines.append(f"% {comment}")
    lines += [r"\begin{dependency}", r"  \begin{deptext}[column sep=1.5em]"]
    lines += ["    " + r" \& ".join(row) + r" \\" for row in rows]
    lines.append(r"  \end{deptext}")
    lines += _format_edges(upper_links, lower_links, columns_by_word, is_below=False)
    if lower_links is not None:
        lines += _format_edges(lower_links, upper_links, columns_by_word, is_below=True)
    return "\n".join([*lines, r"\end{dependency}", r"\end{document}", ""])
