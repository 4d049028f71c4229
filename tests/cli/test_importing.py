"""Commands on imported files, from the input table to the output table."""

import shlex
from collections import Counter

import pytest
from sample_stimuli import PAIRS, REGION_ROWS, SENTENCES, STIMULUS_ITEMS, VERBS, write_rows

from bertology_gui.cli.main import run_command


@pytest.fixture
def model_flags(create_tiny_model):
    return "--model", create_tiny_model("gpt2")


@pytest.fixture
def items_path(tmp_path):
    return tmp_path / "items.csv"


def test_ambiguous_file_exits_2_and_prints_the_flags_that_resolve_it(capture_rows, model_flags, tmp_path, capsys):
    items_path = write_rows(tmp_path / "lines.txt", [[sentence] for sentence in SENTENCES])
    assert run_command(["pairs", "--file", str(items_path), *map(str, model_flags)]) == 2
    output = capsys.readouterr()
    assert not output.out
    suggestion = next(line for line in output.err.splitlines() if "first of each two" in line)
    suggested_flags = shlex.split(suggestion.partition("add ")[2])
    results = capture_rows("pairs", "--file", items_path, *suggested_flags, *model_flags)
    assert [(row["good"], row["bad"]) for row in results] == PAIRS


def test_each_item_is_evaluated_with_the_formula_in_its_rows(capture_rows, model_flags, items_path):
    formulas = ["(3;%grammatical%) < (3;%ungrammatical%)", "(3;%grammatical%) > (3;%ungrammatical%)"]
    headings = ["item", "condition", "r1", "r2", "r3", "r4", "prediction"]

    def compute_outcomes(get_formula):
        write_rows(items_path, [headings, *([*row, get_formula(row[0])] for row in REGION_ROWS)])
        return [int(row["correct"]) for row in capture_rows("pairs", "--file", items_path, *model_flags)]

    baseline_outcomes = compute_outcomes(lambda _: formulas[0])
    # The odd items get the opposite formula, which inverts their outcomes.
    outcomes = compute_outcomes(lambda item: formulas[item % 2])
    assert outcomes == [1 - outcome if item % 2 else outcome for item, outcome in enumerate(baseline_outcomes, 1)]
    assert len(outcomes) == 6


def test_region_in_a_shared_prefix_has_a_contrast_of_exactly_zero(capture_rows, model_flags, items_path):
    rows = [
        [item, condition, f"When the {noun} moved", comma, f"it was {ending}"]
        for item, noun, _, ending in STIMULUS_ITEMS
        for condition, comma in (("bare", ""), ("comma", ","))
    ]
    write_rows(items_path, [["item", "condition", "r1", "r2", "r3"], *rows])
    contrasts = capture_rows("experiment", "--file", items_path, "--by", "contrast", *model_flags)
    assert [float(row["difference"]) for row in contrasts if row["region"] == "r1"] == [0]


def test_each_region_preserves_its_input_row_covariates(capture_rows, model_flags, items_path):
    rows = [
        [
            item,
            condition,
            region_number,
            f"name {region_number}",
            text,
            1000 * item + 10 * len(condition) + region_number,
        ]
        for item, condition, *regions in REGION_ROWS
        for region_number, text in enumerate(regions, 1)
    ]
    write_rows(items_path, [["item", "condition", "region_number", "title", "content", "mean_rt"], *rows])
    results = capture_rows("experiment", "--file", items_path, *model_flags)
    expected_cells = [(text, title, mean_rt) for *_, title, text, mean_rt in rows]
    assert [(row["text"], row["title"], int(row["mean_rt"])) for row in results] == expected_cells


