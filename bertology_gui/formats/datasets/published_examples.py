"""Converting SQuAD's JSON and the published sample of HANS to flat records."""

import re
from collections.abc import Iterator
from typing import Any

from bertology_gui.errors import InputError
from bertology_gui.resources import read_toml
from bertology_gui.text.nli_labels import ENTAILMENT, NON_ENTAILMENT
from bertology_gui.text.segmentation import normalize_text


def convert_published_records(value: Any, source_name: str) -> Iterator[Any]:
    """Yield the flat records of a JSON value in one of these formats, or else the value itself."""
    try:
        if isinstance(value, dict) and "data" in value and "paragraphs" in value["data"][0]:
            yield from _convert_squad(value["data"])
        elif isinstance(value, dict) and {"content", "bias_type"} <= value.keys():
            yield _convert_hans_sample(value)
        else:
            yield value
    except (KeyError, TypeError, AttributeError, IndexError, ValueError, OverflowError) as error:
        raise InputError(f"{source_name} is neither in SQuAD's layout nor a list of examples.") from error


def _convert_squad(articles: Any) -> Iterator[dict[str, Any]]:
    """Yield a record for each question.

    An unanswerable question has an empty list of answers, and one from a test set has no list.
    """
    for article in articles:
        for paragraph in article["paragraphs"]:
            for question in paragraph["qas"]:
                answers = [answer["text"] for answer in question.get("answers", ())]
                yield {
                    "id": question["id"],
                    "question": question["question"],
                    "passage": paragraph["context"],
                    "answer": answers if answers or question.get("is_impossible") else None,
                }


def _convert_hans_sample(record: dict[str, Any]) -> dict[str, str]:
    """Restore a record of the CAL repository's sample to HANS's own form.

    HANS has 1,000 consecutive pairs of each subcase. The sample drops HANS's space before a full stop, which alone
    moves a model's accuracy by several points.
    """
    texts = normalize_text(record["content"]).removeprefix("Premise: ").split(" Hypothesis: ")
    premise, hypothesis = (re.sub(r" ?\.$", " .", text) for text in texts)
    pair_index = int(record["index"]) - 1
    return {
        "id": f"ex{pair_index}",
        "premise": premise,
        "hypothesis": hypothesis,
        "label": {0: ENTAILMENT, 2: NON_ENTAILMENT}[record["label"]],
        "heuristic": record["bias_type"],
        "subcase": list(read_toml("heuristics.toml")["templates"])[pair_index // 1000],
    }
