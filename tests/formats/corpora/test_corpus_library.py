"""The corpus catalogue, and downloads from a local mock server."""

import csv
import errno
import hashlib
import re
import shutil
from types import SimpleNamespace

import pytest
from corpus_server import (
    FINNISH_FILES,
    FINNISH_README,
    FINNISH_TREEBANK_NAME,
    TEST_FILE_NAME,
    TRAIN_FILE_NAME,
    TREEBANK_FILES,
    serve_corpora,
)
from filelock import FileLock
from support import SHARED_DATA_DIRECTORY, requires_shared_data, run_cli

from bertology_gui.errors import InputError
from bertology_gui.formats.corpora import corpus_library
from bertology_gui.formats.corpora.corpus_library import (
    find_corpus,
    find_corpus_containing,
    get_corpus_library_directory,
    list_corpora,
    load_corpus_catalogue,
)
from bertology_gui.formats.datasets.natural_stories import TRIAL_TABLE_NAME, WORD_TABLE_NAME
from bertology_gui.storage import corpus_download


@pytest.fixture
def server(tmp_path, monkeypatch):
    with serve_corpora(tmp_path, monkeypatch) as server:
        yield server


def run_download(name, on_progress=lambda completed_bytes, total_bytes: None):
    return corpus_download.download_corpus(name, on_progress)


def list_stored_files():
    """Return the names of the files in the library, except for lock files."""
    return {
        path.name for path in get_corpus_library_directory().rglob("*") if path.is_file() and path.suffix != ".lock"
    }


def test_every_catalogue_entry_is_pinned_and_credited():
    for corpus_entry in load_corpus_catalogue().values():
        assert (
            corpus_entry.licence
            and corpus_entry.credit
            and corpus_entry.summary
            and corpus_entry.kind in corpus_library.TITLE_BY_CORPUS_KIND
        )
        assert len(set(corpus_entry.paths)) == len(corpus_entry.files) > 0
        assert all(re.fullmatch(r"[0-9a-f]{12,40}", file.commit) for file in corpus_entry.files)
        assert not corpus_entry.is_annotated or {path.parent for path in corpus_entry.paths} == {corpus_entry.directory}
    non_commercial_names = {name for name, entry in load_corpus_catalogue().items() if entry.is_non_commercial}
    assert non_commercial_names == {
        *("en_gum", "it_isdt", "it_partut"),
        *("colorlessgreen", "bert_syntax_results", "linzen", "naturalstories"),
    }
    assert "en_ewt-ud-train.iob2 at 0c7ce0debb13" in load_corpus_catalogue()["uner_en_ewt"].origin
    assert find_corpus("UD_English-EWT") is load_corpus_catalogue()["en_ewt"]


@requires_shared_data
def test_catalogue_matches_the_shared_data():
    shared_files = {
        (path.name, path.stat().st_size, hashlib.sha256(path.read_bytes()).hexdigest())
        for path in SHARED_DATA_DIRECTORY.rglob("*")
        if path.is_file()
    }
    readme_lines = (SHARED_DATA_DIRECTORY / "README.md").read_text(encoding="utf-8").splitlines()
    for corpus_entry in load_corpus_catalogue().values():
        catalogue_files = {
            (file.repository_path.rpartition("/")[2], file.size, file.sha256)
            for file in corpus_entry.files
            # The shared data has only an excerpt of Natural Stories' tables.
            if file.sha256 and file.name not in (TRIAL_TABLE_NAME, WORD_TABLE_NAME)
        }
        assert catalogue_files and catalogue_files <= shared_files, corpus_entry.name
        for file in corpus_entry.files:
            assert any(corpus_entry.repository in line and file.commit[:12] in line for line in readme_lines), (
                corpus_entry.name
            )


