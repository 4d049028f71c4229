"""Tests of opening corpora from tables of words and from treebanks."""

import contextlib
from collections import Counter

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import GOLD_CONLLU, SHARED_DATA_DIRECTORY, requires_shared_data
from toy_treebank import write_toy_treebank

from bertology_gui.errors import InputError
from bertology_gui.formats.corpora.corpus_files import read_corpus_file
from bertology_gui.formats.corpora.spans import Mention, SemanticRole, find_mentions, find_semantic_roles, get_attribute
from bertology_gui.formats.corpora.treebank import parse_treebank
from bertology_gui.formats.corpus import find_split_files, open_corpus
from bertology_gui.probes.tasks import find_task, get_word_labels, iter_annotations, list_corpus_tasks

WORD_TABLE_CSV = "word,animacy\nOwls,yes\nhunt,\n.,\n\nHà Nội,no\nsleeps,\n"
ENTITY_TSV = "Ada\tB-PER\nByron\tI-PER\nleft\tO\nRome\tB-LOC\n\nShe\tO\nslept\tO\n"


def open_corpus_content(directory, content, name="words.csv"):
    """Write `content` to a file in `directory`, and open it as a corpus."""
    (directory / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return open_corpus([directory / name])


def list_word_labels(corpus, task):
    """Return the (form, label) pairs of each sentence."""
    return [
        list(zip(sentence.sentence.forms, get_word_labels(task, sentence), strict=True))
        for sentence in corpus.sentences
    ]


EXPECTED_LABELS = [[("Owls", "yes"), ("hunt", ""), (".", "")], [("Hà Nội", "no"), ("sleeps", "")]]


@pytest.mark.parametrize(
    "content",
    [
        WORD_TABLE_CSV,
        WORD_TABLE_CSV.replace(",", "\t"),
        WORD_TABLE_CSV.replace(",", ";").replace("\n\n", "\n;\n").replace("\n", "\r\n").encode("utf-8-sig"),
        WORD_TABLE_CSV.replace(",", "\t").encode("utf-16"),
        "My animacy study,\n\n" + WORD_TABLE_CSV.replace("word", " WORD "),
        'sentence,word,animacy\n1,"Owls",yes\n1,hunt,\n\n1,.,\n2,Hà Nội,no \n,sleeps,\n',
        "id,token,animacy\n1,Owls,yes\n2,hunt,\n3,.,\n1,Hà Nội,no\n2,sleeps,\n",
        WORD_TABLE_CSV.replace("\n\n", "\n\nword,animacy\n"),
        "".join(f",{line}\n" for line in WORD_TABLE_CSV.splitlines()),
        "\n".join(line and '"{}"\t"{}"'.format(*line.split(",")) for line in WORD_TABLE_CSV.splitlines()),
        WORD_TABLE_CSV + "Total,2\n",
    ],
    ids=[
        "plain",
        "tabs",
        "excel",
        "utf-16",
        "title",
        "numbered sentences",
        "numbered words",
        "two headers",
        "margin",
        "quoted",
        "total",
    ],
)
def test_word_table_variants_parse_to_the_same_labels(tmp_path, content):
    corpus = open_corpus_content(tmp_path, content)
    assert (list_corpus_tasks(corpus), list_word_labels(corpus, "column:animacy")) == (
        ["column:animacy"],
        EXPECTED_LABELS,
    )
    assert corpus.sentences[0].sentence.text == "Owls hunt."


CLAUSES = [
    [("The", ""), (noun, label), (verb, ""), (".", "")]
    for noun, label in (("owl", "yes"), ("door", "no"), ("fox", "yes"))
    for verb in ("fell", "moved", "stayed")
]
# (header, row template, mode). The mode "" ends each sentence with an empty row; "targets" lists labelled words only.
WORD_LAYOUTS = {
    "unknown headings": ("Szó,animacy", "{word},{label}", ""),
    "a heading above the headings": ("Text,Annotation\nword,animacy", "{word},{label}", ""),
    "items": ("item,word,animacy", "{sentence_index},{word},{label}", None),
    "counted from 0": ("index,word,animacy", "{word_index},{word},{label}", None),
    "from R": (",sentence,word,animacy", "{row},{sentence_index},{word},{or_na}", None),
    "case variants": ("word,animacy", "{word},{case_variant}", ""),
    "versions of one number": ("sentence,word,animacy", "{half},{word},{label}", ""),
    "with their text": ("sentence,word,animacy", "{text},{word},{label}", None),
    "only the targets": ("sentence,target,animacy", "{text},{word},{label}", "targets"),
    "no commas after bare words": ("word,animacy", "{word}{comma_label}", ""),
}


@pytest.mark.parametrize("layout", WORD_LAYOUTS)
def test_every_word_and_label_layout_is_parsed(tmp_path, layout):
    header, row_template, mode = WORD_LAYOUTS[layout]
    lines = [header]
    for sentence_index, clause in enumerate(CLAUSES):
        text = " ".join(word for word, _ in clause[:-1]) + "."
        for word_index, (word, label) in enumerate(clause):
            fields = {
                "row": 4 * sentence_index + word_index + 1,
                "half": sentence_index // 2,
                "or_na": label or "NA",
                "comma_label": f",{label}" if label else "",
            }
            fields |= {
                "sentence_index": sentence_index,
                "word_index": word_index,
                "word": word,
                "label": label,
                "text": text,
                "case_variant": label if sentence_index else label.upper(),
            }
            if label or mode != "targets":
                lines.append(row_template.format(**fields))
        if mode == "":
            lines.append("")
    corpus = open_corpus_content(tmp_path, "\n".join(lines))
    assert (list_corpus_tasks(corpus), list_word_labels(corpus, "column:animacy")) == (["column:animacy"], CLAUSES)
    assert not corpus.errors and corpus.sentences[0].sentence.text == "The owl fell."


def test_total_in_a_non_final_row_is_parsed_as_a_word(tmp_path):
    corpus = open_corpus_content(tmp_path, "word,rating\nTotal,3\nchaos,1\n\nIn,2\ntotal,2\n")
    assert [sentence.sentence.text for sentence in corpus.sentences] == [
        "Total chaos",
        "In total",
    ] and not corpus.all_warnings


def test_ambiguous_headings_are_resolved_by_their_cells(tmp_path):
    corpus = open_corpus_content(tmp_path, "word,number,ner,chunk\nOwls,2,B-ANIMAL,B-NP\nhunt,,,B-VP\nmice,1,,O\n")
    assert list_word_labels(corpus, "column:number") == [[("Owls", "2"), ("hunt", ""), ("mice", "1")]]
    assert get_word_labels("ner", corpus.sentences[0]) == ["ANIMAL", "O", "O"]
    assert get_attribute("Gloss=x| Anim = yes", "Anim") == "yes"


def test_headings_are_matched_across_files_ignoring_case(tmp_path):
    for name, heading in (("a", "Animacy"), ("b", "animacy"), ("c", "colour")):
        (tmp_path / f"{name}.csv").write_text(WORD_TABLE_CSV.replace("animacy", heading), encoding="utf-8")
    corpus = open_corpus([tmp_path])
    assert (
        list_word_labels(corpus, "column:Animacy")[:4] == 2 * EXPECTED_LABELS
        and "c.csv lacks the column Animacy" in corpus.warnings[-1]
    )


def test_word_table_is_read_from_xlsx(tmp_path):
    workbook = openpyxl.Workbook()
    for line in WORD_TABLE_CSV.splitlines():
        workbook.active.append(line.split(","))
    workbook.save(tmp_path / "words.xlsx")
    assert list_word_labels(open_corpus([tmp_path / "words.xlsx"]), "column:animacy") == EXPECTED_LABELS


@pytest.mark.parametrize("delimiter", ["\t", " "])
def test_iob2_tags_are_parsed_into_entity_labels_and_mentions(tmp_path, delimiter):
    corpus = open_corpus_content(tmp_path, ENTITY_TSV.replace("\t", delimiter), "names.iob2")
    assert get_word_labels("ner", corpus.sentences[0]) == ["PER", "PER", "O", "LOC"]
    assert find_mentions(corpus.sentences[0]) == [Mention(0, 2, "PER"), Mention(3, 4, "LOC")]


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("Owls\nhunt\n", "has no labels"),
        ("item,label\nOwls,yes\n", "head the column of words"),
        ('word,label\n"Owls,yes\n', "line 2: a quotation mark"),
        ("word,label\nOwls,#NAME?\n", "line 2: a spreadsheet has turned"),
        ("word,label\nOwls,yes,no\n", "line 2: it has 3 cells"),
        ("word,label\n" + "owl,yes\n" * 2001, "empty row between sentences"),
        ("word,label\n" + "owl,yes\n" * 60, "empty row between sentences"),
        ("sentence,word,label\n1,Owls,n\n2,Bats,n\n1,hunt,v\n2,fly,v\n", "Sort the rows"),
        ("sentence,word,label\nThe owl saw the owl.,owl,yes\n", "as many rows"),
    ],
    ids=[
        "no labels",
        "no word column",
        "quote",
        "error",
        "extra cell",
        "no boundaries",
        "one sentence",
        "sorted",
        "which",
    ],
)
def test_invalid_table_error_names_the_cause(tmp_path, content, expected_message):
    with pytest.raises(InputError, match=expected_message):
        open_corpus_content(tmp_path, content)


