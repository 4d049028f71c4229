"""The option that limits the length of a generated answer."""

from bertology_gui.framework.options import Option, StoredName

MAX_ANSWER_TOKEN_COUNT = 500


def declare_answer_length_option(*token_counts: int) -> Option:
    """Declare the option, with the lengths that the window offers."""
    return Option(
        "--pieces",
        "the most tokens in an answer",
        key="Longest answer",
        bounds=(1, MAX_ANSWER_TOKEN_COUNT),
        presets={count: StoredName(f"{count} tokens", key=f"{count} pieces") for count in token_counts},
        is_advanced=True,
    )
