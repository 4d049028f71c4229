"""Preparing models, corpora and files for a pack, with their licences and credits and without private paths."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from bertology_gui.engine.hub.library import ModelEntry, load_model_catalog
from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.corpus_library import CorpusEntry
from bertology_gui.formats.corpus import CORPUS_SUFFIXES, open_corpus
from bertology_gui.formats.files import MAX_FILE_BYTES, read_bytes, read_text
from bertology_gui.formats.packs.manifest import (
    LICENCE_FILE_NAMES,
    MAX_TITLE_LENGTH,
    UNKNOWN_LICENCE,
    ManifestItem,
    PackManifest,
    is_model_file,
    make_portable_name,
)
from bertology_gui.formats.packs.pack_library import PackedItem
from bertology_gui.formats.packs.workbook_metadata import strip_workbook_metadata
from bertology_gui.formats.packs.writer import PackSource, write_pack
from bertology_gui.formats.stimulus_files import STIMULUS_SUFFIXES
from bertology_gui.formats.tables.workbooks import SPREADSHEET_SUFFIXES
from bertology_gui.probes.store import PROBE_FILE_SUFFIX, load_probes, read_probe_description
from bertology_gui.progress import NULL_PROGRESS, Progress
from bertology_gui.resources import read_toml
from bertology_gui.storage.lessons import read_lesson

SUFFIXES_BY_ITEM_KIND = {
    "probes": (PROBE_FILE_SUFFIX,),
    "corpora": CORPUS_SUFFIXES,
    "stimuli": STIMULUS_SUFFIXES,
    "lessons": (".md",),
}
_MAX_STEM_LENGTH = 60
# transformers saves the arguments that a model was loaded with. Removing these changes no result.
_PRIVATE_KEY_PATTERN = re.compile(r"_?name_or_path|(use_auth_|hf_|access_)?token|cache_dir|auto_map|\w+_file")


def _build_file_name(path: Path) -> str:
    return make_portable_name(path.stem[:_MAX_STEM_LENGTH] + path.suffix.lower())


def _build_item_directory(kind: str, name: str) -> str:
    return f"{kind}/{make_portable_name(name[:_MAX_STEM_LENGTH])}"


def build_model_source(model_entry: ModelEntry) -> PackSource:
    """Return the pack source of an installed model: the files that loading needs, and its licence."""
    if model_entry.packed_item:
        return build_repacked_source(model_entry.packed_item)
    assert model_entry.directory
    catalogue_entry = load_model_catalog().get(model_entry.name, ModelEntry(model_entry.name))
    paths = sorted(path for path in model_entry.directory.iterdir() if path.is_file())
    content_by_name: dict[str, Path | bytes] = {
        path.name: path for path in paths if is_model_file(path.name) or path.name in LICENCE_FILE_NAMES
    }
    licence = catalogue_entry.licence or _read_model_card_licence(model_entry.directory / "README.md")
    licence_text = read_toml("pack-licences.toml").get(licence.lower())
    if licence_text and content_by_name.keys().isdisjoint(LICENCE_FILE_NAMES):
        content_by_name["LICENSE"] = licence_text.encode()
    directory = _build_item_directory("models", model_entry.title)
    if model_entry.is_local_directory:
        pack_item = ManifestItem("models", model_entry.title, model_entry.title, directory, licence)
    else:
        publisher = model_entry.name.rpartition("/")[0]
        origin = f"huggingface.co/{model_entry.name}, revision {model_entry.revision}"
        pack_item = ManifestItem("models", model_entry.name, model_entry.title, directory, licence, publisher, origin)
    expected_checksum = catalogue_entry.checksum if model_entry.revision == catalogue_entry.revision else ""
    return PackSource(pack_item, content_by_name, expected_checksum)


def _read_model_card_licence(card_path: Path) -> str:
    if card_path.is_file() and (match := re.search(rb"(?m)^license: *([\w.+-]{1,60})\s*$", read_bytes(card_path))):
        return match[1].decode()
    return UNKNOWN_LICENCE


def build_repacked_source(packed_item: PackedItem) -> PackSource:
    """Return the pack source of an item from another pack, with its files and terms unchanged."""
    pack_item = packed_item.item
    return PackSource(
        pack_item, {file.name: packed_item.directory / file.name for file in pack_item.files}, pack_item.checksum
    )


def build_corpus_source(corpus_entry: CorpusEntry) -> PackSource:
    """Return the pack source of a library corpus: its data files and its licence file."""
    if packed_item := corpus_entry.packed_item:
        return build_repacked_source(packed_item)
    file_names = [*(file.name for file in corpus_entry.files), corpus_entry.licence_file]
    details = {
        "kind": corpus_entry.kind,
        "language": corpus_entry.language,
        "summary": corpus_entry.summary,
        "commit": corpus_entry.commit,
        "licence_file": corpus_entry.licence_file,
    }
    directory = _build_item_directory("corpora", corpus_entry.name)
    pack_item = ManifestItem(
        "corpora",
        corpus_entry.name,
        corpus_entry.title,
        directory,
        corpus_entry.licence_with_terms,
        corpus_entry.credit,
        corpus_entry.origin_url,
        details,
    )
    return PackSource(
        pack_item,
        {name: corpus_entry.directory / name for name in file_names if (corpus_entry.directory / name).is_file()},
    )


def build_file_source(kind: str, paths: Sequence[Path]) -> PackSource:
    """Return the pack source of the user's own file, or of the files of one corpus."""
    for path in paths:
        if path.suffix.lower() not in SUFFIXES_BY_ITEM_KIND[kind] or not path.is_file():
            suffixes = " ".join(SUFFIXES_BY_ITEM_KIND[kind])
            raise InputError(f"{path} cannot be packed among the {kind}. It must be a file ending in: {suffixes}")
        if not 0 < path.stat().st_size <= MAX_FILE_BYTES:
            raise InputError(f"{path} is empty, or larger than the limit of {MAX_FILE_BYTES // 10**6} MB.")
    content_by_name: dict[str, Path | bytes] = {_build_file_name(path): path for path in paths}
    if len(content_by_name) < len(paths):
        raise InputError("Two files of this corpus have the same name. Rename one.")
    stem = PurePosixPath(_build_file_name(paths[0])).stem
    if kind == "probes":
        return PackSource(_build_probes_item(paths[0]), content_by_name)
    if kind == "corpora":
        name = re.sub(r"(?i)([-_. ]ud)?[-_. ]?(train|dev|test)$", "", stem) or "corpus"
        pack_item = ManifestItem(kind, name, name, _build_item_directory(kind, name), details={"kind": "treebank"})
        return _add_licence_file(PackSource(pack_item, content_by_name), paths[0].parent)
    title = stem
    if kind == "lessons":
        with suppress(InputError):
            title = read_lesson(paths[0]).title[:MAX_TITLE_LENGTH]
    return PackSource(ManifestItem(kind, stem, title, kind), content_by_name)