@given(
    st.sampled_from([WORD_TABLE_CSV, ENTITY_TSV]),
    st.integers(0, 70),
    st.integers(0, 6),
    st.text('\t\n,;"# B-O1x', max_size=5),
)
def test_corrupted_table_never_crashes_or_misaligns_columns(tmp_path_factory, text, index, length, inserted_text):
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    with contextlib.suppress(InputError):
        path.write_text(text[:index] + inserted_text + text[index + length :], encoding="utf-8")
        for sentence in read_corpus_file(path).sentences:
            assert {len(values) for values in (sentence.upos, *sentence.columns.values())} == {
                len(sentence.sentence.words)
            }
            assert [
                sentence.sentence.text[word.start : word.end] for word in sentence.sentence.words
            ] == sentence.sentence.forms


def test_splits_are_inferred_from_file_names(tmp_path):
    test_path, train_path = (
        write_toy_treebank(tmp_path, f"toy-{split_name}.conllu", sentence_count)
        for split_name, sentence_count in (("test", 3), ("train", 9))
    )
    for paths in ([test_path, train_path], [tmp_path]):
        corpus = open_corpus(paths)
        assert [(split_name, len(split)) for split_name, split in corpus.splits.items()] == [("train", 9), ("test", 3)]
    assert (corpus.title, find_split_files(train_path)) == ("toy", [test_path, train_path])
    assert list(open_corpus([train_path, train_path], ["train", "test"]).splits) == ["all"]
    with pytest.raises(InputError, match="two purposes"):
        open_corpus([train_path, test_path, train_path], ["train", "dev", "test"])


