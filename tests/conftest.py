"""Process configuration and the fixtures that all tests share."""

# ruff: noqa: E402 - the libraries must be configured before they are imported

import gc
import os
import sys
from functools import cache

from bertology_gui.__main__ import configure_libraries

configure_libraries()
if sys.platform != "win32":
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
if "PYTEST_XDIST_WORKER" in os.environ:
    # Idle threads spin, and would take the other worker's core.
    os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest
import torch
import transformers
from hub_server import MockHub
from huggingface_hub import snapshot_download
from hypothesis import settings
from support import DOWNLOAD_LOCK, TEST_DEVICE, ensure_model_installed

from bertology_gui.engine.architectures import ARCHITECTURES
from bertology_gui.engine.core import Engine
from bertology_gui.engine.hub.library import DEFAULT_MODEL, load_model_catalog

pytest_plugins = ["gui_fixtures"]

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

# Each tiny model has random weights and the real tokenizer of one of these.
TOKENIZERS_BY_MODEL_TYPE = {
    "bert": "google-bert/bert-base-cased",
    "distilbert": "google-bert/bert-base-uncased",
    "roberta": "FacebookAI/roberta-base",
    "xlm-roberta": "FacebookAI/xlm-roberta-base",
    "camembert": "FacebookAI/roberta-base",
    "modernbert": "FacebookAI/roberta-base",
    "gpt2": "openai-community/gpt2",
    "gpt_neox": "openai-community/gpt2",
    "llama": "openai-community/gpt2",
    "bart": "FacebookAI/roberta-base",
}
LANGUAGE_MODELS = [name for name, entry in load_model_catalog().items() if entry.predicts_words]
CONFIG_OVERRIDES = {
    "distilbert": {"hidden_dim": 48},
    "modernbert": {"local_attention": 8, "cls_token_id": 0, "sep_token_id": 2},
    "bart": {
        "decoder_layers": 2,
        "decoder_attention_heads": 4,
        "encoder_ffn_dim": 48,
        "decoder_ffn_dim": 48,
        "init_std": 0.2,
    },
    "llama": {"num_key_value_heads": 2},
}


def load_on_test_device(model):
    """Load `model` on TEST_DEVICE. A fallback to the CPU fails the test, since it would hide the device's errors."""
    return Engine(model, TEST_DEVICE, on_fallback=pytest.fail)


@pytest.fixture(autouse=True)
def isolated_home(tmp_path, monkeypatch):
    """Give each test an empty configuration and cache directory."""
    monkeypatch.setenv("BERTOLOGY_HOME", str(tmp_path / "home"))


@pytest.fixture
def short_training(monkeypatch):
    """Limit probe training to 8 epochs, for tests that do not depend on a probe's accuracy."""
    monkeypatch.setattr("bertology_gui.probes.config.TrainingConfig.get_epoch_count", lambda *_: 8)


@pytest.fixture(scope="session")
def create_tiny_model(tmp_path_factory):
    """Return a cached function that saves a tiny random model and returns its directory."""

    @cache
    def save_model(model_type, task=None, labels=(), tokenizer_name=None):
        name = tokenizer_name or TOKENIZERS_BY_MODEL_TYPE[model_type]
        with DOWNLOAD_LOCK:
            tokenizer_directory = snapshot_download(
                name,
                revision=load_model_catalog()[name].revision,
                allow_patterns=["*.json", "*.txt"],
                ignore_patterns=["*/*"],
            )
        tokenizer = transformers.AutoTokenizer.from_pretrained(tokenizer_directory)
        config = transformers.AutoConfig.for_model(
            model_type,
            vocab_size=len(tokenizer),
            hidden_size=32,
            num_hidden_layers=3,
            num_attention_heads=4,
            intermediate_size=48,
            max_position_embeddings=64,
            initializer_range=0.2,
            **{f"{role}_token_id": getattr(tokenizer, f"{role}_token_id") for role in ("pad", "bos", "eos")},
            **CONFIG_OVERRIDES.get(model_type, {}),
            **({"id2label": dict(enumerate(labels))} if labels else {}),
        )
        torch.manual_seed(0)
        class_suffix = task or ("CausalLM" if ARCHITECTURES[model_type].is_causal else "MaskedLM")
        model = getattr(transformers, f"AutoModelFor{class_suffix}").from_config(config)
        for weights in model.parameters():
            noise = 0.2 * torch.randn_like(weights)
            # Newly initialized norms and biases have no effect, and would hide a repeated norm or an omitted bias.
            if weights.ndim == 1:
                weights.data += noise
        model_directory = tmp_path_factory.mktemp(f"tiny-{model_type}-")
        model.save_pretrained(model_directory)
        tokenizer.save_pretrained(model_directory)
        return model_directory

    return save_model


@pytest.fixture(scope="session")
def load_tiny_engine(create_tiny_model):
    """Return a cached function that loads a tiny model. It takes the arguments of `create_tiny_model`."""
    return cache(lambda *arguments: load_on_test_device(str(create_tiny_model(*arguments))))


@pytest.fixture(scope="session")
def bert_engine():
    return load_on_test_device(ensure_model_installed(DEFAULT_MODEL))


@pytest.fixture(
    params=[
        *ARCHITECTURES,
        DEFAULT_MODEL,
        *(pytest.param(name, marks=pytest.mark.all_models) for name in LANGUAGE_MODELS[1:]),
    ],
    scope="module",
)
def any_engine(request, load_tiny_engine):
    """Yield a tiny model of each architecture and the default model; with -m all_models, each catalog model."""
    yield (
        load_tiny_engine(request.param)
        if request.param in ARCHITECTURES
        else load_on_test_device(ensure_model_installed(request.param))
    )
    gc.collect()


@pytest.fixture
def mock_hub(create_tiny_model, tmp_path, monkeypatch):
    """Yield a local mock hub, and give this process and its children an empty model cache."""
    server = MockHub(create_tiny_model("bert"))
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "cache"))
    yield server
    server.release_event.set()
    server.shutdown()
    server.server_close()
