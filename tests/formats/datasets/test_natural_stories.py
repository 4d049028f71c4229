"""Tests of downloading Natural Stories, and of rejecting its misaligned word table."""

import csv
import hashlib
import shutil
from pathlib import Path

import pytest
from corpus_server import CATALOGUE, COMMIT, format_file_listing, serve_corpora
from support import SHARED_DATA_DIRECTORY, requires_shared_data

from bertology_gui.app.libraries.corpus_dialog import CorpusLibraryDialog
from bertology_gui.cli.main import run_command
from bertology_gui.cli.output import print_warning
from bertology_gui.errors import InputError
from bertology_gui.formats import defective_files
from bertology_gui.formats.corpora.corpus_library import load_corpus_catalogue
from bertology_gui.formats.datasets.natural_stories import TRIAL_TABLE_NAME, WORD_TABLE_NAME
from bertology_gui.formats.datasets.running_texts import read_running_texts
from bertology_gui.framework.library_corpora import resolve_paths
from bertology_gui.storage import corpus_download
from bertology_gui.widgets.downloader import Downloader

TRIAL_TABLE = b"""\
WorkerId	item	zone	RT	word	nItem	meanItemRT	sdItemRT	gmeanItemRT	gsdItemRT
A	10	1	250	Herons	1	250	NA	250	NA
A	2	2	300	hunt.'	2	350	70.7	346.4	1.2
A	2	1	400	'Owls	2	500	141.4	489.9	1.3
B	2	1	600	'Owls	2	500	141.4	489.9	1.3
B	2	2	400	hunt.'	2	350	70.7	346.4	1.2
"""
WORD_TABLE = b"""\
word	zone	item	nItem	meanItemRT	sdItemRT	gmeanItemRT	gsdItemRT
'Owls	1	2	2	500	141.4	489.9	1.3
hunt.'	2	2	2	350	70.7	346.4	1.2
Herons	1	10	1	250	NA	250	NA
"""
MISALIGNED_TABLE = b"word\tzone\titem\tmeanItemRT\n'Owls\t1\t2\t350\n"
MISALIGNED_NAME = "processed_wordinfo.tsv"


@pytest.fixture
def stories_entry(tmp_path, monkeypatch):
    """Serve a small corpus in the format of Natural Stories, and return its catalogue entry."""
    fields = CATALOGUE[1] | {
        "name": "naturalstories",
        "title": "Natural Stories",
        "files": format_file_listing({TRIAL_TABLE_NAME: TRIAL_TABLE}),
        "derived_files": format_file_listing({WORD_TABLE_NAME: WORD_TABLE}),
    }
    with serve_corpora(tmp_path, monkeypatch, [fields]) as server:
        server.add_files(fields["repository"], COMMIT, {TRIAL_TABLE_NAME: TRIAL_TABLE})
        yield load_corpus_catalogue()["naturalstories"]


@pytest.fixture
def misaligned_path(stories_entry, monkeypatch):
    """Create the file that an earlier version downloaded."""
    checksum = hashlib.sha256(MISALIGNED_TABLE).hexdigest()
    defect = defective_files.FILE_DEFECTS[0]._replace(size=len(MISALIGNED_TABLE), sha256=checksum)
    monkeypatch.setattr(defective_files, "FILE_DEFECTS", (defect,))
    stories_entry.download_directory.mkdir(parents=True)
    path = stories_entry.download_directory / MISALIGNED_NAME
    path.write_bytes(MISALIGNED_TABLE)
    return path


def download_stories():
    return corpus_download.download_corpus("naturalstories", lambda completed_bytes, total_bytes: None)


def test_the_catalogue_lists_no_defective_file():
    checksums = {file.sha256 for corpus_entry in load_corpus_catalogue().values() for file in corpus_entry.files}
    assert checksums.isdisjoint(defect.sha256 for defect in defective_files.FILE_DEFECTS)
    assert load_corpus_catalogue()["naturalstories"].files[0].name == WORD_TABLE_NAME


def test_the_download_opens_as_one_row_per_word(stories_entry):
    texts = read_running_texts(download_stories().paths[0])
    column_index = texts.headings.index("meanItemRT")
    assert [(text.name, text.words, [rows[0][column_index] for rows in text.rows]) for text in texts.texts] == [
        ("2", ("'Owls", "hunt.'"), ["500", "350"]),
        ("10", ("Herons",), ["250"]),
    ]


@pytest.mark.parametrize("edited_table", [TRIAL_TABLE.replace(b"350", b"351"), b"item\nfirst\n"])
def test_the_word_table_is_not_derived_from_an_edited_file(stories_entry, edited_table):
    word_table_path, trial_table_path = download_stories().paths
    word_table_path.unlink()
    trial_table_path.write_bytes(edited_table)
    with pytest.raises(InputError, match="has changed"):
        download_stories()
    assert not stories_entry.is_installed


def test_commands_report_and_retain_a_misaligned_download(stories_entry, misaligned_path, capsys):
    assert run_command(["corpora", "list"]) == 0
    assert f"{MISALIGNED_NAME} is misaligned" in capsys.readouterr().err

    with pytest.raises(InputError, match="is incomplete"):
        resolve_paths(Path("naturalstories"), print_warning)
    assert "is misaligned" in capsys.readouterr().err

    assert run_command(["corpora", "add", "naturalstories"]) == 0
    assert "is misaligned" in capsys.readouterr().err
    assert stories_entry.paths[0].read_bytes() == WORD_TABLE
    assert misaligned_path.read_bytes() == MISALIGNED_TABLE


def test_the_library_dialog_reports_a_misaligned_download(misaligned_path, qtbot):
    dialog = CorpusLibraryDialog(Downloader(None, "corpora"), None)
    qtbot.addWidget(dialog)
    dialog.show_corpora()
    assert "is misaligned" in dialog.defect_box.text_label.text()
    assert (dialog.table.currentItem().text(4), dialog.primary_button.text()) == ("Download again", "Download")
    misaligned_path.unlink()
    dialog.show_corpora()
    assert dialog.defect_box.isHidden()


@requires_shared_data
def test_the_published_misaligned_file_is_recognised_under_any_name(tmp_path):
    path = shutil.copy(SHARED_DATA_DIRECTORY / "longtext/naturalstories" / MISALIGNED_NAME, tmp_path / "times.tsv")
    assert defective_files.describe_defect(path).startswith("times.tsv is misaligned")
    assert defective_files.describe_defect(SHARED_DATA_DIRECTORY / "human/naturalstories/words.tsv") is None


def test_misaligned_file_is_rejected_as_input(misaligned_path):
    with pytest.raises(InputError, match="is misaligned"):
        read_running_texts(misaligned_path)


def test_running_text_scoring_accepts_a_library_corpus_name(stories_entry, create_tiny_model, capsys):
    download_stories()
    assert (
        run_command(["score", "--running", "--file", "naturalstories", "--model", str(create_tiny_model("gpt2"))]) == 0
    )
    rows = list(csv.DictReader(capsys.readouterr().out.splitlines()))
    assert [row["word"] for row in rows] == ["'Owls", "hunt.'", "Herons"]
    assert [row["meanItemRT"] for row in rows] == ["500", "350", "250"]
