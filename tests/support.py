"""Models and data for the tests, and unmodified transformers as the reference implementation."""

import os
import subprocess
import sys
import tempfile
import unicodedata
from functools import cache, lru_cache
from pathlib import Path

import pytest
import torch
import transformers
from filelock import FileLock

from bertology_gui.engine.architectures import ModelTask
from bertology_gui.engine.core import Engine
from bertology_gui.engine.hub import library
from bertology_gui.errors import ModelNotInstalledError
from bertology_gui.formats.corpora.treebank import parse_treebank
from bertology_gui.formats.files import read_text

TEST_DEVICE = os.environ.get("TEST_DEVICE", "cpu")
SAMPLE_SENTENCE = "The violinist who thanked the conductors was out of breath."
# Tests run in two processes, which share the model cache.
DOWNLOAD_LOCK = FileLock(Path(tempfile.gettempdir()) / "bertology-tests.lock")
SHARED_DATA_DIRECTORY = Path(__file__).parents[2] / "shared" / "data"
SAMPLES_DIRECTORY = Path(__file__).parent / "samples"
requires_shared_data = pytest.mark.skipif(
    not SHARED_DATA_DIRECTORY.is_dir(), reason="needs the corpora in ../shared/data"
)

GOLD_CONLLU = """\
# sent_id = heron
# text = The heron didn't move.
1\tThe\tthe\tDET\t_\t_\t2\tdet\t_\t_
2\theron\theron\tNOUN\t_\t_\t5\tnsubj\t_\t_
3-4\tdidn't\t_\t_\t_\t_\t_\t_\t_\t_
3\tdid\tdo\tAUX\t_\t_\t5\taux\t_\t_
4\tn't\tnot\tPART\t_\t_\t5\tadvmod\t_\t_
5\tmove\tmove\tVERB\t_\t_\t0\troot\t_\tSpaceAfter=No
6\t.\t.\tPUNCT\t_\t_\t5\tpunct\t_\t_

# sent_id = porto
# text = Odore del porto
1\tOdore\todore\tNOUN\t_\t_\t0\troot\t_\t_
1.1\tè\tessere\tAUX\t_\t_\t_\t_\t1:cop\t_
2-3\tdel\t_\t_\t_\t_\t_\t_\t_\t_
2\tdi\tdi\tADP\t_\t_\t4\tcase\t_\t_
3\til\til\tDET\t_\t_\t4\tdet\t_\t_
4\tporto\tporto\tNOUN\t_\t_\t1\tnmod:poss\t_\t_

"""


