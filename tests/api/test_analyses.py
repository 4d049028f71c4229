"""Every analysis runs from Python on plain strings, and gives the table of its command."""

import csv
import shlex
import shutil
from contextlib import chdir
from functools import cache
from pathlib import Path

import pytest
from support import SAMPLES_DIRECTORY

import bertology_gui as bt
from bertology_gui.analyses.registry import list_specs
from bertology_gui.cli.main import run_command
from bertology_gui.cli.self_test_cases import TINY_MODELS_BY_NAME, VOCABULARY
from bertology_gui.engine.tiny_models import save_tiny_model

pytestmark = [
    pytest.mark.usefixtures("short_training"),
    pytest.mark.filterwarnings("ignore::bertology_gui.AnalysisWarning"),
]

_SENTENCE = "The owl sees mice."
_CLOZE_TEXT = "The owl ___ mice."
_TREE_PROBE_OPTIONS = {"probe_path": "tree-probes.safetensors"}
_TREE_FLAG = "--probes tree-probes.safetensors"
_CONTRAST_OPTIONS = {"target": "sees", "foil": "see"}
# The analysis, the model, the positional arguments, the keyword arguments, and the equivalent command if there is one.
_ANALYSIS_CASES = [
    ("annotate_words", "bert", [_SENTENCE], {}, ""),
    (
        "predict",
        "bert",
        [_CLOZE_TEXT],
        {"candidates": ["sees", "see"]},
        f"predict '{_CLOZE_TEXT}' --candidates sees see",
    ),
    ("score", "gpt2", [_SENTENCE], {}, f"score '{_SENTENCE}'"),
    ("score_running_text", "gpt2", [Path("story.txt")], {}, "score --file story.txt --running"),
    ("attention", "bert", [(_SENTENCE, "Who sees?")], {}, f"attention '{_SENTENCE}' --second 'Who sees?'"),
    (
        "tag_words",
        "bert",
        [_SENTENCE],
        {"probe_path": "upos-probes.safetensors"},
        f"tags '{_SENTENCE}' --probes upos-probes.safetensors",
    ),
    ("parse", "bert", [_SENTENCE], _TREE_PROBE_OPTIONS, f"tree '{_SENTENCE}' {_TREE_FLAG}"),
    (
        "compare_trees",
        "bert",
        [_SENTENCE],
        {"other_sentence": "The cat sees mice.", **_TREE_PROBE_OPTIONS},
        f"tree '{_SENTENCE}' --beside 'The cat sees mice.' {_TREE_FLAG}",
    ),
    ("trace_trees", "bert", [_SENTENCE], _TREE_PROBE_OPTIONS, ""),
    ("probe_labels", "bert", ["trees.conllu", "upos"], {"seed": 2}, "probe --file trees.conllu --seed 2"),
    ("probe_trees", "bert", ["trees.conllu"], {}, "probe --file trees.conllu --task trees"),
    ("evaluate_heads", "bert", ["trees.conllu"], {}, "heads --file trees.conllu"),
    (
        "compute_saliency",
        "bert",
        [_SENTENCE],
        {"word_index": 2, "step_count": 4},
        f"saliency '{_SENTENCE}' --position 3 --steps 4",
    ),
    (
        "compute_saliency_table",
        "sentiment",
        ["reviews.csv"],
        {"step_count": 4},
        "saliency --file reviews.csv --steps 4",
    ),
    (
        "evaluate_faithfulness",
        "sentiment",
        [_SENTENCE],
        {"step_count": 4},
        f"saliency '{_SENTENCE}' --check scores --steps 4",
    ),
    ("interpolate_word", "bert", [_CLOZE_TEXT], {"interpolated_word_index": 1}, f"saliency '{_CLOZE_TEXT}' --path 2"),
    ("reduce_input", "sentiment", [_SENTENCE], {"beam_size": 2}, f"reduce '{_SENTENCE}' --beam 2"),
    ("ablate_heads", "bert", [_CLOZE_TEXT], _CONTRAST_OPTIONS, f"causes '{_CLOZE_TEXT}' --target sees --foil see"),
    (
        "patch_activations",
        "bert",
        [_CLOZE_TEXT],
        {"source_sentence": "The cat ___ mice.", **_CONTRAST_OPTIONS},
        f"causes '{_CLOZE_TEXT}' --target sees --foil see --patch-from 'The cat ___ mice.'",
    ),
    ("compare_sentences", "gpt2", ["The owl {sees|see} mice."], {}, "pairs 'The owl {sees|see} mice.'"),
    ("run_experiment", "gpt2", ["attraction"], {"sample_size": 3}, "experiment --file attraction --sample 3"),
    ("evaluate_pairs", "gpt2", ["agreement-en"], {"sample_size": 2}, "pairs --file agreement-en --sample 2"),
    ("check_pairs", "gpt2", ["agreement-en"], {}, "pairs --file agreement-en --check"),
    ("check_stimuli", "gpt2", ["attraction"], {}, "experiment --file attraction --check"),
    ("evaluate_nli_heuristics", "inference", [], {"pairs_per_template": 1}, "nli --pairs 1"),
    ("perturb", "sentiment", [_SENTENCE], {"rules": ["owl -> cat"]}, f"perturb '{_SENTENCE}' --rule 'owl -> cat'"),
    ("measure_flip_rates", "sentiment", ["reviews.csv"], {}, "perturb --file reviews.csv"),
    ("extend_context", "gpt2", ["The old owl sees mice"], {}, "context 'The old owl sees mice'"),
    (
        "ablate_context",
        "gpt2",
        [Path("story.txt")],
        {"window_size": 6, "target_count": 3},
        "context --file story.txt --window 6 --targets 3",
    ),
    ("generate_answers", "llama", [["Who sees mice?"]], {"max_token_count": 3}, "ask 'Who sees mice?' --pieces 3"),
    ("evaluate_answers", "llama", ["questions.csv"], {"max_token_count": 3}, "ask --file questions.csv --pieces 3"),
    ("evaluate_competence", "gpt2", [], {}, "ask --competence"),
    ("find_neighbours", "bert", ["owl"], {"top_k": 3}, "neighbours owl --top 3"),
    ("solve_analogy", "bert", [["man", "woman", "king"]], {}, "analogy man woman king"),
    ("evaluate_analogies", "bert", ["analogies.txt"], {}, "analogy --file analogies.txt"),
    ("map_corpus", "bert", ["trees.conllu"], {"method": "pca"}, "map --file trees.conllu --method pca"),
    ("map_word_list", "bert", ["words.txt"], {"method": "pca"}, "map --list words.txt --method pca"),
    ("compare_layers", "bert", ["trees.conllu"], {}, "cka --file trees.conllu"),
    (
        "search_corpus",
        "bert",
        [_SENTENCE],
        {"corpus": "trees.conllu", "word": "owl"},
        f"search '{_SENTENCE}' --word owl --file trees.conllu",
    ),
    ("cluster_senses", "bert", ["owl"], {"corpus": "trees.conllu"}, "senses owl --file trees.conllu"),
    (
        "type_entity",
        "bert",
        ["The owl sees Ann."],
        {"seeds": "types.txt"},
        "entity 'The owl sees Ann.' --seeds types.txt",
    ),
    (
        "evaluate_entity_typing",
        "bert",
        ["entities.iob2"],
        {"seeds": "entity-types.txt"},
        "entity --file entities.iob2 --seeds entity-types.txt",
    ),
]
_ANALYSES_WITHOUT_FIGURE = ("check_pairs", "check_stimuli")