def test_the_corpora_command_lists_adds_and_removes_a_corpus(server):
    def list_rows_by_name():
        return {row["name"]: row for row in csv.DictReader(run_cli("corpora", "list").stdout.splitlines())}

    initial_row = list_rows_by_name()["xx_birds"]
    assert [initial_row[key] for key in ("installed", "non_commercial", "credit")] == ["no", "yes", "Heron & <Owl>"]
    assert server.requested_names == []

    add_process = run_cli("corpora", "add", "xx_birds", env={"HF_HUB_OFFLINE": "1"})
    assert (add_process.returncode, add_process.stdout) == (0, "")
    assert "CC BY-NC 4.0 (non-commercial). For research only." in add_process.stderr
    corpus_entry = load_corpus_catalogue()["xx_birds"]
    assert {path.name: path.read_bytes() for path in corpus_entry.paths} == TREEBANK_FILES
    assert list_stored_files() == {TRAIN_FILE_NAME, TEST_FILE_NAME, "LICENSE.txt", "corpus.json"}
    assert list_rows_by_name()["xx_birds"]["folder"] == str(corpus_entry.directory)
    assert (
        find_corpus_containing(corpus_entry.paths[0]) == find_corpus_containing(corpus_entry.directory) == corpus_entry
    )
    assert find_corpus_containing(get_corpus_library_directory() / "xx_birds2" / TRAIN_FILE_NAME) is None

    assert run_cli("corpora", "remove", "xx_birds").returncode == 0
    assert list_stored_files() == set()


@pytest.mark.parametrize(
    ("action", "name", "expected_message"),
    [
        ("add", "xx_bird", "neither a corpus"),
        ("add", "UD_../../x-y", "neither a corpus"),
        ("add", "UD_Finnish-TTD", "has no treebank “UD_Finnish-TTD”"),
        ("remove", "pairs", "not on this computer"),
        ("remove", "..", "not on this computer"),
    ],
)
def test_an_invalid_corpus_name_is_rejected(server, action, name, expected_message):
    process = run_cli("corpora", action, name)
    assert (process.returncode, expected_message in process.stderr, "Traceback" in process.stderr) == (2, True, False)
    assert not any(path.is_dir() for path in get_corpus_library_directory().glob("*"))


def test_download_handles_estimated_sizes_subdirectories_and_a_missing_licence_file(server):
    progress_reports = []
    corpus_entry = run_download("pairs", lambda *byte_counts: progress_reports.append(byte_counts))
    assert [path.relative_to(corpus_entry.directory).as_posix() for path in corpus_entry.paths] == [
        "sets/owls.txt",
        "rough.txt",
    ]
    assert corpus_entry.is_installed and not corpus_entry.is_annotated
    assert progress_reports == sorted(progress_reports) and progress_reports[-1][0] == progress_reports[-1][1]


@pytest.mark.parametrize(
    ("fault", "expected_message"),
    [
        ("truncate", "cut off"),
        (503, "cut off"),
        (404, "no longer offered"),
        ("corrupt", "damaged"),
        ("oversize", "larger than"),
    ],
)
def test_failed_download_is_not_used_and_retains_completed_files(server, fault, expected_message):
    server.fault = fault
    with pytest.raises(InputError, match=expected_message):
        run_download("xx_birds")
    assert (load_corpus_catalogue()["xx_birds"].directory.exists(), list_stored_files()) == (False, {TRAIN_FILE_NAME})
    server.fault = None
    server.requested_names = []
    assert run_download("xx_birds").is_installed
    assert run_download("UD_English-Birds").is_installed
    assert server.requested_names == [TEST_FILE_NAME, "LICENSE.txt"]


def test_only_a_deleted_file_is_downloaded_again(server):
    corpus_entry = run_download("xx_birds")
    corpus_entry.paths[0].unlink()
    assert not corpus_entry.is_installed
    server.requested_names = []
    assert run_download("xx_birds").is_installed
    assert TEST_FILE_NAME not in server.requested_names