def test_every_participants_rating_is_in_the_long_table(capture_rows, model_flags, items_path):
    design_cells = [(number, condition) for number in ("sg", "pl") for condition in VERBS]
    rows = []
    for participant_index in range(8):
        for item, noun, _, ending in STIMULUS_ITEMS[:4]:
            grammatical_number, condition = design_cells[(participant_index + item) % 4]
            sentence = (
                f"The {noun} by the {'gate' if grammatical_number == 'sg' else 'gates'} {VERBS[condition]} {ending}"
            )
            rows.append([f"s{participant_index}", item, grammatical_number, condition, sentence, len(rows)])
    write_rows(items_path, [["worker", "item", "attractor", "verb", "sentence", "score"], *rows])
    results = capture_rows("experiment", "--file", items_path, *model_flags)
    assert sorted((int(row["score"]), row["worker"], row["text"]) for row in results) == [
        (score, worker, sentence) for worker, *_, sentence, score in rows
    ]
    means = capture_rows("experiment", "--file", items_path, "--by", "mean", *model_flags)
    assert [row["items"] for row in means] == ["4"] * 4


def test_accuracy_is_grouped_by_attractor_count(capture_rows, model_flags, items_path):
    rows = [
        [item, attractor_count, condition, attractor_count, f"The {noun} by the {attractor} {verb} {ending}"]
        for item, noun, _, ending in STIMULUS_ITEMS
        for attractor_count, attractor in enumerate(["gate", "gates"])
        for condition, verb in VERBS.items()
    ]
    write_rows(items_path, [["item", "condition", "judgement", "attractors", "sentence"], *rows])
    results = capture_rows("pairs", "--file", items_path, "--by", "attractors", *model_flags)
    assert [(row["attractors"], row["scored"]) for row in results[:2]] == [("0", "6"), ("1", "6")]


def test_items_with_three_versions_are_counted_as_not_scored(capture_rows, model_flags, items_path):
    write_rows(items_path, [["sentence"], ["Owls {hunt|hunts}."], ["Voles {hide|hides}."], ["Bats {fly|flies|flown}."]])
    total_row = capture_rows("pairs", "--file", items_path, "--by", "group", *model_flags)[-1]
    assert (total_row["scored"], total_row["not_scored"]) == ("2", "1")


def test_empty_contrast_table_is_explained(model_flags, items_path, capsys):
    write_rows(items_path, [["sentence"], *([good_sentence] for good_sentence, _ in PAIRS)])
    run_command(["experiment", "--file", str(items_path), "--by", "contrast", *map(str, model_flags)])
    assert "one condition" in capsys.readouterr().err


def test_score_tokenizes_only_the_sentence_column(capture_rows, model_flags, tmp_path):
    rows = [[f"x{row_index}", row_index % 2, sentence] for row_index, sentence in enumerate(SENTENCES)]
    items_path = write_rows(tmp_path / "a.tsv", [["id", "gold", "text"], *rows])
    results = capture_rows("score", "--file", items_path, *model_flags)
    (typed_result,) = capture_rows("score", SENTENCES[3], *model_flags)
    assert float(results[3]["logprob"]) == pytest.approx(float(typed_result["logprob"]), abs=1e-3)
    assert (results[3]["id"], results[3]["gold"]) == ("x3", "1")
    word_rows = capture_rows("score", "--file", items_path, "--by", "word", *model_flags)
    assert Counter(row["id"] for row in word_rows)["x0"] == 8


def test_standard_output_does_not_escape_or_convert_words(capture_rows, model_flags):
    words = [row["word"] for row in capture_rows("score", "It is true that 1,000 left", "--running", *model_flags)]
    assert words == ["It", "is", "true", "that", "1,000", "left"]


def test_candidate_may_contain_a_comma(capture_rows, model_flags):
    rows = capture_rows("predict", "It cost ___", "--candidates", "1,000", "nothing", "--top", 1, *model_flags)
    assert {"1,000", "nothing"} <= {row["word"] for row in rows}


def test_score_uses_custom_word_boundaries(capture_rows, model_flags):
    rows = capture_rows("score", "New York sleeps", "--words", "New York | sleeps", "--by", "word", *model_flags)
    assert [row["word"] for row in rows] == ["New York", "sleeps"]


def test_built_in_stimuli_can_overwrite_an_existing_output_file(capture_rows, model_flags, items_path):
    items_path.write_text("old")
    capture_rows("pairs", "--file", "agreement-de", "--items", 1, "--out", items_path, *model_flags)
    assert items_path.read_text("utf-8-sig").startswith("item,")
