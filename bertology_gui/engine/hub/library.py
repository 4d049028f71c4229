"""The model catalog, and the models in the Hugging Face cache, packs and local directories. No network, no torch."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from huggingface_hub import constants

from bertology_gui.engine.architectures import ModelTask
from bertology_gui.engine.hub.cache_deletion import plan_deletion
from bertology_gui.engine.hub.model_directory import (
    SHARD_INDEX_NAME,
    WEIGHT_FILE_PATTERN,
    describe_purpose,
    detect_task,
    inspect_model_directory,
    read_config,
)
from bertology_gui.errors import InputError, ModelNotInstalledError
from bertology_gui.formats.files import write_text
from bertology_gui.formats.packs.pack_library import PackedItem, list_packed_items
from bertology_gui.formats.paths import get_config_directory
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.resources import read_toml

DEFAULT_MODEL = "google-bert/bert-base-cased"
# The models that a view suggests when the loaded model is unsuitable.
CAUSAL_MODEL = "openai-community/gpt2"
CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MULTILINGUAL_MODEL = "google-bert/bert-base-multilingual-cased"
NLI_MODEL = "cross-encoder/nli-MiniLM2-L6-H768"
SENTIMENT_MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
QA_MODEL = "distilbert/distilbert-base-cased-distilled-squad"
HUB_NAME_PATTERN = re.compile(r"(?:\w[\w.\-]*/)?\w[\w.\-]*")


@dataclass(frozen=True)
class ModelEntry:
    """A model in the library. `name` is a hub name or a path, and `directory` is None until it is downloaded.

    `purpose` describes a fine-tuned model's task to the user. `packed_item` is set for a model in a pack.
    """

    name: str
    language: str = ""
    size_megabytes: int = 0
    is_causal: bool = False
    revision: str = ""
    directory: Path | None = None
    task: ModelTask | None = None
    purpose: str = ""
    licence: str = ""
    checksum: str = ""
    packed_item: PackedItem | None = field(default=None, compare=False, repr=False)

    @property
    def predicts_words(self) -> bool:
        return self.task is None

    @property
    def is_local_directory(self) -> bool:
        """Whether the model is identified by the path of a user's directory."""
        return self.name == str(self.directory)

    @property
    def original_name(self) -> str:
        """The name without the checksum suffix that a pack's model gets."""
        return self.packed_item.item.name if self.packed_item else self.name

    @property
    def title(self) -> str:
        """The name without its publisher or parent directories."""
        return Path(self.name).name


@cache
def load_model_catalog() -> dict[str, ModelEntry]:
    """Return the models of models.toml, by name."""
    return {
        table["name"]: ModelEntry(
            name=table["name"],
            language=table["language"],
            size_megabytes=table["megabytes"],
            is_causal=table.get("is_causal", False),
            revision=table["revision"],
            task=ModelTask(table["task"]) if "task" in table else None,
            purpose=table.get("purpose", ""),
            licence=table.get("licence", ""),
            checksum=table.get("checksum", ""),
        )
        for table in read_toml("models.toml")["model"]
    }


def resolve_model_name(name: str) -> str:
    """Return the full name of a catalog model given without its publisher, as in most papers; otherwise `name`."""
    return next((entry.name for entry in load_model_catalog().values() if entry.title.lower() == name.lower()), name)


def get_repository_directory(name: str) -> Path:
    """Return the directory of the repository `name` in the Hugging Face cache. It may not exist."""
    return Path(constants.HF_HUB_CACHE) / f"models--{name.replace('/', '--')}"


def _build_entry(name: str, model_directory: Path, revision: str = "") -> ModelEntry:
    """Return the entry for the files in `model_directory`. Raise InputError if they are not a usable model."""
    architecture = inspect_model_directory(model_directory)
    config = read_config(model_directory)
    size_bytes = sum(path.stat().st_size for path in model_directory.glob(WEIGHT_FILE_PATTERN) if path.exists())
    catalog_entry = load_model_catalog().get(name, ModelEntry(name))
    purpose = catalog_entry.purpose
    if not purpose and architecture.task:
        purpose = describe_purpose(architecture.task, config.get("id2label"))
    return ModelEntry(
        name=name,
        language=catalog_entry.language,
        size_megabytes=round(size_bytes / 1e6),
        is_causal=architecture.is_causal,
        revision=revision,
        directory=model_directory,
        task=detect_task(config),
        purpose=purpose,
    )