def test_tasks_are_found_by_alias(tmp_path):
    tasks = list_corpus_tasks(open_corpus([write_toy_treebank(tmp_path)]))
    assert tasks == ["upos", "xpos", "deprel", "feats:Number", "mention", "arc", "attachment", "coref", "misc:Entity"]
    assert [find_task(name, tasks, "toy") for name in ("number", "POS", "relation")] == [
        "feats:Number",
        "upos",
        "deprel",
    ]
    with pytest.raises(InputError, match="no task “Case” in toy"):
        find_task("Case", tasks, "toy")


def test_nested_mentions_and_roles_are_parsed():
    rows = [
        ("Her", 2, "Entity=(2-animal(1-person)", "_", "_"),
        ("owl", 3, "Entity=2)", "_", "ARG0"),
        ("bit", 0, "_", "bite.01", "V"),
        ("her", 3, "Entity=(1-person)", "_", "ARG1"),
    ]
    lines = (
        f"{word_id}\t{form}\t_\t_\t_\t_\t{head}\tdep\t_\t" + "\t".join(extra_cells)
        for word_id, (form, head, *extra_cells) in enumerate(rows, 1)
    )
    (sentence,) = parse_treebank("\n".join(lines)).sentences
    assert find_mentions(sentence) == [
        Mention(0, 2, "animal", "2"),
        Mention(0, 1, "person", "1"),
        Mention(3, 4, "person", "1"),
    ]
    assert find_semantic_roles(sentence) == [SemanticRole(1, 2, "ARG0"), SemanticRole(3, 2, "ARG1")]
    assert [spans for spans, label in iter_annotations("coref", sentence) if label == "same"] == [((3, 4), (0, 1))]


def test_empty_file_opens_and_malformed_file_reports_its_line(tmp_path):
    assert open_corpus_content(tmp_path, "", "empty.conllu").sentences == []
    with pytest.raises(InputError, match="sentence heron, line 4: it has 7 columns"):
        open_corpus_content(tmp_path, GOLD_CONLLU.split("\n\n")[0].replace("\tnsubj\t_\t_", ""), "broken.conllu")


@requires_shared_data
@pytest.mark.parametrize(
    ("name", "sentences", "words"),
    [
        ("ud/en_gum/en_gum-ud-dev.conllu", 1575, 28119),
        ("ud/it_isdt", 1046, 22324),
        ("ud/vi_vtb", 3323, 58069),
        ("ud/he_iahltknesset", 521, 12798),
    ],
)
def test_treebanks_have_their_published_sizes(name, sentences, words):
    corpus = open_corpus([SHARED_DATA_DIRECTORY / name])
    assert (len(corpus.sentences), corpus.word_count, corpus.errors) == (sentences, words, [])


@requires_shared_data
def test_every_valid_case_opens():
    assert [open_corpus([path]).errors for path in (SHARED_DATA_DIRECTORY / "conllu-cases/valid").glob("*.conllu")] == [
        []
    ] * 9


@requires_shared_data
def test_universal_ner_has_its_published_entities():
    corpus = open_corpus([SHARED_DATA_DIRECTORY / "ner/uner_en_ewt/en_ewt-ud-train.iob2"])
    counts = Counter(mention.kind for sentence in corpus.sentences for mention in find_mentions(sentence))
    assert counts == pytest.approx({"PER": 2873, "LOC": 2698, "ORG": 1434}, abs=3)