def run_cli(*arguments, env=None, **options):
    """Run the command line in a subprocess, with the variables of `env` added to the environment."""
    command = [sys.executable, "-m", "bertology_gui", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", env=os.environ | (env or {}), **options)


def get_panel_records(panel):
    """Return the table of the panel's figure, with a dict for each row."""
    return get_table_records(panel.figure.build_table())


@cache
def ensure_model_installed(name):
    """Download the model `name` if it is missing, and return its full name."""
    with DOWNLOAD_LOCK:
        try:
            return library.locate_model(name).name
        except ModelNotInstalledError:
            process = run_cli("models", "add", name)
            assert process.returncode == 0, process.stderr
            return library.locate_model(name).name


@lru_cache(1)
def load_reference_model(model_directory, is_causal):
    """Return the tokenizer and the model, loaded by transformers alone."""
    model_class = transformers.AutoModelForCausalLM if is_causal else transformers.AutoModelForMaskedLM
    model = model_class.from_pretrained(model_directory, attn_implementation="eager", dtype=torch.float32).eval()
    return transformers.AutoTokenizer.from_pretrained(model_directory), model


class ReferenceModel:
    """An engine's language model run by unmodified transformers, sharing no code with the engine."""

    def __init__(self, engine: Engine):
        self.is_causal = engine.is_causal
        self.tokenizer, self.model = load_reference_model(engine.entry.directory, engine.is_causal)

    def encode_text(self, text):
        """Return the token ids with special tokens, and with a mask token for each blank."""
        text = text.replace("___", self.tokenizer.mask_token or "")
        if self.is_causal:
            return [self.tokenizer.bos_token_id, *self.tokenizer(text, add_special_tokens=False).input_ids]
        return self.tokenizer(text).input_ids

    def encode_word(self, word):
        """Return the token ids of `word` after a space."""
        return self.tokenizer(f" {word}", add_special_tokens=False).input_ids

    def get_boundary_ids(self, includes_punctuation):
        """Return the ids of the tokens that end a word, for GPT-2's byte-level vocabulary."""
        boundary_ids = {self.tokenizer.eos_token_id}
        for token, token_id in self.tokenizer.get_vocab().items():
            first_character = self.tokenizer.convert_tokens_to_string([token])[0]
            is_punctuation = first_character != "\ufffd" and unicodedata.category(first_character)[0] not in "LNM"
            # The lead bytes of typographic, Chinese and full-width punctuation.
            is_punctuation = is_punctuation or token in ("âĢ", "ãĢ", "ï")
            if token.startswith("Ġ") or (includes_punctuation and is_punctuation):
                boundary_ids.add(token_id)
        return sorted(boundary_ids)

    def find_slot_position(self, token_ids):
        """Return the position that predicts the blank: that of the mask token, or the last."""
        return len(token_ids) - 1 if self.is_causal else token_ids.index(self.tokenizer.mask_token_id)

    @torch.no_grad()
    def run_forward(self, token_ids, **inputs):
        return self.model(torch.tensor([token_ids]), output_attentions=True, output_hidden_states=True, **inputs)

    def compute_log_probs(self, token_ids):
        """Return positions × vocabulary log probabilities, in nats."""
        return self.run_forward(token_ids).logits[0].log_softmax(-1)

    def embed_tokens(self, token_ids):
        return self.model.get_input_embeddings()(torch.tensor(token_ids)).detach()

    def compute_logit_difference(self, embeddings, position, target, foil):
        """Return the logit of `target` minus that of `foil`, and its gradient with respect to `embeddings`."""
        embeddings = embeddings.clone().requires_grad_()
        logits = self.model(inputs_embeds=embeddings[None]).logits[0, position]
        logit_difference = logits[self.encode_word(target)[0]] - logits[self.encode_word(foil)[0]]
        return logit_difference.item(), torch.autograd.grad(logit_difference, embeddings)[0]


# Tiny fine-tuned models, as arguments for the fixtures load_tiny_engine and create_tiny_model.
TINY_SENTIMENT_MODEL = "distilbert", ModelTask.CLASSES, ("NEGATIVE", "POSITIVE")
TINY_NLI_MODEL = "roberta", ModelTask.CLASSES, ("neutral", "entailment", "contradiction")
TINY_TAGGER_MODEL = "bert", ModelTask.TAGS, ("O", "B-PER", "I-PER", "B-LOC")
TINY_QA_MODEL = "bert", ModelTask.ANSWERS
TINY_CHAT_MODEL = "llama", None, (), library.CHAT_MODEL


class ReferenceTaskModel:
    """An engine's fine-tuned model run by unmodified transformers."""

    def __init__(self, engine: Engine):
        model_class = getattr(transformers, f"AutoModelFor{engine.task}")
        self.model = model_class.from_pretrained(engine.entry.directory, attn_implementation="eager").eval()
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(engine.entry.directory)

    def encode_texts(self, *texts):
        # In a batch, an empty second sentence still makes a pair.
        return self.tokenizer(*([text] for text in texts), return_tensors="pt")

    @torch.no_grad()
    def run_forward(self, *texts):
        return self.model(**self.encode_texts(*texts))

    def compute_class_probabilities(self, *texts):
        """Return the probability of each class, by label."""
        probabilities = self.run_forward(*texts).logits[0].softmax(-1).tolist()
        return dict(zip(self.model.config.id2label.values(), probabilities, strict=True))

    def predict_class(self, *texts):
        """Return the most probable label and its probability."""
        return max(
            self.compute_class_probabilities(*texts).items(), key=lambda label_and_probability: label_and_probability[1]
        )


def get_table_records(table):
    """Return a dict for each row of `table`, keyed by column name."""
    return [dict(zip(table.columns, row, strict=True)) for row in table.rows]


def read_treebank(path):
    return parse_treebank(read_text(path), path.name)
