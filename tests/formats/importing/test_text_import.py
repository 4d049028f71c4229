"""Tests of importing sentences, running texts, data sets and corpora in their published layouts."""

import json

import pytest
from sample_stimuli import SENTENCES, parse_plan, write_rows

from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.corpus_files import CORPUS_IMPORTER, read_corpus_file
from bertology_gui.formats.datasets.examples import read_examples
from bertology_gui.formats.datasets.running_texts import TEXT_IMPORTER, read_running_texts
from bertology_gui.formats.datasets.sentence_files import SENTENCE_IMPORTER
from bertology_gui.formats.importing.plan import DEFAULT_PLAN, ImportQuestionError
from bertology_gui.text.answers import NO_ANSWER

TEXTS = SENTENCES[:6:2]
# (text number, position, word)
WORD_ROWS = [
    (number, position, word) for number, text in enumerate(TEXTS, 1) for position, word in enumerate(text.split(), 1)
]


def list_texts(path, plan=DEFAULT_PLAN):
    proposal = TEXT_IMPORTER.inspect_files([path], plan)
    proposal.require_value()
    return [row.text for row in proposal.preview]


@pytest.mark.parametrize("headings", [[], [["source", "label", "mark", "sentence"]]])
def test_sentence_table_preserves_extra_columns(tmp_path, headings):
    rows = [[f"lg{index // 4}", 1 - index % 2, "*" if index % 2 else "", text] for index, text in enumerate(SENTENCES)]
    source = SENTENCE_IMPORTER.read_files([write_rows(tmp_path / "a.tsv", headings + rows)], DEFAULT_PLAN)
    assert [sentence.text for sentence in source.sentences] == SENTENCES
    assert source.rows == [tuple(map(str, row[:3])) for row in rows]


@pytest.mark.parametrize("lines", [["鸟飞了,天黑了。", "水开了,茶好了。"], ["Well,it rained.", "Sadly,she left."]])
def test_lines_with_an_unspaced_comma_are_not_detected_as_a_table(tmp_path, lines):
    (path := tmp_path / "a.txt").write_text("\n".join(lines), encoding="utf-8")
    assert [sentence.text for sentence in SENTENCE_IMPORTER.read_files([path], DEFAULT_PLAN).sentences] == lines


def test_section_titles_label_the_sentences_beneath_them(tmp_path):
    lines = ["Acceptable:", *SENTENCES[::2], "", "Odd ones:", *SENTENCES[1::2]]
    (path := tmp_path / "a.txt").write_text("\n".join(lines))
    source = SENTENCE_IMPORTER.read_files([path], DEFAULT_PLAN)
    assert [sentence.text for sentence in source.sentences] == SENTENCES[::2] + SENTENCES[1::2]
    assert source.rows == [("Acceptable",)] * 6 + [("Odd ones",)] * 6


TEXT_LAYOUTS = {
    "sentence ids": [["sent_no", "token"], *([number, word] for number, _, word in WORD_ROWS)],
    "conditions": [
        ["item", "cond", "word", "rt"],
        *([1, "abc"[number - 1], word, 300 + position] for number, position, word in WORD_ROWS),
    ],
    "interest areas": [["trial", "IA_ID", "IA_LABEL", "dwell"], *([*row, 200 + row[1]] for row in WORD_ROWS)],
    "participants": [
        ["subject", "story", "zone", "word"],
        *([subject, *row] for subject in ("s1", "s2") for row in WORD_ROWS),
    ],
    "sorted by position": [["item", "position", "word"], *sorted(WORD_ROWS, key=lambda row: row[1])],
    "padded with empty words": [["item", "position", "word"], *WORD_ROWS, *([number, 20, ""] for number in (1, 2, 3))],
    "skipped words beside the sentence": [
        ["item", "wordnum", "word", "full"],
        *([*row, TEXTS[row[0] - 1]] for row in WORD_ROWS if row[1] != 2),
    ],
    "comments": [["# Results"], ["# of a pilot"], ["item", "position", "word"], *WORD_ROWS],
    "a text on each row": [["id", "passage"], *enumerate(TEXTS)],
}


