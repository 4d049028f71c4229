"""Selecting and deleting revisions in the Hugging Face cache."""

import shutil

import pytest

from bertology_gui.engine.hub import library
from bertology_gui.engine.hub.cache_deletion import plan_deletion
from bertology_gui.errors import InputError

MODEL_NAME = "someone/tiny"
FIRST_REVISION = "1" * 40
SECOND_REVISION = "2" * 40


@pytest.fixture
def add_snapshot(create_tiny_model, tmp_path, monkeypatch):
    source_directory = create_tiny_model("bert")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "cache"))

    def copy_snapshot(revision, name=MODEL_NAME, is_main=False):
        repository_directory = library.get_repository_directory(name)
        snapshot_directory = shutil.copytree(source_directory, repository_directory / "snapshots" / revision)
        if is_main:
            (repository_directory / "refs").mkdir()
            (repository_directory / "refs" / "main").write_text(revision)
        return snapshot_directory

    return copy_snapshot


@pytest.mark.parametrize("name", [MODEL_NAME, library.DEFAULT_MODEL])
def test_several_revisions_without_a_default_are_rejected(add_snapshot, name):
    first_directory = add_snapshot(FIRST_REVISION, name)
    assert library.locate_model(name).revision == FIRST_REVISION

    add_snapshot(SECOND_REVISION, name)
    with pytest.raises(InputError, match="several revisions") as error:
        library.locate_model(name)
    assert str(first_directory) in str(error.value)
    assert [model_entry.directory for model_entry in library.list_models() if model_entry.name == name] == [None]

    add_snapshot("3" * 40, name, is_main=True)
    assert library.locate_model(name).revision == "3" * 40


def test_the_pinned_revision_is_preferred_even_under_the_short_name(add_snapshot):
    catalog_entry = library.load_model_catalog()[library.DEFAULT_MODEL]
    add_snapshot(FIRST_REVISION, catalog_entry.name, is_main=True)
    pinned_directory = add_snapshot(catalog_entry.revision, catalog_entry.title)
    assert library.locate_model(catalog_entry.name).directory == pinned_directory


def test_removal_deletes_only_the_listed_revision(add_snapshot):
    other_directories = [
        add_snapshot(FIRST_REVISION),
        *(add_snapshot(SECOND_REVISION, f"fork{index}/tiny") for index in range(3)),
    ]
    main_directory = add_snapshot(SECOND_REVISION, is_main=True)
    (main_directory / "pytorch_model.bin").write_bytes(bytes(1000))
    deletion_plan = plan_deletion(main_directory)
    assert deletion_plan.freed_bytes == sum(path.stat().st_size for path in main_directory.iterdir())
    assert deletion_plan.remaining_revision_count == 1

    library.remove_model(library.locate_model(MODEL_NAME))
    assert not main_directory.exists()
    assert all((directory / "model.safetensors").is_file() for directory in other_directories)


def test_removal_from_a_corrupt_cache_is_reported(add_snapshot):
    snapshot_directory = add_snapshot(FIRST_REVISION)
    (snapshot_directory.parent / "stray.txt").touch()
    with pytest.raises(InputError, match="nothing was deleted"):
        library.remove_model(library.locate_model(MODEL_NAME))
