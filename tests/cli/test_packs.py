"""The `pack` and `packs` commands."""

import pytest
from sample_pack import PROBABILITY_OF_THE, SAMPLE_PACK_PATH, WEIGHTS_MEMBER_PATH, extract_sample_pack, flip_bit
from support import GOLD_CONLLU

from bertology_gui.cli.main import run_command
from bertology_gui.formats.corpora.corpus_library import list_corpora
from bertology_gui.formats.packs import pack_library
from bertology_gui.framework.pack_contents import apply_licence_and_credit, build_file_source, make_pack


def test_format_1_pack_installs_and_reproduces_its_prediction(capture_rows):
    capture_rows("packs", "add", SAMPLE_PACK_PATH)
    items = [(row["status"], row["kind"], row["licence"]) for row in capture_rows("packs", "list")]
    assert items == [("installed", kind, "CC0-1.0") for kind in ("models", "corpora", "stimuli", "lessons")]
    (prediction,) = capture_rows("predict", "the owl ___ .", "--model", "owlet", "--top", 1)
    assert prediction["word"] == "the"
    assert float(prediction["probability"]) == pytest.approx(PROBABILITY_OF_THE, abs=1e-5)
    assert [row["installed"] for row in capture_rows("corpora", "list") if row["title"] == "birds"] == ["yes"]
    capture_rows("packs", "remove", "Owls")
    assert capture_rows("packs", "list") == []


@pytest.mark.parametrize("format_flags", [[], ["--folder"]])
def test_pack_combines_items_of_an_uninstalled_pack_with_user_files(capture_rows, tmp_path, monkeypatch, format_flags):
    monkeypatch.setenv("BERTOLOGY_PACKS", str(extract_sample_pack(tmp_path / "stick").parent))
    lesson_path = tmp_path / "heads.md"
    lesson_path.write_text("# Heads")
    pack_path = tmp_path / "day 2.bertology-pack"
    content_flags = ["--model", "owlet", "--corpus", "birds", "--lesson", lesson_path, "--licence", "MIT"]
    capture_rows("pack", *content_flags, "--out", pack_path, *format_flags)
    assert pack_path.is_dir() == bool(format_flags)
    items = [
        (row["pack"], row["title"], row["licence"], row["credit"]) for row in capture_rows("packs", "check", pack_path)
    ]
    assert items == [
        ("day 2", "owlet", "CC0-1.0", "BERTology"),
        ("day 2", "birds", "CC0-1.0", "BERTology"),
        ("day 2", "heads", "MIT", ""),
    ]


def test_invalid_input_exits_2_with_a_message(tmp_path, capsys):
    pack_directory = extract_sample_pack(tmp_path)
    flip_bit(pack_directory / WEIGHTS_MEMBER_PATH)
    output_flags = ["--out", str(tmp_path / "new.bertology-pack")]
    for arguments, expected_message in (
        (["packs", "check", str(pack_directory)], "does not match its checksum"),
        (["packs", "add", str(tmp_path / "none")], "Cannot read the pack"),
        (["packs", "remove", "Owls"], "No pack is called"),
        (["pack", *output_flags], "Say what goes in"),
        (["pack", "--lesson", str(SAMPLE_PACK_PATH), *output_flags], "ending in: .md"),
        (["pack", "--corpus", "en_ewt", *output_flags], "not on this computer"),
    ):
        assert run_command(arguments) == 2
        assert expected_message in capsys.readouterr().err


def test_corpus_licence_file_overrides_the_given_licence_and_credit(tmp_path):
    (tmp_path / "LICENSE.txt").write_text("Share alike.")
    corpus_path = tmp_path / "treebank.conllu"
    corpus_path.write_text(GOLD_CONLLU, encoding="utf-8")
    pack_path = tmp_path / "course.bertology-pack"
    source = apply_licence_and_credit(build_file_source("corpora", [corpus_path]), "CC0", "The teacher")
    (item,) = make_pack("Course", [source], pack_path).items
    assert (item.licence, item.credit) == ("See its file LICENSE.txt", "")
    pack_library.install_pack(pack_path)
    (packed_corpus,) = (corpus_entry for corpus_entry in list_corpora() if corpus_entry.packed_item)
    assert [path.name for path in packed_corpus.paths] == ["treebank.conllu"]
    assert (packed_corpus.directory / "LICENSE.txt").exists()
