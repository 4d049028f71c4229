"""The built-in data sets that the Saliency and Challenges tabs open with."""

from functools import cache

from bertology_gui.formats.datasets.examples import Example, ExampleDataset
from bertology_gui.formats.datasets.heuristic_pairs import load_control_pairs
from bertology_gui.resources import read_toml


@cache
def load_builtin_questions(as_blanks: bool) -> ExampleDataset:
    """Return the built-in factual questions or, with `as_blanks`, the same facts as cloze sentences."""
    items = []
    for item_number, (group, *wordings, answers) in enumerate(read_toml("questions.toml")["items"], 1):
        wording, rephrasing = wordings[2:] if as_blanks else wordings[:2]
        items.append(
            Example(str(item_number), wording, "", tuple(answers.split("|")), group, rephrasings=(rephrasing,))
        )
    return ExampleDataset(f"the built-in {'facts' if as_blanks else 'questions'}", items)


@cache
def load_builtin_examples(purpose: str) -> ExampleDataset:
    """Return the examples that suit a model with this `purpose`, which is empty for a language model."""
    datasets = read_toml("edits.toml")["sets"]
    if purpose == "inference":
        return load_control_pairs()
    if purpose in ("tagging", "named entities"):
        items = [
            Example(str(item_number), text, target=word)
            for item_number, (text, word) in enumerate(datasets["names"], 1)
        ]
        return ExampleDataset("the built-in examples", items)
    rows: list[tuple[str, str, tuple[str, ...]]]
    if purpose == "question answering":
        rows = [
            (question, passage["text"], (answer,))
            for passage in datasets["passages"]
            for question, answer in passage["questions"]
        ]
    elif purpose in ("", "chat"):
        return load_builtin_questions(as_blanks=True)
    else:
        rows = [(text, "", (label,) if purpose == "sentiment" else ()) for text, label in datasets["sentiment"]]
    return ExampleDataset(
        "the built-in examples", [Example(str(item_number), *row) for item_number, row in enumerate(rows, 1)]
    )
