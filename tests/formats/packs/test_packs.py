"""Making, verifying, installing and using packs."""

import hashlib
import json
import os
import shutil
import sys
import zipfile
from collections import namedtuple
from dataclasses import replace

import pytest
from filelock import FileLock
from sample_pack import (
    SAMPLE_PACK_PATH,
    WEIGHTS_MEMBER_PATH,
    create_lesson_pack,
    edit_manifest,
    extract_sample_pack,
    flip_bit,
    read_file_tree,
    write_text_file,
)

from bertology_gui.engine.hub import library
from bertology_gui.errors import InputError, ModelNotInstalledError
from bertology_gui.formats.corpora import corpus_library
from bertology_gui.formats.packs import pack_library, reader, writer
from bertology_gui.formats.packs.pack_library import install_pack, list_packs, list_verified_files, verify_packs
from bertology_gui.formats.paths import get_data_directory, list_pack_directories
from bertology_gui.framework.pack_contents import build_corpus_source, build_file_source, build_model_source, make_pack
from bertology_gui.probes import library as probe_library
from bertology_gui.progress import JobCancelled, Progress

pytestmark = pytest.mark.usefixtures("model_cache")
requires_symlinks = pytest.mark.skipif(sys.platform == "win32", reason="links need privileges")


@pytest.fixture
def model_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def portable_pack(tmp_path, monkeypatch):
    """The sample pack, in a directory where packs are used in place."""
    monkeypatch.setenv("BERTOLOGY_PACKS", str(tmp_path / "drive"))
    return extract_sample_pack(tmp_path / "drive")


def test_reinstallation_is_idempotent_and_repairs_a_corrupt_copy(tmp_path):
    pack = install_pack(SAMPLE_PACK_PATH)
    initial_files = read_file_tree(pack.path)
    assert install_pack(extract_sample_pack(tmp_path)) == pack
    flip_bit(pack.path / WEIGHTS_MEMBER_PATH)
    install_pack(SAMPLE_PACK_PATH)
    assert (list_packs(), read_file_tree(pack.path)) == ([pack], initial_files)
    pack_library.uninstall_pack(pack.path)
    assert (list_packs(), list_verified_files("lessons"), pack.path.exists()) == ([], [], False)


def _edit_file(item_index, file_index, **fields):
    return lambda directory: edit_manifest(
        directory, lambda manifest: manifest["items"][item_index]["files"][file_index].update(fields)
    )


def _edit_lesson_file(**fields):
    return _edit_file(-1, 0, **fields)


def _edit_item(item_index, **fields):
    return lambda directory: edit_manifest(directory, lambda manifest: manifest["items"][item_index].update(fields))


def _edit_root(**fields):
    return lambda directory: edit_manifest(directory, lambda manifest: manifest.update(fields))


def _duplicate_last_item(manifest):
    manifest["items"].append(manifest["items"][-1])


def _add_too_many_files(manifest):
    files = manifest["items"][1]["files"]
    files += [files[0] | {"name": f"{index}.txt"} for index in range(10_000)]


PACK_DEFECTS = {
    "flipped bit": (lambda directory: flip_bit(directory / "lessons/owls.md"), "owls.md does not match its checksum"),
    "truncated file": (lambda directory: os.truncate(directory / WEIGHTS_MEMBER_PATH, 100), "has 100 bytes instead of"),
    "missing": (lambda directory: (directory / WEIGHTS_MEMBER_PATH).unlink(), "model.safetensors is missing"),
    "no manifest": (lambda directory: (directory / "bertology-pack.json").unlink(), "not copied to the end"),
    "truncated manifest": (lambda directory: os.truncate(directory / "bertology-pack.json", 99), "cannot be read"),
    "newer": (_edit_root(format_version=2, items=None), "newer BERTology"),
    "empty": (_edit_root(items=[]), "nothing in it"),
    "wrong type": (_edit_item(0, licence=[]), "cannot be read"),
    "parent directory": (_edit_lesson_file(name="../../escaped.md"), "leads outside"),
    "parent directory on Windows": (_edit_lesson_file(name="..\\..\\escaped.md"), "leads outside"),
    "absolute": (_edit_item(-1, folder="/lessons"), "leads outside"),
    "drive": (_edit_lesson_file(name="C:escaped.md"), "allows the name"),
    "device": (_edit_lesson_file(name="NUL.md"), "allows the name"),
    "executable": (_edit_file(2, 0, name="a.exe"), "belong"),
    "pickle": (_edit_file(0, 1, name="m.bin"), "belong"),
    "duplicate item": (lambda directory: edit_manifest(directory, _duplicate_last_item), "one name"),
    "too large": (_edit_lesson_file(size=10**12), "over the limit"),
    "too many files": (lambda directory: edit_manifest(directory, _add_too_many_files), "over the limit"),
}