def test_a_full_disk_is_reported_during_and_before_a_download(server, monkeypatch):
    def simulate_full_disk(completed_bytes, _):
        if completed_bytes > len(TREEBANK_FILES[TRAIN_FILE_NAME]):
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(InputError, match="not enough disk space"):
        run_download("xx_birds", simulate_full_disk)
    assert list_stored_files() == {TRAIN_FILE_NAME}

    server.requested_names = []
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(InputError, match="not enough disk space"):
        run_download("xx_birds")
    assert server.requested_names == []


def test_a_concurrent_download_is_rejected(server):
    get_corpus_library_directory().mkdir(parents=True)
    with FileLock(get_corpus_library_directory() / ".xx_birds.lock"):
        assert "already being downloaded" in run_cli("corpora", "add", "xx_birds").stderr


def test_a_treebank_outside_the_catalogue_is_downloaded_by_name(server, tmp_path):
    unexpected_files = {
        "../../fi_tdt-ud-dev.conllu": b"",
        "not-to-release/fi_tdt-ud-dev.conllu": b"",
        "convert.sh": b"",
    }
    server.add_archive(FINNISH_FILES | unexpected_files | {"fi_tdt-ud-dev.conllu": "README.txt"})
    corpus_entry = run_download(FINNISH_TREEBANK_NAME.lower())
    assert (corpus_entry.name, corpus_entry.title, corpus_entry.language) == (
        FINNISH_TREEBANK_NAME,
        "UD Finnish-TDT",
        "Finnish",
    )
    assert (corpus_entry.licence_label, corpus_entry.credit) == (
        "CC BY-NC-SA 4.0 (non-commercial)",
        "Haikara, Hilja; Pöllö, Pekka",
    )
    assert corpus_entry.origin == f"UniversalDependencies/{FINNISH_TREEBANK_NAME} {corpus_library.UD_RELEASE}"
    assert [path.read_bytes() for path in corpus_entry.paths] == [*FINNISH_FILES.values()][2:]
    assert list_stored_files() == {*FINNISH_FILES, "corpus.json"}
    assert not list(tmp_path.rglob("*-dev.conllu"))
    assert [corpus.name for corpus in list_corpora()] == ["xx_birds", FINNISH_TREEBANK_NAME, "pairs"]
    assert find_corpus_containing(corpus_entry.paths[0]) == run_download(FINNISH_TREEBANK_NAME) == corpus_entry
    assert len(server.requested_names) == 1
    corpus_library.remove_corpus(corpus_entry)
    assert find_corpus(FINNISH_TREEBANK_NAME) is None


@pytest.mark.parametrize(
    ("fault", "files", "expected_message"),
    [
        ("truncate", FINNISH_FILES, "cut off"),
        ("corrupt", FINNISH_FILES, "damaged"),
        (None, {"README.md": FINNISH_README.encode()}, "no CoNLL-U files"),
        (
            None,
            FINNISH_FILES | {"README.txt": FINNISH_README.replace("yes", "no").encode()},
            "without its words",
        ),
        (None, FINNISH_FILES | {"fi_tdt-ud-dev.conllu": bytes(20_000)}, "too large"),
    ],
)
def test_invalid_archive_installs_no_files(server, monkeypatch, fault, files, expected_message):
    monkeypatch.setattr(corpus_download, "MAX_FILE_BYTES", 10_000)
    server.fault = fault
    server.add_archive(files)
    with pytest.raises(InputError, match=expected_message):
        run_download(FINNISH_TREEBANK_NAME)
    assert (find_corpus(FINNISH_TREEBANK_NAME), list_stored_files()) == (None, set())


def test_treebank_with_corrupt_metadata_is_unlisted_until_redownloaded(server):
    (run_download(FINNISH_TREEBANK_NAME).directory / "corpus.json").write_text("[1")
    assert find_corpus(FINNISH_TREEBANK_NAME) is None
    assert run_download(FINNISH_TREEBANK_NAME) in list_corpora()