def _add_licence_file(source: PackSource, directory: Path) -> PackSource:
    """Add a licence file found in `directory`, which marks the corpus as someone else's work."""
    for name in LICENCE_FILE_NAMES:
        if (directory / name).is_file() and name not in source.content_by_name:
            details = {**source.item.details, "licence_file": name}
            pack_item = replace(source.item, licence=f"See its file {name}", details=details)
            return PackSource(pack_item, {**source.content_by_name, name: directory / name})
    return source


def _build_probes_item(path: Path) -> ManifestItem:
    description = read_probe_description(path)
    model_name = description.metadata["model"]
    corpora = description.metadata["data"]
    licences = dict.fromkeys(f"{corpus['title']}: {corpus['licence']}" for corpus in corpora if corpus.get("licence"))
    return ManifestItem(
        kind="probes",
        name=model_name,
        title=f"{description.task_summary}, for {PurePosixPath(model_name).name}",
        directory="probes",
        licence="; ".join(licences) or UNKNOWN_LICENCE,
        credit="; ".join(dict.fromkeys(corpus["credit"] for corpus in corpora if corpus.get("credit"))),
        origin=f"Trained on {description.format_training_corpora()}",
    )


def apply_licence_and_credit(source: PackSource, licence: str, credit: str) -> PackSource:
    """Return `source` with the user's licence and credit. An item that came from elsewhere keeps its own terms."""
    pack_item = source.item
    if pack_item.origin or source.expected_checksum or "licence_file" in pack_item.details:
        return source
    if pack_item.licence != UNKNOWN_LICENCE:
        licence = pack_item.licence
    return replace(source, item=replace(pack_item, licence=licence.strip() or UNKNOWN_LICENCE, credit=credit.strip()))


