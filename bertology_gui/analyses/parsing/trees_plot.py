"""Figures of dependency trees: arcs above a row of words, and optionally a second tree below it."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainterPath

from bertology_gui.analyses.parsing.comparison import TreeComparisonResult
from bertology_gui.analyses.parsing.trees import TreesResult
from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.arcs import Arc, ArcSet
from bertology_gui.formats.tables.output import Table
from bertology_gui.plotting.canvas import Canvas, HitTestResult, truncate_text
from bertology_gui.plotting.export.tikz import format_tikz_dependency
from bertology_gui.plotting.figure import Figure
from bertology_gui.plotting.text_flow import quote_text
from bertology_gui.plotting.theme import SMALL_FONT_SIZE, WORD_FONT_SIZE, measure_text_width
from bertology_gui.text.sentence import Sentence

_DIFFERING_ARC_DASHES = (3.0, 2.0)
_CORNER_RADIUS_PX = 7
_MAX_TREE_COUNT = 20


class _TreeDrawing:
    """The layout and drawing of one row of words with their arcs."""

    def __init__(
        self, sentence: Sentence, tags: Sequence[str], upper_arcs: ArcSet, lower_arcs: ArcSet | None, name: str = ""
    ) -> None:
        """`name` labels one of two compared sentences, and is the hit key of its words."""
        self._sentence = sentence
        self._tags = tags
        self._upper_arcs = upper_arcs
        self._lower_arcs = lower_arcs
        self._name = name
        self.differing_arcs = upper_arcs.find_arcs_missing_from(lower_arcs) if lower_arcs else set()
        self.changed_word_indexes: set[int] = set()
        self._forms = [truncate_text(form) for form in sentence.forms]

    def _compute_word_layout(self, available_width: float) -> tuple[list[float], list[float]]:
        """Return each word's centre and width in px, spaced so that the labels of the arcs fit."""
        widths = np.array(
            [
                max(measure_text_width(form, WORD_FONT_SIZE), measure_text_width(tag, SMALL_FONT_SIZE))
                for form, tag in zip(self._forms, self._tags, strict=True)
            ]
        )
        gaps = (widths[1:] + widths[:-1]) / 2 + 10
        for arc in (*self._upper_arcs.arcs, *(self._lower_arcs.arcs if self._lower_arcs else ())):
            if arc.head is not None:
                start, stop = sorted((arc.head, arc.dependent))
                gaps[start:stop] += max(
                    0, measure_text_width(arc.label, SMALL_FONT_SIZE) + 24 - gaps[start:stop].sum()
                ) / (stop - start)
        unused_width = available_width - gaps.sum() - (widths[0] + widths[-1]) / 2 - 10
        gaps += min(26, max(0, unused_width / max(1, len(gaps))))
        centres = np.concatenate([[0], gaps.cumsum()])
        if self._sentence.is_right_to_left:
            centres = centres[-1] - centres
        centres += widths[-1 if self._sentence.is_right_to_left else 0] / 2
        return centres.tolist(), widths.tolist()

    def draw_tree(self, canvas: Canvas, top: float, selected_word: int | None) -> None:
        """Draw the words and arcs, starting at y = `top`."""
        theme = canvas.theme
        centres, widths = self._compute_word_layout(canvas.width)
        arc_sets = [self._upper_arcs, self._lower_arcs] if self._lower_arcs else [self._upper_arcs]
        level_counts = [
            max(arc_set.compute_levels().values(), default=0) + (1 if arc_set.is_directed else 0)
            for arc_set in arc_sets
        ]
        min_level_height = 16 if any(arc_set.is_directed for arc_set in arc_sets) else 8
        level_height = min(
            26 if canvas.is_exporting else 34,
            max(min_level_height, (canvas.height - 60 - 30 * (len(arc_sets) - 1)) / max(1, sum(level_counts))),
        )
        words_y = top + level_counts[0] * level_height + 12
        for word_index, (centre, width) in enumerate(zip(centres, widths, strict=True)):
            area = QRectF(centre - width / 2 - 4, words_y + 2, width + 8, 38)
            if word_index == selected_word:
                canvas.draw_highlight(area)
            colour = theme.secondary_accent if word_index in self.changed_word_indexes else None
            canvas.draw_text(centre, words_y + 14, self._forms[word_index], WORD_FONT_SIZE, colour, "centre")
            canvas.draw_text(
                centre, words_y + 31, self._tags[word_index], SMALL_FONT_SIZE, theme.secondary_text, "centre"
            )
            canvas.add_hit_area(
                area,
                HitTestResult(
                    f"Word {word_index + 1}: {quote_text(self._forms[word_index])}",
                    word_index=word_index,
                    key=self._name,
                ),
            )
            canvas.extend_bounds(area)
        if self._name:
            canvas.draw_text(-14, words_y + 14, self._name, WORD_FONT_SIZE, theme.secondary_text, "right", is_bold=True)
        self._draw_arcs(canvas, self._upper_arcs, self.differing_arcs, centres, words_y, -level_height, selected_word)
        if self._lower_arcs:
            self._draw_arcs(
                canvas,
                self._lower_arcs,
                self._lower_arcs.find_arcs_missing_from(self._upper_arcs),
                centres,
                words_y + 42,
                level_height,
                selected_word,
            )
            canvas.draw_wrapped_text(
                0, canvas.bounds.bottom() + 16, self.comparison_text, SMALL_FONT_SIZE, max(canvas.width, max(centres))
            )

    @property
    def comparison_text(self) -> str:
        """The caption that compares the upper and lower arcs, or "" if there are no lower arcs."""
        if not self._lower_arcs:
            return ""
        shared_count, total_count = self._upper_arcs.count_shared_arcs(self._lower_arcs)
        return (
            f"Above: {self._upper_arcs.title}. Below: {self._lower_arcs.title}. "
            f"They share {shared_count} of {total_count} links; dashed ones differ."
        )

    def _draw_arcs(
        self,
        canvas: Canvas,
        arc_set: ArcSet,
        differing_arcs: set[Arc],
        centres: list[float],
        base_y: float,
        level_height: float,
        selected_word: int | None,
    ) -> None:
        """Draw `arc_set` from y = `base_y`. `level_height` is negative for arcs above the words."""
        theme = canvas.theme
        y_direction = 1 if level_height > 0 else -1
        levels_by_arc = arc_set.compute_levels()
        labels: list[tuple[float, float, Arc, str]] = []
        for arc in arc_set.arcs:
            is_selected = canvas.shows_selection and selected_word is not None and selected_word in arc[:2]
            if arc in differing_arcs:
                colour = theme.secondary_accent
            elif is_selected:
                colour = theme.accent
            else:
                colour = theme.foreground
            end_x = centres[arc.dependent]
            path = QPainterPath()
            if arc.head is None:
                start_x = end_x
                y = base_y + (max(levels_by_arc.values(), default=0) + 1) * level_height + 4 * y_direction
                path.moveTo(end_x, y)
            else:
                start_x = centres[arc.head]
                y = base_y + levels_by_arc[arc] * level_height + 4 * y_direction
                x_direction = 1 if end_x > start_x else -1
                start_x += 6 * x_direction
                if not arc_set.is_directed:
                    end_x -= 6 * x_direction
                path.moveTo(start_x, base_y)
                path.lineTo(start_x, y - _CORNER_RADIUS_PX * y_direction)
                path.quadTo(start_x, y, start_x + _CORNER_RADIUS_PX * x_direction, y)
                path.lineTo(end_x - _CORNER_RADIUS_PX * x_direction, y)
                path.quadTo(end_x, y, end_x, y - _CORNER_RADIUS_PX * y_direction)
            path.lineTo(end_x, base_y + 6 * y_direction if arc_set.is_directed else base_y)
            canvas.draw_path(
                path, colour, 1.8 if is_selected else 1.1, _DIFFERING_ARC_DASHES if arc in differing_arcs else ()
            )
            if arc_set.is_directed:
                canvas.draw_arrowhead(end_x, base_y, -y_direction, colour)
            labels.append(((start_x + end_x) / 2, y, arc, colour))
        for x, y, arc, colour in labels:
            if arc.label:
                width = measure_text_width(arc.label, SMALL_FONT_SIZE) + 5
                canvas.draw_rect(QRectF(x - width / 2, y - 6, width, 13), theme.background)
                canvas.draw_text(x, y - 0.5, arc.label, SMALL_FONT_SIZE, colour, "centre")