@pytest.mark.parametrize("layout", TEXT_LAYOUTS)
def test_unrelated_texts_do_not_share_context(tmp_path, layout):
    assert list_texts(write_rows(tmp_path / "a.csv", TEXT_LAYOUTS[layout])) == TEXTS


def test_every_participant_row_is_preserved(tmp_path):
    texts = read_running_texts(write_rows(tmp_path / "a.csv", TEXT_LAYOUTS["participants"])).texts
    assert {tuple(row[0] for row in rows) for text in texts for rows in text.rows} == {("s1", "s2")}


def test_a_recurring_marker_line_separates_plain_texts(tmp_path):
    (path := tmp_path / "a.txt").write_text("".join(f"!DOC\n{text}\n" for text in TEXTS))
    assert list_texts(path) == TEXTS


def test_json_lines_of_a_screen_are_joined_and_nested_texts_prompt_the_user(tmp_path):
    screens = {text[4:8]: {"font": "Courier New", "text": text.rsplit(" ", 2)} for text in TEXTS}
    (path := tmp_path / "a.json").write_text(json.dumps(screens))
    assert list_texts(path) == TEXTS
    path.write_text(json.dumps([{"title": text, "parts": [{"body": text}]} for text in TEXTS]))
    with pytest.raises(ImportQuestionError, match="“parts”"):
        read_running_texts(path)


def test_chinese_words_are_joined_without_spaces(tmp_path):
    path = write_rows(tmp_path / "a.tsv", [["word"], ["老师"], ["今天"], ["很"], ["高兴"], ["。"]])
    assert list_texts(path) == ["老师今天很高兴。"]


def test_a_missing_word_prompts_the_user(tmp_path):
    path = write_rows(tmp_path / "a.csv", [["item", "position", "word"], *WORD_ROWS[:2], *WORD_ROWS[3:]])
    with pytest.raises(ImportQuestionError, match="text 1 lacks position 3"):
        read_running_texts(path)
    assert "lack context" in read_running_texts(path, parse_plan("--accept missing-words", "score")).warnings[0]


def test_options_name_the_columns_of_words(tmp_path):
    path = write_rows(tmp_path / "a.csv", [["a", "b", "c", "d"], *([*row, row[2][::-1]] for row in WORD_ROWS)])
    with pytest.raises(ImportQuestionError, match="“c”, “d”"):
        read_running_texts(path)
    assert list_texts(path, parse_plan("--columns a=text b=position c=word", "score")) == TEXTS


# (form, tag, head)
TOKEN_ANNOTATIONS = [("Old", "JJ", 2), ("herons", "NNS", 3), ("wade", "VBP", 0), (".", ".", 3)]
TAGGED_FORMATS = {
    "conll2009": "".join(
        f"{number}\t{form}\tlemma\tlemma\t{tag}\t{tag}\t_\t_\t{head}\t{head}\tDEP\tDEP\t_\t_\n"
        for number, (form, tag, head) in enumerate(TOKEN_ANNOTATIONS, 1)
    ),
    "conll2012": "#begin document (a/b); part 000\n"
    + "".join(
        f"a/b  0  {index}  {form}  {tag}  *  -  -  -  -  *  -\n"
        for index, (form, tag, _) in enumerate(TOKEN_ANNOTATIONS)
    ),
    "brackets": "( (S\n  (NP (JJ Old) (NNS herons))\n  (VP (VBP wade) (NP (-NONE- *T*-1))) (. .)))\n",
    "word/TAG": " ".join(f"{form}/{tag}" for form, tag, _ in TOKEN_ANNOTATIONS) + "\n",
}


@pytest.mark.parametrize("name", TAGGED_FORMATS)
def test_words_and_tags_are_parsed_from_other_corpus_formats(tmp_path, name):
    (path := tmp_path / "corpus.txt").write_text(f"{TAGGED_FORMATS[name]}\n" * 3)
    sentences = read_corpus_file(path).sentences
    assert [annotated_sentence.sentence.text for annotated_sentence in sentences] == ["Old herons wade."] * 3
    assert sentences[0].upos == ("JJ", "NNS", "VBP", ".")
    assert sentences[0].heads == ((2, 3, 0, 3) if name == "conll2009" else None)