def make_pack(
    title: str,
    sources: Sequence[PackSource],
    path: Path,
    as_directory: bool = False,
    progress: Progress = NULL_PROGRESS,
) -> PackManifest:
    """Validate `sources`, remove private data from them, and write them to `path` as an archive or a directory."""
    unique_sources = list({tuple(source.content_by_name.values()): source for source in sources}.values())
    pack_name_by_path = _map_paths_to_pack_names(unique_sources)
    prepared_sources = []
    for source in unique_sources:
        progress.yield_to_scheduler()
        if source.expected_checksum:
            prepared_sources.append(source)
        else:
            prepared_sources.append(_prepare_source(source, pack_name_by_path, progress.create_subtask(0, 0)))
    return write_pack(title, prepared_sources, path, as_directory, progress)


def _map_paths_to_pack_names(sources: Sequence[PackSource]) -> dict[str, str]:
    """Return the name in the pack of each source file and model directory, by its absolute path."""
    pack_name_by_path = {}
    for source in sources:
        for file_name, content in source.content_by_name.items():
            if not isinstance(content, Path):
                continue
            if source.item.kind == "models":
                pack_name_by_path[str(content.absolute().parent)] = source.item.name
            else:
                pack_name_by_path[str(content.absolute())] = file_name
    return pack_name_by_path


def _prepare_source(source: PackSource, pack_name_by_path: dict[str, str], progress: Progress) -> PackSource:
    """Return `source` without private data. Load its files too, so that the author meets any error before students."""
    pack_item = source.item
    content_by_name = dict(source.content_by_name)
    path_by_name = {name: content for name, content in content_by_name.items() if isinstance(content, Path)}
    if pack_item.kind == "corpora" and not pack_item.origin:
        data_paths = [path for name, path in path_by_name.items() if name != pack_item.details.get("licence_file")]
        open_corpus(data_paths, progress=progress)
    for name, path in path_by_name.items():
        if pack_item.kind == "probes":
            load_probes(path)
        elif pack_item.kind == "lessons":
            content_by_name[name] = _sanitize_lesson(path, pack_name_by_path).encode()
        elif pack_item.kind == "models" and name in ("config.json", "tokenizer_config.json"):
            content_by_name[name] = _sanitize_config(path)
        elif path.suffix.lower() in SPREADSHEET_SUFFIXES:
            content_by_name[name] = strip_workbook_metadata(path)
    return replace(source, content_by_name=content_by_name)


def _sanitize_lesson(path: Path, pack_name_by_path: dict[str, str]) -> str:
    """Replace the paths of packed items by their names. Raise InputError for any other path in the home directory."""
    text = read_text(path)
    for source_path in sorted(pack_name_by_path, key=len, reverse=True):
        text = pack_name_by_path[source_path].join(re.split(rf"{re.escape(source_path)}(?![\w/\\-]|\.\w)", text))
    home_paths = (str(Path.home()), Path.home().as_posix())
    home_pattern = "|".join(rf"(?<![\w.]){re.escape(home_path)}[/\\]" for home_path in home_paths)
    if match := re.search(home_pattern, text):
        line_number = text.count("\n", 0, match.start()) + 1
        raise InputError(
            f"{path.name}, line {line_number}, gives a path on your computer, which students do not have. "
            "Put that file or model in the pack too, or take the path out."
        )
    return text


def _is_private_setting(key: str, value: Any) -> bool:
    is_absolute_path = isinstance(value, str) and key.endswith(("_dir", "_path")) and bool(PureWindowsPath(value).root)
    return is_absolute_path or bool(_PRIVATE_KEY_PATTERN.fullmatch(key))


def _remove_private_settings(config: Any) -> Any:
    if not isinstance(config, dict):
        return config
    # The keys of label2id are the model's labels, not settings.
    return {
        key: value if key == "label2id" else _remove_private_settings(value)
        for key, value in config.items()
        if not _is_private_setting(key, value)
    }


def _sanitize_config(path: Path) -> bytes:
    """Return a JSON config file without paths and access tokens. A file that has none keeps its exact bytes."""
    content = read_bytes(path)
    try:
        config = json.loads(content)
    except ValueError as error:
        raise InputError(f"{path} is damaged. Copy or download the model again.") from error
    public_config = _remove_private_settings(config)
    return content if public_config == config else json.dumps(public_config, indent=2).encode()
