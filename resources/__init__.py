"""Fonts, icons, catalogs, examples and trained probes."""

import tomllib
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any


def get_resource_path(*components: str) -> Path:
    """Return the path of a bundled file, in a source, installed or frozen build."""
    return Path(str(files(__name__).joinpath(*components)))


@cache
def read_toml(name: str) -> dict[str, Any]:
    """Return the parsed resource `name`. The result is cached and shared, and must not be modified."""
    return tomllib.loads(get_resource_path(name).read_text(encoding="utf-8"))
