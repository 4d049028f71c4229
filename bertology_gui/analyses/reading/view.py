"""The Experiments tab's view of word surprisal in running texts."""

from collections.abc import Iterator, Sequence
from itertools import islice

from bertology_gui.analyses.reading import ReadingRequest, ReadingResult
from bertology_gui.analyses.reading.spec import READING
from bertology_gui.analyses.surprisal import NOT_INCREMENTAL_WARNING
from bertology_gui.analyses.surprisal.options import get_method_labels
from bertology_gui.formats.datasets.running_texts import TEXT_IMPORTER
from bertology_gui.formats.datasets.word_rows import RunningText
from bertology_gui.framework.options import StoredName
from bertology_gui.plotting.canvas import truncate_text
from bertology_gui.resources import read_toml
from bertology_gui.text.formatting import format_count
from bertology_gui.widgets.controls.choice import ChoiceBox
from bertology_gui.widgets.primitives import create_button
from bertology_gui.widgets.views.analysis_view import AnalysisView
from bertology_gui.widgets.views.messages import RunPrompt
from bertology_gui.widgets.views.text_source import TextSource
lazy from bertology_gui.analyses.reading.plot import WORDS_PER_PAGE, plot_text_surprisal

# Longer texts are scored only on request. A masked model needs one forward pass for each token.
_MAX_AUTOMATIC_CAUSAL_WORD_COUNT = 3000
_MAX_AUTOMATIC_MASKED_WORD_COUNT = 80
_MAX_PAGE_COUNT = 500


def _generate_pages(texts: Sequence[RunningText]) -> Iterator[tuple[tuple[int, int], str]]:
    """Yield the indices (from 0) of each page's text and first word, with the page's label."""
    for text_index, text in enumerate(texts):
        prefix = f"Text {truncate_text(text.name, 16)}, " if len(texts) > 1 else ""
        for start_index in range(0, len(text.words), WORDS_PER_PAGE):
            yield (text_index, start_index), f"{prefix}from word {start_index + 1:,}"


class ReadingView(AnalysisView[ReadingRequest, ReadingResult]):
    """Shows one page of a typed or opened text, with each word's surprisal."""

    spec = READING
    accepts_files = True
    importer = TEXT_IMPORTER
    library_dataset_names = ("naturalstories",)
    tab_title = "Experiments"
    mode_name = StoredName("Reading times", key="Texts")
    guide_text = (
        "For reading-time studies. Paste a text of any length, or open a text file or a table with one word on each "
        "row. Export data gives every word's surprisal in bits, beside your table's own columns; its column “sentence” "
        "names the whole text. A masked model sees the later words too, and so gives only pseudo-surprisal.\n\n"
        "A word is what stands between spaces, with its punctuation. Surprisal goes with a word's length and rarity, "
        "so control for both."
    )

    def build_widgets(self) -> None:
        self.editor = TextSource(self.context, read_toml("examples.toml")["experiments"]["text"], self.files)
        self.editor.changed.connect(self._handle_text_change)
        self.file_source = self.editor
        self.surprisal_panel = self.add_panel("Surprisal")
        self.arrange_widgets(self.surprisal_panel, self.editor)
        self.page_choice = ChoiceBox({})
        self.result_controls = [self.page_choice]
        self.controls.add_control("", self.run_button)
        self.controls.add_control("", create_button("Open a text…", self.editor.browse_files))
        self.controls.add_control("", self.editor.import_options)
        self.controls.add_control("Show", self.page_choice)

    def build_request(self) -> ReadingRequest:
        is_causal = self.model.entry.is_causal
        self.options.get_choice("method").set_options(get_method_labels(is_causal))
        self.options.set_visible("method", not is_causal)
        self.options.set_visible("boundary_correction", is_causal)
        return self.options.apply_values(ReadingRequest(self.editor.get_texts()))

    def build_run_prompt(self, request: ReadingRequest) -> RunPrompt | None:
        is_causal = self.model.entry.is_causal
        max_word_count = _MAX_AUTOMATIC_CAUSAL_WORD_COUNT if is_causal else _MAX_AUTOMATIC_MASKED_WORD_COUNT
        if request.texts.word_count <= max_word_count:
            return None
        prompt_text = f"How surprising is each word of {request.texts.title} to {self.model.entry.title}?"
        if not is_causal:
            prompt_text += f" {NOT_INCREMENTAL_WARNING} That is also a hundred times faster."
        return RunPrompt(prompt_text, f"Score {format_count(request.texts.word_count, 'word')}")

    def draw_result(self, result: ReadingResult) -> None:
        self.page_choice.set_options(dict(islice(_generate_pages(result.texts.texts), _MAX_PAGE_COUNT)))
        self.controls.set_control_visible(self.page_choice, self.page_choice.count() > 1)
        self.surprisal_panel.show_figure(plot_text_surprisal, result, *self.page_choice.value)

    def _handle_text_change(self) -> None:
        """Discard the jobs and pages of the previous text, even if there is no valid new one."""
        self.context.jobs.drop_jobs(self.context.jobs.list_jobs(self.spec))
        self.page_choice.set_options({})
        self.refresh_view()


VIEWS = (ReadingView,)