def _build_local_entry(model_directory: Path) -> ModelEntry:
    absolute_directory = model_directory.resolve()
    return _build_entry(str(absolute_directory), absolute_directory)


def _list_cache_directories(name: str) -> list[Path]:
    """Return the model's possible cache directories: other programs may have cached it under its short name."""
    directories = [get_repository_directory(name)]
    if name in load_model_catalog():
        directories.append(get_repository_directory(load_model_catalog()[name].title))
    return directories


def _list_cached_revisions(name: str) -> dict[str, ModelEntry]:
    """Return the usable snapshots of the model `name`, by revision."""
    entries_by_revision: dict[str, ModelEntry] = {}
    for repository_directory in _list_cache_directories(name):
        for snapshot_directory in sorted(repository_directory.glob("snapshots/*")):
            revision = snapshot_directory.name
            with suppress(InputError):
                entries_by_revision.setdefault(revision, _build_entry(name, snapshot_directory, revision))
    return entries_by_revision


def _find_cached_entry(name: str) -> ModelEntry | None:
    """Return the pinned revision, else that of the branch main, else the only one. Several others give None."""
    entries_by_revision = _list_cached_revisions(name)
    preferred_revisions = [load_model_catalog()[name].revision] if name in load_model_catalog() else []
    for repository_directory in _list_cache_directories(name):
        with suppress(OSError, ValueError):
            preferred_revisions.append((repository_directory / "refs" / "main").read_text(encoding="ascii").strip())
    for revision in preferred_revisions:
        if revision in entries_by_revision:
            return entries_by_revision[revision]
    return next(iter(entries_by_revision.values())) if len(entries_by_revision) == 1 else None


def has_ambiguous_revisions(name: str) -> bool:
    """Return whether the cache has several revisions of the model `name`, none of which is pinned or main."""
    return _find_cached_entry(name) is None and bool(_list_cached_revisions(name))


def get_packed_model_name(packed_item: PackedItem) -> str:
    """Return a packed model's catalog name if its checksum is the pinned revision's, and else a suffixed name."""
    item = packed_item.item
    catalog_name = next(
        (entry.name for entry in load_model_catalog().values() if entry.checksum == item.checksum), None
    )
    return catalog_name or item.qualified_name


def _build_packed_entry(packed_item: PackedItem) -> ModelEntry:
    name = get_packed_model_name(packed_item)
    revision = load_model_catalog()[name].revision if name in load_model_catalog() else ""
    return replace(_build_entry(name, packed_item.directory, revision), packed_item=packed_item)


def _find_packed_items(name: str) -> list[PackedItem]:
    """Return the packed copies of the model `name`. Outside the catalog, an unambiguous name needs no suffix."""
    packed_models = list_packed_items("models")
    matches = [model for model in packed_models if get_packed_model_name(model) == name]
    if matches or name in load_model_catalog():
        return matches
    matches = [model for model in packed_models if name in (model.item.name, Path(model.item.name).name)]
    matching_names = sorted({get_packed_model_name(model) for model in matches})
    if len(matching_names) > 1:
        raise InputError(f"Several packs have a model called “{name}”. Choose among: {', '.join(matching_names)}")
    return matches


def _is_preferred_to_pack(entry: ModelEntry) -> bool:
    """Return False for an unpinned revision of a catalog model, since a pack's copy is always the pinned one."""
    return entry.revision == load_model_catalog().get(entry.name, entry).revision


def _check_shard_index(packed_item: PackedItem) -> None:
    """Raise InputError if the index of sharded weights names anything but the pack's own safetensors files."""
    file_names = [file.name for file in packed_item.item.files]
    if SHARD_INDEX_NAME not in file_names:
        return
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        shard_names = json.loads((packed_item.directory / SHARD_INDEX_NAME).read_bytes())["weight_map"].values()
        if all(name in file_names and name.endswith(".safetensors") for name in shard_names):
            return
    raise InputError(f"{packed_item.item.title} is refused: its index of weights leads outside its pack.")


