"""The application's own directories. The environment variable BERTOLOGY_HOME replaces all of them with one."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

import platformdirs

PACKS_VARIABLE = "BERTOLOGY_PACKS"


def _get_directory(get_platform_directory: Callable[..., Path]) -> Path:
    return Path(os.environ.get("BERTOLOGY_HOME") or get_platform_directory("BERTology", appauthor=False))


def get_config_directory() -> Path:
    return _get_directory(platformdirs.user_config_path)


def get_data_directory() -> Path:
    """Return the directory for what the user has created or downloaded."""
    return _get_directory(platformdirs.user_data_path)


def get_vector_cache_directory() -> Path:
    return _get_directory(platformdirs.user_cache_path) / "vectors"


def get_autotune_cache_directory() -> Path:
    return _get_directory(platformdirs.user_cache_path) / "races"


def list_pack_directories() -> tuple[Path, ...]:
    """Return the directories whose packs are used in place, without being installed."""
    directories = [Path(name) for name in os.environ.get(PACKS_VARIABLE, "").split(os.pathsep) if name]
    if getattr(sys, "frozen", False):
        executable = Path(sys.executable).resolve()
        directories += executable.parents[:2]
        directories += [bundle.parent for bundle in executable.parents[2:3] if bundle.suffix == ".app"]
        directories += [Path(getattr(sys, "_MEIPASS", executable.parent)) / "packs"]
        # An AppImage runs from a temporary mount, and says where its file is.
        directories += Path(os.environ.get("APPIMAGE", "")).parents[:1]
    return tuple(dict.fromkeys(directory.absolute() for directory in directories))
