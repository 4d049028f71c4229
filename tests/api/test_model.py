"""Loading models in Python, and how results, warnings and errors reach a script."""

import gc
import inspect
import re
import warnings
from pathlib import Path

import pytest
import torch
from pypdf import PdfReader
from sample_stimuli import PAIRS, REGION_ROWS, write_rows
from sample_workbooks import write_workbook
from support import ensure_model_installed, load_reference_model
from toy_treebank import write_toy_treebank

import bertology_gui as bt
from bertology_gui.engine.hub.library import DEFAULT_MODEL


@pytest.fixture(scope="module")
def model(create_tiny_model):
    return bt.load_model(create_tiny_model("gpt2"), device="cpu")


@pytest.mark.usefixtures("short_training", "qapp")
@pytest.mark.filterwarnings("ignore::bertology_gui.AnalysisWarning")
def test_manual_code_examples_run_without_error(tmp_path, monkeypatch, capsys):
    ensure_model_installed(DEFAULT_MODEL)
    monkeypatch.chdir(tmp_path)
    headings = ("item", "condition", "subject", "modifier", "verb", "ending")
    write_workbook(tmp_path / "items.xlsx", Items=[headings, *REGION_ROWS])
    write_toy_treebank(tmp_path, "mine.conllu", sentence_count=40)
    page = Path(__file__).parents[2].joinpath("docs", "python.md").read_text(encoding="utf-8")
    variables = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), variables)

    verbs = variables["words"].query("word in ('are', 'is')")
    assert list(verbs.sort_values("surprisal").word) == ["are", "is"]
    assert PdfReader("head.pdf").pages[0].mediabox.width == pytest.approx(77 / 25.4 * 72, abs=1)
    assert len(variables["contrasts"]) > 0 and "without head 8-10" in Path("contrasts.svg").read_text(encoding="utf-8")
    assert "Computed with google-bert/bert-base-cased" in capsys.readouterr().out


def test_transformers_model_is_scored_without_modification(create_tiny_model):
    tokenizer, original_model = load_reference_model(create_tiny_model("gpt2"), is_causal=True)
    with torch.no_grad():
        original_model.transformer.wpe.weight *= 3
    module_types = [type(module) for module in original_model.modules()]
    model = bt.load_model(original_model, tokenizer, device="cpu").without([])
    gc.collect()

    token_ids = torch.tensor([tokenizer.bos_token_id, *tokenizer("The owl hunts mice.").input_ids])
    log_probs = original_model(token_ids[None]).logits[0, :-1].log_softmax(-1)
    expected = log_probs.gather(1, token_ids[1:, None]).sum().item()
    assert model.score("The owl hunts mice.").to_pandas().logprob[0] == pytest.approx(expected, abs=1e-3)
    assert [type(module) for module in original_model.modules()] == module_types

    copy_directory = model.engine.entry.directory
    assert copy_directory.is_dir()
    del model
    gc.collect()
    assert not copy_directory.exists()


def test_a_warning_is_issued_once_at_the_callers_line(create_tiny_model):
    masked_model = bt.load_model(create_tiny_model("bert"), device="cpu")
    with warnings.catch_warnings(record=True) as records:
        warnings.simplefilter("always", bt.AnalysisWarning)
        scores = masked_model.score("The 🦉 hunts.")
        scores.to_table()
    records = [record for record in records if record.category is bt.AnalysisWarning]
    assert [str(record.message) for record in records] == scores.warnings != []
    assert {record.filename for record in records} == {__file__}


def test_errors_name_the_parameter_and_the_value(model):
    with pytest.raises(bt.InputError, match=r"top_k must be from 1 to .*; got 0\."):
        model.predict("The owl", top_k=0)
    with pytest.raises(bt.InputError, match="level must be one of sentence, word; got 'token'"):
        model.score("The owl").to_pandas(level="token")
    with pytest.raises(TypeError, match="no display option 'by'"):
        model.score("The owl").to_pandas(by="word")
    with pytest.raises(bt.InputError, match="got int and NoneType"):
        bt.load_model(3)


@pytest.mark.filterwarnings("ignore::bertology_gui.AnalysisWarning")
def test_notebook_html_escapes_user_text(model):
    html = model.score(["<b>Owls</b> hunt."] * 30)._repr_html_()
    assert ("<b>" in html, html.count("&lt;b&gt;Owls"), "…" in html) == (False, 20, True)


def test_help_shows_a_methods_parameters(model):
    assert str(inspect.signature(model.reduce_input)).startswith("(sentence, *, word_index=None")
    assert model.reduce_input.__doc__.startswith("Delete words")


def test_import_options_are_keyword_arguments(model, tmp_path):
    path = write_rows(tmp_path / "pairs.csv", [("x", "y"), *PAIRS])
    stimuli = bt.read_stimuli(path, columns={"x": "bad", "y": "good"})
    rows = list(model.evaluate_pairs(stimuli).to_table())
    assert sorted((row["bad"], row["good"]) for row in rows) == sorted(PAIRS)


def test_only_results_on_the_same_stimuli_are_compared(model):
    experiment = bt.run_experiment(model, "attraction", sample_size=2)
    ablated_experiment = bt.run_experiment(model.without([(1, 1)]), "attraction", sample_size=2)
    assert bt.compare(experiment, ablated_experiment).to_pandas(level="mean").model.nunique() == 2
    with pytest.raises(bt.InputError, match="same stimuli"):
        bt.compare(experiment, bt.run_experiment(model, "attraction", sample_size=3))