@pytest.mark.parametrize("is_archive", [False, True])
@pytest.mark.parametrize("defect_name", PACK_DEFECTS)
def test_an_invalid_pack_is_rejected_with_the_library_unchanged(tmp_path, defect_name, is_archive):
    create_lesson_pack(tmp_path, "# Mine", tmp_path / "mine")
    install_pack(tmp_path / "mine")
    apply_defect, message = PACK_DEFECTS[defect_name]
    apply_defect(pack := extract_sample_pack(tmp_path))
    if is_archive:
        pack = tmp_path / shutil.make_archive(pack, "zip", pack)
    initial_files = read_file_tree(tmp_path)
    with pytest.raises(InputError, match=message):
        install_pack(pack)
    assert (read_file_tree(tmp_path), [installed_pack.title for installed_pack in list_packs()]) == (
        initial_files,
        ["Mine"],
    )


def test_a_truncated_corrupt_or_overcompressed_archive_is_rejected(tmp_path):
    copy_path = tmp_path / "copy.bertology-pack"
    intact_content = SAMPLE_PACK_PATH.read_bytes()
    for content in (
        b"",
        intact_content[:9000],
        intact_content[:5000] + bytes(50) + intact_content[5050:],
        bytes(len(intact_content)),
    ):
        copy_path.write_bytes(content)
        with pytest.raises(InputError, match="damaged or was not copied"):
            install_pack(copy_path)
    create_lesson_pack(tmp_path, "o" * 2_000_000, compressible_pack := tmp_path / "compressible")
    with pytest.raises(InputError, match="200 times"):
        install_pack(tmp_path / shutil.make_archive(compressible_pack, "zip", compressible_pack))
    assert list_packs() == []


@requires_symlinks
def test_a_symlink_out_of_a_pack_is_rejected(tmp_path):
    lesson = extract_sample_pack(tmp_path) / "lessons/owls.md"
    lesson.symlink_to(lesson.rename(tmp_path / "outside.md"))
    with pytest.raises(InputError, match="leads outside"):
        install_pack(lesson.parents[1])


def test_full_disk_cancellation_or_held_lock_installs_no_files(tmp_path, monkeypatch):
    fractions = []
    with pytest.raises(JobCancelled):
        install_pack(SAMPLE_PACK_PATH, Progress(fractions.append, is_cancelled=lambda: len(fractions) > 2))
    with FileLock(pack_library.get_pack_library_directory() / ".lock"), pytest.raises(InputError, match="Another copy"):
        install_pack(SAMPLE_PACK_PATH)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(10**6))
    with pytest.raises(InputError, match=r"not enough disk space.*1\.0 MB is free"):
        install_pack(SAMPLE_PACK_PATH)
    assert read_file_tree(get_data_directory()) == {}


def test_macos_metadata_files_and_archiving_do_not_change_a_pack(tmp_path, portable_pack):
    for metadata_path in ("models/owlet/._model.safetensors", "models/owlet/.DS_Store", "../._owls.bertology-pack"):
        write_text_file(portable_pack / metadata_path, "metadata")
    assert (verify_packs(), pack_library.find_unreadable_packs()) == ([], {})
    assert library.locate_model("owlet").directory == portable_pack / "models/owlet"
    archive = tmp_path / shutil.make_archive(
        tmp_path / portable_pack.name, "zip", portable_pack.parent, portable_pack.name
    )
    assert reader.is_pack(archive)
    assert install_pack(archive) == install_pack(SAMPLE_PACK_PATH)
    assert len(list_verified_files("lessons")) == 1


