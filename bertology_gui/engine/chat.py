"""Formatting a conversation as the token ids of a causal model's prompt."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import cycle
from typing import Any

TURN_MARKERS = ("<|im_start|>", "<|im_end|>")
_DEFAULT_SYSTEM_PROMPT = re.compile(r"<\|im_start\|>system(?:\n|\\n)([^<{'\\]+)<\|im_end\|>")


def get_start_token_id(tokenizer: Any) -> Any:
    """Return the id of the beginning-of-sequence token, or else of the end-of-sequence token, or else None."""
    return tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id


class ChatFormat:
    """A model's prompt format. Its chat template is code, so it is never run, only searched for ChatML's markers."""

    def __init__(self, tokenizer: Any) -> None:
        self._backend_tokenizer = tokenizer.backend_tokenizer
        template = str(tokenizer.chat_template or "")
        self._marker_ids = [self._backend_tokenizer.token_to_id(marker) for marker in TURN_MARKERS]
        self._start_id = get_start_token_id(tokenizer)
        self._end_id = tokenizer.eos_token_id
        self.is_chatml = TURN_MARKERS[0] in template and None not in self._marker_ids
        self.has_unsupported_template = bool(template) and not self.is_chatml
        match = _DEFAULT_SYSTEM_PROMPT.search(template)
        self.system_prompt = match[1] if match else ""

    def _encode_text(self, text: str) -> list[int]:
        return self._backend_tokenizer.encode(text, add_special_tokens=False).ids

    def encode_prompt(self, turns: Sequence[str]) -> list[int]:
        """Return the prompt's token ids. `turns` alternates questions and answers, and ends with a question."""
        if not self.is_chatml:
            lines = (f"{role}: {turn}\n" for role, turn in zip(cycle(("Question", "Answer")), turns))
            return [self._start_id, *self._encode_text("".join(lines) + "Answer:")]
        messages = [f"system\n{self.system_prompt}"] if self.system_prompt else []
        messages += [f"{role}\n{turn}" for role, turn in zip(cycle(("user", "assistant")), turns)]
        turn_start_id, turn_end_id = self._marker_ids
        newline_ids = self._encode_text("\n")
        token_ids = []
        for message in messages:
            token_ids += [turn_start_id, *self._encode_text(message), turn_end_id, *newline_ids]
        return [*token_ids, turn_start_id, *self._encode_text("assistant\n")]

    @cached_property
    def stop_ids(self) -> frozenset[int]:
        """The ids of the tokens that end an answer: the end token, and ChatML's markers or else any line break."""
        if self.is_chatml:
            stop_ids = self._marker_ids
        else:
            vocabulary = self._backend_tokenizer.get_vocab()
            stop_ids = [token_id for token, token_id in vocabulary.items() if "Ċ" in token or token == "<0x0A>"]
        return frozenset({self._end_id, *stop_ids} - {None})

    def decode_incrementally(self, token_ids: Sequence[int]) -> list[str]:
        """Return the text that each token adds. A character that spans several tokens is added by the last."""
        token_texts = []
        previous_length = 0
        for token_count in range(1, len(token_ids) + 1):
            text = self._backend_tokenizer.decode(token_ids[:token_count], skip_special_tokens=False)
            if token_count < len(token_ids):
                text = text.rstrip("\ufffd")
            token_texts.append(text[previous_length:])
            previous_length = len(text)
        return token_texts

    @property
    def description(self) -> str:
        """A sentence for the methods text that states the prompt format."""
        if not self.is_chatml:
            return "The prompt is “Question: … Answer:”, and an answer ends with its line."
        if self.system_prompt:
            return f"The prompt is in the model's chat format, with its default instruction, “{self.system_prompt}”."
        return "The prompt is in the model's chat format."
