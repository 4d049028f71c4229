"""The installed probe files (built-in, trained by the user, or from a pack), and their lookup by model."""

import hashlib
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from bertology_gui.errors import InputError, NoProbesError
from bertology_gui.formats.packs.pack_library import list_verified_files, verify_packs
from bertology_gui.formats.paths import get_data_directory
from bertology_gui.probes.store import (
    PROBE_FILE_SUFFIX,
    ProbeDescription,
    ProbeSet,
    load_probes,
    read_probe_description,
)
from bertology_gui.probes.tasks import TREE_TASK, find_task, get_task_title
from bertology_gui.resources import get_resource_path

if TYPE_CHECKING:
    from bertology_gui.engine.core import Engine


@cache
def list_builtin_probes() -> dict[Path, ProbeDescription]:
    """Return the metadata of each built-in probe file."""
    return {
        path: read_probe_description(path) for path in sorted(get_resource_path("probes").glob(f"*{PROBE_FILE_SUFFIX}"))
    }


def list_user_probes() -> dict[Path, ProbeDescription]:
    """Return the metadata of the user's probe files, newest first, with those trained on a sample last."""
    probe_records = []
    for path in (get_data_directory() / "probes").glob(f"[!.]*{PROBE_FILE_SUFFIX}"):
        with suppress(InputError, FileNotFoundError):
            description = read_probe_description(path)
            probe_records.append((description.is_sample, -path.stat().st_mtime, path, description))
    return {path: description for *_, path, description in sorted(probe_records)}


def list_pack_probes() -> dict[Path, ProbeDescription]:
    """Return the metadata of each readable probe file in the installed packs."""
    descriptions_by_path = {}
    for path in list_verified_files("probes"):
        with suppress(InputError):
            descriptions_by_path[path] = read_probe_description(path)
    return descriptions_by_path


def list_all_probes() -> dict[Path, ProbeDescription]:
    """Return the metadata of all probe files.

    Packs come last, so that a pack never changes a model's default probes.
    """
    return list_builtin_probes() | list_user_probes() | list_pack_probes()


def list_models_with_probes() -> list[str]:
    return [description.metadata["model"] for description in list_all_probes().values()]


def find_probes_by_fingerprint(fingerprint: str) -> dict[Path, ProbeDescription]:
    """Return the metadata of the probes that were trained on the weights with `fingerprint`.

    A model's name would not identify a copied or fine-tuned model.
    """
    descriptions = list_all_probes()
    return {
        path: description
        for path, description in descriptions.items()
        if description.metadata["fingerprint"] == fingerprint
    }


def save_to_library(probes: ProbeSet) -> Path:
    """Save `probes` in the user's library and return the path.

    The file name ends in a digest of the content, so that other probes are never overwritten.
    """
    title = f"{Path(probes.metadata['model']).name} {probes.format_training_corpora()} {probes.tasks[-1]}"
    stem = re.sub(r"\W+", "-", title).strip("-")[:60]
    path = (
        get_data_directory()
        / "probes"
        / f"{stem}-{hashlib.sha256(probes.to_bytes()).hexdigest()[:8]}{PROBE_FILE_SUFFIX}"
    )
    with suppress(OSError):  # `probes.save_file` reports the failure.
        path.parent.mkdir(parents=True, exist_ok=True)
    probes.save_file(path)
    return path


def delete_probe_file(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot delete {path}: {error.strerror}.") from error


def resolve_probe_task(engine: Engine, requested_task: str, probes_path: Path | None) -> str:
    """Resolve `requested_task` among the tasks of `probes_path`, or of all the model's probes if that is None."""
    verify_packs(("probes",))
    descriptions = (
        [read_probe_description(probes_path)]
        if probes_path
        else find_probes_by_fingerprint(engine.fingerprint).values()
    )
    tasks = list(dict.fromkeys(task for description in descriptions for task in description.metadata["classes"]))
    if (
        not probes_path
        and requested_task not in tasks
        and (not tasks or get_task_title(requested_task) != requested_task)
    ):
        return requested_task  # `load_model_probes` reports that this task has no probes.
    return find_task(requested_task, tasks, probes_path.name if probes_path else f"the probes for {engine.entry.title}")


def find_default_probe_file(engine: Engine, task: str) -> Path:
    """Return the path of the built-in probes for `task`, or else of the user's newest, or else of a pack's."""
    verify_packs(("probes",))
    for path, description in find_probes_by_fingerprint(engine.fingerprint).items():
        if task in description.tasks:
            return path
    raise NoProbesError(
        f"There are no probes for “{get_task_title(task)}” in {engine.entry.title}, and a probe works only on "
        "the model that "
        "it was trained on."
    )


def load_model_probes(engine: Engine, task: str = TREE_TASK, probes_path: Path | None = None) -> ProbeSet:
    """Load `probes_path`, or the default file. Raise InputError unless it matches the model and has `task`."""
    probes_path = probes_path or find_default_probe_file(engine, task)
    probes = load_probes(probes_path)
    expected_shape = engine.layer_count + 1, engine.hidden_size
    if probes.metadata["fingerprint"] != engine.fingerprint or probes.tensors["mean"].shape != expected_shape:
        raise InputError(
            f"{probes_path.name} was trained on {probes.metadata['model']}, and works on no other model's weights."
        )
    if task not in probes.tasks:
        raise InputError(
            f"{probes_path.name} has no probes for “{get_task_title(task)}”. It has: {', '.join(probes.tasks)}."
        )
    return probes
