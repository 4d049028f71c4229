"""The supported model architectures, and the few ways in which they differ."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any


class ModelTask(StrEnum):
    """The output of a fine-tuned model. Each value is the suffix of the corresponding transformers class."""

    CLASSES = "SequenceClassification"
    TAGS = "TokenClassification"
    ANSWERS = "QuestionAnswering"


@dataclass(frozen=True)
class ArchitectureSpec:
    """One architecture. `lm_head_modules` names the modules that map the last hidden state to logits, in order."""

    title: str
    model_class_name: str
    lm_head_modules: tuple[str, ...]
    is_causal: bool = False
    final_norm_module: str | None = None
    uses_segment_ids: bool = False
    # RoBERTa's positions start after the padding index, so two of its position embeddings cannot be used.
    position_offset: int = 0
    has_decoder: bool = False
    task: ModelTask | None = None

    def get_backbone(self, model: Any) -> Any:
        """Return the submodule of `model` whose layers and heads are analyzed."""
        return model.base_model.encoder if self.has_decoder else model.base_model

    def add_task_head(self, task: ModelTask) -> ArchitectureSpec:
        """Return this architecture with the head for `task`."""
        return replace(self, model_class_name=f"{self.model_class_name.partition('For')[0]}For{task}", task=task)


# The keys are values of `model_type` in config.json.
ARCHITECTURES = {
    "bert": ArchitectureSpec("BERT", "BertForMaskedLM", ("cls",), uses_segment_ids=True),
    "distilbert": ArchitectureSpec(
        "DistilBERT", "DistilBertForMaskedLM", ("vocab_transform", "activation", "vocab_layer_norm", "vocab_projector")
    ),
    "roberta": ArchitectureSpec("RoBERTa", "RobertaForMaskedLM", ("lm_head",), position_offset=2),
    "xlm-roberta": ArchitectureSpec("XLM-R", "XLMRobertaForMaskedLM", ("lm_head",), position_offset=2),
    "camembert": ArchitectureSpec("CamemBERT", "CamembertForMaskedLM", ("lm_head",), position_offset=2),
    "modernbert": ArchitectureSpec(
        "ModernBERT", "ModernBertForMaskedLM", ("head", "decoder"), final_norm_module="final_norm"
    ),
    "gpt2": ArchitectureSpec("GPT-2", "GPT2LMHeadModel", ("lm_head",), is_causal=True, final_norm_module="ln_f"),
    "gpt_neox": ArchitectureSpec(
        "Pythia", "GPTNeoXForCausalLM", ("lm_head",), is_causal=True, final_norm_module="final_layer_norm"
    ),
    "llama": ArchitectureSpec(
        "Llama and SmolLM2", "LlamaForCausalLM", ("lm_head",), is_causal=True, final_norm_module="norm"
    ),
}
# BART is supported only as a classifier: neither masked nor causal surprisal is defined for it.
BART = ArchitectureSpec("BART classifiers", "Bart", (), has_decoder=True).add_task_head(ModelTask.CLASSES)