def test_plain_text_with_frequent_markup_prompts_the_user(tmp_path):
    (path := tmp_path / "a.txt").write_text("".join(f"<p>{sentence}</p> It was so.\n" for sentence in SENTENCES))
    with pytest.raises(ImportQuestionError, match="tags"):
        read_corpus_file(path)
    assert read_corpus_file(path, plan=parse_plan("--markup remove")).sentences[0].sentence.text == SENTENCES[0]


@pytest.mark.parametrize(("columns", "entity_index"), [(("B-NP", "B-LOC"), 1), (("B-LOC", "O"), 0)])
def test_entities_are_distinguished_from_chunks_and_nested_entities(tmp_path, columns, entity_index):
    rows = [["Oslo", *columns], ["thaws", "O", "O"]]
    if entity_index == 0:
        rows.insert(1, ["Port", "B-ORG", "B-LOC"])
    (annotated_sentence, *_) = read_corpus_file(write_rows(tmp_path / "a.tsv", [*rows, []] * 3)).sentences
    assert annotated_sentence.columns["ner"][0] == columns[entity_index]


def test_a_table_without_boundaries_is_split_at_final_punctuation(tmp_path):
    treebank = read_corpus_file(
        write_rows(tmp_path / "a.tsv", [[form, tag] for form, tag, _ in TOKEN_ANNOTATIONS] * 20)
    )
    assert [annotated_sentence.sentence.text for annotated_sentence in treebank.sentences] == ["Old herons wade."] * 20
    assert "separates sentences" in treebank.warnings[0]


def test_xml_error_names_the_format(tmp_path):
    (path := tmp_path / "a.xml").write_text(
        "".join(f'<w pos="{tag}">{form}</w>\n' for form, tag, _ in TOKEN_ANNOTATIONS)
    )
    with pytest.raises(InputError, match="XML"):
        read_corpus_file(path)


def test_escaped_tokens_are_restored(tmp_path):
    (path := tmp_path / "a.tsv").write_text('So\tx\n-LRB-\ty\nyes\tx\n-RRB-\ty\n\n\\"\ty\nNo\tx\n\\"\ty\n')
    assert [annotated_sentence.sentence.forms for annotated_sentence in read_corpus_file(path).sentences] == [
        ["So", "(", "yes", ")"],
        ['"', "No", '"'],
    ]


def test_second_root_discards_only_the_tree(tmp_path):
    (path := tmp_path / "a.conllu").write_text(
        "1\tOwls\t_\tNOUN\t_\t_\t0\troot\t_\t_\n2\tfly\t_\tVERB\t_\t_\t0\troot\t_\t_\n"
    )
    proposal = CORPUS_IMPORTER.inspect_files([path], DEFAULT_PLAN)
    (annotated_sentence,) = proposal.require_value().sentences
    assert (annotated_sentence.upos, annotated_sentence.heads) == (("NOUN", "VERB"), None)
    assert "root" in " ".join(proposal.warnings)


def test_several_label_columns_prompt_the_user(tmp_path):
    rows = [
        ["premise", "hypothesis", "label_strict", "label_loose"],
        *([text, "It was.", "no", "yes"] for text in TEXTS),
    ]
    with pytest.raises(InputError, match="“label_strict”, “label_loose”"):
        read_examples(path := write_rows(tmp_path / "a.csv", rows))
    examples = read_examples(path, parse_plan("--columns label_loose=label", "nli"))
    assert {example.answers for example in examples.items} == {("yes",)}


def test_an_unanswerable_question_has_no_answer_as_its_reference(tmp_path):
    question = {"id": "q", "question": "Who left?", "answers": [], "is_impossible": True}
    (path := tmp_path / "a.json").write_text(
        json.dumps({"data": [{"paragraphs": [{"context": "It rained.", "qas": [question]}]}]})
    )
    assert read_examples(path).items[0].answers == (NO_ANSWER,)