def test_in_place_pack_is_verified_on_first_use_and_on_change(portable_pack, monkeypatch):
    initial_files = read_file_tree(portable_pack.parent)
    original_method = reader.PackReader.read_file
    read_file_names = []

    def read_and_log(reader, item, file, *arguments):
        read_file_names.append(file.name)
        original_method(reader, item, file, *arguments)

    monkeypatch.setattr(reader.PackReader, original_method.__name__, read_and_log)
    assert (list_verified_files("lessons"), corpus_library.find_corpus("birds")) == ([], None)
    assert library.list_models()[-1].original_name == "owlet"
    assert read_file_names == []
    assert verify_packs() == []
    assert list_verified_files("lessons") == [portable_pack / "lessons/owls.md"]
    assert corpus_library.find_corpus("birds").paths == (portable_pack / "corpora/birds/birds.conllu",)
    library.locate_model("owlet")
    pack_library._error_message_by_signature.clear()  # As at the next launch.
    library.locate_model("owlet")
    assert (read_file_names.count("model.safetensors"), read_file_tree(portable_pack.parent)) == (1, initial_files)

    for name in (WEIGHTS_MEMBER_PATH, "lessons/owls.md"):
        flip_bit(portable_pack / name)
        os.utime(portable_pack / name, (0, 0))
    assert list_verified_files("lessons") == []
    with pytest.raises(InputError, match="does not match its checksum"):
        library.locate_model("owlet")
    assert not any(model_entry.packed_item for model_entry in library.list_models())


def test_a_file_that_no_checksum_covers_is_not_loaded_with_a_model(portable_pack):
    write_text_file(portable_pack / "models/owlet/added_tokens.json", '{"hoo": 3}')
    with pytest.raises(InputError, match="does not belong"):
        library.locate_model("owlet")


def test_weight_index_cannot_reference_paths_outside_the_pack(tmp_path):
    model = extract_sample_pack(tmp_path) / "models/owlet"
    write_text_file(model / "model.safetensors.index.json", json.dumps({"weight_map": {"a": "../../other.bin"}}))
    make_pack("Index", [build_model_source(library.locate_model(str(model)))], tmp_path / "index", True)
    install_pack(tmp_path / "index")
    with pytest.raises(InputError, match="leads outside"):
        library.locate_model("owlet")


@pytest.mark.parametrize(
    ("executable", "expected"),
    [
        ("BERTology/bertology", ["BERTology", "", "inner/packs"]),
        ("B.app/Contents/MacOS/bertology", ["B.app/Contents/MacOS", "B.app/Contents", "", "inner/packs"]),
    ],
)
def test_a_frozen_build_searches_the_directories_of_its_executable(tmp_path, monkeypatch, executable, expected):
    assert list_pack_directories() == ()
    for name, value in {"frozen": True, "executable": tmp_path / executable, "_MEIPASS": tmp_path / "inner"}.items():
        monkeypatch.setattr(sys, name, value, raising=False)
    assert list_pack_directories() == tuple(tmp_path / directory for directory in expected)


def test_different_weights_cannot_use_a_catalogue_name(tmp_path, model_cache):
    _edit_item(0, name=library.DEFAULT_MODEL, title="bert-base-cased")(pack := extract_sample_pack(tmp_path))
    install_pack(pack)
    with pytest.raises(ModelNotInstalledError):
        library.locate_model("bert-base-cased")
    (model_entry,) = (entry for entry in library.list_models() if entry.directory)
    assert (model_entry.name.partition("@")[1], model_entry.revision, model_cache.exists()) == ("@", "", False)
    assert library.locate_model(model_entry.name) == model_entry


