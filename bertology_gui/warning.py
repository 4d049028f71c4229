"""How library code reports to a script what the window shows beneath a figure."""

import warnings
from pathlib import Path

_PACKAGE_DIRECTORY = str(Path(__file__).parent)


class AnalysisWarning(UserWarning):
    """Something that affects how an input was read or how a result may be interpreted."""


def issue_warning(message: str) -> None:
    """Issue `message` as an `AnalysisWarning`, attributed to the line that called into the package."""
    warnings.warn(message, AnalysisWarning, skip_file_prefixes=(_PACKAGE_DIRECTORY,))
