"""Reference computations and inputs that the tests of several analyses share."""

import numpy as np
import torch
from support import ReferenceModel, ReferenceTaskModel
from toy_treebank import compute_reference_word_vectors

from bertology_gui.engine.core import Engine
from bertology_gui.formats.corpora.plain_text import build_unlabelled_sentence
from bertology_gui.formats.corpus import UNSPLIT, Corpus
from bertology_gui.framework.corpus_words import CorpusWords
from bertology_gui.framework.word_index import IndexRequest, WordIndex, index_corpus

# Inputs for fine-tuned models. They have no punctuation, so the tokenizer's words are the same as ours.
INFERENCE_PAIR = ("The harpsichord tuner sneezed twice", "Somebody sneezed")
QUESTION_AND_PASSAGE = ("Who rang the bell", "The old sexton rang the bell at noon")
REVIEW_TEXT = "a dull plot but fine acting"
# The second answer is more than one token in BERT.
CAPITALS_CSV = "sentence,answer\nThe capital of France is ___.,Paris\nThe capital of Chad is ___.,N'Djamena\n"


def compute_reference_gradient(reference: ReferenceTaskModel, compute_score, *texts):
    """Return the score, the word embeddings and their gradient, which for BART includes the decoder's copy of them."""
    embedding_outputs = []

    def record_output(_module, _inputs, output):
        embedding_outputs.append(output)
        output.retain_grad()

    weight = reference.model.get_input_embeddings().weight
    embedding_modules = [module for module in reference.model.modules() if getattr(module, "weight", None) is weight]
    hooks = [module.register_forward_hook(record_output) for module in embedding_modules]
    score = compute_score(reference.model(**reference.encode_texts(*texts)))
    score.backward()
    for hook in hooks:
        hook.remove()
    gradient = embedding_outputs[0].grad[0].clone()
    if len(embedding_outputs) > 1:
        gradient[:-1] += embedding_outputs[1].grad[0, 1:]
    return score.item(), embedding_outputs[0][0].detach(), gradient


def get_embedding_table(reference: ReferenceModel):
    return reference.model.get_input_embeddings().weight.detach()


def compute_cosines(vectors, query_vector):
    return torch.cosine_similarity(torch.as_tensor(vectors), torch.as_tensor(query_vector), dim=-1).numpy()


def compute_reference_vectors(engine: Engine, words: CorpusWords):
    """Return the word vectors from plain transformers, with shape (layers + 1, words, hidden size)."""
    reference = ReferenceModel(engine)
    sentence_vectors = [compute_reference_word_vectors(reference, annotation) for annotation in words.sentences]
    return np.concatenate(sentence_vectors, 1).astype(np.float64)


def build_word_index(engine: Engine, corpus: Corpus) -> WordIndex:
    return index_corpus(engine, IndexRequest(corpus))


def build_text_corpus(*texts) -> Corpus:
    """Return an unannotated corpus whose sentences are named by their 0-based indexes."""
    return Corpus(
        "the text", {UNSPLIT: [build_unlabelled_sentence(text, str(index)) for index, text in enumerate(texts)]}
    )
