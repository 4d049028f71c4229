"""Errors whose message is written for the user."""


class InputError(Exception):
    """The user's input is invalid. The message states the cause and the remedy."""


class TextTooLongError(InputError):
    """A text exceeds a length limit. `details` completes the sentence "it has …"."""

    def __init__(self, details: str) -> None:
        super().__init__(f"The text is too long: it has {details}")


class ModelNotInstalledError(InputError):
    """The model `name` is neither a directory nor installed on this computer."""

    def __init__(self, name: str) -> None:
        super().__init__(f"The model “{name}” is not on this computer. Download it with: bertology models add {name}")
        self.name = name


class UnsuitableModelError(InputError):
    """The model does not support this analysis. `suggested_model` names one that does; empty means the default."""

    def __init__(self, message: str, suggested_model: str = "") -> None:
        super().__init__(message)
        self.suggested_model = suggested_model


class PairRequiredError(InputError):
    """The model requires two texts, and was given one. `example_title` names a suitable example."""

    def __init__(self, message: str, example_title: str) -> None:
        super().__init__(message)
        self.example_title = example_title


class NoProbesError(UnsuitableModelError):
    """The analysis requires probes, and none are trained for this model."""
