"""The declarations of the maps of a corpus and of a word list, and of the comparison of layers."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from bertology_gui.analyses.embedding_maps import layer_similarity, word_map
from bertology_gui.analyses.embedding_maps.layer_similarity import SimilarityRequest, SimilarityResult
from bertology_gui.analyses.embedding_maps.word_map import LIST_GROUP_TASK, ListMapRequest, MapRequest, MapResult
from bertology_gui.engine.hub.library import locate_model
from bertology_gui.errors import InputError
from bertology_gui.formats.tables.output import Table
from bertology_gui.framework.corpus_words import GRAMMAR_TASKS
from bertology_gui.framework.options import Option, Options
from bertology_gui.framework.spec import AnalysisSpec, Command, Execution
from bertology_gui.framework.word_index import resolve_layer
from bertology_gui.framework.word_options import VECTOR_LAYER
from bertology_gui.probes.tasks import find_task, get_task_unit, list_corpus_tasks
lazy from bertology_gui.analyses.embedding_maps.similarity_plot import plot_layer_similarity
lazy from bertology_gui.analyses.embedding_maps.word_map_plot import MapViewport, plot_word_map

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine
    from bertology_gui.plotting.figure import Figure


def _parse_colouring(text: str) -> str | int:
    return int(text) if text.isdecimal() else text


@dataclass(frozen=True, kw_only=True)
class MapDisplayOptions(Options):
    """`colour_by` is a kind of label, such as "upos", or a number of clusters. Layer 0 is the embeddings."""

    colour_by: Annotated[
        str | int | None,
        Option(
            "--colour",
            "upos, deprel, Case… or a number of clusters",
            key="Colour by",
            presets={},
            metavar="LABEL|4|8|12",
            parse=_parse_colouring,
        ),
    ] = None
    layer: Annotated[int | None, VECTOR_LAYER] = None

    def resolve_layer(self, result: MapResult) -> int:
        return resolve_layer(len(result.projections) - 1, self.layer)

    def resolve_colouring(self, result: MapResult) -> str | int | None:
        """Return the key of `result.titles_by_colouring` that `colour_by` names, by default the first if any."""
        colourings = list(result.titles_by_colouring)
        if self.colour_by is None:
            return next(iter(colourings), None)
        colouring = self.colour_by
        if isinstance(colouring, str):
            colouring = _find_colouring_task(result.request, colouring)
        if colouring not in colourings:
            raise InputError(
                f"These words cannot be coloured by {colouring}, only by: {', '.join(map(str, colourings))}."
            )
        return colouring


def _find_colouring_task(request: MapRequest | ListMapRequest, task_name: str) -> str:
    """Return the word-level task that `task_name` names, or raise an InputError if the input cannot have it."""
    if isinstance(request, ListMapRequest):
        return find_task(task_name, [LIST_GROUP_TASK], "The list")
    corpus_tasks = [task for task in list_corpus_tasks(request.corpus) if get_task_unit(task) == "word"]
    return find_task(task_name, list(dict.fromkeys([*GRAMMAR_TASKS, *corpus_tasks])), request.corpus.title)


class _MapSpec[RequestT: (MapRequest, ListMapRequest)](AnalysisSpec[RequestT, MapResult, MapDisplayOptions]):
    """The command, table and figure of both kinds of map."""

    display_type = MapDisplayOptions
    command = Command("map", "the words of a corpus or a list in a plane")

    def validate_options(self, request: RequestT, display_options: MapDisplayOptions) -> None:
        if isinstance(display_options.colour_by, str):
            _find_colouring_task(request, display_options.colour_by)

    def complete_request(self, engine: Engine, request: RequestT, display_options: MapDisplayOptions) -> RequestT:
        # An invalid layer fails before the map is computed.
        resolve_layer(engine.layer_count, display_options.layer)
        return request

    def build_table(self, result: MapResult, display_options: MapDisplayOptions) -> Table:
        return result.build_table(display_options.resolve_colouring(result), [display_options.resolve_layer(result)])

    def plot_result(self, result: MapResult, display_options: MapDisplayOptions) -> Figure:
        return plot_word_map(
            result, display_options.resolve_colouring(result), MapViewport(display_options.resolve_layer(result))
        )

    def list_notes(self, result: MapResult, display_options: MapDisplayOptions) -> list[str]:
        return [result.describe_layer(display_options.resolve_layer(result))]


class CorpusMapSpec(_MapSpec[MapRequest]):
    """Project the words of a corpus to two dimensions at every layer, by t-SNE or PCA."""

    name = "map_corpus"
    request_type = MapRequest
    run = staticmethod(word_map.run)
    execution = Execution.CORPUS
    self_test_commands = ("map --file trees.conllu --model tiny-bert",)

    def get_subject(self, request: MapRequest) -> object:
        return request.method, request.standardize

    def get_job_title(self, request: MapRequest) -> str:
        return "Mapping the words"


class ListMapSpec(_MapSpec[ListMapRequest]):
    """Project a list of words, each read without context, to two dimensions at every layer, by t-SNE or PCA."""

    name = "map_word_list"
    request_type = ListMapRequest
    run = staticmethod(word_map.map_word_list)
    selector_flag = "--list"
    ignored_flags = ("--quick",)


class LayerSimilaritySpec(AnalysisSpec[SimilarityRequest, SimilarityResult, Options]):
    """Compare the model's layers with each other, or with those of another model, by linear CKA on a corpus."""

    name = "compare_layers"
    request_type = SimilarityRequest
    run = staticmethod(layer_similarity.run)
    execution = Execution.CORPUS
    command = Command("cka", "how alike the layers of two models are")
    self_test_commands = ("cka --file trees.conllu --other tiny-gpt2 --model tiny-bert",)

    def get_subject(self, request: SimilarityRequest) -> object:
        return request.other_model, request.standardize

    def get_job_title(self, request: SimilarityRequest) -> str:
        return "Comparing layers"

    def validate_options(self, request: SimilarityRequest, display_options: Options) -> None:
        if request.other_model:
            locate_model(request.other_model)

    def plot_result(self, result: SimilarityResult, display_options: Options) -> Figure:
        return plot_layer_similarity(result)


CORPUS_MAP = CorpusMapSpec()
LIST_MAP = ListMapSpec()
LAYER_SIMILARITY = LayerSimilaritySpec()
SPECS = (CORPUS_MAP, LIST_MAP, LAYER_SIMILARITY)