def plot_tree(
    result: TreesResult, sentence: Sentence, lower_arcs: ArcSet | None = None, selected_word: int | None = None
) -> Figure:
    """Plot the trees of one sentence or pair in one row, with `lower_arcs` below it for comparison."""
    upper_arcs = result.get_arcs()
    tags = [tag for _, tree in result.trees for tag in tree.upos]
    drawing = _TreeDrawing(sentence, tags, upper_arcs, lower_arcs)

    def build_table() -> Table:
        if lower_arcs is None:
            return result.build_table()
        rows = []
        for arc_set, reference in ((upper_arcs, lower_arcs), (lower_arcs, upper_arcs)):
            differing_arcs = arc_set.find_arcs_missing_from(reference)
            for arc in arc_set.arcs:
                head = 0 if arc.head is None else arc.head + 1
                form = sentence.words[arc.dependent].form
                rows.append((arc_set.title, arc.dependent + 1, form, head, arc.label, int(arc in differing_arcs)))
        return Table(("tree", "index", "word", "head", "relation", "differs"), rows)

    caption = (
        f"The tree of {quote_text(sentence.text)} read from layer {result.layer} of {result.provenance.model_title}."
    )
    return Figure(
        f"Tree at layer {result.layer}",
        lambda canvas: drawing.draw_tree(canvas, 0, selected_word),
        build_table,
        f"{caption} {drawing.comparison_text}".strip(),
        result.methods_text,
        {
            ".tex": partial(
                format_tikz_dependency, sentence.forms, sentence.is_right_to_left, upper_arcs, lower_arcs, tags
            ),
            ".conllu": result.to_conllu,
        },
        aspect_ratio=0.3,
    )