@pytest.fixture(scope="module")
def load_tiny_model(tmp_path_factory):
    """A function that loads a tiny model by name. The sample files are in the working directory meanwhile."""
    directory = tmp_path_factory.mktemp("api")
    shutil.copytree(SAMPLES_DIRECTORY / "contracts", directory, dirs_exist_ok=True)

    @cache
    def load_model(name):
        if not (model_directory := directory / f"tiny-{name}").exists():
            spec = TINY_MODELS_BY_NAME[name]
            save_tiny_model(model_directory, spec.model_type, spec.architecture, VOCABULARY, spec.labels)
        return bt.load_model(model_directory, device="cpu")

    with chdir(directory):
        yield load_model


def test_the_cases_and_the_manual_cover_the_same_analyses():
    manual_text = Path(__file__).parents[2].joinpath("docs", "python.md").read_text(encoding="utf-8")
    assert all(f"{name}(" in manual_text for name, *_ in _ANALYSIS_CASES)
    typed_method_names = {spec.name for spec in list_specs() if hasattr(bt.Model, spec.name)}
    assert {name for name, *_ in _ANALYSIS_CASES} == {*typed_method_names, "run_experiment"}


@pytest.mark.parametrize(
    ("name", "model_name", "inputs", "options", "command"), _ANALYSIS_CASES, ids=[case[0] for case in _ANALYSIS_CASES]
)
def test_api_table_matches_cli_table(load_tiny_model, capsys, qapp, name, model_name, inputs, options, command):
    model = load_tiny_model(model_name)
    if name == "run_experiment":
        analysis = bt.run_experiment(model, *inputs, **options)
    else:
        analysis = getattr(model, name)(*inputs, **options)

    table = analysis.to_table()
    assert table.rows == table.rows
    assert analysis.to_pandas().shape == (len(table.rows), len(table.columns))
    if name not in _ANALYSES_WITHOUT_FIGURE:
        assert table.rows
        assert analysis.plot()._repr_png_().startswith(b"\x89PNG")
    if command:
        assert run_command([*shlex.split(command), "--model", f"tiny-{model_name}", "--device", "cpu"]) == 0
        assert list(csv.reader(table.to_csv().splitlines())) == list(csv.reader(capsys.readouterr().out.splitlines()))
