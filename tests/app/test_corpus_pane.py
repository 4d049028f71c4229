"""The corpus pane: opening corpora, and sending a sentence with its annotation to the views."""

from support import GOLD_CONLLU, get_panel_records
from toy_treebank import generate_toy_conllu, write_toy_treebank


def test_clicked_sentence_shows_its_gold_annotation_in_every_view(user, tmp_path):
    corpus_path = tmp_path / "mine.conllu"
    corpus_path.write_text(generate_toy_conllu(20) + "\n" + GOLD_CONLLU.replace("\tNOUN", "\tPROPN", 1) + "1\tbroken\n")
    user.drop_files(corpus_path)
    pane = user.window.corpus_pane
    assert pane.title_label.text() == "mine"
    assert len(pane.sentence_list.examples) == 22
    assert "it has 2 columns" in pane.warning_box.text_label.text()

    user.type_text("DIDN'T", pane.search_field)
    user.click_corpus_sentence(0)
    assert len(pane.sentence_list.examples) == 1
    assert user.window.sentence_bar.first_field.text() == "The heron didn't move."
    word_row = get_panel_records(user.sentence.tier_panel)[1]
    assert (word_row["upos"], word_row["gold"]) == ("NOUN", "PROPN")

    user.click_figure(user.sentence.tier_panel, word_index=1)
    user.open_view(user.probes)
    assert get_panel_records(user.probes.labels_panel)[1]["gold"] == "PROPN"
    user.open_view(user.syntax)
    assert "Below: gold tree" in user.syntax.tree_panel.figure.caption
    user.open_view(user.attention)
    assert user.attention.gold_label.text() == "In the gold tree, “heron” is nsubj of “move”."


def test_unreadable_file_does_not_replace_the_open_corpus(corpus_user, tmp_path):
    (tmp_path / "bad.conllu").write_text("1\tbroken\n")
    corpus_user.drop_files(tmp_path / "bad.conllu")
    pane = corpus_user.window.corpus_pane
    assert "bad.conllu, sentence 1, line 1" in pane.warning_box.text_label.text()
    assert len(pane.sentence_list.examples) == 120
    assert corpus_user.context.recent_files.path_groups == [[tmp_path / "toy.conllu"]]


def test_link_opens_the_other_splits(corpus_user, tmp_path):
    write_toy_treebank(tmp_path, "x-test.conllu", 5)
    corpus_user.drop_files(write_toy_treebank(tmp_path, "x-train.conllu", 9))
    corpus_user.click_button(corpus_user.window.corpus_pane.other_splits_link)
    corpus_user.wait_until_idle()
    assert list(corpus_user.context.corpus.corpus.splits) == ["train", "test"]