def plot_tree_comparison(
    result: TreeComparisonResult, layer: int, selected_words: Sequence[int | None] = (None, None)
) -> Figure:
    """Plot the trees of two sentences at `layer`, marking the words and arcs that differ."""
    trees = result.select_layer(layer)
    drawings = []
    for sentence_index, (sentence_result, name) in enumerate(zip(result.sentence_results, "AB", strict=True)):
        drawing = _TreeDrawing(
            sentence_result.sentence,
            sentence_result.trees_by_layer[layer][0].upos,
            sentence_result.get_arcs(layer),
            None,
            name,
        )
        drawings.append(drawing)
        drawing.differing_arcs = result.find_differing_arcs(sentence_index, layer)
        drawing.changed_word_indexes = result.find_changed_words(sentence_index)
    legend_text = "Coloured words differ between the sentences."
    if any(drawing.differing_arcs for drawing in drawings):
        legend_text += " Dashed links are not in the other tree."
    else:
        legend_text += " The words that they share are linked alike."

    def draw_figure(canvas: Canvas) -> None:
        canvas.width = canvas.width - 30
        canvas.height = (canvas.height - 40) / 2
        for drawing, selected_word in zip(drawings, selected_words, strict=True):
            drawing.draw_tree(canvas, canvas.bounds.bottom() + 8, selected_word)
        canvas.draw_wrapped_text(0, canvas.bounds.bottom() + 16, legend_text, SMALL_FONT_SIZE, canvas.width)

    model_title = result.provenance.model_title
    caption = f"The trees of two sentences, each read alone, at layer {layer} of {model_title}. {legend_text}"
    return Figure(
        f"Trees at layer {layer}",
        draw_figure,
        trees.build_table,
        caption,
        trees.methods_text,
        {".conllu": trees.to_conllu},
        aspect_ratio=0.6,
    )


def plot_treebank(result: TreesResult) -> Figure:
    """Plot the trees of separate sentences, one below the other."""

    def draw_figure(canvas: Canvas) -> None:
        if not 0 < len(result.trees) <= _MAX_TREE_COUNT:
            raise InputError(
                f"A figure holds from 1 to {_MAX_TREE_COUNT} trees; got {len(result.trees):,}. "
                "Save them as a table or CoNLL-U instead."
            )
        for _, tree in result.trees:
            arc_set = ArcSet.from_trees("", [tree], result.is_directed)
            _TreeDrawing(tree.sentence, tree.upos, arc_set, None).draw_tree(canvas, canvas.bounds.bottom() + 16, None)

    caption = f"Trees read from layer {result.layer} of {result.provenance.model_title}."
    return Figure(
        "Trees",
        draw_figure,
        result.build_table,
        caption,
        result.methods_text,
        {".conllu": result.to_conllu},
        aspect_ratio=0.3,
    )
