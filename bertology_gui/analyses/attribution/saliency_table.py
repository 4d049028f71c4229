"""The saliency of every word of many sentences, as one long table."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

from bertology_gui.analyses.attribution import saliency
from bertology_gui.analyses.attribution.options import DEFAULT_METHODS, STEP_COUNT_OPTION, declare_methods_option
from bertology_gui.analyses.attribution.saliency import (
    Completeness,
    SaliencyRequest,
    SaliencyResult,
    describe_saliency_methods,
)
from bertology_gui.analyses.decisions.target_options import FOIL_OPTION, TARGET_OPTION
from bertology_gui.analyses.decisions.target_resolution import resolve_focus
from bertology_gui.analyses.decisions.targets import TargetInfo
from bertology_gui.engine.architectures import ModelTask
from bertology_gui.errors import InputError
from bertology_gui.formats.datasets.examples import Example, ExampleDataset
from bertology_gui.formats.tables.output import Cell, Table
from bertology_gui.framework.common_options import SEED
from bertology_gui.framework.inputs import ExamplesInput
from bertology_gui.framework.options import Options
from bertology_gui.framework.result import Provenance, ResultWithDefinition
from bertology_gui.framework.resumable import run_resumable
from bertology_gui.framework.sampling import describe_sample, report_skipped_examples
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.text.sentence import Sentence

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine


@dataclass(frozen=True)
class SaliencyTableRequest(Options):
    """A request for the saliency of each example. `target` and `foil` are the defaults for examples without them."""

    examples: Annotated[ExampleDataset, ExamplesInput("sentences or pairs, for one long table")]
    _: KW_ONLY
    methods: Annotated[tuple[str, ...], declare_methods_option(window_default=("occlusion",))] = DEFAULT_METHODS
    target: Annotated[str, TARGET_OPTION] = ""
    foil: Annotated[str, FOIL_OPTION] = ""
    step_count: Annotated[int | None, STEP_COUNT_OPTION] = None
    seed: Annotated[int, SEED] = 0


@dataclass(frozen=True, eq=False)
class SaliencyTableResult(ResultWithDefinition[SaliencyTableRequest]):
    """The saliency of each example that the model could read, in the order of the data set."""

    title: str
    example_results: list[tuple[Example, SaliencyResult]]
    method_definition: str

    def build_table(self) -> Table:
        def generate_rows() -> Iterator[Sequence[Cell]]:
            for example, result in self.example_results:
                target_cells = (result.target_info.target, result.target_info.foil, result.target_score)
                gap = result.completeness.gap if result.completeness else None
                for *word_cells, method in result.build_table().rows:
                    method_gap = gap if method == "integrated-gradients" else None
                    yield example.name, *word_cells, method, *target_cells, method_gap

        columns = ("sentence", "index", "word", "score", "method", "target", "foil", "explained", "gap")
        return Table(columns, generate_rows)


def _serialize_result(result: SaliencyResult) -> tuple[Any, ...]:
    """Return the JSON-serializable record that the score cache stores. Its layout and keys are a stored format."""
    target_info = result.target_info
    target_fields = {
        "index": target_info.focus_index,
        "marked": target_info.answer_words,
        "kept": target_info.visible_words,
        "target": target_info.target,
        "foil": target_info.foil,
        "removal": target_info.removal_method,
    }
    score_lists = {method: scores.tolist() for method, scores in result.scores_by_method.items()}
    return result.notices, target_fields, result.target_score, score_lists, result.completeness


def _deserialize_result(
    record: Sequence[Any], sentence: Sentence, task: ModelTask | None, provenance: Provenance
) -> SaliencyResult:
    warnings, target_fields, target_score, score_lists, completeness_fields = record
    field_names = ("index", "marked", "kept", "target", "foil", "removal")
    target_info = TargetInfo(sentence, task, *(target_fields[field_name] for field_name in field_names))
    scores_by_method = {method: np.array(scores) for method, scores in score_lists.items()}
    completeness = Completeness(*completeness_fields) if completeness_fields else None
    return SaliencyResult(provenance, tuple(warnings), target_info, target_score, scores_by_method, completeness)


def run(engine: Engine, request: SaliencyTableRequest, progress: Progress = NULL_PROGRESS) -> SaliencyTableResult:
    """Compute the saliency of every example. An interrupted run resumes from the score cache."""
    engine.require_output_head()
    examples = request.examples.items
    provenance = Provenance.from_request(engine, request, request.seed)
    results_by_index: dict[int, SaliencyResult] = {}
    errors_by_name: dict[str, str] = {}

    def get_cache_key(example_index: int) -> tuple[str, str, str, str]:
        example = examples[example_index]
        return example.text, example.second_text, example.target or request.target, example.foil or request.foil

    def compute_record(example_index: int, example_progress: Progress) -> Any:
        """Return the example's serialized result, or an error message."""
        _, _, target, foil = get_cache_key(example_index)
        try:
            sentence = examples[example_index].sentence
            focus_index, target = resolve_focus(engine, sentence, target)
            example_request = SaliencyRequest(
                sentence,
                word_index=focus_index,
                target=target,
                foil=foil,
                methods=request.methods,
                step_count=request.step_count,
                seed=request.seed,
            )
            return _serialize_result(saliency.run(engine, example_request, example_progress))
        except InputError as error:
            return str(error)

    def compute_chunk(example_indexes: Sequence[int], chunk_progress: Progress) -> list[Any]:
        subtasks = chunk_progress.create_subtasks([1] * len(example_indexes))
        return list(map(compute_record, example_indexes, subtasks, strict=True))

    def collect_record(example_index: int, record: Any) -> None:
        example = examples[example_index]
        if isinstance(record, str):
            errors_by_name[example.name] = record
        else:
            results_by_index[example_index] = _deserialize_result(record, example.sentence, engine.task, provenance)

    def build_result(remaining_count: int) -> SaliencyTableResult:
        example_results = [(examples[index], results_by_index[index]) for index in sorted(results_by_index)]
        description = "Each score explained is a log probability, or a difference of two, in nats."
        if example_results:
            _, first_result = example_results[0]
            description += describe_saliency_methods(request.methods, first_result.target_info, provenance)
        description += describe_sample(len(examples) - remaining_count, len(examples), remaining_count, request.seed)
        warnings = [
            *report_skipped_examples(errors_by_name, len(example_results), remaining_count),
            *request.examples.warnings,
        ]
        for example, result in example_results:
            warnings += [f"Example {example.name}: {warning}" for warning in result.notices]
        return SaliencyTableResult(provenance, tuple(warnings), request.examples.title, example_results, description)

    settings = (engine.cache_key, "saliency", request.methods, request.step_count, request.seed)
    example_indexes = range(len(examples))
    run_resumable(
        example_indexes,
        settings,
        get_cache_key,
        compute_chunk,
        collect_record,
        build_result,
        progress,
        initial_chunk_size=1,
    )
    return build_result(0)