@requires_symlinks
def test_pinned_model_preserves_name_and_revision_and_resolves_symlinks(tmp_path, model_cache, monkeypatch):
    blob_directory = extract_sample_pack(tmp_path) / "models/owlet"
    name = library.DEFAULT_MODEL
    sha256sum_output = "".join(
        f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n" for path in sorted(blob_directory.iterdir())
    )
    pinned_entry = replace(
        library.load_model_catalog()[name], checksum=hashlib.sha256(sha256sum_output.encode()).hexdigest()
    )
    (snapshot := library.get_repository_directory(name) / "snapshots" / pinned_entry.revision).mkdir(parents=True)
    for blob in blob_directory.iterdir():
        (snapshot / blob.name).symlink_to(blob)
    with pytest.raises(InputError, match="not the published one"):
        make_pack("BERT", [build_model_source(library.locate_model(name))], tmp_path / "bert", True)
    monkeypatch.setitem(library.load_model_catalog(), name, pinned_entry)
    make_pack("BERT", [build_model_source(library.locate_model(name))], tmp_path / "bert", True)
    assert not any(path.is_symlink() for path in (tmp_path / "bert").rglob("*"))
    install_pack(tmp_path / "bert")
    assert library.locate_model(name).directory == snapshot
    shutil.rmtree(model_cache)
    model_entry = library.locate_model("bert-base-cased")
    assert (model_entry.name, model_entry.revision) == (name, pinned_entry.revision)
    assert "Apache License" in (model_entry.directory / "LICENSE").read_text()


def test_the_catalogue_has_the_checksum_of_the_real_default_model(bert_engine):
    source = build_model_source(bert_engine.entry)
    file_names = sorted(name for name in source.content_by_name if name != "LICENSE")
    sha256sum_output = ""
    for name in file_names:
        with source.content_by_name[name].open("rb") as stream:
            sha256sum_output += f"{hashlib.file_digest(stream, 'sha256').hexdigest()}  {name}\n"
    assert hashlib.sha256(sha256sum_output.encode()).hexdigest() == source.expected_checksum


def test_same_named_models_in_two_packs_are_distinct(tmp_path):
    altered_pack = extract_sample_pack(tmp_path)
    flip_bit(altered_pack / WEIGHTS_MEMBER_PATH)
    make_pack(
        "Other",
        [build_model_source(library.locate_model(str(altered_pack / "models/owlet")))],
        tmp_path / "other",
        True,
    )
    for pack in (SAMPLE_PACK_PATH, tmp_path / "other"):
        install_pack(pack)
    with pytest.raises(InputError, match="Several packs"):
        library.locate_model("owlet")
    assert (
        len(
            {
                library.locate_model(model_entry.name).directory
                for model_entry in library.list_models()
                if model_entry.packed_item
            }
        )
        == 2
    )


def test_library_corpus_name_requires_the_catalogue_files(tmp_path, monkeypatch):
    catalogue_entry = corpus_library.load_corpus_catalogue()["en_ewt"]
    for file in catalogue_entry.files:
        write_text_file(catalogue_entry.download_directory / file.name, "text")
    write_text_file(catalogue_entry.download_directory / "LICENSE.txt", "The licence")
    write_text_file(catalogue_entry.download_directory / "private notes.txt")
    manifest = make_pack("UD", [build_corpus_source(catalogue_entry)], tmp_path / "ud", True)
    assert catalogue_entry.credit in manifest.format_credits()
    corpus_library.remove_corpus(catalogue_entry)
    install_pack(tmp_path / "ud")
    assert not catalogue_entry.is_installed
    assert "UD English-EWT (UD)" in [corpus_entry.title for corpus_entry in corpus_library.list_corpora()]

    files = tuple(file._replace(sha256=hashlib.sha256(b"text").hexdigest()) for file in catalogue_entry.files)
    monkeypatch.setitem(
        corpus_library.load_corpus_catalogue(), "en_ewt", catalogue_entry := replace(catalogue_entry, files=files)
    )
    assert (catalogue_entry.is_installed, corpus_library.find_corpus_containing(catalogue_entry.paths[0])) == (
        True,
        catalogue_entry,
    )
    assert {path.name for path in catalogue_entry.directory.iterdir()} == {
        "LICENSE.txt",
        *(file.name for file in files),
    }
    corpus_library.remove_corpus(catalogue_entry)
    assert catalogue_entry.is_installed