def _find_installed_entry(name: str, progress: Progress) -> ModelEntry | None:
    """Return the model from the cache or from a pack, or None. Raise InputError if every packed copy is invalid."""
    cached_entry = _find_cached_entry(name) if HUB_NAME_PATTERN.fullmatch(name) else None
    if cached_entry and _is_preferred_to_pack(cached_entry):
        return cached_entry
    errors = []
    for packed_item in _find_packed_items(name):
        try:
            packed_item.verify_files(progress)
            _check_shard_index(packed_item)
            return _build_packed_entry(packed_item)
        except InputError as error:
            errors.append(error)
    if errors:
        raise errors[0]
    return cached_entry


def locate_model(name: str, progress: Progress = NULL_PROGRESS) -> ModelEntry:
    """Return the installed model with this name or path. A packed model's checksums are verified on first use."""
    model_directory = Path(name).expanduser()
    if name and model_directory.is_dir():
        return _build_local_entry(model_directory)
    if entry := _find_installed_entry(resolve_model_name(name), progress):
        return entry
    if re.search("@[0-9a-f]{6}$", name):
        raise InputError(f"The pack with the model “{name}” is no longer here. Plug in its stick, or install it.")
    if not HUB_NAME_PATTERN.fullmatch(name):
        raise InputError(f"There is no model folder “{name}”.")
    name = resolve_model_name(name)
    if has_ambiguous_revisions(name):
        directories = "\n".join(str(entry.directory) for entry in _list_cached_revisions(name).values())
        raise InputError(
            f"The cache has several revisions of {name}, and none is the default. Download the default in the model "
            f"library (bertology models add {name}), or use one of these directories as the model:\n{directories}"
        )
    raise ModelNotInstalledError(name)


def list_models() -> list[ModelEntry]:
    """Return the catalog, then other usable models in the cache and in packs, then the registered directories."""
    entries_by_name = {name: _find_cached_entry(name) or entry for name, entry in load_model_catalog().items()}
    for repository_directory in sorted(Path(constants.HF_HUB_CACHE).glob("models--*")):
        name = resolve_model_name(repository_directory.name.removeprefix("models--").replace("--", "/"))
        if name in entries_by_name:
            continue
        if entry := _find_cached_entry(name):
            entries_by_name[name] = entry
        elif has_ambiguous_revisions(name):
            entries_by_name[name] = replace(
                next(iter(_list_cached_revisions(name).values())), revision="", directory=None
            )
    for packed_item in list_packed_items("models"):
        name = get_packed_model_name(packed_item)
        entry = entries_by_name.get(name)
        has_preferred_copy = entry and entry.directory and _is_preferred_to_pack(entry)
        if not packed_item.error_message and not has_preferred_copy:
            with suppress(InputError):
                entries_by_name[name] = _build_packed_entry(packed_item)
    for directory in _read_registered_directories():
        try:
            entries_by_name[directory] = _build_entry(directory, Path(directory))
        except InputError:
            # The directory may be on an unplugged drive. Selecting the entry reports the error.
            entries_by_name[directory] = ModelEntry(directory, directory=Path(directory))
    return list(entries_by_name.values())


def register_model_directory(model_directory: Path) -> ModelEntry:
    """Add `model_directory` to the library without copying it, and return its entry."""
    entry = _build_local_entry(model_directory)
    other_directories = [directory for directory in _read_registered_directories() if directory != entry.name]
    _write_registered_directories([*other_directories, entry.name])
    return entry


def remove_model(entry: ModelEntry) -> None:
    """Delete the cached revision that `entry` describes, or unregister the user's own directory."""
    if entry.packed_item:
        raise InputError(
            f"{entry.title} is part of the pack “{entry.packed_item.pack.title}”, and goes only with that."
        )
    if entry.is_local_directory:
        directories = _read_registered_directories()
        _write_registered_directories([directory for directory in directories if directory != entry.name])
    elif entry.directory:
        plan_deletion(entry.directory).delete_files()


def _get_registry_path() -> Path:
    return get_config_directory() / "model-folders.txt"


def _read_registered_directories() -> list[str]:
    registry_path = _get_registry_path()
    return registry_path.read_text(encoding="utf-8").splitlines() if registry_path.is_file() else []


def _write_registered_directories(directories: list[str]) -> None:
    get_config_directory().mkdir(parents=True, exist_ok=True)
    write_text(_get_registry_path(), "".join(f"{directory}\n" for directory in directories))