def test_packed_probes_are_listed_after_the_built_in_ones(tmp_path):
    path, description = next(iter(probe_library.list_builtin_probes().items()))
    manifest = make_pack("Probes", [build_file_source("probes", [path])], tmp_path / "probes", True)
    assert "CC BY-SA 4.0" in manifest.items[0].licence
    pack = install_pack(tmp_path / "probes")
    assert list(probe_library.find_probes_by_fingerprint(description.metadata["fingerprint"])) == [
        path,
        pack.items[0].path,
    ]


def test_pack_contains_no_paths_tokens_or_unrelated_files(tmp_path, monkeypatch):
    monkeypatch.setattr("pathlib.Path.home", lambda: tmp_path)
    model = extract_sample_pack(tmp_path) / "models/owlet"
    for name, private_settings in (
        ("config", {"_name_or_path": str(model)}),
        ("tokenizer_config", {"token": "secret"}),
    ):
        write_text_file(
            model / f"{name}.json", json.dumps(json.loads((model / f"{name}.json").read_bytes()) | private_settings)
        )
    for name in ("training_args.bin", "modeling.py", "grades.txt"):
        write_text_file(model / name, "secret")
    with zipfile.ZipFile(tmp_path / "items.xlsx", "w") as workbook:
        workbook.writestr("xl/workbook.xml", f'<workbook><x15ac:absPath url="{tmp_path}" xmlns:x15ac="x"/></workbook>')
    sources = (
        build_model_source(library.locate_model(str(model))),
        build_file_source("stimuli", [tmp_path / "items.xlsx"]),
    )
    create_lesson_pack(tmp_path, f"model: {model}\n", pack_path := tmp_path / "pack", *sources)
    assert (pack_path / "lessons/one.md").read_text() == "model: owlet\n"
    assert zipfile.ZipFile(pack_path / "stimuli/items.xlsx").read("xl/workbook.xml") == b"<workbook></workbook>"
    assert not any(
        b"secret" in content or tmp_path.name.encode() in content for content in read_file_tree(pack_path).values()
    )
    with pytest.raises(InputError, match="line 2, gives a path on your computer"):
        create_lesson_pack(tmp_path, f"# One\nmodel: {model}-2\n", tmp_path / "again", *sources)


@requires_symlinks
def test_file_names_are_made_portable_and_unique(tmp_path):
    names = ["a/Items.csv", "b/items.CSV", "who?.csv", "aux.csv", "U\u0308bung.csv"]
    sources = [build_file_source("stimuli", [write_text_file(tmp_path / name, name)]) for name in names]
    make_pack("Names", sources * 2, tmp_path / "names.bertology-pack")
    install_pack(tmp_path / "names.bertology-pack")
    expected_names = ["Items.csv", "items-2.csv", "who_.csv", "_aux.csv", "\xdcbung.csv"]
    assert [(path.name, path.read_text("utf-8")) for path in list_verified_files("stimuli")] == [
        *zip(expected_names, names, strict=True)
    ]


def test_failed_pack_creation_modifies_no_files(tmp_path, monkeypatch):
    sources = [build_file_source("stimuli", [write_text_file(tmp_path / "items.csv")])]
    pack_path = write_text_file(tmp_path / "old.bertology-pack")
    invalid_source = build_file_source("corpora", [write_text_file(tmp_path / "invalid.conllu", "1\tOwls")])
    initial_files = read_file_tree(tmp_path)
    with pytest.raises(JobCancelled):
        make_pack(
            "New", sources, pack_path, progress=Progress(is_cancelled=lambda: read_file_tree(tmp_path) != initial_files)
        )
    with pytest.raises(InputError, match="already there"):
        make_pack("New", sources, tmp_path, True)
    with pytest.raises(InputError, match=r"invalid\.conllu"):
        make_pack("New", [invalid_source], pack_path)
    monkeypatch.setattr(writer, "MAX_PACK_ARCHIVE_BYTES", 10)
    with pytest.raises(InputError, match="Make a folder"):
        make_pack("New", sources, pack_path)
    assert read_file_tree(tmp_path) == initial_files
